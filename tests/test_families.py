"""The common tests, which every registered family takes."""

import numpy as np
import pytest
from cases import CONTINUOUS, PARAMETRIC, binomial_range, draw, keeps_promise, known_of, limits, truth_of
from scipy import integrate, stats

import untwist as ut
from untwist.families import FAMILIES, resolve

IN_SCIPY = {
    "normal": lambda mu, sigma: stats.norm(mu, sigma),
    "lognormal": lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
    "exponential": lambda rate: stats.expon(scale=1 / rate),
    "weibull": lambda shape, scale: stats.weibull_min(shape, scale=scale),
    "gamma": lambda shape, scale: stats.gamma(shape, scale=scale),
    "loglogistic": lambda shape, scale: stats.fisk(shape, scale=scale),
    "logistic": stats.logistic,
    "gumbel": stats.gumbel_r,
    "gev": lambda loc, scale, shape: stats.genextreme(-shape, loc, scale),
    "gpd": lambda shape, scale: stats.genpareto(shape, scale=scale),
    "pareto": lambda shape, scale: stats.pareto(shape, scale=scale),
    "uniform": lambda low, high: stats.uniform(low, high - low),
    "bernoulli": stats.bernoulli,
    "binomial": lambda p: stats.binom(6, p),
    "poisson": lambda rate: stats.poisson(rate),
    "geometric": lambda p: stats.geom(p, loc=-1),
}


@pytest.fixture(autouse=True)
def quiet_numpy():
    """These tests call inside the public interface, where overflow is silenced."""
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("name", IN_SCIPY)
def test_definition_matches_scipy(name):
    truth = truth_of(name) | ({"shape": 4.0} if name in ("loglogistic", "pareto") else {})
    model, theirs, p = resolve(name, known_of(name)), IN_SCIPY[name](**truth), np.array([0.01, 0.3, 0.7, 0.99])
    theta, x = model.columns(truth), theirs.ppf(p)
    assert model.quantile(p, theta)[0] == pytest.approx(x)
    assert np.exp(model.logcdf(x, theta))[0] == pytest.approx(theirs.cdf(x))
    assert np.exp(model.logsf(x, theta))[0] == pytest.approx(theirs.sf(x))
    assert model.logpdf(x, theta)[0] == pytest.approx(theirs.logpmf(x) if model.discrete else theirs.logpdf(x))
    assert [model.mean(theta).item(), model.std(theta).item()] == pytest.approx([theirs.mean(), theirs.std()])


@pytest.mark.parametrize("name", PARAMETRIC)
def test_the_same_noise_gives_the_parameters_back(name):
    model, truth = resolve(name, known_of(name)), np.array(list(truth_of(name).values()))
    noise = np.random.default_rng(0).random((1, 9))
    data = model.explain(noise, model.columns(truth_of(name)))
    equations = ut.infer(data[0], model, method="bootstrap").population.equations
    solved = equations.solve(noise, model.statistics(data))
    if model.discrete:
        assert solved.first[0] < truth < solved.others[0][0]
    else:
        assert solved.first[0] == pytest.approx(truth, rel=1e-6)


def test_the_same_noise_gives_parameters_back_when_others_are_known():
    noise = np.random.default_rng(0).random((1, 9))
    for name in CONTINUOUS:
        truth = truth_of(name)
        for key in truth if len(truth) > 1 else ():
            model = resolve(name, {key: truth[key]})
            data = model.explain(noise, model.columns(truth))
            solved = model.solver(data[0])(noise, model.statistics(data))
            assert solved.first[0] == pytest.approx([truth[each] for each in model.free], rel=1e-6), (name, key)


@pytest.mark.parametrize("name", PARAMETRIC)
def test_routes_agree_where_the_statistics_are_sufficient(name):
    x, options = draw(name, 8), {"known": known_of(name), "n_draws": 1999}
    if ut.infer(x, name, **options).method != "twisting":
        with pytest.raises(ut.DataError, match=r"doesn't apply.*bootstrap"):
            ut.infer(x, name, method="twisting", **options)
        return
    twisted, simulated = (ut.infer(x, name, method=method, **options) for method in ("twisting", "bootstrap"))
    for key in (key for key in twisted.model.free if twisted[key].interval().guarantee != "approximate"):
        assert limits(simulated[key]) == pytest.approx(limits(twisted[key]), abs=4 * simulated[key].interval().mc_error)


@pytest.mark.parametrize(
    ("name", "known"),
    [("normal", None), ("lognormal", None), ("exponential", None), ("normal", {"mu": 0}), ("gamma", {"shape": 2})],
)
def test_structural_quadrature_reproduces_closed_forms(name, known):
    twisted, structural = (
        ut.infer(draw(name, 5), name, known=known, method=each) for each in ("twisting", "structural")
    )
    for ask in (lambda fit: fit[fit.model.free[-1]], lambda fit: fit.dist.quantile(0.9)):
        assert limits(ask(structural)) == pytest.approx(limits(ask(twisted)), rel=2e-4)


@pytest.mark.parametrize("name", CONTINUOUS)
@pytest.mark.parametrize("unit", [1e-60, 1e9])
def test_units_carry_through(name, unit):
    x = draw(name, 9)
    plain, scaled = (ut.infer(x * factor, name, n_draws=999) for factor in (1, unit))
    middle, chains = np.median(x), name == "weibull3"  # whose Markov chains part ways at a difference in rounding
    for ours, theirs, tolerance in (
        (scaled.dist.quantile(0.2) / unit, plain.dist.quantile(0.2), 1e-4),
        (scaled.dist.hazard(middle * unit) * unit, plain.dist.hazard(middle), 2e-3),
    ):
        noise = 4 * theirs.interval().mc_error * chains
        assert limits(ours) == pytest.approx(limits(theirs), rel=tolerance, abs=noise)


@pytest.mark.parametrize("name", [name for name in PARAMETRIC if name != "weibull3"])  # it has no exact limit
def test_each_tail_keeps_its_promise_at_five_values(name):
    exact = ["shape"] if name in CONTINUOUS and FAMILIES[name].forms else list(truth_of(name))
    options = {"known": known_of(name), "quantities": exact, "rivals": False, "n_draws": 199}
    for record in ut.audit(name, truth=truth_of(name), n=5, replications=600, **options).records:
        assert record["guarantee"] != "approximate"
        assert record["failures"] == 0
        assert keeps_promise(record, 600), record


def test_wald_limits_fail_the_same_test():
    result = ut.audit("weibull", truth=truth_of("weibull"), n=5, quantities="shape", replications=600, rivals=["Wald"])
    assert not keeps_promise(result.row("shape", "Wald"), 600)
    assert result.row("shape", "Wald")["above"] > 2 * binomial_range(0.025, 600)[1]


@pytest.mark.parametrize("name", [name for name in CONTINUOUS if FAMILIES[name].regular])
def test_mle_matches_a_general_optimiser(name):
    from scipy.optimize import minimize

    x = draw(name, 15)
    censored, model = x > np.quantile(x, 0.7), resolve(name)
    fit = ut.infer(ut.Sample(x, right_censored=censored), name)

    def loss(point):
        theirs = IN_SCIPY[name](**{key: column.item() for key, column in model.theta(point[None]).items()})
        return -theirs.logpdf(x[~censored]).sum() - theirs.logsf(x[censored]).sum()

    best = minimize(loss, np.zeros(len(model.free)), method="Nelder-Mead", options={"xatol": 1e-6, "fatol": 1e-10}).x
    assert fit.mle == pytest.approx({key: column.item() for key, column in model.theta(best[None]).items()}, rel=1e-4)


@pytest.mark.parametrize("n", [2, 3, 5, 20, 400])
def test_weibull_shape_matches_an_independent_quadrature(n):
    x = np.random.default_rng(n).weibull(1.7, n)
    interval, y = ut.infer(x, "weibull")["shape"].interval(), np.log(x / x.max())

    def log_density(b):
        return (n - 2) * np.log(b) + b * y.sum() - n * np.log(np.exp(b * y).sum())

    def mass(low, high):
        return integrate.quad(
            lambda b: np.exp(log_density(b) - log_density(interval.estimate)), low, high, epsrel=1e-10
        )[0]

    from scipy.optimize import brentq

    total = mass(0, interval.estimate) + mass(interval.estimate, 30 * interval.high)
    expected = [
        brentq(lambda b, p=p: mass(0, b) / total - p, 1e-6, 2 * interval.high, rtol=1e-10) for p in (0.025, 0.975)
    ]
    assert [*interval] == pytest.approx(expected, rel=2e-5)


@pytest.mark.parametrize(("name", "law"), [("logistic", stats.logistic), ("gumbel", stats.gumbel_r)])
@pytest.mark.parametrize("n", [2, 4])
def test_two_dimensional_quadrature_matches_a_plain_grid(name, law, n):
    x = law.rvs(size=n, random_state=n)
    sigma, v = np.ptp(x) * np.exp(np.linspace(-5, 18, 700))[:, None], np.linspace(-45, 45, 4501)
    mass = np.exp(sum(law.logpdf((each - x.mean()) / sigma - v) for each in x)) * sigma ** (1 - n)
    below = (np.cumsum(mass, axis=1) - mass / 2) / mass.sum()
    for limit, share in zip(ut.infer(x, name).dist.quantile(0.1).interval(), (0.025, 0.975), strict=True):
        cuts = (limit - x.mean()) / sigma[:, 0] - law.ppf(0.1)
        assert sum(np.interp(cut, v, row) for cut, row in zip(cuts, below, strict=True)) == pytest.approx(
            share, abs=2e-4
        )


@pytest.mark.parametrize(
    ("shape", "n", "route"), [(0.3, 30, "structural"), (0.3, 15, "bootstrap"), (-0.7, 30, "bootstrap")]
)
def test_a_heavy_tailed_gev_uses_its_likelihood_and_keeps_its_exact_shape(shape, n, route):
    x = stats.genextreme.ppf((np.arange(n) + 0.5) / n, -shape)
    fit, plain = (ut.infer(x, "gev", method=method, n_draws=999) for method in ("auto", "bootstrap"))
    assert fit.method == route
    assert fit["shape"].interval().guarantee == "exact"
    assert [*fit["shape"].interval()] == [*plain["shape"].interval()]
    (low, high), widest = fit.dist.return_level(100).interval(), plain.dist.return_level(100).interval().high
    assert low < stats.genextreme.isf(0.01, -shape) < high <= widest

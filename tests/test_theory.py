"""Limits against closed forms and independent calculations."""

import numpy as np
import pytest
from cases import CENSORED, GAUSSIAN, binomial_range, keeps_promise, limits
from scipy import integrate, optimize, special, stats

import untwist as ut
from untwist.families import resolve
from untwist.families.standard import Standard
from untwist.mechanism import REAL

TAILS = np.array([0.025, 0.975])
N, MEAN, SD = len(GAUSSIAN), GAUSSIAN.mean(), GAUSSIAN.std(ddof=1)
NORMAL = ut.infer(GAUSSIAN, "normal")


@pytest.mark.parametrize("n", [2, 3, 10])
@pytest.mark.parametrize("level", [0.95, 0.9999])
def test_normal_mean_has_student_limits(n, level):
    x = GAUSSIAN[:n]
    expected = stats.t.interval(level, n - 1, x.mean(), stats.sem(x))
    assert limits(ut.infer(x, "normal").dist.mean(), level) == pytest.approx(expected, rel=1e-6)


def test_normal_spread_quantile_probability_and_prediction():
    assert limits(NORMAL["sigma"]) == pytest.approx(SD * np.sqrt((N - 1) / stats.chi2.isf(TAILS, N - 1)))
    quantile = MEAN + SD / np.sqrt(N) * stats.nct.ppf(TAILS, N - 1, stats.norm.ppf(0.99) * np.sqrt(N))
    assert limits(NORMAL.dist.quantile(0.99)) == pytest.approx(quantile)
    assert NORMAL.dist.cdf(quantile[1]).interval().low == pytest.approx(0.99)
    assert limits(NORMAL.predict()) == pytest.approx(MEAN + SD * np.sqrt(1 + 1 / N) * stats.t.ppf(TAILS, N - 1))


def test_two_sided_normal_tolerance_factor():
    def confidence(k):
        def given(z):
            return stats.chi2.sf((N - 1) * stats.ncx2.ppf(0.9, 1, z * z / N) / k**2, N - 1) * stats.norm.pdf(z)

        return 2 * integrate.quad(given, 0, 8)[0]

    k, interval = optimize.brentq(lambda k: confidence(k) - 0.95, 2, 4), NORMAL.tolerance(0.9, 0.95)
    assert (interval.high - MEAN) / SD == pytest.approx(k, rel=3e-4)
    assert (interval.guarantee, interval.mc_error) == ("exact", 0)


def test_b_basis_is_a_lower_limit_on_the_tenth_percentile():
    factor = stats.nct.ppf(0.95, N - 1, stats.norm.ppf(0.9) * np.sqrt(N)) / np.sqrt(N)
    assert [*NORMAL.tolerance(0.9, 0.95, "lower")] == pytest.approx([MEAN - factor * SD, np.inf])
    assert NORMAL.table(["B-basis"]).records[0]["low"] == pytest.approx(MEAN - factor * SD)


def test_discrete_brackets_are_the_classical_limits():
    assert limits(ut.infer([1] * 3 + [0] * 9, "bernoulli")["p"]) == pytest.approx(
        stats.binomtest(3, 12).proportion_ci()
    )
    assert limits(ut.infer([1, 2], "binomial", known={"trials": 6})["p"]) == pytest.approx(
        stats.binomtest(3, 12).proportion_ci()
    )
    assert limits(ut.infer([2, 5], "poisson")["rate"]) == pytest.approx(stats.chi2.ppf(TAILS, [14, 16]) / 4)
    low, high = ut.infer([2, 5, 0], "geometric")["p"].interval()
    assert [stats.nbinom.cdf(7, 3, low), stats.nbinom.sf(6, 3, high)] == pytest.approx([0.025, 0.025])
    least, most = ut.infer([2, 5], "poisson")["rate"].cdf_bounds(3)
    assert [least, most] == pytest.approx([stats.poisson.sf(7, 6), stats.poisson.sf(6, 6)])


def test_a_turning_function_of_one_parameter_reaches_its_peak():
    interval = ut.infer([1, 0, 1, 0, 0], "bernoulli").dist.std().interval()
    assert (interval.high, interval.guarantee) == (pytest.approx(0.5), "approximate")
    assert [*(1 / ut.infer([-1, 1.5, 0.2], "normal")["mu"]).interval()] == [-np.inf, np.inf]


@pytest.mark.parametrize("n", [2, 5, 200])
@pytest.mark.parametrize("shape", [0.05, 2, 1e4])
def test_gamma_shape_limits_put_the_statistic_in_their_tails(n, shape):
    def statistic(k, size):  # on the log scale, since a small shape underflows
        rng = np.random.default_rng(size)
        y = np.log(rng.gamma(k + 1, size=(size, n))) + np.log(rng.random((size, n))) / k
        return y, special.logsumexp(y, axis=1) - y.mean(axis=1)

    y, observed = statistic(shape, 1)
    for limit, share in zip(ut.infer(np.exp(y[0]), "gamma")["shape"].interval(), TAILS, strict=True):
        low, high = binomial_range(share, 20_000)
        assert low <= (statistic(limit, 20_000)[1] <= observed).mean() <= high


def test_gamma_shape_of_two_values_has_a_beta_law():
    shapes = np.array([1e-6, 0.1, 3, 60])
    expected = stats.beta.sf(4 * 3 * 5 / 8**2, shapes, 0.5)
    assert ut.infer([3, 5], "gamma")["shape"].cdf(shapes) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("n", [3, 10])
def test_lognormal_mean_has_lands_limits(n):
    y = np.log(GAUSSIAN[:n])
    interval = ut.infer(GAUSSIAN[:n], "lognormal").dist.mean().interval(0.9)
    for limit, share in zip(interval, (0.05, 0.95), strict=True):
        length = np.linalg.norm(y - np.log(limit))

        def density(u, length=length):
            return (1 - u * u) ** ((n - 3) / 2) * np.exp(-np.sqrt(n) * length * (u + 1) / 2)

        observed = (y - np.log(limit)).sum() / np.sqrt(n) / length
        assert integrate.quad(density, observed, 1)[0] / integrate.quad(density, -1, 1)[0] == pytest.approx(
            share, abs=1e-6
        )
    assert (interval.guarantee, interval.method) == ("exact", "Land")


def test_the_modified_root_is_close_to_exact_answers():
    lognormal = ut.infer(GAUSSIAN, "lognormal")
    by_root = lognormal.derive(lambda mu, sigma: np.exp(mu + sigma**2 / 2))
    assert by_root.interval().method == "modified likelihood root"
    assert lognormal.dist.mean().cdf(limits(by_root)) == pytest.approx(TAILS, abs=0.002)
    weibull = ut.infer(GAUSSIAN, "weibull")
    by_root = weibull.derive(lambda shape, scale: scale * (-np.log(0.9)) ** (1 / shape))
    assert weibull.dist.quantile(0.1).cdf(limits(by_root)) == pytest.approx(TAILS, abs=0.002)


def test_a_far_branch_of_the_profile_does_not_move_near_limits():
    """For a tiny gamma shape, any high quantile is small: a second solution, which the search can jump to."""
    result = ut.audit(
        "gamma", truth={"shape": 8, "scale": 1}, n=5, quantities="quantile:0.9", replications=250, rivals=False
    )
    assert keeps_promise(result.records[0], 250)


@pytest.mark.parametrize("data", [GAUSSIAN, CENSORED], ids=["complete", "censored"])
@pytest.mark.parametrize("name", ["lognormal", "weibull", "gamma", "gpd"])
def test_cdf_agrees_with_the_interval(data, name):
    fit = ut.infer(data, name)
    for quantity in (fit[fit.model.free[0]], fit.dist.median(), fit.dist.hazard(4), fit.dist.sf(5), fit.predict()):
        assert quantity.cdf(limits(quantity)) == pytest.approx(TAILS, abs=2e-4)
        assert quantity.cdf(quantity.estimate) == pytest.approx(0.5, abs=2e-4)


def test_a_function_of_one_parameter_stays_exact():
    variance, opaque = (NORMAL["sigma"] ** 2).interval(), NORMAL.derive(lambda sigma: sigma**2).interval()
    assert [*variance] == [*opaque] == pytest.approx(limits(NORMAL["sigma"]) ** 2)
    assert (variance.guarantee, opaque.guarantee) == ("exact", "approximate")  # a scan of a function is no proof
    assert NORMAL.derive(lambda mu, sigma: mu + 1e-6 * sigma).interval().guarantee == "approximate"


def test_a_kink_gets_limits_from_the_draws():
    interval = NORMAL.derive(lambda mu, sigma: np.minimum(12 - mu, mu + 3) / (3 * sigma)).interval()
    assert 0 < interval.low < 7.3 / (3 * SD) < interval.high < 2
    assert (interval.guarantee, interval.mc_error > 0) == ("approximate", True)


def test_a_mean_that_may_be_infinite_is_open():
    for name in ("pareto", "loglogistic"):
        interval = ut.infer([1.1, 1.3, 2.0, 3.5, 9.0], name).dist.mean().interval()
        assert 1 < interval.low < interval.high == np.inf


def test_a_difference_of_normal_means_is_close_to_welchs():
    other = np.array([9.1, 12.5, 7.7, 15.0, 10.2])
    interval = (ut.infer(other, "normal").dist.mean() - NORMAL.dist.mean()).interval()
    welch = stats.ttest_ind(other, GAUSSIAN, equal_var=False).confidence_interval()
    assert [*interval] == pytest.approx([*welch], abs=0.03 * (welch.high - welch.low))


def test_fits_with_the_same_rng_share_no_noise():
    first, second = (ut.infer(GAUSSIAN, "weibull").dist.quantile(0.1) for _ in range(2))
    ratio = (first / second).interval()
    assert ratio.low < 0.3 < 3 < ratio.high
    assert np.var(np.log(first / second).draws) == pytest.approx(2 * np.var(np.log(first.draws)), rel=0.1)
    assert [*(first - first).interval()] == [0, 0]


def test_a_difference_of_proportions_keeps_its_level():
    """Exact coverage, by listing every outcome."""
    n = 5
    fits = [[ut.infer(np.arange(n) < k, "bernoulli")["p"] for k in range(n + 1)] for _ in range(2)]
    ends = np.array([[limits(first - second) for second in fits[1]] for first in fits[0]])
    for p in np.linspace(0.02, 0.98, 13):
        for q in np.linspace(0.02, 0.98, 13):
            chances = np.outer(*stats.binom.pmf(range(n + 1), n, [[p], [q]]))
            assert max(chances[ends[..., 0] > p - q].sum(), chances[ends[..., 1] < p - q].sum()) <= 0.025


def test_normal_region_is_exact():
    region, rng = NORMAL.region(level=0.9), np.random.default_rng(0)
    sigma = SD * np.sqrt((N - 1) / rng.chisquare(N - 1, 200_000))
    low, high = binomial_range(0.9, len(sigma))
    assert low < region.contains(mu=rng.normal(MEAN, sigma / np.sqrt(N)), sigma=sigma).mean() < high
    assert (region.guarantee, region.mc_error) == ("exact", 0)
    assert not region.contains(mu=MEAN, sigma=-1)


def test_a_region_of_two_among_three_parameters_holds_its_share_of_new_draws():
    x = np.random.default_rng(0).gumbel(size=30)
    fit, fresh = (ut.infer(x, "gev", method="bootstrap", rng=rng) for rng in (0, 1))  # whose draws are independent
    region = fit.region("scale", "shape", level=0.9)
    assert region.contains(scale=fresh["scale"].draws, shape=fresh["shape"].draws).mean() == pytest.approx(
        0.9, abs=0.02
    )


def test_a_level_beyond_the_draws_is_refused_until_there_are_more():
    with pytest.raises(ut.DataError, match="n_draws"):
        ut.infer(GAUSSIAN, "normal", method="bootstrap")["mu"].interval(0.9999)
    interval = ut.infer(GAUSSIAN, "normal", method="bootstrap", n_draws=200_000)["mu"].interval(0.9999)
    assert [*interval] == pytest.approx(limits(NORMAL["mu"], 0.9999), abs=4 * interval.mc_error)


def test_the_reported_monte_carlo_error_is_the_real_one():
    intervals = [
        ut.infer(GAUSSIAN, "normal", method="bootstrap", n_draws=1999, rng=seed)["sigma"].interval()
        for seed in range(100)
    ]
    assert np.mean([each.mc_error for each in intervals]) == pytest.approx(
        np.std([each.high for each in intervals]), rel=0.25
    )


def test_a_ratio_is_open_on_both_sides_while_its_denominator_may_be_zero():
    fit = ut.infer([-0.3, 1.5, 0.2, 1.1, 0.4], "normal")
    line = ut.regress("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [1.0, 2.9, 1.2, 3.3, 2.8]})
    for ratio in (fit.dist.std() / fit.dist.mean(), NORMAL["mu"] / fit["mu"], (6 - line["Intercept"]) / line["x"]):
        assert limits(ratio).tolist() == [-np.inf, np.inf]
        assert 0 < ratio.interval(0.4).low < ratio.interval(0.4).high < np.inf
    assert abs(fit["mu"]).interval().low == 0


def test_no_function_of_several_brackets_is_called_conservative():
    a, b = (ut.infer([40], "poisson")["rate"] for _ in range(2))
    assert {each.interval().guarantee for each in (a - b, a / b, a + b, (a - b) * (a - b))} == {"approximate"}
    assert np.log(2 * a).interval().guarantee == "conservative"
    free = ut.infer(GAUSSIAN, "nonparametric").dist
    with pytest.raises(ut.DataError, match="twice"):
        (free.quantile(0.75) - a) - free.quantile(0.25)


def test_huge_counts_where_scipy_falters():
    rare = ut.infer(ut.Sample([1, 0], counts=[1000, 10**9]), "bernoulli")["p"]
    assert limits(rare) * 1e9 == pytest.approx(stats.gamma.ppf(TAILS, [1000, 1001]), rel=1e-5)
    far = ut.infer([1e9], "poisson").dist.sf(1e9 + 2.3e5).interval().high
    assert far == pytest.approx(stats.norm.sf(2.3e5 / np.sqrt(1e9) - 1.96), rel=0.01)


@pytest.mark.parametrize("name", ["gev", "gpd"])
@pytest.mark.parametrize("n", [3, 8, 60])
def test_the_statistic_of_form_rises_with_the_shape_for_every_noise(name, n):
    model, noise = resolve(name), np.random.default_rng(n).random((200, n))
    with np.errstate(all="ignore"):
        forms = [
            model.rho(noise, model.columns({"loc": 3, "scale": 2, "shape": shape}))[:, -1]
            for shape in np.linspace(-2, 4, 13)
        ]
    assert (np.diff(forms, axis=0) > 0).all()


def test_the_jacobian_in_closed_form_is_the_general_one():
    standard, z, theta = resolve("gev").standard, np.linspace(-1, 2, 7), {"shape": np.array([[-0.4], [0], [0.7]])}
    general = Standard.form_slopes(standard, z, theta, "shape", REAL)
    assert standard.form_slopes(z, theta, "shape", REAL) == pytest.approx(general, rel=1e-3, abs=1e-6)

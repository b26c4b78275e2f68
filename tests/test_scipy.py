"""SciPy's distributions as models."""

import warnings

import numpy as np
import pytest
from cases import CENSORED, GAUSSIAN, limits
from scipy import stats
from scipy.stats._distr_params import distcont

import untwist as ut
from untwist.families import resolve

EXAMPLES = {name: shapes for name, shapes in distcont if len(shapes) <= 1}
REFUSED = {
    **dict.fromkeys(["erlang", "irwinhall", "ksone", "kstwo"], "whole number"),
    **dict.fromkeys(["dgamma", "dweibull", "loggamma"], "No top was found"),
    "genlogistic": "could not be followed",
    "powernorm": "could not be followed",
    "vonmises": "no usable distribution function",
}
SLOW_FAR_OUT = ("invgauss", "rice", "skewnorm")  # SciPy's own functions, where a free location leads


def test_no_distribution_is_left_out():
    every = {name for name, each in vars(stats).items() if isinstance(each, stats.rv_continuous) and each.numargs <= 1}
    assert every <= set(EXAMPLES)


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_answers_or_refuses_with_a_reason(name):
    distribution, shapes = getattr(stats, name), EXAMPLES[name]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        x, middle = distribution.ppf((np.arange(12) + 0.5) / 12, *shapes), distribution.median(*shapes)
    if name in REFUSED:
        with pytest.raises(ut.DataError, match=REFUSED[name]):
            ut.infer(x, distribution, n_draws=199).dist.median().interval(0.9)
        return
    known = {"loc": 0} if name in SLOW_FAR_OUT else {}
    low, high = ut.infer(x, distribution, known=known, n_draws=199).dist.median().interval(0.9)
    assert -np.inf < low < middle < high < np.inf


@pytest.mark.parametrize("name", ["invgauss", "dgamma", "genextreme", "argus", "powerlaw"])
def test_simulated_values_have_the_probabilities_of_their_noise(name):
    distribution, rng = getattr(stats, name), np.random.default_rng(0)
    shapes, noise = np.exp(rng.uniform(-2.5, 1.5, (20, 1))), stats.norm.cdf(rng.uniform(-4, 4, (20, 40)))
    with np.errstate(all="ignore"):
        x = resolve(distribution).explain(noise, {distribution.shapes: shapes, "loc": 0, "scale": 1})
        exact = distribution.ppf(noise, shapes)
    scores = stats.norm.ppf([distribution.cdf(each, shapes) for each in (x, exact)])
    assert scores[0] == pytest.approx(scores[1], abs=2e-4)


def test_scipy_is_not_asked_for_shapes_at_which_it_aborts():
    with np.errstate(all="ignore"):
        assert resolve(stats.nct).logpdf(1.0, {"df": np.array([1e-80]), "nc": 0.1, "loc": 0, "scale": 1}) < -10


def test_a_location_and_a_scale_are_exact():
    interval = ut.infer(GAUSSIAN, stats.uniform)["scale"].interval()
    assert [*interval] == pytest.approx(
        np.ptp(GAUSSIAN) / stats.beta.isf([0.025, 0.975], 9, 2), abs=4 * interval.mc_error
    )
    assert interval.guarantee == "exact"


def test_censored_data_agree_with_the_built_in_family():
    theirs, ours = ut.infer(CENSORED, stats.fisk, known={"loc": 0}), ut.infer(CENSORED, "loglogistic")
    assert limits(theirs["c"]) == pytest.approx(limits(ours["shape"]), rel=1e-3)


def test_several_shapes():
    x = stats.beta.ppf((np.arange(25) + 0.5) / 25, 2, 5)
    fit = ut.infer(x, stats.beta, known={"loc": 0, "scale": 1})
    assert 1 < fit["a"].interval().low < 2 < fit["a"].interval().high < 4
    assert fit.mle["b"] == pytest.approx(stats.beta.fit(x, floc=0, fscale=1)[1], rel=1e-4)


@pytest.mark.parametrize("data", [[1, 0, 3, 2], [0, 0, 0]])
def test_discrete_ones_agree_with_the_built_in_families(data):
    assert limits(ut.infer(data, stats.poisson)["mu"]) == pytest.approx(limits(ut.infer(data, "poisson")["rate"]))
    assert limits(ut.infer(np.add(data, 1), stats.geom)["p"]) == pytest.approx(limits(ut.infer(data, "geometric")["p"]))
    theirs, ours = ut.infer(data, stats.binom, known={"n": 3}), ut.infer(data, "binomial", known={"trials": 3})
    assert limits(theirs["p"]) == pytest.approx(limits(ours["p"]))


@pytest.mark.parametrize(
    ("model", "words"), [(stats.norm(0, 1), "distribution itself"), (stats.dlaplace, "rise or fall")]
)
def test_refusals(model, words):
    with pytest.raises(ut.DataError, match=words):
        ut.infer([1, 2, 3], model)


@pytest.mark.parametrize(
    ("theirs", "name", "ours", "own_name"),
    [
        (stats.weibull_min, "c", "weibull", "shape"),
        (stats.gamma, "a", "gamma", "shape"),
        (stats.lognorm, "s", "lognormal", "sigma"),
    ],
)
def test_a_twin_gives_the_built_in_familys_limits(theirs, name, ours, own_name):
    twin, own = ut.infer(GAUSSIAN, theirs, known={"loc": 0}), ut.infer(GAUSSIAN, ours)
    assert limits(twin[name]) == pytest.approx(limits(own[own_name]), rel=0.02)
    assert limits(twin.dist.quantile(0.9)) == pytest.approx(limits(own.dist.quantile(0.9)), rel=0.02)


def test_the_rayleigh_has_the_limits_of_its_sufficient_statistic():
    exact = np.sqrt(GAUSSIAN @ GAUSSIAN / stats.chi2.ppf([0.975, 0.025], 20))
    assert limits(ut.infer(GAUSSIAN, stats.rayleigh, known={"loc": 0})["scale"]) == pytest.approx(exact, rel=0.002)
    assert (
        ut.infer(GAUSSIAN, stats.rayleigh, known={"loc": 0}, method="bootstrap")["scale"].interval().guarantee
        == "exact"
    )


@pytest.mark.parametrize("model", [stats.cauchy, stats.laplace])
def test_a_likelihood_that_may_have_kinks_or_several_peaks_is_not_used(model):
    assert ut.infer(GAUSSIAN, model, n_draws=999)["loc"].interval().method.startswith("bootstrap")


def test_a_threshold_lies_below_the_least_value():
    x = 10 + np.random.default_rng(3).weibull(1.2, 15)
    interval = ut.infer(x, stats.weibull_min, n_draws=999)["loc"].interval()
    assert 5 < interval.low < interval.estimate <= interval.high < x.min()


def test_a_density_that_overflows_is_refused():
    """SciPy's jf_skew_t is wrong by thousands once a + b passes 1,024."""
    with pytest.raises(ut.DataError, match="No top was found"):
        ut.infer(stats.jf_skew_t(8, 4).rvs(15, random_state=1), stats.jf_skew_t, known={"loc": 0})


def test_an_end_that_scipy_does_not_declare_is_found():
    assert not resolve(stats.pearson3).regular
    assert resolve(stats.skewnorm).regular


def test_two_shapes_and_a_free_end_need_many_values():
    x = stats.burr(10.5, 4.3).rvs(150, random_state=0)
    with pytest.raises(ut.DataError, match="1,000 values to place an end"):
        ut.infer(x, stats.burr)
    low, high = ut.infer(x, stats.burr, known={"loc": 0})["c"].interval()
    assert 7 < low < 10.5 < high < 15


@pytest.mark.parametrize(("model", "scale"), [(stats.weibull_min, np.inf), (stats.lognorm, np.inf), (stats.gamma, 0)])
def test_a_threshold_is_open_where_a_law_with_none_fits(model, scale):
    """Each tends to a law on the whole line as its shape nears an end, and its scale runs away with it."""
    x = stats.weibull_min(2.5, 10, 5).rvs(15, random_state=1)
    fit = ut.infer(x, model, n_draws=999)
    low, high = fit["loc"].interval()
    assert low == -np.inf
    assert 8 < high < x.min()
    assert scale in limits(fit["scale"])
    assert limits(fit.dist.quantile(0.5)) == pytest.approx([12.4, 14.5], abs=0.3)


def test_a_scale_that_settles_as_the_shape_runs_away_stays_bounded():
    fit = ut.infer(GAUSSIAN, stats.t, n_draws=999)
    assert fit["df"].interval().high == np.inf
    assert limits(fit["scale"])[1] == pytest.approx(limits(ut.infer(GAUSSIAN, "normal")["sigma"])[1], rel=0.15)


def test_a_ridge_that_grows_too_narrow_to_follow_gives_no_false_limit():
    """A normal law fits within the 95% contour, and Johnson's tends to it whatever its a and loc."""
    x = stats.johnsonsu(2.554395574161155, 2.2482281679651965).rvs(15, random_state=3)
    fit = ut.infer(x, stats.johnsonsu)
    assert tuple(fit["a"].interval()) == tuple(fit["loc"].interval()) == (-np.inf, np.inf)
    found = fit["b"].interval()
    assert 0.5 - 3 * found.mc_error < found.low < 1


def test_a_profile_that_is_lost_on_a_ridge_is_refused():
    fit = ut.infer(stats.jf_skew_t(8, 4).rvs(15, random_state=3), stats.jf_skew_t)
    with pytest.raises(ut.DataError, match="could not be followed as far as these limits on loc"):
        fit["loc"].interval()


def test_a_peak_at_the_end_of_a_long_ridge_is_found():
    x = stats.gengamma(4.4, 3.1).rvs(150, random_state=0)
    fit = ut.infer(x, stats.gengamma, known={"loc": 0})
    assert limits(fit.dist.quantile(0.5)) == pytest.approx(limits(ut.infer(x, "normal")["mu"]), rel=0.01)

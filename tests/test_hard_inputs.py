"""Inputs on which other tools have given wrong or useless answers, and plain bad input."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cases import CONTINUOUS, GAUSSIAN, ROOT, limits
from scipy import stats

import untwist as ut
from untwist.families import FAMILIES
from untwist.results.queries import Query

parse = ut.Sample.parse
SEVERAL = [name for name in CONTINUOUS if len(FAMILIES[name].parameters) > 1]
TWO = [name for name in SEVERAL if len(FAMILIES[name].parameters) == 2]
LIFETIMES = [name for name in CONTINUOUS if FAMILIES[name].support.low == 0 and not FAMILIES[name].includes_ends]


def fitted(data, name):
    """A few censored rows can't place an end of the support that moves with the shape. They ask for a known one."""
    if name in ("gev", "gpd", "weibull3"):
        try:
            ut.infer(data, name)["shape"].interval()
        except ut.DataError as error:
            if "known shape" in str(error):
                return ut.infer(data, name, known={"shape": 2 if name == "weibull3" else 0.1})
    return ut.infer(data, name)


@pytest.mark.parametrize("name", SEVERAL)
def test_far_extrapolation_stays_a_probability(name):
    low, high = fitted(parse(["30", "55", "80+"], counts=[1, 1, 40]), name).dist.sf(600).interval()
    assert 0 <= low < high <= 1


@pytest.mark.parametrize("name", TWO)
@pytest.mark.parametrize("data", [[3, 40, 900], [100, 101], parse(["(2, 20]", "(20, 200]", "(200, 2000]"])])
def test_tiny_samples_have_limits_inside_the_range(name, data):
    fit = fitted(data, name)
    for key in fit.model.free:
        low, high = fit[key].interval()
        assert fit.model.parameters[key].low <= low < fit[key].estimate < high


def test_two_close_values_get_the_exact_interval():
    """With two values, shape × log(x₂/x₁) is the size of a logistic variable."""
    interval = ut.infer([100, 101], "weibull")["shape"].interval()
    assert [*interval] == pytest.approx(2 * np.arctanh([0.025, 0.975]) / np.log(1.01), rel=1e-5)
    assert interval.guarantee == "exact"


@pytest.mark.parametrize("unit", [1e9, 1e-6])
def test_units_move_the_scale_only(unit):
    x = np.array([1.2, 1.9, 2.6, 3.1, 4.4])
    plain, scaled = ut.infer(x, "weibull"), ut.infer(x * unit, "weibull")
    assert limits(scaled["shape"]) == pytest.approx(limits(plain["shape"]))
    assert limits(scaled["scale"]) == pytest.approx(unit * limits(plain["scale"]))


def test_no_unasked_location():
    fit = ut.infer([11, 14, 15, 19, 30], "weibull")
    assert list(fit.mle) == ["shape", "scale"]
    assert "1 − exp(−(x/scale)^shape)" in repr(fit)


def test_no_successes():
    assert limits(ut.infer([0] * 12, "bernoulli")["p"]) == pytest.approx([0, 0.26465], abs=5e-6)
    assert limits(ut.infer([0] * 12, "poisson")["rate"]) == pytest.approx([0, -np.log(0.025) / 12])


def test_no_failures():
    survivors = parse(["1000+"] * 8)
    mean = ut.infer(survivors, "exponential").dist.mean()
    assert limits(mean, 0.9, "lower") == pytest.approx([3474.36, np.inf], abs=0.005)
    assert mean.interval().high == mean.estimate == np.inf
    scale = ut.infer(survivors, "weibull", known={"shape": 2})["scale"]
    assert limits(scale, 0.9, "lower") == pytest.approx([1000 * np.sqrt(8 / np.log(10)), np.inf])


@pytest.mark.parametrize("name", SEVERAL)
def test_too_few_failures_ask_for_a_known_parameter(name):
    with pytest.raises(ut.DataError, match=r"no failure.*known"):
        ut.infer(parse(["1000+"] * 8), name)
    with pytest.raises(ut.DataError, match=r"One failure can't bound the shape.*known"):
        ut.infer(parse(["120+", "340+", "410+", "500"]), name)


@pytest.mark.parametrize("name", SEVERAL)
def test_equal_values_say_that_the_spread_cannot_be_estimated(name):
    with pytest.raises(ut.DataError, match=r"spread.*can't be estimated.*rounded"):
        ut.infer([7] * 6, name)


def test_equal_values_can_then_be_taken_as_rounded():
    low, high = ut.infer(ut.Sample.between([6.5] * 6, [7.5] * 6), "normal", known={"sigma": 0.4})["mu"].interval()
    assert 6.4 < low < 7 < high < 7.6


@pytest.mark.parametrize("name", [name for name in SEVERAL if name != "gev"])
def test_tied_failures_get_an_answer_that_is_not_called_exact(name):
    interval = fitted(parse(["24", "48+"], counts=[3, 30]), name).dist.cdf(48).interval()
    assert 0.005 < interval.low < 3 / 33 < interval.high < 0.3
    assert interval.guarantee == "approximate"


@pytest.mark.parametrize("name", LIFETIMES)
def test_a_blank_start_and_zero_mean_the_same(name):
    fits = (ut.infer(ut.Sample.between([start, 2, 20, 200], [2, 20, 200, 2000]), name) for start in (0, None))
    zero, blank = (limits(fit.dist.median()).tolist() for fit in fits)
    assert zero == blank


@pytest.mark.parametrize("name", LIFETIMES)
def test_a_zero_lifetime_is_named_and_never_nudged(name):
    with pytest.raises(ut.DataError, match=r"Row 1: 0 is impossible.*<limit"):
        ut.infer([0, 4, 9, 15], name)


def test_missing_values_and_codes_name_their_row():
    with pytest.raises(ut.DataError, match="Row 2: the value is missing"):
        ut.infer([2.2, np.nan, 3.1, 4.7], "weibull")
    with pytest.raises(ut.DataError, match="Row 3: right_censored is nan"):
        ut.Sample([2.2, 3.1, 4.7], [0, 1, np.nan])
    with pytest.raises(ut.DataError, match=r"Row 1: right_censored is 2.*which code is a failure"):
        ut.Sample([5, 8, 12, 20, 31], [2, 1, 2, 1, 2])


@pytest.mark.parametrize("family", ["normal", "weibull", "lognormal", "loglogistic"])
def test_a_far_covariate_gives_the_same_slope(family):
    near, far = (
        ut.regress("y ~ x", {"y": [90, 70, 64, 41, 35, 22], "x": np.arange(1, 7) + shift}, family=family)
        for shift in (0, 20_000)
    )
    assert limits(far["x"]) == pytest.approx(limits(near["x"]), rel=1e-5)
    assert family != "weibull" or far.mle["x"] == pytest.approx(-0.2708, abs=5e-5)


def test_one_huge_flood():
    fit = ut.infer([610, 640, 655, 700, 720, 790, 880, 2400], "gev")
    interval = fit.dist.return_level(100).interval()
    assert 880 < interval.low < 2400 < interval.estimate < 10 * 2400
    assert interval.high > 1000 * 2400
    assert fit["shape"].interval().high < np.inf


def test_one_huge_excess():
    interval = ut.infer([10, 40, 55, 100, 120, 190, 280, 1800], "gpd").dist.return_level(100).interval()
    assert 280 < interval.low < 1800 < interval.estimate < 10 * 1800 < interval.high


@pytest.mark.parametrize(
    ("data", "model", "options", "words"),
    [
        ([], "normal", {}, "empty"),
        ([3.0], "normal", {}, "at least 2 values"),
        ([1, np.inf], "normal", {}, "Row 2: the value is inf"),
        ([1, -2], "gamma", {}, "Row 2: -2 is impossible"),
        ([0, 2], "bernoulli", {}, "Row 2: 2 is impossible"),
        ([1, 2.5], "poisson", {}, "Row 2: 2.5 is not a count"),
        ([1, 2], "binomial", {}, "number of trials"),
        (["1", "2+"], "normal", {}, "Sample.parse"),
        ([[1, 2], [3, 4]], "normal", {}, "one column"),
        ("data.csv", "normal", {}, "ut.read"),
        ([1, 2], "wiebull", {}, "Did you mean 'weibull'"),
        ([1, 2], "weibull", {"known": {"beta": 2}}, "shape, scale"),
        ([1, 2], "weibull", {"known": {"shape": -2}}, "known shape is -2"),
        ([1, 2], "weibull", {"known": {"shape": 1, "scale": 1}}, "nothing to infer"),
        ([1, 5], "uniform", {"known": {"high": 4}}, "Row 2: 5 is impossible"),
        ([1, 2], "weibull", {"method": "mcmc"}, "Choose one of"),
        ([1, 2], "weibull", {"n_draws": 10**12}, "10,000,000"),
        (iter(float, 1), "normal", {}, "the limit is 10,000,000"),
        (range(10**9), "normal", {}, "the limit is 10,000,000"),
        (ut.Sample([1, 2, 4], counts=[10**6] * 3, resolution=0), "normal", {"method": "bootstrap"}, "at most 100,000"),
    ],
)
def test_bad_input_names_the_value_and_the_remedy(data, model, options, words):
    with pytest.raises(ut.DataError, match=words):
        ut.infer(data, model, **options)


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda fit: fit["mu"].interval(95), "write 0.95"),
        (lambda fit: fit["mu"].interval(side="left"), "'lower' or 'upper'"),
        (lambda fit: fit["mean"], "mu, sigma"),
        (lambda fit: fit.dist.quantile(10), "10% as 0.1"),
        (lambda fit: fit.dist.sf(np.nan), "finite"),
        (lambda fit: fit.dist.sf(range(10**9)), "10,000"),
        (lambda fit: fit["mu"] * range(10**9), "10,000"),
        (lambda fit: fit.dist.sf(np.ones((200, 1))) * np.ones(200), "40,000 points"),
        (lambda fit: fit["mu"].cdf(range(10**9)), "10,000,000"),
        (lambda fit: fit["mu"].cdf("low"), "Pass a number"),
        (lambda fit: fit.joint_cdf(mu=np.ones((10**5, 1)), sigma=np.ones(10**5)), "10,000,000"),
        (lambda fit: fit.region().contains(mu=[1, 2], sigma=[1, 2, 3]), "don't match"),
        (lambda fit: fit.region().contains(mu=np.nan, sigma=1), "mu holds a missing value"),
        (lambda fit: fit.dist.return_level(1), "more than 1"),
        (lambda fit: fit.derive(lambda shape: shape), "mu, sigma"),
        (lambda fit: fit.derive(lambda mu: mu.sum()), "expected"),
        (lambda fit: fit.derive(lambda mu: np.log(-mu)).interval(), "NaN"),
        (lambda fit: fit.table(["sf"]), "needs a number"),
    ],
)
def test_bad_questions(ask, words):
    with pytest.raises(ut.DataError, match=words):
        ask(ut.infer(GAUSSIAN, "normal"))


@pytest.mark.parametrize("column", [list, tuple, iter, pd.Series, pl.Series, pd.DataFrame])
def test_columns_of_any_kind(column):
    assert limits(ut.infer(column(GAUSSIAN), "normal")["mu"], 0.9) == pytest.approx([3.0255, 5.6485], abs=5e-5)


@pytest.mark.parametrize(
    "column", [pd.Series([1.0, None, 2], dtype="Float64"), pl.Series([1.0, None, 2]), np.ma.masked_equal([1, 9, 2], 9)]
)
def test_a_columns_missing_cell_is_not_dropped(column):
    with pytest.raises(ut.DataError, match="Row 2: the value is missing"):
        ut.infer(column, "normal")


@pytest.mark.parametrize("name", ["normal", "lognormal", "gamma", "gumbel", "loglogistic"])
@pytest.mark.parametrize(("cell", "side"), [("9+", "sf"), ("<9", "cdf")])
def test_all_censored_with_a_known_spread_gives_the_binomial_limit(name, cell, side):
    known = {next(key for key in ("shape", "sigma", "scale") if key in FAMILIES[name].parameters): 2}
    share = getattr(ut.infer(parse([cell] * 8), name, known=known).dist, side)(9).interval()
    assert [*share] == pytest.approx([0.025 ** (1 / 8), 1])


def test_limits_never_rule_out_a_value_that_was_observed():
    crowded = np.linspace(0.02, 0.98, 40) ** 0.2  # near the top, as no generalised Pareto sample is
    assert "outside the support" in repr(ut.infer(crowded, "gpd", method="bootstrap", n_draws=1999))
    fit = ut.infer(crowded, "gpd", n_draws=1999)
    assert fit.dist.sf(0.98 * crowded.max()).interval().low > 0
    assert fit["shape"].interval().guarantee == "exact"
    peaks = ut.read(ROOT / "examples" / "data" / "nidd_floods.csv")
    assert ut.infer(peaks, "gpd", n_draws=1999).dist.sf(peaks.low.max()).estimate > 0


def test_a_tolerance_interval_of_a_regression_needs_its_covariates():
    line = ut.regress("y ~ x", {"y": [1, 3, 2, 5, 4, 7], "x": [1, 2, 3, 4, 5, 6]})
    with pytest.raises(ut.DataError, match="depends on the covariates"):
        line.tolerance()
    held = Query("tolerance:0.9", at={"x": 2}).interval(line)
    # Wallis's factor, for the effective size 1/h at x = 2 and 4 degrees of freedom, is within a few percent.
    size, residuals = 1 / (1 / 6 + 1.5**2 / 17.5), np.polyfit(range(6), [1, 3, 2, 5, 4, 7], 1, full=True)[1][0]
    half_width = np.sqrt(stats.ncx2.ppf(0.9, 1, 1 / size) * residuals / stats.chi2.ppf(0.05, 4))
    assert (held.high - held.low) / 2 == pytest.approx(half_width, rel=0.05)
    assert held.guarantee == "exact"


def test_an_audit_of_no_events_asks_for_a_truth():
    with pytest.raises(ut.DataError, match="truth"):
        ut.infer([0, 0, 0], "poisson").audit()


def test_too_many_draws_of_a_curve_are_refused_before_any_is_made():
    with pytest.raises(ut.DataError, match="fewer points"):
        _ = ut.infer(GAUSSIAN, "normal", n_draws=10**7).dist.sf(range(1000)).draws


@pytest.mark.parametrize(
    ("name", "text", "values", "entry"),
    [
        ("gumbel", "return:100", [5, 4, 2, 5], [2.5, 2, 1.8, 4.5]),
        ("weibull", "shape", [3.956, 0.9218, 2.2527, 2.2527, 2.2527], [3.56, 0.8297, 1.126, 1.126, 1.126]),
    ],
)
def test_a_likelihood_that_levels_off_opens_a_limit_on_its_own_side_only(name, text, values, entry):
    interval = Query(text).interval(ut.infer(ut.Sample(values, entry=entry), name))
    assert interval.low < interval.estimate < interval.high < np.inf
    assert 1 < interval.estimate < 10


def test_many_covariates_leave_the_estimate_between_its_limits():
    rng = np.random.default_rng(0)
    table = {f"x{i}": rng.normal(size=50) for i in range(38)}
    shape = ut.regress("y ~ " + " + ".join(table), table, y=rng.weibull(2, 50), family="weibull")["shape"]
    inner, outer = shape.interval(0.6), shape.interval(0.95)
    assert 0 < outer.low < inner.low < inner.estimate < inner.high < outer.high < np.inf


@pytest.mark.parametrize(
    ("name", "known", "hazard"),
    [
        ("weibull", {"shape": 3}, lambda t, scale: 3 * t**2 / scale**3),
        ("gamma", {"shape": 3}, lambda t, scale: 1 / scale),
        ("normal", {"mu": 0}, lambda t, sigma: t / sigma**2),
    ],
)
def test_a_hazard_far_beyond_the_data_keeps_its_digits(name, known, hazard):
    fit = ut.infer([1, 2, 4], name, known=known)
    expected = hazard(1e20, limits(fit[fit.model.free[0]]))[::-1]
    assert limits(fit.dist.hazard(1e20)) == pytest.approx(expected, rel=1e-6)


def test_a_prediction_with_no_failure_carries_its_units():
    plain, tiny = (ut.infer(ut.Sample([unit] * 9, [True] * 9), "gumbel", known={"scale": unit}) for unit in (1, 1e-40))
    assert tiny.predict().interval().low / 1e-40 == pytest.approx(plain.predict().interval().low)


def test_data_lost_in_the_rounding_of_a_known_location_are_refused():
    with pytest.raises(ut.DataError, match="can't be estimated"):
        ut.infer([1e-60, 2e-60, 5e-60, 6e-60], "gev", known={"loc": 4})

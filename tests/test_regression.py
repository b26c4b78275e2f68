import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cases import binomial_range, keeps_promise, limits
from scipy import optimize, stats

import untwist as ut

RNG = np.random.default_rng(0)
X = np.linspace(1, 8, 14)
TABLE = {"x": X, "y": 2 + 0.5 * X + RNG.normal(size=14), "group": ["a", "b"] * 7}
LIFE = np.exp(4 - 0.3 * X) * RNG.weibull(2, 14)
GRID, TAILS = np.linspace(0, 10, 5), np.array([0.025, 0.975])


def life_fit(x=X, **options):
    return ut.regress(
        "t ~ x", {"t": np.minimum(LIFE, 20), "x": x}, right_censored=LIFE > 20, **{"family": "weibull"} | options
    )


def saturating(x, top, rate):
    return top * -np.expm1(-rate * x)


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_normal_limits_are_the_t_limits(frame):
    fit, design = ut.regress("y ~ x + group", frame(TABLE)), np.column_stack([np.ones(14), X, np.arange(14) % 2])
    beta, rss = np.linalg.lstsq(design, TABLE["y"])[:2]
    covariance, t = rss / 11 * np.linalg.inv(design.T @ design), stats.t.ppf(TAILS, 11)
    for i, name in enumerate(["Intercept", "x", "group[T.b]"]):
        assert limits(fit[name]) == pytest.approx(beta[i] + t * np.sqrt(covariance[i, i]))
    row, there = np.array([1, 9, 1]), fit.at(x=9, group="b")
    assert limits(there.mean()) == pytest.approx(row @ beta + t * np.sqrt(row @ covariance @ row))
    assert limits(there.predict()) == pytest.approx(row @ beta + t * np.sqrt(row @ covariance @ row + rss / 11))
    assert there.quantile(0.1).interval().guarantee == "exact"
    assert np.std(fit["x"].draws) == pytest.approx(np.sqrt(covariance[1, 1] * 11 / 9), rel=0.04)


def test_the_band_is_working_and_hotellings():
    line = stats.linregress(X, TABLE["y"])
    error = line.stderr * np.sqrt(X.var() + (GRID - X.mean()) ** 2)
    expected = line.intercept + line.slope * GRID + np.outer([-1, 1], np.sqrt(2 * stats.f.ppf(0.9, 2, 12)) * error)
    assert np.array([*ut.regress("y ~ x", TABLE).at(x=GRID).mean().band(0.9)]) == pytest.approx(expected)
    as_curve = ut.regress(lambda x, a, b: a + b * x, x=X, y=TABLE["y"], start={"a": 0, "b": 1})
    assert np.array([*as_curve.at(x=GRID).mean().band(0.9)]) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("unit", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e6), (-2, 5)])
def test_a_covariates_units_change_nothing_else(unit, shift):
    plain, moved = life_fit(), life_fit(shift + unit * X)
    assert np.sort(unit * limits(moved["x"])) == pytest.approx(limits(plain["x"]), rel=1e-4)
    there, here = moved.at(x=shift + unit * GRID).quantile(0.1), plain.at(x=GRID).quantile(0.1)
    assert limits(there) == pytest.approx(limits(here), rel=1e-3)
    assert np.array([*there.band(0.9)]) == pytest.approx(np.array([*here.band(0.9)]), rel=0.02)


@pytest.mark.parametrize("family", ["weibull", "lognormal", "loglogistic"])
def test_a_constant_alone_is_the_plain_fit(family):
    sample = ut.Sample(np.minimum(LIFE, 20), LIFE > 20)
    constant = ut.regress("t ~ 1", {"t": sample.low}, right_censored=LIFE > 20, family=family)
    assert limits(constant.at().quantile(0.1)) == pytest.approx(
        limits(ut.infer(sample, family).dist.quantile(0.1)), rel=1e-3
    )


def test_counts_equal_repeated_rows():
    counts = np.array([2, 0, 1, 3] + [1] * 10)
    rows = np.repeat(range(14), counts)
    repeated = ut.regress(
        "t ~ x", {"t": np.minimum(LIFE, 20)[rows], "x": X[rows]}, right_censored=LIFE[rows] > 20, family="weibull"
    )
    assert limits(life_fit(counts=counts)["x"]) == pytest.approx(limits(repeated["x"]), rel=1e-4)
    plain = ut.regress("y ~ x", pd.DataFrame(TABLE).iloc[rows])
    assert limits(ut.regress("y ~ x", TABLE, counts=counts)["x"]) == pytest.approx(limits(plain["x"]))


def test_life_regression_keeps_each_tail():
    result = life_fit().audit({"B10": lambda fit: fit.at(x=0).quantile(0.1)}, replications=300, rivals=False)
    assert keeps_promise(result.row("B10"), 300)


def test_a_curve_matches_least_squares_and_its_band_holds():
    y = saturating(X, 10, 0.4) + np.random.default_rng(1).normal(0, 0.3, 14)
    fit = ut.regress(saturating, x=X, y=y, start={"top": 5, "rate": 1})
    assert [fit.mle["top"], fit.mle["rate"]] == pytest.approx(
        optimize.curve_fit(saturating, X, y, [10, 0.4])[0], rel=1e-5
    )
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(fit)
    result = fit.audit({"band": lambda fit: fit.at(x=GRID).mean()}, level=0.9, replications=150, rivals=False)
    assert 0 < result.row("band")["missed"] <= binomial_range(0.1, 150)[1]


def test_a_curve_of_two_covariates():
    x = np.column_stack([X, np.arange(14) % 2])
    curve = ut.regress(
        lambda x, a, b, c: a + b * x[:, 0] + c * x[:, 1], x=x, y=TABLE["y"], start=dict.fromkeys("abc", 1)
    )
    exact = ut.regress("y ~ x + group", TABLE).at(x=9, group="b").mean()
    assert exact.cdf(limits(curve.at(x=[9, 1]).mean())) == pytest.approx(TAILS, abs=0.004)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: ut.regress("y ~ x + z", TABLE | {"z": 2 * X + 1}), "'z' is collinear with 'Intercept', 'x'"),
        (lambda: ut.regress("y ~ x", {"x": [1, 2], "y": [1, 3]}), "too few rows"),
        (lambda: ut.regress("y ~ x", {"x": [1, 2, 3], "y": [2, 4, 6]}), "passes through every point"),
        (lambda: ut.regress("y ~ x", {"x": [1, None, 3, 4], "y": [2, 4, 5, 9]}), "Row 2: 'x' is missing"),
        (lambda: ut.regress("y ~ g", {"g": ["a", "b", None, "a"], "y": [2, 4, 5, 9]}), "Row 3: 'g' is missing"),
        (
            lambda: ut.regress("y ~ log(x)", {"x": [1, 2, 0, 4], "y": [2, 4, 5, 9]}),
            r"Row 3: 'log\(x\)' is not a finite",
        ),
        (lambda: ut.regress("y ~ x + x^2", TABLE), r"I\(x\*\*2\)"),
        (lambda: ut.regress("y ~ x", "data.csv"), "read_table"),
        (lambda: ut.regress("y ~ w", TABLE), "no column 'w'"),
        (lambda: ut.regress("y ~ x +", TABLE), "can't be read"),
        (lambda: ut.regress("group ~ x", TABLE), "one numeric column"),
        (lambda: ut.regress("y ~ x", TABLE, family="pareto"), "choose one of"),
        (lambda: ut.regress("y ~ x + group", TABLE).at(x=1, group="c"), "categories"),
        (lambda: ut.regress("y ~ x + group", TABLE).at(x=1), "each of group, x"),
        (lambda: ut.regress("y ~ x", TABLE).dist, r"fit\.at"),
        (lambda: ut.regress(lambda x, a, b: a * b * x, x=X, y=TABLE["y"], start={"a": 1, "b": 2}), "converge"),
    ],
)
def test_refusals_name_the_cause(make, words):
    with pytest.raises(ut.DataError, match=words):
        make()


def test_a_huge_offset_in_the_response_changes_no_slope():
    y, censored = np.array([90, 70, 75, 64, 41, 35, 30, 22]), np.arange(8) == 0
    near, far = (
        ut.regress("y ~ x", {"y": y + shift, "x": range(8)}, family="gumbel", right_censored=censored)
        for shift in (0, 1e10)
    )
    assert limits(far["x"]) == pytest.approx(limits(near["x"]), rel=0.01)

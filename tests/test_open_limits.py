"""A limit is infinite only where the data don't bound it."""

from functools import partial

import numpy as np
import pytest
from cases import limits
from scipy import optimize, special, stats

import untwist as ut

X = np.arange(1.0, 11)
STRAIGHT = np.array([2.3, 3.8, 6.1, 7.7, 10.4, 12.0, 14.3, 15.9, 18.4, 20.5])


def saturating(x, top, half):
    return top * x / (half + x)


def test_a_curve_with_no_plateau_bounds_all_but_the_plateau():
    fit = ut.regress(saturating, x=X, y=STRAIGHT, start={"top": 30, "half": 5}, bounds={"half": (0, np.inf)})

    def squares(half):
        column = X / (half + X)
        return STRAIGHT @ STRAIGHT - (column @ STRAIGHT) ** 2 / (column @ column)

    # A line that bends the other way has a negative half, and is the stronger evidence against a plateau.
    least = optimize.minimize_scalar(lambda u: squares(1 / u), bounds=(-0.05, 0.05)).fun
    cut_off = least * (1 + stats.t.isf(0.025, 8) ** 2 / 8)
    student, found = optimize.brentq(lambda h: squares(h) - cut_off, 1, 1e6), fit["half"].interval()
    # Beside a plateau the limit is the wider of two calibrations. Here that costs about a fifth.
    assert 0.8 * student - 3 * found.mc_error < found.low < student
    assert found.high == np.inf
    assert fit["half"].estimate == fit["top"].interval().high == np.inf
    assert limits(fit["sigma"]) == pytest.approx(np.sqrt(squares(1e12) / stats.chi2.isf([0.025, 0.975], 8)), rel=0.05)
    band, response = fit.at(x=[2, 8]).mean().band(), fit.at(x=8).predict().interval()
    assert np.all((band.low < [4.05, 16.2]) & (band.high > [4.05, 16.2]) & (band.high - band.low < 1))
    assert 15 < response.low < 16.2 < response.high < 17.5
    assert "levels off" in repr(fit)


def test_a_narrow_curved_valley_has_finite_limits():
    def curve(x, a, b, c):
        return a * np.exp(b / (x + c))

    x = np.arange(50.0, 130, 5)
    y = curve(x, 0.006, 6200, 345) + 2.5 * np.random.default_rng(0).normal(size=16)
    fit = ut.regress(curve, x=x, y=y, start={"a": 0.02, "b": 4000, "c": 250})
    estimates, covariance = optimize.curve_fit(curve, x, y, [0.006, 6200, 345])
    for name, estimate, error in zip("abc", estimates, np.sqrt(np.diag(covariance)), strict=True):
        assert limits(fit[name]) == pytest.approx(estimate + error * stats.t.ppf([0.025, 0.975], 13), abs=0.15 * error)


def test_a_fit_looks_beyond_the_nearest_peak():
    x = np.linspace(0, 20, 40)
    y = 5 * np.exp(-((x - 14) ** 2) / 2) + 0.2 * np.random.default_rng(0).normal(size=40)
    fit = ut.regress(lambda x, a, m: a * np.exp(-((x - m) ** 2) / 2), x=x, y=y, start={"a": 3, "m": 5})
    assert 13.8 < fit["m"].interval().low < fit["m"].interval().high < 14.2


def test_bounds_hold_the_limits_and_the_start():
    fit = ut.regress(lambda x, a, b: a + b * x, x=X, y=STRAIGHT, start={"a": 1, "b": 1}, bounds={"a": (0, 5)})
    assert 0 == fit["a"].interval().low < fit["a"].interval().high < 0.5
    for bounds, words in (({"a": (2, 5)}, "between 2 and 5"), ({"z": (0, 1)}, "any of a, b"), ({"a": 3}, "low, high")):
        with pytest.raises(ut.DataError, match=words):
            ut.regress(lambda x, a, b: a + b * x, x=X, y=STRAIGHT, start={"a": 1, "b": 1}, bounds=bounds)


def test_a_group_with_no_failure_costs_the_others_nothing():
    lives = [31.0, 47, 52, 66, 80, 95]
    table, censored = {"t": [*lives, *[20.0] * 6], "g": ["a"] * 6 + ["b"] * 6}, np.arange(12) >= 6
    fit = ut.regress("t ~ g", table, family="weibull", right_censored=censored)
    assert -2 < fit["g[T.b]"].interval().low < 0 < fit["g[T.b]"].interval().high == np.inf
    assert limits(fit["shape"]) == pytest.approx(limits(ut.infer(lives, "weibull")["shape"]), rel=0.25)


def test_units_inspected_once_identify_a_regression():
    rng = np.random.default_rng(0)
    x, looked = rng.normal(size=80), rng.uniform(-2, 2, 80)
    failed = x + rng.logistic(size=80) < looked
    fit = ut.regress("~ x", {"x": x}, y=looked, family="logistic", left_censored=failed, right_censored=~failed)
    rows = np.column_stack([np.ones(80), x, looked]) * np.where(failed, 1, -1)[:, None]
    b = optimize.minimize(lambda b: -special.log_expit(rows @ b).sum(), np.zeros(3), tol=1e-10).x
    assert list(fit.mle.values()) == pytest.approx([-b[0] / b[2], -b[1] / b[2], 1 / b[2]], rel=1e-4)
    assert 0 < fit["x"].interval().low < fit["x"].interval().high < 10


def test_limits_take_in_a_lesser_peak():
    x = np.array([0, 1, 2, 3.0])
    y = np.exp(-((x - 0.4) ** 2)) + 0.9 * np.exp(-((x - 2.8) ** 2))
    fit = ut.regress(lambda x, m: np.exp(-4 * (x - m) ** 2), x=x, y=y, start={"m": 0.5}, known={"sigma": 0.3})
    grid = np.linspace(0, 4, 401)
    squares = ((np.exp(-4 * (x - grid[:, None]) ** 2) - y) ** 2).sum(axis=1) / 0.3**2
    inside = grid[squares < squares.min() + 1.5**2]
    assert np.diff(inside).max() > 1
    assert fit["m"].interval().low < inside[0] < inside[-1] < fit["m"].interval().high < 4


def test_a_group_with_no_failure_has_no_upper_prediction():
    table = {"t": [4.0, 7, 9, 15, 30, 30, 30], "g": list("aaaabbb")}
    dist = ut.regress("t ~ g", table, family="lognormal", right_censored=np.arange(7) > 3).at(g="b")
    assert dist.predict().interval().high == dist.tolerance().high == np.inf


def test_a_band_is_found_along_a_curved_ridge():
    def curve(x, floor, top, half, slope):
        return floor + (top - floor) / (1 + (x / half) ** slope)

    x, y = np.repeat([0, 0.2, 0.5, 1, 2], 2), [50.6, 49.1, 48.9, 49.7, 47.2, 48.4, 46.3, 45.1, 40.2, 41.7]
    fit = ut.regress(curve, x=x, y=y, start={"floor": 0, "top": 50, "half": 2, "slope": 1})
    response = fit.at(x=[0, 0.7, 2]).mean()
    band, pointwise = response.band(), response.interval()
    assert np.all((band.low > 35) & (band.low < pointwise.low) & (pointwise.high < band.high) & (band.high < 55))


def test_a_curve_that_ends_beside_its_fit_asks_for_bounds_and_is_then_answered():
    x = np.arange(1.0, 9)
    y = 2 * x + np.sqrt(0.8) + np.random.default_rng(3).normal(size=8)
    fit = partial(ut.regress, lambda x, a, c: a * x + np.sqrt(c), x=x, y=y, start={"a": 1, "c": 0.1})
    with pytest.raises(ut.DataError, match="bounds within which the curve is defined"):
        fit()["a"].interval()
    low, high = fit(bounds={"c": (0, np.inf)})["a"].interval()
    assert 0.8 < low < 2 < high < 2.5

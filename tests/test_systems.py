"""A series is no better than its weakest part, never improves with age, and holds its tails with many parts."""

import numpy as np
import pytest
from cases import binomial_range
from hypothesis import given, settings
from hypothesis import strategies as st

import untwist as ut

LIFE = ut.infer(900 * np.random.default_rng(6).weibull(2, 8), "weibull")
COUNTS = st.integers(1, 300).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(COUNTS, min_size=2, max_size=5), st.booleans())
def test_it_is_never_better_than_its_weakest_part(counts, with_a_life):
    parts = [ut.proportion(*each) for each in counts] + [LIFE.dist.sf(300)] * with_a_life
    system, own = ut.series(*parts).interval(), np.array([[*part.interval()] for part in parts])
    assert np.all([*system] <= own.min(axis=0) + 1e-9)
    assert system.low <= np.prod([part.estimate for part in parts]) or not own[:, 0].all()
    assert system.high >= own[:, 0].prod()


@pytest.mark.parametrize("other", [ut.proportion(12, 12), ut.proportion(17, 20), ut.proportion(1, 2)])
def test_it_never_improves_with_age(other):
    interval = ut.series(LIFE.dist.sf(np.geomspace(1, 2000, 14)), other).interval()
    assert np.all(np.diff([interval.low, interval.high]) <= 1e-9)
    assert interval.low[0] == pytest.approx(other.interval().low, rel=0.05)


def test_sixty_parts_hold_each_tail():
    rng, count, misses = np.random.default_rng(2), 40, []
    for _ in range(count):
        parts = [ut.infer(rng.exponential(100, 8), "exponential").dist.sf(1) for _ in range(60)]
        low, high = ut.series(*parts).interval(0.6)
        misses.append([low > np.exp(-0.6), high < np.exp(-0.6)])
        assert high - low < 0.12
    assert np.mean(misses, axis=0).max() <= binomial_range(0.2, count)[1]


def test_a_forecast_keeps_apart_ages_that_differ():
    """A few old units carry all the risk, and there are too many ages to take each alone."""
    rng = np.random.default_rng(3)
    lives, ages = 100 * rng.weibull(5, 200), np.r_[rng.uniform(0, 10, 1500), 110]
    sample = ut.Sample(np.r_[lives, ages], np.arange(1701) >= 200, counts=[1] * 1700 + [30])
    fit = ut.infer(sample, "weibull", n_draws=1999)
    expected = 30 * (1 - fit.dist.sf(125).estimate / fit.dist.sf(110).estimate)
    low, high = fit.forecast(15).interval()
    assert expected - 9 < low < expected < high < expected + 9

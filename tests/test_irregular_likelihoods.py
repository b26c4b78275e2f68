"""Likelihoods with no rounded peak, several peaks, or a support that moves."""

import numpy as np
import pytest
from cases import binomial_range, limits
from scipy import special, stats

import untwist as ut

OTHERS = [1.9, 4.4, 3.1, 0.8, 2.6, 5.5, 3.7]


def two_groups(family, first, **marks):
    table = {"g": ["a"] * len(first) + ["b"] * len(OTHERS), "y": [*first, *OTHERS]}
    marks = {kind: np.arange(len(table["y"])) < len(first) for kind in marks}
    return ut.regress("y ~ g", table, family=family, **marks)


def test_a_group_with_no_failure_has_the_limit_that_it_has_alone():
    alone = ut.infer(ut.Sample([8] * 3, [True] * 3), "exponential").dist.median()
    together = two_groups("exponential", [8] * 3, right_censored=True).at(g="a").median()
    assert limits(together) == pytest.approx(limits(alone), rel=0.1)


def test_a_group_with_no_detect_is_bounded_above_only():
    low, high = two_groups("lognormal", [0.5] * 4, left_censored=True).at(g="a").median().interval()
    assert low == 0
    assert 0.35 < high < 0.7  # four values all lie below 0.5 with a chance of 2.5% if its share is 40%


def test_each_tail_when_a_group_often_has_no_failure():
    rng, group, misses = np.random.default_rng(11), np.arange(13) >= 5, []
    for seed in range(120):
        lives = np.where(group, 0.6, 2) * rng.weibull(2, 13)
        fit = ut.regress(
            "~ g",
            {"g": 1 * group},
            y=lives.clip(max=1),
            right_censored=lives > 1,
            family="weibull",
            n_draws=999,
            rng=seed,
        )
        low, high = fit["g"].interval(0.6)
        misses.append([low > np.log(0.3), high < np.log(0.3)])
        assert high < np.inf
    assert 0.05 < np.mean(misses, axis=0)[1] <= np.mean(misses, axis=0).max() <= binomial_range(0.2, 120)[1]


def test_a_group_of_equal_values_gives_no_other_group_a_width_of_zero():
    table = {"g": list("aaaabbbb"), "y": [3, 3, 3, 3, 5.2, 6.1, 4.4, 5.9]}
    with pytest.raises(ut.DataError, match="no spread"):
        ut.regress("y ~ g", table, varying={"sigma": "~ g"}).at(g="b").mean().interval()


def test_a_threshold_may_lie_anywhere_below_late_entries():
    lives = 50 + 40 * stats.weibull_min.ppf((np.arange(12) + 0.5) / 12, 1.4)
    low, high = ut.infer(ut.Sample(lives, entry=[50] * 12), "weibull3", n_draws=1999)["threshold"].interval()
    assert low < 0
    assert 50 < high < lives.min()


@pytest.mark.parametrize("family", ["gev", "gpd", "weibull3"])
def test_late_entry_leaves_a_median_open_downward_but_not_pinned_there(family):
    """Little is known of the units that failed before they were seen, but half of those seen outlast 3.4."""
    lives = stats.weibull_min(2, scale=3).isf((np.arange(15) + 0.5) / 15 * np.exp(-4 / 9))
    low, high = ut.infer(ut.Sample(lives, entry=[2] * 15), family, n_draws=1999).dist.median().interval()
    assert low < 2.5 < high < 4.5


def test_a_band_near_an_edge_holds_its_curve():
    rng, shares, held = np.random.default_rng(5), np.array([0.05, 0.5, 0.9]), []
    for _ in range(12):
        lives = 1 + rng.weibull(1.5, 15)
        band = (
            ut.infer(ut.Sample(lives.clip(max=2.3), lives > 2.3), "weibull3", n_draws=999).dist.quantile(shares).band()
        )
        truth = stats.weibull_min.ppf(shares, 1.5, 1)
        held.append(np.all((band.low < truth) & (truth < band.high)))
        assert 1 < band.low[1] < band.high[1] < np.inf
    assert sum(held) >= 9


def test_a_fit_looks_beyond_its_first_peak():
    """A Cauchy likelihood peaks at each cluster, and the search starts nearer the smaller."""
    values = np.r_[np.linspace(-0.3, 0.3, 5) + 9, np.linspace(-0.3, 0.3, 3) - 1, -40]
    fit = ut.infer(ut.Sample(values, right_censored=values == values.max()), stats.cauchy, known={"scale": 0.3})
    assert 8.5 < fit.mle["loc"] < 9.5
    assert fit["loc"].interval().low < 9 < fit["loc"].interval().high < 10


def test_a_parameter_for_each_pair_is_refused():
    rng, pairs = np.random.default_rng(0), np.repeat(range(20), 2)
    table = {"pair": pairs, "x": np.tile([0, 1], 20), "y": rng.random(40) < special.expit(rng.normal(size=20)[pairs])}
    with pytest.raises(ut.DataError, match="each small stratum"):
        ut.regress("y ~ x + C(pair)", table, family="bernoulli")


def test_a_covariate_far_from_zero_changes_nothing():
    x, y = np.arange(15.0), np.random.default_rng(1).weibull(2, 15)
    near, far = (ut.regress("~ x", {"x": x + s}, y=y, family="weibull").at(x=s + 4).median() for s in (0, 2e9))
    assert limits(far) == pytest.approx(limits(near), rel=2e-3)


def test_a_limit_beside_a_plateau_is_not_drawn_onto_it():
    """These units entered so late that the top lies far out on a ridge. The true median is 10.37."""
    rng, law = np.random.default_rng([4, 62]), stats.genextreme(-0.1, 10)
    shares = rng.uniform(0.05, 0.4, 20)
    fit = ut.infer(ut.Sample(law.ppf(rng.uniform(shares, 1)), entry=law.ppf(shares)), "gev", n_draws=1999)
    low, high = fit.dist.median().interval()
    assert (low, high) == (-np.inf, pytest.approx(10.7, abs=0.4))


def test_a_profile_may_reach_fits_in_which_no_unit_lives_to_its_entry():
    sample = ut.Sample.parse(["40", "50+", "50+", "20", "40"], entry=[10] * 5, resolution=20, rounding="nearest")
    found = ut.infer(sample, "weibull", rng=212702, n_draws=1999).dist.hazard(7.740195742701864).interval()
    assert 0 <= found.low < 0.001 < 0.03 < found.high < 1

"""Functions of quantities, from one fit or from many."""

import math
import pickle

import numpy as np
import pytest
from cases import CENSORED, GAUSSIAN, PARETO, binomial_range, keeps_promise, limits
from scipy import special, stats

import untwist as ut

NORMAL, LIVES = ut.infer(GAUSSIAN, "normal"), ut.infer(CENSORED, "weibull")


def passed(successes, trials):
    return ut.infer([successes], "binomial", known={"trials": trials})["p"]


def test_parts_in_series_keep_each_tail():
    system = math.prod(ut.infer(np.arange(1.0, 9), "weibull").dist.sf(0.2) for _ in range(6)).named("system")
    row = system.audit(truth=[{"shape": 2, "scale": 1}] * 6, replications=100).row("system")
    assert max(row["above"], row["below"]) <= binomial_range(0.025, 100)[1]
    assert (row["failures"], row["width"] < 0.6) == (0, True)


def test_a_ratio_of_scales_agrees_with_the_f_law():
    first, second = ut.infer([1, 4, 2.5, 7], "exponential"), ut.infer([3, 9, 4.5, 16, 2, 30], "exponential")
    expected = (64.5 / 6) / (14.5 / 4) * stats.f.ppf([0.025, 0.975], 8, 12)
    assert limits(first["rate"] / second["rate"]) == pytest.approx(expected, rel=2e-3)


def test_user_mechanisms_combine_with_their_bias_taken_out():
    total = sum(ut.infer(np.exp(np.arange(1, 9) / 8), PARETO, n_draws=499)["a"] for _ in range(4)).named("total")
    assert total.interval().method == "independent fits, bias-corrected"
    assert keeps_promise(total.audit(replications=60, n_draws=399).row("total"), 60)


def test_parts_that_never_failed_give_the_limit_of_one():
    assert math.prod(passed(30, 30) for _ in range(5)).interval(0.9, "lower").low == pytest.approx(
        0.1 ** (1 / 30), abs=1e-3
    )


def test_a_melded_difference_agrees_with_fishers_test():
    difference = passed(9, 10) - passed(3, 11)
    fisher = stats.fisher_exact([[9, 1], [3, 8]], "greater").pvalue
    assert difference.p_value(0, "lower") == pytest.approx(fisher, abs=4 * np.sqrt(fisher / 9999))


def test_derive_is_the_same_as_arithmetic():
    a, b = NORMAL["mu"], LIVES.dist.median()
    assert limits(ut.derive(lambda x, y, k: k * x / y, x=a, y=b, k=3)) == pytest.approx(limits(3 * a / b), rel=1e-4)
    assert limits(np.hypot(a, b)) == pytest.approx(limits(np.sqrt(a**2 + b**2)), rel=1e-4)
    assert limits(np.minimum(a, b)) == pytest.approx(limits(a), rel=0.01)


def test_numpy_applies_to_quantities_and_curves():
    curve = LIVES.dist.sf([10, 20, 40])
    by_hand = LIVES.dist.sf(10) + LIVES.dist.sf(20) + LIVES.dist.sf(40)
    assert limits(np.sum(curve)) == pytest.approx(limits(by_hand))
    assert limits(np.mean(2 * curve)) == pytest.approx(limits(by_hand) / 1.5, rel=1e-4)
    assert limits(np.clip(NORMAL["mu"], 3, 10)) == pytest.approx([3, limits(NORMAL["mu"])[1]])
    share = special.expit(NORMAL["mu"]).interval()
    assert ([*share], share.guarantee) == (pytest.approx(special.expit(limits(NORMAL["mu"]))), "exact")


def test_a_thousand_terms_of_one_fit():
    total = sum(NORMAL["mu"] * 1 for _ in range(1000))
    assert limits(total) == pytest.approx(1000 * limits(NORMAL["mu"]))
    assert len(pickle.loads(pickle.dumps(total)).name) < 30


def test_a_sum_of_too_many_skewed_terms_is_refused():
    rng = np.random.default_rng(0)
    total = sum(ut.infer(rng.exponential(size=20), "exponential", n_draws=999).dist.mean() for _ in range(400))
    assert total.name == "sum of 400 terms"
    with pytest.raises(ut.DataError, match="biased by more than can be allowed for"):
        total.interval()


@pytest.mark.parametrize(
    "quantity",
    [NORMAL["mu"], LIVES["shape"], passed(3, 20), NORMAL["sigma"] / LIVES.dist.median(), passed(7, 9) - passed(2, 8)],
    ids=["exact", "modified root", "bracket", "joint", "melded"],
)
def test_a_p_value_agrees_with_the_interval(quantity):
    assert [quantity.p_value(limit) for limit in quantity.interval(0.9)] == pytest.approx([0.1, 0.1], abs=1e-3)
    assert quantity.p_value(quantity.interval(0.8, "lower").low, "lower") == pytest.approx(0.2, abs=1e-3)
    assert quantity.p_value(quantity.interval(0.8, "upper").high, "upper") == pytest.approx(0.2, abs=1e-3)


def test_p_values_are_the_classical_ones():
    assert NORMAL["mu"].p_value(3) == pytest.approx(stats.ttest_1samp(GAUSSIAN, 3).pvalue, rel=1e-6)
    assert passed(3, 20).p_value(0.4, "upper") == pytest.approx(stats.binom.cdf(3, 20, 0.4))
    assert passed(0, 20).p_value(0) == 1


def test_a_name_changes_nothing_else():
    named = NORMAL["mu"].named("the mean")
    assert (named.interval().name, NORMAL["mu"].name) == ("the mean", "mu")
    assert limits(named).tolist() == limits(NORMAL["mu"]).tolist()


def test_a_band_on_two_fits_holds_both_bands():
    grid, other = [3.0, 6.0], ut.infer(GAUSSIAN + 1, "normal")
    band, each = (
        (NORMAL.dist.sf(grid) - other.dist.sf(grid)).band(0.81),
        [fit.dist.sf(grid).band(0.9) for fit in (NORMAL, other)],
    )
    assert (band.low, band.guarantee) == (pytest.approx(each[0].low - each[1].high), "conservative")


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: ut.derive(lambda a: a, a=3), "quantities by name"),
        (lambda: ut.derive(lambda a: a / a.max(), a=NORMAL["mu"]), "each number apart"),
        (lambda: ut.derive(lambda a, b: np.min([a, b]), a=NORMAL["mu"], b=LIVES["scale"]), "one number for each"),
        (lambda: ut.derive(lambda a: math.log(a), a=NORMAL["mu"]), "must use NumPy"),
        (lambda: NORMAL.audit({"gap": lambda fit: fit["mu"] - LIVES["scale"]}), "another fit"),
        (lambda: NORMAL.predict() - NORMAL["mu"], "one set of parameters"),
    ],
)
def test_refusals(make, words):
    with pytest.raises(ut.DataError, match=words):
        make()


def mean_of(centre, error):
    return ut.infer(centre + error * np.sqrt(10) * stats.zscore(GAUSSIAN, ddof=1), "normal")["mu"]


@pytest.mark.parametrize("denominator", [0.5, 0.04, 1e-5, -0.04])
def test_a_ratio_is_open_however_it_is_written_while_its_denominator_may_be_zero(denominator):
    a, b = mean_of(4, 0.2), mean_of(denominator, 0.3)
    for ratio in (a / b, ut.derive(lambda a, b: a / b, a=a, b=b)):
        assert limits(ratio).tolist() == [-np.inf, np.inf]


def test_a_term_that_is_level_at_the_estimate_still_counts():
    zero = ut.infer([-2, -1, 0, 1, 2], "normal")["mu"]
    assert limits(mean_of(0, 1e-3) + zero**2)[1] == pytest.approx(limits(zero)[1] ** 2, rel=0.1)
    product = (zero * ut.infer([-4, -1, 0, 1, 4], "normal")["mu"]).interval()
    assert -4 < product.low == pytest.approx(-product.high, abs=3 * product.mc_error)
    assert product.high > 5 * product.mc_error


def test_a_maximum_reaches_as_far_as_its_vaguest_term():
    vague = mean_of(-0.4, 1)
    assert limits(np.maximum(mean_of(0, 0.1), vague))[1] == pytest.approx(limits(vague)[1], rel=0.06)


def test_an_open_term_leaves_a_sum_open():
    heavy = ut.infer([1.1, 1.2, 1.5, 1.6, 2.4, 3.3, 4], "pareto").dist.mean()
    assert limits(heavy + mean_of(10, 0.01)) == pytest.approx(limits(heavy) + 10, rel=0.01)


def test_a_count_of_zero_does_not_widen_a_sum():
    many, none = (ut.infer([count], "poisson")["rate"] for count in (60, 0))
    assert limits(many + none) == pytest.approx(limits(many), rel=0.02)

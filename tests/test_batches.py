"""Batches, random factors and studies."""

import io
import json

import numpy as np
import pytest
from cases import ROOT, binomial_range, keeps_promise, limits
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import untwist as ut
from untwist.cli import main

RNG, TAILS = np.random.default_rng(2), np.array([0.025, 0.975])
BATCH = np.repeat(np.arange(4), 5)
Y = 50 + 3 * RNG.normal(size=4)[BATCH] + RNG.normal(size=20)
UNEVEN = np.repeat(np.arange(5), [2, 3, 5, 8, 12])
PART, OPERATOR, _ = np.indices((6, 3, 2)).reshape(3, -1)
READINGS = 3 * RNG.normal(size=6)[PART] + RNG.normal(size=3)[OPERATOR] + RNG.normal(size=36)
GAUGE = {"part": PART, "operator": OPERATOR, "y": READINGS}
EFFECTS, ERRORS = np.array([0.1, 0.9, 0.4, 1.4, -0.3]), np.array([0.2, 0.3, 0.1, 0.4, 0.5])


def test_a_balanced_sample_has_students_and_fishers_limits():
    fit, means = ut.infer(Y, "normal", batch=BATCH), Y.reshape(4, 5).mean(axis=1)
    assert limits(fit["mu"]) == pytest.approx(stats.ttest_1samp(means, 0).confidence_interval())
    ratios = stats.f_oneway(*Y.reshape(4, 5)).statistic / stats.f.isf(TAILS, 3, 16)
    assert limits(fit.share("batch")) == pytest.approx((ratios - 1) / (ratios + 4))
    assert limits(fit.variance("residual")) == pytest.approx(
        5 * Y.reshape(4, 5).var(axis=1).sum() / stats.chi2.isf(TAILS, 16)
    )
    assert {q.interval().guarantee for q in (fit["mu"], fit.share("batch"), fit.variance("residual"))} == {"exact"}
    shuffled = ut.infer(Y, "normal", batch=np.arange(20) % 4).share("batch")
    assert shuffled.p_value(0, "lower") == pytest.approx(stats.f_oneway(*Y.reshape(5, 4).T).pvalue)


@pytest.mark.parametrize("share", [1e-12, 0.5])
def test_each_tail_with_unequal_batches(share):
    fit = ut.infer(RNG.normal(size=30), "normal", batch=UNEVEN)
    truth = {"mu": 0, "sigma_batch": share**0.5, "sigma_residual": (1 - share) ** 0.5}
    audit = fit.audit(["share:batch", "mu", "std", "B10", "next"], truth=truth, replications=500, rivals=False)
    assert keeps_promise(audit.records[0], 500)
    assert all(keeps_promise(record | {"guarantee": "conservative"}, 500) for record in audit.records)


def test_a_basis_value_is_lower_than_if_batches_were_ignored():
    basis = ut.infer(Y, "normal", batch=BATCH).tolerance(0.9, 0.95, "lower")
    handbook = ut.infer(Y, "normal", batch=BATCH).tolerance(0.9, 0.95, "lower", method="cmh17")
    assert basis.low < ut.infer(Y, "normal").tolerance(0.9, 0.95, "lower").low - 1
    assert Y.mean() - basis.low == pytest.approx(Y.mean() - handbook.low, rel=0.05)


def test_the_handbook_pools_batches_that_do_not_differ():
    y = Y - Y.reshape(4, 5).mean(axis=1).repeat(5)
    spread = np.sqrt(0.8 * (y @ y) / 16)
    factor = stats.nct.ppf(0.95, 19, stats.norm.ppf(0.9) * 20**0.5) / 20**0.5
    fit = ut.infer(y, "normal", batch=BATCH)
    assert fit.tolerance(0.9, 0.95, "lower", method="cmh17").low == pytest.approx(-factor * spread)
    assert "less than chance" in repr(fit)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.permutations(range(30)), st.floats(1e-30, 1e30), st.floats(-1e3, 1e3))
def test_order_and_units_do_not_matter(order, unit, shift):
    y = np.sin(np.arange(30.0) ** 2) + UNEVEN % 3
    plain, moved = (
        ut.infer(y, "normal", batch=UNEVEN),
        ut.infer(unit * (y[order] + shift), "normal", batch=UNEVEN[order]),
    )
    assert limits(moved.dist.quantile(0.1)) / unit - shift == pytest.approx(limits(plain.dist.quantile(0.1)), abs=1e-4)
    assert limits(moved.share("batch")) == pytest.approx(limits(plain.share("batch")), rel=1e-6)


def test_a_lognormal_is_a_normal_of_logarithms_and_a_count_repeats_its_row():
    counts = np.resize([1, 2, 1], 20)
    logged = ut.infer(ut.Sample(np.exp(Y / 10), counts=counts), "lognormal", batch=BATCH)
    plain = ut.infer(Y.repeat(counts) / 10, "normal", batch=BATCH.repeat(counts))
    assert np.log(limits(logged.predict())) == pytest.approx(limits(plain.predict()))


def test_a_crossed_design_has_the_analysis_of_variance():
    fit, table = ut.regress("y ~ 1", GAUGE, random=["operator", "part:operator", "part"]), READINGS.reshape(6, 3, 2)
    cells = table.mean(axis=2)
    parts, within = 6 * cells.mean(axis=1).var(ddof=1), table.var(axis=2, ddof=1).mean()
    crossed = 2 * np.sum((cells - cells.mean(axis=0) - cells.mean(axis=1)[:, None] + cells.mean()) ** 2) / 10
    assert limits(fit.variance("residual")) == pytest.approx(18 * within / stats.chi2.isf(TAILS, 18))
    assert limits(fit.variance("part")) == pytest.approx((5 * parts / stats.chi2.isf(TAILS, 5) - crossed) / 6, rel=0.03)
    assert limits(fit.share("part")) == pytest.approx(
        1 - limits(fit.share("operator", "operator:part", "residual"))[::-1]
    )
    rows = {row["quantity"]: row["high"] for row in fit.gauge(tolerance=30).to_records()}
    assert rows["gauge share of tolerance"] == pytest.approx(rows["gauge SD"] / 5)


def test_a_treatment_in_random_blocks_has_the_f_test_and_the_paired_t():
    cells = READINGS.reshape(6, 3, 2).mean(axis=2)
    table = {"y": cells.ravel(), "block": np.repeat(range(6), 3), "g": list("abc") * 6}
    test = ut.regress("y ~ g", table, random="block").test("g")
    fixed = ut.regress("y ~ g + C(block)", table).test("g")
    assert (test.p_value, test.guarantee) == (pytest.approx(fixed.p_value), "exact")
    two = ut.regress("y ~ g", {key: np.delete(x, np.s_[2::3]) for key, x in table.items()}, random="block")
    assert limits(two["g[T.b]"]) == pytest.approx(stats.ttest_rel(cells[:, 1], cells[:, 0]).confidence_interval())


def test_a_slope_between_batches_has_the_limits_of_their_means():
    fit = ut.regress("~ x", {"x": BATCH**2, "b": BATCH}, y=Y, random="b")
    means = ut.regress("~ x", {"x": np.arange(4) ** 2}, y=Y.reshape(4, 5).mean(axis=1))
    assert limits(fit.at(x=2).mean()) == pytest.approx(limits(means.at(x=2).mean()), rel=0.01)
    assert limits(fit["x"]) == pytest.approx(limits(means["x"]))


def test_tau_has_the_q_profile():
    def q(tau):
        weights = 1 / (tau**2 + ERRORS**2)
        return weights @ (EFFECTS - np.average(EFFECTS, weights=weights)) ** 2

    tau = ut.meta(EFFECTS, ERRORS)["tau"].interval()
    assert [*tau] == pytest.approx([optimize.brentq(lambda t, c=c: q(t) - c, 0, 9) for c in stats.chi2.isf(TAILS, 4)])
    assert tau.guarantee == "exact"


def test_precise_studies_are_one_normal_sample():
    studies, plain = ut.meta(EFFECTS, ERRORS / 1e3), ut.infer(EFFECTS, "normal")
    assert limits(studies["mu"]) == pytest.approx(limits(plain["mu"]), abs=2e-3)
    assert limits(studies.predict()) == pytest.approx(limits(plain.predict()), abs=5e-3)
    known = ut.meta(EFFECTS, ERRORS, known={"tau": 1e-9})["mu"]
    assert np.ptp(limits(known)) == pytest.approx(2 * 1.959964 / np.sum(ERRORS**-2.0) ** 0.5, rel=1e-5)


def test_the_fit_check_holds_its_level_and_sees_skewed_noise():
    rng = np.random.default_rng(0)
    rejected = [
        ut.infer(rng.normal(size=30) + UNEVEN, "normal", batch=UNEVEN, rng=i).check(99).p_value <= 0.2
        for i in range(150)
    ]
    low, high = binomial_range(0.2, 150)
    assert low <= np.mean(rejected) <= high
    assert ut.infer(rng.exponential(size=30) ** 3 + UNEVEN, "normal", batch=UNEVEN).check().rejected


def test_capability_with_and_without_batches():
    plain, mean, sd = ut.infer(Y, "normal").dist, Y.mean(), Y.std(ddof=1)
    exact = optimize.brentq(lambda k: stats.nct.sf((65 - mean) / sd * 20**0.5, 19, 3 * k * 20**0.5) - 0.025, 0, 5)
    assert plain.ppk(high=65).interval().low == pytest.approx(exact, rel=0.005)
    assert plain.ppk(0, 65).interval().low == pytest.approx(exact, rel=0.005)
    batched = ut.infer(Y, "normal", batch=BATCH).dist
    assert 0 < batched.ppk(30, 65).interval().low < exact
    assert batched.outside(30, 65).interval().high > plain.outside(30, 65).interval().high > 0


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: ut.infer(Y, "normal", batch=["a"] * 20), "only one batch"),
        (lambda: ut.infer(Y, "normal", batch=range(20)), "No batch has two values"),
        (lambda: ut.infer(Y, "weibull", batch=BATCH), "normal and lognormal"),
        (lambda: ut.infer(ut.Sample(Y, Y > 52), "normal", batch=BATCH), "no censoring"),
        (lambda: ut.infer(Y, "normal", batch=[*BATCH[1:], None]), "Row 20: the batch is missing"),
        (lambda: ut.infer(BATCH, "normal", batch=BATCH), "replicates are all equal"),
        (lambda: ut.regress("y ~ 1", GAUGE | {"b": 5 - PART}, random=["part", "b"]), "b can't be told apart from part"),
        (lambda: ut.regress("y ~ C(part)", GAUGE, random="part"), "from the fixed effects"),
        (lambda: ut.regress("y ~ operator + (1|part)", GAUGE), "random='batch'"),
        (lambda: ut.meta([1], [1]), "only one study"),
        (lambda: ut.meta([1, 2], [1, -1]), "Row 2: the standard error is -1"),
        (lambda: ut.read(io.StringIO("Lot No,MPa\nA,5.1\nA,5.3\nB,6.2\nB,6.0")), "--batch 'Lot No'.*--ignore 'Lot No'"),
    ],
)
def test_refusals_say_what_cannot_be_told_apart(make, words):
    with pytest.raises(ut.DataError, match=words):
        make()


def test_the_command_line(tmp_path, capsys):
    data = ROOT / "examples" / "data"

    def results(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return {row["quantity"]: row for row in json.loads(capsys.readouterr().out)["results"]}

    one = results("infer", data / "pastes.csv", "--model", "normal", "--batch", "batch", "--spec", "-5,70")
    two = results("regress", data / "pastes.csv", "--formula", "strength ~ 1", "--random", "batch", "--spec", "-5,70")
    assert one["Ppk:-5,70"] == two["Ppk:-5,70"]
    assert (
        results("infer", data / "pastes.csv", "--model", "normal", "--ignore", "batch")["mu"]["low"] > one["mu"]["low"]
    )
    rows = [f"{effect};{error**2};{name}" for effect, error, name in zip(EFFECTS, ERRORS, "abcde", strict=True)]
    (path := tmp_path / "labs.csv").write_text("\n".join(["Result;Variance;LAB", *rows]))
    assert results("meta", path)["tau"]["high"] == pytest.approx(ut.meta(EFFECTS, ERRORS)["tau"].interval().high)


def test_the_units_of_weights_and_the_offset_of_a_covariate_change_nothing():
    x = np.tile(np.arange(5.0), 4)
    table = {"y": Y + x, "x": x, "far": x + 19000, "batch": BATCH}
    plain = ut.regress("y ~ x + I(x**2)", table, random="batch")
    for weight in (1e-9, 1e9):
        weighted = ut.regress("y ~ x + I(x**2)", table, random="batch", weights=np.full(20, weight))
        assert limits(weighted["x"]) == pytest.approx(limits(plain["x"]))
        assert weighted.test("x").p_value == pytest.approx(plain.test("x").p_value)
    far = ut.regress("y ~ far + I(far**2)", table, random="batch").at(far=19002)
    assert limits(far.mean()) == pytest.approx(limits(plain.at(x=2).mean()), rel=1e-5)
    assert limits(far.ppk(40, 70)) == pytest.approx(limits(plain.at(x=2).ppk(40, 70)), rel=1e-3)


def test_a_slope_that_may_be_zero_leaves_the_unknown_open():
    fit = ut.regress("y ~ x", {"y": Y, "x": np.tile([1, 2, 3, 2, 1], 4), "batch": BATCH}, random="batch")
    assert tuple(fit.solve("x", mean=60).interval(0.999)) == (-np.inf, np.inf)


def test_known_variances_leave_only_the_mean_in_doubt():
    fit = ut.infer(Y, "normal", batch=BATCH, known={"sigma_batch": 2, "sigma_residual": 1})
    assert limits(fit.share("batch")) == pytest.approx([0.8, 0.8])
    low, high = fit.dist.ppk(Y.mean() - 10, Y.mean() + 10.1).interval()
    assert low == pytest.approx((fit["mu"].interval().low - Y.mean() + 10) / 3 / 5**0.5)
    assert 10.05 / 3 / 5**0.5 <= high < 2


def test_an_index_takes_no_total_below_the_variance_within_batches():
    values = np.array([1, 3, 1, 3.1, 1, 2.9])  # the batches differ less than chance would have them
    fit = ut.infer(values, "normal", batch=list("aabbcc"))
    within = values.reshape(3, 2).var(axis=1, ddof=1).mean()
    assert fit.dist.ppk(-4).estimate == pytest.approx(2 / np.sqrt(within))


def test_a_lost_reading_lets_no_large_factor_leak_into_a_small_one():
    part, operator, _ = np.indices((6, 3, 2)).reshape(3, -1)
    table = {"part": part, "operator": operator, "y": 20 * part + np.random.default_rng(7).normal(0, 0.1, 36)}
    gauges = [
        ut.regress("y ~ 1", {key: x[lost:] for key, x in table.items()}, random=["part", "operator", "part:operator"])
        .variance("operator", "part:operator", "residual")
        .interval()
        for lost in (0, 1)
    ]
    assert [*gauges[1]] == pytest.approx([*gauges[0]], rel=0.35)
    assert gauges[1].low < 0.01 < gauges[1].high < 0.2


@pytest.mark.parametrize("seed", range(8))
def test_a_sum_of_variances_is_never_below_a_part(seed):
    table = {"a": np.arange(24) // 8, "b": np.arange(24) // 2, "y": np.random.default_rng(seed).normal(size=24)}
    fit = ut.regress("y ~ 1", table, random=["a", "b"])
    whole, part = fit.variance("a", "residual").interval(), fit.variance("residual").interval()
    assert np.all(np.array([*whole, whole.estimate]) >= np.array([*part, part.estimate]) * (1 - 1e-9))
    assert whole.high < np.inf


def test_coarse_values_in_batches_say_so_and_nothing_is_exact():
    fit = ut.infer([7, 8, 8, 7, 7, 7, 8, 8, 8, 7, 8, 7], "normal", batch=np.arange(12) // 3)
    assert "recorded values" in repr(fit)
    assert {record["guarantee"] for record in fit.to_records()} == {"approximate"}
    assert np.ptp(limits(fit["mu"])) > 0.4

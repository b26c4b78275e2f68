import numpy as np
import pytest
from cases import CENSORED, CONTINUOUS, GAUSSIAN, binomial_range, draw, keeps_promise, limits, truth_of
from scipy import stats

import untwist as ut
from untwist.families import resolve
from untwist.mechanism.model import Source
from untwist.population.settings import Settings
from untwist.sample.design import Observed

parse = ut.Sample.parse


def test_marks_are_read():
    sample = parse(["9", ">13", "28+", "<  0.5", ">.5", "(2, 20]"])
    assert sample.low.tolist() == [9, 13, 28, -np.inf, 0.5, 2]
    assert sample.high.tolist() == [9, np.inf, np.inf, 0.5, np.inf, 20]
    assert sample.summary() == {"n": 6, "observed": 1, "right_censored": 3, "left_censored": 1, "interval_censored": 1}


@pytest.mark.parametrize(
    ("cells", "stated", "design", "guarantee"),
    [
        (["3", "5", "9"], None, "complete", "exact"),
        (["3", "5", "9", "9+"], None, "failure-censored", "exact"),
        (["3", "5", "9", "10+"], None, "censored", "approximate"),
        (["3", "5", "9", "9+"], "censored", "censored", "approximate"),
        (["3", "3+", "5", "9"], "failure-censored", "failure-censored", "exact"),
    ],
)
def test_the_guarantee_follows_the_design(cells, stated, design, guarantee):
    fit = ut.infer(parse(cells, design=stated), "weibull")
    assert (fit.design, fit.dist.quantile(0.1).interval().guarantee) == (design, guarantee)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: ut.Sample.between([1, 5], [2, 3]), "Row 2: the interval ends at 3"),
        (lambda: ut.Sample([4, 5], entry=[1, 6]), "Row 2: the entry at 6"),
        (lambda: ut.Sample([4, 5], counts=[1, -2]), "Row 2: the count is -2"),
        (lambda: ut.Sample([4, 5], counts=[1, 0.5]), "Row 2: the count is 0.5"),
        (lambda: ut.Sample([4, 5], [0, 2]), "Row 2: right_censored is 2"),
        (lambda: ut.Sample([4, 5], ["no", "yes"]), "Row 1: 'no'"),
        (lambda: ut.Sample([4, 5], [0, 1], [0, 1]), "Row 2: 5 is marked both"),
        (lambda: ut.Sample([4, 5], [1]), "right_censored has shape"),
        (lambda: parse(["4", "ND"]), "Row 2: 'ND' is a non-detect"),
        (lambda: parse(["4", "5", "7+"], design="failure-censored"), r"Row 3: 7\+ can't occur"),
        (lambda: parse(["4", "5+"], design="complete"), r"Row 2: 5\+ can't occur"),
        (lambda: ut.infer(parse(["4", "5+"]), "poisson"), "Row 2: poisson takes no censoring"),
    ],
)
def test_contradictions_name_their_row(make, words):
    with pytest.raises(ut.DataError, match=words):
        make()


def test_exponential_limits_are_the_chi_square_ones():
    stopped_at_failure, by_clock = (
        ut.infer(parse(["3", "5", "9", last]), "exponential")["rate"] for last in ("9+", "13+")
    )
    assert limits(stopped_at_failure) == pytest.approx(stats.chi2.ppf([0.025, 0.975], 6) / 52)
    assert limits(by_clock) == pytest.approx(stats.chi2.ppf([0.025, 0.975], [6, 8]) / 60)
    late = ut.infer(ut.Sample([13, 15, 19, 23], [0, 0, 0, 1], entry=[10] * 4), "exponential")
    assert limits(late["rate"]) == pytest.approx(limits(by_clock))


@pytest.mark.parametrize("name", ["weibull", "pareto", "uniform"])
def test_a_test_stopped_at_a_failure_is_exact(name):
    options = {"quantities": [*truth_of(name), "B10"], "stop_at_failure": 4, "replications": 500, "rivals": False}
    for record in ut.audit(name, truth=truth_of(name), n=15, **options).records:
        assert record["guarantee"] == "exact"
        assert keeps_promise(record, 500), record


def test_a_test_stopped_by_the_clock_keeps_each_tail():
    result = ut.audit(
        "weibull",
        truth={"shape": 1, "scale": 1},
        n=20,
        stop_at_time=0.29,
        quantities="shape",
        replications=800,
        rivals=["Wald"],
    )
    assert keeps_promise(result.row("shape"), 800 - result.row("shape")["failures"])
    assert not keeps_promise(result.row("shape", "Wald"), 800)
    assert "One failure" in result.notes[0]


@pytest.mark.parametrize("name", CONTINUOUS)
def test_any_mix_of_censoring_finds_the_truth(name):
    model, rng, x = resolve(name), np.random.default_rng(1), draw(name, 400)
    theta = model.columns(truth_of(name))
    entry, floor, first, second, stop = model.quantile(np.array([0.05, 0.15, 0.4, 0.6, 0.9]), theta)[0]
    late = rng.random(len(x)) < 0.3
    x, late = x[~late | (x > entry)], late[~late | (x > entry)]
    inspected = (first < x) & (x < second)
    low = np.select([x < floor, inspected, x > stop], [-np.inf, first, stop], x)
    high = np.select([x < floor, inspected, x > stop], [floor, second, np.inf], x)
    start = max(model.support.low, -1e3)
    fit = ut.infer(ut.Sample.between(low, high, entry=np.where(late, entry, start)), name, n_draws=1999)
    truth = model.quantile(np.array([0.3, 0.7]), theta)[0]
    interval = fit.dist.quantile([0.3, 0.7]).interval(0.95)
    width = interval.high - interval.low
    assert (np.abs(interval.estimate - truth) < width).all()
    assert (width < np.diff(truth)).all()


def test_late_entry_is_conditioned_on():
    x = np.random.default_rng(0).weibull(2, 3000)
    x = x[x > 0.8]
    low, high = ut.infer(ut.Sample(x, entry=np.full(len(x), 0.8)), "weibull")["shape"].interval(0.999)
    assert low < 2 < high < ut.infer(x, "weibull")["shape"].interval(0.999).low


def test_censoring_that_says_nothing_changes_little():
    nearly = ut.infer(ut.Sample([0.001, 10, 20, 26], [1, 0, 0, 0]), "weibull")["shape"]
    assert ut.infer([10, 20, 26], "weibull")["shape"].cdf(limits(nearly)) == pytest.approx([0.025, 0.975], abs=0.01)
    assert ut.infer(parse(["1.1", "<20"]), "gamma", known={"scale": 1})["shape"].interval().high < 6


def test_a_million_units_on_one_row():
    fit = ut.infer(parse(["30", "55", "71", "80+"], counts=[1, 1, 1, 10**6]), "weibull")
    # So few fail that their number is all but Poisson.
    assert limits(fit.dist.cdf(80)) * 1e6 == pytest.approx(stats.gamma.ppf([0.025, 0.975], 3.5), rel=0.12)
    assert fit.audit("shape", replications=5, rivals=False).replications == 5


def test_simulated_samples_have_the_design_of_the_real_one():
    real, rng = parse(["<1", "<1", "2", "3", "5", "8+", "8+"]), Settings().rng(0)
    model = resolve("lognormal")
    with np.errstate(all="ignore"):
        batch = Observed(real).recorded(Source(model, model.columns({"mu": 1, "sigma": 1})), rng, 2000)
    assert (batch.counts.sum(axis=1) == 7).all()
    for rows, share in (
        (batch.low == -np.inf, stats.norm.cdf(-1)),
        (batch.high == np.inf, stats.norm.sf(np.log(8) - 1)),
    ):
        low, high = binomial_range(share, 14_000)
        assert low < (batch.counts * rows).sum() / 14_000 < high


def test_nonparametric_limits_of_complete_data_are_binomial():
    fit = ut.infer(GAUSSIAN, "nonparametric")
    assert limits(fit.dist.sf(5)) == pytest.approx(stats.binomtest(4, 10).proportion_ci())
    assert limits(fit.dist.median()).tolist() == np.sort(GAUSSIAN)[[1, 8]].tolist()
    assert limits(ut.infer(range(1, 40), "nonparametric").predict()).tolist() == [1, 39]


def test_nonparametric_limits_are_those_of_the_product_of_betas():
    rng = np.random.default_rng(0)
    upper = rng.beta([11, 10, 9, 7, 6, 5], 1, (200_000, 6)).prod(axis=1)
    expected = [np.quantile(upper * rng.beta(4, 1, len(upper)), 0.05), np.quantile(upper, 0.95)]
    assert limits(ut.infer(CENSORED, "nonparametric").dist.sf(32), 0.9) == pytest.approx(expected, abs=0.002)


def test_nonparametric_band_holds_a_whole_curve_and_is_no_wider_than_needed():
    x = np.sort(GAUSSIAN)
    fit, u = ut.infer(x, "nonparametric"), np.sort(np.random.default_rng(0).random((20_000, 10)))
    after, before = fit.dist.cdf(x).band(0.9), fit.dist.cdf(x - 1e-9).band(0.9)
    assert ((after.low <= u) & (u <= before.high)).all(axis=1).mean() == pytest.approx(0.9, abs=0.015)


def test_nonparametric_refuses_what_it_cannot_bound():
    with pytest.raises(ut.DataError, match="can't bound the mean"):
        ut.infer(GAUSSIAN, "nonparametric").dist.mean().interval()
    with pytest.raises(ut.DataError, match="Row 1: nonparametric takes only right censoring"):
        ut.infer(parse(["<1", "2"]), "nonparametric")


def test_late_entry_that_leaves_a_plateau_gives_open_limits_and_no_false_ones():
    sample = ut.Sample([19, 19, 12, 21, 15, 16], entry=[16, 18, 10, 18, 14, 15])
    fit = ut.infer(sample, "weibull")
    assert fit["scale"].interval().low == 0
    assert fit["scale"].interval().high > 15  # the profile likelihood's limit is 17.5
    assert fit.dist.hazard([12, 20]).band().high[0] > 0.4  # six failures in twelve units of time
    assert 0 <= fit.predict().interval().low < 12 < fit.predict().interval().high < 40
    low, high = ut.infer(sample, "pareto")["scale"].interval()  # every scale below the first entry fits equally
    assert low == 0 < 10 < high < 13


def test_rows_with_no_unit_are_left_out_and_the_rest_keep_their_numbers():
    sample = ut.Sample([1, 2, 3], left_censored=[1, 0, 0], counts=[0, 2, 1], entry=[0, 1, 1])
    assert (sample.summary()["observed"], sample.left_censored.tolist(), sample.rows.tolist()) == (
        3,
        [False] * 2,
        [2, 3],
    )


def test_non_detects_mirror_survivors():
    x = np.array([1.0, 1.6, 2.1, *[2.5] * 9])
    right, left = ut.Sample(x, right_censored=x == 2.5), ut.Sample(-x, left_censored=x == 2.5)
    sigmas = [np.median(ut.infer(sample, "normal", n_draws=39_999)["sigma"].draws) for sample in (right, left)]
    assert sigmas[0] == pytest.approx(sigmas[1], rel=0.03)

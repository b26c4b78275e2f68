"""Error bounds, sample sizes, the tightest box and `untwist bound`, against theory and on bad input."""

import json
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from untwist import DataError, learning
from untwist.cli import main
from untwist.jobs import Bound


def test_the_figures_for_a_thousand_points():
    case = {"m": 1000, "level": 0.99}
    assert learning.error_bound(**case, support=6) == pytest.approx(0.013055, abs=5e-7)
    assert learning.error_bound(**case, support=6, errors=10) == pytest.approx(0.04025, abs=5e-6)
    assert learning.error_bound(**case, support=6, observed=True) == pytest.approx(0.0183, abs=5e-5)
    assert learning.proportion_error(**case) == pytest.approx(0.0412, abs=5e-5)
    assert learning.sample_size(error=0.088, support=6, level=0.99) == 145


def bound(**options):
    return Bound(**options).run()


@pytest.mark.parametrize(("m", "support"), [(1, 1), (6, 6), (50, 3), (10**9, 6), (10**6, 10**5)])
def test_a_fixed_support_gives_a_beta_quantile(m, support):
    expected = stats.beta.ppf(0.9, support, m - support + 1)
    assert learning.error_bound(m=m, support=support, level=0.9) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("errors", [0, 7, 99, 100])
def test_a_test_set_gives_the_exact_binomial_limit(errors):
    expected = stats.binomtest(errors, 100, alternative="less").proportion_ci(0.95).high
    assert learning.error_bound(m=100, support=0, errors=errors) == pytest.approx(expected)


@pytest.mark.parametrize(("m", "support", "errors"), [(30, 2, 3), (1000, 6, 10), (50_000, 600, 3000)])
def test_discarding_solves_its_equation_even_where_the_tail_underflows(m, support, errors):
    rate, k = learning.error_bound(m=m, support=support, errors=errors), support + errors - 1
    log_risk = math.log(math.comb(k, errors)) + special.logsumexp(stats.binom.logpmf(np.arange(k + 1), m, rate))
    assert math.log(0.05) - 1e-3 < log_risk < math.log(0.05) + 1e-8


@pytest.mark.parametrize(("m", "k"), [(5, 0), (20, 19), (60, 7), (200, 80)])
def test_wait_and_judge_is_the_root_of_the_polynomial(m, k):
    kept = 1 - Fraction(learning.error_bound(m=m, support=k, observed=True))
    total = sum(math.comb(i, k) * kept ** (i - k) for i in range(k, m))
    assert float(m * math.comb(m, k) * kept ** (m - k) / total) == pytest.approx(0.05)


def test_counting_afterwards_costs_something_and_errors_count_as_support():
    fixed = [learning.error_bound(m=40, support=k) for k in range(1, 41)]
    observed = [learning.error_bound(m=40, support=k, observed=True) for k in range(1, 41)]
    assert np.all(np.diff(observed) > 0)
    assert np.all(np.array(observed) > fixed)
    assert observed[-1] == 1
    assert learning.error_bound(m=40, support=4, errors=6, observed=True) == observed[9]


@pytest.mark.parametrize("case", [{"support": 1}, {"support": 6, "errors": 4}, {"support": 9, "observed": True}])
@pytest.mark.parametrize("error", [0.4, 0.01, 1e-6])
def test_the_sample_size_is_the_least_that_is_enough(case, error):
    m = learning.sample_size(error=error, **case)
    assert learning.error_bound(m=m, **case) <= error < learning.error_bound(m=m - 1, **case)


def test_the_sample_size_of_a_range_is_that_of_a_tolerance_interval():
    assert learning.sample_size(error=0.05, support=1) == 59
    assert learning.sample_size(error=0.05, support=2) == 93


def test_the_classical_size_takes_the_larger_term():
    assert learning.vc_sample_size(error=13 / 16, dimension=2) == math.ceil(8 * 2 * 4 * 16 / 13)
    assert learning.vc_sample_size(error=13 / 16, dimension=1, level=1 - 2**-15) == math.ceil(4 * 16 * 16 / 13)


@pytest.mark.parametrize("level", [0.5, 0.95, 0.9999])
def test_proportions_match_a_search_of_every_count(level):
    margins = []
    for m in range(1, 120):
        successes = np.arange(1, m + 1)
        margins.append(np.max(successes / m - stats.beta.ppf((1 - level) / 2, successes, m - successes + 1)))
        assert learning.proportion_error(m=m, level=level) == pytest.approx(margins[-1])
    for error in (0.2, 0.37, 0.99):
        assert learning.proportion_sample_size(error=error, level=level) == 1 + np.argmax(np.array(margins) <= error)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (learning.error_bound, {"m": 0, "support": 0}, "m is 0"),
        (learning.error_bound, {"m": 10**10, "support": 1}, "1,000,000,000"),
        (learning.error_bound, {"m": 10, "support": 2.5}, "support is 2.5"),
        (learning.error_bound, {"m": 10, "support": 2, "errors": -1}, "errors is -1"),
        (learning.error_bound, {"m": 10, "support": 6, "errors": 5}, "can't exceed m"),
        (learning.error_bound, {"m": 10, "support": 2, "level": 95}, "write 0.95"),
        (learning.error_bound, {"m": 10, "support": 2, "observed": 6}, "observed is 6"),
        (learning.sample_size, {"error": 0, "support": 2}, "error is 0"),
        (learning.sample_size, {"error": 1e-12, "support": 2}, "Allow a larger error"),
        (learning.sample_size, {"error": 0.5, "support": 10**9, "errors": 10**9}, "Allow a larger error"),
        (learning.vc_sample_size, {"error": 0.1, "dimension": 0}, "dimension is 0"),
        (learning.vc_sample_size, {"error": 1e-310, "dimension": 1}, "Allow a larger error"),
        (learning.proportion_error, {"m": math.nan}, "m is nan"),
        (learning.proportion_sample_size, {"error": 1e-6}, "Allow a larger error"),
        (learning.tightest_box, {"points": []}, "must be a table"),
        (learning.tightest_box, {"points": np.ones((9, 2, 2))}, "must be a table"),
        (learning.tightest_box, {"points": np.ones((3, 50))}, "one row for each individual"),
        (learning.tightest_box, {"points": [[1, 2], [3]]}, "differ in length"),
        (learning.tightest_box, {"points": [[1, 2], [3, None], [5, 6], [7, 8]]}, "Row 2: column 2"),
        (learning.tightest_box, {"points": [1, 2, math.inf]}, "Row 3: column 1 of points is inf"),
        (learning.tightest_box, {"points": [1, "tall", 3]}, "Row 2: 'tall'"),
        (bound, {}, "Neither --m nor --error"),
        (bound, {"m": 10, "error": 0.1}, "exactly one"),
        (bound, {"m": 10, "errors": 1}, "Add --support"),
        (bound, {"m": 10, "support": 2, "vc_dimension": 2}, "Use it with --error"),
    ],
)
def test_bad_input_is_named(function, arguments, message):
    with pytest.raises(DataError, match=message):
        function(**arguments)


def test_the_box_is_closed_and_tight():
    people = np.random.default_rng(0).normal([176, 78, 86], [7, 12, 9], (1000, 3)).round()
    box = learning.tightest_box(people, level=0.99)
    assert box.error == pytest.approx(0.013055, abs=5e-7)
    assert box.contains(people).all()
    assert box.contains(box.high).tolist() == [True]
    assert not box.contains(box.high + 1e-9 * np.eye(3)).any()
    assert not box.contains(box.low - 1e-9 * np.eye(3)).any()


def test_a_constant_column_earns_no_sharper_bound():
    box = learning.tightest_box([[7, i] for i in range(20)])
    assert (box.low, box.high) == ((7, 0), (7, 19))
    assert box.error == learning.error_bound(m=20, support=4)


def test_a_flat_sample_is_one_column():
    assert learning.tightest_box([3, 1, 2]).contains([0, 1, 2.5]).tolist() == [False, True, True]


def test_a_box_keeps_its_columns_apart():
    frame = pd.DataFrame({"height": [170, 182, 175, 168], "weight": [65, 80, 90, 72]})
    box = learning.tightest_box(frame)
    assert "weight: 65 to 90" in str(box)
    with pytest.raises(DataError, match="Select those, in order"):
        box.contains(frame[["weight", "height"]])
    with pytest.raises(DataError, match="1 columns, but the box has 2"):
        box.contains([[170], [70]])


@pytest.fixture
def run(capsys):
    def run(line):
        assert main(["bound", *line.split()]) == 0
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("line", "expected", "words"),
    [
        ("--m 1000 --support 6", {"method": "fixed-support", "error": 0.013055}, "add --observed"),
        ("--m 1000 --support 6 --errors 10", {"method": "discarding", "error": 0.04025}, "exactly 10"),
        ("--m 1000 --support 6 --observed", {"method": "wait-and-judge", "error": 0.0183}, "the 6 counted"),
        ("--m 1000 --support 0", {"method": "test-set", "error": 1 - 0.01**0.001}, "without these points"),
        ("--m 1000", {"method": "clopper-pearson", "error": 0.04122}, "true proportion"),
        ("--error 0.04122", {"m": 1000}, "Sample size: 1,000"),
        ("--error 0.088 --support 6", {"m": 145, "vc_sample_size": 3931}, "dimension 6: 3,931"),
        ("--error 0.088 --support 6 --vc-dimension 3", {"m": 145, "vc_sample_size": 1966}, "dimension 3: 1,966"),
        ("--error 0.088 --support 6 --observed", {"vc_sample_size": None}, "Sample size"),
    ],
)
def test_the_command_gives_the_same_answer_in_json_and_in_words(run, line, expected, words):
    figures = json.loads(run(f"{line} --level 0.99 --json"))
    assert {key: figures[key] for key in expected} == pytest.approx(expected, abs=5e-6)
    text = run(f"{line} --level 0.99")
    assert "With 99% confidence" in text
    assert words in " ".join(text.split())
    printed = float(text.partition("Error bound: ")[2].split()[0])
    assert figures["error"] <= printed < figures["error"] * 1.0001

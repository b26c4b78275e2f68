"""Summaries, and contrasts of groups."""

import json

import numpy as np
import pytest
from cases import GAUSSIAN, ROOT, limits
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import untwist as ut
from untwist.cli import main

SLEEP = str(ROOT / "examples" / "data" / "sleep.csv")


def results(capsys, *arguments):
    assert main(["infer", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)["results"]


def test_a_summary_gives_what_its_values_give_and_no_more():
    summary = ut.Sample.from_summary(GAUSSIAN.mean(), GAUSSIAN.std(ddof=1), 10)
    assert [*ut.infer(summary, "normal").tolerance()] == pytest.approx([*ut.infer(GAUSSIAN, "normal").tolerance()])
    for refused in (lambda: ut.infer(summary, "lognormal"), ut.infer(summary, "normal").check):
        with pytest.raises(ut.DataError, match="values"):
            refused()


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 12), st.integers(0, 30))
def test_melded_proportions_agree_with_fishers_test(first, second):
    a, b = ut.proportion(first, 12), ut.proportion(second, 30)
    table = [[first, 12 - first], [second, 30 - second]]
    for side, alternative in (("lower", "greater"), ("upper", "less")):
        fisher = stats.fisher_exact(table, alternative).pvalue
        odds = ut.derive(lambda a, b: a / (1 - a) * (1 - b) / b, a=a, b=b)
        found = [(a - b).p_value(0, side), (a / b).p_value(1, side), odds.p_value(1, side)]
        assert found == pytest.approx([fisher] * 3, rel=5e-3, abs=1e-6)
    assert (a / b).interval().mc_error == 0


@pytest.mark.parametrize(("first", "second"), [(2, 9), (0, 4), (7, 0), (300, 280)])
def test_a_ratio_of_rates_has_the_exact_conditional_limits(first, second):
    share = np.array(stats.binomtest(first, first + second).proportion_ci())
    with np.errstate(divide="ignore"):
        assert limits(ut.rate(first, 2) / ut.rate(second, 6)) == pytest.approx(3 * share / (1 - share), rel=2e-4)


def test_a_paired_difference_is_the_paired_t_test(capsys):
    gains = np.loadtxt(SLEEP, delimiter=",", skiprows=1)[:, 2]
    theirs, options = stats.ttest_rel(gains[10:], gains[:10]), ["--model", "normal", "--by", "drug", "--contrast"]
    for pairing in (["--paired", "patient"], ["--paired"]):
        (row,) = results(capsys, SLEEP, *options, "difference", *pairing)
        assert [row["low"], row["high"], row["p_value"]] == pytest.approx(
            [*theirs.confidence_interval(), theirs.pvalue]
        )
    (row,) = results(capsys, SLEEP, *options, "difference", "--against", "2", "--ignore", "patient")
    assert row["p_value"] == pytest.approx(stats.ttest_ind(gains[:10], gains[10:], equal_var=False).pvalue, rel=0.05)
    assert row["low"] < -3 < 0 < row["high"]


def test_paired_outcomes_in_words_give_mcnemars_test(tmp_path, capsys):
    pairs = [("pass", "pass")] * 5 + [("fail", "pass")] * 8 + [("pass", "fail")] * 1 + [("fail", "fail")] * 3
    rows = [f"{i},{when},{word}" for i, pair in enumerate(pairs) for when, word in zip("AB", pair, strict=True)]
    (path := tmp_path / "pairs.csv").write_text("\n".join(["id,when,verdict", *rows[::-1]]))
    options = [path, "--model", "bernoulli", "--by", "when", "--against", "A", "--paired", "id", "--contrast"]
    assert results(capsys, *options, "odds-ratio")[0]["p_value"] == pytest.approx(stats.binomtest(8, 9).pvalue)
    for contrast, alike, estimate in (("difference", 0, 7 / 17), ("ratio", 1, 13 / 6)):
        (row,) = results(capsys, *options, contrast)
        assert alike < row["low"] < estimate < row["high"]


def test_summaries_on_the_command_line(capsys):
    arms = ["--summary", "old:successes=6,trials=12", "--summary", "new:successes=15,trials=17"]
    (row,) = results(capsys, "--model", "binomial", *arms, "--contrast", "odds-ratio")
    assert [row["low"], row["high"], row["p_value"]] == pytest.approx([0.909023, 106.26554, 0.06506], rel=1e-3)
    (row,) = results(capsys, "--model", "poisson", "--summary", "events=11,exposure=800")
    assert [row["low"], row["high"]] == pytest.approx(stats.chi2.ppf([0.025, 0.975], [22, 24]) / 1600)


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        ("1,a,5 2,a,6 3,a,9 1,b,7 2,b,9", ["--paired", "id"], "Row 4: it has no partner in 'b'"),
        ("1,a,5 1,a,6 1,b,7 2,b,9", ["--paired", "id"], "has another row"),
        ("1,a,5 2,a,6 1,b,7 2,b,9", ["--against", "c", "--ignore", "id"], "that group is empty"),
        ("1,a,5 2,a,6 1,b,7", ["--ignore", "id"], "Group 'b'"),
        ("1,a,5 2,a,6", [], "two groups or more"),
    ],
)
def test_a_comparison_that_cannot_be_made_says_why(rows, options, words, tmp_path, capsys):
    (path := tmp_path / "data.csv").write_text("\n".join(["id,arm,value", *rows.split()]))
    assert main(["infer", str(path), "--model", "normal", "--by", "arm", "--contrast", "difference", *options]) == 1
    assert words in capsys.readouterr().err

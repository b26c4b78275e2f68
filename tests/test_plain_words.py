"""Sentences and names that a customer can read."""

import io

import pytest
from cases import ROOT

from untwist.display.glossary import METHODS, Names, explained
from untwist.jobs import Infer, Regress
from untwist.results import methods

MOTORS = ROOT / "examples" / "data" / "motorettes.csv"


@pytest.mark.parametrize(
    ("name", "of_values", "of_times"),
    [
        ("B10 at volts=20", "10% point (B10) at volts=20", "B10 life at volts=20"),
        ("sf:5000", "share above 5,000", "share lasting beyond 5,000"),
        ("quantile:0.95", "95% point", None),
        ("Ppk:73.95,74.05", "Ppk for 73.95 to 74.05", None),
        ("outside:,5", "share above 5", None),
        ("share:batch", "share of the variance due to batch", None),
        ("std: b / c − a", "standard deviation for b / c minus that for a", None),
        ("odds of p: a against b / c", "odds ratio of the proportion for a against b / c", None),
        ("shape", "shape", None),
    ],
)
def test_names(name, of_values, of_times):
    plain = [Names(None, times, ("a", "b / c"))(name) for times in (False, True)]
    assert plain == [of_values, of_times or of_values]


def test_each_label_of_a_method_has_its_line():
    borrowed = {"function of one quantity", "predictive draws", "function of one parameter", "function of a predictor"}
    labels = {label for method in methods.METHODS for label in method.label.split(", ")} - borrowed - {"percentiles"}
    assert [label for label in labels if not explained([label])] == []
    assert explained(["modified likelihood root"]) == {"modified likelihood root": METHODS["modified likelihood root"]}


@pytest.mark.parametrize(("column", "words"), [("hours", "time ratio"), ("strength", "ratio")])
def test_a_ratio_is_a_time_ratio_only_for_times(column, words):
    text = io.StringIO(f"x,{column}\n1,2.1\n2,3.9\n3,6.2\n4,7.8\n5,10.1\n")
    found = Regress(formula=f"{column} ~ x", family="weibull").run(text)
    assert found.names(found.limits.records[-1]["quantity"]) == f"{words} per unit of x"


@pytest.mark.parametrize("order", [(110, 140, 130), (140, 130, 110)])
@pytest.mark.parametrize(("quantity", "end", "worst"), [("B10", "low", min), ("cdf:9000", "high", max)])
def test_the_sentence_gives_the_least_favourable_condition(order, quantity, end, worst):
    at = [f"celsius={each}" for each in order]
    found = Regress(formula="hours ~ arrhenius(celsius)", family="weibull", at=at, quantity=quantity).run(MOTORS)
    assert found.signed[end] == worst(record[end] for record in found.limits.records[-3:])
    assert found.sentence.endswith("at celsius = 140. That is the least favourable of 3 conditions.")


def test_a_share_is_in_percent():
    found = Infer(model="normal", summary="mean=10,sd=1,n=30", quantity="outside:7,13", side="upper").run()
    assert found.sentence.startswith("With 95% confidence, the share outside 7 to 13 is at most ")
    assert float(found.sentence.split()[-1].removesuffix("%.")) == pytest.approx(100 * found.signed["high"], rel=1e-3)

"""Files whose columns are outcomes, labels, weights or exposures."""

import io
import json

import pytest
from cases import ROOT

import untwist as ut
from untwist.cli import main

STANDARDS = "conc,area,w 1,10.2,1 2,19.5,0.25 5,52,0.04 10,97,0.01 20,210,0.0025 50,480,0.0004"
CALIBRATE = ["regress", "--formula", "area ~ conc", "--weights", "w", "--solve", "Conc", "--observed", "700"]
EVENTS = "site,events,person_years a,3,100 a,5,200 b,9,1000 b,7,800"
RATES = ["infer", "--model", "poisson", "--column", "events", "--by", "site", "--contrast", "ratio"]
BATCHES = "batch,y A,1.2 a,1.4 A,1.1 B,2.1 B,2.4 C,3 C,2.7"


@pytest.fixture
def run(tmp_path, capsys):
    def run(rows, command, *options):
        (path := tmp_path / "data.csv").write_text("\n".join(rows.split()))
        status, printed = main([command, str(path), *options, "--json"]), capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return run


@pytest.mark.parametrize("above", ["", "Result\n", "Trial of May\n\nResult\n", "pass\n\n"])
@pytest.mark.parametrize(("words", "success"), [(("Pass", "fail"), None), (("cured", "ill"), "cured")])
def test_a_file_of_words_alone_loses_no_row(above, words, success):
    above = above.replace("pass", words[0])
    sample = ut.read(io.StringIO(above + "\n".join(words[i] for i in (0, 1, 0, 0, 1))), success=success)
    assert sample.low.tolist() == [1] * above.startswith(words[0]) + [1, 0, 1, 1, 0]


@pytest.mark.parametrize(
    ("rows", "arguments", "words"),
    [
        ("result pass fail pas pass", ["infer", "--model", "bernoulli"], "'pass', 'fail', 'pas'"),
        ("result pass fail pass", ["infer", "--model", "weibull"], "Use bernoulli"),
        (EVENTS, RATES, "untwist regress --exposure"),
        ("bad,tested 1,20 4,50 0,20", ["infer", "--model", "poisson", "--column", "bad"], "'tested' gives each count"),
        (BATCHES, ["infer", "--model", "normal", "--batch", "batch"], "'A', 'a' differ only in letter case"),
        (BATCHES, ["regress", "--formula", "y ~ 1", "--random", "batch"], "'A', 'a' differ only in letter case"),
        ("study,RR,se a,0.5,0.2 b,0.8,0.3 c,1.1,0.2", ["meta", "--ratios"], "pooled as logarithms"),
        (STANDARDS, CALIBRATE, "--at w=2"),
    ],
)
def test_what_would_give_a_wrong_number_is_refused(rows, arguments, words, run):
    assert words in run(rows, *arguments)


def test_an_exposure_that_is_ignored_or_constant_stops_nothing(run):
    ignored = run(EVENTS, *RATES, "--ignore", "person_years")["results"]
    assert ignored == run("site,events,person_years a,3,9 a,5,9 b,9,9 b,7,9", *RATES)["results"]
    assert ignored[0]["estimate"] == pytest.approx(2, rel=0.05)


def test_levels_that_differ_in_letter_case_are_named(run):
    assert any("'A', 'a' as different" in note for note in run(BATCHES, "regress", "--formula", "y ~ batch")["notes"])


def test_a_reading_has_the_noise_of_its_weight_and_may_be_an_extrapolation(run):
    rough, fine = (run(STANDARDS, *CALIBRATE, "--at", f"w={weight}") for weight in (0.0002, 1))
    (low, high), (inner_low, inner_high) = (
        [each["results"][-1][key] for key in ("low", "high")] for each in (rough, fine)
    )
    assert 55 < low < inner_low - 3 < inner_high + 3 < high < 85
    assert any("extrapolation" in note for note in rough["notes"])


def test_one_side_of_a_specification_guards_against_a_poor_process(capsys):
    path = str(ROOT / "examples" / "data" / "dyestuff.csv")
    main(["infer", path, "--model", "normal", "--batch", "batch", "--spec", "1350,1700", "--side", "lower", "--json"])
    ppk, outside = json.loads(capsys.readouterr().out)["results"][-2:]
    assert 0 < ppk["low"] < ppk["estimate"]
    assert outside["estimate"] < outside["high"] < 1

"""A return level says what its period counts."""

import base64
import json
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import untwist as ut
from untwist.cli import main
from untwist.display.overview import overview

EXCESSES = stats.genpareto(0.1, scale=30).rvs(25, random_state=1)
KNOWN = {"shape": 0.1}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.savetxt("peaks.csv", EXCESSES, header="excess", comments="")

    def command(line, verb="infer"):
        return main(f"{verb} peaks.csv --model GPD --known shape=0.1 {line}".split()), *capsys.readouterr()

    return command


@pytest.mark.parametrize(("option", "rate", "unit"), [("", None, "peaks"), ("--rate 2.5", 2.5, "years")])
@pytest.mark.parametrize(("asked", "key"), [("--quantity", "results"), ("--band", "band:return")])
def test_the_number_and_its_unit_agree(run, option, rate, unit, asked, key):
    result = json.loads(run(f"{asked} return:100 {option} --json")[1])
    (row,), quantile = result[key], ut.infer(EXCESSES, "gpd", known=KNOWN).dist.quantile([1 - 1 / (100 * (rate or 1))])
    limits = quantile.band() if asked == "--band" else quantile.interval()
    assert (row["low"], row["high"]) == pytest.approx((limits.low[0], limits.high[0]))
    assert (row["quantity"], row["period_unit"], row["peaks_per_year"]) == ("return:100", unit, rate)
    assert f"Return periods count {unit}" in " ".join(result["notes"])
    assert f"Return periods count {unit}" in run(f"{asked} return:100 {option} --report r.html")[1]
    assert f"Return periods count {unit}" in Path("r.html").read_text("utf-8")


def test_the_usual_points_suit_a_rate_below_one(run):
    rows = json.loads(run("--band return --rate 0.2 --json")[1])["band:return"]
    assert rows[0]["at"] == pytest.approx(5.5)


def test_saved_plots_count_years(run):
    assert run("--rate 2.5 --plot p.svg --report r.html")[0] == 0
    inside = b"".join(map(base64.b64decode, re.findall(r'base64,([^"]+)', Path("r.html").read_text("utf-8"))))
    for drawing in (inside, Path("p.svg").read_bytes()):
        assert b"return period (years, at 2.5 peaks a year)" in drawing


def test_the_curve_and_the_data_share_the_axis():
    fit = ut.infer(EXCESSES, "gpd", known=KNOWN)
    years = overview({"": fit}, 0.95, rate=4).axes[1]
    periods, levels = years.lines[0].get_data()
    assert levels == pytest.approx(fit.dist.quantile(1 - 1 / (4 * periods)).band().estimate)
    peaks = fit.plot("return", ax=years.figure.add_subplot())
    assert peaks.get_xlabel() == "return period (peaks)"
    assert years.lines[1].get_xdata() == pytest.approx(peaks.lines[1].get_xdata() / 4)
    with pytest.raises(ut.DataError, match="doesn't use it"):
        fit.plot("cdf", rate=4)


def test_an_audit_counts_peaks(run):
    out = run("--quantity return:100 --replications 5 --alone --plot a.svg", "audit")[1]
    assert "Return periods count peaks" in out
    assert b"return:100 peaks" in Path("a.svg").read_bytes()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        *((f"--quantity return:100 --rate={rate}", "--rate is") for rate in ("0", "-2", "nan", "inf")),
        ("--rate 0.5 --quantity return:2", "more than 1"),
    ],
)
def test_a_useless_rate_is_refused(run, line, words):
    status, out, err = run(line)
    assert (status, out) == (1, "")
    assert words in err


def test_a_rate_that_nothing_else_would_use_brings_a_return_level(run):
    assert run("--rate 2 --quantity mean")[1] == run("--rate 2 --quantity mean --quantity return:100")[1]

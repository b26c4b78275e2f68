"""Tables and reports that carry their measured misses."""

import json
import sys

import numpy as np
import pytest
from cases import CENSORED, binomial_range

import untwist as ut
from untwist.cli import main
from untwist.simulation import progress


def test_a_table_measures_its_approximate_limits_on_each_side():
    table = ut.infer(np.random.default_rng(0).weibull(2, 10), "weibull").table(["shape", "mean"], audit=True)
    exact, approximate = (record["audit"] for record in table.records)
    low, high = binomial_range(0.025, 2000)
    assert exact is None
    assert (approximate["replications"], approximate["failures"]) == (2000, 0)
    assert low <= approximate["above"] <= high
    assert low <= approximate["below"] <= high
    assert f"{100 * approximate['above']:.1f} / {100 * approximate['below']:.1f}" in repr(table).splitlines()[6]


def test_a_one_sided_limit_is_measured_at_its_own_level():
    table = ut.infer(CENSORED, "weibull").table(["B10", "B-basis", "tolerance:0.99"], 0.8, "upper", audit=True)
    for record, (rate, missing, open_side) in zip(
        table.records, [(0.2, "below", "above"), (0.05, "above", "below"), (0.2, "below", "above")], strict=True
    ):
        low, high = binomial_range(rate, 2000)
        assert low <= record["audit"][missing] <= high
        assert record["audit"][open_side] == 0


def test_what_cannot_be_audited_says_why_and_keeps_its_limits():
    fit = ut.infer(CENSORED, "nonparametric")
    table = fit.table("median", audit=True)
    assert table.records == [fit.table("median").records[0] | {"audit": None}]
    assert "Nothing was audited: A nonparametric fit has no model" in repr(table)


def test_the_command_line_and_the_report(tmp_path, capsys):
    (data := tmp_path / "data.csv").write_text("weeks\n" + "\n".join(map(CENSORED.cell, range(CENSORED.n))))
    command = ["infer", str(data), "--model", "weibull", "--quantity", "B10"]
    expected = ut.infer(CENSORED, "weibull").table("B10", audit=True).records[0]["audit"]
    assert main([*command, "--audit", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["results"][0]["audit"] == expected
    assert main([*command, "--report", str(tmp_path / "report.html")]) == 0
    assert f"{100 * expected['above']:.1f} / {100 * expected['below']:.1f}" in (tmp_path / "report.html").read_text()
    capsys.readouterr()
    assert main(command) == 0
    assert "misses %" not in capsys.readouterr().out


def test_a_regression_is_audited_at_its_conditions(tmp_path, capsys):
    rng, stress = np.random.default_rng(1), np.repeat([1, 2, 3], 12)
    lives = np.exp(5 - 0.7 * stress) * rng.weibull(2, 36)
    rows = [f"{x},{min(t, 70):.4f}{'+' * bool(t > 70)}" for x, t in zip(stress, lives, strict=True)]
    (data := tmp_path / "data.csv").write_text("\n".join(["x,time", *rows]))
    options = ["--formula", "time ~ x", "--family", "weibull", "--at", "x=0", "--quantity", "B10", "--audit", "--json"]
    assert main(["regress", str(data), *options]) == 0
    results = json.loads(capsys.readouterr().out)["results"]
    assert [row["quantity"] for row in results] == ["Intercept", "x", "shape", "time ratio:x", "B10 at x=0"]
    low, high = binomial_range(0.025, 2000)
    assert all(low <= row["audit"][side] <= high for row in results for side in ("above", "below"))


@pytest.mark.parametrize(("patience", "shown"), [(0, True), (1e6, False)])
def test_only_long_work_on_groups_shows_progress(monkeypatch, capsys, patience, shown):
    monkeypatch.setattr(progress, "_PATIENCE", patience)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    ut.infer([1, 2, 4, 8], "normal", by=list("aabb"))["mu"].interval()
    assert ("Analysing groups" in capsys.readouterr().err) == shown

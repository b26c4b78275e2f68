"""Jobs from Python, as saved files, and their results as tables."""

import csv
import io
import json
import shlex
import shutil
from pathlib import Path

import openpyxl
import pytest
from cases import ROOT

import untwist as ut
from untwist.cli import main
from untwist.jobs import JOBS, Audit, Bound, Compare, Forecast, Infer, Meta, Plan, Regress, load

STORED = Path(__file__).parent / "saved_job_1.json"
LOTS = "lot,hours\n=1+1,3\n=1+1,7.5\n=1+1,12\n@B,5\n@B,9.5\nC,oops\n"
EXAMPLES = [
    (Infer(model="weibull", quantity=["B10", "sf:900"], side="lower", title="-40 C"), "fans.csv"),
    (Infer(model="nonparametric", by="group", contrast="difference", quantity="sf:30"), "leukaemia.csv"),
    (Infer(model="poisson", summary=["a:events=3,exposure=10", "b:events=9,exposure=8"], contrast="ratio"), None),
    (Regress(formula="grams ~ 1", random="batch", spec="-5,1700"), "dyestuff.csv"),
    (Meta(ratios=True), "studies.csv"),
    (Forecast(horizon=1000, periods=2, draws=999), "fans.csv"),
    (Plan(reliability=0.9, at=100, shape=2, n=5), None),
    (Compare(model=["weibull", "gamma"]), "air_conditioning.csv"),
    (Audit(model="exponential", truth={"rate": 1}, n=4, replications=20, alone=True), None),
    (Bound(m=200, support=3, observed=True), None),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples" / "data", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("lots.csv").write_text(LOTS)
    Path("studies.csv").write_text("study,effect,se\nA,0.1,0.2\nB,0.9,0.3\nC,0.4,0.2\n")


def test_every_job_has_an_example():
    assert {type(job) for job, _ in EXAMPLES} == set(JOBS)


@pytest.mark.parametrize(("job", "file"), EXAMPLES, ids=lambda each: getattr(each, "name", str)())
def test_python_the_command_and_the_saved_job_agree(job, file, capsys):
    analysis = job.run(file)
    assert capsys.readouterr().out == ""
    assert main([*shlex.split(job.command(file or ""))[1:], "--save-job", "job.json", "--table", "t.xlsx"]) == 0
    assert capsys.readouterr().out == f"{analysis}\n"
    assert load("job.json") == (job, file)
    assert main(["run", "job.json"]) == 0
    assert capsys.readouterr().out == f"{analysis}\n"
    analysis.save("report.html", audit=False)
    assert analysis.sentence in Path("report.html").read_text("utf-8")
    assert openpyxl.load_workbook("t.xlsx")["results"].max_row == 1 + len(analysis.limits.records)


def test_a_job_of_format_1_opens_whole_and_gives_its_limit(capsys):
    job, file = load(STORED)
    stored = json.loads(STORED.read_text())["options"]
    assert {name: list(x) if isinstance(x := getattr(job, name), tuple) else x for name in stored} == stored
    assert Path(file).samefile(ROOT / "examples" / "data" / "fans.csv")
    assert main(["run", str(STORED), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["results"][0]["low"] == pytest.approx(1572.3, rel=1e-3)


def test_a_saved_job_moves_with_its_file_and_takes_another_and_new_options(capsys):
    Infer(model="exponential", quantity="mean").save("job.json", "fans.csv")
    Path("moved").mkdir()
    for name in ("job.json", "fans.csv"):
        Path(name).rename(Path("moved", name))
    assert main(["run", "moved/job.json"]) == 0
    assert "70 units" in capsys.readouterr().out
    assert main(["run", "moved/job.json", "air_conditioning.csv", "--level", "0.8", "--json"]) == 0
    expected = Infer(model="exponential", quantity="mean", level=0.8).run("air_conditioning.csv").signed
    assert json.loads(capsys.readouterr().out)["results"] == [expected]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"untwist_job": 2}, "format version 2"),
        ({"untwist_job": "1"}, "no saved job"),
        ({"job": "rm"}, "'rm'"),
        ({"job": None}, "no saved job"),
        ({"options": {"model": "normal", "report": "x.html"}}, "'report'"),
        ({"options": {"model": "normal", "scheduler": "tcp://x"}}, "'scheduler'"),
        ({"options": {"model": ["normal"]}}, "--model"),
        ({"options": {}}, "no 'model'"),
        ({"options": []}, "no saved job"),
        ({"file": 3}, "no saved job"),
    ],
)
def test_a_bad_saved_job_is_refused_by_name(changes, words, capsys):
    Path("job.json").write_text(json.dumps(json.loads(STORED.read_text()) | changes))
    assert main(["run", "job.json", "fans.csv"]) == 1
    assert words in capsys.readouterr().err
    assert not Path("x.html").exists()


def test_a_table_keeps_every_digit_every_group_and_text_as_text():
    analysis = Infer(model="exponential", by="lot", quantity="mean", side="lower").run("lots.csv")
    analysis.save("t.csv"), analysis.save("t.xlsx")
    lows = [record["low"] for record in analysis.limits.records]
    with open("t.csv", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["group"] for row in rows] == ["'=1+1", "'@B", "C"]
    assert ([float(row["low"]) for row in rows[:2]], rows[0]["high"], "Row 7" in rows[2]["error"]) == (
        lows,
        "inf",
        True,
    )
    names, first, *_ = openpyxl.load_workbook("t.xlsx")["results"].rows
    cells = {name.value: cell for name, cell in zip(names, first, strict=True)}
    assert (cells["group"].value, cells["group"].data_type, cells["model_rejected"].value) == ("=1+1", "s", False)
    assert cells["low"].value == pytest.approx(lows[0], rel=1e-14)


def test_no_output_replaces_the_input(capsys):
    assert main(["infer", "lots.csv", "--model", "exponential", "--table", "./lots.csv"]) == 1
    with pytest.raises(ut.DataError, match="is the input"):
        Infer(model="exponential", by="lot").run("lots.csv").save("lots.csv")
    assert ("is the input" in capsys.readouterr().err, Path("lots.csv").read_text()) == (True, LOTS)


def test_a_flag_is_not_taken_for_a_value(capsys):
    assert main(["infer", "fans.csv", "--model", "weibull", "--title", "--json"]) == 1
    assert "--title" in capsys.readouterr().err


def test_a_stated_resolution_reaches_the_differences_of_pairs():
    Path("p.csv").write_text(
        "id,arm,y\n"
        + "".join(
            f"{i % 6},{'ab'[i // 6]},{y}\n" for i, y in enumerate([10, 12, 9, 15, 11, 13, 11, 12, 11, 15, 12, 14])
        )
    )
    row = Infer(model="normal", by="arm", contrast="difference", paired="id", resolution=0).run("p.csv").signed
    assert ([row["low"], row["high"]], row["guarantee"]) == (pytest.approx([0.04333, 1.6233], rel=1e-3), "exact")


@pytest.mark.parametrize(
    "term",
    [
        "I(x + __import__('math').pi)",
        "I(x.__class__)",
        "I(np.load(x))",
        "I(x.to_csv('made'))",
        "I(x.values)",
        "I([v for v in x])",
        "I((lambda: x)())",
        "I(np.log(x, out=x))",
        "I(x * 9**9**9)",
        "I(x + len('a' * 10**12))",
        "eval(x)",
    ],
)
def test_a_formula_reaches_only_arithmetic_and_the_listed_functions(term):
    with pytest.raises(ut.DataError):
        ut.regress(f"y ~ {term}", {"x": [1.0, 2, 3, 4], "y": [2.1, 3.9, 6.2, 7.8]})
    assert not Path("made").exists()


@pytest.mark.parametrize(
    ("formula", "remedy"), [("k ~ offset(log(t))", "--exposure"), ("cbind(k, t - k) ~ 1", "--trials")]
)
def test_a_formula_from_r_points_to_the_option(formula, remedy):
    with pytest.raises(ut.DataError, match=remedy):
        ut.regress(formula, {"k": [1, 2], "t": [5, 9]}, family="poisson")


def test_a_row_that_holds_the_columns_that_were_named_is_the_header():
    text = "size,hit\n0.3,miss\n0.5,miss\n0.8,hit\n1.0,miss\n1.4,hit\n2.0,hit\n"
    job = ut.jobs.Regress(formula="hit ~ log(size)", family="bernoulli", success="hit")
    assert job.run(io.StringIO(text)).fit.sample.n == 6

import io
import json
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest
from cases import CENSORED, ROOT, limits

import untwist as ut
from untwist.cli import main

DATA = ROOT / "examples" / "data"
MARKED = "weeks\n9\n13\n>13\n18\n12\n23\n31\n34\n45+\n48\n>161\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds data.csv, and return its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def command(line, text=MARKED, *more):
        (tmp_path / "data.csv").write_text(text, encoding="utf-8")
        return main([*line.split(), *more]), *capsys.readouterr()

    return command


def strict(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def test_json_holds_what_python_gives(run):
    status, out, err = run(
        "infer data.csv --model Weibull --quantity shape --quantity B10 --level 0.9 --side lower --json"
    )
    result = strict(out)
    assert (status, err, result["model"], result["design"]) == (0, "", "weibull", "censored")
    assert result["sample"] == {"n": 11, "observed": 8, "right_censored": 3, "left_censored": 0, "interval_censored": 0}
    life = result["results"][1]
    assert life["low"] == ut.infer(CENSORED, "weibull").dist.quantile(0.1).interval(0.9, "lower").low
    assert (life["quantity"], life["high"], life["side"], life["guarantee"]) == ("B10", None, "lower", "approximate")


def test_standard_input(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(MARKED.encode())))
    assert run("infer - --model weibull --json")[1] == run("infer data.csv --model weibull --json")[1]


def test_an_unclear_status_is_asked_about_and_then_reported(run):
    text = "time,status\n5,2\n8,1\n12,2\n20,1\n31,2\n"
    status, out, err = run("infer data.csv --model weibull", text)
    assert (status, out, "--failed" in err) == (1, "", True)
    assert "3 failures, 2 censored" in run("infer data.csv --model weibull --status status --failed 2", text)[1]
    assert ut.infer(ut.read("data.csv", failed="2"), "weibull").mle["scale"] == pytest.approx(23.09, abs=0.005)


def test_bands_regions_predictions_and_tolerance_limits(run):
    line = "infer data.csv --model weibull --band hazard:10,50 --region"
    line += " --quantity next --quantity tolerance:0.9 --quantity A-basis --json"
    result, fit = strict(run(line)[1]), ut.infer(CENSORED, "weibull")
    assert [row["high"] for row in result["band:hazard"]] == fit.dist.hazard([10, 50]).band().high.tolist()
    assert [row["parameter"] for row in result["region"]] == ["shape", "scale"]
    expected = [fit.predict().interval().low, fit.tolerance().low, fit.tolerance(0.99, side="lower").low]
    assert [row["low"] for row in result["results"]] == pytest.approx(expected)


def test_one_bad_group_does_not_stop_the_rest(run):
    text = "lot,hours\nA,3\nA,7\nA,12\nB,5\nB,5\nC,4\nC,9\n"
    status, out, err = run("infer data.csv --model weibull --by lot --json", text)
    assert [(group["group"], "error" in group) for group in strict(out)] == [("A", False), ("B", True), ("C", False)]
    assert (status, "group 'B'" in err) == (1, True)


def test_a_rejected_model_is_announced(run):
    text = "\n".join(str(x) for x in [*range(10, 25), *range(1000, 1015)])
    assert "REJECT" in run("infer data.csv --model weibull", text)[1]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("infer data.csv --model weibull --level 95", "write 0.95"),
        ("infer data.csv --model waybull", "weibull"),
        ("infer missing.csv --model weibull", "missing.csv"),
        ("infer data.csv --model weibull --known shape", "NAME=VALUE"),
        ("infer data.csv --model weibull --quantity life", "B10"),
        ("infer data.csv --model weibull --band life", "hazard"),
        ("infer data.csv --model weibull --report data.csv", "is the input"),
        ("infer data.csv --model weibull --plot out.doc", ".png"),
        ("infer data.csv --model weibull --plot nowhere/out.png", "existing folder"),
        ("infer data.csv --model weibull --band sf:1,000", "as 1000"),
        ("audit --model weibull", "--truth"),
        ("audit data.csv --model weibull --n 4", "file sets the size"),
        ("regress data.csv --formula log(weeks)~1", "can't be transformed"),
    ],
)
def test_bad_input_exits_with_a_message(run, line, words):
    status, out, err = run(line)
    assert (status, out) == (1, "")
    assert words in err


def test_a_failed_run_leaves_the_report_and_no_link_reaches_the_input(run, tmp_path):
    (tmp_path / "old.html").write_text("signed")
    assert run("infer data.csv --model weibull --report old.html", "7\n7\n7\n")[0] == 1
    os.symlink("data.csv", "link.html")
    assert run("infer data.csv --model weibull --report link.html")[0] == 1
    assert ((tmp_path / "old.html").read_text(), (tmp_path / "data.csv").read_text()) == ("signed", MARKED)
    assert sorted(os.listdir()) == ["data.csv", "link.html", "old.html"]


def test_users_text_cannot_steer_the_terminal(run):
    text = "lot,hours\n" + "".join(f"\x1b[2J[bold]x,{value}\n" for value in (3, 5, 9))
    _, out, err = run("infer data.csv --model weibull --by lot", text)
    assert "\x1b" not in out + err
    assert "[bold]x" in out + err


def test_regress_reads_the_status_and_gives_life_at_the_use_condition(run):
    formula, table = "hours ~ I(1000 / (celsius + 273.15))", pd.read_csv(DATA / "motorettes.csv")
    out = run(
        "regress data.csv --family weibull --at celsius=130 --quantity B10 --json",
        table.to_csv(index=False),
        "--formula",
        formula,
    )[1]
    life = ut.regress(formula, table, family="weibull", right_censored=table.failed == 0).at(celsius=130).quantile(0.1)
    assert [strict(out)["results"][-1][end] for end in ("low", "high")] == pytest.approx(limits(life))


def test_a_column_name_is_never_run_as_a_formula(run):
    text = "y,x,open('made' 'w')\n1,1,2\n3,2,7\n4,3,3\n8,4,5\n"
    assert run("regress data.csv", text, "--formula", "y ~ .")[0] == 1
    assert run("regress data.csv", text, "--formula", "y ~ x")[0] == 0
    assert os.listdir() == ["data.csv"]


def test_audit_compare_and_models(run):
    audit = strict(run("audit data.csv --model weibull --quantity shape --replications 10 --json --plot audit.png")[1])
    assert [row["method"] for row in audit["results"]] == ["untwist", "Wald"]
    assert os.path.getsize("audit.png")
    ranking = strict(run("compare data.csv --model normal --model lognormal --json")[1])
    assert [row["model"] for row in ranking["results"]] == ["lognormal", "normal"]
    listed = {each["model"]: each["parameters"] for each in strict(run("models --json")[1])}
    assert listed["gev"] == ["loc", "scale", "shape"]


def test_a_cold_start_imports_nothing_slow():
    code = (
        f"import sys; from untwist.cli import main; main(['infer', {str(DATA / 'fans.csv')!r}, '--model', 'weibull']); "
        "sys.exit(sorted({'scipy.stats', 'scipy.optimize', 'matplotlib', 'pandas'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (done.returncode, done.stderr, "B10" in done.stdout) == (0, "", True)


@pytest.mark.skipif(os.name != "posix", reason="it sends a signal to a process group")
def test_ctrl_c_prints_the_finished_part_of_an_audit():
    line = "audit --model weibull --truth shape=1 --truth scale=1 --n 5 --alone --replications 50000 --workers 2 --json"
    import pty

    terminal, theirs = pty.openpty()
    options = {
        "stdout": subprocess.PIPE,
        "stderr": theirs,
        "start_new_session": True,
        "env": os.environ | {"TERM": "xterm"},
    }
    with subprocess.Popen([sys.executable, "-m", "untwist", *line.split()], **options) as process:
        seen = b""
        while seen.count(b"Simulating") < 15:  # the progress bar is redrawn ten times a second
            seen += os.read(terminal, 4096)
        os.killpg(process.pid, signal.SIGINT)
        out = process.communicate(timeout=60)[0]
    assert process.returncode == 130
    assert strict(out)["replications"] < 50_000
    assert b"Traceback" not in seen + os.read(terminal, 65536)


def test_regress_on_a_constant_alone(run):
    out = run("regress data.csv --formula y~1 --json", "y\n1\n3\n8\n")[1]
    assert strict(out)["results"][0]["estimate"] == pytest.approx(4)

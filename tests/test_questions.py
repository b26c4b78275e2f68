"""What can be read in two ways is a question. Each answer runs, and does what it says."""

import ast
import io
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from cases import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from test_files import workbook
from test_files_roles import written

import untwist as ut
from untwist.cli import main
from untwist.cli.commands import options_of
from untwist.errors import arguments
from untwist.jobs import JOBS, Audit, Compare, Forecast, Infer, Meta, Regress

LIFE, NORMAL = Infer(model="exponential", quantity="mean"), Infer(model="normal", quantity="mu")
COUNTS, LINE = Infer(model="poisson"), Regress(formula="y ~ x")
MONTHS = "months,count / " + " / ".join(
    [f"{age},{count}" for age, count in enumerate([24, 36, 37, 32], 1)] + [f"{age}+,980" for age in range(1, 5)]
)
NEVADA = "month,shipped,Jan,Feb / Jan,50,1,2 / Feb,60,,3"
# A job, its file, and for the words of each answer what is then read. Any further question gets its first answer.
CASES = {
    "unknown words": (
        LIFE,
        "cycles,Result / 5,Fail / 8,Fail / 20,Pass",
        {
            "'Fail' marks units": "5+ 8+ 20",
            "'Pass' marks units": "5 8 20+",
            "no status": "5 8 20",
        },
    ),
    "a contrast with no groups": (
        Infer(model="normal", contrast="difference"),
        "before,after / 5,7 / 8,9.5 / 6,12",
        {"is a group": "before: 5 8 6; after: 7 9.5 12"},
    ),
    "blank and filled": (
        LIFE,
        "cycles,How / 5,crack / 8,leak / 20,",
        {
            "only a blank": "5 8 20+",
            "only 'crack'": "5+ 8 20",
            "only 'leak'": "5 8+ 20",
            "no status": "5 8 20",
            "no unit was": "5 8 20",
        },
    ),
    "three codes": (
        LIFE.answered({"column": 1}),
        "cycles,code / 5,7 / 8,7 / 9,3 / 20,4",
        {
            "only '7' marks units": "5+ 8+ 9 20",
            "only '7' marks failures": "5 8 9+ 20+",
            "only '3' marks units": "5 8 9+ 20",
            "only '3' marks failures": "5+ 8+ 9 20+",
            "only '4' marks units": "5 8 9 20+",
            "only '4' marks failures": "5+ 8+ 9+ 20",
            "no status": "5 8 9 20",
            "no unit was": "5 8 9 20",
        },
    ),
    "an outcome beside an age": (
        NORMAL,
        "age,survived / 53,dead / 43,alive / 61,dead / 47,dead",
        {"means what it says": "53 43+ 61 47", "no status": "53 43 61 47"},
    ),
    "two statuses": (
        LIFE,
        "hours,event,alive / 5,1,0 / 8,0,0 / 9,1,1",
        {"'event'": "5 8+ 9", "'alive'": "5 8 9+"},
    ),
    "a side": (
        NORMAL.answered({"status": "Censored"}),
        "lead,Censored / 2,TRUE / 3,FALSE / 5,FALSE / 9,FALSE",
        {"running": "2+ 3 5 9", "not detected": "<2 3 5 9"},
    ),
    "codes in two columns": (
        LIFE.answered({"failed": ["a"]}),
        "hours,p,q / 5,a,b / 8,b,a / 9,a,a",
        {"'p'": "5 8+ 9", "'q'": "5+ 8 9"},
    ),
    "whose remark": (
        NORMAL.answered({"column": "Zinc"}),
        "Zinc,Remark,Lead / 1,<,5 / 2,,6 / 4,,8 / 9,,9",
        {"belong": "<1 2 4 9", "not": "1 2 4 9"},
    ),
    "survivors among modes": (
        LIFE.answered({"mode": "event"}),
        "hours,event / 5,1 / 8,1 / 20,0",
        {"means what it says": "5 8 20+", "no unit was": "5 8 20"},
    ),
    "groups by outcome": (
        LIFE.answered({"by": "state"}),
        "hours,state / 5,F / 8,F / 20,S / 30,S",
        {"the status": "5 8 20+ 30+", "groups": "F: 5 8; S: 20 30"},
    ),
    "a count": (LIFE, "hours,n / 5,2 / 8,30", {"it is": "5*2 8*30", "not": "5 8"}),
    "a start": (
        LIFE.answered({"column": "stop"}),
        "start,stop / 1,5 / 3,8.5",
        {"came under": "5 8.5 from 1 3", "between": "(1, 5] (3, 8.5]", "neither": "5 8.5"},
    ),
    "a wide sheet": (
        NORMAL,
        "a,b / 1.5,7.1 / 2.5,9.2",
        {"'a'": "1.5 2.5", "'b'": "7.1 9.2", "a group or a reading": "1.5 2.5 7.1 9.2 in batches"},
    ),
    "a specification": (
        NORMAL,
        "Part,Bore / USL,10.1 / 1,10.02 / 2,10.04 / 3,9.98",
        {"no data": "10.02 10.04 9.98", "like the rest": "10.1 10.02 10.04 9.98"},
    ),
    "a pooled study": (
        Meta(),
        "study,effect,se / A,0.2,0.1 / Overall,0.35,0.07 / B,0.6,0.2",
        {"no data": "0.2 0.6", "like the rest": "0.2 0.35 0.6"},
    ),
    "errors and variances": (Meta(), "effect,se,var / 0.2,0.1,0.01 / 0.6,0.2,0.04", {"'se'": "0.2 0.6"}),
    "subjects": (
        NORMAL,
        "Subject,level / P1,5.1 / P1,5.3 / P2,7.4 / P2,7.7",
        {
            "batches": "5.1 5.3 7.4 7.7 in batches",
            "apart": "P1: 5.1 5.3; P2: 7.4 7.7",
            "independent": "5.1 5.3 7.4 7.7",
        },
    ),
    "lots in a regression": (
        LINE,
        "lot,x,y / A,1,5.1 / A,2,5.3 / B,1,7.4 / B,2,7.7 / C,1,6.2 / C,2,6.9",
        {"random": "Intercept x sigma_lot sigma_residual", "independent": "Intercept x sigma"},
    ),
    "pairs": (
        NORMAL.answered({"by": "arm", "contrast": "difference"}),
        "id,arm,y / 1,a,1.5 / 2,a,4.25 / 1,b,2.5 / 2,b,7.5",
        {"pairs": "b − a: 1 3.25", "independent": "a: 1.5 4.25; b: 2.5 7.5"},
    ),
    "numbered batches": (
        Regress(predictor=["x", "Batch"], column="y"),
        "Batch,x,y / 1,1,5.1 / 1,2,5.3 / 2,1,7.4 / 2,2,7.7 / 3,1,6.2 / 3,2,6.9",
        {"labels": "Intercept x C(Batch)[T.2] C(Batch)[T.3] sigma", "steadily": "Intercept x Batch sigma"},
    ),
    "an exposure": (
        Regress(formula="y ~ x", family="poisson"),
        "x,y,exposure / 0,10,1 / 1,30,3",
        {"it does": "Intercept x by exposure", "depend": "Intercept x"},
    ),
    "mixed units": (
        NORMAL,
        "depth,unit / 1.5,mm / 2.5,mm / 0.3,in / 0.2,in",
        {"'mm'": "1.5 2.5", "'in'": "0.3 0.2", "apart": "mm: 1.5 2.5; in: 0.3 0.2", "alike": "1.5 2.5 0.3 0.2"},
    ),
    "a missing value": (NORMAL, "id,x / a,1.5 / b,NA / c,4", {"left out": "1.5 4"}),
    "a decimal mark": (LIFE, "x / 1.450 / 980", {"point": "1.45 980", "comma": "1450 980"}),
    "one column or two": (NORMAL.answered({"column": 1}), "12,1 / 7,3 / 9,1", {"one": "12.1 7.3 9.1", "two": "12 7 9"}),
    "two words": (Infer(model="bernoulli"), "colour / red / blue / red", {"'blue'": "0 1 0", "'red'": "1 0 1"}),
    "a first word": (Infer(model="bernoulli"), "Pass / pass / fail / fail", {"names": "1 0 0", "data": "1 1 0 0"}),
    "a preamble": (NORMAL.answered({"column": "loss"}), "Gauge,7,2.5 / pipe,loss / N,3 / S,4.5", {"row 2": "3 4.5"}),
    "sheets": (LIFE, workbook(A=[[1], [2.5]], B=[[3], [7.5]]), {"'A'": "1 2.5", "'B'": "3 7.5"}),
    "an encoding": (LIFE, "、鐃\n1\n2.5".encode("cp932"), {"": "1 2.5"}),
    "dates": (
        LIFE,
        "shipped,returned / 2024-01-01,2024-01-11 / 2024-01-05,2024-01-08",
        {"each life ran": "10 3"},
    ),
    "day and month": (
        LIFE.answered({"since": "in", "until": "out"}),
        "in,out / 01/02/2024,03/02/2024",
        {"day": "2", "month": "60"},
    ),
    "the end of the records": (
        LIFE.answered({"since": "in", "until": "out"}),
        "in,out / 2124-01-01,2124-01-11 / 2124-01-05,",
        {"last date": "10 6+"},
    ),
    "records that run on": (
        LIFE.answered({"since": "in", "until": "out", "as_of": "2024-01-09"}),
        "in,out / 2024-01-01,2024-01-11 / 2024-01-05,",
        {"last date": "10 6+"},
    ),
    "shipments": (
        Forecast(horizon=1, model="exponential", shipped="shipped"),
        NEVADA,
        {
            "all through": "<0.5 (0.5, 1.5]*2 1.5+*47 <0.5*3 0.5+*57",
            "its start": "<1 (1, 2]*2 2+*47 <1*3 1+*57",
        },
    ),
    "returns by month": (
        Infer(model="weibull", quantity="shape"),
        MONTHS,
        {"end of its step": "up", "nearest": "nearest", "whole steps": "down"},
    ),
}


def opened(content):
    return io.BytesIO(content.replace(" / ", "\n").encode() if isinstance(content, str) else content)


def asked(job, content):
    with pytest.raises(ut.Question) as raised:
        job.run(opened(content))
    return raised.value


def described(analysis):
    if parts := analysis.groups or analysis.parts:
        return "; ".join(f"{name}: {described(each)}" for name, each in parts.items())
    model, sample = analysis.fit.model, analysis.fit.sample
    if "Intercept" in model.free:
        return " ".join(model.free) + " by exposure" * bool(model.encoder.size)
    if sample.gauge and sample.n > 100:
        return sample.gauge.direction
    entries = "" if sample.entry is None else " from " + " ".join(f"{each:g}" for each in sample.entry)
    return written(sample.as_points or sample) + entries + " in batches" * ("batch" in sample.labels)


def settled(job, content, asked_before):
    try:
        return job, job.run(opened(content))
    except ut.Question as question:
        doubt, answer = question.doubt, question.answers[0]
    assert doubt not in asked_before
    return settled(job.answered(answer), content, [*asked_before, doubt])


@pytest.mark.parametrize("name", CASES)
def test_each_answer_does_what_it_says(name, tmp_path, capsys):
    job, content, expected = CASES[name]
    question, found = asked(job, content), set()
    (path := tmp_path / "data").write_bytes(opened(content).read())
    for answer in question.answers:
        words = next(words for words in expected if words in answer.words)
        answered, analysis = settled(job.answered(answer), content, [question.doubt])
        assert described(analysis) == expected[words]
        assert main(shlex.split(answered.command(str(path)))[1:]) == 0
        assert capsys.readouterr().out == f"{analysis}\n"
        found.add(words)
    assert found == set(expected)


def test_those_cases_raise_every_question_in_the_source(monkeypatch):
    raised, make = set(), ut.Question.__init__

    def noted(question, *parts):
        caller = sys._getframe(1)
        raised.add((Path(caller.f_code.co_filename).name, caller.f_lineno))
        make(question, *parts)

    monkeypatch.setattr(ut.Question, "__init__", noted)
    for job, content, _ in CASES.values():
        asked(job, content)
    in_source = {
        (path.name, node.lineno)
        for path in Path(ut.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Question"
    }
    assert in_source - raised == set()


OTHERS = [LIFE, NORMAL, COUNTS, LINE, Meta(se=2), Forecast(horizon=5), Compare(model=["weibull", "gamma"])]
OTHERS += [Audit(model="weibull", replications=2, alone=True), Regress(formula="~ 1", family="weibull")]
BAD = [
    "hours / 7",
    "hours / 7 / 7 / 7",
    "hours / 7+ / 9+",
    "x,y / 1,2",
    "x / 0 / -1 / 2.5",
    "x,y / 1,1 / 1,2 / 1,2 / 1,1",
]


@pytest.mark.parametrize("job", OTHERS, ids=lambda job: job.command()[8:40])
def test_no_message_names_an_option_that_its_command_lacks(job):
    named = set()
    for content in [*(content for _, content, _ in CASES.values()), *BAD]:
        try:
            said = str(job.run(opened(content)))
        except ut.DataError as error:
            said = str(error)
        named |= set(re.findall(r"(?<![\w-])--([a-z][a-z-]+)", re.sub(r"untwist [a-z]+ --[a-z]+", "", said)))
    assert named
    assert {name.replace("-", "_") for name in named} - options_of(type(job)).keys() == set()


def test_every_flag_in_the_source_exists():
    flags = {flag for kind in JOBS for name in options_of(kind) for flag in arguments({name: True})}
    for path in (ROOT / "src").rglob("*.py"):
        assert (
            set(re.findall(r"(?<![\w-])--[a-z][a-z-]*[a-z]", path.read_text("utf-8"))) - {"--port", "--no-browser"}
            <= flags
        )


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(("typed", "status"), [("\nx\n9\n2\n", 0), ("q\n", 1), ("", 1)])
def test_a_terminal_is_asked_and_told_the_command(typed, status, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("my data.csv").write_bytes(opened(CASES["unknown words"][1]).read())
    monkeypatch.setattr(sys, "stdin", Terminal(typed))
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    assert main(["infer", "my data.csv", "--model", "exponential", "--save-job", "job.json"]) == status
    printed = capsys.readouterr().out
    assert "2. 'Pass' marks units that were still running" in screen.getvalue()
    if status:
        assert (printed, Path("job.json").exists()) == ("", False)
        return
    assert "1 right-censored" in printed
    for line in (shlex.split(re.search(r"  untwist (.*)", screen.getvalue())[1]), ["run", "job.json"]):
        assert (main(line), capsys.readouterr().out) == (0, printed)


WORDS = st.one_of(
    st.sampled_from(
        ["", "0", "1", "2", "-1", "x", "*", "-", "NA", "Pass", "Fail", "OK", "yes", "no", "2024-03-01", "0.5"]
    ),
    st.text("abcdefxyzXYZé ", min_size=1, max_size=8).map(str.strip),
)
NAMES = st.one_of(
    st.sampled_from(
        ["Result", "Status", "Note", "Mode", "id", "n", "count", "code", "unit", "lot", "Return date", "", "End"]
    ),
    st.text("abcdefxyz_", min_size=1, max_size=8),
)
LIVES, RUNNING = [120, 340, 410, 560, 700, 810, 1000, 1100, 1250], np.arange(9) % 3 == 2


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    failed=st.lists(WORDS, min_size=1, max_size=6, unique_by=str.casefold),
    running=st.lists(WORDS, min_size=1, max_size=2, unique_by=str.casefold),
    name=NAMES,
    value=st.sampled_from(["Cycles", "x", "Result 2", "load"]),
    separator=st.sampled_from(",;\t"),
    others=st.permutations(["value", "mark", "serial"]),
    title=st.sampled_from(["", "Fatigue test of May\n\n", "# rig 2\n"]),
    with_serial=st.booleans(),
)
def test_survivors_in_any_words_are_never_taken_for_failures(
    failed, running, name, value, separator, others, title, with_serial
):
    """The marks of survivors differ from those of failures, and none has a usual meaning that is the opposite."""
    if {each.casefold() for each in failed} & {each.casefold() for each in running}:
        return
    marks = [running[i % len(running)] if RUNNING[i] else failed[i % len(failed)] for i in range(9)]
    columns = {
        "value": [value, *map(str, LIVES)],
        "mark": [name, *marks],
        "serial": ["SN", *(f"A{i}" for i in range(9))],
    }
    rows = zip(*(columns[each] for each in others if with_serial or each != "serial"), strict=True)
    job, text = Infer(model="weibull", quantity="B10"), title + "\n".join(map(separator.join, rows))
    try:
        limit = job.run(io.StringIO(text)).signed["low"]
    except ut.DataError:
        return
    assert limit == ut.infer(ut.Sample(LIVES, RUNNING), "weibull").dist.quantile(0.1).interval().low


@pytest.mark.parametrize(("failed", "running"), [("F", "S"), ("failed", "running"), ("Failure", "Suspension")])
def test_usual_words_need_no_question(failed, running):
    text = "\n".join(
        ["x,how", *(f"{life},{running if lasted else failed}" for life, lasted in zip(LIVES, RUNNING, strict=True))]
    )
    assert Infer(model="weibull").run(io.StringIO(text)).fit.sample.right_censored.tolist() == RUNNING.tolist()

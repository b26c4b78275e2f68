"""Every option is honoured or refused."""

import json
import re

import pytest
from cases import ROOT

import untwist as ut
from untwist.cli import main
from untwist.cli.app import COMMANDS, app

FILE = str(ROOT / "examples" / "data" / "air_conditioning.csv")
OPTIONS = [
    pytest.param(name, option, id=name + option.name)
    for name in COMMANDS
    for option in app[name].assemble_argument_collection()
    if option.name.startswith("--")
]


def of_type(pattern):
    return [each for each in OPTIONS if re.search(pattern, str(each.values[1].hint))]


@pytest.mark.parametrize(("command", "option"), of_type(r"^(?!.*list)"))
def test_an_option_with_one_value_is_refused_twice(command, option, capsys):
    once = [option.name] if option.hint is bool else [option.name, "1"]
    assert main([command, *once, *once]) == 1
    assert f"{option.name} specified multiple times" in capsys.readouterr().err


@pytest.mark.parametrize("text", ["100.6", "1e-1", "100.00000000000000001", "inf", "nan"])
@pytest.mark.parametrize(("command", "option"), of_type(r"\bint\b"))
def test_a_count_must_be_whole(command, option, text, capsys):
    assert main([command, f"{option.name}={text}"]) == 1
    assert f"{option.name} is '{text}'. Give a whole number" in capsys.readouterr().err


def test_a_whole_number_may_have_a_point(capsys):
    assert main(["bound", "--m", "100.0", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["m"] == 100


def test_repeated_bands_of_one_curve_share_one_band(capsys):
    line = "--model weibull --json --band sf:10 --band cdf:5 --band SF:50,10 --band cdf"
    assert main(["infer", FILE, *line.split()]) == 0
    result, band = json.loads(capsys.readouterr().out), ut.infer(ut.read(FILE), "weibull").dist.sf([10, 50]).band()
    assert [(row["at"], row["low"]) for row in result["band:sf"]] == list(zip([10, 50], band.low, strict=True))
    assert (result["band:cdf"][0]["at"], len(result["band:cdf"])) == (5, 11)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--known shape=1 --known shape=2", "once for each name"),
        ("--truth shape=1 --truth shape=2", "once for each name"),
        ("--workers 2 --scheduler no-scheme://", "its own workers"),
    ],
)
def test_options_that_contradict_each_other(line, words, capsys):
    assert main(["audit", FILE, "--model", "weibull", *line.split()]) == 1
    assert words in capsys.readouterr().err

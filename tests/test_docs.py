"""Every example in the manual runs, and prints what the page shows."""

import re
import runpy
import shlex
import shutil
import sys

import matplotlib.pyplot as plt
import pytest
from cases import ROOT

from untwist.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
plt.switch_backend("agg")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def same(shown, printed):
    """Word for word, but numbers may differ in their last digits."""
    try:
        return float(shown) == pytest.approx(float(printed), rel=2e-3)
    except ValueError:
        return shown == printed or set(shown) == set(printed) == {"-"}


def appears(line, output):
    words = line.split()
    return any(len(row) == len(words) and all(map(same, words, row)) for row in map(str.split, output.splitlines()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, capsys):
    text, namespace = page.read_text("utf-8"), {}
    for language, block in re.findall(r"^```(python|console)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(block, namespace)
            continue
        for example in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, *shown = example.splitlines()
            program, *arguments = shlex.split(command)
            assert (program, main(arguments)) == ("untwist", 0)
            output = capsys.readouterr().out
            assert [line for line in shown if line.strip() not in ("", "...") and not appears(line, output)] == []
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists()
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", text):
        headings = re.findall(r"^#+ (.*)", (page.parent / (target or page.name)).read_text("utf-8"), re.MULTILINE)
        assert anchor in [re.sub(r"[^a-z0-9 -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_articles_five_figures(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "argv", ["article_figures.py", "out"])
    runpy.run_path("examples/article_figures.py", run_name="__main__")
    assert len(list((tmp_path / "out").glob("*.png"))) == 5


@pytest.mark.parametrize(("script", "word"), [("correlation", "rho"), ("waiting_line", "load")])
def test_example_scripts(script, word, capsys):
    runpy.run_path(f"examples/{script}.py", run_name="__main__")
    assert word in capsys.readouterr().out

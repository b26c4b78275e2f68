"""The workbench in a real browser, as a user would work it."""

import io
import json
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import openpyxl
import pytest
from cases import ROOT, workbench
from playwright.sync_api import expect

from untwist.app.forms import forms
from untwist.cli import main

DATA = ROOT / "examples" / "data"
HOSTILE = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def address():
    with workbench("--port", 0) as (_, address):
        yield address


class User:
    def __init__(self, page):
        self.page = page

    def bring(self, name, text=None):
        content = (DATA / name).read_bytes() if text is None else text if isinstance(text, bytes) else text.encode()
        self.page.get_by_label("Drop a workbook").set_input_files({"name": name, "mimeType": "", "buffer": content})
        expect(self.page.locator("#name")).to_have_text(name)
        return self.wait()

    def ask(self, question):
        self.page.get_by_label("Your question").select_option(label=question)
        return self.wait()

    def enter(self, **options):
        """A list is ticked, and text is chosen or typed."""
        for name, value in options.items():
            control = self.page.locator(f"#option-{name}")
            if isinstance(value, list):
                for each in value:
                    self.page.locator(f"[id^=option-{name}-][value='{each}']").check()
            elif control.evaluate("control => control.tagName") == "SELECT":
                control.select_option(value)
            else:
                control.fill(value)
        return self.wait()

    def wait(self):
        expect(self.page.locator("#result")).to_have_attribute("data-busy", "false")
        return self

    def keep(self, name):
        with self.page.expect_download() as download:
            self.page.locator("main").get_by_role("button", name=name).first.click()
        return download.value.path().read_bytes()

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    @property
    def roles(self):
        return self.page.locator("#sheet select").evaluate_all("all => all.map(each => each.selectedOptions[0].text)")


@pytest.fixture
def tab(browser, address):
    """Opens tabs, none of which may call on another address, or meet a fault or a dialogue."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 720}), []
    context.set_default_timeout(60_000)
    ours = (address.partition("?")[0], "data:", "blob:", "file:")
    context.on("request", lambda request: request.url.startswith(ours) or faults.append(request.url))

    def opened():
        page = context.new_page()
        for event in ("pageerror", "dialog"):
            page.on(event, lambda what: faults.append(what))
        page.on("console", lambda message: "Policy" in message.text and faults.append(message.text))
        page.goto(address)
        return User(page)

    yield opened
    context.close()
    assert not faults


@pytest.fixture
def user(tab):
    return tab()


# For each question: its file, what is entered, and the command that must give the same.
WORK = {
    "How long will they last?": ("fans.csv", {"model": "weibull", "quantity": ["B10"], "side": "lower"}, "infer"),
    "How high or low are the values?": ("river_iron.csv", {"model": "lognormal", "quantity": "sf:900"}, "infer"),
    "Is B better than A?": (
        "leukaemia.csv",
        {"model": "weibull", "by": "group", "contrast": "ratio", "against": "2"},
        "infer",
    ),
    "Is the process capable?": ("dyestuff.csv", {"model": "normal", "spec": "1350,1700", "batch": "batch"}, "infer"),
    "What does a mean or a count show?": (None, {"model": "normal", "summary": "mean=10.2,sd=1.1,n=6"}, "infer"),
    "How does it vary with dose or stress?": (
        "motorettes.csv",
        {"column": "hours", "predictor": ["celsius"], "family": "lognormal", "at": "celsius=130"},
        "regress",
    ),
    "How good is the gauge?": (
        "penicillin.csv",
        {"formula": "mm ~ 1", "random": ["sample", "plate"], "part": "sample"},
        "regress",
    ),
    "What do the studies say together?": ("bcg.csv", {"level": "0.9"}, "meta"),
    "How many more will fail?": ("fans.csv", {"horizon": "2000"}, "forecast"),
    "How many should I test, and how long?": (None, {"reliability": "0.9", "failures": "1"}, "plan"),
    "How many do I need for narrow limits?": (
        None,
        {"model": "normal", "truth": "mu=5\nsigma=1", "quantity": "mu", "width": "0.8"},
        "plan",
    ),
    "Which distribution fits best?": ("air_conditioning.csv", {"model": ["weibull", "normal"]}, "compare"),
    "How often would such limits miss?": ("fans.csv", {"model": "weibull", "quantity": ["B10"]}, "audit"),
    "How often may a learned rule be wrong?": (None, {"m": "1000", "support": "6"}, "bound"),
}


def test_every_question_is_tried():
    assert [form["asks"] for form in forms()] == list(WORK)


def results_in(report):
    return re.findall(r'<p class="claim">.*?</p>|<div class="results">.*?</div>', report, re.DOTALL)


@pytest.mark.parametrize("question", WORK)
def test_from_a_file_to_a_report_with_the_digits_of_the_command(question, user, tmp_path):
    file, options, command = WORK[question]
    user.ask(question)
    if file:
        user.bring(file)
    report = user.enter(**options).keep("Report").decode()
    values = [(name, each) for name, x in options.items() for each in (x if isinstance(x, list) else x.split("\n"))]
    flags = [f"--{name}={value}" for name, value in values]
    assert main([command, *([str(DATA / file)] if file else []), *flags, "--report", str(tmp_path / "own.html")]) == 0
    assert results_in(report) == results_in((tmp_path / "own.html").read_text("utf-8"))
    assert re.search(r"\d", results_in(report)[0])
    shown = user.page.locator("#answer .results").first.evaluate("each => each.textContent")
    assert re.findall(r"\d[\d.]*", shown) == re.findall(r"\d[\d.]*", re.sub(r"<.*?>|&#\w+;", "", results_in(report)[1]))


def test_what_is_kept_repeats_the_answer(user, tab, tmp_path, monkeypatch, capsys):
    user.page.get_by_label("Open an example").select_option(label="The life of 70 fans")
    expect(user.page.locator(".claim")).to_have_text("With 95% confidence, 90% last at least 1,572 hours.")
    user.enter(level="0.9")
    (claim,), (command,), (program,) = map(user.texts, (".claim", "#command", "#python"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fans.csv").write_bytes(user.keep("Data"))
    (tmp_path / "job.json").write_bytes(job := user.keep("Saved job"))
    names, row = openpyxl.load_workbook(io.BytesIO(user.keep("Table"))).worksheets[0].values
    kept = dict(zip(names, row, strict=True))
    assert 0.07 < kept["audit_above"] < 0.13
    for arguments in (shlex.split(command)[1:], ["run", "job.json"]):
        assert main([*arguments, "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["results"][0]["low"] == pytest.approx(kept["low"], rel=1e-12)
    assert f"{kept['low']:.5g}" in subprocess.check_output([sys.executable, "-c", program], text=True)
    assert user.keep("Keep as PNG").startswith(b"\x89PNG")
    assert b"Probability plot" in user.keep("Keep as SVG")

    other = tab()
    other.page.locator("#file").set_input_files({"name": "job.json", "mimeType": "", "buffer": job})
    expect(other.page.locator("#file-message")).to_contain_text("saved with fans.csv")
    assert other.bring("fans.csv").texts(".claim") == [claim]


def test_a_question_stands_beside_its_column(user):
    user.bring("test.csv", "hours,result\n12,Fail\n30,Pass\n19,Fail\n30,Pass\n").enter(model="exponential")
    heading = user.page.get_by_role("columnheader").filter(has_text="result")
    assert not user.texts(".claim")
    heading.get_by_role("button", name="'Pass' marks units that were still running").click()
    assert user.wait().roles == ["Values", "Status"]
    assert user.texts("tbody th")[:4] == ["2 ", "3 censored", "4 ", "5 censored"]
    assert "--status result --failed Fail" in user.texts("#command")[0]
    # The answer was about that file alone.
    user.bring("next.csv", "hours,result\n12,Fail\n30,Held\n19,Fail\n")
    assert user.texts(".question")


def test_roles_can_be_changed_and_rows_are_marked(user):
    cells = (
        "Bore sizes\n\npart\tbefore\tafter\n1\t10.1\t9.2\n2\t9.8\t-\n3\t10.4\t9.9\n4\t10.0\t9.4\nMean\t10.075\t9.5\n"
    )
    user.page.get_by_text("Paste cells").click()
    user.page.get_by_label("Cells, with").fill(cells)
    user.enter(model="normal", quantity=["mean"])
    assert "where the values are" in user.texts(".question")[0]
    user.page.get_by_label("Role of before").select_option(label="Values")
    assert "mean of before is between 9.677 and 10.48" in user.wait().texts(".claim")[0]
    assert user.texts("#sheet tbody th") == ["1 skipped", "4 ", "5 ", "6 ", "7 ", "8 skipped"]
    user.page.get_by_label("Role of after").select_option(label="Values")
    assert user.wait().roles == ["not used", "not used", "Values"]
    assert "5 refused" in user.texts("#sheet tbody th")
    user.page.get_by_role("button", name="can be left out").click()
    assert "5 skipped" in user.wait().texts("#sheet tbody th")
    assert "mean of after" in user.texts(".claim")[0]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [("level", "95", "write 0.95"), ("level", "high", "finite number"), ("quantity", "B1O", "no quantity 'B1O'")],
)
def test_bad_input_shows_beside_its_field_and_loses_nothing(user, name, text, words):
    user.bring("air_conditioning.csv").enter(model="exponential", side="lower")
    (good,) = user.texts(".claim")
    user.enter(**{name: text})
    expect(user.page.locator(f"#message-{name}")).to_contain_text(words)
    expect(user.page.locator(f"#option-{name}")).to_have_value(text)
    expect(user.page.get_by_role("button", name="Report")).to_be_disabled()
    assert not user.texts(".claim")
    assert user.enter(**{name: ""}).texts(".claim") == [good]


def test_no_other_question_is_answered_than_the_one_chosen(user):
    user.ask("How good is the gauge?").bring("penicillin.csv")
    assert (user.texts(".claim"), user.texts("#message-part")) == ([], ["Choose the “Part”."])


def test_a_refused_row_of_a_long_file_is_shown(user):
    values = np.arange(1.0, 5001)
    values[3000] = -1
    user.bring("long.csv", "size\n" + "\n".join(map(str, values))).enter(model="lognormal")
    assert user.texts("tr.refused th") == ["3002 refused"]
    assert "Row 3002" in user.texts(".refusal")[0]


def test_a_run_can_be_stopped_and_no_answer_outlives_its_inputs(user):
    user.ask("How often would such limits miss?").enter(
        model="weibull", n="9", truth="shape=2\nscale=1", quantity=["B10"]
    )
    assert user.texts(".claim")
    user.page.get_by_text("More options").click()
    user.page.locator("#option-replications").fill("1000000")
    assert not user.texts(".claim")
    expect(user.page.locator("#progress")).to_have_attribute("value", re.compile(r"0\.\d+"))
    user.page.get_by_role("button", name="Stop").click()
    assert user.texts("#status") == ["Stopped."]
    assert not user.texts(".claim")
    assert "In 50 simulated samples" in user.enter(replications="50").texts(".claim")[0]


def test_markup_in_labels_stays_text(user):
    rows = [f"{lot},{value + len(lot)}" for lot in ("_ctl", HOSTILE) for value in (9.1, 13.4, 18.2, 23.9)]
    user.ask("Is B better than A?").bring("<b>.csv", "\n".join([f"<i>lot,{HOSTILE}", *rows]))
    user.enter(model="normal", by="<i>lot")
    assert f"mean for {HOSTILE} minus that for _ctl" in user.texts(".claim")[0]
    assert b">_ctl<" in user.keep("Keep as SVG")
    assert user.page.locator("main i, #name b, img[src=x]").count() == 0
    assert HOSTILE not in user.keep("Report").decode()


def test_two_tabs_share_nothing(tab):
    first = tab().bring("air_conditioning.csv").enter(model="exponential")
    second = tab()
    assert not second.texts("#sheet td")
    second.bring("river_iron.csv").enter(model="lognormal")
    assert "hours" in first.enter(level="0.9").texts(".claim")[0]


def test_too_large_a_file_is_never_read(user, tmp_path):
    with (path := tmp_path / "large.csv").open("wb") as file:
        file.truncate(200_000_001)
    user.bring("fans.csv").page.locator("#file").set_input_files(path)
    expect(user.page.locator("#file-message")).to_contain_text("over the limit of 200 MB")
    assert user.texts("#name") == ["fans.csv"]


@pytest.mark.parametrize("width", [1280, 640])
def test_by_keyboard_with_labels_and_no_sideways_scroll(user, width):
    page, keys = user.page, user.page.keyboard
    page.set_viewport_size({"width": width, "height": 720})

    def tab_to(selector):
        for _ in range(99):
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
            keys.press("Tab")
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("#example")
    keys.press("ArrowDown")
    expect(page.locator(".claim")).to_contain_text("1,572")
    tab_to("#option-level")
    keys.type("0.9")
    expect(page.locator(".claim")).to_contain_text("With 90% confidence")
    user.wait()
    tab_to("[data-keep=report]")
    with page.expect_download():
        keys.press("Enter")
    unnamed = "all => all.filter(each => !(each.labels?.length || each.ariaLabel || each.matches('button'))).length"
    assert page.locator("input, select, textarea, button").evaluate_all(unnamed) == 0
    assert page.locator("html, main, #steps").evaluate_all("all => all.every(x => x.scrollWidth <= x.clientWidth)")


def test_it_starts_with_a_saved_job(browser, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    with workbench("examples/jobs/4_remission.json", "--port", 0, cwd=tmp_path) as (_, address):
        (page := browser.new_page()).goto(address)
        expect(page.locator(".claim")).to_contain_text("between 0.7986 and 6.362")
        expect(page.get_by_label("Your question")).to_have_value("Is B better than A?")

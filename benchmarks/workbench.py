"""Time the workbench in a real browser, write its table in docs/speed.md, and fail if a target is missed."""

import os
import re
import shutil
import subprocess
import sys
import time

import numpy as np
from pages import markdown, replace_section
from playwright.sync_api import sync_playwright

TURNS, ROWS = 3, 100_000
DONE = "#result[data-busy=false]"


def seconds_until(page, change, *selectors):
    start, times = time.perf_counter(), []
    change()
    for selector in selectors:
        page.wait_for_function("selector => document.querySelector(selector)", arg=selector, polling=10)
        times.append(time.perf_counter() - start)
    return times


def example(page, title):
    page.select_option("#example", label=title)
    page.wait_for_function("title => document.querySelector('#option-title')?.value === title", arg=title)
    page.wait_for_selector(DONE, state="attached")
    return [
        seconds_until(page, lambda level=level: page.fill("#option-level", f"0.9{level}"), ".claim", DONE)
        for level in range(TURNS)
    ]


def large_file(page, rng):
    lives = 900 * rng.weibull(2, ROWS)
    rows = (f"{unit},{min(x, 1000):.2f},{'failed' if x < 1000 else 'running'}\n" for unit, x in enumerate(lives, 1))
    file = {"name": "fleet.csv", "mimeType": "text/csv", "buffer": "".join(["id,hours,status\n", *rows]).encode()}
    page.reload()
    page.select_option("#option-model", "weibull")
    return seconds_until(page, lambda: page.set_input_files("#file", file), "#sheet td", DONE)


def measured(page):
    for title in page.locator("#example option").all_text_contents()[1:]:
        yield f"The sentence, after typing a level: {title}", 1, example(page, title)
    rng = np.random.default_rng()
    yield f"The sheet, after dropping {ROWS:,} rows", 3, [large_file(page, rng) for _ in range(TURNS)]


def main():
    command, rows = [sys.executable, "-m", "untwist", "app", "--no-browser", "--port", "0"], []
    program = shutil.which(os.environ.get("CHROMIUM", "chromium")) or shutil.which("google-chrome")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            page = playwright.chromium.launch(executable_path=program).new_page()
            page.goto(re.search(r"http\S+", server.stdout.readline())[0])
            for words, target, times in measured(page):
                shown, done = np.median(times, axis=0)
                rows.append([words, f"**{shown:.2f}**" + " (missed)" * bool(shown > target), target, f"{done:.1f}"])
                print(*rows[-1], sep=" | ", flush=True)
        finally:
            server.terminate()
    replace_section("speed.md", "workbench", markdown(["What shows", "Seconds", "Target", "Until all is done"], rows))
    return any("missed" in row[1] for row in rows)


if __name__ == "__main__":
    sys.exit(main())

"""`untwist compare`: which family suits the data?"""

from __future__ import annotations

from dataclasses import replace

import untwist as ut
from untwist.cli import output
from untwist.cli.options import READING, File, FileOptions, OutputOptions
from untwist.display.analysis import Analysis, strict_json


def compare(
    file: File,
    /,
    *,
    model: list[str] | None = None,
    json: bool = False,
    report: str | None = None,
    title: str | None = None,
    reading: FileOptions = READING,
) -> None:
    """Rank the families by how well they fit a sample.

    Parameters
    ----------
    file
        A CSV, TSV, text or xlsx file, or - for standard input.
    model
        A family to try. Repeat it for several. By default, every continuous one.
    json
        Print strict JSON.
    report
        Save a self-contained HTML report to this file.
    title
        The title of the report.
    """
    output.check_targets(file, None, report)
    sample = ut.read(file, **reading.keywords())
    ranking, files = ut.compare(sample, model), {}
    if report:
        best = ranking.records[0]
        words = f"Of {len(ranking.records)} models, {best['model']} fits best{', but is rejected' * best['rejected']}."
        analysis = Analysis(ut.infer(sample, best["model"]), ranking, sample.notes, words=words)
        files = output.pages(
            {"": analysis}, file, 0.95, OutputOptions(report=report, title=title or "Choice of a model")
        )
    record = {"sample": sample.summary(), "results": ranking.to_records(), "notes": [*sample.notes, *ranking.notes]}
    output.deliver(strict_json(record) if json else replace(ranking, heading=[*sample.notes, *ranking.heading]), files)

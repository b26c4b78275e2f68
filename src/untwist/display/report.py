"""One self-contained page to print and sign."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from importlib import metadata
from pathlib import Path
from typing import Any

from untwist._version import __version__
from untwist.display.analysis import Analysis
from untwist.display.overview import Panel, panels
from untwist.display.pages import template, told
from untwist.errors import DataError
from untwist.results.table import Table, printable

MOST_ROWS_SHOWN = 1000


def report(analysis: Analysis, drawn: Mapping[str, Sequence[Panel]] | None = None) -> str:
    """With any plots that have been `drawn` already."""
    drawn = drawn or panels(analysis)
    sections = [
        {"group": group, "error": str(each)}
        if isinstance(each, DataError)
        else {"group": group, "error": None, "analysis": each, "panels": drawn[group]}
        for group, each in (analysis.groups or {"": analysis}).items()
    ]
    versions = f"untwist {__version__}, NumPy {metadata.version('numpy')}, SciPy {metadata.version('scipy')}"
    source = "standard input" if analysis.source == "-" else Path(analysis.source).name
    made = {"source": source, "command": analysis.command, "versions": versions, "today": date.today()}
    helpers = {"told": told, "fitted_of": _fitted, "data_of": _data}
    page = template("display/report.html")
    return page.render(title=analysis.title, sections=sections, most=MOST_ROWS_SHOWN, **made, **helpers)


def _fitted(analysis: Analysis) -> Table | None:
    """Limits on the parameters, unless they are among those that were asked for."""
    fit, shown = analysis.fit, {record.get("quantity") for record in analysis.limits.records}
    try:
        return (
            None
            if fit is None or shown >= set(fit.model.free)
            else replace(fit.table(fit.model.free), heading=[], notes=[])
        )
    except DataError as error:
        return Table([], [], [], [str(error)], [])


def _data(analysis: Analysis) -> Sequence[tuple[int, str]]:
    if analysis.fit is None or (sample := analysis.fit.sample.as_points or analysis.fit.sample).summarised:
        return []
    rows, columns = [], {**sample.labels, **analysis.columns}
    for i in range(min(len(sample.low), MOST_ROWS_SHOWN)):
        count = f" × {sample.counts[i]:,.0f}" if sample.counts[i] > 1 else ""
        entry = "" if sample.entry is None else f", from {sample.entry[i]:g}"
        beside = "".join(f", {name} {_cell(column[i])}" for name, column in columns.items() if column[i] is not None)
        rows.append((i + 1 if sample.rows is None else int(sample.rows[i]), sample.cell(i) + count + entry + beside))
    return rows


def _cell(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else printable(value)

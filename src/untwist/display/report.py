"""One self-contained page to print and sign."""

from __future__ import annotations

import base64
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from importlib import metadata, resources
from pathlib import Path
from typing import Any

from untwist._version import __version__
from untwist.display.analysis import Analysis
from untwist.display.overview import rendered
from untwist.errors import DataError, require
from untwist.results.table import Table, printable

MOST_ROWS_SHOWN = 1000
_HINT = re.compile(r"(?<![\w'])--[a-z]|untwist [a-z]|\w\(\)|=\{")


def report(analysis: Analysis) -> str:
    jinja = require("jinja2", "plot")
    environment = jinja.Environment(
        autoescape=True, undefined=jinja.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"printable": printable, "told": told, "shown": _shown, "data": _data, "fitted": _fitted}
    template = environment.from_string(resources.files(__package__).joinpath("report.html").read_text("utf-8"))
    sections = [
        {"group": group, "error": str(each)}
        if isinstance(each, DataError)
        else {"group": group, "error": None, "analysis": each, "plot": _picture(each, analysis.level, analysis.rate)}
        for group, each in (analysis.groups or {"": analysis}).items()
    ]
    versions = f"untwist {__version__}, NumPy {metadata.version('numpy')}, SciPy {metadata.version('scipy')}"
    source = "standard input" if analysis.source == "-" else Path(analysis.source).name
    made = {"source": source, "command": analysis.command, "versions": versions, "today": date.today()}
    return template.render(title=analysis.title, sections=sections, most=MOST_ROWS_SHOWN, **made)


def told(note: str) -> str:
    """What a note says, without its advice to whoever ran the command."""
    return " ".join(each for each in re.split(r"(?<=\.) (?=[A-Z])", printable(note)) if not _HINT.search(each))


def _shown(table: Table, said: str = "") -> str:
    heading = [line for line in table.heading if line != said]
    return replace(table, heading=heading, notes=list(filter(None, map(told, table.notes))))._repr_html_()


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


def _picture(analysis: Analysis, level: float, rate: float | None) -> str:
    if analysis.subject is None:
        return ""
    return "data:image/svg+xml;base64," + base64.b64encode(rendered({"": analysis}, level, rate, "svg")).decode()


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

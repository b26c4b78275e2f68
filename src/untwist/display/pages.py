"""What the report and the workbench share: templates in which users' text stays text."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from untwist.display.analysis import Analysis
from untwist.display.glossary import explained
from untwist.errors import require
from untwist.results.table import Table, printable

_HINT = re.compile(r"(?<![\w'])--[a-z]|untwist [a-z]|\w\(\)|=\{")


def told(note: str) -> str:
    """What a note says, without its advice to whoever ran the command."""
    return " ".join(each for each in re.split(r"(?<=\.) (?=[A-Z])", printable(note)) if not _HINT.search(each))


def _shown(table: Table, analysis: Analysis, say: Callable[[str], str]) -> str:
    """As HTML, with plain names for its quantities."""
    plain = [analysis.names if column == "quantity" else str for column in table.columns]
    cells = [[name(cell) for name, cell in zip(plain, row, strict=True)] for row in table.cells]
    heading = [line for line in table.heading if line != analysis.sentence]
    heading, notes = (list(filter(None, map(say, lines))) for lines in (heading, table.notes))
    return replace(table, heading=heading, cells=cells, notes=notes)._repr_html_()


def _methods(analysis: Analysis) -> dict[str, str]:
    tables = [analysis.limits, *analysis.extras.values(), *(part.limits for part in analysis.parts.values())]
    return explained(record["method"] for table in tables if "guarantee" in table.columns for record in table.records)


@cache
def template(name: str) -> Any:
    """By its path in the package."""
    jinja = require("jinja2", "plot")
    environment = jinja.Environment(
        loader=jinja.PackageLoader("untwist", "."),
        autoescape=True,
        undefined=jinja.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"printable": printable, "shown": _shown, "methods": _methods}
    return environment.get_template(name)

"""Results as CSV or xlsx, with every digit. Text stays text, and is never a formula."""

from __future__ import annotations

import csv
import io
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from untwist.display.analysis import Analysis
from untwist.results.table import Record, printable

_LIMITS = "results"


def as_csv(analysis: Analysis) -> bytes:
    """A spreadsheet would run a cell that starts like a formula, so that gets a ' in front."""
    tables, text = _tables(analysis), io.StringIO()
    records = [({"table": name} if len(tables) > 1 else {}) | each for name, own in tables.items() for each in own]
    for row in _rows(records):
        csv.writer(text).writerow(f"'{x}" if isinstance(x, str) and x.lstrip()[:1] in tuple("=+-@") else x for x in row)
    return text.getvalue().encode("utf-8-sig")


def as_xlsx(analysis: Analysis) -> bytes:
    from xlsxwriter import Workbook

    notes = [
        ({"group": group} if group else {}) | {"note": note}
        for group, each in analysis.sections.items()
        for note in (each.sentence, *each.limits.heading, *each.notes)
    ]
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        for name, records in (_tables(analysis) | {"notes": [*notes, {"note": analysis.command}]}).items():
            sheet = book.add_worksheet(name.replace(":", " "))
            for row, cells in enumerate(_rows(records)):
                for column, cell in enumerate(cells):
                    as_text = isinstance(cell, str) or (isinstance(cell, float) and not math.isfinite(cell))
                    sheet.write_string(row, column, str(cell)) if as_text else sheet.write(row, column, cell)
            sheet.freeze_panes(1, 0)
            sheet.autofit()
    return file.getvalue()


def _tables(analysis: Analysis) -> dict[str, list[Record]]:
    """Each limit carries the verdict on its model, which must not be lost on the way."""
    tables: dict[str, list[Record]] = defaultdict(list)
    for group, each in analysis.sections.items():
        label = {"group": group} if group else {}
        verdict = {"model_rejected": each.rejected} if each.check or each.parts else {}
        for name, table in {_LIMITS: each.limits, **each.extras}.items():
            tables[name] += [label | record | verdict for record in table.records]
        for name, part in each.parts.items():
            tables["groups"] += [{"group": name} | record for record in part.limits.records]
    tables[_LIMITS] += [{"group": group, "error": str(error)} for group, error in analysis.refused.items()]
    return tables


def _rows(records: Sequence[Record]) -> list[list[Any]]:
    flat = [
        {key: value for key, value in record.items() if key != "audit"}
        | {f"audit_{key}": value for key, value in (record.get("audit") or {}).items()}
        for record in records
    ]
    names = list(dict.fromkeys(name for record in flat for name in record))
    return [list(names), *([_cell(record.get(name)) for name in names] for record in flat)]


def _cell(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return printable(", ".join(map(str, value)))
    return printable(value) if isinstance(value, str) else value

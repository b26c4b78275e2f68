"""A sheet as the page shows it: each column with its role, and each row that is special marked where it stands."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from untwist.errors import DataError
from untwist.files.column import Column, find
from untwist.files.reading import Reader
from untwist.files.sheet import Sheet
from untwist.options import Declared

_MOST_CELLS, _MOST_ROWS, _MOST_COLUMNS, _LONGEST = 4000, 300, 200, 200  # that are shown, and the letters of one
SKIPPED, REFUSED, CENSORED = "skipped", "refused", "censored"


def columns_of(
    sheet: Sheet, options: Mapping[str, Any], declared: Mapping[str, Declared], reader: Reader | None
) -> list[dict[str, Any]]:
    """Each has the roles that it was told, and those that it was found to have."""
    roles: dict[int, list[str]] = {column.position: [] for column in sheet.columns}
    for name, value in ((name, value) for name, value in options.items() if declared[name].column):
        for each in value if isinstance(value, list) else [value]:
            with suppress(DataError):  # it is refused by the job, or names a column that the job derives
                roles[find(sheet.columns, each).position].append(name)
    for role, column in _found(reader, sheet) if reader else ():
        if column.position in roles and not roles[column.position]:
            roles[column.position].append(role)
    counts = Counter(column.name for column in sheet.columns)
    return [
        {"name": each.name, "key": each.name if counts[each.name] == 1 else str(each.position), "roles": own}
        for place, (each, own) in enumerate(zip(sheet.columns, roles.values(), strict=True))
        if place < _MOST_COLUMNS or own
    ]


def _found(reader: Reader, sheet: Sheet) -> Iterable[tuple[str, Column]]:
    yield from reader.roles.given.items()
    kept = {each.position for each in reader.sheet.columns}
    yield from (("in the values", each) for each in sheet.columns if each.position not in kept)  # as tallies are
    yield from (("in the model", each) for each in reader.predictors)
    yield from (("agency's codes", each) for each in (reader.export.used if reader.export else ()))


def marks_of(sheet: Sheet, reader: Reader | None, refused: Collection[int]) -> dict[int, str]:
    """By the number of the row."""
    marks = dict.fromkeys(sheet.outside, SKIPPED)
    if reader:
        rows, unused = reader.sheet.rows, np.zeros(len(reader.low), dtype=bool)
        unused[list(reader.export.left_out) if reader.export else []] = True
        unused |= reader.counts is not None and reader.counts == 0
        censored = ~unused & (reader.low != reader.high)
        marks |= dict.fromkeys(rows[censored].tolist(), CENSORED)
        marks |= dict.fromkeys(np.intersect1d(rows[censored], rows[~unused & ~censored]).tolist(), f"some {CENSORED}")
        marks |= dict.fromkeys(np.setdiff1d(sheet.rows, rows[~unused]).tolist(), SKIPPED)
        marks |= {int(rows[index]): REFUSED for index in reader.problems if not unused[index]}
    return marks | dict.fromkeys(refused, REFUSED)


def rows_of(sheet: Sheet, keys: Iterable[str], marks: Mapping[int, str]) -> list[dict[str, Any]]:
    """Of a long sheet: its start, its end, and the first rows that have each mark."""
    columns = [find(sheet.columns, key) for key in keys]
    most, wanted = min(_MOST_ROWS, max(20, _MOST_CELLS // len(columns))), Counter[str]()
    marked = []
    for number, mark in marks.items():
        wanted[mark] += 1
        marked += [number] * (wanted[mark] <= most // 3)
    places = np.arange(len(sheet.rows))
    places = places[(places < most) | (places >= len(places) - 5) | np.isin(sheet.rows, marked)]
    rows: list[dict[str, Any]] = [
        {"number": int(sheet.rows[place]), "cells": [each.cells[place] for each in columns], "hidden": hidden - 1}
        for place, hidden in zip(places.tolist(), np.diff(places, prepend=-1).tolist(), strict=True)
    ]
    for number in sheet.outside.keys() & marked:
        rows.append({"number": number, "cells": [" ".join(filter(None, sheet.outside[number]))], "hidden": 0})
    return [
        row | {"mark": marks.get(row["number"], ""), "cells": [cell[:_LONGEST] for cell in row["cells"]]}
        for row in sorted(rows, key=lambda row: row["number"])
    ]

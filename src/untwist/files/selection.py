"""Choosing rows, and stacking the columns of a wide sheet."""

from __future__ import annotations

import operator
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError, spelled
from untwist.files.cells import is_missing
from untwist.files.column import Column, find, names_of
from untwist.files.numbers import plain_numbers, refuse_problems
from untwist.files.options import SheetOptions
from untwist.files.sheet import Sheet, open_sheet
from untwist.files.source import Source
from untwist.files.wording import listing, quote

_CONDITION = re.compile(r"(.+?) *(!=|<=|>=|==|=|<|>) *(.*)", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d.*")


def selected(source: Source | Sheet, told: SheetOptions, named: Collection[str] = ()) -> Sheet:
    """The sheet as these options have it. One that is given is not changed."""
    sheet = source if isinstance(source, Sheet) else open_sheet(source, told, named)
    with sheet.doubting_its_start():
        sheet = _where(sheet, told.where) if told.where else sheet
        return sheet if told.stack is None else _stacked(sheet, told.stack)


def _conditions(sheet: Sheet, texts: tuple[str, ...]) -> list[tuple[Column, str, str]]:
    found = []
    for text in texts:
        if (parts := _CONDITION.fullmatch(text.strip())) is None:
            raise DataError(f"--where is {quote(text)}. Write a column, a sign and a value, as in lot=A or 'volts<30'.")
        found.append((find(sheet.columns, parts[1], "where"), parts[2].replace("==", "="), parts[3]))
    return found


def _where(sheet: Sheet, texts: tuple[str, ...]) -> Sheet:
    """Each must hold, but several values of one column are alternatives."""
    held: dict[object, list[Array]] = defaultdict(list)
    conditions, ordered = _conditions(sheet, texts), []
    for place, (column, sign, value) in enumerate(conditions):
        if sign in _ORDERS:
            ordered.append((column, sign, value))
        else:
            held[column if sign == "=" else place].append(_equal(column, value, sheet) == (sign == "="))
    kept = np.all([np.ones(len(sheet.rows), dtype=bool), *(np.any(each, axis=0) for each in held.values())], axis=0)
    for column, sign, value in ordered:
        kept &= _in_order(column, sign, value, sheet, kept)
    chosen = sheet.without_rows(~kept, f"for which {listing(texts)} did not hold")
    return replace(chosen, chosen_by=[column.name for column, _, value in conditions if not is_missing(value)])


def _equal(column: Column, value: str, sheet: Sheet) -> Array:
    if (label := spelled(value, column.distinct)) is not None:
        return np.array([cell == label for cell in column.cells])
    if column.is_numeric and (same := plain_numbers(column, sheet).low == _number(value)).any():
        return same
    raise DataError(f"--where names {quote(value)}, but {column} holds {listing(column.distinct)}. Use one of those.")


def _in_order(column: Column, sign: str, value: str, sheet: Sheet, among: Array) -> Array:
    rows = np.flatnonzero(among)
    if _ISO_DATE.fullmatch(value) and all(_ISO_DATE.fullmatch(column.cells[i]) for i in rows.tolist()):
        return np.array([_ORDERS[sign](cell[: len(value)], value) for cell in column.cells])
    if np.isnan(_number(value)):
        raise DataError(f"--where compares {column} with {quote(value)}. Use numbers, or dates such as 2025-06-30.")
    numbers = plain_numbers(column, sheet)
    refuse_problems(numbers.problems, rows, sheet.rows)
    return _ORDERS[sign](numbers.low, _number(value))


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def _stacked(sheet: Sheet, names: tuple[str, ...]) -> Sheet:
    """A column may be shorter than the others."""
    wide = list(dict.fromkeys(find(sheet.columns, name, "stack") for name in names))
    wide = wide or [each for each in sheet.columns if each.is_meant_numeric and not each.is_label]
    if len(wide) < 2 or len({each.name for each in wide}) < len(wide):
        raise DataError(f"--stack needs two or more columns with different names, of {names_of(sheet.columns)}.")
    lengths = [max((i + 1 for i, cell in enumerate(each.cells) if not is_missing(cell)), default=0) for each in wide]
    new = {
        "group": [each.name for each, length in zip(wide, lengths, strict=True) for _ in range(length)],
        "value": [cell for each, length in zip(wide, lengths, strict=True) for cell in each.cells[:length]],
    }
    long = sheet.of_rows(np.concatenate([np.arange(length) for length in lengths]))
    long, (group, value) = long.with_columns([each.position for each in wide], new)  # type: ignore[arg-type]
    note = f"Stacked {names_of(wide)} as {quote(value)}, with their names as {quote(group)}."
    return replace(long, notes=[*long.notes, note], stacked=group)

"""Tables that count units by what became of them, as a row for each count."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from untwist.arrays import Array
from untwist.errors import Answer, DataError, Question
from untwist.files.cells import Stored, is_missing
from untwist.files.column import Column, find
from untwist.files.numbers import plain_numbers, refuse_problems
from untwist.files.options import SampleOptions
from untwist.files.sheet import Sheet
from untwist.files.wording import counted
from untwist.sample.columns import refuse_rows


def by_outcome(sheet: Sheet, told: SampleOptions, times: Column) -> tuple[Sheet, SampleOptions]:
    """From columns of failures and of suspensions at each time."""
    failed, left = (find(sheet.columns, getattr(told, role), role) for role in ("failures", "suspensions"))
    cells = [*times.cells, *(cell and type(cell)(f"{cell}+") for cell in times.cells)]
    counts = np.nan_to_num(np.concatenate([_counts(sheet, failed), _counts(sheet, left)]))
    note = f"Took {failed} as the failures at each time, and {left} as the units that left unfailed."
    rows = np.tile(np.arange(len(sheet.rows)), 2)
    told = replace(told, failures=None, suspensions=None)
    return _long(sheet.of_rows(rows, note), told, [times, failed, left], times.name, cells, counts)


def from_nevada(sheet: Sheet, told: SampleOptions) -> tuple[Sheet, SampleOptions]:
    """A row for each shipment, and a column for each period of the calendar, or of age."""
    shipped = find(sheet.columns, str(told.shipped), "shipped")
    place = sheet.columns.index(shipped)
    periods = [each for each in sheet.columns[place + 1 :] if each.words not in ("total", "totals", "sum")]
    if len(periods) < 2:
        raise DataError(f"A Nevada chart has its returns in the columns to the right of {shipped}. Check --shipped.")
    returns, units = np.transpose([_counts(sheet, each) for each in periods]), _counts(sheet, shipped)
    spans, same_period = _spans(returns, sheet.columns[:place], periods)
    if spans is None:
        raise DataError(
            "The returns don't form a staircase, so their ages are in doubt. Give every period a row, write 0 where "
            "none came back, and leave blank only what a shipment has not lived through."
        )
    if same_period and told.rounding is None:
        answers = {"all through it": "nearest", "at its start": "down"}
        raise Question(
            "Returns start in the period in which the units were shipped, so their ages depend on when they left.",
            [Answer(f"they were shipped {words}", {"rounding": way}) for words, way in answers.items()],
        )
    short = 0.5 * (same_period and told.rounding == "nearest")  # of a whole period, that the first one lasted
    returns = np.nan_to_num(returns)
    left = units - returns.sum(axis=1)
    refuse_rows(
        ~(left >= 0), sheet.rows, lambda _: f"more units came back than {shipped} says were shipped. Correct one."
    )
    rows, cells, counts = [], [], []
    for row, (first, last) in enumerate(spans.tolist()):
        ends = [0, *(age - short for age in range(1, last - first + 1))]
        cells += [*(Stored(f"({a:g}, {b:g}]") for a, b in pairwise(ends)), Stored(f"{ends[-1]:g}+")]
        counts += [*returns[row, first:last], left[row]]
        rows += [row] * len(ends)
    note = (
        f"Read a Nevada chart of {counted(len(spans), 'shipment')}. Ages count its periods, and a return in a "
        f"shipment's first one is an age from 0 to {1 - short:g}."
    )
    told = replace(told, shipped=None, rounding=None)
    return _long(sheet.of_rows(np.array(rows), note), told, sheet.columns[place:], "periods", cells, np.array(counts))


def is_staircase(columns: Sequence[Column]) -> bool:
    """Whether these could be the returns of a Nevada chart."""
    if len(columns) < 2 or len(columns[0].cells) < 2 or not all(each.is_whole for each in columns):
        return False
    blank = np.array([list(map(is_missing, each.cells)) for each in columns]).T
    return bool(blank.any()) and _spans(np.where(blank, np.nan, 1), [], columns)[0] is not None


def _spans(returns: Array, labels: Sequence[Column], periods: Sequence[Column]) -> tuple[Array | None, bool]:
    """For each shipment, the columns that it has lived through, and whether the first is the one in which it left."""
    (count, width), heads = returns.shape, [each.header.casefold() for each in periods]
    rows, columns, filled = np.arange(count), np.arange(width), ~np.isnan(returns)
    # By the calendar, and by age.
    choices: list[tuple[Any, Any, bool]] = [(rows, width, False), (0, np.minimum(width, count - rows), False)]
    for label in labels:
        own = np.array([heads.index(cell.casefold()) if cell.casefold() in heads else -1 for cell in label.cells])
        if count > 1 and (own[1:] >= 0).all() and not label.is_numeric:
            same = bool(own[0] >= 0 and filled[rows, own].any())
            choices, filled = [(own + (not same), width, same)], None  # type: ignore[assignment]
    for first, last, same in choices:
        spans = np.transpose(np.broadcast_arrays(np.minimum(first, width), last, rows)[:2])
        lived = (spans[:, :1] <= columns) & (columns < spans[:, 1:])
        # With no labels to go by, a blank for no returns would hide a period that has no row.
        if not np.nan_to_num(returns)[~lived].any() and (filled is None or (filled == lived).all()):
            return spans, same
    return None, False


def _counts(sheet: Sheet, column: Column) -> Array:
    """With NaN for a blank."""
    numbers = plain_numbers(column, sheet, open_ends=True)
    refuse_problems(numbers.problems, np.arange(len(sheet.rows)), sheet.rows)
    return numbers.low


def _long(
    sheet: Sheet, told: SampleOptions, old: Sequence[Column], name: str, cells: Sequence[str], counts: Array
) -> tuple[Sheet, SampleOptions]:
    if told.count or told.status:
        raise DataError("This layout holds its own counts and status. Leave out --count and --status.")
    new = {name: cells, "units": [Stored(f"{each:.17g}") for each in counts]}
    long, (values, units) = sheet.with_columns([each.position for each in old], new)
    return long.of_rows(np.flatnonzero(counts != 0)), replace(told, column=values, count=units)

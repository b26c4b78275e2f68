"""From a source to named columns, with a note on every row that was left out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from untwist.arrays import Array
from untwist.errors import MAX_ROWS, DataError
from untwist.files.cells import TRUTHS, is_missing, is_number, is_spoilt_number
from untwist.files.column import Column
from untwist.files.delimited import split
from untwist.files.header import Row, filled, later_header, locate
from untwist.files.source import Source, check_shape, decode, load
from untwist.files.totals import footer_length
from untwist.files.wording import counted, listing, quote, rows_named
from untwist.files.workbook import is_workbook, sheet_rows

_ROWS_SEARCHED = 200  # for the header: a longer preamble takes --skip


@dataclass
class Layout:
    columns: list[Column]
    rows: Array  # each row's number in the file
    separator: str | None
    decimal: str | None
    notes: list[str]
    advice: str  # to follow any refusal, if the table may start further down


@contextmanager
def advising(advice: str) -> Iterator[None]:
    """A preamble that was taken for the table can cause almost any refusal, so each gets the advice."""
    try:
        yield
    except DataError as error:
        error.args = (f"{error}{advice}",)
        raise


def lay_out(source: Source, sheet: str | int | None, decimal: str | None, skip: int) -> Layout:
    if decimal not in (None, ".", ","):
        raise DataError(f"--decimal is {quote(decimal)}, but it must be '.' or ','.")
    if isinstance(skip, bool) or not isinstance(skip, int | np.integer) or not 0 <= skip <= MAX_ROWS:
        raise DataError(f"--skip is {quote(skip)}, but it must be a whole number of lines, from 0 to {MAX_ROWS:,}.")
    content = load(source)
    notes = [f"Skipped the first {counted(skip, 'row')}, as asked."] if skip else []
    if isinstance(content, bytes) and is_workbook(content):
        every, separator = sheet_rows(content, sheet, skip, notes), None
    elif sheet is not None:
        raise DataError("The file is not a workbook, so it has no sheets. Leave out --sheet.")
    else:
        every, separator = split(decode(content), skip, decimal, notes)
    numbers = [number for number, row in enumerate(every, 1) if any(row)]
    if not numbers and skip:
        raise DataError(f"The file has nothing below row {skip:,}. Check --skip.")
    if not numbers:
        raise DataError("The file is empty. Check that it was saved or exported in full.")
    header, rows, numbers = _trim([every[number - 1] for number in numbers], numbers, notes)
    if header is None and len(rows) == 1 and len(filled(rows[0])) > 2 and all(map(is_number, filled(rows[0]))):
        notes.append(f"Read row {numbers[0]} as a list of values.")
        cells = rows[0][: _reach(rows[0])]
        return Layout([Column("", 1, cells)], np.full(len(cells), numbers[0]), separator, decimal, notes, "")
    advice = ""
    if (later := later_header(rows[:_ROWS_SEARCHED])) is not None:
        advice = f" If row {numbers[later]} names the columns, pass --skip {numbers[later] - 1}."
    elif header is None and len({len(filled(row)) for row in rows[:_ROWS_SEARCHED]}) > 1:
        advice = " If the table starts further down, pass --skip with the number of lines above it."
    with advising(advice):
        columns = _columns(header, rows, numbers, separator)
    return Layout(columns, np.array(numbers), separator if len(columns) > 1 else None, decimal, notes, advice)


def _trim(rows: list[Row], numbers: list[int], notes: list[str]) -> tuple[Row | None, list[Row], list[int]]:
    """Set the header aside, and drop what lies above and below the data."""
    at, first = locate(rows[:_ROWS_SEARCHED], numbers)
    cells = (cell for row in rows[first:] for cell in row)
    has_values = any(is_number(cell) or is_spoilt_number(cell) or cell.casefold() in TRUTHS for cell in cells)
    if not (has_values or any(map(_may_be_outcomes, zip_longest(*rows[first:], fillvalue="")))):
        raise DataError(
            f"There are no rows of numbers under {listing(filled(rows[0]))}. "
            "Check the export, and save it as CSV in UTF-8 or as xlsx."
        )
    end = len(rows) - footer_length([] if at is None else rows[at], rows[first:], numbers[first:])
    for start, stop, what in (
        (0, first if at is None else at, "above the table"),
        (first if at is None else at + 1, first, "under the header, as units"),
        (end, len(rows), "below the data, as totals or footnotes"),
    ):
        if start < stop:
            texts = listing(filled(row)[0] for row in rows[start:stop])
            notes.append(f"Skipped {rows_named(numbers[start:stop])} {what}: {texts}.")
    if at is None:
        notes.append("Found no header, so the columns go by position.")
    top = first if at is None else at
    if numbers[end - 1] - numbers[top] >= end - top:
        empty = np.setdiff1d(np.arange(numbers[top], numbers[end - 1]), numbers[top:end], assume_unique=True).tolist()
        notes.append(f"Skipped {counted(len(empty), 'empty row')}: {listing(empty)}.")
    return None if at is None else rows[at], rows[first:end], numbers[first:end]


def _may_be_outcomes(cells: Sequence[str]) -> bool:
    """Two words, and perhaps a stray third that is to be refused by name, which come again and again."""
    words = {cell.casefold() for cell in cells if not is_missing(cell)}
    return 0 < len(words) <= 3 and len(words) < len(cells) and "".join(words).isprintable()


def _reach(row: Row) -> int:
    return max(position for position, cell in enumerate(row, 1) if cell)


def _columns(header: Row | None, rows: list[Row], numbers: list[int], separator: str | None) -> list[Column]:
    lengths = Counter(map(len, rows))
    check_shape(len(rows), max(lengths))
    cells = [[row[i] if i < len(row) else "" for row in rows] for i in range(max(lengths))]
    if header and set(lengths) == {len(header) + 1} and Column("", 1, cells[0]).is_row_number:
        header = ["", *header]  # R writes no name over its row names
    width = len(header) if header else lengths.most_common(1)[0][0]
    if set(lengths) != {width}:
        for row, number in zip(rows, numbers, strict=True):
            # Between spaces a short row can't show which of its cells is missing.
            if any(row[width:]) or (separator == " " and len(row) < width):
                raise DataError(
                    f"Row {number} has {counted(_reach(row), 'cell')} ({listing(filled(row))}), but the table has "
                    f"{counted(width, 'column')}. Name every column, and quote any cell that holds the separator."
                )
    columns = [
        Column(name or "", position, column or [""] * len(rows))
        for position, (name, column) in enumerate(zip_longest(header or [], cells), 1)
    ]
    return [column for column in columns if column.header or any(column.cells)]

"""A file as named columns, with a note on every row that was left out. It knows nothing of statistics."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import numpy as np

from untwist.arrays import Array
from untwist.errors import MAX_ROWS, Answer, DataError, Question
from untwist.files.cells import TRUTHS, is_date, is_duration, is_missing, is_number, is_spoilt_number
from untwist.files.column import Column
from untwist.files.delimited import split
from untwist.files.header import Row, filled, later_header, locate
from untwist.files.options import SheetOptions
from untwist.files.source import Source, check_shape, decode, load
from untwist.files.totals import footer_length
from untwist.files.wording import counted, listing, rows_named
from untwist.files.workbook import is_workbook, sheet_rows

_ROWS_SEARCHED = 200  # for the header: a longer preamble takes --skip


@dataclass(frozen=True)
class Sheet:
    columns: list[Column]
    rows: Array  # each row's number in the file
    separator: str | None
    decimal: str | None
    notes: list[str]
    elsewhere: Sequence[Answer] = ()  # other places at which the table may start
    stacked: str | None = None  # the column that says from which of several each value came
    outside: Mapping[int, Row] = field(default_factory=dict)  # by number: titles, units and totals
    chosen_by: Sequence[str] = ()  # the columns on which rows had to meet a condition

    def of_rows(self, places: Array, *notes: str) -> Sheet:
        """Some of its rows, any of them more than once."""
        chosen = places.tolist()
        columns = [replace(column, cells=[column.cells[i] for i in chosen]) for column in self.columns]
        return replace(self, columns=columns, rows=self.rows[places], notes=[*self.notes, *notes])

    def without_rows(self, dropped: Array, why: str) -> Sheet:
        numbers = np.unique(self.rows[dropped]).tolist()
        if dropped.all():
            raise DataError(f"No row is left after leaving out those {why}. Check that against the file.")
        note = f"Left out {counted(int(dropped.sum()), 'row')} {why}" + f": {listing(numbers)}" * bool(numbers)
        return self.of_rows(np.flatnonzero(~dropped), f"{note}.")

    def with_columns(self, old: Sequence[int], new: dict[str, Sequence[str]]) -> tuple[Sheet, list[str]]:
        """In place of those at some positions. Return their names too, which are changed if they are taken."""
        columns, last = [each for each in self.columns if each.position not in old], self.columns[-1].position
        for position, (name, cells) in enumerate(new.items(), last + 1):
            while any(name.casefold() == each.name.casefold() for each in columns):
                name += "_"
            columns.append(Column(name, position, cells))
        return replace(self, columns=columns), [each.name for each in columns[-len(new) :]]

    @contextmanager
    def doubting_its_start(self) -> Iterator[None]:
        """A preamble that was taken for the table can cause almost any refusal."""
        try:
            yield
        except DataError as error:
            if not self.elsewhere:
                raise
            own = error if isinstance(error, Question) else Question(str(error), [])
            raise Question(own.doubt, [*self.elsewhere, *own.answers], own.column) from None


def open_sheet(source: Source, told: SheetOptions, named: Collection[str] = ()) -> Sheet:
    """A row that could be data is the header, if it holds all the columns that the user has `named`."""
    if not 0 <= (skip := told.skip) <= MAX_ROWS:
        raise DataError(f"--skip is {skip}, but it must be a whole number of lines, from 0 to {MAX_ROWS:,}.")
    content = load(source)
    notes = [f"Skipped the first {counted(skip, 'row')}, as asked."] if skip else []
    if isinstance(content, bytes) and is_workbook(content):
        every, separator = sheet_rows(content, told.sheet, skip, notes), None
    elif told.sheet is not None:
        raise DataError("The file is not a workbook, so it has no sheets. Leave out --sheet.")
    else:
        every, separator = split(decode(content, told.encoding), skip, told.decimal, notes)
    numbers = [number for number, row in enumerate(every, 1) if any(row)]
    if not numbers and skip:
        raise DataError(f"The file has nothing below row {skip:,}. Check --skip.")
    if not numbers:
        raise DataError("The file is empty. Check that it was saved or exported in full.")
    header, rows, inside = _trim([every[number - 1] for number in numbers], numbers, told.header, named, notes)
    around = (number for number in numbers if not inside[0] <= number <= inside[-1])
    outside, numbers = {number: every[number - 1] for number in around if every[number - 1] is not header}, inside
    if header is None and len(rows) == 1 and len(filled(rows[0])) > 2 and all(map(is_number, filled(rows[0]))):
        notes.append(f"Read row {numbers[0]} as a list of values.")
        cells = rows[0][: _reach(rows[0])]
        return Sheet([Column("", 1, cells)], np.full(len(cells), numbers[0]), separator, told.decimal, notes)
    later, elsewhere = later_header(rows[:_ROWS_SEARCHED], headless=header is None), []
    if later is not None and told.header is None:
        options = ({"skip": numbers[later] - 1} if numbers[later] > 1 else {}) | ({} if later else {"header": "yes"})
        elsewhere = [Answer(f"row {numbers[later]} names the columns", options)]
    sheet = Sheet([], np.array(numbers), separator, told.decimal, notes, elsewhere, outside=outside)
    with sheet.doubting_its_start():
        columns = _columns(header, rows, numbers, separator)
    return replace(sheet, columns=columns, separator=separator if len(columns) > 1 else None)


def _trim(
    rows: list[Row], numbers: list[int], stated: str | None, named: Collection[str], notes: list[str]
) -> tuple[Row | None, list[Row], list[int]]:
    """Set the header aside, and drop what lies above and below the data."""
    at, first = {"yes": (0, 1), "no": (None, 0)}.get(str(stated)) or locate(rows[:_ROWS_SEARCHED], numbers)
    wanted = {name.casefold() for name in named if not is_number(name)}
    if at is None and stated is None and wanted and wanted <= {cell.casefold() for cell in rows[first]}:
        at, first = first, first + 1
    cells = (cell for row in rows[first:] for cell in row)
    has_values = any(
        is_number(cell) or is_spoilt_number(cell) or is_date(cell) or is_duration(cell) or cell.casefold() in TRUTHS
        for cell in cells
    )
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

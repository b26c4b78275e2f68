"""A whole file, for analyses that need more than one column."""

from __future__ import annotations

from typing import Any

import numpy as np

from untwist.arrays import Array
from untwist.files.cells import is_missing
from untwist.files.column import find
from untwist.files.layout import Layout, lay_out
from untwist.files.numbers import plain_numbers, refuse_problems
from untwist.files.options import Name, Names, Options, several
from untwist.files.reading import Reader, Reading
from untwist.files.source import Source
from untwist.files.wording import quote
from untwist.sample.columns import refuse_rows


class Table:
    """The columns of a file.

    Attributes
    ----------
    names
        The columns' names. One with no header is "column 3", by its position.
    rows
        Each row's number in the file.
    notes
        Sentences that say what was skipped, and how the numbers of the columns read so far were taken.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.names = tuple(column.name for column in layout.columns)
        self.rows = layout.rows
        self.notes = tuple(layout.notes)

    def column(self, name: Name) -> Array:
        """Floats if the column is mostly numbers, and otherwise texts. A missing or stray cell is an error."""
        column = find(self._layout.columns, name)
        if column.is_numeric:
            numbers = plain_numbers(column, self._layout)
            refuse_problems(numbers.problems, np.arange(len(self.rows)), self.rows)
            self.notes = tuple(dict.fromkeys([*self.notes, *numbers.notes]))
            return numbers.low
        missing = set(filter(is_missing, column.distinct))
        refuse_rows(
            np.array([cell in missing for cell in column.cells]),
            self.rows,
            lambda i: f"in {column}, {quote(column.cells[i])} is a missing value. Fill it in or remove the row.",
        )
        # Fixed-width texts would give every row the room of the longest.
        return np.array(column.cells, dtype=str if max(map(len, column.distinct)) <= 64 else object)

    __getitem__ = column

    def sample(self, column: Name | None = None, *, predictors: Names = (), **options: Any) -> Reading:
        """The response, with the options of `read`. A predictor is never taken for a status, a count or an entry.

        Rows with a count of 0 are left out: `np.isin(table.rows, sample.rows)` marks those that remain.
        """
        reserved = [find(self._layout.columns, name) for name in several(predictors)]
        return Reader(self._layout, Options(column, **options), reserved).read()


def read_table(source: Source, *, sheet: str | int | None = None, decimal: str | None = None) -> Table:
    """Read all the columns of a file. The arguments are those of `read`."""
    return Table(lay_out(source, sheet, decimal))

"""A whole file, for analyses that need more than one column."""

from __future__ import annotations

from typing import Unpack

import numpy as np

from untwist.arrays import Array
from untwist.files.cells import is_missing
from untwist.files.column import Column, find
from untwist.files.layout import Layout, advising, lay_out
from untwist.files.numbers import plain_numbers, refuse_problems
from untwist.files.options import Name, Names, Options, RoleKeywords, several
from untwist.files.reading import Reader, Reading
from untwist.files.source import Source
from untwist.files.wording import quote
from untwist.sample.columns import refuse_rows

_WIDEST = 64  # characters: beyond that, fixed-width texts would give every row the room of the longest


class FileTable:
    """The columns of a file, as `read_table` returns them.

    Attributes
    ----------
    names
        The columns' names. One with no header is "column 3", by its position.
    rows
        Each row's number in the file.
    notes
        Sentences that say what was skipped, and how the numbers of the columns read so far were taken.

    Examples
    --------
    >>> import io
    >>> table = read_table(io.StringIO("dose,hours\\n1,90\\n2,64\\n"))
    >>> table.names, table.rows.tolist()
    (('dose', 'hours'), [2, 3])
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.names = tuple(column.name for column in layout.columns)
        self.rows = layout.rows
        self.notes = tuple(layout.notes)

    def column(self, name: Name) -> Array:
        """One column, which `table[name]` gives too. A missing or stray cell is an error.

        Parameters
        ----------
        name
            Its name in any letter case, or its position from 1.

        Returns
        -------
        numpy.ndarray
            Floats if the column is mostly numbers, and otherwise texts.

        Examples
        --------
        >>> import io
        >>> read_table(io.StringIO("dose;oil\\n1,5;a\\n2;b\\n")).column("dose").tolist()
        [1.5, 2.0]
        """
        with advising(self._layout.advice):
            return self._array(find(self._layout.columns, name))

    __getitem__ = column

    def _array(self, column: Column) -> Array:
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
        self.notes = tuple(dict.fromkeys([*self.notes, *column.spelling_notes]))
        return np.array(column.cells, dtype=str if max(map(len, column.distinct)) <= _WIDEST else object)

    def sample(self, column: Name | None = None, *, predictors: Names = (), **options: Unpack[RoleKeywords]) -> Reading:
        """The response, with its censoring and counts.

        Parameters
        ----------
        predictors
            Columns that are never to be taken for a status, a count or an entry.
        column, **options
            As for `read`.

        Returns
        -------
        Reading
            It may lack rows, such as those with a count of 0: `sample.kept` marks the rest.

        Examples
        --------
        >>> import io
        >>> table = read_table(io.StringIO("dose,hours\\n1,90+\\n2,64\\n"))
        >>> table.sample("hours", predictors=["dose"]).tally()
        '1 observed, 1 right-censored'
        """
        with advising(self._layout.advice):
            reserved = [find(self._layout.columns, name) for name in several(predictors)]
            return Reader(self._layout, Options(column, **options), reserved).read()


def read_table(
    source: Source, *, sheet: str | int | None = None, decimal: str | None = None, skip: int = 0
) -> FileTable:
    """Read all the columns of a file, for a regression.

    Parameters
    ----------
    source, sheet, decimal, skip
        As for `read`.

    Returns
    -------
    FileTable
        Its cells become numbers, and are checked, when their column is asked for.

    Examples
    --------
    >>> import io
    >>> read_table(io.StringIO("Rig,2,May\\ndose,hours\\n1,90\\n2,64\\n"), skip=1)["hours"].tolist()
    [90.0, 64.0]
    """
    return FileTable(lay_out(source, sheet, decimal, skip))

"""A whole file, for analyses that need more than one column."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError, answerable_by
from untwist.files.column import Column, find
from untwist.files.numbers import plain_numbers, refuse_problems
from untwist.files.options import Purpose, SampleOptions, SheetOptions
from untwist.files.reading import Reader, Reading
from untwist.files.selection import selected
from untwist.files.sheet import Sheet
from untwist.files.source import Source

Name = str | int

_OF_OTHER_ROWS = {"drop_missing", "failures", "suspensions", "shipped"}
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

    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self.rows, self.notes = sheet, sheet.rows, tuple(sheet.notes)
        self.names = tuple(column.name for column in sheet.columns)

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
        with self._sheet.doubting_its_start():
            if not (column := find(self._sheet.columns, name)).is_numeric:
                return self._texts(column)
            numbers = plain_numbers(column, self._sheet)
            refuse_problems(numbers.problems, np.arange(len(self.rows)), self.rows)
        self.notes = tuple(dict.fromkeys([*self.notes, *numbers.notes]))
        return numbers.low

    __getitem__ = column

    def labels(self, name: Name) -> Array:
        """One column as labels. They are numbers only if that merges none, as it would 1.1 and 1.10.

        Parameters
        ----------
        name
            As for `column`.

        Returns
        -------
        numpy.ndarray

        Examples
        --------
        >>> import io
        >>> read_table(io.StringIO("lot,x\\n1.1,5\\n1.10,7\\n")).labels("lot").tolist()
        ['1.1', '1.10']
        """
        column = find(self._sheet.columns, name)
        numbers = plain_numbers(column, self._sheet) if column.is_numeric else None
        if numbers and not numbers.problems and len(np.unique(numbers.low)) == len(column.distinct):
            return numbers.low
        return self._texts(column)

    def _texts(self, column: Column) -> Array:
        column.refuse_missing(self.rows, np.arange(len(self.rows)))
        self.notes = tuple(dict.fromkeys([*self.notes, *column.spelling_notes]))
        return np.array(column.cells, dtype=str if max(map(len, column.distinct)) <= _WIDEST else object)

    def sample(
        self, column: Name | None = None, *, predictors: Name | Iterable[Name] = (), **options: object
    ) -> Reading:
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
        told = SampleOptions(column=column, **options)  # type: ignore[arg-type]
        taken = [str(name) for name in ([predictors] if isinstance(predictors, str | int) else predictors)]
        usable = told.declared().keys() - SheetOptions.declared().keys() - _OF_OTHER_ROWS
        if refused := told.changed().keys() - usable:
            raise DataError(f"{min(refused)} would change the table's rows. Pass it to read_table, or use read.")
        with answerable_by(usable):
            return Reader(self._sheet, told, Purpose(taken=taken)).read()


def read_table(source: Source, **options: object) -> FileTable:
    """Read all the columns of a file, for a regression.

    Parameters
    ----------
    source
        As for `read`.
    **options
        `sheet`, `encoding`, `decimal`, `skip`, `header`, `where` and `stack`, as for `read`.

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
    return FileTable(selected(source, SheetOptions(**options)))  # type: ignore[arg-type]

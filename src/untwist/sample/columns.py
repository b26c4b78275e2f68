"""Lists, arrays and data-frame columns, as checked arrays whose errors name a row."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sized
from itertools import islice, pairwise
from typing import Any

import numpy as np

from untwist.arrays import Array
from untwist.errors import MAX_ROWS, DataError

_MISSING = ("nan", "NaN", "<NA>", "NaT")  # as NumPy, Decimal and pandas write it


def refuse_rows(bad: Array, rows: Array | None, describe: Callable[[int], str]) -> None:
    """Raise for the first bad row, if any. Rows count from 1 unless they have numbers of their own."""
    if bad.any():
        found = np.flatnonzero(bad.reshape(len(bad), -1).any(axis=1))
        first = int(found[0])
        others = f" ({len(found):,} rows are like this.)" if len(found) > 1 else ""
        error = DataError(f"Row {first + 1 if rows is None else rows[first]}: {describe(first)}{others}")
        error.rows = () if rows is None else rows[found].tolist()
        raise error


def within_limit(column: Any, name: str) -> Any:
    """Refuse too long a column before copying it. An iterator becomes a list."""
    if isinstance(column, Iterator):
        column = list(islice(column, MAX_ROWS + 1))
    if isinstance(column, Sized) and getattr(column, "ndim", None) != 0 and len(column) > MAX_ROWS:
        raise DataError(f"{name} has too many rows: the limit is {MAX_ROWS:,}. Group them with counts.")
    return column


def shared_index(**columns: object) -> Any:
    """The pandas index of those columns that have one. Rows meet by position, so two indexes must be the same."""
    indexes = {name: index for name, column in columns.items() if (index := _index_of(column)) is not None}
    for (name, index), (other, its_index) in pairwise(indexes.items()):
        if len(index) == len(its_index) and not index.equals(its_index):
            raise DataError(
                f"{name} and {other} have different pandas indexes, so their rows may not belong together. Take both "
                "from one data frame, or pass .to_numpy() to pair them by position."
            )
    return next(iter(indexes.values()), None)


def check_paired(responses: object, count: int, column: object, length: int, name: str) -> None:
    """Refuse a column of `length` rows that may not be those of the `count` responses."""
    if length != count:
        raise DataError(f"There are {count} responses, but {length} rows of {name}. Give one for each.")
    shared_index(**{"The response": responses, name: column})


def column_names(table: object, fitted: list[Any] | None = None) -> list[Any] | None:
    """The names in a data frame. Columns meet by position, so they must be those that were `fitted`, in order."""
    names = list(table.columns) if hasattr(table, "columns") else None
    if names and fitted and names != fitted:
        raise DataError(f"The columns are {names}, but those fitted were {fitted}. Pass the same, in that order.")
    return names


def _index_of(column: object) -> Any:
    index = getattr(column, "index", None)
    return index if hasattr(index, "equals") else None  # a list's index is a method


def as_cells(column: Any, name: str) -> Array:
    """An array of any kind, in which a masked entry is missing."""
    if hasattr(getattr(column, "dtype", None), "ordered"):  # a pandas categorical, whose levels keep their types
        column = column.astype(object)
    try:
        cells = np.asarray(_unmasked(column))
    except ValueError as error:
        raise DataError(f"The rows of {name} differ in length. Give every row the same shape.") from error
    return np.where(is_missing(cells), np.array(None), cells) if cells.dtype == object else cells


def _unmasked(value: Any) -> Any:
    """NumPy drops a mask when it converts, and shows the values that lay under it."""
    if isinstance(value, list | tuple):
        nested = any(issubclass(kind, list | tuple | np.ma.MaskedArray) for kind in set(map(type, value)))
        return [_unmasked(item) for item in value] if nested else value
    if not np.ma.is_masked(value) or not np.ma.isMaskedArray(value):
        return value
    blank = np.nan if value.dtype.kind in "biufc" else value.dtype.type("NaT") if value.dtype.kind in "mM" else None
    return np.where(value.mask, np.array(blank), value.data)[()]


def is_missing(cells: Array) -> Array:
    """None, NaN, NaT, pandas' NA and NumPy's masked."""
    if cells.dtype.kind in "biufcmM":
        return np.isnan(cells)
    found = [cell is None or cell is np.ma.masked or str(cell) in _MISSING for cell in cells.flat]
    return np.array(found, dtype=bool).reshape(cells.shape)


def refuse_missing(cells: Array, name: str, rows: Array | None) -> None:
    """Among categories, a blank is missing too."""
    missing = is_missing(cells)
    if cells.dtype.kind in "OU":
        missing |= np.reshape([isinstance(cell, str) and not cell.strip() for cell in cells.flat], cells.shape) > 0
    refuse_rows(missing, rows, lambda _: f"{name} is missing. Fill it in or remove the row.")


def as_numbers(column: Any, name: str, rows: Array | None = None, length: int | None = None) -> Array:
    """Copy a column to floats. A missing cell becomes NaN, for the caller to refuse or to read as an open end."""
    if isinstance(column, str | bytes | Mapping | set):
        raise DataError(f"{name} is a {type(column).__name__}. Pass a list or an array, or read a file with ut.read.")
    cells = np.atleast_1d(as_cells(within_limit(column, name), name))
    if cells.dtype.kind in "cmM":
        raise DataError(f"{name} holds {cells.dtype} values. Convert them to plain numbers, such as hours or days.")
    if cells.dtype.kind in "biuf":
        values = cells.astype(float)
    else:
        values = np.array([_number(cell) for cell in cells.flat], dtype=float).reshape(cells.shape)
        hint = " For censoring marks such as 13+, use ut.Sample.parse." if name == "values" else ""
        hint = " From a table, pass only the columns of numbers that you mean." if cells.shape[1:] > (1,) else hint
        refuse_rows(
            np.isnan(values) & ~is_missing(cells),
            rows,
            lambda i: f"{str(cells[i])[:40]!r} in {name} is not a number. Correct it.{hint}",
        )
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if length is not None and values.shape != (length,):
        raise DataError(f"{name} has shape {values.shape}, but there are {length} values. Give one for each value.")
    return values


def as_flags(column: Any, name: str, rows: Array | None, length: int) -> Array:
    """Read a column of true and false, or 1 and 0. Any other code is refused, because it could mean either."""
    if column is None:
        return np.zeros(length, dtype=bool)
    codes = as_numbers(column, name, rows, length)
    refuse_rows(
        (codes != 0) & (codes != 1),
        rows,
        lambda i: (
            f"{name} is {codes[i]:g}, which is neither true nor false. "
            f"Say which code is a failure and which is censored, as in {name}=(status == 1)."
        ),
    )
    return codes == 1


def _number(cell: Any) -> float:
    try:
        return np.nan if isinstance(cell, np.datetime64 | np.timedelta64) else float(cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan

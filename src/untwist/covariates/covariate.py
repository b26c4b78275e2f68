"""A column that a formula uses: numbers, or categories."""

from __future__ import annotations

import numbers
import os
from collections.abc import Hashable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError, require
from untwist.sample.columns import as_cells, as_numbers, refuse_missing, refuse_rows, shared_index, within_limit

LEVELS_SHOWN = 10  # in an error: enough to spot a misspelling, and still one line


class Covariate:
    """How a column was read, so that a new value is read in the same way."""

    def __init__(self, name: str, column: Any, cells: Array) -> None:
        self.name, self.is_flag = name, holds(cells, bool | np.bool_)
        self.ordered = getattr(getattr(column, "dtype", None), "ordered", True)
        self.declared = declared_levels(column) is not None
        self.levels = levels_of(column, cells) if self.declared or not holds_numbers(cells) else None

    def series(self, cells: Array, rows: Array | None) -> Any:
        pandas = require("pandas", "formula")
        if self.levels is None:
            values = as_numbers(cells, self.name, rows)
            self._refuse(~np.isfinite(values), rows, "missing or infinite. Fill it in or remove the row")
            self._refuse(self.is_flag & (values != 0) & (values != 1), rows, "neither true nor false. Choose one")
            values.flags.writeable = False  # log(x, z) would write into z
            return pandas.Series(values, copy=False)
        codes = level_codes(cells, self.levels, self.name, rows)
        series = pandas.Series(pandas.Categorical.from_codes(codes, self.levels, self.ordered))
        return series if self.declared else series.astype(object)

    def _refuse(self, bad: Array, rows: Array | None, problem: str) -> None:
        refuse_rows(bad, rows, lambda _: f"{self.name!r} is {problem}.")


def line_numbers(table: Any) -> Array | None:
    """The numbers by which errors name the rows of a table that was read from a file."""
    rows = getattr(table, "rows", None)
    return rows if isinstance(rows, np.ndarray) else None


def look_up(table: Any, name: str, as_labels: bool = False) -> Any:
    """In a file, labels such as 1.1 and 1.10 differ though their numbers don't."""
    if isinstance(table, str | os.PathLike):
        raise DataError(f"The table is {str(table)[:80]!r}. To read a file, use untwist.files.read_table.")
    try:
        return within_limit(table.labels(name) if as_labels and line_numbers(table) is not None else table[name], name)
    except DataError:
        raise
    except Exception as error:
        raise DataError(
            f"The table has no column {name!r}. Check the spelling. A name with spaces needs `backticks`."
        ) from error


def read_columns(
    table: Any, names: Sequence[str], labels: Sequence[str] = ()
) -> tuple[dict[str, Any], dict[str, Array], Any]:
    """The named columns as they are, their cells, and their pandas index if they have one."""
    columns = {name: look_up(table, name, name in labels) for name in names}
    cells = {name: _cells(column, name, line_numbers(table)) for name, column in columns.items()}
    if len({len(each) for each in cells.values()}) > 1:
        lengths = ", ".join(f"{name!r} has {len(each)}" for name, each in cells.items())
        raise DataError(f"The columns have different lengths: {lengths}. Give each a value in every row.")
    return columns, cells, shared_index(**columns)


def _cells(column: Any, name: str, rows: Array | None) -> Array:
    cells = as_cells(column, name)
    cells = cells[:, 0] if cells.shape[1:] == (1,) else cells
    if cells.ndim != 1 or not len(cells):
        raise DataError(f"{name!r} has shape {cells.shape}. Pass one column, with a value in every row.")
    refuse_missing(cells, repr(name), rows)
    written = np.array(column, dtype=object) if isinstance(column, list | tuple) else cells  # 1 beside "a" is not "1"
    if declared_levels(column) is None and not (holds_numbers(cells) or holds(written, str | bytes)):
        as_numbers(cells, repr(name), rows)  # it names the first cell that is not a number
        raise DataError(f"{name!r} mixes numbers and text. Convert it to one or the other.")
    return cells


def holds(cells: Array, kind: Any) -> bool:
    types = set(map(type, cells.flat)) if cells.dtype == object else {cells.dtype.type}
    return all(issubclass(each, kind) and each is not np.timedelta64 for each in types)  # NumPy calls that an integer


def holds_numbers(cells: Array) -> bool:
    return holds(cells, numbers.Real | Decimal | np.bool_)


def declared_levels(column: Any) -> list[Any] | None:
    """Those of a pandas categorical or a polars enum."""
    dtype: Any = getattr(column, "dtype", None)
    return list(dtype.categories) if hasattr(dtype, "ordered") or type(dtype).__name__ == "Enum" else None


def levels_of(column: Any, cells: Array) -> list[Any]:
    """The levels that occur, in the order declared or else sorted."""
    seen = set(cells.tolist())
    return [level for level in declared_levels(column) or sorted(seen) if level in seen]


def level_codes(cells: Array, levels: Sequence[Any], name: str, rows: Array | None) -> Array:
    """The position of each cell among the levels. Equal numbers match, whatever their types."""
    refuse_missing(cells, repr(name), rows)
    positions, values = {level: i for i, level in enumerate(levels)}, cells.tolist()
    codes = np.array([positions.get(value, -1) if isinstance(value, Hashable) else -1 for value in values])
    shown = ", ".join(repr(tidy(level)) for level in levels[:LEVELS_SHOWN]) + ", ..." * (len(levels) > LEVELS_SHOWN)
    refuse_rows(codes < 0, rows, lambda i: f"{name!r} is {tidy(values[i])!r}. Choose one of its categories: {shown}.")
    return codes


def tidy(level: Any) -> Any:
    """A whole number is written 2, not 2.0."""
    return int(level) if isinstance(level, float | Decimal) and float(level).is_integer() else level

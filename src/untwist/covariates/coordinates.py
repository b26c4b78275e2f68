"""Covariates that are plain numbers: the x of a curve, or the points of a classifier."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from untwist.arrays import Array
from untwist.covariates.rowwise import is_rowwise
from untwist.errors import MAX_ROWS, DataError
from untwist.sample.columns import as_numbers, column_names, refuse_rows
from untwist.sample.points import as_array, check_size


class Coordinates:
    """The fitted rows of x, and new points in the same form. `function` is the user's own that will take them."""

    def __init__(self, x: Any, name: str, function: Callable[[Array], Array], role: str) -> None:
        self.name, self.function, self.role, self.columns = name, function, role, column_names(x)
        values = as_numbers(x, name)
        if not values.size or values.ndim > 2:
            raise DataError(f"{name} has shape {values.shape}. Give a number, or a row of them, for each response.")
        self.rows = self._checked(values.reshape(len(values), -1))

    def at(self, values: Mapping[str, Any]) -> Array:
        """Points with their coordinates on a last axis."""
        width = self.rows.shape[1]
        column_names(values["x"], self.columns)
        cells = as_array(values["x"], "x", MAX_ROWS)
        if width > 1 and cells.shape[-1:] != (width,):
            raise DataError(
                f"The points have shape {cells.shape}, but each needs {width} coordinates on the last axis."
            )
        check_size(cells.size // width, "the grid")
        shape = cells.shape[:-1] if width > 1 or cells.shape[1:] == (1,) else cells.shape
        return self._checked(as_numbers(cells.ravel(), "x").reshape(-1, width)).reshape(*shape, width)

    def _checked(self, rows: Array) -> Array:
        """The function is called on parts of the data and on grids, so no row may depend on its company."""
        refuse_rows(
            ~np.isfinite(rows), None, lambda _: f"{self.name} is missing or infinite. Fill it in or remove the row."
        )
        if not is_rowwise(lambda some: self.function(rows[some]), self.function(rows)):
            raise DataError(
                f"The {self.role} function gives a row another value alone than among the others. Work out anything "
                "such as x.mean() beforehand, and use that number in it."
            )
        return rows

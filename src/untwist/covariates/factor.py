"""One factor of a formula as columns of numbers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from untwist.arrays import Array
from untwist.covariates.calculation import Calculation, Learner
from untwist.covariates.covariate import declared_levels, holds_numbers, level_codes, levels_of, tidy
from untwist.covariates.functions import C, functions
from untwist.covariates.rowwise import is_rowwise
from untwist.covariates.terms import MOST_TERMS
from untwist.errors import DataError, require
from untwist.sample.columns import as_cells, as_numbers, refuse_missing, refuse_rows

EXACT_INTEGERS = 2.0**53  # beyond it, different serial numbers become one float


class Factor:
    """An expression, with all that it learned from the fitted rows.

    Attributes
    ----------
    fitted
        The values of those rows: the position of each one's level, or else a row of numbers.
    labels
        What follows the factor's name in the name of each of its columns.
    contrasts
        If the columns add up to the intercept, the labels and the coding of those that are used beside it.
    """

    def __init__(self, expression: Calculation, columns: Mapping[str, Any], rows: Array | None) -> None:
        self.expression, self.name, self.learner = expression, str(expression), Learner(expression)
        self.levels: list[Any] | None = None
        self.contrasts: tuple[list[str], Array] | None = None
        value = self.learner(columns, functions())
        cells = self._cells(value, columns)
        if isinstance(value, C) or declared_levels(value) is not None or not holds_numbers(cells):
            refuse_missing(cells, repr(self.name), rows)
            self._learn_levels(value if isinstance(value, C) else C(value), cells)
        else:
            self._learn_labels(value, cells)
        self.fitted = self._coded(cells, rows)
        self.rowwise = self._is_rowwise(columns, self.fitted)

    def at(self, columns: Mapping[str, Any]) -> Array:
        """The values of new points, like `fitted`."""
        if not self.rowwise or not self._is_rowwise(columns, values := self._values(columns)):
            raise DataError(
                f"{self.name} gives a row another value alone than among the others, so it has none at a new point. "
                "Make it a column of the table."
            )
        return values

    def columns(self, values: Array, reduced: bool) -> Array:
        coding = self.contrasts[1] if reduced and self.contrasts else np.eye(len(self.labels))
        return values @ coding if self.levels is None else coding[values]

    def suffixes(self, reduced: bool) -> list[str]:
        return self.contrasts[0] if reduced and self.contrasts else self.labels

    def _values(self, columns: Mapping[str, Any]) -> Array:
        return self._coded(self._cells(self.learner(columns, functions()), columns), None)

    def _is_rowwise(self, columns: Mapping[str, Any], values: Array) -> bool:
        def of_rows(rows: Array) -> Array:
            return self._values({name: columns[name].take(rows).reset_index(drop=True) for name in used})

        used = self.expression.variables
        return self.expression.is_column or is_rowwise(of_rows, values)

    def _cells(self, value: Any, columns: Mapping[str, Any]) -> Array:
        value = value.data if isinstance(value, C) else value
        cells = as_cells(np.column_stack(list(value.values())) if isinstance(value, dict) else value, self.name)
        if cells.ndim > 2 or not cells.size or cells.shape[:1] != columns[self.expression.variables[0]].shape:
            raise DataError(f"{self.name} has shape {cells.shape}, but must give a value for each row. Correct it.")
        return cells

    def _coded(self, cells: Array, rows: Array | None) -> Array:
        if self.levels is not None:
            return level_codes(cells, self.levels, self.name, rows)
        values = as_numbers(cells, self.name, rows).reshape(len(cells), -1)
        refuse_rows(
            ~np.isfinite(values),
            rows,
            lambda _: f"{self.name!r} is not a finite number. Correct the row or the formula.",
        )
        return values

    def _learn_labels(self, value: Any, cells: Array) -> None:
        about = getattr(value, "__formulaic_metadata__", None)
        fields = list(value) if isinstance(value, dict) else getattr(about, "column_names", None)
        self.labels = [""] if cells.ndim == 1 else [f"[{field}]" for field in fields or range(cells.shape[1])]
        if getattr(about, "spans_intercept", False):
            self.contrasts = self.labels[1:], np.eye(len(self.labels))[:, 1:]

    def _learn_levels(self, marked: C, cells: Array) -> None:
        try:
            found = levels_of(marked.data, cells) if marked.levels is None else marked.levels
            self.levels = levels = [tidy(level) for level in found]
        except TypeError as error:
            raise DataError(
                f"The categories of {self.name} can't be listed: {error}. Use one column of text."
            ) from error
        if not 1 < len(levels) <= MOST_TERMS:
            raise DataError(
                f"The number of categories in {self.name!r} is {len(levels):,}, but must be from 2 to the limit of "
                f"{MOST_TERMS}. Take it out, or if it holds numbers, convert it."
            )
        if cells.dtype.kind == "f" and np.abs(cells).max() >= EXACT_INTEGERS:
            raise DataError(f"{self.name} has numbers too long to tell apart, such as {cells.max():g}. Use text.")
        self.labels, self.contrasts = (
            [f"[{level}]" for level in levels],
            _contrasts(marked.contrasts, levels, self.name),
        )


def _contrasts(given: Any, levels: list[Any], name: str) -> tuple[list[str], Array]:
    kinds = require("formulaic.transforms.contrasts", "formula")
    try:
        contrasts = kinds.TreatmentContrasts() if given is None else given() if isinstance(given, type) else given
        contrasts = contrasts if isinstance(contrasts, kinds.Contrasts) else kinds.CustomContrasts(contrasts)
        coding, template = contrasts.get_coding_matrix(levels), contrasts.get_factor_format(levels)
        fields = contrasts.get_coding_column_names(levels)
        return [template.format(name="", field=field) for field in fields], coding.to_numpy(dtype=float)
    except Exception as error:
        raise DataError(f"The contrasts of {name} don't suit its categories: {error} Correct them.") from error

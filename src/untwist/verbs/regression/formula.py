"""A predictor written as a formula."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from untwist.arrays import Array, Parameters, linear
from untwist.errors import DataError, require
from untwist.sample.collinearity import check_independent
from untwist.sample.columns import as_numbers, refuse_rows

MOST_TERMS = 100


class Formula:
    """A predictor that is linear in its coefficients, in the notation of R."""

    linear = True

    def __init__(self, text: str, table: Any, rows: Array | None) -> None:
        if isinstance(table, str | os.PathLike):
            raise DataError(f"The table is {str(table)[:80]!r}. To read a file, use untwist.files.read_table.")
        self.description = text
        left, right = sides(text)
        names = variables(left) | variables(right)
        frame = _frame({name: _column(table, name, rows) for name in sorted(names)})
        if not names and rows is not None:  # a constant alone, with the response given apart
            frame = frame.reindex(range(len(rows)))
        self.response = None
        if left is not None:
            response = _matrix(left, frame, rows)
            if response.shape[1] != 1 or not _numeric(response):
                raise DataError(
                    f"The left of {text!r} must be one numeric column. For marks such as 13+, pass "
                    "y=ut.Sample.parse(...)."
                )
            self.response = np.array(response, dtype=float)[:, 0]
        for name in variables(right):
            if frame[name].dtype.kind != "f" and frame[name].nunique() > MOST_TERMS:
                raise DataError(
                    f"{name!r} has more than {MOST_TERMS} categories, which is the limit. If it holds "
                    "numbers, convert it."
                )
        matrix = _matrix(right, frame, rows)
        self.spec, self.names, self.covariates = matrix.model_spec, list(matrix.columns), np.array(matrix, dtype=float)
        self.variables = sorted(variables(right))
        numeric = [(name, frame[name].to_numpy()) for name in self.variables if frame[name].dtype.kind == "f"]
        self.axis = numeric[0] if len(numeric) == len(self.variables) == 1 and _numeric(matrix) else None
        if not 0 < len(self.names) <= MOST_TERMS:
            raise DataError(f"{text!r} has {len(self.names)} terms, but must have from 1 to {MOST_TERMS}.")

    def __call__(self, theta: Parameters, covariates: Array) -> Array:
        return linear(theta, self.names, covariates)

    def least_squares(self, y: Array, weights: Array, covariates: Array) -> tuple[Array, Array]:
        root = np.sqrt(weights)[:, None]
        check_independent(root * covariates, self.names, "Take it out of the formula.")
        q, r = np.linalg.qr(root * covariates)
        return np.linalg.solve(r, q.T @ (root[:, 0] * y)), covariates

    def encode(self, values: dict[str, Array]) -> Array:
        if set(values) != set(self.variables):
            raise DataError(
                f"at() needs a value for each of {', '.join(self.variables) or 'nothing'}, but got "
                f"{', '.join(values) or 'none'}."
            )
        arrays = np.broadcast_arrays(*values.values(), 0)
        frame = _frame({name: array.ravel() for name, array in zip(values, arrays, strict=False)})
        return (
            np.array(_matrix(self.spec, frame, None), dtype=float).reshape(*arrays[0].shape, -1)
            if values
            else self.covariates[0]
        )


def sides(text: str) -> tuple[Any, Any]:
    formulaic, outline = require("formulaic", "formula"), re.sub(r"`[^`]*`", "x", text)
    while (shorter := re.sub(r"(\w*)(\([^()]*\)|\{[^{}]*\})", lambda call: call[1] or "#", outline)) != outline:
        outline = shorter
    if re.search(r"\w\s*(\^|\*\*)", outline):  # it would silently stand for the term itself
        raise DataError(f"In {text[:80]!r}, a power of one term means an interaction. For a square, write I(x**2).")
    try:
        formula = formulaic.Formula(text)
    except Exception as error:
        raise DataError(
            f"The formula {text[:80]!r} can't be read: {str(error).splitlines()[0]} Write it as 'y ~ x + z', "
            "with any odd name in `backticks`."
        ) from error
    left, right = getattr(formula, "lhs", None), getattr(formula, "rhs", formula)
    if not isinstance(right, formulaic.SimpleFormula) or not isinstance(left, formulaic.SimpleFormula | None):
        raise DataError(f"The formula {text[:80]!r} has several parts. Write it as 'y ~ x + z'.")
    return left, right


def variables(side: Any) -> set[str]:
    return set() if side is None else {str(name) for name in side.required_variables}


def _numeric(matrix: Any) -> bool:
    return all(kind.value == "numerical" for kind, _ in matrix.model_spec.encoder_state.values())


def _column(table: Any, name: str, rows: Array | None) -> Any:
    try:
        column = table[name]
    except DataError:
        raise
    except Exception as error:
        raise DataError(
            f"The table has no column {name!r}. Check the spelling. A name with spaces needs `backticks`, and "
            "ln is log."
        ) from error
    cells = np.asarray(column)
    if cells.dtype.kind in "biuf" and str(getattr(column, "dtype", "")) != "category":
        values = as_numbers(column, name, rows, len(cells))
        refuse_rows(
            ~np.isfinite(values), rows, lambda i: f"{name!r} is missing or infinite. Fill it in or remove the row."
        )
        return values
    if cells.dtype.kind in "cmM":
        as_numbers(cells, name)
    text = np.char.strip(cells.astype(str))
    missing = np.isin(text, ["", "nan", "<NA>"]) | (cells == None)  # noqa: E711
    refuse_rows(missing, rows, lambda i: f"{name!r} is missing. Fill it in or remove the row.")
    if cells.dtype.kind == "O" and all(isinstance(cell, int | float) for cell in cells) and not hasattr(column, "cat"):
        return _column({name: cells.astype(float)}, name, rows)
    return (
        column.cat.remove_unused_categories().array
        if hasattr(getattr(column, "cat", None), "remove_unused_categories")
        else cells.astype(object)
    )


def _frame(columns: Mapping[str, Any]) -> Any:
    if len(lengths := {len(column) for column in columns.values()}) > 1:
        raise DataError(f"The columns have different lengths: {sorted(lengths)}. Give each a value in every row.")
    return require("pandas", "formula").DataFrame(columns)


def _matrix(spec: Any, frame: Any, rows: Array | None) -> Any:
    formulaic = require("formulaic", "formula")
    with warnings.catch_warnings():
        warnings.simplefilter("error", formulaic.errors.DataMismatchWarning)  # it would code an unseen category as 0
        try:
            matrix = formulaic.model_matrix(spec, frame, context={}, na_action="ignore")
        except Exception as error:
            raise DataError(f"The formula can't be applied to these values: {str(error).splitlines()[0]}") from error
    values = np.array(matrix, dtype=float)
    refuse_rows(
        ~np.isfinite(values),
        rows,
        lambda i: (
            f"{matrix.columns[np.argmin(np.isfinite(values[i]))]!r} is not a finite number. Correct the row "
            "or the formula."
        ),
    )
    return matrix

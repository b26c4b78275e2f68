"""The left side of a formula."""

from __future__ import annotations

from typing import Any

import numpy as np

from untwist.arrays import quiet
from untwist.covariates.calculation import Learner
from untwist.covariates.covariate import Covariate, holds_numbers, line_numbers, look_up, read_columns
from untwist.covariates.factor import Factor
from untwist.covariates.functions import functions
from untwist.covariates.terms import parse
from untwist.errors import DataError, require
from untwist.sample import Sample
from untwist.sample.columns import as_cells, as_numbers, check_paired, is_missing
from untwist.sample.rounding import Marks, apparent_step, has_ties

SAME = 1e-6  # one column, held once in single precision and once in double
_MOST_MARKS = 10_000  # across the data, beyond which rounding can't matter


@quiet
def read_response(text: str, table: Any, words: bool = False) -> Any:
    """A value for each row, with the table's pandas index if it has one. A plain column may be of `words`."""
    left, rows = parse(text).response, line_numbers(table)
    if left is None:
        raise DataError("There is no response. Put it on the left of the formula, as in 'y ~ x', or pass y=.")
    given, cells, index = read_columns(table, left.variables)
    variables = [Covariate(name, given[name], cells[name]) for name in given]
    if words and left.is_column and variables[0].levels is not None:
        return given[variables[0].name]
    factor = None
    if not left.is_column or variables[0].levels is None:
        factor = Factor(left, {each.name: each.series(cells[each.name], rows) for each in variables}, rows)
    if factor is None or factor.labels != [""]:
        raise DataError(
            f"The left of {text[:80]!r} must be one numeric column. For marks such as 13+, pass y=ut.Sample.parse(...)."
        )
    if not factor.rowwise or factor.learner.summaries or factor.learner.states:
        raise DataError(
            f"{left} makes each response depend on the others, and the limits would not allow for that. Transform "
            "the response with fixed numbers, as in I(y / 100)."
        )
    values = factor.fitted[:, 0]
    return values if index is None else require("pandas", "formula").Series(values, index)


def transformed(text: str, table: Any, sample: Sample) -> Sample:
    """If the left side is a function of one column: the sample with that column's range and marks of rounding."""
    left = parse(text).response
    if left is None or left.is_column or len(left.variables) != 1:
        return sample
    ((name, column),) = read_columns(table, left.variables)[1].items()
    if not holds_numbers(column):
        return sample
    values = as_numbers(column, name)[sample.kept][sample.observed]
    if not values.size:
        return sample
    sample, counts = sample.revised(column=(name, values.min(), values.max())), sample.counts[sample.observed]
    step = apparent_step(values, counts.sum()) if has_ties(values, counts) else 0.0
    if not step or (count := round(np.ptp(values) / step)) > _MOST_MARKS:
        return sample
    spare = count + 10  # marks beyond the data, for simulated values
    halves = values.min() + step / 2 * np.arange(-2 * spare, 2 * (count + spare) + 1)
    mapped = Learner(left)({name: require("pandas", "formula").Series(halves)}, functions())
    return sample.revised(marks=Marks.of(step, np.asarray(mapped, dtype=float), 2 * spare, 2 * (spare + count)))


def check_response(text: str, table: Any, sample: Sample) -> None:
    """Beside a response that is given apart, a left side may only name it."""
    left, remedy = parse(text).response, "Leave out y=, or the left side, as in '~ x'."
    if left is None:
        return
    if not left.is_column:
        raise DataError(f"The response is given twice, as {left} and as y=. {remedy}")
    try:
        column = look_up(table, str(left))
    except DataError:  # no such column, or one of a file with marks such as 13+: the name is only a label
        return
    cells = np.atleast_1d(as_cells(column, str(left)))
    check_paired(sample, len(sample.kept), column, len(cells), repr(str(left)))
    cells = cells[sample.kept]
    known = ~is_missing(cells)
    if holds_numbers(cells[known]):
        low = high = as_numbers(cells, str(left))
    elif line_numbers(table) is not None:  # a file has marks of its own, which only its reader knows
        return
    else:
        try:
            written = Sample.parse(np.where(known, cells.astype(str), "0"))
        except DataError as error:
            raise DataError(f"The response is given twice, as {left} and as y=. {remedy}") from error
        low, high = written.low, written.high
    if sample.low.ndim == low.ndim == 1:
        apart = (low - SAME * np.abs(low) > sample.high) | (high + SAME * np.abs(high) < sample.low)
        sample.refuse(
            known & apart, lambda i: f"{left} is {cells[i]} in the table, but y= is {sample.cell(i)}. {remedy}"
        )

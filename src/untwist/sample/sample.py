"""The sample: for each row, the ends between which its value lies."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from untwist.arrays import Array
from untwist.errors import MAX_UNITS, DataError, Question, check_number, check_whole
from untwist.sample.cells import parse_cell
from untwist.sample.columns import (
    as_cells,
    as_flags,
    as_numbers,
    check_paired,
    refuse_missing,
    refuse_rows,
    shared_index,
    within_limit,
)
from untwist.sample.rounding import Rounding, check_rounding

ColumnLike = ArrayLike | Iterable[object]  # a list, an array, or a pandas or polars column

COMPLETE = "complete"
FAILURE_CENSORED = "failure-censored"
CENSORED = "censored"
KINDS = ("observed", "right_censored", "left_censored", "interval_censored")
_DESIGN_WORDS = {COMPLETE: "complete", FAILURE_CENSORED: "stopped at a failure", CENSORED: "otherwise censored"}


class Sample:
    """Observations, any of which may be censored, counted or entered late.

    Parameters
    ----------
    values
        One number a row. A user's own `Mechanism` also takes one vector a row.
    right_censored, left_censored
        True where the real value is above (still running) or below (not detected) the one given.
    counts
        How many units each row stands for.
    entry
        The age at which each unit came under observation. Units that failed earlier were never seen.
    design
        "complete", "failure-censored" (units left the test only at a failure) or "censored".
        By default it is read from the data. The guarantee follows from it.
    resolution
        The step in which values were recorded, or 0 for none. Each value then stands for an interval. By default
        the step is read from ties in the data, and is allowed for only where it would move the limits.
    rounding
        "nearest", "up" or "down": which way values were moved onto those steps.
    rows
        The number by which an error names each row. By default rows count from 1.

    Attributes
    ----------
    low, high
        The ends of each row: equal where the value was seen, and infinite where censored.
    kept
        For each row that was given, whether it is in the sample. One whose count is 0 is not.
    index
        The pandas index of the columns that were given, if they had one.
    gauge, as_points
        In a fit's sample whose values were taken as intervals: the rounding that was taken, and the sample as given.

    Examples
    --------
    >>> import untwist as ut
    >>> ut.Sample([9, 13, 28], right_censored=[False, False, True]).tally()
    '2 observed, 1 right-censored'
    """

    low: Array
    high: Array
    counts: Array
    entry: Array | None
    rows: Array | None
    kept: Array
    index: Any
    design: str
    n: int
    covariates: Array | None = None  # a row of numbers for each row, in a regression
    name = ""  # of the column, which plots put on their axes
    labels: Mapping[str, Array] = {}  # of each row's batch, failure mode or pair
    success = ""  # the word that 1 stands for
    summarised = False  # its rows are made up, to have the mean and the standard deviation that were given
    column: tuple[str, float, float] | None = None  # the name and the range of one of which the values are a function
    marks: Rounding | None = None  # of that column
    rounding_is_assumed = False
    unsettled: Question | None = None  # what must be asked of its file, if these are lives
    gauge: Rounding | None = None
    as_points: Sample | None = None

    def __init__(
        self,
        values: ColumnLike,
        right_censored: ColumnLike | None = None,
        left_censored: ColumnLike | None = None,
        counts: ColumnLike | None = None,
        entry: ColumnLike | None = None,
        *,
        design: str | None = None,
        resolution: float | None = None,
        rounding: str | None = None,
        rows: Sequence[int] | Array | None = None,
    ) -> None:
        self.rows = None if rows is None else np.array(rows)
        self.index = shared_index(
            values=values, right_censored=right_censored, left_censored=left_censored, counts=counts, entry=entry
        )
        self.name = name if isinstance(name := getattr(values, "name", ""), str) else ""
        x = as_numbers(values, "values", self.rows)
        self.refuse(np.isnan(x), lambda i: "the value is missing (NaN). Fill it in or remove the row.")
        self.refuse(np.isinf(x), lambda i: f"the value is {x[i]}. Mark the last finite value as censored instead.")
        low = high = x
        if right_censored is not None or left_censored is not None:
            if x.ndim > 1:
                raise DataError(f"values has shape {x.shape}, and vectors can't be censored. Pass one column.")
            right = as_flags(right_censored, "right_censored", self.rows, len(x))
            left = as_flags(left_censored, "left_censored", self.rows, len(x))
            self.refuse(right & left, lambda i: f"{x[i]:g} is marked both right- and left-censored. Keep one mark.")
            low, high = np.where(left, -np.inf, x), np.where(right, np.inf, x)
        self._store(low, high, counts, entry, design, resolution, rounding)

    @classmethod
    def between(
        cls,
        low: ColumnLike | None,
        high: ColumnLike | None,
        counts: ColumnLike | None = None,
        entry: ColumnLike | None = None,
        *,
        design: str | None = None,
        resolution: float | None = None,
        rounding: str | None = None,
        rows: Sequence[int] | Array | None = None,
    ) -> Self:
        """Values known to lie in (low, high], as between two inspections.

        Parameters
        ----------
        low, high
            Equal ends are a value seen. None, NaN or infinity is an open end.
        counts, entry, design, resolution, rounding, rows
            As in `Sample`.

        Returns
        -------
        Sample

        Examples
        --------
        >>> import untwist as ut
        >>> ut.Sample.between([0, 10, 20], [10, 20, None]).tally()
        '1 right-censored, 2 interval-censored'
        """
        self = cls.__new__(cls)
        self.rows = None if rows is None else np.array(rows)
        self.index = shared_index(low=low, high=high, counts=counts, entry=entry)
        start = as_numbers(low, "low", self.rows)
        end = as_numbers(high, "high", self.rows, len(start))
        if start.ndim > 1:
            raise DataError(f"low has shape {start.shape}. Pass one column.")
        start, end = np.where(np.isnan(start), -np.inf, start), np.where(np.isnan(end), np.inf, end)
        self.refuse(
            start > end, lambda i: f"the interval ends at {end[i]:g}, before it starts at {start[i]:g}. Swap them."
        )
        self.refuse(np.isinf(start) & np.isinf(end), lambda i: "neither end is given. Fill one in or remove the row.")
        self._store(start, end, counts, entry, design, resolution, rounding)
        return self

    @classmethod
    def parse(
        cls,
        cells: Iterable[object],
        counts: ColumnLike | None = None,
        entry: ColumnLike | None = None,
        *,
        design: str | None = None,
        resolution: float | None = None,
        rounding: str | None = None,
        rows: Sequence[int] | Array | None = None,
    ) -> Self:
        """Read values as they are written.

        Parameters
        ----------
        cells
            Numbers, or texts such as "9", ">13", "28+", "<0.5" and "(2, 20]".
        counts, entry, design, resolution, rounding, rows
            As in `Sample`.

        Returns
        -------
        Sample

        Examples
        --------
        >>> import untwist as ut
        >>> ut.Sample.parse(["9", "28+", "<0.5"]).tally()
        '1 observed, 1 right-censored, 1 left-censored'
        """
        if isinstance(cells, str):
            raise DataError(f"cells is the one text {cells[:40]!r}. Pass a list, as in ['9', '>13'].")
        low, high = [], []
        for index, cell in enumerate(within_limit(cells, "cells")):
            try:
                start, end = parse_cell(cell)
            except DataError as error:
                raise DataError(f"Row {index + 1 if rows is None else rows[index]}: {error}") from None
            low.append(start)
            high.append(end)
        sample = cls.between(
            low, high, counts, entry, design=design, resolution=resolution, rounding=rounding, rows=rows
        )
        sample.index = shared_index(cells=cells, counts=counts, entry=entry)
        return sample

    @classmethod
    def from_summary(cls, mean: float, sd: float, n: int) -> Self:
        """A sample of which only a summary is known. That is all that the normal model needs.

        Parameters
        ----------
        mean, sd, n
            The standard deviation is the usual one, with n − 1 as its divisor.

        Returns
        -------
        Sample

        Examples
        --------
        >>> import untwist as ut
        >>> fit = ut.infer(ut.Sample.from_summary(mean=10.2, sd=1.1, n=6), "normal")
        >>> [round(end, 2) for end in fit["mu"].interval()]
        [9.05, 11.35]
        """
        n, mean, sd = check_whole(n, "n", 2, MAX_UNITS), check_number(mean, "mean"), check_number(sd, "sd", 0)
        values = mean + sd * np.sqrt((n - 1) / 2) * np.array([-1, 1, 0])
        return cls(values, counts=[1, 1, n - 2], resolution=0).revised(summarised=True)

    def with_design(self, design: str | None) -> Self:
        """The same data, taken as coming from another design.

        Parameters
        ----------
        design
            As in `Sample`.

        Returns
        -------
        Sample

        Examples
        --------
        >>> import untwist as ut
        >>> ut.Sample.parse(["9", "13", "13+"]).with_design("censored").design
        'censored'
        """
        return self.revised(stated_design=design)

    def revised(self, **changes: Any) -> Self:
        """The same rows, with other ends, entries, covariates or design."""
        other = copy.copy(self)
        vars(other).update(changes)
        other._settle()
        return other

    def part(self, rows: Array, counts: Array) -> Self:
        """Some of the rows, with counts in place of their own."""
        columns = {name: getattr(self, name) for name in ("low", "high", "entry", "rows", "covariates")}
        taken = {name: column[rows] for name, column in {**columns, "counts": counts}.items() if column is not None}
        as_points = self.as_points and self.as_points.part(rows, counts)
        stated = None if self.stated_design == FAILURE_CENSORED else self.stated_design
        labels = {role: column[rows] for role, column in self.labels.items()}
        return self.revised(
            **taken, n=int(counts[rows].sum()), as_points=as_points, stated_design=stated, labels=labels
        )

    def labelled(self, role: str, column: Any) -> Self:
        """With a label for each row that was given."""
        if isinstance(column, str | bytes | Mapping | set) or not isinstance(column, Iterable):
            raise DataError(f"{role} is {repr(column)[:40]}. Pass a label for each row.")
        column = within_limit(column, role)
        cells = as_cells(np.fromiter(column, object) if isinstance(column, list | tuple) else column, role)
        check_paired(self, len(self.kept), column, len(cells), role)
        if cells.ndim > 1:
            raise DataError(f"{role} has shape {cells.shape}. Pass one column.")
        return self.revised(labels={**self.labels, role: cells[self.kept]})

    def codes(self, role: str) -> Array:
        """The place of each row's label among them all, in order of first appearance."""
        refuse_missing(self.labels[role], f"the {role}", self.rows)
        places: dict[Any, int] = {}
        return np.array([places.setdefault(each, len(places)) for each in self.labels[role].tolist()])

    def joined(self, other: Sample, start: float) -> Self:
        """With more rows, which were watched from the start unless they say otherwise."""
        both = {name: np.r_[getattr(self, name), getattr(other, name)] for name in ("low", "high", "counts", "kept")}
        entries = [np.full(len(each.low), start) if each.entry is None else each.entry for each in (self, other)]
        entry = None if self.entry is None and other.entry is None else np.concatenate(entries)
        return self.revised(**both, entry=entry, n=self.n + other.n, rows=None, stated_design=None)

    def rounded(self, gauge: Rounding) -> Self:
        """The same rows, with each value that was seen widened to the interval that it stands for."""
        start, end = gauge.cells(self.low)
        if self.entry is not None:
            self.refuse(
                self.observed & (self.entry >= end),
                lambda i: f"{self.cell(i)} was {gauge}, so it came before the entry. Correct one.",
            )
        low, high = np.where(self.observed, start, self.low), np.where(self.observed, end, self.high)
        return self.revised(low=low, high=high, stated_design=None, gauge=gauge, as_points=self)

    def check_one_column(self, model: str) -> None:
        if self.low.ndim > 1:
            raise DataError(f"The data have shape {self.low.shape}, but {model} takes one column of values.")

    def refuse(self, bad: Array, describe: Callable[[int], str]) -> None:
        """Raise a DataError that names the first bad row, if there is one."""
        refuse_rows(bad, self.rows, describe)

    @cached_property
    def observed(self) -> Array:
        return (self.low == self.high).reshape(len(self.low), -1)[:, 0]

    @cached_property
    def right_censored(self) -> Array:
        return (self.high == np.inf).reshape(len(self.low), -1)[:, 0]

    @cached_property
    def left_censored(self) -> Array:
        return (self.low == -np.inf).reshape(len(self.low), -1)[:, 0]

    @cached_property
    def interval_censored(self) -> Array:
        return ~(self.observed | self.right_censored | self.left_censored)

    def count(self, rows: Array) -> int:
        """The number of units on the rows marked."""
        return int(self.counts @ rows)

    def summary(self) -> dict[str, int]:
        """How many units there are of each kind.

        Returns
        -------
        dict

        Examples
        --------
        >>> import untwist as ut
        >>> ut.Sample.parse(["9", "28+"], counts=[1, 4]).summary()
        {'n': 5, 'observed': 1, 'right_censored': 4, 'left_censored': 0, 'interval_censored': 0}
        """
        return {"n": self.n} | {kind: self.count(getattr(self, kind)) for kind in KINDS}

    def cell(self, row: int) -> str:
        """A row as `parse` reads it."""
        low, high = (f"{end[row]:.15g}" for end in (self.low, self.high))
        if self.high[row] == np.inf:
            return f"{low}+"
        if self.low[row] == -np.inf:
            return f"<{high}"
        return low if self.low[row] == self.high[row] else f"({low}, {high}]"

    def tally(self) -> str:
        """The summary in words, as in "8 observed, 3 right-censored"."""
        counts = self.summary()
        return ", ".join(f"{counts[kind]:,} {kind.replace('_', '-')}" for kind in KINDS if counts[kind])

    def __str__(self) -> str:
        if self.as_points is not None:
            return f"{self.as_points}; {self.gauge}"
        if self.summarised:
            sd = np.ptp(self.low) / np.sqrt(2 * (self.n - 1))
            return f"n = {self.n:,}, summarised by the mean {self.low.mean():.10g} and the SD {sd:.10g}"
        late = ("" if self.entry is None else ", with late entry") + f"; 1 is {self.success!r}" * bool(self.success)
        return f"n = {self.n:,} ({self.tally()}{late}); design: {_DESIGN_WORDS[self.design]}"

    def __repr__(self) -> str:
        return f"<Sample: {self}>"

    def _store(
        self,
        low: Array,
        high: Array,
        counts: Any,
        entry: Any,
        design: str | None,
        step: float | None,
        rounding: str | None,
    ) -> None:
        check_rounding(step, "nearest" if rounding is None else rounding)
        self.low, self.high, self.resolution, self.rounding = low, high, step, rounding or "nearest"
        self.rounding_is_assumed = step is None and rounding is None
        self.counts = np.ones(len(low)) if counts is None else self._checked_counts(counts)
        self.entry = None if entry is None else self._checked_entry(entry)
        self.n = int(self.counts.sum())
        if self.n == 0 or low.size == 0:
            raise DataError("The sample is empty. Pass at least one value.")
        kept = self.kept = self.counts > 0
        if not kept.all():  # a row that stands for no unit holds no data
            self.rows = (np.arange(1, len(low) + 1) if self.rows is None else self.rows)[kept]
            self.low, self.high, self.counts = low[kept], high[kept], self.counts[kept]
            self.entry = None if self.entry is None else self.entry[kept]
        self.stated_design = design
        self._settle()

    def _settle(self) -> None:
        for column in (self.low, self.high, self.counts):
            column.flags.writeable = False
        for kind in KINDS:
            vars(self).pop(kind, None)
        design = self.stated_design
        self.design = self._apparent_design() if design is None else self._checked_design(design)

    def _checked_counts(self, column: Any) -> Array:
        counts = as_numbers(column, "counts", self.rows, len(self.low))
        whole = np.isfinite(counts) & (counts >= 0) & (counts == np.floor(counts))
        self.refuse(~whole, lambda i: f"the count is {counts[i]:g}, but it must be a whole number, 0 or more.")
        if counts.max(initial=0) > MAX_UNITS or counts.sum() > MAX_UNITS:
            raise DataError(f"The counts add up to more than the limit of {MAX_UNITS:,} units. Check that column.")
        return counts

    def _checked_entry(self, column: Any) -> Array | None:
        entry = as_numbers(column, "entry", self.rows, len(self.low))
        if self.low.ndim > 1:
            raise DataError(f"values has shape {self.low.shape}, and vectors can't enter late. Pass one column.")
        self.refuse(np.isnan(entry), lambda i: "the entry is missing. Use 0 for a unit that was watched from new.")
        late = np.where(self.low == -np.inf, entry >= self.high, entry > self.low)
        self.refuse(late, lambda i: f"the entry at {entry[i]:g} comes after the event at {self.cell(i)}. Correct one.")
        return entry

    def _apparent_design(self) -> str:
        observed, right = self.observed, self.right_censored
        if self.entry is not None or not observed.any():
            return CENSORED
        if observed.all():
            return COMPLETE
        stopped = (observed | right).all() and (self.low[right] == self.low[observed].max()).all()
        return FAILURE_CENSORED if stopped else CENSORED

    def _checked_design(self, design: str) -> str:
        if design not in _DESIGN_WORDS:
            raise DataError(f"design is {design!r}. Choose one of {', '.join(_DESIGN_WORDS)}.")
        if design != CENSORED:
            if self.entry is not None:
                raise DataError(f"Data with late entry are not {design}. Use design {CENSORED!r}.")
            fits = self.observed
            if design == FAILURE_CENSORED and not fits.all():
                fits = fits | (self.right_censored & np.isin(self.low, self.low[fits]))
            self.refuse(~fits, lambda i: f"{self.cell(i)} can't occur in a {design} design. Use design {CENSORED!r}.")
        return design

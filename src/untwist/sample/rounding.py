"""Values that a gauge or a calendar recorded in steps."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass, field

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError

# For each way of rounding: the share of a step by which the true value may lie below the record, and its words.
DIRECTIONS = {"nearest": (0.5, "to the nearest"), "up": (1.0, "up to the next"), "down": (0.0, "down to the last")}
_GLANCE = 4000  # values among which any step that could matter, even to ten million, must show a tie
_SLACK = 1e-3  # of a step: how far off its mark a value may be, as after a change of units
_MOST_MARKS = 1e6  # a step that divides the data's range more finely than this is none
_MANY = 8  # units, or five distinct values: these seldom lie on wide marks by chance
_USUAL_STEPS = (5, 2.5, 2, 1)  # times a power of ten


@dataclass(frozen=True)
class Rounding:
    """Marks a step apart, of which the origin is one, and the way in which values are moved onto them."""

    step: float
    direction: str = "nearest"
    origin: float = 0.0

    def cells(self, recorded: Array) -> tuple[Array, Array]:
        """The ends between which the true values lay."""
        below = DIRECTIONS[self.direction][0]
        return recorded - below * self.step, recorded + (1 - below) * self.step

    def recorded(self, values: Array) -> Array:
        marks = np.floor((values - self.origin) / self.step + DIRECTIONS[self.direction][0])
        return self.origin + self.step * marks

    def __str__(self) -> str:
        return f"rounded {DIRECTIONS[self.direction][1]} {self.step:.6g}"


@dataclass(frozen=True, eq=False)
class Marks(Rounding):
    """The marks of a rounded column, seen through a monotone function such as the logarithm."""

    marks: Array = field(default_factory=lambda: np.zeros(1))
    edges: Array = field(default_factory=lambda: np.zeros(0))  # between them

    @classmethod
    def of(cls, step: float, halves: Array, first: int, last: int) -> Marks | None:
        """From the function at marks and edges in turn, and the data's places among those. None if it turns there."""
        sign = np.sign(halves[last] - halves[first])
        turns = np.flatnonzero(~(sign * np.diff(np.where(np.isinf(halves), np.nan, halves)) > 0))
        start, end = turns[turns < first].max(initial=-1) + 1, turns[turns >= first].min(initial=len(halves) - 1)
        if end < last:
            return None
        halves = np.sort(halves[start + start % 2 : end - end % 2 + 1])
        return cls(step, marks=halves[::2], edges=halves[1::2])

    def cells(self, recorded: Array) -> tuple[Array, Array]:
        ends, places = np.r_[-np.inf, self.edges, np.inf], np.searchsorted(self.edges, recorded)
        return ends[places], ends[places + 1]

    def recorded(self, values: Array) -> Array:
        return self.marks[np.searchsorted(self.edges, values)]


def check_rounding(resolution: object, rounding: object) -> None:
    if resolution is not None and not (isinstance(resolution, numbers.Real) and 0 <= float(resolution) < math.inf):
        raise DataError(f"resolution is {resolution!r}. Give the step of the gauge, such as 0.5, or 0 for none.")
    if not isinstance(rounding, str) or rounding not in DIRECTIONS:
        raise DataError(f"rounding is {rounding!r}. Choose one of: {', '.join(DIRECTIONS)}.")
    if resolution == 0 and rounding != "nearest":
        raise DataError(f"rounding is {rounding!r}, but a resolution of 0 means no rounding. Give the step.")


def has_ties(values: Array, counts: Array) -> bool:
    """Ties are the evidence of a step: 10, 20 and 40 alone don't show one of 10."""
    gaps = np.diff(np.sort(values[:: len(values) // _GLANCE + 1]))
    return bool(counts.max(initial=0) > 1 or (gaps.size and gaps.min() <= 1e-12 * gaps.max()))


def apparent_step(values: Array, units: float = 0) -> float:
    """The widest step on whose marks all the values lie, or 0. `units` is how many they stand for."""
    distinct = np.unique(values)
    gaps = np.diff(distinct)
    gaps = gaps[gaps > 1e-12 * gaps.max(initial=0)]  # 0.1 + 0.2 is 0.3
    if not gaps.size:
        return 0.0
    step = _common_measure(gaps)
    if max(units, len(distinct) + 3) >= _MANY or not step:
        return step
    # A few values share a wide measure by chance, so they show only a step that gauges have.
    usual = np.outer(10.0 ** (np.floor(np.log10(step * 1.001)) - np.arange(7)), _USUAL_STEPS).ravel()
    return next((float(each) for each in usual if each < 1.001 * step and _on_marks(distinct, each).all()), 0.0)


def _common_measure(gaps: Array) -> float:
    """Euclid's algorithm, which here forgives a little error in each length."""
    step = float(gaps.min())
    for _ in range(30):  # each turn at least halves the step
        if step * _MOST_MARKS < gaps.sum():
            break
        if (on_marks := _on_marks(gaps, step)).all():
            return float(gaps.sum() / np.round(gaps / step).sum())
        stray = longer = float(gaps[~on_marks].min())
        while step * _MOST_MARKS > stray and not _on_marks(np.array(longer), step):
            longer, step = step, abs(math.remainder(longer, step))
        step = stray / round(stray / step)
    return 0.0


def _on_marks(lengths: Array, step: float) -> Array:
    return np.abs(lengths / step - np.round(lengths / step)) < _SLACK

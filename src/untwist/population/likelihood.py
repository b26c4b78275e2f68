"""The likelihood of a sample with any censoring, counts and late entry."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from untwist.arrays import Array, Parameters, in_blocks, rows_of
from untwist.mechanism.variable import Variable
from untwist.numerics.special import log1mexp
from untwist.numerics.surface import Peaks, Surface, climb, grope
from untwist.sample import KINDS, Sample

PLENTY = 1000  # informative units, from which large-sample theory is as good as a simulation
_CHUNK = 4096
_LADDER = np.r_[0, np.outer([1, -1], 4.0 ** np.arange(-1, 7)).ravel()]


@dataclass(frozen=True)
class Chart:
    """Unbounded coordinates for the free parameters, in which the likelihood is as near quadratic as can be."""

    theta: Callable[[Array], Parameters]
    start: Array
    widths: Array
    log_jacobian: Callable[[Array], Array] = lambda points: np.zeros(len(points))  # the structural route's prior


@dataclass(frozen=True)
class Rows:
    """Rows of one kind: observed, right_censored, left_censored or interval_censored."""

    law: Variable
    kind: str
    low: Array
    high: Array
    entry: Array | None
    counts: Array
    index: Array = field(default_factory=lambda: np.empty(0, dtype=int))  # in the sample

    def terms(self, theta: Parameters) -> Array:
        """The log-likelihood of one unit on each row."""
        if self.kind == "observed":
            terms = self.law.logpdf(self.low, theta)
        elif self.kind == "right_censored":
            terms = self.law.logsf(self.low, theta)
        elif self.entry is None and self.kind == "left_censored":
            terms = self.law.logcdf(self.high, theta)
        else:
            terms = self._between(self.low if self.entry is None else np.maximum(self.low, self.entry), theta)
        return terms if self.entry is None else terms - self.law.logsf(self.entry, theta)

    def _between(self, low: Array, theta: Parameters) -> Array:
        """Subtract in whichever tail is the smaller, to keep digits."""
        below, above = self.law.logcdf(self.high, theta), self.law.logsf(low, theta)
        gap = np.where(below < above, self.law.logcdf(low, theta) - below, self.law.logsf(self.high, theta) - above)
        return np.minimum(below, above) + log1mexp(np.fmin(gap, 0))


class Likelihood(Surface):
    """The log-likelihood as a surface over a chart."""

    def __init__(self, law: Variable, sample: Sample, chart: Chart, regular: bool) -> None:
        super().__init__(lambda points, _: self(points.reshape(-1, points.shape[-1])).reshape(points.shape[:-1]))
        self.sample, self.chart, self.regular = sample, chart, regular
        self.informative = sample.count(sample.observed | sample.interval_censored)
        self.groups = []
        for kind in KINDS:
            index = np.flatnonzero(getattr(sample, kind))
            for rows in (index[start : start + _CHUNK] for start in range(0, len(index), _CHUNK)):
                entry = None if sample.entry is None else sample.entry[rows]
                self.groups.append(
                    Rows(law.on(rows), kind, sample.low[rows], sample.high[rows], entry, sample.counts[rows], rows)
                )

    def __call__(self, points: Array) -> Array:
        return self.weighted(self.groups, [group.counts for group in self.groups], points)

    def at(self, theta: Parameters) -> Array:
        """The log-likelihood at parameters, rather than at points of the chart."""

        def block(rows: Array) -> Array:
            part = rows_of(theta, rows)
            return np.sum([group.terms(part) @ group.counts for group in self.groups], axis=0)

        return in_blocks(block, np.arange(len(next(iter(theta.values())))), min(len(self.sample.low), _CHUNK))

    @cached_property
    def smooth_peak(self) -> Peaks | None:
        """The maximum, if it is a rounded one with the likelihood falling on every side."""
        peak = climb(self, self.start[None], np.diag(self.chart.widths)[None])
        around = self(peak.points + np.vstack([peak.bases[0].T, -peak.bases[0].T]))
        falls = ~(around > peak.heights[0] - 1e-3)
        return peak if peak.found[0] and falls.all() else None

    @cached_property
    def peak(self) -> Peaks:
        """The maximum, even on the edge of the support."""
        return self.smooth_peak or grope(self, self.start[None], np.diag(self.chart.widths)[None], 250)

    @property
    def smooth(self) -> bool:
        """Whether expansions round the maximum can be trusted: an edge that moves matters less with many data."""
        return (self.regular or self.informative >= PLENTY / 10) and self.smooth_peak is not None

    @cached_property
    def start(self) -> Array:
        """The chart's start, improved along each axis in turn if the likelihood is steep or zero there."""
        start, axes = self.chart.start, np.diag(self.chart.widths)
        if np.abs(np.diff(self(np.vstack([start, start + axes])))).max() < 30 + np.sqrt(self.informative):
            return start
        for axis in [*axes[::-1], *axes[::-1]]:
            trials = start + _LADDER[:, None] * axis
            start = trials[np.argmax(np.nan_to_num(self(trials), nan=-np.inf, posinf=-np.inf, neginf=-np.inf))]
        return start

    def slopes(self, function: Callable[[Parameters], Array], points: Array, axes: Array) -> Array:
        """Central differences of a function of each row, shape (axes, points, rows)."""
        moved = points + np.vstack([axes, -axes])[:, None]
        values = function(self.chart.theta(moved.reshape(-1, len(axes)))).reshape(2, len(axes), len(points), -1)
        return values[0] - values[1]

    def weighted(self, groups: Sequence[Rows], weights: Sequence[Array], points: Array) -> Array:
        """The sum of the rows' terms, with any weights in place of their counts."""

        def block(part: Array) -> Array:
            theta = self.chart.theta(part)
            return np.sum([group.terms(theta) @ weight for group, weight in zip(groups, weights, strict=True)], axis=0)

        return in_blocks(block, points, min(len(self.sample.low), _CHUNK))

"""A log-likelihood as a surface: its top, and the one verdict on its shape."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from untwist.arrays import Array, Numbers, Parameters, unworked
from untwist.numerics.matrices import largest
from untwist.numerics.surface import Ending, Peaks, Surface, around, both_ways, newton_maximise, pattern_search
from untwist.sample import Sample
from untwist.sample.batch import Batch

if TYPE_CHECKING:
    from untwist.mechanism.model import Model
    from untwist.mechanism.target import Target

LARGE_SAMPLE = 1000  # informative units, from which large-sample theory is as good as a simulation
_LEVEL_REACH = 100.0  # in a chart's units, which are logarithms or spreads: where it is level this far, a search stops
_FURTHER = 1e6  # times the reach, at which a level ridge is looked at once more
_LADDER = np.r_[0, np.outer([1, -1], 4.0 ** np.arange(-1, 7)).ravel()]  # standard errors by which a start may be off
_LEAST_UNITS = 2.5  # for each parameter. With 2, r* missed 4 to 5% on one side in Weibull regressions, and with 2.5, 3%
_STEPS_TOGETHER = 25  # of Newton's method. A sample that needs more gets the surer search, alone
_SAME_HEIGHT, _APART = 0.05, 1.0  # a peak must be so much higher to replace another, and so many errors off to be one
_SPIKE = 1e-10  # a standard error so small beside the chart's own is that of a spike, which only rounding has capped


class Shape(IntEnum):
    """What a likelihood is like near its top. The later, the more that expansions round the top can be trusted."""

    NO_TOP = 0  # it rises without bound, or the search for a top failed
    EDGE = 1  # an end of the support moves with the parameters, and is near enough to matter
    LEVEL = 2  # it is highest along a ridge that runs to infinity, or at a kink
    CROWDED = 3  # a rounded peak, with too few units for each parameter
    ROUNDED = 4
    QUADRATIC = 5  # with so many units that it is all but that


def too_few(informative: Numbers, parameters: int) -> Numbers:
    """Whether r* is known to miss too often with so few units. With two parameters it holds down to two failures."""
    return (informative < _LEAST_UNITS * parameters) & (parameters > 2)


def _nothing(points: Array) -> Array:
    return np.zeros(len(points))


@dataclass(frozen=True)
class Chart:
    """Unconstrained coordinates for the free parameters, in which the likelihood is as near quadratic as can be."""

    theta: Callable[[Array], Parameters]
    start: Array
    basis: Array  # its columns are about one standard error long
    log_jacobian: Callable[[Array], Array] = _nothing  # the structural route's prior
    reach: Numbers = _LEVEL_REACH
    # Where many samples each have an origin of their own, this takes the sample of each point too, in place of
    # `theta`. The start and the basis then have a leading axis of samples.
    theta_of_samples: Callable[[Array, Array], Parameters] | None = None
    other_starts: Array = field(default_factory=lambda: np.zeros(0))  # where there may be more peaks than one
    is_linear: bool = False  # each parameter, on its unconstrained scale, is a linear function of the point
    window: Numbers = np.inf  # a coordinate so far from 0 stands for infinity, and beyond it nothing changes

    def at_infinity(self, points: Array) -> Array:
        return np.abs(points) >= np.subtract(self.window, 0.1)


class Likelihood(Surface):
    """The log-likelihood over a chart. Its problems are samples, and if there is only one, any number names it."""

    chart: Chart
    informative: int  # how many units were seen, or placed between two ends
    regular = True  # the support doesn't move with the parameters

    def __call__(self, points: Array) -> Array:
        return self.values(points[None], np.zeros(1, int))[0]

    def theta(self, points: Array, samples: Array) -> Parameters:
        """Columns of parameters from points (problems, any number, d), with the problems running fastest."""
        flat, own = points.swapaxes(0, 1).reshape(-1, points.shape[-1]), self.chart.theta_of_samples
        return self.chart.theta(flat) if own is None else own(flat, np.tile(samples, points.shape[1]))

    def simulated(self, points: Array, rng: np.random.Generator) -> Likelihood:
        """That of samples like this one, on the same chart. One is drawn at each point."""
        raise NotImplementedError

    @property
    def usable(self) -> Array:
        """Which of its samples hold as much as any that is analysed must."""
        return np.array(True)

    @property
    def size(self) -> int:
        """How many samples it has."""
        raise NotImplementedError

    @property
    def cost(self) -> int:
        """About how many terms one value takes."""
        raise NotImplementedError

    @cached_property
    def canonical_parameter(self) -> Callable[[Array, Array], Array] | None:
        """That of the exponential family which is tangent to the model at the data, at points of some samples."""
        return None

    @cached_property
    def tempered(self) -> Likelihood:
        """Itself, or near an edge a likelihood that falls smoothly toward it, so that every sample has a top."""
        return self

    def without_runaways(self, target: Target) -> Likelihood | None:
        """If the top is at infinity in directions that don't move the target, the likelihood of the others there."""
        return None

    def certain_fall(self, points: Array, samples: Array | None = None) -> Array:
        """How much of the fall from a top at infinity is in rows that are certain there, as a group of survivors is."""
        return np.zeros(len(points))

    def edge_matters(self) -> Array:
        """For each sample, whether an end of the support that moves is near enough to its peak to spoil expansions."""
        return np.full(len(self.peak.heights), not self.regular)

    def with_tops(self, tops: Peaks) -> Self:
        """Of many samples, whose tops have been found."""
        self.peak = tops
        return self

    @cached_property
    def shape(self) -> Shape:
        peak, size = self.peak, len(self.chart.start)
        if not self.regular and (not peak.rounded[0] or self.edge_matters()[0]):
            return Shape.EDGE
        if not peak.found[0] or np.linalg.norm(np.linalg.solve(self.chart.basis, peak.bases[0]), -2) < _SPIKE:
            return Shape.NO_TOP
        if not peak.rounded[0]:
            return Shape.LEVEL
        if too_few(self.informative, size):
            return Shape.CROWDED
        return Shape.QUADRATIC if self.informative >= LARGE_SAMPLE * size / 2 else Shape.ROUNDED

    @cached_property
    def peak(self) -> Peaks:
        """The maximum, even on the edge of the support. On a ridge that rises for ever, a point as good as its end."""
        first, others = self._top_from(self.start), self._other_peaks
        if not (others.heights > first.heights[0] + _SAME_HEIGHT).any():
            return first
        return self._top_from(others.points[others.heights.argmax()])

    @cached_property
    def lesser_peaks(self) -> Array:
        """Others that a search came upon, whose surroundings limits must take in."""
        others, top = self._other_peaks, self.peak
        gaps = np.linalg.solve(top.bases[0], (others.points - top.points).T)
        lower = others.heights < top.heights[0] - _SAME_HEIGHT
        kept = np.flatnonzero(others.found & lower & (np.linalg.norm(gaps, axis=0) > _APART))
        return others.points[kept[np.unique(others.heights[kept].round(1), return_index=True)[1]]]

    @cached_property
    def start(self) -> Array:
        """The chart's start, improved along each axis in turn if the likelihood is steep or zero there."""
        start, axes = self.chart.start, self.chart.basis.T
        if np.abs(np.diff(self(np.vstack([start, start + axes])))).max() < 30 + np.sqrt(self.informative):
            return start
        for axis in [*axes[::-1], *axes[::-1]]:
            trials = start + _LADDER[:, None] * axis
            start = trials[np.argmax(np.nan_to_num(self(trials), nan=-np.inf, posinf=-np.inf, neginf=-np.inf))]
        return start

    def rounded_peaks(self, start: Array, basis: Array, iterations: int) -> Peaks:
        """For each sample, a maximum that counts as found only if the likelihood falls on every side of it."""
        peaks = newton_maximise(self, start, basis, iterations)
        beside = self.values(around(peaks.points, peaks.bases, both_ways(start.shape[1])), np.arange(len(start)))
        falls = ~(beside > peaks.heights[:, None] - 1e-3).any(axis=1)
        # Far enough along a level ridge, rounding alone makes a peak, whose standard errors are beyond all reach.
        falls &= (largest(peaks.bases) < self.chart.reach).all(axis=1)
        return replace(peaks, endings=np.where(falls, peaks.endings, Ending.LOST))

    @cached_property
    def _other_peaks(self) -> Peaks:
        """Near an edge they would be spikes."""
        starts = self.chart.other_starts.reshape(-1, len(self.chart.start))[: None if self.regular else 0]
        bases, own = np.tile(self.chart.basis, (len(starts), 1, 1)), self.of(np.zeros(len(starts), int))
        if not len(starts):
            return Peaks(starts, np.zeros(0), bases, np.zeros(0))
        return newton_maximise(own, starts, bases, 40, 0.01, self.chart.reach)

    def _top_from(self, start: Array) -> Peaks:
        start, basis = start[None], self.chart.basis[None]
        if (peak := self.rounded_peaks(start, basis, 80)).found[0]:
            return peak
        if not self.regular:
            return pattern_search(self, start, basis, 250)
        top = newton_maximise(self, start, basis, 300, 0.01, self.chart.reach)  # damped steps are surer in a valley
        # One far-off row can set a chart's units, and make a long slope look level.
        further = newton_maximise(self, top.points, top.bases, 60, 0.01, self.chart.reach * _FURTHER)
        if further.found[0] and further.heights[0] > top.heights[0] + 0.5:
            self.chart, top = replace(self.chart, reach=self.chart.reach * _FURTHER), further
        if (peak := self.rounded_peaks(top.points, top.bases, 8)).found[0]:
            return peak
        if top.found[0]:
            points = top.points.clip(-self.chart.window, self.chart.window)
            return replace(top, points=points, endings=np.array([Ending.LEVEL]))
        corner = pattern_search(self, top.points, basis, 150)  # Newton's method can't settle on a kink
        return corner if corner.heights[0] < top.heights[0] + 0.5 else top


class ModelLikelihood(Likelihood):
    """Of one sample or a batch, from the model's own `log_likelihood`."""

    def __init__(self, model: Model, sample: Sample, chart: Chart) -> None:
        self.model, self.sample, self.chart, self.batch = model, sample, chart, Batch.of(sample)
        self.informative = int(model.informative(self.batch)[0])

    def at(self, theta: Parameters) -> Array:
        """The log-likelihood at parameters, rather than at points of the chart."""
        return self._of_samples(theta, np.zeros(len(theta[self.model.free[0]]), int))

    def values(self, points: Array, which: Array) -> Array:
        samples = np.tile(which % len(self.batch), points.shape[1])
        return self._of_samples(self.theta(points, which), samples).reshape(-1, len(which)).T

    @property
    def size(self) -> int:
        return len(self.batch)

    @property
    def cost(self) -> int:
        return self.batch.low.shape[1]

    @property
    def usable(self) -> Array:
        kinds, size, informative = self.batch.kinds(), len(self.chart.start), self.model.informative(self.batch)
        both_sides = kinds["left_censored"].any(axis=1) & kinds["right_censored"].any(axis=1)
        return both_sides | (informative >= min(self.informative, size * (size > 1)))

    def of_batch(self, batch: Batch) -> Self:
        """On the same chart, a surface whose problems are these samples of the same design."""
        other = unworked(self)
        other.batch = batch
        return other

    def with_peaks(self, batch: Batch) -> Self:
        """The same, with each sample's own chart if the model has one, and the peak of each that has a rounded one."""
        other, chart = self.of_batch(batch), self.model.charts(batch)
        # Where the support moves, another sample may be impossible at this one's peak.
        origin = (self.peak.points, self.peak.bases) if self.regular else (self.start[None], self.chart.basis[None])
        near = (each.repeat(len(batch), axis=0) for each in origin)
        start, basis = near if chart is None else (chart.start, chart.basis)
        other.chart, other.shape = chart or self.chart, self.shape
        other.peak = other.rounded_peaks(start, basis, _STEPS_TOGETHER)
        return other

    def simulated(self, points: Array, rng: np.random.Generator) -> Self:
        batch = self.model.replicate(rng, self.chart.theta(points), self.sample, len(points))
        return self.of_batch(batch.rounded(self.sample.gauge))

    def _of_samples(self, theta: Parameters, samples: Array) -> Array:
        assert self.model.log_likelihood is not None
        return self.model.log_likelihood(theta, self.batch.of_samples(samples))


def scattered(likelihood: Likelihood, count: int = 8) -> Array:
    """Starts from which to look beyond the first peak: the highest of many, in each of several directions."""
    chart, rng = likelihood.chart, np.random.default_rng(0)
    rays = rng.normal(size=(count, 1, len(chart.start))) + rng.normal(size=(count, 30, len(chart.start))) / 2
    points = chart.start + rays * np.geomspace(1, 6, 30)[:, None]
    heights = np.nan_to_num(likelihood(points.reshape(-1, len(chart.start))), nan=-np.inf, posinf=-np.inf)
    return points[np.arange(count), heights.reshape(count, -1).argmax(axis=1)]

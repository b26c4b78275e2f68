"""A log-likelihood as a surface, and its peak."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from untwist.arrays import Array, Numbers, Parameters
from untwist.numerics.matrices import largest
from untwist.numerics.surface import Peaks, Surface, around, both_ways, newton_maximise, pattern_search

if TYPE_CHECKING:
    from untwist.mechanism.target import Target

LARGE_SAMPLE = 1000  # informative units, from which large-sample theory is as good as a simulation
REACH = 100.0  # in a chart's units, which are logarithms or spreads: where it is level this far, a search stops
_FURTHER = 1e6  # times the reach, at which a level ridge is looked at once more
_LADDER = np.r_[0, np.outer([1, -1], 4.0 ** np.arange(-1, 7)).ravel()]  # standard errors by which a start may be off


def _nothing(points: Array) -> Array:
    return np.zeros(len(points))


@dataclass(frozen=True)
class Chart:
    """Unconstrained coordinates for the free parameters, in which the likelihood is as near quadratic as can be."""

    theta: Callable[[Array], Parameters]
    start: Array
    basis: Array  # its columns are about one standard error long
    log_jacobian: Callable[[Array], Array] = _nothing  # the structural route's prior
    log_nuisance: Callable[[Array], Array] = _nothing  # the main term of log(r/q) in r*, up to a constant
    reach: Numbers = REACH
    # Where many samples each have an origin of their own, this takes the sample of each point too, in place of
    # `theta`. The start and the basis then have a leading axis of samples.
    theta_of_samples: Callable[[Array, Array], Parameters] | None = None


class Likelihood(Surface):
    """The log-likelihood over a chart. Its problems are samples, and if there is only one, any number names it."""

    chart: Chart
    regular: bool  # the support doesn't move with the parameters
    informative: int  # how many units were seen, or placed between two ends
    enough_for_an_edge = LARGE_SAMPLE // 10  # such units, from which r* holds though the support moves
    lesser_peaks: tuple[Array, ...] = ()  # others that a search came upon, whose surroundings limits must take in
    crowded = False  # it has too few units for each parameter to trust r*, and can be simulated instead
    ridged = False  # so many like it have no peak that neither simulation nor draws can mend its profile
    spiked = False  # it rises without bound at an edge, which the profile of a small sample may run into
    discrete = False  # its records are counts, so they tie
    searches_widely = False  # for other peaks, which samples that are analysed together would have to do without

    def __call__(self, points: Array) -> Array:
        return self.values(points[None], np.zeros(1, int))[0]

    def theta(self, points: Array, samples: Array) -> Parameters:
        """Columns of parameters from points (problems, any number, d), with the problems running fastest."""
        flat, own = points.swapaxes(0, 1).reshape(-1, points.shape[-1]), self.chart.theta_of_samples
        return self.chart.theta(flat) if own is None else own(flat, np.tile(samples, points.shape[1]))

    @cached_property
    def canonical_parameter(self) -> Callable[[Array, Array], Array]:
        """That of the exponential family which is tangent to the model at the data, at points of some samples."""
        raise NotImplementedError

    def without_runaways(self, target: Target) -> Likelihood | None:
        """If the peak is at infinity in directions that don't move the target, the likelihood of the others there."""
        return None

    def simulated(self, point: Array, rng: np.random.Generator, size: int) -> Likelihood | None:
        """That of many samples like this one, drawn at a point of the chart or one each, with their peaks."""
        return None

    def chance_fall(self, points: Array) -> Array:
        """How much of the fall from the peak is in the probability of a record whose own peak is at infinity."""
        return np.zeros(len(points))

    def rounded_part(self) -> Likelihood | None:
        """Itself if its peak is rounded. Of several fits, those whose peaks are, with the others held at theirs."""
        return self if self.smooth else None

    def rao_scores(self, points: Array) -> Array | None:
        """The size of the score statistic at points of a profile, where that can be trusted more than the peak."""
        return None

    def fall_of_the_rest(self, points: Array) -> Array:
        """Where some rows are certain at the peak, how much of the fall from it is in the others."""
        return np.zeros(len(points))

    @cached_property
    def smooth_peak(self) -> Peaks | None:
        """The maximum, if it is a rounded one with the likelihood falling on every side."""
        peak = self.rounded_peaks(self.start[None], self.chart.basis[None], 80)
        if not peak.found[0] and self.regular:  # damped steps are surer in a long, curved valley
            top = self._level_top
            if self.ridged and not top.found[0]:  # a first step may land far along a ridge, and the way back is slow
                top = newton_maximise(self, top.points, top.bases, 700, 0.01, self.chart.reach)
            peak = self.rounded_peaks(top.points, top.bases, 8)
        return peak if peak.found[0] else None

    @cached_property
    def peak(self) -> Peaks:
        """The maximum, even on the edge of the support. On a ridge that rises for ever, a point as good as its end."""
        if self.smooth_peak is None and not self.regular:
            return pattern_search(self, self.start[None], self.chart.basis[None], 250)
        return self.smooth_peak or self._level_top

    def rounded_peaks(self, start: Array, basis: Array, iterations: int) -> Peaks:
        """For each sample, a maximum that counts as found only if the likelihood falls on every side of it."""
        peaks = newton_maximise(self, start, basis, iterations)
        beside = self.values(around(peaks.points, peaks.bases, both_ways(start.shape[1])), np.arange(len(start)))
        falls = ~(beside > peaks.heights[:, None] - 1e-3).any(axis=1)
        # Far enough along a level ridge, rounding alone makes a peak, whose standard errors are beyond all reach.
        return replace(peaks, found=peaks.found & falls & (largest(peaks.bases) < self.chart.reach).all(axis=1))

    @cached_property
    def _level_top(self) -> Peaks:
        peak = newton_maximise(self, self.start[None], self.chart.basis[None], 300, 0.01, self.chart.reach)
        # One far-off row can set a chart's units, and make a long slope look level.
        further = newton_maximise(self, peak.points, peak.bases, 60, 0.01, self.chart.reach * _FURTHER)
        if further.found[0] and further.heights[0] > peak.heights[0] + 0.5:
            self.chart = replace(self.chart, reach=self.chart.reach * _FURTHER)
            return further
        return peak

    @property
    def smooth(self) -> bool:
        """Whether expansions round the maximum can be trusted: an edge that moves matters less with many data."""
        return (self.regular or self.informative >= self.enough_for_an_edge) and self.smooth_peak is not None

    @property
    def large(self) -> bool:
        """Whether there are data enough, for the number of parameters, to make it all but quadratic."""
        return self.smooth and self.informative >= LARGE_SAMPLE * self.peak.points.shape[1] / 2

    @property
    def has_profile(self) -> bool:
        """Whether limits can be read from the profile, even if some parameters are unbounded."""
        return self.smooth or (self.regular and bool(self.peak.found[0]))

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

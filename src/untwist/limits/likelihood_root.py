"""The signed likelihood root at a value of the target, in each of many samples. It takes two fits, and no limits."""

from __future__ import annotations

import numpy as np

from untwist.arrays import Array
from untwist.limits.profile import TargetSurface
from untwist.mechanism.likelihood import Likelihood
from untwist.mechanism.target import Target
from untwist.numerics.constrained import Constrained
from untwist.numerics.surface import Peaks, Surface, newton_maximise

_STEPS, _TOLERANCE = 25, 0.1  # of Newton's method, which then leaves under 0.005 of the height
_FAR_OUT = 3.0  # in units of the chart


def signed_roots(
    likelihood: Likelihood, target: Target, values: Array, starts: Array, least: Array, either_side: bool = False
) -> tuple[Array, Peaks]:
    """For each sample, the root at its value, which is positive above the estimate, and the top.

    The starts have those values. A root need only be found if it is beyond the `least`, on that side, and most aren't.
    Where the target may have a pole, a sign means nothing, and a root counts on either side.
    """
    every = np.arange(len(values))
    tops = climbed(likelihood, likelihood, starts)
    signs = np.sign(values - _of_each(likelihood, target, len(values)).values(tops.points[:, None], every)[:, 0])
    signs = np.sign(least) if either_side else signs
    heights, enough = likelihood.values(starts[:, None], every)[:, 0], tops.heights - least**2 / 2
    if (unsure := np.flatnonzero(~(signs * least < 0) & (heights < enough))).size:
        held = Constrained(likelihood, _of_each(likelihood, target, len(values)), values).of(unsure)
        heights[unsure] = np.fmax(heights[unsure], climbed(likelihood, held, starts[unsure], enough[unsure]).heights)
    return signs * np.sqrt(2 * np.maximum(tops.heights - heights, 0)), tops


def held_peaks(likelihood: Likelihood, target: Target, values: Array, starts: Array) -> Peaks:
    """The best fit with the target held at each of these values, on its unconstrained scale."""
    return climbed(likelihood, Constrained(likelihood, _of_each(likelihood, target, len(values)), values), starts)


def _of_each(likelihood: Likelihood, target: Target, count: int) -> TargetSurface:
    return TargetSurface(likelihood, target, np.ones(count), np.zeros(count, int), np.arange(count))


def climbed(likelihood: Likelihood, surface: Surface, starts: Array, enough: Array | None = None) -> Peaks:
    """Far out on a ridge no slope leads back, so a search that ends there is made again from the chart's start."""
    chart, enough = likelihood.chart, np.full(len(starts), np.inf) if enough is None else enough
    bases = np.tile(chart.basis, (len(starts), 1, 1))
    peaks = newton_maximise(surface, starts, bases, _STEPS, _TOLERANCE, chart.reach, enough)
    far_out = (np.abs(starts - chart.start) > _FAR_OUT).any(axis=1)
    if not (again := np.flatnonzero(~peaks.rounded & far_out & (peaks.heights < enough))).size:
        return peaks
    afresh = np.tile(chart.start, (len(again), 1))
    others = newton_maximise(surface.of(again), afresh, bases[again], _STEPS, _TOLERANCE, chart.reach, enough[again])
    return peaks.improved(again, others)

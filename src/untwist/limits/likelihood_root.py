"""The signed likelihood root at a value of the target, in each of many samples. It takes two fits, and no limits."""

from __future__ import annotations

import numpy as np

from untwist.arrays import Array
from untwist.limits.profile import TargetSurface
from untwist.mechanism.likelihood import Likelihood
from untwist.mechanism.target import Target
from untwist.numerics.constrained import Constrained
from untwist.numerics.surface import Ending, Peaks, Surface, newton_maximise

_STEPS, _TOLERANCE = 30, 0.03  # of Newton's method, which then leaves under 0.001 of the height
_UNBOUNDED = 20.0  # a standard error, in units of the chart, that only a runaway reaches


def signed_roots(likelihood: Likelihood, target: Target, values: Array, starts: Array) -> tuple[Array, Peaks]:
    """For each sample, the root at its value, which is positive above the estimate, and the top."""
    held = held_peaks(likelihood, target, values, starts)
    tops = _climbed(likelihood, likelihood, np.where(np.isfinite(held.heights[:, None]), held.points, starts))
    estimates = _of_each(likelihood, target, len(values)).values(tops.points[:, None], np.arange(len(values)))[:, 0]
    return np.sign(values - estimates) * np.sqrt(2 * np.maximum(tops.heights - held.heights, 0)), tops


def held_peaks(likelihood: Likelihood, target: Target, values: Array, starts: Array) -> Peaks:
    """The best fit to each sample with the target held at its value, on the unconstrained scale."""
    return _climbed(likelihood, Constrained(likelihood, _of_each(likelihood, target, len(values)), values), starts)


def runs_away(likelihood: Likelihood, target: Target, tops: Peaks) -> Array:
    """Whether the target moves along a ridge on which each sample's likelihood is level."""
    every, size = np.arange(len(tops.points)), tops.points.shape[1]
    moves = np.vstack([np.zeros(size), 1e-3 * np.eye(size)])
    values = _of_each(likelihood, target, len(every)).values(tops.points[:, None] + moves, every)
    slopes = values[:, 1:] - values[:, :1]
    errors = np.linalg.norm(slopes[:, None] @ tops.bases, axis=(1, 2)) / np.linalg.norm(slopes, axis=1)
    return ~tops.rounded & ~(errors < _UNBOUNDED)


def _of_each(likelihood: Likelihood, target: Target, count: int) -> TargetSurface:
    return TargetSurface(likelihood, target, np.ones(count), np.zeros(count, int), np.arange(count))


def _climbed(likelihood: Likelihood, surface: Surface, starts: Array) -> Peaks:
    """Far out on a ridge no slope leads back, so a search that ends there is made again from the chart's start."""
    chart = likelihood.chart
    bases = np.tile(chart.basis, (len(starts), 1, 1))
    peaks = newton_maximise(surface, starts, bases, _STEPS, _TOLERANCE, chart.reach)
    far_out = (np.abs(starts - chart.start) > 3).any(axis=1)
    if not (again := np.flatnonzero((peaks.endings != Ending.REACHED) & far_out)).size:
        return peaks
    afresh = np.tile(chart.start, (len(again), 1))
    return peaks.improved(
        again, newton_maximise(surface.of(again), afresh, bases[again], _STEPS, _TOLERANCE, chart.reach)
    )

"""Smooth functions of several variables: their derivatives and peaks, for many problems at once."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

import numpy as np

from untwist.arrays import Array, Numbers
from untwist.numerics.matrices import largest, product, times, whiten

Derivatives = tuple[Array, Array, Array]  # value (problems,), gradient (problems, d), Hessian (problems, d, d)
_STILL_STEPS = 4  # on a level top, enough for a basis that was far too small to have grown a thousandfold
_LEVEL_ERROR = 0.2  # of the reach: a standard error so long comes of the damping, and not of the surface


class Ending(IntEnum):
    """Why a search ended, whether for a peak, a contour or the end of a profile."""

    LOST = 0  # it failed, which shows nothing
    REACHED = 1  # a rounded peak, or as low a contour as was asked
    LEVEL = 2  # the surface was seen to level off on the way to infinity
    EDGE = 3  # it can go no further: there is an edge or a kink, or the function grows no more


class Surface:
    """A function of points (problems, any number, d) and of which problems they belong to."""

    cancellation = 0.0  # the size of any terms that cancel in its values, whose rounding differences must outweigh

    def values(self, points: Array, which: Array) -> Array:
        raise NotImplementedError

    def derivatives(self, points: Array, basis: Array, step: Array, which: Array) -> Derivatives:
        """Central differences, in the coordinates that the columns of each problem's basis span."""
        values = self.values(around(points, basis, stencil(points.shape[1])[0], step), which)
        value, gradient, hessian = differences(values.T)
        return value, (gradient / step).T, (hessian / step**2).T

    def step(self, points: Array, basis: Array, height: Array) -> Array:
        """For each problem, a difference step that is clear of rounding, even for a sharp peak far from 0."""
        # Second differences lose 2e-16 × size/step² to rounding, and step² to truncation.
        size = np.abs(height) + largest(points / largest(basis))
        return np.sqrt(np.sqrt(2e-16 * (np.where(size < np.inf, size, 0) + self.cancellation))).clip(2e-3, 0.2)

    def feasible(self, points: Array, basis: Array, which: Array) -> Array:
        """The nearest points that meet any constraint."""
        return points

    def of(self, problems: Array) -> Surface:
        """Some of its problems, any of them more than once, numbered afresh."""
        return _Chosen(self, problems)


class _Chosen(Surface):
    def __init__(self, surface: Surface, problems: Array) -> None:
        self.surface, self.problems, self.cancellation = surface, problems, surface.cancellation

    def values(self, points: Array, which: Array) -> Array:
        return self.surface.values(points, self.problems[which])

    def derivatives(self, points: Array, basis: Array, step: Array, which: Array) -> Derivatives:
        return self.surface.derivatives(points, basis, step, self.problems[which])

    def feasible(self, points: Array, basis: Array, which: Array) -> Array:
        return self.surface.feasible(points, basis, self.problems[which])


class Evaluated(Surface):
    """A surface from a plain function."""

    def __init__(self, function: Callable[[Array, Array], Array]) -> None:
        self.function = function

    def values(self, points: Array, which: Array) -> Array:
        return self.function(points, which)


@dataclass(frozen=True)
class Peaks:
    """For each problem, the highest point reached and a basis in which the Hessian there is minus the identity."""

    points: Array
    heights: Array
    bases: Array
    endings: Array

    @property
    def found(self) -> Array:
        return self.endings != Ending.LOST

    @property
    def rounded(self) -> Array:
        return self.endings == Ending.REACHED

    def of(self, which: Array) -> Peaks:
        return Peaks(self.points[which], self.heights[which], self.bases[which], self.endings[which])

    def improved(self, which: Array, others: Peaks) -> Peaks:
        """With the results of other searches in some of the problems, where those went higher."""
        higher, result = others.heights > self.heights[which], self.of(np.arange(len(self.heights)))
        for name, column in vars(result).items():
            column[which[higher]] = getattr(others, name)[higher]
        return result


def around(points: Array, basis: Array, offsets: Array, step: Numbers = 1.0) -> Array:
    """Each problem's point, moved by each offset in its own basis. In memory, the problems run fastest."""
    if points.shape[1] > len(points):  # unless they are few, and large
        return points[:, None] + offsets @ (basis.T * step).T.swapaxes(1, 2)
    return (points.T[:, None] + offsets @ (basis.transpose(1, 2, 0) * step)).T


@cache
def both_ways(size: int) -> Array:
    """Offsets of 1 along each axis, and then of -1."""
    return np.vstack([np.eye(size), -np.eye(size)])


def finite(derivatives: Derivatives) -> Array:
    value, gradient, hessian = derivatives
    return np.isfinite(value + gradient.sum(axis=1) + hessian.sum(axis=(1, 2)))


def newton_maximise(
    surface: Surface,
    start: Array,
    basis: Array,
    iterations: int = 80,
    tolerance: float = 0.0,
    reach: Numbers = None,
    enough: Array | None = None,
) -> Peaks:
    """Newton's method with backtracking. Each step is taken in the basis that the last one whitened.

    A `reach` for each coordinate adds Levenberg's damping, so that the search also ends where the surface has
    become level over that distance, plus the distance that it has come. It is not carried on past a height that is
    `enough`.
    """
    points, bases = start.copy(), basis.copy()
    heights, moves = np.full(len(start), -np.inf), np.zeros_like(start)
    found, which = np.zeros(len(start), dtype=bool), np.arange(len(start))
    nudged, still = found.copy(), np.zeros(len(start))
    for _ in range(iterations):
        here, local, height = points.take(which, 0), bases.take(which, 0), heights[which]
        step, trial = surface.step(here, local, height), surface.feasible(here + moves.take(which, 0), local, which)
        value, gradient, hessian = derivatives = surface.derivatives(trial, local, step, which)
        if reach is not None:
            damping = local / (np.broadcast_to(reach, start.shape)[which] + np.abs(trial - start[which]))[:, :, None]
            hessian = hessian - product(damping.swapaxes(1, 2), damping)
        good, better = which, finite(derivatives) & (value >= height - step**3)
        if not better.all():
            moves[which[~better]] *= 0.25
            bases[which[np.isfinite(value) & ~finite(derivatives)]] *= 0.1
            good, trial, local, step, value, gradient, hessian = (
                each[better] for each in (which, trial, local, step, value, gradient, hessian)
            )
        curvature, change = whiten(-hessian, 0.01)
        newton, local = times(change.swapaxes(1, 2), gradient), product(local, change)
        # At a saddle there is no slope to follow, so step off along the direction in which the surface bends up.
        saddle = (curvature[:, 0] < -0.25) & (largest(newton) < 0.01) & ~nudged[good]
        newton[:, 0] += saddle
        nudged[good] |= saddle
        points[good], heights[good], bases[good], moves[good] = trial, value, local, times(local, newton)
        still[good] = np.where(largest(newton) < np.maximum(step / 10, tolerance), still[good] + 1, 0)
        rounded = largest(curvature - 1) < 0.25  # so the basis, and with it the step, can be trusted
        found[good] = still[good] >= np.where(rounded, 1, np.inf if reach is None else _STILL_STEPS)
        hopeless = (heights[which] == -np.inf) & ~np.isfinite(derivatives[0])  # its start is outside the surface
        which = which[~(found[which] | hopeless | (enough is not None and heights[which] > enough[which]))]
        if not which.size:
            break
    level = reach is not None and (largest(bases) > _LEVEL_ERROR * reach).any(axis=1)
    endings = np.where(found, np.where(level, Ending.LEVEL, Ending.REACHED), Ending.LOST)
    return Peaks(points + np.where(found[:, None], moves, 0), heights, bases, endings)


def pattern_search(surface: Surface, start: Array, basis: Array, iterations: int = 120) -> Peaks:
    """A pattern search, for a peak on an edge or a kink, where Newton's method has nothing to hold."""
    problems, size = start.shape
    points, reach, which = start.copy(), np.ones((problems, 1, 1)), np.arange(problems)
    heights = surface.values(points[:, None], which)[:, 0]
    turns = np.linalg.qr(np.random.default_rng(0).normal(size=(iterations, size, size)))[0]
    axes = both_ways(size)
    for turn in turns:
        trials = points[:, None] + reach * np.vstack([axes, axes @ turn]) @ basis.swapaxes(1, 2)
        values = np.nan_to_num(surface.values(trials, which), nan=-np.inf, neginf=-np.inf)
        best = values.argmax(axis=1)
        better = values[which, best] > heights
        points[better], heights[better] = trials[which, best][better], values[which, best][better]
        reach *= np.where(better, 1.5, 0.6)[:, None, None]
    found = np.isfinite(heights) & (reach[:, 0, 0] < 1e-3)
    return Peaks(points, heights, basis, np.where(found, Ending.EDGE, Ending.LOST))


def differences(values: Array) -> Derivatives:
    """From values at the offsets of a stencil, along a first axis. The derivatives' own axes come first too."""
    size = math.isqrt(len(values) - 1)
    up, down = (values[1:] - values[0]).reshape(2, -1, *values.shape[1:])
    bends = up + down  # along each axis, and then along the sum of each two
    hessian = (bends[stencil(size)[1]] - bends[:size, None] - bends[:size]) / 2
    hessian.reshape(size * size, *bends.shape[1:])[:: size + 1] = bends[:size]
    return values[0], (up[:size] - down[:size]) / 2, hessian


@cache
def stencil(size: int) -> tuple[Array, Array]:
    """Offsets, and for each two axes the place of the one along their sum."""
    axes, (first, second), pairs = np.eye(size), np.triu_indices(size, 1), np.zeros((size, size), int)
    half = np.vstack([axes, axes[first] + axes[second]])
    pairs[first, second] = pairs[second, first] = np.arange(size, len(half))
    return np.vstack([np.zeros(size), half, -half]), pairs

"""A surface on a level set of a function, so that Newton's method finds its peak with the function held at a value.

Absil, Mahony and Sepulchre (2008), Optimization Algorithms on Matrix Manifolds, chapter 6.
"""

from __future__ import annotations

import numpy as np

from untwist.arrays import Array
from untwist.numerics.matrices import dot, outer, product, times
from untwist.numerics.surface import Derivatives, Surface, around, both_ways

_NUDGE = 1e-3  # along the basis, for the function's slope
_SECANT_STEPS = 8
_CLOSE = 1e-4  # to the level set, in lengths of the basis


class Constrained(Surface):
    def __init__(self, surface: Surface, function: Surface, values: Array) -> None:
        self.surface, self.function, self.wanted = surface, function, values
        self.cancellation = surface.cancellation

    def values(self, points: Array, which: Array) -> Array:
        return self.surface.values(points, which)

    def feasible(self, points: Array, basis: Array, which: Array) -> Array:
        """Along the function's slope. A point that can't be brought back is NaN, so that its step is shortened."""
        size = points.shape[1]
        offsets = np.vstack([np.zeros(size), both_ways(size)])
        excess = self.function.values(around(points, basis, offsets, _NUDGE), which) - self.wanted[which, None]
        slope = (excess[:, 1 : size + 1] - excess[:, size + 1 :]) / (2 * _NUDGE)
        steepness = np.sqrt(dot(slope, slope))
        direction, gap = times(basis, slope / steepness[:, None]), excess[:, 0] / steepness
        points, rate = points.copy(), np.ones(len(points))
        for _ in range(_SECANT_STEPS):
            if not (off := np.flatnonzero(np.abs(gap) > _CLOSE)).size:
                break
            move = -gap[off] / rate[off]
            points[off] += move[:, None] * direction[off]
            new = (self.function.values(points[off, None], which[off])[:, 0] - self.wanted[which[off]]) / steepness[off]
            rate[off], gap[off] = (new - gap[off]) / move, new
        return np.where(np.abs(gap[:, None]) <= _CLOSE, points, np.nan)

    def derivatives(self, points: Array, basis: Array, step: Array, which: Array) -> Derivatives:
        """Those of the Lagrangian along the level set. Across it there is no slope."""
        height, gradient, hessian = self.surface.derivatives(points, basis, step, which)
        _, rise, curve = self.function.derivatives(points, basis, step, which)
        steepness = np.sqrt(dot(rise, rise))
        normal = rise / steepness[:, None]
        across, multiplier = outer(normal, normal), dot(gradient, normal) / steepness
        along = np.eye(points.shape[1]) - across
        lagrangian = product(along, hessian - multiplier[:, None, None] * curve, along)
        bend = np.abs(dot(normal, times(hessian, normal)))[:, None, None]
        return height, times(along, gradient), lagrangian - bend * across

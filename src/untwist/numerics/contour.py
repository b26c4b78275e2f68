"""The highest value that a function takes on a contour of a peaked surface."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from untwist.arrays import Array, finite_or_zero
from untwist.numerics.matrices import dot, exceeds, largest, outer, product, times, whiten_any_way
from untwist.numerics.surface import Derivatives, Ending, Peaks, Surface, finite

_LONGEST_MOVE = 3.0  # in local standard deviations, beyond which a quadratic model isn't trusted
_OVERSHOOT = 1.5  # in radius. A move that lands farther outside the contour is taken back
_BACKTRACK, _MOST_SETBACKS = 0.4, 12  # a move is shortened so, and given up at 2e-5 of its length
_LEAST_CURVATURE, _LEAST_SLIDING_CURVATURE = 0.1, 0.05  # so that a flat direction stretches only 3 or 4 times
_AT_PEAK = 0.05  # a radius below which Newton's step is nearly 0/0, and the quadratic model is used


@dataclass(frozen=True)
class Tangencies:
    """Where the function's level set touches each contour, with the geometry there in a local basis."""

    points: Array
    bases: Array
    normals: Array
    information: Array  # minus the Hessian of the Lagrangian
    endings: Array


def maximise_on_contour(
    surface: Surface, peaks: Peaks, function: Surface, radii: Array, close: float = 1e-3, iterations: int = 40
) -> Tangencies:
    """For each problem, maximise the function where the surface lies radius²/2 below that problem's peak.

    This is Newton's method on the Lagrangian. Only the function's level sets matter, so any rising transform of it
    gives the same steps. Where the contour is open or the function has a kink, the point is not found.
    The last move is within `close` times the radius, or within the differences that measured it.
    """
    count, size = peaks.points.shape
    points, bases, moves = peaks.points.copy(), peaks.bases.copy(), np.zeros((count, size))
    normals, information = np.zeros((count, size)), np.zeros((count, size, size))
    found, setbacks, which = np.zeros(count, dtype=bool), np.zeros(count), np.arange(count)
    steps = surface.step(peaks.points, peaks.bases, peaks.heights)
    # Every search begins at the peak, where the surface's derivatives are known.
    below: Derivatives = peaks.heights, np.zeros((count, size)), np.zeros(bases.shape) - np.eye(size)
    for iteration in range(iterations):
        trial, local, step = points.take(which, 0) + moves.take(which, 0), bases.take(which, 0), steps[which]
        value, gradient, hessian = below = surface.derivatives(trial, local, step, which) if iteration else below
        _, rise, curve = above = function.derivatives(trial, local, step, which)
        good, drop, steepest = which, peaks.heights[which] - value, largest(rise)
        usable = finite(below) & finite(above) & (steepest > 0) & (drop < (radii[which] + _OVERSHOOT) ** 2 / 2)
        if not usable.all():
            moves[which[~usable]] *= _BACKTRACK
            setbacks[which[~usable]] += 1
            good, trial, local, drop, steepest, gradient, hessian, rise, curve = (
                each.compress(usable, 0)
                for each in (which, trial, local, drop, steepest, gradient, hessian, rise, curve)
            )
        curvatures, change = whiten_any_way(-hessian, _LEAST_CURVATURE)
        across, local = change.swapaxes(1, 2), product(local, change)
        gradient, rise = times(across, gradient), times(across, rise / steepest[:, None])
        length = np.sqrt(dot(rise, rise))
        normal = rise / length[:, None]
        pull = np.maximum(-dot(gradient, normal), 0) / length
        lagrangian = product(across, -hessian - pull[:, None, None] * (curve / steepest[:, None, None]), change)
        move = _move(drop, gradient, curvatures, normal, lagrangian, radii[good])
        points[good], bases[good], moves[good] = trial, local, times(local, move)
        normals[good], information[good] = normal, lagrangian
        found[good] = largest(move) < np.maximum(steps[good] / 4, close * radii[good])
        which = which[~found[which] & (setbacks[which] < _MOST_SETBACKS)]
        if not which.size:
            break
    # Where the function is level in some direction, the search can rest on a saddle.
    found &= exceeds(_along_level_set(information, normals), -0.01)
    endings = np.where(found, Ending.REACHED, Ending.LOST)
    return Tangencies(points + np.where(found[:, None], moves, 0), bases, normals, information, endings)


def tangencies_at(surface: Surface, function: Surface, held: Peaks) -> Tangencies:
    """At the surface's peaks on level sets of the function, which are the function's on contours of the surface."""
    every, step = np.arange(len(held.points)), surface.step(held.points, held.bases, held.heights)
    _, gradient, hessian = surface.derivatives(held.points, held.bases, step, every)
    _, rise, curve = function.derivatives(held.points, held.bases, step, every)
    length = np.sqrt(dot(rise, rise))
    pull = -dot(gradient, rise) / length**2
    information = -hessian - pull[:, None, None] * curve
    return Tangencies(held.points, held.bases, rise / length[:, None], information, held.endings)


def _along_level_set(information: Array, normal: Array) -> Array:
    """The information within the level set, with 1 across it."""
    pushed = times(information, normal)
    both = outer(pushed - (dot(pushed, normal)[:, None] + 1) / 2 * normal, normal)
    return finite_or_zero(information - both - both.swapaxes(1, 2))


def _move(drop: Array, gradient: Array, curvatures: Array, normal: Array, lagrangian: Array, radius: Array) -> Array:
    """Slide along the level set to the top of the surface, then follow that ridge out to the contour."""
    _, root = whiten_any_way(_along_level_set(lagrangian, normal), _LEAST_SLIDING_CURVATURE)

    def solved(vector: Array) -> Array:
        return times(root, times(root.swapaxes(1, 2), vector - dot(vector, normal)[:, None] * normal))

    slide, ridge = _shortened(solved(gradient)), normal - solved(times(lagrangian, normal))
    slope_after = gradient - curvatures * slide
    reached = np.sqrt(np.maximum(2 * drop - dot(gradient + slope_after, slide), 0))
    descent = -dot(slope_after, ridge)
    at_peak = radius / np.sqrt(np.abs(dot(ridge, curvatures * ridge)))
    newton = np.where(descent > 0, (radius - reached) * reached / descent, np.sign(radius - reached))
    return slide + np.where(reached[:, None] < _AT_PEAK, at_peak[:, None] * ridge, _shortened(newton[:, None] * ridge))


def _shortened(move: Array) -> Array:
    return move * np.minimum(1, _LONGEST_MOVE / np.sqrt(dot(move, move)))[:, None]

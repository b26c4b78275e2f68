"""r* for many samples, or many points of a curve, at once: by leaps from the peak to a few of its contours."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from untwist.arrays import Array, finite_or_zero
from untwist.limits.adjustment import LEAST_SLOPE, adjustments, outward, steady
from untwist.limits.profile import TargetSurface
from untwist.mechanism.likelihood import Shape
from untwist.numerics.contour import Tangencies, maximise_on_contour
from untwist.numerics.polynomials import cubic
from untwist.numerics.surface import Ending

USUAL = 2.0  # the normal score that 95% limits need
_MOST_ERROR = 0.03  # of a cubic halfway between two nodes, in the root. What remains is about its square


@dataclass(frozen=True)
class Leaps:
    """For each problem and each signed root, where the target touches that contour."""

    function: TargetSurface
    roots: Array
    touched: Tangencies
    kept: Array  # whether the point can be trusted

    @classmethod
    def of(cls, function: TargetSurface, roots: Array) -> Leaps:
        likelihood, count, half = function.likelihood, len(function.samples), len(roots) // 2
        samples, parts = function.samples.repeat(len(roots)), function.parts.repeat(len(roots))
        signed = TargetSurface(likelihood, function.target, np.tile(np.sign(roots), count), parts, samples)
        close = 1e-2 if likelihood.shape is Shape.QUADRATIC else 1e-3  # the geometry then hardly changes in a last move
        radii = np.tile(abs(roots), count)
        touched = maximise_on_contour(likelihood.of(samples), likelihood.peak.of(samples), signed, radii, close)
        points = touched.points.reshape(count, len(roots), -1)
        # A wider contour must reach further. A point that doesn't is a lesser peak of the target, and is not kept.
        path = [points[:, :half], likelihood.peak.points[function.samples, None], points[:, half:]]
        rising = np.diff(function.values(np.concatenate(path, axis=1), np.arange(count))) > 0
        reached = (touched.endings == Ending.REACHED) & ~likelihood.chart.at_infinity(touched.points).any(axis=1)
        fine = rising & reached.reshape(count, -1)
        below, above = np.minimum.accumulate([fine[:, half - 1 :: -1], fine[:, half:]], axis=-1)
        return cls(function, roots, touched, np.hstack([below[:, ::-1], above]))

    @property
    def points(self) -> Array:
        return self.touched.points.reshape(*self.kept.shape, -1)

    @cached_property
    def corrections(self) -> Array:
        """r* − r."""
        found = adjustments(self.function.likelihood, self.function.samples, self.touched, self.roots)
        return np.where(self.kept, found, np.nan)


@dataclass(frozen=True)
class Traces:
    """For each problem, points on the target's profile at rising normal scores, close enough for cubics to join."""

    function: TargetSurface
    scores: Array  # infinite at a node that can't be trusted
    points: Array
    span: Array  # the least and the greatest score that each problem's nodes vouch for, or NaN

    @classmethod
    def of(cls, function: TargetSurface, radii: Array) -> Traces:
        likelihood, samples, roots = function.likelihood, function.samples, np.concatenate([-radii[::-1], radii])
        found = Leaps.of(function, roots)
        scores, padding = roots + found.corrections, np.sign(roots) * np.inf
        trusted = steady(roots, found.corrections) & outward(np.diff(scores) > LEAST_SLOPE * np.diff(roots))
        # Halfway between the nodes the likelihood is measured, which tests the cubics and gives more nodes.
        between, columns = (
            (scores[:, 1:] + scores[:, :-1]) / 2,
            np.dstack([found.points, np.broadcast_to(roots, scores.shape)]),
        )
        halfway = finite_or_zero(cubic(between, np.where(trusted, scores, padding), columns))
        fall = likelihood.peak.heights[samples, None] - likelihood.values(halfway[..., :-1], samples)
        errors = np.sqrt(2 * np.abs(fall)) - np.abs(halfway[..., -1])
        trusted &= outward(np.abs(errors) < _MOST_ERROR)
        between += errors * np.sign(roots[1:] + roots[:-1]) * np.diff(scores) / np.diff(roots)
        between = np.where(trusted[:, 1:] & trusted[:, :-1], between, padding[1:])
        span = np.array([scores.min(1, where=trusted, initial=np.inf), scores.max(1, where=trusted, initial=-np.inf)]).T
        # What stopped one side may be a pole, which opens the other side too.
        reach = np.minimum(-span[:, :1], span[:, 1:])
        reach = np.where((reach >= USUAL) & (trusted.sum(axis=1, keepdims=True) >= 4), reach, np.nan)
        span = np.where(trusted.all(axis=1, keepdims=True), span, reach * [-1, 1])
        scores = _interleaved(np.where(trusted, scores, padding), between)
        return cls(function, scores, _interleaved(found.points, halfway[..., :-1]), span)

    def at(self, scores: Array) -> Array:
        """The target on its unconstrained scale, shape (problems, scores), and NaN where the nodes don't vouch."""
        spanned = (self.span[:, :1] <= scores) & (scores <= self.span[:, 1:])
        points = cubic(np.broadcast_to(scores, spanned.shape), self.scores, self.points)
        peaks = self.function.likelihood.peak.points[self.function.samples, None]
        values = self.function.values(np.where(spanned[..., None], points, peaks), np.arange(len(points)))
        return np.where(spanned & np.isfinite(values), values, np.nan)


def _interleaved(nodes: Array, between: Array) -> Array:
    both = np.empty((len(nodes), 2 * nodes.shape[1] - 1, *nodes.shape[2:]))
    both[:, ::2], both[:, 1::2] = nodes, between
    return both

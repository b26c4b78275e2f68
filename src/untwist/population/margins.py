"""The hinge loss of a linear classifier and its likelihood, with their derivatives and extremes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, log_expit

from untwist.arrays import Array
from untwist.numerics.surface import Derivatives, Surface, climb


class _Analytic(Surface):
    def __init__(self, at: Callable[[Array, Array], Derivatives]) -> None:
        self.at = at

    def derivatives(self, points: Array, basis: Array, step: float, which: Array) -> Derivatives:
        value, slope, bend = self.at(points, which)
        return value, (slope[:, None] @ basis)[:, 0], basis.swapaxes(1, 2) @ bend @ basis


@dataclass(frozen=True)
class Margins:
    """Standardised features, each row signed by its label."""

    rows: Array

    def smoothed(self, points: Array, noise: Array | float, softness: float, ridge: float) -> Derivatives:
        """Minus the hinge loss with its corner rounded. With no noise and a softness of 1, the log-likelihood."""
        margins = (points @ self.rows.T + noise) / softness
        wrong = expit(-margins)
        value = softness * log_expit(margins).sum(axis=1) - ridge * (points**2).sum(axis=1) / 2
        bend = -((wrong * (1 - wrong) / softness)[:, None] * self.rows.T) @ self.rows - ridge * np.eye(points.shape[1])
        return value, wrong @ self.rows - ridge * points, bend

    def solve(self, noise: Array) -> Array:
        """Sharpen the corner in stages. Where many weights explain every label, the ridge takes the smallest."""
        size = self.rows.shape[1]
        points = np.zeros((len(noise), size))
        bases = np.tile(np.eye(size) / np.sqrt(len(self.rows)), (len(noise), 1, 1))
        for softness in (1.0, 0.25, 0.06):
            peaks = climb(self._surface(noise, softness, 1e-3), points, bases, 30, tolerance=0.01)
            points, bases = peaks.points, peaks.bases
        return points

    @cached_property
    def top(self) -> tuple[Array, float, float]:
        """Where the likelihood is highest, its height, and the negligible ridge that keeps the weights finite."""
        size = self.rows.shape[1]
        points, basis = np.zeros((1, size)), np.eye(size)[None]
        for ridge in 10.0 ** np.arange(-8, -25, -2):
            peak = climb(self._surface(np.zeros((1, 1)), 1, ridge), points, basis, 200)
            stayed = np.abs(peak.points).max() < 3 * np.abs(points).max() + 1e-9
            points, basis = peak.points, peak.bases
            if stayed and ridge * (points**2).sum() < 1e-4:
                break
        return points, float(peak.heights[0]), ridge

    def farthest(self, directions: Array, floors: Array) -> Array:
        """The most that each direction reaches where the log-likelihood is above its floor, by a barrier method."""
        points, size = np.repeat(self.top[0], len(directions), axis=0), self.rows.shape[1]
        lengths, bases = np.linalg.norm(directions, axis=1), np.tile(np.eye(size), (len(directions), 1, 1))
        ridge = self.top[2]
        for pull in 4.0 ** np.arange(np.ceil(np.log2(ridge) / 4), 6):

            def barrier(x: Array, which: Array, pull: float = pull) -> Derivatives:
                value, slope, bend = self.smoothed(x, 0, 1, ridge)
                room, tug = value - floors[which], pull * directions[which] / lengths[which, None]
                slope = slope / room[:, None]
                return (
                    (tug * x).sum(axis=1) + np.log(room),
                    tug + slope,
                    bend / room[:, None, None] - slope[:, :, None] * slope[:, None],
                )

            peaks = climb(_Analytic(barrier), points, bases, 60, tolerance=0.05)
            inside = self.smoothed(peaks.points, 0, 1, ridge)[0] > floors
            points, bases = np.where(inside[:, None], peaks.points, points), peaks.bases
        held_by_ridge_alone = ridge * (points**2).sum(axis=1) > 0.05
        return np.where(held_by_ridge_alone, np.inf, (directions * points).sum(axis=1) + lengths / pull)

    def _surface(self, noise: Array, softness: float, ridge: float) -> Surface:
        return _Analytic(lambda points, which: self.smoothed(points, noise[which], softness, ridge))

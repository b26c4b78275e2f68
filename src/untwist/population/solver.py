"""A user's master equations for a whole block of noise at once, and the roots of one that is monotone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from untwist.arrays import Array, in_blocks, rows_of, side_by_side
from untwist.mechanism import REAL, Mechanism
from untwist.numerics.roots import rising_root
from untwist.population.equations import NO_SOLUTION, NOT_CONVERGED, SOLVED, Solutions
from untwist.population.locate import Location

DIFFERENCE = 1e-4  # for slopes: small beside a unit, and large beside rounding
AT_THE_END = 20.0  # on a log or logit scale: so far out, a parameter acts as the end of its range would
_LARGEST_LOG = 700.0  # its exponential is about to overflow


@dataclass(frozen=True)
class Equations:
    """Residuals and parameters in the units of a location, so that the user's own units don't matter."""

    model: Mechanism
    location: Location
    weights: Array | None = None  # which combine the statistics into one for each parameter, if there are more

    def departures(self, noise: Array, wanted: Array, points: Array, which: Array) -> Array:
        """Of every statistic. Blocks are four times the usual size, so that threads wait less for Python."""
        theta = self.model.theta(self.to_unconstrained(points))

        def block(rows: Array) -> Array:  # taking along the transpose keeps draws on the fast axis
            return self.model.rho(noise.T.take(which[rows], axis=-1).T, rows_of(theta, rows))

        return (in_blocks(block, np.arange(len(which)), noise[0].size // 4) - wanted[which]) / self.location.spreads

    def residuals(self, noise: Array, wanted: Array, points: Array, which: Array) -> Array:
        departures = self.departures(noise, wanted, points, which)
        return departures if self.weights is None else departures @ self.weights

    @property
    def slopes(self) -> Array:
        """Of the typical residuals."""
        return self.location.slopes if self.weights is None else self.weights.T @ self.location.slopes

    @property
    def bounded(self) -> Array:
        """Which parameters are on a log or logit scale."""
        return np.array([self.model.parameters[name] != REAL for name in self.model.free])

    def to_unconstrained(self, points: Array) -> Array:
        return self.location.point + points * self.location.steps

    def values(self, points: Array) -> Array:
        theta = self.model.theta(self.to_unconstrained(points))
        return side_by_side(theta, self.model.free)


@dataclass(frozen=True)
class Monotone:
    """One equation that is monotone in its parameter. With no root, the draw belongs at the end of the range."""

    equations: Equations
    sign: float
    stepwise: bool

    def __call__(self, noise: Array, wanted: Array) -> Solutions:
        equations, location = self.equations, self.equations.location
        reach = _LARGEST_LOG if equations.bounded[0] else np.inf
        low, high = (np.array([-reach, reach]) - location.point) / location.steps

        def root(nudge: float) -> Array:
            def excess(x: Array, which: Array) -> Array:
                return self.sign * equations.residuals(noise, wanted, x[:, None], which)[:, 0] + nudge

            return rising_root(excess, np.zeros(len(noise)), 2.0, (low, high), 1e-7)[:, None]

        # A nudge each way, well above the root's tolerance, finds both ends of a level step.
        first, last = (root(1e-5), root(-1e-5)) if self.stepwise else (root(0),) * 2
        status = np.select(
            [np.isnan(first) | np.isnan(last), np.isinf(first) & (first == last)], [NOT_CONVERGED, NO_SOLUTION], SOLVED
        )
        return Solutions(equations.values(first), status[:, 0], (equations.values(last),) * self.stepwise)

"""Master equations carried on past the ends of their ranges, so that a closest fit on an end is a root like any other.

Robinson (1992), Mathematics of Operations Research 17, 691–714.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.population.locate import Pilot
from untwist.population.solver import AT_THE_END, Equations

_REACH = 8.0  # standard errors, within which an end matters to some draws
_SETTLED = 0.01  # in spreads: statistics that move no more on the last half of the way to an end have a limit there
_NUDGE = 1e-3  # for slopes, in a coordinate's units
_SHARES = np.array([1, 0.5, 0])  # of the way to the ends, at which the equations are checked for folds


@dataclass(frozen=True)
class NormalMap:
    """Toward an end at which the model has a limit, a coordinate is the distance that is left, not its logarithm."""

    equations: Equations
    sides: Array  # for each parameter, −1 or 1 for such an end, and 0 if there is none

    @classmethod
    def of(cls, equations: Equations, pilot: Pilot) -> NormalMap | None:
        """None if there is no such end, or if the equations fold near it, and so may have several roots."""
        here, model = equations.location, equations.model
        low, high = np.isfinite([model.parameters[name] for name in model.free]).T
        errors = np.linalg.norm(np.linalg.pinv(equations.slopes), axis=1) * here.steps
        sides = np.select([high & (~low | (here.point > 0)), low], [1.0, -1.0]) * (errors * _REACH > 1)
        with suppress(DataError):  # a mechanism need not work at an end
            for column in np.flatnonzero(sides).tolist():
                way = sides * AT_THE_END * np.eye(len(sides))[column]
                (before, last), (_, spread) = pilot(here.point + np.array([way / 2, way]))
                sides[column] *= (np.abs(last - before) < _SETTLED * np.minimum(spread, here.spreads)).all()
            if sides.any() and not (found := cls(equations, sides))._folds(pilot.noise):
                return found
        return None

    @property
    def slopes(self) -> Array:
        return self.equations.slopes * self._units

    def residuals(self, noise: Array, wanted: Array, places: Array, which: Array) -> Array:
        """Past an end, the other parameters make up for what they can, and the rest goes on in a straight line."""
        points, past = self._projected(places)
        return self.equations.residuals(noise, wanted, points, which) + past @ self._split[1]

    def points(self, places: Array) -> Array:
        """In the coordinates of the equations, which are infinite on an end."""
        points, past = self._projected(places)
        return np.where(past != 0, self.sides * np.inf, points)

    def _projected(self, places: Array) -> tuple[Array, Array]:
        past = self.sides * np.maximum(places * self._rates - 1, 0) / self._units / self.equations.location.steps
        places = np.where(past != 0, places, places + past @ self._split[0])
        logs = np.log(np.maximum(1 - places * self._rates, np.exp(-AT_THE_END)))
        return np.where(self.sides != 0, -self.sides * logs / self.equations.location.steps, places), past

    @cached_property
    def _units(self) -> Array:
        return np.where(self.sides != 0, 0.5 / np.abs(self.equations.slopes).max(axis=0), 1)

    @cached_property
    def _rates(self) -> Array:
        """The share of the way to each end that a unit covers."""
        return self.sides * self._units * self.equations.location.steps

    @cached_property
    def _split(self) -> tuple[Array, Array]:
        """For each parameter, the moves of the others that come closest to its effect, and what they leave of that."""
        inverse = np.linalg.pinv(self.slopes.T @ self.slopes)
        own = inverse / inverse.diagonal()[:, None]
        return np.eye(len(own)) - own, own @ self.slopes.T

    def _folds(self, noise: Array) -> bool:
        """Whether the Jacobian takes both signs."""
        ended, size = self.sides != 0, len(self.sides)
        ends = np.divide(1 - 1e-6, self._rates, out=np.zeros(size), where=ended)
        inward = np.vstack([np.zeros(size), np.diag(np.where(ended, -self.sides, 1)) * _NUDGE])
        places = (inward[:, None] + _SHARES[:, None] * ends).reshape(-1, size)
        zeros, which = np.zeros((len(noise), len(self.equations.location.spreads))), np.arange(len(noise))
        values = self.residuals(noise, zeros, places.repeat(len(noise), axis=0), np.tile(which, len(places)))
        values = values.reshape(size + 1, -1, size)
        volumes = np.linalg.det((values[1:] - values[0]).swapaxes(0, 1))
        return not ((volumes > 0).all() or (volumes < 0).all())

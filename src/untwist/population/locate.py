"""Where to start solving a user's master equations, and in what units, from the mechanism and the data alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from untwist.arrays import Array, Numbers, finite_or_zero, in_blocks
from untwist.errors import DataError
from untwist.mechanism import REAL, Mechanism, Range

_MOST_CANDIDATES, _DESCENTS = 200, 6  # starts that are ranked cheaply, and the best of them that are followed
_NOISES, _RANKING_NOISES = 24, 8  # few, since only a rough centre and spread are needed
_FIRST_STEP = 0.3  # for a parameter on a log or logit scale, which has no units
_WEAK = 0.15  # spreads, for a step that is as long as a log scale allows
_LADDER = np.r_[0, np.outer(np.arange(0.5, 40, 0.5), [1, -1]).ravel()]
_STRIDES = np.array([3, 1, 0.5, 0.2, 0.05, 0.01])  # shares of the Gauss–Newton step, all tried in one call


@dataclass(frozen=True)
class Location:
    """Free coordinates at which the statistics are typically those observed, and the natural unit of each."""

    point: Array
    steps: Array  # move the statistics by about their own spread
    spreads: Array  # of the statistics there
    slopes: Array  # of statistics/spreads in point/steps


class Pilot:
    """Typical statistics at any parameters, from a few fixed noises."""

    def __init__(self, model: Mechanism, data: Array, noise: Array) -> None:
        self.model, self.noise, self.size = model, noise, data.size
        self.observed = model.statistics(data[None])[0]
        self.real = np.array([model.parameters[name] == REAL for name in model.free])

    def __call__(self, points: Array) -> tuple[Array, Array]:
        count = len(self.noise)

        def block(part: Array) -> Array:
            theta = self.model.theta(np.repeat(part, count, axis=0))
            return self.model.rho(np.concatenate([self.noise] * len(part)), theta).reshape(len(part), count, -1)

        ordered = np.sort(in_blocks(block, points, count * self.size), axis=1)
        typical = ordered[:, count // 4 : -count // 4].mean(axis=1)  # the mean of the middle half
        spread = (ordered[:, -count // 6] - ordered[:, count // 6]) / 2  # a standard deviation, if normal
        return typical, spread

    def unit(self, typical: Array, spread: Array) -> Array:
        """The spread, or a stand-in for a statistic that doesn't vary here."""
        return np.where(
            spread > 0, spread, np.maximum(np.abs(typical - self.observed), 1e-3 * np.abs(typical) + 1e-300)
        )

    def badness(self, points: Array) -> Array:
        """Minus a heavy-tailed log-likelihood of the observed statistics."""
        typical, spread = self(points)
        gap = np.abs(self.observed - typical)
        # The floor keeps its logarithm finite.
        spread = np.maximum(spread, 1e-12 * np.maximum(np.abs(self.observed), gap) + 1e-300)
        return np.nan_to_num(
            (np.log(spread) + 1.5 * np.log(np.hypot(1, gap / spread))).sum(axis=1), nan=np.inf, posinf=np.inf
        )

    def slopes(self, point: Array, steps: Array) -> tuple[Location, Array]:
        """Resize the steps until each moves the statistics by about their spread. Also return the residual."""
        size = len(point)
        for _ in range(60):
            typical, spread = self(point + np.vstack([np.zeros(size), np.diag(steps), -np.diag(steps)]))
            spread = self.unit(typical, spread)
            slopes = ((typical[1 : size + 1] - typical[size + 1 :]) / (2 * spread[0])).T
            moved = np.nan_to_num(np.abs(slopes).max(axis=0), nan=np.inf, posinf=np.inf)
            wanted = steps * np.clip(0.5 / moved, 1e-4, 1e4)  # aim at half a spread, in bounded leaps
            wanted = np.where(self.real, wanted, np.minimum(wanted, 0.5))  # a log scale bends over longer steps
            if (np.abs(np.log(wanted / steps)) < 1.2).all():  # a factor of 3 is close enough for a unit
                break
            steps = wanted
        residual = (self.observed - typical[0]) / spread[0]
        return Location(point, steps, spread[0], finite_or_zero(slopes)), residual

    def descend(self, point: Array, steps: Array, moves: int = 50, moving: Numbers = True) -> tuple[Location, float]:
        """Gauss–Newton, in units that are renewed at each step."""
        for _ in range(moves + 1):
            here, residual = self.slopes(point, steps)
            if not np.isfinite(residual).all():
                return here, np.inf
            move = np.linalg.lstsq(here.slopes * moving, residual, rcond=1e-8)[0]
            if not moves or np.abs(move).max() < 0.1:  # a tenth of a unit is within the pilot's own noise
                break
            move = move * here.steps
            # On a log or logit scale, the full step is cut to 2.
            trials = point + _STRIDES[:, None] * move / max(1, np.abs(move[~self.real]).max(initial=0) / 2)
            misfits = np.nan_to_num(
                np.hypot.reduce((self.observed - self(trials)[0]) / here.spreads, axis=1, initial=0), nan=np.inf
            )
            if misfits.min() >= 0.999 * np.hypot.reduce(residual, initial=0):  # no headway
                break
            point, steps = trials[misfits.argmin()], here.steps
        return here, float(np.hypot.reduce(residual, initial=0))

    def misfit(self, here: Location) -> float:
        return float(np.hypot.reduce((self.observed - self(here.point[None])[0][0]) / here.spreads, initial=0))

    def responsive(self, here: Location) -> Location:
        """The nearest place where each parameter matters. Toward the end of its range, one may have ceased to."""
        weak = ~self.real & (np.abs(here.slopes).max(axis=0) < _WEAK)
        for column in np.flatnonzero(weak).tolist():
            trials = here.point + _LADDER[:, None] * np.eye(len(here.point))[column]
            typical, spread = self(trials)
            change = np.abs(typical - typical[0]) / np.maximum(spread, here.spreads)
            if (felt := np.flatnonzero(change.max(axis=1) > 3 * _WEAK)).size:
                here = self.descend(trials[felt[0]], here.steps, moving=~weak)[0]
        return here


def locate(model: Mechanism, data: Array, rng: np.random.Generator) -> Location:
    pilot = Pilot(model, data, model.noise(rng, _NOISES, len(data)))
    if not np.isfinite(pilot.observed).all():
        raise DataError(
            f"statistics returned {pilot.observed} for the data. Each must be finite: check logs and ratios."
        )
    if len(pilot.observed) < len(model.free):
        raise DataError(
            f"statistics returned {len(pilot.observed)} for {len(model.free)} parameters. Return at least one for each."
        )
    # A range spans about four standard deviations.
    level, spread = float(np.median(np.abs(data))) or 1.0, float(np.ptp(data)) / 4 or 1.0
    options = [_guesses(model.parameters[name], float(np.median(data)), level, spread) for name in model.free]
    candidates = np.unique(
        np.column_stack([np.r_[each[0], rng.choice(each, _MOST_CANDIDATES)] for each in options]), axis=0
    )
    if model.start is not None:
        candidates = model.coordinates(model.columns(model.start))
    _check_explain(model, pilot.noise, candidates[0], data.shape)
    badness, attempts = Pilot(model, data, pilot.noise[:_RANKING_NOISES]).badness(candidates), []
    for index in np.argsort(badness)[: min(_DESCENTS, np.isfinite(badness).sum())]:
        attempts.append(pilot.descend(candidates[index], np.where(pilot.real, spread, _FIRST_STEP)))
        # As close as noise allows, with 2 spreads for each statistic that is spare.
        if attempts[-1][1] < 0.5 + 2 * np.sqrt(len(pilot.observed) - len(model.free)) and attempts[-1][0].slopes.any():
            break
    attempts = [attempt for attempt in attempts if np.isfinite(attempt[1])]
    if not attempts:
        raise DataError(
            "explain or statistics returned NaN or infinity at every starting value tried. Each sample, of shape "
            f"{data.shape}, must give finite statistics. Check the ranges of the parameters, or pass start=."
        )
    badness = pilot.badness(np.array([here.point for here, _ in attempts]))
    best = attempts[np.lexsort((badness, np.array([not here.slopes.any(axis=0).all() for here, _ in attempts])))[0]][0]
    best = pilot.responsive(best)
    deaf = [name for name, column in zip(model.free, best.slopes.T, strict=True) if not column.any()]
    if deaf and len(model.free) > 1:
        raise DataError(
            f"No statistic responds to {', '.join(deaf)} for these data. Add one that does, or make it known."
        )
    return best


def _check_explain(model: Mechanism, noise: Array, point: Array, shape: tuple[int, ...]) -> None:
    theta, kept = model.theta(np.tile(point, (len(noise), 1))), noise.copy()
    first = model.explain(noise, theta).copy()
    if first.shape[1:] != shape:
        raise DataError(f"explain returned shape {first.shape}, but these data need shape {(len(noise), *shape)}.")
    if not np.array_equal(noise, kept):
        raise DataError("explain changed its noise in place. Write z = z * scale, not z *= scale.")
    if not np.array_equal(first, model.explain(noise, theta), equal_nan=True):
        raise DataError(
            "explain gave two results for the same noise. It must draw no random numbers: put them in noise."
        )


def _guesses(span: Range, median: float, level: float, spread: float) -> Array:
    """Free coordinates for a parameter that may be a pure number, or have the data's units or their inverse."""
    if span == REAL:
        return np.array([0, median, np.log(level), 1])
    if np.isfinite(span).all():
        return np.array([0.0, -2.0, 2.0])  # the middle, and 12% from each end
    sizes = np.array([0, 1.5, np.log(level), np.log(spread), -np.log(level), 2 * np.log(spread)])
    return sizes if span.high == np.inf else -sizes

"""What a pilot simulation shows of a user's master equations: their form, their roots, and what they identify."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy.special import logit

from untwist.arrays import Array, finite_or_zero
from untwist.errors import DataError
from untwist.mechanism import Mechanism
from untwist.numerics.matrices import largest
from untwist.population.equations import MasterEquations
from untwist.population.least_distance import LeastDistance
from untwist.population.locate import Location, Pilot
from untwist.population.normal_map import NormalMap
from untwist.population.resemblance import distances
from untwist.population.settings import Settings, Stream
from untwist.population.solver import DIFFERENCE, Equations, Monotone

_NOISES = 64  # a fault that shows for one noise in twenty is then seldom missed
_FEW_NOISES = 8  # for what shows in every one
_WEIGHING_NOISES = 400  # enough for the statistics' correlations
_STARTS, _MOST_ROOTS = 48, 3  # of searches for other roots. More than a few suggest that they go on for ever
_SLACK = 2.0  # in a root, in Monte Carlo errors of a median. One more step leaves a small part of that
_BARRIER = 0.2  # in spreads: a fit that is no worse than this between two roots makes them one
_COLLINEAR = 1e-6  # a ratio of singular values that only rounding keeps from 0


def general_equations(model: Mechanism, data: Array, location: Location, settings: Settings) -> MasterEquations:
    """One statistic of one parameter is twisted if it is monotone for every pilot noise, over the whole range."""
    rng, tolerance = settings.rng(Stream.PILOT, 1), _SLACK / np.sqrt(settings.n_draws)
    noise, size = model.noise(rng, _NOISES, len(data)), len(location.point)
    equations = _combined(model, data, location, rng)
    # Rows are the parameters, each nudged in turn.
    nudges = _curves(equations, noise, DIFFERENCE * np.eye(size)) - _curves(equations, noise, np.zeros((1, size)))
    stepwise = (nudges == 0).all(axis=-1).any(axis=1)
    if len(location.spreads) == 1 and (sign := _direction(equations, noise)):
        solver = Monotone(equations, sign, bool(stepwise[0]))
        return MasterEquations(model, data, solver, "its statistic rises or falls with the parameter", monotone=True)
    reason = "there is a statistic for each parameter"
    if equations.weights is not None:
        reason = f"its {len(location.spreads)} statistics were combined into {size}"
    branches = [equations]
    if size > 1:
        _check_identified(equations, np.where(stepwise[:, None, None], equations.slopes.T[:, None], nudges))
        roots = _roots(LeastDistance(branches, stepwise, tolerance), Pilot(model, data, noise[:24]), rng)
        if len(roots) > 1:
            branches = [_combined(model, data, each, rng) for each in _plausible(model, data, roots, rng)]
            reason += (
                f", and of {len(roots)} roots the limits take in {len(branches)}: all whose samples look like these"
            )
    extended = (
        NormalMap.of(branches[0], Pilot(model, data, noise)) if len(branches) == 1 and not stepwise.any() else None
    )
    return MasterEquations(model, data, LeastDistance(branches, stepwise, min(tolerance, 0.03), extended), reason)


def check_few_roots(model: Mechanism, count: int) -> None:
    if count > _MOST_ROOTS:
        raise DataError(
            f"Many values of the parameters, far apart, give {model.name} the same statistics. "
            "Narrow their ranges, or add a statistic that tells them apart."
        )


def whole_range(equations: Equations) -> Array:
    """Rising points for a lone parameter: close together near its location, and on to the far ends."""
    (point,), (step,), span = (
        equations.location.point,
        equations.location.steps,
        equations.model.parameters[equations.model.free[0]],
    )
    near = np.sinh(np.linspace(-4, 4, 25))
    if np.isfinite(span).all():
        far = np.r_[logit(np.linspace(0.01, 0.99, 50)), -20, -10, -6, 6, 10, 20]
    elif equations.bounded[0]:
        far = point + np.r_[-20, np.linspace(-12, 12, 48), 20]
    else:
        far = np.r_[point + step * np.outer([-1, 1], np.geomspace(40, 1e6, 20)).ravel(), step * near - point]
    return np.unique(np.r_[near, (far - point) / step])


def _curves(equations: Equations, noise: Array, points: Array) -> Array:
    """Residuals (points, noises, equations), up to a constant."""
    which, zeros = np.tile(np.arange(len(noise)), len(points)), np.zeros((len(noise), len(equations.location.spreads)))
    return equations.residuals(noise, zeros, points.repeat(len(noise), axis=0), which).reshape(
        len(points), len(noise), -1
    )


def _direction(equations: Equations, noise: Array) -> float:
    """1 if the statistic never falls, -1 if it never rises, and else 0."""
    grid, rises, falls = whole_range(equations)[:, None], False, False
    for curves in (
        _curves(equations, noise, grid[np.abs(grid[:, 0]) < 28]),
        _curves(equations, noise[:_FEW_NOISES], grid),
    ):
        changes, rounding = np.diff(curves, axis=0), 1e-9 * (1 + np.abs(curves[1:]))
        rises, falls = rises or (changes > rounding).any(), falls or (changes < -rounding).any()
    return 0.0 if rises and falls else -1.0 if falls else 1.0


def _combined(model: Mechanism, data: Array, location: Location, rng: np.random.Generator) -> Equations:
    """Spare statistics are weighted by generalised least squares, as in Hansen (1982), Econometrica 50, 1029–1054."""
    if len(location.spreads) == len(location.point):
        return Equations(model, location)
    pilot = Pilot(model, data, model.noise(rng, _WEIGHING_NOISES, len(data)))
    location = pilot.descend(location.point, location.steps, 0)[0]
    simulated = _curves(Equations(model, location), pilot.noise, np.zeros((1, len(location.point))))[0]
    simulated = simulated[np.isfinite(simulated).all(axis=1)]
    centre = np.median(simulated, axis=0)
    # A few wild samples mustn't set the weights, and nor must two statistics that are all but one.
    covariance = np.cov((simulated - centre).clip(-3, 3).T) + 0.01 * np.eye(len(centre))
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    axes = whitening.T @ np.linalg.qr(whitening @ location.slopes, mode="complete")[0]
    spare = np.linalg.norm(
        (np.vstack([pilot.observed / location.spreads, simulated]) - centre) @ axes[:, len(location.point) :], axis=1
    )
    if not spare[0] < 2 * max(spare[1:].max(), 3):
        raise DataError(
            f"No parameters were found under which {model.name} gives statistics like those of the data. "
            "Check the mechanism, or pass start= if it is right."
        )
    return Equations(model, location, axes[:, : len(location.point)])


def _check_identified(equations: Equations, slopes: Array) -> None:
    """Refuse parameters that can move together, for most noises, with no change in any statistic."""
    slopes = finite_or_zero(slopes).swapaxes(0, 1)
    directions, sizes, _ = np.linalg.svd(slopes / np.maximum(np.linalg.norm(slopes, axis=-1, keepdims=True), 1e-300))
    if (collinear := sizes[:, -1] < _COLLINEAR).mean() > 0.9:
        involved = np.median(np.abs(directions[collinear, :, -1]), axis=0) > 1e-3
        names = ", ".join(np.compress(involved, equations.model.free))
        raise DataError(
            f"The statistics can't tell {names} apart: some change in those moves none of them. "
            "Add a statistic that does, or make one parameter known."
        )


def _roots(solver: LeastDistance, pilot: Pilot, rng: np.random.Generator) -> list[Location]:
    """The location, and far places that give the same statistics, by searches from scattered starts with one noise."""
    (equations,), noise = solver.branches, pilot.noise[:1]
    here, shape = equations.location, (_STARTS, len(equations.location.point))
    wanted = equations.model.rho(noise, equations.model.theta(here.point[None]))
    leaps = rng.normal(size=shape) * np.where(
        equations.bounded, 1.5, (np.abs(here.point) + 10 * here.steps) * 30 ** rng.random(shape)
    )
    scattered = np.select(
        [rng.random(shape) < 0.4, rng.random(shape) < 0.5], [here.point, -here.point], here.point + leaps
    )
    misses = partial(equations.departures, noise, wanted)
    points, misfit, _ = solver.search(
        equations, lambda x, which: misses(x, 0 * which), (scattered - here.point) / here.steps, 15
    )

    def apart(one: Array, other: Array) -> bool:
        """Whether there is a worse fit between them."""
        typical = pilot(np.array([one, other, (one + other) / 2]))[0]
        *ends, middle = np.linalg.norm((typical - pilot.observed) / here.spreads, axis=1)
        return not middle < max(ends) + _BARRIER

    roots, tried = [here], [np.zeros(shape[1])]
    for point in points[misfit < (0.1 if solver.stepwise.any() else 1e-4) + len(here.spreads) - shape[1]]:
        if largest(point - np.array(tried)).min() > 1:
            tried.append(point)
            if all(apart(equations.to_unconstrained(point), each.point) for each in roots):
                there, distance = pilot.descend(equations.to_unconstrained(point), here.steps)
                if distance < pilot.misfit(here) + 1.5 and all(apart(there.point, each.point) for each in roots):
                    roots.append(pilot.responsive(there))
                    check_few_roots(equations.model, len(roots))
    return roots


def _plausible(model: Mechanism, data: Array, roots: list[Location], rng: np.random.Generator) -> list[Location]:
    """The best first, and without any whose samples never look like the data, and much less so than the best's."""
    found = [distances(model, data, each, rng, _WEIGHING_NOISES) for each in roots]
    excess = [each[0] / each[1:].max(where=np.isfinite(each[1:]), initial=1e-9) for each in found]
    return [roots[i] for i in np.argsort(excess) if excess[i] <= max(1, 2 * min(excess))]

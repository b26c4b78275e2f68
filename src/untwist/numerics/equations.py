"""Many small systems of equations at once, in units in which a step of 1 changes a residual by about 1."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from untwist.arrays import Array
from untwist.numerics.matrices import dot, largest, outer, product, times

Residuals = Callable[[Array, Array], Array]  # (points, which problems they belong to) -> a row of residuals each

_BROYDEN_STEPS, _LONGEST_STEP = 12, 8.0  # a problem that needs more, or goes wrong, is left to a surer method
_FASTEST, _LOOSEST = 0.2, 0.1  # the best rate of convergence that is believed, and the largest residual left to it
_SCOUTS_A_TERM, _LEAST_FOLLOWERS = 8, 8  # problems solved for each term of a quadratic, and those that repay each
_MOSTLY, _NUDGE = 0.5, 1e-3  # the share of them that must have a root, and the step for their slopes
_FIRST_DAMPING, _LEAST_DAMPING = 0.04, 1e-3  # as shares of the least curvature, and of the first damping
_MOST_DAMPING = 300.0  # a step with more is too short to matter
_STALLED = 1e-3  # of the misfit, as a gain in one step
_ROUND, _SLOW = 8, 0.9  # so many steps that leave this share of the misfit are only creeping along a valley


def broyden(residuals: Residuals, start: Array, inverse: Array, tolerance: float) -> tuple[Array, Array]:
    """Roots, and which were found, from a rough inverse Jacobian. No derivative is measured.

    Broyden (1965), Mathematics of Computation 19, 577–593.
    """
    roots, found, which = start.copy(), np.zeros(len(start), dtype=bool), np.arange(len(start))
    points, residual = np.asfortranarray(start), np.asfortranarray(residuals(start, which))
    inverse = np.asfortranarray(np.broadcast_to(inverse, (len(start), *inverse.shape[-2:])))
    least = misfit = dot(residual, residual)
    rate = np.ones(len(start))
    for _ in range(_BROYDEN_STEPS):
        move = -times(inverse, residual)
        # The last step costs no evaluation. It goes unchecked, so it must be short, for the rate of the one before.
        allowed = np.minimum(tolerance / rate, max(tolerance, _LOOSEST))
        solved = (misfit < allowed**2) & (largest(move) < 10 * allowed)
        roots[which[solved]], found[which[solved]] = (points + move)[solved], True
        going = np.flatnonzero(~solved & (misfit <= 4 * least) & np.isfinite(largest(move)))
        if not going.size:
            break
        state = (which, points, residual, inverse, move, least)
        which, points, residual, inverse, move, least = (each.T.take(going, -1).T for each in state)
        move *= np.minimum(_LONGEST_STEP / largest(move), 1)[:, None]
        new = np.asfortranarray(residuals(points := points + move, which))
        predicted = times(inverse, new - residual)
        inverse += outer((move - predicted) / dot(move, predicted)[:, None], times(inverse.swapaxes(1, 2), move))
        residual, misfit = new, dot(new, new)
        rate = np.sqrt(misfit / least).clip(_FASTEST, 1)
        least = np.fmin(least, misfit)
    return roots, found


def predicted_roots(residuals: Residuals, count: int, inverse: Array, tolerance: float) -> tuple[Array, Array]:
    """Like problems, from the origin. A few go first, and show how a root depends on the residual there."""
    size = len(inverse)
    origin, scouts = np.zeros((count, size)), _SCOUTS_A_TERM * (size + 1) * (size + 2) // 2
    if count < _LEAST_FOLLOWERS * scouts:
        return broyden(residuals, origin, inverse, tolerance)
    roots, found = origin.copy(), np.zeros(count, dtype=bool)

    def solve(rows: Array, start: Array, inverses: Array) -> None:
        roots[rows], found[rows] = broyden(lambda x, which: residuals(x, rows[which]), start, inverses, tolerance)

    solve(np.arange(scouts), origin[:scouts], inverse)
    if len(led := np.flatnonzero(found)) > _MOSTLY * scouts:
        terms = _predictors(np.nan_to_num(residuals(origin, np.arange(count))), led, roots[led])
        nudged = roots[led] + np.r_[np.zeros((1, size)), _NUDGE * np.eye(size)][:, None]
        values = np.nan_to_num(residuals(nudged.reshape(-1, size), np.tile(led, size + 1))).reshape(nudged.shape)
        inverses = np.linalg.pinv((values[1:] - values[0]).transpose(1, 2, 0) / _NUDGE)
        fitted = (
            terms[scouts:] @ np.linalg.lstsq(terms[led], np.c_[roots[led], inverses.reshape(len(led), -1)], None)[0]
        )
        solve(np.arange(scouts, count), fitted[:, :size], fitted[:, size:].reshape(-1, size, size))
    if (rest := scouts + np.flatnonzero(~found[scouts:])).size:
        solve(rest, origin[rest], inverse)
    return roots, found


def _predictors(first: Array, led: Array, roots: Array) -> Array:
    """A quadratic in the first residuals. If that misses by a unit, their tails are heavy, and their ranks serve."""

    def quadratic(columns: Array) -> Array:
        return np.prod(np.c_[np.ones(len(first)), columns][:, np.triu_indices(first.shape[1] + 1)], axis=1)

    terms = quadratic(first.clip(first[led].min(axis=0), first[led].max(axis=0)))
    if np.std(terms[led] @ np.linalg.lstsq(terms[led], roots, None)[0] - roots) < 1:
        return terms
    return quadratic(ndtri((first.argsort(axis=0).argsort(axis=0) + 0.5) / len(first)))


def levenberg_marquardt(
    residuals: Residuals,
    start: Array,
    differences: Array,
    longest: Array,
    flattest: float,
    tolerance: float,
    iterations: int,
) -> tuple[Array, Array, Array]:
    """The points of least squared residual, that misfit, and whether each search had settled.

    Each coordinate has its own difference step, and its own longest move. `flattest` is the least slope expected.
    Marquardt (1963), Journal of the Society for Industrial and Applied Mathematics 11, 431–441.
    """
    (count, size), points = start.shape, start.copy()
    residual, first = residuals(points, np.arange(count)), _FIRST_DAMPING * flattest**2
    misfit, damping = dot(residual, residual), np.full(count, first)
    slopes, which = np.zeros((count, size, residual.shape[1])), np.flatnonzero(np.isfinite(misfit))
    moved, earlier = which, misfit.copy()
    for iteration in range(1, iterations + 1):
        if not which.size:
            break
        if moved.size:
            nudged = (points[moved] + np.diag(differences)[:, None]).reshape(-1, size)
            rises = residuals(nudged, np.tile(moved, size)).reshape(size, len(moved), -1) - residual[moved]
            # They are clipped so that their squares stay finite.
            slopes[moved] = (
                np.where(np.isfinite(rises), rises, 0).clip(-1e50, 1e50).swapaxes(0, 1) / differences[:, None]
            )
        move = _damped_step(slopes[which], residual[which], damping[which], longest)
        new = residuals(points[which] + move, which)
        # A step that leaves a curved valley is brought back into it, along the steep directions alone.
        if (again := np.flatnonzero(dot(new, new) > misfit[which])).size:
            move[again] += _damped_step(
                slopes[which[again]], new[again], damping[which[again]] + _FIRST_DAMPING, longest
            )
            new[again] = residuals(points[which[again]] + move[again], which[again])
        gain = misfit[which] - dot(new, new)
        better, free = gain > 0, (damping[which] < _LEAST_DAMPING * first) | (largest(move) < 0.01)
        stalled = free & (np.abs(gain) < _STALLED * misfit[which])
        moved = which[better]
        points[moved], residual[moved], misfit[moved] = points[moved] + move[better], new[better], dot(new, new)[better]
        damping[which] = np.where(better, damping[which] / 5, np.maximum(damping[which] * 8, first))
        if iteration % _ROUND == 0:
            stalled, earlier = stalled | (misfit[which] > _SLOW * earlier[which]), misfit.copy()
        going = ~stalled & (misfit[which] > tolerance**2) & (damping[which] < _MOST_DAMPING)
        which, moved = which[going], which[going & better]
    return points, misfit, np.isfinite(misfit) & ~np.isin(np.arange(count), which)


def _damped_step(slopes: Array, residual: Array, damping: Array, longest: Array) -> Array:
    """Where a coordinate is cut short, the others allow for that."""
    square = product(slopes, slopes.swapaxes(1, 2))
    inverse = np.linalg.inv(square + np.eye(len(longest)) * (1e-12 * square + damping[:, None, None]))
    move, rows = -times(inverse, times(slopes, residual)), np.arange(len(slopes))
    worst = np.abs(move / longest).argmax(axis=1)
    excess = (move - move.clip(-longest, longest))[rows, worst]
    return (move - inverse[rows, worst] * (excess / inverse[rows, worst, worst])[:, None]).clip(-longest, longest)

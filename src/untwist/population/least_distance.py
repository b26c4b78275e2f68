"""Master equations in several parameters, solved by least distance within their closed ranges."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from untwist.arrays import Array
from untwist.numerics.equations import Residuals, levenberg_marquardt, predicted_roots
from untwist.numerics.matrices import dot, largest
from untwist.numerics.roots import rising_root
from untwist.population.equations import NO_SOLUTION, NOT_CONVERGED, SOLVED, Solutions
from untwist.population.normal_map import NormalMap
from untwist.population.solver import AT_THE_END, DIFFERENCE, Equations

_STEP_SLACK = 0.1  # in spreads: where statistics move in steps, no closer fit need exist
_MOST_VARIED = 4  # stepwise parameters whose two ends are combined in every way. The rest follow the first
_OFTEN, _FEW_STEPS = 0.02, 15  # a share of draws at an end that calls for a second search, and its length
_SCOUTS = 400  # draws that make it first. If none has a second root, few of the others would
_RUNAWAY = 10.0  # standard errors from the location
_CREPT = 3.0  # on such a scale: a search that has gone so far and found no root is making for the end


@dataclass(frozen=True)
class LeastDistance:
    """A root near each of the locations. With none, the closest fit within the closed ranges stands for it."""

    branches: list[Equations]
    stepwise: Array  # for each parameter, whether the statistics move with it in steps
    tolerance: float  # in spreads of a statistic
    extended: NormalMap | None = None  # of a lone branch

    def __call__(self, noise: Array, wanted: Array) -> Solutions:
        solved = [self._solve(each, noise, wanted) for each in self.branches]
        others = [*solved[0].others, *(values for each in solved[1:] for values in (each.first, *each.others))]
        return Solutions(solved[0].first, np.min([each.status for each in solved], axis=0), tuple(others))

    def search(
        self, equations: Equations, residuals: Residuals, start: Array, iterations: int = 60
    ) -> tuple[Array, Array, Array]:
        """A step of a whole unit sees past the jumps. One of e-fold doesn't overshoot onto a level end of the range."""
        longest = np.where(equations.bounded, 1 / equations.location.steps, np.inf)
        differences, tolerance = (
            np.where(self.stepwise, 1, DIFFERENCE),
            _STEP_SLACK if self.stepwise.any() else DIFFERENCE,
        )
        flattest = max(np.linalg.svd(equations.slopes, compute_uv=False)[-1], 1e-3)
        return levenberg_marquardt(residuals, start, differences, longest, flattest, tolerance, iterations)

    def _solve(self, equations: Equations, noise: Array, wanted: Array) -> Solutions:
        """With the corners of a box round each solution: across a level step, or along the whole of a runaway."""
        residuals, shape = partial(equations.residuals, noise, wanted), (len(noise), len(self.stepwise))
        quick, system = _STEP_SLACK if self.stepwise.any() else self.tolerance, self.extended or equations
        inverse = np.linalg.pinv(system.slopes)
        points, found = predicted_roots(partial(system.residuals, noise, wanted), len(noise), inverse, quick)
        points = self.extended.points(points) if self.extended else points
        status, runaway = np.where(np.isinf(points).any(axis=1), NO_SOLUTION, SOLVED), np.zeros(shape, dtype=bool)
        if (rest := np.flatnonzero(~found)).size:
            points[rest], status[rest], runaway[rest] = self._closest(equations, noise[rest], wanted[rest])
        low, high = np.where(runaway, -np.inf, points), np.where(runaway, np.inf, points)
        for column in np.flatnonzero(self.stepwise).tolist():
            low[:, column], high[:, column] = (
                _step_end(equations, residuals, points, column, side) for side in (-1, 1)
            )
        first, low, high = map(equations.values, (points, low, high))
        first = np.where(self.stepwise & np.isfinite(high - low), (low + high) / 2, first)
        varied = np.flatnonzero(self.stepwise)[:_MOST_VARIED]
        corners = np.tile([[False], [True]], (2 ** max(len(varied) - 1, 0), shape[1]))
        corners[:, varied[::-1]] = list(product([False, True], repeat=len(varied)))
        further = self._further(equations, noise, wanted, points)
        status[found := ~np.isnan(further[:, 0] + first[:, 0])] = SOLVED
        further = np.where(found[:, None], equations.values(further), first)
        others = (*(np.where(corner, high, low) for corner in corners), further)
        return Solutions(first, status, tuple(first if np.array_equal(each, first, True) else each for each in others))

    def _further(self, equations: Equations, noise: Array, wanted: Array, points: Array) -> Array:
        """Other roots, or NaN. Near the end of a range a statistic often dips first, so they are sought from afar."""
        at_end, further = np.isinf(points).mean(axis=0) > _OFTEN, np.full(points.shape, np.nan)
        if not (at_end := at_end & (self.extended.sides == 0 if self.extended else True)).any():
            return further
        away = (
            -np.sign(np.sign(points).sum(axis=0, where=np.isinf(points))) * at_end * _CREPT / equations.location.steps
        )
        for rows in (slice(_SCOUTS), slice(_SCOUTS, None)):
            if len(start := np.tile(away, (len(points[rows]), 1))):
                residuals = partial(equations.residuals, noise[rows], wanted[rows])
                roots, misfit, _ = self.search(equations, residuals, start, _FEW_STEPS)
                new = (misfit < self.tolerance**2) & ~(largest(roots - points[rows]) < 0.5)
                further[rows][new] = roots[new]
            if np.isnan(further).all():
                break
        return further

    def _closest(self, equations: Equations, noise: Array, wanted: Array) -> tuple[Array, Array, Array]:
        """Points, their status, and which of their parameters ran away with no root in sight."""
        residuals, here = partial(equations.residuals, noise, wanted), equations.location
        least = (3 * _STEP_SLACK if self.stepwise.any() else self.tolerance) ** 2
        points, misfit, settled = self.search(equations, residuals, np.zeros((len(noise), len(here.point))))
        distance = np.abs(points) / np.linalg.norm(np.linalg.pinv(equations.slopes), axis=1) * ~equations.bounded
        runaway = (misfit > least)[:, None] & (distance > _RUNAWAY)
        unsolved = np.flatnonzero(misfit > least)
        points[unsolved] = _onto_ends(equations, residuals, points[unsolved], misfit[unsolved], unsolved)
        # Past a pole, as of a ratio, the root comes back from the other infinity.
        if (again := np.flatnonzero((misfit > least) & np.isfinite(points).all(axis=1) & distance.any(axis=1))).size:
            mirror = np.tile(np.where(equations.bounded, 0, -2 * here.point / here.steps), (len(again), 1))
            beyond, left, _ = self.search(equations, lambda x, which: residuals(x, again[which]), mirror)
            past, beyond = again[left <= least], beyond[left <= least]
            flipped = equations.to_unconstrained(beyond) * equations.to_unconstrained(points[past]) < 0
            grew = np.abs(equations.to_unconstrained(points[past])) > np.abs(here.point)
            runaway[past] = flipped & grew & ~equations.bounded & (distance[past] > 1)
            points[past], misfit[past] = beyond, 0
        settled |= runaway.any(axis=1)
        status = np.select([misfit <= least, settled], [SOLVED, NO_SOLUTION], NOT_CONVERGED)
        return np.where(status[:, None] == NOT_CONVERGED, np.nan, points), status, runaway


def _step_end(equations: Equations, residuals: Residuals, points: Array, column: int, side: int) -> Array:
    """Where the statistics that one parameter moves pass those wanted, as it goes down or up."""
    direction, here = equations.slopes[:, column] / np.linalg.norm(equations.slopes[:, column]), equations.location
    reach = (2 * AT_THE_END / here.steps[column]) if equations.bounded[column] else np.inf
    within = np.nan_to_num(points).clip(-AT_THE_END / here.steps, AT_THE_END / here.steps)
    within = np.where(np.isfinite(points), points, within)

    def excess(x: Array, which: Array) -> Array:
        trial = within[which]
        trial[:, column] = x
        return residuals(trial, which) @ direction - side * _STEP_SLACK

    ends = rising_root(excess, within[:, column].clip(-reach / 2, reach / 2), 0.5, (-reach, reach), 0.03)
    return np.where(np.isnan(points[:, column]), np.nan, ends)


def _onto_ends(equations: Equations, residuals: Residuals, points: Array, misfit: Array, which: Array) -> Array:
    """A search only creeps toward the end of a range, so each parameter is tried there."""
    ends = points.copy()
    for column in np.flatnonzero(equations.bounded).tolist() if len(points) else ():
        trial, side = points.copy(), np.where(points[:, column] > 0, 1, -1)
        trial[:, column] += side * AT_THE_END / equations.location.steps[column]
        residual = residuals(trial, which)
        far = np.abs(points[:, column]) * equations.location.steps[column] > _CREPT
        ends[:, column] = np.where(far | (dot(residual, residual) <= 1.001 * misfit), side * np.inf, points[:, column])
    return ends

"""The profile of a surface along a function, followed step by step where no contour can be reached in one leap."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from untwist.arrays import Array, Numbers
from untwist.numerics.surface import Derivatives, Ending, Peaks, Surface, around, both_ways, newton_maximise

_STIFFNESS = 2.0  # of the penalty. A stiffer one makes a narrow, curved valley, in which Newton's method crawls
_AIM, _MOST_GAIN = 0.3, 0.6  # in the root, for one step: straight lines between such points are good to 1%
_LEVEL_RATE = 0.01  # a root that gains less than this while the function grows e-fold has stopped rising,
_LEVEL_SPAN = np.log(100)  # if it does so while the function grows a hundredfold
_LARGEST_LOG = 600.0  # beyond it a number is about to overflow
_QUIET = 0.1  # a root below this is mostly the noise of the peak's height
_INWARD = 0.3  # a move toward the origin, in units of the chart
_MOST_GROWTH = 4  # of the stride in one step, and so of the distance that the step may have to go
_CLIFF = 5  # setbacks, each of which quarters the stride
_ROUND, _LEAST_ADVANCE = 10, 0.01  # a walk has stalled if so many steps add no more than this share to it
_BESIDE, _MOST_WALLS = 0.01, 3  # standard errors from a point, and steps that may run into a wall before a restart
_FAR_OUT = 100  # first strides, beyond which a ridge may be too narrow for any correction to converge
_MOST_RESTARTS, _MOST_STEPS = 3, 150
_SCATTER = np.geomspace(1e-3, 3e-2, 1000)[:, None]  # of trial points for a restart, as shares of the reach
_STRETCHES = 4.0 ** np.arange(1, 8)[:, None]  # of a ray, which spans more than that hundredfold
_PREDICTIONS = np.array([0, 0.5, 1])  # shares of the secant step, of which the best is the first guess


@dataclass(frozen=True)
class Profile:
    """Points at which the surface is highest for the function's value. The root is √(2 × its fall) there."""

    roots: Array
    values: Array
    points: Array
    ending: Ending


class _Penalised(Surface):
    """The augmented Lagrangian. Whatever its terms, its peak is on the profile."""

    def __init__(self, surface: Surface, function: Surface, problems: Array, terms: tuple[Array, Array, Array]) -> None:
        self.surface, self.function, self.problems, self.terms = surface, function, problems, terms
        self.cancellation = surface.cancellation

    def values(self, points: Array, which: Array) -> Array:
        wanted, stride, pull = (each[which, None] for each in self.terms)
        gap = (self.function.values(points, self.problems[which]) - wanted) / stride
        return self.surface.values(points, self.problems[which]) + (pull - _STIFFNESS * gap / 2) * gap

    def derivatives(self, points: Array, basis: Array, step: Array, which: Array) -> Derivatives:
        wanted, stride, pull = (each[which] for each in self.terms)
        height, gradient, hessian = self.surface.derivatives(points, basis, step, self.problems[which])
        value, rise, curve = self.function.derivatives(points, basis, step, self.problems[which])
        gap, rise = (value - wanted) / stride, rise / stride[:, None]
        force = pull - _STIFFNESS * gap
        hessian = hessian + (force / stride)[:, None, None] * curve - _STIFFNESS * rise[:, :, None] * rise[:, None]
        return height + (pull - _STIFFNESS * gap / 2) * gap, gradient + force[:, None] * rise, hessian


class _Walks:
    """One walk for each problem. They step together, so that they share each call of NumPy."""

    def __init__(
        self,
        surface: Surface,
        top: float,
        function: Surface,
        start: Array,
        basis: Array,
        reach: Numbers,
        origin: Array,
        logarithmic: bool,
    ) -> None:
        self.surface, self.top, self.function = surface, top, function
        self.start, self.basis, self.reach, self.logarithmic = start, basis, reach, logarithmic
        self.origin, every = origin, np.arange(len(start))
        self.first_value, gradient, hessian = function.derivatives(start, basis, np.full(len(start), 1e-3), every)
        slope, curvature = np.linalg.norm(gradient, axis=1), np.abs(hessian).max(axis=(1, 2))
        slope = np.where(slope < 1e-4 * curvature, _AIM * curvature, slope)  # a product of zeros has none of its own
        self.first_stride = np.minimum(_AIM * slope, 2 if logarithmic else np.inf)

        self.points, self.bases = start.copy(), basis.copy()
        self.value, self.root = self.first_value.copy(), self._root_at(start, every)
        self.stride = self.first_stride.copy()  # the rise in the function that the next step asks for
        self.multiplier = self.root / slope  # Lagrange's
        self.heading = np.zeros_like(start)  # how the last step moved the point, for each unit of rise
        self.setbacks, self.restarts, self.walls = np.zeros((3, len(start)))
        self.recent = [[value] for value in self.value]  # after each step since the last restart
        self.trails = [[(self.root[i], self.value[i], start[i])] for i in every]

    def step(self, which: Array) -> Array:
        """Predict, correct, and move where the step isn't too long. Return whether each correction converged."""
        stride, each = self.stride[which], np.arange(len(which))
        terms = self.value[which] + stride, stride, self.multiplier[which] * stride
        penalised = _Penalised(self.surface, self.function, which, terms)
        guesses = self.points[which, None] + _PREDICTIONS[:, None] * (stride[:, None] * self.heading[which])[:, None]
        best = np.nan_to_num(penalised.values(guesses, each), nan=-np.inf).argmax(axis=1)
        reach = self.reach + _MOST_GROWTH * np.abs(self.points - self.start)[which]
        peaks = newton_maximise(penalised, guesses[each, best], self.bases[which], 40, 0.01, reach)
        self._move(which, peaks)  # even if it hasn't converged, since the next step finishes it
        return peaks.found

    def _against_wall(self, which: Array, points: Array) -> Array:
        """Whether the surface ends just beside each point, as where a formula overflows. The profile may go on."""
        beside = around(points, self.bases[which], both_ways(points.shape[1]), _BESIDE)
        return ~np.isfinite(self.surface.values(beside, which).sum(axis=1))

    def _move(self, which: Array, peaks: Peaks) -> None:
        value, root = self.function.values(peaks.points[:, None], which)[:, 0], self._root_at(peaks.points, which)
        stride, before = self.stride[which], self.value[which]
        progress, gain = value - before, np.maximum(root, _QUIET) - np.maximum(self.root[which], _QUIET)
        # A leap that no shorter stride avoids is real: the profile has a cliff.
        short = (gain < _MOST_GAIN) | (self.setbacks[which] >= _CLIFF)
        walled = ~np.isfinite(root)
        if not peaks.found.all():
            walled |= ~peaks.found & self._against_wall(which, peaks.points)
        self.walls[which] += walled
        taken = np.isfinite(peaks.heights) & (progress > 1e-3 * stride) & short & ~walled
        self.stride[which] = np.where(
            taken, progress * np.clip(_AIM / np.maximum(gain, 1e-9), 0.5, _MOST_GROWTH), stride / 4
        )
        self.setbacks[which] = np.where(taken, 0, self.setbacks[which] + 1)

        moved, multiplier = which[taken], self.multiplier[which] + _STIFFNESS * (stride - progress) / stride**2
        self.multiplier[moved] = np.maximum(multiplier, 0)[taken]
        self.heading[moved] = ((peaks.points - self.points[which]) / progress[:, None])[taken]
        self.points[moved], self.bases[moved] = peaks.points[taken], peaks.bases[taken]
        self.value[moved], self.root[moved] = value[taken], root[taken]
        for i in moved:
            self.trails[i].append((self.root[i], self.value[i], self.points[i].copy()))

    def escapes(self, i: int) -> bool:
        """Whether the function grows without bound along a ray that stays at the top, as under separation."""
        which, ray = np.array([i]), self.origin + _STRETCHES * (self.points[i] - self.origin)
        heights, values = (each.values(ray[None], which)[0] for each in (self.surface, self.function))
        roots = np.sqrt(2 * np.maximum(self.top - heights, 0))
        grown = values[-1] - values[0] >= _LEVEL_SPAN if self.logarithmic else values[-1] >= 100 * values[0] > 0
        if not (grown and (np.diff(values, prepend=self.value[i]) > 0).all() and (roots < _QUIET / 4).all()):
            return False
        self.trails[i] += zip(roots, values, ray, strict=True)
        return True

    def length(self, i: int) -> float:
        """The scale of the function here: how far it has come, but no more than its own size."""
        return min(abs(self.value[i]), self.value[i] - self.first_value[i] + self.first_stride[i])

    def level(self, i: int) -> float:
        """The logarithm of how much the function has grown since the root last rose, and didn't fall back."""
        path = self.profile(i, Ending.LOST)
        before, after = path.values[:-1], path.values[1:]
        growth = after - before
        if not self.logarithmic:  # just past 0, any number grows manyfold
            scale = np.maximum(before, before - self.first_value[i] + self.first_stride[i])
            growth = np.where(before > 0, np.log1p(growth / scale), 0).clip(0, 2)
        flat = np.diff(np.maximum(path.roots, _QUIET)) <= _LEVEL_RATE * growth + 1e-4
        flat &= np.diff(np.linalg.norm(path.points - self.origin, axis=1)) > -_INWARD  # it may be coming off a ridge
        return float(growth[::-1] @ np.minimum.accumulate(flat[::-1]))

    def level_where_it_fails(self, i: int, converged: bool) -> bool:
        """A step that falls short of the profile overstates the root, so going on would end in a false limit."""
        failing = self.walls[i] or (not converged and self.length(i) > _FAR_OUT * self.first_stride[i])
        return bool(failing) and self.last_word(i, converged=False) is Ending.LEVEL

    def has_stalled(self, i: int) -> bool:
        (recent := self.recent[i]).append(self.value[i])
        creeping = len(recent) > _ROUND and recent[-1] - recent[-1 - _ROUND] <= _LEAST_ADVANCE * self.length(i)
        return creeping or self.walls[i] >= _MOST_WALLS

    def restart(self, i: int) -> None:
        """Come at the next value from elsewhere, since this branch of the profile may be a dead end."""
        self.restarts[i] += 1
        self.recent[i] = [self.value[i]]
        length = self.restarts[i] * (self.length(i) or self.first_stride[i])
        earlier = [point for _, value, point in self.trails[i] if value <= self.value[i] - length / 4]
        point, stride = (earlier or [self.start[i]])[-1], length / 10
        if self.restarts[i] == 2:  # it may be in a funnel, down which Newton's method would go again
            noise = np.random.default_rng(0).normal(size=(len(_SCATTER), len(point)))
            cloud = self.start[i] + self.reach * _SCATTER * noise
            heights, values = (each.values(cloud[None], np.array([i]))[0] for each in (self.surface, self.function))
            if (past := np.flatnonzero((values > self.value[i] + stride / 10) & np.isfinite(heights + values))).size:
                best = past[heights[past].argmax()]
                point, stride = cloud[best], values[best] - self.value[i]
        self.points[i], self.bases[i], self.stride[i] = point, self.basis[i], stride
        self.heading[i], self.multiplier[i], self.setbacks[i], self.walls[i] = 0, 0, _CLIFF, 0

    def last_word(self, i: int, converged: bool) -> Ending:
        """Why a walk can't go on. Far out, arithmetic may give way before the whole level span has been seen."""
        roots, values, _ = zip(*self.trails[i], strict=True)
        flat = is_flat(np.array(roots), np.array(values), self.logarithmic)
        far = self.logarithmic or self.length(i) > _MOST_GROWTH * self.first_stride[i]
        if self.level(i) >= _LEVEL_SPAN / 2 or (flat and far and not converged):
            return Ending.LEVEL
        return Ending.EDGE if converged else Ending.LOST

    def profile(self, i: int, ending: Ending) -> Profile:
        """Where the profile rises again, the outer crossing is the limit."""
        roots, values, points = map(np.array, zip(*self.trails[i], strict=True))
        return Profile(np.minimum.accumulate(roots[::-1])[::-1], values, points, ending)

    def _root_at(self, points: Array, which: Array) -> Array:
        return np.sqrt(2 * np.maximum(self.top - self.surface.values(points[:, None], which)[:, 0], 0))


def is_flat(roots: Array, values: Array, logarithmic: bool) -> bool:
    """Whether the root all but stopped rising while the function last grew e-fold."""
    earlier = values[-1] - 1 if logarithmic else min(values[-1] / np.e, values[0] + np.ptp(values) / np.e)
    return bool(values[0] < earlier < values[-1] and roots[-1] - np.interp(earlier, values, roots) < 5 * _LEVEL_RATE)


def follow_profile(
    surface: Surface,
    top: float,
    function: Surface,
    start: Array,
    basis: Array,
    radius: float,
    reach: Numbers,
    origin: Array,
    bounded_ends: int,
) -> list[Profile]:
    """From a point on each problem's profile, raise the function until the root is the radius, or never will be.

    This is continuation with a secant predictor (Allgower and Georg, Numerical Continuation Methods, 1990).
    The function is a number with so many `bounded_ends`, on its unconstrained scale: with any, a logarithm.
    Rays are drawn from the `origin`.
    """
    walks = _Walks(surface, top, function, start, basis, reach, origin, logarithmic=bounded_ends > 0)
    ceiling = _LARGEST_LOG if bounded_ends else np.inf
    going = np.flatnonzero(np.isfinite(walks.value + walks.multiplier + walks.stride)).tolist()
    endings: dict[int, Ending] = {}
    for _ in range(_MOST_STEPS):
        endings |= {i: Ending.LEVEL for i in going if i not in endings and walks.escapes(i)}
        if not (going := [i for i in going if i not in endings]):
            break
        for i, converged in zip(going, walks.step(np.array(going)), strict=True):
            if walks.root[i] >= radius:
                endings[i] = Ending.REACHED
            elif walks.level(i) >= _LEVEL_SPAN or walks.value[i] >= ceiling or walks.level_where_it_fails(i, converged):
                endings[i] = Ending.LEVEL
            elif walks.has_stalled(i):
                if walks.restarts[i] == _MOST_RESTARTS:
                    endings[i] = walks.last_word(i, converged and not walks.walls[i])
                else:
                    walks.restart(i)
    return [walks.profile(i, endings.get(i, Ending.LOST)) for i in range(len(start))]

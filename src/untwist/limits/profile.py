"""The profile likelihood of a target: by leaps to contours where the peak is rounded, and else step by step."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from untwist.arrays import Array, Numbers
from untwist.mechanism import REAL
from untwist.mechanism.likelihood import LARGE_SAMPLE, Likelihood
from untwist.mechanism.target import Form, Target
from untwist.numerics.continuation import Profile, follow_profile, is_flat
from untwist.numerics.contour import maximise_on_contour
from untwist.numerics.matrices import largest
from untwist.numerics.polynomials import cubic
from untwist.numerics.surface import Derivatives, Ending, Surface, around
from untwist.population.confidence_set import extremes

_FEW_DIMENSIONS = 8
_FLOATS = 1e300
_AT_THE_TOP = 0.05  # a root that levels off below this never fell at all: the top is out there
_JUMP = 30  # times its neighbours, which a smooth function's third difference never is


@dataclass(frozen=True)
class TargetSurface(Surface):
    """Problems that each have a sign, a point of the target and a sample, as a surface over the likelihood's chart."""

    likelihood: Likelihood
    target: Target
    signs: Array
    parts: Array
    samples: Array

    @classmethod
    def one_sample(cls, likelihood: Likelihood, target: Target, signs: Array, parts: Numbers = 0) -> TargetSurface:
        zeros = np.zeros(len(signs), int)
        return cls(likelihood, target, signs, parts + zeros, zeros)

    def values(self, points: Array, which: Array) -> Array:
        theta, at = self.likelihood.theta(points, self.samples[which]), self.target.points
        rows = len(which) * points.shape[1]
        at = at if len(at) == 1 else np.tile(at[self.parts[which]], (points.shape[1], 1))[:, None]
        values = np.broadcast_to(self.target.to_unconstrained(theta, at), (rows, 1))
        return (values.reshape(-1, len(which)) * self.signs[which]).T

    def derivatives(self, points: Array, basis: Array, step: Array, which: Array) -> Derivatives:
        """In many dimensions a Hessian is costly, and a target that bends along no axis nor askew has none."""
        size = points.shape[1]
        if self.target.form is Form.PARAMETER and self.likelihood.chart.is_linear:
            value, slope = self._line
            return (
                self.signs[which] * (value + points @ slope),
                self.signs[which, None] * (slope @ basis),
                np.zeros(basis.shape),
            )
        if size > _FEW_DIMENSIONS:
            half = np.vstack([np.eye(size), np.sin(np.arange(1, size + 1) ** 2)])
            values = self.values(around(points, basis, np.vstack([np.zeros(size), half, -half]), step), which)
            up, down = np.split(values[:, 1:] - values[:, :1], 2, axis=1)
            if (largest(up + down) <= 1e-7 * step * largest(up - down)).all():
                return values[:, 0], (up - down)[:, :size] / (2 * step[:, None]), np.zeros(basis.shape)
        return super().derivatives(points, basis, step, which)

    @cached_property
    def _line(self) -> tuple[float, Array]:
        size = len(self.likelihood.chart.start)
        values = value_at(self.likelihood, self.target, np.eye(size + 1, size, -1))
        return values[0], values[1:] - values[0]

    def follow(self, which: Array, start: Array, radius: float) -> list[Profile]:
        """Some of the problems, each from a point on its profile."""
        if not which.size:
            return []
        likelihood, peak = self.likelihood, self.likelihood.peak
        chosen = TargetSurface.one_sample(likelihood, self.target, self.signs[which], self.parts[which])
        bases, ends = np.repeat(peak.bases, len(which), axis=0), int(np.isfinite(self.target.range).sum())
        reach, origin = likelihood.chart.reach, likelihood.chart.start
        paths = follow_profile(likelihood, peak.heights[0], chosen, start, bases, radius, reach, origin, ends)
        return [_short_of_overflow(likelihood, chosen.within_window(i, path)) for i, path in enumerate(paths)]

    def within_window(self, problem: int, path: Profile) -> Profile:
        """A target that is still running away where a coordinate stands for infinity is infinite there."""
        chart = self.likelihood.chart
        if not (outside := chart.at_infinity(path.points)).any():
            return path
        last = outside.any(axis=1).argmax()
        point = path.points[last].clip(-chart.window, chart.window)
        approach = point - np.outer([4, 2, 0], outside[last] * np.sign(point))
        before, after = np.diff(self.values(approach[None], np.array([problem]))[0])
        if not after > 0.9 * before > 0:
            return path
        return Profile(path.roots[: last + 1], path.values[: last + 1], path.points[: last + 1], Ending.LEVEL)


def _short_of_overflow(likelihood: Likelihood, path: Profile) -> Profile:
    """Where a parameter leaves the range of floats, the likelihood only seems to fall. If it was level, it stays so."""
    sizes = np.abs(np.hstack(list(likelihood.chart.theta(path.points).values())))
    beyond = ((sizes > _FLOATS) | ((sizes > 0) & (sizes < 1 / _FLOATS))).any(axis=1)
    if (last := beyond.argmax()) and is_flat(path.roots[: last + 1], path.values[: last + 1], logarithmic=True):
        return Profile(path.roots[: last + 1], path.values[: last + 1], path.points[: last + 1], Ending.LEVEL)
    return path


def envelope(likelihood: Likelihood, target: Target, radius: float) -> Array:
    """The least and the most of each point of the target within a contour, with NaN where a search failed."""
    count, peak = len(target.points), likelihood.peak
    function = TargetSurface.one_sample(likelihood, target, np.repeat([-1.0, 1.0], count), np.tile(np.arange(count), 2))
    points, found = np.repeat(peak.points, 2 * count, axis=0), np.zeros(2 * count, dtype=bool)
    if peak.rounded[0]:
        touched = maximise_on_contour(likelihood, peak.of(function.samples), function, np.full(2 * count, radius))
        found = (touched.endings == Ending.REACHED) & ~likelihood.chart.at_infinity(touched.points).any(axis=1)
        points = np.where(found[:, None], touched.points, points)
    ends, rest = function.values(points[:, None], np.arange(2 * count))[:, 0], np.flatnonzero(~found)
    paths = function.follow(rest, points[rest], radius)
    ends[rest] = [_value_at(radius, path) for path in paths]
    for start in within(likelihood, radius):
        more = function.follow(np.arange(2 * count), np.tile(start, (2 * count, 1)), radius)
        ends, paths = np.maximum(ends, np.fmax([_value_at(radius, path) for path in more], -np.inf)), paths + more
    ends = target.range.from_unconstrained(ends * function.signs).reshape(2, count)
    if not paths:
        return ends
    # A search may end on a lesser peak, which a point that another one reached can show.
    reached = np.vstack([peak.points, *(path.points[path.roots <= radius][-1:] for path in paths)])
    low, high = extremes(
        target, likelihood.chart.theta(reached[likelihood(reached) >= peak.heights[0] - radius**2 / 2])
    )
    return np.array([np.minimum(ends[0], low), np.maximum(ends[1], high)])


def _value_at(radius: float, path: Profile) -> float:
    beyond = {Ending.LEVEL: np.inf, Ending.LOST: np.nan}.get(path.ending, path.values[-1])
    return np.interp(radius, path.roots, path.values, right=beyond)


@dataclass(frozen=True)
class WholeProfile:
    """Both sides of one number's profile, in rising order of the signed root."""

    roots: Array
    values: Array
    points: Array
    endings: list[Ending]
    poles: Array  # for each side, whether it ends where the target leaps from one infinity to the other
    may_be_kinked: bool  # no leap landed near the peak, though the profile neither levels off nor ends
    escape: float = 0.0  # ±∞ if the likelihood is highest at that end


def whole_profile(likelihood: Likelihood, target: Target, nodes: Array, places: Array, radius: float) -> WholeProfile:
    """Through the places that leaps reached at these roots, and on by steps wherever they fell short of the radius."""
    if np.isinf(at_top := value_at(likelihood, target, likelihood.peak.points).item()):
        return _from_infinity(likelihood, target, at_top, radius)
    roots, values, points = _interpolated(likelihood, target, nodes, places)
    function = TargetSurface.one_sample(likelihood, target, np.array([-1.0, 1.0]))
    short = np.flatnonzero([-radius not in nodes, radius not in nodes])
    endings, poles, kinked = [Ending.REACHED, Ending.REACHED], np.zeros(2, dtype=bool), False
    may_have_a_pole = target.form is Form.FUNCTION and target.range == REAL
    for side, path in zip(short.tolist(), function.follow(short, points[[0, -1]][short], radius), strict=True):
        endings[side] = Ending.EDGE if _is_ruled_out_beyond(function, side, path) else path.ending
        roots, values, points = _pooled(side, (roots, values, points), path, abs(roots[-side]))
        kinked |= path.ending in (Ending.LOST, Ending.REACHED) and path.roots[0] < 2
        if path.ending is Ending.LEVEL and len(path.roots) > 1 and may_have_a_pole:
            past = path.points[1:] + 3 * np.diff(path.points, axis=0)  # toward a pole, steps shrink by half or more
            poles[side] = (function.values(past[None], np.array([side])) < -abs(path.values[0])).any()
    for start, side in product(within(likelihood, radius), (0, 1)):
        (path,) = function.follow(np.array([side]), start[None], radius)
        if endings[side] is not Ending.LEVEL and (
            path.ending is Ending.LEVEL or path.values[-1] > (2 * side - 1) * values[-side]
        ):
            endings[side] = path.ending
        roots, values, points = _pooled(side, (roots, values, points), path, 0)
    low, high = (np.array(endings) == Ending.LEVEL) & (np.abs(roots[[0, -1]]) < _AT_THE_TOP) & ~poles
    return WholeProfile(
        roots, values, points, endings, poles, kinked, 0 if low == high else np.inf if high else -np.inf
    )


def _is_ruled_out_beyond(function: TargetSurface, side: int, path: Profile) -> bool:
    """Whether a search was lost only because the data are impossible further on, as they are past a threshold."""
    if path.ending is not Ending.LOST:
        return False
    likelihood = function.likelihood
    moves = np.random.default_rng(0).normal(size=(1000, path.points.shape[1])) * np.geomspace(0.01, 5, 1000)[:, None]
    points = path.points[-1] + moves @ likelihood.chart.basis.T
    beyond = function.values(points[None], np.array([side]))[0] > path.values[-1] + np.ptp(path.values[-10:]) / 100
    return beyond.sum() > 100 and np.mean(likelihood(points[beyond]) == -np.inf) > 0.98


def _from_infinity(likelihood: Likelihood, target: Target, at_top: float, radius: float) -> WholeProfile:
    """Of a mean that is infinite at the top, or a chance that is 0: from the best point at which it no longer is."""
    points, sign = cloud(likelihood, radius + 2), -np.sign(at_top)
    heights = np.where(np.isfinite(value_at(likelihood, target, points)), likelihood(points), np.nan)
    start = points[[np.nan_to_num(heights, nan=-np.inf, neginf=-np.inf).argmax()]]
    (path,) = TargetSurface.one_sample(likelihood, target, np.array([sign])).follow(np.zeros(1, int), start, radius)
    order = slice(None, None, int(sign))
    roots, values, endings = sign * path.roots[order], sign * path.values[order], [Ending.LEVEL, path.ending][order]
    return WholeProfile(roots, values, path.points[order], endings, np.zeros(2, dtype=bool), False, at_top)


def value_at(likelihood: Likelihood, target: Target, points: Array) -> Array:
    """One number, on its unconstrained scale, at points of the chart."""
    return TargetSurface.one_sample(likelihood, target, np.ones(1)).values(points[None], np.zeros(1, int))[0]


def cloud(likelihood: Likelihood, radius: float) -> Array:
    """Points within so many standard errors of the top, or of the chart where the top is level."""
    peak, rng = likelihood.peak, np.random.default_rng(0)
    rays = rng.normal(size=(1000, peak.points.shape[1]))
    offsets = rays * rng.uniform(0, radius, (1000, 1)) / np.linalg.norm(rays, axis=1, keepdims=True)
    if peak.rounded[0]:
        return peak.points + offsets @ peak.bases[0].T
    return peak.points + rng.random((1000, 1)) * (likelihood.start - peak.points) + offsets @ likelihood.chart.basis.T


def within(likelihood: Likelihood, radius: float) -> list[Array]:
    """The lesser peaks that a contour takes in."""
    floor = likelihood.peak.heights[0] - radius**2 / 2
    return [each for each in likelihood.lesser_peaks if likelihood(each[None])[0] > floor]


def _pooled(side: int, known: tuple[Array, Array, Array], path: Profile, least: float) -> tuple[Array, Array, Array]:
    """Signed roots, values and points, with a path added to one side. A limit is the outermost crossing of any."""
    sign, (roots, values, points) = 2 * side - 1, known
    new = path.values > sign * values[np.argmin(np.abs(roots))]
    new[0] &= not least  # a path that goes on from the last known point repeats it
    values = np.r_[values, sign * path.values[new]]
    order = np.argsort(sign * values, kind="stable")
    roots = np.r_[sign * roots, np.maximum(path.roots[new], max(least, 1e-9))][order]
    roots = sign * np.minimum.accumulate(roots[::-1])[::-1]
    return roots[::sign], values[order][::sign], np.vstack([points, path.points[new]])[order][::sign]


def strays(likelihood: Likelihood, target: Target, profile: WholeProfile) -> bool:
    """Whether somewhere within a contour the target goes beyond its profile, as one with several peaks can."""
    points = cloud(likelihood, 3)
    radii = np.sqrt(2 * np.maximum(likelihood.peak.heights[0] - likelihood(points), 0)) + 0.1  # room for interpolation
    found = value_at(likelihood, target, points)
    low, high = np.interp([-radii, radii], profile.roots, profile.values, left=-np.inf, right=np.inf)
    return bool(((found < low) | (found > high))[radii < 3].any())


def has_kink(likelihood: Likelihood, target: Target) -> bool:
    """Whether the target's slope jumps on some line through the peak, within three standard errors of it."""
    peak = likelihood.peak
    rays = np.random.default_rng(0).normal(size=(8, 1, peak.points.shape[1]))
    offsets = np.linspace(-3, 3, 120)[:, None] * rays / np.linalg.norm(rays, axis=2, keepdims=True)
    lines = peak.points + offsets @ peak.bases[0].T
    values = TargetSurface.one_sample(likelihood, target, np.ones(len(lines))).values(lines, np.arange(len(lines)))
    jerks = np.abs(np.diff(values, 3))
    usual = np.maximum(jerks[:, :-6], jerks[:, 6:]) + 1e-4 * np.abs(np.diff(values, axis=1)[:, 4:-4])
    return bool((jerks[:, 3:-3] > _JUMP * usual).any())


def _interpolated(likelihood: Likelihood, target: Target, roots: Array, points: Array) -> tuple[Array, Array, Array]:
    """Signed roots, values of the target and places, along a curve through the points.

    The likelihood is measured on the curve, not assumed, so a stray piece of it can't distort the rest.
    """
    peak, place = likelihood.peak, np.searchsorted(roots, 0)
    nodes = np.insert(roots, place, 0)
    between = 16 if likelihood.informative < 10 * LARGE_SAMPLE else 6  # each costs a pass over the data
    nominal = np.interp(np.arange(len(roots) * between + 1) / between, np.arange(len(nodes)), nodes)
    path = cubic(nominal[None], nodes[None], np.insert(points, place, peak.points[0], axis=0)[None])[0]
    values = value_at(likelihood, target, path)
    heights, middle = likelihood(path), between * place
    radii, sides = np.sqrt(2 * np.maximum(heights[middle] - heights, 0)), []
    for sign, farthest in ((-1, -nodes[0]), (1, nodes[-1])):
        order = np.flatnonzero(
            (sign * nominal > 0) & (radii < farthest + 0.01) & (sign * values > sign * values[middle])
        )
        order = order[np.argsort(radii[order])]
        sides.append(order[sign * values[order] == np.maximum.accumulate(sign * values[order])])
    order = np.r_[sides[0][::-1], middle, sides[1]]
    return (np.sign(nominal) * radii)[order], values[order], path[order]

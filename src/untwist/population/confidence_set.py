"""Sets that hold all the parameters at once, and the envelope of a curve over such a set."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri

from untwist.arrays import Array, Parameters, in_blocks, rows_of, side_by_side, triangle
from untwist.errors import DataError
from untwist.numerics import outline
from untwist.numerics.contour import touch
from untwist.population.likelihood import Likelihood
from untwist.population.marginal import APPROXIMATE, Marginal, check_resolution
from untwist.population.modified_root import signed
from untwist.population.target import Target


@dataclass(frozen=True)
class ConfidenceSet:
    contains: Callable[[Parameters], Array]
    edge: Callable[[], Parameters]
    envelope: Callable[[Target], Array]  # the lowest and highest value at each point of the target
    guarantee: str
    method: str
    draws: float = np.inf
    errors: Array | None = None  # of an envelope, where they aren't just those of the level


def extremes(target: Target, theta: Parameters, open_ended: Array | None = None) -> Array:
    """The range of a target over some parameters. If an extreme is at one that stands for infinity, it is open."""

    def over(rows: Array) -> Array:
        def block(part: Array) -> Array:
            values = target(rows_of(theta, part))
            return np.array([[np.fmin.reduce(values), np.fmax.reduce(values)]])

        ends = in_blocks(block, rows, len(target.points) // 16)
        return np.array([np.fmin.reduce(ends[:, 0]), np.fmax.reduce(ends[:, 1])])

    rows = np.arange(len(next(iter(theta.values()))))
    if open_ended is None or not open_ended.any():
        return over(rows)
    near, far = over(rows[~open_ended]), over(rows[open_ended])
    return np.where([far[0] >= near[0], far[1] <= near[1]], near, np.array(target.range)[:, None])


def interval_set(
    name: str, marginal: Marginal, level: float, columns: Callable[[Parameters], Parameters]
) -> ConfidenceSet:
    """With one parameter, the set is its interval."""
    low, high = marginal.limits((1 - level) / 2)
    shares = np.linspace((1 - level) / 2, (1 + level) / 2, 501)
    theta = columns({name: np.r_[marginal.low.ppf(shares), marginal.high.ppf(shares)]})
    return ConfidenceSet(
        lambda given: ((low <= given[name]) & (given[name] <= high))[:, 0],
        lambda: columns({name: np.array([low, high])}),
        lambda target: extremes(target, theta),
        marginal.guarantee,
        marginal.method,
        marginal.draws,
    )


def likelihood_set(likelihood: Likelihood, floor: float, guarantee: str, draws: float = np.inf) -> ConfidenceSet:
    """The parameters whose log-likelihood is at least the floor."""
    peak = likelihood.peak
    size, radius = peak.points.shape[1], np.sqrt(2 * max(peak.heights[0] - floor, 0))

    def excess(points: Array) -> Array:
        return np.sqrt(2 * np.maximum(peak.heights[0] - likelihood(points), 0)) - radius

    @cache
    def rays() -> tuple[Array, Array, Array]:
        centre, basis = peak.points[0], peak.bases[0]
        if not likelihood.smooth:
            centre, basis = outline.rounded(excess, centre, basis, 1e-3)
        towards = outline.directions(size, 360 if size == 2 else 1000) @ basis.T
        reach = outline.lengths(excess, centre, towards, 1e-7)
        return centre, np.minimum(reach, outline.FARTHEST)[:, None] * towards, np.isinf(reach)

    def along_rays(target: Target) -> Array:
        centre, spokes, unending = rays()
        # A user's function may peak inside the set.
        shares = np.linspace(0, 1, 11) if target.kind == "derived" else np.array([0.02, 1.0])
        points = centre + (shares[:, None, None] * spokes).reshape(-1, size)
        return extremes(target, likelihood.chart.theta(points), np.outer(shares == 1, unending).ravel())

    def envelope(target: Target) -> Array:
        if size <= 2 or not likelihood.smooth:
            return along_rays(target)
        count = len(target.points)
        signs, parts = np.repeat([-1.0, 1.0], count), np.tile(np.arange(count), 2)
        function = signed(likelihood, target, signs, parts)
        touched = touch(likelihood, peak, function, np.full(2 * count, radius))
        free = function.values(touched.points[:, None], np.arange(2 * count))[:, 0] * signs
        ends = target.range.bound(free).reshape(2, count)
        return ends if touched.found.all() else np.where(touched.found.reshape(2, count), ends, along_rays(target))

    return ConfidenceSet(
        lambda theta: likelihood.at(theta) >= floor,
        lambda: likelihood.chart.theta(rays()[0] + rays()[1]),
        envelope,
        guarantee,
        "likelihood region",
        draws,
    )


def draws_set(draws: Parameters, names: Sequence[str], level: float, worth: float) -> ConfidenceSet:
    """An ellipsoid in normal scores, shaped on half of the draws and sized on the rest. Unsolved draws lie outside."""
    values = side_by_side(draws, names)
    shaping, sizing = values[::2], values[1::2]
    shaping = shaping[~np.isnan(shaping).any(axis=1)]
    check_resolution(1 - level, len(sizing) * worth)
    ordered, shares = np.sort(shaping, axis=0), np.arange(1, len(shaping) + 1) / (len(shaping) + 1)

    def scores(points: Array) -> Array:
        ranks = [
            np.searchsorted(ordered[:, i], points[:, i], side) for side in ("left", "right") for i in range(len(names))
        ]
        return ndtri(np.mean(np.reshape(ranks, (2, len(names), -1)), axis=0).T / len(ordered))

    root = triangle(scores(shaping)) / np.sqrt(len(shaping))

    def distance(points: Array) -> Array:
        far = np.linalg.norm(np.clip(scores(points), -9, 9) @ np.linalg.pinv(root), axis=1)
        return np.where(np.isnan(points).any(axis=1), np.inf, far)

    radius = np.sort(distance(sizing))[int(np.ceil(level * (len(sizing) + 1))) - 1]
    if radius == np.inf:
        raise DataError(f"Too many draws are unsolved for a {level:.0%} region. Use method='inversion'.")

    def edge() -> Parameters:
        at = ndtr(radius * outline.directions(len(names), 360) @ root)
        return {name: np.interp(at[:, [i]], shares, ordered[:, i]) for i, name in enumerate(names)}

    return ConfidenceSet(
        lambda theta: distance(side_by_side(theta, names)) <= radius,
        edge,
        lambda target: extremes(target, rows_of(draws, distance(values) <= radius)),
        APPROXIMATE,
        "ellipsoid of draws",
        len(sizing) * worth,
    )

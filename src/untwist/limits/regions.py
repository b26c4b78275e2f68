"""Sets that hold several parameters at once, or a whole curve: the first of the population's own, an interval, a
likelihood contour and an ellipsoid of draws."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import chdtri, ndtr, ndtri

from untwist.arrays import Array, Numbers, Parameters, rows_of, side_by_side, triangle
from untwist.errors import DataError
from untwist.limits import profile
from untwist.mechanism.likelihood import Shape
from untwist.mechanism.target import Form, Target
from untwist.numerics import outline
from untwist.population.base import Contour, Population
from untwist.population.confidence_set import ConfidenceSet, extremes
from untwist.population.marginal import APPROXIMATE, FEWEST_IN_TAIL, Marginal, check_resolution

Marginals = Callable[[Target], list[Marginal]]


def confidence_set(
    population: Population, marginals: Marginals, level: float, names: Sequence[str], target: Target | None = None
) -> ConfidenceSet:
    """A set that holds the named parameters together, or one that holds the whole of a target curve."""
    model = population.model
    if (own := population.region(level, names, target)) is not None:
        return own
    if len(names) == 1:
        (law,) = marginals(Target.parameter(names[0], model.parameters[names[0]]))
        return _interval_set(names[0], law, level, model.columns if len(model.free) == 1 else _columns)
    if len(names) == len(model.free) and (contour := population.contour(level, target)) is not None:
        return _likelihood_set(contour)
    held = _draws_set(population.draws, names, level, population.relative_ess)
    return held if target is None else _scheffe(population, marginals(target), held, level, target)


def _columns(theta: Parameters) -> Parameters:
    return {name: values[:, None] for name, values in theta.items()}


def _scheffe(
    population: Population, laws: Sequence[Marginal], held: ConfidenceSet, level: float, target: Target
) -> ConfidenceSet:
    """The band is read off each point's own law at the ellipsoid's radius, which is calibrated and steady.

    In many dimensions the draws can't resolve that radius, and the band also takes in every draw of the ellipsoid.
    """
    wanted = float(ndtr(-np.sqrt(chdtri(len(population.model.free), 1 - level))))
    tail = max(wanted, FEWEST_IN_TAIL / (min(population.effective_draws, population.settings.n_draws) + 1))
    ends, errors = np.stack([(law.limits(tail), law.errors(tail)) for law in laws], axis=-1)
    if tail > wanted:
        low, high = held.envelope(target)
        ends = np.array([np.fmin(low, ends[0]), np.fmax(high, ends[1])])
    return replace(held, envelope=lambda _: ends, errors=np.where(np.isfinite(ends), errors, 0).max(axis=0))


def _interval_set(name: str, law: Marginal, level: float, columns: Callable[[Parameters], Parameters]) -> ConfidenceSet:
    """With one parameter, the set is its interval."""
    low, high = law.limits((1 - level) / 2)
    shares = np.linspace((1 - level) / 2, (1 + level) / 2, 501)
    theta = columns({name: np.r_[law.low.ppf(shares), law.high.ppf(shares)]})
    return ConfidenceSet(
        lambda given: ((low <= given[name]) & (given[name] <= high))[:, 0],
        lambda: columns({name: np.array([low, high])}),
        lambda target: extremes(target, theta),
        law.guarantee,
        law.method,
        law.draws,
    )


def _likelihood_set(contour: Contour) -> ConfidenceSet:
    """The parameters whose log-likelihood is at least the floor."""
    likelihood, floor = contour.likelihood, contour.floor
    size, rounded = len(likelihood.chart.start), likelihood.shape >= Shape.CROWDED

    def root(height: Numbers) -> Array:  # a peak on an edge is slow to find, and `contains` doesn't need it
        return np.sqrt(2 * np.maximum(likelihood.peak.heights[0] - height, 0))

    def excess(points: Array) -> Array:
        return root(likelihood(points)) - root(floor)

    @cache
    def rays() -> tuple[Array, Array, Array]:
        centre, basis = likelihood.peak.points[0], likelihood.peak.bases[0]
        if not rounded:
            centre, basis = outline.rounded(excess, centre, basis, 1e-3)
        towards = outline.directions(size, 360 if size == 2 else 1000) @ basis.T
        reach = outline.lengths(excess, centre, towards, 1e-7)
        return centre, np.minimum(reach, outline.FARTHEST)[:, None] * towards, np.isinf(reach)

    def along_rays(target: Target) -> Array:
        centre, spokes, unending = rays()
        # A user's function may peak inside the set.
        shares = np.linspace(0, 1, 11) if target.form is Form.FUNCTION else np.array([0.02, 1.0])
        points = centre + (shares[:, None, None] * spokes).reshape(-1, size)
        return extremes(target, likelihood.chart.theta(points), np.outer(shares == 1, unending).ravel())

    def envelope(target: Target) -> Array:
        if likelihood.shape < Shape.LEVEL or (size <= 2 and rounded and not rays()[2].any()):
            return along_rays(target)
        ends = profile.envelope(likelihood, target, float(root(floor)))
        if not np.isnan(ends).any():
            return ends
        fixed = np.isinf(target.to_unconstrained(likelihood.chart.theta(likelihood.peak.points), target.points))
        if not rounded and (np.isnan(ends) & ~fixed).any():
            raise DataError(
                f"The likelihood could not be followed as far as this band on {target.name}. Lower the level."
            )
        return np.where(np.isnan(ends), along_rays(target), ends)

    def edge() -> Parameters:
        if likelihood.shape is Shape.LEVEL:
            raise DataError("The region is unbounded, so it has no closed boundary. Print it, or use contains.")
        return likelihood.chart.theta(rays()[0] + rays()[1])

    return ConfidenceSet(
        lambda theta: likelihood.at(theta) >= floor,
        edge,
        envelope,
        contour.guarantee,
        "likelihood region",
        contour.draws,
    )


def _draws_set(draws: Parameters, names: Sequence[str], level: float, relative_ess: float) -> ConfidenceSet:
    """An ellipsoid in normal scores, shaped on half of the draws and sized on the rest. Unsolved draws lie outside."""
    values = side_by_side(draws, names)
    shaping, sizing = values[::2], values[1::2]
    shaping = shaping[~np.isnan(shaping).any(axis=1)]
    check_resolution(1 - level, len(sizing) * relative_ess)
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
        len(sizing) * relative_ess,
    )

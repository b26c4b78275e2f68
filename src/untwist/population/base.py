"""What every population can do, however it was reached."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import chdtri, ndtr, ndtri

from untwist.arrays import Array, Parameters, side_by_side
from untwist.errors import DataError
from untwist.mechanism import Mechanism
from untwist.numerics.roots import one_root
from untwist.population.confidence_set import ConfidenceSet, draws_set, interval_set, likelihood_set
from untwist.population.equations import MasterEquations
from untwist.population.likelihood import PLENTY, Likelihood
from untwist.population.marginal import (
    APPROXIMATE,
    FEWEST_IN_TAIL,
    Marginal,
    check_resolution,
    percentiles,
    score_error,
)
from untwist.population.modified_root import modified_root
from untwist.population.problem import Problem
from untwist.population.settings import Stream
from untwist.population.target import Target


class Population:
    """The parameters that could have produced the sample. A route supplies the draws and any exact laws."""

    route: str
    guarantee = APPROXIMATE  # of the joint population: what regions and predictions inherit
    worth = 1.0  # of one draw, as a share of an independent one

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.model: Mechanism = problem.model
        self.settings = problem.settings

    def draw(self) -> Parameters:
        raise NotImplementedError

    def exact(self, target: Target) -> Marginal | None:
        """The target's law, where the population gives it with no calibration."""
        return None

    @property
    def notes(self) -> list[str]:
        return []

    @property
    def likelihood(self) -> Likelihood | None:
        return self.problem.likelihood

    @property
    def equations(self) -> MasterEquations | None:
        return self.problem.equations

    @property
    def effective_draws(self) -> float:
        return len(self.draws[self.model.free[0]]) * self.worth

    @cached_property
    def draws(self) -> Parameters:
        """A column for each parameter, with NaN where the master equations went unsolved."""
        return self.draw()

    @cached_property
    def centre(self) -> Parameters:
        if np.isnan(side_by_side(self.draws, self.model.free)).all(axis=0).any():
            raise DataError(
                f"No parameters of {self.model.name} explain these data. Check the model and what is known."
            )
        return self.model.columns({name: np.nanmedian(self.draws[name]) for name in self.model.free})

    def typical(self, target: Target) -> Array:
        """The target at the centre of the population."""
        return target(self.centre)[0]

    def scattered(self) -> Parameters:
        """Parameters from all over their ranges, far beyond the population, at which to probe a function."""
        rng, centre = np.random.default_rng(0), self.centre
        point, shape = np.nan_to_num(self.model.coordinates(centre), posinf=0, neginf=0), (200, len(self.model.free))
        reach = np.where(rng.random(shape) < 0.5, 1, np.abs(point)) * 10 ** rng.uniform(-2, 2, shape)
        return self.model.theta(point + reach * rng.normal(size=shape))

    def parameter(self, name: str) -> Marginal:
        return self.marginal(Target.parameter(name, self.model.parameters[name]))

    def marginal(self, target: Target) -> Marginal:
        """The law from which the target's limits are read."""
        if target.kind == "next":
            return self.predictive(target)
        if (exact := self.exact(target)) is not None:
            return exact
        if len(self.model.free) == 1 and target.kind != "parameter":
            return self.through(self.model.free[0], target)
        if self.likelihood is not None and self.likelihood.smooth and (root := modified_root(self.likelihood, target)):
            return root
        return self.shifted(target)

    def through(self, name: str, target: Target) -> Marginal:
        """The law of a target that depends on one parameter only."""
        others = {other: self.centre[other] for other in self.model.free if other != name}

        span = self.model.parameters[name]

        def at(value: Array) -> Array:
            return target(self.model.columns({**others, name: value})).reshape(np.shape(value))

        def function(value: Array) -> Array:
            """At the very end of the range a formula may give 0 × ∞, where its limit is wanted."""
            if not (undefined := np.isnan(result := at(value))).any():
                return result
            return np.where(undefined, at(span.bound(np.clip(span.free(value), -300, 300))), result)

        return self.parameter(name).through(function)

    def values(self, target: Target) -> Array:
        """The target at each draw, shape (draws, points). For the next observation, one is drawn from each."""
        if target.kind != "next":
            return target(self.draws)
        points = np.tile(target.points, (self.settings.n_draws, 1, 1))
        points[..., 0] = self.settings.rng(Stream.FUTURE).random((len(points), 1))
        return target.function(self.draws, points)

    def plain(self, target: Target, guarantee: str = APPROXIMATE, shift: float = 0.0) -> Marginal:
        """Percentiles of the target over the draws."""
        values = self.values(target)[:, 0]
        solved = np.isfinite(side_by_side(self.draws, self.model.free)).all(axis=1)
        if (np.isnan(values) & solved).mean() > 0.5:
            raise DataError(
                f"{target.name} is undefined (NaN) for most of the population. Check that it exists, or derive it."
            )
        return percentiles(
            values, values, target.range, guarantee=guarantee, method=self.route, worth=self.worth, shift=shift
        )

    def shifted(self, target: Target) -> Marginal:
        """Percentiles, less the bias that they show on samples simulated at the centre of the population.

        To second order that bias is one constant on the scale of normal scores. It is exactly 0 for a pivot.
        """
        if self.problem.sample.n > PLENTY or self.equations is None:
            return self.plain(target)
        truth, values = target(self.centre)[0, 0], target(self._echoes)[:, 0].reshape(2, -1)
        below = np.where(values == truth, 0.5, values < truth).mean(axis=0)[~np.isnan(values).any(axis=0)]
        if not np.isfinite(truth) or len(below) < 20 or below.mean() == 0.5:
            return self.plain(target)
        share = np.clip(below.mean(), 0.5 / len(below), 1 - 0.5 / len(below))
        # Each echo varies with two noises, which makes the bias look smaller by the root of 2.
        shift, blur = np.sqrt(2) * np.array([ndtri(share), score_error(share, below.std() / np.sqrt(len(below)))])
        return replace(self.plain(target, shift=shift), method=f"{self.route}, bias-corrected", blur=blur)

    def predictive(self, target: Target) -> Marginal:
        return self.plain(target, self.guarantee)

    def chance(self, function: Callable[[Parameters], Array]) -> Callable[[float], float]:
        """For any threshold, the share of the population on which a function reaches it."""
        values = function(self.draws)
        return lambda threshold: float((values >= threshold).sum()) / (len(values) + 1)

    def confidence_set(self, level: float, names: Sequence[str], target: Target | None = None) -> ConfidenceSet:
        """A set that holds the named parameters together, or one that holds the whole of a target curve."""
        if len(names) == 1:
            return interval_set(names[0], self.parameter(names[0]), level, self.model.columns)
        likelihood = self.likelihood
        if (
            likelihood is None
            or len(names) < len(self.model.free)
            or not (likelihood.smooth or self.guarantee != APPROXIMATE)
        ):
            held = draws_set(self.draws, names, level, self.worth)
            return held if target is None else self._scheffe(held, level, target)
        if likelihood.smooth and likelihood.informative >= PLENTY:
            return self.large_sample_set(likelihood, level)
        chance = self.chance(likelihood.at)
        check_resolution(1 - level, self.effective_draws)
        floor = one_root(lambda floor: level - chance(floor), likelihood.peak.heights[0] - 2, tolerance=1e-7)
        return likelihood_set(likelihood, floor, self.guarantee, self.effective_draws)

    def large_sample_set(self, likelihood: Likelihood, level: float) -> ConfidenceSet:
        floor = likelihood.peak.heights[0] - chdtri(len(self.model.free), 1 - level) / 2
        return likelihood_set(likelihood, floor, APPROXIMATE)

    def _scheffe(self, held: ConfidenceSet, level: float, target: Target) -> ConfidenceSet:
        """The band is read off each point's own law at the ellipsoid's radius, which is calibrated and steady.

        In many dimensions the draws can't resolve that radius, and the band also takes in every draw of the ellipsoid.
        """
        wanted = float(ndtr(-np.sqrt(chdtri(len(self.model.free), 1 - level))))
        marginals = (self.marginal(target.part(i)) for i in range(len(target.points)))
        tail = max(wanted, FEWEST_IN_TAIL / (min(self.effective_draws, self.settings.n_draws) + 1))
        ends, errors = np.stack([(marginal.limits(tail), marginal.errors(tail)) for marginal in marginals], axis=-1)
        if tail > wanted:
            low, high = held.envelope(target)
            ends = np.array([np.fmin(low, ends[0]), np.fmax(high, ends[1])])
        return replace(held, envelope=lambda _: ends, errors=np.where(np.isfinite(ends), errors, 0).max(axis=0))

    @cached_property
    def _echoes(self) -> Parameters:
        assert self.equations is not None
        return self.equations.echoes(self.centre, self.settings)

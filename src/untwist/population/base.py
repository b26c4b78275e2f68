"""What every population can do, however it was reached."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import chdtri

from untwist.arrays import Array, Numbers, Parameters, side_by_side
from untwist.errors import DataError
from untwist.mechanism import Model
from untwist.mechanism.likelihood import LARGE_SAMPLE, Likelihood, ModelLikelihood, Shape
from untwist.mechanism.target import Form, Target
from untwist.numerics.roots import one_root
from untwist.population.confidence_set import ConfidenceSet
from untwist.population.marginal import APPROXIMATE, Marginal, check_resolution, percentiles
from untwist.population.problem import Problem
from untwist.population.settings import Stream

if TYPE_CHECKING:
    from untwist.population.many import Many

JOINT = "independent fits"  # the route of several populations together


class Contour(NamedTuple):
    """The log-likelihood above which a confidence region lies."""

    likelihood: ModelLikelihood
    floor: float
    guarantee: str = APPROXIMATE
    draws: float = np.inf


class Values(NamedTuple):
    """What a method gives for many samples: values (samples, points, scores), or scores (samples, values)."""

    numbers: Array  # NaN where a sample needs a fit of its own
    guarantee: str
    method: str


class Test(NamedTuple):
    statistic: Numbers
    p_value: Numbers
    method: str
    guarantee: str


class Population:
    """The parameters that could have produced the sample. A route supplies the draws and any exact laws."""

    route: str
    reason = ""  # for taking that route, where the user can't know
    guarantee = APPROXIMATE  # of the joint population: what regions and predictions inherit
    relative_ess = 1.0  # the effective sample size of the draws, as a share of their number
    has_draws = True
    is_irregular = False  # many draws have no root, or more than one

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.model: Model = problem.model
        self.settings = problem.settings

    def draw(self) -> Parameters:
        raise NotImplementedError

    def exact(self, target: Target) -> Marginal | None:
        """The target's law, where the population gives it with no calibration."""
        return None

    def region(self, level: float, names: Sequence[str], target: Target | None) -> ConfidenceSet | None:
        """A set that holds the named parameters, or the whole of a curve, if the population has one of its own."""
        return None

    def test(self, names: Sequence[str], ignored: Sequence[str]) -> Test | None:
        """That these parameters are all 0, where the ignored ones are, if the population has a test of its own."""
        return None

    def draws_of(self, many: Many, rng: np.random.Generator, count: int) -> tuple[Parameters, Array] | None:
        """For many samples on its route: draws in which the samples run fastest, and weights (draws, samples)."""
        return None

    def values_in(self, many: Many, target: Target, scores: Array) -> Values | None:
        """For many samples on its route, the values of one number at these scores, by a law of its own."""
        return None

    @property
    def notes(self) -> list[str]:
        return []

    @property
    def likelihood(self) -> Likelihood | None:
        return self.problem.likelihood

    @cached_property
    def round_trips(self) -> Parameters | None:
        return self.round_trips_from(self.centre)

    def round_trips_from(self, theta: Parameters) -> Parameters | None:
        """Solutions for samples simulated there. Many values have no bias to speak of, and counts a bracket."""
        problem = self.problem
        equations = problem.equations if problem.sample.n <= LARGE_SAMPLE and not self.model.law.discrete else None
        return None if equations is None else equations.round_trips(theta, self.settings)

    @cached_property
    def parameter_laws(self) -> dict[str, list[Marginal]]:
        """Those found so far, which functions of one parameter use again."""
        return {}

    @property
    def effective_draws(self) -> float:
        return len(self.draws[self.model.free[0]]) * self.relative_ess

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

    def values(self, target: Target) -> Array:
        """The target at each draw, shape (draws, points). For the next observation, one is drawn from each."""
        if target.form is not Form.NEXT:
            return target(self.draws)
        points = np.tile(target.points, (self.settings.n_draws, 1, 1))
        points[..., 0] = self.settings.rng(Stream.FUTURE).random((len(points), 1))
        return target.function(self.draws, points)

    def ends(self, target: Target) -> tuple[Array, Array]:
        """The least and the most that one number can be at each draw."""
        values = self.values(target)[:, 0]
        return values, values

    def percentiles(self, target: Target, guarantee: str = APPROXIMATE, shift: float = 0.0) -> Marginal:
        """Percentiles of the target over the draws."""
        low, high = self.ends(target)
        solved = np.isfinite(side_by_side(self.draws, self.model.free)).all(axis=1)
        if (np.isnan(low) & solved).mean() > 0.5:
            raise DataError(
                f"{target.name} is undefined (NaN) for most of the population. Check that it exists, or derive it."
            )
        return percentiles(
            low,
            high,
            target.range,
            guarantee=guarantee,
            method=self.route,
            relative_ess=self.relative_ess,
            shift=shift,
        )

    def chance(self, function: Callable[[Parameters], Array]) -> Callable[[float], float]:
        """For any threshold, the share of the population on which a function reaches it."""
        values = function(self.draws)
        return lambda threshold: float((values >= threshold).sum()) / (len(values) + 1)

    def contour(self, level: float, target: Target | None) -> Contour | None:
        """The likelihood's contour that holds this share of the population."""
        likelihood = self.problem.likelihood if self.likelihood is not None else None
        if likelihood is None or (likelihood.shape < Shape.LEVEL and self.guarantee == APPROXIMATE):
            return None
        if likelihood.shape >= Shape.CROWDED and likelihood.informative >= LARGE_SAMPLE:
            return self.large_sample_contour(likelihood, level)
        chance = self.chance(likelihood.at)
        check_resolution(1 - level, self.effective_draws)

        def excess(floor: float) -> float:  # on this scale it is all but linear
            return np.log(max(1 - chance(floor), 1e-300) / (1 - level))

        guess = likelihood.at(self.centre).item() - chdtri(len(self.model.free), 1 - level) / 2
        floor = one_root(excess, guess if np.isfinite(guess) else likelihood.peak.heights[0], 0.5, tolerance=1e-7)
        return Contour(likelihood, floor, self.guarantee, self.effective_draws)

    def large_sample_contour(self, likelihood: ModelLikelihood, level: float) -> Contour:
        return Contour(likelihood, likelihood.peak.heights[0] - chdtri(len(self.model.free), 1 - level) / 2)

"""Many samples that take the route of one, and what their methods share."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from untwist.arrays import Array, Parameters
from untwist.mechanism.likelihood import ModelLikelihood, Shape
from untwist.population.base import Population
from untwist.population.settings import Stream
from untwist.sample.batch import Batch

_DRAWS = 160  # for each sample. Each carries a whole law, so few will do


@dataclass(frozen=True)
class Many:
    population: Population  # of one of them, which stands in for the rest
    batch: Batch  # as the model takes them
    kept: dict[str, Any] = field(default_factory=dict)  # by that population, from one quantity to the next

    @cached_property
    def likelihood(self) -> ModelLikelihood:
        """Each has its own chart, and its peak if that is rounded."""
        own = self.population.problem.likelihood
        assert own is not None
        return own.with_peaks(self.batch)

    @cached_property
    def alike(self) -> Array:
        """Those whose likelihoods have the same verdict as the one that stands in."""
        if (own := self.population.problem.likelihood) is None:
            return np.ones(len(self.batch), dtype=bool)
        return (self.likelihood.peak.found & ~self.likelihood.edge_matters()) == (own.shape >= Shape.CROWDED)

    @cached_property
    def draws(self) -> tuple[Parameters, Array] | None:
        return self.population.draws_of(self, self.population.settings.rng(Stream.POPULATION), _DRAWS)

    @cached_property
    def values(self) -> Array:
        """Of complete samples of one size, a value for each unit."""
        counts = self.batch.counts.astype(int)
        return np.repeat(self.batch.low.reshape(counts.size, -1), counts.ravel(), axis=0).reshape(
            len(counts), -1, *self.batch.low.shape[2:]
        )

    def solved(self, rng: np.random.Generator, samples: Array, count: int) -> Parameters:
        """The master equations of each of these samples in turn, for so many noises."""
        equations = self.population.problem.equations
        assert equations is not None
        noise = equations.model.noise(rng, len(samples) * count, len(equations.data))
        return equations.theta(equations.solved(noise, np.repeat(self._statistics[samples], count, axis=0)))

    @cached_property
    def _statistics(self) -> Array:
        assert self.population.problem.equations is not None
        return self.population.problem.equations.model.statistics(self.values)

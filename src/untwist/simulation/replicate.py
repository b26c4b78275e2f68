"""Simulate many samples of a design, and analyse them: for their estimates, or as a cohort for their limits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from untwist.arrays import BLOCK, Parameters
from untwist.mechanism.model import Source
from untwist.numerics.surface import newton_maximise, pattern_search
from untwist.population.problem import Problem
from untwist.population.settings import Settings
from untwist.results.fit import Fit
from untwist.sample import COMPLETE
from untwist.sample.batch import Batch
from untwist.sample.design import Observed, Stated
from untwist.simulation.cohort import Cohort

_NEWTON_STEPS, _PATTERN_STEPS = 20, 60  # fewer than usual, since each search starts from the peak of a like sample


@dataclass(frozen=True)
class Study:
    """Where samples come from, how they are recorded, and a fit whose analysis they get."""

    source: Source
    design: Stated | Observed
    analyst: Fit

    def cohort(self, rng: np.random.Generator, size: int, settings: Settings) -> Cohort:
        own = [Settings(settings.n_draws, seed) for seed in rng.integers(2**63, size=size).tolist()]
        model, theta = self.source.model, self.source.theta
        if isinstance(self.design, Observed):
            return Cohort(self.analyst, model.replicate(rng, theta, self.design.real, size), own)
        return Cohort(self.analyst, self.design.recorded(self.source, rng, size), own)


def estimates(problem: Problem, batch: Batch) -> Parameters:
    """Maximum likelihood, started from the fit to a like sample. If that has no smooth peak, the model's statistics."""
    near, model = problem.likelihood, problem.model
    assert near is not None
    smooth = near.regular or near.peak.rounded[0]
    mechanism = None if smooth or problem.sample.design != COMPLETE else problem.mechanism
    if mechanism is not None and (solver := mechanism.solver(problem.sample.low)) is not None:
        values = np.repeat(batch.low, batch.counts[0].astype(int), axis=1)
        typical_noise = np.tile(np.arange(1, values.shape[1] + 1) / (values.shape[1] + 1), (len(values), 1))
        return model.columns(
            dict(zip(model.free, solver(typical_noise, mechanism.statistics(values)).first.T, strict=True))
        )
    step, points = max(1, BLOCK // batch.low.shape[1]), []
    for first in range(0, len(batch.low), step):
        part = batch.of_samples(slice(first, first + step))
        start, basis = (np.repeat(each, len(part.low), axis=0) for each in (near.peak.points, near.peak.bases))
        surface = near.of_batch(part)
        found = (
            newton_maximise(surface, start, basis, _NEWTON_STEPS, reach=near.chart.reach)
            if smooth
            else pattern_search(surface, start, basis, _PATTERN_STEPS)
        )
        points.append(found.points)
    return near.chart.theta(np.concatenate(points))

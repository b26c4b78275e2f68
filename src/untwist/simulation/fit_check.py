"""Does the model fit? A test calibrated by simulating the mechanism.

The distance is that of Anderson and Darling (1952), Annals of Mathematical Statistics 23, 193–212.
A mechanism with no likelihood is compared with its own samples instead.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, log_ndtr

from untwist.arrays import Array, Parameters, in_blocks, quiet
from untwist.errors import DataError, check_whole
from untwist.mechanism.model import Source
from untwist.population.equations import block_sizes
from untwist.population.problem import Problem
from untwist.population.resemblance import distances
from untwist.population.settings import Stream
from untwist.results.fit import Fit
from untwist.results.table import Table, Tabular
from untwist.sample import CENSORED, Sample
from untwist.sample.batch import Batch
from untwist.simulation.replicate import estimates

_MOST_ROWS = 500  # a larger sample is tested on a random part of about this size, to stay quick
_LEAST_SIMULATIONS = 19  # with fewer, no p-value reaches 5%
_BATCH = 200  # samples simulated at once, to bound the memory
_SURPLUS = 6  # censored samples simulated for each one that is kept


@dataclass(frozen=True, repr=False)
class FitCheck(Tabular):
    """A test whose p-value comes from samples simulated under the model."""

    model: str
    statistic: float
    p_value: float
    simulations: int
    units: int  # how many were tested

    @property
    def rejected(self) -> bool:
        """Whether the data reject the model at the 5% level."""
        return self.p_value <= 0.05

    @property
    def verdict(self) -> str:
        bound = "≤" if self.p_value * (self.simulations + 1) < 1.5 else "="  # no simulated sample was as far
        test = f"(p {bound} {self.p_value:.2g}, from {self.simulations:,} simulated samples of {self.units:,})"
        if self.rejected:
            return f"The data REJECT the {self.model} model {test}. Don't sign these limits: compare other models."
        return f"The data don't reject the {self.model} model {test}. A small sample can't confirm a model."

    def table(self) -> Table:
        cells = [[self.model, f"{self.statistic:.3g}", f"{self.p_value:.3g}"]]
        return Table([], ["model", "statistic", "p"], cells, [self.verdict], [vars(self) | {"rejected": self.rejected}])


@quiet
def check_fit(fit: Fit, simulations: int) -> FitCheck:
    model, rng = fit.model, fit.settings.rng(Stream.FIT_CHECK)
    simulations = check_whole(simulations, "simulations", _LEAST_SIMULATIONS, 100_000)
    if fit.sample.summarised:
        raise DataError("A summary can't show whether the values are normal. Give the values.")
    if model.residuals is not None:
        return _of_residuals(fit, rng, simulations)
    if (problem := fit.population.problem).likelihood is None:
        if problem.mechanism is None or not model.free:
            raise DataError(f"The fit check needs a model with parameters, and {model.name} has none.")
        centre = replace(problem.location, point=model.coordinates(fit.population.centre)[0])
        centre = centre if np.isfinite(centre.point).all() else problem.location
        statistic, *others = distances(problem.mechanism, problem.data, centre, rng, simulations)
        return _result(model.name, statistic, np.array(others), fit.sample.n)
    sample = _thinned(fit.sample, rng)
    if sample.n <= len(model.free):
        raise DataError(f"That takes more values than parameters, and here there are {sample.n} and {len(model.free)}.")
    problem = problem if sample is fit.sample else Problem(model, sample, fit.settings)
    real = Batch.of(sample)
    estimate = estimates(problem, real)
    statistic = _distances(problem, real, estimate)[0]
    if np.isnan(statistic):
        raise DataError(f"{model.name} has no point estimate for these data, so its fit can't be tested.")
    sizes = [min(_BATCH, simulations - start) for start in range(0, simulations, _BATCH)]
    batches = (_like(sample, Source(model, estimate, sample.covariates), rng, size) for size in sizes)
    simulated = np.concatenate([_distances(problem, each, estimates(problem, each)) for each in batches])
    return _result(model.name, statistic, simulated, sample.n)


def _of_residuals(fit: Fit, rng: np.random.Generator, simulations: int) -> FitCheck:
    model, centre, sample = fit.model, fit.population.centre, fit.sample
    rows, source = (
        np.repeat(np.arange(len(sample.low)), sample.counts.astype(int)),
        Source(model, centre, sample.covariates),
    )

    residuals = model.residuals
    assert residuals is not None

    def distance(values: Array) -> Array:
        scores, weights = np.sort(residuals(values, centre)), (2 * np.arange(sample.n) + 1) / sample.n
        return -sample.n - (log_ndtr(scores) + log_ndtr(-scores[:, ::-1])) @ weights

    simulated = [distance(source.simulate(rng, size, rows)) for size in block_sizes(simulations, sample.n)]
    return _result(model.name, distance(sample.low[None, rows])[0], np.concatenate(simulated), sample.n)


def _result(model: str, statistic: float, simulated: Array, units: int) -> FitCheck:
    as_far = (~(simulated < statistic * (1 - 1e-6) - 1e-9)).sum()  # ties, to within rounding, and NaN count as far
    return FitCheck(model, float(statistic), float(1 + as_far) / (len(simulated) + 1), len(simulated), units)


def _like(sample: Sample, source: Source, rng: np.random.Generator, size: int) -> Batch:
    """Simulated samples with about as many failures as the real one, since the distance grows with their number."""
    surplus = _SURPLUS if (sample.as_points or sample).design == CENSORED else 1
    batch = source.model.replicate(rng, source.theta, sample, size * surplus).rounded(sample.gauge)
    failures = (batch.counts * np.isfinite(batch.high - batch.low)).sum(axis=1)
    kept = np.argsort(np.abs(failures - sample.count(sample.observed | sample.interval_censored)), kind="stable")[:size]
    return batch.of_samples(kept)


def _distances(problem: Problem, batch: Batch, theta: Parameters) -> Array:
    """How far each sample's fitted probabilities are from uniform. A censored unit is spread over its own range."""
    source, n = Source(problem.model, theta, problem.sample.covariates), problem.sample.n
    before = 0 if batch.entry is None else source.logsf(batch.entry, batch.origins)
    start = -np.expm1(source.logsf(batch.low - problem.model.law.discrete, batch.origins) - before).clip(-1, 0)
    width = np.maximum(-np.expm1(source.logsf(batch.high, batch.origins) - before) - start, 1e-300)
    # In log odds the tails' weight is even. The grid ends near a share of 1/(20n), beyond the usual extremes.
    odds = np.linspace(-1, 1, 120) * (np.log(n) + 3)

    def block(rows: Array) -> Array:
        below = ((expit(odds)[:, None] - start[rows, None]) / width[rows, None]).clip(0, 1)
        excess = (below @ batch.counts[rows, :, None])[..., 0] - n * expit(odds)
        return (excess**2).sum(axis=1) * (odds[1] - odds[0]) / n

    return in_blocks(block, np.arange(len(start)), start.shape[1] * len(odds) // 2)


def _thinned(sample: Sample, rng: np.random.Generator) -> Sample:
    work = sample.count(~sample.right_censored) + (sample.right_censored.sum() if sample.design == CENSORED else 0)
    if work <= _MOST_ROWS:
        return sample
    order = np.lexsort((sample.high, sample.low))  # so that the order of the rows doesn't matter
    failed = ~sample.right_censored[order]
    # Thin every unit alike, but not so far that few failures remain.
    share = min(
        1, _MOST_ROWS / max(sample.count(~sample.right_censored), 1) if failed.mean() < 0.1 else _MOST_ROWS / work
    )
    counts = np.zeros(len(order))
    counts[order] = rng.binomial(sample.counts[order].astype(np.int64), share)
    return sample.part(order[counts[order] > 0], counts)

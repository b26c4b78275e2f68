"""Does the model fit? A test calibrated by simulating the mechanism, and a ranking of candidate families."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from untwist.arrays import Array, Parameters, in_blocks, quiet
from untwist.errors import DataError, check_whole
from untwist.families import FAMILIES
from untwist.families.family import Family
from untwist.population.settings import Stream
from untwist.results.fit import Fit
from untwist.results.table import Record, Table, Tabular
from untwist.sample import CENSORED, Sample
from untwist.verbs.designs import Batch, Observed
from untwist.verbs.infer import infer
from untwist.verbs.refit import refit

_MOST_ROWS = 500  # a larger sample is tested on a random part of about this size, to stay quick


@dataclass(frozen=True, repr=False)
class FitCheck(Tabular):
    """An Anderson–Darling test, whose p-value comes from samples simulated and refitted under the model."""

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
        bound = "≤" if self.p_value * (self.simulations + 1) < 1.5 else "="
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
    if not isinstance(model, Family) or not model.free:
        raise DataError(f"The fit check needs a family with parameters, and {model.name} isn't one.")
    simulations, sample = check_whole(simulations, "simulations", 19, 100_000), _thinned(fit.sample, rng)
    if sample.n <= len(model.free):
        raise DataError(f"{sample.n} values can't test a model with {len(model.free)} parameters. Add observations.")
    near, real = model.likelihood(sample), Batch.of(sample)
    smooth = model.regular or near.smooth_peak is not None
    estimate = refit(model, near, real, smooth)
    statistic = _distances(model, real, estimate, sample.n)[0]
    if np.isnan(statistic):
        raise DataError(f"{model.name} has no point estimate for these data, so its fit can't be tested.")
    sizes = [min(200, simulations - start) for start in range(0, simulations, 200)]
    batches = (_like(sample, model, estimate, rng, size) for size in sizes)
    distances = np.concatenate(
        [_distances(model, each, refit(model, near, each, smooth), sample.n) for each in batches]
    )
    as_far = (~(distances < statistic * (1 - 1e-6) - 1e-9)).sum()
    return FitCheck(model.name, float(statistic), float(1 + as_far) / (len(distances) + 1), len(distances), sample.n)


def _like(sample: Sample, model: Family, theta: Parameters, rng: np.random.Generator, size: int) -> Batch:
    """Simulated samples with about as many failures as the real one, since the distance grows with their number."""
    batch = Observed(sample).batch(model, theta, rng, size * (6 if sample.design == CENSORED else 1))
    failures = (batch.counts * np.isfinite(batch.high - batch.low)).sum(axis=1)
    kept = np.argsort(np.abs(failures - sample.count(sample.observed | sample.interval_censored)), kind="stable")[:size]
    return replace(batch, low=batch.low[kept], high=batch.high[kept], counts=batch.counts[kept])


def _distances(model: Family, batch: Batch, theta: Parameters, n: int) -> Array:
    """How far each sample's fitted probabilities are from uniform. A censored unit is spread over its own range."""
    before = 0 if batch.entry is None else model.logsf(batch.entry, theta)
    start = -np.expm1(model.logsf(batch.low - model.discrete, theta) - before).clip(-1, 0)
    width = np.maximum(-np.expm1(model.logsf(batch.high, theta) - before) - start, 1e-300)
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
    counts = rng.binomial(sample.counts[order].astype(np.int64), share)
    entry = None if sample.entry is None else sample.entry[order]
    return Sample.between(sample.low[order], sample.high[order], counts, entry)


@quiet
def compare(data: Any, models: Sequence[Any] | None = None, *, rng: int | None = 0) -> Table:
    """Rank models by AICc, best first, each with its fit check. By default, every continuous family is tried.

    A difference of less than about 2 in AICc doesn't tell two models apart.
    """
    sample = data if isinstance(data, Sample) else Sample(data)
    candidates = [name for name, family in FAMILIES.items() if family.parameters and not family.discrete]
    records: list[Record] = []
    notes, discrete = [], set()
    for model in [models] if isinstance(models, str) else models or candidates:
        try:
            fit = infer(sample, model, rng=rng)
            test, likelihood, size = fit.check(), fit.population.problem.likelihood, len(fit.model.free)
            assert likelihood is not None
            if sample.n <= size + 1:
                raise DataError(
                    f"{sample.n} values are too few to rank a model with {size} parameters. Add observations."
                )
            height = float(likelihood.at(fit.model.columns(fit.mle))[0])
        except DataError as error:
            notes.append(f"Left out {getattr(model, 'name', model)}: {error}")
            continue
        discrete.add(fit.model.discrete)
        aicc = -2 * height + 2 * size + 2 * size * (size + 1) / (sample.n - size - 1)
        records.append({"model": fit.model.name, "aicc": aicc, "p_value": test.p_value, "rejected": test.rejected})
    if not records:
        raise DataError(f"No model could be fitted. {notes[0]}")
    if len(discrete) > 1:
        raise DataError("Likelihoods of discrete and continuous models can't be compared. List models of one kind.")
    records.sort(key=lambda record: record["aicc"])
    cells = [
        [
            each["model"],
            f"{each['aicc']:.1f}",
            f"{each['aicc'] - records[0]['aicc']:.1f}",
            f"{each['p_value']:.3f}",
            "rejected" * each["rejected"],
        ]
        for each in records
    ]
    notes.insert(
        0, "Models within about 2 of the best fit equally well. Choose among them by what you know of the process."
    )
    return Table([f"Sample: {sample}"], ["model", "AICc", "above best", "p of fit", "verdict"], cells, notes, records)

"""Many samples that get one analysis: together where r* gives their limits, and otherwise each by its own fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.mechanism.likelihood import LARGE_SAMPLE, Likelihood, Shape, too_few
from untwist.population.settings import Settings
from untwist.results.fit import Fit
from untwist.results.interval import tail_of
from untwist.results.methods import together
from untwist.results.quantity import Quantity
from untwist.sample import CENSORED, COMPLETE
from untwist.sample.batch import Batch

Ask = Callable[..., Quantity]  # of a fit for each cohort
_MOST_SAMPLES, _MOST_ROWS = 1000, 64_000  # in a cohort: enough to hide Python's overhead, and few enough for the cache
_FEWEST_ALIKE = 3  # fewer gain nothing by going together
_TRIES = 5  # at finding a sample that can stand for the others


def cohort_size(rows: int) -> int:
    return min(max(_MOST_ROWS // rows, 1), _MOST_SAMPLES)


@dataclass(frozen=True)
class Cohort:
    """The samples as a user would give them, and a fit whose analysis they get."""

    analyst: Fit
    batch: Batch
    settings: Sequence[Settings]

    def __reduce__(self) -> tuple[type[Cohort], tuple[Fit, Batch, Sequence[Settings]]]:
        return Cohort, (self.analyst, self.batch, self.settings)

    def fit(self, index: int) -> Fit:
        return self.analyst.refitted(self.batch.sample(index), self.settings[index])

    def stand_in(self, members: Array) -> Fit | None:
        """A fit to one of the members, if their likelihoods can go together."""
        for index in members[:_TRIES].tolist():
            with suppress(DataError):
                fit = self.fit(index)
                likelihood = fit.population.problem.likelihood
                if likelihood is None or not likelihood.regular or likelihood.chart.other_starts.size:
                    break
                if likelihood.shape >= Shape.CROWDED:
                    return fit
        return None

    @cached_property
    def admitted(self) -> tuple[Batch, Array]:
        """The samples as the model takes them, and for each all that routes and rules go by. One refused has -1."""
        batch, model = self.batch, self.analyst.model
        designs = apparent = batch.apparent_designs()
        plain, late = model.takes_as_given(batch), np.full(len(batch), batch.entry is not None)
        if batch.stated_design is not None:
            plain &= (apparent == batch.stated_design) | (batch.stated_design == CENSORED)
            designs = np.full(len(batch), batch.stated_design, dtype=object)
        low, high, refused = batch.low.copy(), batch.high.copy(), np.zeros(len(batch), dtype=bool)
        entry = None if batch.entry is None else batch.entry.copy()
        for index in np.flatnonzero(~plain).tolist():
            try:
                sample, used = model.admit(batch.sample(index)), batch.counts[index] > 0
            except DataError:
                refused[index] = True
                continue
            low[index, used], high[index, used] = sample.low, sample.high
            designs[index], late[index] = sample.design, sample.entry is not None
            if entry is not None and sample.entry is not None:
                entry[index, used] = sample.entry
        batch = replace(batch, low=low, high=high, entry=entry)
        informative = model.informative(batch)
        traits = [
            designs == COMPLETE,
            designs == CENSORED,
            *(marked.any(axis=1) for marked in batch.kinds().values()),
            batch.counts.sum(axis=1) >= LARGE_SAMPLE,
            np.minimum(informative * 2 // LARGE_SAMPLE, LARGE_SAMPLE),
            too_few(informative, len(model.free)),
            late,
        ]
        return batch, np.where(refused[:, None], -1, np.array(traits).T)


@dataclass(frozen=True)
class SameRoute:
    """Samples that take the same route in every cohort. A fit to one of them shows which."""

    cohorts: Sequence[Cohort]
    members: Array
    fits: Sequence[Fit]

    @cached_property
    def likelihoods(self) -> dict[bytes, Likelihood]:
        """Of all the members, by the token of the fit that stands for them."""
        likelihoods: dict[bytes, Likelihood] = {}
        for cohort, fit in zip(self.cohorts, self.fits, strict=True):
            batch, own = cohort.admitted[0].of_samples(self.members), fit.population.problem.likelihood
            assert own is not None
            likelihoods[fit.token] = own.with_peaks(replace(batch, entry=None) if fit.sample.entry is None else batch)
        return likelihoods

    def limits(self, ask: Ask, level: float, side: str) -> Array | None:
        """For each member and each point: the lower limit, the estimate and the upper limit, or NaN."""
        tail, limits = tail_of(level, side), None
        with suppress(DataError):  # the sample that caused it is found when each goes alone
            quantity = ask(*self.fits)
            if {fit.token for fit in quantity.fits} <= {fit.token for fit in self.fits}:
                limits = together(quantity, self.likelihoods, abs(ndtri(tail)) * np.array([-1, 0, 1]))
        if limits is None:
            return None
        asked = [side != "upper", True, side != "lower"]
        return np.where(asked, limits if tail <= 0.5 else limits[..., ::-1], np.insert(quantity.range, 1, np.nan))


def by_route(cohorts: Sequence[Cohort]) -> Iterator[SameRoute]:
    """The sets of samples that may go together. The cohorts are of one length, and their samples go side by side."""
    every = np.arange(len(cohorts[0].batch))
    if len(every) < _FEWEST_ALIKE or not all(cohort.analyst.model.free for cohort in cohorts):
        return
    if not all(cohort.batch.stackable for cohort in cohorts):
        return
    traits = np.hstack([cohort.admitted[1] for cohort in cohorts])
    left = every[(traits >= 0).all(axis=1)]
    while left.size:
        same = (traits[left] == traits[left[0]]).all(axis=1)
        members, left = left[same], left[~same]
        if len(members) >= _FEWEST_ALIKE:
            fits = [fit for cohort in cohorts if (fit := cohort.stand_in(members))]
            if len(fits) == len(cohorts):
                yield SameRoute(cohorts, members, fits)

"""Many samples that get one analysis: together where their method allows, and otherwise each by its own fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.mechanism.likelihood import LARGE_SAMPLE, Shape, too_few
from untwist.population.base import Values
from untwist.population.many import Many
from untwist.population.settings import Settings
from untwist.results.fit import Fit
from untwist.results.interval import tail_of
from untwist.results.methods import values_in
from untwist.results.quantity import Quantity
from untwist.sample import CENSORED, COMPLETE
from untwist.sample.batch import Batch

Ask = Callable[..., Quantity]  # of a fit for each cohort
_MOST_SAMPLES, _MOST_ROWS = 1000, 64_000  # in a cohort: enough to hide Python's overhead, and few enough for the cache
_FEWEST_ALIKE = 3  # fewer gain nothing by going together
_TRIES = 6  # at finding a sample that can stand for the others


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

    def part(self, samples: Array) -> Cohort:
        return Cohort(self.analyst, self.batch.of_samples(samples), [self.settings[i] for i in samples.tolist()])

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
            # A bootstrap solves equations for one size of sample.
            batch.counts.sum(axis=1) * (not getattr(model, "regular", False) or bool(getattr(model, "forms", ()))),
        ]
        return batch, np.where(refused[:, None], -1, np.array(traits).T)


@dataclass(frozen=True)
class SameRoute:
    """Samples of one design in every cohort. Those that are `alike` take the route of the fits that stand in."""

    members: Array
    fits: Sequence[Fit]
    many: Mapping[bytes, Many]

    @cached_property
    def alike(self) -> Array:
        return np.all([each.alike for each in self.many.values()], axis=0)

    @property
    def is_simulated(self) -> bool:
        """Whether a limit of their own may take seconds."""
        likelihoods = (fit.population.likelihood for fit in self.fits if fit.method == "structural")
        return any(each is not None and each.shape < Shape.ROUNDED for each in likelihoods)

    def quantity(self, ask: Ask) -> Quantity | None:
        with suppress(DataError):  # the sample that caused it is found when each goes alone
            quantity = ask(*self.fits)
            if {fit.token for fit in quantity.fits} <= self.many.keys():
                return quantity
        return None

    def limits(self, ask: Ask, level: float, side: str) -> Values | None:
        """For each member and each point: the lower limit, the estimate and the upper limit, or NaN."""
        tail, found = tail_of(level, side), None
        with suppress(DataError):
            if (quantity := self.quantity(ask)) is not None:
                found = values_in(quantity, self.many, abs(ndtri(tail)) * np.array([-1, 0, 1]))
        if found is None or quantity is None:
            return None
        asked, limits = [side != "upper", True, side != "lower"], found.numbers[..., :: 1 if tail <= 0.5 else -1]
        limits = np.where(asked, limits, np.insert(quantity.range, 1, np.nan))
        return found._replace(numbers=np.where(self.alike[:, None, None], limits, np.nan))


def by_route(cohorts: Sequence[Cohort], fewest: int = _FEWEST_ALIKE) -> Iterator[SameRoute]:
    """The sets of samples that may go together. The cohorts are of one length, and their samples go side by side."""
    every = np.arange(len(cohorts[0].batch))
    if len(every) < fewest or not all(cohort.analyst.model.free for cohort in cohorts):
        return
    if not all(cohort.batch.stackable for cohort in cohorts):
        return
    traits = np.hstack([cohort.admitted[1] for cohort in cohorts])
    left = every[(traits >= 0).all(axis=1)]
    while left.size:
        same = (traits[left] == traits[left[0]]).all(axis=1)
        members, left = left[same], left[~same]
        for _ in range(1 + 2 ** len(cohorts)):  # each likelihood has a rounded peak, or hasn't
            if len(members) < fewest or (group := _led(cohorts, members)) is None:
                break
            yield group
            members = members[~group.alike]


def _led(cohorts: Sequence[Cohort], members: Array) -> SameRoute | None:
    """By a sample whose route another shares, so that a rare one can't stand for all."""
    seen = set()
    for index in members[:_TRIES].tolist():
        with suppress(DataError):
            fits = [cohort.fit(index) for cohort in cohorts]
            likelihoods = [each for fit in fits if (each := fit.population.problem.likelihood)]
            if any(each.chart.other_starts.size for each in likelihoods):  # it takes a wider search than theirs
                return None
            route = tuple((fit.method, *(min(each.shape, Shape.CROWDED) for each in likelihoods)) for fit in fits)
            if (
                route in seen
                or index == members[:_TRIES][-1]
                or all(each.shape >= Shape.CROWDED for each in likelihoods)
            ):
                return SameRoute(
                    members,
                    fits,
                    {fit.token: _many(cohort, fit, members) for cohort, fit in zip(cohorts, fits, strict=True)},
                )
            seen.add(route)
    return None


def _many(cohort: Cohort, fit: Fit, members: Array) -> Many:
    batch = cohort.admitted[0].of_samples(members)
    return Many(fit.population, replace(batch, entry=None) if fit.sample.entry is None else batch)

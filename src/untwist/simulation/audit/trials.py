"""Putting claims to the test on simulated samples, a cohort at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.population.marginal import APPROXIMATE
from untwist.population.settings import Settings, Stream
from untwist.results.direct import Direct
from untwist.results.fit import Fit
from untwist.sample.batch import first_equal
from untwist.simulation.audit.claims import Claim, against
from untwist.simulation.audit.result import OURS, Trial
from untwist.simulation.audit.rivals import RIVALS, WALD, wald_limits
from untwist.simulation.cohort import Cohort, SameRoute, by_route, cohort_size
from untwist.simulation.replicate import Study

_ONE_BY_ONE = 20  # replications in one piece of work: enough to be worth sending, and few enough to show progress
_PILOT = 8  # replications that show whether the others can go together


@dataclass(frozen=True)
class Trials:
    studies: Sequence[Study]
    claims: Sequence[Claim]
    rivals: Sequence[str]
    settings: Settings

    def run(self, count: int) -> Iterator[list[Trial]]:
        """In pieces whose size and random numbers don't depend on the executor."""
        size, answered = min(cohort_size(study.design.rows) for study in self.studies), 0.0
        with suppress(DataError):
            pilot = self._together(self._cohorts(self.settings.rng(Stream.PILOT), min(_PILOT, size)))
            answered = float(np.mean([len(trial) / len(self.claims) / (1 + len(self.rivals)) for trial in pilot]))
        size = size if answered > 0.6 else min(size, _ONE_BY_ONE)

        def task(start: int) -> list[Trial]:
            length = min(size, count - start)
            try:
                cohorts = self._cohorts(self.settings.rng(Stream.AUDIT, start), length)
            except DataError as error:
                return [self._refused(error)] * length
            if not answered:
                return [self._completed({}, cohorts, index) for index in range(length)]
            trials, twins = self._together(cohorts), first_equal([cohort.batch for cohort in cohorts]).tolist()
            completed = {index: self._completed(trials[index], cohorts, index) for index in set(twins)}
            return [completed[index] for index in twins]

        return self.settings.map(task, range(0, count, size), threads=size > _ONE_BY_ONE)

    def _cohorts(self, rng: np.random.Generator, size: int) -> list[Cohort]:
        return [study.cohort(rng, size, self.settings) for study in self.studies]

    def _together(self, cohorts: Sequence[Cohort]) -> list[Trial]:
        """As much of each trial as needs no fit of its own."""
        trials: list[Trial] = [{} for _ in range(len(cohorts[0].batch))]
        for group in by_route(cohorts) if any(each.ask for each in self.claims) else ():
            for each in self.claims:
                for method, limits in self._limits(group, each):
                    known = ~np.isnan(limits).any(axis=1)
                    outcomes = against(each.truth, limits[known], APPROXIMATE * (method == OURS))
                    for index, outcome in zip(group.members[known].tolist(), outcomes, strict=True):
                        trials[index][each.name, method] = outcome
        return trials

    def _limits(self, group: SameRoute, claim: Claim) -> Iterator[tuple[str, Array]]:
        if claim.ask is None or (limits := group.limits(claim.ask, claim.level, claim.side)) is None:
            return
        yield OURS, limits[:, 0, ::2]
        if WALD in self.rivals and isinstance(quantity := claim.ask(*group.fits), Direct):
            usual = wald_limits(group.likelihoods[quantity.fits[0].token], quantity.target, (1 - claim.level) / 2)
            yield WALD, np.where(np.isnan(limits[:, 0, :1]), np.nan, usual)

    def _completed(self, trial: Trial, cohorts: Sequence[Cohort], index: int) -> Trial:
        if len(trial) == len(self.claims) * (1 + len(self.rivals)):
            return trial
        try:
            fits = [cohort.fit(index) for cohort in cohorts]
        except DataError as error:
            return self._refused(error)
        for each in (each for each in self.claims if (each.name, OURS) not in trial):
            try:
                trial[each.name, OURS] = each.judge(*fits)
            except DataError as error:
                trial[each.name, OURS] = str(error)
        return self._with_rivals(trial, fits) if self.rivals else trial

    def _with_rivals(self, trial: Trial, fits: Sequence[Fit]) -> Trial:
        asked = [
            (each, each.ask(*fits)) for each in self.claims if each.ask and not isinstance(trial[each.name, OURS], str)
        ]
        for name in self.rivals:
            direct = [(each, q) for each, q in asked if isinstance(q, Direct) and (each.name, name) not in trial]
            if not direct:
                continue
            limits: Array | None = np.full((len(direct), 2), np.nan)
            with suppress(DataError):  # a refusal stays NaN, and counts as a failure
                limits = RIVALS[name](fits[0], [quantity for _, quantity in direct], (1 - direct[0][0].level) / 2)
            for (each, _), ends in zip(direct, () if limits is None else limits, strict=False):
                trial[each.name, name] = "" if np.isnan(ends).any() else against(each.truth, ends[None])[0]
        return trial

    def _refused(self, error: DataError) -> Trial:
        return {(each.name, OURS): str(error) for each in self.claims}

"""Limits on the same quantities in every sample of a cohort."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.mechanism.likelihood import Shape
from untwist.results.fit import Fit
from untwist.results.interval import Interval
from untwist.simulation.cohort import Ask, Cohort, SameRoute, by_route


@dataclass(frozen=True)
class LimitsWanted:
    interval: Callable[[Fit], Interval]
    level: float
    side: str
    ask: Ask | None  # where the limits are those of a quantity
    points: int = 1


class Answers:
    """For each sample and point: the lower limit, the estimate, the upper limit and the Monte Carlo error."""

    def __init__(self, count: int, points: int) -> None:
        self.numbers = np.full((count, points, 4), np.nan)
        self.guarantees, self.methods, self.reasons = np.full((3, count), "", dtype=object)

    def take(self, places: Array, other: Answers) -> None:
        for name, column in vars(self).items():
            column[places] = getattr(other, name)


@dataclass(frozen=True)
class CohortAnalysis:
    """A cohort that is asked more than once, and so keeps its peaks."""

    cohort: Cohort

    @cached_property
    def sets(self) -> list[SameRoute]:
        return list(by_route([self.cohort]))

    def __reduce__(self) -> tuple[type[CohortAnalysis], tuple[Cohort]]:
        return CohortAnalysis, (self.cohort,)

    def refusals(self) -> dict[int, str]:
        unsure, reasons = np.ones(len(self.cohort.batch), dtype=bool), {}
        for each in self.sets:
            likelihood = each.fits[0].population.problem.likelihood
            unsure[each.members[each.alike]] = likelihood is None or likelihood.shape < Shape.CROWDED
        for index in np.flatnonzero(unsure).tolist():
            try:
                self.cohort.fit(index)
            except DataError as error:
                reasons[index] = str(error)
        return reasons

    def answers(self, wanted: Sequence[LimitsWanted]) -> list[Answers]:
        answers = [self._together(asked) for asked in wanted]
        for index in np.flatnonzero(np.any([found.methods == "" for found in answers], axis=0)).tolist():
            fit = None
            for asked, found in zip(wanted, answers, strict=True):
                if found.methods[index]:
                    continue
                try:
                    limits = asked.interval(fit := fit or self.cohort.fit(index))
                except DataError as error:
                    found.reasons[index] = str(error)
                    continue
                columns = (limits.low, limits.estimate, limits.high, limits.mc_error)
                found.numbers[index] = np.array(columns, dtype=float).reshape(4, -1).T
                found.guarantees[index], found.methods[index] = limits.guarantee, limits.method
        return answers

    def _together(self, asked: LimitsWanted) -> Answers:
        found = Answers(len(self.cohort.batch), asked.points)
        for each in self.sets:
            if asked.ask and (own := each.limits(asked.ask, asked.level, asked.side)) is not None:
                known = each.members[whole := ~np.isnan(own.numbers).any(axis=(1, 2))]
                found.numbers[known] = np.dstack([own.numbers[whole], np.zeros(own.numbers[whole].shape[:2])])
                found.guarantees[known], found.methods[known] = own.guarantee, own.method
        return found

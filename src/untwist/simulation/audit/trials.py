"""Putting claims to the test on simulated samples, a cohort at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.mechanism.likelihood import Shape
from untwist.population.marginal import APPROXIMATE
from untwist.population.settings import Settings, Stream
from untwist.results.direct import Direct
from untwist.results.fit import Fit
from untwist.results.interval import tail_of
from untwist.results.methods import scores_in
from untwist.results.together import Trial
from untwist.sample.batch import first_equal
from untwist.simulation.audit.claims import Claim
from untwist.simulation.audit.result import UNTRIED, Tally
from untwist.simulation.audit.rivals import RIVALS, WALD, wald_limits
from untwist.simulation.cohort import Cohort, SameRoute, by_route, cohort_size
from untwist.simulation.replicate import Study

Piece = tuple[Sequence[Cohort], Tally, Array]  # samples, what is known of them, and for how many each stands
_MOST_SIMULATED, _MOST_ALONE = 400, 300  # samples, in a brief audit
_COSTLY = 50  # ordinary fits that one with simulated limits counts for
_COSTLY_WIDTHS = 5  # of those that are asked for, the most that may take a fit of their own
_ONE_BY_ONE = 20  # replications in one piece of work: enough to be worth sending, and few enough to show progress


@dataclass(frozen=True)
class Trials:
    studies: Sequence[Study]
    claims: Sequence[Claim]
    rivals: Sequence[str]
    settings: Settings
    widths: int  # the first so many get limits. The rest need only a score at the truth
    brief: bool = False  # a report can't wait for many samples that need a simulation, or a fit of their own

    def run(self, count: int) -> Iterator[Tally]:
        """In pieces whose size and random numbers don't depend on the executor.

        What a cohort can't settle together is shared out again, a few samples at a time.
        """
        size = min(cohort_size(study.design.rows) for study in self.studies)
        cohorts_done = self.settings.map(
            lambda start: self._together(start, min(size, count - start), count), range(0, count, size)
        )
        with closing(cohorts_done):  # an interruption must cancel those that wait
            for settled, pieces in cohorts_done:
                yield settled
                yield from self.settings.map(self._alone, pieces, threads=False)

    def _together(self, start: int, size: int, count: int) -> tuple[Tally, list[Piece]]:
        """With the samples that still need a fit of their own."""
        tally, rng, costly = Tally(size), self.settings.rng(Stream.AUDIT, start), np.zeros(size, dtype=bool)
        tables = [tally.of(each.name) for each in self.claims]
        try:
            cohorts = [study.cohort(rng, size, self.settings) for study in self.studies]
        except DataError as error:
            tally.reasons[str(error)] += size
            return tally, []
        measured, by_limits = self.widths - start, self.widths >= min(start + size, count)
        groups = list(by_route(cohorts, 1)) if any(each.ask for each in self.claims) else []
        for group in groups:
            costly[group.members[group.alike]] = group.is_simulated
        tried = np.cumsum(costly) <= (_MOST_SIMULATED * size / count if self.brief else np.inf)
        for group in (group for group in groups if len(group.members) > 2 or group.is_simulated):
            for each in (each for each in self.claims if each.ask):
                limits = by_limits and (self.widths >= count or not group.is_simulated)
                self._judge(each, group, group.alike & tried[group.members], tally, rng, limits)
        for table in tables:
            table[~tried] = UNTRIED
        if measured > 0 and not by_limits:
            self._measure([cohort.part(np.arange(measured)) for cohort in cohorts], tally)
        for table in tables if start == 0 and self.widths else ():
            if np.isnan(table[:, 2]).all():
                table[:_COSTLY_WIDTHS] = np.nan
        undone: Array = np.isnan(sum(table[:, 0] for table in tables)) | bool(set(self.rivals) - {WALD})
        many_left = undone.sum() > _ONE_BY_ONE
        twins = first_equal([cohort.batch for cohort in cohorts]) if many_left else np.arange(size)
        if self.brief:
            work = np.cumsum((undone & (twins == np.arange(size))) * np.where(costly, _COSTLY, 1))
            undone[cut := work > _MOST_ALONE * size / count] = False
            for table in (table for table in tables if np.isnan(table[cut, 0]).any()):
                table[cut] = UNTRIED  # the rest of the cohort, settled or not, so that those tried are a fair sample
        left = np.flatnonzero(undone)
        _, first, repeats = np.unique(twins[left], return_index=True, return_counts=True)
        pieces = [
            (left[first[i : i + _ONE_BY_ONE]], repeats[i : i + _ONE_BY_ONE]) for i in range(0, len(first), _ONE_BY_ONE)
        ]
        return tally.part(np.flatnonzero(~undone), reasons=True), [
            ([cohort.part(some) for cohort in cohorts], tally.part(some), times) for some, times in pieces
        ]

    def _judge(
        self, claim: Claim, group: SameRoute, wanted: Array, tally: Tally, rng: np.random.Generator, by_limits: bool
    ) -> None:
        assert claim.ask is not None
        if (quantity := group.quantity(claim.ask)) is None or not wanted.any():
            return
        tail, scores, numbers = tail_of(claim.level, claim.side), None, None
        with suppress(DataError):
            if not by_limits and tail < 0.5:
                first = group.many[group.fits[0].token]
                values = claim.futures(quantity, first, rng) if claim.futures else np.array([[claim.truth]])
                same = claim.thetas and all(study.source.model is study.analyst.model for study in self.studies)
                thetas = dict(zip(group.many, claim.thetas or (), strict=True)) if same else None
                scores = scores_in(quantity, group.many, Trial(values, wanted, tail, rng, thetas))
        if scores is not None:
            numbers, guarantee = claim.of_scores(scores), APPROXIMATE
        elif found := group.limits(claim.ask, claim.level, claim.side):
            numbers, guarantee = claim.of_limits(found.numbers[:, 0, ::2]), found.guarantee
        if numbers is None:
            return
        members = group.members[wanted]
        tally.of(claim.name)[members] = numbers[wanted]
        tally.guarantees[claim.name].add(guarantee)
        own = quantity.population.problem.likelihood if isinstance(quantity, Direct) and quantity.is_function else None
        if (
            WALD in self.rivals
            and own is not None
            and (own.regular or own.shape >= Shape.CROWDED or own.peak.rounded[0])
        ):
            likelihood = group.many[quantity.fits[0].token].likelihood
            usual = claim.of_limits(wald_limits(likelihood, quantity.target, (1 - claim.level) / 2))
            tally.of(claim.name, WALD)[members] = np.where(likelihood.peak.found[:, None], usual, np.nan)[wanted]

    def _measure(self, cohorts: Sequence[Cohort], tally: Tally) -> None:
        """The widths of the first samples, where their limits can go together too."""
        lacking = [each for each in self.claims if each.ask and np.isnan(tally.of(each.name)[:, 2]).all()]
        for group in by_route(cohorts) if lacking else ():
            for each in lacking:
                if each.ask and (found := group.limits(each.ask, each.level, each.side)):
                    widths = each.of_limits(found.numbers[:, 0, ::2])[:, 2]
                    tally.of(each.name)[group.members[group.alike], 2] = widths[group.alike]

    def _alone(self, piece: Piece) -> Tally:
        """Each sample stands for so many that are equal, as coarsely rounded ones often are."""
        cohorts, tally, repeats = piece
        for index, times in enumerate(repeats.tolist()):
            reasons = set()
            try:
                fits = [cohort.fit(index) for cohort in cohorts]
            except DataError as error:
                tally.reasons[str(error)] += times
                for table in tally.numbers.values():
                    table[index] = np.nan
                continue
            for each in (each for each in self.claims if np.isnan(tally.of(each.name)[index, 0])):
                try:
                    *tally.of(each.name)[index], guarantee = each.judge(*fits)
                    tally.guarantees[each.name].add(guarantee)
                except DataError as error:
                    reasons.add(str(error))
            tally.reasons.update(dict.fromkeys(reasons, times))
            self._rivals(tally, index, fits)
        return tally.part(np.repeat(np.arange(tally.count), repeats), reasons=True)

    def _rivals(self, tally: Tally, index: int, fits: Sequence[Fit]) -> None:
        answered = [each for each in self.claims if each.thetas and not np.isnan(tally.of(each.name)[index, 0])]
        asked = [(each, each.ask(*fits)) for each in answered if each.ask and self.rivals]
        direct = [(each, quantity) for each, quantity in asked if isinstance(quantity, Direct)]
        for name in self.rivals if direct else ():
            limits: Array | None = np.full((len(direct), 2), np.nan)
            with suppress(DataError):  # a refusal stays NaN, and counts as a failure
                limits = RIVALS[name](fits[0], [quantity for _, quantity in direct], (1 - direct[0][0].level) / 2)
            for (each, _), ends in zip(direct, () if limits is None else limits, strict=False):
                tally.of(each.name, name)[index] = each.of_limits(ends[None])[0]

"""The same inference on each of many groups."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from untwist.arrays import Array, quiet
from untwist.errors import MAX_CELLS, DataError
from untwist.mechanism import Model
from untwist.population.marginal import weakest
from untwist.population.settings import Settings
from untwist.results.fit import Fit
from untwist.results.grouped import GroupDistribution, GroupInterval, GroupQuantity, groups_table
from untwist.results.interval import tail_of
from untwist.results.quantity import Quantity
from untwist.results.queries import Query
from untwist.results.table import Table, Tabular
from untwist.sample.partition import Partition
from untwist.simulation.answers import Answers, CohortAnalysis, LimitsWanted
from untwist.simulation.cohort import Cohort, cohort_size
from untwist.simulation.progress import progress_bar

Result = TypeVar("Result")
Block = tuple[Array, CohortAnalysis]  # groups of like size, which are analysed in one piece of work
_MOST_PRINTED = 20  # groups: printing is no reason to analyse thousands


class Groups(Tabular):
    """One fit for each group, as ``infer(..., by=labels)`` returns them.

    ``fits["shape"]`` and `dist` work as they do on a `Fit`, and their limits are arrays in the order of `groups`. A
    group that can't be analysed has NaN there, and its reason in `errors`.

    Attributes
    ----------
    groups
        The labels, in order of first appearance.

    Examples
    --------
    >>> import untwist as ut
    >>> fits = ut.infer([9.8, 10.4, 10.1, 7.2, 7.9, 7.4, 5.0], "normal", by=list("AAABBBC"))
    >>> fits.groups, fits["mu"].interval().low.round(1).tolist(), list(fits.errors)
    (['A', 'B', 'C'], [9.4, 6.6, nan], ['C'])
    """

    def __init__(self, model: Model, partition: Partition, settings: Settings, method: str) -> None:
        self.model, self.settings, self._method, self._partition = model, settings, method, partition
        self.groups = partition.labels
        refusal = None
        for label in self.groups:
            try:
                self.first = self.group(label)  # which shows what can be asked
                return
            except DataError as error:
                refusal = refusal or error
        raise DataError(f"No group can be analysed. {refusal}")

    @quiet
    def group(self, label: Hashable) -> Fit:
        """The fit to one group, just as `infer` gives it on those rows alone.

        Parameters
        ----------
        label
            One of `groups`.

        Returns
        -------
        Fit

        Examples
        --------
        >>> import untwist as ut
        >>> ut.infer([9.8, 10.4, 10.1, 7.2, 7.9], "normal", by=list("AAABB")).group("B").sample.n
        2
        """
        index = self._partition.index(label)
        try:
            return Fit.of(self.model, self._partition.sample_of(index), self.settings, self._method)
        except DataError as error:
            raise DataError(f"Group {repr(label)[:40]}: {error}") from None

    @cached_property
    def errors(self) -> dict[Hashable, str]:
        """Why each group that could not be analysed was refused, by label."""
        reasons = dict(self._partition.faults)
        for members, found in self._of_each(self._blocks, CohortAnalysis.refusals):
            reasons |= {int(members[index]): reason for index, reason in found.items()}
        return {self.groups[index]: reasons[index] for index in sorted(reasons)}

    @property
    def dist(self) -> GroupDistribution:
        """The modelled variable of each group, with the methods of `Fit.dist`."""
        return GroupDistribution(self)

    def __getitem__(self, name: str) -> GroupQuantity:
        return GroupQuantity(self, lambda fit: fit[name])

    def __len__(self) -> int:
        return len(self.groups)

    def derive(self, function: Callable[..., ArrayLike], name: str = "derived") -> GroupQuantity:
        """Any function of each group's parameters.

        Parameters
        ----------
        function, name
            As in `Fit.derive`.

        Returns
        -------
        GroupQuantity

        Examples
        --------
        >>> import untwist as ut
        >>> fits = ut.infer([9.8, 10.4, 10.1, 7.2, 7.9, 7.4], "normal", by=list("AAABBB"))
        >>> fits.derive(lambda mu: 2 * mu).estimate.round(1).tolist()
        [20.2, 15.0]
        """
        return GroupQuantity(self, lambda fit: fit.derive(function, name))

    def table(self, quantities: Sequence[str] | None = None, level: float = 0.95, side: str = "both") -> Table:
        """Limits on several quantities in every group.

        Parameters
        ----------
        quantities, level, side
            As in `Fit.table`.

        Returns
        -------
        Table
            Its records have a `group`. Its notes give the reason for any that are left out.

        Examples
        --------
        >>> import untwist as ut
        >>> fits = ut.infer([9.8, 10.4, 10.1, 7.2, 7.9, 7.4], "normal", by=list("AAABBB"))
        >>> [(row["group"], round(row["high"], 1)) for row in fits.table("mu").to_records()]
        [('A', 10.8), ('B', 8.4)]
        """
        return groups_table(self._heading(), self.limits(Query.each(self.model, quantities, level, side)))

    def limits(self, queries: Sequence[Query], count: int | None = None) -> list[GroupInterval]:
        asked = []
        for query in (query.plain() for query in queries):
            ask = None if query.content else query.quantity
            name = ask(self.first).name if ask else f"tolerance:{query.content:g}"
            asked.append((LimitsWanted(query.interval, query.level, query.side, ask), name, (), None))
        return self._intervals(asked, count)

    def interval(self, ask: Callable[[Fit], Quantity], level: float, side: str) -> GroupInterval:
        one = ask(self.first)
        question = LimitsWanted(lambda fit: ask(fit).interval(level, side), level, side, ask, math.prod(one.shape))
        if (cells := 4 * question.points * len(self)) > MAX_CELLS:
            raise DataError(f"These limits are {cells:,} numbers, and the most is {MAX_CELLS:,}. Use fewer points.")
        return self._intervals([(question, one.name, one.shape, one.at)])[0]

    def __repr__(self) -> str:
        return repr(self._shown())

    def _repr_html_(self) -> str:
        return self._shown()._repr_html_()

    def _shown(self) -> Table:
        table = groups_table(self._heading(), self.limits(Query.each(self.model), min(len(self), _MOST_PRINTED)))
        more = [f"These are the first {_MOST_PRINTED} groups. For all, use .table()."] * (len(self) > _MOST_PRINTED)
        return replace(table, notes=[*table.notes, *more])

    def _heading(self) -> list[str]:
        return [self.first.heading()[0], f"Groups: {len(self):,}"]

    def _intervals(
        self, asked: Sequence[tuple[LimitsWanted, str, tuple[int, ...], Array | None]], count: int | None = None
    ) -> list[GroupInterval]:
        """For each question, with the name, the shape and the points of its answer."""
        groups, questions = self.groups[:count], [question for question, *_ in asked]
        for question in questions:
            tail_of(question.level, question.side)
        answers = [Answers(len(groups), question.points) for question in questions]
        blocks = self._blocks if len(groups) == len(self) else self._blocks_of(len(groups))
        for members, parts in self._of_each(blocks, lambda respondents: respondents.answers(questions)):
            for whole, part in zip(answers, parts, strict=True):
                whole.take(members, part)
        intervals = []
        for (question, name, shape, at), found in zip(asked, answers, strict=True):
            low, estimate, high, error = found.numbers.reshape(len(groups), *shape, 4).transpose(
                -1, *range(len(shape) + 1)
            )
            reasons = [self._partition.faults.get(index, reason) for index, reason in enumerate(found.reasons)]
            intervals.append(
                GroupInterval(
                    low=low,
                    high=high,
                    level=float(question.level),
                    side=question.side,
                    method=" / ".join(filter(None, dict.fromkeys(found.methods))),
                    guarantee=weakest(*set(found.guarantees) - {""}) if any(found.guarantees) else "",
                    mc_error=error,
                    estimate=estimate,
                    name=name,
                    at=at,
                    groups=groups,
                    guarantees=found.guarantees.tolist(),
                    methods=found.methods.tolist(),
                    errors={label: reason for label, reason in zip(groups, reasons, strict=True) if reason},
                )
            )
        return intervals

    @cached_property
    def _blocks(self) -> list[Block]:
        return self._blocks_of(len(self))

    def _blocks_of(self, count: int) -> list[Block]:
        partition, settings, blocks = self._partition, replace(self.settings, executor=None), []
        left = np.setdiff1d(np.arange(count), list(partition.faults))
        left = left[np.argsort(-partition.sizes[left], kind="stable")]
        while left.size:
            members, left = np.split(left, [cohort_size(partition.sizes[left[0]])])
            blocks.append(
                (members, CohortAnalysis(Cohort(self.first, partition.batch(members), [settings] * len(members))))
            )
        return blocks

    def _of_each(
        self, blocks: Sequence[Block], work: Callable[[CohortAnalysis], Result]
    ) -> Iterator[tuple[Array, Result]]:
        results = self.settings.map(work, [respondents for _, respondents in blocks])
        with progress_bar("Analysing groups", sum(len(members) for members, _ in blocks)) as advance:
            for (members, _), result in zip(blocks, results, strict=True):
                advance(len(members))
                yield members, result

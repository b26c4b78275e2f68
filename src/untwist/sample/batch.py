"""Many samples along a leading axis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from untwist.arrays import Array, Numbers
from untwist.sample.rounding import Rounding
from untwist.sample.sample import CENSORED, COMPLETE, FAILURE_CENSORED, KINDS, Sample


@dataclass(frozen=True)
class Batch:
    """A row for each sample, and a column for each slot. A slot that a sample doesn't use has the count 0."""

    low: Array
    high: Array
    counts: Array
    entry: Array | None
    origins: Array  # the row of the real sample for which each slot stands. With two axes, each sample has its own
    real: Sample | None = None  # whose covariates, row numbers and stated rounding the samples share
    stated_design: str | None = None
    modes: Array | None = None  # the label of each slot's failure

    @classmethod
    def of(cls, sample: Sample, rows: Array | None = None, used: Numbers = True) -> Batch:
        """The sample alone, or a sample for each line of its rows, of which only some need be used."""
        origins = np.arange(len(sample.low)) if rows is None else rows
        entry = None if sample.entry is None else sample.entry[rows]
        counts = sample.counts[rows] * used
        return cls(sample.low[rows], sample.high[rows], counts, entry, origins, sample, sample.stated_design)

    def __len__(self) -> int:
        return len(self.low)

    @property
    def covariates(self) -> Array | None:
        """Of each slot."""
        return None if self.real is None or self.real.covariates is None else self.real.covariates[self.origins]

    @property
    def stackable(self) -> bool:
        """Whether one likelihood can take them all: a slot holds one number, and the same covariates in each."""
        return self.low.ndim == 2 and (self.origins.ndim == 1 or self.real is None or self.real.covariates is None)

    def sample(self, index: int) -> Sample:
        """One of them, as a user would give it."""
        real, used = self.real, self.counts[index] > 0
        low, high, counts = self.low[index, used], self.high[index, used], self.counts[index, used]
        entry = None if self.entry is None else self.entry[index, used]
        origins = (self.origins if self.origins.ndim == 1 else self.origins[index])[used]
        rows = origins + 1 if real is None or real.rows is None else real.rows[origins]
        if low.ndim > 1 or (low == high).all():
            sample = Sample(low, counts=counts, entry=entry, design=self.stated_design, rows=rows)
        else:
            sample = Sample.between(low, high, counts, entry, design=self.stated_design, rows=rows)
        if self.modes is not None:
            sample.labels = {"mode": self.modes[index, used]}
        if real is not None:
            vars(sample).update(
                {key: getattr(real, key) for key in ("resolution", "rounding", "marks", "name", "success")}
            )
            sample.covariates = None if real.covariates is None else real.covariates[origins]
        return sample

    def of_samples(self, which: Array | slice) -> Batch:
        return replace(
            self,
            low=self.low[which],
            high=self.high[which],
            counts=self.counts[which],
            entry=None if self.entry is None else self.entry[which],
            origins=self.origins if self.origins.ndim == 1 else self.origins[which],
            modes=None if self.modes is None else self.modes[which],
        )

    def rounded(self, gauge: Rounding | None) -> Batch:
        """With each value that was seen widened to the interval that it stands for, if there is a gauge."""
        if gauge is None:
            return self
        low, high = np.where(self.low == self.high, gauge.cells(self.low), [self.low, self.high])
        return replace(self, low=low, high=high)

    def kinds(self) -> dict[str, Array]:
        """For each kind of row, the slots in use that hold one."""
        seen, right, left = self.low == self.high, self.high == np.inf, self.low == -np.inf
        marks = seen, right & ~seen, left & ~right & ~seen, ~(seen | right | left)
        return {kind: marked & (self.counts > 0) for kind, marked in zip(KINDS, marks, strict=True)}

    def apparent_designs(self) -> Array:
        """What each sample's rows show of its design."""
        kinds, used = self.kinds(), self.counts > 0
        observed, last = kinds["observed"], np.where(kinds["observed"], self.low, -np.inf).max(axis=1, keepdims=True)
        stopped = ((observed | (kinds["right_censored"] & (self.low == last))) == used).all(axis=1)
        designs = np.where((observed == used).all(axis=1), COMPLETE, FAILURE_CENSORED)
        return np.where(stopped & (self.entry is None), designs, CENSORED)

    def packed(self) -> Batch:
        """The same samples in as few slots as can be: equal rows merged, and each kind in slots of its own."""
        if self.real is not None and self.real.covariates is not None:
            return self
        count, width = self.low.shape
        kind = np.select(list(self.kinds().values()), range(len(KINDS)), len(KINDS))
        keys = np.array([*([] if self.entry is None else [self.entry]), self.high, self.low, kind])
        order = (np.lexsort(keys) + width * np.arange(count)[:, None]).ravel()
        keys = keys.reshape(len(keys), -1)[:, order]
        new = np.r_[True, (keys[:, 1:] != keys[:, :-1]).any(axis=0)]
        new[::width] = True
        starts = np.flatnonzero(new)
        totals, used = np.add.reduceat(self.counts.ravel()[order], starts), keys[-1, starts] < len(KINDS)
        starts, totals = starts[used], totals[used]
        samples, kinds = starts // width, keys[-1, starts].astype(int)
        sizes = np.bincount(run := samples * len(KINDS) + kinds, minlength=count * len(KINDS))
        widths = sizes.reshape(count, -1).max(axis=0)
        slots = (np.cumsum(widths) - widths)[kinds] + np.arange(len(starts)) - (np.cumsum(sizes) - sizes)[run]
        # An empty slot repeats the sample's first row, so that it holds nothing out of range.
        taken, counts = np.repeat(order[::width, None], widths.sum(), axis=1), np.zeros((count, widths.sum()))
        taken[samples, slots], counts[samples, slots] = order[starts], totals
        entry = None if self.entry is None else self.entry.take(taken)
        origins = np.broadcast_to(self.origins, self.low.shape).take(taken)
        return replace(
            self, low=self.low.take(taken), high=self.high.take(taken), counts=counts, entry=entry, origins=origins
        )


def first_equal(batches: Sequence[Batch]) -> Array:
    """For each sample, the first whose rows are the same in every batch, in any order. Rounded samples often recur."""
    if any(each.modes is not None or not each.stackable for each in batches):
        return np.arange(len(batches[0]))
    packed = [each.packed() for each in batches]
    table = np.hstack([x for each in packed for x in (each.low, each.high, each.counts, each.entry) if x is not None])
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(row.tobytes(), index) for index, row in enumerate(table)])

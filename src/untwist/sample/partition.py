"""The rows of one sample, shared out among groups."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.sample.batch import Batch
from untwist.sample.columns import as_cells, as_numbers, check_paired, refuse_missing, within_limit
from untwist.sample.sample import Sample

MAX_GROUPS = 1_000_000


@dataclass(frozen=True)
class Partition:
    sample: Sample
    labels: list[Any]  # in order of first appearance
    codes: Array  # for each row of the sample, the place of its label
    faults: dict[int, str]  # why a group has no sample

    @classmethod
    def of(cls, data: Any, by: Any) -> Partition:
        """A missing value is a fault of its own group alone."""
        labels, codes = _coded(by)
        if isinstance(data, Sample):
            if data.labels:
                raise DataError(f"by can't be combined with a {', '.join(data.labels)}. Fit each group in turn.")
            check_paired(data, len(data.kept), by, len(codes), "by")
            empty = np.flatnonzero(np.bincount(codes[data.kept], minlength=len(labels)) == 0).tolist()
            return cls(data, labels, codes[data.kept], dict.fromkeys(empty, "Every count is 0. Give it some units."))
        values, faults = as_numbers(data, "values"), {}
        check_paired(data, len(values), by, len(codes), "by")
        for row in np.flatnonzero(~np.isfinite(values).reshape(len(values), -1).all(axis=1))[::-1].tolist():
            try:
                Sample(values[[row]], rows=[row + 1])
            except DataError as error:
                faults[int(codes[row])] = str(error)
        return cls(Sample(np.nan_to_num(values)), labels, codes, faults)

    @classmethod
    def of_samples(cls, samples: Mapping[Any, Sample]) -> Partition:
        """From samples that were read alike, so that they have the same columns, design and rounding."""
        first = next(iter(samples.values()))

        def joined(name: str) -> Any:
            return (
                None if getattr(first, name) is None else np.concatenate([getattr(s, name) for s in samples.values()])
            )

        whole = Sample.between(*map(joined, ("low", "high", "counts", "entry")), rows=joined("rows"))
        whole.stated_design, whole.resolution, whole.rounding = first.stated_design, first.resolution, first.rounding
        whole.success = first.success
        return cls(whole, list(samples), np.arange(len(samples)).repeat([len(s.low) for s in samples.values()]), {})

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.labels))

    def index(self, label: Hashable) -> int:
        if not isinstance(label, Hashable) or label not in self._places:
            shown = ", ".join(repr(each)[:40] for each in self.labels[:5]) + ", …" * (len(self.labels) > 5)
            raise DataError(f"There is no group {repr(label)[:40]}. The groups are {shown}.")
        return self._places[label]

    def sample_of(self, index: int) -> Sample:
        if index in self.faults:
            raise DataError(self.faults[index])
        return self.batch(np.array([index])).sample(0)

    def batch(self, members: Array) -> Batch:
        (order, starts), sizes = self._sorted, self.sizes[members, None]
        slots = np.arange(sizes.max())
        # An empty slot repeats the group's first row.
        return Batch.of(self.sample, order[starts[members, None] + slots * (slots < sizes)], slots < sizes)

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {label: index for index, label in enumerate(self.labels)}

    @cached_property
    def _sorted(self) -> tuple[Array, Array]:
        return np.argsort(self.codes, kind="stable"), np.cumsum(self.sizes) - self.sizes


def _coded(by: Iterable[Any]) -> tuple[list[Any], Array]:
    if isinstance(by, str | bytes | Mapping | set) or not isinstance(by, Iterable):
        raise DataError(f"by is {repr(by)[:40]}. Pass a label for each row, as in by=table['lot'].")
    by = within_limit(by, "by")
    # NumPy would turn 1 and "1" in one list into the same text.
    cells = as_cells(np.fromiter(by, object) if isinstance(by, list | tuple) else by, "by")
    places: dict[Any, int] = {}
    try:
        codes = [
            places.setdefault(each, len(places)) for each in (cells if cells.dtype.kind in "mM" else cells.tolist())
        ]
    except TypeError:
        raise DataError("by must have one label for each row. For several columns, pass list(zip(a, b)).") from None
    try:
        refuse_missing(np.fromiter(places, object), "by", None)
    except DataError:  # only now is it worth looking for the row
        refuse_missing(cells, "the label in by", None)
    if len(places) > MAX_GROUPS:
        raise DataError(f"There are {len(places):,} groups, and the limit is {MAX_GROUPS:,}. Check by.")
    return list(places), np.array(codes, dtype=int)

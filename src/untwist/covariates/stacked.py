"""All that a model knows of a row, as one row of numbers."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.sample import Sample
from untwist.sample.columns import as_numbers, check_paired
from untwist.sample.points import as_points, common_shape

_REMEDIES = {
    "trials": "a whole number from 1 up",
    "exposure": "above 0",
    "weights": "above 0",
}


class Encoder(Protocol):
    """How the values that a user names become rows of covariates."""

    covariates: Array  # of the rows that were fitted

    @property
    def values(self) -> Mapping[str, Array | None]:
        """Each variable that it reads, with its fitted values if a curve can be drawn along it."""

    def encode(self, given: Mapping[str, Any]) -> Array: ...


class Size:
    """The trials, the exposure or the weight of each row. A new point has 1, unless it is given by name."""

    def __init__(self, kind: str, column: Any, name: str | None, sample: Sample) -> None:
        self.kind, self.column, self.name, self.names = kind, name, name or kind, {kind, name or kind}
        given = as_numbers(column, kind)
        given = np.full(len(sample.kept), given[0]) if np.isscalar(column) else given
        check_paired(sample, len(sample.kept), column, len(given), kind)
        if given.ndim > 1:
            raise DataError(f"{kind} has shape {given.shape}. Pass one column.")
        sizes = given[sample.kept]
        sample.refuse(
            ~self._valid(sizes),
            lambda i: f"{self.name} is {sizes[i]:g}, but must be {_REMEDIES[kind]}. Correct it, or remove the row.",
        )
        self.covariates = sizes[:, None]

    def at(self, given: Collection[Any]) -> Array:
        sizes = as_points(next(iter(given), 1), self.kind)
        if len(given) > 1 or not self._valid(sizes).all():
            raise DataError(f"Give {self.kind} once, as {_REMEDIES[self.kind]}.")
        return sizes[..., None]

    def _valid(self, sizes: Array) -> Array:
        return (sizes > 0) & (sizes < np.inf) & ((sizes % 1 == 0) | (self.kind != "trials"))


class Constant:
    """A column that is the same in the fitted rows and at any new point."""

    values: Mapping[str, Array | None] = {}

    def __init__(self, count: int, value: float = 1.0) -> None:
        self.covariates = np.full((count, 1), float(value))

    def encode(self, given: Mapping[str, Any]) -> Array:
        return self.covariates[0]


class Stacked:
    """The columns of each part in turn, and last the size."""

    def __init__(self, parts: Sequence[Encoder], size: Size | None = None) -> None:
        self.parts, self.size = parts, size
        self.values = {name: values for part in parts[::-1] for name, values in part.values.items()}
        if size and size.kind in self.values and size.column != size.kind:  # another column has taken that name
            size.names = size.names - {size.kind}
        columns = [each.covariates for each in (*parts, size) if each is not None]
        self.covariates = columns[0] if len(columns) == 1 else np.hstack(columns)

    @property
    def axis(self) -> tuple[str, Array] | None:
        """The name and values of the only covariate, if a curve can be drawn against it."""
        only = next(iter(self.values.items())) if len(self.values) == 1 else ("", None)
        return None if only[1] is None else (only[0], only[1])

    def encode(self, given: Mapping[str, Any]) -> Array:
        """Rows on a last axis, at values of the variables that broadcast."""
        named = {name for name in given if self.size and name in self.size.names}
        sizes = named - self.values.keys()
        if given.keys() - sizes != self.values.keys():
            raise DataError(
                f"at() and --at need a value for each of {', '.join(self.values) or 'nothing'}, and for nothing else, "
                f"but got {', '.join(given) or 'none'}."
            )
        blocks = [part.encode({name: given[name] for name in part.values}) for part in self.parts]
        blocks += [self.size.at([given[name] for name in sizes or named])] if self.size else []
        shape = common_shape({f"part {i + 1}": block[..., 0] for i, block in enumerate(blocks)})
        return np.concatenate([np.broadcast_to(block, (*shape, block.shape[-1])) for block in blocks], axis=-1)

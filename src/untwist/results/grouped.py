"""The same quantity in each of many groups, and its limits."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from untwist.arrays import Array
from untwist.errors import DataError, check_share
from untwist.results.distribution import Distribution
from untwist.results.interval import Interval, limits_table
from untwist.results.quantity import Quantity
from untwist.results.queries import Query
from untwist.results.table import Table, Tabular

if TYPE_CHECKING:
    from untwist.groups import Groups
    from untwist.results.fit import Fit

_MOST_REASONS = 10  # that a table prints


@dataclass(frozen=True, repr=False)
class GroupInterval(Interval):
    """An `Interval` whose arrays have a leading axis of groups. Each group's limits hold at the level, not all at once.

    Attributes
    ----------
    groups
        The labels, in the order of the arrays.
    guarantees, methods
        Those of each group. `guarantee` is the weakest of them.
    errors
        By label, why a group has NaN for its limits.

    Examples
    --------
    >>> import untwist as ut
    >>> ut.infer([9.8, 10.4, 10.1, 7.2], "normal", by=list("AAAB"))["mu"].interval().guarantees
    ['exact', '']
    """

    groups: Sequence[Hashable] = ()
    guarantees: Sequence[str] = ()
    methods: Sequence[str] = ()
    errors: Mapping[Hashable, str] = field(default_factory=dict)

    @property
    def pointwise(self) -> bool:
        return np.ndim(self.low) > 1

    def of_group(self, index: int) -> Interval:
        low, high, error, estimate = (each[index] for each in (self.low, self.high, self.mc_error, self.estimate))
        estimate, method, guarantee = (
            None if np.isnan(estimate).all() else estimate,
            self.methods[index],
            self.guarantees[index],
        )
        return Interval(low, high, self.level, self.side, method, guarantee, error, estimate, self.name, self.at)

    def table(self) -> Table:
        return groups_table([], [self])


def groups_table(heading: Sequence[str], intervals: Sequence[GroupInterval]) -> Table:
    records = [
        {"group": label} | record
        for index, label in enumerate(intervals[0].groups)
        for limits in intervals
        if label not in limits.errors
        for record in limits.of_group(index).records()
    ]
    reasons = dict.fromkeys(
        f"Left out {label}: {reason}" for each in intervals for label, reason in each.errors.items()
    )
    more = [f"{len(reasons) - _MOST_REASONS:,} more are left out: see .errors."] * (len(reasons) > _MOST_REASONS)
    return limits_table(heading, records, [*list(reasons)[:_MOST_REASONS], *more])


class GroupQuantity(NDArrayOperatorsMixin, Tabular):
    """A `Quantity` in each group. Arithmetic and NumPy's functions apply group by group.

    Examples
    --------
    >>> import untwist as ut
    >>> fits = ut.infer([9.8, 10.4, 10.1, 7.2, 7.9, 7.4], "normal", by=list("AAABBB"))
    >>> (fits["mu"] - 7).estimate.round(1).tolist()
    [3.1, 0.5]
    """

    def __init__(self, fits: Groups, ask: Callable[[Fit], Quantity]) -> None:
        self.fits, self.ask, self.name = fits, ask, ask(fits.first).name

    @property
    def estimate(self) -> Array:
        """The median in each group."""
        return self.interval().estimate

    def interval(self, level: float = 0.95, side: str = "both") -> GroupInterval:
        """Confidence limits in each group.

        Parameters
        ----------
        level, side
            As in `Quantity.interval`.

        Returns
        -------
        GroupInterval

        Examples
        --------
        >>> import untwist as ut
        >>> fits = ut.infer([9.8, 10.4, 10.1, 7.2, 7.9, 7.4], "normal", by=list("AAABBB"))
        >>> fits["mu"].interval(0.9, "lower").low.round(1).tolist()
        [9.8, 7.1]
        """
        return self.fits.interval(self.ask, level, side)

    def named(self, name: str) -> GroupQuantity:
        """The same quantity, under another name.

        Parameters
        ----------
        name
            What tables are to call it.

        Returns
        -------
        GroupQuantity

        Examples
        --------
        >>> import untwist as ut
        >>> ut.infer([9.8, 10.4, 7.2, 7.9], "normal", by=list("AABB"))["mu"].named("level").name
        'level'
        """
        ask = self.ask
        return GroupQuantity(self.fits, lambda fit: ask(fit).named(name))

    def table(self) -> Table:
        return self.interval().table()

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            return NotImplemented
        if any(isinstance(each, GroupQuantity) and each.fits is not self.fits for each in operands):
            raise DataError("These quantities are of two sets of groups. Combine them one by one, with .group(label).")
        asks = [each.ask if isinstance(each, GroupQuantity) else lambda _, same=each: same for each in operands]
        return GroupQuantity(self.fits, lambda fit: function(*(ask(fit) for ask in asks)))

    def __getattr__(self, name: str) -> Any:
        hint = f" Ask one group, as in fits.group(label)[...].{name}." * hasattr(Quantity, name)
        raise AttributeError(f"A quantity of many groups has no attribute {name!r}.{hint}")


def _in_each_group(method: Callable[..., Quantity]) -> Callable[..., GroupQuantity]:
    @wraps(method)
    def each(self: GroupDistribution, *args: Any, **options: Any) -> GroupQuantity:
        return GroupQuantity(self.fits, lambda fit: method(fit.dist, *args, **options))

    return each


class GroupDistribution:
    """The modelled variable of each group. It has the methods of `Distribution`, which answer group by group.

    Examples
    --------
    >>> import untwist as ut
    >>> fits = ut.infer([9.8, 10.4, 10.1, 7.2, 7.9, 7.4], "normal", by=list("AAABBB"))
    >>> fits.dist.median().estimate.round(1).tolist()
    [10.1, 7.5]
    """

    def __init__(self, fits: Groups) -> None:
        self.fits = fits

    mean = _in_each_group(Distribution.mean)
    std = _in_each_group(Distribution.std)
    median = _in_each_group(Distribution.median)
    quantile = _in_each_group(Distribution.quantile)
    return_level = _in_each_group(Distribution.return_level)
    cdf = _in_each_group(Distribution.cdf)
    sf = _in_each_group(Distribution.sf)
    hazard = _in_each_group(Distribution.hazard)
    outside = _in_each_group(Distribution.outside)
    ppk = _in_each_group(Distribution.ppk)
    predict = _in_each_group(Distribution.predict)

    @wraps(Distribution.tolerance)
    def tolerance(self, content: float = 0.9, level: float = 0.95, side: str = "both") -> GroupInterval:
        return self.fits.limits([Query(f"tolerance:{check_share(content, 'content')!r}", level, side)])[0]

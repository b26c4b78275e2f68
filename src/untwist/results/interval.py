"""Limits, with the guarantee that they carry."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from untwist.arrays import Array, Numbers
from untwist.errors import DataError, check_share
from untwist.results.table import Record, Table, Tabular, figures, p_text, percent

SIDES = ("both", "lower", "upper")
GUARANTEES = {
    "exact": "each limit misses as often as stated, at any sample size, if the model is right",
    "conservative": "each limit misses no more often than stated, if the model is right",
    "approximate": "each limit misses about as often as stated; an audit measures how often for data like these",
}


def tail_of(level: float, side: str) -> float:
    """How often each limit that is asked for may miss."""
    if side not in SIDES:
        raise DataError(f"side is {side!r}. Choose 'both', or the limit that you want: 'lower' or 'upper'.")
    share = check_share(level)
    if side != "both" and share < 1e-6:  # the mirror image of MAX_LEVEL
        raise DataError(f"level is {share!r}, beyond what can be computed reliably. Use at least 1e-06.")
    return (1 - share) / (2 if side == "both" else 1)


def limits_table(heading: Sequence[str], records: Sequence[Record], notes: Sequence[str] = ()) -> Table:
    rows = list(map(_cells, records))
    optional = ("group", "p", "misses %", "MC error")
    names = [
        "group",
        "quantity",
        "estimate",
        "low",
        "high",
        "level",
        "p",
        "guarantee",
        "misses %",
        "method",
        "MC error",
    ]
    columns = [name for name in names if name not in optional or any(row[name] for row in rows)]
    return Table(heading, columns, [[row[name] for name in columns] for row in rows], notes, records)


def _cells(record: Record) -> dict[str, str]:
    estimate, low, high = figures(
        *(np.nan if record[key] is None else record[key] for key in ("estimate", "low", "high"))
    )
    audit, sides = record.get("audit") or {}, {"lower": ["above"], "upper": ["below"]}
    rates = [audit[key] for key in sides.get(record["side"], ["above", "below", "missed"]) if key in audit]
    return {
        **{key: record[key] for key in ("quantity", "guarantee", "method")},
        "group": str(record.get("group", "")),
        "estimate": "" if estimate == "nan" else estimate,
        "low": low,
        "high": high,
        "level": percent(record["level"]) + ("" if record["side"] == "both" else f" {record['side']}"),
        "p": p_text(record["p_value"], record["mc_error"]) if "p_value" in record else "",
        "misses %": " / ".join(f"{100 * rate:.1f}" for rate in rates),
        "MC error": f"{record['mc_error']:.2g}" if record["mc_error"] else "",
    }


@dataclass(frozen=True, repr=False)
class Interval(Tabular):
    """Confidence limits. It unpacks as ``low, high``.

    Attributes
    ----------
    low, high
        An open end is the end of the quantity's range, which may be infinite. On a curve they are arrays.
    level, side
        As they were asked of `Quantity.interval`.
    method
        The rule that gave the limits.
    guarantee
        If the model is right, each limit misses as often as stated ("exact"), no more often ("conservative"), or
        about as often ("approximate"), which an audit can measure.
    mc_error
        The Monte Carlo standard error of the less certain limit, or 0 where nothing was simulated.

    Examples
    --------
    >>> import untwist as ut
    >>> limits = ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal")["mu"].interval()
    >>> round(limits.low, 2), round(limits.high, 2), limits.guarantee
    (9.56, 10.48, 'exact')
    """

    low: Numbers
    high: Numbers
    level: float
    side: str
    method: str
    guarantee: str
    mc_error: Numbers
    estimate: Numbers = None
    name: str = ""
    at: Array | None = None  # the points of a curve

    @property
    def pointwise(self) -> bool:
        """Whether these are limits on a curve that hold at each point, but not at all of them at once."""
        return np.ndim(self.low) > 0

    def __iter__(self) -> Iterator[Numbers]:
        return iter((self.low, self.high))

    def table(self) -> Table:
        return limits_table([], self.records(), self._notes())

    def records(self) -> list[Record]:
        shared = {key: getattr(self, key) for key in ("level", "side", "guarantee", "method")}
        records = []
        for i in range(np.size(self.low)):
            numbers = {key: getattr(self, key) for key in ("estimate", "low", "high", "mc_error")}
            row = {key: None if value is None else float(np.ravel(value)[i]) for key, value in numbers.items()}
            place = {} if self.at is None else {"at": float(self.at.flat[i])}
            records.append(
                {"quantity": self.name + "".join(f":{x:g}" for x in place.values()), **place, **row, **shared}
            )
        return records

    def _notes(self) -> list[str]:
        return ["These limits are pointwise. For the whole curve at once, use .band()."] if self.pointwise else []


@dataclass(frozen=True, repr=False)
class Band(Interval):
    """An `Interval` that holds the whole of a curve at once. Its estimate is the curve at the population's centre.

    Examples
    --------
    >>> import untwist as ut
    >>> ut.infer([12, 31, 45, 58, 90], "weibull").dist.sf([20, 50]).band().pointwise
    False
    """

    @property
    def pointwise(self) -> bool:
        return False

    def _notes(self) -> list[str]:
        return [f"This band holds the whole curve at once, with {percent(self.level)} confidence."]

"""What an audit measured."""

from __future__ import annotations

import copy
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.population.marginal import weakest
from untwist.results.table import Record, Table, Tabular, percent
from untwist.simulation.audit.claims import Claim
from untwist.simulation.audit.rivals import RIVALS

OURS, UNTRIED = "untwist", -1.0


@dataclass
class Tally:
    """For each claim and method, a row for each replication: above, below and the width, or NaN if it failed."""

    count: int
    numbers: dict[tuple[str, str], Array] = field(default_factory=dict)
    guarantees: dict[str, set[str]] = field(default_factory=partial(defaultdict, set))
    reasons: Counter[str] = field(default_factory=Counter)

    def of(self, claim: str, method: str = OURS) -> Array:
        return self.numbers.setdefault((claim, method), np.full((self.count, 3), np.nan))

    def part(self, samples: Array, reasons: bool = False) -> Tally:
        numbers = {key: table[samples] for key, table in self.numbers.items()}
        return Tally(len(samples), numbers, copy.deepcopy(self.guarantees), self.reasons if reasons else Counter())


@dataclass(frozen=True, repr=False)
class Audit(Tabular):
    """Measured miss rates, as `audit` returns them.

    Attributes
    ----------
    records
        One for each quantity and method, with `above` and `below` (the share of intervals wholly above or below the
        truth), their standard errors, the median `width` of those that got limits, and the `failures`: samples that
        could not be analysed. A band, region or tolerance interval has `missed` in place of the two tails.

    Examples
    --------
    >>> import untwist as ut
    >>> audit = ut.audit("normal", truth={"mu": 0, "sigma": 1}, n=5, quantities="mu", replications=10, rivals=False)
    >>> [(record["quantity"], record["method"]) for record in audit.records]
    [('mu', 'untwist')]
    """

    heading: Sequence[str]
    level: float
    replications: int
    records: Sequence[Record]
    notes: Sequence[str]

    def row(self, quantity: str, method: str = OURS) -> Record:
        """One of the records.

        Parameters
        ----------
        quantity
            Its name, as the audit prints it.
        method
            "untwist", or a rival such as "Wald".

        Returns
        -------
        dict

        Examples
        --------
        >>> import untwist as ut
        >>> audit = ut.audit("normal", truth={"mu": 0, "sigma": 1}, n=5, quantities="mu", replications=10, rivals=False)
        >>> audit.row("mu")["failures"]
        0
        """
        for record in self.records:
            if (record["quantity"], record["method"]) == (quantity, method):
                return record
        raise DataError(f"The audit has no row for {quantity!r} by {method!r}. Print it to see those that it has.")

    def table(self) -> Table:
        def rate(record: Record, key: str) -> str:
            return "" if record[key] is None else f"{100 * record[key]:.1f} ± {100 * record[key + '_error']:.1f}"

        keys = [key for key in ("above", "below", "missed") if any(record[key] is not None for record in self.records)]
        cells = [
            [
                r["quantity"],
                r["method"],
                *(rate(r, key) for key in keys),
                f"{r['width']:.4g}".replace("nan", ""),
                str(r["failures"]),
                r["guarantee"],
            ]
            for r in self.records
        ]
        columns = ["quantity", "method", *(f"{key} %" for key in keys), "median width", "failures", "guarantee"]
        ideal = (
            f"{self.replications:,} replications at {percent(self.level)}. An interval should lie above the truth "
            f"{percent((1 - self.level) / 2)} of the time, and as often below it."
        )
        return Table([*self.heading, ideal], columns, cells, self.notes, self.records)


def summarise(heading: list[str], level: float, claims: Sequence[Claim], tallies: Sequence[Tally]) -> Audit:
    count, reasons, records = sum(tally.count for tally in tallies), sum((t.reasons for t in tallies), Counter()), []
    for each, method in ((each, method) for each in claims for method in (OURS, *RIVALS)):
        if not any((each.name, method) in tally.numbers for tally in tallies):
            continue
        found = np.vstack([tally.of(each.name, method) for tally in tallies])
        tried = int((found[:, 0] != UNTRIED).sum())
        above, below, widths = (found := found[found[:, 0] >= 0]).T
        record: Record = {"quantity": each.name, "method": method}
        for key, misses in {"above": above, "below": below, "missed": above}.items():
            applies = len(found) and each.whole == (key == "missed")
            record[key] = float(misses.mean()) if applies else None
            record[f"{key}_error"] = (
                float(max(misses.std(), _least_spread(misses)) / np.sqrt(len(found))) if applies else None
            )
        labels = {label for tally in tallies for label in tally.guarantees[each.name] if method == OURS}
        widths = np.sort(widths[~np.isnan(widths)])
        width = float(widths[len(widths) // 2]) if len(widths) else np.nan
        records.append(
            record
            | {
                "width": width,
                "replications": tried,
                "failures": tried - len(found),
                "guarantee": weakest(*labels) if labels else "",
            }
        )
    notes = [f"The commonest reason for a failure: {reason}" for reason, _ in reasons.most_common(1)]
    return Audit(heading, level, count, records, notes)


def _least_spread(misses: Array) -> float:
    """No miss in a few trials doesn't show a rate of exactly 0, so it gets the error of one miss."""
    return 1 / np.sqrt(len(misses)) if np.isin(misses, (0, 1)).all() else 0.0

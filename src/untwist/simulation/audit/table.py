"""A table of limits in which each approximate one carries its measured miss rates."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from untwist.arrays import quiet
from untwist.errors import DataError
from untwist.population.marginal import APPROXIMATE
from untwist.results.fit import Fit
from untwist.results.interval import limits_table
from untwist.results.quantity import Quantity
from untwist.results.queries import Query
from untwist.results.table import Record, Table
from untwist.simulation.audit.claims import Claim, claim, claim_on
from untwist.simulation.audit.run import again, like, run

_REPLICATIONS, _FEWEST = 2000, 200  # with fewer, a rate of 2.5% can't be told from one of 5%
_MOST_VALUES = 2_000_000  # in all the samples, for which a report will wait


@quiet
def audited(fit: Fit, table: Table, queries: Sequence[Query | Quantity], brief: bool = False) -> Table:
    """The table has a row for each query of the fit, or quantity of others. Only approximate limits are audited.

    A `brief` audit takes fewer samples where they are large, or each needs a simulation or a fit of its own.
    """
    asked = {str(row): queries[row] for row, record in enumerate(table.records) if record["guarantee"] == APPROXIMATE}
    records, settings = [record | {"audit": None} for record in table.records], fit.settings
    try:
        if not asked:
            raise DataError("theory vouches for every limit here.")
        studies = {row: _claim(row, each, fit, records[int(row)]) for row, each in asked.items()}
        results: list[Record] = []
        for fits in dict.fromkeys(fits for fits, _ in studies.values()):
            claims, designs = [each for own, each in studies.values() if own == fits], [like(x, None) for x in fits]
            count = (
                min(_REPLICATIONS, _MOST_VALUES // sum(each.design.rows for each in designs))
                if brief
                else _REPLICATIONS
            )
            options: dict[str, Any] = {
                "rivals": False,
                "widths": 0,
                "rng": settings.seed,
                "executor": settings.executor,
            }
            options |= {"replications": count, "brief": brief}
            results += run(designs, partial(_same, claims), **options).records if count >= _FEWEST else []
    except DataError as error:
        return limits_table(table.heading, records, [*table.notes, f"Nothing was audited: {error}"])
    results = [found for found in results if found["replications"] >= _FEWEST]
    for found in results:
        rates = {key: found[key] for key in ("above", "below", "missed") if found[key] is not None}
        counts = {key: found[key] for key in ("replications", "failures")}
        records[int(found["quantity"])]["audit"] = rates | counts if rates else None
    return limits_table(table.heading, records, [*table.notes, *_notes(results, len(asked))])


def _same(claims: list[Claim], _: float) -> list[Claim]:
    return claims


def _notes(results: Sequence[Record], asked: int) -> list[str]:
    notes = []
    if results:
        counts, refused = [each["replications"] for each in results], max(each["failures"] for each in results)
        notes.append(
            "Misses: how often the limits lay above / below the truth, in "
            + " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))
            + " samples like this one simulated from the fitted model."
            + f" {refused:,} of those could not be analysed." * bool(refused)
        )
    if len(results) < asked:
        notes.append(
            "An approximate limit with no misses beside it would take minutes to audit. For those, add --audit."
        )
    return notes


def _claim(name: str, asked: Query | Quantity, fit: Fit, record: Record) -> tuple[tuple[Fit, ...], Claim]:
    """With the fits whose samples must be simulated for it."""
    if isinstance(asked, Query):
        return (fit,), claim(name, asked.plain(), fit, like(fit, None).source.theta)
    truths = [like(each, None).source.theta for each in asked.fits]
    return asked.fits, claim_on(name, again(asked), asked.fits, truths, record["level"], record["side"])

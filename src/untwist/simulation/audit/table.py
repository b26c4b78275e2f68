"""A table of limits in which each approximate one carries its measured miss rates."""

from __future__ import annotations

from collections.abc import Sequence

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


@quiet
def audited(fit: Fit, table: Table, queries: Sequence[Query | Quantity]) -> Table:
    """The table has a row for each query of the fit, or quantity of others. Only approximate limits are audited."""
    asked = {str(row): queries[row] for row, record in enumerate(table.records) if record["guarantee"] == APPROXIMATE}
    records, settings = [record | {"audit": None} for record in table.records], fit.settings
    try:
        if not asked:
            raise DataError("theory vouches for every limit here.")
        studies = {row: _claim(row, each, fit, records[int(row)]) for row, each in asked.items()}
        results: list[Record] = []
        for fits in dict.fromkeys(fits for fits, _ in studies.values()):
            claims = [each for own, each in studies.values() if own == fits]
            audit = run(
                [like(each, None) for each in fits],
                lambda _, claims=claims: claims,  # type: ignore[misc]
                rivals=False,
                rng=settings.seed,
                executor=settings.executor,
            )
            results += audit.records
    except DataError as error:
        return limits_table(table.heading, records, [*table.notes, f"Nothing was audited: {error}"])
    for found in results:
        rates = {key: found[key] for key in ("above", "below", "missed") if found[key] is not None}
        counts = {"replications": audit.replications, "failures": found["failures"]}
        records[int(found["quantity"])]["audit"] = rates | counts if rates else None
    refused = max(found["failures"] for found in results)
    note = (
        f"Misses: how often the limits lay above / below the truth, in {audit.replications:,} samples like this one "
        "simulated from the fitted model."
    ) + f" {refused:,} of those could not be analysed." * bool(refused)
    return limits_table(table.heading, records, [*table.notes, note])


def _claim(name: str, asked: Query | Quantity, fit: Fit, record: Record) -> tuple[tuple[Fit, ...], Claim]:
    """With the fits whose samples must be simulated for it."""
    if isinstance(asked, Query):
        return (fit,), claim(name, asked.plain(), fit, like(fit, None).source.theta)
    truths = [like(each, None).source.theta for each in asked.fits]
    return asked.fits, claim_on(name, again(asked), asked.fits, truths, record["level"], record["side"])

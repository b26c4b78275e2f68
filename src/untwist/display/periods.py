"""What a return period counts: the sample's own values, or years if their yearly rate is given."""

from __future__ import annotations

import math
import numbers
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from untwist.errors import DataError
from untwist.results.table import Table

if TYPE_CHECKING:
    from untwist.simulation.audit import Audit

Shown = TypeVar("Shown", Table, "Audit")


def checked_rate(rate: float | None, name: str) -> float:
    """The number of values in a period."""
    if rate is not None and not (isinstance(rate, numbers.Real) and 0 < rate < math.inf):
        raise DataError(f"{name} is {rate!r}, but it must be a positive number. Give the peaks per year, such as 2.4.")
    return rate or 1.0


def is_return_level(name: str) -> bool:
    return name.partition(":")[0].strip().lower() == "return"


def period_unit(model: str, rate: float | None) -> str:
    return "years" if rate is not None else "peaks" if model == "gpd" else "observations"


def period_words(model: str, rate: float | None) -> str:
    return period_unit(model, rate) + ("" if rate is None else f", at {rate:g} peaks a year")


def with_periods(rows: Shown, model: str, rate: float | None = None) -> Shown:
    """Say what the periods count, in a note and in the record of each return level."""
    if not any(is_return_level(record["quantity"]) for record in rows.records):
        return rows
    note = f"Return periods count {period_words(model, rate)}" + (
        ". That rate is taken as known."
        if rate is not None
        else ", which are years only if there is one a year. For years, give untwist infer --rate PEAKS_PER_YEAR."
    )
    if model == "gpd":
        note += " A level is an excess: add the threshold to it."
    unit = {"period_unit": period_unit(model, rate), "peaks_per_year": rate}
    records = [record | unit if is_return_level(record["quantity"]) else record for record in rows.records]
    # The GPD's definition ends by saying what its periods count, which a rate overrules.
    heading = [line.partition("; return periods")[0] if rate else line for line in rows.heading]
    return replace(rows, heading=heading, records=records, notes=[*rows.notes, note])

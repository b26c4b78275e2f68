"""Ages from two columns of dates."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np

from untwist.errors import Answer, DataError, Question
from untwist.files.cells import DATE, HOURS, Stored, is_missing
from untwist.files.column import Column, find
from untwist.files.options import SampleOptions
from untwist.files.sheet import Sheet
from untwist.files.wording import quote
from untwist.sample.columns import refuse_rows

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ORDERS = {"dmy": "the day comes first", "mdy": "the month comes first", "ymd": "the year comes first"}


def with_ages(sheet: Sheet, told: SampleOptions) -> tuple[Sheet, SampleOptions]:
    """A unit with no second date is still in service."""
    columns = [find(sheet.columns, str(name), role) for role, name in (("since", told.since), ("until", told.until))]
    known, unit = _moments(columns, told.dates), told.unit or "days"

    def refuse(bad: Iterable[bool], describe: Callable[[int], str]) -> None:
        refuse_rows(np.array(list(bad)), sheet.rows, describe)

    for column in columns:
        refuse(
            (known[cell] is None and not is_missing(cell) for cell in column.cells),
            lambda i, column=column: f"{quote(column.cells[i])} in {column} is no date like the others. Correct it.",  # type: ignore[misc]
        )
    starts, ends = ([known[cell] for cell in column.cells] for column in columns)
    latest = max(filter(None, known.values()))
    if told.as_of is None and None in ends:
        choices = {"the last date in the file": latest.date(), "today": date.today()}
        raise Question(
            f"A unit with no date in {columns[1]} is still in service, so its age depends on the date up to which the "
            "records run, which may be any.",
            [
                Answer(f"they run to {words}", {"as_of": str(day)})
                for words, day in choices.items()
                if day >= latest.date()
            ],
            columns[1].name,
        )
    today = latest if told.as_of is None else _as_of(told.as_of, latest)
    pairs = list(zip(starts, ends, strict=True))
    refuse(
        (bool(a and b and b < a) for a, b in pairs),
        lambda i: f"{columns[1].cells[i]} is before {columns[0].cells[i]}. Correct one.",
    )
    step = timedelta(hours=HOURS[unit])
    same_day = Stored(f"(0, {timedelta(1) / step!r}]")
    cells = [
        "" if a is None else same_day if a == b else Stored(f"{((b or today) - a) / step!r}{'+' * (b is None)}")
        for a, b in pairs
    ]
    aged, (name,) = sheet.with_columns([column.position for column in columns], {unit: cells})
    note = f"Took the {unit} from {columns[0]} to {columns[1]}" + f", or to {today:%Y-%m-%d} where that is blank" * (
        None in ends
    )
    return replace(aged, notes=[*aged.notes, f"{note}."]), replace(
        told, column=name, since=None, until=None, as_of=None, dates=None, unit=None
    )


def _as_of(text: str, latest: datetime) -> datetime:
    if not re.match(r"\d{4}\D", text) or (day := _moment(text, "ymd")) is None:
        raise DataError(f"--as-of is {quote(text)}. Write the year, the month and the day, as in 2025-06-30.")
    if day.date() < latest.date():
        raise Question(
            f"The records are said to run to {day:%Y-%m-%d}, but the file has dates up to {latest:%Y-%m-%d}. Give the "
            "true date.",
            [Answer("they run to the last date in the file", {"as_of": str(latest.date())})],
        )
    return max(day, latest)


def _moments(columns: list[Column], order: str | None) -> dict[str, datetime | None]:
    """In the order that makes dates of the most cells. If two do, and differ, that is a question."""
    cells = {cell for column in columns for cell in column.distinct}
    readings = {each: {cell: _moment(cell, each) for cell in cells} for each in ([order] if order else _ORDERS)}
    counts = {each: sum(map(bool, found.values())) for each, found in readings.items()}
    best = [each for each in readings if counts[each] == max(counts.values())]
    if not counts[best[0]]:
        raise DataError(f"There are no dates in {columns[0]} and {columns[1]}. Write them as in 2025-06-30.")
    if unclear := sorted(cell for cell in cells if len({readings[each][cell] for each in best}) > 1):
        answers = [Answer(_ORDERS[each], {"dates": each}) for each in best]
        raise Question(f"The date {quote(unclear[0])} can be read in more than one way.", answers, columns[0].name)
    return readings[best[0]]


def _moment(cell: str, order: str) -> datetime | None:
    if (found := DATE.fullmatch(cell)) is None:
        return None
    parts = [part.casefold() for part in found.groups()[:3]]
    order = "ymd" if len(parts[0]) == 4 and parts[0].isdigit() else order
    if named := [i for i, part in enumerate(parts) if not part.isdigit()]:
        order = "mdy" if named == [0] else "dmy" if order == "mdy" else order
    given = dict(zip(order, parts, strict=True))
    with suppress(ValueError):
        month = int(given["m"]) if given["m"].isdigit() else _MONTHS.index(given["m"][:3]) + 1
        year = datetime.strptime(given["y"], "%y" if len(given["y"]) == 2 else "%Y").year
        hour, minute, second = (int(found[name] or 0) for name in ("hour", "minute", "second"))
        hour = hour % 12 + 12 * (found["half"].casefold() == "p") if found["half"] else hour
        return datetime(year, month, int(given["d"]), hour, minute, second)
    return None

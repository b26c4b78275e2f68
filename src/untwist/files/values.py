"""Where in a sheet the values are: in one column, between two, or behind dates or tallies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from untwist.errors import Answer, DataError, Question
from untwist.files import names
from untwist.files.cells import is_missing
from untwist.files.column import Column, find, names_of
from untwist.files.dates import with_ages
from untwist.files.options import SampleOptions
from untwist.files.sheet import Sheet
from untwist.files.tallies import by_outcome, from_nevada, is_staircase
from untwist.sample.lives import are_lives

_MOST_OFFERED = 8


def located(
    sheet: Sheet, told: SampleOptions, reserved: Sequence[Column], censored: bool
) -> tuple[Sheet, SampleOptions]:
    """The same data with their values in a `column`, or between a `start` and an `end`."""
    if told.since is not None:
        return with_ages(sheet, told)
    if told.shipped is not None:
        return from_nevada(sheet, told)
    free = [column for column in sheet.columns if column not in reserved]
    if censored and told.failures is None and not (told.status or told.count or told.start):
        pair = [[x for x in free if x.is_named(name) and x.is_whole] for name in (names.FAILURES, names.SUSPENSIONS)]
        if [len(each) for each in pair] == [1, 1]:
            told = replace(told, failures=pair[0][0].name, suspensions=pair[1][0].name)
            free = [column for column in free if [column] not in pair]
    if told.column is None and told.start is None:
        where = (
            {"column": sheet.columns[-1].name} if sheet.stacked else _found(free, sheet.columns, censored, told.status)
        )
        told = told.answered(where)
    if told.failures is not None:
        return by_outcome(sheet, told, find(sheet.columns, str(told.column), "column"))
    return sheet, told


def measurements(columns: Sequence[Column]) -> list[Column]:
    """The columns of numbers that have no other evident role."""
    return [
        column
        for column in columns
        if (column.is_meant_numeric or (not column.codes and are_lives(column.header)))
        and not (column.is_label or column.is_count or column.is_named(names.ENTRY))
    ]


def dated(columns: Sequence[Column]) -> list[Answer]:
    """Of two columns of dates, the one with more blanks is the later."""
    dates = sorted((column for column in columns if column.is_dated), key=lambda column: -column.filled)
    if len(dates) != 2:
        return []
    ends = {"since": dates[0].name, "until": dates[1].name, "column": None}
    return [Answer(f"each life ran from {dates[0]} to {dates[1]}", ends)]


def _found(free: list[Column], columns: list[Column], censored: bool, status: str | None) -> dict[str, str]:
    found, others = measurements(free), dated(free) if censored else []
    for first, last in ((names.START, names.END), (names.LOW, names.HIGH)) if censored else ():
        starts, ends = (
            [x for x in free if x.is_named(name) and (x.is_meant_numeric or not x.codes)] for name in (first, last)
        )
        if len(starts) == len(ends) == 1:
            between = {"start": starts[0].name, "end": ends[0].name}
            # Low and High may be two temperatures. An open end shows that they are one interval.
            if any(is_missing(cell) or "inf" in cell.lower() for end in starts + ends for cell in end.distinct):
                return between
            if first is names.START and not status and len(free) - sum(x.is_label or x.is_count for x in free) == 2:
                return between
            others.append(Answer(f"each value lies between {starts[0]} and {ends[0]}", between))
            if first is names.START:
                late = {"entry": starts[0].name, "column": ends[0].name}
                others.append(Answer(f"each unit was watched from {starts[0]} until {ends[0]}", late))
    for place, column in enumerate(columns[:3] if censored else ()):
        if column.is_whole and column.filled == len(column.cells) and is_staircase(columns[place + 1 :]):
            others.append(Answer(f"it is a Nevada chart, and {column} holds the shipments", {"shipped": column.name}))
    if len(found) > 1 and not others:  # a likely status, count or entry gets a question of its own
        found = [column for column in found if not _has_another_role(column)] or found
        if len(found) == 2 and found[0].is_row_number and not found[1].is_whole and not are_lives(found[0].header):
            found = found[1:]
    if not found and not others:  # counts, outcomes or durations are themselves the data when nothing else is
        unlabelled = [column for column in free if not column.is_label]
        found = [x for x in unlabelled if x.is_meant_numeric or x.is_true_or_false or x.is_duration] or free
    if len(found) == 1 and not others and not _may_be_tally(free):
        return {"column": found[0].name}
    if not free:
        raise DataError(f"Every column ({names_of(columns)}) has another role, so none is left for the values.")
    offered = found if len(found) > 1 or others else free
    answers = [Answer(f"they are in {column}", {"column": column.name}) for column in offered[:_MOST_OFFERED]]
    if len(found) > 1 and not others and all(column.is_meant_numeric for column in found):
        others.append(Answer("each of those is a group or a reading", {"stack": [column.name for column in found]}))
        answers, others = others, answers
    raise Question(f"It is not clear where the values are, among {names_of(free)}.", others + answers)


def _has_another_role(column: Column) -> bool:
    named = any(map(column.is_named, (names.PERHAPS_COUNT, names.FAILURES, names.BATCH))) and column.is_whole
    coded = column.codes <= {"-1", "0", "1", "2"} or (
        column.is_whole and 4 * len(column.distinct) <= len(column.cells) and len(column.distinct) < 5
    )
    return named or column.is_named(names.START) or (coded and not are_lives(column.header))


def _may_be_tally(free: list[Column]) -> bool:
    """Whether 0, 1, 2... or week 1, 2, 3... could as well be values with counts as rows that hold counts."""
    if not (len(free) == 2 and free[0].is_row_number and free[1].is_whole):
        return False
    by_period = free[0].words in ("day", "week", "month", "year", "hour", "period") and free[1].is_count
    return by_period or (not free[1].header and free[0].cells[0] == "0")

"""Which column holds the values, the status, the counts and the entry times."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from untwist.errors import DataError
from untwist.files import names, suspects
from untwist.files.agencies import Export, recognise
from untwist.files.cells import is_missing
from untwist.files.column import Column, find, names_of
from untwist.files.options import Options, several
from untwist.files.status import LEFT, named_side
from untwist.files.wording import listing, quote

_FLAGS = ("column", "start", "end", "status", "count", "entry")


@dataclass
class Roles:
    given: dict[str, Column]  # by the name of the option: column, or start and end; status, count, entry
    unused: list[Column]
    ignored: list[Column]
    export: Export | None


def assign(columns: list[Column], options: Options, predictors: Sequence[Column], by: Column | None) -> Roles:
    """Give each role to the column that the user named, or that settles it. Stop where one is in doubt."""
    given = {flag: find(columns, name, f"--{flag}") for flag in _FLAGS if (name := getattr(options, flag)) is not None}
    ignored = [find(columns, name, "--ignore") for name in several(options.ignore)]
    reserved = [*predictors, by] if by else list(predictors)
    if by and by not in ignored and suspects.splits_by_status(by, columns):
        raise DataError(
            f"The labels in {by} ({listing(by.distinct)}) say which values are censored, so no group would be a fair "
            f"sample. Leave out --by, and if asked pass --status {quote(by.name)} with --failed for each code of an "
            f"observed value. If it is no status, add --ignore {quote(by.name)}."
        )
    taken = [*given.values(), *dict.fromkeys([*ignored, *reserved])]
    for column in given.values():
        if taken.count(column) > 1:
            raise DataError(f"The options give {column} two roles. Name it only once.")
    free = [column for column in columns if column not in taken]

    def give(flag: str, column: Column) -> None:
        given[flag] = column
        free.remove(column)

    if "column" not in given and "start" not in given:
        ends = {} if "status" in given else _interval(free)
        for flag, column in (ends or {"column": _value(free, columns, bool(given))}).items():
            give(flag, column)
    export = None
    if "column" in given:
        export = recognise(given["column"], [column for column in columns if column not in ignored])
        theirs = [c for c in free if suspects.owner(c, columns) not in (None, given["column"])]
        theirs = [column for column in theirs if not column.is_named(names.COUNT)] + (export.own if export else [])
        ignored += [column for column in free if column in theirs]
        free = [column for column in free if column not in theirs]
    if export:
        for mixed in (export.never_mixed, export.seldom_mixed):
            mixed[:] = [column for column in mixed if column.position not in [other.position for other in predictors]]
    tests: dict[str, tuple[Callable[[Column], bool], Callable[[Column], bool]]] = {
        "count": (suspects.is_count, suspects.may_be_count),
        "entry": (suspects.is_entry, suspects.may_be_entry),
        "status": (lambda column: suspects.is_status(column, columns), suspects.may_be_status),
    }
    for flag, (is_sure, _) in tests.items():
        sure = [column for column in free if is_sure(column)]
        if flag == "status" and (flag in given or len(sure) > 1):
            sure = [column for column in sure if column.codes]
        if sure and (flag in given or len(sure) > 1 or (flag == "status" and "start" in given)):
            raise _doubt(flag, sure[-1], given.get(flag, sure[0]), given)
        if sure:
            give(flag, sure[0])
    for flag, (_, is_likely) in tests.items():
        likely = [
            column for column in free if flag not in given and is_likely(column) and not suspects.is_label(column)
        ]
        if flag == "status" and len(likely) == 1 and several(options.failed) and "start" not in given:
            give(flag, likely[0])
        elif likely:
            raise _doubt(flag, likely[0], likely[0], given)
    if "status" not in given and (several(options.failed) or options.censored_side):
        raise DataError(f"--failed and --censored-side need a status. Pass --status with one of {names_of(columns)}.")
    if "status" in given and options.status is None:
        _check_owner(given["status"], given["column"], [*free, *predictors], columns, options)
    for column in () if export else free:
        _check_unused(column, given.get("column"))
    return Roles(given, free, ignored, export)


def _check_unused(column: Column, value: Column | None) -> None:
    name = quote(column.name)
    if suspects.may_be_batch(column):
        raise DataError(
            f"It looks as if {column} puts the values in batches, and limits that overlook those are too narrow. Pass "
            f"--batch {name} to allow for them, or --ignore {name} if the values are independent."
        )
    if size := suspects.size_of_counts(column, value):
        raise DataError(
            f"It looks as if {column} gives each count its {size}, and limits that overlook it are wrong. Use untwist "
            f"regress with --{size} {name}, or pass --ignore {name} if the values don't depend on it."
        )


def _check_owner(status: Column, value: Column, others: list[Column], columns: list[Column], options: Options) -> None:
    """A failure belongs to the whole row, but a laboratory's remark to one result, and maybe not to this one."""
    is_remark = suspects.remarks(status) or options.censored_side == "left" or named_side(status, value) == LEFT
    if not is_remark or suspects.owner(status, columns) is value:
        return
    rivals = [column for column in _measurements(others, columns) if not column.is_named(names.ABOUT_A_RESULT)]
    if names.RESULT.search(names.without_unit(value.header)):  # the one result, beside its depth or its pH
        rivals = [column for column in rivals if "result" in column.words or column.is_named(names.CONCENTRATION)]
    if rivals:
        raise DataError(
            f"The remarks in {status} may belong to {value} or to {names_of(rivals)}. Pass --status "
            f"{quote(status.name)} if they belong to {quote(value.name)}, or --ignore {quote(status.name)} if not."
        )


def _doubt(flag: str, column: Column, rival: Column, given: dict[str, Column]) -> DataError:
    name = quote(column.name)
    role = {"status": "a status", "count": "a count of units", "entry": "the age at which watching began"}[flag]
    if rival is not column:
        return DataError(
            f"Both {rival} and {column} look like {role}. Pass --{flag} for one and --ignore for the other."
        )
    if flag == "status" and "start" in given:
        return DataError(
            f"The file has a start, an end and {role} in {column}. If units were watched from the start until the "
            f"end, pass --entry {quote(given['start'].name)} --column {quote(given['end'].name)}. "
            f"If each value lies between the two, pass --ignore {name}."
        )
    use = f"--{flag} {name}" + (" --failed CODE" if flag == "status" else "")
    return DataError(f"It looks as if {column} may be {role}. Pass {use} if it is, or --ignore {name} if not.")


def _interval(free: list[Column]) -> dict[str, Column]:
    """The start and end columns, where the file has such a pair and no other values."""
    usable = [column for column in free if column.is_meant_numeric or not column.codes]
    for first, last in ((names.START, names.END), (names.LOW, names.HIGH)):
        starts, ends = ([column for column in usable if column.is_named(name)] for name in (first, last))
        if len(starts) == len(ends) == 1:
            rivals = [column for column in _measurements(free, free) if column not in starts + ends]
            # Low and High may be two temperatures. An open end shows that they are one interval.
            has_open_end = any(is_missing(x) or "inf" in x.lower() for end in starts + ends for x in end.distinct)
            if has_open_end or (first is names.START and not rivals):
                return {"start": starts[0], "end": ends[0]}
            raise DataError(
                f"Pass --start {quote(starts[0].name)} --end {quote(ends[0].name)} if each value lies between "
                f"those columns, or --column with one of {names_of(starts + ends + rivals)}."
            )
    return {}


def _measurements(free: list[Column], columns: list[Column]) -> list[Column]:
    """The columns of numbers that have no other evident role."""
    return [
        column
        for column in free
        if (column.is_meant_numeric or (not column.codes and column.is_named(names.TIME)))
        and not suspects.is_label(column)
        and not suspects.is_status(column, columns)
        and not suspects.is_count(column)
        and not suspects.is_entry(column)
    ]


def _value(free: list[Column], columns: list[Column], has_roles: bool) -> Column:
    found = _measurements(free, columns)
    if len(found) > 1:
        # A likely status or count gets a question of its own, which names the right flag.
        doubtful = (suspects.may_be_status, suspects.may_be_count, suspects.may_be_entry)
        found = [column for column in found if not any(test(column) for test in doubtful)] or found
    if len(found) == 2 and found[0].is_row_number and not found[1].is_whole and not found[0].is_named(names.TIME):
        found = found[1:]
    numeric = [column for column in free if column.is_meant_numeric or column.is_true_or_false]
    if not found:  # counts or outcomes are themselves the data when nothing else is
        found = [column for column in numeric if not suspects.is_label(column)] or free
        if has_roles and len(numeric) > 1:
            found = numeric
        elif any(other.is_named(names.MEASURE) for other in free if other not in found):
            found = free
    elif len(numeric) == len(free) == 2 and _may_be_tally(*numeric):
        found = numeric
    if len(found) != 1:
        raise DataError(
            f"It is not clear which column holds the values. Pass --column with one of {names_of(found or columns)}."
        )
    return found[0]


def _may_be_tally(first: Column, second: Column) -> bool:
    """Whether 0, 1, 2... or week 1, 2, 3... could as well be values with counts as rows that hold counts."""
    if not (first.is_row_number and second.is_whole):
        return False
    by_period = first.is_named(names.PERIOD) and suspects.is_count(second)
    return by_period or (not second.header and first.cells[0] == "0")

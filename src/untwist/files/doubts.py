"""Signs that the rows are not all data, not all alike, or not independent. Each is a question."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from untwist.arrays import Array
from untwist.errors import Answer, Question
from untwist.files import names
from untwist.files.cells import is_missing
from untwist.files.column import Column
from untwist.files.options import Purpose
from untwist.files.roles import no_role
from untwist.files.totals import is_summary
from untwist.files.wording import listing, rows_named

_MOST_OFFERED, _MOST_UNLIKE = 6, 6


def check_labels(columns: Sequence[Column], rows: Array) -> None:
    """A total or a specification among the data has a label that is unlike the others."""
    for column in (
        x for x in columns if len(x.distinct) > 1 and not x.is_all_numbers and not x.is_named(names.ANALYTE)
    ):
        usual = sorted(column.distinct.values())[len(column.distinct) // 2]
        unlike = [
            x
            for x, count in column.distinct.items()
            if is_summary(x) and (count == 1 or count < usual or "sub" in x.casefold())
        ]
        wordy = [cell for cell in column.distinct if not is_missing(cell) and not any(map(str.isdigit, cell))]
        numbered = (column.position == 1 or column.is_named(names.ID)) and len(column.patterns) <= len(wordy) + 1
        if (
            numbered
            and usual == 1
            and len(wordy) <= _MOST_UNLIKE
            and len(column.glance) - len(wordy) > max(len(wordy), 2)
        ):
            unlike += wordy
        if unlike := list(dict.fromkeys(unlike)):
            places = [int(row) for row, cell in zip(rows, column.cells, strict=True) if cell in unlike]
            answers = [
                Answer("those rows are no data", {"where": [f"{column.name}!={cell}" for cell in unlike]}),
                no_role(column, "they are data like the rest"),
            ]
            doubt = f"In {column}, {listing(unlike)} ({rows_named(places)}) may label a summary or a specification."
            raise Question(doubt, answers, column.name)


def check_repeats(columns: Sequence[Column], by: Column | None, stacked: str | None, purpose: Purpose) -> None:
    """Limits that take the values of one batch, subject or machine as independent are too narrow."""
    for column in (x for x in columns if x.name == stacked or (x.is_named(names.BATCH) and len(x.glance) > 1)):
        groups = by.cells if by else [""] * len(column.cells)
        pairs = Counter(pair for pair in zip(groups, column.cells, strict=True) if not is_missing(pair[1]))
        answers = [no_role(column, "the rows are independent all the same")]
        if max(pairs.values()) > 1 and len(pairs) > len(set(groups)):
            apart = [Answer("each is to be analysed apart", {"by": column.name})] * (by is None)
            batches = [Answer("they are batches", {"batch": column.name})] * ("batch" in purpose.roles)
            random = [Answer("each has a random effect", {"random": [column.name]})] * ("random" in purpose.roles)
            answers = [*batches, *random, *apart, *answers]
        elif purpose.compared and len(pairs) > len(column.glance) and max(pairs.values()) == 1:
            answers.insert(0, Answer("it pairs the rows", {"paired": [column.name]}))
        else:
            continue
        doubt = f"Several rows share a label in {column}, and limits that take them as independent may be wrong."
        raise Question(doubt, answers, column.name)


def check_sizes(columns: Sequence[Column], value: Column, size: str) -> None:
    for column in (x for x in columns if value.is_whole and x.is_numeric and len(x.codes) > 1):
        for kind in (size or kind for kind, pattern in names.SIZES.items() if column.is_named(pattern)):
            answers = [Answer("it does", {kind: column.name}), no_role(column, "the values don't depend on it")]
            doubt = f"It looks as if {column} gives each count its {kind}, which needs untwist regress --{kind}."
            raise Question(doubt, answers, column.name)


def mixed(column: Column, chosen: Array) -> list[str]:
    """Its labels among these rows, if they differ in more than letter case."""
    kinds = {column.cells[i].casefold(): column.cells[i] for i in chosen.tolist() if column.cells[i]}
    return list(kinds.values()) if len(kinds) > 1 else []


def check_unmixed(column: Column, chosen: Array, grouped: bool, selectable: bool = True) -> None:
    if kinds := mixed(column, chosen):
        spellings = {kind: [x for x in column.distinct if x.casefold() == kind.casefold()] for kind in kinds}
        answers = [
            Answer(f"only {listing([kind])} is wanted", {"where": [f"{column.name}={each}" for each in own]})
            for kind, own in list(spellings.items())[: _MOST_OFFERED * selectable]
        ]
        answers += [Answer("each is to be analysed apart", {"by": column.name})] * (not grouped)
        raise Question(
            f"The rows mix {listing(kinds)} in {column}.", [*answers, no_role(column, "they are alike")], column.name
        )


def holds_units(column: Column) -> bool:
    """Under the name unit, A and B are more likely two machines."""
    units = [cell for cell in column.glance if names.is_unit(cell)]
    return column.is_named(names.UNIT) and len(units) > 1 and any(len(cell) > 1 for cell in units)

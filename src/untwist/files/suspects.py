"""What a column looks like, from its name and its cells together."""

from __future__ import annotations

import re
from collections.abc import Sequence

from untwist.files import names
from untwist.files.cells import code_of
from untwist.files.column import Column
from untwist.files.status import BINARY, LABORATORY, OBSERVED, RIGHT, is_sign, meaning_of

_SURVIVAL = re.compile(
    r"censored|suspen(?:ded|sion)|still running|not failed|no failure|did not fail|run-?out|survived", re.IGNORECASE
)
_NON_DETECT = re.compile(
    r"non-?detect|not detected|(?:below|less than|<) ?(?:the )?(?:detect|report|quanti|lo[dq]\b|m?dl\b|rl\b)|^uj?$",
    re.IGNORECASE,
)
_MOSTLY = 0.7  # the share of F, S and C that makes a column more likely a status than a grade


def says_survivor(code: str) -> bool:
    """In a word: one or two letters could be anything."""
    return bool(_SURVIVAL.fullmatch(code)) or (len(code) > 2 and meaning_of(code) == RIGHT)


def is_label(column: Column) -> bool:
    """Whether it names or groups the rows."""
    if not column.is_whole:
        return not column.is_numeric and column.is_named(names.LABEL)
    if column.is_named(names.YEAR) and all(len(code) == 4 for code in column.codes):
        return True
    if column.is_row_number and column.words in ("", "n", "num", "number"):
        return column.position == 1 or bool(column.words)
    grouping = column.is_named(names.GROUPING) and len(column.words.split()) == 1 and column.words != "units"
    return grouping or column.is_named(names.LABEL)


def is_status(column: Column, neighbours: Sequence[Column]) -> bool:
    """Whether the name, or codes that mean nothing else, make it a status."""
    few_codes = not column.is_meant_numeric or column.codes <= {"-1", "0", "1", "2"}
    if column.words.startswith("d ") and any(column.words[2:] == other.words for other in neighbours):
        return few_codes
    describes = any(column.is_named(pattern) for pattern in (names.TIME, names.ABOUT_AN_EVENT))
    if column.is_named(names.STATUS) and (few_codes or (column.is_whole and not describes)):
        return "date" not in column.words.split()
    if column.is_named(names.EVENT) and few_codes and (column.codes or not describes):
        return not describes or all(code in BINARY or meaning_of(code) for code in column.codes)
    if column.is_named(names.QUALIFIER) and column.codes & {"u", "uj"}:
        return all(code in LABORATORY or is_sign(code) for code in column.codes)
    meanings = set(map(meaning_of, column.codes))
    if not meanings or None in meanings or column.is_named(names.GROUPING) or column.is_named(names.ANALYTE):
        return False
    spelt_out = any(len(code) > 2 or is_sign(code) for code in column.codes)
    return spelt_out or (meanings > {OBSERVED} and "f" in column.codes)


def may_be_status(column: Column) -> bool:
    """Whether the cells alone could be a status, under a name that says nothing."""
    if _only_describes(column):
        return False
    codes = column.codes
    if len(codes) > 1 and (codes <= BINARY.keys() or codes == {"1", "2"}):
        return True
    if column.is_numeric:
        return not column.header and codes == {"0"}
    lettered = sum(column.distinct[cell] for cell in column.glance if code_of(cell) in ("f", "s", "c"))
    if "f" in codes and len(codes) > 1 and lettered > _MOSTLY * len(column.cells):
        return True
    if not column.header and (codes in ({"s"}, {"c"}) or any("*" in cell for cell in column.distinct if len(cell) < 2)):
        return True
    return "+" in codes or bool(remarks(column)) or any(map(_SURVIVAL.search, column.distinct))


def _only_describes(column: Column) -> bool:
    return column.is_named(names.GROUPING) or column.is_named(names.ANALYTE) or is_label(column)


def remarks(column: Column) -> set[str]:
    """The cells that say of some result that it is only a limit."""
    if column.is_numeric or _only_describes(column):
        return set()
    return {cell for cell in column.distinct if cell != "+" and (is_sign(cell.casefold()) or _NON_DETECT.search(cell))}


def splits_by_status(column: Column, neighbours: Sequence[Column]) -> bool:
    """Whether its groups would part the censored from the rest. A name alone, as in State, doesn't show that."""
    codes = column.codes
    if column.is_named(names.ANALYTE) or codes <= {"left", "right", "l", "r"}:
        return False
    known = all(code in BINARY or code in LABORATORY or code in ("-1", "2") or meaning_of(code) for code in codes)
    if column.key == "peakcd" or (known and is_status(column, neighbours)):
        return True
    if column.is_named(names.FAILURE_MODE) and codes & {"none", "s", "0"}:
        return True
    sided = {code for code in codes - {"left", "right", "nd"} if len(code) > 2 or is_sign(code)}  # ND is a state
    return any(_SURVIVAL.fullmatch(code) or meaning_of(code) not in (None, OBSERVED) for code in sided)


def owner(status: Column, columns: Sequence[Column]) -> Column | None:
    """The column of numbers that a status is named after: Lead for D_Lead, or for Lead qualifier."""
    subject = names.subject(status.header)
    if subject in ("", status.words):
        return None
    named = [other for other in columns if subject in (other.words, names.without_unit(other.header))]
    owners = [other for other in named if other is not status and other.is_meant_numeric and not is_label(other)]
    return owners[0] if len(owners) == 1 else None


def is_count(column: Column) -> bool:
    fractions = sum(not code.isdecimal() for code in column.codes)
    is_measured = column.words in ("frequency", "freq", "quantity") and 2 * fractions > len(column.codes)
    return column.is_named(names.COUNT) and not (is_measured and column.is_numeric)


def may_be_count(column: Column) -> bool:
    return column.is_named(names.PERHAPS_COUNT) and column.is_whole and not column.is_named(names.TIME)


def is_entry(column: Column) -> bool:
    return column.is_named(names.ENTRY) and column.is_numeric and not column.is_row_number


def may_be_entry(column: Column) -> bool:
    return column.is_named(names.PERHAPS_ENTRY) and column.is_numeric


def size_of_counts(column: Column, value: Column | None) -> str | None:
    """Whether it may be the exposure or the trials of the values, and differs between them."""
    if value is None or not (value.is_whole and column.is_numeric and len(column.codes) > 1):
        return None
    return next((kind for kind, pattern in names.SIZES.items() if column.is_named(pattern)), None)


def may_be_batch(column: Column) -> bool:
    """Whether its name says so, and it puts the rows into some groups but not each into its own."""
    return column.is_named(names.BATCH) and 1 < len(column.distinct) < len(column.cells) and bool(column.codes)

"""A column of cells, and what its contents suggest."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError, flag
from untwist.files import names
from untwist.files.cells import TRUTHS, code_of, is_date, is_duration, is_missing, is_number, is_spoilt_number
from untwist.files.wording import listing, quote
from untwist.sample.columns import refuse_rows
from untwist.sample.lives import words

_GLANCE = 1000  # different cells that are enough to judge a column by


@dataclass(eq=False)
class Column:
    header: str
    position: int
    cells: Sequence[str]

    @property
    def name(self) -> str:
        return self.header or f"column {self.position}"

    def __str__(self) -> str:
        return f"column {quote(self.header)}" if self.header else self.name

    @cached_property
    def words(self) -> str:
        return words(self.header)

    @property
    def key(self) -> str:
        """The name, however a program has respelt it."""
        return self.words.replace(" ", "")

    def is_named(self, pattern: re.Pattern[str]) -> bool:
        return pattern.fullmatch(self.words) is not None

    @cached_property
    def distinct(self) -> Counter[str]:
        return Counter(self.cells)

    @cached_property
    def glance(self) -> list[str]:
        """Enough of the different cells that hold something to judge the column by."""
        different = list(self.distinct)
        return [cell for cell in different[:: 1 + len(different) // _GLANCE] if not is_missing(cell)]

    @cached_property
    def codes(self) -> set[str]:
        return set(map(code_of, self.glance))

    @cached_property
    def is_numeric(self) -> bool:
        """Whether at least half of what is filled in is numbers."""
        numbers = sum(self.distinct[cell] for cell in self.glance if is_number(cell))
        return numbers > 0 and 2 * numbers >= sum(self.distinct[cell] for cell in self.glance)

    @property
    def is_meant_numeric(self) -> bool:
        """Numbers, or numbers spoilt in a way that the user should hear of."""
        meant = [cell for cell in self.glance if is_number(cell) or is_spoilt_number(cell)]
        has_digits = any(character.isdigit() for cell in meant for character in cell)
        return self.is_numeric or (has_digits and 2 * len(meant) >= len(self.glance))

    @property
    def is_true_or_false(self) -> bool:
        return bool(self.codes) and self.codes <= TRUTHS.keys()

    @property
    def is_whole(self) -> bool:
        """Whether the numbers in it are whole and not negative."""
        return self.is_numeric and all(code.isdecimal() for code in self.codes if is_number(code))

    @cached_property
    def is_all_numbers(self) -> bool:
        return all(is_missing(cell) or is_number(cell) for cell in self.distinct)

    @property
    def is_dated(self) -> bool:
        return 2 * sum(map(is_date, self.glance)) > len(self.glance)

    @property
    def is_duration(self) -> bool:
        return 2 * sum(map(is_duration, self.glance)) > len(self.glance)

    @property
    def is_label(self) -> bool:
        """Whether it names or numbers the rows."""
        if not self.is_whole:
            return not self.is_numeric and self.is_named(names.ID)
        if self.words in ("year", "yr", "jahr", "water year") and all(len(code) == 4 for code in self.codes):
            return True
        if self.is_row_number and self.words in ("", "n", "num", "number"):
            return self.position == 1 or bool(self.words)
        return self.is_named(names.ID)

    @property
    def is_count(self) -> bool:
        """A frequency or a quantity may also be a measurement."""
        whole = 2 * sum(map(str.isdecimal, self.codes)) >= len(self.codes)
        return self.is_named(names.COUNT) and (whole or self.words not in ("frequency", "freq", "quantity"))

    @cached_property
    def patterns(self) -> set[str]:
        """Of its labels, which are the same but for their digits, as MW-1 and MW-2 are, or are single letters."""
        return {re.sub(r"\d+", "0", cell) if len(cell) > 1 or cell.isdigit() else "" for cell in self.glance}

    @cached_property
    def missing(self) -> Array:
        marks = set(filter(is_missing, self.distinct))
        return np.array([cell in marks for cell in self.cells]) if marks else np.zeros(len(self.cells), dtype=bool)

    @property
    def filled(self) -> int:
        return int((~self.missing).sum())

    def refuse_missing(self, rows: Array, among: Array) -> None:
        remedy = "is a missing value. Fill it in or remove the row."
        refuse_rows(self.missing[among], rows[among], lambda i: f"in {self}, {quote(self.cells[among[i]])} {remedy}")

    @cached_property
    def twins(self) -> list[str]:
        """Labels that differ from another only in letter case."""
        spellings = Counter(cell.casefold() for cell in self.distinct)
        return sorted(
            (cell for cell in self.distinct if spellings[cell.casefold()] > 1 and not is_missing(cell)),
            key=str.casefold,
        )

    @property
    def spelling_notes(self) -> list[str]:
        note = f"In {self}, took {listing(self.twins)} as different labels. If they are not, spell them alike."
        return [note] if self.twins else []

    def check_spelling(self) -> None:
        """For labels that the results don't list, so that a split one would go unseen."""
        if self.twins:
            raise DataError(
                f"In {self}, {listing(self.twins)} differ only in letter case. Spell them alike if they are the same, "
                "and otherwise rename them."
            )

    @cached_property
    def is_row_number(self) -> bool:
        first = code_of(self.cells[0])
        return (
            len(self.cells) > 1
            and first in ("0", "1")
            and all(cell == str(i) or code_of(cell) == str(i) for i, cell in enumerate(self.cells, int(first)))
        )


def find(columns: Sequence[Column], name: str | int, option: str | None = None) -> Column:
    """The column with this name, in any letter case, or else at this position."""
    wanted = unicodedata.normalize("NFC", str(name).strip())
    for matches in (
        [column for column in columns if column.name == wanted],
        [column for column in columns if column.name.casefold() == wanted.casefold()],
        [column for column in columns if column.words and column.words == words(wanted)],
        [column for column in columns if str(column.position) == wanted],
    ):
        if len(matches) == 1:
            return matches[0]
        if matches:
            positions = listing(column.position for column in matches)
            raise DataError(f"Columns {positions} are all named {quote(wanted)}. Give the position, or rename them.")
    remedy = f"Pass {flag(option)} with" if option else "Use"
    raise DataError(f"There is no column {quote(wanted)}. {remedy} one of {names_of(columns)}.")


def names_of(columns: Sequence[Column]) -> str:
    return listing(column.name for column in columns)

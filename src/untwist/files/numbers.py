"""A column's cells as numbers: its decimal mark, its thousands and its censoring marks."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from untwist.arrays import Array
from untwist.errors import Answer, DataError, Question
from untwist.files.cells import DURATION, HOURS, SPACES, TRUTHS, Stored, is_missing, is_number, narrow, without_letters
from untwist.files.column import Column
from untwist.files.sheet import Sheet
from untwist.files.wording import listing, quote
from untwist.sample import parse_cell
from untwist.sample.columns import refuse_rows
from untwist.sample.outcomes import counted_word, gist

_MARK_NAMES = {".": "point", ",": "comma"}
_PLAIN = {mark: re.compile(rf"-?[0-9]{{1,99}}(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]{{1,2}})?") for mark in ".,"}
_WRITTEN = {
    mark: re.compile(rf"[^\d.,]*(?:[1-9]\d{{0,2}}(?:[{other}{SPACES}]\d{{3}})+|\d*)(?:[{mark}]\d*)?(?:[eE].*)?\s*\+?")
    for mark, other in (".,", ",.")
}
_EITHER_WAY = re.compile(r"[^\d.,]*[1-9]\d{0,2}([.,])\d{3}\s*\+?")
_PLAIN_DIGITS = re.compile(r"[0-9.,]*")
_UNSURE = "may have a decimal mark or a thousands separator."
_VOTES = 100  # cells that are enough to settle the decimal mark
_SEPARATED = re.compile(rf"[,{SPACES}]")
_OPEN_END = re.compile(r"|\*|[-.]|na|[-+−]?(?:inf|infinity|∞)", re.IGNORECASE)


@dataclass
class Numbers:
    """The ends of each cell. A bad cell waits here, so that it stops only the group that it is in."""

    low: Array
    high: Array
    problems: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def refuse_problems(problems: dict[int, str], chosen: Array, rows: Array) -> None:
    """Raise for the first of the chosen rows that has a problem."""
    if problems:
        bad = np.array([index in problems for index in chosen.tolist()])
        try:
            refuse_rows(bad, rows[chosen], lambda i: problems[int(chosen[i])])
        except DataError as error:
            if _UNSURE not in str(error):
                raise
            answers = [Answer(f"the decimal mark is a {name}", {"decimal": mark}) for mark, name in _MARK_NAMES.items()]
            raise Question(str(error), answers) from None


def as_outcomes(column: Column, success: str | None) -> tuple[Column, str, list[str]]:
    """Two words as 1 and 0, with the word that is 1 and a note."""
    if success is None and (
        column.is_meant_numeric or column.is_true_or_false or column.is_duration or not column.glance
    ):
        return column, "", []
    if (word := counted_word(column.glance, success)) is None:
        if len(column.codes) > 3 or any(map(str.isdigit, "".join(column.glance))):
            return column, "", []
        answers = [Answer(f"{quote(code)} counts as 1", {"success": code}) for code in sorted(column.codes)]
        doubt = f"The values in {column} are words: {listing(column.glance)}. Outcomes must be two words."
        raise Question(doubt, answers * (len(answers) < 3), column.name)
    cells = [cell if is_missing(cell) else str(int(gist(cell) == word)) for cell in column.cells]
    return replace(column, cells=cells), word, [f"In {column}, took {quote(word)} as 1, and the other outcome as 0."]


def with_unit(column: Column, unit: str | None) -> tuple[Column, str, list[str]]:
    """Durations such as 30:15:00 as numbers, with a name that has their unit and a note."""
    if not column.is_duration:
        if unit:
            raise DataError(f"--unit is for dates and durations, and {column} holds neither. Leave it out.")
        return column, column.header, []

    def number(found: re.Match[str]) -> str:
        hours = int(found[1]) + int(found[2]) / 60 + float(found[3]) / 3600
        return Stored(f"{hours / HOURS[unit or 'hours']!r}{found[4]}")

    cells = [number(found) if (found := DURATION.fullmatch(cell)) else cell for cell in column.cells]
    note = f"Took the durations in {column} as {unit or 'hours'}."
    return replace(column, cells=cells), f"{column.header} ({unit or 'hours'})".strip(), [note]


def observations(column: Column, sheet: Sheet, open_ends: bool = False) -> Numbers:
    """Numbers that may carry censoring marks. With `open_ends`, a blank or * is NaN and no fault."""
    if column.is_true_or_false:
        column = Column(column.header, column.position, [str(TRUTHS.get(x.casefold(), x)) for x in column.cells])
        return Numbers(*_ends(column, ".", open_ends), [f"In {column}, took true or yes as 1 and false or no as 0."])
    lettered = [cell for cell in column.distinct if not _PLAIN_DIGITS.fullmatch(cell) and without_letters(cell) != cell]
    taken = [f"In {column}, took {quote(cell)} as {without_letters(cell)}, and so on." for cell in lettered[:1]]
    if lettered:
        column = Column(column.header, column.position, list(map(without_letters, column.cells)))
    mark, notes = _decimal_mark(column, sheet)
    return Numbers(*_ends(column, mark, open_ends), taken + notes)


def plain_numbers(column: Column, sheet: Sheet, open_ends: bool = False) -> Numbers:
    """Numbers among which a censoring mark is a fault."""
    numbers = observations(column, sheet, open_ends)
    for index in np.flatnonzero(numbers.low < numbers.high).tolist():
        numbers.problems[index] = f"{quote(column.cells[index])} in {column} can't be censored. Write a plain number."
    return numbers


def _ends(column: Column, mark: str | None, open_ends: bool) -> tuple[Array, Array, dict[int, str]]:
    is_plain = _PLAIN[mark].fullmatch if mark else re.compile(r"[0-9]{1,99}").fullmatch
    low = np.array([float(cell.replace(",", ".")) if is_plain(cell) else math.nan for cell in column.cells])
    high = low.copy()
    problems: dict[int, str] = {}
    messages: dict[str, str] = {}
    for index in np.flatnonzero(np.isnan(low)).tolist():
        cell = column.cells[index]
        if cell in messages:
            problems[index] = messages[cell]
        elif not (open_ends and _OPEN_END.fullmatch(cell)):
            try:
                low[index], high[index] = parse_cell(_in_plain_notation(cell, mark))
            except DataError as error:
                problems[index] = messages[cell] = f"in {column}, {error}"
    return low, high, problems


def _in_plain_notation(cell: str, mark: str | None) -> str:
    if not cell:
        raise DataError("the cell is blank. Fill it in or remove the row.")
    if is_missing(cell):
        raise DataError(f"{quote(cell)} is a missing value or an error. Correct it or remove the row.")
    if mark == "." and cell.isascii() and not _SEPARATED.search(cell):
        return cell
    cell = narrow(cell)
    if isinstance(cell, Stored) or not is_number(cell):
        return cell
    if cell[0] in "([":
        return cell.replace(",", ".") if ";" in cell else cell
    if mark is None and _EITHER_WAY.fullmatch(cell):
        raise DataError(f"{quote(cell)} {_UNSURE}")
    mark = mark or _shown_mark([cell]) or "."
    if not _WRITTEN[mark].fullmatch(cell):
        raise DataError(
            f"{quote(cell)} is not a number with a decimal {_MARK_NAMES[mark]}. Correct it, or check --decimal."
        )
    return re.sub(rf"[{SPACES}{'.,'.replace(mark, '')}]", "", cell).replace(",", ".")


def _shown_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of most of the cells that can be read only one way."""
    votes = dict.fromkeys(".,", 0)
    for cell in cells:
        if ("." in cell or "," in cell) and not isinstance(cell, Stored) and is_number(cell):
            fits = [mark for mark in votes if _WRITTEN[mark].fullmatch(without_letters(cell))]
            if len(fits) == 1:
                votes[fits[0]] += 1
                if votes[fits[0]] == _VOTES:
                    break
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _decimal_mark(column: Column, sheet: Sheet) -> tuple[str | None, list[str]]:
    """The column's decimal mark, or None if nothing settles it, and a note where it was a judgement."""
    if mark := sheet.decimal or _shown_mark(column.distinct):
        return mark, [f"Read {column} with a decimal comma."] if mark == "," else []
    unsure = [cell for cell in column.distinct if not isinstance(cell, Stored) and _EITHER_WAY.fullmatch(cell)]
    if not unsure:
        return None, []
    written = {mark for mark in ".," if any(mark in cell for cell in unsure)}
    elsewhere = {_shown_mark(other.glance) for other in sheet.columns if other.is_numeric} - {None}
    if len(elsewhere) == 1:
        mark = elsewhere.pop()
    elif written == {"."} and sheet.separator == ",":
        return ".", []
    elif written == {","} and sheet.separator == ";":
        mark = ","
    elif written == {"."} and sheet.separator != ";" and len(unsure) == sum(map(is_number, column.distinct)):
        mark = "."  # three decimals throughout is how an instrument writes
    if mark is None:
        return None, []
    other = ".,".replace(mark, "")
    return mark, [
        f"Read {quote(unsure[0])} with a decimal {_MARK_NAMES[mark]}. If that is wrong, pass --decimal {other}"
    ]

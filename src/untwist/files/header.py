"""Where the title ends, which row names the columns, and where the data begin.

A row is skipped only on evidence that it is no data. One in doubt stays in the table, where its cells are refused.
"""

from __future__ import annotations

import re
from itertools import pairwise

from untwist.errors import Answer, Question
from untwist.files.cells import TRUTHS, is_missing, is_number, is_spoilt_number
from untwist.files.names import ID, is_familiar, is_unit
from untwist.files.wording import quote
from untwist.sample.lives import words
from untwist.sample.outcomes import counted_word

Row = list[str]

_ROWS_COMPARED = 20  # enough rows of data to show which columns hold numbers
_RULE = re.compile(r":?[-=_]{3,}:?")
_RDB_FORMAT = re.compile(r"\d+[sdn]", re.IGNORECASE)  # the USGS gives each column's width and type, as in 15s
_MISTYPED = re.compile(r"\W*\d(?!.*[^\W\d]{3}).{0,40}")  # starts like a number and holds no word
_EXCUSE = re.compile(r"\W*(?:(?:no|not|did not|still) \w+|(?:below|above) .*limit|censored|suspended)\W*", re.I)


def filled(row: Row) -> list[str]:
    return [cell for cell in row if cell]


def locate(rows: list[Row], numbers: list[int]) -> tuple[int | None, int]:
    """Among the first rows that aren't empty, the index of the header, if there is one, and of the first data."""
    with_numbers = [index for index, row in enumerate(rows) if _has_number(row)]
    if not with_numbers:
        return _among_words(rows, numbers)
    top, *later = with_numbers
    unnamed = all(len(filled(row)) < 2 for row in rows[:top])
    if later and unnamed and _has_numbers_for_names(rows[top], [rows[i] for i in later], numbers[top]):
        return top, top + 1
    first = _past_details(rows, numbers, with_numbers)
    body = _Body([rows[index] for index in with_numbers if index >= first])
    above = range(max((index + 1 for index in with_numbers if index < first), default=0), first)
    set_off = {index for index in above if numbers[index + 1] > numbers[index] + 1}  # an empty row follows
    ranks: dict[int, tuple[bool, int, bool]] = {}
    after_data = False
    for index in above:
        row = rows[index]
        if body.is_title(row) or (index - 1 in ranks.keys() - set_off and body.is_units(row)):
            continue
        if body.is_data(row):
            after_data = True
        elif body.is_familiar(row) or not after_data:
            # Over one column a title is as wide as a name. It shows by having several words and an empty row below.
            heading = index in set_off and index + 1 not in set_off and len(filled(row)) == 1 and " " in row[0]
            ranks[index] = body.is_familiar(row), body.columns_named(row), not heading
    if not ranks:
        doubtful = (i for i in above if body.is_data(rows[i]) or (i not in set_off and body.lacks_value(rows[i])))
        return None, next(doubtful, first)
    header = max(ranks, key=ranks.__getitem__)  # of equals the first, which leaves the others in the table
    return header, next((index for index in range(header + 1, first) if not body.is_units(rows[index])), first)


def _among_words(rows: list[Row], numbers: list[int]) -> tuple[int | None, int]:
    """With no numbers to go by, the header is the first row past any title, unless it is like those below."""

    def is_title(index: int) -> bool:
        set_off = numbers[index + 1] > numbers[index] + 1 and " " in rows[index][0]
        return len(filled(rows[index])) == 1 and (set_off or len(filled(rows[-1])) > 1)

    top = next((index for index in range(len(rows) - 1) if not is_title(index)), 0)
    columns = list(zip(*rows[top:], strict=False))
    alike = [column for column in columns if _is_outcome(*map(str.casefold, column))]
    if not alike:
        return top, top + 1
    spelt_alike = all(_case(cell) in map(_case, below) for cell, *below in alike)
    if spelt_alike and all(column in alike or _is_like(*column) for column in columns):
        return None, top
    raise _first_row(numbers[top], f"{quote(alike[0][0])} is like a name, and like the words below it")


def _first_row(number: int, why: str) -> Question:
    choices = {"it names the columns": "yes", "it is data": "no"}
    skipped = {"skip": number - 1} if number > 1 else {}
    answers = [Answer(words, skipped | {"header": each}) for words, each in choices.items()]
    return Question(f"Row {number} could be a header or data: {why}.", answers)


def _case(cell: str) -> tuple[bool, bool]:
    return cell.islower(), cell.isupper()


def _is_like(cell: str, *below: str) -> bool:
    """The same as one of the labels below but for its digits, as MW-1 and MW-2 are, or A above B."""
    in_sequence = len(cell) == 1 and cell.isascii() and below[:1] == (chr(ord(cell) + 1),)
    return in_sequence or re.sub(r"\d+", "0", cell) in {re.sub(r"\d+", "0", other) for other in below}


def _is_outcome(cell: str, *below: str) -> bool:
    return bool(cell and (cell in below or counted_word([cell, *below[-1:]]) or {cell, *below[-1:]} <= TRUTHS.keys()))


def later_header(rows: list[Row], headless: bool) -> int | None:
    """Among rows taken for data, the last that could name the columns of those below it."""
    for index in reversed(range(len(rows) - 1)):
        if _could_name(rows[index], rows[index + 1]):
            return index
    texts = _Body(rows[1:]).over_numbers(rows[0]) if headless and len(rows) > 1 else []
    return None if all(is_number(cell) or is_missing(cell) for cell in texts) else 0


class _Body:
    """The first rows that hold numbers, against which the rows above them are judged."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        first = rows[:_ROWS_COMPARED]
        self.numeric = {i for row in first for i, cell in enumerate(row) if is_number(cell)}
        used = [{i for i, cell in enumerate(row) if cell} for row in first]
        self.used, self.always_used = set.union(*used), set.intersection(*used)

    def over_numbers(self, row: Row) -> list[str]:
        return [cell for i, cell in enumerate(row) if cell and i in self.numeric]

    def over_texts(self, row: Row) -> dict[int, str]:
        return {i: cell for i, cell in enumerate(row) if cell and i not in self.numeric}

    def is_familiar(self, row: Row) -> bool:
        return any(map(is_familiar, self.over_numbers(row)))

    def columns_named(self, row: Row) -> int:
        """The first column doesn't count, since row labels often have no name."""
        return sum(bool(cell) for i, cell in enumerate(row) if i and i in self.numeric | self.always_used)

    def is_title(self, row: Row) -> bool:
        if row[0].startswith(("```", "sep=")) or all(map(_RULE.fullmatch, filled(row))):
            return True
        if [cell.endswith(":") for cell in filled(row)] == [True, False]:
            return True  # as in Operator:, Ann
        named = {i for i, cell in enumerate(row) if cell}
        if len(named) != 1 or len(self.used) == 1 or min(named) > min(self.used):
            return False
        return self.numeric != named or all(len(other) > len(row) for other in self.rows)

    def lacks_value(self, row: Row) -> bool:
        """A label with a blank beside it, which a title in a file with no header can't be told from."""
        return bool(self.over_texts(row).keys() & self.used) and len(row) > min(self.numeric)

    def is_units(self, row: Row) -> bool:
        texts = self.over_texts(row).values()
        if all(map(_RULE.fullmatch, filled(row))) or (texts and all(map(_RDB_FORMAT.fullmatch, filled(row)))):
            return True
        if len(filled(row)) > 1 and all(cell in "-–—" for cell in row):
            return True  # dashes right across are a rule, whereas one alone is a missing value
        cells = [cell for cell in self.over_numbers(row) if cell.strip("-–—()[]")]
        unlabelled = self.always_used - self.numeric and not texts  # then any word in brackets will do
        units = all(is_unit(cell) or (unlabelled and cell[0] + cell[-1] in ("()", "[]")) for cell in cells)
        return bool(cells) and units and all(cell[0] in "-–—([" for cell in texts)

    def is_data(self, row: Row) -> bool:
        """Whether a row with no number in it is data all the same, so that skipping it would lose a value."""
        cells = [cell for cell in self.over_numbers(row) if cell not in ("Na", "Nd")]  # sodium, and neodymium
        conditions = len(cells) > 1 and all(re.fullmatch(r"[\d.]+ ?°?[A-Za-z]+", cell) for cell in filled(row))
        if self.is_familiar(row) or conditions:  # such as 25C, 50C
            return False
        spoilt = [cell for cell in cells if is_missing(cell) or is_spoilt_number(cell) or _MISTYPED.fullmatch(cell)]
        if spoilt and 2 * len(spoilt) >= len(cells):  # among many names, one may be inf or nA
            return True
        if cells and all(map(_EXCUSE.fullmatch, cells)):
            return True
        texts = self.over_texts(row).items() if len(set(cells)) < 3 else ()  # so many words are no excuses
        return any(_is_like(cell, *(below[i] for below in self.rows if i < len(below))) for i, cell in texts)


def _has_number(row: Row) -> bool:
    return any(map(is_number, row)) and not re.match(r"#\s", row[0])


def _could_name(row: Row, below: Row) -> bool:
    if _has_number(row) or not _has_number(below):
        return False
    body = _Body([below])
    return bool(body.over_numbers(row)) and not body.is_data(row)


def _has_numbers_for_names(row: Row, below: list[Row], number: int) -> bool:
    """A header such as Part, 1, 2, 3 or Sample, 2019, 2020: words, and then numbers that rise."""
    count = next(i for i, cell in enumerate(row) if is_number(cell))
    texts, heads = (
        row[:count],
        [int(cell) if cell.isdecimal() and len(cell) < 9 else -1 for cell in filled(row[count:])],
    )
    if not (any(texts) and len(heads) > 1 and all(0 <= a < b for a, b in pairwise(heads))):
        return False
    body = _Body(below)
    if body.is_data(texts):
        return False
    if body.over_numbers(texts) or any(ID.fullmatch(words(cell)) for cell in texts):
        return True
    if len({b - a for a, b in pairwise(heads)}) == 1 and (len(heads) > 2 or heads[1] - heads[0] == 1):
        raise _first_row(number, "its numbers rise in even steps")
    return False


def _past_details(rows: list[Row], numbers: list[int], with_numbers: list[int]) -> int:
    """The first row of data, past details such as 'Lot, 5' that stand above a header and are unlike its table."""
    details: list[Row] = []
    for index in with_numbers:
        names, row = rows[index - 1], rows[index]
        if details and _could_name(names, row):
            body, earlier = _Body([row]), rows[: index - 1]
            narrower = all(len(filled(other)) < len(filled(names)) for other in earlier)
            unlike = is_number(row[0]) or all(filled(detail)[0].endswith(":") for detail in details)
            under_names = any(not _has_number(other) and _Body(details).is_familiar(other) for other in earlier)
            set_off = numbers[index - 1] > numbers[index - 2] + 1 and numbers[index] == numbers[index - 1] + 1
            signs = narrower + unlike + body.is_familiar(names) + (narrower and set_off)
            if signs > 1 and not under_names:  # data can show any one sign by chance
                return index
        if is_number(filled(row)[0]) or len(filled(row)) > 2:
            break
        details.append(row)
    return with_numbers[0]

"""Rows that summarise the data, and must not be taken for more of it."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.files.cells import is_number
from untwist.files.column import Column
from untwist.files.names import ANALYTE
from untwist.sample.lives import words

_SUMMARY = re.compile(
    r"(?:(?:grand |sub-?)?totals?|sum|summe|gesamt\w*|insgesamt|somme|mean|average|avg|mittelwert|moyenne|median|"
    r"std?\.? ?dev\w*|standard deviation|variance|[Σ∑])\s*[:=]?",
    re.IGNORECASE,
)
_FIRST_CELL = re.compile(r"(?:totals?|sum|mean|average)\b.{1,40}|.{1,40} (?:sub)?total:?", re.IGNORECASE)
_BESIDE_A_SUMMARY = re.compile(r"(?:min|max|minimum|maximum|n|count|sd|std|range|overall|all)\s*[:=]?", re.IGNORECASE)
_NO_DATA = re.compile(r"(?:overall|pooled|combined|summary)\b.{0,30}|nominal|target|[ul][sc]l|spec\.?|tolerance", re.I)
_FOOTNOTE = re.compile(r"```|#\s|(?:notes?|source|quelle|exported|generated)\b", re.IGNORECASE)


_LONGEST_FOOTER = 50
_ROWS_RECALLED = 1000  # a category that is in use comes round within this many rows


def footer_length(header: list[str], rows: list[list[str]], numbers: list[int]) -> int:
    """How many of the last rows are totals or footnotes."""
    analytes = {i for i, name in enumerate(header) if ANALYTE.fullmatch(words(name))}  # as in Total phosphorus
    length = certain = unsure = 0
    while length < min(len(rows) - 1, _LONGEST_FOOTER):
        row = rows[-1 - length]
        cells = [cell for cell in row if cell]
        apart = numbers[-1 - length] - numbers[-2 - length] > 1
        remark = len(cells) == 1 and row[0] and len(cells[0].split()) > 2 and not cells[0][0].isdigit()
        labels = [cell for cell in cells if _SUMMARY.fullmatch(cell)] or list(filter(_FIRST_CELL.fullmatch, cells[:1]))
        labels = [label for label in labels if row.index(label) not in analytes]
        if (_FOOTNOTE.match(cells[0]) and not any(map(is_number, cells))) or (apart and remark):
            certain = length + 1
        elif labels and not _recurs(labels[0], rows, len(rows) - 1 - length):
            certain = length + 1 if length == certain or unsure else certain
        elif _BESIDE_A_SUMMARY.fullmatch(cells[0]) and not _recurs(cells[0], rows, len(rows) - 1 - length):
            unsure += 1  # Max may be a person, unless Min or Mean is next to him
            certain = length + 1 if unsure > 1 or certain else certain
        else:
            break
        length += 1
    return certain


def _recurs(label: str, rows: list[list[str]], index: int) -> bool:
    """A label that other rows carry too is a category, such as Total beside Dissolved."""
    return any(label in row for row in rows[max(index - _ROWS_RECALLED, 0) : index])


def is_summary(label: str) -> bool:
    return any(pattern.fullmatch(label) for pattern in (_SUMMARY, _FIRST_CELL, _NO_DATA))


def check_last_value(values: Array, rows: Array, columns: Sequence[Column]) -> list[str]:
    """Stop at an unlabelled total, or give a note where small whole numbers may add up by chance."""
    above, last = values[:-1], values[-1]
    with np.errstate(all="ignore"):
        adds_up = np.isfinite(last) and np.count_nonzero(above) > 1 and abs(above.sum() - last) < 1e-9 * abs(last)
    if not adds_up:
        return []
    digits = len(f"{abs(last):.9e}".partition("e")[0].replace(".", "").rstrip("0"))
    after_gap = len(rows) > 2 and rows[-1] - rows[-2] > 1 and rows[-2] - rows[-3] == 1
    unlabelled = any(not column.cells[-1] and column.distinct[""] == 1 for column in columns)
    if after_gap or unlabelled or (len(above) > 2 and digits > 2):
        raise DataError(
            f"Row {rows[-1]}: {last:.15g} is the sum of the values above it. "
            "Remove the row if it is a total, or move it up if it is data."
        )
    return [f"The last value, in row {rows[-1]}, is the sum of the others. It was read as data: remove it if a total."]

"""Pass and fail, written as words."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.sample.columns import as_cells, refuse_missing, within_limit

# The first of each pair counts as 1.
_PAIRS = (
    *("yes/no", "y/n", "true/false", "pass/fail", "passed/failed", "success/failure"),
    *("positive/negative", "present/absent", "dead/alive", "died/survived"),
)


def gist(word: object) -> str:
    return str(word).strip().casefold()


def counted_word(words: Iterable[object], success: object = None) -> str | None:
    """The word that stands for 1, if it was named or the pair is a usual one."""
    found = sorted(set(map(gist, words)))
    pair = next((pair.split("/") for pair in _PAIRS if set(found) <= set(pair.split("/"))), [])
    if success is None:
        return pair[0] if pair else None
    if len({*found, gist(success)}) > 2 or gist(success) not in found + pair:
        shown = ", ".join(repr(word[:20]) for word in found[:5])
        raise DataError(f"The outcomes are {shown}, but there must be two at most, with {success!r} among them.")
    return gist(success)


def as_outcomes(column: Any, success: object, rows: Array | None) -> tuple[Any, str]:
    """A column of numbers as it is, or one of words as 1 and 0, with the word that is 1."""
    cells = as_cells(column := within_limit(column, "values"), "values")
    if success is None and not any(isinstance(cell, str) and cell.strip()[:1].isalpha() for cell in cells.flat[:100]):
        return column, ""
    refuse_missing(cells, "the outcome", rows)
    if (word := counted_word(np.unique(cells.astype(str)), success)) is None:
        raise DataError(
            f"The outcomes are words, such as {str(cells.flat[0])[:20]!r}. Say which one counts, with success= "
            "(--success)."
        )
    return np.array([gist(cell) == word for cell in cells.flat]).reshape(cells.shape), word

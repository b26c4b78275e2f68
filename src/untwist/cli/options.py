"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from untwist.errors import DataError
from untwist.results.queries import Query

File = Annotated[str, Parameter(allow_leading_hyphen=True)]
Specification = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
Side = Literal["both", "lower", "upper"]


@Parameter(name="*", group="Reading the file")
@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """How to read the file, where its names don't say.

    Parameters
    ----------
    column
        The column of values, by name or by position from 1.
    status
        The column that says which values are censored.
    failed
        The code in that column for a value that was observed. Repeat it for several.
    censored_side
        Whether the other codes mean still running (right) or not detected (left).
    count
        The column with the number of units on each row.
    entry
        The column with the age at which each unit came under observation.
    start
        The column with the start of each interval.
    end
        The column with the end of each interval.
    ignore
        A column that looks like a status, a count or a batch, but is not.
    sheet
        The sheet of a workbook.
    decimal
        The decimal mark, where the file leaves it in doubt.
    skip
        The number of lines, or rows of a sheet, above the table.
    design
        How the test was stopped, if not as the data suggest. The guarantee follows from it.
    resolution
        The step in which values were recorded, or 0 for none. By default it is read from ties in the data.
    rounding
        Which way values were moved onto those steps.
    success
        Where the values are two words, the one that counts as 1. A usual pair, such as pass and fail, needs none.
    batch
        The column with each row's batch. The limits are then for a value from a new batch.
    mode
        The column with the way in which each unit failed. Each mode then has parameters of its own.
    """

    column: str | None = None
    status: str | None = None
    failed: list[str] | None = None
    censored_side: Literal["right", "left"] | None = None
    count: str | None = None
    entry: str | None = None
    start: str | None = None
    end: str | None = None
    ignore: list[str] = field(default_factory=list)
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    skip: int = 0
    design: Literal["complete", "failure-censored", "censored"] | None = None
    resolution: float | None = None
    rounding: Literal["nearest", "up", "down"] = "nearest"
    success: str | None = None
    batch: str | None = None
    mode: str | None = None

    def keywords(self) -> dict[str, Any]:
        return asdict(self)


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    """Where results go.

    Parameters
    ----------
    audit
        Measure how often each approximate limit misses, in 2,000 samples like these. A report does so by itself.
    json
        Print strict JSON, with null for an open limit.
    plot
        Save the plots to this PNG, SVG or PDF file.
    report
        Save a self-contained HTML report to this file.
    title
        The title of the report.
    """

    audit: bool = False
    json: bool = False
    plot: str | None = None
    report: str | None = None
    title: str | None = None


READING, OUTPUT = FileOptions(), OutputOptions()


def assignments(texts: Sequence[str] | None, flag: str) -> dict[str, str]:
    pairs = {}
    for text in texts or ():
        name, sign, value = (part.strip() for part in text.partition("="))
        if not (name and sign and value) or name in pairs:
            raise DataError(
                f"{flag} is {text!r}. Write it as NAME=VALUE, once for each name, and in quotes if it has a space."
            )
        pairs[name] = value
    return pairs


def specification(text: str | None) -> tuple[float | None, float | None] | None:
    if text is None:
        return None
    if text.count(",") != 1:
        raise DataError(f"--spec is {text[:40]!r}. Write it as LOW,HIGH, with a decimal point. One may be left blank.")
    low, high = (number(end, "--spec") if end.strip() else None for end in text.split(","))
    return low, high


def capability(text: str | None, level: float, side: str) -> list[Query]:
    """What a specification adds. With one side, each has the limit that guards against a poor process."""
    sides = {"Ppk": "lower", "outside": "upper"} if specification(text) else {}
    return [Query(f"{name}:{text}", level, side if side == "both" else own) for name, own in sides.items()]


def number(text: str, flag: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise DataError(f"{text!r} in {flag} is not a number. Write it with a decimal point, as in 2.5.") from None


def numbers(texts: Sequence[str] | None, flag: str) -> dict[str, float]:
    return {name: number(value, flag) for name, value in assignments(texts, flag).items()}

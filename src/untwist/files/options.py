"""What the user may say about a file, and what a job knows of it besides."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from untwist.errors import DataError
from untwist.options import Options, Texts, option, role


@dataclass(frozen=True, kw_only=True)
class SheetOptions(Options):
    sheet: str | None = option("The sheet of a workbook, by name or by position from 1.")
    encoding: str | None = option("The encoding of a text file, if it is not UTF-8, UTF-16 or cp1252.")
    decimal: Literal[".", ","] | None = option(
        "The decimal mark, where the file leaves it in doubt.", label="Decimal mark"
    )
    skip: int = option("The number of lines, or rows of a sheet, above the table.", 0, label="Rows to skip")
    header: Literal["yes", "no"] | None = option("Whether the first row names the columns, where that is in doubt.")
    where: Texts = option(
        "Keep only rows such as lot=A, lot!=B or volts<30. Repeat it for several conditions.", (), label="Keep only"
    )
    stack: Texts | None = role(
        "Columns that each hold a group, a reading or an operator. They become the two columns 'group' and 'value'. "
        "With none named, it takes all the measurements."
    )


@dataclass(frozen=True, kw_only=True)
class ColumnOptions(SheetOptions):
    column: str | None = role("The column of values, by name or by position from 1.", usual=True, label="Values")
    ignore: Texts = role("A column that is asked about, but has no role. Repeat it for several.", (), label="Not used")
    drop_missing: bool = option(
        "Leave out the rows in which a column that is used has no value.", False, label="Leave out missing values"
    )


@dataclass(frozen=True, kw_only=True)
class SampleOptions(ColumnOptions):
    status: str | None = role("The column that says which values are censored.", usual=True)
    failed: Texts = option(
        "A code of the status for a value that was observed. All others are censored.", (), label="Codes for failed"
    )
    running: Texts = option(
        "A code of the status for a unit that was still running. All others failed.", (), label="Codes for running"
    )
    censored_side: Literal["right", "left"] | None = option(
        "Whether the censored were still running (right) or not detected (left)."
    )
    count: str | None = role("The column with the number of units on each row.")
    entry: str | None = role("The column with the age at which each unit came under observation.", label="Age at entry")
    start: str | None = role("The column with the start of each interval. A blank or * is an open end.")
    end: str | None = role("The column with the end of each interval.")
    failures: str | None = role("The column with the number of failures at each time.")
    suspensions: str | None = role("The column with the number of units that left unfailed at each time.")
    shipped: str | None = role(
        "In a Nevada chart, the column of units shipped. Those to its right hold the returns.", label="Units shipped"
    )
    since: str | None = role("The column with the date on which each unit entered service.", label="Date of entry")
    until: str | None = role(
        "The column with the date on which it failed, or a blank if it is still in service.", label="Date of failure"
    )
    as_of: str | None = option("The date up to which the records run, as in 2025-06-30.")
    dates: Literal["dmy", "mdy", "ymd"] | None = option(
        "The order of day, month and year, where that is in doubt.", label="Order of dates"
    )
    unit: Literal["hours", "days", "weeks", "months", "years"] | None = option(
        "The unit for ages from dates, by default days, or for durations, by default hours."
    )
    design: Literal["complete", "failure-censored", "censored"] | None = option(
        "How the test was stopped, if not as the data suggest. The guarantee follows from it."
    )
    resolution: float | None = option(
        "The step in which values were recorded, or 0 for none. By default it is read from ties in the data."
    )
    rounding: Literal["nearest", "up", "down"] | None = option("Which way values were moved onto those steps.")
    success: str | None = option(
        "Where the values are two words, the one that counts as 1. A usual pair, such as pass and fail, needs none."
    )
    batch: str | None = role("The column with each row's batch. The limits are then for a value from a new batch.")
    mode: str | None = role(
        "The column with the way in which each unit failed. Each mode has parameters of its own.", label="Failure mode"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.start is None) != (self.end is None):
            raise DataError("--start and --end go together. For the age at which watching began, pass --entry.")
        if (self.since is None) != (self.until is None) or (self.failures is None) != (self.suspensions is None):
            raise DataError("--since goes with --until, and --failures with --suspensions. Give both of a pair.")
        if sum(each is not None for each in (self.column, self.start, self.since, self.shipped)) > 1:
            raise DataError("--column, --start, --since and --shipped each say where the values are. Give only one.")
        if self.since is None and (self.as_of or self.dates):
            raise DataError("--as-of and --dates are for ages from dates. Give their columns as --since and --until.")
        if self.failed and self.running:
            raise DataError("--failed and --running each settle all the codes. Give only one of them.")


@dataclass(frozen=True)
class Purpose:
    """Only the roles that a job has are looked for, or asked about."""

    lives: bool = False  # by the job or its family. The column's name may say so too
    roles: Collection[str] = ("status", "count", "batch")
    size: str | None = ""  # of each count: its trials, its exposure or either. None if the values are no counts
    taken: Sequence[str] = ()  # columns that the job reads itself, such as covariates
    labels: Mapping[str, str] = field(default_factory=dict)  # by their role: columns that the sample is to carry
    by: str | None = None
    compared: bool = False  # the groups are set against each other as if they were independent

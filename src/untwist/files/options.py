"""What the user said about the columns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypedDict

from untwist.errors import DataError
from untwist.files.wording import quote

Name = str | int
Names = Name | Iterable[Name]
Codes = str | float | Iterable[str | float]


class RoleKeywords(TypedDict, total=False):
    """The keywords that `read_groups` and `FileTable.sample` share with `read`."""

    status: Name | None
    failed: Codes | None
    censored_side: str | None
    count: Name | None
    entry: Name | None
    start: Name | None
    end: Name | None
    ignore: Names
    design: str | None
    resolution: float | None
    rounding: str
    success: str | None
    batch: Name | None
    mode: Name | None
    pair: Name | None
    factors: Names


@dataclass(frozen=True)
class Options:
    column: Name | None = None
    status: Name | None = None
    failed: Codes | None = None
    censored_side: str | None = None
    count: Name | None = None
    entry: Name | None = None
    start: Name | None = None
    end: Name | None = None
    ignore: Names = ()
    design: str | None = None
    resolution: float | None = None
    rounding: str = "nearest"
    success: str | None = None
    batch: Name | None = None
    mode: Name | None = None
    pair: Name | None = None
    factors: Names = ()  # random ones, whose labels are checked as a batch's are

    def __post_init__(self) -> None:
        if self.censored_side not in (None, "right", "left"):
            raise DataError(f"--censored-side is {quote(self.censored_side)}, but it must be right or left.")
        if (self.start is None) != (self.end is None):
            raise DataError("--start and --end go together. For the age at which watching began, pass --entry.")
        if self.start is not None and (self.column is not None or self.status is not None):
            raise DataError(
                "--start and --end give both the values and the censoring. Leave out --column and --status."
            )


def several(given: Any) -> list[Any]:
    """None, one thing or many, as a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]

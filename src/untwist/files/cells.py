"""What a single cell looks like, before anything is known of its column."""

from __future__ import annotations

import re

TRUTHS = {"true": 1, "yes": 1, "wahr": 1, "ja": 1, "false": 0, "no": 0, "falsch": 0, "nein": 0}

SPACES = " \u00a0\u202f\u2009'’"  # between thousands
_DIGITS = rf"[-+−]?(?:\d+(?:[.,{SPACES}]\d{{3}})*(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
_NUMBER = re.compile(rf"(?:[<>]=?|[≤≥])?\s*{_DIGITS}\s*\+?|[(\[]\s*{_DIGITS}\s*[,;]\s*{_DIGITS}\s*[)\]]")
_NOT_DETECTED = r"(?:n\.?d\.?|b[dqr]l|<\s*(?:lod|loq|m?dl|rl))"
_LABORATORY = re.compile(
    rf"{_NOT_DETECTED}(?:\s*[<≤@]\s*|\s+)(?P<after>{_DIGITS})|{_NOT_DETECTED}\s*[(\[]\s*<?\s*(?P<within>{_DIGITS})[)\]]|"
    rf"<?\s*(?P<before>{_DIGITS})\s*\(?(?:uj?|{_NOT_DETECTED})\)?|(?P<estimate>{_DIGITS})\s*\(?j[-+]?\)?",
    re.IGNORECASE,
)
_MISSING = re.compile(r"|[-–—.*?]|n/a|n\.a\.|na|nan|<na>|null|#[a-z/0_]+[!?]|#n/a|#nv|#{3,}|err:\d+", re.IGNORECASE)
_NO_VALUE = re.compile(
    rf"[-+]?inf(inity)?|∞|{_NOT_DETECTED}(\W.*\d.*)?|[<>]\s*[a-z]{{2,3}}|not detected|none|missing|lost|broken|error|"
    r"unknown|pending",
    re.IGNORECASE,
)
_NEAR_NUMBER = re.compile(
    r"(?:about|approx\.?|around|ca\.?|circa|over|under|[~≈<>$€£])?\s*\d+(?:[.,]\d+)?\s*(?:[a-zµ°%/*?]{1,6}|\+)?"
    r"|\d{1,3}(?:[.,]\d+)?\s*[-–]\s*\d+(?:[.,]\d+)?",
    re.IGNORECASE,
)
_PART = r"(\d{1,4}|[a-z]{3,9})"
DATE = re.compile(
    rf"{_PART}[-/. ]+{_PART}[-/., ]+(\d{{1,4}})"
    r"(?:[ T](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)? ?(?:(?P<half>[ap])m|Z)?)?",
    re.IGNORECASE,
)
DURATION = re.compile(r"(\d{1,9}):([0-5]\d):([0-5]\d(?:\.\d+)?)(\+?)")
HOURS = {"hours": 1, "days": 24, "weeks": 7 * 24, "months": 365.25 * 2, "years": 365.25 * 24}
_LONGEST_NUMBER = 400
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}


class Stored(str):
    """A number that a workbook stored as one. Its point is a decimal point, whatever the locale."""

    __slots__ = ()


class Repeated(Stored):
    """A number in a merged cell, in each of the places that the cell covers but the first."""

    __slots__ = ()


def is_number(cell: str) -> bool:
    """A number in any locale, with or without a censoring mark."""
    return len(cell) <= _LONGEST_NUMBER and bool(_NUMBER.fullmatch(narrow(cell)) or _LABORATORY.fullmatch(cell))


def is_date(cell: str) -> bool:
    return DATE.fullmatch(cell) is not None and not is_number(cell) and sum(map(str.isdigit, cell)) > 2


def is_duration(cell: str) -> bool:
    return DURATION.fullmatch(cell) is not None


def with_sign(sign: str, cell: str) -> str:
    """The cell behind a < or >, and still a stored number if it was one."""
    return cell if cell.startswith(sign) else type(cell)(sign + cell)


def without_letters(cell: str) -> str:
    """A laboratory's ND<0.5, ND (0.5) or 0.5 U as <0.5, and its estimate 0.5 J as 0.5."""
    match = _LABORATORY.fullmatch(cell) if len(cell) <= _LONGEST_NUMBER else None
    if match is None:
        return cell
    return type(cell)(match["estimate"] or "<" + (match["after"] or match["within"] or match["before"]))


def narrow(cell: str) -> str:
    """Full-width digits and signs, as an East Asian keyboard types them, in ASCII."""
    return cell if cell.isascii() else cell.translate(_NARROW)


def is_missing(cell: str) -> bool:
    """A blank, a mark for one, or a spreadsheet's error."""
    return _MISSING.fullmatch(cell) is not None


def is_spoilt_number(cell: str) -> bool:
    """Text that stands where a number was meant, such as ND, inf or 12 h. It is never a name."""
    return len(cell) <= _LONGEST_NUMBER and bool(_NO_VALUE.fullmatch(cell) or _NEAR_NUMBER.fullmatch(cell))


def code_of(cell: object) -> str:
    """A status code without its letter case, and with 1.0 as 1."""
    text = str(cell).strip().casefold()
    whole = re.fullmatch(r"(-?\d{1,9})(?:[.,]0*)?(?:e\+?0+)?", text)
    return str(int(whole[1])) if whole else text

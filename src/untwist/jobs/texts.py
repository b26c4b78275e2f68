"""Options that hold more than one number in a text, such as shape=2 or 73.95,74.05."""

from __future__ import annotations

from collections.abc import Sequence

from untwist.errors import DataError
from untwist.results.queries import Query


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

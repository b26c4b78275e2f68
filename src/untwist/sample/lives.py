"""Whether values are lives. Only of those may a unit still be running, or a failure have been noted late."""

from __future__ import annotations

import re

_FAMILIES = ("weibull", "weibull3", "exponential", "loglogistic")
_WORDS = re.compile(
    r"\b(?:\w*times?|hours?|hrs|days|weeks|months|years|\w*cycles|life|lives|lifespan|survival|duration|km|miles|"
    r"mileage|ttf|\w*zeit|\w*dauer|stunden|zyklen)\b"
)


def words(name: str) -> str:
    """'Time_toFailure (h)' as 'time to failure h'."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).casefold()))


def are_lives(column: str = "", family: str = "") -> bool:
    """By the name of their column, or that of their family."""
    return family.strip().lower() in _FAMILIES or _WORDS.search(words(column)) is not None

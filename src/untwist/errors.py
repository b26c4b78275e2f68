"""The one error that bad input raises, and the checks that every part shares."""

from __future__ import annotations

import importlib
import numbers
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from untwist.arrays import Array

# Input past these limits is refused at once, before it can exhaust memory or time.
MAX_ROWS = 10_000_000
MAX_UNITS = 10**12  # with counts, which floats still add exactly
MOST_UNITS = 100_000  # that are simulated: every draw simulates every unit
MAX_DRAWS = 10_000_000
MAX_GRID = 10_000  # points of a curve
MAX_CELLS = 100_000_000  # draws × points
MAX_LEVEL = 0.999999


class DataError(ValueError):
    """Input that can't be analysed. The message names the value, the rule and the remedy.

    Examples
    --------
    >>> import untwist as ut
    >>> ut.Sample([])
    Traceback (most recent call last):
    untwist.errors.DataError: The sample is empty. Pass at least one value.
    """

    rows: Sequence[int] = ()  # of a file, where the fault lies in some of them


@dataclass(frozen=True)
class Answer:
    words: str  # that may follow "If"
    options: Mapping[str, Any]  # None takes one away


class Question(DataError):
    """Data that can be read in more than one way. Each answer comes as the options that give it.

    Attributes
    ----------
    doubt
        What is not clear, in a sentence.
    answers
        Each has `words` and `options`, which are keywords of a job or of `read`.
    column
        The name of the column that it is about, if any.

    Examples
    --------
    >>> import io, untwist as ut
    >>> try:
    ...     ut.read(io.StringIO("hours,result\\n12,Fail\\n30,Pass\\n"))
    ... except ut.Question as question:
    ...     print(question.answers[1].options)
    {'status': 'result', 'failed': ['Fail'], 'censored_side': 'right'}
    """

    def __init__(self, doubt: str, answers: Sequence[Answer], column: str | None = None) -> None:
        super().__init__(doubt, answers, column)
        self.doubt, self.answers, self.column = doubt, list(answers), column

    def __str__(self) -> str:
        return " ".join([self.doubt, *(f"If {each.words}, pass {flags(each.options)}." for each in self.answers)])


@contextmanager
def answerable_by(names: Collection[str]) -> Iterator[None]:
    """A question keeps only the answers that these options can give."""
    try:
        yield
    except Question as question:
        raise only_with(question, names) from None


def only_with(question: Question, names: Collection[str]) -> Question:
    answers = [
        Answer(each.words, {name: value for name, value in each.options.items() if name in names})
        for each in question.answers
        if all(name in names for name, value in each.options.items() if value is not None or name == "by")
    ]
    return Question(question.doubt, answers, question.column)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def arguments(options: Mapping[str, Any]) -> list[str]:
    """Options as the words of a command."""
    words = []
    for name, value in options.items():
        values = (value or [True]) if isinstance(value, list | tuple) else [value]
        for each in (each for each in values if each is not None and each is not False):
            text = repr(each).removesuffix(".0") if isinstance(each, float) else str(each)
            words += (
                [flag(name)] if each is True else [f"{flag(name)}={text}"] if text[:1] == "-" else [flag(name), text]
            )
    return words


def flags(options: Mapping[str, Any]) -> str:
    dropped = [flag(name) for name, value in options.items() if value is None]
    return shlex.join(arguments(options)) + f", and no {' or '.join(dropped)}" * bool(dropped)


def check_share(value: object, name: str = "level", most: float = MAX_LEVEL) -> float:
    """Return a level, a content or an error rate as a float strictly between 0 and 1."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise DataError(f"{name} is {value!r}, but it must be a number between 0 and 1, such as 0.95.")
    share = float(value)
    if not 0 < share < 1:
        remedy = f"For {share:g}%, write {share / 100:g}." if 2 <= share < 100 else "Write 95% as 0.95."
        raise DataError(f"{name} is {share:g}, but it must be between 0 and 1. {remedy}")
    if share > most:
        raise DataError(f"{name} is {share!r}, beyond what can be computed reliably. Use at most {most!r}.")
    return share


def check_number(value: object, name: str, above: float = -np.inf) -> float:
    """Return a finite number, above any bound that it has, as a float."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not above < float(value) < np.inf:
        raise DataError(
            f"{name} is {value!r}, but it must be a finite number{f' above {above:g}' * (above > -np.inf)}."
        )
    return float(value)


def check_whole(value: object, name: str, least: int, most: int) -> int:
    """Return a count as an int within its stated limits."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not float(value).is_integer():
        raise DataError(f"{name} is {value!r}, but it must be a whole number from {least:,} to {most:,}.")
    whole = int(value) if isinstance(value, numbers.Integral) else int(float(value))
    if not least <= whole <= most:
        raise DataError(f"{name} is {whole:,}, but it must be from {least:,} to {most:,}.")
    return whole


def spelled(name: str, names: Iterable[str]) -> str | None:
    """The name as it stands among these, if it is there, or is the only one there in another letter case."""
    alike = [each for each in names if each.casefold() == name.casefold()]
    return name if name in alike else alike[0] if len(alike) == 1 else None


def call_user(role: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Array:
    """Call a user's function for an array of floats. If it fails, say which function, and what it was given."""
    try:
        return np.asarray(function(*args, **kwargs), dtype=float)
    except Exception as error:
        given = [f"an array of shape {value.shape}" for value in args if isinstance(value, np.ndarray)]
        given += [f"{name} of shape {np.shape(value)}" for name, value in kwargs.items()]
        raise DataError(
            f"The {role} function failed with {type(error).__name__}: {error}. It must use NumPy to handle many draws "
            f"at once, one to a row, and return arrays of one shape. It was given {', '.join(given) or 'no array'}."
        ) from error


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise DataError(
            f'This needs {module.partition(".")[0]}. In the untwist folder, run: pip install ".[{extra}]"'
        ) from error

"""Options as the fields of a frozen dataclass, from which the command line, saved jobs and forms are all built."""

from __future__ import annotations

import inspect
import numbers
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from datetime import date
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin, get_type_hints

from untwist.errors import Answer, DataError, flag

Texts = tuple[str, ...]
Choices = Iterable[str] | Mapping[str, str]  # what a form should offer, with any words for each


def option(help: str, default: Any = None, *, usual: bool = False, choices: Choices = (), label: str = "") -> Any:
    """One that is `usual` is among the few that most users need. A form shows its `label`, or else its name."""
    offered = dict(choices) if isinstance(choices, Mapping) else {each: each for each in choices}
    about = {"help": help, "usual": usual, "column": False, "choices": offered, "label": label, "typed": True}
    return field(default=default, metadata=about)


def required(help: str, choices: Choices = (), *, label: str = "") -> Any:
    return option(help, MISSING, usual=True, choices=choices, label=label)


def role(help: str, default: Any = None, *, usual: bool = False, label: str = "", typed: bool = False) -> Any:
    """An option that names a column. If it takes other text as well, that must be `typed`."""
    about = {**option(help, usual=usual, label=label).metadata, "column": True, "typed": typed}
    return field(default=default, metadata=about)


@dataclass(frozen=True)
class Declared:
    name: str
    kind: Any  # str, int, float, bool or a Literal
    several: bool
    default: Any  # MISSING if it is required
    help: str
    usual: bool
    column: bool
    choices: Mapping[str, str]
    label: str
    typed: bool


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each value is checked against its type. Where several are taken, one will do, or a dict of NAME=VALUE."""

    def __post_init__(self) -> None:
        for each in self.declared().values():
            object.__setattr__(self, each.name, _checked(each, getattr(self, each.name)))

    @classmethod
    @cache
    def declared(cls) -> dict[str, Declared]:
        """Its own first, and then those that it shares."""
        order = [name for base in cls.__mro__ for name in inspect.get_annotations(base)]
        hints, found = get_type_hints(cls), {}
        for each in sorted(fields(cls), key=lambda each: order.index(each.name)):
            hint = hints[each.name]
            if get_origin(hint) in (Union, UnionType):
                (hint,) = set(get_args(hint)) - {NoneType}
            kind = get_args(hint)[0] if (several := get_origin(hint) is tuple) else hint
            about = {**each.metadata, "label": each.metadata["label"] or each.name.replace("_", " ").capitalize()}
            found[each.name] = Declared(each.name, kind, several, each.default, **about)
        return found

    @classmethod
    def described(cls) -> str:
        """As a section of a docstring."""
        entries = (
            f"{each.name}\n{textwrap.indent(textwrap.fill(each.help, 112), '    ')}" for each in cls.declared().values()
        )
        return textwrap.indent("\n".join(["", "Options", "-------", *entries, ""]), "    ")

    def answered(self, answer: Answer | Mapping[str, object]) -> Self:
        """With the options of an answer to a `Question`.

        Parameters
        ----------
        answer
            One of its `answers`, or a dict of options. Those that take several values keep the ones that they had.

        Returns
        -------
        Job

        Examples
        --------
        >>> import untwist as ut
        >>> ut.jobs.Infer(model="normal", ignore="id").answered({"ignore": ["lot"]}).ignore
        ('id', 'lot')
        """
        changes = answer.options if isinstance(answer, Answer) else answer
        return replace(self, **merged(self.changed(), changes, self.declared()))

    def changed(self) -> dict[str, Any]:
        """Those that are not at their defaults."""
        return {name: value for name, each in self.declared().items() if (value := getattr(self, name)) != each.default}


def merged(options: Mapping[str, Any], changes: Mapping[str, Any], declared: Mapping[str, Declared]) -> dict[str, Any]:
    """An option that takes several values keeps those that it had."""
    added = {
        name: tuple(dict.fromkeys([*(options.get(name) or ()), *value]))
        for name, value in changes.items()
        if declared[name].several and isinstance(value, list | tuple)
    }
    return {**options, **changes, **added}


def _checked(declared: Declared, value: Any) -> Any:
    if value is None and declared.default in (None, ()):
        return declared.default
    if not declared.several:
        return _one(declared, value)
    if isinstance(value, Mapping):
        value = [f"{key}={each}" for key, each in value.items()]
    if value is True and declared.default is None:  # the bare flag
        return ()
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(_one(declared, each) for each in values)


def _one(declared: Declared, value: Any) -> Any:
    kind, is_number = declared.kind, isinstance(value, numbers.Real) and not isinstance(value, bool)
    if kind is str and isinstance(value, str | numbers.Real | date):
        return unicodedata.normalize("NFC", str(value))
    if kind is bool and isinstance(value, bool):
        return value
    if is_number and abs(value) < 1e308 and (kind is float or (kind is int and value == int(value))):
        return kind(value)
    if isinstance(value, str) and value in get_args(kind):
        return value
    words = {str: "text", bool: "true or false", float: "a finite number", int: "a whole number"}
    wanted = " or ".join(map(repr, get_args(kind))) if get_origin(kind) is Literal else words[kind]
    raise DataError(f"{flag(declared.name)} is {repr(value)[:40]}, but it must be {wanted}.")

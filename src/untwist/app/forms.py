"""Jobs as forms, and what was typed in a form as a job. Nothing here knows any one job."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import MISSING
from typing import Any, get_args

from untwist.errors import Answer, DataError, flag
from untwist.files.options import SampleOptions
from untwist.jobs import JOBS, Job
from untwist.jobs.job import Task
from untwist.options import Declared, merged
from untwist.results.table import printable

Entered = Mapping[str, Any]  # by option: text, a list of texts, or a tick

KINDS = {kind.name(): kind for kind in JOBS}
_FLAG = re.compile(r"(?<![\w'-])(?:([Pp]ass|[Aa]dd) )?(--[a-z][a-z-]*)")


def forms() -> list[dict[str, Any]]:
    """One for each question that a job answers."""
    return [_form(kind, task) for kind in JOBS for task in (Task(kind.asks, {}), *kind.also_asks)]


def _form(kind: type[Job], task: Task) -> dict[str, Any]:
    declared = kind.declared()
    usual = [name for name, each in declared.items() if each.usual and (not task.alone or name in Job.declared())]
    first = [name for name, each in declared.items() if each.default is MISSING] + [*task.options, *usual]
    fields = [_field(declared[name], kind, name in first) for name in dict.fromkeys([*first, *declared])]
    return {
        "job": kind.name(),
        "asks": task.asks,
        "file": kind.file if task.takes_file else "none",
        "needs": next(iter(task.options), ""),
        "brings": list(task.options.items()),
        "fields": [each for each in fields if task.takes_file or not each["of_the_file"]],
    }


def _field(option: Declared, kind: type[Job], usual: bool) -> dict[str, Any]:
    reads = kind.file != "none" and option.name in SampleOptions.declared()
    choices = option.choices or {each: each for each in get_args(option.kind)}
    return {
        "name": option.name,
        "label": option.label,
        "help": worded(re.sub(r" Repeat it[^.]*\.", "", option.help), kind),
        "usual": usual,
        "required": option.default is MISSING,
        "default": "" if option.default in (None, (), MISSING) else _text(option.default),
        "tick": option.kind is bool,
        "several": option.several,
        "bare": option.several and option.default is None,
        "column": option.column,
        "typed": option.typed,
        "choices": list(choices.items()),
        "shared": reads,
        "of_the_file": reads or option.column,
    }


def _text(value: Any) -> Any:
    """Numbers travel as text, which keeps every digit."""
    if isinstance(value, tuple | list):
        return list(map(_text, value))
    return (
        value if isinstance(value, bool) else repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
    )


def state_of(job: Job) -> dict[str, Any]:
    return {"job": job.name(), "options": {name: _text(value) for name, value in job.changed().items()}}


def options_from(entered: Entered, kind: type[Job]) -> dict[str, Any]:
    if unknown := entered.keys() - kind.declared().keys():
        raise DataError(f"{kind.name()} has no option {min(unknown)[:40]!r}. Reload the page.")
    return {name: _value(value, kind.declared()[name].kind) for name, value in entered.items()}


def _value(value: Any, kind: Any) -> Any:
    """Text that is no number is left for the job to refuse."""
    if isinstance(value, list):
        return [_value(each, kind) for each in value]
    for number in (int, float) if kind in (int, float) and isinstance(value, str) else ():
        with suppress(ValueError):
            return number(value)
    return value


def job_from(options: Mapping[str, Any], kind: type[Job], needed: str) -> Job:
    """Without the option that is `needed`, the job would answer another question than the one that was chosen."""
    for each in kind.declared().values():
        if (each.default is MISSING or each.name == needed) and each.name not in options:
            raise DataError(f"{'Choose' if each.choices or each.column else 'Give'} the {flag(each.name)}.")
    return kind(**options)


def worded(message: str, kind: type[Job]) -> str:
    """With the labels of the form in place of flags."""
    labels = {flag(name): each.label for name, each in kind.declared().items()}

    def label(found: re.Match[str]) -> str:
        verb = "" if not found[1] else "Set " if found[1][0].isupper() else "set "
        return f"{verb}“{labels[found[2]]}”" if found[2] in labels else found[0]

    return _FLAG.sub(label, printable(message))


def at_fault(message: str, entered: Entered, kind: type[Job]) -> str | None:
    """The option that a message is about: by its name at the start, by what was typed, or by its flag."""
    declared, first = kind.declared(), message.partition(" ")[0].removeprefix("--").replace("-", "_")
    texts = ((name, each) for name, x in entered.items() for each in (x if isinstance(x, list) else [x]))
    typed = [name for name, text in texts if name in declared and not declared[name].column and repr(text) in message]
    flagged = [found[2][2:].replace("-", "_") for found in _FLAG.finditer(message)]
    spoken = [name for name in entered if re.search(rf"\b{re.escape(name)}\b", message)]
    suspects = [first, *typed, *flagged, *(spoken if not message.startswith("Row ") else ())]
    return next((name for name in suspects if name in declared), None)


def answered(entered: Entered, answer: Answer, declared: Mapping[str, Declared]) -> dict[str, Any]:
    """The whole form, as this answer to a question leaves it."""
    options = merged(entered, answer.options, declared)
    return {name: _text(value) for name, value in options.items() if value is not None}

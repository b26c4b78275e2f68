"""A command for each job, built from the options that it declares."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import MISSING, replace
from typing import Annotated, Any

from cyclopts import Group, Parameter

from untwist.cli import ctrl_c
from untwist.cli.asking import run_asking
from untwist.cli.output import Output
from untwist.cli.workers import Workers
from untwist.files.options import SampleOptions, SheetOptions
from untwist.jobs import Audit, Job
from untwist.jobs.audit import Stopped
from untwist.jobs.job import Fitting
from untwist.options import Declared

_OWN, _READING, _OUTPUT = (Group.create_ordered(name) for name in ("Options", "Reading the file", "Output"))
_FILE = Parameter(help="A CSV, TSV or text file, a workbook, or - for standard input.", allow_leading_hyphen=True)


def options_of(kind: type[Job]) -> dict[str, Declared]:
    """Those of the job itself, and those that say where its work and its results go."""
    output = {
        name: each for name, each in Output.declared().items() if issubclass(kind, Fitting) or "audit" not in name
    }
    return kind.declared() | output | (Workers.declared() if kind is Audit else {})


def command(kind: type[Job], saved: Job | None = None, saved_file: str | None = None) -> Callable[..., int]:
    """Options that are given replace those of a saved job."""

    def run(file: str | None = None, /, **given: Any) -> int:
        own, output, workers = (
            {name: given[name] for name in given if name in each.declared()} for each in (kind, Output, Workers)
        )
        return _run(
            replace(saved, **own) if saved else kind(**own), file or saved_file, Output(**output), Workers(**workers)
        )

    parameters = [_parameter(each, kind, saved is not None) for each in options_of(kind).values()]
    if kind.file != "none":
        default = inspect.Parameter.empty if kind.file == "needed" and not saved_file else None
        hint = Annotated[str | None, _FILE]
        parameters.insert(
            0, inspect.Parameter("file", inspect.Parameter.POSITIONAL_ONLY, default=default, annotation=hint)
        )
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    run.__name__, run.__doc__ = kind.name(), inspect.cleandoc(kind.__doc__ or "").partition("\n\nExamples")[0]
    return run


def _parameter(option: Declared, kind: type[Job], optional: bool) -> inspect.Parameter:
    reads = issubclass(kind, SheetOptions) and option.name in SampleOptions.declared()
    bare = option.several and option.default is None  # it means something with no value too
    settings = Parameter(
        help=option.help,
        group=_READING if reads else _OWN if option.name in kind.declared() else _OUTPUT,
        consume_multiple=bare,
        allow_leading_hyphen=option.kind is str and not bare,
        show_default=option.default not in (None, (), MISSING) and option.kind is not bool,
        json_list=False,
    )
    hint = list[option.kind] if option.several else option.kind  # type: ignore[name-defined]
    default = (None if optional else inspect.Parameter.empty) if option.default is MISSING else option.default
    return inspect.Parameter(
        option.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[hint, settings]
    )


def _run(job: Job, file: str | None, output: Output, workers: Workers) -> int:
    output.check(file or "")
    try:
        with workers.executor() as executor, ctrl_c.raised_once() if isinstance(job, Audit) else nullcontext():
            job, analysis = run_asking(job, file, executor)
    except Stopped as stopped:
        print(f"untwist: {stopped}", file=sys.stderr)
        Output(json=output.json).deliver(job, stopped.analysis)
        return ctrl_c.STATUS
    return output.deliver(job, analysis)

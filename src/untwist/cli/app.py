"""The commands, the rules that all their options follow, and the exit status."""

from __future__ import annotations

import sys
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any

from cyclopts import App, ArgumentCollection, CycloptsError, Parameter

from untwist._version import __version__
from untwist.cli.asking import listed
from untwist.cli.commands import command
from untwist.cli.streams import OutputLost, guarded_errors, guarded_output
from untwist.display.analysis import strict_json
from untwist.errors import DataError, Question, check_whole, require
from untwist.families import FAMILIES
from untwist.jobs import JOBS, load
from untwist.results.table import Table, printable


def _check_values(_app: App, _commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    """Cyclopts would round a fraction, and take the next flag for a value that was left out."""
    for argument in (each for each in arguments if each.name.startswith("--")):
        for text in (token.value for token in argument.tokens):
            if argument.hint is int and not _is_whole(text):
                raise DataError(f"{argument.name} is {text[:40]!r}. Give a whole number, such as 100.")
            if any(text.partition("=")[0] == other.name for other in arguments if other.name.startswith("--")):
                raise DataError(f"{argument.name} needs a value, and is followed by {text[:40]}. Give it one.")


def _is_whole(text: str) -> bool:
    try:
        return float(text).is_integer() and Decimal(text) == Decimal(text).to_integral_value()
    except (ValueError, InvalidOperation):
        return False


_RULES: dict[str, Any] = {
    "default_parameter": Parameter(negative=()),
    "config": _check_values,
    "result_action": "return_int_as_exit_code_else_zero",
    "exit_on_error": False,
    "suppress_keyboard_interrupt": False,
}
app = App(
    name="untwist",
    help="Confidence limits from small samples that are right in each tail.",
    version=__version__,
    **_RULES,
)


def repeat(job: str, /, *more: Annotated[str, Parameter(allow_leading_hyphen=True)]) -> int:
    """Repeat a saved job, on its own file or on another.

    Parameters
    ----------
    job
        A file that was written by --save-job.
    more
        Another file, and any options of the job's command, such as --report. They replace those that were saved.
    """
    saved, file = load(job)
    return App(default_command=command(type(saved), saved, file), **_RULES)(list(more))


def models(*, json: bool = False) -> None:
    """List the models, with their parameters.

    Parameters
    ----------
    json
        Print strict JSON.
    """
    records = [
        {"model": name, "parameters": list(each.parameters), "definition": each.formula}
        for name, each in FAMILIES.items()
    ]
    cells = [[name, ", ".join(each.parameters), each.formula] for name, each in FAMILIES.items()]
    print(strict_json(records) if json else Table([], list(records[0]), cells, [], records))


def workbench(file: str | None = None, /, *, port: int = 8765, no_browser: bool = False) -> None:
    """Open the workbench: a page in your browser, which runs on this machine alone.

    Parameters
    ----------
    file
        Data, or a saved job, to start with.
    port
        The port to listen on. If it is in use, a free one is taken.
    no_browser
        Only print the address.
    """
    for module in ("starlette", "uvicorn", "jinja2", "matplotlib"):
        require(module, "app")
    from untwist.app.launch import launch

    launch(file, check_whole(port, "--port", 0, 65535), not no_browser)


COMMANDS: dict[str, Callable[..., object]] = {
    "app": workbench,
    **{kind.name(): command(kind) for kind in JOBS},
    "run": repeat,
    "models": models,
}
for order, (name, function) in enumerate(COMMANDS.items()):
    app.command(function, name=name, sort_key=order)


def run(arguments: list[str]) -> int:
    with guarded_errors():
        try:
            with guarded_output():
                return app(arguments)
        except CycloptsError:
            pass  # it has printed its own message
        except DataError as error:
            print(f"untwist: {listed(error) if isinstance(error, Question) else printable(error)}", file=sys.stderr)
        except OutputLost as error:
            if not isinstance(error.__cause__, BrokenPipeError):  # a reader such as head has only had enough
                print(f"untwist: standard output can't be written: {error}. Send it elsewhere.", file=sys.stderr)
    return 1

"""The commands, the rules that all their options follow, and the exit status."""

from __future__ import annotations

import sys
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from types import NoneType
from typing import Any, get_args

from cyclopts import App, ArgumentCollection, CycloptsError, Parameter

from untwist._version import __version__
from untwist.cli import audit, bound, compare, forecast, infer, meta, models, output, plan, regress
from untwist.cli.streams import OutputLost, guarded_errors, guarded_output
from untwist.errors import DataError
from untwist.results.table import printable


def _refuse_fractions(_app: App, _commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    """Cyclopts would round them. This sees each option's text before it is converted."""
    for argument in arguments:
        for token in argument.tokens if _plain_types(argument.hint) == {int} else ():
            if not _is_whole(token.value):
                raise DataError(f"{argument.name} is {token.value[:40]!r}. Give a whole number, such as 100.")


def _plain_types(hint: Any) -> set[Any]:
    """`list[int] | None` holds only int."""
    return set().union(*map(_plain_types, get_args(hint))) if get_args(hint) else {hint} - {NoneType}


def _is_whole(text: str) -> bool:
    try:
        return float(text).is_integer() and Decimal(text) == Decimal(text).to_integral_value()
    except (ValueError, InvalidOperation):
        return False


app = App(
    name="untwist",
    help="Confidence limits from small samples that are right in each tail.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    config=_refuse_fractions,
    result_action="return_int_as_exit_code_else_zero",
    exit_on_error=False,
    suppress_keyboard_interrupt=False,
)
COMMANDS: list[Callable[..., object]] = [
    infer.infer,
    regress.regress,
    meta.meta,
    forecast.forecast,
    plan.plan,
    compare.compare,
    audit.audit,
    bound.bound,
    models.models,
]
for order, command in enumerate(COMMANDS):
    app.command(command, sort_key=order)


def run(arguments: list[str]) -> int:
    output.ARGUMENTS.set(arguments)
    with guarded_errors():
        try:
            with guarded_output():
                return app(arguments)
        except CycloptsError:
            pass  # it has printed its own message
        except DataError as error:
            print(f"untwist: {printable(error)}", file=sys.stderr)
        except OutputLost as error:
            if not isinstance(error.__cause__, BrokenPipeError):  # a reader such as head has only had enough
                print(f"untwist: standard output can't be written: {error}. Send it elsewhere.", file=sys.stderr)
    return 1

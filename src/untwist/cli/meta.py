"""`untwist meta`: the consensus of studies or laboratories."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Literal

import numpy as np

import untwist as ut
from untwist.cli import output
from untwist.cli.options import OUTPUT, File, OutputOptions, Side
from untwist.cli.request import Request
from untwist.errors import DataError
from untwist.files import read_table
from untwist.files.names import words
from untwist.files.table import FileTable
from untwist.results.interval import limits_table

_ERROR = re.compile(r"sei?|s e|std ?err(or)?|standard (error|uncertainty)")
_VARIANCE = re.compile(r"vi|var|variance")
_RATIO = re.compile(r"or|rr|(odds|risk|hazard|rate) ratio|relative risk")
_PERHAPS_RATIO = re.compile(r"hr|ratio")
_LABEL = re.compile(r"study|trial|author|lab|laboratory|name|label|centre|center|site")


def meta(
    file: File,
    /,
    *,
    column: str | None = None,
    se: str | None = None,
    variance: str | None = None,
    label: str | None = None,
    ignore: list[str] | None = None,
    quantity: list[str] | None = None,
    ratios: bool = False,
    level: float = 0.95,
    side: Side = "both",
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    skip: int = 0,
    out: OutputOptions = OUTPUT,
) -> int:
    """A random-effects meta-analysis, or the consensus of laboratories, from effects and their standard errors.

    Parameters
    ----------
    file
        A CSV, TSV, text or xlsx file with a row for each study, or - for standard input.
    column
        The column of effects, on a scale on which they are about normal.
    se
        The column of standard errors.
    variance
        The column of their squares, in place of that.
    label
        The column that names the studies.
    ignore
        A column that looks like a status or a count, but is not.
    quantity
        As in infer. By default mu, tau, and next: the true effect of a new study.
    ratios
        The effects are logarithms of ratios. Also give the mean and a new study as ratios.
    level
        The confidence level.
    side
        The limit that you want.
    sheet
        The sheet of a workbook.
    decimal
        The decimal mark, where the file leaves it in doubt.
    skip
        The number of lines, or rows of a sheet, above the table.
    """
    output.check_targets(file, out.plot, out.report)
    table = read_table(file, sheet=sheet, decimal=decimal, skip=skip)
    if not (se or variance):
        se, variance = _named(table, _ERROR), _named(table, _VARIANCE)
    if bool(se) == bool(variance):
        raise DataError(
            f"Pass either --se or --variance, with one of {', '.join(map(repr, table.names))}. From 95% limits, a "
            "standard error is (upper − lower) / 3.92, with the logarithms of the limits if the effect is a ratio."
        )
    spread, label = str(se or variance), label or _named(table, _LABEL)
    sample = table.sample(column, predictors=[spread, *filter(None, [label])], ignore=ignore or ())
    named = words(sample.name)
    if (_RATIO.fullmatch(named) or (ratios and _PERHAPS_RATIO.fullmatch(named))) and sample.low.min() > 0:
        raise DataError(
            f"The effects in {sample.name!r} look like ratios, which are pooled as logarithms. Give a column of those, "
            f"named as in 'log {sample.name}', with their standard errors, and pass --ratios."
        )
    errors = table[spread]
    if variance and errors.dtype.kind == "f":
        errors = np.sign(errors) * np.sqrt(np.abs(errors))  # a negative one is refused with its row
    names = None if label is None else [f"{x:g}" if isinstance(x, float) else x for x in table[label].tolist()]
    fit = ut.meta(sample, errors, labels=names)
    request = Request(quantity or ["mu", "tau", "next"], level, side, out=out)
    analysis = request.analysis(fit, row=0)
    extras = {}
    if ratios:
        both = {"mean ratio": fit["mu"], "next ratio": fit.predict()}
        records = [np.exp(each).named(name).interval(level, side).records()[0] for name, each in both.items()]  # type: ignore[call-overload]
        extras["ratios"] = limits_table([], records)
    analysis = replace(analysis, extras=extras, columns={spread: table[spread][sample.kept]})
    return output.present({"": analysis}, file, level, out)


def _named(table: FileTable, pattern: re.Pattern[str]) -> str | None:
    found = [name for name in table.names if pattern.fullmatch(words(name))]
    return found[0] if len(found) == 1 else None

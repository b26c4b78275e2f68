"""`untwist forecast`: how many of the running units will fail."""

from __future__ import annotations

import numpy as np

import untwist as ut
from untwist.cli import output
from untwist.cli.options import OUTPUT, READING, File, FileOptions, OutputOptions, Side, numbers
from untwist.display.analysis import Analysis, checked
from untwist.display.life_plots import Outlook
from untwist.display.sentence import between, unit_of
from untwist.errors import check_number, check_whole
from untwist.results.interval import limits_table
from untwist.results.table import percent

_MOST_PERIODS = 120


def forecast(
    file: File,
    /,
    *,
    horizon: float,
    periods: int = 1,
    model: str = "weibull",
    known: list[str] | None = None,
    level: float = 0.95,
    side: Side = "both",
    draws: int = 9999,
    rng: int = 0,
    reading: FileOptions = READING,
    out: OutputOptions = OUTPUT,
) -> int:
    """How many of the units that are still running will fail, with limits on that count.

    Parameters
    ----------
    file
        A CSV, TSV, text or xlsx file with the age of every unit, failed or running, or - for standard input.
    horizon
        How much longer each running unit will run, in the units of the file. None is replaced or retired.
    periods
        Also give the count in each of so many equal parts of that time.
    model
        The distribution of life.
    known
        A parameter that is known, as in shape=2.
    level
        The confidence level.
    side
        The limit that you want.
    draws
        The size of the population.
    rng
        The same number gives the same digits.
    """
    output.check_targets(file, out.plot, out.report)
    edges = np.linspace(
        0, check_number(horizon, "--horizon", 0), check_whole(periods, "--periods", 1, _MOST_PERIODS) + 1
    )
    sample = ut.read(file, **reading.keywords())
    fit = ut.infer(sample, model, known=numbers(known, "--known"), n_draws=draws, rng=rng)
    total, running = fit.forecast(horizon), sample.count(sample.right_censored)
    (record,) = total.interval(level, side).records()
    heading = [*fit.heading(), f"Running: {running:,} units, of which none is replaced or retired"]
    extras = {}
    if periods > 1:
        each = fit.forecast(edges[1:], after=edges[:-1]).interval(level, side).records()
        rows = [
            row | {"quantity": f"from {start:g} to {row['at']:g}", "after": start}
            for row, start in zip(each, edges.tolist(), strict=False)
        ]
        extras["periods"] = limits_table(["In each period, taken alone"], rows)
    words = (
        f"With {percent(level)} confidence, {between(record)} of the {running:,} running units will fail within "
        f"{horizon:,.10g} more {unit_of(sample.name)}".rstrip()
    )
    limits = output.signed(fit, limits_table(heading, [record], fit.notes), [total], out)
    drawn = Outlook(fit, edges, side)
    analysis = Analysis(fit, limits, sample.notes, checked(fit), extras, words=f"{words}.", drawn=drawn)
    return output.present({"": analysis}, file, level, out)

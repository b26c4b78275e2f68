"""How many of the running units will fail."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from untwist.display.analysis import Analysis, checked
from untwist.display.life_plots import Outlook
from untwist.display.sentence import between, unit_of
from untwist.errors import check_number, check_whole
from untwist.files.options import Purpose, SampleOptions
from untwist.inference import infer
from untwist.jobs.choices import MODELS
from untwist.jobs.job import Fitting, Input
from untwist.options import option, required
from untwist.results.interval import limits_table
from untwist.results.table import percent

_MOST_PERIODS = 120


@dataclass(frozen=True, kw_only=True)
class Forecast(Fitting, SampleOptions):
    """How many of the units that are still running will fail, with limits on that count.

    Examples
    --------
    >>> import io
    >>> Forecast(horizon=100).run(io.StringIO("hours,count\\n90,1\\n210,1\\n340,1\\n400+,50\\n")).signed["low"]
    0.0
    """

    asks = "How many more will fail?"
    heading = "Forecast"

    horizon: float = required(
        "How much longer each running unit will run, in the units of the file. None is replaced or retired."
    )
    periods: int = option("Also give the count in each of so many equal parts of that time.", 1, usual=True)
    model: str = option("The distribution of life.", "weibull", usual=True, choices=MODELS, label="Distribution")

    def analyse(self, given: Input) -> Analysis:
        horizon, level, side = check_number(self.horizon, "--horizon", 0), self.level, self.side
        edges = np.linspace(0, horizon, check_whole(self.periods, "--periods", 1, _MOST_PERIODS) + 1)
        sample = self.reader(given, Purpose(True, ("status", "count"), None)).read()
        fit = infer(sample, self.model, **self.settings(given))
        total, running = fit.forecast(horizon), sample.count(sample.right_censored)
        (record,) = total.interval(level, side).records()
        heading = [*fit.heading(), f"Running: {running:,} units, of which none is replaced or retired"]
        extras = {}
        if self.periods > 1:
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
        limits, drawn = limits_table(heading, [record], fit.notes), Outlook(fit, edges, side)
        return Analysis(fit, limits, sample.notes, checked(fit), extras, words=f"{words}.", drawn=drawn, asked=[total])

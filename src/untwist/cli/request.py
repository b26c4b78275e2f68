"""What the command line asks of each fit to one sample."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from untwist.arrays import unworked
from untwist.cli import output
from untwist.cli.options import OUTPUT, OutputOptions
from untwist.display.analysis import Analysis, checked
from untwist.display.fit_plots import curve, grid
from untwist.display.periods import checked_rate, is_return_level, with_periods
from untwist.errors import DataError
from untwist.mechanism import Model
from untwist.results.fit import Fit
from untwist.results.interval import Interval, limits_table
from untwist.results.queries import Query


@dataclass(frozen=True)
class Request:
    names: Sequence[str]  # of the quantities, if not the model's usual ones
    level: float
    side: str
    bands: Mapping[str, Sequence[Sequence[float]]] = field(default_factory=dict)
    rate: float | None = None
    region: bool = False
    out: OutputOptions = OUTPUT
    more: Sequence[Query] = ()  # that come after those, whichever they are

    def queries(self, model: Model) -> list[Query]:
        yearly, drawn = checked_rate(self.rate, "--rate"), self.out.plot or self.out.report
        queries = [replace(query, rate=yearly) for query in Query.each(model, self.names, self.level, self.side)]
        queries += self.more
        if self.rate and not (drawn or any(map(is_return_level, [*(query.text for query in queries), *self.bands]))):
            raise DataError(
                f"--rate is {self.rate:g}, but only return levels use it. Add --quantity return:100, or drop it."
            )
        return queries

    def analysis(self, fit: Fit, intervals: Sequence[Interval] | None = None, row: int | None = None) -> Analysis:
        queries, name, out, level = self.queries(fit.model), fit.model.name, self.out, self.level
        extras, yearly = {"region": fit.region(level=level).table()} if self.region else {}, self.rate or 1.0
        for kind, lists in self.bands.items():
            points = list(dict.fromkeys(point for listed in lists for point in listed or grid(fit, kind, 10, yearly)))
            table = replace(curve(fit, kind, points, yearly).band(level).table(), heading=[f"Band for {kind}"])
            extras[f"band:{kind}"] = with_periods(table, name, self.rate)
        records = [each.records()[0] for each in intervals or (query.interval(fit) for query in queries)]
        limits = output.signed(fit, limits_table(fit.heading(), records, fit.notes), queries, out)
        analysis = Analysis(
            fit, with_periods(limits, name, self.rate), getattr(fit.sample, "notes", ()), checked(fit), extras
        )
        if not (out.plot or out.report):  # thousands of populations would fill the memory, and only a plot needs them
            return replace(analysis, fit=unworked(fit))
        if row is None:
            others = (row for row, query in enumerate(queries) if query.text not in fit.model.free)
            row = len(queries) - len(self.more) if self.more and not self.names else next(others, 0)
        query = queries[row].plain()
        return replace(analysis, row=row, quantity=None if query.content else query.quantity(fit))

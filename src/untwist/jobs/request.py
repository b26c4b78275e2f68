"""What a job asks of each fit to one sample."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from untwist.arrays import unworked
from untwist.display.analysis import Analysis, checked
from untwist.display.fit_plots import curve, grid
from untwist.display.periods import checked_rate, is_return_level, with_periods
from untwist.mechanism import Model
from untwist.results.fit import Fit
from untwist.results.interval import limits_table
from untwist.results.queries import Query


@dataclass(frozen=True)
class Request:
    names: Sequence[str]  # of the quantities, if not the model's usual ones
    level: float
    side: str
    bands: Mapping[str, Sequence[Sequence[float]]] = field(default_factory=dict)
    rate: float | None = None
    region: bool = False
    more: Sequence[Query] = ()  # that come after those, whichever they are

    def queries(self, model: Model) -> list[Query]:
        queries = Query.each(model, self.names, self.level, self.side)
        if self.rate and not any(map(is_return_level, [*(query.text for query in queries), *self.bands])):
            queries.append(Query("return:100", self.level, self.side))  # nothing else uses a rate
        return [*(replace(query, rate=checked_rate(self.rate, "--rate")) for query in queries), *self.more]

    def analysis(self, fit: Fit, row: int | None = None, drawn: bool = True) -> Analysis:
        queries, name, level = self.queries(fit.model), fit.model.name, self.level
        extras, yearly = {"region": fit.region(level=level).table()} if self.region else {}, self.rate or 1.0
        for kind, lists in self.bands.items():
            points = list(dict.fromkeys(point for listed in lists for point in listed or grid(fit, kind, 10, yearly)))
            table = replace(curve(fit, kind, points, yearly).band(level).table(), heading=[f"Band for {kind}"])
            extras[f"band:{kind}"] = with_periods(table, name, self.rate)
        records = [query.interval(fit).records()[0] for query in queries]
        limits = with_periods(limits_table(fit.heading(), records, fit.notes), name, self.rate)
        if row is None:
            others = (row for row, query in enumerate(queries) if query.text not in fit.model.free)
            row = len(queries) - len(self.more) if self.more and not self.names else next(others, 0)
        notes, query = getattr(fit.sample, "notes", ()), queries[row].plain()
        analysis = Analysis(fit, limits, notes, checked(fit), extras, row, asked=queries, rate=self.rate)
        if not drawn:  # thousands of populations would fill the memory, and only a plot needs them
            return replace(analysis, fit=unworked(fit))
        return replace(analysis, quantity=None if query.content else query.quantity(fit))

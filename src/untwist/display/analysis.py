"""One analysis as the command line presents it, in text or in JSON."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from untwist._version import __version__
from untwist.arrays import Array
from untwist.display.sentence import sentence
from untwist.errors import DataError
from untwist.results.fit import Fit
from untwist.results.interval import GUARANTEES
from untwist.results.quantity import Quantity
from untwist.results.table import Record, Table, printable
from untwist.simulation.fit_check import FitCheck


@dataclass(frozen=True)
class Analysis:
    fit: Fit | None  # of a comparison or a plan there is none
    limits: Table
    reading: Sequence[str] = ()  # what was read from the file
    check: FitCheck | str | None = None  # or why there could be none
    extras: dict[str, Table] = field(default_factory=dict)  # such as bands and regions
    row: int = 0  # of the limits: the one that a report opens with
    quantity: Quantity | None = None  # that of this row
    words: str = ""  # in place of that row's sentence
    drawn: object = None  # what is plotted, if not the fit
    at: Sequence[Mapping[str, Any]] = ()  # covariates that the plots must reach
    columns: Mapping[str, Array] = field(default_factory=dict)  # of the data, beside the values
    parts: Mapping[str, Analysis] = field(default_factory=dict)  # the groups that are compared
    summary: Mapping[str, Any] = field(default_factory=dict)  # what JSON has in place of a fit

    @property
    def signed(self) -> Record:
        return self.limits.records[self.row]

    @property
    def subject(self) -> object:
        return self.drawn or self.fit

    @property
    def sentence(self) -> str:
        return self.words or sentence(self.signed, self.quantity, self.fit.sample if self.fit else None)

    @property
    def text_drawn(self) -> str:
        """Whatever of the user's own text its plots may show."""
        cells = (cell for row in self.limits.cells for cell in row)
        return "".join([*self.limits.heading, *self.reading, *cells, *self.parts])

    @property
    def verdict(self) -> str:
        if isinstance(self.check, FitCheck):
            return self.check.verdict
        return f"The fit was not checked: {self.check}" if self.check else ""

    @property
    def rejected(self) -> bool:
        own = isinstance(self.check, FitCheck) and self.check.rejected
        return own or any(part.rejected for part in self.parts.values())

    @property
    def guarantees(self) -> dict[str, str]:
        used = {record.get("guarantee") for record in self.limits.records}
        return {name: words for name, words in GUARANTEES.items() if name in used}

    def text(self) -> str:
        legend = [f"{name}: {words}." for name, words in self.guarantees.items()]
        groups = [f"== {printable(name)} ==\n{part.text()}" for name, part in self.parts.items()]
        parts = ["\n".join(map(printable, self.reading)), repr(self.limits), *map(repr, self.extras.values())]
        return "\n\n".join(filter(None, [*groups, *parts, "\n".join(legend), printable(self.verdict)]))

    def record(self) -> dict[str, Any]:
        notes = (note for table in (self.limits, *self.extras.values()) for note in table.notes)
        groups = [{"group": name, **part.record()} for name, part in self.parts.items()]
        return {
            **self._of_the_fit(),
            "results": self.limits.to_records(),
            **{name: table.to_records() for name, table in self.extras.items()},
            **({"groups": groups} if groups else {}),
            "notes": [*self.reading, *dict.fromkeys(notes), *filter(None, [self.verdict])],
            "version": __version__,
        }

    def _of_the_fit(self) -> dict[str, Any]:
        if (fit := self.fit) is None:
            return dict(self.summary)
        return {
            "model": fit.model.name,
            "known": dict(fit.model.known),
            "sample": fit.sample.summary(),
            "design": fit.design,
            "rounded": (gauge := fit.sample.gauge) and {"resolution": gauge.step, "rounding": gauge.direction},
            "fit_check": self.check.to_records()[0] if isinstance(self.check, FitCheck) else None,
        }


def checked(fit: Fit) -> FitCheck | str | None:
    try:
        return fit.check() if fit.model.free else None
    except DataError as error:
        return str(error)


def strict_json(value: Any) -> str:
    """JSON has no infinity, so an open limit is null."""

    def finite(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: finite(each) for key, each in part.items()}
        if isinstance(part, list | tuple):
            return list(map(finite, part))
        return None if isinstance(part, float) and not math.isfinite(part) else part

    return json.dumps(finite(value), allow_nan=False, indent=2)

"""What a job found, as data. The terminal, JSON, tables, plots and the report only draw it."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from untwist._version import __version__
from untwist.arrays import Array
from untwist.display.glossary import Names
from untwist.display.sentence import sentence
from untwist.errors import DataError
from untwist.results.fit import Fit
from untwist.results.interval import GUARANTEES, limits_table
from untwist.results.quantity import Quantity
from untwist.results.queries import Query
from untwist.results.table import Record, Table, printable
from untwist.sample.lives import are_lives
from untwist.simulation.fit_check import FitCheck

MOST_PLOTTED_GROUPS = 50


@dataclass(frozen=True, repr=False)
class Analysis:
    """What a job's `run` returns. It prints as the command does.

    Attributes
    ----------
    fit
        The `Fit`, where there is just one.
    limits
        The `Table` of results. Its `to_records` has the numbers.
    sentence
        The main result in words.
    groups
        With `by`: for each label, its own analysis, or the `DataError` that refused it.

    Examples
    --------
    >>> import untwist as ut
    >>> ut.jobs.Infer(model="normal", summary="mean=10.2,sd=1.1,n=6", quantity="mean").run().sentence
    'With 95% confidence, the mean is between 9.045 and 11.36.'
    """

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
    asked: Sequence[Query | Quantity] = ()  # for each row of the limits, if they can be audited
    groups: Mapping[str, Analysis | DataError] = field(default_factory=dict)
    rate: float | None = None  # of peaks in a year
    level: float = 0.95
    title: str = ""
    source: str = ""  # the file's path, or "-"
    command: str = ""  # that repeats it

    @classmethod
    def of_groups(cls, groups: Mapping[str, Analysis | DataError], rate: float | None) -> Analysis:
        done = {name: each for name, each in groups.items() if isinstance(each, Analysis)}
        records = [{"group": name} | record for name, each in done.items() for record in each.limits.records]
        return cls(None, limits_table([], records), groups=groups, rate=rate)

    @property
    def sections(self) -> dict[str, Analysis]:
        """Each group that was analysed, or else itself under the label ""."""
        return {name: each for name, each in (self.groups or {"": self}).items() if isinstance(each, Analysis)}

    @property
    def refused(self) -> dict[str, DataError]:
        return {name: each for name, each in self.groups.items() if isinstance(each, DataError)}

    def audited(self, brief: bool = False) -> Analysis:
        """With the measured misses of each approximate limit, in 2,000 samples like this one.

        Parameters
        ----------
        brief
            Take fewer, as a report does, where they are large or each needs a fit of its own.

        Returns
        -------
        Analysis

        Examples
        --------
        >>> import io, untwist as ut
        >>> found = ut.jobs.Infer(model="weibull", quantity="B10").run(io.StringIO("12\\n31\\n45\\n58\\n90+\\n70+"))
        >>> found.audited().limits.records[0]["audit"]["above"] < 0.04
        True
        """
        if self.groups:
            groups = {**self.groups, **{name: each.audited(brief) for name, each in self.sections.items()}}
            return replace(self, groups=groups, limits=self.of_groups(groups, self.rate).limits)
        if not self.asked:
            return self
        from untwist.simulation.audit import audited

        fit = self.fit or next(each.fits[0] for each in self.asked if isinstance(each, Quantity))
        return replace(self, limits=audited(fit, self.limits, self.asked, brief), asked=())

    def save(self, path: str | os.PathLike[str], audit: bool = True) -> None:
        """Save a report, the plots or the table, by the ending of the name.

        Parameters
        ----------
        path
            It ends in .html for a report; .png, .svg or .pdf for the plots; and .csv or .xlsx for the table.
        audit
            Whether a report measures the misses of its approximate limits.

        Examples
        --------
        >>> import pathlib, tempfile, untwist as ut
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     ut.jobs.Bound(m=100).run().save(table := pathlib.Path(folder, "bound.csv"))
        ...     table.read_text("utf-8-sig").split(",")[:3]
        ['method', 'm', 'error']
        """
        from untwist.display import saving

        kind = saving.checked_kind(str(path), self.source)
        saving.save_all(
            {str(path): saving.content(self.audited(brief=True) if audit and kind == "report" else self, str(path))}
        )

    @property
    def signed(self) -> Record:
        return self.limits.records[self.row]

    @property
    def subject(self) -> object:
        return self.drawn or self.fit

    @property
    def sentence(self) -> str:
        if self.groups:
            return " ".join(f"{name}: {each.sentence}" for name, each in self.sections.items())
        return self.words or sentence(self.signed, self.quantity, self.fit.sample if self.fit else None, self.names)

    @cached_property
    def names(self) -> Names:
        fit = self.fit or next((part.fit for part in self.parts.values()), None)
        times = bool(fit and are_lives(fit.sample.name) and not fit.sample.column)
        period = next((each["period_unit"] for each in self.limits.records if "period_unit" in each), "periods")
        return Names(fit.model if fit else None, times, tuple(self.parts), period.removesuffix("s"))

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
        return own or any(part.rejected for part in (self.sections if self.groups else self.parts).values())

    @property
    def guarantees(self) -> dict[str, str]:
        used = {record.get("guarantee") for record in self.limits.records if "guarantee" in self.limits.columns}
        return {name: words for name, words in GUARANTEES.items() if name in used}

    def __repr__(self) -> str:
        if self.groups:
            return "\n\n".join(f"== {printable(name)} ==\n{each}" for name, each in self.sections.items())
        legend = [f"{name}: {words}." for name, words in self.guarantees.items()]
        groups = [f"== {printable(name)} ==\n{part}" for name, part in self.parts.items()]
        parts = ["\n".join(map(printable, self.reading)), repr(self.limits), *map(repr, self.extras.values())]
        return "\n\n".join(filter(None, [*groups, *parts, "\n".join(legend), printable(self.verdict)]))

    def record(self) -> Record | list[Record]:
        """What --json prints: a dict, or with groups a list of them.

        Returns
        -------
        dict or list

        Examples
        --------
        >>> import untwist as ut
        >>> ut.jobs.Infer(model="poisson", summary="events=3,exposure=10").run().record()["model"]
        'poisson'
        """
        if not self.groups:
            return self._record()
        return [
            {"group": name} | (each._record() if isinstance(each, Analysis) else {"error": str(each)})
            for name, each in self.groups.items()
        ]

    @property
    def notes(self) -> list[str]:
        own = (note for table in (self.limits, *self.extras.values()) for note in table.notes)
        return [*self.reading, *dict.fromkeys(own), *filter(None, [self.verdict])]

    def _record(self) -> Record:
        groups = [{"group": name, **part._record()} for name, part in self.parts.items()]
        return {
            **self._of_the_fit(),
            "results": self.limits.to_records(),
            **{name: table.to_records() for name, table in self.extras.items()},
            **({"groups": groups} if groups else {}),
            "notes": self.notes,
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

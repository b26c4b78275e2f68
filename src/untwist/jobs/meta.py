"""The consensus of studies or laboratories."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from untwist.display.analysis import Analysis
from untwist.errors import Answer, DataError, Question
from untwist.files import FileTable
from untwist.files.column import Column, names_of
from untwist.files.options import ColumnOptions, Purpose
from untwist.jobs.job import Fitting, Input
from untwist.jobs.request import Request
from untwist.meta_analysis import meta
from untwist.options import Texts, option, role
from untwist.results.interval import limits_table
from untwist.sample.lives import words

_ERROR = re.compile(r"sei?|s e|std ?err(or)?|standard (error|uncertainty)")
_VARIANCE = re.compile(r"vi|var|variance")
_EFFECT = re.compile(r"yi|effect(?: size)?|estimate")
_RATIO = re.compile(r"or|rr|(odds|risk|hazard|rate) ratio|relative risk")
_PERHAPS_RATIO = re.compile(r"hr|ratio")
_LABEL = re.compile(r"study|trial|author|lab|laboratory|name|label|centre|center|site")


@dataclass(frozen=True, kw_only=True)
class Meta(Fitting, ColumnOptions):
    """A random-effects meta-analysis, or the consensus of laboratories, from effects and their standard errors.

    The effects are on a scale on which they are about normal.

    Examples
    --------
    >>> import io
    >>> studies = io.StringIO("study,effect,se\\nA,0.1,0.2\\nB,0.9,0.3\\nC,0.4,0.2\\nD,1.4,0.4\\n")
    >>> round(Meta(quantity="tau").run(studies).signed["high"], 2)
    2.11
    """

    asks = "What do the studies say together?"
    heading = "Meta-analysis"

    se: str | None = role("The column of standard errors.", usual=True, label="Standard errors")
    variance: str | None = role("The column of their squares, in place of that.", label="Variances")
    label: str | None = role("The column that names the studies.", usual=True, label="Names")
    quantity: Texts = option(
        "As in infer. By default mu, tau, and next: the true effect of a new study.", (), label="Limits on"
    )
    ratios: bool = option(
        "The effects are logarithms of ratios. Also give the mean and a new study as ratios.",
        False,
        usual=True,
        label="Logarithms of ratios",
    )

    def analyse(self, given: Input) -> Analysis:
        columns, level, side = given.columns, self.level, self.side
        se, variance = self.se, self.variance
        if not (se or variance):
            se, variance = _named(columns, _ERROR), _named(columns, _VARIANCE)
        if bool(se) == bool(variance):
            raise Question(
                f"Pass either --se or --variance, with one of {names_of(columns)}. From 95% limits, a standard error "
                "is (upper − lower) / 3.92, with the logarithms of the limits if the effect is a ratio.",
                [Answer(f"{se!r} holds the standard errors", {"se": se, "variance": None})] * bool(se),
            )
        spread, label = str(se or variance), self.label or _named(columns, _LABEL)
        purpose = Purpose(False, (), None, [spread], {"label": label} if label else {})
        reader = self.reader(given, purpose, column=self.column or _named(columns, _EFFECT))
        sample, errors = reader.read(), FileTable(reader.sheet)[spread]
        named = words(sample.name)
        if (_RATIO.fullmatch(named) or (self.ratios and _PERHAPS_RATIO.fullmatch(named))) and sample.low.min() > 0:
            raise DataError(
                f"The effects in {sample.name!r} look like ratios, which are pooled as logarithms. Give a column of "
                f"those, named as in 'log {sample.name}', with their standard errors, and pass --ratios."
            )
        shown = {spread: errors[sample.kept]}
        if variance and errors.dtype.kind == "f":
            errors = np.sign(errors) * np.sqrt(np.abs(errors))  # a negative one is refused with its row
        labels = [each or "" for each in sample.labels["label"].tolist()] if label else None
        fit = meta(sample.revised(labels={}), errors, labels=labels, **self.settings(given))
        analysis, extras = Request(self.quantity or ["mu", "tau", "next"], level, side).analysis(fit, row=0), {}
        if self.ratios:
            both = {"mean ratio": fit["mu"], "next ratio": fit.predict()}
            records = [np.exp(each).named(name).interval(level, side).records()[0] for name, each in both.items()]  # type: ignore[call-overload]
            extras["ratios"] = limits_table([], records)
        return replace(analysis, extras=extras, columns=shown)


def _named(columns: Sequence[Column], pattern: re.Pattern[str]) -> str | None:
    found = [column.name for column in columns if column.is_named(pattern)]
    return found[0] if len(found) == 1 else None

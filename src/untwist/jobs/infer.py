"""Limits from one sample, from each of some groups, or on the contrasts between them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from untwist.display.analysis import MOST_PLOTTED_GROUPS, Analysis
from untwist.errors import Answer, DataError, Question
from untwist.families import resolve
from untwist.files.column import names_of
from untwist.files.options import SampleOptions
from untwist.files.samples import groups_of
from untwist.files.sheet import Sheet
from untwist.files.values import measurements
from untwist.inference import infer
from untwist.jobs.choices import MODELS, QUANTITIES
from untwist.jobs.contrast import Contrast, compared, usual_quantity
from untwist.jobs.job import Fitting, Input, Task, purpose_of
from untwist.jobs.request import Request
from untwist.jobs.summary import summaries
from untwist.jobs.texts import capability, number, numbers
from untwist.options import Texts, option, required, role
from untwist.results.fit import Fit
from untwist.sample import Sample
from untwist.simulation.progress import progress_bar


@dataclass(frozen=True, kw_only=True)
class Infer(Fitting, SampleOptions):
    """Confidence limits from a sample in a file.

    Examples
    --------
    >>> import io
    >>> job = Infer(model="weibull", quantity="B10", side="lower")
    >>> job.run(io.StringIO("hours\\n120\\n310\\n450\\n580\\n900\\n")).sentence
    'With 95% confidence, 90% last at least 14.7 hours.'
    """

    asks = "How long will they last?"
    also_asks = (
        Task("How high or low are the values?", {}),
        Task("Is B better than A?", {"contrast": "difference", "by": None, "against": None, "paired": None}),
        Task("Is the process capable?", {"spec": None, "model": "normal", "batch": None}),
        Task("What does a mean or a count show?", {"summary": None, "contrast": None}, takes_file=False),
    )
    file = "optional"

    model: str = required("The law of the values, such as weibull for lives.", MODELS, label="Distribution")
    quantity: Texts = option(
        "A parameter, mean, std, median, quantile:0.1, B10, return:100, cdf:T, sf:T, hazard:T, next (a prediction), "
        "tolerance:0.9, A-basis or B-basis. Repeat it for several.",
        (),
        usual=True,
        choices=QUANTITIES,
        label="Limits on",
    )
    by: str | None = role("Analyse each group in this column.", usual=True, label="Groups")
    contrast: Contrast | None = option("Compare the groups, with limits and a p-value for each quantity.")
    against: str | None = option("The group with which the others are compared. By default, the first.")
    paired: Texts | None = role(
        "The column that says which rows are a pair. With none, they are paired in order. The model is then that of "
        "the difference or the ratio within a pair.",
        label="Pairs",
    )
    summary: Texts = option(
        "In place of a file: mean=10.2,sd=1.1,n=6 for normal, successes=3,trials=20 for binomial, or "
        "events=11,exposure=800 for poisson. Repeat it for groups, each after a label and a colon.",
        (),
    )
    spec: str | None = option(
        "The specification, as LOW,HIGH. It adds Ppk and the share outside.", label="Specification"
    )
    band: Texts = option(
        "A band for a whole curve: hazard, sf, cdf, quantile or return. Points may follow, as in sf:100,200. Repeat it "
        "for several curves, or for more points.",
        (),
    )
    rate: float | None = option(
        "The number of peaks in a year, so that return periods count years. It is taken as known.",
        label="Peaks in a year",
    )
    region: bool = option("Also give the joint confidence region of the parameters.", False)
    method: Literal["auto", "twisting", "bootstrap", "structural", "inversion"] = option(
        "The route to the population.", "auto"
    )

    def analyse(self, given: Input) -> Analysis:
        if (given.sheet is None) != bool(self.summary) or (self.summary and (self.by or self.paired is not None)):
            raise DataError("Give a file, or else --summary, which takes no --by or --paired.")
        if (self.paired is not None or self.against) and not self.contrast:
            raise DataError("--paired and --against need --contrast. Give that too.")
        if self.contrast and given.sheet and not self.by:
            raise Question("A contrast needs the groups of --by.", _groupings(given.sheet))
        if len(self.paired or ()) > 1:
            raise DataError("--paired takes one column. Give only the one that names the pairs.")
        known = numbers(self.known, "--known")
        stated = summaries(self.summary, self.model, known)
        family = resolve(self.model) if self.batch or self.mode else None  # such a model has parameters of its own
        model = next(iter(stated.values()))[1] if stated else family or resolve(self.model, known)
        names = self.quantity or ([usual_quantity(model)] if self.contrast else [])
        more = capability(self.spec, self.level, self.side)
        request = Request(names, self.level, self.side, _bands(self.band), self.rate, self.region, more)
        samples = {label: sample for label, (sample, _) in stated.items()} or self._samples(given)

        def fit_to(sample: Sample, group: str = "") -> Fit:
            own = stated[group][1] if stated else self.model
            return infer(sample, own, method=self.method, **self.settings(given))

        if self.contrast:
            return compared(samples, fit_to, request, self.contrast, self.against, self.paired)
        if isinstance(only := samples.get(""), Sample):
            return request.analysis(fit_to(only))
        return _each_group(samples, fit_to, request)

    def _samples(self, given: Input) -> Mapping[str, Sample | DataError]:
        labels = {"pair": self.paired[0]} if self.paired else {}
        independent = bool(self.contrast) and self.paired is None
        reader = self.reader(given, purpose_of(self.model, "batch", by=self.by, labels=labels, compared=independent))
        return groups_of(reader) if self.by else {"": reader.read()}


def _groupings(sheet: Sheet) -> list[Answer]:
    """A column whose labels repeat, or else a column for each group."""
    labels = [each for each in sheet.columns if 1 < len(each.distinct) <= min(len(each.cells) / 2, MOST_PLOTTED_GROUPS)]
    answers = [Answer(f"{each} names the groups", {"by": each.name}) for each in labels]
    if len(wide := [each for each in measurements(sheet.columns) if each not in labels]) > 1 and not sheet.stacked:
        stack = {"stack": [each.name for each in wide], "by": "group", "column": None}
        answers.append(Answer(f"each of {names_of(wide)} is a group", stack))
    return answers


def _each_group(
    samples: Mapping[str, Sample | DataError], fit_to: Callable[[Sample, str], Fit], request: Request
) -> Analysis:
    """A group that is refused doesn't stop the rest."""
    if not any(isinstance(each, Sample) for each in samples.values()):
        for question in (each for each in samples.values() if isinstance(each, Question)):
            raise question
    groups: dict[str, Analysis | DataError] = {}
    with progress_bar("Analysing groups", len(samples)) as advance:
        for group, each in samples.items():
            try:
                kept = len(samples) <= MOST_PLOTTED_GROUPS
                groups[group] = (
                    each if isinstance(each, DataError) else request.analysis(fit_to(each, group), drawn=kept)
                )
            except Question:
                raise
            except DataError as error:
                groups[group] = error
            advance(1)
    return Analysis.of_groups(groups, request.rate)


def _bands(texts: Sequence[str]) -> dict[str, list[list[float]]]:
    """The lists of points given for each curve, which share one band. An empty list stands for the usual points."""
    bands: dict[str, list[list[float]]] = {}
    for text in texts:
        kind, _, listed = text.lower().partition(":")
        if re.search(r",0\d", listed):
            raise DataError(f"--band is {text!r}, where commas separate points. Write 1,000 as 1000.")
        bands.setdefault(kind, []).append([number(each, "--band") for each in listed.split(",")] if listed else [])
    return bands

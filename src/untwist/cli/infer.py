"""`untwist infer`: limits from one column of a file."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from cyclopts import Parameter

import untwist as ut
from untwist.cli import output
from untwist.cli.contrast import Contrast, compared, usual_quantity
from untwist.cli.options import (
    OUTPUT,
    READING,
    File,
    FileOptions,
    OutputOptions,
    Side,
    Specification,
    capability,
    number,
    numbers,
)
from untwist.cli.request import Request
from untwist.cli.summary import summaries
from untwist.display.analysis import Analysis
from untwist.errors import DataError
from untwist.families import resolve
from untwist.files import read_groups
from untwist.groups import Groups
from untwist.mechanism import Model
from untwist.population.settings import Settings
from untwist.results.fit import Fit
from untwist.results.interval import Interval, tail_of
from untwist.results.queries import Query
from untwist.sample import Sample
from untwist.sample.partition import Partition
from untwist.simulation.progress import progress_bar


def infer(
    file: File | None = None,
    /,
    *,
    model: str,
    quantity: list[str] | None = None,
    level: float = 0.95,
    side: Side = "both",
    known: list[str] | None = None,
    by: str | None = None,
    contrast: Contrast | None = None,
    against: str | None = None,
    paired: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    summary: list[str] | None = None,
    spec: Specification = None,
    band: list[str] | None = None,
    rate: float | None = None,
    region: bool = False,
    method: Literal["auto", "twisting", "bootstrap", "structural", "inversion"] = "auto",
    draws: int = 9999,
    rng: int = 0,
    reading: FileOptions = READING,
    out: OutputOptions = OUTPUT,
) -> int:
    """Confidence limits from a sample in a file.

    Parameters
    ----------
    file
        A CSV, TSV, text or xlsx file, or - for standard input.
    model
        The distribution, such as weibull. `untwist models` lists them.
    quantity
        A parameter, mean, std, median, quantile:0.1, B10, return:100, cdf:T, sf:T, hazard:T, next (a prediction),
        tolerance:0.9, A-basis or B-basis. Repeat it for several.
    level
        The confidence level.
    side
        The limit that you want.
    known
        A parameter that is known, as in shape=2.
    by
        Analyse each group in this column.
    contrast
        Compare the groups, with limits and a p-value for each quantity.
    against
        The group with which the others are compared. By default, the first.
    paired
        The column that says which rows are a pair. With none, they are paired in order. The model is then that of the
        difference or the ratio within a pair.
    summary
        In place of a file: mean=10.2,sd=1.1,n=6 for normal, successes=3,trials=20 for binomial, or
        events=11,exposure=800 for poisson. Repeat it for groups, each after a label and a colon.
    spec
        The specification, as LOW,HIGH. It adds Ppk and the share outside.
    band
        A band for a whole curve: hazard, sf, cdf, quantile or return. Points may follow, as in sf:100,200.
        Repeat it for several curves, or for more points.
    rate
        The number of peaks in a year, so that return periods count years. It is taken as known.
    region
        Also give the joint confidence region of the parameters.
    method
        The route to the population.
    draws
        The size of the population, where it has to be simulated.
    rng
        The same number gives the same digits.
    """
    tail_of(level, side)
    output.check_targets(file, out.plot, out.report)
    if (file is None) == (summary is None) or (summary and (by or paired is not None)):
        raise DataError("Give a file, or else --summary, which takes no --by or --paired.")
    if (contrast and not (by or summary)) or ((paired is not None or against) and not contrast):
        raise DataError("--contrast needs the groups of --by, and --paired and --against need --contrast.")
    given = summaries(summary or [], model, fixed := numbers(known, "--known"))
    plain = resolve(model) if reading.batch or reading.mode else None  # such a model has parameters of its own
    mechanism = next(iter(given.values()))[1] if given else plain or resolve(model, fixed)
    names = quantity or ([usual_quantity(mechanism)] if contrast else [])
    request = Request(names, level, side, _bands(band or []), rate, region, out, capability(spec, level, side))
    samples: Mapping[str, Sample | DataError] = {label: sample for label, (sample, _) in given.items()}
    if file is not None:
        pair = paired[0] if paired else None
        samples = (
            read_groups(file, by, **reading.keywords(), pair=pair) if by else {"": ut.read(file, **reading.keywords())}
        )
    if (out.plot or out.report) and len(samples) > output.MOST_PLOTTED_GROUPS:
        raise DataError(
            f"There are {len(samples):,} groups, and at most {output.MOST_PLOTTED_GROUPS} can be plotted. "
            "Split the file."
        )

    def fit_to(sample: Sample, group: str = "") -> Fit:
        return ut.infer(
            sample, given[group][1] if given else mechanism, known=fixed, method=method, n_draws=draws, rng=rng
        )

    analyses: dict[str, Analysis | DataError] = {}
    if contrast:
        analyses[""] = compared(samples, fit_to, request, contrast, against, paired)
    elif isinstance(only := samples.get(""), Sample):
        analyses[""] = request.analysis(fit_to(only))
    else:
        settings = Settings.checked(draws, rng, None)
        together = (
            {} if given or plain else _limits_by_group(samples, mechanism, settings, method, request.queries(mechanism))
        )
        with progress_bar("Checking groups", len(samples)) as advance:
            for group, each in samples.items():
                try:
                    analyses[group] = (
                        each
                        if isinstance(each, DataError)
                        else request.analysis(fit_to(each, group), together.get(group))
                    )
                except DataError as error:
                    analyses[group] = error
                advance(1)
    return output.present(analyses, file, level, out, rate)


def _limits_by_group(
    groups: Mapping[str, Sample | DataError], model: Model, settings: Settings, method: str, queries: Sequence[Query]
) -> dict[str, list[Interval]]:
    """Of the groups that have them all. Any other is analysed alone, which gives its reason."""
    samples = {label: sample for label, sample in groups.items() if isinstance(sample, Sample)}
    try:
        limits = Groups(model, Partition.of_samples(samples), settings, method).limits(queries) if samples else []
    except DataError:
        return {}
    return {
        label: [each.of_group(index) for each in limits]
        for index, label in enumerate(samples)
        if not any(label in each.errors for each in limits)
    }


def _bands(texts: list[str]) -> dict[str, list[list[float]]]:
    """The lists of points given for each curve, which share one band. An empty list stands for the usual points."""
    bands: dict[str, list[list[float]]] = {}
    for text in texts:
        kind, _, listed = text.lower().partition(":")
        if re.search(r",0\d", listed):
            raise DataError(f"--band is {text!r}, where commas separate points. Write 1,000 as 1000.")
        bands.setdefault(kind, []).append([number(each, "--band") for each in listed.split(",")] if listed else [])
    return bands

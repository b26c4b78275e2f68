"""Simulating a design many times, on any executor."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from untwist.arrays import Parameters, quiet
from untwist.errors import DataError, check_share, check_whole
from untwist.families import resolve
from untwist.mechanism.mechanism import ModelLike
from untwist.mechanism.model import Source
from untwist.population.settings import Settings
from untwist.results.fit import Fit
from untwist.results.quantity import Quantity
from untwist.results.queries import Query
from untwist.sample.design import Observed, Stated
from untwist.simulation.audit.claims import CURVE, FINE_CURVE, Claim, claim, claim_on
from untwist.simulation.audit.result import Audit, Tally, summarise
from untwist.simulation.audit.rivals import RIVALS, USUAL_RIVALS
from untwist.simulation.audit.trials import Trials
from untwist.simulation.cohort import Ask
from untwist.simulation.progress import progress_bar
from untwist.simulation.replicate import Study

_DRAWS = 999  # a tenth of a fit's own, since Monte Carlo error averages out over replications


Quantities = str | Iterable[str] | Mapping[str, str | Ask]


class AuditOptions(TypedDict, total=False):
    replications: int
    level: float
    rivals: bool | Sequence[str]
    widths: int
    n_draws: int
    rng: int | np.random.Generator | None
    executor: Executor | None
    progress: bool | None


class FitAuditOptions(AuditOptions, total=False):
    truth: Mapping[str, float] | None
    at: Mapping[str, ArrayLike] | None


class QuantityAuditOptions(AuditOptions, total=False):
    truth: Mapping[str, float] | Sequence[Mapping[str, float]] | None


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during an audit. `audit` holds the replications that had finished."""

    def __init__(self, audit: Audit) -> None:
        super().__init__()
        self.audit = audit


@quiet
def audit(
    model: ModelLike,
    *,
    truth: Mapping[str, float],
    n: int,
    quantities: Quantities | None = None,
    known: Mapping[str, float] | None = None,
    method: str = "auto",
    analyse_as: ModelLike | None = None,
    stop_at_failure: int | None = None,
    stop_at_time: float | None = None,
    censored_share: float | None = None,
    detection_limit: float | None = None,
    resolution: float | None = None,
    **options: Unpack[AuditOptions],
) -> Audit:
    """Measure how often limits miss, for samples of size n from a model with true parameters.

    Parameters
    ----------
    model, known, method
        As in `infer`.
    truth
        The value of each free parameter.
    n
        The number of units in each sample.
    quantities
        Names, such as "shape", "mean", "B10", "next", "tolerance:0.9", "region" or "band:hazard"; or a dict from
        labels to such names or to functions ``fit -> Quantity``. A curve is judged by its band.
    analyse_as
        Another model with which to analyse the samples, such as "nonparametric" or a wrong family.
    stop_at_failure, stop_at_time, censored_share, detection_limit
        The censoring, in any mix. `censored_share` censors that share of the units at random times.
    resolution
        Round each value to the nearest multiple of this. The analysis is not told, and reads the step itself.
    **options
        Any of those below.
    replications
        How many samples to simulate: 2,000 by default, which gives a miss rate of 2.5% a standard error of 0.35.
    level
        The confidence level, 0.95 by default.
    rivals
        True, the default, for "Wald" beside ours; or False; or a list, which may also have "BCa", "percentiles" and
        "likelihood ratio". Those three take far longer.
    widths
        How many of the samples get limits, for the median width: 100 by default, of which only five if they are
        simulated. The rest need only their score at the truth. With as many as `replications`, all go by their limits.
    n_draws
        The size of each replication's population, where it has to be simulated: 999 by default.
    rng, executor
        As in `infer`. The executor changes no digit.
    progress
        Whether to show a progress bar on standard error. By default, long work does on a terminal or in a notebook.

    Returns
    -------
    Audit

    Examples
    --------
    >>> import untwist as ut
    >>> audit = ut.audit("exponential", truth={"rate": 1}, n=5, quantities="rate", replications=40, rivals=False)
    >>> audit.row("rate")["above"] < 0.2
    True
    """
    built = resolve(model, known)
    design = Stated(n, stop_at_failure, stop_at_time, censored_share, detection_limit, resolution)
    source = Source(built, built.columns({**built.checked(truth, "truth", complete=True), **built.known}))
    real = Fit(built, Stated(n).recorded(source, np.random.default_rng(0), 1).sample(0), Settings(_DRAWS), method)
    analyst = real if analyse_as is None else Fit(resolve(analyse_as), real.sample, real.settings, method)
    return run(
        [Study(source, design, analyst)], partial(_claims, quantities, real, analyst, source.theta, {}), **options
    )


@quiet
def audit_fit(
    fit: Fit,
    quantities: Quantities | None = None,
    *,
    truth: Mapping[str, float] | None = None,
    at: Mapping[str, ArrayLike] | None = None,
    **options: Unpack[AuditOptions],
) -> Audit:
    """Audit samples like a fit's own."""
    study = like(fit, truth)
    return run([study], partial(_claims, quantities, fit, fit, study.source.theta, at or {}), **options)


@quiet
def audit_quantity(
    quantity: Quantity,
    *,
    truth: Mapping[str, float] | Sequence[Mapping[str, float]] | None = None,
    **options: Unpack[AuditOptions],
) -> Audit:
    """Audit a quantity of any number of fits. `truth` has the parameters of each, in the order of their first use."""
    reals = quantity.fits
    truths: Sequence[Any] = [truth] if isinstance(truth, Mapping) else truth or [None for _ in reals]
    if len(truths) != len(reals):
        raise DataError(
            f"truth has {len(truths)} sets of parameters, but there are {len(reals)} fits. Give one for each."
        )
    studies = [like(fit, each) for fit, each in zip(reals, truths, strict=True)]
    thetas = [study.source.theta for study in studies]
    return run(studies, lambda level: [claim_on(quantity.name, again(quantity), reals, thetas, level)], **options)


def again(quantity: Quantity) -> Ask:
    """The same quantity of other fits, which are given in the order of its own."""
    return lambda *fits: quantity.of_fits({real.token: fit for real, fit in zip(quantity.fits, fits, strict=True)})


def like(fit: Fit, truth: Mapping[str, float] | None) -> Study:
    """Samples like a fit's own, drawn from the centre of its population unless a truth is given."""
    model = fit.model
    if not model.free:
        raise DataError(
            "A nonparametric fit has no model to simulate. Audit a family; in Python, add analyse_as='nonparametric'."
        )
    theta = fit.population.centre if truth is None else model.columns(model.checked(truth, "truth", complete=True))
    if not all(low < theta[name].item() < high for name, (low, high) in model.parameters.items()):
        raise DataError("The estimate is at the end of its range, so nothing would vary. Give a truth (--truth).")
    return Study(Source(model, theta, fit.sample.covariates), Observed(fit.sample), fit)


def _claims(
    quantities: Any, real: Fit, analyst: Fit, truth: Parameters, at: Mapping[str, Any], level: float
) -> list[Claim]:
    usual = [*analyst.model.free, *analyst.model.headline]
    quantities = [quantities] if isinstance(quantities, str) else quantities or usual
    if not isinstance(quantities, Iterable) or isinstance(quantities, Quantity):
        raise DataError(
            f"quantities is {str(quantities)[:40]!r}. Pass names, such as ['shape'], and any count as replications=."
        )
    named = quantities if isinstance(quantities, Mapping) else {str(name): name for name in quantities}
    return [
        claim(name, Query(spec, level, at=at), real, truth, CURVE if analyst.model.free else FINE_CURVE)
        if isinstance(spec, str)
        else claim_on(name, spec, [real], [truth], level)
        for name, spec in named.items()
    ]


def run(
    studies: Sequence[Study],
    make_claims: Callable[[float], list[Claim]],
    *,
    replications: int = 2000,
    level: float = 0.95,
    rivals: bool | Sequence[str] = True,
    widths: int = 100,
    n_draws: int = _DRAWS,
    rng: int | np.random.Generator | None = 0,
    executor: Executor | None = None,
    progress: bool | None = None,
    brief: bool = False,
) -> Audit:
    settings, level = Settings.checked(n_draws, rng, executor), check_share(level)
    replications = check_whole(replications, "replications", 1, 10**6)
    claims, widths = make_claims(level), check_whole(widths, "widths", 0, 10**6)
    rivals = USUAL_RIVALS * rivals if isinstance(rivals, bool) else rivals
    if unknown := set(rivals) - set(RIVALS):
        raise DataError(f"There is no rival {unknown.pop()!r}. Choose from: {', '.join(RIVALS)}.")

    heading: list[str] = []
    tallies: list[Tally] = []
    for study in studies:
        values = ", ".join(f"{name} = {value.item():.5g}" for name, value in study.source.theta.items())
        heading += [f"Audit of {study.source.model.name} with {values}", f"Design: {study.design}"]
    try:
        with progress_bar("Simulating", replications, progress) as advance:
            for part in Trials(studies, claims, list(dict.fromkeys(rivals)), settings, widths, brief).run(replications):
                tallies.append(part)
                advance(part.count)
    except KeyboardInterrupt:
        raise Interrupted(summarise(heading, level, claims, tallies)) from None
    return summarise(heading, level, claims, tallies)

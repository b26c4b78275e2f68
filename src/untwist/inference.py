"""From a sample and a mechanism to a fit."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import TypedDict, Unpack, overload

import numpy as np

from untwist.arrays import quiet
from untwist.covariates.stacked import Constant, Stacked
from untwist.errors import DataError
from untwist.families import resolve
from untwist.groups import Groups
from untwist.mechanism import UNIT
from untwist.mechanism.mechanism import ModelLike
from untwist.models.competing import Competing
from untwist.models.mixed import Mixed
from untwist.population.settings import Settings
from untwist.results.fit import Fit
from untwist.results.lives import settled
from untwist.results.mixed import MixedFit
from untwist.results.modes import ModesFit
from untwist.sample import Sample
from untwist.sample.outcomes import as_outcomes
from untwist.sample.partition import Partition
from untwist.sample.sample import ColumnLike


class Options(TypedDict, total=False):
    success: object
    known: Mapping[str, float] | None
    method: str
    n_draws: int
    rng: int | np.random.Generator | None
    executor: Executor | None


@overload
def infer(
    data: ColumnLike | Sample, model: ModelLike, *, batch: ColumnLike, **options: Unpack[Options]
) -> MixedFit: ...
@overload
def infer(
    data: ColumnLike | Sample, model: ModelLike, *, modes: ColumnLike, **options: Unpack[Options]
) -> ModesFit: ...
@overload
def infer(data: ColumnLike | Sample, model: ModelLike, *, by: None = None, **options: Unpack[Options]) -> Fit: ...
@overload
def infer(data: ColumnLike | Sample, model: ModelLike, *, by: ColumnLike, **options: Unpack[Options]) -> Groups: ...
@quiet
def infer(
    data: ColumnLike | Sample,
    model: ModelLike,
    *,
    by: ColumnLike | None = None,
    batch: ColumnLike | None = None,
    modes: ColumnLike | None = None,
    success: object = None,
    known: Mapping[str, float] | None = None,
    method: str = "auto",
    n_draws: int = 9999,
    rng: int | np.random.Generator | None = 0,
    executor: Executor | None = None,
) -> Fit | Groups:
    """Find the population of parameters that could have produced a sample.

    Each draw of the population is a value of the parameters that turns one draw of the noise into the data.

    Parameters
    ----------
    data
        A list, an array, a pandas or polars column, or a `Sample`.
    model
        The name of a built-in family, a ``scipy.stats`` distribution, or a `Mechanism`.
    by
        A label for each row. Each group of rows then gets its own fit, and thousands are analysed together.
    batch
        A label for each row, where normal or lognormal values come in batches that may differ. The result is then a
        `MixedFit`, whose `dist` is the law of a value from a new batch.
    modes
        A label for each row, with the way in which it failed. A survivor's is not used. Each mode has parameters of its
        own, and the result is a `ModesFit`.
    success
        Where outcomes are words, the one that counts as 1. Usual pairs need none: yes, true, pass, success, positive,
        present and dead count, and the fit says which.
    known
        Values of any parameters that are not to be inferred.
    method
        "twisting", "bootstrap", "structural" or "inversion". "auto" takes the most exact that applies.
    n_draws
        The size of the population, where it has to be simulated.
    rng
        The same call gives the same digits, on any number of workers. None draws afresh.
    executor
        Where simulations run: any ``concurrent.futures.Executor``, or a Dask client. By default, on threads.

    Returns
    -------
    Fit
        Ask it for limits on a parameter, as in ``fit["mu"]``, or on the variable, as in ``fit.dist.mean()``.
    Groups
        With `by`. It answers the same questions, with arrays.

    Examples
    --------
    >>> import untwist as ut
    >>> fit = ut.infer([7.14, 6.3, 3.9, 6.46, 0.2, 2.94, 4.14, 4.69, 6.02, 1.58], "normal")
    >>> [round(limit, 4) for limit in fit["mu"].interval(0.9)]
    [3.0255, 5.6485]
    """
    settings = Settings.checked(n_draws, rng, executor)
    if success is not None and (batch is not None or modes is not None):
        raise DataError("success is for passes and failures, which take no batches or modes. Leave it out.")
    for role, labels in (("batch", batch), ("mode", modes)):
        data = data if labels is None else (data if isinstance(data, Sample) else Sample(data)).labelled(role, labels)
    if by is None and isinstance(data, Sample) and "mode" in data.labels:
        if "batch" in data.labels:
            raise DataError("Failure modes can't be combined with batches. Leave out one of them.")
        family = resolve(model)
        return settled(ModesFit.of(Competing(family, data).given(known), data, settings, method), model)
    if by is None and isinstance(data, Sample) and "batch" in data.labels:
        encoder = Stacked([Constant(len(data.low))])
        mixed = Mixed(family := resolve(model), ["mu"], encoder, {"batch": data.codes("batch")}, data)
        mixed.name, mixed.formula = (
            f"{family.name} in batches",
            "mu, plus a normal effect of the batch and normal noise",
        )
        return MixedFit.of(mixed.given(known), data.revised(covariates=encoder.covariates), settings, method)
    built = resolve(model, known)
    if not isinstance(data, Sample) and (success is not None or (built.law.discrete and built.law.support == UNIT)):
        values, word = as_outcomes(data, success, None)
        data = Sample(values).revised(success=word) if word else values
    if by is not None:
        groups = Groups(built, Partition.of(data, by), settings, method)
        settled(groups.first, model)
        return groups
    return settled(Fit.of(built, data if isinstance(data, Sample) else Sample(data), settings, method), model)

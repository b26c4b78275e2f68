"""`meta`: the mean of several studies or laboratories, and how much they differ."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import Executor

import numpy as np

from untwist.arrays import quiet
from untwist.covariates.stacked import Constant, Size, Stacked
from untwist.errors import DataError
from untwist.families.normal import Normal
from untwist.models.mixed import Studies
from untwist.population.settings import Settings
from untwist.results.mixed import MixedFit
from untwist.sample import Sample
from untwist.sample.columns import as_numbers, check_paired
from untwist.sample.sample import ColumnLike


@quiet
def meta(
    effects: ColumnLike | Sample,
    se: ColumnLike,
    *,
    labels: ColumnLike | None = None,
    known: Mapping[str, float] | None = None,
    n_draws: int = 9999,
    rng: int | np.random.Generator | None = 0,
    executor: Executor | None = None,
) -> MixedFit:
    """A random-effects meta-analysis, or the consensus of several laboratories.

    Each study's true effect is normal with mean `mu` and standard deviation `tau`, and is seen with its own error.

    Parameters
    ----------
    effects, se
        Each study's estimate, on a scale on which it is about normal, and its standard error, which is taken as known.
    labels
        What the forest plot calls the studies.
    known, n_draws, rng, executor
        As in `infer`.

    Returns
    -------
    MixedFit
        `predict` gives the true effect of a new study, and `plot` a forest plot. The limits on `tau` are exact.

    Examples
    --------
    >>> import untwist as ut
    >>> fit = ut.meta([0.1, 0.9, 0.4, 1.4], se=[0.2, 0.3, 0.2, 0.4])
    >>> [round(end, 2) for end in fit["tau"].interval()]
    [0.12, 2.11]
    """
    sample, errors = effects if isinstance(effects, Sample) else Sample(effects), as_numbers(se, "se")
    check_paired(sample, len(sample.kept), se, len(errors), "se")
    own = errors[sample.kept]
    sample.refuse(~((own > 1e-100) & (own < 1e100)), lambda i: f"the standard error is {own[i]}. It must be above 0.")
    sample.refuse(sample.counts > 1, lambda _: "a study can't have a count. Give each its own row.")
    if sample.n < 2:
        raise DataError(
            "There is only one study, so the variation between studies can't be told from the mean. Add one."
        )
    sample = sample if labels is None else sample.labelled("study", labels)
    encoder = Stacked([Constant(sample.n)], Size("weights", errors**-2.0, None, sample))
    model = Studies(Normal(), ["mu"], encoder, {"study": np.arange(sample.n)}, sample)
    model.name, model.formula = "meta-analysis", "true effects are normal, with mean mu and standard deviation tau"
    settings = Settings.checked(n_draws, rng, executor)
    return MixedFit.of(model.given(known), sample.revised(covariates=encoder.covariates), settings, "auto")

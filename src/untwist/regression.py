"""`regress`: a family whose parameters depend on covariates."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from untwist.arrays import Array, quiet
from untwist.covariates import Formula, check_response, parse, read_response
from untwist.covariates.covariate import line_numbers, look_up
from untwist.covariates.response import transformed
from untwist.covariates.stacked import Size, Stacked
from untwist.errors import DataError
from untwist.families import FAMILIES, resolve
from untwist.families.affine import LOCATION
from untwist.families.family import Family
from untwist.families.location_scale import LocationScale
from untwist.mechanism import Model
from untwist.models.conditional import Conditional
from untwist.models.curve import Curve
from untwist.models.mixed import Mixed
from untwist.models.predictor import formula_model
from untwist.population.settings import Settings
from untwist.results.lives import settled
from untwist.results.mixed import MixedFit
from untwist.results.regression import Regression
from untwist.sample import Sample
from untwist.sample.columns import as_cells, within_limit
from untwist.sample.outcomes import as_outcomes
from untwist.sample.sample import ColumnLike

REGRESSION_FAMILIES = [name for name, family in FAMILIES.items() if isinstance(family, Family) and family.linked()]


class ColumnsByName(Protocol):
    """A dict of columns, or a pandas or polars data frame."""

    def __getitem__(self, name: str, /) -> object: ...


@quiet
def regress(
    model: str | Callable[..., ArrayLike],
    table: ColumnsByName | None = None,
    *,
    family: str = "normal",
    x: ArrayLike | None = None,
    y: ColumnLike | Sample | None = None,
    start: Mapping[str, float] | None = None,
    bounds: Mapping[str, tuple[float, float]] | None = None,
    right_censored: ColumnLike | None = None,
    left_censored: ColumnLike | None = None,
    counts: ColumnLike | None = None,
    entry: ColumnLike | None = None,
    trials: str | ArrayLike | None = None,
    exposure: str | ArrayLike | None = None,
    weights: str | ArrayLike | None = None,
    varying: Mapping[str, str] | None = None,
    random: str | Sequence[str] | None = None,
    success: object = None,
    known: Mapping[str, float] | None = None,
    method: str = "auto",
    n_draws: int = 9999,
    rng: int | np.random.Generator | None = 0,
    executor: Executor | None = None,
) -> Regression:
    """Find the population of regression functions that could have produced the data.

    Parameters
    ----------
    model
        A formula such as ``"y ~ x + group"``. Or a function ``f(x, **coefficients)`` in NumPy, which is given each
        coefficient as a column.
    table
        For a formula: a dict of columns, or a pandas or polars data frame.
    family
        The law of the response. A formula gives the location of normal, logistic, gumbel and gev; the logarithm of
        the scale of weibull, lognormal, loglogistic, exponential and gpd; the logarithm of the mean of gamma, poisson
        and negativebinomial; and the log odds of bernoulli and binomial. A function gives the location or the scale.
    x, y, start
        For a function: the covariate (or a row of them for each value), the response, and rough coefficients.
        `y` may be a `Sample`, and may stand in for the left side of a formula, which can then only name it.
    bounds
        For a function: the open range of any coefficient, as in ``{"half": (0, inf)}``.
    right_censored, left_censored, counts, entry
        As in `Sample`.
    trials, exposure, weights
        For each row, as a column's name or as numbers: the trials of a binomial, the exposure of a count, or a weight
        to which the variance is inversely proportional. `Fit.at` takes them by name too, and otherwise takes 1.
    varying
        Formulas for other parameters, as in ``{"sigma": "~ group"}``. They give the logarithm of a positive one, and
        their coefficients have names such as "sigma_Intercept".
    random
        Columns whose levels each add a normal effect, for normal or lognormal values. "a:b" has one for each
        combination, and "a/b" stands for "a" and "a:b". The result is then a `MixedFit`.
    success, known, method, n_draws, rng, executor
        As in `infer`.

    Returns
    -------
    Regression
        A `Fit`, whose `at` gives the response at any covariates.

    Examples
    --------
    >>> import untwist as ut
    >>> fit = ut.regress("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [2.1, 3.9, 6.2, 7.8, 10.1]})
    >>> [round(end, 2) for end in fit["x"].interval()]
    [1.8, 2.18]
    """
    settings, family_of = Settings.checked(n_draws, rng, executor), _family(family)
    law = family_of.linked() or family_of
    if isinstance(y, Sample) and any(each is not None for each in (right_censored, left_censored, counts, entry)):
        raise DataError("y is a Sample, which holds its own censoring and counts. Pass them in one place.")
    sizes = {"trials": trials, "exposure": exposure, "weights": weights}

    def as_sample(values: Any) -> Sample:
        if isinstance(values, Sample):
            return _not_logistic(values, law.name)
        values, rows, word = within_limit(values, "y"), line_numbers(table), ""
        rows = rows if rows is not None and as_cells(values, "y").shape[:1] == rows.shape else None
        if law.size == "trials" or success is not None:
            values, word = as_outcomes(values, success, rows)
        sample = Sample(values, right_censored, left_censored, counts, entry, rows=rows).revised(success=word)
        return _not_logistic(sample, law.name)

    built: Model
    if isinstance(model, str) and table is not None and x is None and start is None and bounds is None:
        sample = as_sample(read_response(model, table, words=law.size == "trials") if y is None else y)
        formula, others = Formula(model, table, sample), _varying(law, varying, table, sample)
        sample = sample if sample.name or not parse(model).response else sample.revised(name=str(parse(model).response))
        sample = transformed(model, table, sample) if y is None else sample
        if y is not None and not sample.success:
            check_response(model, table, sample)
        size, (sample, factors) = _size(law, sizes, table, sample), _factors(random, table, sample)
        if factors and others:
            raise DataError("random can't be combined with varying. Leave out one of them.")
        if factors:
            built = Mixed(family_of, formula.names, Stacked([formula], size), factors, sample)
            built.describe({"": formula})
        else:
            built = formula_model(family_of, formula, others, size)
    elif callable(model) and table is None and not (x is None or y is None or start is None):
        if varying or random or not isinstance(family_of, LocationScale) or LOCATION not in law.parameters:
            raise DataError("A function takes one location and one spread, as of normal, and no factor. Use a formula.")
        sample = as_sample(y)
        if isinstance(start, Mapping) and isinstance(known, Mapping):  # a known coefficient needs no start
            start = {**start, **{name: value for name, value in known.items() if name not in law.parameters}}
        size = _size(law, sizes, table, sample)
        built = Curve(family_of, model, x, start, {} if bounds is None else bounds, sample, size)
    else:
        raise DataError(
            "Pass either a formula and a table, as in regress('y ~ x', table), or a function with x=, y= and start=."
        )
    covariates = built.encoder.covariates if isinstance(built, Conditional) else None
    kind = MixedFit if isinstance(built, Mixed) else Regression
    return settled(kind.of(built.given(known), sample.revised(covariates=covariates), settings, method), family)


def _family(name: str) -> Family:
    binomial = str(name).strip().lower() == "binomial"
    family = resolve(name, {"trials": 1} if binomial else None)
    if family.name not in REGRESSION_FAMILIES or not isinstance(family, Family):
        raise DataError(
            f"family is {family.name!r}. For a regression, choose one of: {', '.join(REGRESSION_FAMILIES)}."
        )
    return family


def _not_logistic(sample: Sample, family: str) -> Sample:
    if family == "logistic" and np.isin(sample.low, (0, 1)).all():
        raise DataError(
            "The response is 0 or 1, and family 'logistic' is for continuous values with logistic noise. For logistic "
            "regression, use family 'bernoulli'."
        )
    return sample


def _size(law: Family, sizes: Mapping[str, Any], table: Any, sample: Sample) -> Size | None:
    for kind in (kind for kind, column in sizes.items() if column is not None and kind != law.size):
        raise DataError(f"{law.name} takes no {kind}. Leave it out{f', or give {law.size}' * bool(law.size)}.")
    if (column := sizes.get(law.size)) is None:
        return None
    name = column if isinstance(column, str) else None
    return Size(law.size, look_up(table, name) if name else column, name, sample)


def _factors(random: Any, table: Any, sample: Sample) -> tuple[Sample, dict[str, Array]]:
    """The sample with its labels, and the level of each row in each random factor."""
    texts = [random] if isinstance(random, str) else [] if random is None else random
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise DataError(f"random is {str(random)[:40]!r}. Give the names of columns, as in random=['batch'].")
    if "mode" in sample.labels:
        raise DataError("A regression takes no failure modes. Fit each mode apart, with the others as survivors.")
    factors = {role: sample.codes(role) for role in sample.labels if role == "batch"}
    for text in texts:
        for depth in range(1, text.count("/") + 2):
            names = [name.strip() for nested in text.split("/")[:depth] for name in nested.split(":")]
            for name in names:
                sample = sample.labelled(name, look_up(table, name, as_labels=True))
            codes = np.column_stack([sample.codes(name) for name in names])
            factors[":".join(names)] = np.unique(codes, axis=0, return_inverse=True)[1].ravel()
    return sample, factors


def _varying(law: Family, varying: Any, table: Any, sample: Sample) -> dict[str, Formula]:
    others, varying = list(law.parameters)[1:], {} if varying is None else varying
    if not isinstance(varying, Mapping) or not all(key in others and isinstance(x, str) for key, x in varying.items()):
        remedy = f"Give a formula for any of {', '.join(others)}, as in {{'{others[0]}': '~ x'}}." if others else ""
        raise DataError(f"varying is {varying!r}. {remedy or f'{law.name} has no other parameter: leave it out.'}")
    if any(parse(text).response for text in varying.values()):
        raise DataError(f"varying is {varying!r}. Leave out the left side of each formula, as in '~ x'.")
    return {name: Formula(varying[name], table, sample) for name in others if name in varying}

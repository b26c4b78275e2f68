"""`classify`: the probability of a label, as a function of a point."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Executor
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from numpy.typing import ArrayLike

from untwist.arrays import Array, quiet
from untwist.errors import DataError, check_whole
from untwist.models.classifier import MOST_FEATURES, Classifier, Features
from untwist.population.settings import Settings
from untwist.results.quantity import Quantity
from untwist.results.regression import Regression
from untwist.sample import Sample
from untwist.sample.columns import as_cells, as_numbers, column_names, refuse_missing, shared_index
from untwist.sample.sample import ColumnLike


class ClassifierFit(Regression):
    """What `classify` returns. ``fit.probability(points).band(0.9)`` gives the lower and upper surfaces."""

    model: Classifier

    def probability(self, points: ArrayLike) -> Quantity:
        """P(label = positive | x).

        Parameters
        ----------
        points
            The last axis holds their coordinates, unless there is only one.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> fit = ut.classify([1, 2, 3, 4, 5, 6, 7, 8], [0, 0, 1, 0, 1, 0, 1, 1])
        >>> fit.probability([2, 7]).estimate.round(1).tolist()
        [0.2, 0.8]
        """
        return self.at(x=points).sf(0).named(self.model.event)


@quiet
def classify(
    points: ArrayLike,
    labels: ColumnLike,
    *,
    degree: int = 1,
    features: Callable[[Array], Array] | None = None,
    positive: Hashable | None = None,
    known: Mapping[str, float] | None = None,
    method: str = "auto",
    n_draws: int = 9999,
    rng: int | np.random.Generator | None = 0,
    executor: Executor | None = None,
) -> ClassifierFit:
    """Find the population of probability profiles that could have produced these labels.

    Parameters
    ----------
    points
        A row for each labelled point; or one column, such as the held-out scores of any other classifier.
        The weights take the names of a data frame's columns, and are otherwise w1, w2 and so on.
    labels, positive
        Two distinct values. `positive` names the one whose probability is modelled: by default, the larger.
    degree
        Of the polynomial features φ.
    features
        Your own feature map, in place of polynomials: from points (n, d) to features (n, k), with no constant.
    known, method, n_draws, rng, executor
        As in `infer`.

    Returns
    -------
    ClassifierFit
        A `Fit`, with the method `probability`.

    Examples
    --------
    >>> import untwist as ut
    >>> fit = ut.classify([1, 2, 3, 4, 5, 6, 7, 8], [0, 0, 1, 0, 1, 0, 1, 1])
    >>> round(fit.probability(4.5).estimate, 1)
    0.5
    """
    x, codes = as_numbers(points, "points"), as_cells(labels, "labels")
    if codes.shape != x.shape[:1] or x.ndim > 2 or not x.size:
        raise DataError(
            f"The points have shape {x.shape} and the labels {codes.shape}. Give a row of coordinates for each label."
        )
    shared_index(points=points, labels=labels)
    x = x.reshape(len(x), -1)
    refuse_missing(codes, "the label", None)
    try:
        classes = np.unique(codes).tolist()
    except TypeError:  # they have no order of their own
        classes = np.unique(codes.astype(str)).tolist()
    positive = classes[-1] if positive is None else positive
    chosen = (codes == positive) | (codes.astype(str) == str(positive))
    if len(classes) != 2 or not chosen.any():
        found = "one class only" if len(classes) == 1 else f"{len(classes)} classes"
        raise DataError(f"The labels hold {found}, {classes[:5]}, but there must be two, with {positive!r} among them.")
    degree = check_whole(degree, "degree", 1, MOST_FEATURES)
    if features is None and comb(x.shape[1] + degree, degree) - 1 > MOST_FEATURES:
        raise DataError(
            f"That makes more than {MOST_FEATURES} features, which is the limit. Pass a classifier's held-out "
            "scores instead."
        )

    def products(columns: int) -> list[tuple[int, ...]]:
        return [each for order in range(degree) for each in combinations_with_replacement(range(columns), order + 1)]

    def polynomial(rows: Array) -> Array:
        return np.column_stack([rows[:, list(factors)].prod(axis=1) for factors in products(rows.shape[1])])

    columns = [] if features else column_names(points) or []
    names = [":".join(str(columns[i]) for i in factors) for factors in products(len(columns))]
    model = Classifier(
        Features(points, features or polynomial), names * all(isinstance(c, str) for c in columns), positive
    )
    sample, settings = (
        Sample(chosen).revised(covariates=model.encoder.covariates),
        Settings.checked(n_draws, rng, executor),
    )
    return ClassifierFit.of(model.given(known), sample, settings, method)

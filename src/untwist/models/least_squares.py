"""The ordinary fit, taking every censored value as if seen: exact for normal noise, and otherwise a start."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.sample import Sample

if TYPE_CHECKING:
    from untwist.models.linked import Linked


def responses(model: Linked, sample: Sample) -> tuple[Array, Array]:
    """A number for each row on the working scale, and how many units it stands for."""
    y = model.law.middles(sample)
    weights = np.where(np.isfinite(y), np.where(sample.observed | sample.interval_censored, sample.counts, 1), 0)
    return np.where(weights > 0, y, 0), weights


class LeastSquares:
    """From the coefficients that were found, the fitted locations, and their slopes in those coefficients.

    `factor` is the triangle of the weighted slopes.
    """

    def __init__(
        self, model: Linked, sample: Sample, coefficients: Array, fitted: Array, slopes: Array, factor: Array
    ) -> None:
        y, weights = responses(model, sample)
        self.coefficients, self.fitted, self.freedom = coefficients, fitted, int(weights.sum()) - len(coefficients)
        precision = np.reshape(model.precision(sample.covariates), (-1, 1))
        self.length = float(np.hypot.reduce(np.sqrt(weights) * precision[:, 0] * (y - fitted), initial=0))
        # Its columns are independent standard errors of the coefficients, for a scale of 1.
        self.root = np.linalg.inv(factor)
        self.directions = slopes @ self.root * precision
        self.scale = (
            self.length / np.sqrt(weights.sum()) if model.spread_free else float(model.law.place(dict(model.known))[1])
        )
        if model.spread_free and self.length <= 1e-13 * np.abs(y * precision[:, 0]).max() * np.sqrt(len(y)):
            raise DataError(
                "The fit passes through every point, so the spread can't be estimated. Add observations, or give it "
                "as known."
            )


def log_nuisance(model: Linked, points: Array) -> Array:
    """For p coefficients and normal noise, log(r/q) is close to (p + 2/3) log σ, whatever the target."""
    return (len(model.slopes) + 2 / 3) * points[:, len(model.slopes) :].sum(axis=1)

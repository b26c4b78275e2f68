"""A generalised pivot: a location that is normal about its estimate, mixed over a population of variances."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from untwist.arrays import Array, Numbers, in_blocks
from untwist.numerics.roots import nearly_linear_root
from untwist.population.laws import Law, from_scores, score_of


@dataclass(frozen=True)
class Mixture:
    """The error and the scale vary from node to node. Each has a row for each sample."""

    scale: Law
    estimates: Array
    errors: Array
    scales: Array
    weights: Array

    def linear(self, w: float) -> Law:
        start, step = self.estimates + w * _median(self.scales), _median(self.errors) + abs(w) * self._spread
        return self._law(lambda y, i: self._score(y - w * self.scales[i], self.errors, i), start, step)

    def standardised(self, y: float) -> Law:
        usual = np.where(_median(self.scales) > 0, _median(self.scales), _median(self.errors))
        start = (y - self.estimates) / usual
        step = (_median(self.errors) + abs(start) * self._spread) / usual
        return self._law(lambda w, i: -self._score(y - w * self.scales[i], self.errors, i), start, step)

    def predictive(self, _: object) -> Law:
        spreads = np.hypot(self.errors, self.scales)
        return self._law(lambda y, i: self._score(y, spreads, i), self.estimates, _median(spreads))

    @property
    def _spread(self) -> Array:
        return np.ptp(np.quantile(self.scales, [0.3, 0.7], axis=1), axis=0)

    def _score(self, y: Array, spreads: Array, samples: Array) -> Array:
        return score_of(ndtr((y - self.estimates[samples, None]) / spreads[samples]) @ self.weights)

    def _law(self, score: Callable[[Array, Array], Array], start: Array, step: Array) -> Law:
        if len(start) == 1:
            return from_scores(lambda x: score(x[:, None], np.zeros(1, int)), start[0], step[0])

        def ppf(p: Numbers) -> Array:
            z, owners = (each.ravel() for each in np.broadcast_arrays(ndtri(p), np.arange(len(start))[:, None]))

            def excess(x: Array, which: Array) -> Array:
                rows = np.arange(len(x))
                return in_blocks(lambda i: score(x[i, None], owners[which[i]]), rows, len(self.weights)) - z[which]

            return nearly_linear_root(excess, start[owners] + step[owners] * z, step[owners], 1e-5).reshape(
                len(start), -1
            )

        return Law(np.asarray, ppf)


def _median(rows: Array) -> Array:
    return np.median(rows, axis=1)

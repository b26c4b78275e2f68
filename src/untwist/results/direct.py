"""A quantity that is a function of one fit's parameters."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from untwist.arrays import Array, Parameters
from untwist.errors import MAX_CELLS, DataError
from untwist.mechanism import Range
from untwist.population.marginal import CONSERVATIVE, Marginal, score_error, share_error, weakest
from untwist.population.settings import Settings, Stream
from untwist.population.target import Target
from untwist.results.interval import Band
from untwist.results.points import check_size
from untwist.results.quantity import Quantity

if TYPE_CHECKING:
    from untwist.results.fit import Fit


class Direct(Quantity):
    def __init__(self, fit: Fit, target: Target, shape: tuple[int, ...] = (), at: Array | None = None) -> None:
        self.fits, self.target, self.shape, self.at = (fit,), target, shape, at
        self.name, self.range = target.name, target.range

    def marginal(self, index: int) -> Marginal:
        return self.fits[0].population.marginal(self.target.part(index))

    def evaluate(self, theta: Parameters, index: Array) -> Array:
        return self.target.function(theta, self.target.points[index])

    def raw(self, fits: tuple[Fit, ...]) -> Array:
        if (cells := self.fits[0].settings.n_draws * len(self.target.points)) > MAX_CELLS:
            raise DataError(
                f"Draws of this curve are {cells:,} numbers, and the limit is {MAX_CELLS:,}. Use fewer points."
            )
        values = self.fits[0].population.values(self.target)[: min(fit.settings.n_draws for fit in fits)]
        place = [fit.token for fit in fits].index(self.fits[0].token)
        if not place:
            return values
        return values[Settings(seed=fits[0].settings.seed).rng(Stream.SHUFFLE, place).permutation(len(values))]

    def envelope(self, level: float) -> Band:
        if self.target.kind == "next":
            raise DataError("Future observations don't form a curve. Use .interval(), or a tolerance interval.")
        population = self.fits[0].population
        held = population.confidence_set(level, population.model.free, self.target)
        ends = held.envelope(self.target)
        low, high = np.where(np.isnan(ends), np.array(self.range)[:, None], np.clip(ends, *self.range))
        # The error of the level, carried to the limits as if the band's width went with the level's normal score.
        blur = score_error((1 + level) / 2, share_error(level, held.draws) / 2) / ndtri((1 + level) / 2)
        errors = np.nan_to_num(blur * (high - low) / 2, posinf=0) if held.errors is None else held.errors
        return Band(
            low=self._shaped(low),
            high=self._shaped(high),
            level=level,
            side="both",
            method=held.method,
            guarantee=weakest(held.guarantee, CONSERVATIVE),  # it also holds the curve at points not asked for
            mc_error=self._shaped(errors),
            estimate=self._shaped(np.clip(population.typical(self.target), low, high)),
            name=self.name,
            at=self.at,
        )


def derived(
    fit: Fit, name: str, function: Callable[[Parameters, Array], Array], shape: tuple[int, ...], at: Array | None = None
) -> Direct:
    """A quantity from a function of parameters and of the numbers of its points."""
    size = int(np.prod(shape))
    check_size(size, name)
    span = apparent_range(function(fit.population.scattered(), np.arange(size)))
    target = Target(
        name,
        "derived",
        lambda theta, points: function(theta, points[..., 0].astype(int)),
        span,
        np.arange(size)[:, None],
    )
    return Direct(fit, target, shape, at)


def apparent_range(values: Array) -> Range:
    """A function that keeps its sign for parameters scattered far and wide is taken to keep it, for its open ends."""
    return Range(
        -np.inf if (values < 0).any() else 0.0, 0.0 if (values < 0).any() and not (values > 0).any() else np.inf
    )

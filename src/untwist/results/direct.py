"""A quantity that is a function of one fit's parameters."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from untwist.arrays import Array, Parameters
from untwist.errors import MAX_CELLS, DataError
from untwist.limits.regions import confidence_set
from untwist.mechanism.target import Form, Target
from untwist.population.marginal import CONSERVATIVE, Marginal, score_error, share_error, weakest
from untwist.results.interval import Band
from untwist.results.quantity import Quantity

if TYPE_CHECKING:
    from untwist.results.fit import Fit


class Direct(Quantity):
    def __init__(self, fit: Fit, target: Target, shape: tuple[int, ...] = (), at: Array | None = None) -> None:
        super().__init__(target.name, (fit,), target.range, shape, at)
        self.target = target

    @property
    def is_function(self) -> bool:
        return bool(self.fits[0].model.free) and self.target.form is not Form.NEXT

    @cached_property
    def marginals(self) -> list[Marginal]:
        """A parameter's is kept, since functions of it use it again."""
        known, name = self.population.parameter_laws, self.target.name
        if self.target.form is not Form.PARAMETER:
            return super().marginals
        return known.get(name) or known.setdefault(name, super().marginals)

    def point(self, index: int) -> Direct:
        point = Direct(self.fits[0], self.target.part(index))
        point.name = self.name + ("" if self.at is None else f":{self.at.flat[index]:g}")
        return point

    def of_fits(self, fits: Mapping[bytes, Fit]) -> Direct:
        other = copy.copy(self)
        other.fits = (fits[self.fits[0].token],)
        return other

    def evaluate(self, thetas: Mapping[bytes, Parameters], index: Array) -> Array:
        return self.target.function(thetas[self.fits[0].token], self.target.points[index])

    def at_draws(self) -> Array:
        return self.fits[0].population.values(self.target)

    def raw(self, fits: tuple[Fit, ...]) -> Array:
        if (cells := self.fits[0].settings.n_draws * len(self.target.points)) > MAX_CELLS:
            raise DataError(
                f"Draws of this curve are {cells:,} numbers, and the limit is {MAX_CELLS:,}. Use fewer points."
            )
        values = self.at_draws()[: min(fit.settings.n_draws for fit in fits)]
        place = [fit.token for fit in fits].index(self.fits[0].token)
        return values[fits[0].settings.order(place, len(values))]

    def envelope(self, level: float) -> Band:
        if self.target.form is Form.NEXT:
            raise DataError("Future observations don't form a curve. Use .interval(), or a tolerance interval.")
        population = self.fits[0].population
        held = confidence_set(population, self.fits[0].marginals, level, population.model.free, self.target)
        ends = held.envelope(self.target)
        low, high = np.where(np.isnan(ends), np.array(self.range)[:, None], np.clip(ends, *self.range))
        # The error of the level, carried to the limits as if the band's width went with the level's normal score.
        share = score_error((1 + level) / 2, share_error(level, held.draws) / 2) / ndtri((1 + level) / 2)
        errors = np.nan_to_num(share * (high - low) / 2, posinf=0) if held.errors is None else held.errors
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

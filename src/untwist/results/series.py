"""Limits on the reliability of a series, from those of its parts.

Their cumulative hazards add up. So each limit on the sum is recovered from the limits on its terms, which takes any
number of parts, and moves only as their own limits do. Zou and Donner (2008), Statistics in Medicine 27, 1693–1702.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from untwist.arrays import Array, Numbers
from untwist.mechanism.target import Form
from untwist.population.laws import Law, beta, outermost
from untwist.population.marginal import APPROXIMATE, Marginal
from untwist.results.direct import Direct
from untwist.results.expression import Expression
from untwist.results.quantity import Quantity

_MOST_JOINT = 24  # parameters, up to which r* serves parts that have no bracket. It is narrower, but slow
_SHARES = (np.arange(40) + 0.5) / 40  # for a part's average


class Series(Expression):
    """The product of two or more reliabilities from separate fits."""

    def __init__(self, parts: Sequence[Quantity]) -> None:
        product: Any = reduce(operator.mul, parts[:-1])
        super().__init__(np.multiply, [product, parts[-1]])
        self.parts, self.name = parts, "series"

    @cached_property
    def marginals(self) -> list[Marginal]:
        """It is never better than its weakest part."""
        laws = []
        for index, law in enumerate(super().marginals):
            every = [law, *self._laws(self.parts, index)]
            low, high = (outermost([getattr(each, side) for each in every], -1) for side in ("low", "high"))
            laws.append(replace(law, low=low, high=high, centre=lambda every=every: min(x.median() for x in every)))  # type: ignore[misc]
        return laws

    def of_fits(self, fits: Any) -> Quantity:
        return Series([part.of_fits(fits) for part in self.parts]).named(self.name)

    def point(self, index: int) -> Quantity:
        return Series([part.point(self.points(part, index)) if part.shape else part for part in self.parts])

    def from_parts(self, index: int) -> Marginal | None:
        counted, others = [x for x in self.parts if _is_counted(x)], [x for x in self.parts if not _is_counted(x)]
        if not others:
            return _lindstrom_madden(counted)
        laws = self._laws(others, index) + self._laws([Series(counted)] if len(counted) > 1 else counted, 0)
        few = sum(len(fit.model.free) for fit in self.fits) <= _MOST_JOINT
        if few and self.population.likelihood is not None and all(law.low is law.high for law in laws):
            return None
        return _recovered(laws)

    def _laws(self, parts: Sequence[Quantity], index: int) -> list[Marginal]:
        return [part.marginals[self.points(part, index)] for part in parts]


def _is_counted(part: Quantity) -> bool:
    is_parameter = isinstance(part, Direct) and part.target.form is Form.PARAMETER
    return is_parameter and part.fits[0].model.name in ("bernoulli", "binomial")


def _lindstrom_madden(parts: Sequence[Quantity]) -> Marginal:
    """One test, of the fewest trials that any part had, with the product's share of passes.

    Lloyd and Lipow (1962), Reliability: Management, Methods and Mathematics.
    """
    fits = [part.fits[0] for part in parts]
    trials = min(fit.sample.n * fit.model.law.support.high for fit in fits)
    passes = trials * math.prod(fit.mle["p"] for fit in fits)
    low, high = beta(passes, trials - passes + 1), beta(passes + 1, trials - passes)
    return Marginal(low, high, APPROXIMATE, "Lindstrom–Madden", centre=lambda: passes / trials)


def _recovered(laws: Sequence[Marginal]) -> Marginal:
    """A bias in each term would add up, so each limit starts from estimates that lean its own way if anything."""
    high_centres, low_centres = np.transpose([_centres(law) for law in laws])

    def limit(sides: Sequence[Law], centres: Array) -> Law:
        def ppf(p: Numbers) -> Array:
            hazards = np.array([-np.log(side.ppf(np.ravel(p))).clip(-750, 0) for side in sides])
            gaps = hazards - centres[:, None]
            reach = np.linalg.norm(gaps.clip(min=0), axis=0) - np.linalg.norm(gaps.clip(max=0), axis=0)
            return np.exp(-np.maximum(centres.sum() + reach, 0)).reshape(np.shape(p))

        return Law(np.asarray, np.asarray).mapped(ppf, rising=True)

    low, high = limit([law.low for law in laws], high_centres), limit([law.high for law in laws], low_centres)
    estimate = float(np.exp(-high_centres.sum()))
    return Marginal(
        low, high, APPROXIMATE, "variance recovery", min(law.draws for law in laws), centre=lambda: estimate
    )


def _centres(law: Marginal) -> tuple[float, float]:
    """Estimates of a part's cumulative hazard, of which on average one is not too low and the other not too high.

    For a count, the mean of the bracket's lower law is unbiased. For a scale, the harmonic mean of its law is.
    """
    hazards = -np.log(law.high.ppf(_SHARES)).clip(-750, 0)
    if law.low is not law.high:
        return hazards.mean(), hazards.mean()
    return float(np.median(hazards)), 1 / np.mean(1 / hazards)

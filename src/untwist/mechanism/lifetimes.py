"""Laws of life that are made from others."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from untwist.arrays import Array, Numbers, Parameters, flattened, rows_of
from untwist.mechanism.model import Model
from untwist.mechanism.ranges import Range
from untwist.mechanism.variable import Variable
from untwist.numerics.roots import rising_root
from untwist.numerics.special import log1mexp


class ByHazard(Variable):
    """A subclass has the survival and the hazard, and a rough quantile from which to search."""

    def rough_quantile(self, p: Numbers, theta: Parameters) -> Array:
        raise NotImplementedError

    def logcdf(self, x: Numbers, theta: Parameters) -> Array:
        return log1mexp(self.logsf(x, theta))

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        return self.log_hazard(x, theta) + self.logsf(x, theta)

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        p, flat, shape = flattened(p, theta)
        wanted, span = np.log(-np.log1p(-p.ravel())), self.support
        start = span.to_unconstrained(self.rough_quantile(p, flat))[:, 0]
        unit = np.ptp(span.to_unconstrained(self.rough_quantile(np.array([0.3, 0.7]), flat)), axis=1)
        start, unit = np.where(np.isfinite(start), start, 0), np.where((unit > 0) & (unit < np.inf), unit, 1)

        def excess(y: Array, which: Array) -> Array:
            return np.log(-self.logsf(span.from_unconstrained(y[:, None]), rows_of(flat, which)))[:, 0] - wanted[which]

        return span.from_unconstrained(rising_root(excess, start, unit, tolerance=1e-12)).reshape(shape)


class First(ByHazard):
    """The least of independent lives. Each has the parameters whose names begin with its prefix."""

    def __init__(self, parts: Mapping[str, Model]) -> None:
        self.parts, ends = parts, np.array([part.law.support for part in parts.values()])
        self.support = Range(*map(float, ends.min(axis=0)))

    def each(self, method: str, x: Numbers, theta: Parameters) -> Array:
        owns = ({name: theta[prefix + name] for name in part.parameters} for prefix, part in self.parts.items())
        return np.array(
            [getattr(part.law, method)(x, own) for part, own in zip(self.parts.values(), owns, strict=True)]
        )

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        return self.each("logsf", x, theta).sum(axis=0)

    def log_hazard(self, x: Numbers, theta: Parameters) -> Array:
        return np.logaddexp.reduce(self.each("log_hazard", x, theta))

    def rough_quantile(self, p: Numbers, theta: Parameters) -> Array:
        return self.each("quantile", p, theta).min(axis=0)

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        return self.rough_quantile(p, theta) if len(self.parts) == 1 else super().quantile(p, theta)


class Survivor(ByHazard):
    """The life of a unit that has reached an age, counted from an origin: from new, or from that age."""

    def __init__(self, law: Variable, age: float, origin: float) -> None:
        self.law, self.age, self.origin = law, age, origin
        self.support = Range(max(age, law.support.low) - origin, law.support.high - origin)

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        reached = self.law.logsf(np.array(self.age), theta)
        fall = self.law.logsf(np.maximum(x + self.origin, self.age), theta) - reached
        return np.where(reached == -np.inf, np.where(x > self.support.low, -np.inf, 0), np.minimum(fall, 0))

    def log_hazard(self, x: Numbers, theta: Parameters) -> Array:
        return np.where(x + self.origin < self.age, -np.inf, self.law.log_hazard(x + self.origin, theta))

    def rough_quantile(self, p: Numbers, theta: Parameters) -> Array:
        share = -np.expm1(np.log1p(-p) + self.law.logsf(np.array(self.age), theta))
        return self.law.quantile(share, theta) - self.origin

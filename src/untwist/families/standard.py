"""The law of the noise in y = location + scale × noise, and the statistics that suit it."""

from __future__ import annotations

import numpy as np

from untwist.arrays import Array, Numbers, Parameters
from untwist.mechanism import Range
from untwist.mechanism.variable import Variable
from untwist.numerics.special import l_moment, log1mexp


class Standard(Variable):
    """It may have parameters of form, which it reads from theta. Statistics take values in rising order."""

    log_concave = False  # so the structural population has one peak, and quadrature can be trusted
    ordered = False  # the statistic of form is monotone for every noise

    def logcdf(self, x: Numbers, theta: Parameters) -> Array:
        return log1mexp(self.logsf(x, theta))

    def log_hazard(self, x: Numbers, theta: Parameters) -> Array:
        """Far out, the density and the survival cancel to nothing, so the cumulative hazard's slope serves."""
        plain, cumulative = super().log_hazard(x, theta), -self.logsf(x, theta)
        if not (far := (cumulative > 1e7) & (cumulative < 1e300)).any():
            return plain
        step = 1e-5 * np.maximum(np.abs(x), 1)
        growth = np.log(self.logsf(x + step, theta) / self.logsf(x - step, theta)) / (2 * step)
        return np.where(far, np.log(cumulative * growth), plain)

    def cumulant(self, t: Numbers, theta: Parameters) -> Array:
        """log E[exp(t × noise)], which gives the moments of a family on the log scale."""
        raise NotImplementedError

    def guess(self, spread: Numbers) -> Parameters:
        """Rough parameters of form, for data with this standard deviation."""
        return {}

    def form_slopes(self, x: Array, theta: Parameters, name: str, span: Range) -> Array:
        """How x moves, at a fixed probability, with the free coordinate of a parameter of form."""
        below, above = self.log_tails(x, theta)
        moved = self.log_odds(x, {**theta, name: span.from_unconstrained(span.to_unconstrained(theta[name]) + 1e-5)})
        return (below - above - moved) / 1e-5 * np.exp(below + above - self.logpdf(x, theta))

    def offset(self, v: Numbers, theta: Parameters) -> Array:
        """The location in units of the scale, from a coordinate in which it is near independent of the form."""
        return v

    def centre(self, y: Array) -> Array:
        return y.mean(axis=-1)

    def spread(self, y: Array) -> Array:
        return l_moment(y, 2)

    def size(self, y: Array) -> Array:
        """The spread about a known location."""
        return np.abs(y).mean(axis=-1)

    def form(self, y: Array, location_free: bool, scale_free: bool) -> Array:
        """A statistic that the free location and scale don't move."""
        if location_free:
            return l_moment(y, 3) / l_moment(y, 2) if scale_free else np.log(self.spread(y))
        return np.log(l_moment(y, 2) / self.size(y)) if scale_free else y.mean(axis=-1)

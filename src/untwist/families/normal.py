"""The normal family."""

from __future__ import annotations

import numpy as np
from scipy.special import log_ndtr, ndtri

from untwist.arrays import Array, Numbers, Parameters
from untwist.families.affine import Role
from untwist.families.location_scale import TWISTING, LocationScale
from untwist.families.standard import Standard
from untwist.mechanism import POSITIVE, REAL
from untwist.population import laws
from untwist.population.marginal import EXACT, Marginal
from untwist.population.pivots import Pivots
from untwist.sample import COMPLETE, Sample


class StandardNormal(Standard):
    log_concave = True

    def quantile(self, p: Numbers, theta: Parameters) -> Numbers:
        return ndtri(p)

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        return -(x * x + np.log(2 * np.pi)) / 2

    def logcdf(self, x: Numbers, theta: Parameters) -> Numbers:
        return log_ndtr(x)

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        return log_ndtr(-x)

    def mean(self, theta: Parameters) -> Array:
        return np.array(0.0)

    def std(self, theta: Parameters) -> Array:
        return np.array(1.0)

    def cumulant(self, t: Numbers, theta: Parameters) -> Array:
        return t * t / 2

    def spread(self, y: Array) -> Array:
        return y.std(axis=-1)

    def size(self, y: Array) -> Array:
        return np.sqrt((y * y).mean(axis=-1))


def sigma_law(freedom: float, length: float) -> laws.Law:
    """σ² = SS/χ², from the length √SS of the residuals."""
    return laws.inverse_gamma(freedom / 2, 0.5).mapped(
        lambda ratio: length * np.sqrt(ratio), True, lambda sigma: (np.maximum(sigma, 0) / length) ** 2
    )


class Normal(LocationScale):
    name = "normal"
    formula = "F(x) = Φ((x − mu)/sigma)"
    parameters = {"mu": REAL, "sigma": POSITIVE}
    standard = StandardNormal()
    location, scale = Role("mu"), Role("sigma")

    def moments(self, sample: Sample) -> tuple[float, float]:
        """The centre of a complete sample, and the length of its residuals."""
        y = self.working(sample.low)
        centre = float(sample.counts @ y / sample.n if self.location_free else self.place(dict(self.known))[0])
        unit = float(np.abs(y - centre).max()) or 1.0  # so that squares don't overflow
        return centre, unit * float(np.sqrt(sample.counts @ ((y - centre) / unit) ** 2))

    def twisted(self, sample: Sample) -> Pivots | Marginal | None:
        if sample.design != COMPLETE:
            return None
        (centre, length), root = self.moments(sample), np.sqrt(sample.n)
        if "sigma" in self.known:
            return Marginal.of(laws.normal(centre, self.known["sigma"] / root), EXACT, TWISTING)
        if not self.location_free:
            return Marginal.of(sigma_law(sample.n, length), EXACT, TWISTING)
        return Pivots(sigma_law(sample.n - 1, length), lambda sigma: laws.normal(centre, sigma / root))

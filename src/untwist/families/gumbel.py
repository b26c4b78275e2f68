"""The Gumbel family, of largest extremes."""

from __future__ import annotations

import numpy as np
from scipy.special import gammaln

from untwist.arrays import Array, Numbers, Parameters
from untwist.families.affine import Role
from untwist.families.location_scale import LocationScale
from untwist.families.standard import Standard
from untwist.families.weibull import SmallestExtreme
from untwist.mechanism import POSITIVE, REAL

_MIRROR = SmallestExtreme()


class LargestExtreme(Standard):
    log_concave = True

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        return -np.log(-np.log(p))

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        return _MIRROR.logpdf(-x, theta)

    def logcdf(self, x: Numbers, theta: Parameters) -> Array:
        return _MIRROR.logsf(-x, theta)

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        return _MIRROR.logcdf(-x, theta)

    def log_tails(self, x: Numbers, theta: Parameters) -> tuple[Array, Array]:
        return _MIRROR.log_tails(-x, theta)[::-1]

    def mean(self, theta: Parameters) -> Array:
        return np.array(np.euler_gamma)

    def std(self, theta: Parameters) -> Array:
        return np.pi / np.sqrt(6)

    def cumulant(self, t: Numbers, theta: Parameters) -> Array:
        return gammaln(1 - np.minimum(t, 1))


class Gumbel(LocationScale):
    name = "gumbel"
    formula = "F(x) = exp(−exp(−(x − loc)/scale))"
    headline = ("return:10", "return:100")
    parameters = {"loc": REAL, "scale": POSITIVE}
    standard = LargestExtreme()
    location, scale = Role("loc"), Role("scale")

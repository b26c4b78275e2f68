"""The logistic and log-logistic families."""

from __future__ import annotations

import numpy as np
from scipy.special import logit

from untwist.arrays import Array, Numbers, Parameters
from untwist.families.affine import Role
from untwist.families.location_scale import LocationScale
from untwist.families.standard import Standard
from untwist.mechanism import POSITIVE, REAL


class StandardLogistic(Standard):
    log_concave = True

    def quantile(self, p: Numbers, theta: Parameters) -> Numbers:
        return logit(p)

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        return -np.abs(x) - 2 * np.log1p(np.exp(-np.abs(x)))

    def logcdf(self, x: Numbers, theta: Parameters) -> Array:
        return np.minimum(x, 0) - np.log1p(np.exp(-np.abs(x)))

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        return self.logcdf(-x, theta)

    def mean(self, theta: Parameters) -> Array:
        return np.array(0.0)

    def std(self, theta: Parameters) -> Array:
        return np.pi / np.sqrt(3)

    def cumulant(self, t: Numbers, theta: Parameters) -> Array:
        return np.where(t < 1, -np.log(np.sinc(t)), np.inf)


class Logistic(LocationScale):
    name = "logistic"
    formula = "F(x) = 1/(1 + exp(−(x − loc)/scale))"
    parameters = {"loc": REAL, "scale": POSITIVE}
    standard = StandardLogistic()
    location, scale = Role("loc"), Role("scale")


class Loglogistic(LocationScale):
    name = "loglogistic"
    formula = "F(x) = 1/(1 + (x/scale)^−shape)"
    headline = ("B10", "median")
    parameters = {"shape": POSITIVE, "scale": POSITIVE}
    standard = StandardLogistic()
    support, logged, ratio = POSITIVE, True, "time ratio"
    location, scale = Role("scale", np.log, np.exp), Role("shape", np.reciprocal, np.reciprocal)

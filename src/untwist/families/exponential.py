"""The exponential family: a Weibull whose shape is 1."""

from __future__ import annotations

import numpy as np

from untwist.arrays import Array, Numbers
from untwist.families.affine import Role
from untwist.families.weibull import SmallestExtreme, Weibull
from untwist.mechanism import POSITIVE
from untwist.numerics.special import log_mean_exp
from untwist.sample import Sample


class LogExponential(SmallestExtreme):
    def centre(self, y: Array) -> Array:
        return log_mean_exp(y)  # the sum is sufficient


def _location(rate: Numbers) -> Array:
    return -np.log(rate)


def _rate(location: Numbers) -> Array:
    return np.exp(-location)


class Exponential(Weibull):
    name = "exponential"
    formula = "F(x) = 1 − exp(−rate·x)"
    headline = ("mean", "B10")
    parameters = {"rate": POSITIVE}
    standard, size = LogExponential(), ""
    location, scale = Role("rate", _location, _rate), None

    def mle(self, sample: Sample) -> dict[str, float] | None:
        if not (sample.observed | sample.right_censored).all():
            return None
        time = sample.counts @ (sample.low - (0 if sample.entry is None else sample.entry))
        return {
            name: float(value) for name, value in self.assemble(np.log(time / sample.count(sample.observed)), 1).items()
        }

"""The generalised extreme-value family, for maxima, and the generalised Pareto, for excesses over a threshold."""

from __future__ import annotations

import copy

import numpy as np

from untwist.arrays import Array, Numbers, Parameters
from untwist.families.affine import Affine, Role
from untwist.families.gumbel import LargestExtreme
from untwist.families.pareto import StandardExponential
from untwist.families.standard import Standard
from untwist.mechanism import POSITIVE, REAL, Range
from untwist.mechanism.likelihood import LARGE_SAMPLE, Shape
from untwist.numerics.roots import rising_root
from untwist.population.base import Population
from untwist.population.bootstrap import Bootstrap
from untwist.population.problem import Problem
from untwist.population.structural import Structural
from untwist.sample import COMPLETE, Sample

_WIDEST = 20.0  # a shape beyond this overflows, and is reported as infinite
_MOST_POWER = 3.0  # beyond this, rounding and ties would decide the statistics


class BoxCox(Standard):
    """(exp(shape × w) − 1)/shape, where w has the law that the shape 0 gives. The shape orders such laws convexly."""

    base: Standard
    ordered = True

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        shape = self._shape(theta)
        return np.expm1(shape * self.base.quantile(p, theta)) / shape

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        w = self._straightened(x, theta)
        return np.where(np.isinf(w), -np.inf, self.base.logpdf(w, theta) - self._shape(theta) * w)

    def logcdf(self, x: Numbers, theta: Parameters) -> Array:
        return self.base.logcdf(self._straightened(x, theta), theta)

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        return self.base.logsf(self._straightened(x, theta), theta)

    def log_tails(self, x: Numbers, theta: Parameters) -> tuple[Array, Array]:
        return self.base.log_tails(self._straightened(x, theta), theta)

    def mean(self, theta: Parameters) -> Array:
        shape = self._shape(theta, 1e-8)
        return np.expm1(self.base.cumulant(shape, theta)) / shape

    def std(self, theta: Parameters) -> Array:
        shape = self._shape(theta, 1e-5)
        first, second = self.base.cumulant(shape, theta), self.base.cumulant(2 * shape, theta)
        # From 1/2 on, the variance is infinite.
        return np.where(shape < 0.5, np.exp(first) * np.sqrt(np.expm1(second - 2 * first)) / np.abs(shape), np.inf)

    def form_slopes(self, x: Array, theta: Parameters, name: str, span: Range) -> Array:
        shape = self._shape(theta, 1e-4)
        stretched = np.maximum(1 + shape * x, 1e-300)
        return (stretched * np.log(stretched) - stretched + 1) / shape**2

    def guess(self, spread: Numbers) -> Parameters:
        return {"shape": 0.0}

    def _straightened(self, x: Numbers, theta: Parameters) -> Array:
        shape = self._shape(theta)
        return np.log1p(np.maximum(shape * x, -1)) / shape

    @staticmethod
    def _shape(theta: Parameters, least: float = 1e-100) -> Array:
        """The formulas divide by the shape, and are continuous at 0. One that cancels more needs a larger `least`."""
        return np.copysign(np.clip(np.abs(theta["shape"]), least, _WIDEST), theta["shape"])


class BoxCoxGumbel(BoxCox):
    base = LargestExtreme()


class BoxCoxExponential(BoxCox):
    base = StandardExponential()


class Extreme(Affine):
    """Its statistics are L-moments of the sample, after a power has been taken out of the gaps between its values.

    Plain L-moments rest on the largest value when the tail is heavy, and overlook it when the tail ends. The statistic
    of form is the power that leaves the skewness of the base law. A larger shape stretches upper gaps more than lower
    ones, so that statistic rises with it for every noise.
    For L-moments, see Hosking (1990), Journal of the Royal Statistical Society B 52, 105–124.
    """

    standard: BoxCox
    regular, form_window = False, (-_WIDEST, _WIDEST)

    def form(self, y: Array) -> Array:
        found = rising_root(lambda power, rows: -self.form_excess(y[rows], power), np.zeros(len(y)), 0.3, self._powers)
        power = np.clip(found, *self._powers)
        return power + self.form_excess(y, power)  # beyond the last power, the skewness that is left goes on rising

    def form_excess(self, y: Array, form: Array) -> Array:
        n, left_over = y.shape[-1], form - np.clip(form, *self._powers)
        straight = self.standard.base.quantile((np.arange(n) + 0.5) / n, {})
        return super().form(self._transformed(y, self._shrinking(n, form))) - super().form(straight) - left_over

    def prepared(self, y: Array, form: Array) -> Array:
        shrinking = self._shrinking(y.shape[-1], form)
        transformed = self._transformed(y, shrinking)
        if not self.location_free:
            return transformed
        centre = (shrinking * y).sum(axis=-1) / shrinking.sum(axis=-1)
        return transformed + (centre - transformed.mean(axis=-1))[:, None]

    def _shrinking(self, n: int, form: Array) -> Array:
        """The factor for the gap below each value."""
        power = np.clip(form[:1] if (form == form[:1]).all() else form, *self._powers)[:, None]
        # The first gap has no value below it, and the quantile at 0 may be infinite.
        return np.exp(-power * self.standard.base.quantile(np.maximum(np.arange(n), 0.25) / n, {}))

    def _transformed(self, y: Array, shrinking: Array) -> Array:
        return np.cumsum(np.diff(y, prepend=y[:, :1] if self.location_free else 0) * shrinking, axis=-1)

    @property
    def _powers(self) -> tuple[float, float]:
        """The least and the most that is taken out. A known shape settles it."""
        if self.forms and self.form_is_ordered:
            return -_MOST_POWER, _MOST_POWER
        power = float(np.clip(self.known.get("shape", 0), -_MOST_POWER, _MOST_POWER))
        return power, power


class Gev(Extreme):
    name = "gev"
    formula = "F(x) = exp(−(1 + shape·(x − loc)/scale)^(−1/shape)); a positive shape is a heavy tail"
    headline = ("return:10", "return:100")
    parameters = {"loc": REAL, "scale": POSITIVE, "shape": REAL}
    standard = BoxCoxGumbel()
    location, scale = Role("loc"), Role("scale")

    def structural(self, problem: Problem) -> Population | None:
        """Where r* holds it is narrower than the L-moments, but the shape keeps their exact limits."""
        likelihood = problem.likelihood
        if problem.sample.design != COMPLETE or self.known or problem.sample.n >= LARGE_SAMPLE or likelihood is None:
            return None
        return Structural(problem, Bootstrap(problem).exact) if likelihood.shape >= Shape.ROUNDED else None


class Gpd(Extreme):
    name = "gpd"
    formula = (
        "F(x) = 1 − (1 + shape·x/scale)^(−1/shape), for excesses x over a threshold; return periods count excesses"
    )
    headline = ("quantile:0.9", "quantile:0.99")
    parameters = {"shape": REAL, "scale": POSITIVE}
    standard = BoxCoxExponential()
    support, includes_ends = POSITIVE, True
    scale, size, ratio = Role("scale"), "", "ratio of scales"

    def linked(self) -> Gpd:
        other = copy.copy(self)
        other.parameters = {"scale": POSITIVE, "shape": REAL}
        return other

    def responses(self, sample: Sample, sizes: Array) -> Array:
        """An excess may be 0, and the logarithm of an exponential lies below that of its scale."""
        return np.log((y := self.middles(sample)) + np.median(y[y > 0]) / 2)

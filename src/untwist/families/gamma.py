"""The gamma family."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import gammaln, ndtri_exp

from untwist.arrays import Array, Numbers, Parameters, finite_or_zero
from untwist.families.affine import Role
from untwist.families.location_scale import TWISTING, LocationScale
from untwist.families.standard import Standard
from untwist.families.weibull import log_gamma_location
from untwist.mechanism import POSITIVE
from untwist.mechanism.likelihood import Chart
from untwist.mechanism.target import Form, Target
from untwist.numerics.incomplete import gammainc, gammaincc, gammaincinv
from untwist.numerics.special import log_mean_exp, stirling_error
from untwist.population.base import Population
from untwist.population.laws import Law, from_scores
from untwist.population.marginal import APPROXIMATE, EXACT, Marginal
from untwist.population.problem import Problem
from untwist.population.quadrature import Quadrature
from untwist.sample import COMPLETE, Sample

_TINY = 1e-280  # where SciPy's incomplete gamma functions are about to underflow, and their leading terms take over
_NODES = 80  # of the midpoint rule on half a contour, which converges geometrically
_BRACKET = np.linspace(-0.72, 0.02, 149)  # logarithms of factors, so close that the saddle is found to 1e-5
_WIDTHS = 11  # of the integrand's peak at the saddle, after which it is negligible


class LogGamma(Standard):
    log_concave, ordered = True, True

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        k = theta["shape"]
        x = gammaincinv(k, p)
        return np.where(x > _TINY, np.log(x), (np.log(p) + gammaln(k + 1)) / k)

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        k = theta["shape"]
        u = x - np.log(k)
        return k * (u - np.expm1(u)) + np.log(k / (2 * np.pi)) / 2 - stirling_error(k)

    def logcdf(self, x: Numbers, theta: Parameters) -> Array:
        k, value = theta["shape"], np.exp(x)
        share = gammainc(k, value)
        if np.minimum(share, value).min(initial=1) > _TINY:
            return np.log(share)
        return np.where(
            np.minimum(share, value) > _TINY, np.log(share), self.logpdf(x, theta) - np.log(k - value * k / (k + 1))
        )

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        k, value = theta["shape"], np.exp(x)
        share = gammaincc(k, value)
        if np.minimum(share, value).min(initial=1) > _TINY:
            return np.log(share)
        far = np.where(value == np.inf, -np.inf, self.logpdf(x, theta) - np.log(value - k + 1))
        return np.where(
            value <= _TINY, np.log1p(-np.exp(self.logcdf(x, theta))), np.where(share > _TINY, np.log(share), far)
        )

    def guess(self, spread: Numbers) -> Parameters:
        return {"shape": np.where(spread > 0, np.divide(spread + 1, spread**2), 1.0)[()]}

    def offset(self, v: Numbers, theta: Parameters) -> Array:
        return v * np.sqrt(1 + theta["shape"]) / theta["shape"] - np.log(theta["shape"])

    def centre(self, y: Array) -> Array:
        return log_mean_exp(y)

    def spread(self, y: Array) -> Array:
        return log_mean_exp(y - y.mean(axis=-1, keepdims=True))


class Gamma(LocationScale):
    name = "gamma"
    formula = "density ∝ x^(shape − 1) exp(−x/scale)"
    headline = ("mean", "median", "quantile:0.95")
    parameters = {"shape": POSITIVE, "scale": POSITIVE}
    standard = LogGamma()
    support, logged = POSITIVE, True
    location = Role("scale", np.log, np.exp)

    def mean(self, theta: Parameters) -> Array:
        return theta["shape"] * theta["scale"]

    def std(self, theta: Parameters) -> Array:
        return np.sqrt(theta["shape"]) * theta["scale"]

    def linked(self) -> GammaByMean:
        return GammaByMean()

    def monotone(self, target: Target) -> bool:
        return len(self.free) == 1 and target.form is not Form.FUNCTION  # each parameter orders the likelihood ratio

    def chart(self, sample: Sample) -> Chart:
        if len(self.free) == 1:
            return super().chart(sample)
        if sample.observed.all() and sample.entry is None:
            return _orthogonal_chart(sample)
        chart = super().chart(sample)
        # Flat in the logs of both parameters: close to the mechanism's Jacobian, at a fraction of its cost.
        return replace(chart, log_jacobian=lambda points: np.logaddexp(0, points[:, 1]) / 2 - points[:, 1])

    def twisting(self, problem: Problem) -> Population | None:
        sample = problem.sample
        if sample.design != COMPLETE or "scale" in self.known:
            return super().twisting(problem)
        (log_mean, gap), n = _sufficient(sample), sample.n

        def scale_given(shape: Numbers) -> Law:
            total = log_mean + np.log(n)
            return log_gamma_location(n * shape, 1.0, total).mapped(np.exp, True, self.working)

        if "shape" in self.known:
            return Quadrature.single(problem, Marginal.of(scale_given(self.known["shape"]), EXACT, TWISTING))
        shape = Marginal.of(shape_law(n, n * gap), EXACT, TWISTING)
        return Quadrature(
            problem,
            shape,
            lambda shape, scale: {"shape": shape, "scale": scale},
            lambda target: shape if (target.form, target.name) == (Form.PARAMETER, "shape") else None,
            scale_given,
            APPROXIMATE,
        )


class GammaByMean(Gamma):
    """As in a generalised linear model, where a row's weight multiplies its shape."""

    parameters, ratio = {"mean": POSITIVE, "shape": POSITIVE}, "ratio of means"

    def place(self, theta: Parameters) -> tuple[Array, Array]:
        return np.log(theta["mean"] / theta["shape"]), np.array(1.0)

    def mean(self, theta: Parameters) -> Array:
        return theta["mean"]

    def std(self, theta: Parameters) -> Array:
        return theta["mean"] / np.sqrt(theta["shape"])

    def sized(self, theta: Parameters, size: Array) -> Parameters:
        return theta | {"shape": theta["shape"] * size}

    def unit(self, theta: Parameters) -> Numbers:
        return theta["shape"] ** -0.5


def _sufficient(sample: Sample) -> tuple[float, float]:
    """The logarithm of the mean, and how far it lies above the mean of the logarithms."""
    y, n = np.log(sample.low), sample.n
    middle = sample.counts @ y / n
    top = float((y - middle).max())
    gap = top + np.log1p(sample.counts @ np.expm1(y - middle - top) / n) - sample.counts @ (y - middle) / n
    return middle + gap, gap


def _orthogonal_chart(sample: Sample) -> Chart:
    """The logarithms of the mean and the shape, from the estimate of Thom (1958), Monthly Weather Review 86, 117."""

    def theta(points: Array) -> Parameters:
        return {"shape": np.exp(points[:, 1:]), "scale": np.exp(points[:, :1] - points[:, 1:])}

    log_mean, gap = _sufficient(sample)
    k = (1 + np.sqrt(1 + 4 * gap / 3)) / (4 * gap)
    information = sample.n * np.array([k, 0.5 + 1 / (2 + 6 * k)])
    return Chart(theta, np.array([log_mean, np.log(k)]), np.diag(information**-0.5))


def shape_law(n: int, w: float) -> Law:
    """Twist W = n (log of the mean − mean of the logs), whose law depends on the shape k alone.

    E[exp((k − z) W)] = exp(C(z) − C(k)), so a tail of W is an integral over z along Talbot's contour. Two contours,
    which pass on either side of the saddle point, serve every k. The cost doesn't depend on n.
    Talbot (1979), Journal of the Institute of Mathematics and its Applications 23, 97–120.
    """

    def cumulant(z: Array) -> Array:
        return (1 - n) / 2 * np.log(z) + n * stirling_error(z) - stirling_error(n * z)

    # The saddle lies between (n − 1)/2w, for a large shape, and (n − 1)/w, for a small one. It need not be precise.
    logs = np.log((n - 1) / w) + _BRACKET
    slopes = np.log(-np.diff(cumulant(np.exp(logs))) / np.diff(np.exp(logs)) / w)
    start = np.interp([0], -slopes, (logs[1:] + logs[:-1]) / 2)
    saddle = np.exp(start)
    top = cumulant(saddle)
    freedom = float(saddle[0] * w)
    angles = (np.arange(_NODES) + 0.5) / _NODES * min(np.pi, _WIDTHS / np.sqrt(freedom))
    crossings = saddle * np.exp(np.array([[-1.0], [1.0]]) / np.sqrt(freedom + 1))
    z = crossings * angles * (1 / np.tan(angles) + 1j)
    dz = crossings * (1 / np.tan(angles) - angles / np.sin(angles) ** 2 + 1j) * 2 * angles[0] / np.pi
    weights = finite_or_zero(np.exp(cumulant(z) - top + (z - saddle) * w) * dz)

    def score(s: Array) -> Array:
        k = np.exp(np.clip(s, -600, 600))  # short of overflow
        small = (k < saddle).astype(int)
        integral = np.abs((weights[small] / (k[:, None] - z[small])).sum(axis=1).imag)
        log_tail = np.log(integral) + top - cumulant(k) - (k - saddle) * w
        return (2 * small - 1) * ndtri_exp(np.minimum(log_tail, -1e-9))  # rounding mustn't take a tail to 1

    return from_scores(score, float(start[0]), 1 / np.sqrt(freedom), POSITIVE)

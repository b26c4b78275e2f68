"""The Weibull family, whose logarithm has the smallest-extreme-value law."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy.special import gammaln

from untwist.arrays import BLOCK, Array, Numbers, Parameters
from untwist.families.affine import Role
from untwist.families.location_scale import TWISTING, LocationScale
from untwist.families.standard import Standard
from untwist.mechanism import POSITIVE
from untwist.numerics.density import peak_of
from untwist.numerics.incomplete import gammaincc, gammainccinv
from untwist.numerics.polynomials import stand_in
from untwist.numerics.special import log1mexp
from untwist.population.laws import Law, Map, point
from untwist.population.marginal import APPROXIMATE, CONSERVATIVE, EXACT, Marginal
from untwist.population.pivots import Pivots, scale_law
from untwist.sample import CENSORED, Sample


class SmallestExtreme(Standard):
    log_concave = True

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        return np.log(-np.log1p(-p))

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        return x - np.exp(x)

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        return -np.exp(x)

    def logcdf(self, x: Numbers, theta: Parameters) -> Array:
        return np.where(x < -36, x, log1mexp(-np.exp(x)))

    def log_tails(self, x: Numbers, theta: Parameters) -> tuple[Array, Array]:
        above = self.logsf(x, theta)
        return np.where(x < -36, x, np.log(-np.expm1(above))), above

    def cumulant(self, t: Numbers, theta: Parameters) -> Array:
        return gammaln(1 + t)


def log_gamma_location(count: Numbers, sigma: Numbers, centre: Numbers) -> Law:
    """The law of centre − σ log G, where G is a gamma variable of shape `count`."""
    if isinstance(count, int) and count == 0:
        return point(np.inf)
    return Law(
        lambda x: gammaincc(count, np.exp((centre - x) / sigma)),
        lambda p: centre - sigma * np.log(gammainccinv(count, p)),
    )


def counting_bracket(law_of: Callable[[int], Law], sample: Sample) -> Marginal:
    """From a law that falls with the number of failures. A test stopped by the clock might have seen one more."""
    failures = sample.count(sample.observed)
    if sample.design == CENSORED:
        # With no failure the limit is where that has the tail's chance. Otherwise it depends on the stopping rule.
        return Marginal(law_of(failures + 1), law_of(failures), APPROXIMATE if failures else CONSERVATIVE, TWISTING)
    return Marginal.of(law_of(failures), EXACT, TWISTING)


class Weibull(LocationScale):
    name = "weibull"
    formula = "F(x) = 1 − exp(−(x/scale)^shape)"
    headline: tuple[str, ...] = ("B10", "median", "mean")
    parameters = {"shape": POSITIVE, "scale": POSITIVE}
    standard = SmallestExtreme()
    support, logged, ratio = POSITIVE, True, "time ratio"
    location: Role | None = Role("scale", np.log, np.exp)
    scale: Role | None = Role("shape", np.reciprocal, np.reciprocal)

    def twisted(self, sample: Sample) -> Marginal | None:
        """With a known shape, the total of x^shape on test is a gamma variable."""
        if self.scale_free or not (sample.observed | sample.right_censored).all():
            return None
        y, sigma = self.working(sample.low), self.place(dict(self.known))[1]
        exposure = np.exp((y - y.max()) / sigma)
        if sample.entry is not None:
            exposure -= np.exp((self.working(sample.entry) - y.max()) / sigma)
        centre = y.max() + sigma * np.log(sample.counts @ exposure)
        return counting_bracket(lambda r: log_gamma_location(r, sigma, centre), sample) if np.isfinite(centre) else None

    def structured(self, sample: Sample) -> Pivots:
        """The location integrates out in closed form, which leaves a quadrature in the shape alone."""
        y, seen = np.log(sample.low), sample.counts * sample.observed
        top, failures = y.max(), float(seen.sum())
        y -= top
        total = seen @ y

        def log_exposure(s: Array) -> Array:
            """log Σ x^shape, at s = log σ."""
            powers, step = np.exp(-s)[:, None], max(BLOCK // len(s), 16)
            parts = [np.exp(powers * y[i : i + step]) @ sample.counts[i : i + step] for i in range(0, len(y), step)]
            return np.log(reduce(np.add, parts))

        def log_density(s: Array) -> Array:
            return (1 - failures) * s + total * np.exp(-s) - failures * exposure(s)

        exposure: Map = log_exposure
        deviation = np.sqrt(seen @ (y - total / failures) ** 2 / failures)
        start, width = np.log(deviation / 1.28 or -y.min()), 0.8 / np.sqrt(failures)
        if min(failures, len(y)) > 300:  # the population is narrow, so a few passes over the data describe all of it
            start, width = peak_of(log_density, start, width)
            exposure = stand_in(log_exposure, start - 25 * width, start + 25 * width, 1e-6 / failures, degree=8)
        return Pivots(
            scale_law(log_density, np.exp(start), width, costly=False),
            lambda sigma: log_gamma_location(failures, sigma, top + sigma * exposure(np.log(sigma))),
        )

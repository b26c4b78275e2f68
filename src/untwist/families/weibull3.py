"""The Weibull family with a threshold, before which nothing fails.

As its shape grows it tends to the law of the smallest extreme, and the threshold to minus infinity. So it is drawn as
the extreme-value family of minima, which passes smoothly through that limit. A draw beyond it is put at the limit.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Self

import numpy as np
from scipy.special import exprel, gamma

from untwist.arrays import Array, Numbers, Parameters
from untwist.errors import DataError
from untwist.families import affine_chart
from untwist.families.affine import Affine, Role
from untwist.families.extremes import BoxCox, Extreme
from untwist.families.standard import Standard
from untwist.families.weibull import SmallestExtreme
from untwist.mechanism import POSITIVE, REAL, Range
from untwist.mechanism.likelihood import Chart
from untwist.mechanism.rows import SampleLikelihood
from untwist.population.base import Population
from untwist.population.problem import Problem
from untwist.population.structural import Structural
from untwist.sample import Sample
from untwist.sample.batch import Batch
from untwist.sample.rounding import apparent_step

_ENDLESS = 1e7  # a shape that stands for the limit: it is as near as that, and leaves nine digits in a quantile
_LOG_SHAPES = 21.0  # beyond this the threshold has no digits left for the data


class StandardWeibull(Standard):
    support = POSITIVE

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        return (-np.log1p(-p)) ** (1 / theta["shape"])

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        return -(np.maximum(x, 0) ** theta["shape"])

    def log_tails(self, x: Numbers, theta: Parameters) -> tuple[Array, Array]:
        above = self.logsf(x, theta)
        return np.log(-np.expm1(above)), above

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        return np.where(
            x > 0, np.log(theta["shape"]) + (theta["shape"] - 1) * np.log(x) + self.logsf(x, theta), -np.inf
        )

    def mean(self, theta: Parameters) -> Array:
        return gamma(1 + 1 / theta["shape"])

    def std(self, theta: Parameters) -> Array:
        least = np.maximum(1 / theta["shape"], 1e-5)  # below this the difference cancels, and is quadratic
        return np.sqrt(gamma(1 + 2 * least) - gamma(1 + least) ** 2) / (least * theta["shape"])

    def guess(self, spread: Numbers) -> Parameters:
        return {"shape": 2.0}


class _BoxCoxSmallest(BoxCox):
    base = SmallestExtreme()


class _Minima(Extreme):
    name, standard = "weibull3", _BoxCoxSmallest()
    parameters = {"loc": REAL, "scale": POSITIVE, "shape": REAL}
    location, scale = Role("loc"), Role("scale")
    remedy = "Give a known shape or threshold, or add observations."

    def likelihood(self, sample: Sample) -> SampleLikelihood:
        likelihood = super().likelihood(sample)
        likelihood.start = likelihood.chart.start  # to climb would find the spike at the first failure
        return likelihood

    def chart(self, sample: Sample) -> Chart:
        """By the log of the cumulative hazard at the first failure, which no threshold can then pass."""
        usual, first = super().chart(sample), sample.high.min()

        def theta(points: Array) -> Parameters:
            own = {"scale": np.exp(points[:, [1]]), "shape": points[:, [2]]}
            return own | {"loc": first - own["scale"] * points[:, [0]] * exprel(points[:, [0]] * own["shape"])}

        def log_jacobian(points: Array) -> Array:
            """It is that of the law which has its location at the first failure, and this form keeps its digits."""
            local = np.exp(points[:, [1]] + points[:, [0]] * points[:, [2]])
            return affine_chart.log_volume(self, sample, {"loc": first, "scale": local, "shape": points[:, [2]]})

        start = np.r_[self.standardised(first, usual.theta(usual.start[None])).item(), usual.start[1:]]
        return Chart(theta, start, usual.basis * [np.sqrt(sample.n), 1, 1], log_jacobian)


def _from_minima(theta: Parameters, sample: Sample) -> Parameters:
    """Beyond the limit, the law that has the same hazard and survival amid the failures stands in."""
    minima, beyond = _Minima(), theta["shape"] < 1 / _ENDLESS
    middle = affine_chart.rough(minima, sample)[0]
    w = np.log(-minima.logsf(middle, theta))
    scale = np.where(beyond, theta["scale"] * np.exp(theta["shape"] * w), theta["scale"])
    loc, shape = np.where(beyond, middle - scale * w, theta["loc"]), 1 / np.maximum(theta["shape"], 1 / _ENDLESS)
    # With a shape below 1 the gap to the first failure can be finer than a float, and must not be rounded away.
    threshold = np.minimum(loc - scale * shape, np.nextafter(sample.high.min(), -np.inf))
    return {"shape": shape, "scale": scale * shape, "threshold": threshold}


class Weibull3(Affine):
    name = "weibull3"
    formula = "F(x) = 1 − exp(−((x − threshold)/scale)^shape)"
    headline = ("B10", "median")
    parameters = {"shape": POSITIVE, "scale": POSITIVE, "threshold": REAL}
    standard, regular = StandardWeibull(), False
    location, scale = Role("threshold"), Role("scale")

    def given(self, known: Mapping[str, float] | None) -> Self:
        fixed = super().given(known)
        if "threshold" in fixed.known:
            fixed.support, fixed.regular = Range(fixed.known["threshold"], np.inf), True
        return fixed

    def allow_for_rounding(self, sample: Sample) -> Sample:
        """Taken as points, ties at the first failure would draw the whole population onto it."""
        sample = super().allow_for_rounding(sample)
        first = sample.observed & (sample.low == sample.high.min())
        if sample.count(first) < 2 or "threshold" in self.known or "shape" in self.known:
            return sample
        if sample.resolution == 0 or not (step := apparent_step(sample.low[sample.observed], sample.n)):
            raise DataError(
                f"The first failures are tied at {sample.high.min():g}, so the spread above a threshold can't be "
                "estimated. If they were rounded, give their resolution. Or give a known shape."
            )
        return super().allow_for_rounding(sample.revised(resolution=step))

    def linked(self) -> None:
        return None

    def chart(self, sample: Sample) -> Chart:
        """By two quantiles, which lie by the first failure and the last, and stay there at any shape."""
        if self.known:
            return super().chart(sample)
        middles = self.middles(sample)[seen] if (seen := ~sample.right_censored).sum() > 1 else self.middles(sample)
        first, width = middles.min(), np.ptp(middles) or np.ptp(self.middles(sample))
        below = sample.count(sample.left_censored)
        hazards = -np.log1p(
            -np.array([below + 0.7, max(sample.count(seen), below + 2) - 0.3]) / (max(sample.n, below + 2) + 0.4)
        )

        def theta(points: Array) -> Parameters:
            shape, gap = np.exp(np.minimum(points[:, [2]], _LOG_SHAPES)), width * np.exp(points[:, [1]])
            lead = gap / np.expm1(np.log(hazards[1] / hazards[0]) / shape)  # of the threshold, before the first
            threshold = first + width * points[:, [0]] / 2 - lead
            return {"shape": shape, "scale": lead * hazards[0] ** (-1 / shape), "threshold": threshold}

        return Chart(theta, np.array([0, 0, np.log(3)]), np.diag([1, 1, 2]) / np.sqrt(max(sample.count(seen), 4)))

    def charts(self, batch: Batch) -> Chart | None:  # type: ignore[override]
        return super().charts(batch) if self.known else None

    def structural(self, problem: Problem) -> Population:
        """Its draws never put the threshold past a failure, as those of a bootstrap can."""
        return Structural(problem) if self.known else _ThroughMinima(problem)


class _ThroughMinima(Structural):
    def draw(self) -> Parameters:
        minima = Structural(Problem(_Minima(), self.problem.sample, self.settings))
        theta, self.relative_ess = minima.draws, minima.relative_ess
        return _from_minima(theta, self.problem.sample)

"""Any continuous SciPy distribution, with its loc, scale and shapes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.families.affine import Role
from untwist.families.from_scipy.wrapped import WINDOW, Summarised, Wrapped
from untwist.families.location_scale import LocationScale
from untwist.mechanism import POSITIVE, REAL, Mechanism, Range
from untwist.mechanism.likelihood import LARGE_SAMPLE, Chart, scattered
from untwist.mechanism.rows import SampleLikelihood
from untwist.population.base import Population
from untwist.population.problem import Problem
from untwist.population.structural import Structural
from untwist.sample import Sample
from untwist.sample.batch import Batch

_QUARTILES = np.array([0.25, 0.5, 0.75])
_CLUSTERS = np.linspace(0.1, 0.9, 5)


class ScipyContinuous(LocationScale):
    standard: Summarised
    location, scale = Role("loc"), Role("scale")
    form_window = (-WINDOW, WINDOW)

    def __init__(self, distribution: Any) -> None:
        self.distribution, self.name = distribution, f"scipy.stats.{distribution.name}"
        self.formula = "as SciPy defines it"
        self.parameters = {**Wrapped(distribution).shapes, "loc": REAL, "scale": POSITIVE}

    def given(self, known: Mapping[str, float] | None) -> Self:
        fixed = super().given(known)
        fixed.standard = Summarised(self.distribution, fixed.known)
        fixed.parameters = self.parameters | fixed.standard.shapes
        location, scale = fixed.place(dict(fixed.known))
        ends = np.array(fixed.standard.support)
        still = np.isinf(ends) | (not fixed.location_free and (not fixed.scale_free or ends == 0))
        fixed.support = Range(*map(float, np.where(still, location + scale * ends, REAL)))
        fixed.regular = bool(still.all()) and fixed.standard.fixed
        return fixed

    def structural(self, problem: Problem) -> Population | None:
        """With no free shape the limits are exact: by quadrature where that can be trusted, or by the bootstrap."""
        if self.forms:
            return Structural(problem)
        return self.by_quadrature(problem) if self.regular and self.standard.is_log_concave() else None

    def mechanism(self, problem: Problem) -> Mechanism | None:  # type: ignore[override]
        """L-moments can place one shape, if the support stays still."""
        return self if len(self.forms) <= self.regular else None

    def likelihood(self, sample: Sample) -> SampleLikelihood:
        likelihood = super().likelihood(sample)
        chart, starts = likelihood.chart, scattered(likelihood)
        if self.location_free:  # a law with heavy tails may peak at each cluster of values
            here, beside = chart.theta(chart.start + np.outer([0, 1], np.eye(len(chart.start))[0]))["loc"][:, 0]
            middle = self.quantile(0.5, chart.theta(chart.start[None])).item()
            moves = (np.quantile(self.middles(sample), _CLUSTERS) - middle) / (beside - here)
            starts = np.vstack([starts, chart.start + np.outer(moves, np.eye(len(chart.start))[0])])
        likelihood.chart = replace(chart, other_starts=starts)
        return likelihood

    def chart(self, sample: Sample) -> Chart:
        """SciPy's formulas lose their digits as a shape nears an end of its range, so it stops short."""
        chart = self._by_quantiles(sample)
        ends = [np.inf if self.parameters[name] == REAL else WINDOW for name in self.forms]
        window = np.r_[np.full(len(self.free) - len(ends), np.inf), ends]
        return replace(chart, theta=lambda points: chart.theta(points.clip(-window, window)), window=window)

    def _by_quantiles(self, sample: Sample) -> Chart:
        """By the median and the quartiles, which stay in place as the shapes run along a ridge."""
        plain, first = super().chart(sample), len(self.free) - len(self.forms)
        if not (self.forms and self.scale_free and self.standard.defines("_ppf")):
            return plain

        def standard_place(points: Array) -> tuple[Array, Array]:
            low, middle, high = self.standard.quantile(_QUARTILES, plain.theta(points)).T
            return middle, high - low if self.location_free else np.hypot(low, high)

        def plain_points(points: Array) -> Array:
            middle, size = standard_place(points)
            place = [points[:, 0] * size - middle] * self.location_free
            return np.column_stack([*place, points[:, first - 1] - np.log(size), points[:, first:]])

        def log_jacobian(points: Array) -> Array:
            return plain.log_jacobian(plain_points(points)) + self.location_free * np.log(standard_place(points)[1])

        middle, size = standard_place(plain.start[None])
        place = [(plain.start[0] + middle) / size] * self.location_free
        start = np.r_[*place, plain.start[first - 1] + np.log(size), plain.start[first:]]
        return Chart(lambda points: plain.theta(plain_points(points)), start, plain.basis, log_jacobian)

    def charts(self, batch: Batch) -> Chart | None:  # type: ignore[override]
        return None if self.forms else super().charts(batch)

    def admit(self, sample: Sample) -> Sample:
        if self.forms and self.standard.symmetric and self.scale_free and sample.n < 4:
            raise DataError(f"{self.name} needs at least 4 values, and there are only {sample.n}. {self.remedy}")
        if len(self.forms) > 1 and self.location_free and not self.regular and sample.n < LARGE_SAMPLE:
            # On 15 to 150 values of burr and johnsonsb, every route missed from 10% to 90% of the time on one side.
            raise DataError(
                f"It takes {LARGE_SAMPLE:,} values to place an end of {self.name} and also tell its shapes apart, and "
                f"there are {sample.n}. Give loc or a shape as known, as in known={{'loc': 0}}."
            )
        return super().admit(sample)

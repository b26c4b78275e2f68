"""A regression written as a Python function."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from untwist.arrays import Array, Parameters, finite_or_zero, triangle
from untwist.covariates.coordinates import Coordinates
from untwist.covariates.stacked import Size, Stacked
from untwist.errors import DataError, call_user
from untwist.families.affine import LOCATION
from untwist.families.location_scale import LocationScale
from untwist.families.normal import Normal
from untwist.mechanism import REAL, Mechanism
from untwist.mechanism.likelihood import Chart
from untwist.mechanism.ranges import checked_range
from untwist.mechanism.rows import SampleLikelihood
from untwist.mechanism.target import Target
from untwist.models.conditional import SHIFT, Conditional
from untwist.models.least_squares import LeastSquares, Projected, assembled, is_location, precision, responses
from untwist.numerics.incomplete import chi_square_ratio
from untwist.numerics.multistart import least_squares
from untwist.population.base import Contour, Population
from untwist.population.problem import Problem
from untwist.population.structural import Structural
from untwist.sample import COMPLETE, Sample
from untwist.sample.collinearity import check_independent
from untwist.sample.columns import as_numbers, check_paired

_NUDGE = 0.1  # of a starting value, or from 0: a start of 0 or 1 can switch off a part of the curve
_REACH = 20.0  # of the chart, whose logarithms overflow soon after
_STEP = 1e-5  # for slopes by central differences, whose error is least near here


class Arguments:
    """The x of a curve."""

    def __init__(self, coordinates: Coordinates, kept: Array) -> None:
        self.encode, self.covariates = coordinates.at, coordinates.rows[kept]
        self.values = {"x": self.covariates[:, 0] if coordinates.rows.shape[1] == 1 else None}


class Curve(Conditional):
    """``function(x, **coefficients)`` gives the median response, or the scale where the family has one."""

    law: LocationScale

    def __init__(
        self,
        family: LocationScale,
        function: Callable[..., Any],
        x: Any,
        start: Mapping[str, float],
        bounds: Any,
        sample: Sample,
        size: Size | None,
    ) -> None:
        if (
            not isinstance(start, Mapping)
            or not start
            or not np.isfinite(as_numbers(list(start.values()), "start")).all()
        ):
            raise DataError(f"start is {start!r}. Give a rough value for each coefficient, as in {{'b1': 250}}.")
        if not isinstance(bounds, Mapping) or not bounds.keys() <= start.keys():
            raise DataError(f"bounds is {bounds!r}. Give (low, high) for any of {', '.join(start)}, in a dict.")
        self.function, self.arguments, self.law = function, list(start), family
        values = np.array(list(start.values()), dtype=float)
        trials = dict(
            zip(
                start, np.column_stack([values, values + _NUDGE * np.where(values, values, 1)])[:, :, None], strict=True
            )
        )
        self.x = Coordinates(x, "x", lambda rows: self._curve(trials, rows).T, "regression")
        check_paired(sample, len(sample.kept), x, len(self.x.rows), "x")
        ranges = {name: checked_range(name, bounds.get(name, REAL)) for name in start}
        law = family.located(LOCATION)
        super().__init__(
            law, ranges, dict(list(law.parameters.items())[1:]), Stacked([Arguments(self.x, sample.kept)], size)
        )
        self.formula = f"a curve in {', '.join(start)}"
        self.start = self.checked(dict(zip(start, values.tolist(), strict=True)), "start")

    @property
    def remedy(self) -> str:
        return "Try starting values nearer the data, bounds within which the curve is defined, or fewer coefficients."

    def condition(self, theta: Parameters, covariates: Array | None) -> Parameters:
        assert covariates is not None
        own = {name: theta[name] for name in list(self.law.parameters)[1:]}
        own = self.law.sized(own, np.atleast_2d(covariates[..., -1])) if self.encoder.size else own
        return {LOCATION: self.location(theta, covariates)} | own

    def residual_spread(self, sample: Sample) -> float:
        fit = self.likelihood(sample).fit
        return fit.length / np.sqrt(fit.freedom) if self.spread_free else fit.scale

    def mechanism(self, problem: Problem) -> Mechanism:
        assert isinstance(problem.likelihood, _CurveLikelihood)
        return Projected(self, problem, problem.likelihood.fit)

    def location(self, theta: Parameters, covariates: Array) -> Array:
        width = self.x.rows.shape[1]
        curve = self._curve(theta, covariates[..., :width])
        return curve + theta[SHIFT] * covariates[..., width] if SHIFT in theta else curve

    def _curve(self, theta: Parameters, covariates: Array) -> Array:
        paired = covariates.ndim == 3
        x = covariates[:, 0] if paired else covariates
        coefficients = {name: theta[name][:, 0] if paired else theta[name] for name in self.arguments}
        values = call_user("regression", self.function, x[:, 0] if x.shape[1] == 1 else x, **coefficients)
        expected = (len(x),) if paired else (len(theta[self.arguments[0]]), len(x))
        if values.shape not in (expected, (expected[0], 1), expected[1:]):
            raise DataError(f"The regression function returned shape {values.shape}, but {expected} is expected.")
        return self.law.working(
            np.broadcast_to(values, expected)[:, None] if paired else np.broadcast_to(values, expected)
        )

    def likelihood(self, sample: Sample) -> _CurveLikelihood:
        return _CurveLikelihood(self, sample)

    def structural(self, problem: Problem) -> Population | None:
        normal = problem.sample.design == COMPLETE and isinstance(self.law, Normal) and self.spread_free
        return _NormalCurve(problem) if normal else Structural(problem)


class _CurveLikelihood(SampleLikelihood):
    """A coefficient is charted as the arcsinh of its size, which straightens a ridge along a power law."""

    model: Curve

    def __init__(self, model: Curve, sample: Sample) -> None:
        self.model, self.sample, (y, weights) = model, sample, responses(model, sample)
        start = np.array([model.start.get(name, 0) for name in model.slopes])
        self.units, size = np.where(start, np.abs(start), 1), len(start)
        root = np.sqrt(weights) * precision(model, sample.covariates)
        sample.refuse(
            ~np.isfinite(self._fitted(self._charted(start)[None])[0]),
            lambda _: "the curve is not finite at the start. Choose another.",
        )
        # A start of 0 says nothing of a coefficient's size, so it takes that which moves the curve across the data.
        effects = np.abs(self._slopes(self._charted(start))).max(axis=0)
        self.units = np.where((start == 0) & (effects > 0), (np.ptp(y) or 1) / effects, self.units)
        signs = np.sign(start) * [model.parameters[name] == REAL for name in model.slopes]
        minima = self._natural(
            least_squares(
                lambda points: root * (self._fitted(points) - y) / (np.ptp(y) or 1), self._charted(start), signs
            )
        )
        self.units = np.where(
            np.abs(minima[0]) < self.units / 10,
            np.minimum(self.units, np.abs(minima[0]) + self._errors(minima[0], y, root)),
            self.units,
        )
        best, *others = map(self._charted, minima)
        slopes = self._slopes(best)
        try:
            check_independent(root[:, None] * self._slopes(self._charted(start) + _NUDGE), model.slopes, "", 1e-9)
        except DataError:  # at the fit alone it may be a ridge's far end, but at both places it is the curve's form
            check_independent(
                root[:, None] * slopes,
                model.slopes,
                f"The curve did not converge to one set of coefficients. {model.remedy}",
                1e-9,
            )
        damping = 1e-6 * np.linalg.norm(root * y) * np.eye(size)  # standard errors stay finite on a ridge
        factor = triangle(np.vstack([root[:, None] * slopes, damping]))
        fit = self.fit = LeastSquares(model, sample, best, self._fitted(best[None])[0], slopes, factor)
        basis = np.eye(size + model.spread_free) / np.sqrt(len(y))
        left, lengths, _ = np.linalg.svd(fit.scale * fit.root)
        basis[:size, :size] = left * np.minimum(lengths, 1)

        def log_jacobian(points: Array) -> Array:
            return np.log(self._natural(points[:, :size] + _STEP) - self._natural(points[:, :size] - _STEP)).sum(axis=1)

        chart = Chart(
            lambda points: assembled(model, self._natural(points[:, :size]), points[:, size:]),
            np.r_[best, [np.log(fit.scale)] * model.spread_free],
            basis,
            log_jacobian,
            _REACH,
        )
        lesser = []
        for point in others:
            spread = np.log(np.linalg.norm(root * (self._fitted(point[None])[0] - y)) / np.sqrt(weights.sum()))
            lesser.append(np.r_[point, [spread] * model.spread_free])
        super().__init__(model, sample, replace(chart, other_starts=np.array(lesser)))

    def _errors(self, values: Array, y: Array, root: Array) -> Array:
        """Rough standard errors, with which a start that was far too large doesn't set the chart's units."""
        point = self._charted(values)
        spread = np.linalg.norm(root * (self._fitted(point[None])[0] - y)) / np.linalg.norm(root)
        return spread * np.linalg.norm(np.linalg.pinv(root[:, None] * self._slopes(point)), axis=1) * self.units

    def _natural(self, points: Array) -> Array:
        values = self.units * np.sinh(points)
        for i, name in enumerate(self.model.slopes):
            if (span := self.model.parameters[name]) != REAL:
                values[:, i] = span.from_unconstrained(points[:, i])
        return values

    def _charted(self, values: Array) -> Array:
        spans = (self.model.parameters[name] for name in self.model.slopes)
        pairs = zip(spans, values, self.units, strict=True)
        return np.array([np.arcsinh(x / unit) if span == REAL else span.to_unconstrained(x) for span, x, unit in pairs])

    def _fitted(self, points: Array) -> Array:
        assert self.sample.covariates is not None
        return self.model.location(
            assembled(self.model, self._natural(points), np.zeros((1, 1))), self.sample.covariates
        )

    def _slopes(self, point: Array) -> Array:
        steps = _STEP * np.eye(len(point))
        return finite_or_zero(self._fitted(point + steps) - self._fitted(point - steps)).T / (2 * _STEP)


class _NormalCurve(Structural):
    model: Curve

    def contour(self, level: float, target: Target | None) -> Contour | None:
        """For the curve itself it is the F contour, as for a line (Bates and Watts, 1988)."""
        if not is_location(self.model, target):
            return super().contour(level, target)
        n, size = self.problem.sample.n, len(self.model.slopes)
        fall = n / 2 * np.log1p(chi_square_ratio(size, n - size, level))
        return Contour(self.likelihood, self.likelihood.peak.heights[0] - fall)

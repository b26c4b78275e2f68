"""The exact population of a linear model with normal noise and no censoring."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import chdtrc, chdtri, fdtrc

from untwist.arrays import Array, Parameters, side_by_side, triangle
from untwist.families.location_scale import TWISTING
from untwist.families.normal import sigma_law
from untwist.mechanism.target import Form, Target
from untwist.models.least_squares import assembled, is_location, precision
from untwist.numerics import outline
from untwist.numerics.incomplete import chi_square_ratio
from untwist.population import laws
from untwist.population.base import Population, Test
from untwist.population.confidence_set import ConfidenceSet
from untwist.population.laws import Law
from untwist.population.marginal import EXACT, Marginal
from untwist.population.pivots import Pivots
from untwist.population.problem import Problem
from untwist.population.settings import Stream

if TYPE_CHECKING:
    from untwist.models.predictor import PredictorModel


class NormalLine(Population):
    """σ = √(RSS/χ²), and β = β̂ − σ (X′X)⁻¹X′z."""

    route, guarantee = TWISTING, EXACT
    model: PredictorModel

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.law: Any = self.model.law
        fit = self.fit = self.model.least_squares(problem.sample)
        self.sigma = sigma_law(fit.freedom, fit.length) if self.model.spread_free else laws.point(fit.scale)

    @cached_property
    def centre(self) -> Parameters:
        return assembled(self.model, self.fit.coefficients[None], np.log(self.sigma.ppf(np.array([[0.5]]))))

    def draw(self) -> Parameters:
        rng, count = self.settings.rng(Stream.POPULATION), self.settings.n_draws
        sigma, noise = self.sigma.ppf(rng.random((count, 1))), rng.normal(size=(count, len(self.fit.coefficients)))
        return assembled(self.model, self.fit.coefficients - sigma * noise @ self.fit.root.T, np.log(sigma))

    def exact(self, target: Target) -> Marginal | None:
        response, law = self.law, None
        if response.is_linear(target):
            law = self._combination(target)
        elif target.form is Form.PARAMETER:
            law = self.sigma if target.name == "sigma" else self._pivots(self._rows(target)[0]).linear(0.0)
        elif target.form is Form.NEXT:
            law = (
                self._pivots(self._rows(target)[0], own_noise=1)
                .linear(0.0)
                .mapped(response.natural, True, response.working)
            )
        elif target.form is not Form.FUNCTION and self.model.slopes:
            law = response.exact_law(self._pivots(self._rows(target)[0]), target)
        return None if law is None else Marginal.of(law, EXACT, self.route)

    def region(self, level: float, names: Sequence[str], target: Target | None) -> ConfidenceSet | None:
        """For coefficients alone it is the F ellipsoid, whose envelope is the band of Working and Hotelling (1929)."""
        model, fit = self.model, self.fit
        names = names if target is None else model.slopes if is_location(model, target) else []
        if not names or "sigma" in names:
            return None
        index = [model.slopes.index(name) for name in names]
        if model.spread_free:
            radius = fit.length * np.sqrt(chi_square_ratio(len(names), fit.freedom, level))
        else:
            radius = fit.scale * np.sqrt(chdtri(len(names), 1 - level))
        centre, root = fit.coefficients[index], radius * triangle(fit.root[index].T)

        def contains(theta: Parameters) -> Array:
            return np.linalg.norm((side_by_side(theta, names) - centre) @ np.linalg.inv(root), axis=1) <= 1

        def edge() -> Parameters:
            return dict(zip(names, (centre + outline.directions(len(names), 360) @ root).T[:, :, None], strict=True))

        def envelope(curve: Target) -> Array:
            rows, offset = model.split(self._rows(curve))
            reach = radius * np.hypot.reduce(rows @ fit.root, axis=1, initial=0)
            ends = offset + rows @ fit.coefficients + np.array([-reach, reach])
            return ends if curve.form is Form.PARAMETER else self.law.natural(ends)

        return ConfidenceSet(contains, edge, envelope, EXACT, "F ellipsoid" if target is None else "Working–Hotelling")

    def test(self, names: Sequence[str], ignored: Sequence[str]) -> Test:
        def sum_of_squares(tested: Sequence[str]) -> float:
            index = [self.model.slopes.index(name) for name in tested]
            return np.sum(np.linalg.solve(triangle(fit.root[index].T).T, fit.coefficients[index]) ** 2)

        fit = self.fit
        squares = max(sum_of_squares([*names, *ignored]) - (sum_of_squares(ignored) if ignored else 0), 0)
        if not self.model.spread_free:
            return Test(squares / fit.scale**2, chdtrc(len(names), squares / fit.scale**2), "χ²", EXACT)
        ratio = squares / len(names) / (fit.length**2 / fit.freedom)
        return Test(ratio, fdtrc(len(names), fit.freedom, ratio), "F", EXACT)

    def _combination(self, target: Target) -> Law:
        """It is its value at the estimate, plus multiples of σ and of independent errors of the coefficients."""
        fit, (forward, back) = self.fit, target.linear_scale
        moves = np.vstack([np.zeros((2, len(fit.root))), fit.scale * fit.root.T])
        scales = fit.scale * (1 + np.eye(len(moves))[:, [1]])
        values = forward(target(assembled(self.model, fit.coefficients + moves, np.log(scales)))[:, 0])
        changes = (values[1:] - values[0]) / fit.scale
        width, estimate = max(np.linalg.norm(changes[1:]), 1e-150), values[0] - changes[0] * fit.scale
        pivots = Pivots(self.sigma, lambda sigma: laws.normal(estimate, sigma * width))
        return pivots.linear(changes[0]).mapped(back, True, forward)

    def _rows(self, target: Target) -> Array:
        if target.form is Form.PARAMETER:
            return np.array([[float(name == target.name) for name in self.model.coefficients]])
        return target.points[:, 1:]

    def _pivots(self, covariates: Array, own_noise: float = 0) -> Pivots:
        """Of a row's own scale, which is σ over the root of its weight."""
        row, offset = self.model.split(covariates)
        weight = precision(self.model, covariates) if len(covariates) > len(self.model.coefficients) else 1.0
        width = max(
            np.hypot.reduce(row @ self.fit.root * weight, initial=own_noise),
            1e-12 * abs(offset) / self.fit.scale,
            1e-150,
        )
        scale = self.sigma.mapped(lambda sigma: sigma / weight, True, lambda own: own * weight)
        return Pivots(scale, lambda sigma: laws.normal(offset + row @ self.fit.coefficients, sigma * width))

"""Populations of regression coefficients: exact for a line with normal noise, and structural otherwise."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from untwist.arrays import Array, Parameters, side_by_side, triangle
from untwist.families.normal import StandardNormal, sigma_law
from untwist.numerics import outline
from untwist.numerics.incomplete import chi_square_ratio
from untwist.population import laws
from untwist.population.base import Population
from untwist.population.confidence_set import ConfidenceSet, likelihood_set
from untwist.population.marginal import APPROXIMATE, EXACT, Marginal
from untwist.population.pivots import Pivots
from untwist.population.problem import Problem
from untwist.population.settings import Settings, Stream
from untwist.population.structural import Structural
from untwist.population.target import Target
from untwist.sample import COMPLETE, Sample
from untwist.verbs.regression.likelihood import LeastSquares, RegressionLikelihood
from untwist.verbs.regression.model import Regression

_REMEDY = (
    "Check that the curve suits the data and that the starting values are near, that no group or end of the range "
    "has only censored values, or use fewer terms."
)


def populate(model: Regression, sample: Sample, settings: Settings) -> Population:
    fit = LeastSquares(model, sample)
    problem = Problem(model, sample, settings, lambda: RegressionLikelihood(model, sample, fit))
    if sample.design != COMPLETE or not isinstance(model.response.standard, StandardNormal):
        return Structural(problem, _REMEDY)
    return NormalLine(problem, fit) if model.predictor.linear else NormalCurve(problem, _REMEDY)


def _is_location(model: Regression, target: Target | None) -> bool:
    """Whether a curve is the regression function itself, whose band need not also hold σ."""
    if target is None or target.kind != "quantile":
        return target is not None and target.kind == "mean" and not model.response.logged
    return bool((target.points[:, 0] == 0.5).all())


class NormalCurve(Structural):
    model: Regression

    def confidence_set(self, level: float, names: Sequence[str], target: Target | None = None) -> ConfidenceSet:
        if not _is_location(self.model, target):
            return super().confidence_set(level, names, target)
        n, size = self.problem.sample.n, len(self.model.predictor.names)
        drop = n / 2 * np.log1p(chi_square_ratio(size, n - size, level))
        return likelihood_set(self.likelihood, self.likelihood.peak.heights[0] - drop, APPROXIMATE)


class NormalLine(Population):
    """σ = √(RSS/χ²), and β = β̂ − σ (X′X)⁻¹X′z."""

    route, guarantee = "twisting", EXACT
    model: Regression

    def __init__(self, problem: Problem, fit: LeastSquares) -> None:
        super().__init__(problem)
        self.fit, self.sigma = fit, sigma_law(fit.freedom, fit.length)

    @cached_property
    def centre(self) -> Parameters:
        return self.model.coefficients(self.fit.coefficients[None]) | {"sigma": self.sigma.ppf(np.array([[0.5]]))}

    def draw(self) -> Parameters:
        rng, count = self.settings.rng(Stream.POPULATION), self.settings.n_draws
        sigma = self.fit.length / np.sqrt(rng.chisquare(self.fit.freedom, (count, 1)))
        noise = rng.normal(size=(count, len(self.fit.coefficients)))
        return self.model.coefficients(self.fit.coefficients - sigma * noise @ self.fit.root.T) | {"sigma": sigma}

    def exact(self, target: Target) -> Marginal | None:
        if target.kind == "derived":
            return None
        if target.kind != "parameter":
            law = self.model.response.exact_law(self._pivots(target.points[0, 1:]), target)
        else:
            law = self.sigma if target.name == "sigma" else self._pivots(self._rows(target)[0]).linear(0.0)
        return None if law is None else Marginal.of(law, EXACT, self.route)

    def predictive(self, target: Target) -> Marginal:
        law, response = self._pivots(target.points[0, 1:], own_noise=1).linear(0.0), self.model.response
        return Marginal.of(law.mapped(response.natural, True, response.working), EXACT, self.route)

    def confidence_set(self, level: float, names: Sequence[str], target: Target | None = None) -> ConfidenceSet:
        """For coefficients alone it is the F ellipsoid, whose envelope is Working and Hotelling's band."""
        all_names, fit = list(self.model.predictor.names), self.fit
        names = all_names if _is_location(self.model, target) else names
        if "sigma" in names:
            return super().confidence_set(level, names, target)
        index = [all_names.index(name) for name in names]
        radius = fit.length * np.sqrt(chi_square_ratio(len(names), fit.freedom, level))
        centre, root = fit.coefficients[index], radius * triangle(fit.root[index].T)

        def contains(theta: Parameters) -> Array:
            return np.linalg.norm((side_by_side(theta, names) - centre) @ np.linalg.inv(root), axis=1) <= 1

        def edge() -> Parameters:
            return dict(zip(names, (centre + outline.directions(len(names), 360) @ root).T[:, :, None], strict=True))

        def envelope(curve: Target) -> Array:
            rows = self._rows(curve)
            reach = radius * np.hypot.reduce(rows @ fit.root, axis=1, initial=0)
            ends = rows @ fit.coefficients + np.array([-reach, reach])
            return ends if curve.kind == "parameter" else self.model.response.natural(ends)

        held = ConfidenceSet(contains, edge, envelope, EXACT, "F ellipsoid")
        return held if target is None else replace(held, method="Working–Hotelling")

    def _rows(self, target: Target) -> Array:
        if target.kind == "parameter":
            return np.array([[float(name == target.name) for name in self.model.predictor.names]])
        return target.points[:, 1:]

    def _pivots(self, row: Array, own_noise: float = 0) -> Pivots:
        width = max(np.hypot.reduce(row @ self.fit.root, initial=own_noise), 1e-150)
        return Pivots(self.sigma, lambda sigma: laws.normal(row @ self.fit.coefficients, sigma * width))

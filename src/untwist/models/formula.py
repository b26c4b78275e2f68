"""A regression written as a formula. With normal noise and no censoring, its population is exact."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, chdtri, fdtrc

from untwist.arrays import Array, Parameters, side_by_side, triangle
from untwist.covariates import Formula
from untwist.covariates.stacked import Size, Stacked
from untwist.families.affine import LOCATION, Affine
from untwist.families.family import Family
from untwist.families.location_scale import TWISTING, LocationScale
from untwist.families.normal import Normal, sigma_law
from untwist.mechanism import REAL, Model
from untwist.mechanism.target import Form, Target
from untwist.models.conditional import Conditional
from untwist.models.distributional import Distributional
from untwist.models.line import Line
from untwist.numerics import outline
from untwist.numerics.incomplete import chi_square_ratio
from untwist.population import laws
from untwist.population.base import Population, Test
from untwist.population.confidence_set import ConfidenceSet
from untwist.population.marginal import EXACT, Marginal
from untwist.population.pivots import Pivots
from untwist.population.problem import Problem
from untwist.population.settings import Stream
from untwist.sample import COMPLETE


def formula_model(family: Family, formula: Formula, varying: Mapping[str, Formula], size: Size | None) -> Model:
    """A constant alone is the continuous family itself, with any location under the name of that coefficient."""
    law, encoder = family.linked(), Stacked([formula, *varying.values()], size)
    assert law is not None
    if not (formula.variables or varying or size or family.discrete):
        plain = (
            family.located(formula.names[0]) if isinstance(family, Affine) and LOCATION in law.parameters else family
        )
        plain.formula = formula.description
        return plain
    model: Conditional
    if isinstance(law, LocationScale) and LOCATION in law.parameters and not varying:
        model = FormulaLine(law, dict.fromkeys(formula.names, REAL), encoder)
    else:
        names = {name: [f"{name}_{column}" for column in each.names] for name, each in varying.items()}
        model = Distributional(law, formula.names, names, encoder)
    model.describe({"": formula} | {f"{name}_": each for name, each in varying.items()})
    return model


class FormulaLine(Line):
    law: LocationScale

    def twisting(self, problem: Problem) -> Population | None:
        return NormalLine(problem) if problem.sample.design == COMPLETE and isinstance(self.law, Normal) else None


class NormalLine(Population):
    """σ = √(RSS/χ²), and β = β̂ − σ (X′X)⁻¹X′z."""

    route, guarantee = TWISTING, EXACT
    model: FormulaLine

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        fit = self.fit = self.model.least_squares(problem.sample)
        self.sigma = sigma_law(fit.freedom, fit.length) if self.model.spread_free else laws.point(fit.scale)

    @cached_property
    def centre(self) -> Parameters:
        return self.model.assemble(self.fit.coefficients[None], np.log(self.sigma.ppf(np.array([[0.5]]))))

    def draw(self) -> Parameters:
        rng, count = self.settings.rng(Stream.POPULATION), self.settings.n_draws
        sigma, noise = self.sigma.ppf(rng.random((count, 1))), rng.normal(size=(count, len(self.fit.coefficients)))
        return self.model.assemble(self.fit.coefficients - sigma * noise @ self.fit.root.T, np.log(sigma))

    def exact(self, target: Target) -> Marginal | None:
        response, law = self.model.law, None
        if target.form is Form.PARAMETER:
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
        names = names if target is None else model.slopes if model.is_location(target) else []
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
            return ends if curve.form is Form.PARAMETER else model.law.natural(ends)

        return ConfidenceSet(contains, edge, envelope, EXACT, "F ellipsoid" if target is None else "Working–Hotelling")

    def test(self, names: Sequence[str]) -> Test:
        index, fit = [self.model.slopes.index(name) for name in names], self.fit
        squares = np.sum(np.linalg.solve(triangle(fit.root[index].T).T, fit.coefficients[index]) ** 2)
        if not self.model.spread_free:
            return Test(squares / fit.scale**2, chdtrc(len(names), squares / fit.scale**2), "χ²", EXACT)
        ratio = squares / len(names) / (fit.length**2 / fit.freedom)
        return Test(ratio, fdtrc(len(names), fit.freedom, ratio), "F", EXACT)

    def _rows(self, target: Target) -> Array:
        if target.form is Form.PARAMETER:
            return np.array([[float(name == target.name) for name in self.model.coefficients]])
        return target.points[:, 1:]

    def _pivots(self, covariates: Array, own_noise: float = 0) -> Pivots:
        """Of a row's own scale, which is σ over the root of its weight."""
        row, offset = self.model.split(covariates)
        precision = self.model.precision(covariates) if len(covariates) > len(self.model.coefficients) else 1.0
        width = max(
            np.hypot.reduce(row @ self.fit.root * precision, initial=own_noise),
            1e-12 * abs(offset) / self.fit.scale,
            1e-150,
        )
        scale = self.sigma.mapped(lambda sigma: sigma / precision, True, lambda own: own * precision)
        return Pivots(scale, lambda sigma: laws.normal(offset + row @ self.fit.coefficients, sigma * width))

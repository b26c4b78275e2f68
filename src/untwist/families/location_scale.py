"""Exact populations of a location and a scale, by twisting or by the structural route.

Fraser (1968), The Structure of Inference. Lawless (1978), Technometrics 20, 355–364.
"""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy.special import ndtri_exp

from untwist.arrays import Array, Numbers, Parameters, in_blocks
from untwist.families.affine import Affine
from untwist.families.affine_chart import rough
from untwist.mechanism.likelihood import Chart
from untwist.mechanism.target import Form, Target
from untwist.population.base import Population, Values
from untwist.population.laws import Law, from_scores, point, tabulated
from untwist.population.many import Many
from untwist.population.marginal import CONSERVATIVE, EXACT, Marginal
from untwist.population.pivots import Pivots, by_quadrature, law_of
from untwist.population.problem import Problem
from untwist.population.quadrature import OfMany, Quadrature
from untwist.population.structural_grid import linear_values
from untwist.sample import CENSORED, Sample

TWISTING, STRUCTURAL = "twisting", "structural"
_FEW_ROWS = 25  # up to which one wide look at a density costs less than a search


class LocationScale(Affine):
    """A family supplies the closed forms that it has. Quadrature covers the rest where the noise is log-concave."""

    def twisted(self, sample: Sample) -> Pivots | Marginal | None:
        """In closed form, the laws of the location and the scale, or of whichever one is free."""
        return None

    def structured(self, sample: Sample) -> Pivots:
        anchor, theta = float(rough(self, sample)[0]), dict(self.known)
        y, seen = self.working(sample.low) - anchor, sample.observed
        failures = sample.count(seen)
        parts = [
            (self.standard.logpdf, y[seen], sample.counts[seen]),
            (self.standard.logsf, y[~seen], sample.counts[~seen]),
        ]

        def block(rows: Array) -> Array:
            sigma, v = rows[:, :1], rows[:, 1:]
            terms = sum(term(y / sigma - v, theta) @ counts for term, y, counts in parts if len(y))
            return terms - failures * np.log(sigma[:, 0])

        v, log_scale = self.chart(sample).start
        return by_quadrature(
            lambda sigma, v: in_blocks(block, np.column_stack([sigma, v]), len(y)),
            (v, np.exp(log_scale)),
            anchor,
            failures,
            costly=len(y) > _FEW_ROWS,
        )

    def twisting(self, problem: Problem) -> Population | None:
        laws = self.twisted(problem.sample)
        if isinstance(laws, Marginal):
            (name,), (location, scale) = self.free, self.place(dict(self.known))

            def parameter(role: Array) -> Array:
                return (self.assemble(role, scale) if self.location_free else self.assemble(location, role))[name]

            return Quadrature.single(problem, laws.through(parameter, monotone=True))
        return self._all_censored(problem) if laws is None else self._joint(problem, laws, TWISTING)

    def _all_censored(self, problem: Problem) -> Population | None:
        """If no unit failed, or none was detected, the chance of that bounds a lone location on one side."""
        sample = problem.sample
        one_sided = sample.entry is None and (sample.right_censored.all() or sample.left_censored.all())
        if len(self.free) > 1 or not self.location_free or not one_sided:
            return None
        likelihood, sign = self.likelihood(sample), 1 if sample.right_censored.all() else -1
        law = from_scores(
            lambda x: sign * ndtri_exp(np.minimum(likelihood(x[:, None]), -1e-300)), likelihood.chart.start[0], 1.0
        )
        low, high = (law, point(np.inf)) if sign > 0 else (point(-np.inf), law)
        return self._along(problem, Marginal(low, high, CONSERVATIVE, TWISTING), likelihood.chart)

    def _along(self, problem: Problem, coordinate: Marginal, chart: Chart) -> Population:
        """The population of the one free parameter, from the law of its coordinate in a chart."""

        def parameter(x: Array) -> Array:
            return chart.theta(np.reshape(x, (-1, 1)))[self.free[0]].reshape(np.shape(x))

        return Quadrature.single(problem, coordinate.through(parameter, monotone=True))

    def structural(self, problem: Problem) -> Population | None:
        return None if self.forms or not self.standard.log_concave else self.by_quadrature(problem)

    def by_quadrature(self, problem: Problem) -> Population | None:
        if (sample := problem.sample).design == CENSORED:
            return None
        if len(self.free) == 2:
            return self._joint(problem, self.structured(sample), STRUCTURAL, self._quantiles_in)
        likelihood = self.likelihood(sample)
        law = tabulated(
            *law_of(lambda x: likelihood(x[:, None]), likelihood.start[0], likelihood.chart.basis[0, 0], True)
        )
        return self._along(problem, Marginal.of(law, EXACT, STRUCTURAL), likelihood.chart)

    def exact_law(self, pivots: Pivots, target: Target) -> Law | None:
        """The law of a target that moves with the location and the scale as the data do."""
        standard, theta = self.standard, dict(self.known)
        if self.is_linear(target):
            return self._combination(pivots, target)
        if target.form is Form.PARAMETER:
            role = self.scale if self.scale and target.name == self.scale.name else self.location
            assert role is not None
            law = pivots.scale if role is self.scale else pivots.linear(0.0)
            return law.mapped(
                role.from_role,
                role.from_role(2.0) > role.from_role(1.0),
                lambda x: role.to_role(np.clip(x, *target.range)),
            )
        if target.form is Form.QUANTILE or (target.form is Form.MEAN and not self.logged):
            w = standard.mean(theta) if target.form is Form.MEAN else standard.quantile(target.argument, theta)
            return pivots.linear(float(w)).mapped(self.natural, True, self.working)
        if target.form is Form.NEXT:
            return pivots.predictive(lambda w: np.exp(standard.logcdf(w, theta))).mapped(
                self.natural, True, self.working
            )
        if target.form is Form.STD and not self.logged:
            return pivots.scale.mapped(lambda sigma: sigma * standard.std(theta), True)
        if target.form in (Form.CDF, Form.SF) and np.isfinite(y := float(self.working(target.argument))):
            tail = standard.logcdf if target.form is Form.CDF else standard.logsf
            return pivots.standardised(y).mapped(lambda w: np.exp(tail(w, theta)), target.form is Form.CDF)
        return None

    def is_linear(self, target: Target) -> bool:
        """Whether the target is a linear combination of terms that are each linear in the location and the scale."""
        bent = [role.name for role in (self.location, self.scale) if role and role.to_role is not np.asarray]
        forms = [Form.QUANTILE] if self.logged else [Form.QUANTILE, Form.MEAN, Form.STD]

        def is_straight(term: Target) -> bool:
            if term.form is Form.PARAMETER:
                return term.name not in bent and not target.logged
            return term.form in forms and target.logged == self.logged

        return bool(target.terms) and all(map(is_straight, target.terms))

    def _combination(self, pivots: Pivots, target: Target) -> Law:
        """It is a + b μ + c σ, and three places give those numbers."""
        (forward, back), sigma = target.linear_scale, pivots.scale.ppf(np.array([0.5]))
        mu = pivots.location(sigma).ppf(np.array([0.5]))
        values = forward(target(self.columns(self.assemble(mu + sigma * [0, 1, 0], sigma * [1, 1, 2])))[:, 0])
        b, c = (values[1:] - values[0]) / sigma
        a = values[0] - b * mu[0] - c * sigma[0]
        slope, law = (b, pivots.linear(c / b)) if abs(b) > 1e-7 * abs(c) else (c, pivots.scale)
        return law.mapped(lambda x: back(a + b * mu[0] * (law is pivots.scale) + slope * x), slope > 0)

    def exact_marginal(self, sample: Sample, pivots: Pivots, route: str, target: Target) -> Marginal | None:
        law = self.exact_law(pivots, target)
        return None if law is None else Marginal.of(law, EXACT, route)

    def _quantiles_in(self, many: Many, target: Target, scores: Array) -> Values | None:
        if target.form is not Form.QUANTILE or many.batch.low.shape[1] > _FEW_ROWS or not self.regular:
            return None
        above = linear_values(many.likelihood, float(self.standard.quantile(target.argument, dict(self.known))), scores)
        return Values(self.natural(rough(self, many.batch)[0][:, None] + above)[:, None], EXACT, STRUCTURAL)

    def _joint(self, problem: Problem, pivots: Pivots, route: str, of_many: OfMany | None = None) -> Population:
        def assemble(scale: Numbers, location: Numbers) -> Parameters:
            return self.assemble(location, scale)

        laws = partial(self.exact_marginal, problem.sample, pivots, route)
        return Quadrature(
            problem, Marginal.of(pivots.scale, EXACT, route), assemble, laws, pivots.location, of_many=of_many
        )

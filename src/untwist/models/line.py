"""A location that is linear in its coefficients."""

from __future__ import annotations

import copy
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from untwist.arrays import Array, Parameters, in_blocks, linear, triangle
from untwist.mechanism.likelihood import REACH, Chart
from untwist.mechanism.rows import Rows
from untwist.mechanism.target import Target
from untwist.models.least_squares import LeastSquares, log_nuisance, responses
from untwist.models.linked import Linked, LinkedLikelihood
from untwist.numerics.matrices import product, times
from untwist.numerics.surface import Derivatives
from untwist.sample import Sample
from untwist.sample.collinearity import check_independent

_STEP = 3e-4  # in units of the noise: second differences then lose as much to rounding as to truncation


class Line(Linked):
    def location(self, theta: Parameters, covariates: Array) -> Array:
        return linear(theta, self.coefficients, covariates[..., : len(self.coefficients)])

    def split(self, covariates: Array) -> tuple[Array, Array]:
        """The columns of the free coefficients, and what the known ones add to the location."""
        covariates = covariates[..., : len(self.coefficients)]
        free = [name not in self.known for name in self.coefficients]
        offset = covariates @ [self.known.get(name, 0.0) for name in self.coefficients]
        return covariates if all(free) else covariates[..., free], offset

    def likelihood(self, sample: Sample) -> LinkedLikelihood:
        return _LineLikelihood(self, sample)

    def least_squares(self, sample: Sample) -> LeastSquares:
        assert sample.covariates is not None
        (y, weights), (columns, offset) = responses(self, sample), self.split(sample.covariates)
        # One factorisation of the tall matrix leaves a small problem with the same solution.
        root = np.sqrt(weights) * self.precision(sample.covariates)
        small = triangle(root[:, None] * np.column_stack([columns, y - offset]))[: len(self.slopes)]
        check_independent(factor := small[:, :-1], self.slopes, "Take it out.")
        coefficients = np.linalg.solve(factor, small[:, -1])
        return LeastSquares(self, sample, coefficients, offset + columns @ coefficients, columns, factor)

    def monotone(self, target: Target) -> bool:
        return not self.slopes and self.pivotal(target)

    def pivotal(self, target: Target) -> bool:
        return self.law.pivotal(target)


class _LineLikelihood(LinkedLikelihood):
    """Coefficients are charted as standard errors from least squares, so that units and offsets don't matter."""

    model: Line

    def __init__(self, model: Line, sample: Sample) -> None:
        fit = self.fit = model.least_squares(sample)
        size, spreads = len(fit.coefficients), int(model.spread_free)

        def theta(points: Array) -> Parameters:
            sigma = np.exp(points[:, size:]) if spreads else fit.scale
            return model.assemble(fit.coefficients + sigma * points[:, :size] @ fit.root.T, points[:, size:])

        def log_jacobian(points: Array) -> Array:
            return size * points[:, size:].sum(axis=1)

        unit = np.r_[np.full(size, np.sqrt(len(sample.low))), np.ones(spreads)]  # as much as moves each row by σ
        start, basis = np.r_[np.zeros(size), [np.log(fit.scale)] * spreads], np.diag(unit / np.sqrt(len(sample.low)))
        super().__init__(
            model, sample, Chart(theta, start, basis, log_jacobian, partial(log_nuisance, model), REACH * unit)
        )

    def derivatives(self, points: Array, basis: Array, step: Array, which: Array) -> Derivatives:
        """Each row depends on its own location and the scale alone, so the cost needn't grow with the coefficients."""
        size, slopes = points.shape[1], len(self.fit.coefficients)
        log_scale = points[:, slopes:] if size > slopes else np.full((len(points), 1), np.log(self.fit.scale))

        def block(problems: Array) -> Array:
            coordinates, s, samples = points[problems, :slopes], log_scale[problems], which[problems]
            return sum(each.moments(coordinates, s, samples) for each in self._residuals)  # type: ignore[return-value]

        moments = in_blocks(block, np.arange(len(points)), 2 * self._cost)
        gradient, hessian, across = (
            moments[:, 1 : size + 1, 0],
            moments[:, 1 : size + 1, 1 : size + 1],
            basis.swapaxes(1, 2),
        )
        return moments[:, 0, 0], times(across, gradient), product(across, hessian, basis)

    @cached_property
    def _residuals(self) -> list[_Residuals]:
        return [_Residuals(self.model, self.fit, group) for group in self.groups]


class _Residuals:
    """Rows on the working scale, less their least-squares fit, so that they keep their digits however large."""

    def __init__(self, model: Line, fit: LeastSquares, group: Rows) -> None:
        assert group.covariates is not None
        (columns, offset), law = model.split(group.covariates), copy.copy(model.law)
        fitted, precision = offset + columns @ fit.coefficients, model.precision(group.covariates)
        self.directions = np.asfortranarray(columns @ fit.root * np.reshape(precision, (-1, 1)))
        low, high, entry = (
            None if end is None else (law.working(end) - fitted) * precision
            for end in (group.low, group.high, group.entry)
        )
        change_of_variable = (group.used(law.working(group.low)) if law.logged else 0) - np.log(precision)
        self.constant = (np.where(group.kind == "observed", change_of_variable, 0) * group.counts).sum(axis=-1)
        self.law, law.logged = law, False
        self.rows = replace(group, law=law, condition=lambda theta, _: theta, low=low, high=high, entry=entry)  # type: ignore[arg-type]

    def moments(self, coordinates: Array, s: Array, samples: Array) -> Array:
        """The log-likelihood, with its gradient below it and its Hessian beside that. A location is fitted + v·eˢ."""
        rows, directions, v = self.rows.of_samples(samples), self.directions, coordinates @ self.directions.T

        def at(dv: float, ds: float) -> Array:
            sigma = np.exp(s + ds)
            return rows.used(rows.terms(self.law.assemble(sigma * v + sigma * dv, sigma))).reshape(v.shape)

        def differences(dv: float, ds: float) -> tuple[Array, Array]:
            up, down = at(dv, ds) - centre, at(-dv, -ds) - centre
            return (up - down) * (counts / (2 * _STEP)), (up + down) * (counts / _STEP**2)

        centre, counts = at(0, 0), rows.counts
        by_v, vv = differences(_STEP, 0)
        if rows.entry is None and rows.kind != "interval_censored":  # the term depends on end/σ − v alone
            end = rows.high if rows.kind == "left_censored" else rows.low
            end = np.where(np.isfinite(end), end, 0) * np.exp(-s)
            by_s, vs = end * by_v - counts * (rows.kind == "observed"), end * vv
            ss = end * (vs - by_v)
        else:
            by_s, ss = differences(0, _STEP)
            vs = (differences(_STEP, _STEP)[1] - vv - ss) / 2
        moments = np.zeros((len(v), directions.shape[1] + 2, directions.shape[1] + 2))
        moments[:, 0, 0] = (centre * counts).sum(axis=1) - (
            self.constant[samples] if counts.ndim > 1 else self.constant
        )
        moments[:, 1:-1, 0], moments[:, -1, 0] = by_v @ directions, by_s.sum(axis=1)
        moments[:, 1:-1, 1:-1], moments[:, -1, -1] = (vv[:, None] * directions.T) @ directions, ss.sum(axis=1)
        moments[:, 1:-1, -1] = moments[:, -1, 1:-1] = vs @ directions
        return moments

"""The likelihood of a regression, charted round its least-squares fit."""

from __future__ import annotations

import copy

import numpy as np

from untwist.arrays import Array, Parameters, triangle
from untwist.errors import DataError
from untwist.numerics.surface import Derivatives
from untwist.population.likelihood import Chart, Likelihood, Rows
from untwist.sample import Sample
from untwist.verbs.regression.model import Regression


class LeastSquares:
    """The ordinary fit, taking every censored value as if seen: exact for normal noise, and otherwise a start."""

    def __init__(self, model: Regression, sample: Sample) -> None:
        y = model.response.middles(sample)
        weights = np.where(np.isfinite(y), np.where(sample.observed, sample.counts, 1), 0)
        y, size = np.where(weights > 0, y, 0), len(model.predictor.names)
        self.freedom = int(weights.sum()) - size
        self.coefficients, slopes = model.predictor.least_squares(y, weights, model.covariates)
        self.fitted = model.predictor(model.coefficients(self.coefficients[None]), model.covariates)[0]
        self.length = float(np.hypot.reduce(np.sqrt(weights) * (y - self.fitted), initial=0))
        # Its columns are independent standard errors of the coefficients, for a scale of 1.
        self.root = np.linalg.inv(triangle(np.sqrt(weights)[:, None] * slopes))
        self.directions = slopes @ self.root
        if model.spread and self.length <= 1e-13 * np.abs(y).max() * np.sqrt(len(y)):
            raise DataError("The fit passes through every point, so the spread can't be estimated. Add observations.")


class RegressionLikelihood(Likelihood):
    """Coefficients are charted as standard errors from least squares, so that units and offsets don't matter."""

    def __init__(self, model: Regression, sample: Sample, fit: LeastSquares) -> None:
        size, response = len(fit.coefficients), model.response

        def theta(points: Array) -> Parameters:
            sigma = np.exp(points[:, size:]) if model.spread else 1.0
            values = model.coefficients(fit.coefficients + sigma * points[:, :size] @ fit.root.T)
            return values | {name: value for name, value in response.assemble(0, sigma).items() if name == model.spread}

        def log_jacobian(points: Array) -> Array:
            return size * points[:, size:].sum(axis=1)

        spread = [np.log(fit.length / np.sqrt(fit.freedom + size))] if model.spread else []
        widths = np.r_[np.ones(size), [1 / np.sqrt(len(sample.low))] * len(spread)]
        super().__init__(model, sample, Chart(theta, np.r_[np.zeros(size), spread], widths, log_jacobian), regular=True)
        self.model, self.fit = model, fit

    def derivatives(self, points: Array, basis: Array, step: float, which: Array) -> Derivatives:
        """Each row depends on its own location and the scale alone, so the cost needn't grow with the coefficients."""
        if not (self.model.predictor.linear and self.model.spread):
            return super().derivatives(points, basis, step, which)
        count, size = points.shape
        value, slope, bend = np.zeros(count), np.zeros((count, size)), np.zeros((count, size, size))
        for group in self.groups:
            directions, rows = self.fit.directions[group.index], len(group.index)
            parts = self._row_derivatives(group, points[:, :-1] @ directions.T, points[:, -1:]) * group.counts
            value += parts[0].sum(axis=1)
            slope += np.column_stack([parts[1] @ directions, parts[2].sum(axis=1)])
            bend[:, :-1, :-1] += (parts[3].reshape(count, 1, rows) * directions.T) @ directions
            bend[:, :-1, -1] += parts[4] @ directions
            bend[:, -1, -1] += parts[5].sum(axis=1)
        bend[:, -1, :-1] = bend[:, :-1, -1]
        return value, (slope[:, None] @ basis)[:, 0], basis.swapaxes(1, 2) @ bend @ basis

    def _row_derivatives(self, group: Rows, v: Array, s: Array) -> Array:
        """The terms, and their derivatives in v, s, vv, vs and ss, where the location is the fitted one + v·eˢ."""
        response, fitted, h = copy.copy(self.model.response), self.fit.fitted[group.index], 3e-4
        # Residuals keep their digits however large the responses are.
        low, high = response.working(group.low), response.working(group.high)
        entry = None if group.entry is None else response.working(group.entry) - fitted
        change_of_variable = low if response.logged and group.kind == "observed" else 0
        rows = Rows(response, group.kind, low - fitted, high - fitted, entry, group.counts)
        response.logged = False

        def at(dv: float, ds: float) -> Array:
            sigma = np.exp(s + ds)
            return rows.terms(response.assemble(sigma * (v + dv), sigma))

        centre = at(0, 0)
        ups, downs = ([at(step, 0), at(0, step), at(step, step)] for step in (h, -h))
        slopes = [(up - down) / (2 * h) for up, down in zip(ups[:2], downs[:2], strict=True)]
        vv, ss, diagonal = (((up - centre) + (down - centre)) / h**2 for up, down in zip(ups, downs, strict=True))
        return np.array([centre - change_of_variable, *slopes, vv, (diagonal - vv - ss) / 2, ss])

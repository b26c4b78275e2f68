"""The likelihood of rows whose parameters are linear predictors.

A row depends on at most three numbers, so it is differenced in those, and the chain rule does the rest.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from untwist.arrays import Array, Parameters, finite_or_zero, in_blocks, triangle
from untwist.errors import DataError
from untwist.limits.profile import value_at
from untwist.mechanism.likelihood import Chart, Likelihood, Shape
from untwist.mechanism.rows import Rows, SampleLikelihood
from untwist.mechanism.target import Target
from untwist.models.least_squares import check_spread, responses
from untwist.numerics.matrices import largest, product, times
from untwist.numerics.surface import Derivatives, differences, stencil
from untwist.sample import Sample
from untwist.sample.collinearity import check_independent

if TYPE_CHECKING:
    from untwist.models.predictor import PredictorModel

_STEP = 3e-4  # in a predictor's units: second differences then lose as much to rounding as to truncation
_NO_INFORMATION = 1e-3  # in a direction, in units in which each ordinary row has about 0.1
_PUSH = 5  # times as far again along a runaway, after which its rows are certain to every digit


@dataclass(frozen=True)
class Predictor:
    """One parameter of the law, on its unconstrained scale. Its coefficients are `origin + axes @ point`."""

    origin: Array
    axes: Array
    columns: slice | None  # of the covariates, or None if it is the same in every row

    def design(self, covariates: Array) -> Array:
        return np.ones((len(covariates), 1)) if self.columns is None else covariates[:, self.columns]


def solved(columns: Array, values: Array, root: Array, names: Sequence[str]) -> tuple[Array, Array]:
    """Least squares with the roots of these weights: the coefficients, and the triangle of the weighted columns."""
    # One factorisation of the tall matrix leaves a small problem with the same solution.
    small = triangle(root[:, None] * np.column_stack([columns, values]))[: len(names)]
    if len(small) < len(names):
        raise DataError(f"There are too few rows: {len(root)} for {len(names)} coefficients. Use fewer terms.")
    check_independent(small[:, :-1], names, "Take it out.")
    return np.linalg.solve(small[:, :-1], small[:, -1]), small[:, :-1]


def rough_fit(model: PredictorModel, sample: Sample) -> tuple[dict[str, Predictor], float]:
    """By least squares, with the spread that it leaves. A unit of each axis moves a typical row by its own unit."""
    assert sample.covariates is not None
    law, (wanted, weights) = model.law, responses(model, sample)
    root, spread, guess = np.sqrt(weights / weights.sum()), 1.0, law.guess(1.0)
    found: dict[str, Predictor] = {}
    for name, span in law.parameters.items():
        names, columns = model.predictors.get(name, ([name], None))
        design = Predictor(root, root, columns).design(sample.covariates)
        free, known = np.array([each not in model.known for each in names]), [model.known.get(n, 0) for n in names]
        origin = np.array(known if columns or free[0] else [span.to_unconstrained(known[0])], dtype=float)
        if found:
            wanted = np.full(len(root), span.to_unconstrained(guess[name]))
        coefficients, factor = solved(
            design[:, free], wanted - design @ origin, root, np.compress(free, names).tolist()
        )
        origin[free] += coefficients
        axes = np.eye(len(names))[:, free] @ np.linalg.inv(factor)
        if not found:
            spread = float(np.hypot.reduce(root * (wanted - design @ origin), initial=0))
            if model.spread_free and not law.discrete:
                check_spread(spread, np.abs(wanted).max())
            guess = law.guess(spread) | {key: model.known[key] for key in law.parameters if key in model.known}
            axes = axes * law.unit(guess)
        found[name] = Predictor(origin, axes, columns)
    return found, spread * np.sqrt(weights.sum() / max(weights.sum() - len(model.slopes), 1))


class PredictorLikelihood(SampleLikelihood):
    model: PredictorModel

    def __init__(self, model: PredictorModel, sample: Sample, predictors: dict[str, Predictor]) -> None:
        assert sample.covariates is not None
        self.predictors, first, units = predictors, next(iter(predictors.values())), responses(model, sample)[1].sum()
        size = first.axes.shape[1]
        chart = Chart(self._theta, np.zeros(size), np.eye(size) / np.sqrt(units), self._log_prior, is_linear=True)
        super().__init__(model, sample, chart, model.law.regular)
        # A covariate far from 0, or a response, makes terms that are far larger than what is left of them.
        terms = np.abs(first.design(sample.covariates)).max(axis=0) @ (np.abs(first.origin) + largest(first.axes))
        unit = np.min(model.law.unit(model.condition(self._theta(chart.start[None]), sample.covariates[:1])))
        self.cancellation = terms / unit * np.sqrt(units)
        self._row_step = max(_STEP, (2e-16 * terms / unit) ** 0.25)

    @classmethod
    def of_model(cls, model: PredictorModel, sample: Sample) -> Self:
        """Each predictor has its own axes of the chart."""
        own = rough_fit(model, sample)[0]
        sizes = [each.axes.shape[1] for each in own.values()]
        places = np.split(np.eye(sum(sizes)), np.cumsum(sizes)[:-1])
        pairs = zip(own.items(), places, strict=True)
        return cls(model, sample, {name: replace(each, axes=each.axes @ place) for (name, each), place in pairs})

    def _theta(self, points: Array) -> Parameters:
        theta: Parameters = {}
        predictors = self.model.predictors
        for name, each in self.predictors.items():
            values = each.origin + points @ each.axes.T
            if name in predictors:
                theta |= dict(zip(predictors[name][0], values.T[:, :, None], strict=True))
            else:
                theta[name] = self.model.law.parameters[name].from_unconstrained(values)
        return theta

    def _log_prior(self, points: Array) -> Array:
        own = self.model.condition(self._theta(points), self.sample.covariates[:: len(self.sample.low) // 20 + 1])  # type: ignore[index]
        return self.model.law.log_prior(own).mean(axis=1)

    def derivatives(self, points: Array, basis: Array, step: Array, which: Array) -> Derivatives:
        size = points.shape[1]

        def block(problems: Array) -> Array:
            moments = np.zeros((len(problems), size + 1, size + 1))
            for group, (offsets, slopes) in zip(self.groups, self._linear, strict=True):
                rows = replace(group.of_samples(which[problems]), condition=self.model.sized)  # type: ignore[arg-type]
                etas = [offset + points[problems] @ slope.T for offset, slope in zip(offsets, slopes, strict=True)]
                value, first, second = (each * rows.counts for each in self.of_rows(rows, etas))
                moments[:, 0, 0] += value.sum(axis=1)
                for k, slope in enumerate(slopes):
                    moments[:, 1:, 0] += first[k] @ slope
                    weighted = sum(second[k, j][:, None] * other.T for j, other in enumerate(slopes))
                    moments[:, 1:, 1:] += weighted @ slope
            return moments

        moments = in_blocks(block, np.arange(len(points)), self.cost * (size // 8 + len(self.predictors)))
        across = basis.swapaxes(1, 2)
        return moments[:, 0, 0], times(across, moments[:, 1:, 0]), product(across, moments[:, 1:, 1:], basis)

    def of_rows(self, rows: Rows, etas: list[Array]) -> Derivatives:
        """Each row's term, with its first and second derivatives in the predictors on leading axes."""
        shape, size = etas[0].shape, len(etas)
        steps = np.full((size, *shape), self._row_step)
        steps[0] *= self.model.law.unit(self._linked(etas))
        moved = (self._linked(list(etas + steps * offset[:, None, None])) for offset in stencil(size)[0])
        value, first, second = differences(np.array([rows.used(rows.terms(each)).reshape(shape) for each in moved]))
        return value, first / steps, second / (steps * steps[:, None])

    def _linked(self, etas: list[Array]) -> Parameters:
        spans = self.model.law.parameters.items()
        return {name: span.from_unconstrained(eta) for (name, span), eta in zip(spans, etas, strict=True)}

    @cached_property
    def _linear(self) -> list[tuple[list[Array], list[Array]]]:
        """For each group of rows: the predictors at the chart's origin, and their slopes along its axes."""
        found = []
        for group in self.groups:
            assert group.covariates is not None
            designs = [(each.design(group.covariates), each) for each in self.predictors.values()]
            found.append(([x @ each.origin for x, each in designs], [x @ each.axes for x, each in designs]))
        return found

    def without_runaways(self, target: Target) -> Likelihood | None:
        if self._limiting is None:
            return None
        top, idle, rest = self._limiting
        values = value_at(self, target, top + np.vstack([np.zeros(len(top)), idle.T, np.eye(len(top))]))
        changes = np.abs(values[1:] - values[0])
        return rest if changes[: idle.shape[1]].max() < 1e-6 * changes.max() else None

    @cached_property
    def _limiting(self) -> tuple[Array, Array, Likelihood] | None:
        """Where some rows are certain at the top: a point further out, the idle directions, and what is left."""
        if not self.certain_fall(self.start[None]).any():
            return None
        top = self.peak.points[0]
        idle = self._split(top)[0]
        top = top + _PUSH * idle @ (top @ idle)
        idle, rest = self._split(top)
        if not (idle.size and rest.size and self(top[None])[0] > self.peak.heights[0] - 0.01):
            return None
        parts = {
            name: Predictor(x.origin + x.axes @ top, x.axes @ rest, x.columns) for name, x in self.predictors.items()
        }
        left = type(self)(self.model, self.sample, parts)
        return (top, idle, left) if left.shape >= Shape.ROUNDED else None

    def _split(self, point: Array) -> tuple[Array, Array]:
        """The directions of the first predictor in which there is no information, and all the others."""
        size, own = len(point), len(self.model.slopes)
        hessian = self.derivatives(point[None], np.eye(size)[None], np.ones(1), np.zeros(1, int))[2][0]
        sizes, directions = np.ones(size), np.eye(size)
        sizes[:own], directions[:own, :own] = np.linalg.eigh(-finite_or_zero(hessian[:own, :own]))
        return directions[:, sizes < _NO_INFORMATION], directions[:, sizes >= _NO_INFORMATION]


class CanonicalLikelihood(PredictorLikelihood):
    """Of counts whose predictor is the canonical parameter, so that it has closed forms."""

    def of_rows(self, rows: Rows, etas: list[Array]) -> Derivatives:
        theta, law, shape = rows.given(self._linked(etas)), rows.law, etas[0].shape
        value, excess, variance = law.logpdf(rows.low, theta), rows.low - law.mean(theta), law.std(theta) ** 2
        return value.reshape(shape), excess.reshape(1, *shape), -variance.reshape(1, 1, *shape)

    @cached_property
    def canonical_parameter(self) -> Callable[[Array, Array], Array]:
        return lambda points, _: points

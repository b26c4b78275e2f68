"""The population of a model with random factors, from one χ² equation for each stratum."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import chdtrc, chdtri, fdtrc, fdtri, ndtr, ndtri, stdtr, stdtrit

from untwist.arrays import Array, Parameters
from untwist.errors import DataError
from untwist.families.location_scale import TWISTING
from untwist.families.recorded import allow_for_rounding
from untwist.limits.mean_squares import combination
from untwist.limits.recovered import SCORES, recovered
from untwist.mechanism import UNIT
from untwist.mechanism.target import Form, Target
from untwist.models.least_squares import is_location
from untwist.numerics.polynomials import cubic
from untwist.population.base import Population, Test
from untwist.population.laws import REACH, Law, from_scores, outermost, point, score_of
from untwist.population.marginal import APPROXIMATE, EXACT, Marginal
from untwist.population.problem import Problem
from untwist.population.settings import Stream

if TYPE_CHECKING:
    from untwist.models.mixed import Mixed

_MIXTURE = "generalised pivot"
_DRAWS_A_NODE, _FEWEST_NODES = 5, 400  # they are stratified, and each carries a whole normal law
_WIDER = 1.4  # than the noise's own law the nodes are spread, so that they reach into its tails
_TABLED = np.linspace(-REACH, REACH, 41)
_MOST_PARTS = 6  # of a sum that is held above every smaller sum of them. More are held above each alone
_FAR_BELOW = 0.4  # the share by which a mean square may fall short of what it would be with no variance of its own
_ROUNDING, _SAME = 1e-9, 1e-7  # relatively: what is 0, and two loadings that are equal


@dataclass(frozen=True)
class Mixture:
    """A location that is normal about its estimate, with an error and a scale that vary from node to node."""

    scale: Law
    estimate: float
    errors: Array
    scales: Array
    weights: Array

    def linear(self, w: float) -> Law:
        start, step = self.estimate + w * np.median(self.scales), np.median(self.errors) + abs(w) * self._spread
        return from_scores(lambda y: self._score(y[:, None] - w * self.scales, self.errors), start, step)

    def standardised(self, y: float) -> Law:
        usual = np.median(self.scales) or np.median(self.errors)
        start = (y - self.estimate) / usual
        step = (np.median(self.errors) + abs(start) * self._spread) / usual
        return from_scores(lambda w: -self._score(y - w[:, None] * self.scales, self.errors), start, step)

    def predictive(self, _: object) -> Law:
        spreads = np.hypot(self.errors, self.scales)
        return from_scores(lambda y: self._score(y[:, None], spreads), self.estimate, float(np.median(spreads)))

    @property
    def _spread(self) -> float:
        return float(np.ptp(np.quantile(self.scales, [0.3, 0.7])))

    def _score(self, y: Array, spreads: Array) -> Array:
        return score_of(ndtr((y - self.estimate) / spreads) @ self.weights)


class Components(Population):
    route, round_trips, likelihood = TWISTING, None, None
    model: Mixed

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.strata, self.known, values = (
            self.model.strata,
            self.model.known_variances,
            self.model.working(problem.sample),
        )
        fixed, self.contrasts, residuals = (each[0] for each in self.strata.split(values[None]))
        self.squares, self.free = float(residuals @ residuals), np.flatnonzero(np.isnan(self.known))
        if np.isnan(self.known[-1]) and np.sqrt(self.squares / len(values)) <= 1e-12 * np.abs(values).max():
            raise DataError("The replicates are all equal, so their spread can't be estimated. Record more digits.")
        self.middle = np.maximum(self._at(np.zeros((1, len(self.known))))[0], 0)
        spread = np.sqrt(self.middle[-1])
        self.gauge = None  # the rounding, if it is coarse enough to matter
        if np.isnan(self.known[-1]):
            self.gauge = allow_for_rounding(self.model.law, problem.sample, lambda _: spread).gauge
        self.beta, self.covariances, self.borrowed = self.strata.estimator(fixed, self.contrasts, self.middle)

    @property
    def notes(self) -> list[str]:
        highest = self._at(np.diag(np.full(len(self.known), 2.0))).diagonal()
        coarse = (
            f"The values seem {self.gauge}, and random factors can't yet take them as intervals. So the variances are "
            "those of the recorded values, and no limit is exact."
        )
        return [coarse] * (self.gauge is not None) + [
            f"The variation due to {name} is less than chance alone would give, so its upper limits are very "
            "low. Check that the values are independent."
            for name, most in zip(self.model.factors, highest, strict=False)
            if most < 0
        ]

    @cached_property
    def centre(self) -> Parameters:
        """A variance of 0 is raised a little, so that it lies in its range."""
        floor = 1e-12 * (self.middle[:-1].sum() + self.middle[-1] / self.strata.precision.max() ** 2)
        return self._theta(
            np.r_[self.beta, np.where(np.isnan(self.known), np.maximum(self.middle, floor), self.known)][None]
        )

    def draw(self) -> Parameters:
        rng, count = self.settings.rng(Stream.POPULATION), self.settings.n_draws
        variances = np.maximum(self._tabled(rng.normal(size=(count, len(self.known)))), 0)
        sizes, axes = np.linalg.eigh(self.covariances)
        noise = rng.normal(size=(len(sizes), count, len(self.beta))) * np.sqrt(sizes.clip(min=0))[:, None]
        errors = (noise @ axes.swapaxes(1, 2) * np.sqrt(variances.T)[..., None]).sum(axis=0)
        return self._theta(np.hstack([self.beta - errors, variances]))

    def law(self, target: Target) -> Marginal | None:
        law = self._law(target)
        return replace(law, guarantee=APPROXIMATE) if law and self.gauge else law

    def _law(self, target: Target) -> Marginal | None:
        model, components = self.model, list(self.model.components.values())
        if target.form is Form.VARIANCE:
            return self._variance(target.points[0])
        if target.form is Form.SHARE:
            return self._share(target.points[0])
        if target.form is Form.PARAMETER and target.name in components:
            return self._variance(np.eye(len(self.known))[components.index(target.name)]).mapped(
                np.sqrt, True, np.square
            )
        if target.form is Form.PARAMETER:
            return self._location(*self._split(1.0 * np.equal(model.coefficients, target.name)))
        locations = [term.name in model.coefficients or is_location(model, term) for term in target.terms]
        if model.law.is_linear(target) and all(locations):
            return self._combination(target)
        if target.uses is not None and len(target.uses) == 1:
            return None
        covariates, logged = target.points[0, 1:], model.law.logged
        if (target.form is Form.QUANTILE and target.argument == 0.5) or (target.form is Form.MEAN and not logged):
            return self._location(*self._split(covariates)).mapped(model.law.natural, True, model.law.working)
        if target.form is Form.STD and not logged:
            return self._variance(model.in_a_new_value(covariates)).mapped(np.sqrt, True, np.square)
        if target.form in (Form.QUANTILE, Form.CDF, Form.SF, Form.NEXT):
            law = model.law.exact_law(self._mixture(*self._split(covariates), model.in_a_new_value(covariates)), target)  # type: ignore[arg-type]
            if law is not None:
                return Marginal(law, law, APPROXIMATE, _MIXTURE, self.settings.n_draws)
        return self._function(target)

    def test(self, names: Sequence[str], ignored: Sequence[str]) -> Test | None:
        if len(names) == 1 and not ignored:
            return None
        rows, others = (self.strata.to_coefficients[[*map(self.model.slopes.index, each)]] for each in (names, ignored))
        linked = others @ np.tensordot(self.middle, self.covariances, 1)
        rows = rows - rows @ linked.T @ np.linalg.solve(others @ linked.T, others)  # what is independent of the others
        beta, covariances = rows @ self.beta, rows @ self.covariances @ rows.T
        mixed = np.vstack([rows, np.sin(np.arange(1, len(rows) + 1)) @ rows])
        if len(strata := {self._stratum(row) for row in mixed}) == 1 and (k := strata.pop()) is not None:
            ratio = beta @ np.linalg.solve(np.tensordot(self._mean_squares, covariances, 1), beta) / len(names)
            return Test(ratio, fdtrc(len(names), self.strata.freedom[k], ratio), "F", EXACT)
        variances, weights = self._nodes
        squares = np.linalg.solve(np.tensordot(np.maximum(variances, 0), covariances, 1), beta) @ beta
        return Test(None, weights @ chdtrc(len(names), squares), _MIXTURE, APPROXIMATE)

    def _at(self, scores: Array) -> Array:
        """The variances, which may be negative, for rows of normal scores that each raise one."""
        return self._solved(chdtri(np.maximum(self.strata.freedom, 1), ndtr(scores)))

    def _tabled(self, scores: Array) -> Array:
        """The same for thousands of rows."""
        table = np.log(chdtri(np.maximum(self.strata.freedom, 1)[:, None], ndtr(_TABLED)))
        logs = cubic(scores.T.clip(-REACH, REACH), np.broadcast_to(_TABLED, table.shape), table[..., None])
        return self._solved(np.exp(logs[..., 0].T))

    def _solved(self, chi: Array) -> Array:
        return self.strata.solve(self.contrasts, self.squares, chi, self.known)

    def _theta(self, points: Array) -> Parameters:
        coordinates, variances = np.hsplit(points, [len(self.beta)])
        values = np.hstack([coordinates @ self.strata.to_coefficients.T, np.sqrt(np.maximum(variances, 0))])
        named = zip([*self.model.slopes, *self.model.components.values()], values.T, strict=False)
        return self.model.columns(dict(named))

    @cached_property
    def _mean_squares(self) -> Array:
        """The estimates of the analysis of variance."""
        return self._solved(self.strata.freedom[None] * 1.0)[0]

    @cached_property
    def _moves(self) -> Array:
        """From those estimates to the limits of each stratum."""
        chi = np.tile(self.strata.freedom * 1.0, (len(SCORES), len(self.free), 2, 1))
        for axis, k in enumerate(self.free):
            chi[:, axis, :, k] = chdtri(self.strata.freedom[k], ndtr(np.outer(SCORES, [-1, 1])))
        return self._solved(chi.reshape(-1, len(self.known))).reshape(chi.shape) - self._mean_squares

    def _variance(self, chosen: Array) -> Marginal:
        """A sum is estimated as a whole, which a part that seems negative could pull below another part."""
        involved = np.flatnonzero(chosen * np.isnan(self.known))
        sizes = range(len(involved)) if len(involved) <= _MOST_PARTS else (0, len(involved) - 1)
        omitted = (list(each) for size in sizes for each in combinations(involved, size))
        laws = [self._sum(chosen * ~np.isin(np.arange(len(chosen)), each)) for each in omitted]
        if len(laws) < 2:
            return self._sum(chosen)
        low, high = outermost([law.low for law in laws], 1), outermost([law.high for law in laws], 1)
        return replace(laws[0], low=low, high=high, centre=lambda: float(low.ppf(np.array(0.5))))

    def _of_mean_squares(self, chosen: Array) -> Marginal:
        freedom, estimate = self.strata.freedom, self._mean_squares @ chosen
        terms = self._solved(freedom / (1 + np.eye(len(chosen)))) @ chosen - estimate  # each mean square doubled
        used = np.abs(terms) > _ROUNDING * np.abs(terms).max()
        terms, freedom, offset = terms[used], freedom[used], estimate - terms[used].sum()
        law, gain = combination(terms, freedom, offset), terms.clip(min=0).sum()
        if estimate >= -_FAR_BELOW * (gain - estimate) or not gain:
            return law
        # So that the limits never close up on 0, the upper one is at least that of an estimate not so far below it.
        raised = np.where(terms > 0, terms * (1 - _FAR_BELOW) * (gain - estimate) / gain, terms)
        return replace(law, high=combination(raised, freedom, offset).high, centre=law.median)

    def _sum(self, chosen: Array) -> Marginal:
        involved = np.flatnonzero(chosen * np.isnan(self.known))
        rest, first = np.nansum(chosen * self.known), involved.min(initial=len(chosen))
        if not involved.size:
            return Marginal.of(point(rest), EXACT, TWISTING)
        if (self.free > first).any():
            return self._of_mean_squares(chosen)

        def variance(p: Array) -> Array:
            scores = np.outer(ndtri(p), np.arange(len(chosen)) == first)
            return (rest + chosen[first] * np.maximum(self._at(scores)[:, first], 0)).reshape(np.shape(p))

        exact = first == len(chosen) - 1 or len(chosen) == 2
        return Marginal.of(_by_quantiles(variance), EXACT if exact else APPROXIMATE, TWISTING)

    def _share(self, chosen: Array) -> Marginal:
        if len(chosen) > 2 or len(self.free) < 2 or chosen.all():
            centre = self._mean_squares.clip(min=0)
            return recovered(lambda x: x.clip(min=0) @ chosen / x.clip(min=0).sum(axis=1), centre, self._moves, UNIT)
        between, within = self.strata.freedom

        def share(p: Array) -> Array:
            """With a residual variance of 1, the equation gives the ratio of the two, and its χ² is an F."""
            chi, contrasts = (
                between / fdtri(within, between, np.ravel(p)),
                self.contrasts / np.sqrt(self.squares / within),
            )
            ratio = self.strata.solve(contrasts, 0, np.c_[chi, chi], np.array([np.nan, 1]))[:, 0]
            return 1 - 1 / (1 + np.maximum(ratio, 0).reshape(np.shape(p)))

        law = Marginal.of(_by_quantiles(share), EXACT, TWISTING)
        return law if chosen[0] else law.mapped(lambda each: 1 - each, False, lambda each: 1 - each)

    def _split(self, covariates: Array) -> tuple[Array, float]:
        """The weights of the free coefficients' coordinates, and the estimate of the location."""
        columns, offset = self.model.split(covariates)
        return (row := columns @ self.strata.to_coefficients), row @ self.beta + offset

    def _stratum(self, row: Array) -> int | None:
        """That whose mean square is all that this estimate's variance depends on, so that Student's law is exact."""
        variance, last = self.covariances @ row @ row, len(self.known) - 1
        if self.gauge or len(self.free) <= last or np.sum((row @ self.borrowed) ** 2) > _ROUNDING * variance[-1]:
            return None
        if np.abs(row @ self._overlap).max() > _ROUNDING * np.sqrt(variance[-1]):
            return None
        loadings, largest = (
            [*self.strata.loadings, np.eye(last + 1)[[last]]],
            np.vstack(self.strata.loadings).max(axis=0),
        )
        gaps = (np.abs(each - variance / variance[-1]) / largest for each in loadings)
        return next((k for k, each in enumerate(gaps) if each.max() < _SAME), None)

    @cached_property
    def _overlap(self) -> Array:
        """How far each factor ties the fixed effects to the contrasts. In a balanced design it doesn't."""
        strata = self.strata
        products = np.hstack([strata.along[:, own] @ strata.across[:, own].T for own in strata.levels])
        return products / np.vstack(strata.loadings)[:, :-1].max()

    def _combination(self, target: Target) -> Marginal:
        """Of locations, whose weights are its changes along the axes."""
        (forward, back), size, step = target.linear_scale, len(self.beta), np.sqrt(self.middle.sum())
        points = np.r_[self.beta, self.middle] + step * np.eye(size + 1, size + len(self.middle), -1)
        values = forward(target(self._theta(points))[:, 0])
        return self._location((values[1:] - values[0]) / step, values[0]).mapped(back, True, forward)

    def _location(self, row: Array, estimate: float) -> Marginal:
        if not row.any():
            return Marginal.of(point(estimate), EXACT, TWISTING)
        if (k := self._stratum(row)) is None:
            law = self._mixture(row, estimate, None).linear(0)
            return Marginal(law, law, APPROXIMATE, _MIXTURE, self.settings.n_draws)
        error, freedom = np.sqrt(max(self.covariances @ row @ row @ self._mean_squares, 1e-300)), self.strata.freedom[k]
        law = Law(lambda x: stdtr(freedom, (x - estimate) / error), lambda p: estimate + error * stdtrit(freedom, p))
        return Marginal.of(law, EXACT, TWISTING)

    @cached_property
    def _nodes(self) -> tuple[Array, Array]:
        """Variances, and their weights, on a Latin hypercube."""
        rng, count = self.settings.rng(Stream.POPULATION, 1), max(self.settings.n_draws // _DRAWS_A_NODE, _FEWEST_NODES)
        even = _WIDER * ndtri((np.arange(count) + 0.5) / count)
        scores = rng.permuted(np.outer(even, np.isnan(self.known)), axis=0)
        weights = np.exp(-(1 - _WIDER**-2) * (scores**2).sum(axis=1) / 2)
        return self._tabled(scores), weights / weights.sum()

    def _mixture(self, row: Array, estimate: float, chosen: Array | None) -> Mixture:
        """Percentiles of a sum of variances are too high, so each node takes that of its rank in the sum's own law."""
        signed, weights = self._nodes
        variances = signed if row.any() and self._stratum(row) is not None else np.maximum(signed, 0)
        errors = np.sqrt(np.maximum(variances @ (self.covariances @ row @ row), 1e-300))
        if chosen is None:
            return Mixture(point(0), estimate, errors, 0 * errors, weights)
        order, scales = np.argsort(signed @ chosen), np.empty(len(weights))
        scale = self._variance(chosen).low.mapped(np.sqrt, True, np.square)
        scales[order] = scale.ppf((np.cumsum(weights[order]) - weights[order] / 2).clip(1e-6, 1 - 1e-6))
        return Mixture(scale, estimate, errors, scales, weights)

    def _function(self, target: Target) -> Marginal:
        """The coefficients move in standard errors, as far as the limits lie along the target's own slope."""

        def function(points: Array) -> Array:
            return target(self._theta(points))[:, 0]

        size, centre = len(self.beta), np.r_[self.beta, self._mean_squares.clip(min=0)]
        moves = np.pad(self._moves, [(0, 0)] * 3 + [(size, 0)])
        root = np.linalg.cholesky(np.tensordot(self.middle, self.covariances, 1))
        slope = function(centre + 1e-3 * np.pad(root.T, [(0, 0), (0, len(self.known))])) - function(centre[None])
        if size:
            slope = slope if np.isfinite(slope).all() and slope.any() else np.ones(size)
            axes = root @ np.linalg.qr(np.c_[slope, np.eye(size)])[0]
            reach = self._location(np.linalg.inv(axes)[0], 0.0).low.ppf(ndtr(SCORES))
            steps = np.einsum("s,pa,d->sadp", reach, axes, [-1, 1])
            moves = np.concatenate([np.pad(steps, [(0, 0)] * 3 + [(0, len(self.known))]), moves], axis=1)
        return recovered(function, centre, moves, target.range)


def _by_quantiles(ppf: Callable[[Array], Array]) -> Law:
    return Law(np.asarray, np.asarray).mapped(ppf, rising=True)

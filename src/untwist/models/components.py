"""The population of a model with random factors, from one χ² equation for each stratum."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import chdtrc, chdtri, fdtrc, fdtri, ndtr, ndtri, stdtr, stdtrit

from untwist.arrays import Array, Parameters, unworked
from untwist.errors import DataError
from untwist.families.location_scale import TWISTING
from untwist.families.recorded import allow_for_rounding
from untwist.limits.mean_squares import combination
from untwist.limits.recovered import RECOVERY, SCORES, recovered
from untwist.mechanism import UNIT, Range
from untwist.mechanism.target import Form, Target
from untwist.models.least_squares import is_location
from untwist.models.mixture import Mixture
from untwist.numerics.polynomials import cubic
from untwist.population.base import Population, Test, Values
from untwist.population.laws import REACH, Law, Map, outermost, point
from untwist.population.many import Many
from untwist.population.marginal import APPROXIMATE, EXACT, Marginal
from untwist.population.problem import Problem
from untwist.population.settings import Stream

if TYPE_CHECKING:
    from untwist.models.mixed import Mixed

_MIXTURE = "generalised pivot"
_DRAWS_A_NODE, _FEWEST_NODES = 5, 400  # they are stratified, and each carries a whole normal law
_NODES_OF_MANY = 60  # for each variance, in each of many samples
_WIDER = 1.4  # than the noise's own law the nodes are spread, so that they reach into its tails
_TABLED = np.linspace(-REACH, REACH, 41)
_MOST_PARTS = 6  # of a sum that is held above every smaller sum of them. More are held above each alone
_FAR_BELOW = 0.4  # the share by which a mean square may fall short of what it would be with no variance of its own
_ROUNDING, _SAME = 1e-9, 1e-7  # relatively: what is 0, and two loadings that are equal


class Components(Population):
    """Of one sample, or of many with one design. Arrays have a first axis of samples, and so do the laws of many."""

    route, round_trips, likelihood = TWISTING, None, None
    model: Mixed

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.strata, self.known = self.model.strata, self.model.known_variances
        self.free, values = np.flatnonzero(np.isnan(self.known)), self.model.working(problem.sample)
        if self._take(values[None])[0]:
            raise DataError("The replicates are all equal, so their spread can't be estimated. Record more digits.")
        self.gauge = None  # the rounding, if it is coarse enough to matter
        if np.isnan(self.known[-1]):
            self.gauge = allow_for_rounding(self.model.law, problem.sample, lambda _: np.sqrt(self.middle[0, -1])).gauge

    def _take(self, values: Array) -> Array:
        """Return which samples have no residual spread."""
        fixed, self.contrasts, residuals = self.strata.split(values)
        squares, self._sums = (residuals**2).sum(axis=1), dict[bytes, Marginal]()
        flat = np.isnan(self.known[-1]) & (np.sqrt(squares / values.shape[1]) <= 1e-12 * np.abs(values).max(axis=1))
        self.squares = np.where(flat, 1, squares)
        self.middle = np.maximum(self._at(np.zeros((1, len(self.known))))[:, 0], 0)
        self.beta, self.covariances, self.borrowed = self.strata.estimator(fixed, self.contrasts, self.middle)
        return flat

    def values_in(self, many: Many, target: Target, scores: Array) -> Values | None:
        if "components" not in many.kept:
            other = unworked(self)
            many.kept["components"] = other, other._take(self.model.law.working(many.values) - self.model.offset)
        other, flat = many.kept["components"]
        if not _serves_many(scores) or (law := other.law(target)) is None:
            return None
        shares, half = ndtr(scores)[None], len(scores) // 2
        ends = (
            [law.low.ppf(shares)]
            if law.low is law.high
            else [law.low.ppf(shares[:, : half + 1]), law.high.ppf(shares[:, half + 1 :])]
        )
        values = np.where(flat[:, None], np.nan, np.hstack(ends))
        return Values(values[:, None], law.guarantee, law.method)

    @property
    def notes(self) -> list[str]:
        highest = self._at(np.diag(np.full(len(self.known), 2.0)))[0].diagonal()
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
        middle = self.middle[0]
        floor = 1e-12 * (middle[:-1].sum() + middle[-1] / self.strata.precision.max() ** 2)
        return self._theta(
            np.r_[self.beta[0], np.where(np.isnan(self.known), np.maximum(middle, floor), self.known)][None]
        )

    def draw(self) -> Parameters:
        rng, count = self.settings.rng(Stream.POPULATION), self.settings.n_draws
        variances = np.maximum(self._tabled(rng.normal(size=(count, len(self.known))))[0], 0)
        sizes, axes = np.linalg.eigh(self.covariances[0])
        noise = rng.normal(size=(len(sizes), count, self.beta.shape[1])) * np.sqrt(sizes.clip(min=0))[:, None]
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
        linked = others @ np.tensordot(self.middle[0], self.covariances[0], 1)
        rows = rows - rows @ linked.T @ np.linalg.solve(others @ linked.T, others)  # what is independent of the others
        beta, covariances = rows @ self.beta[0], rows @ self.covariances[0] @ rows.T
        mixed = np.vstack([rows, np.sin(np.arange(1, len(rows) + 1)) @ rows])
        if len(strata := {self._stratum(row[None]) for row in mixed}) == 1 and (k := strata.pop()) is not None:
            ratio = beta @ np.linalg.solve(np.tensordot(self._mean_squares[0], covariances, 1), beta) / len(names)
            return Test(ratio, fdtrc(len(names), self.strata.freedom[k], ratio), "F", EXACT)
        variances, weights = self._nodes
        squares = np.linalg.solve(np.tensordot(np.maximum(variances[0], 0), covariances, 1), beta) @ beta
        return Test(None, weights @ chdtrc(len(names), squares), _MIXTURE, APPROXIMATE)

    def _of_rows(self, function: Map) -> Map:
        """From a function of a row of numbers that gives a row for each sample. One sample's takes any shape."""
        return function if len(self.beta) > 1 else lambda x: function(np.reshape(x, (1, -1))).reshape(np.shape(x))

    def _by_quantiles(self, ppf: Map) -> Law:
        return Law(np.asarray, np.asarray).mapped(self._of_rows(ppf), rising=True)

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
        coordinates, variances = np.hsplit(points, [self.beta.shape[1]])
        values = np.hstack([coordinates @ self.strata.to_coefficients.T, np.sqrt(np.maximum(variances, 0))])
        named = zip([*self.model.slopes, *self.model.components.values()], values.T, strict=False)
        return self.model.columns(dict(named))

    @cached_property
    def _mean_squares(self) -> Array:
        """The estimates of the analysis of variance."""
        return self._solved(self.strata.freedom[None] * 1.0)[:, 0]

    def _moves(self, scores: Array) -> Array:
        """From those estimates to the limits of each stratum."""
        chi = np.tile(self.strata.freedom * 1.0, (len(scores), len(self.free), 2, 1))
        for axis, k in enumerate(self.free):
            chi[:, axis, :, k] = chdtri(self.strata.freedom[k], ndtr(np.outer(scores, [-1, 1])))
        return (self._solved(chi.reshape(-1, len(self.known))) - self._mean_squares[:, None]).reshape(
            len(self.beta), *chi.shape
        )

    def _recovered(self, function: Map, centres: Array, moves: Map, span: Range) -> Marginal:
        """One sample gets a table of levels, and many only those that are asked for."""
        if len(centres) == 1:
            return recovered(function, centres, moves(SCORES), span, SCORES)

        def ppf(p: Array) -> Array:
            scores = np.setdiff1d(np.abs(ndtri(p)).round(9), 0)
            return recovered(function, centres, moves(scores), span, scores).low.ppf(p)

        return Marginal.of(Law(np.asarray, ppf), APPROXIMATE, RECOVERY)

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
        freedom, estimates = self.strata.freedom, (self._mean_squares @ chosen)[:, None]
        terms = self._solved(freedom / (1 + np.eye(len(chosen)))) @ chosen - estimates  # each mean square doubled
        used = (np.abs(terms) > _ROUNDING * np.abs(terms).max(axis=1, keepdims=True)).any(axis=0)
        terms, freedom = terms[:, used], freedom[used]
        offsets, gain = estimates[:, 0] - terms.sum(axis=1), terms.clip(min=0).sum(axis=1, keepdims=True)
        law = combination(terms, freedom, offsets)
        if not (far_below := (estimates < -_FAR_BELOW * (gain - estimates)) & (gain > 0)).any():
            return law
        # So that the limits never close up on 0, the upper one is at least that of an estimate not so far below it.
        raised = np.where(far_below & (terms > 0), terms * (1 - _FAR_BELOW) * (gain - estimates) / gain, terms)
        return replace(law, high=combination(raised, freedom, offsets).high, centre=law.median)

    def _sum(self, chosen: Array) -> Marginal:
        involved = np.flatnonzero(chosen * np.isnan(self.known))
        rest, first = np.nansum(chosen * self.known), involved.min(initial=len(chosen))
        if not involved.size:
            return Marginal.of(self._by_quantiles(lambda p: rest + 0 * p + 0 * self.squares[:, None]), EXACT, TWISTING)
        if (self.free > first).any():
            key = chosen.tobytes()
            return self._sums.get(key) or self._sums.setdefault(key, self._of_mean_squares(chosen))

        def variance(p: Array) -> Array:
            """Where each sample has shares of its own, they are read from a table."""
            shares = p[0] if len(p) == 1 else ndtr(_TABLED / 1.3)
            solved = self._at(np.outer(ndtri(shares), np.arange(len(chosen)) == first))[..., first]
            if len(p) > 1:
                solved = cubic(ndtri(p), np.broadcast_to(_TABLED / 1.3, solved.shape), solved[..., None])[..., 0]
            return rest + chosen[first] * np.maximum(solved, 0)

        exact = first == len(chosen) - 1 or len(chosen) == 2
        return Marginal.of(self._by_quantiles(variance), EXACT if exact else APPROXIMATE, TWISTING)

    def _share(self, chosen: Array) -> Marginal:
        if len(chosen) > 2 or len(self.free) < 2 or chosen.all():
            centres, ones = self._mean_squares.clip(min=0), np.ones(len(chosen))
            return self._recovered(lambda x: (x := x.clip(min=0)) @ chosen / (x @ ones), centres, self._moves, UNIT)
        between, within = self.strata.freedom

        def share(p: Array) -> Array:
            """With a residual variance of 1, the equation gives the ratio of the two, and its χ² is an F."""
            chi, contrasts = (
                between / fdtri(within, between, p[0]),
                self.contrasts / np.sqrt(self.squares / within)[:, None],
            )
            ratio = self.strata.solve(contrasts, self.squares, np.c_[chi, chi], np.array([np.nan, 1]))[..., 0]
            return 1 - 1 / (1 + np.maximum(ratio, 0))

        law = Marginal.of(self._by_quantiles(share), EXACT, TWISTING)
        return law if chosen[0] else law.mapped(lambda each: 1 - each, False, lambda each: 1 - each)

    def _split(self, covariates: Array) -> tuple[Array, Array]:
        """The weights of the free coefficients' coordinates, and the estimates of the location."""
        columns, offset = self.model.split(covariates)
        return (row := columns @ self.strata.to_coefficients)[None], self.beta @ row + offset

    def _loadings(self, rows: Array) -> Array:
        """What one unit of each variance adds to that of this combination of coordinates."""
        return ((self.covariances @ rows[:, None, :, None])[..., 0] * rows[:, None]).sum(axis=2)

    def _stratum(self, rows: Array) -> int | None:
        """That whose mean square is all that this estimate's variance depends on, so that Student's law is exact."""
        row, variance, last = rows[0], self._loadings(rows)[0], len(self.known) - 1
        if self.gauge or len(self.free) <= last or np.sum((row @ self.borrowed[0]) ** 2) > _ROUNDING * variance[-1]:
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
        (forward, back), size, step = target.linear_scale, self.beta.shape[1], np.sqrt(self.middle[0].sum())
        centres = np.hstack([self.beta, self.middle])
        values = forward(
            target(self._theta(np.vstack([centres[0] + step * np.eye(size, centres.shape[1]), centres])))[:, 0]
        )
        return self._location((values[None, :size] - values[size]) / step, values[size:]).mapped(back, True, forward)

    def _location(self, rows: Array, estimates: Array) -> Marginal:
        if not rows.any():
            return Marginal.of(self._by_quantiles(lambda p: estimates[:, None] + 0 * p), EXACT, TWISTING)
        if (k := self._stratum(rows)) is None:
            law = self._mixture(rows, estimates, None).linear(0)
            return Marginal(law, law, APPROXIMATE, _MIXTURE, self.settings.n_draws)
        errors = np.sqrt((self._loadings(rows) * self._mean_squares).sum(axis=1, keepdims=True).clip(min=1e-300))
        cdf = self._of_rows(lambda x: stdtr(self.strata.freedom[k], (x - estimates[:, None]) / errors))
        ppf = self._of_rows(lambda p: estimates[:, None] + errors * stdtrit(self.strata.freedom[k], p))
        return Marginal.of(Law(cdf, ppf), EXACT, TWISTING)

    @cached_property
    def _nodes(self) -> tuple[Array, Array]:
        """Variances, and their weights, on a Latin hypercube."""
        count = max(self.settings.n_draws // _DRAWS_A_NODE, _FEWEST_NODES)
        count = count if len(self.beta) == 1 else min(_NODES_OF_MANY * len(self.free), count)
        even = _WIDER * ndtri((np.arange(count) + 0.5) / count)
        scores = self.settings.rng(Stream.POPULATION, 1).permuted(np.outer(even, np.isnan(self.known)), axis=0)
        weights = np.exp(-(1 - _WIDER**-2) * (scores**2).sum(axis=1) / 2)
        return self._tabled(scores), weights / weights.sum()

    def _mixture(self, rows: Array, estimates: Array, chosen: Array | None) -> Mixture:
        """Percentiles of a sum of variances are too high, so each node takes that of its rank in the sum's own law."""
        signed, weights = self._nodes
        variances = signed if rows.any() and self._stratum(rows) is not None else np.maximum(signed, 0)
        errors = np.sqrt(np.maximum((variances @ self._loadings(rows)[..., None])[..., 0], 1e-300))
        if chosen is None:
            return Mixture(point(0), estimates, errors, 0 * errors, weights)
        order, scales = np.argsort(signed @ chosen, axis=1), np.empty(errors.shape)
        scale = self._variance(chosen).low.mapped(np.sqrt, True, np.square)
        shares = (np.cumsum(weights[order], axis=1) - weights[order] / 2).clip(1e-6, 1 - 1e-6)
        np.put_along_axis(scales, order, scale.ppf(shares), axis=1)
        return Mixture(scale, estimates, errors, scales, weights)

    def _function(self, target: Target) -> Marginal:
        """The coefficients move in standard errors, as far as the limits lie along the target's own slope."""

        def function(points: Array) -> Array:
            return target(self._theta(points.reshape(-1, points.shape[-1])))[:, 0].reshape(points.shape[:-1])

        size, centres, rest = (
            self.beta.shape[1],
            np.hstack([self.beta, self._mean_squares.clip(min=0)]),
            len(self.known),
        )

        def moves(scores: Array) -> Array:
            own = np.pad(self._moves(scores), [(0, 0)] * 4 + [(size, 0)])
            if not size:
                return own
            root = np.linalg.cholesky(np.einsum("ik,ikab->iab", self.middle, self.covariances))
            nudged = centres[:, None] + 1e-3 * np.pad(root.mT, [(0, 0), (0, 0), (0, rest)])
            slopes = function(nudged) - function(centres)[:, None]
            slopes[~(np.isfinite(slopes).all(axis=1) & slopes.any(axis=1))] = 1
            axes = root @ np.linalg.qr(np.dstack([slopes, np.broadcast_to(np.eye(size), root.shape)]))[0]
            reach = self._location(np.linalg.inv(axes)[:, 0], np.zeros(len(axes))).low.ppf(ndtr(scores)[None])
            steps = np.einsum("is,ipa,d->isadp", reach, axes, [-1, 1])
            return np.concatenate([np.pad(steps, [(0, 0)] * 4 + [(0, rest)]), own], axis=2)

        return self._recovered(function, centres, moves, target.range)


def _serves_many(scores: Array) -> bool:
    """Nearer the middle, limits are read from a table that only one sample has."""
    return bool(np.all((scores == 0) | (np.abs(scores) >= SCORES[0])))

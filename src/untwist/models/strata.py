"""A design with random factors, split into strata of contrasts.

The contrasts of a factor are those that neither the fixed effects nor any factor that doesn't contain it can move.
Each has a variance that is linear in that factor's and those of the finer ones that do, which gives one master
equation a factor: Σ contrast²/variance = χ². They are exact with one factor or a balanced design. Otherwise they
overlook small correlations between the contrasts.

Wald (1940), Annals of Mathematical Statistics 11, 96–100. Henderson (1953), Biometrics 9, 226–252.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from untwist.arrays import Array, in_blocks
from untwist.errors import DataError

MOST_LEVELS = 3000  # of all the factors together: the work grows with the cube of their number
_RANK = 1e-10  # a share of the largest eigenvalue that only rounding keeps from 0
_NEWTON_STEPS = 40


class Strata:
    """The last component of variance is the residual. Each row has been multiplied by the root of its weight.

    Attributes
    ----------
    loadings
        For each contrast of a factor, and each component: what one unit of that variance adds to its own.
    members, freedom
        The contrasts of each factor, and the number in each stratum, with the residual's last.
    """

    def __init__(self, fixed: Array, factors: Mapping[str, Array], precision: Array) -> None:
        from scipy import sparse  # not at the top, so that other models start sooner

        sizes = [codes.max() + 1 for codes in factors.values()]
        if sum(sizes) > MOST_LEVELS:
            raise DataError(
                f"The random factors have {sum(sizes):,} levels, and the limit is {MOST_LEVELS:,}. Use fewer."
            )
        ends, rows = np.cumsum(sizes), np.tile(np.arange(len(fixed)), len(sizes))
        self.precision, self.levels = precision, [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]
        columns = np.concatenate([codes + own.start for codes, own in zip(factors.values(), self.levels, strict=True)])
        self.incidence = sparse.csr_array((precision[rows], (rows, columns)))
        self.axes, triangle = np.linalg.qr(fixed * precision[:, None])
        self.to_coefficients = np.linalg.inv(triangle)  # from coordinates along the axes
        self.along = (self.incidence.T @ self.axes).T
        gram = (self.incidence.T @ self.incidence).toarray()
        left = gram - self.along.T @ self.along
        # Each contrast is a sum of levels less its fixed part: these are its weights, and its products with each level.
        self.weights, self.across = np.zeros((ends[-1], 0)), np.zeros((0, ends[-1]))
        self.members: list[slice] = []
        for name, own in zip(factors, self.levels, strict=True):
            values, vectors = np.linalg.eigh(left[own, own])
            if not (kept := values > _RANK * gram[own, own].max()).any():
                raise DataError(_confounded(name, own, list(factors)[: len(self.members)]))
            vectors = vectors[:, kept] / np.sqrt(values[kept])
            weights = -self.weights @ (self.across[:, own] @ vectors)
            weights[own] += vectors
            across = vectors.T @ left[own]
            left -= across.T @ across
            self.members.append(slice(len(self.across), len(self.across) + len(across)))
            self.weights, self.across = np.hstack([self.weights, weights]), np.vstack([self.across, across])
        self.freedom = np.array(
            [*(each.stop - each.start for each in self.members), len(fixed) - fixed.shape[1] - len(self.across)]
        )
        self.adjusted = [self._adjusted(factors, k) for k in range(len(factors))]
        self.loadings = []  # of each stratum's contrasts on each variance
        for k, turn in enumerate(self.adjusted):
            across = self.across[self.members[k]] if turn is None else turn @ self.across
            self.loadings.append(
                np.column_stack([*((across[:, own] ** 2).sum(axis=1) for own in self.levels), np.ones(len(across))])
            )
            self.freedom[k] = len(across)

    def _adjusted(self, factors: Mapping[str, Array], k: int) -> Array | None:
        """A factor's own contrasts as sums of the sequential ones, if a later factor would leak into those."""
        codes, own = list(factors.values()), self.levels[k]
        crossed = [
            j for j, other in enumerate(codes) if len(np.unique(other * len(other) + codes[k])) > other.max() + 1
        ]
        leaks = [np.abs(self.across[self.members[k], self.levels[j]]).max() for j in crossed if j > k]
        if max(leaks, default=0) < 1e-7 * np.abs(self.across[self.members[k], own]).max():
            return None
        others = _column_space(np.hstack([self.across[:, self.levels[j]] for j in crossed]), self.across)
        turn = _column_space(self.across[:, own] - others @ (others.T @ self.across[:, own]), self.across).T
        if not len(turn):
            raise DataError(_confounded(list(factors)[k], own, [list(factors)[j] for j in crossed]))
        return turn

    def pooled(self, k: int, contrasts: Array) -> Array:
        """The squares of a factor's contrasts in each sample, added up where their loadings are equal."""
        own = contrasts[:, self.members[k]] if (turn := self.adjusted[k]) is None else contrasts @ turn.T
        order, starts = self._kinds[k]
        return np.add.reduceat(own[:, order] ** 2, starts, axis=1)

    @cached_property
    def _kinds(self) -> list[tuple[Array, Array]]:
        """For each factor, an order of its contrasts, and where in it each new row of loadings starts."""
        kinds = []
        for each in self.loadings:
            codes = np.unique((each / each.max()).round(11) + 0.0, axis=0, return_inverse=True)[1].ravel()
            order = np.argsort(codes, kind="stable")
            kinds.append((order, np.flatnonzero(np.diff(codes[order], prepend=-1))))
        return kinds

    def split(self, values: Array) -> tuple[Array, Array, Array]:
        """Of samples in rows: their coordinates along the fixed effects, their contrasts, and their residuals."""
        weighted = values * self.precision
        weighted = weighted - (fixed := weighted @ self.axes) @ self.axes.T
        contrasts = (self.incidence.T @ weighted.T).T @ self.weights
        levels = contrasts @ self.weights.T
        return fixed, contrasts, weighted - (self.incidence @ levels.T).T + levels @ self.along.T @ self.axes.T

    def solve(self, contrasts: Array, squares: Array, chi: Array, known: Array) -> Array:
        """The variances (samples, rows of χ² values, components), from the finest up. A NaN among the known is solved
        for, and may come out negative."""
        owners = np.arange(len(contrasts)).repeat(len(chi))
        variances, chi = np.tile(known, (len(owners), 1)), np.tile(chi, (len(contrasts), 1))
        if np.isnan(known[-1]):
            variances[:, -1] = squares[owners] / chi[:, -1]
        for k in np.flatnonzero(np.isnan(known[:-1]))[::-1].tolist():
            order, starts = self._kinds[k]
            own, loadings = self.pooled(k, contrasts).T, self.loadings[k][order[starts]]

            def block(rows: Array, k: int = k, own: Array = own, loadings: Array = loadings) -> Array:
                rest = np.maximum(loadings[:, k + 1 :] @ variances[rows, k + 1 :].T, 0)
                return _root(own[:, owners[rows]], loadings[:, [k]], rest, chi[rows, k])

            variances[:, k] = in_blocks(block, np.arange(len(chi)), len(own))
        return variances.reshape(len(contrasts), -1, len(known))

    def estimator(self, fixed: Array, contrasts: Array, variances: Array) -> tuple[Array, Array, Array]:
        """Generalised least squares at these variances, along the axes, where no offset in a covariate costs digits.

        For each sample: the coefficients, their covariance for a unit of each variance, and their use of the contrasts.
        """
        spread = np.repeat(variances[:, None, :-1], [own.stop - own.start for own in self.levels], axis=2)
        covariance = (self.across * spread) @ self.across.T + variances[:, -1:, None] * np.eye(len(self.across))
        regression = np.linalg.solve(covariance, self.across @ (self.along * spread).mT).mT
        errors = [self.along[:, own] - regression @ self.across[:, own] for own in self.levels]
        covariances = [*(e @ e.mT for e in errors), np.eye(fixed.shape[1]) + regression @ regression.mT]
        return fixed - (regression @ contrasts[..., None])[..., 0], np.stack(covariances, axis=1), regression


def _column_space(columns: Array, whole: Array) -> Array:
    """An orthonormal basis, without what is only the rounding of the whole that they came from."""
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, sizes**2 > _RANK * (whole**2).sum(axis=0).max()]


def _root(squares: Array, slopes: Array, rest: Array, chi: Array) -> Array:
    """Newton's method on the reciprocal of the sum, which is concave, from a start that is sure to be too low."""
    squares = np.maximum(squares, 1e-14 * rest.max(axis=0) + 1e-300)  # batches may have just the same means
    root = ((squares / chi - rest) / slopes).max(axis=0)
    for _ in range(_NEWTON_STEPS * (len(squares) > 1)):
        variances = np.maximum(slopes * root + rest, squares / chi)
        total = (terms := squares / variances).sum(axis=0)
        root = root + (excess := total / chi - 1) * total / (terms * slopes / variances).sum(axis=0)
        if not (excess > 1e-9).any():
            break
    return root


def _confounded(name: str, own: slice, others: list[str]) -> str:
    if own.stop - own.start == 1:
        return (
            f"There is only one {name}, so the variation from one {name} to another can't be told from the mean. Add "
            f"another, or leave {name} out, and the limits are then for this one alone."
        )
    named = ", ".join(others) + " and " * bool(others)
    return f"The effect of {name} can't be told apart from {named}the fixed effects, which settle it. Leave one out."

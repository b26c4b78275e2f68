"""Algebra on stacks of matrices, one for each problem.

NumPy calls BLAS once for each matrix, which for a 2 × 2 costs twenty times the arithmetic. With the problems along
the fast axis, `einsum` goes through all of them in one loop.
"""

from __future__ import annotations

from functools import partial, reduce

import numpy as np

from untwist.arrays import Array

_LARGE = 20  # rows, beyond which an eigensolver costs many times what a factorisation does
_SMALL, _MANY = 4, 32  # rows and problems: with more of the first or fewer of the second, BLAS is the quicker


def product(*matrices: Array) -> Array:
    return reduce(partial(_summed, "pij,pjk->pik") if _tiny(matrices[0]) else np.matmul, matrices)


def times(matrices: Array, vectors: Array) -> Array:
    return _summed("pij,pj->pi", matrices, vectors) if _tiny(matrices) else (matrices @ vectors[..., None])[..., 0]


def dot(first: Array, second: Array) -> Array:
    return _summed("pi,pi->p", first, second) if len(first) >= _MANY else np.vecdot(first, second)


def outer(first: Array, second: Array) -> Array:
    return _summed("pi,pj->pij", first, second) if len(first) >= _MANY else first[:, :, None] * second[:, None]


def largest(vectors: Array) -> Array:
    """The size of the largest element along the last axis."""
    return np.abs(vectors, order="F").max(axis=-1)


def eigh(matrices: Array) -> tuple[Array, Array]:
    """Rising eigenvalues of symmetric matrices, and their eigenvectors as columns."""
    if matrices.shape[1] != 2:
        return np.linalg.eigh(matrices)
    mean, half = (matrices[:, 0, 0] + matrices[:, 1, 1]) / 2, (matrices[:, 0, 0] - matrices[:, 1, 1]) / 2
    radius, angle = np.hypot(half, matrices[:, 1, 0]), np.arctan2(matrices[:, 1, 0], half) / 2
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([mean - radius, mean + radius]).T, np.array([[-sin, cos], [cos, sin]]).T


def whiten(information: Array, floor: float) -> tuple[Array, Array]:
    """The eigenvalues, and a change of basis that makes them 1 in size but stretches no more than the floor lets it."""
    values, vectors = eigh(information)
    return values, vectors / np.sqrt(np.maximum(np.abs(values), floor))[:, None, :]


def exceeds(matrices: Array, floor: float) -> Array:
    """Whether all the eigenvalues of each are above the floor."""
    if matrices.shape[1] <= _LARGE:
        return eigh(matrices)[0][:, 0] > floor
    from scipy.linalg.lapack import dpotrf  # not at the top, so that small models start sooner

    return np.array([dpotrf(each - floor * np.eye(len(each)), lower=True)[1] == 0 for each in matrices], dtype=bool)


def whiten_any_way(information: Array, floor: float) -> tuple[Array, Array]:
    """The curvatures along the new axes, and the change of `whiten` but for a rotation. Cholesky's is the quicker."""
    steep = exceeds(information, floor) if information.shape[1] > _LARGE else np.zeros(len(information), dtype=bool)
    if not steep.any():
        values, change = whiten(information, floor)
        return values / np.maximum(np.abs(values), floor), change
    from scipy.linalg.lapack import dpotrf, dtrtri

    curvatures, change = np.ones(information.shape[:2]), np.empty(information.shape)
    change[steep] = [dtrtri(dpotrf(each)[0])[0] for each in information[steep]]
    curvatures[~steep], change[~steep] = whiten_any_way(information[~steep], floor)
    return curvatures, change


def _tiny(matrices: Array) -> bool:
    return matrices.shape[1] <= _SMALL and len(matrices) >= _MANY


def _summed(subscripts: str, first: Array, second: Array) -> Array:
    return np.einsum(subscripts, np.asfortranarray(first), np.asfortranarray(second), order="F")

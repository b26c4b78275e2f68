"""Names for the arrays that all parts pass around."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property, wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Numbers = Any  # a float, or an array that broadcasts
Parameters = dict[str, Any]  # a value, or a column of values, for each parameter

BLOCK = 32_768  # numbers in one block of work: it stays in the cache, and still hides Python's overhead

# glibc hands freed blocks back to the system, to be faulted in again, until it has seen a larger one freed. This
# untouched array is that one, and it makes work in blocks up to twice as fast.
np.empty(64 * BLOCK)

P = ParamSpec("P")
R = TypeVar("R")


def quiet(function: Callable[P, R]) -> Callable[P, R]:
    """Let overflow and log(0) give their limits in silence: far tails of a population reach them by design."""

    @wraps(function)
    def quietly(*args: P.args, **kwargs: P.kwargs) -> R:
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return quietly


def unworked(instance: R) -> R:
    """A copy with what the instance was made from, and nothing that it has worked out since."""
    other, kind = object.__new__(type(instance)), type(instance)
    vars(other).update(
        {k: v for k, v in vars(instance).items() if not isinstance(getattr(kind, k, 0), cached_property)}
    )
    return other


def in_blocks(function: Callable[[Array], Array], points: Array, cost: int) -> Array:
    """Apply a function to rows of points, a few at a time, where each row makes `cost` numbers."""
    step = max(1, BLOCK // max(cost, 1))
    if len(points) <= step:
        return function(points)
    return np.concatenate([function(points[start : start + step]) for start in range(0, len(points), step)])


def finite_or_zero(values: Array) -> Array:
    """With less overhead than np.nan_to_num."""
    return np.where(np.isfinite(values), values, 0)


def triangle(matrix: Array) -> Array:
    """The upper triangular R with R′R = matrix′ matrix, found without squaring."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def rows_of(theta: Parameters, rows: Array | slice) -> Parameters:
    return {name: column[rows] for name, column in theta.items()}


def side_by_side(theta: Parameters, names: Iterable[str]) -> Array:
    """The named parameters as the columns of one array."""
    return np.hstack([theta[name] for name in names])


def linear(theta: Parameters, names: Iterable[str], covariates: Array) -> Array:
    """Covariates weighted by the named parameters. With three axes, each row of theta has covariates of its own."""
    weights = side_by_side(theta, names)
    return weights @ covariates.T if covariates.ndim == 2 else (weights[:, None] * covariates).sum(axis=-1)


def flattened(x: Numbers, theta: Parameters) -> tuple[Array, Parameters, tuple[int, ...]]:
    """Values and parameters as columns of one length, with the shape to which they broadcast."""
    x, *columns = np.broadcast_arrays(x, *theta.values())
    return x.reshape(-1, 1), {name: each.reshape(-1, 1) for name, each in zip(theta, columns, strict=True)}, x.shape

"""Non-linear least squares that looks beyond the nearest minimum."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from untwist.arrays import Array, finite_or_zero, in_blocks

_CANDIDATES, _MOST_WORK = 2000, 2_000_000  # starts to survey, and residuals in that survey
_DESCENTS = 3  # from the best of those that keep the signs of the start, and as many from the best of the rest
_LEAPS = (0.3, 1.0, 2.5)  # sizes of the random moves: for a chart in logarithms, up to a factor of ten or so
_CLEARLY_BETTER = 0.05  # in log-likelihood: a minimum that only repeats the nearest one doesn't displace it
_DECISIVE = 2.0  # the same for one with other signs, which may be a mirror image with its coefficients swapped
_SAME = 0.01  # two fits whose residuals differ by less than this share of their length are one
_FARTHEST = 6.0  # that one descent goes, so as not to lose digits on a level ridge. Newton's method goes on if need be
_STEP = 1e-6  # for the Jacobian by central differences


def least_squares(residuals: Callable[[Array], Array], start: Array, signs: Array) -> Array:
    """Distinct minima, best first, from several descents by SciPy's trust-region method.

    `residuals` takes and gives a row for each point. `signs` are those that the coordinates should keep, or 0.
    """
    from scipy import optimize  # slow to import

    def jacobian(point: Array) -> Array:
        steps = _STEP * np.eye(len(point))
        return finite_or_zero(residuals(point + steps) - residuals(point - steps)).T / (2 * _STEP)

    def at(point: Array) -> Array:
        return residuals(point[None])[0]

    def descend(point: Array, evaluations: int) -> Array:
        box = point - _FARTHEST, point + _FARTHEST
        found = optimize.least_squares(
            at, point, jacobian, box, ftol=1e-8, xtol=1e-12, gtol=1e-15, max_nfev=evaluations
        )
        return found.x

    def height(point: Array) -> float:
        return -count * np.log(np.linalg.norm(at(point)))

    def diverse(ranked: Array) -> list[Array]:
        """The best, then the best that fits quite differently from those before it, and so on."""
        chosen: list[Array] = []
        left = ranked[: _MOST_WORK // count + 1]
        misfits = residuals(left) if len(left) else left
        while len(left) and len(chosen) < _DESCENTS:
            chosen.append(left[0])
            far = np.linalg.norm(misfits - misfits[0], axis=1) > np.linalg.norm(misfits[0]) / 2
            left, misfits = left[far], misfits[far]
        return chosen

    if not start.size:
        return start[None]
    minima, rng, count = [descend(start, 2000)], np.random.default_rng(0), at(start).size
    shape = (min(_CANDIDATES, _MOST_WORK // count + _DESCENTS), len(start))
    moves = rng.normal(size=shape) * rng.choice(_LEAPS, (shape[0], 1)) * (rng.random(shape) < 0.6)
    candidates = (start + moves)[moves.any(axis=1)]
    costs = in_blocks(lambda part: (residuals(part) ** 2).sum(axis=1), candidates, count)
    candidates = candidates[np.argsort(costs)[: np.isfinite(costs).sum()]]
    alike = (candidates * signs >= 0).all(axis=1)
    for candidate in [*diverse(candidates[alike]), *diverse(candidates[~alike])]:
        point = descend(candidate, 100)
        gain, keeps_signs = height(point) - height(minima[0]), (point * signs >= 0).all()
        if gain > (_CLEARLY_BETTER if keeps_signs else _DECISIVE):
            minima.insert(0, descend(candidate, 2000))
        elif keeps_signs and all(
            np.linalg.norm(at(point) - at(each)) > _SAME * np.linalg.norm(at(each)) for each in minima
        ):
            minima.append(point)
    return np.array(minima)

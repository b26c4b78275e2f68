"""Incomplete gamma and beta functions, mended where SciPy's fail for huge counts."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import special

from untwist.arrays import Numbers
from untwist.numerics.roots import rising_root

# For larger shapes SciPy cuts a series short in the far lower tail. There the cube root is normal to six digits.
_HUGE = 1e6
Function = Callable[[Numbers, Numbers], Numbers]


def _mended(function: Function, for_huge: Function) -> Function:
    def either(a: Numbers, x: Numbers) -> Numbers:
        if (a if isinstance(a, float) else np.fmax.reduce(a, axis=None, initial=0)) <= _HUGE:
            return function(a, x)
        return np.where(a > _HUGE, for_huge(a, x), function(np.minimum(a, _HUGE), x))

    return either


def _score(a: Numbers, x: Numbers) -> Numbers:
    return 3 * np.sqrt(a) * (np.cbrt(x / a) - 1 + 1 / (9 * a))


def _value(a: Numbers, score: Numbers) -> Numbers:
    return a * np.maximum(1 - 1 / (9 * a) + score / (3 * np.sqrt(a)), 0) ** 3


gammainc = _mended(special.gammainc, lambda a, x: special.ndtr(_score(a, x)))
gammaincc = _mended(special.gammaincc, lambda a, x: special.ndtr(-_score(a, x)))
gammaincinv = _mended(special.gammaincinv, lambda a, p: _value(a, special.ndtri(p)))
gammainccinv = _mended(special.gammainccinv, lambda a, p: _value(a, -special.ndtri(p)))


def betaincinv(a: Numbers, b: Numbers, p: Numbers) -> Numbers:
    """SciPy's answer, checked: for some pairs, such as 1,000 and 10⁹, it is far off with no warning."""
    a, b, p = np.broadcast_arrays(a, b, p)
    x: Numbers = np.array(special.betaincinv(a, b, p))
    wrong = ~(np.abs(special.betainc(a, b, x) - p) <= 1e-6 * np.minimum(p, 1 - p)) & (p > 0) & (p < 1)
    if wrong.any():
        a, b, z = a[wrong], b[wrong], special.ndtri(p[wrong])

        def excess(odds: Numbers, which: Numbers) -> Numbers:
            return special.ndtri(special.betainc(a[which], b[which], special.expit(odds))) - z[which]

        x[wrong] = special.expit(rising_root(excess, np.log(a / b), np.sqrt(1 / a + 1 / b), tolerance=1e-8))
    return x


def chi_square_ratio(above: float, below: float, p: float) -> float:
    """A quantile of one χ² variable over another. SciPy 1.15's fdtri loses digits when the second has many degrees."""
    return float(betaincinv(above / 2, below / 2, p) / betaincinv(below / 2, above / 2, 1 - p))

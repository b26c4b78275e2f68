"""The reliability of a system from those of its parts, and of a strength against a stress."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logsumexp, ndtr

from untwist.arrays import Array, Parameters, in_blocks, quiet
from untwist.errors import DataError, check_whole
from untwist.mechanism import POSITIVE, UNIT
from untwist.results.distribution import Distribution
from untwist.results.expression import Expression
from untwist.results.fit import Fit
from untwist.results.operations import Smooth
from untwist.results.quantity import Quantity
from untwist.results.series import Series
from untwist.sample.points import as_points

_SCORES = np.linspace(-8, 8, 161)  # of the trapezoid rule, which converges geometrically
_LOG_WEIGHTS = -(_SCORES**2) / 2


@quiet
def series(*parts: Quantity | ArrayLike) -> Quantity:
    """The reliability of parts that must all work. They fail independently of each other.

    Parameters
    ----------
    *parts
        Their reliabilities: ``fit.dist.sf(t)``, a `proportion`, another system, or a number that is known. A quantity
        that is given twice stands for two parts of one type, which share its uncertainty.

    Returns
    -------
    Quantity

    Examples
    --------
    >>> import untwist as ut
    >>> system = ut.series(*(ut.proportion(50, 50) for _ in range(10)))
    >>> round(system.interval(0.9, side="lower").low, 3)
    0.955
    """
    parts = _checked(tuple(inner for part in parts for inner in getattr(part, "in_series", [part])))
    # Parts that share a fit depend on each other, and so count as one.
    sets: list[tuple[set[bytes], Quantity]] = []
    for part in (part for part in parts if isinstance(part, Quantity)):
        tokens = {fit.token for fit in part.fits}
        for own, other in [each for each in sets if each[0] & tokens]:
            sets, tokens = [each for each in sets if each[1] is not other], tokens | own
            part = Expression(Smooth(np.multiply, True, UNIT), [other, part])
        sets.append((tokens, part))
    system = sets[0][1] if len(sets) == 1 else Series([part for _, part in sets])
    if known := [np.asarray(part) for part in parts if not isinstance(part, Quantity)]:  # they only scale the rest
        system = system * math.prod(known)
    system = system.named("series")
    vars(system)["in_series"] = parts
    return system


def parallel(*parts: Quantity | ArrayLike) -> Quantity:
    """The reliability of parts of which any one is enough.

    Parameters
    ----------
    *parts
        As in `series`.

    Returns
    -------
    Quantity

    Examples
    --------
    >>> import untwist as ut
    >>> pump = ut.proportion(18, 20)
    >>> round(ut.parallel(pump, pump).interval(0.9, side="lower").low, 2)
    0.94
    """
    return _system(1, parts, "parallel")


def k_out_of_n(k: int, *parts: Quantity | ArrayLike) -> Quantity:
    """The reliability of parts of which at least k must work.

    Parameters
    ----------
    k
        From 1 to the number of parts.
    *parts
        As in `series`.

    Returns
    -------
    Quantity

    Examples
    --------
    >>> import untwist as ut
    >>> sensor = ut.proportion(18, 20)
    >>> round(ut.k_out_of_n(2, sensor, sensor, sensor).interval(0.9, side="lower").low, 2)
    0.85
    """
    return _system(check_whole(k, "k", 1, max(len(parts), 1)), parts, f"{k} out of {len(parts)}")


def _checked(parts: tuple[Quantity | ArrayLike, ...]) -> tuple[Quantity | ArrayLike, ...]:
    if any(isinstance(part, list | tuple) and any(isinstance(x, Quantity) for x in part) for part in parts):
        raise DataError("The parts are in a list. Pass each as an argument, as in series(*parts).")
    if not any(isinstance(part, Quantity) for part in parts):
        raise DataError("A system needs reliabilities that were estimated, such as fit.dist.sf(1000) or ut.proportion.")
    for part in parts:
        if isinstance(part, Fit):
            raise DataError("A part is a fit. Pass its reliability at an age, as in fit.dist.sf(1000).")
        if isinstance(part, Quantity):
            if not (part.is_function or not part.fits[0].model.free) or not 0 <= part.range.low < part.range.high <= 1:
                raise DataError(f"{part.name} is not a reliability. Pass a probability, such as fit.dist.sf(1000).")
        elif (outside := ~(((known := as_points(part, "a part")) >= 0) & (known <= 1))).any():
            raise DataError(
                f"A reliability is {known[outside].flat[0]:g}, but must lie from 0 to 1. Write 95% as 0.95."
            )
    return parts


@quiet
def _system(needed: int, parts: tuple[Quantity | ArrayLike, ...], name: str) -> Quantity:
    if needed == len(parts):
        return series(*parts).named(name)

    def odds(*chances: Array) -> Array:
        """From the chance of each number of failures, up to one too many. No term is subtracted, so digits are kept."""
        failures = [np.ones(())] + [np.zeros(())] * (len(chances) - needed + 1)
        for works in chances:
            more = [each * (1 - works) for each in failures[:-1]]
            failures = [each * works for each in failures[:-1]] + failures[-1:]
            failures[1:] = map(np.add, failures[1:], more)
        return sum(failures[:-1]) / failures[-1]

    inner = Expression(Smooth(odds, True, POSITIVE), _checked(parts))
    return Expression(Smooth(lambda x: 1 / (1 + 1 / x), True, UNIT), [inner]).named(name)


@quiet
def exceeds(strength: Fit | Distribution, stress: Fit | Distribution) -> Quantity:
    """The chance that a value of one variable is above an independent value of another.

    Parameters
    ----------
    strength, stress
        Fits of continuous families, or what `Fit.at` gives.

    Returns
    -------
    Quantity

    Examples
    --------
    >>> import untwist as ut
    >>> strength, stress = ut.infer([61, 66, 58, 64, 70], "normal"), ut.infer([42, 51, 47, 55, 45], "normal")
    >>> round(ut.exceeds(strength, stress).estimate, 2)
    0.99
    """
    sides = [each.dist if isinstance(each, Fit) else each for each in (strength, stress)]
    for side in sides:
        if (
            not isinstance(side, Distribution)
            or not side.fit.model.free
            or side.law.discrete
            or side.covariates.ndim > 1
        ):
            raise DataError("exceeds needs two fits of continuous families, each at one setting of any covariates.")
    split = len(sides[0].fit.model.free)

    def given(side: Distribution, values: Array) -> Parameters:
        model = side.fit.model
        return model.condition(model.columns(dict(zip(model.free, values.T, strict=True))), side.covariates[None])

    # The integral runs over the narrower law, along which the other changes gently.
    centres = [side.fit.model.condition(side.fit.population.centre, side.covariates[None]) for side in sides]
    outer = int(
        np.argmin([np.ptp(side.law.quantile(ndtr([-1, 1]), at)) for side, at in zip(sides, centres, strict=True)])
    )

    def block(rows: Array) -> Array:
        thetas, inner = [given(sides[0], rows[:, :split]), given(sides[1], rows[:, split:])], sides[1 - outer].law
        x = sides[outer].law.quantile(ndtr(_SCORES), thetas[outer])
        above, below = (
            logsumexp(tail(x, thetas[1 - outer]) + _LOG_WEIGHTS, axis=1) for tail in (inner.logsf, inner.logcdf)
        )
        return above - below if outer else below - above

    def log_odds(*parameters: Array) -> Array:
        columns = np.stack(np.broadcast_arrays(*parameters), axis=-1)
        return in_blocks(block, columns.reshape(-1, len(parameters)), len(_SCORES)).reshape(columns.shape[:-1])

    parameters = [side.fit[name] for side in sides for name in side.fit.model.free]
    return expit(Expression(Smooth(log_odds), parameters)).named("P(strength > stress)")  # type: ignore[call-overload]

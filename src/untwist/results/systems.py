"""The reliability of a system from those of its parts, and of a strength against a stress."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit, logsumexp, ndtr

from untwist.arrays import Array, Parameters, in_blocks, quiet
from untwist.errors import DataError, check_whole
from untwist.mechanism.target import Form
from untwist.population.laws import beta
from untwist.population.marginal import APPROXIMATE, Marginal
from untwist.results.direct import Direct
from untwist.results.distribution import Distribution
from untwist.results.expression import Expression
from untwist.results.fit import Fit
from untwist.results.operations import Smooth
from untwist.results.quantity import Quantity
from untwist.sample.points import as_points

_SCORES = np.linspace(-8, 8, 161)  # of the trapezoid rule, which converges geometrically
_LOG_WEIGHTS = -(_SCORES**2) / 2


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
    parts = tuple(inner for part in parts for inner in getattr(part, "in_series", [part]))
    system, estimated = _system(len(parts), parts, "series"), [part for part in parts if isinstance(part, Quantity)]
    if known := [np.asarray(part) for part in parts if not isinstance(part, Quantity)]:  # they only scale the rest
        system = (series(*estimated) * math.prod(known)).named("series")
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


@quiet
def _system(needed: int, parts: tuple[Quantity | ArrayLike, ...], name: str) -> Quantity:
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

    def log_odds(*chances: Array) -> Array:
        """From the chance of each number of failures, up to one too many. No term is subtracted, so digits are kept."""
        failures = [np.ones(())] + [np.zeros(())] * (len(chances) - needed + 1)
        for works in chances:
            more = [each * (1 - works) for each in failures[:-1]]
            failures = [each * works for each in failures[:-1]] + failures[-1:]
            failures[1:] = map(np.add, failures[1:], more)
        return np.log(sum(failures[:-1])) - np.log(failures[-1])

    kind = _PassOrFail if needed == len(parts) > 1 and _are_counted(parts) else Expression
    return expit(kind(Smooth(log_odds, rising=True), parts)).named(name)  # type: ignore[call-overload]


def _are_counted(parts: Sequence[object]) -> bool:
    """Whether each is the proportion of a fit of its own to passes and failures."""
    fits = {
        part.fits[0].token: part.fits[0]
        for part in parts
        if isinstance(part, Direct) and part.target.form is Form.PARAMETER
    }
    return len(fits) == len(parts) and all(fit.model.name in ("bernoulli", "binomial") for fit in fits.values())


class _PassOrFail(Expression):
    """A series is taken as one test, of the fewest trials that any part had, with the product's share of passes.

    That is Lindstrom and Madden's method, as in Lloyd and Lipow (1962), Reliability: Management, Methods and
    Mathematics.
    """

    @cached_property
    def marginals(self) -> list[Marginal]:
        trials = min(fit.sample.n * fit.model.law.support.high for fit in self.fits)
        passes = trials * math.prod(fit.mle["p"] for fit in self.fits)
        law = Marginal(
            beta(passes, trials - passes + 1), beta(passes + 1, trials - passes), APPROXIMATE, "Lindstrom–Madden"
        )
        return [replace(law.mapped(logit, True, expit), centre=lambda: float(logit(passes / trials)))]

    def together(self, likelihoods: object, scores: Array) -> None:
        return None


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

"""A test that demonstrates a reliability if few enough units fail.

Meeker and Escobar (1998), Statistical Methods for Reliability Data, section 10.6.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincc

from untwist.arrays import Array, Numbers, quiet
from untwist.errors import MAX_UNITS, DataError, check_number, check_share, check_whole
from untwist.numerics.incomplete import betaincinv
from untwist.numerics.roots import least_whole
from untwist.results.table import Table, Tabular, percent
from untwist.sample.points import as_points

_HIGHEST = 1 - 1e-12  # reliability
_CHANCES = (0.5, 0.8, 0.95)  # of passing, for which a plan prints the reliability that is needed


@dataclass(frozen=True, repr=False)
class Demonstration(Tabular):
    """A plan, as `demonstration` returns it. It prints how good a product must be to pass.

    Attributes
    ----------
    n, duration, failures
        Test so many units for so long each, and pass if no more than so many fail. With no age, there is no duration.
    reliability, at, level, shape
        As they were given.

    Examples
    --------
    >>> import untwist as ut
    >>> ut.plan.demonstration(reliability=0.9, level=0.9).n
    22
    """

    n: int
    duration: float | None
    failures: int
    reliability: float
    at: float | None
    level: float
    shape: float | None

    @quiet
    def chance_of_passing(self, reliability: ArrayLike) -> float | Array:
        """The chance that the test is passed.

        Parameters
        ----------
        reliability
            The true one, at the age of the claim. The shape is taken to be as planned.

        Returns
        -------
        float or ndarray

        Examples
        --------
        >>> import untwist as ut
        >>> round(ut.plan.demonstration(reliability=0.9, level=0.9).chance_of_passing(0.99), 2)
        0.8
        """
        true = as_points(reliability, "reliability")
        if (outside := (true < 0) | (true > 1)).any():
            raise DataError(f"reliability is {true[outside].flat[0]:g}, but must lie from 0 to 1. Write 97% as 0.97.")
        chance = _passes(self.n, self.failures, self._lives * np.log(true))
        return chance if true.ndim else float(chance)

    def needed(self, chance: Numbers) -> Array:
        """The true reliability that passes with this chance."""
        return np.exp(_log_survival(self.n, self.failures, chance) / self._lives)

    @property
    def sentence(self) -> str:
        how_long = "" if self.duration is None else f" for {self.duration:,.5g} each"
        outcome = f"at most {self.failures} fail{'s' * (self.failures == 1)}" if self.failures else "none fails"
        claim = f"{percent(self.reliability)} {'work' if self.at is None else f'last {self.at:,.10g}'}"
        claim = f"with {percent(self.level)} confidence at least {claim}"
        return f"Test {self.n:,} units{how_long}: if {outcome}, then {claim}."

    def table(self) -> Table:
        true = [self.reliability, *map(float, self.needed(np.array(_CHANCES)))]
        records = [
            vars(self) | {"true_reliability": each, "chance_of_passing": self.chance_of_passing(each)} for each in true
        ]
        digits = 3 + int(-np.log10(1 - max(true) + 1e-15))
        cells = [[f"{each['true_reliability']:.{digits}f}", f"{each['chance_of_passing']:.1%}"] for each in records]
        assumed = [f"This holds if lives are Weibull with shape {self.shape:g}."] if self._lives != 1 else []
        return Table([self.sentence], ["true reliability", "chance of passing"], cells, assumed, records)

    @property
    def _lives(self) -> float:
        """The cumulative hazard of one unit on test, over that at the age of the claim."""
        return float(np.power(self.duration / self.at, self.shape)) if self.duration and self.at and self.shape else 1.0


@quiet
def demonstration(
    *,
    reliability: float,
    at: float | None = None,
    level: float = 0.95,
    shape: float | None = None,
    failures: int = 0,
    n: int | None = None,
    duration: float | None = None,
) -> Demonstration:
    """Plan a test which, if it is passed, shows a reliability with a given confidence.

    Parameters
    ----------
    reliability, at
        The claim: this share of the units last to this age. Units that just pass or fail need no age.
    level
        The confidence. A product that falls short of the claim passes at most 1 − level of the time.
    shape
        The Weibull shape, taken as known, which trades units against duration. A test as long as `at` needs none.
    failures
        How many may fail. More takes more units, but fails fewer good products.
    n, duration
        One of them, and the plan gives the other. With neither, the duration is `at`.

    Returns
    -------
    Demonstration

    Examples
    --------
    >>> import untwist as ut
    >>> round(ut.plan.demonstration(reliability=0.9, at=1000, shape=2, n=12).duration)
    1539
    """
    reliability, level = check_share(reliability, "reliability", _HIGHEST), check_share(level)
    failures = check_whole(failures, "failures", 0, 10**6)
    given = {"at": at, "shape": shape, "duration": duration}
    at, shape, duration = (None if value is None else check_number(value, name, 0) for name, value in given.items())
    if n is not None and duration is not None:
        raise DataError(f"n is {n} and duration is {duration:g}, but each settles the other. Give one of them.")
    if (n is not None or duration not in (None, at)) and not (at and shape):
        raise DataError(
            "To trade units against duration, give at (the age of the claim) and the Weibull shape. Or leave out n "
            "and duration, to find how many units a test needs that runs to that age."
        )
    if n is not None and at and shape:
        if (n := check_whole(n, "n", 1, MAX_UNITS)) <= failures:
            raise DataError(f"n is {n} and {failures} may fail, so any product would pass. Allow fewer failures.")
        duration = at * float(np.power(_log_survival(n, failures, 1 - level) / np.log(reliability), 1 / shape))
        return Demonstration(n, check_number(duration, "duration", 0), failures, reliability, at, level, shape)
    plan = Demonstration(0, duration or at, failures, reliability, at, level, shape)
    log_survival = plan._lives * np.log(reliability)
    least = least_whole(
        lambda n: _passes(n, failures, log_survival) <= (1 - level) * (1 + 1e-12), np.ones(()), failures + 1
    )
    if not least <= MAX_UNITS:
        raise DataError(f"No n up to {MAX_UNITS:,} shows a reliability of {reliability!r}. Test longer, or claim less.")
    return Demonstration(**vars(plan) | {"n": int(least)})


def _passes(n: Numbers, failures: int, log_survival: Numbers) -> Array:
    return betaincc(failures + 1, n - failures, -np.expm1(log_survival))


def _log_survival(n: int, failures: int, chance: Numbers) -> Array:
    """Of one unit on test, at which the test is passed with this chance."""
    return np.log1p(-betaincinv(failures + 1, n - failures, 1 - chance))

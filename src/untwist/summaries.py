"""A proportion or a rate from its two numbers."""

from __future__ import annotations

from untwist.errors import MAX_UNITS, check_number, check_whole
from untwist.families.discrete import Exposed
from untwist.inference import infer
from untwist.results.quantity import Quantity


def proportion(successes: int, trials: int) -> Quantity:
    """The chance of a success, with Clopper and Pearson's limits.

    Parameters
    ----------
    successes, trials
        Whole numbers.

    Returns
    -------
    Quantity
        A difference, ratio or odds ratio of two has melded limits, which agree with Fisher's exact test.

    Examples
    --------
    >>> import untwist as ut
    >>> [round(end, 3) for end in ut.proportion(3, 20).interval()]
    [0.032, 0.379]
    """
    trials = check_whole(trials, "trials", 1, MAX_UNITS)
    successes = check_whole(successes, "successes", 0, trials)
    return infer([successes], "binomial", known={"trials": trials})["p"].named(f"{successes} of {trials}")


def rate(events: int, exposure: float = 1.0) -> Quantity:
    """The rate of events in one unit of exposure, with Garwood's limits.

    Parameters
    ----------
    events
        How many were counted.
    exposure
        The time, area or other amount in which they were counted.

    Returns
    -------
    Quantity

    Examples
    --------
    >>> import untwist as ut
    >>> [round(end, 4) for end in ut.rate(11, exposure=800).interval()]
    [0.0069, 0.0246]
    """
    events, exposure = check_whole(events, "events", 0, MAX_UNITS), check_number(exposure, "exposure", 0)
    return infer([events], Exposed(), known={"exposure": exposure})["rate"].named(f"{events} in {exposure:g}")

"""The sample size that gives limits of a wanted width, found by simulating those very limits."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from untwist.arrays import quiet
from untwist.errors import MOST_UNITS, DataError, check_number, check_share
from untwist.families import resolve
from untwist.mechanism.mechanism import ModelLike
from untwist.mechanism.model import Source
from untwist.population.settings import Settings, Stream
from untwist.results.fit import Fit
from untwist.results.queries import Query
from untwist.results.table import Table, Tabular, percent
from untwist.sample.design import Stated
from untwist.simulation.answers import CohortAnalysis, LimitsWanted
from untwist.simulation.replicate import Study

_FIRST, _MOST_GROWTH = 20, 30  # the n that is tried first, and the factor by which one step may change it
_ROUGH, _CLOSE, _MOST_VALUES = 60, 400, 400_000  # replications, and values in all: a large sample's width varies little
_ENOUGH = 0.03  # of the width, as a share, which is about the error of its median
_DRAWS = 999


class Trial(NamedTuple):
    n: int
    width: float  # the median. For a ratio, its logarithm
    too_few: float


@dataclass(frozen=True, repr=False)
class Precision(Tabular):
    """A plan, as `precision` returns it. It prints the sizes that were simulated.

    Attributes
    ----------
    n
        The sample size. Half of such samples give narrower limits than were asked for, to within about 5%.
    too_few
        The share of them that give no limits at all, as when too few units fail.

    Examples
    --------
    >>> import untwist as ut
    >>> ut.plan.precision("exponential", truth={"rate": 1}, quantity="mean", ratio=3).too_few
    0.0
    """

    n: int
    too_few: float
    quantity: str
    level: float
    measure: str  # "ratio" or "width"
    wanted: float
    trials: Sequence[Trial]

    @property
    def sentence(self) -> str:
        size = f"a factor of {self.wanted:g}" if self.measure == "ratio" else f"{self.wanted:g}"
        limits = f"the {percent(self.level)} limits on {self.quantity}"
        return f"With {self.n:,} units, {limits} are typically about {size} apart."

    def table(self) -> Table:
        records = [
            {"n": n, self.measure: float(np.exp(width) if self.measure == "ratio" else width), "too_few": too_few}
            for n, width, too_few in self.trials
        ]
        cells = [[f"{each['n']:,}", f"{each[self.measure]:.4g}", f"{each['too_few']:.1%}"] for each in records]
        note = f"In {self.too_few:.1%} of such tests there are too few failures for any limits."
        return Table([self.sentence], ["n", f"median {self.measure}", "no limits"], cells, [note], records)


@quiet
def precision(
    model: ModelLike,
    *,
    truth: Mapping[str, float],
    quantity: str,
    ratio: float | None = None,
    width: float | None = None,
    level: float = 0.95,
    known: Mapping[str, float] | None = None,
    stop_at_time: float | None = None,
    censored_share: float | None = None,
    detection_limit: float | None = None,
    rng: int | np.random.Generator | None = 0,
) -> Precision:
    """Find the sample size at which the median two-sided interval is as narrow as wanted.

    Parameters
    ----------
    model, known, rng
        As in `infer`.
    truth
        A guess at each free parameter.
    quantity
        Its name, as in `Fit.table`.
    ratio, width
        One of them: the upper limit over the lower one, or the distance between the two.
    level
        The confidence level.
    stop_at_time, censored_share, detection_limit
        The censoring, as in `audit`.

    Returns
    -------
    Precision

    Examples
    --------
    >>> import untwist as ut
    >>> 12 <= ut.plan.precision("exponential", truth={"rate": 1}, quantity="mean", ratio=3).n <= 14
    True
    """
    if (ratio is None) == (width is None):
        raise DataError("Give either a ratio, such as 2, or a width.")
    measure, wanted = (
        ("width", check_number(width, "width", 0)) if ratio is None else ("ratio", check_number(ratio, "ratio", 1))
    )
    built, query, settings = (
        resolve(model, known),
        Query(quantity, check_share(level)),
        Settings.checked(_DRAWS, rng, None),
    )
    if not built.free:
        raise DataError(f"A plan simulates a model with parameters, and {built.name} has none. Choose a family.")
    source = Source(built, built.columns({**built.checked(truth, "truth", complete=True), **built.known}))
    analyst = Fit(built, Stated(_FIRST).recorded(source, np.random.default_rng(0), 1).sample(0), settings)
    question = LimitsWanted(query.interval, level, "both", None if query.content else query.quantity)
    if query.plain().side != "both":
        raise DataError(f"{quantity} has one limit, and so no width. Plan for the quantile, such as B10.")
    if question.ask:
        question.ask(analyst)  # a wrong name is refused now

    def trial(n: int, count: int) -> Trial:
        design = Stated(n, None, stop_at_time, censored_share, detection_limit)
        cohort = Study(source, design, analyst).cohort(
            settings.rng(Stream.AUDIT), min(count, max(_MOST_VALUES // n, 15)), settings
        )
        low, _, high, _ = CohortAnalysis(cohort).answers([question])[0].numbers[:, 0].T
        widths = np.abs(np.log(high / low)) if ratio else high - low
        return Trial(n, float(np.median(np.nan_to_num(widths, nan=np.inf, posinf=np.inf))), float(np.isnan(low).mean()))

    goal = float(np.log(wanted)) if ratio else wanted
    rough, _ = _search(lambda n: trial(n, _ROUGH), _FIRST, goal, 5 * _ENOUGH)
    best, trials = _search(lambda n: trial(n, _CLOSE), rough.n, goal, _ENOUGH)
    trials += [trial(n, _ROUGH) for n in (best.n // 2, 2 * best.n) if 1 < n <= MOST_UNITS]  # to show what n buys
    return Precision(best.n, best.too_few, str(quantity), level, measure, wanted, sorted(trials))


def _search(trial: Callable[[int], Trial], n: int, goal: float, slack: float) -> tuple[Trial, list[Trial]]:
    """Widths fall about as the root of n. Each step stays between the sizes that are known to be too few and enough."""
    trials, fewest, enough = [], 1, None
    while True:
        trials.append(last := trial(n))
        fewest, enough = (n + 1, enough) if last.width > goal else (fewest, last)
        if abs(last.width / goal - 1) < slack:
            return last, trials
        if enough and enough.n <= fewest:
            return enough, trials
        guess = n * min((last.width / goal) ** 2, _MOST_GROWTH if last.width < np.inf else 3)
        if fewest > MOST_UNITS:
            raise DataError(
                f"No n up to {MOST_UNITS:,} makes the limits that narrow. Ask for less, or let the test run longer."
            )
        most = enough.n - 1 if enough else MOST_UNITS
        n = round(guess) if fewest <= guess <= most or not enough else round(np.sqrt(fewest * most))
        n = min(max(n, fewest), most)

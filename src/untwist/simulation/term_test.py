"""Whether a term of a regression matters."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import chdtrc

from untwist.arrays import quiet
from untwist.errors import DataError
from untwist.mechanism.likelihood import LARGE_SAMPLE, ModelLikelihood, Shape
from untwist.models.conditional import Conditional
from untwist.numerics.surface import newton_maximise
from untwist.population.marginal import APPROXIMATE, share_error
from untwist.population.problem import Problem
from untwist.population.settings import Stream
from untwist.results.fit import Fit
from untwist.results.table import Table, Tabular, p_text
from untwist.sample.design import Observed
from untwist.simulation.cohort import cohort_size

_DRAWS_A_SAMPLE, _LEAST_SAMPLES = 5, 199  # each is fitted twice


@dataclass(frozen=True, repr=False)
class TermTest(Tabular):
    """A test that some coefficients are all 0, as `Regression.test` returns it.

    Attributes
    ----------
    term, coefficients
        What was asked, and the coefficients that it stands for.
    statistic, p_value, method, guarantee, mc_error
        The last three are as in `Interval`. A simulated p-value is never below 5/`n_draws`.

    Examples
    --------
    >>> import untwist as ut
    >>> test = ut.regress("y ~ g", {"y": [5.1, 4.9, 6.2, 5.8, 7.1, 7.4], "g": list("aabbcc")}).test("g")
    >>> test.coefficients, test.method, test.guarantee
    (['g[T.b]', 'g[T.c]'], 'F', 'exact')
    """

    term: str
    coefficients: Sequence[str]
    statistic: float | None
    p_value: float
    method: str
    guarantee: str = APPROXIMATE
    mc_error: float = 0.0
    hypothesis: str = ""

    def table(self) -> Table:
        statistic = "" if self.statistic is None else f"{self.statistic:.4g}"
        cells = [
            [
                self.term,
                str(len(self.coefficients)),
                statistic,
                p_text(self.p_value, self.mc_error),
                self.guarantee,
                self.method,
            ]
        ]
        columns = ["term", "coefficients", "statistic", "p", "guarantee", "method"]
        return Table(
            [], columns, cells, [f"Tested: {self.hypothesis[:1].lower()}{self.hypothesis[1:]}"], [dict(vars(self))]
        )


@quiet
def term_test(fit: Fit, term: str) -> TermTest:
    if not isinstance(fit.model, Conditional):
        raise DataError(f"{fit.model.formula} has no covariates, so it has no term to test. Use fit[name].p_value.")
    names, ignored = ([name for name in each if name in fit.model.free] for each in fit.model.term(str(term)))
    if not names:
        raise DataError(f"{term} has no coefficient that is free. Test another term.")
    hypothesis = f"That {term} has no effect, with the other terms allowed for"
    hypothesis += (
        f" but its interactions left out ({', '.join(ignored[:3])}{', …' * (len(ignored) > 3)})." if ignored else "."
    )
    result = partial(TermTest, term, names, hypothesis=hypothesis)
    if (own := fit.population.test(names, ignored)) is not None:
        return result(own.statistic and float(own.statistic), float(own.p_value), *own[2:])
    if ignored:
        fit = fit.of(
            fit.model.given(dict.fromkeys(ignored, 0.0)), fit.sample.as_points or fit.sample, fit.settings, "auto"
        )
    if len(names) == 1:
        limits = (coefficient := fit[names[0]]).interval()
        return result(None, float(coefficient.p_value(0)), limits.method, limits.guarantee)
    return _likelihood_ratio(fit, term, names, result)


def _likelihood_ratio(fit: Fit, term: str, names: list[str], result: Callable[..., TermTest]) -> TermTest:
    reduced = Problem(fit.model.given(dict.fromkeys(names, 0.0)), fit.sample, fit.settings)
    full, null = (each and each.tempered for each in (fit.population.problem.likelihood, reduced.likelihood))
    if not (isinstance(full, ModelLikelihood) and null and min(full.shape, null.shape) >= Shape.LEVEL):
        raise DataError(f"The likelihood has no maximum with {term} or without it, so there is no test. Add data.")
    observed = max(2 * float(full.peak.heights[0] - null.peak.heights[0]), 0.0)
    if full.shape is Shape.QUADRATIC and full.informative >= LARGE_SAMPLE:
        return result(observed, float(chdtrc(len(names), observed)), "likelihood ratio")
    count, step = (
        max((fit.settings.n_draws + 1) // _DRAWS_A_SAMPLE - 1, _LEAST_SAMPLES),
        cohort_size(Observed(fit.sample).rows),
    )

    def as_large(start: int) -> int:
        """A search that fails counts as large."""
        size = min(step, count - start)
        simulated: Any = null.simulated(null.peak.points.repeat(size, axis=0), fit.settings.rng(Stream.HYBRID, start))
        high, low = (
            newton_maximise(
                surface,
                np.tile(each.start, (size, 1)),
                np.tile(each.chart.basis, (size, 1, 1)),
                100,
                0.01,
                each.chart.reach,
            )
            for each, surface in ((full, full.of_batch(simulated.batch)), (null, simulated))
        )
        return int((~(high.found & (2 * (high.heights - low.heights) < observed - 1e-3))).sum())

    p_value = (1 + sum(fit.settings.map(as_large, range(0, count, step)))) / (count + 1)
    return result(observed, p_value, "simulated likelihood ratio", mc_error=share_error(p_value, count))

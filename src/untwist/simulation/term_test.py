"""Whether a term of a regression matters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from untwist.arrays import quiet
from untwist.errors import DataError
from untwist.mechanism.likelihood import LARGE_SAMPLE
from untwist.mechanism.model import Source
from untwist.models.conditional import Conditional
from untwist.numerics.surface import newton_maximise
from untwist.population.marginal import APPROXIMATE, share_error
from untwist.population.problem import Problem
from untwist.population.settings import Stream
from untwist.results.fit import Fit
from untwist.results.table import Table, Tabular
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

    def table(self) -> Table:
        statistic = "" if self.statistic is None else f"{self.statistic:.4g}"
        cells = [
            [self.term, str(len(self.coefficients)), statistic, f"{self.p_value:.3g}", self.guarantee, self.method]
        ]
        columns = ["term", "coefficients", "statistic", "p", "guarantee", "method"]
        return Table([], columns, cells, [], [dict(vars(self))])


@quiet
def term_test(fit: Fit, term: str) -> TermTest:
    if not isinstance(fit.model, Conditional):
        raise DataError(f"{fit.model.formula} has no covariates, so it has no term to test. Use fit[name].p_value.")
    if not (names := [name for name in fit.model.term(str(term)) if name in fit.model.free]):
        raise DataError(f"{term} has no coefficient that is free. Test another term.")
    if (own := fit.population.test(names)) is not None:
        return TermTest(term, names, own.statistic and float(own.statistic), float(own.p_value), *own[2:])
    if len(names) == 1:
        limits = (coefficient := fit[names[0]]).interval()
        return TermTest(term, names, None, float(coefficient.p_value(0)), limits.method, limits.guarantee)
    return _likelihood_ratio(fit, term, names)


def _likelihood_ratio(fit: Fit, term: str, names: list[str]) -> TermTest:
    reduced = Problem(fit.model.given(dict.fromkeys(names, 0.0)), fit.sample, fit.settings)
    full, null, design = fit.population.problem.likelihood, reduced.likelihood, Observed(fit.sample)
    if not (full and null and full.has_profile and null.has_profile):
        raise DataError(f"The likelihood has no maximum with {term} or without it, so there is no test. Add data.")
    observed = max(2 * float(full.peak.heights[0] - null.peak.heights[0]), 0.0)
    if full.large and full.informative >= LARGE_SAMPLE:
        return TermTest(term, names, observed, float(chdtrc(len(names), observed)), "likelihood ratio")
    source = Source(reduced.model, null.chart.theta(null.peak.points), fit.sample.covariates)
    count, step = max((fit.settings.n_draws + 1) // _DRAWS_A_SAMPLE - 1, _LEAST_SAMPLES), cohort_size(design.rows)

    def as_large(start: int) -> int:
        """A search that fails counts as large."""
        batch = design.batch(source, fit.settings.rng(Stream.HYBRID, start), min(step, count - start))
        high, low = (
            newton_maximise(
                each.of_batch(batch),
                np.tile(each.start, (len(batch), 1)),
                np.tile(each.chart.basis, (len(batch), 1, 1)),
                100,
                0.01,
                each.chart.reach,
            )
            for each in (full, null)
        )
        return int((~(high.found & (2 * (high.heights - low.heights) < observed - 1e-3))).sum())

    p_value = (1 + sum(fit.settings.map(as_large, range(0, count, step)))) / (count + 1)
    return TermTest(term, names, observed, p_value, "simulated likelihood ratio", mc_error=share_error(p_value, count))

"""What an audit can put to the test, and how each is judged against the truth."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from untwist.arrays import Array, Parameters, rows_of
from untwist.errors import DataError
from untwist.population.many import Many
from untwist.results.fit import Fit
from untwist.results.forecast import Forecast
from untwist.results.interval import tail_of
from untwist.results.quantity import Quantity
from untwist.results.queries import Query, number_in
from untwist.simulation.cohort import Ask

_FUTURES = 500  # that are simulated for each sample, to see how often its forecast would miss
_SOME_FUTURES, _SOME_COUNTS = 20, 3  # the same, where samples go together
_ROUNDING = 1e-12  # a limit this close to the truth, relatively, doesn't miss it
# The shares at which a band is judged, out into both tails.
CURVE = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99])
# A band with no model misses only at the corners of its steps, which a coarse grid would pass over.
FINE_CURVE = np.linspace(0.0002, 0.9998, 5000)


class Outcome(NamedTuple):
    """Of one replication. A claim about a whole region or band has only one way to miss, counted as `above`."""

    above: float
    below: float
    width: float
    guarantee: str = ""


@dataclass(frozen=True)
class Claim:
    name: str
    judge: Callable[..., Outcome]  # of a fit for each study
    whole: bool = False
    ask: Ask | None = None  # for one number, so that many samples can go together, and rivals can answer too
    level: float = 0.95
    side: str = "both"
    truth: float = np.nan
    thetas: Sequence[Parameters] | None = None  # of the studies, if the truth is the quantity's value there
    chances: Callable[[Array], Array] | None = None  # for a future value: of missing, on each side of rows of limits
    futures: Callable[[Quantity, Many, np.random.Generator], Array] | None = None  # some for each sample

    def of_limits(self, limits: Array) -> Array:
        """For each row of a lower and an upper limit: whether it is above, whether below, and its width."""
        slack, (low, high) = _ROUNDING * abs(self.truth) if np.isfinite(self.truth) else 0, limits.T
        misses = self.chances(limits) if self.chances else np.c_[low > self.truth + slack, high < self.truth - slack]
        return np.where(
            np.isnan(limits).any(axis=1, keepdims=True), np.nan, np.c_[misses, np.where(low < high, high - low, 0)]
        )

    def of_scores(self, scores: Array) -> Array:
        edge = -ndtri(tail_of(self.level, self.side)) - 1e-9
        misses = [
            (self.side != other) * (sign * scores > edge).mean(axis=1) for sign, other in ((-1, "upper"), (1, "lower"))
        ]
        return np.where(
            np.isnan(scores).any(axis=1, keepdims=True), np.nan, np.c_[*misses, np.full(len(scores), np.nan)]
        )


def _by_limits(name: str, ask: Ask, level: float, side: str, **more: Any) -> Claim:
    def judge(*fits: Fit) -> Outcome:
        limits = ask(*fits).interval(level, side)
        return Outcome(*own.of_limits(np.array([[*limits]]))[0], limits.guarantee)  # type: ignore[call-arg]

    own = Claim(name, judge, False, ask, level, side, **more)
    return own


def claim(name: str, query: Query, real: Fit, truth: Parameters, shares: Array = CURVE) -> Claim:
    """`real` is a fit of the model that makes the data, and `truth` its parameters."""
    level, at = query.level, query.at
    word, _, rest = query.text.strip().lower().partition(":") if query.text not in real.model.free else ("", "", "")

    def region(fit: Fit) -> Outcome:
        held = fit.region(level=level)
        return Outcome(
            float(not held.contains(**{key: truth[key].item() for key in held.names})), 0, np.nan, held.guarantee
        )

    if word == "region":
        return Claim(name, region, whole=True)
    if word in ("next", "tolerance", "band"):
        law, theta = real.model.law, real.model.condition(truth, real.at(**at).covariates[None])

    def chances(limits: Array) -> Array:
        """Of a value below the lower limit, and above the upper one."""
        return np.exp(np.hstack([law.logcdf(limits[:, :1] - law.discrete, theta), law.logsf(limits[:, 1:], theta)]))

    def futures(_: Quantity, many: Many, rng: np.random.Generator) -> Array:
        return law.quantile((np.arange(_SOME_FUTURES) + rng.random((len(many.batch), 1))) / _SOME_FUTURES, theta)

    def tolerance(fit: Fit) -> Outcome:
        content = number_in(name, rest)
        limits = fit.at(**at).tolerance(content, level)
        missed = chances(np.array([[*limits]])).sum() > 1 - content
        return Outcome(float(missed), 0, limits.high - limits.low, limits.guarantee)

    if word == "next":
        return _by_limits(name, lambda fit: fit.at(**at).predict(), level, query.side, chances=chances, futures=futures)
    if word == "tolerance":
        return Claim(name, tolerance, whole=True)
    if word == "band":
        if rest not in ("hazard", "sf", "cdf", "quantile"):
            raise DataError(f"{name[:40]!r} is not a band. Choose band:hazard, band:sf, band:cdf or band:quantile.")
        grid = shares if rest == "quantile" else law.quantile(shares, theta)[0]
        return claim_on(name, lambda fit: getattr(fit.at(**at), rest)(grid), [real], [truth], level)
    return claim_on(name, query.quantity, [real], [truth], level, query.side)


def claim_on(
    name: str, ask: Ask, reals: Sequence[Fit], truths: Sequence[Parameters], level: float, side: str = "both"
) -> Claim:
    """On a quantity of one or more fits. A curve is judged by its band."""
    quantity, thetas = ask(*reals), {fit.token: truth for fit, truth in zip(reals, truths, strict=True)}
    if not isinstance(quantity, Quantity):
        raise DataError(
            f"The function for {name} returned {type(quantity).__name__}. It must take a fit and return a Quantity."
        )
    if any(fit.token not in thetas for fit in quantity.fits):
        raise DataError(f"{name} also depends on another fit. Call .audit() on the quantity, which simulates them all.")
    if isinstance(quantity, Forecast) and not quantity.shape:

        def futures(own: Any, many: Many, rng: np.random.Generator) -> Array:
            return own.futures(many, truths[0], rng, _SOME_COUNTS)

        return Claim(name, partial(_forecast, ask, truths[0], level, side), False, ask, level, side, futures=futures)
    if not quantity.is_function:
        raise DataError(
            f"{name} has no true value to hold. For a prediction, audit 'next', with any covariates in at=."
        )
    value = np.ravel(quantity.evaluate(thetas, np.arange(int(np.prod(quantity.shape)))))

    def band(*fits: Fit) -> Outcome:
        limits = ask(*fits).band(level)
        low, high = np.ravel(limits.low), np.ravel(limits.high)
        missed = ((low > value + _ROUNDING * abs(value)) | (high < value - _ROUNDING * abs(value))).any()
        return Outcome(float(missed), 0, float(np.median(high - low)), limits.guarantee)

    if quantity.shape:
        return Claim(name, band, whole=True)
    return _by_limits(name, ask, level, side, truth=value[0], thetas=truths)


def _forecast(ask: Ask, truth: Parameters, level: float, side: str, fit: Fit) -> Outcome:
    forecast = ask(fit)
    assert isinstance(forecast, Forecast)
    limits, counts = forecast.interval(level, side), forecast.counts(rows_of(truth, np.zeros(_FUTURES, int)))
    return Outcome(
        float((counts < limits.low).mean()),
        float((counts > limits.high).mean()),
        limits.high - limits.low,
        limits.guarantee,
    )

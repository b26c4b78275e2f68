"""A mechanism whose distribution is known, so that it also has a likelihood."""

from __future__ import annotations

import numpy as np

from untwist.arrays import Array, Numbers, Parameters
from untwist.mechanism import Mechanism
from untwist.mechanism.rows import SampleLikelihood
from untwist.sample import COMPLETE, Sample


class Family(Mechanism):
    """The noise is uniform, and the explaining function is the quantile function: the integral transform."""

    logged = False  # the noise is added to the logarithm of the value
    regular = True  # the support doesn't move with the free parameters
    includes_ends = False  # a value may lie on an end of the support

    size = ""  # what users call the number that is known of each row in a regression, if there is one
    ratio = ""  # and the exponential of a coefficient
    canonical = False  # the predictor of its regression is its canonical parameter

    def __init__(self) -> None:
        """A family states its parts as class attributes and methods."""

    @property
    def forms(self) -> list[str]:
        """The free parameters that are neither location nor scale."""
        return list(self.free)

    def working(self, x: Numbers) -> Array:
        """On the scale on which the noise is added."""
        return x

    def explain(self, noise: Array, theta: Parameters) -> Array:
        return self.quantile(noise, theta)

    def linked(self) -> Family | None:
        """The same family with first the parameter that a formula gives, if it can have covariates."""
        return None

    def sized(self, theta: Parameters, size: Array) -> Parameters:
        """The parameters of rows with these trials, exposures or weights."""
        raise NotImplementedError

    def up_to(self, size: float) -> Family:
        """With the support that rows of at most this size have."""
        return self

    def responses(self, sample: Sample, sizes: Array) -> Array:
        """What each row suggests for the first parameter, on its unconstrained scale."""
        raise NotImplementedError

    def guess(self, spread: float) -> Parameters:
        """Rough values of the other parameters, where those responses have this spread."""
        return {}

    def unit(self, theta: Parameters) -> Numbers:
        """A change in the first parameter, on its unconstrained scale, that moves the law by about its own width."""
        return 1.0

    def log_prior(self, theta: Parameters) -> Array:
        """Of a regression's structural population, on the unconstrained scales."""
        return 0 * next(iter(theta.values()))

    def likelihood(self, sample: Sample) -> SampleLikelihood:
        return SampleLikelihood(self, sample, self.chart(sample), self.regular)

    @property
    def remedy(self) -> str:
        if len(self.free) == 1:
            return "Add observations."
        name = next((name for name in ("shape", "sigma", "scale") if name in self.free), self.free[0])
        return f"Give a known {name}, as in known={{'{name}': 2}} (--known {name}=2), or add observations."

    def admit(self, sample: Sample) -> Sample:
        sample.check_one_column(self.name)
        return self.within_support(self.allow_for_rounding(sample))

    def within_support(self, sample: Sample) -> Sample:
        """Refuse an impossible row. An interval or an entry that starts where the support does is made open."""
        low, high = self.support
        if sample.design == COMPLETE and low < sample.low.min() and sample.low.max() < high:
            return sample
        closed = self.includes_ends
        below = (sample.high < low) | ((sample.high == low) & ~(sample.observed & closed))
        above = (sample.low > high) | ((sample.low == high) & ~(sample.observed & closed))
        hint = " If it means too small to measure, write <limit." if low == 0 and not self.discrete else ""
        sample.refuse(
            below | above | (np.isfinite(sample.low) & (sample.low < low) & (low == 0) & (sample.gauge is None)),
            lambda i: (
                f"{sample.cell(i)} is impossible for {self.name}, whose values lie between {low:g} and {high:g}. "
                f"Correct it, or choose another model.{hint}"
            ),
        )
        entry = sample.entry
        if entry is not None and low == 0:
            sample.refuse(entry < 0, lambda i: "the entry is negative. Use 0 for a unit that was watched from new.")
        # 0 means watched from new, even if values can be negative, unless negative entries show it to be a limit.
        if entry is not None and low < 0 and not ((entry < 0) & (entry > -np.inf)).any():
            entry = np.where(entry == 0, -np.inf, entry)
        from_start = sample.interval_censored & (sample.low <= low)
        entry = None if entry is None or (entry <= low).all() else entry
        if from_start.any() or entry is not sample.entry:
            return sample.revised(low=np.where(from_start, -np.inf, sample.low), entry=entry)
        return sample

"""Any continuous SciPy distribution, with its loc, scale and shapes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from untwist.arrays import Array, Parameters
from untwist.errors import DataError
from untwist.families.affine import Affine, Role
from untwist.families.from_scipy.wrapped import Summarised, Wrapped
from untwist.mechanism import POSITIVE, REAL, Range
from untwist.mechanism.likelihood import LARGE_SAMPLE
from untwist.numerics.special import l_moment
from untwist.population.equations import Solver
from untwist.sample import Sample

_LEAST_DRIFT = 0.3  # in spreads, or of their logarithm, over the last half of the way to an end


class ScipyContinuous(Affine):
    standard: Summarised
    location, scale = Role("loc"), Role("scale")

    def __init__(self, distribution: Any) -> None:
        self.distribution, self.name = distribution, f"scipy.stats.{distribution.name}"
        self.formula = "as SciPy defines it"
        self.parameters = {**Wrapped(distribution).shapes, "loc": REAL, "scale": POSITIVE}

    def given(self, known: Mapping[str, float] | None) -> Self:
        fixed = super().given(known)
        fixed.standard = Summarised(self.distribution, fixed.known)
        fixed.parameters = self.parameters | fixed.standard.shapes
        if len(fixed.forms) == 1:
            fixed.form_window = fixed.standard.window(fixed.forms[0])
        location, scale = fixed.place(dict(fixed.known))
        ends = np.array(fixed.standard.support)
        still = np.isinf(ends) | (not fixed.location_free and (not fixed.scale_free or ends == 0))
        fixed.support = Range(*map(float, np.where(still, location + scale * ends, REAL)))
        fixed.regular = bool(still.all()) and fixed.standard.fixed
        fixed.ridged = len(fixed.forms) > 1
        fixed.thinning = 10 if fixed.ridged else 1  # there is no table of quantiles, and few draws have a root
        fixed.may_rule_out_data = fixed.standard.fixed or len(fixed.forms) != 1  # else as for the GEV
        # With a third parameter, r* missed 9% on ten values of the generalised logistic.
        fixed.has_better_likelihood = (
            fixed.regular and len(fixed.free) <= 2 and fixed.standard.is_log_concave(fixed.known)
        )
        if fixed.has_better_likelihood and any(
            fixed.standard.has_limiting_law(each, fixed.known) for each in fixed.forms
        ):
            fixed.has_better_likelihood = False
        return fixed

    def explain(self, noise: Array, theta: Parameters) -> Array:
        location, scale = self.place(theta)
        return location + scale * self.standard.explain(noise, theta)

    def limiting(self, name: str, theta: Parameters) -> Array:
        """To keep the law in place, the location and the scale must undo what a shape does on its way to an end."""
        values = theta[name]
        if len(self.forms) != 1 or name in self.forms:
            return values
        (form,) = self.forms
        for end, place in zip(self.parameters[form], self.form_window, strict=True):
            if (at_end := theta[form] == end).any() and abs(drift := self._drift(name, form, place)) > _LEAST_DRIFT:
                values = np.where(at_end, self.parameters[name][drift < 0], values)
        return values

    def _drift(self, name: str, form: str, place: float) -> float:
        """How the standard law's size or middle moves over the last half of a shape's way to this place."""
        shapes = self.parameters[form].from_unconstrained(np.array([[place / 2], [place]]))
        low, middle, high = self.standard.quantile(np.array([0.25, 0.5, 0.75]), {**self.known, form: shapes}).T
        size = high - low if self.location_free else np.abs(low) + np.abs(high)
        return np.diff(np.log(size) if name == "scale" else middle / size**self.scale_free).item()

    def possible(self, name: str, sample: Sample) -> Range:
        low, high = self.standard.support
        if name != "loc":
            return super().possible(name, sample)
        least, most = np.nextafter(sample.low.max(), np.inf), np.nextafter(sample.high.min(), -np.inf)
        return Range(least if high <= 0 else -np.inf, most if low >= 0 else np.inf)

    def admit(self, sample: Sample) -> Sample:
        if self.forms and self.standard.symmetric and self.scale_free and sample.n < 4:
            raise DataError(f"{self.name} needs at least 4 values, and there are only {sample.n}. {self.remedy}")
        if len(self.forms) > 1 and self.location_free and not self.regular and sample.n < LARGE_SAMPLE:
            # On 15 to 150 values of burr and johnsonsb, every route missed from 10% to 90% of the time on one side.
            raise DataError(
                f"It takes {LARGE_SAMPLE:,} values to place an end of {self.name} and also tell its shapes apart, and "
                f"there are {sample.n}. Give loc or a shape as known, as in known={{'loc': 0}}."
            )
        return super().admit(sample)

    def statistics(self, samples: Array) -> Array:
        """With several shapes, as many L-moments as there are parameters, for the general solver."""
        if len(self.forms) < 2:
            return super().statistics(samples)
        ordered = np.sort(samples, axis=-1)
        first, second, *rest = (l_moment(ordered, order + 1) for order in range(len(self.free)))
        return np.stack([first, np.log(second), *(moment / second for moment in rest)], axis=-1)

    def solver(self, data: Array) -> Solver | None:
        return super().solver(data) if len(self.forms) < 2 else None

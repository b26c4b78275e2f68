"""Families in which the value, or its logarithm, is location + scale × noise. Every continuous family is one."""

from __future__ import annotations

import copy
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from untwist.arrays import Array, Numbers, Parameters
from untwist.errors import DataError
from untwist.families import affine_chart, affine_equations, recorded
from untwist.families.family import Family
from untwist.families.standard import Standard
from untwist.mechanism import REAL
from untwist.mechanism.likelihood import Chart
from untwist.mechanism.target import Form, Target
from untwist.population.equations import Solver
from untwist.population.laws import Map
from untwist.sample import Sample
from untwist.sample.batch import Batch

LOCATION = "location"


class Role(NamedTuple):
    """The parameter that plays the location or the scale, with the maps to that role and back."""

    name: str
    to_role: Map = np.asarray
    from_role: Map = np.asarray


def _in_role(role: Role | None, theta: Parameters, default: float) -> Array:
    return role.to_role(theta[role.name]) if role and role.name in theta else np.array(default)


class Affine(Family):
    standard: Standard
    size = "weights"
    location: Role | None = None  # None is 0
    scale: Role | None = None  # None is 1
    form_window = (-np.inf, np.inf)  # of the form's free coordinate: beyond it the law no longer changes

    @property
    def location_free(self) -> bool:
        return self.location is not None and self.location.name not in self.known

    @property
    def scale_free(self) -> bool:
        return self.scale is not None and self.scale.name not in self.known

    @property
    def forms(self) -> list[str]:
        return [name for name in self.free if name not in [role.name for role in (self.location, self.scale) if role]]

    @property
    def form_is_ordered(self) -> bool:
        """Whether the statistic of form is monotone for every noise. A known location or scale makes it another."""
        usual = self.scale is None or (self.scale_free and (self.location_free or self.location is None))
        return usual and self.standard.ordered

    def working(self, x: Numbers) -> Array:
        return np.log(np.maximum(x, 0)) if self.logged else x

    def natural(self, y: Numbers) -> Array:
        return np.exp(y) if self.logged else y

    def place(self, theta: Parameters) -> tuple[Array, Array]:
        """The location and the scale. One that theta lacks is taken as 0 or 1."""
        return _in_role(self.location, theta, 0.0), _in_role(self.scale, theta, 1.0)

    def assemble(self, location: Numbers, scale: Numbers) -> Parameters:
        """The inverse of `place`, for the roles that are free."""
        roles = ((self.location, location), (self.scale, scale))
        return {role.name: role.from_role(value) for role, value in roles if role and role.name not in self.known}

    def standardised(self, x: Numbers, theta: Parameters) -> Array:
        location, scale = self.place(theta)
        y = self.working(x)
        z = (y - location) / scale
        return z if np.isfinite(y).all() else np.where(np.isinf(y), y, z)

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        location, scale = self.place(theta)
        return self.natural(location + scale * self.standard.quantile(p, theta))

    def logcdf(self, x: Numbers, theta: Parameters) -> Array:
        return self.standard.logcdf(self.standardised(x, theta), theta)

    def logsf(self, x: Numbers, theta: Parameters) -> Array:
        return self.standard.logsf(self.standardised(x, theta), theta)

    def log_tails(self, x: Numbers, theta: Parameters) -> tuple[Array, Array]:
        return self.standard.log_tails(self.standardised(x, theta), theta)

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        return self._per_unit(self.standard.logpdf(self.standardised(x, theta), theta), x, theta)

    def log_hazard(self, x: Numbers, theta: Parameters) -> Array:
        return self._per_unit(self.standard.log_hazard(self.standardised(x, theta), theta), x, theta)

    def _per_unit(self, log_rate: Array, x: Numbers, theta: Parameters) -> Array:
        """From a rate per unit of noise to one per unit of x."""
        log_rate = log_rate - np.log(self.place(theta)[1])
        return log_rate - self.working(x) if self.logged else log_rate

    def mean(self, theta: Parameters) -> Array:
        location, scale = self.place(theta)
        if self.logged:
            return np.exp(location + self.standard.cumulant(scale, theta))
        return location + scale * self.standard.mean(theta)

    def std(self, theta: Parameters) -> Array:
        location, scale = self.place(theta)
        if not self.logged:
            return scale * self.standard.std(theta)
        least = np.maximum(scale, 1e-5)  # below this the difference cancels, and is quadratic
        first, second = self.standard.cumulant(least, theta), self.standard.cumulant(2 * least, theta)
        std = np.exp(location + second / 2) * np.sqrt(-np.expm1(2 * first - second)) * scale / least
        return np.where(second < np.inf, std, np.inf)

    def statistics(self, samples: Array) -> Array:
        y = np.sort(self.standardised(samples, dict(self.known)), axis=-1)
        form = self.form(y) if self.forms else np.zeros(len(y))
        return np.stack([*self.summaries(y, form), form][: len(self.free)], axis=-1)

    def solver(self, data: Array) -> Solver | None:
        return partial(affine_equations.solve, self, self.standard.guess(float(np.std(self.working(data)))))

    def pivotal(self, target: Target) -> bool:
        if self.forms:
            return self.form_is_ordered and target.form is Form.PARAMETER and target.name in self.forms
        moments = () if self.logged else (Form.MEAN, Form.STD)
        return target.form in (Form.PARAMETER, Form.QUANTILE, Form.CDF, Form.SF, *moments)

    def monotone(self, target: Target) -> bool:
        if target.form is Form.HAZARD:
            return self.location_free and self.standard.log_concave
        if self.forms:
            return False
        return self.pivotal(target) or (self.location_free and target.form in (Form.MEAN, Form.STD))

    def located(self, name: str) -> Self:
        """The same family with its location on the working scale as a parameter of this name."""
        assert self.location is not None
        other = copy.copy(self)
        other.location = Role(name)
        other.parameters = {name: REAL} | {
            key: span for key, span in self.parameters.items() if key != self.location.name
        }
        return other

    def linked(self) -> Family | None:
        return self.located(LOCATION) if self.regular or self.forms else None  # an edge has no smooth likelihood

    def sized(self, theta: Parameters, size: Array) -> Parameters:
        assert self.scale is not None
        return theta | {self.scale.name: self.scale.from_role(self.place(theta)[1] / np.sqrt(size))}

    def responses(self, sample: Sample, sizes: Array) -> Array:
        return self.middles(sample)

    def guess(self, spread: float) -> Parameters:
        form = self.standard.guess(spread)
        width = np.ptp(self.standard.quantile(np.array([0.16, 0.84]), form)) / 2
        return form | ({self.scale.name: self.scale.from_role(spread / width)} if self.scale else {})

    def unit(self, theta: Parameters) -> Numbers:
        return self.place(theta)[1] if self.location else 1.0

    def chart(self, sample: Sample) -> Chart:
        return affine_chart.chart(self, sample)

    def charts(self, batch: Batch) -> Chart:
        return affine_chart.charts(self, batch)

    def middles(self, sample: Sample | Batch) -> Array:
        """One number for each row on the working scale: its middle, or its finite end."""
        low, high = self.working(sample.low), self.working(sample.high)
        return np.where(np.isinf(high), low, np.where(np.isinf(low), high, (low + high) / 2))

    def mle(self, sample: Sample) -> dict[str, float] | None:
        if self.forms and not self.regular and not self.likelihood(sample).peak.rounded[0]:
            raise DataError(
                f"The likelihood of {self.name} has no proper maximum here, though its limits don't need one."
            )
        return None

    def allow_for_rounding(self, sample: Sample) -> Sample:
        def spread(rows: Array) -> float:
            if not self.scale_free and not self.forms:
                known = dict(self.known)
                return float(self.place(known)[1] * np.ptp(self.standard.quantile(np.array([0.16, 0.84]), known)) / 2)
            return recorded.spread(self, sample, rows)

        return recorded.allow_for_rounding(self, sample, spread)

    def takes_as_given(self, batch: Batch) -> Array:
        return recorded.plain(batch, self.support, len(self.free))

    def admit(self, sample: Sample) -> Sample:
        sample = super().admit(sample)
        size, failures = len(self.free), sample.count(sample.observed | sample.interval_censored)
        both_sides = sample.left_censored.any() and sample.right_censored.any()
        if sample.n < size:
            raise DataError(f"{self.name} needs at least {size} values, and there are only {sample.n}. {self.remedy}")
        if size > 1 and failures < size and not both_sides:
            noun = "detected value" if sample.left_censored.any() else "failure"
            seen = {0: f"With no {noun}, the data", 1: f"One {noun}"}.get(failures, f"{failures} {noun}s")
            raise DataError(f"{seen} can't bound the shape or spread of {self.name}. {self.remedy}")
        low, high = self.working(sample.low.max()), self.working(sample.high.min())
        location = self.place(dict(self.known))[0]
        pinned = self.location_free or (low <= location <= high)
        all_equal = low <= high + 1e-12 * max(abs(high), abs(high - location))
        # Two neighbouring intervals still bound the spread from above.
        adjoining = low == high and sample.interval_censored.sum() > 1 and not sample.observed.any() and self.regular
        if all_equal and not adjoining and (size > 1 or (self.scale_free and pinned)) and (pinned or self.forms):
            raise DataError(
                f"The spread of {self.name} can't be estimated, because every row is consistent with the one value "
                f"{min(sample.high.min(), max(sample.low.max(), sample.high.min())):g}. If the values were rounded, "
                f"give their resolution, and a known spread. {self.remedy}"
            )
        return sample

    def form(self, y: Array) -> Array:
        """The statistic of form of sorted samples, which the free location and scale don't move."""
        return self.standard.form(y, self.location_free, self.scale_free)

    def form_excess(self, y: Array, form: Array) -> Array:
        """Any number with the sign of each sample's statistic of form less the one given."""
        return self.form(y) - form

    def prepared(self, y: Array, form: Array) -> Array:
        """What the centre and the spread are taken of, in samples with these statistics of form."""
        return y

    def summaries(self, y: Array, form: Array) -> list[Array]:
        """The statistics of the location and the scale, for those that are free."""
        y, standard = self.prepared(y, form), self.standard
        centre = [standard.centre(y)] if self.location_free else []
        return [*centre, standard.spread(y) if centre else standard.size(y)] if self.scale_free else centre

"""Families in which the value, or its logarithm, is location + scale × noise. Every continuous family is one."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from untwist.arrays import Array, Numbers, Parameters
from untwist.errors import DataError
from untwist.families.family import Family
from untwist.families.standard import Standard
from untwist.numerics.roots import rising_root
from untwist.population.equations import NO_SOLUTION, NOT_CONVERGED, SOLVED, Solutions, Solver
from untwist.population.laws import Map
from untwist.population.likelihood import Chart
from untwist.population.target import Target
from untwist.sample import Sample


class Role(NamedTuple):
    """The parameter that plays the location or the scale, with the maps to that role and back."""

    name: str
    to_role: Map = np.asarray
    from_role: Map = np.asarray


class Affine(Family):
    standard: Standard
    logged = False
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
        """The free parameters that are neither location nor scale."""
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
        location, scale = (
            role.to_role(theta[role.name]) if role and role.name in theta else np.array(default)
            for role, default in ((self.location, 0.0), (self.scale, 1.0))
        )
        return location, scale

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

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        density = self.standard.logpdf(self.standardised(x, theta), theta) - np.log(self.place(theta)[1])
        return density - self.working(x) if self.logged else density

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
        return np.stack([*self._summaries(y, form), form][: len(self.free)], axis=-1)

    def solver(self, data: Array) -> Solver | None:
        return partial(self._solve, self.standard.guess(float(np.std(self.working(data)))))

    def pivotal(self, target: Target) -> bool:
        if self.forms:
            return self.form_is_ordered and target.kind == "parameter" and target.name in self.forms
        return target.kind in ("parameter", "quantile", "cdf", "sf") or (
            target.kind in ("mean", "std") and not self.logged
        )

    def chart(self, sample: Sample) -> Chart:
        """The location is measured from the middle of the failures in units of the scale, which straightens ridges."""
        anchor, spread, share = self.rough(sample)
        forms, (location, scale) = self.forms, self.place(dict(self.known))
        guess = {**self.standard.guess(spread / float(scale)), **self.known}
        low, high, at_anchor = np.ravel(self.standard.quantile(np.array([0.16, 0.84, share]), guess))
        if self.location_free:
            zero, one = (float(self.standard.offset(v, guess)) for v in (0.0, 1.0))
            start = [(-at_anchor - zero) / (one - zero), np.log(2 * spread / (high - low))][: 1 + self.scale_free]
        else:
            start = [np.log(np.hypot(anchor - location, spread) / np.hypot(low, high))][: self.scale_free]
        start += [self.parameters[name].free(guess[name]) for name in forms]

        def theta(points: Array) -> Parameters:
            values = {name: np.full((len(points), 1), value) for name, value in self.known.items()}
            values |= {name: self.parameters[name].bound(points[:, [i - len(forms)]]) for i, name in enumerate(forms)}
            sigma = np.exp(points[:, [int(self.location_free)]]) if self.scale_free else scale
            mu = anchor + sigma * self.standard.offset(points[:, :1], values) if self.location_free else location
            return values | self.assemble(mu, sigma)

        def log_jacobian(points: Array) -> Array:
            if forms:
                return self._log_jacobian(sample, theta(points))
            return points[:, 1] if self.location_free and self.scale_free else 0 * points[:, 0]

        widths = np.full(len(start), 1 / np.sqrt(max(sample.count(sample.observed | sample.interval_censored), 1)))
        return Chart(theta, np.array(start, dtype=float), widths, log_jacobian)

    def _log_jacobian(self, sample: Sample, theta: Parameters) -> Array:
        """How far the data move with the chart's coordinates at fixed noise (Hannig)."""
        z = self.standardised(np.where(np.isfinite(sample.high), sample.high, sample.low), theta)
        moves = [np.ones_like(z)] * self.location_free + [z] * self.scale_free
        moves += [self.standard.form_slopes(z, theta, name, self.parameters[name]) for name in self.forms]
        slopes = np.nan_to_num(np.stack(np.broadcast_arrays(*moves), axis=1), posinf=0, neginf=0)
        volume = np.linalg.slogdet((slopes * sample.counts) @ slopes.swapaxes(1, 2))[1] / 2
        return volume + len(moves) * np.log(np.ravel(self.place(theta)[1]))

    def mle(self, sample: Sample) -> dict[str, float] | None:
        if self.forms and not self.regular and self.likelihood(sample).smooth_peak is None:
            raise DataError(
                f"The likelihood of {self.name} has no proper maximum here, though its limits don't need one."
            )
        return None

    def rough(self, sample: Sample) -> tuple[float, float, float]:
        """The middle and the spread of the informative rows on the working scale, and the share of units below it."""
        low, high = self.working(sample.low), self.working(sample.high)
        y = np.where(np.isinf(high), low, np.where(np.isinf(low), high, (low + high) / 2))
        informative = np.isfinite(low) & np.isfinite(high)
        counts = sample.counts * (informative if informative.any() else np.isfinite(y))
        y = np.where(counts > 0, y, 0)
        middle = counts @ y / counts.sum()
        ends = np.r_[low, high]
        extent = np.ptp(ends[np.isfinite(ends)]) or abs(middle) or 1.0
        spread = extent * np.sqrt(counts @ ((y - middle) / extent * (counts > 0)) ** 2 / counts.sum())
        below = sample.count(sample.left_censored) + sample.count(informative) / 2
        return float(middle), float(max(spread, extent / 20)), (below + 0.25) / (sample.n + 0.5)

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
        if (size > 1 or (self.scale_free and pinned)) and low <= high + 1e-12 * abs(high) and (pinned or self.forms):
            raise DataError(
                f"The spread of {self.name} can't be estimated, because every row is consistent with the one value "
                f"{min(sample.high.min(), max(sample.low.max(), sample.high.min())):g}. If the values were rounded, "
                f"give each as an interval, as in Sample.between(x - 0.5, x + 0.5), with a known spread. {self.remedy}"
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

    def _summaries(self, y: Array, form: Array) -> list[Array]:
        """The statistics of the location and the scale, for those that are free."""
        y, standard = self.prepared(y, form), self.standard
        centre = [standard.centre(y)] if self.location_free else []
        return [*centre, standard.spread(y) if centre else standard.size(y)] if self.scale_free else centre

    def _solve(self, guess: dict[str, float], noise: Array, wanted: Array) -> Solutions:
        """The form has an equation of its own, with one root a draw. Given the form, the rest is linear."""
        noise, form, status = np.sort(noise, axis=-1), {}, np.full(len(noise), SOLVED)
        if self.forms:
            (name,) = self.forms
            root = self._form_root(name, guess[name], noise, wanted[:, -1])
            form[name] = self.parameters[name].bound(root[:, None])
            status = np.select([np.isnan(root), np.isinf(root)], [NOT_CONVERGED, NO_SOLUTION], SOLVED)
        made = self._summaries(self.standard.quantile(noise, {**self.known, **form}), wanted[:, -1])
        location, scale = self.place(dict(self.known))
        if self.scale_free:
            scale = wanted[:, int(self.location_free)] / made[-1]
        if self.location_free:
            location = wanted[:, 0] - scale * made[0] if self.scale_free else scale * (wanted[:, 0] - made[0])
        solved = form | self.assemble(location, scale)
        return Solutions(np.column_stack([solved[name] for name in self.free]), status)

    def _form_root(self, name: str, guess: float, noise: Array, wanted: Array) -> Array:
        span = self.parameters[name]

        def excess(free: Array, noise: Array, form: Array) -> Array:
            return self.form_excess(self.standard.quantile(noise, {**self.known, name: span.bound(free[:, None])}), form)

        start = np.clip(float(span.free(guess)), *self.form_window)
        even = (np.arange(noise.shape[1]) + 0.5) / noise.shape[1]
        sign = 1 if np.diff(excess(start + np.array([-0.2, 0.2]), even[None], np.zeros(2)))[0] > 0 else -1
        return rising_root(
            lambda free, which: sign * excess(free, noise[which], wanted[which]),
            np.full(len(noise), start),
            0.3,
            self.form_window,
            1e-8,
        )

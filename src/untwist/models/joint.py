"""Independent fits as one model, whose log-likelihood is the sum of theirs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence, Sized
from functools import cached_property

import numpy as np

from untwist.arrays import Array, Parameters, rows_of
from untwist.mechanism import Model
from untwist.mechanism.likelihood import Chart, Likelihood
from untwist.numerics.surface import Derivatives, Peaks
from untwist.population.base import Population

MOST_PARAMETERS = 100  # of a joint likelihood: a target's Hessian costs the cube of their number


def merged(thetas: Sequence[Mapping[str, object]], prefixes: Sequence[str]) -> Parameters:
    return {
        prefix + name: value for prefix, theta in zip(prefixes, thetas, strict=True) for name, value in theta.items()
    }


def numbered(parts: Sized) -> list[str]:
    return [f"{place}/" for place in range(len(parts))]


class Joint(Model):
    name = "independent fits"

    def __init__(self, parts: Sequence[Model], prefixes: Sequence[str]) -> None:
        self.parts, self.prefixes = parts, prefixes
        self.parameters = merged([part.parameters for part in parts], prefixes)
        self.known = merged([part.known for part in parts], prefixes)

    def split(self, theta: Parameters) -> list[Parameters]:
        pairs = zip(self.prefixes, self.parts, strict=True)
        return [{name: theta[prefix + name] for name in part.parameters} for prefix, part in pairs]


class JointPopulation(Population):
    route = Joint.name
    model: Joint

    def __init__(self, parts: Sequence[Population]) -> None:
        self.parts, self.model = parts, Joint([part.model for part in parts], numbered(parts))
        self.settings = min((part.settings for part in parts), key=lambda settings: settings.n_draws)

    def draw(self) -> Parameters:
        return merged(
            [rows_of(part.draws, self.settings.order(i, self.settings.n_draws)) for i, part in enumerate(self.parts)],
            self.model.prefixes,
        )

    @cached_property
    def centre(self) -> Parameters:
        return merged([part.centre for part in self.parts], self.model.prefixes)

    @cached_property
    def round_trips(self) -> Parameters | None:
        return self._paired([part.round_trips for part in self.parts])

    def round_trips_from(self, theta: Parameters) -> Parameters | None:
        pairs = zip(self.parts, self.model.split(theta), strict=True)
        return self._paired([part.round_trips_from(own) for part, own in pairs])

    def _paired(self, of_parts: Sequence[Parameters | None]) -> Parameters | None:
        if len(trips := [each for each in of_parts if each is not None]) < len(of_parts):
            return None
        pairs = [len(next(iter(theta.values()))) // 2 for theta in trips]
        orders = (self.settings.order(place, min(pairs)) for place in range(len(trips)))
        return merged(
            [rows_of(theta, np.r_[order, own + order]) for theta, own, order in zip(trips, pairs, orders, strict=True)],
            self.model.prefixes,
        )

    @cached_property
    def likelihood(self) -> Likelihood | None:
        if len(self.model.free) > MOST_PARAMETERS:
            return None
        found = filter(None, (part.problem.likelihood for part in self.parts))
        parts = [each for each in found if each.has_profile or (each.smooth_peak and not each.spiked)]
        return JointLikelihood(parts) if len(parts) == len(self.parts) else None


class JointLikelihood(Likelihood):
    regular = True

    def __init__(
        self, parts: Sequence[Likelihood], prefixes: Sequence[str] = (), held: Parameters | None = None
    ) -> None:
        self.prefixes, self.held = prefixes or numbered(parts), held or {}
        ends = np.cumsum(sizes := [part.peak.points.shape[1] for part in parts])
        self.blocks = [(part, slice(end - size, end)) for part, size, end in zip(parts, sizes, ends, strict=True)]
        self.informative = min(part.informative for part in parts)
        start, found = np.hstack([part.peak.points for part in parts]), [part.peak.found for part in parts]
        bases = np.zeros((len(start), ends[-1], ends[-1]))
        for part, block in self.blocks:
            bases[:, block, block] = part.peak.bases
        self.peak = Peaks(start, np.sum([part.peak.heights for part in parts], axis=0), bases, np.all(found, axis=0))
        self.smooth_peak = self.peak if all(part.smooth_peak for part in parts) else None
        for part, block in self.blocks:
            self.lesser_peaks += tuple(
                np.r_[start[0, : block.start], each, start[0, block.stop :]] for each in part.lesser_peaks
            )
        self.chart = Chart(
            lambda points: self._merged([part.chart.theta(points[:, block]) for part, block in self.blocks]),
            start[0],
            bases[0],
            log_nuisance=lambda points: np.sum(
                [part.chart.log_nuisance(points[:, block]) for part, block in self.blocks], axis=0
            ),
            reach=np.concatenate([part.chart.reach + 0 * part.peak.points[0] for part in parts]),
        )

    def theta(self, points: Array, samples: Array) -> Parameters:
        return self._merged([part.theta(points[..., block], samples) for part, block in self.blocks])

    def _merged(self, thetas: Sequence[Parameters]) -> Parameters:
        own = merged(thetas, self.prefixes)
        return rows_of(self.held, np.zeros(len(next(iter(own.values()))), int)) | own

    def values(self, points: Array, which: Array) -> Array:
        return np.sum([part.values(points[..., block], which) for part, block in self.blocks], axis=0)

    def derivatives(self, points: Array, basis: Array, step: Array, which: Array) -> Derivatives:
        """Each part is differenced in its own few coordinates."""
        value, gradient, hessian = np.zeros(len(points)), np.zeros(points.shape), np.zeros(basis.shape)
        for part, block in self.blocks:
            change, own = np.linalg.qr(basis[:, block].swapaxes(1, 2))
            height, slope, curvature = part.derivatives(points[:, block], own.swapaxes(1, 2), step, which)
            value += height
            gradient += (change @ slope[..., None])[..., 0]
            hessian += change @ curvature @ change.swapaxes(1, 2)
        return value, gradient, hessian

    def rounded_part(self) -> Likelihood | None:
        parts = {prefix: part for prefix, (part, _) in zip(self.prefixes, self.blocks, strict=True) if part.smooth}
        if self.smooth or not parts:
            return super().rounded_part()
        top = self.chart.theta(self.peak.points)
        return JointLikelihood(list(parts.values()), list(parts), top)

    def chance_fall(self, points: Array) -> Array:
        return np.sum([part.chance_fall(points[:, block]) for part, block in self.blocks], axis=0)

    @cached_property
    def canonical_parameter(self) -> Callable[[Array, Array], Array]:
        return lambda points, samples: np.concatenate(
            [part.canonical_parameter(points[..., block], samples) for part, block in self.blocks], axis=-1
        )

"""Independent fits as one model, whose log-likelihood is the sum of theirs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import replace
from functools import cached_property
from typing import Self, cast

import numpy as np

from untwist.arrays import Array, Parameters, rows_of, unworked
from untwist.mechanism import Model
from untwist.mechanism.likelihood import Chart, Likelihood, Shape
from untwist.numerics.surface import Derivatives, Ending, Peaks
from untwist.population.base import JOINT, Population

MOST_PARAMETERS = 100  # of a joint likelihood: a target's Hessian costs the cube of their number


def merged(thetas: Sequence[Mapping[str, object]], prefixes: Sequence[str]) -> Parameters:
    return {
        prefix + name: value for prefix, theta in zip(prefixes, thetas, strict=True) for name, value in theta.items()
    }


def numbered(parts: Sized) -> list[str]:
    return [f"{place}/" for place in range(len(parts))]


class Joint(Model):
    name = JOINT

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
        parts = [part.problem.likelihood for part in self.parts]
        return JointLikelihood(cast(list[Likelihood], parts)) if all(parts) else None


class JointLikelihood(Likelihood):
    def __init__(self, parts: Sequence[Likelihood], prefixes: Sequence[str] = ()) -> None:
        self.parts, self.prefixes = parts, prefixes or numbered(parts)
        ends = np.cumsum(sizes := [part.chart.basis.shape[-1] for part in parts])
        self.blocks = [(part, slice(end - size, end)) for part, size, end in zip(parts, sizes, ends, strict=True)]
        self.informative, self.regular = min(part.informative for part in parts), all(part.regular for part in parts)
        self.cancellation = max(part.cancellation for part in parts)

    def of_parts(self, parts: Sequence[Likelihood]) -> Self:
        other = unworked(self)
        JointLikelihood.__init__(other, parts, self.prefixes)
        return other

    @cached_property
    def chart(self) -> Chart:  # type: ignore[override]
        charts = [part.chart for part in self.parts]

        def theta(points: Array) -> Parameters:
            return merged([part.chart.theta(points[:, block]) for part, block in self.blocks], self.prefixes)

        starts = [np.atleast_2d(chart.start)[0] for chart in charts]  # among many samples, the first one's
        bases = self._side_by_side([chart.basis.reshape(-1, *chart.basis.shape[-2:])[:1] for chart in charts])
        pairs = zip(charts, starts, strict=True)
        reach, window = np.hstack([np.broadcast_arrays(chart.reach, chart.window, start)[:2] for chart, start in pairs])
        return Chart(theta, np.concatenate(starts), bases[0], reach=reach, window=window)

    @cached_property
    def shape(self) -> Shape:
        return min(part.shape for part in self.parts)

    @cached_property
    def peak(self) -> Peaks:
        peaks = [part.peak for part in self.parts]
        endings = np.array([each.endings for each in peaks])
        return Peaks(
            np.hstack([each.points for each in peaks]),
            np.sum([each.heights for each in peaks], axis=0),
            self._side_by_side([each.bases for each in peaks]),
            np.where((endings == Ending.LOST).any(axis=0), Ending.LOST, endings.max(axis=0)),
        )

    @cached_property
    def lesser_peaks(self) -> Array:
        top = self.peak.points[0]
        return np.array(
            [np.r_[top[: at.start], x, top[at.stop :]] for part, at in self.blocks for x in part.lesser_peaks]
        )

    @cached_property
    def start(self) -> Array:
        return np.concatenate([part.start for part in self.parts])

    @cached_property
    def tempered(self) -> Likelihood:
        return self.of_parts([part.tempered for part in self.parts])

    @property
    def size(self) -> int:
        return self.parts[0].size

    @property
    def cost(self) -> int:
        return sum(part.cost for part in self.parts)

    @property
    def usable(self) -> Array:
        return np.all([part.usable for part in self.parts], axis=0)

    def simulated(self, points: Array, rng: np.random.Generator) -> Likelihood:
        return self.of_parts([part.simulated(points[:, block], rng) for part, block in self.blocks])

    def theta(self, points: Array, samples: Array) -> Parameters:
        return merged([part.theta(points[..., block], samples) for part, block in self.blocks], self.prefixes)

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

    def certain_fall(self, points: Array, samples: Array | None = None) -> Array:
        return np.sum([part.certain_fall(points[:, block], samples) for part, block in self.blocks], axis=0)

    def edge_matters(self) -> Array:
        return np.any([part.edge_matters() for part in self.parts], axis=0)

    def with_tops(self, tops: Peaks) -> Self:
        for part, block in self.blocks:
            part.with_tops(replace(tops, points=tops.points[:, block]))
        return super().with_tops(tops)

    @cached_property
    def canonical_parameter(self) -> Callable[[Array, Array], Array] | None:
        owns = [(own, block) for part, block in self.blocks if (own := part.canonical_parameter)]
        if len(owns) < len(self.parts):
            return None
        return lambda points, samples: np.concatenate(
            [own(points[..., block], samples) for own, block in owns], axis=-1
        )

    def _side_by_side(self, bases: Sequence[Array]) -> Array:
        size = self.blocks[-1][1].stop
        whole = np.zeros((len(bases[0]), size, size))
        for own, (_, block) in zip(bases, self.blocks, strict=True):
            whole[:, block, block] = own
        return whole

"""The master equations s = ρ(θ; z), solved for blocks of noise."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from untwist.arrays import BLOCK, Array, Parameters
from untwist.errors import MOST_UNITS, DataError
from untwist.mechanism import Mechanism
from untwist.population.settings import Settings, Stream
from untwist.sample import Sample

SOLVED, NO_SOLUTION, NOT_CONVERGED = 0, 1, 2


@dataclass(frozen=True)
class Solutions:
    """The free parameters, a row for each noise. The others are further roots, or the ends of a stretch of them."""

    first: Array
    status: Array
    others: tuple[Array, ...] = ()


Solver = Callable[[Array, Array], Solutions]  # (noise, the statistics to be met by each row of it)


def units(sample: Sample) -> Array:
    """One value for each unit of a complete sample."""
    if sample.n > MOST_UNITS:
        raise DataError(
            f"Simulation takes at most {MOST_UNITS:,} values, and these are {sample.n:,}. Use a built-in family."
        )
    return np.repeat(sample.low, sample.counts.astype(int), axis=0)


def block_sizes(count: int, numbers: int) -> list[int]:
    """Split draws into blocks by the size of the problem alone, so that workers change no digit."""
    # Large enough to hide Python's overhead. The cap splits the default number of draws four ways.
    size = int(np.clip(6 * BLOCK // numbers, 2, 2500))
    return [min(size, count - start) for start in range(0, count, size)]


@dataclass(frozen=True)
class MasterEquations:
    model: Mechanism
    data: Array
    solve: Solver
    reason: str = ""  # for solving them as they are, where the user can't know
    monotone: bool = False  # one equation that is monotone in its parameter, which makes that a pivot

    def population(self, settings: Settings) -> Solutions:
        """Solve for the observed statistics, once for each noise."""
        observed, sizes = self.model.statistics(self.data[None]), block_sizes(settings.n_draws, self.data.size)

        def block(index: int) -> Solutions:
            noise = self.model.noise(settings.rng(Stream.POPULATION, index), sizes[index], len(self.data))
            return self.solve(noise, np.repeat(observed, len(noise), axis=0))

        parts = list(settings.map(block, range(len(sizes))))
        firsts, others = [part.first for part in parts], zip(*(part.others for part in parts), strict=True)
        # A root that is only the first one again costs no memory.
        further = (np.concatenate(each) for each in others if not all(map(operator.is_, each, firsts)))
        distinct = tuple({each.tobytes(): each for each in further}.values())
        return Solutions(np.concatenate(firsts), np.concatenate([part.status for part in parts]), distinct)

    def round_trips(self, truth: Parameters, settings: Settings) -> Parameters:
        """Simulate a sample at the truth with one noise, and solve it with another; then swap the two.

        The first half of the rows pairs with the second. For a pivot, each pair falls on opposite sides of the truth.
        """
        # Pairs: as many rows as there are draws, but at least 1,000.
        sizes = block_sizes(max(settings.n_draws // 2, 500), 2 * self.data.size)

        def block(index: int) -> Array:
            return self.trips(truth, settings.rng(Stream.ROUND_TRIP, index), sizes[index])

        return self.theta(np.concatenate(list(settings.map(block, range(len(sizes)))), axis=1))

    def trips(self, truths: Parameters, rng: np.random.Generator, pairs: int) -> Array:
        """So many from each row of truths, with the two halves of the pairs on a first axis."""
        rows = {name: np.tile(np.repeat(column, pairs, axis=0), (2, 1)) for name, column in truths.items()}
        noise = self.model.noise(rng, len(rows[self.model.free[0]]), len(self.data))
        swapped = np.roll(self.model.rho(noise, rows), len(noise) // 2, axis=0)
        return self.solved(noise, swapped).reshape(2, len(noise) // 2, -1)

    def solved(self, noise: Array, wanted: Array) -> Array:
        """The first roots, a few at a time, so that the work stays in the cache."""
        step = 2 * block_sizes(len(noise), self.data.size)[0]
        return np.concatenate(
            [self.solve(noise[i : i + step], wanted[i : i + step]).first for i in range(0, len(noise), step)]
        )

    def theta(self, solutions: Array) -> Parameters:
        return self.model.columns({name: solutions[..., i] for i, name in enumerate(self.model.free)})

"""How much to simulate, from which random streams, and where."""

from __future__ import annotations

import numbers
import os
import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Any, TypeVar

import numpy as np

from untwist.arrays import Array, quiet
from untwist.errors import MAX_DRAWS, DataError, check_whole

Item = TypeVar("Item")
Result = TypeVar("Result")


class Stream(IntEnum):
    """Each use of randomness has its own stream, so no answer depends on what was asked before it."""

    POPULATION = 0
    ROUND_TRIP = 1
    PILOT = 2
    FUTURE = 3
    SHUFFLE = 4
    AUDIT = 5
    FIT_CHECK = 6
    HYBRID = 7


@dataclass(frozen=True)
class Settings:
    n_draws: int = 9999
    seed: int = 0
    executor: Executor | None = None

    @classmethod
    def checked(cls, n_draws: object, rng: object, executor: Any) -> Settings:
        if rng is None or isinstance(rng, np.random.Generator | np.random.SeedSequence):
            rng = int(np.random.default_rng(rng).integers(2**63))
        if not isinstance(rng, numbers.Integral) or int(rng) < 0:
            raise DataError(f"rng is {rng!r}. Pass a whole number from 0 up, a NumPy Generator, or None.")
        if hasattr(executor, "get_executor"):  # a Dask client
            executor = executor.get_executor(pure=False)
        if executor is not None and not hasattr(executor, "submit"):
            raise DataError(f"executor is {executor!r}. Pass a concurrent.futures.Executor or a Dask client.")
        return cls(check_whole(n_draws, "n_draws", 99, MAX_DRAWS), int(rng), executor)

    def rng(self, stream: Stream, block: int = 0) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(int(stream), block)))

    def order(self, place: int, count: int) -> Array:
        """Fits may share a seed, so in any list of them the draws of each but the first are shuffled."""
        return self.rng(Stream.SHUFFLE, place).permutation(count) if place else np.arange(count)

    def map(self, task: Callable[[Item], Result], items: Sequence[Item], threads: bool = True) -> Generator[Result]:
        """Results in the order of the items. Work not yet begun is cancelled if the caller stops."""
        task = quiet(task)
        with _lost_workers_explained(), ExitStack() as stack:
            futures = None if self.executor is None else _submitted(self.executor, task, items)
            if futures is None and threads and len(items) > 1:
                pool = stack.enter_context(ThreadPoolExecutor(min(os.cpu_count() or 1, 8)))
                futures = _submitted(pool, task, items)
            if futures is None:
                yield from map(task, items)
                return
            try:
                while futures:  # let go of each result, so that they don't pile up
                    yield futures[0].result()
                    futures.popleft()
            except BrokenExecutor:
                futures.clear()  # the pool is failing the rest, and on Python 3.11 trips over any that is cancelled
                raise
            finally:
                for future in futures:
                    future.cancel()

    def __reduce__(self) -> tuple[type[Settings], tuple[int, int]]:
        return Settings, (self.n_draws, self.seed)  # an executor stays in its process, and changes no digit


@contextmanager
def _lost_workers_explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":  # the second is Dask's
            raise DataError(
                "A worker was killed or could not start, perhaps for lack of memory. Start again with fewer workers."
            ) from error
        raise


def _submitted(
    executor: Executor, task: Callable[[Item], Result], items: Sequence[Item]
) -> deque[Future[Result]] | None:
    """None if the executor has been closed, as it may be by the time that a lazy result is needed."""
    if not isinstance(executor, ThreadPoolExecutor):
        import cloudpickle  # plain pickle can't send a user's lambda to another process

        task = partial(_run, cloudpickle.dumps(task))
    futures: deque[Future[Result]] = deque()
    try:
        futures.extend(executor.submit(task, item) for item in items)
    except BrokenExecutor:
        raise
    except BaseException as error:
        for future in futures:  # or Ctrl-C would wait for all of them
            future.cancel()
        if isinstance(error, RuntimeError) or type(error).__name__ == "ClosedClientError":
            return None
        raise
    return futures


def _run(sent: bytes, item: Any) -> Any:
    return pickle.loads(sent)(item)

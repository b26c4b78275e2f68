"""Where a long job's simulations run. That is no part of the job, and is not saved with it."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from untwist.cli import ctrl_c
from untwist.errors import DataError, check_whole, require
from untwist.options import Options, option
from untwist.processes import follow_parent


class _Pool(ProcessPoolExecutor):
    def submit(self, /, *work: Any, **keywords: Any) -> Future[Any]:
        with ctrl_c.held_back():  # a pool that is interrupted here may never shut down
            return super().submit(*work, **keywords)


@dataclass(frozen=True, kw_only=True)
class Workers(Options):
    workers: int = option("How many processes to use on this machine.", 1)
    scheduler: str | None = option("The address of a Dask scheduler whose workers have untwist installed.")

    @contextmanager
    def executor(self) -> Iterator[Any]:
        if self.scheduler is not None and self.workers != 1:
            raise DataError(
                f"--workers is {self.workers}, but a scheduler has its own workers. Leave out one of the two."
            )
        if self.scheduler is not None:
            try:
                client = require("distributed", "dask").Client(self.scheduler, timeout=10, set_as_default=False)
            except (OSError, ValueError) as error:
                raise DataError(f"The scheduler at {self.scheduler!r} can't be used: {error}") from error
            with client:
                yield client
        elif check_whole(self.workers, "--workers", 1, 256) > 1:
            with _Pool(self.workers, initializer=follow_parent) as pool:
                yield pool
        else:
            yield None

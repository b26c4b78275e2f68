"""`untwist audit`: how often do the limits miss, for data like these?"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import untwist as ut
from untwist.cli import ctrl_c, output
from untwist.cli.options import READING, File, FileOptions, OutputOptions, numbers
from untwist.display.analysis import Analysis, strict_json
from untwist.display.periods import with_periods
from untwist.errors import DataError, check_whole, require
from untwist.families import resolve
from untwist.results.table import percent
from untwist.simulation.audit import Audit, Interrupted


def audit(
    file: File | None = None,
    /,
    *,
    model: str,
    truth: list[str] | None = None,
    n: int | None = None,
    stop_at_failure: int | None = None,
    stop_at_time: float | None = None,
    censored_share: float | None = None,
    detection_limit: float | None = None,
    known: list[str] | None = None,
    quantity: list[str] | None = None,
    level: float = 0.95,
    replications: int = 2000,
    alone: bool = False,
    rng: int = 0,
    workers: int = 1,
    scheduler: str | None = None,
    json: bool = False,
    plot: str | None = None,
    report: str | None = None,
    title: str | None = None,
    reading: FileOptions = READING,
) -> int:
    """Measure how often each limit misses, by simulating the design of a file or one that you state.

    Parameters
    ----------
    file
        The sample whose size and censoring are simulated. Without it, give --truth and --n.
    model
        The distribution, such as weibull.
    truth
        A true parameter, as in shape=2. Repeat it for each. With a file, its estimates by default.
    n
        The sample size, if there is no file.
    stop_at_failure
        Stop each test at this failure.
    stop_at_time
        Stop each test at this time.
    censored_share
        Censor this share of the units, at random times.
    detection_limit
        Record values below this as non-detects.
    known
        A parameter that is known, as in shape=2.
    quantity
        As in infer, or region, band:hazard or band:sf. Repeat it for several.
    level
        The confidence level.
    replications
        How many samples to simulate.
    alone
        Leave out the Wald, bootstrap and percentile limits, which take most of the time.
    rng
        The same number gives the same digits, on any number of workers.
    workers
        How many processes to use on this machine.
    scheduler
        The address of a Dask scheduler whose workers have untwist installed.
    json
        Print strict JSON.
    plot
        Save a plot to this PNG, SVG or PDF file.
    report
        Save a self-contained HTML report to this file.
    title
        The title of the report.
    """
    output.check_targets(file, plot, report)
    design: dict[str, Any] = {
        "stop_at_failure": stop_at_failure,
        "stop_at_time": stop_at_time,
        "censored_share": censored_share,
        "detection_limit": detection_limit,
    }
    true, fixed = numbers(truth, "--truth"), numbers(known, "--known")
    if file is None and (n is None or not true):
        raise DataError("Give a file, or describe the design, as in --truth shape=2 --truth scale=100 --n 10.")
    if file is not None and any(value is not None for value in (n, *design.values())):
        raise DataError("The file sets the size and the censoring. Leave out the file, or --n and the censoring flags.")
    if scheduler is not None and workers != 1:
        raise DataError(f"--workers is {workers}, but a scheduler has its own workers. Leave out one of the two.")
    sample = None if file is None else ut.read(file, **reading.keywords())
    options: dict[str, Any] = {
        "quantities": quantity,
        "level": level,
        "replications": replications,
        "rivals": not alone,
        "rng": rng,
    }
    status = 0
    try:
        with _executor(workers, scheduler) as executor, ctrl_c.raised_once():
            if sample is None:
                result = ut.audit(model, truth=true, n=n or 0, known=fixed, executor=executor, **design, **options)
            else:
                result = ut.infer(sample, model, known=fixed).audit(truth=true or None, executor=executor, **options)
    except Interrupted as stopped:
        result, status = stopped.audit, ctrl_c.STATUS
        print(f"untwist: stopped after {result.replications:,} of {replications:,} replications.", file=sys.stderr)
    result = replace(result, heading=[*(sample.notes if sample else ()), *result.heading])
    result = with_periods(result, resolve(model, fixed).name)
    record = {"model": model, "level": level, "replications": result.replications, "results": result.to_records()}
    analysis = Analysis(None, result.table(), words=_misses(result), drawn=result)
    saved = OutputOptions(plot=plot, report=report, title=title or f"Audit of {model} limits")
    files = {} if status else output.pages({"": analysis}, file, level, saved)
    output.deliver(strict_json(record | {"notes": [*result.heading, *result.notes]}) if json else result, files)
    return status


def _misses(audit: Audit) -> str:
    rates = [record[key] or 0 for record in audit.records[:1] for key in ("above", "below", "missed")]
    name = "".join(record["quantity"] for record in audit.records[:1])
    limits = f"the {percent(audit.level)} limits on {name}"
    return f"In {audit.replications:,} simulated samples, {limits} missed {sum(rates):.1%} of the time."


class _Pool(ProcessPoolExecutor):
    def submit(self, /, *work: Any, **keywords: Any) -> Future[Any]:
        with ctrl_c.held_back():  # a pool that is interrupted here may never shut down
            return super().submit(*work, **keywords)


@contextmanager
def _executor(workers: int, scheduler: str | None) -> Iterator[Any]:
    if scheduler is not None:
        try:
            client = require("distributed", "dask").Client(scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise DataError(f"The scheduler at {scheduler!r} can't be used: {error}") from error
        with client:
            yield client
    elif check_whole(workers, "--workers", 1, 256) > 1:
        with _Pool(workers, initializer=ctrl_c.follow_parent) as pool:
            yield pool
    else:
        yield None

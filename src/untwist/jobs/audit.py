"""How often do the limits miss, for data like these?"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from untwist.display.analysis import Analysis
from untwist.display.periods import with_periods
from untwist.errors import DataError
from untwist.families import resolve
from untwist.files.options import SampleOptions
from untwist.inference import infer
from untwist.jobs.choices import MODELS, QUANTITIES
from untwist.jobs.job import Input, Job, purpose_of
from untwist.jobs.texts import numbers
from untwist.options import Texts, option, required
from untwist.results.table import percent
from untwist.simulation import audit as audits
from untwist.simulation.audit.rivals import RIVALS

_DESIGN = ("stop_at_failure", "stop_at_time", "censored_share", "detection_limit")


class Stopped(KeyboardInterrupt):
    """Ctrl-C during an audit, with the analysis of the replications that had finished."""

    def __init__(self, words: str, analysis: Analysis) -> None:
        super().__init__(words)
        self.analysis = analysis


@dataclass(frozen=True, kw_only=True)
class Audit(Job, SampleOptions):
    """Measure how often each limit misses, by simulating the design of a file or one that you state.

    Examples
    --------
    >>> Audit(model="exponential", truth={"rate": 1}, n=5, replications=40, alone=True).run().record()["replications"]
    40
    """

    asks = "How often would such limits miss?"
    heading = "Audit"
    file = "optional"

    model: str = required("The distribution, such as weibull.", MODELS, label="Distribution")
    truth: Texts = option(
        "A true parameter, as in shape=2. Repeat it for each. With a file, its estimates by default.",
        (),
        usual=True,
        label="True parameters",
    )
    n: int | None = option("The sample size, if there is no file.", usual=True, label="Sample size")
    stop_at_failure: int | None = option("Stop each test at this failure.")
    stop_at_time: float | None = option("Stop each test at this time.")
    censored_share: float | None = option("Censor this share of the units, at random times.")
    detection_limit: float | None = option("Record values below this as non-detects.")
    known: Texts = option("A parameter that is known, as in shape=2.", (), label="Known parameters")
    quantity: Texts = option(
        "As in infer, or region, band:hazard or band:sf. Repeat it for several.",
        (),
        usual=True,
        choices=QUANTITIES,
        label="Limits on",
    )
    replications: int = option("How many samples to simulate.", 2000)
    alone: bool = option("Leave out the usual limits, which otherwise stand beside ours.", False)
    rival: Texts = option(
        "Limits to stand beside ours in place of Wald's. The others take far longer.",
        (),
        choices=list(RIVALS),
        label="Rivals",
    )
    draws: int = option("The size of each sample's population, where it has to be simulated.", 999)
    rng: int = option("The same number gives the same digits, on any number of workers.", 0, label="Seed")

    def analyse(self, given: Input) -> Analysis:
        design = {name: getattr(self, name) for name in _DESIGN}
        truth, known = numbers(self.truth, "--truth"), numbers(self.known, "--known")
        if given.sheet is None and (self.n is None or not truth):
            raise DataError("Give a file, or describe the design, as in --truth shape=2 --truth scale=100 --n 10.")
        if given.sheet is not None and any(value is not None for value in (self.n, *design.values())):
            raise DataError(
                "The file sets the size and the censoring. Leave out the file, or --n and the censoring flags."
            )
        sample = self.reader(given, purpose_of(self.model, "batch")).read() if given.sheet else None
        notes = sample.notes if sample else ()
        options: dict[str, Any] = {"quantities": self.quantity, "level": self.level, "replications": self.replications}
        options |= {
            "rivals": not self.alone and (self.rival or True),
            "n_draws": self.draws,
            "rng": self.rng,
            "executor": given.executor,
        }
        try:
            if sample is None:
                result = audits.audit(self.model, truth=truth, n=self.n or 0, known=known, **design, **options)
            else:
                result = infer(sample, self.model, known=known).audit(truth=truth or None, **options)
        except audits.Interrupted as stopped:
            words = f"stopped after {stopped.audit.replications:,} of {self.replications:,} replications."
            raise Stopped(words, self._shown(stopped.audit, notes)) from None
        return self._shown(result, notes)

    def _shown(self, result: audits.Audit, notes: Sequence[str]) -> Analysis:
        result = with_periods(result, resolve(self.model, numbers(self.known, "--known")).name)
        rates = [record[key] or 0 for record in result.records[:1] for key in ("above", "below", "missed")]
        limits = f"the {percent(result.level)} limits on {''.join(record['quantity'] for record in result.records[:1])}"
        words = f"In {result.replications:,} simulated samples, {limits} missed {sum(rates):.1%} of the time."
        summary = {
            "model": self.model,
            "level": self.level,
            "replications": result.replications,
            "design": result.heading,
        }
        return Analysis(None, result.table(), notes, words=words, drawn=result, summary=summary)

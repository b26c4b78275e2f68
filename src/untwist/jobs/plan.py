"""How many units to test, and for how long."""

from __future__ import annotations

from dataclasses import dataclass

from untwist.display.analysis import Analysis
from untwist.errors import DataError
from untwist.jobs.choices import MODELS
from untwist.jobs.job import Input, Job, Task
from untwist.jobs.texts import numbers
from untwist.options import Texts, option
from untwist.plan import Demonstration, Precision, demonstration, precision


@dataclass(frozen=True, kw_only=True)
class Plan(Job):
    """Plan a test: to demonstrate a --reliability, or for limits on a --quantity that are narrow enough.

    Examples
    --------
    >>> Plan(reliability=0.9, level=0.9).run().record()["n"]
    22
    """

    asks = "How many should I test, and how long?"
    also_asks = (
        Task(
            "How many do I need for narrow limits?",
            dict.fromkeys(["model", "truth", "quantity", "ratio", "width", "duration"]),
            alone=True,
        ),
    )
    heading = "Test plan"
    file = "none"

    reliability: float | None = option("The share of units that must last. This asks for a demonstration.", usual=True)
    at: float | None = option("The age to which they must last.", usual=True, label="Required life")
    shape: float | None = option(
        "The Weibull shape, taken as known, which trades units against duration.", usual=True, label="Weibull shape"
    )
    failures: int = option("How many units may fail.", 0, usual=True, label="Failures allowed")
    n: int | None = option("How many units there are, to find the duration.", usual=True, label="Units")
    duration: float | None = option(
        "How long the test runs, to find the number of units. In a precision plan, those left are then censored.",
        usual=True,
    )
    model: str | None = option(
        "The distribution, such as weibull. This asks for a precision plan.", choices=MODELS, label="Distribution"
    )
    truth: Texts = option("A guess at a parameter, as in shape=2. Repeat it for each.", (), label="Guessed parameters")
    quantity: str | None = option("What the limits are on, such as B10.", label="Limits on")
    ratio: float | None = option("The wanted upper limit, over the lower one.")
    width: float | None = option("The wanted distance between the limits, in place of that.")
    known: Texts = option("A parameter that is known, as in shape=2.", ())
    rng: int = option("The same number gives the same digits.", 0, label="Seed")

    def analyse(self, given: Input) -> Analysis:
        stated = self.changed()
        shown = {name: stated[name] for name in stated.keys() & {"reliability", "at", "shape", "n", "failures"}}
        result: Demonstration | Precision
        if "reliability" in shown and not stated.keys() & {"model", "truth", "quantity", "ratio", "width", "known"}:
            result = demonstration(**shown, level=self.level, duration=self.duration)
        elif self.model and self.quantity and not shown:
            result = precision(
                self.model,
                truth=numbers(self.truth, "--truth"),
                quantity=self.quantity,
                ratio=self.ratio,
                width=self.width,
                level=self.level,
                known=numbers(self.known, "--known"),
                stop_at_time=self.duration,
                rng=self.rng,
            )
        else:
            raise DataError(
                "Give --reliability for a demonstration, or else --model, --truth, --quantity and --ratio for a "
                "precision plan. They share only --duration and --level: a demonstration's known shape is --shape."
            )
        summary = {"n": result.n, "duration": getattr(result, "duration", self.duration), "level": self.level}
        return Analysis(None, result.table(), words=result.sentence, drawn=result, summary=summary)

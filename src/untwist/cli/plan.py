"""`untwist plan`: how many units to test, and for how long."""

from __future__ import annotations

from dataclasses import replace

import untwist as ut
from untwist.cli import output
from untwist.cli.options import OUTPUT, OutputOptions, numbers
from untwist.display.analysis import Analysis
from untwist.errors import DataError
from untwist.plan import Demonstration, Precision


def plan(
    *,
    reliability: float | None = None,
    at: float | None = None,
    shape: float | None = None,
    failures: int = 0,
    n: int | None = None,
    duration: float | None = None,
    model: str | None = None,
    truth: list[str] | None = None,
    quantity: str | None = None,
    ratio: float | None = None,
    width: float | None = None,
    known: list[str] | None = None,
    level: float = 0.95,
    rng: int = 0,
    out: OutputOptions = OUTPUT,
) -> int:
    """Plan a test: to demonstrate a --reliability, or for limits on a --quantity that are narrow enough.

    Parameters
    ----------
    reliability
        The share of units that must last. This asks for a demonstration.
    at
        The age to which they must last.
    shape
        The Weibull shape, taken as known, which trades units against duration.
    failures
        How many units may fail.
    n
        How many units there are, to find the duration.
    duration
        How long the test runs, to find the number of units. In a precision plan, those left are then censored.
    model
        The distribution, such as weibull. This asks for a precision plan.
    truth
        A guess at a parameter, as in shape=2. Repeat it for each.
    quantity
        What the limits are on, such as B10.
    ratio
        The wanted upper limit, over the lower one.
    width
        The wanted distance between the limits, in place of that.
    known
        A parameter that is known, as in shape=2.
    level
        The confidence level.
    rng
        The same number gives the same digits.
    """
    output.check_targets(None, out.plot, out.report)
    if out.audit:
        raise DataError("A plan has no limits to audit. Leave out --audit, or use untwist audit.")
    shown = [each is not None for each in (reliability, at, shape, n, failures or None)]
    precise = [each is not None for each in (model, truth, quantity, ratio, width, known)]
    result: Demonstration | Precision
    if reliability is not None and not any(precise):
        result = ut.plan.demonstration(
            reliability=reliability, at=at, level=level, shape=shape, failures=failures, n=n, duration=duration
        )
    elif model and quantity and not any(shown):
        guess, fixed = numbers(truth, "--truth"), numbers(known, "--known")
        result = ut.plan.precision(
            model,
            truth=guess,
            quantity=quantity,
            ratio=ratio,
            width=width,
            level=level,
            known=fixed,
            stop_at_time=duration,
            rng=rng,
        )
    else:
        raise DataError(
            "Give --reliability for a demonstration, or else --model, --truth, --quantity and --ratio for a precision "
            "plan. They share only --duration and --level: a demonstration's known shape is --shape."
        )
    summary = {"n": result.n, "duration": getattr(result, "duration", duration), "level": level}
    analysis = Analysis(None, result.table(), words=result.sentence, drawn=result, summary=summary)
    return output.present({"": analysis}, None, level, replace(out, title=out.title or "Test plan"))

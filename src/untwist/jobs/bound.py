"""The error that a sample size guarantees, or the sample size that an error needs."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal

from untwist import learning
from untwist.display.analysis import Analysis
from untwist.errors import DataError
from untwist.jobs.job import Input, Job
from untwist.options import option
from untwist.results.table import Table

Found = tuple[dict[str, object], list[str]]  # the figures, and the same in words


@dataclass(frozen=True, kw_only=True)
class Bound(Job):
    """Limit the error of a learned rule or a proportion, or find the sample size that an error needs.

    Give --m for the error, or --error for the sample size. The answer holds for any distribution.

    Examples
    --------
    >>> Bound(error=0.05, support=4).run().record()["m"]
    153
    """

    asks = "How often may a learned rule be wrong?"
    heading = "A bound on the error"
    file = "none"

    m: int | None = option("The number of points in the sample.", usual=True, label="Sample size")
    error: float | None = option(
        "The largest error that you can accept, such as 0.05.", usual=True, label="Largest error"
    )
    support: int | None = option(
        "The most points that can decide the rule: 2 for each dimension of a box, 3 for a disc, 0 on a test set. "
        "Leave it out to estimate a proportion.",
        usual=True,
    )
    errors: int = option("The number of further points that the rule gets wrong.", 0)
    observed: bool = option(
        "The support and the errors were counted after fitting, as with a support vector machine.", False
    )
    vc_dimension: int | None = option(
        "The VC dimension for the classical sample size, if it differs from the support.", label="VC dimension"
    )

    def analyse(self, given: Input) -> Analysis:
        m, error, dimension = self.m, self.error, self.vc_dimension
        if (m is None) == (error is None):
            what = "Neither --m nor --error was given" if m is None else f"--m is {m} and --error is {error}"
            raise DataError(f"{what}, but exactly one is needed. Use --m for an error, or --error for a sample size.")
        if self.support is None and (self.errors or self.observed or dimension is not None):
            raise DataError("--errors, --observed and --vc-dimension describe a learner. Add --support, or drop them.")
        if dimension is not None and (error is None or self.errors):
            raise DataError(
                f"--vc-dimension is {dimension}, but it only gives a sample size for a rule with no errors. "
                "Use it with --error and without --errors, or drop it."
            )
        if self.support is None:
            figures, lines = _proportion(m, error, self.level)
        else:
            figures, lines = _learner(m, error, self.support, self.errors, self.observed, dimension, self.level)
        figures |= {"level": self.level, "guarantee": "conservative"}
        claim = next(line for line in lines if line.startswith("With"))
        return Analysis(None, Table(lines, [], [], [], [figures]), words=claim, summary=figures)


def _proportion(m: int | None, error: float | None, level: float) -> Found:
    lines = []
    if m is None:
        assert error is not None
        m = learning.proportion_sample_size(error=error, level=level)
        lines.append(f"Sample size: {m:,}")
    margin = learning.proportion_error(m=m, level=level)
    lines += [
        f"Error bound: {_round_up(margin)}",
        f"With {100 * level:g}% confidence, the share of successes in a sample of {m:,} independent trials is within "
        f"{_round_up(margin)} of the true proportion, whatever that is.",
    ]
    return {"method": "clopper-pearson", "m": m, "error": margin, "target_error": error}, lines


def _learner(
    m: int | None, error: float | None, support: int, errors: int, observed: bool, dimension: int | None, level: float
) -> Found:
    lines, classical = [], None
    if m is None:
        assert error is not None
        m = learning.sample_size(error=error, support=support, errors=errors, level=level, observed=observed)
        lines.append(f"Sample size: {m:,}")
        # The classical size is for rules with no errors, and an observed support says nothing of the class.
        if dimension is None and support and not errors and not observed:
            dimension = support
        if dimension is not None:
            classical = learning.vc_sample_size(error=error, dimension=dimension, level=level)
            lines.append(f"Classical sample size for VC dimension {dimension:,}: {classical:,}")
    limit = learning.error_bound(m=m, support=support, errors=errors, level=level, observed=observed)
    method, condition = _case(support, errors, observed)
    lines += [
        f"Error bound: {_round_up(limit)}",
        f"With {100 * level:g}% confidence, a sample of {m:,} independent points shows that the rule is wrong on at "
        f"most {_round_up(limit, 100)}% of new points from the same population.",
        condition,
    ]
    figures = {"method": method, "m": m, "error": limit, "target_error": error}
    counts = {"support": support, "errors": errors, "observed": observed}
    return {**figures, **counts, "vc_dimension": dimension, "vc_sample_size": classical}, lines


def _case(support: int, errors: int, observed: bool) -> tuple[str, str]:
    """The name of the bound, and what must be true of the learner for it to hold."""
    if observed:
        return "wait-and-judge", (
            f"This needs settings chosen without the sample, and a rule that stays the same when any points but the "
            f"{support + errors:,} counted are dropped. Every training error must be among those counted."
        )
    if not support:
        return "test-set", f"This needs a rule made without these points, and wrong on {errors:,} of them."
    fit = f"is wrong on exactly {errors:,} of the points, a number set beforehand" if errors else "fits every point"
    return "discarding" if errors else "fixed-support", (
        f"This needs a rule that {fit}, from a learner whose support can never exceed {support:,}. "
        "If you counted after fitting, as with a support vector machine, add --observed."
    )


def _round_up(limit: float, scale: int = 1) -> str:
    """Six digits, rounded so that the printed limit still holds."""
    return f"{Context(prec=6, rounding=ROUND_CEILING).multiply(Decimal(limit), scale).normalize():f}"

"""`untwist regress`: limits on a line, or on life under stress."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import untwist as ut
from untwist.cli import output
from untwist.cli.options import (
    OUTPUT,
    READING,
    File,
    FileOptions,
    OutputOptions,
    Side,
    Specification,
    assignments,
    capability,
    number,
    numbers,
    specification,
)
from untwist.display.analysis import Analysis, checked
from untwist.display.regression_plots import named, tested
from untwist.errors import DataError, spelled
from untwist.files import Reading, read_table
from untwist.files.table import FileTable
from untwist.mechanism import Model
from untwist.models.conditional import Conditional
from untwist.results.fit import Fit
from untwist.results.interval import limits_table
from untwist.results.mixed import MixedFit
from untwist.results.quantity import Quantity
from untwist.results.queries import Query
from untwist.results.regression import Regression
from untwist.results.table import stacked

_MOST_CONDITIONS = 50


def regress(
    file: File,
    /,
    *,
    formula: str,
    family: str = "normal",
    at: list[str] | None = None,
    quantity: list[str] | None = None,
    trials: str | None = None,
    exposure: str | None = None,
    weights: str | None = None,
    varying: list[str] | None = None,
    random: list[str] | None = None,
    part: str | None = None,
    spec: Specification = None,
    known: list[str] | None = None,
    solve: str | None = None,
    target: list[str] | None = None,
    observed: list[float] | None = None,
    test: list[str] | None = None,
    level: float = 0.95,
    side: Side = "both",
    reading: FileOptions = READING,
    out: OutputOptions = OUTPUT,
) -> int:
    """Limits on the coefficients of a regression, and on the response at given conditions.

    Parameters
    ----------
    file
        A CSV, TSV, text or xlsx file, or - for standard input.
    formula
        As in R: "time ~ log(volts) + batch". It runs as Python, so it must be your own text.
    family
        The law of the response, such as normal, weibull, gamma, gev, bernoulli, binomial or poisson.
    at
        A condition at which to give the response, as in volts=20. Repeat it for each covariate, and for
        more values of one.
    quantity
        What to give there: mean, median, B10, quantile:P, sf:T, next and so on.
    trials
        The column with each row's number of trials, for binomial.
    exposure
        The column with each row's exposure, for poisson or negativebinomial.
    weights
        The column to which each row's variance is inversely proportional.
    varying
        A formula for another parameter, as in "sigma ~ group".
    random
        A column whose levels each add a random effect, or a:b, or a/b for nested ones. Repeat it for several.
    part
        The random factor that is the product, in a gauge study. One that is called part needs no flag.
    spec
        The specification, as LOW,HIGH. It adds Ppk and the share outside, and a gauge's share of the tolerance.
    known
        A parameter that is known, as in shape=2.
    solve
        The covariate to solve for, with --target or --observed. Give any others with --at.
    target
        The response that is wanted, as in mean=0.5 for an LD50, or B10=20000. Repeat it for several.
    observed
        A new reading of the unknown. Repeat it for replicates.
    test
        A term to test, or a parameter that varies. Repeat it for several.
    level
        The confidence level.
    side
        The limit that you want.
    """
    output.check_targets(file, out.plot, out.report)
    if bool(solve) != bool(target or observed):
        raise DataError("--solve names the covariate, and needs --target or --observed. Give both, or neither.")
    if part and not (random or reading.batch):
        raise DataError(f"--part names one of the random factors. Give each of those, as in --random {part}.")
    sizes = {"trials": trials, "exposure": exposure, "weights": weights}
    factors = [name.strip() for text in random or () for name in re.split("[:/]", text)]
    others = {name.strip(): f"~{rest}" for name, _, rest in (text.partition("~") for text in varying or ())}
    options = {"family": family, **sizes, "varying": others, "random": random, "known": numbers(known, "--known")}
    fit, table, sample = _fit(file, formula, reading, options, [*filter(None, sizes.values())], factors)
    model = fit.model
    conditions, solve = _conditions(at or [], table, model), solve and _as_fitted(solve, model)
    rows: list[Query | Quantity] = [*Query.each(model, None, level, side)]
    records, first = [query.interval(fit).records()[0] for query in rows], len(rows)  # type: ignore[arg-type]

    def add(asked: Query | Quantity, where: str = "") -> None:
        (record,) = (asked.interval(fit) if isinstance(asked, Query) else asked.interval(level, side)).records()
        record["quantity"] += f" at {where}" * bool(where and record["quantity"] not in model.free)
        if record["quantity"] not in [each["quantity"] for each in records]:
            rows.append(asked)
            records.append(record)

    lives = getattr(model.law, "ratio", "") == "time ratio"
    reached = list(conditions)
    for condition in conditions:
        predicts = not model.law.discrete and (not weights or weights in condition)
        usual = ["median", "B10"] if lives else ["mean"] + ["next"] * predicts
        for query in [
            *(Query(name, level, side) for name in quantity or usual * bool(at and not solve)),
            *capability(spec, level, side),
        ]:
            add(replace(query, at=condition), named(condition))
        wanted = [numbers([text], "--target") for text in target or ()] + [{"observed": observed}] * bool(observed)
        for response in wanted:
            add(solved := fit.solve(str(solve), **condition, **response), named(condition))
            reached.append({str(solve): solved.estimate})
    if lives and at and not (solve or quantity):
        for use, stress in product(conditions, tested(fit)):
            if stress != use:
                add(fit.acceleration(use, stress), f"{named(stress)} over {named(use)}")
    for each in _gauge(fit, part, specification(spec)):
        add(each)
    notes = [*fit.notes, *_extrapolations(fit, reached)]
    limits = limits_table(fit.heading(), records, notes)
    tests = [fit.test(term).table() for term in test or ()]
    extras = {"tests": stacked(tests)} if tests else {}
    row = first if len(rows) > first else int(model.free[0] == "Intercept" and len(rows) > 1)
    signed = rows[row].plain() if isinstance(rows[row], Query) else rows[row]  # type: ignore[union-attr]
    used = [*(model.encoder.values if isinstance(model, Conditional) else ()), *filter(None, sizes.values())]
    analysis = Analysis(
        fit,
        output.signed(fit, limits, rows, out),
        list(dict.fromkeys([*sample.notes, *table.notes])),
        checked(fit),
        extras,
        row,
        signed if isinstance(signed, Quantity) else None if signed.content else signed.quantity(fit),
        at=conditions if at and not solve else (),
        columns={name: table[name][sample.kept] for name in used},
    )
    return output.present({"": analysis}, file, level, out)


def _fit(
    file: str,
    formula: str,
    reading: FileOptions,
    options: Mapping[str, Any],
    sizes: Sequence[str],
    factors: Sequence[str],
) -> tuple[Regression, FileTable, Reading]:
    from untwist.covariates import parse  # not at the top, so that other commands start sooner

    roles, parsed = reading.keywords(), parse(formula)
    table = read_table(file, sheet=roles.pop("sheet"), decimal=roles.pop("decimal"), skip=roles.pop("skip"))
    left = parsed.response.variables if parsed.response else ()
    if left and reading.column:
        raise DataError(f"The left of {formula!r} names the response, in place of --column. Leave out one of them.")
    roles["column"] = next((name for name in left if name not in parsed.variables), reading.column)
    right = [name for text in (formula, *options["varying"].values()) for name in parse(text).variables]
    used = [*right, *sizes, *factors, *(name for name in left if name != roles["column"])]
    sample = table.sample(**roles, predictors=used, factors=factors)
    if parsed.response is None or parsed.response.is_column:
        return ut.regress(formula, table, y=sample, **options), table, sample
    if sample.design == "complete" and sample.n == len(sample.low) == len(table.rows):
        return ut.regress(formula, table, **options), table, sample
    raise DataError(
        "A censored or counted response can't be transformed. Name the plain column, and choose a --family."
    )


def _gauge(fit: Fit, part: str | None, spec: tuple[float | None, float | None] | None) -> list[Quantity]:
    if not isinstance(fit, MixedFit):
        return []
    if (part := part or next((name for name in fit.model.factors if name.casefold() == "part"), None)) is None:
        return []
    low, high = spec or (None, None)
    return fit.gauge_quantities(part, None if low is None or high is None else high - low)


def _as_fitted(name: str, model: Model) -> str:
    """A covariate as the formula spells it."""
    name, fitted = name.strip("`"), model.encoder.values if isinstance(model, Conditional) else {}
    return spelled(name, fitted) or name


def _conditions(texts: Sequence[str], table: FileTable, model: Model) -> list[dict[str, Any]]:
    """Every combination of the values that were given."""
    values: dict[str, list[Any]] = {}
    for name, text in (item for each in texts for item in assignments([each], "--at").items()):
        if (is_numeric := table[name := _as_fitted(name, model)].dtype.kind == "f") and "," in text:
            raise DataError(f"--at {name} is {text[:40]!r}. Write a decimal point, and repeat --at for each value.")
        values.setdefault(name, []).append(number(text, "--at") if is_numeric else text)
    if math.prod(map(len, values.values())) > _MOST_CONDITIONS:
        raise DataError(f"--at makes more than {_MOST_CONDITIONS} conditions, which is the limit. Give fewer values.")
    return [dict(zip(values, each, strict=True)) for each in product(*values.values())]


def _extrapolations(fit: Fit, conditions: Sequence[Mapping[str, Any]]) -> list[str]:
    fitted = fit.model.encoder.values if isinstance(fit.model, Conditional) else {}
    return list(
        dict.fromkeys(
            f"At {name} = {value:.5g} this is an extrapolation: the data run from {x.min():g} to {x.max():g}. The "
            "limits hold only if the model holds there too."
            for condition in conditions
            for name, value in condition.items()
            if (x := fitted.get(name)) is not None and math.isfinite(value) and not x.min() <= value <= x.max()
        )
    )

"""Limits on a line, or on life under stress."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from untwist.covariates import parse
from untwist.display.analysis import Analysis, checked
from untwist.display.regression_plots import named, tested
from untwist.errors import Answer, DataError, Question, spelled
from untwist.files import FileTable, Reading
from untwist.files.column import Column, find
from untwist.files.names import BATCH
from untwist.files.options import SampleOptions
from untwist.files.roles import no_role
from untwist.jobs.choices import MODELS, QUANTITIES
from untwist.jobs.job import Fitting, Input, Task, purpose_of
from untwist.jobs.texts import assignments, capability, number, numbers, specification
from untwist.mechanism import Model
from untwist.models.conditional import Conditional
from untwist.options import Texts, option, role
from untwist.regression import REGRESSION_FAMILIES, regress
from untwist.results.fit import Fit
from untwist.results.interval import limits_table
from untwist.results.mixed import MixedFit
from untwist.results.quantity import Quantity
from untwist.results.queries import Query
from untwist.results.regression import Regression
from untwist.results.table import Record, stacked
from untwist.sample.lives import are_lives

_MOST_CONDITIONS = 50
Condition = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Regress(Fitting, SampleOptions):
    """Limits on the coefficients of a regression, and on the response at given conditions.

    Examples
    --------
    >>> import io
    >>> Regress(formula="y ~ x").run(io.StringIO("x,y\\n1,2.1\\n2,3.9\\n3,6.2\\n4,7.8\\n5,10.1\\n")).sentence
    'With 95% confidence, the slope on x is between 1.799 and 2.181.'
    """

    asks = "How does it vary with dose or stress?"
    also_asks = (
        Task(
            "How good is the gauge?",
            {"part": None, "random": None, "column": None, "spec": None, "formula": "~ 1"},
            alone=True,
        ),
    )

    predictor: Texts = role(
        "A column on which the values depend. Repeat it for several.", (), usual=True, label="Depends on"
    )
    formula: str | None = option('In place of those columns, as in R: "time ~ log(volts) + batch".', usual=True)
    family: str = option(
        "The law of the response, such as normal, weibull, gamma, gev, bernoulli, binomial or poisson.",
        "normal",
        usual=True,
        choices={name: MODELS.get(name, name) for name in REGRESSION_FAMILIES},
        label="Distribution",
    )
    at: Texts = option(
        "A condition at which to give the response, as in volts=20. Repeat it for each covariate, and for more values "
        "of one.",
        (),
        usual=True,
        label="Conditions",
    )
    quantity: Texts = option(
        "What to give there: mean, median, B10, quantile:P, sf:T, next and so on.",
        (),
        usual=True,
        choices=QUANTITIES,
        label="Limits on",
    )
    trials: str | None = role("The column with each row's number of trials, for binomial.")
    exposure: str | None = role("The column with each row's exposure, for poisson or negativebinomial.")
    weights: str | None = role("The column to which each row's variance is inversely proportional.")
    varying: Texts = option('A formula for another parameter, as in "sigma ~ group".', ())
    random: Texts = role(
        "A column whose levels each add a random effect, or a:b, or a/b for nested ones. Repeat it for several.",
        (),
        label="Random factors",
        typed=True,
    )
    part: str | None = role("The random factor that is the product, in a gauge study. One called part needs no flag.")
    spec: str | None = option(
        "The specification, as LOW,HIGH. It adds Ppk and the share outside, and a gauge's share of the tolerance.",
        label="Specification",
    )
    solve: str | None = role(
        "The covariate to solve for, with --target or --observed. Give any others with --at.", label="Solve for"
    )
    target: Texts = option(
        "The response that is wanted, as in mean=0.5 for an LD50, or B10=20000. Repeat it for several.", ()
    )
    observed: tuple[float, ...] = option("A new reading of the unknown. Repeat it for replicates.", ())
    test: Texts = option(
        "A term to test, or a parameter that varies. Repeat it for several.", (), label="Terms to test"
    )

    def analyse(self, given: Input) -> Analysis:
        if bool(self.solve) != bool(self.target or self.observed):
            raise DataError("--solve names the covariate, and needs --target or --observed. Give both, or neither.")
        if self.part and not (self.random or self.batch):
            raise DataError(f"--part names one of the random factors. Give each of those, as in --random {self.part}.")
        fit, table, sample = self._fit(given)
        model, level, side = fit.model, self.level, self.side
        conditions = _conditions(self.at, table, model)
        coefficients = Query.each(model, None, level, side)
        rows: dict[str, tuple[Query | Quantity, Record]] = {}
        reached: list[Condition] = list(conditions)
        for asked, where in [*((each, "") for each in coefficients), *self._asked(fit, conditions, reached)]:
            (record,) = (asked.interval(fit) if isinstance(asked, Query) else asked.interval(level, side)).records()
            record["quantity"] += f" at {where}" * bool(where and record["quantity"] not in model.free)
            rows.setdefault(record["quantity"], (asked, record))
        asks, records = [each for each, _ in rows.values()], [record for _, record in rows.values()]
        row = (
            len(coefficients) if len(rows) > len(coefficients) else int(model.free[0] == "Intercept" and len(rows) > 1)
        )
        row, remark = _least_favourable(records, row, are_lives(sample.name, self.family))
        signed = each.plain() if isinstance(each := asks[row], Query) else each
        tests = [fit.test(term).table() for term in self.test]
        used = [*(model.encoder.values if isinstance(model, Conditional) else ()), *filter(None, self._sizes.values())]
        analysis = Analysis(
            fit,
            limits_table(fit.heading(), records, [*fit.notes, *_extrapolations(fit, reached)]),
            list(dict.fromkeys([*sample.notes, *table.notes])),
            checked(fit),
            {"tests": stacked(tests)} if tests else {},
            row,
            signed if isinstance(signed, Quantity) else None if signed.content else signed.quantity(fit),
            at=conditions if self.at and not self.solve else (),
            columns={name: table.labels(name)[sample.kept] for name in used},
            asked=asks,
        )
        return replace(analysis, words=f"{analysis.sentence} {remark}") if remark else analysis

    def columns_named(self) -> list[str]:
        return [*super().columns_named(), *(parse(self.formula).variables if self.formula else ())]

    @property
    def _sizes(self) -> dict[str, Any]:
        return {"trials": self.trials, "exposure": self.exposure, "weights": self.weights}

    def _asked(
        self, fit: Regression, conditions: Sequence[Condition], reached: list[Condition]
    ) -> Iterator[tuple[Query | Quantity, str]]:
        """What comes after the coefficients, and where. Each value that is solved for joins those `reached`."""
        lives, level, side = getattr(fit.model.law, "ratio", "") == "time ratio", self.level, self.side
        for condition in conditions:
            predicts = not fit.model.law.discrete and (not self.weights or self.weights in condition)
            usual = ["median", "B10"] if lives else ["mean"] + ["next"] * predicts
            queries = [Query(name, level, side) for name in self.quantity or usual * bool(self.at and not self.solve)]
            for query in [*queries, *capability(self.spec, level, side)]:
                yield replace(query, at=condition), named(condition)
            wanted: list[Condition] = [numbers([text], "--target") for text in self.target]
            for response in wanted + [{"observed": list(self.observed)}] * bool(self.observed):
                unknown = _as_fitted(str(self.solve), fit.model)
                yield (solved := fit.solve(unknown, **condition, **response)), named(condition)
                reached.append({unknown: solved.estimate})
        for use, stress in (
            product(conditions, tested(fit)) if lives and self.at and not (self.solve or self.quantity) else ()
        ):
            if stress != use:
                yield fit.acceleration(use, stress), f"{named(stress)} over {named(use)}"
        yield from ((each, "") for each in _gauge(fit, self.part, specification(self.spec)))

    def _fit(self, given: Input) -> tuple[Regression, FileTable, Reading]:
        if bool(self.formula) == bool(self.predictor):
            raise DataError('Give either --formula, as in "hours ~ volts", or each column that matters as --predictor.')
        formula = self.formula or "~ " + " + ".join(_in_a_formula(find(given.columns, x).name) for x in self.predictor)
        parsed = parse(formula)
        left = parsed.response.variables if parsed.response else ()
        if left and self.column:
            raise DataError(f"The left of {formula!r} names the response, in place of --column. Leave out one of them.")
        response = next((name for name in left if name not in parsed.variables), self.column)
        varying = {name.strip(): f"~{rest}" for name, _, rest in (text.partition("~") for text in self.varying)}
        factors = [name.strip() for text in self.random for name in re.split("[:/]", text)]
        taken = [name for text in (formula, *varying.values()) for name in parse(text).variables]
        taken += [*filter(None, self._sizes.values()), *factors, *(name for name in left if name != response)]
        reader = self.reader(given, purpose_of(self.family, "random", taken=taken), column=response)
        for name in (factor.variables[0] for factor in parsed.factors if factor.is_column):
            self._check_numbered(find(reader.sheet.columns, name), name, formula)
        for name in factors:
            find(reader.sheet.columns, name).check_spelling()
        sample, table = reader.read(), FileTable(reader.sheet)
        options = {
            "family": self.family,
            "varying": varying,
            "random": self.random,
            **self._sizes,
            **self.settings(given),
        }
        if parsed.response is None or parsed.response.is_column:
            return regress(formula, table, y=sample, **options), table, sample
        plain = sample.design == "complete" and sample.n == len(sample.low) == len(table.rows) and not sample.labels
        if not plain or self.resolution is not None or self.rounding:
            raise DataError(
                "A response that is censored, counted, batched or given a resolution can't be transformed. Name the "
                "plain column, and choose a --family."
            )
        return regress(formula, table, **options), table, sample

    def _check_numbered(self, column: Column, name: str, formula: str) -> None:
        if column.is_named(BATCH) and column.is_whole and len(column.distinct) > 2 and not spelled(name, self.ignore):
            left, _, right = formula.partition("~")
            labels = re.sub(rf"`{re.escape(name)}`|(?<![\w.`]){re.escape(name)}(?![\w.`(])", r"C(\g<0>)", right)
            answers = [
                Answer(
                    "they are only labels",
                    {"formula": f"{left}~{labels}"} | ({} if self.formula else {"predictor": None}),
                ),
                no_role(column, "the response changes steadily with that number"),
            ]
            raise Question(f"The numbers in {column} would get a slope.", answers, column.name)


def _least_favourable(records: Sequence[Record], first: int, lives: bool) -> tuple[int, str]:
    """Of the rows that give the first one's quantity at each condition, the one to sign, and a sentence on that."""
    name, side = records[first]["quantity"].partition(" at ")[0], records[first]["side"]
    rows = [row for row, record in enumerate(records) if record["quantity"].startswith(f"{name} at ")]
    if len(rows) < 2:
        return first, ""
    kind = name.partition(":")[0].partition(" ")[0]
    more_is_worse = side == "upper" or (side == "both" and kind in ("cdf", "hazard", "outside", "return"))
    words = f"That is the least favourable of {len(rows)} conditions."
    if not more_is_worse and (side == "lower" or lives or kind == "Ppk"):
        return min(rows, key=lambda row: records[row]["low"]), words
    highest = max(rows, key=lambda row: records[row]["high"])
    return highest, words if more_is_worse else f"That is the highest of {len(rows)} conditions."


def _in_a_formula(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"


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
    formulas = model.formulas.values() if isinstance(model, Conditional) else ()
    categories = [name for each in formulas for name in parse(each.description).categories]
    for name, text in (item for each in texts for item in assignments([each], "--at").items()):
        name = _as_fitted(name, model)
        column = table.labels(name) if name in categories else table[name]
        if (is_numeric := column.dtype.kind == "f") and "," in text:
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

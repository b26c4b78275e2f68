"""A limit in one plain sentence."""

from __future__ import annotations

import math
import re
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from untwist.display.glossary import Names
from untwist.mechanism.target import Form
from untwist.models.mixed import Studies
from untwist.results.direct import Direct
from untwist.results.quantity import Quantity
from untwist.results.table import Record, percent
from untwist.sample import Sample

_LIFE = re.compile(r"(?<![a-z])(seconds|minutes|hours|days|weeks|months|years|(?:kilo)?cycles|km|miles)(?![a-z])")


def sentence(record: Record, quantity: Quantity | None, sample: Sample | None, names: Names) -> str:
    """Such as "With 95% confidence, 90% last at least 1,572 hours."."""
    name, at, where = record["quantity"].partition(" at ")
    where = at + where.replace("=", " = ")
    column = sample.name if sample else ""
    unit = "" if sample and sample.column else unit_of(column)  # a logarithm of hours is no number of hours
    target = quantity.target if isinstance(quantity, Direct) else None
    form, argument = (target.form, target.argument) if target else (Form.FUNCTION, 0.0)
    if form is Form.FUNCTION and (life := re.fullmatch(r"B([\d.]+)( .+)?", name)):  # under some modes, or given an age
        form, argument, where = Form.QUANTILE, float(life[1]) / 100, where + f" ({life[0]})" * bool(life[2])
    limits, values = between(record), f"{column} values" if column else "values"
    if not limits:
        return f"The data set no {percent(record['level'])} limit on the {names(record['quantity'])}."
    if name.startswith("return"):
        claim = f"the {names(name)} is {limits}"
    elif form is Form.QUANTILE and record["side"] == "lower":
        claim = f"{percent(1 - argument)} " + (f"last {limits} {unit}" if unit else f"of {values} are {limits}")
    elif form is Form.QUANTILE and record["side"] == "upper":
        claim = f"{percent(argument)} of {values} are {limits}"
    elif form is Form.QUANTILE:
        share = f"the life that {percent(1 - argument)} reach" if unit else f"the {percent(argument)} point of {values}"
        claim = f"{share} is {limits} {unit}"
    elif form in (Form.SF, Form.CDF):
        verbs = ("last beyond", "fail within") if unit else (f"of {values} are above", f"of {values} are at most")
        claim = f"{between(record, 100, '%')} {verbs[form is Form.CDF]} {argument:,.10g} {unit}"
    elif name.startswith("tolerance") and record["side"] == "both":
        claim = f"{percent(float(name.partition(':')[2]))} of {values} lie {limits}"
    else:
        plain = column and name in ("mean", "std", "next") and not isinstance(names.model, Studies)
        share = name.startswith(("share:", "outside:"))
        claim = (
            f"the {names(name)}{f' of {column}' if plain else ''} is {between(record, 100, '%') if share else limits}"
        )
    return f"With {percent(record['level'])} confidence, {claim.strip()}{where}."


def unit_of(column: str) -> str:
    """The unit of life that a column's name holds, if any."""
    return found[1] if (found := _LIFE.search(column.lower())) else ""


def between(record: Record, scale: int = 1, sign: str = "") -> str:
    """The finite limits that were asked for, rounded outward."""
    low, high = record["low"] * scale, record["high"] * scale
    asked = record["side"] != "upper" and math.isfinite(low), record["side"] != "lower" and math.isfinite(high)
    span = (
        abs(record["estimate"] * scale - (low if asked[0] else high)) if record["estimate"] is not None else high - low
    )
    size = max(abs(end) for end, wanted in zip((low, high, 0), (*asked, True), strict=True) if wanted)
    digits = min(max(4, 2 + math.ceil(math.log10(size / span))), 15) if 0 < span < math.inf and size else 4
    words = [
        f"{Context(digits, rounding).plus(Decimal(f'{end:.14g}')).normalize():,f}{sign}" if wanted else ""
        for end, wanted, rounding in zip((low, high), asked, (ROUND_FLOOR, ROUND_CEILING), strict=True)
    ]
    if all(asked):
        return f"between {words[0]} and {words[1]}"
    return f"at least {words[0]}" if asked[0] else f"at most {words[1]}" if asked[1] else ""

"""Quantities by name, as the command line and the audit write them: shape, mean, B10, quantile:0.9, sf:600."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from untwist.errors import DataError, check_share
from untwist.mechanism import Model
from untwist.results.distribution import Distribution
from untwist.results.interval import Interval
from untwist.results.quantity import Quantity

if TYPE_CHECKING:
    from untwist.results.fit import Fit

NAMES = "mean, std, median, quantile:P, B10, return:T, cdf:T, sf:T, hazard:T, next, tolerance:P, A-basis, B-basis"
_PLAIN = {"mean": "mean", "std": "std", "median": "median", "next": "predict"}
_WITH_NUMBER = {"quantile": "quantile", "cdf": "cdf", "sf": "sf", "hazard": "hazard"}
_BASES = {"a-basis": 0.99, "b-basis": 0.9}  # the content, each with 95% confidence


def quantity_named(fit: Fit, text: str, dist: Distribution | None = None, rate: float = 1.0) -> Quantity:
    spelled, typed = str(text).strip().lower(), fit.model.resolve(text)
    for name in sorted(fit.model.parameters, key=lambda name: name != typed):
        if (name == typed or name.lower() == spelled) and not (
            dist and spelled in _PLAIN
        ):  # a column may be called Mean
            return fit[name]
    word, _, number = (part.strip() for part in spelled.partition(":"))
    if word.endswith("ratio") or word.startswith("ratio"):
        name = fit.model.resolve(str(text).partition(":")[2].strip())
        if name in fit.model.ratios:
            return np.exp(fit[name]).named(f"{fit.model.ratios[name]}:{name}")  # type: ignore[call-overload]
    if found := re.fullmatch(r"(.+?) +(of|without|given|remaining after) +(.+)", str(text).strip()):
        return _of_part(fit, dist, rate, *found.groups())
    if word == "forecast":
        return fit.forecast(number_in(text, number))
    if word in ("variance", "share") and hasattr(type(fit), word):
        return getattr(fit, word)(
            *(part for part in str(text).partition(":")[2].split("+") if part not in ("", "total"))
        )
    if word in ("ppk", "outside"):
        low, high = (number_in(text, end) if end.strip() else None for end in number.partition(",")[::2])
        return getattr(dist or fit.dist, word)(low, high)
    if spelled in _PLAIN:
        return getattr(dist or fit.dist, _PLAIN[spelled])()
    if life := re.fullmatch(r"b([0-9]+\.?[0-9]*)", spelled):
        return (dist or fit.dist).quantile(float(life[1]) / 100).named(spelled.upper())
    if word == "return":
        return (dist or fit.dist).return_level(number_in(text, number), rate)
    if word in _WITH_NUMBER:
        return getattr(dist or fit.dist, _WITH_NUMBER[word])(number_in(text, number))
    raise DataError(f"There is no quantity {str(text)[:40]!r}. Choose from: {', '.join([*fit.model.free, NAMES])}.")


def _of_part(fit: Fit, dist: Distribution | None, rate: float, text: str, link: str, rest: str) -> Quantity:
    """Such as "B10 of wear", "B10 without wear" or "sf:9000 given 8000"."""
    if link in ("given", "remaining after"):
        part = getattr(dist or fit.dist, link.split()[0])(number_in(text, rest))
    elif hasattr(type(fit), "without"):
        part = getattr(fit, "mode" if link == "of" else link)(rest).dist
    else:
        raise DataError(f"{text} {link} {rest[:40]} needs a fit with failure modes. Give their column with --mode.")
    if text in fit.model.parameters and text not in _PLAIN:
        raise DataError(f"{text} is a parameter, so it can't be asked {link} {rest[:40]}. Name it alone.")
    quantity = quantity_named(fit, text, part, rate)
    return quantity if part.words in quantity.name else quantity.named(quantity.name + part.words)


@dataclass(frozen=True)
class Query:
    """Limits that are asked for by name, at any covariates."""

    text: str
    level: float = 0.95
    side: str = "both"
    at: Mapping[str, Any] = field(default_factory=dict)
    rate: float = 1.0
    label: str = ""  # in place of the quantity's own name

    @classmethod
    def each(
        cls, model: Model, names: Sequence[str] | None = None, level: float = 0.95, side: str = "both"
    ) -> list[Query]:
        """By default, the parameters and the model's usual quantities."""
        if names is not None and not isinstance(names, Iterable):
            raise DataError(f"quantities is {names!r}. Pass names, such as ['shape'], and any level as level=.")
        ratios = [f"ratio:{name}" for name in model.ratios if name in model.free]
        names = [names] if isinstance(names, str) else names or [*model.free, *ratios, *model.headline]
        return [cls(name, level, side) for name in names]

    @property
    def content(self) -> float | None:
        """Of tolerance limits."""
        word, _, number = (part.strip() for part in str(self.text).lower().partition(":"))
        return check_share(number_in(self.text, number), "content") if word == "tolerance" else None

    def plain(self) -> Query:
        """A basis value, or a tolerance limit on one side, as the limit on a quantile that it is."""
        if (basis := str(self.text).strip().lower()) in _BASES:
            return replace(
                self, text=f"quantile:{1 - _BASES[basis]!r}", level=0.95, side="lower", label=basis.capitalize()
            )
        if (content := self.content) is None or self.side == "both":
            return self
        share = content if self.side == "upper" else 1 - content
        return replace(self, text=f"quantile:{share!r}", label=f"tolerance:{content:g}")

    def quantity(self, fit: Fit) -> Quantity:
        quantity = quantity_named(fit, self.text, fit.at(**self.at) if self.at else None, self.rate)
        return quantity.named(self.label) if self.label else quantity

    def interval(self, fit: Fit) -> Interval:
        query = self.plain()
        if (content := query.content) is not None:
            return fit.at(**self.at).tolerance(content, self.level, self.side)
        return query.quantity(fit).interval(query.level, query.side)


def number_in(text: str, number: str) -> float:
    try:
        return float(number)
    except ValueError:
        raise DataError(f"{text[:40]!r} needs a number after a colon, as in quantile:0.1 or sf:600.") from None

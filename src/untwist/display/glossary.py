"""Quantities and methods in words that a customer can read. Programs and the terminal keep the short names."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import permutations

from untwist.mechanism import Model
from untwist.models.conditional import Conditional
from untwist.models.mixed import Studies
from untwist.results.table import percent

METHODS = {
    "twisting": "the limits follow from the known law of a statistic, as Student's do",
    "structural": "the limits are worked out for samples with the same pattern as this one",
    "bootstrap": "the model's equations are solved for many simulated samples",
    "inversion": "a search finds the parameters that would have given this sample",
    "beta product": "no distribution is assumed, and only the order of the values is used",
    "modified likelihood root": "likelihood limits, with a correction for a small sample",
    "likelihood root": "likelihood limits, which suit a large sample",
    "hybrid resampling": "likelihood limits, set by simulating this study near each limit",
    "bias-corrected": "simulated limits, moved by the bias that the simulation shows",
    "generalised pivot": "the limits allow for the doubt in each component of variance",
    "variance recovery": "the limits are combined from those on each part",
    "Lindstrom–Madden": "the system is treated as if it had been tested as often as its least tested part",
    "intersection–union": "the limits allow for not knowing which of several quantities is the worst",
    "mixture of binomials": "the count allows both for chance and for the doubt in the fitted model",
    "melded": "the limits are combined from those of each sample",
    "constant": "the quantity is the same for all plausible parameters",
}

_PLAIN = {
    "std": "standard deviation",
    "next": "next value",
    "p": "proportion",
    "Intercept": "intercept",
    "sigma_residual": "residual SD",
}
_OF_STUDIES = {
    "mu": "mean effect",
    "tau": "standard deviation between studies",
    "next": "true effect in a new study",
    "next ratio": "true ratio in a new study",
}
_PARAMETERS = {
    ("normal", "mu"): "mean",
    ("normal", "sigma"): "standard deviation",
    ("lognormal", "mu"): "mean of the logarithms",
    ("lognormal", "sigma"): "standard deviation of the logarithms",
}
_CONTRASTS = {
    "−": "{0} for {1} minus that for {2}",
    "/": "{0} for {1} divided by that for {2}",
    "against": "odds ratio of the {0} for {1} against {2}",
}
_LEVEL = re.compile(r"(?:C\()?([^:\[]+?)(?:,[^\[]*)?\)?\[(?:T\.)?([^\]]*)\]")
_NUMBER = r"(-?[\d.]+(?:e[-+]?\d+)?)"


def explained(labels: Iterable[str]) -> dict[str, str]:
    """A line on each method that these labels name."""
    named = dict.fromkeys(name for label in labels for name in re.findall("|".join(METHODS), label))
    return {name: METHODS[name] for name in named}


@dataclass(frozen=True)
class Names:
    """Plain names for the quantities of one analysis."""

    model: Model | None = None
    times: bool = False  # whether the values are
    groups: tuple[str, ...] = ()  # that are compared
    period: str = "period"

    def __call__(self, name: str) -> str:
        for (one, other), sign in ((pair, sign) for pair in permutations(self.groups, 2) for sign in _CONTRASTS):
            if name.endswith(end := f": {one} {sign} {other}"):
                return _CONTRASTS[sign].format(self(name.removesuffix(end).removeprefix("odds of ")), one, other)
        return self._of_the_model(name) or self._of_the_law(name)

    def _of_the_model(self, name: str) -> str:
        model = self.model
        if isinstance(model, Studies):
            return _OF_STUDIES.get(name, "")
        if model and (model.name, name) in _PARAMETERS:
            return f"{_PARAMETERS[model.name, name]} ({name})"
        kind, _, term = name.partition(":")
        if model and term in model.ratios and kind == model.ratios[term]:
            kind = "ratio" if kind == "time ratio" and not self.times else kind
            return f"{kind} for {_level(term)}" if _level(term) else f"{kind} per unit of {term}"
        if isinstance(model, Conditional) and model.encoder.values and name in set(model.coefficients) - {"Intercept"}:
            if name in getattr(model, "energies", ()) and self.times:
                return "activation energy in eV"
            return f"effect of {_level(name)}" if _level(name) else f"slope on {name}"
        factor = name.removeprefix("sigma_")
        return f"SD due to {factor}" if factor != name and factor in getattr(model, "factors", ()) else ""

    def _of_the_law(self, name: str) -> str:
        """What follows the first word says where, as in "B10 at volts=20" or "sf:900 given 800"."""
        word, space, rest = name.partition(" ")
        kind, _, argument = word.partition(":")
        if kind in ("share", "variance") and argument:
            whole = "share of the variance" if kind == "share" else "variance"
            return "total variance" if argument == "total" else f"{whole} due to {argument}{space}{rest}"
        if life := re.fullmatch(r"B([\d.]+)", word):
            word = f"{word} life" if self.times else f"{life[1]}% point ({word})"
        elif kind in ("Ppk", "outside") and "," in argument:
            word = _against_specification(kind, *argument.split(",", 1))
        elif re.fullmatch(_NUMBER, argument):
            word = self._with_number(kind, float(argument)) or word
        return _PLAIN.get(word, word) + space + rest

    def _with_number(self, kind: str, number: float) -> str:
        shown = f"{number:,.10g}"
        return {
            "quantile": f"{percent(number)} point",
            "return": f"{shown}-{self.period} level",
            "sf": f"share lasting beyond {shown}" if self.times else f"share above {shown}",
            "cdf": f"share failed by {shown}" if self.times else f"share at or below {shown}",
            "hazard": f"failure rate at {shown}" if self.times else f"hazard at {shown}",
            "tolerance": f"range of {percent(number)} of values",
            "forecast": f"number of failures within {shown} more",
        }.get(kind, "")


def _level(term: str) -> str:
    """A term of a factor, such as C(lot)[T.B], as "lot = B"."""
    found = _LEVEL.fullmatch(term)
    return f"{found[1]} = {found[2]}" if found else ""


def _against_specification(kind: str, low: str, high: str) -> str:
    if low and high:
        return f"Ppk for {low} to {high}" if kind == "Ppk" else f"share outside {low} to {high}"
    if kind == "Ppk":
        return f"Ppk for a lower limit of {low}" if low else f"Ppk for an upper limit of {high}"
    return f"share below {low}" if low else f"share above {high}"

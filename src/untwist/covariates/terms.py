"""The text of a formula, expanded into terms by the algebra of Wilkinson and Rogers, as in R.

Where that algebra would pass over something that was written, as it does in ``x*x`` or ``1/x``, it is refused.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NoReturn

from untwist.covariates.calculation import QUOTED, Calculation
from untwist.errors import DataError

MOST_TERMS = 100
MOST_PRODUCTS = MOST_TERMS**2  # in one step of an expansion: room to cross any two sums that are within the limit

Term = tuple[Calculation, ...]  # the factors of a product; the intercept has none
Terms = dict[frozenset[Calculation], Term]  # in order, with a:b and b:a as one

_TOKEN = re.compile(rf"{QUOTED}|\*\*|[\w.]+|\S")
_NUMBER = re.compile(r"[0-9.]+(?:[eE][0-9]*)?")
_DEPTH = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)
_ARITHMETIC = "For arithmetic, use I(), as in I(x**2), I(1/x) or I(y - x)."


@dataclass(frozen=True)
class Parsed:
    response: Calculation | None
    terms: list[Term]
    nestings: list[set[Calculation]]  # the factors around each /, of which one must turn out to be a category

    @property
    def factors(self) -> list[Calculation]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @property
    def variables(self) -> list[str]:
        """The columns on the right."""
        return sorted({name for factor in self.factors for name in factor.variables})

    @property
    def categories(self) -> list[str]:
        """Those that are taken as they are for categories, as in C(lot)."""
        return [factor.variables[0] for factor in self.factors if factor.code.startswith(("C(_0_)", "C(_0_,"))]


def parse(text: str) -> Parsed:
    try:
        parsed = _Parser(text).formula()
    except RecursionError:
        raise DataError(f"The formula {text[:80]!r} is nested too deeply. Use fewer brackets.") from None
    if parsed.response and set(parsed.response.variables) <= set(parsed.variables):
        raise DataError(f"The response of {text[:80]!r} follows from its right side. Take it off the right.")
    return parsed


def check_count(count: int, what: str) -> None:
    if count > MOST_TERMS:
        raise DataError(f"{what[:80]!r} makes at least {count:,} terms, but the limit is {MOST_TERMS}. Use fewer.")


class _Parser:
    """Recursive descent, with a method for each level of precedence."""

    def __init__(self, text: str) -> None:
        self.text, self.tokens = text, _tokens(text)[::-1]
        self.nestings: list[set[Calculation]] = []

    def formula(self) -> Parsed:
        response = None
        if "~" in self.tokens and not self.take("~"):
            response = self.factor()
            if not self.take("~"):
                self.refuse(f"the left side must be one column or call. {_ARITHMETIC}")
        terms = self.sum(outermost=True)
        if self.tokens:
            self.unexpected(self.tokens[-1])
        if not terms:
            self.refuse("it leaves no terms. Add one.")
        check_count(len(terms), self.text)
        return Parsed(response, sorted(terms.values(), key=len), self.nestings)

    def sum(self, outermost: bool = False) -> Terms:
        terms, sign = _distinct([()] * outermost), self.take("+", "-") or "+"
        while sign:
            alone = len(self.tokens) < 2 or self.tokens[-2] in ("+", "-")
            if outermost and alone and (number := self.take("0", "1")):
                part, sign = _distinct([()]), sign if number == "1" else "-" if sign == "+" else "+"
            else:
                part = self.product()
            if sign == "+":
                terms |= {key: term for key, term in part.items() if key not in terms}
            elif absent := [term for key, term in part.items() if key and key not in terms]:
                self.refuse(f"{':'.join(map(str, absent[0]))} is taken away, but is not a term. {_ARITHMETIC}")
            else:
                terms = {key: term for key, term in terms.items() if key not in part}
            sign = self.take("+", "-")
        return terms

    def product(self) -> Terms:
        terms = self.interaction()
        while operator := self.take("*", "/"):
            other = self.interaction()
            if operator == "*":
                terms = terms | other | self.crossed(terms, other)
            else:
                outer = tuple(dict.fromkeys(factor for term in terms.values() for factor in term))
                self.nestings.append(set(outer).union(*other))
                terms = terms | self.crossed(_distinct([outer]), other)
        return terms

    def interaction(self) -> Terms:
        terms = self.power()
        while self.take(":"):
            terms = self.crossed(terms, self.power())
        return terms

    def power(self) -> Terms:
        terms = base = self.group()
        if self.take("^", "**"):
            order = self.tokens.pop() if self.tokens else ""
            if not re.fullmatch(r"[2-9]|[1-9][0-9]", order):
                self.refuse(f"a power is an order of interaction, from 2 up. {_ARITHMETIC}")
            for _ in range(int(order) - 1):
                lower, terms = terms, self.products(terms, base)
                if len(terms) == len(lower):
                    self.refuse(f"a power means interactions, and there are none of order {order}. {_ARITHMETIC}")
        return terms

    def group(self) -> Terms:
        if not self.take("("):
            return _distinct([(self.factor(),)])
        terms = self.sum()
        if not self.take(")"):
            self.unexpected(self.tokens[-1] if self.tokens else "")
        if not terms:
            self.refuse("a bracket leaves no terms. Take it out.")
        return terms

    def factor(self) -> Calculation:
        token = self.tokens.pop() if self.tokens else ""
        if token != "." and _NUMBER.fullmatch(token):
            if self.take("|"):
                self.unexpected("|")
            self.refuse(
                f"{token} is not a term. A number can only keep (+ 1) or drop (- 1) the intercept. {_ARITHMETIC}"
            )
        if token == "." or not re.match(r"[\w.]|[`{].", token, re.DOTALL):
            self.unexpected(token)
        return Calculation.read(token)

    def crossed(self, left: Terms, right: Terms) -> Terms:
        if shared := frozenset().union(*left) & frozenset().union(*right):
            self.refuse(f"{min(map(str, shared))} is crossed with itself, which adds nothing. {_ARITHMETIC}")
        return self.products(left, right)

    def products(self, left: Terms, right: Terms) -> Terms:
        if len(left) * len(right) > MOST_PRODUCTS:
            raise DataError(f"{self.text[:80]!r} expands far beyond the limit of {MOST_TERMS} terms. Use fewer.")
        return _distinct(tuple(dict.fromkeys(a + b)) for a in left.values() for b in right.values())

    def take(self, *tokens: str) -> str:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in tokens else ""

    def unexpected(self, token: str) -> NoReturn:
        if token == "|":
            self.refuse("random intercepts are given apart. For (1|batch), pass random='batch' (--random batch).")
        problem = f"{token[:40]!r} is out of place" if token else "it ends too soon"
        self.refuse(f"{problem}. Write it as 'y ~ x + z', naming each column, with any odd name in `backticks`.")

    def refuse(self, reason: str) -> NoReturn:
        raise DataError(f"The formula {self.text[:80]!r} can't be read: {reason}")


def _tokens(text: str) -> list[str]:
    """Operators, brackets and factors. A call, or Python in braces, is one token with all that it holds."""
    tokens: list[str] = []
    depth, start, in_factor = 0, 0, False
    for match in _TOKEN.finditer(text):
        piece = match[0]
        if depth or (in_factor and piece[0] in "([."):
            tokens[-1] = text[start : match.end()]
        else:
            tokens.append(piece)
            start, in_factor = match.start(), bool(re.match(r"[\w.`{]", piece))
        depth += in_factor * _DEPTH.get(piece, 0)
    return tokens


def _distinct(products: Iterable[Term]) -> Terms:
    terms: Terms = {}
    for term in products:
        terms.setdefault(frozenset(term), term)
    return terms

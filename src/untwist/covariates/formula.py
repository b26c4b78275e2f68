"""A formula and a table, as a model matrix."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import combinations, product
from typing import Any

import numpy as np

from untwist.arrays import Array, quiet
from untwist.covariates.covariate import Covariate, line_numbers, read_columns
from untwist.covariates.factor import Factor
from untwist.covariates.functions import check_temperatures
from untwist.covariates.terms import check_count, parse
from untwist.errors import DataError
from untwist.sample import Sample
from untwist.sample.columns import check_paired, refuse_rows, shared_index
from untwist.sample.points import as_array, common_shape

Block = dict[Factor, bool]  # the factors of a product, and whether each is reduced to its contrasts


class Formula:
    """The right side of a formula, learned from those rows of a table that are in the sample.

    Attributes
    ----------
    names, covariates
        The columns of the model matrix, and its rows.
    values
        Each variable, with its fitted values if a curve can be drawn along it.
    """

    @quiet
    def __init__(self, text: str, table: Any, sample: Sample) -> None:
        parsed, self.description, kept = parse(text), text, sample.kept
        given, cells, _ = read_columns(table, parsed.variables, parsed.categories)
        for name, column in given.items():
            check_paired(sample, len(kept), column, len(cells[name]), repr(name))
        rows = line_numbers(table) if given else None
        rows = (np.arange(1, len(kept) + 1) if rows is None else rows)[kept]
        self.cells = {name: column[kept] for name, column in cells.items()}
        self.variables = {name: Covariate(name, given[name], self.cells[name]) for name in given}
        columns = {name: variable.series(self.cells[name], rows) for name, variable in self.variables.items()}

        factors, fewest = {}, 0
        for expression in parsed.factors:
            factors[expression] = Factor(expression, columns, rows)
            check_count(fewest := fewest + len(factors[expression].labels) - 1, text)
        if any(all(factors[each].levels is None for each in nesting & factors.keys()) for nesting in parsed.nestings):
            raise DataError(f"In {text[:80]!r}, / nests terms in a category, but has none. For a ratio, write I(x/z).")
        self.factors = list(factors.values())
        for factor in self.factors:
            check_temperatures(factor.name, factor.fitted)
        self.blocks = list(_blocks([[factors[each] for each in term] for term in parsed.terms], text))
        check_count(sum(map(_width, self.blocks)), text)

        self.names, self._typed = self._names(typed=False), self._names(typed=True)
        name, count = Counter(self.names).most_common(1)[0]
        if count > 1:
            raise DataError(f"{count} coefficients of {text[:80]!r} would be called {name!r}. Rename a column.")
        self.covariates = self._matrix({factor: factor.fitted for factor in self.factors}, len(rows), rows)
        self.values = {name: self._along(name, columns[name]) for name in self.variables}

    @quiet
    def encode(self, given: Mapping[str, Any]) -> Array:
        """Rows of the model matrix, on a last axis, at values of the variables that broadcast."""
        values = {name: as_array(value, name) for name, value in given.items()}
        shared_index(**given)
        shape = common_shape(values)
        columns = {
            name: variable.series(np.broadcast_to(values[name], shape).ravel(), None)
            for name, variable in self.variables.items()
        }
        matrix = self._matrix({factor: factor.at(columns) for factor in self.factors}, math.prod(shape), None)
        return matrix.reshape(*shape, -1)

    def resolve(self, typed: str) -> str:
        """The name of the coefficient that was typed so, or else the text as it came."""
        if not isinstance(typed, str) or typed in self.names:
            return typed
        spellings = zip(self.names, self._typed, strict=True)
        found = [name for name, alias in spellings if _gist(typed) in (_gist(name), _gist(alias))]
        return found[0] if len(found) == 1 else typed

    def term(self, typed: str) -> tuple[list[str], list[str]]:
        """The columns of the products of just these factors, typed as they are or as variables, and of larger ones."""

        def among(wanted: str, block: Block) -> bool:
            spellings = (x for each in block for x in (each.name, each.expression.typed, *each.expression.variables))
            return any(_gist(each) == [wanted] for each in spellings)

        owners = [block for block in self.blocks for _ in range(_width(block))]
        pairs = zip(self.names, owners, strict=True)
        found = [(name, block) for name, block in pairs if all(among(wanted, block) for wanted in _gist(typed))]
        fewest = min((len(block) for _, block in found), default=0)
        if any(len(block) == fewest and all(x.contrasts and not block[x] for x in block) for _, block in found):
            raise DataError(
                f"With no intercept, the coefficients of {typed} are its means, and to test that all are 0 is not to "
                "compare them. Put the intercept back."
            )
        own = [name for name, block in found if len(block) == fewest]
        return own, [name for name, _ in found if name not in own]

    @property
    def notes(self) -> list[str]:
        unsaid = [x.name for x in self.factors if re.fullmatch(r"arrhenius\([^,]*\)", x.name)]
        return [f"In {name}, temperatures were taken as degrees Celsius." for name in unsaid]

    def _names(self, typed: bool) -> list[str]:
        names = []
        for block in self.blocks:
            parts = [
                [(factor.expression.typed if typed else factor.name) + suffix for suffix in factor.suffixes(reduced)]
                for factor, reduced in block.items()
            ]
            names += [":".join(each[::-1]) or "Intercept" for each in product(*parts[::-1])]  # the first varies fastest
        return names

    def _matrix(self, values: Mapping[Factor, Array], length: int, rows: Array | None) -> Array:
        def cross(left: Array, right: Array) -> Array:
            return (right[:, :, None] * left[:, None, :]).reshape(length, -1)

        parts = ((factor.columns(values[factor], block[factor]) for factor in block) for block in self.blocks)
        matrix = np.hstack([reduce(cross, each, np.ones((length, 1))) for each in parts])
        bad = ~np.isfinite(matrix)
        refuse_rows(bad, rows, lambda i: f"{self.names[bad[i].argmax()]!r} is too large. Use larger units.")
        return matrix

    def _along(self, name: str, column: Any) -> Array | None:
        variable, factors = self.variables[name], [each for each in self.factors if name in each.expression.variables]
        smooth = all(factor.levels is None and factor.rowwise for factor in factors)
        return column.to_numpy() if smooth and variable.levels is None and not variable.is_flag else None


def _width(block: Block) -> int:
    return math.prod(len(factor.suffixes(reduced)) for factor, reduced in block.items())


def _blocks(terms: Sequence[Sequence[Factor]], text: str) -> Iterator[Block]:
    """Code each term so that it adds just what earlier terms don't span, by the rule of patsy and formulaic.

    A category is the intercept plus its contrasts. So a term is a sum of pieces, one for each subset of its categories.
    """
    spanned = set()
    for term in terms:
        check_count(math.prod(len(factor.labels) for factor in term), text)
        categories = [factor for factor in term if factor.contrasts]
        numeric = dict.fromkeys((factor for factor in term if not factor.contrasts), False)
        pieces: list[Block] = []
        for subset in (each for size in range(len(categories) + 1) for each in combinations(categories, size)):
            piece = numeric | dict.fromkeys(subset, True)
            if frozenset(piece) not in spanned:
                spanned.add(frozenset(piece))
                pieces.append(_absorb(piece, pieces))
        yield from ({factor: piece[factor] for factor in term if factor in piece} for piece in pieces)


def _absorb(piece: Block, pieces: list[Block]) -> Block:
    """Take in each of the pieces that lacks just one reduced factor, which then has all its levels."""
    for other in pieces:
        extra = [factor for factor in piece if factor not in other]
        if len(extra) == 1 and piece == other | {extra[0]: True}:
            pieces.remove(other)
            return _absorb(piece | {extra[0]: False}, pieces)
    return piece


def _gist(name: str) -> list[str]:
    """A name without its spaces, its backticks and the order of its factors. Levels and texts stay as they are."""
    return sorted(re.sub(r"(\[[^\]]*\](?=\s*(?::|$))|'[^']*')|[\s`]", r"\1", name.replace('"', "'")).split(":"))

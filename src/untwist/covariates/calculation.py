"""One factor of a formula: a column, or a call such as ``log(x)``."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from untwist.covariates.safety import check_safe, operand
from untwist.errors import DataError

QUOTED = r"""`[^`]*`|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_WORD = re.compile(
    rf"""\bQ\(\s*(?P<quote>['"])(?P<column>.*?)(?P=quote)\s*\)|{QUOTED}"""
    r"|(?<![\w.])(?P<name>[^\W\d][\w.]*)(?=\s*(?P<next>\(|=(?!=))?)"
)
_PYTHON = {"and", "or", "not", "if", "else", "in", "is", "True", "False", "None"}
_MODULES = ("np.", "contr.")
_CONTRAST = re.compile(r"Treatment|Sum|Helmert|Diff|Poly")


@dataclass(frozen=True)
class Calculation:
    """A name that is called is a function, and any other is a column. So ``scale(scale)`` means what it says."""

    code: str  # with _0_, _1_ and so on in place of the variables
    variables: tuple[str, ...]
    typed: str = field(compare=False)

    @classmethod
    def read(cls, typed: str) -> Calculation:
        if re.fullmatch(r"`[^`]*`|[\w.]+", typed):
            return cls("_0_", (typed.strip("`"),), typed)
        stand_ins: dict[str, str] = {}

        def column(name: str) -> str:
            return stand_ins.setdefault(name, f"_{len(stand_ins)}_")

        def replace(word: re.Match[str]) -> str:
            name, before = word["name"], word.string[: word.start()].rstrip()
            if name is None:
                return column(word["column"] or word[0][1:-1]) if word[0][0] in "`Q" else word[0]
            contrast = _CONTRAST.fullmatch(name) and typed.startswith("C(") and before.endswith((",", "="))
            if name in _PYTHON or name.startswith(_MODULES) or word["next"] == "=" or contrast:
                return name
            owner, _, method = name.rpartition(".")
            return column(name) if not word["next"] else f"{column(owner)}.{method}" if owner else name

        source = _WORD.sub(replace, typed[1:-1] if typed[0] + typed[-1] == "{}" else typed)
        try:
            tree = _tree(source.strip())
        except (SyntaxError, ValueError) as error:
            raise DataError(f"{typed[:80]!r} can't be read as Python. Put any odd name in `backticks`.") from error
        if any(isinstance(node, ast.BitXor) for node in ast.walk(tree)):
            raise DataError(f"In {typed[:80]!r}, ^ is not a power, since a call is Python. Write ** as in I(x**2).")
        check_safe(tree, typed)
        if not stand_ins:
            raise DataError(f"{typed[:80]!r} uses no column. Name one in it, or take it out.")
        return cls(ast.unparse(tree), tuple(stand_ins), typed)

    @property
    def is_column(self) -> bool:
        return self.code == "_0_"

    def __str__(self) -> str:
        shown = [name if self.is_column or re.fullmatch(r"[\w.]+", name) else f"`{name}`" for name in self.variables]
        return re.sub(rf"{QUOTED}|\b_([0-9]+)_\b", lambda word: shown[int(word[1])] if word[1] else word[0], self.code)


class Learner:
    """Evaluates an expression, and keeps what the first evaluation learns from the rows as a whole.

    That is any summary, such as ``x.mean()``, and the state of any transform, such as the knots of a spline.
    """

    def __init__(self, expression: Calculation) -> None:
        self.expression, self.trained = expression, False
        try:
            self.code = ast.unparse(_Rewriter().visit(_tree(expression.code)))
        except (RecursionError, SyntaxError):  # Python limits the depth of brackets
            raise DataError(f"{expression.typed[:80]!r} is nested too deeply. Make it a column of the table.") from None
        self.summaries: dict[int, Any] = {}
        self.states: dict[int, dict[str, Any]] = {}

    def __call__(self, columns: Mapping[str, Any], functions: Mapping[str, Any]) -> Any:
        length = len(columns[self.expression.variables[0]])

        def remembered(place: int, evaluate: Callable[[], Any]) -> Any:
            if place in self.summaries:
                return self.summaries[place]
            value = evaluate()
            is_data = np.isscalar(value) or hasattr(value, "shape")
            if not self.trained and is_data and length not in np.shape(value):
                self.summaries[place] = value
            return value

        def with_state(place: int, function: Any) -> Any:
            if not getattr(function, "__is_stateful_transform__", False):
                return function
            return lambda *args, **kwargs: function(*args, **kwargs, _state=self.states.setdefault(place, {}))

        names = {f"_{i}_": columns[name] for i, name in enumerate(self.expression.variables)}
        helpers = {"_remembered": remembered, "_with_state": with_state, "_operand": operand, "__builtins__": {}}
        try:
            value = eval(self.code, {**functions, **names, **helpers})
        except DataError:
            raise
        except Exception as error:
            reason = str(error).partition("\n")[0].rstrip(".")
            raise DataError(f"{self.expression} can't be computed: {reason}. Correct it, or the values.") from error
        self.trained = True
        return value


class _Rewriter(ast.NodeTransformer):
    """Gives each call and subscript that uses a column a place in which to remember."""

    place = 0

    def visit(self, node: ast.AST) -> Any:
        node = self.generic_visit(node)
        if isinstance(node, ast.BinOp) and not isinstance(node.op, ast.BitAnd | ast.BitOr):
            node.left, node.right = (ast.Call(ast.Name("_operand"), [each], []) for each in (node.left, node.right))
        if not (isinstance(node, ast.Call | ast.Subscript) and re.search(r"\b_[0-9]+_\b", ast.unparse(node))):
            return node
        self.place += 1
        if isinstance(node, ast.Call):
            node.func = _tree(f"_with_state({self.place}, {ast.unparse(node.func)})")
        return _tree(f"_remembered({self.place}, lambda: {ast.unparse(node)})")


def _tree(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body

"""All that a formula can reach: arithmetic, comparisons and these functions. It may come from anyone's file."""

from __future__ import annotations

import ast
from typing import Any

import numpy as np

from untwist.errors import DataError

# Each is also np.<name>. None takes a size, or touches anything but the values that it is given.
ELEMENTWISE = (
    *("log", "log2", "log10", "log1p", "exp", "exp2", "expm1", "sqrt", "cbrt", "square", "reciprocal", "abs"),
    *("absolute", "fabs", "sign", "floor", "ceil", "rint", "trunc", "sin", "cos", "tan", "arcsin", "arccos", "arctan"),
    *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh", "deg2rad", "radians"),
)
OF_TWO = ["minimum", "maximum", "fmin", "fmax", "power", "hypot", "arctan2", "logaddexp", "mod"]
SUMMARIES = ["mean", "median", "std", "var", "min", "max", "sum", "quantile"]
OTHERS = ["clip", "where", "round", "cumsum"]
CONTRASTS = ["Treatment", "Sum", "Helmert", "Diff", "Poly"]
OWN = ["I", "C", "center", "scale", "standardize", "poly", "bs", "cr", "cs", "cc", "arrhenius"]

_NUMPY = {*ELEMENTWISE, *OF_TWO, *SUMMARIES, *OTHERS}
_ATTRIBUTES = {"np": {*_NUMPY, "pi", "e", "inf"}, "contr": {each.lower() for each in CONTRASTS} | {"SAS"}}
_METHODS = {*SUMMARIES, "abs", "clip", "round", "between", "isin", "rank", "cumsum"}
_KEYWORDS = {"df", "degree", "knots", "constraints", "include_intercept", "lower_bound", "upper_bound", "extrapolation"}
_KEYWORDS |= {"raw", "center", "scale", "ddof", "levels", "contrasts", "base", "lower", "upper", "decimals", "reverse"}
_NODES = (
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.BitAnd, ast.BitOr),
    *(ast.UnaryOp, ast.UAdd, ast.USub, ast.Invert, ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
    *(
        ast.Call,
        ast.keyword,
        ast.Attribute,
        ast.Name,
        ast.Load,
        ast.Constant,
        ast.List,
        ast.Tuple,
        ast.Dict,
        ast.Subscript,
    ),
)
_FROM_R = {
    "offset": "For counts, give the column itself as the exposure (--exposure), with no logarithm. Otherwise subtract "
    "it on the left, as in I(y - z) ~ x.",
    "cbind": "Put the successes on the left, and give the column of totals as the trials (--trials).",
    "Surv": "Put the time on the left. The status is read from its own column.",
    "factor": "Write C(x).",
    "ln": "Write log(x).",
}


def check_safe(tree: ast.expr, typed: str) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            if (name := node.func.id) not in {*_NUMPY, *CONTRASTS, *OWN}:
                remedy = _FROM_R.get(name, "Use I, C, log, exp, sqrt, center, scale, poly, bs, cr or the like.")
                raise DataError(f"There is no function {name[:40]!r} for {typed[:80]!r}. {remedy}")
        elif not _is_listed(node):
            what = getattr(node, "attr", None) or getattr(node, "arg", None) or type(node).__name__
            raise DataError(
                f"{typed[:80]!r} uses {what[:40]!r}, but a formula has only arithmetic, comparisons and the listed "
                "functions. Make it a column of the table."
            )


def _is_listed(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr in _ATTRIBUTES.get(getattr(node.value, "id", ""), _METHODS)
    if isinstance(node, ast.Call):
        return isinstance(node.func, ast.Attribute)
    if isinstance(node, ast.Subscript):
        return isinstance(node.slice, ast.Constant) and type(node.slice.value) is int
    return node.arg in _KEYWORDS if isinstance(node, ast.keyword) else isinstance(node, _NODES)


def operand(value: Any) -> Any:
    """As floats: True + True is then 2, and no power of whole numbers or repeated text can fill the memory."""
    if isinstance(value, list | tuple | str | bytes) or np.asarray(value).dtype.kind not in "biuf":
        raise TypeError("arithmetic takes numbers")
    return np.float64(value) if isinstance(value, int | float) else value * 1.0

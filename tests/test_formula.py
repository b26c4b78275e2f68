"""A formula means what it says, at the fit and at a new point."""

import datetime
import json
import pickle
import tracemalloc
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import formulaic
import numpy as np
import pandas as pd
import polars as pl
import pytest
from cases import limits
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from scipy import interpolate

import untwist as ut
from untwist.cli import main

N, RNG = 36, np.random.default_rng(3)
X, Z, LOT = RNG.integers(2, 40, N).astype(float), RNG.uniform(1, 3, N), np.arange(N) % 3
Y = 0.3 * X - Z + LOT**2 + RNG.normal(size=N)
TABLE = {
    "y": Y,
    "x": X,
    "z": Z,
    "g": np.array(["low dose", "mid", "top"])[LOT],
    "h": np.array(["p", "q"])[np.arange(N) // 3 % 2],
    "k": np.array(["u", "v"])[np.arange(N) // 6 % 2],
}
GRID = np.array([5.5, 30.0, 12.0])


def fitted(formula, **columns):
    return ut.regress(formula, TABLE | columns, n_draws=99)


def mean_at(fit, **point):
    return np.mean(limits(fit.at(**point).mean()), axis=0)


def predicted(rows, new_rows, y=Y):
    """By NumPy's least squares, with an intercept."""
    design, new = (np.column_stack([np.ones(len(each[0])), *each]) for each in (rows, new_rows))
    return new @ np.linalg.lstsq(design, y)[0]


NUMBERS = {
    "floats": lambda v: v,
    "list of ints": lambda v: [int(each) for each in v],
    "int8": lambda v: v.astype(np.int8),
    "float32": lambda v: v.astype(np.float32),
    "decimals": lambda v: [Decimal(int(each)) for each in v],
    "nullable": lambda v: pd.array(v.astype(int), dtype="Int64"),
    "polars decimals": lambda v: pl.Series(v.astype(int)).cast(pl.Decimal(10, 2)),
}
WORDS = np.array(["b c", "a", " a"])
CATEGORIES = {
    "text": lambda codes: WORDS[codes].tolist(),
    "pandas text": lambda codes: pd.array(WORDS[codes], dtype="string"),
    "numbered": lambda codes: pd.Categorical(7 * codes + 3, categories=[17, 99, 3, 10]),
    "fractions": lambda codes: pd.Categorical(codes / 2, ordered=True),
    "intervals": lambda codes: pd.cut(codes, 3),
    "days": lambda codes: pd.Categorical(pd.to_datetime(codes, unit="D")),
    "polars categorical": lambda codes: pl.Series(WORDS[codes], dtype=pl.Categorical),
    "polars enum": lambda codes: pl.Series(WORDS[codes], dtype=pl.Enum([*WORDS, "unused"])),
}
FLAGS = [np.asarray, np.ndarray.tolist, pl.Series, lambda v: pd.array(v, dtype="boolean"), pd.Categorical]
OF_X = ["x", "log(x)", "center(x)", "scale(log(x))", "poly(x, 2)", "bs(x, df=4)", "cr(x, df=3)", "I(x**2)"]
OF_X += ["I(x - x.mean())", "I(x / max(x))", "I(x > np.median(x))", "C(x > x.mean())", "{x - x[0]}", "C(x % 2)"]
ACROSS_ROWS = ["x.rank()", "np.cumsum(x)", "np.sort(x)", "I(x - x.groupby(lot, observed=True).transform('mean'))"]
SHAPES = ["{a}", "{a} + {b}", "{b} * {a}", "0 + {b} + {a}", "{a}:{b}", "{b}/{a}", "({a} + {b} + flag)^2", "{a} + flag"]


def test_a_fitted_row_asked_for_again_gives_its_fitted_value():
    outcomes = Counter()

    @seed(11)
    @settings(max_examples=250, deadline=None, database=None)
    @given(
        shape=st.sampled_from(SHAPES),
        a=st.sampled_from(OF_X + ACROSS_ROWS),
        b=st.sampled_from(["lot", "C(lot)", "C(lot, Sum)", "C(lot, contr.helmert)"]),
        kinds=st.tuples(*map(st.sampled_from, (list(NUMBERS), list(CATEGORIES), FLAGS))),
        order=st.permutations(range(N)),
        asked=st.lists(st.integers(0, N - 1), min_size=1, max_size=4),
    )
    def check(shape, a, b, kinds, order, asked):
        number, category, flag = NUMBERS[kinds[0]], CATEGORIES[kinds[1]], kinds[2]
        table = {"x": number(X[order]), "lot": category(LOT[order]), "flag": flag(TABLE["h"][order] == "p")}
        right = shape.format(a=a, b=b)
        used = [name for name in table if name in right]
        try:
            fit = ut.regress(f"y ~ {right}", table | {"y": Y[order]}, n_draws=99)
            points = {name: [table[name][i] for i in asked] for name in used}
            together, alone = mean_at(fit, **points), mean_at(fit, **{name: points[name][0] for name in used})
        except ut.DataError:
            outcomes[a in OF_X, "refused"] += 1
            return
        outcomes[a in OF_X, "answered"] += 1
        values = fit.model.encoder.covariates @ np.linalg.lstsq(fit.model.encoder.covariates, Y[order])[0]
        assert [*together, alone] == pytest.approx(values[[*asked, asked[0]]], abs=1e-6)

    check()
    assert outcomes[True, "answered"] >= max(150, 19 * outcomes[True, "refused"])
    assert outcomes[False, "refused"] > 0
    assert outcomes[False, "answered"] == 0


@pytest.mark.parametrize(
    "right",
    [
        "g*h*k",
        "g:h:k",
        "0 + g:h + x",
        "x:g + h",
        "g/x - 1",
        "g/h/k",
        "(x + g + h)^2 - g:h",
        "(g + h):(x + z)",
        "h:k + g:h + g:k",
        "poly(x, 2)*g + I(1000/(z+273.15))",
        "bs(x, df=4, include_intercept=True) + {z**2}",
        "C(g, Treatment('mid')) + C(h, Sum):x + C(k, levels=['v', 'u'])",
        "C(g, contr.poly) + cr(x, df=3, constraints='center')",
        "C(g, {'step': [0, 1, 1]}) + np.log(x)",
    ],
)
def test_names_and_columns_are_those_of_formulaic(right):
    ours, theirs = fitted(f"y ~ {right}").model, formulaic.model_matrix(right, pd.DataFrame(TABLE), context={})
    assert ours.coefficients == list(theirs.columns)
    assert ours.encoder.covariates == pytest.approx(theirs.to_numpy(dtype=float))


@pytest.mark.parametrize(
    ("right", "columns"),
    [
        ("I((x - x.mean())**2)", lambda x: [(x - X.mean()) ** 2]),
        ("I(x > np.median(x))", lambda x: [x > np.median(X)]),
        ("exp(x / x.max())", lambda x: [np.exp(x / X.max())]),
        ("np.minimum(x, np.quantile(x, [0.2, 0.6])[1])", lambda x: [np.minimum(x, np.quantile(X, 0.6))]),
        ("I(scale(x) * scale(x))", lambda x: [(x - X.mean()) ** 2]),
        ("I((x > 10) + (x > 20))", lambda x: [1.0 * (x > 10) + (x > 20)]),
        ("poly(center(x), 3)", lambda x: [x, x**2, x**3]),
        ("bs(x, knots=[20])", lambda x: [x, x**2, x**3, np.maximum(x - 20, 0) ** 3]),
        (
            "cr(x, knots=[20])",
            lambda x: [x, interpolate.CubicSpline([X.min(), 20, X.max()], [0, 1, 0], bc_type="natural")(x)],
        ),
    ],
)
def test_a_new_point_uses_what_the_fit_learned(right, columns):
    fit, expected = fitted(f"y ~ {right}"), predicted(columns(X), columns(GRID))
    assert mean_at(fit, x=GRID) == pytest.approx(expected)
    assert [mean_at(pickle.loads(pickle.dumps(fit)), x=x) for x in GRID] == pytest.approx(expected)


@pytest.mark.parametrize("term", ["x.rank()", "x.cumsum()", "np.cumsum(x)"])
def test_a_term_across_rows_has_a_coefficient_but_no_new_point(term):
    fit = fitted(f"y ~ {term}", x=np.sort(X))
    assert np.isfinite(limits(fit[term])).all()
    with pytest.raises(ut.DataError, match="alone"):
        fit.at(x=7)


def test_points_of_a_grid_do_not_affect_one_another():
    fit = fitted("y ~ I(x + (x > 100) * x.rank())")  # harmless on the fitted rows
    with pytest.raises(ut.DataError, match="alone"):
        fit.at(x=[200, 300])


@pytest.mark.parametrize("part", [lambda x: x / x.max(), np.cumsum, np.sort, lambda x: x - x[0], np.gradient])
def test_a_curve_or_features_across_rows_are_refused(part):
    with pytest.raises(ut.DataError, match="alone"):
        ut.regress(lambda x, a, b: a + b * part(x), x=X, y=Y, start={"a": 1, "b": 0})
    with pytest.raises(ut.DataError, match="alone"):
        ut.classify(X, LOT > 0, features=lambda points: part(points[:, 0]))


@pytest.mark.parametrize(
    "name", ["Q", "C", "I", "scale", "log", "np", "Sum", "yield", "lambda", "a.b.c", "größe", "_1_"]
)
def test_any_name_can_be_a_column(name):
    fit = fitted(f"y ~ {name} + log({name}) + I(scale(`{name}`)**2)", **{name: X})
    assert mean_at(fit, **{name: GRID}) == pytest.approx(predicted(*([x, np.log(x), x**2] for x in (X, GRID))))
    assert limits(fitted(f"log({name}) ~ z", **{name: X})["z"]) == pytest.approx(limits(fitted("log(x) ~ z")["z"]))


def test_a_name_that_looks_like_a_formula_is_only_a_name():
    fit = fitted("y ~ `a ~ b)` + log(Q('a ~ b)'))", **{"a ~ b)": X})
    assert mean_at(fit, **{"a ~ b)": GRID}) == pytest.approx(predicted(*([x, np.log(x)] for x in (X, GRID))))


def test_arithmetic_on_the_left_and_a_left_side_that_only_names_y():
    assert mean_at(fitted("I((y - x) / np.log(10)) ~ x"), x=GRID) == pytest.approx(
        predicted([X], [GRID], (Y - X) / np.log(10))
    )
    stopped, marks = ut.Sample(np.minimum(Y, 9), Y > 9), [f"{y}" if y <= 9 else "9+" for y in Y]
    expected = limits(ut.regress("~ x", TABLE, y=stopped)["x"])
    for table in (TABLE, {"x": X}, TABLE | {"y": marks}):
        assert limits(ut.regress("y ~ x", table, y=stopped)["x"]) == pytest.approx(expected)


@pytest.mark.parametrize("left", ["sqrt(z)", "z", "g", "y + z"])
def test_a_left_side_that_is_not_y_is_refused(left):
    with pytest.raises(ut.DataError, match=r"left side"):
        ut.regress(f"{left} ~ x", TABLE, y=Y)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        *[
            (f"y ~ {right}", r"I\(1/x\)")
            for right in ["z + 1/x", "x/2", "3*x", "x:1", "x + 2", "(x - 1)", "0.5:x", "1e3*x"]
        ],
        *[(f"y ~ {right}", r"I\(x\*\*2\)") for right in ["(z)**2", "log(x)^2", "(x+z)^3", "(x+z)^0.5", "x*x", "z:x:z"]],
        *[(f"y ~ {right}", "out of place|too soon") for right in ["", "x ~ z", "x z", "x*-z", "(x", "x)", "."]],
        ("y ~ x - z", "z is taken away"),
        ("y ~ -x", "x is taken away"),
        ("y ~ x/z", "ratio"),
        ("y ~ I(x^2)", "not a power"),
        ("y ~ log(x, z)", "can't be computed"),
        ("y ~ x + I(2)", "no column"),
        ("y ~ x + x.mean()", "for each row"),
        ("y ~ x + offset(z)", r"I\(y - z\)"),
        ("y ~ ln(x)", "no function 'ln'"),
        ("y ~ 0", "no terms"),
        pytest.param("y ~ " + "abs(" * 150 + "x" + ")" * 150, "too deeply", id="deep"),
        ("y - z ~ x", "left side"),
        ("y + z ~ x", "left side"),
        ("poly(z, 2) ~ x", "one numeric column"),
        ("log(z) ~ x + x:z", "follows from its right"),
        ("center(y) ~ x", "depend on the others"),
        ("I(y / y.std()) ~ x", "depend on the others"),
        ("y.rank() ~ x", "depend on the others"),
        ("y ~ x + C(x > 0)", "from 2"),
        ("y ~ C(g, levels=['mid', 'top'])", "Row 1: .* 'low dose'"),
        ("y ~ Intercept", "would be called"),
        ("y ~ day", "Row 1: '2020-01-01' in 'day' is not a number"),
        ("y ~ mixed", "Row 2: 'n/a'"),
        ("y ~ C(serial)", "tell apart"),
    ],
)
def test_nothing_is_dropped_or_reinterpreted(formula, words):
    days = [datetime.date(2020, 1, 1 + lot) for lot in LOT]
    with pytest.raises(ut.DataError, match=words):
        fitted(formula, Intercept=X, day=days, mixed=[1.5, "n/a"] * 18, serial=10**17 + 30 * LOT)


def test_a_coefficient_is_found_as_it_was_typed():
    fit = fitted("y ~ I(x**2) + log(`z z`)*h + {1e3/(x)} + C(lot)", **{"z z": Z}, lot=2.0 * LOT)
    for typed, name in {
        "I(x**2)": "I(x ** 2)",
        " I( `x` **2 )": "I(x ** 2)",
        "log(z z)": "log(`z z`)",
        "h[T.q] : log(`z z`)": "log(`z z`):h[T.q]",
        "{1e3/(x)}": "1000.0 / x",
        "C( lot )[T.2]": "C(lot)[T.2]",
    }.items():
        assert fit[typed].name == fit.table([typed]).to_records()[0]["quantity"] == name
    with pytest.raises(ut.DataError, match="not a parameter"):
        fitted("y ~ g", g=np.array(["A", "a b", "c"])[LOT])["g[T.ab]"]


def test_levels_keep_their_declared_order():
    for column in (pd.Categorical(WORDS[LOT], WORDS), CATEGORIES["polars enum"](LOT)):
        assert fitted("y ~ g", g=column).model.coefficients == ["Intercept", "g[T.a]", "g[T. a]"]


@pytest.mark.parametrize("level", [99, 4, "3", 3.5, None, np.nan, pd.NA, pd.NaT, np.ma.masked, [3, 5]])
@pytest.mark.parametrize(("right", "lot"), [("lot", CATEGORIES["numbered"](LOT)), ("C(lot)", 7 * LOT + 3)])
def test_an_unseen_or_missing_level_is_refused(right, lot, level):
    fit = fitted(f"y ~ {right}", lot=lot)
    assert mean_at(fit, lot=10.0) == mean_at(fit, lot=Decimal(10)) == pytest.approx(Y[LOT == 1].mean())
    if (right, level if isinstance(level, str) else "") != ("C(lot)", "3"):  # in a column of numbers, "3" is 3
        with pytest.raises(ut.DataError, match=r"categories|missing"):
            fit.at(lot=level)


def test_threads_refuse_an_unseen_level_whatever_the_warning_filters(monkeypatch):
    fit = fitted("y ~ g + I(h == 'q')")
    with monkeypatch.context() as patch, ThreadPoolExecutor(3) as pool:
        patch.setattr(warnings, "warn", lambda *_, **__: None)
        asked = [pool.submit(fit.at, g=g, h=h) for g, h in [("mid", "q"), ("mud", "q"), ("mid", "r")] * 40]
        assert [isinstance(each.exception(), ut.DataError) for each in asked] == [False, True, True] * 40


@pytest.mark.parametrize(
    "right",
    [
        "a*b*c",
        "a:b",
        "a + b + c",
        "C(x)",
        "poly(x, 10**6)",
        "bs(x, 10**5)",
        "bs(x, degree=5000)",
        "cr(x, df=10**5)",
        "*".join(f"I(x + {i})" for i in range(40)),
        "(" + "+".join(f"I(x + {i})" for i in range(60)) + ")^9",
    ],
)
def test_too_many_terms_are_refused_before_they_are_built(right):
    rng = np.random.default_rng(0)
    table = {name: rng.integers(60, size=3000).astype(str) for name in "abc"} | {"x": rng.random(3000)}
    tracemalloc.start()
    try:
        with pytest.raises(ut.DataError, match="limit"):
            ut.regress(right, table, y=rng.random(3000))
        assert tracemalloc.get_traced_memory()[1] < 3e7
    finally:
        tracemalloc.stop()


def test_the_command_line_encodes_as_python_does(tmp_path, capsys):
    table = pd.DataFrame({"y": Y, "z": Z, "wt.loss": X, "lot": 10 * LOT, "site": np.char.add("by ", TABLE["h"])})
    table.to_csv(path := tmp_path / "data.csv", index=False)
    formula = "I(y - z) ~ C(lot) + site + I(wt.loss**2)"
    command = ["regress", str(path), "--formula", formula, "--at", "site=by q", "--at", "`wt.loss`=9", "--json"]
    assert main([*command, "--at", "lot=20", "--quantity", "I(wt.loss**2)", "--quantity", "mean"]) == 0
    *coefficients, mean = json.loads(capsys.readouterr().out)["results"]
    assert [each["quantity"] for each in coefficients][2:5] == ["C(lot)[T.20]", "site[T.by q]", "I(wt.loss ** 2)"]
    expected = predicted([LOT == 1, LOT == 2, TABLE["h"] == "q", X**2], [[0], [1], [1], [81]], Y - Z)
    assert [(mean["low"] + mean["high"]) / 2] == pytest.approx(expected)
    assert main([*command, "--at", "lot=15"]) == 1

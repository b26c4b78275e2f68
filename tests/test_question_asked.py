"""A number answers the question that was asked, on the scale that was used."""

import numpy as np
import pytest
from cases import limits
from scipy import stats

import untwist as ut
from untwist.cli import main

RNG = np.random.default_rng(21)
TABLE = {"a": list("pppppqqqqqqq"), "b": list("xxxyyxxyyyyy"), "u": np.linspace(1, 6, 12)}
TABLE["y"] = np.exp(7 - 0.3 * TABLE["u"] + RNG.normal(0, 0.2, 12))
A, B = (1.0 * (np.array(TABLE[name]) == TABLE[name][-1]) for name in "ab")


def squares(*columns):
    return np.linalg.lstsq(np.column_stack([np.ones(12), *columns]), TABLE["y"])[1][0]


def test_a_term_beside_its_interaction_has_the_type_two_test():
    test = ut.regress("y ~ a * b", TABLE).test("a")
    ratio = (squares(B) - squares(A, B)) / (squares(A, B, A * B) / 8)
    assert test.p_value == pytest.approx(stats.f.sf(ratio, 1, 8))
    assert "a has no effect" in repr(test)


def test_the_same_holds_for_counts():
    """The margins of a are equal, though its effect is opposite at the two levels of b."""
    table = {"a": list("ppqq"), "b": list("xyxy"), "n": [10, 40, 40, 10]}
    fit = ut.regress("n ~ a * b", table, family="poisson")
    assert fit.test("a").p_value > 0.8
    assert fit.test("a:b").p_value < 0.01


def test_a_factor_that_stands_in_for_the_intercept_is_not_tested_against_zero():
    with pytest.raises(ut.DataError, match="intercept"):
        ut.regress("y ~ 0 + a", TABLE).test("a")


@pytest.mark.parametrize("family", ["normal", "lognormal"])
def test_any_linear_combination_in_a_normal_line_has_students_limits(family):
    fit, y = ut.regress("y ~ a + u", TABLE, family=family), TABLE["y"] if family == "normal" else np.log(TABLE["y"])
    columns, weights = np.column_stack([np.ones(12), A, TABLE["u"]]), np.array([0, 1, -2.5])
    coefficients, (total,), *_ = np.linalg.lstsq(columns, y)
    error = np.sqrt(total / 9 * weights @ np.linalg.solve(columns.T @ columns, weights))
    first, second = fit.at(a="q", u=1).median(), fit.at(a="p", u=3.5).median()
    contrast = first - second if family == "normal" else np.log(first / second)
    for quantity in (contrast, fit["a[T.q]"] - 2.5 * fit["u"]):
        assert limits(quantity) == pytest.approx(stats.t.interval(0.95, 9, weights @ coefficients, error))
        assert quantity.interval().guarantee == "exact"


def test_rounding_is_allowed_for_under_a_transformed_response():
    x = np.arange(36.0)
    table = {"x": x, "y": np.round(np.exp(1.5 + x / 80 + RNG.normal(0, 0.03, 36)))}
    logged, plain = ut.regress("log(y) ~ x", table)["sigma"], ut.regress("y ~ x", table, family="lognormal")["sigma"]
    assert limits(logged) == pytest.approx(limits(plain), rel=0.02)
    assert logged.interval().guarantee == "approximate"


def test_a_transformed_response_keeps_its_scale_in_solve():
    fit = ut.regress("log(y) ~ u", TABLE)
    with pytest.raises(ut.DataError, match=r"looks like y, but the response is log\(y\)"):
        fit.solve("u", observed=[400])
    same = ut.regress("y ~ u", TABLE, family="lognormal").solve("u", observed=[400])
    assert limits(fit.solve("u", observed=[np.log(400)])) == pytest.approx(limits(same), rel=1e-3)


def test_a_report_names_a_transformed_response(tmp_path):
    rows = (f"{u},{y}" for u, y in zip(TABLE["u"], TABLE["y"], strict=True))
    (data := tmp_path / "d.csv").write_text("\n".join(["u,hours", *rows]))
    options = ["--formula", "log(hours) ~ u", "--at", "u=2", "--quantity", "B10", "--side", "lower"]
    assert main(["regress", str(data), *options, "--report", str(tmp_path / "r.html")]) == 0
    claim = (tmp_path / "r.html").read_text("utf-8").partition('class="claim">')[2].partition("</p>")[0]
    assert "log(hours)" in claim
    assert " hours" not in claim


@pytest.mark.parametrize(("family", "size"), [("normal", "weights"), ("poisson", "exposure")])
def test_a_prediction_needs_its_weight_or_exposure(family, size):
    def fit(unit):
        return ut.regress("~ u", TABLE, y=np.round(TABLE["y"] / 20), family=family, **{size: unit * (1 + B)})

    with pytest.raises(ut.DataError, match=f"depends on the {size}"):
        fit(1).at(u=2).predict()
    one, other = (fit(unit).at(u=2, **{size: unit}).predict() for unit in (1, 50))
    assert limits(one) == pytest.approx(limits(other), abs=1)


def test_a_covariate_named_exposure_is_not_also_the_exposure():
    table = {"exposure": [0, 1, 2, 4], "days": [30, 45, 20, 50], "n": [3, 7, 4, 19]}
    fit = ut.regress("n ~ exposure", table, family="poisson", exposure="days")
    assert 10 * limits(fit.at(exposure=2).mean()) == pytest.approx(limits(fit.at(exposure=2, days=10).mean()))


def test_arrhenius_says_its_scale_and_takes_no_kelvin_for_celsius():
    table = {"c": np.repeat([110, 140, 170], 4), "y": TABLE["y"]}
    table["k"] = table["c"] + 273.15
    celsius = ut.regress("y ~ arrhenius(c)", table, family="lognormal")
    assert "Celsius" in repr(celsius)
    with pytest.raises(ut.DataError, match="kelvin"):
        ut.regress("y ~ arrhenius(k)", table, family="lognormal")
    kelvin = ut.regress("y ~ arrhenius(k, 'K')", table, family="lognormal")
    assert limits(kelvin[kelvin.model.free[1]]) == pytest.approx(limits(celsius["arrhenius(c)"]))


def test_a_ratio_that_is_open_still_has_fiellers_p_value():
    a, b = (ut.infer(ut.Sample.from_summary(mean=mean, sd=1, n=15), "normal")["mu"] for mean in (1.1, 0.2))
    assert limits(a / b).tolist() == [-np.inf, np.inf]
    assert (a / b).p_value(1) == pytest.approx((a - b).p_value(0), rel=0.2)


def test_a_p_value_past_the_computed_precision_prints_as_a_bound(capsys):
    groups = ["--summary", "a:successes=80,trials=120", "--summary", "b:successes=3,trials=300"]
    assert main(["infer", "--model", "binomial", *groups, "--contrast", "ratio"]) == 0
    assert "<1e-" in capsys.readouterr().out


def test_nothing_over_nothing_has_no_estimate():
    assert np.isnan((ut.proportion(0, 7) / ut.proportion(0, 12)).estimate)


def test_a_modes_own_cdf_says_that_it_is_a_net_risk():
    fit = ut.infer(TABLE["y"], "weibull", modes=TABLE["b"])
    assert "cdf:300 of x (net risk)" in repr(fit.mode("x").dist.cdf(300))

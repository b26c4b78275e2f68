"""Covariates for every family, and what can be asked of such a fit."""

import numpy as np
import pytest
from cases import binomial_range, keeps_promise, limits
from scipy import optimize, special, stats

import untwist as ut

RNG = np.random.default_rng(5)
X, W, GROUP = np.linspace(1, 4, 24), RNG.uniform(1, 4, 24), np.array(list("abc") * 8)
Y = 2 + X + RNG.normal(size=24) / np.sqrt(W)
COUNTS, LIVES = RNG.poisson(W * np.exp(X / 2)), np.exp(X) * RNG.weibull(2, 24)
TABLE = {"x": X, "w": W, "g": GROUP, "y": Y, "count": COUNTS, "life": LIVES, "n": COUNTS.max() + np.arange(24)}
DOSES = {"dose": [1, 2, 4, 8, 16], "dead": [1, 4, 9, 13, 18]}
LAWS = {
    "poisson": ("count", {"exposure": "w"}, lambda y, line: stats.poisson.logpmf(y, W * np.exp(line))),
    "binomial": ("count", {"trials": "n"}, lambda y, line: stats.binom.logpmf(y, TABLE["n"], special.expit(line))),
    "negativebinomial": ("count", {}, lambda y, line, a: stats.nbinom.logpmf(y, 1 / a, 1 / (1 + a * np.exp(line)))),
    "gamma": ("life", {"weights": "w"}, lambda y, line, k: stats.gamma.logpdf(y, k * W, 0, np.exp(line) / k / W)),
    "gev": ("y", {}, lambda y, line, scale, shape: stats.genextreme.logpdf(y, -shape, line, scale)),
    "weibull": ("life", {"weights": "w"}, lambda y, line, k: stats.weibull_min.logpdf(y, k * W**0.5, 0, np.exp(line))),
    "normal": ("y", {"varying": {"sigma": "~ x"}}, lambda y, line, a, b: stats.norm.logpdf(y, line, np.exp(a + b * X))),
}


@pytest.mark.parametrize("family", LAWS)
def test_the_estimate_maximises_scipys_likelihood(family):
    response, options, log_density = LAWS[family]
    ours = np.array(list(ut.regress(f"{response} ~ x", TABLE, family=family, **options).mle.values()))

    def loss(theta):
        return -log_density(TABLE[response], theta[0] + theta[1] * X, *theta[2:]).sum()

    theirs = optimize.minimize(loss, 1.02 * ours, method="Nelder-Mead", options={"xatol": 1e-7, "fatol": 1e-11}).x
    assert ours == pytest.approx(theirs, abs=2e-4)


def test_a_gpd_scale_follows_its_covariate():
    x = np.linspace(0, 1, 400)
    fit = ut.regress(
        "~ x", {"x": x}, y=np.exp(2 * x) * stats.genpareto.rvs(0.2, size=400, random_state=1), family="gpd"
    )
    for name, truth in {"Intercept": 0, "x": 2, "shape": 0.2}.items():
        low, high = fit[name].interval(0.99)
        assert truth - 1 < low < truth < high < truth + 1


@pytest.mark.parametrize("family", ["poisson", "gamma"])
def test_each_tail_of_a_slope(family):
    fit = ut.regress("~ x", {"x": X[:10]}, y=1 + COUNTS[:10], family=family)
    assert keeps_promise(fit.audit("x", replications=3000, rivals=False).row("x"), 3000)


def test_weights_give_weighted_least_squares_exactly():
    fit, design = ut.regress("y ~ x", TABLE, weights="w"), np.c_[np.ones(24), X]
    inverse = np.linalg.inv(design.T * W @ design)
    beta, row = inverse @ (design.T * W) @ Y, np.array([1, 2])
    error = np.sqrt(W @ (Y - design @ beta) ** 2 / 22 * (1 / 4 + row @ inverse @ row))
    prediction = fit.at(x=2, w=4).predict().interval()
    assert [*prediction] == pytest.approx(row @ beta + error * stats.t.ppf([0.025, 0.975], 22))
    assert prediction.guarantee == "exact"


def test_a_count_on_a_constant_has_its_bracket():
    fit = ut.regress("count ~ 1", TABLE, family="poisson", exposure="w")
    assert limits(fit.dist.mean()) == pytest.approx(limits(ut.rate(COUNTS.sum(), W.sum())))
    assert fit.dist.mean().interval().guarantee == "conservative"
    fit = ut.regress("~ 1", {}, y=[3, 4], family="binomial", trials=[10, 20])
    assert limits(fit.dist.mean()) == pytest.approx(stats.binomtest(7, 30).proportion_ci())


def test_outcomes_may_be_words():
    passed = X + RNG.logistic(size=24) > 2.5
    plain = limits(ut.regress("~ x", TABLE, y=passed, family="bernoulli")["x"])
    words = ut.regress("r ~ x", {"x": X, "r": np.where(passed, "Pass", "FAIL")}, family="bernoulli")
    assert limits(words["x"]) == pytest.approx(plain)
    assert "1 is 'pass'" in repr(words)
    other = ut.regress("~ x", TABLE, y=np.where(passed, "cat", "dog"), family="bernoulli", success="dog")
    assert limits(other["x"]) == pytest.approx(-plain[::-1], rel=1e-4)
    assert ut.infer(["fail", "fail", "pass"], "bernoulli").mle == pytest.approx({"p": 1 / 3})


def test_coefficients_print_as_ratios():
    for family, response, word in (("poisson", "count", "rate"), ("weibull", "life", "time")):
        rows = {row["quantity"]: row for row in ut.regress(f"{response} ~ x", TABLE, family=family).to_records()}
        assert rows[f"{word} ratio:x"]["low"] == pytest.approx(np.exp(rows["x"]["low"]))


def test_an_empty_cell_gets_the_limit_at_which_so_extreme_a_table_is_rare():
    low, high = limits(ut.regress("y ~ x", {"x": [0, 1], "y": [0, 5]}, family="binomial", trials=10)["x"])
    base = optimize.brentq(lambda a: 10 * (special.expit(a) + special.expit(a + low)) - 5, -9, 9)
    first, second = (stats.binom(10, special.expit(each)) for each in (base, base + low))
    assert 0.015 < first.pmf(0) * second.sf(4) + first.pmf(1) * second.sf(7) < 0.03
    assert high == np.inf


def test_a_stratum_with_no_events_costs_the_other_terms_nothing():
    table = {"x": [0, 1] * 3, "g": list("aabbcc"), "y": [3, 7, 2, 6, 0, 0]}
    whole = ut.regress("y ~ x + g", table, family="binomial", trials=10)
    part = ut.regress("y ~ x + g", {key: column[:4] for key, column in table.items()}, family="binomial", trials=10)
    assert limits(whole["x"]) == pytest.approx(limits(part["x"]), rel=1e-3)
    assert whole["g[T.c]"].interval().low == -np.inf < whole["g[T.c]"].interval().high < 0


def test_a_bare_separation_by_many_covariates_does_not_pin_the_ld50():
    rng, widths = np.random.default_rng(0), []
    table = {"x": np.linspace(-2, 2, 40)} | {f"z{i}": rng.normal(size=40) for i in range(6)}
    while len(widths) < 4:
        fit = ut.regress(" + ".join(table), table, y=rng.logistic(size=40) < 2.5 * table["x"], family="bernoulli")
        if fit.notes:
            widths.append(np.ptp(limits(fit.solve("x", mean=0.5, **dict.fromkeys(table.keys() - {"x"}, 0)))))
    assert 0.2 < min(widths) <= max(widths) < 3  # the likelihood ratio alone gives a few hundredths


def test_the_ld50_is_where_the_limits_on_the_chance_pass_a_half():
    fit = ut.regress("dead ~ log(dose)", DOSES, family="binomial", trials=20)
    low, high = fit.solve("dose", mean=0.5).interval()
    assert fit.at(dose=low).mean().interval().high == pytest.approx(0.5, abs=1e-3)
    assert fit.at(dose=high).mean().interval().low == pytest.approx(0.5, abs=1e-3)
    assert fit.solve("dose", mean=[0.1, 0.5]).interval().low[1] == pytest.approx(low, rel=1e-3)


def test_readings_get_fiellers_limits():
    readings, (slope, intercept) = np.array([4.4, 4.9]), np.polyfit(X, Y, 1)
    variance = (np.sum((Y - intercept - slope * X) ** 2) + 2 * readings.var()) / 23
    ends = limits(ut.regress("y ~ x", TABLE).solve("x", observed=readings))
    errors = np.sqrt(variance * (1 / 2 + 1 / 24 + (ends - X.mean()) ** 2 / (24 * X.var())))
    assert (intercept + slope * ends - readings.mean()) / errors == pytest.approx(
        stats.t.ppf([0.025, 0.975], 23), rel=3e-3
    )


def test_solving_is_open_if_the_slope_may_be_zero():
    flat = ut.regress("~ x", TABLE, y=Y - X)
    assert limits(flat.solve("x", mean=2.5)).tolist() == [-np.inf, np.inf]


@pytest.mark.parametrize("make", ["y ~ sqrt(x)", "y ~ x + I(x**2)", "curve"])
def test_solving_a_bent_response(make):
    y = 3 * X**0.5 + (Y - X - 2) / 10
    if make == "curve":
        fit = ut.regress(lambda x, a, b: a * x**b, x=X, y=y, start={"a": 1, "b": 1})
    else:
        fit = ut.regress(make, {"x": X, "y": y})
    low, high = fit.solve("x", mean=4.5).interval()
    assert fit.at(x=low).mean().interval().high == pytest.approx(4.5, abs=2e-3)
    wider = fit.solve("x", observed=4.5).interval()
    assert low - 0.5 < wider.low < low < high < wider.high < high + 0.5


def test_two_unknowns_of_one_calibration_are_not_taken_for_independent():
    fit = ut.regress("y ~ x", TABLE)
    with pytest.raises(ut.DataError, match="share a calibration"):
        fit.solve("x", observed=4) - fit.solve("x", observed=5)


def test_a_term_of_a_normal_line_has_the_f_test():
    test = ut.regress("y ~ g", TABLE).test("g")
    assert (test.p_value, test.guarantee) == (pytest.approx(stats.f_oneway(*Y.reshape(8, 3).T).pvalue), "exact")
    assert len(ut.regress("y ~ x * g", TABLE).test("g").coefficients) == 2


def test_a_simulated_test_holds_its_level_and_has_power():
    def rejected(shapes, seed):
        lives = np.random.default_rng(seed).weibull(np.tile(shapes, 8))
        fit = ut.regress("~ g", TABLE, y=lives, family="weibull", varying={"shape": "~ g"}, n_draws=99, rng=seed)
        return fit.test("shape").p_value <= 0.2

    low, high = binomial_range(0.2, 60)
    assert low <= np.mean([rejected([2, 2, 2], seed) for seed in range(60)]) <= high
    assert all(rejected([1, 2, 8], seed) for seed in range(5))


def test_residuals_are_normal_for_counts_and_under_censoring():
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 3000)
    lives = np.exp(x) * rng.weibull(2, 3000)
    counts = ut.regress("~ x", {"x": x}, y=rng.poisson(np.exp(x)), family="poisson")
    censored = ut.regress("~ x", {"x": x}, y=np.minimum(lives, 1.5), right_censored=lives > 1.5, family="weibull")
    assert all(stats.kstest(fit.residuals, "norm").pvalue > 0.01 for fit in (counts, censored))
    assert stats.kstest(ut.regress("~ x", {"x": x}, y=lives**3).residuals, "norm").pvalue < 1e-6


def test_an_accelerated_test():
    celsius = np.repeat([150, 190, 220], 8)
    fit = ut.regress(
        "~ arrhenius(c)", {"c": celsius}, y=LIVES / np.exp(X) * np.exp(9000 / (celsius + 273.15)), family="weibull"
    )
    energy = limits(fit["arrhenius(c)"])
    assert energy[0] < 9000 * 8.617e-5 < energy[1]
    factor = np.exp(energy / 8.617333e-5 * (1 / 373.15 - 1 / 423.15))
    assert limits(fit.acceleration({"c": 100}, {"c": 150})) == pytest.approx(factor, rel=1e-3)
    life = fit.at(c=120).quantile(0.1).interval().low
    assert fit.solve("c", B10=life).interval().low == pytest.approx(120, abs=0.02)
    assert len(fit.plot("probability").lines) == 6


@pytest.mark.parametrize(
    ("y", "options", "words"),
    [
        ([1, 5, 2], {"family": "binomial", "trials": 4}, "Row 2: 5 successes are more than the 4 trials"),
        ([1, -5, 2], {"family": "poisson"}, "Row 2: the count -5 is negative"),
        ([1, 5, 2], {"family": "poisson", "exposure": [1, 1, -1]}, "Row 3: exposure is -1"),
        ([1, 5, 2], {"weights": [0, 1, 1]}, "Row 1: weights is 0"),
        ([1, 5, 2], {"family": "binomial", "trials": [9, 9.5, 9]}, "Row 2: trials is 9.5"),
        ([1, 5, 2], {"family": "poisson", "trials": 9}, "takes no trials"),
        ([1, 5, 2], {"varying": {"shape": "~ x"}}, "any of sigma"),
        ([1, 0, 1], {"family": "logistic"}, "use family 'bernoulli'"),
        (["up", "down", "up"], {"family": "bernoulli"}, "success="),
    ],
)
def test_refusals_name_the_row_and_the_remedy(y, options, words):
    with pytest.raises(ut.DataError, match=words):
        ut.regress("~ x", {"x": [1, 2, 3]}, y=y, **options)


def test_a_size_that_is_also_a_covariate_has_both_roles_at_a_new_point():
    fit = ut.regress("dead ~ n", {"dead": [1, 3, 7, 9], "n": [10, 12, 10, 11]}, family="poisson", exposure="n")
    assert fit.at(n=10).mean().estimate == pytest.approx(10 * fit.at(n=10, exposure=1).mean().estimate)


def test_counts_on_a_constant_are_predicted_as_infer_predicts_them():
    counts = [1, 3, 7, 9]
    for family, known, size in (("poisson", {}, {}), ("binomial", {"trials": 10}, {"trials": 10})):
        ours = ut.regress("y ~ 1", {"y": counts}, family=family, **size).at(**size).predict()
        assert tuple(ours.interval()) == tuple(ut.infer(counts, family, known=known).predict().interval())


def test_a_count_is_outside_a_limit_that_is_not_whole():
    dist = ut.infer([3, 1, 4, 2, 5, 3], "poisson").dist
    assert tuple(dist.outside(2.5).interval()) == tuple(dist.outside(3).interval()) == tuple(dist.cdf(2).interval())


def test_readings_keep_their_own_rounding():
    line = ut.regress("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [2.1, 3.9, 6.2, 7.8, 10.1]})
    rounded, between = ut.Sample([4, 4], resolution=1, rounding="up"), ut.Sample.between([3, 3], [4, 4])
    assert line.solve("x", observed=rounded).interval() == line.solve("x", observed=between).interval()

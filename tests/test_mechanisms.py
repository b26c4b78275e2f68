"""Users' own mechanisms."""

import runpy

import numpy as np
import pytest
from cases import CENSORED, GAUSSIAN, PARETO, ROOT, binomial_range, keeps_promise, limits
from scipy import stats

import untwist as ut

REAL, POSITIVE = (-np.inf, np.inf), (0, np.inf)


def gaussian(statistics=lambda x: (x.mean(-1), x.std(-1)), explain=lambda z, mu, sigma: mu + sigma * z):
    return ut.Mechanism({"mu": REAL, "sigma": POSITIVE}, "normal", explain, statistics)


def test_no_starting_value_and_no_units():
    plain = ut.infer(GAUSSIAN, gaussian())
    assert limits(plain["mu"], 0.9) == pytest.approx([3.0255, 5.6485], abs=4 * plain["mu"].interval(0.9).mc_error)
    for unit, offset in ((1e-80, 0), (1e80, 0), (1, 1e6), (-3, 2)):
        moved = ut.infer(offset + unit * GAUSSIAN, gaussian())
        assert limits(moved["sigma"]) == pytest.approx(abs(unit) * limits(plain["sigma"]), rel=1e-4, abs=0)
        assert not moved.notes


def test_the_modelled_variable_is_read_from_the_explaining_function():
    own, exact = ut.infer(GAUSSIAN, gaussian(), n_draws=1999), ut.infer(GAUSSIAN, "normal")
    for name in ("mean", "std", "B10", "cdf:3", "hazard:5", "next"):
        mine, theirs = (fit.table([name]).records[0] for fit in (own, exact))
        assert [mine["low"], mine["high"]] == pytest.approx([theirs["low"], theirs["high"]], abs=5 * mine["mc_error"])
    assert ut.infer([1.1, 1.3, 2.0, 3.5, 9.0], PARETO).dist.mean().interval().high == np.inf


def test_a_statistic_that_moves_in_steps_keeps_both_sides():
    coin = ut.Mechanism({"p": (0, 1)}, "uniform", lambda u, p: u < p, lambda x: x.sum(-1))
    for successes in (0, 3):
        interval = ut.infer(np.arange(12) < successes, coin)["p"].interval()
        assert [*interval] == pytest.approx(stats.binomtest(successes, 12).proportion_ci(), abs=4 * interval.mc_error)
        assert interval.guarantee == "conservative"


def test_draws_with_no_root_lie_at_the_end_of_the_range():
    fit = ut.infer(
        [0.3, -0.1, 0.4, 0.2], ut.Mechanism({"mu": POSITIVE}, "normal", lambda z, mu: mu + z, lambda x: x.mean(-1))
    )
    low, high = binomial_range(stats.norm.sf(0.4), 9999)
    assert low < (fit["mu"].draws == 0).mean() < high
    assert limits(fit["mu"]) == pytest.approx([0, 0.2 + 1.96 / 2], abs=0.05)
    assert "had no solution, and lie at the end of the range" in repr(fit)


def test_with_several_parameters_too_a_draw_with_no_root_lies_at_the_end():
    bounded = ut.Mechanism(
        {"mu": POSITIVE, "sigma": POSITIVE},
        "normal",
        lambda z, mu, sigma: mu + sigma * z,
        lambda x: (x.mean(-1), x.std(-1)),
    )
    fit, free = ut.infer(GAUSSIAN - 3.5, bounded), ut.infer(GAUSSIAN - 3.5, "normal")
    low, high = binomial_range(stats.t.sf(0.837 / stats.sem(GAUSSIAN), 9), 9999)
    assert low < (fit["mu"].draws == 0).mean() < high
    assert limits(fit["mu"]) == pytest.approx([0, free["mu"].interval().high], rel=0.05)
    assert limits(fit["sigma"]) == pytest.approx(limits(free["sigma"]), rel=0.1)
    assert "had no solution, and lie at the end" in fit.notes[0]
    with pytest.raises(ut.DataError, match="No parameters of mechanism explain"):
        ut.infer(GAUSSIAN - 20, bounded)["sigma"].interval()


VARIANCES = np.array([0.1, 0.3, 0.2, 0.05, 0.4])
STUDIES = ut.Mechanism(
    {"mu": REAL, "tau": POSITIVE},
    "normal",
    lambda z, mu, tau: mu + np.sqrt(tau**2 + VARIANCES) * z,
    lambda x: (x.mean(-1), np.log(x.var(-1))),
)


@pytest.mark.parametrize("method", ["auto", "inversion"])
def test_a_spread_whose_best_fit_is_zero_has_an_upper_limit(method):
    effects = np.array([0.1, 0.5, 0.3, 0.2, 0.7])
    low, high = ut.infer(effects, STUDIES, method=method)["tau"].interval()
    simulated = np.sqrt(high**2 + VARIANCES) * np.random.default_rng(0).normal(size=(50_000, 5))
    share = (simulated.var(axis=1) <= effects.var()).mean()
    assert low == 0
    assert 0.02 < share < 0.03 if method == "auto" else 0.001 < share < 0.025


def test_limits_do_not_close_up_on_the_end_when_the_spread_is_unusually_small():
    fit = ut.infer([0.2, 0.3, 0.25, 0.4, 0.45], STUDIES)
    assert (fit["tau"].draws > 0).mean() < 0.3
    assert 0.1 < fit["tau"].interval().high < 0.6
    assert (fit["tau"] / np.exp(fit["mu"])).interval().high > 0.05


def test_both_roots_are_taken_in():
    x = 9 + 0.3 * np.random.default_rng(0).normal(size=10)
    one = ut.infer(x, ut.Mechanism({"a": REAL}, "normal", lambda z, a: a**2 + 0.3 * z, lambda x: x.mean(-1)))
    two = ut.infer(x, gaussian(explain=lambda z, mu, sigma: mu**2 + sigma * z))
    for quantity, known in ((one["a"], {"sigma": 0.3}), (two["mu"], None)):
        outer = np.sqrt(ut.infer(x, "normal", known=known)["mu"].interval().high)
        assert limits(quantity) == pytest.approx([-outer, outer], rel=2e-3)
        assert quantity.interval().guarantee == "approximate"
        assert 0.4 < (quantity.draws > 0).mean() < 0.6
    assert "of 2 roots the limits take in 2" in repr(two)
    assert limits(one.predict()) == pytest.approx(x.mean() + np.array([-1, 1]) * 1.96 * 0.3 * 1.1**0.5, abs=0.05)


def test_a_root_whose_samples_look_nothing_like_the_data_is_left_out():
    model = gaussian(explain=lambda z, mu, sigma: mu**2 + sigma * (np.exp(np.sign(mu) * z) - 1.65) * np.sign(mu))
    x = model.explain(np.random.default_rng(1).normal(size=(1, 200)), model.columns({"mu": 3, "sigma": 1}))[0]
    fit = ut.infer(x, model, n_draws=999)
    assert 2.8 < fit["mu"].interval().low < 3 < fit["mu"].interval().high < 3.2
    assert "of 2 roots the limits take in 1" in repr(fit)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (
            gaussian(lambda x: (x.mean(-1), x.max(-1)), lambda z, mu, sigma: mu * sigma + z),
            "can't tell mu, sigma apart",
        ),
        (gaussian(lambda x: (x.mean(-1) + x.std(-1), 2 * x.mean(-1) + 2 * x.std(-1))), "can't tell mu, sigma apart"),
        (gaussian(explain=lambda z, mu, sigma: 30 * np.sin(mu) + sigma * z), "Many values"),
        (ut.Mechanism({"a": REAL}, "normal", lambda z, a: 30 * np.cos(a) + z, lambda x: x.mean(-1)), "Many values"),
    ],
)
def test_what_is_not_identified_is_refused(model, words):
    with pytest.raises(ut.DataError, match=words):
        ut.infer(GAUSSIAN, model).table()


def test_spare_statistics_cost_no_width():
    fit = ut.infer(GAUSSIAN, gaussian(lambda x: (np.median(x, -1), x.mean(-1), np.ptp(x, -1), x.std(-1))))
    for name in ("mu", "sigma"):
        assert limits(fit[name]) == pytest.approx(limits(ut.infer(GAUSSIAN, "normal")[name]), rel=0.04)
    assert "Route: bootstrap, since its 4 statistics were combined into 2" in repr(fit)


@pytest.mark.parametrize("span", [REAL, (-0.5, np.inf), POSITIVE])
def test_a_draw_takes_few_evaluations_and_is_as_good_as_with_many(span, monkeypatch):
    rows = []

    def explain(z, a, b, k):
        rows.append(len(z))
        return a + b * z * (1 + z**2) ** k

    def statistics(x):
        return x.mean(-1), np.abs(x - x.mean(-1, keepdims=True)).mean(-1), x.std(-1)

    x = explain(np.random.default_rng(0).normal(size=40), 3, 1, 0.2)
    model = ut.Mechanism({"a": REAL, "b": POSITIVE, "k": span}, "normal", explain, statistics)
    quick = ut.infer(x, model)["k"].draws
    assert np.isfinite(quick).all()
    assert sum(rows) <= 5 * 9999
    monkeypatch.setattr("untwist.population.survey._SLACK", 1e-4)
    assert np.quantile(np.abs(quick - ut.infer(x, model)["k"].draws), 0.95) < 0.01 * quick.std()


@pytest.mark.parametrize(("span", "sign"), [(POSITIVE, 1), ((-np.inf, 0), -1), ((0, 9), 1), ((-9, 0), -1)])
def test_a_draw_whose_root_is_past_the_end_lies_on_it_and_the_others_are_unmoved(span, sign):
    def explain(z, a, b, k):
        return a + b * z * (1 + z**2) ** (sign * k)

    def draws(span):
        model = ut.Mechanism({"a": REAL, "b": POSITIVE, "k": span}, "normal", explain, statistics)
        fit = ut.infer(x, model, n_draws=1999)
        return sign * fit["k"].draws, fit["b"].draws

    def statistics(x):
        return x.mean(-1), np.abs(x - x.mean(-1, keepdims=True)).mean(-1), x.std(-1)

    x = explain(np.random.default_rng(5).normal(size=40), 3, 1, 0.2 * sign)
    (k, b), (free_k, free_b) = draws(span), draws(REAL)
    past, within = free_k < -0.05, free_k > 0.01
    assert past.mean() > 0.2
    assert (k[past] == 0).all()
    assert (b[past] < free_b[past]).all()
    assert np.quantile(np.abs(np.c_[k - free_k, b - free_b][within]), 0.99) < 0.01


def test_a_mechanism_need_not_work_at_the_end_of_a_range():
    def explain(z, mu, sigma):
        if (sigma < 1e-5).any():
            raise ValueError("singular")
        return mu + sigma * z

    model = ut.Mechanism({"mu": REAL, "sigma": POSITIVE}, "normal", explain, lambda x: (x.mean(-1), x.std(-1)))
    assert limits(ut.infer(GAUSSIAN, model)["mu"]) == pytest.approx(
        limits(ut.infer(GAUSSIAN, "normal")["mu"]), rel=0.04
    )


def test_the_fit_check_of_a_mechanism_holds_its_level_and_sees_a_wrong_law():
    def rejected(draw, count):
        rng = np.random.default_rng(0)
        return np.mean([ut.infer(draw(rng), gaussian(), n_draws=99, rng=i).check(99).rejected for i in range(count)])

    low, high = binomial_range(0.05, 150)
    assert low <= rejected(lambda rng: rng.normal(size=30), 150) <= high
    assert rejected(lambda rng: rng.lognormal(size=30), 20) > 0.7
    assert rejected(lambda rng: rng.normal(size=30).cumsum(), 20) > 0.7


def test_an_audit_gives_each_parameter_a_row_for_each_draw():
    def explain(z, mu, sigma):
        assert mu.shape == sigma.shape == (len(z), 1)
        return mu + sigma * z

    result = ut.audit(gaussian(explain=explain), truth={"mu": 0, "sigma": 1}, n=5, replications=4, rivals=False)
    assert result.row("mu")["failures"] == 0


def test_a_failure_to_compute_is_not_called_no_solution():
    def fragile(z, mu, sigma):
        return np.where(z[:, :1] > 2, np.nan, mu + sigma * z)

    (note,) = ut.infer(GAUSSIAN, gaussian(explain=fragile), method="bootstrap").notes
    assert "did not converge" in note


@pytest.mark.parametrize(("method", "guarantee"), [("auto", "approximate"), ("inversion", "conservative")])
def test_limits_hold_with_more_statistics_than_parameters(method, guarantee):
    model = ut.Mechanism(
        {"scale": POSITIVE},
        "exponential",
        lambda e, scale: scale * e,
        lambda x: (np.log(x).mean(-1), np.log(x.max(-1))),
    )
    options = {"quantities": ["scale", "region"], "replications": 150, "rivals": False, "method": method}
    result = ut.audit(model, truth={"scale": 3}, n=4, **options)
    assert result.row("scale")["guarantee"] == guarantee
    assert keeps_promise(result.row("scale"), 150)
    assert result.row("scale")["width"] < 40
    assert result.row("region")["missed"] <= binomial_range(0.05, 150)[1]


def test_inversion_refuses_data_that_no_parameter_explains():
    with pytest.raises(ut.DataError, match="No parameters were found"):
        ut.infer(GAUSSIAN, gaussian(), known={"sigma": 0.1})


def test_calibration_mends_most_of_the_failure_of_percentiles():
    means = [f"m{i}" for i in range(10)]
    model = ut.Mechanism(
        dict.fromkeys(means, REAL), "normal", lambda z, **mu: z + np.hstack(list(mu.values())), lambda x: x.T
    )
    length = {"length": lambda fit: fit.derive(lambda **mu: sum(value**2 for value in mu.values()))}
    result = ut.audit(
        model, truth=dict.fromkeys(means, 1), n=10, quantities=length, replications=60, rivals=["percentiles"]
    )
    assert result.row("length", "percentiles")["above"] > 0.4
    assert result.row("length")["above"] < 0.2


def test_correlation_example_has_fishers_exact_limits():
    model = runpy.run_path(ROOT / "examples" / "correlation.py")["correlation"]
    rng = np.random.default_rng(0)
    x = rng.multivariate_normal([5, 40], [[1, 2], [2, 9]], size=8)
    for rho, share in zip(ut.infer(x, model)["rho"].interval(), (0.025, 0.975), strict=True):
        simulated = rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], size=(20_000, 8))
        r = stats.pearsonr(simulated[..., 0], simulated[..., 1], axis=1).statistic
        assert (r >= np.corrcoef(x.T)[0, 1]).mean() == pytest.approx(share, abs=0.007)


def test_queue_example_finds_its_parameters_and_has_no_distribution():
    example = runpy.run_path(ROOT / "examples" / "waiting_line.py")
    fit = ut.infer(
        example["departures"](np.random.default_rng(1).random((50, 2)), 0.2, 2.0), example["queue"], n_draws=999
    )
    low, high = fit["arrival_rate"].interval()
    assert 0.1 < low < 0.2 < high < 0.4
    with pytest.raises(ut.DataError, match=r"Use fit\.derive"):
        fit.dist.median().interval()


def test_check_flags_the_sum_and_passes_the_maximum():
    def check(statistics):
        return ut.Mechanism({"a": POSITIVE}, "uniform", lambda u, a: a * u, statistics).check({"a": 2})

    total = check(lambda x: x.sum(-1))
    assert (total.monotone, total.well_defined, total.informative, total.ok) == (True, False, False, False)
    assert check(lambda x: x.max(-1)).ok
    assert not check(lambda x: np.sin(4 * x).sum(-1)).monotone
    assert PARETO.check({"a": 2, "k": 1}).ok
    assert gaussian().check({"mu": 0, "sigma": 1}).ok
    assert not gaussian(lambda x: (x[:, 0], x.std(-1))).check({"mu": 0, "sigma": 1}).informative


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (gaussian(explain=lambda z, mu, sigma: 1 / 0), r"explain function failed with ZeroDivisionError.*mu of shape"),
        (gaussian(explain=lambda z, m, s: z), "explain function failed with TypeError"),
        (gaussian(explain=lambda z, mu, sigma: mu + sigma), r"explain returned shape \(24, 1\).*\(24, 10\)"),
        (gaussian(explain=lambda z, mu, sigma: z * np.nan), "returned NaN"),
        (gaussian(explain=lambda z, mu, sigma: mu + z), "No statistic responds to sigma"),
        (gaussian(lambda x: (x.mean(), x.std())), r"statistics returned shape \(2,\).*x\.sum\(-1\)"),
        (gaussian(lambda x: (x.mean(-1), np.log(-x).sum(-1))), "statistics returned .*nan"),
        (
            gaussian(explain=lambda z, mu, sigma: np.random.default_rng().normal(mu, sigma, z.shape)),
            "no random numbers",
        ),
        (gaussian(explain=lambda z, mu, sigma: mu + np.multiply(z, sigma + 1, out=z)), "in place"),
        (gaussian(lambda x: x.mean(-1)), "1 for 2 parameters"),
    ],
)
def test_a_faulty_function_is_named(model, words):
    with pytest.raises(ut.DataError, match=words):
        ut.infer(GAUSSIAN, model)


def test_a_variable_that_moves_in_steps_has_probabilities_but_no_numerical_mean():
    fit = ut.infer(np.arange(30) < 13, ut.Mechanism({"p": (0, 1)}, "uniform", lambda u, p: u < p, lambda x: x.sum(-1)))
    assert limits(fit.dist.sf(0)) == pytest.approx(limits(fit["p"]))
    assert limits(fit.dist.cdf(1)).tolist() == [1, 1]
    with pytest.raises(ut.DataError, match="move in steps"):
        fit.dist.mean().interval()


def test_a_tail_too_long_to_integrate_is_refused():
    def std(sigma):
        model = ut.Mechanism(
            {"k": POSITIVE}, "normal", lambda z, k: k * np.exp(sigma * z), lambda x: np.log(x).mean(-1)
        )
        fit = ut.infer(GAUSSIAN, model)
        return fit.dist.std().estimate / fit["k"].estimate

    assert std(1) == pytest.approx(stats.lognorm(1).std(), rel=1e-4)
    with pytest.raises(ut.DataError, match="undefined"):
        std(3.2)


def two_arms(parameters, noise, explain):
    return ut.Mechanism(parameters, noise, explain, lambda x: (x[:, :10].mean(-1), x[:, 10:].mean(-1)))


FIRST = np.arange(20) < 10


@pytest.mark.parametrize("successes", [(0, 4), (1, 10), (7, 3)])
def test_two_counts_keep_both_ends_of_their_steps(successes):
    model = two_arms({"p": (0, 1), "q": (0, 1)}, "uniform", lambda u, p, q: 1.0 * (u < np.where(FIRST, p, q)))
    fit = ut.infer(np.concatenate([np.arange(10) < k for k in successes]), model)
    for name, k in zip("pq", successes, strict=True):
        assert limits(fit[name]) == pytest.approx(stats.binomtest(k, 10).proportion_ci(), abs=0.04)
    melded = np.subtract(*(ut.infer(np.arange(10) < k, "bernoulli")["p"] for k in successes))
    assert limits(fit["p"] - fit["q"]) == pytest.approx(limits(melded), abs=0.05)


@pytest.mark.parametrize("means", [(0.5, 10), (0.3, 3), (0.1, 1), (2, 3)])
def test_a_ratio_is_open_just_where_its_denominator_may_be_zero(means):
    model = two_arms({"a": REAL, "r": REAL}, "normal", lambda z, a, r: np.where(FIRST, a, a * r) + z)
    fit, reach = ut.infer((np.c_[list(means)] + np.linspace(-1, 1, 10)).ravel(), model), 1.96 / np.sqrt(10)
    assert limits(fit["a"]) == pytest.approx([means[0] - reach, means[0] + reach], abs=0.06)
    assert np.isinf(limits(fit["r"])).tolist() == [means[0] < reach] * 2


def test_a_share_of_variance_near_zero_has_the_upper_limit_of_the_f_ratio():
    model = runpy.run_path(ROOT / "benchmarks" / "mechanisms.py")["BATCHES"]
    table = np.random.default_rng(5).normal(size=(6, 5))
    table += 0.45 * np.linspace(-1, 1, 6)[:, None] - table.mean(axis=1, keepdims=True)
    ratio = stats.f_oneway(*table).statistic / stats.f.ppf(0.025, 5, 24)
    interval = ut.infer(table.ravel(), model)["share"].interval()
    assert ratio > 1.2
    assert [*interval] == pytest.approx([0, (ratio - 1) / (ratio + 4)], abs=3 * interval.mc_error)


def lifetimes(logpdf=lambda x, shape, scale: stats.weibull_min.logpdf(x, shape, scale=scale), noise="exponential"):
    return ut.Mechanism(
        {"shape": POSITIVE, "scale": POSITIVE},
        noise,
        lambda e, shape, scale: scale * e ** (1 / shape),
        lambda x: (np.log(x).mean(-1), np.log(x).std(-1)),
        logpdf=logpdf,
        support=POSITIVE,
    )


@pytest.mark.parametrize("noise", ["exponential", lambda rng, shape: rng.exponential(size=shape)])
def test_a_log_density_gives_what_the_family_gives(noise):
    rounded = ut.Sample([7.5, 8, 8.5, 9], counts=[3, 14, 11, 2], rounding="nearest")
    for sample in (CENSORED, rounded, ut.Sample(GAUSSIAN, entry=np.full(10, 0.01))):
        own, built_in = (ut.infer(sample, model) for model in (lifetimes(noise=noise), "weibull"))
        assert own.mle == pytest.approx(built_in.mle, rel=1e-4)
        for name in ("shape", "B10"):
            mine, theirs = (fit.table([name]).records[0] for fit in (own, built_in))
            assert [mine["low"], mine["high"]] == pytest.approx([theirs["low"], theirs["high"]], rel=0.01)


def test_a_log_density_serves_predictions_checks_and_audits():
    fit = ut.infer(CENSORED, lifetimes(), n_draws=999)
    assert limits(fit.predict(), 0.8) == pytest.approx(limits(ut.infer(CENSORED, "weibull").predict(), 0.8), rel=0.4)
    assert not fit.check(39).rejected
    assert fit.audit("shape", replications=8, rivals=False).row("shape")["failures"] == 0


def test_a_log_density_that_is_not_the_mechanisms_is_refused():
    with pytest.raises(ut.DataError, match="not the density"):
        ut.infer(GAUSSIAN, lifetimes(lambda x, shape, scale: stats.gamma.logpdf(x, shape, scale=scale)))


def test_a_log_density_whose_support_moves_keeps_the_exact_route():
    flat = ut.Mechanism(
        {"top": POSITIVE},
        "uniform",
        lambda u, top: top * u,
        lambda x: x.max(-1),
        logpdf=lambda x, top: np.where(x <= top, -np.log(top), -np.inf),
        support=POSITIVE,
    )
    interval = ut.infer(GAUSSIAN, flat)["top"].interval()
    assert [*interval] == pytest.approx(7.14 / np.array([0.975, 0.025]) ** 0.1, abs=4 * interval.mc_error)


def test_a_density_serves_far_into_the_tail():
    own = ut.Mechanism(
        {"mean": (0, np.inf)},
        "exponential",
        lambda e, mean: mean * e,
        lambda x: x.sum(-1),
        logpdf=lambda x, mean: -np.log(mean) - x / mean,
        support=(0, np.inf),
    )
    lives = np.array([12.0, 31, 45, 58, 90, 22, 70])
    late = ut.infer(ut.Sample(lives + 2000, entry=[2000] * 7), own)
    assert [*late["mean"].interval()] == pytest.approx(
        [*ut.infer(lives, "exponential").dist.mean().interval()], rel=0.01
    )

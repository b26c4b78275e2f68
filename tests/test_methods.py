"""Each entry of the one list of methods has a case with a known answer, which is lost when it is switched off."""

from contextlib import suppress

import numpy as np
import pytest
from cases import GAUSSIAN, PARETO, ROOT, binomial_range, limits
from scipy import optimize, stats

import untwist as ut
from untwist.results import methods

RNG = np.random.default_rng(8)
LIVES, COUNTS = RNG.weibull(2, 12), RNG.poisson(4, 40)
T_LIMITS = np.array(stats.t.interval(0.95, 9, GAUSSIAN.mean(), stats.sem(GAUSSIAN)))
NEXT_LIMITS = GAUSSIAN.mean() + (T_LIMITS - GAUSSIAN.mean()) * np.sqrt(11)
RATE_LIMITS = stats.gamma.ppf([0.025, 0.975], 12) / LIVES.sum()
BATCH_MEANS = GAUSSIAN.reshape(5, 2).mean(axis=1)
POWERS, MANY_POWERS = np.exp(LIVES), np.exp(RNG.exponential(size=1200))


def normal(**options):
    return ut.infer(GAUSSIAN, "normal", **options)


def crowded(family, n, covariates, **options):
    rng = np.random.default_rng(2)
    table = {f"x{i}": rng.normal(size=n) for i in range(covariates)}
    return ut.regress(" + ".join(table), table, y=rng.weibull(2, n), family=family, **options), table


def survivors():
    """Four units of one group outlast 6 hours, and the other group has its own rate."""
    table = {"g": ["a"] * 4 + ["b"] * 12, "y": np.r_[[6] * 4, LIVES]}
    return ut.regress("y ~ g", table, family="exponential", right_censored=np.arange(16) < 4).at(g="a").mean()


def fleet():
    sample = ut.Sample(np.r_[LIVES, 1e-9], np.arange(13) == 12, counts=[1] * 12 + [2000])
    return ut.infer(sample, "exponential").forecast(0.01)


def counted_median():
    x = np.arange(40) % 2
    return ut.regress("~ x", {"x": x}, y=COUNTS, family="poisson").at(x=0).median()


def dispersion_of_poisson_counts():
    values, counts = np.unique(stats.binom.ppf((np.arange(1000) + 0.5) / 1000, 40, 0.1), return_counts=True)
    return ut.infer(ut.Sample(values, counts=counts), "negativebinomial", n_draws=199)["mean"]


# The quantity, the label that it carries, its limits by theory, and their relative tolerance.
CASES = {
    "function of one quantity": (lambda: normal().predict() ** 3 + 1, "twisting", NEXT_LIMITS**3 + 1, 1e-6),
    "Lindstrom–Madden, variance recovery": (
        lambda: ut.series(*(ut.proportion(n, n) for n in (20, 30, 40))),
        "Lindstrom–Madden",
        [0.025 ** (1 / 20), 1],
        1e-6,
    ),
    "intersection–union": (
        lambda: np.minimum(normal()["mu"], ut.infer(GAUSSIAN + 50, "normal")["mu"]),
        "intersection–union",
        T_LIMITS,
        1e-6,
    ),
    "mixture of binomials": (
        fleet,
        "mixture of binomials",
        stats.nbinom.ppf([0.025, 0.975], 12.5, LIVES.sum() / (LIVES.sum() + 20)),
        0.15,
    ),
    "twisting, structural, bootstrap, beta product": (lambda: normal()["mu"], "twisting", T_LIMITS, 1e-6),
    "twisting, generalised pivot, variance recovery": (
        lambda: normal(batch=np.arange(10) // 2)["mu"],
        "twisting",
        stats.t.interval(0.95, 4, BATCH_MEANS.mean(), stats.sem(BATCH_MEANS)),
        1e-4,
    ),
    "predictive draws": (
        lambda: ut.infer(GAUSSIAN + 20, "normal", method="bootstrap").predict(),
        "bootstrap",
        NEXT_LIMITS + 20,
        0.02,
    ),
    "function of one parameter": (
        lambda: ut.infer(LIVES, "exponential").derive(lambda rate: np.floor(rate * 1000)),
        "twisting",
        1000 * RATE_LIMITS,
        0.005,
    ),
    "function of a predictor": (
        counted_median,
        "modified likelihood root",
        stats.poisson.median(stats.gamma.ppf([0.025, 0.975], COUNTS[::2].sum() + 0.5) / 20),
        1e-9,
    ),
    "melded brackets": (
        lambda: ut.rate(9, 2) / ut.rate(4, 3),
        "melded",
        1.5 * stats.betaprime.ppf([0.025, 0.975], [9, 10], [5, 4]),
        0.01,
    ),
    "modified likelihood root": (
        lambda: normal().derive(lambda mu, sigma: mu + 2 * sigma),
        "modified likelihood root",
        GAUSSIAN.mean() + stats.sem(GAUSSIAN) * stats.nct.ppf([0.025, 0.975], 9, 2 * np.sqrt(10)),
        0.01,
    ),
    "bias-corrected": (
        lambda: ut.infer(POWERS, PARETO).derive(lambda a, k: np.log(k) + 1 / a),
        "bootstrap, bias-corrected",
        limits(np.log(ut.infer(POWERS, "pareto").dist.quantile(1 - np.exp(-1)))),
        0.03,
    ),
    "constant": (lambda: ut.infer(ut.Sample(LIVES, LIVES > 1), "gamma").dist.sf(0), "constant", [1, 1], 1e-12),
    "likelihood root": (dispersion_of_poisson_counts, "likelihood root", 4 + np.array([-1.96, 1.96]) / 250**0.5, 2e-3),
    "hybrid resampling": (survivors, "hybrid resampling", [24 / -np.log(0.025), np.inf], 0.1),
    "melded": (
        lambda: ut.infer(GAUSSIAN + 20, "normal").predict() + ut.infer(GAUSSIAN / 1000, "normal")["mu"],
        "melded",
        NEXT_LIMITS + 20,
        0.02,
    ),
    "percentiles": (
        lambda: ut.infer(MANY_POWERS, PARETO, n_draws=1999).derive(lambda a, k: k * 2 ** (1 / a)),
        "bootstrap",
        limits(ut.infer(MANY_POWERS, "pareto").dist.median()),
        0.005,
    ),
}


def is_right(label):
    make, carried, wanted, tolerance = CASES[label]
    interval = make().interval()
    return (interval.method, [*interval]) == (carried, pytest.approx(wanted, rel=tolerance))


@pytest.mark.parametrize("method", methods.METHODS, ids=lambda method: method.label)
def test_a_method_gives_the_known_answer_and_nothing_else_does(method, monkeypatch):
    assert is_right(method.label), CASES[method.label][0]().interval()
    monkeypatch.setattr(methods, "METHODS", [each for each in methods.METHODS if each is not method])
    with suppress(ut.DataError):
        assert not is_right(method.label)


def test_the_manual_lists_every_method_as_it_is():
    rows = [f"| {each.label} | {each.guarantee} | {each.when} |" for each in methods.METHODS]
    assert "\n".join(rows) in (ROOT / "docs" / "methods.md").read_text("utf-8")


def test_hybrid_resampling_finds_the_noncentral_t_limits_with_three_degrees_of_freedom():
    fit, table = crowded("normal", 9, 5, n_draws=50_000)
    interval, columns = (fit["x0"] / fit["sigma"]).interval(), np.column_stack([np.ones(9), *table.values()])
    coefficients, squares, *_ = np.linalg.lstsq(columns, fit.sample.low)
    width = np.sqrt(np.linalg.inv(columns.T @ columns)[1, 1])
    t = coefficients[1] / width / np.sqrt(squares[0] / 3)
    exact = [width * optimize.brentq(lambda shift, p=p: stats.nct.sf(t, 3, shift) - p, -9, 9) for p in (0.025, 0.975)]
    assert interval.method == "hybrid resampling"
    assert 0 < interval.mc_error < 0.03 * np.ptp(exact)
    assert [*interval] == pytest.approx(exact, abs=3 * interval.mc_error)


def test_hybrid_resampling_holds_where_the_likelihood_root_misses_most_of_the_time():
    fit = crowded("weibull", 12, 6)[0]
    audit = fit.audit("shape", replications=40, level=0.6, n_draws=999, rivals=["likelihood ratio"])
    ours, plain = (record for record in audit.records)
    low, high = binomial_range(0.2, 40)
    assert fit["shape"].interval().method == "hybrid resampling"
    assert low <= min(ours["above"], ours["below"]) <= max(ours["above"], ours["below"]) <= high < plain["above"]

"""A model that has a likelihood and a simulator, and no law for a row."""

import numpy as np
import pytest
from cases import binomial_range, limits
from scipy import signal, stats

import untwist as ut
from untwist.mechanism import POSITIVE, REAL, Model


class Walk(Model):
    """Each value is the last, plus a normal step. The steps are a normal sample, whose limits are known."""

    name = "random walk"

    def __init__(self):
        self.parameters = {"drift": REAL, "sigma": POSITIVE}

    def simulate(self, rng, theta, covariates, shape):
        return signal.lfilter([1], [1, -1], theta["drift"] + theta["sigma"] * rng.normal(size=shape))

    def log_likelihood(self, theta, batch):
        return stats.norm.logpdf(np.diff(batch.low, prepend=0), theta["drift"], theta["sigma"]).sum(axis=1)


STEPS = np.random.default_rng(4).normal(0.8, 1.5, 7)


@pytest.fixture(scope="module")
def fit():
    return ut.infer(STEPS.cumsum(), Walk(), n_draws=30_000)


@pytest.mark.parametrize(("name", "twin"), [("drift", "mu"), ("sigma", "sigma")])
def test_its_limits_are_those_of_theory(fit, name, twin):
    interval, exact = fit[name].interval(), limits(ut.infer(STEPS, "normal")[twin])
    assert 0 < interval.mc_error < 0.06 * np.ptp(exact)
    assert [*interval] == pytest.approx(exact, abs=3 * interval.mc_error)


def test_its_p_value_is_students(fit):
    value = STEPS.mean() - 2.3 * stats.sem(STEPS)
    assert fit["drift"].p_value(value) == pytest.approx(stats.ttest_1samp(STEPS, value).pvalue, rel=0.2)


def test_its_audit_finds_each_tail_right(fit):
    row = fit.audit("drift", replications=150, level=0.6, n_draws=999, rivals=False).row("drift")
    low, high = binomial_range(0.2, 150)
    assert row["failures"] == 0
    assert low <= min(row["above"], row["below"]) <= max(row["above"], row["below"]) <= high


@pytest.mark.parametrize("ask", [lambda fit: fit.dist.mean().interval(), lambda fit: fit.predict().interval()])
def test_what_needs_the_law_of_a_row_is_refused(fit, ask):
    with pytest.raises(ut.DataError, match="no law for one value"):
        ask(fit)


def test_it_prints_and_has_a_region(fit):
    assert "hybrid resampling" in repr(fit)
    assert fit.region().contains(drift=0.8, sigma=1.5)
    assert not fit.region().contains(drift=5, sigma=1.5)

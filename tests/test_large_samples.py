"""Draws and limits where there are so many rows that the likelihood is all but quadratic."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import special, stats

import untwist as ut
from untwist.numerics.laplace import skewed_normal_draws
from untwist.numerics.surface import Evaluated, newton_maximise


def test_skewed_normal_draws_have_the_quantiles_of_a_log_gamma_law():
    def draws(shape):
        surface = Evaluated(lambda x, _: shape * x[..., 0] - np.exp(x[..., 0]))
        peak = newton_maximise(surface, np.full((1, 1), np.log(shape)), np.full((1, 1, 1), shape**-0.5))
        return skewed_normal_draws(
            surface, peak, lambda x: surface.values(x, 0) + x[:, 0], 2_000_000, np.random.default_rng(0)
        )

    shares = np.array([0.025, 0.5, 0.975])
    found = special.gammainc(101, np.exp(np.quantile(draws(100), shares)))
    assert_allclose(special.ndtri(found), special.ndtri(shares), atol=0.02)  # with no correction, 0.1 off
    assert draws(5) is None


def test_a_prediction_from_many_censored_rows():
    lives = np.random.default_rng(3).weibull(2, 20_000)
    fit = ut.infer(ut.Sample(np.minimum(lives, 1), lives > 1), "weibull")
    assert_allclose(stats.weibull_min.cdf(list(fit.predict().interval()), 2), [0.025, 0.975], atol=0.007)
    assert_allclose(np.quantile(fit["shape"].draws, [0.025, 0.975]), list(fit["shape"].interval()), rtol=1e-3)

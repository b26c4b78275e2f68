"""The SciPy routines that limits rest on, against mpmath, in the far tails and at the sizes that are allowed."""

import mpmath
import numpy as np
import pytest
from scipy import special

import untwist as ut
from untwist.families import resolve
from untwist.numerics import incomplete
from untwist.numerics.special import stirling_error

TAILS = [4e-11, 5e-7, 0.025, 0.9]  # the first is the farthest node of a quadrature, and the next the highest level


@pytest.fixture(autouse=True)
def _fifty_digits():
    with mpmath.workdps(50):
        yield


def close(value, truth, tolerance=1e-9):
    return abs(mpmath.mpmathify(value) / truth - 1) < tolerance


def at_most(k, trials, p):
    p = mpmath.mpf(float(p))
    term = total = (1 - p) ** trials
    for j in range(k):
        term *= mpmath.mpf(trials - j) / (j + 1) * p / (1 - p)
        total += term
    return total


@pytest.mark.parametrize("log_share", [-1e15, -1e5, -700, -3])
def test_normal_tails(log_share):
    z = special.ndtri_exp(log_share)
    assert close(log_share, mpmath.log(mpmath.ncdf(z)))
    assert close(special.log_ndtr(z), mpmath.log(mpmath.ncdf(z)))


@pytest.mark.parametrize("p", TAILS)
@pytest.mark.parametrize("shape", [0.1, 0.5, 3.0, 1e4])
def test_gamma_and_chi_square_quantiles(shape, p):
    assert close(p, mpmath.gammainc(shape, 0, float(incomplete.gammaincinv(shape, p)), regularized=True))
    assert close(p, mpmath.gammainc(shape, float(incomplete.gammainccinv(shape, p)), regularized=True))
    assert close(p, mpmath.gammainc(shape, special.chdtri(2 * shape, p) / 2, regularized=True))


@pytest.mark.parametrize("shape", [1e5, 1e6, 2e6, 1e9, 1e12])
def test_the_lower_tail_of_a_huge_gamma_shape(shape):
    x = shape - 4.9 * np.sqrt(shape)
    truth = mpmath.quad(
        lambda t: mpmath.exp((shape - 1) * mpmath.log(t) - t - mpmath.loggamma(shape)),
        mpmath.linspace(x - 12 * np.sqrt(shape), x, 7),
    )
    assert close(float(incomplete.gammainc(shape, x)), truth, 1e-4)


@pytest.mark.parametrize("p", TAILS)
@pytest.mark.parametrize("trials", [10**4, 10**9, 10**12])
@pytest.mark.parametrize("k", [0, 5, 999])
def test_beta_quantiles(k, trials, p):
    assert close(p, 1 - at_most(k, trials, incomplete.betaincinv(k + 1, trials - k, p)), 1e-5)


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999999])
@pytest.mark.parametrize("freedom", [1, 5, 10**7, 10**12])
@pytest.mark.parametrize("size", [1, 2, 100])
def test_f_quantiles(size, freedom, level):
    with np.errstate(all="ignore"):
        ratio = mpmath.mpf(incomplete.chi_square_ratio(size, freedom, level))
    share = mpmath.betainc(size / 2, freedom / 2, 0, ratio / (ratio + 1), regularized=True)
    assert close(1 - level, 1 - share, 1e-5)


@pytest.mark.parametrize("angle", [0, 1, 2.5])
@pytest.mark.parametrize("radius", [1e-30, 1, 24, 26, 1e12])
def test_log_gamma_along_the_contour(radius, angle):
    z = mpmath.mpmathify(complex(radius * np.exp(1j * angle)))
    truth = mpmath.loggamma(z) - (z - 0.5) * mpmath.log(z) + z - mpmath.log(2 * mpmath.pi) / 2
    assert abs(complex(stirling_error(np.array(complex(z)))) - truth) < 1e-12


@pytest.mark.parametrize("p", [1e-15, 1e-12])
def test_a_rare_success_keeps_its_digits(p):
    model = resolve("binomial", {"trials": 10**12})
    assert close(float(model.logcdf(np.array(0.0), {"p": np.array(p)})), mpmath.log(at_most(0, 10**12, p)), 1e-7)


def test_the_margin_of_a_billion_trials_is_the_normal_one():
    margin = special.ndtri(0.995) / 2 / np.sqrt(10**9)
    assert ut.learning.proportion_error(m=10**9, level=0.99) == pytest.approx(margin, rel=1e-4)

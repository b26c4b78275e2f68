"""Limits on regular cases stay where they are, whatever becomes of the code that finds them.

To pin them afresh, after a change that is meant to move them, run this file.
"""

import json
from operator import itemgetter

import numpy as np
import pytest
from cases import CENSORED, ROOT
from numpy.testing import assert_allclose

import untwist as ut

PINS = ROOT / "tests" / "pinned_limits.json"
RNG = np.random.default_rng(11)
TABLE = {"x": RNG.normal(size=30), "g": np.repeat(list("abc"), 10), "lot": np.tile(np.arange(5), 6)}
LIVES = np.exp(3 + 0.4 * TABLE["x"]) * RNG.weibull(2, 30)
STOPPED = ut.Sample(np.minimum(LIVES, 25), LIVES > 25)
COUNTS = RNG.negative_binomial(3, 3 / (3 + np.exp(2 + 0.4 * TABLE["x"])))
AT = {"x": 1, "g": "b"}


def of_sample(sample, family):
    fit = ut.infer(sample, family)
    return [fit[fit.model.free[0]], fit.dist.quantile(0.1), fit.dist.mean(), fit.dist.sf(20)]


def of_regression(y, family, **options):
    fit = ut.regress("~ x + g", TABLE, y=y, family=family, **options)
    return [fit["x"], fit["g[T.c]"], fit[fit.model.free[-1]], fit.at(**AT).mean()]


def of_batches():
    fit = ut.regress("~ x", TABLE, y=np.log(LIVES) + TABLE["lot"] / 2, random="lot")
    return [fit["x"], fit.variance("lot"), fit.share("lot"), fit.at(x=0).quantile(0.1)]


def of_curve():
    fit = ut.regress(lambda x, a, b: a * np.exp(b * x), x=TABLE["x"], y=LIVES, start={"a": 9, "b": 1}, family="weibull")
    return [fit["a"], fit["b"], fit.at(x=1).median()]


def of_two_fits():
    a, b = ut.infer(CENSORED, "weibull").dist, ut.infer(LIVES, "lognormal").dist
    return [a.median() / b.median(), ut.series(a.sf(9), b.sf(9)), ut.proportion(3, 20) - ut.proportion(9, 22)]


FAMILIES = ["weibull", "lognormal", "gamma", "loglogistic", "normal", "gumbel", "exponential"]
CASES = {
    **{f"complete {family}": (of_sample, LIVES, family) for family in FAMILIES},
    **{f"censored {family}": (of_sample, CENSORED, family) for family in FAMILIES},
    **{f"{family} regression": (of_regression, LIVES, family) for family in FAMILIES},
    **{f"censored {family} regression": (of_regression, STOPPED, family) for family in FAMILIES},
    "late entry": (of_sample, ut.Sample(LIVES, entry=LIVES * RNG.random(30) / 2), "weibull"),
    "rounded": (of_sample, ut.Sample(5 * np.ceil(LIVES / 5), resolution=5, rounding="up"), "weibull"),
    "floods": (lambda: [ut.infer(np.r_[LIVES, LIVES**1.1], "gev").dist.return_level(20)],),
    "weights": (lambda: [ut.regress("~ x", TABLE, y=STOPPED, family="weibull", weights=1 + TABLE["lot"])["x"]],),
    "varying": (lambda: of_regression(LIVES, "lognormal", varying={"sigma": "~ x"}),),
    "poisson regression": (of_regression, COUNTS, "poisson"),
    # Its dispersion may be 0, and so is not a regular case.
    "negative binomial regression": (lambda: itemgetter(0, 1, 3)(of_regression(COUNTS, "negativebinomial")),),
    "logistic regression": (of_regression, COUNTS > 6, "bernoulli"),
    "batches": (of_batches,),
    "curve": (of_curve,),
    "two fits": (of_two_fits,),
}


def found(case):
    make, *arguments = CASES[case]
    return np.array([[*quantity.interval()] for quantity in make(*arguments)])


@pytest.mark.parametrize("case", CASES)
def test_limits_are_within_a_thousandth_of_their_width(case):
    pinned = np.array(json.loads(PINS.read_text())[case])
    for limits, wanted in zip(found(case), pinned, strict=True):
        assert_allclose(limits, wanted, 0, 1e-3 * (np.ptp(wanted) if np.isfinite(wanted).all() else wanted[0]))


if __name__ == "__main__":
    lines = (f"{json.dumps(case)}: {json.dumps(found(case).round(7).tolist())}" for case in CASES)
    PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")

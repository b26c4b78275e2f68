"""Every capability, on every kind of model."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pytest
from cases import CONTINUOUS, limits
from scipy import stats

import untwist as ut
from untwist.regression import REGRESSION_FAMILIES

plt.switch_backend("agg")
RNG = np.random.default_rng(3)
X = np.linspace(1, 4, 24)
Y = 2 * X * RNG.weibull(4, 24)
LABELS = X + RNG.logistic(size=24) / 2 > 2.5
CLUMPED = np.where(np.arange(24) % 4 == 1, 7, 2.5) + Y / 100  # which no model here can produce
OWN = ut.Mechanism(
    {"mu": (-np.inf, np.inf), "s": (0, np.inf)},
    "normal",
    lambda z, mu, s: mu + s * z,
    lambda x: (x.mean(-1), x.std(-1)),
)


def power(x, a, b):
    return a * x**b


@dataclass
class Kind:
    make: object  # from a sample and options to a fit
    known: dict
    methods: tuple = ("bootstrap", "structural", "inversion")
    at: dict = field(default_factory=dict)
    labels: bool = False
    bootstrap: bool = True
    censoring: bool = True


def line(family):
    return lambda y, **options: ut.regress("~ x", {"x": X}, y=y, family=family, **options)


KINDS = {
    "family": Kind(partial(ut.infer, model="weibull"), {"shape": 2}),
    "scipy": Kind(
        lambda y, known=(), **options: ut.infer(y, stats.fisk, known={"loc": 0, **dict(known)}, **options), {"c": 3}
    ),
    "mechanism": Kind(partial(ut.infer, model=OWN), {"s": 2}, ("bootstrap", "inversion"), censoring=False),
    "constant": Kind(lambda y, **options: ut.regress("~ 1", {}, y=y, family="weibull", **options), {"shape": 2}),
    "normal line": Kind(line("normal"), {"sigma": 1.4}, ("twisting", "bootstrap", "structural", "inversion"), {"x": 2}),
    "life line": Kind(line("weibull"), {"Intercept": 0.5}, at={"x": 2}),
    "gamma line": Kind(line("gamma"), {"shape": 12}, ("structural",), {"x": 2}, bootstrap=False),
    "varying spread": Kind(
        partial(line("lognormal"), varying={"sigma": "~ x"}), {"sigma_x": 0}, (), {"x": 2}, bootstrap=False
    ),
    "weighted line": Kind(partial(line("weibull"), weights=X), {"Intercept": 0.5}, at={"x": 2, "weights": 2}),
    "logistic regression": Kind(
        lambda _, **options: line("bernoulli")(LABELS, **options), {"x": 2}, (), {"x": 2}, labels=True, bootstrap=False
    ),
    "curve": Kind(
        lambda y, **options: ut.regress(power, x=X, y=y, start={"a": 1, "b": 1}, family="lognormal", **options),
        {"b": 1},
        at={"x": 2},
    ),
    "classifier": Kind(
        lambda _, **options: ut.classify(X, LABELS, **options),
        {"b": -2.5},
        ("bootstrap",),
        {"x": 2},
        labels=True,
    ),
    "batches": Kind(
        partial(ut.infer, model="normal", batch=np.arange(24) // 4),
        {"sigma_residual": 1},
        (),
        bootstrap=False,
        censoring=False,
    ),
    "modes": Kind(
        partial(ut.infer, model="weibull", modes=list("ab" * 12)), {"a_shape": 2}, (), bootstrap=False, censoring=False
    ),
    "meta-analysis": Kind(partial(ut.meta, se=X / 10), {"tau": 2}, (), bootstrap=False, censoring=False),
}


def bounded(interval):
    return bool(np.all((-np.inf < interval.low) & (interval.low < interval.high) & (interval.high < np.inf)))


@pytest.mark.parametrize("name", KINDS)
def test_every_capability(name):
    kind = KINDS[name]
    make = partial(kind.make, n_draws=999)

    def mean(fit):
        return fit.at(**kind.at).mean()

    fit = make(Y)
    usual, dist = mean(fit).interval(0.8), fit.at(**kind.at)
    assert bounded(usual)

    def is_near(other):
        interval = mean(other).interval(0.8)
        return bounded(interval) and interval.low < usual.high and usual.low < interval.high

    assert all(is_near(make(Y, method=method)) for method in kind.methods)
    held = make(Y, known=kind.known)
    assert is_near(held)
    assert set(fit.model.free) - set(held.model.free) == set(kind.known)
    with ThreadPoolExecutor(2) as executor:
        spread, alone = (
            make(Y, executor=each, **{"method": "bootstrap"} if kind.bootstrap else {}) for each in (executor, None)
        )
        assert np.array_equal(mean(spread).draws, mean(alone).draws)

    if kind.censoring and not kind.labels:
        low, high = np.where(Y < 2, -np.inf, np.minimum(Y, 7.5)), np.where(Y > 7.5, np.inf, np.maximum(Y, 2))
        low[10], high[10] = Y[10] - 1, Y[10] + 1
        censored = make(ut.Sample.between(low, high, entry=np.where(np.arange(24) % 3, 0, Y / 3) * (Y > 2)))
        assert is_near(censored)
        assert bounded(censored.at(**kind.at).predict().interval(0.8))
        assert not censored.check(39).rejected
    assert kind.labels or make(CLUMPED).check(99).rejected
    assert fit.check(99).p_value > 0.01

    prediction, tolerance = dist.predict().interval(0.9), dist.tolerance(0.9, 0.9)
    assert bounded(prediction)
    assert bounded(tolerance)
    assert tolerance.low <= prediction.low < prediction.high <= tolerance.high
    curve = dist.sf([0] if kind.labels else [3, 4])
    band, pointwise = curve.band(0.8), curve.interval(0.8)
    assert np.all((band.low > 0) & (band.low < pointwise.low) & (pointwise.high < band.high) & (band.high < 1))
    assert fit.region(level=0.8).contains(**{each: fit[each].estimate for each in fit.model.free})

    claims = {"own": lambda fit: 2 * mean(fit), "mean": "mean", "next": "next", "region": "region"}
    audit = fit.audit(claims, at=kind.at, replications=6, level=0.8, n_draws=199, rivals=False)
    assert [record["failures"] for record in audit.records] == [0] * 4
    assert audit.row("own")["width"] == pytest.approx(2 * audit.row("mean")["width"])
    assert (mean(fit) - mean(held)).audit(replications=3, n_draws=199).records[0]["failures"] == 0

    assert fit.plot().has_data()
    assert fit.plot("residuals").has_data()
    assert 0.5 < fit.residuals.std() < 1.5
    with pytest.raises(ut.DataError):
        fit.plot("probability" if kind.at else "pie")
    plt.close("all")


@pytest.mark.parametrize("family", [name for name in REGRESSION_FAMILIES if name in CONTINUOUS])
@pytest.mark.parametrize("stop", [np.inf, np.sort(Y)[15], 6.0], ids=["complete", "at a failure", "by the clock"])
def test_a_regression_on_a_constant_is_infer(family, stop):
    sample = ut.Sample(np.minimum(Y, stop), stop < Y)
    line, plain = ut.regress("~ 1", {}, y=sample, family=family), ut.infer(sample, family)
    for ask in (lambda dist: dist.quantile(0.1), lambda dist: dist.mean()):
        ours, theirs = ask(line.at()).interval(), ask(plain.dist).interval()
        assert ([*ours], ours.guarantee) == (pytest.approx([*theirs], rel=1e-7), theirs.guarantee)


def test_known_terms_of_a_normal_line_keep_it_exact():
    slope = ut.regress("y ~ x", {"x": X, "y": Y}, known={"Intercept": 1, "sigma": 2})["x"].interval()
    expected = X @ (Y - 1) / (X @ X) + 2 / np.sqrt(X @ X) * stats.norm.ppf([0.025, 0.975])
    assert ([*slope], slope.guarantee) == (pytest.approx(expected), "exact")


def test_the_bootstrap_of_a_line_gives_the_t_limits():
    exact, drawn = (ut.regress("y ~ x", {"x": X, "y": Y}, method=method)["x"] for method in ("auto", "bootstrap"))
    assert limits(drawn) == pytest.approx(limits(exact), abs=4 * drawn.interval().mc_error)


def test_the_fit_check_of_a_regression_has_its_size_and_some_power():
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 60)
    fits = [ut.regress("~ x", {"x": x}, y=3 * x + rng.normal(size=60)) for _ in range(40)]
    assert 0.3 < np.mean([fit.check(39).p_value for fit in fits]) < 0.7
    assert ut.regress("~ x", {"x": x}, y=3 * x + rng.exponential(size=60) ** 2).check().rejected


def test_a_line_that_is_wholly_known_has_its_own_median():
    dist = ut.regress("y ~ x", {"x": X, "y": Y}, known={"Intercept": 1, "x": 2}).at(x=3)
    assert limits(dist.median()).tolist() == [7, 7]
    sigma = np.linalg.norm(Y - 1 - 2 * X) / np.sqrt(stats.chi2.isf([0.025, 0.975], 24))
    assert limits(dist.quantile(stats.norm.cdf(1))) == pytest.approx(7 + sigma)

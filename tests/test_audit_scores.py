"""An audit by each sample's score at the truth counts the misses that its limits would."""

import numpy as np
import pytest
from cases import binomial_range
from scipy import stats

import untwist as ut
from untwist.simulation import cohort

RNG = np.random.default_rng(25)
LIVES, X = 50 * RNG.weibull(2, 24), np.linspace(0, 1, 24)
CLOCK = ut.Sample(LIVES.clip(max=45), LIVES > 45)
BATCH = np.arange(24) // 4
GAUGE = {"part": BATCH, "by": np.arange(24) % 2, "y": RNG.normal(size=6)[BATCH] + RNG.normal(size=24) / 2}


def misses(audit):
    return np.array([[record["above"], record["below"]] for record in audit.records]) * audit.replications


@pytest.fixture
def one_by_one(monkeypatch):
    """Call it, and from then on each sample gets its own fit, and the limits that a user would."""
    return lambda: monkeypatch.setattr(cohort, "_led", lambda *_: None)


def both_ways(fit, quantities, one_by_one, replications=150, **options):
    options |= {"replications": replications, "level": 0.8, "rivals": False}
    quick = misses(fit.audit(quantities, widths=0, **options))
    one_by_one()
    return quick, misses(fit.audit(quantities, widths=replications, **options))


SAME = {
    "r*": (lambda: ut.infer(CLOCK, "weibull"), ["B10", "hazard:30"]),
    "r* of a regression": (lambda: ut.regress("~ x", {"x": X}, y=CLOCK, family="lognormal"), ["x", "ratio:x"]),
    "r* of modes": (lambda: ut.infer(LIVES, "weibull", modes=list("ab" * 12)), ["B10"]),
    "an exact quantile": (lambda: ut.infer(LIVES[:8], "logistic"), ["B10"]),
    "batches": (lambda: ut.infer(GAUGE["y"], "normal", batch=BATCH), ["mu", "std", "share:batch", "B10", "Ppk:-4,5"]),
    "lost readings": (
        lambda: ut.regress("y ~ 1", {name: x[1:] for name, x in GAUGE.items()}, random=["part", "by"]),
        ["Intercept", "sigma_by", "share:part"],
    ),
    "a meta-analysis": (lambda: ut.meta(GAUGE["y"][::3], np.linspace(0.2, 0.9, 8)), ["mu", "tau", "next"]),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_samples_miss(name, one_by_one):
    make, quantities = SAME[name]
    quick, slow = both_ways(make(), quantities, one_by_one)
    assert slow.sum(axis=1).min() > 8
    # A sample on the very edge may fall either way: limits have three digits, and the generalised pivot is simulated.
    assert np.abs(quick - slow).max() <= (1 if name.startswith(("r*", "an exact")) else 2)


SIMULATED = {
    "bias-corrected": (lambda: ut.infer(stats.genextreme.rvs(-0.1, size=15, random_state=1), "gev"), "return:100"),
    "hybrid": (
        lambda: ut.regress("~ x + I(x**2)", {"x": X[:9]}, y=ut.Sample(LIVES[:9], np.arange(9) == 4), family="weibull"),
        "shape",
    ),
    "a prediction": (lambda: ut.infer(CLOCK, "weibull"), "next"),
    "a forecast": (lambda: ut.infer(CLOCK, "weibull"), "forecast:10"),
}


@pytest.mark.parametrize("name", SIMULATED)
def test_simulated_limits_miss_about_as_often(name, one_by_one):
    make, quantity = SIMULATED[name]
    quick, slow = both_ways(make(), [quantity], one_by_one, 100, n_draws=499)
    assert slow.sum() > 5
    assert np.abs(quick - slow).max() <= 5  # the same samples, of which those near the edge are decided by other noise


def test_scores_show_a_wrong_model():
    audit = ut.audit(
        "lognormal",
        truth={"mu": 0, "sigma": 1},
        n=40,
        stop_at_time=2,
        analyse_as="weibull",
        quantities="quantile:0.01",
        widths=0,
        replications=300,
    )
    assert audit.row("quantile:0.01")["below"] > 0.3 > audit.row("quantile:0.01")["above"]


def test_the_usual_rival_is_cheap_and_others_come_when_asked():
    fit = ut.infer(CLOCK, "weibull")
    usual = fit.audit("B10")
    assert [record["method"] for record in usual.records] == ["untwist", "Wald"]
    assert binomial_range(0.025, 2000)[0] <= usual.row("B10")["above"] < 0.04 < usual.row("B10", "Wald")["above"]
    assert usual.row("B10")["width"] == pytest.approx(fit.audit("B10", widths=2000).row("B10")["width"], rel=0.15)
    assert fit.audit("B10", replications=4, rivals=["BCa"]).row("B10", "BCa")["width"] > 0


@pytest.mark.parametrize("family", ["weibull", "gumbel", "logistic", "loglogistic"])
@pytest.mark.parametrize("size", [3, 10])
def test_exact_quantiles_of_many_groups_are_those_of_each(family, size):
    values = RNG.weibull(1.5, (12, size))
    values[0, 0] *= 1000
    together = ut.infer(values.ravel(), family, by=np.arange(12).repeat(size)).dist.quantile(0.1).interval()
    alone = np.array([[*ut.infer(each, family).dist.quantile(0.1).interval()] for each in values])
    assert (np.abs(np.c_[together.low, together.high] - alone) < 1e-3 * np.diff(alone)).all()
    assert together.guarantee == "exact"


def test_a_brief_audit_says_how_few_it_took(tmp_path):
    (path := tmp_path / "d.csv").write_text("size\n" + "\n".join(map(str, RNG.gamma(3, size=4000))))
    analysis = ut.jobs.Infer(model="weibull", quantity="mean").run(path).audited(brief=True)
    assert analysis.limits.records[0]["audit"]["replications"] == 500
    assert "in 500 samples" in analysis.limits.notes[-1]


def test_many_levels_have_the_limits_of_two():
    counts = RNG.poisson(9, 220)
    many, two = (ut.regress("y ~ C(g)", {"g": np.arange(n) // 5, "y": counts[:n]}, family="poisson") for n in (220, 10))
    assert [*many["C(g)[T.1]"].interval()] == pytest.approx([*two["C(g)[T.1]"].interval()], abs=1e-3)

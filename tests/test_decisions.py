"""Failure modes, systems, forecasts, plans, and a threshold."""

import html
import io
import json
import pickle
import re

import numpy as np
import pytest
from cases import GAUSSIAN, ROOT, binomial_range, keeps_promise, limits
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import untwist as ut
from untwist.cli import main

RNG, DATA = np.random.default_rng(4), ROOT / "examples" / "data"
LIVES = np.array([1200, 700]) * RNG.weibull([1, 4], (50, 2))
MODES, AGES = np.array(["surge", "wear"])[LIVES.argmin(axis=1)], np.minimum(LIVES.min(axis=1), 750)
SAMPLE = ut.Sample(AGES, AGES == 750)
FLEET = ut.Sample([*np.linspace(60, 450, 10), 300, 500], np.arange(12) >= 10, counts=[1] * 10 + [500] * 2)


def test_a_mode_is_a_fit_in_which_the_others_are_survivors():
    fit = ut.infer(SAMPLE, "weibull", modes=np.where(AGES == 750, None, MODES))
    alone = ut.infer(ut.Sample(AGES, (AGES == 750) | (MODES != "wear")), "weibull")
    for part in (fit.mode("wear"), fit.without("surge")):
        assert limits(part.dist.quantile(0.1)) == pytest.approx(limits(alone.dist.quantile(0.1)), rel=1e-3)
    assert limits(fit.mode("WEAR")["shape"]) == pytest.approx(limits(alone["shape"]), rel=1e-3)
    both = ut.series(fit.mode("wear").dist.sf(400), fit.mode("surge").dist.sf(400))
    assert limits(both) == pytest.approx(limits(fit.dist.sf(400)), rel=1e-3)
    assert fit.dist.sf(fit.dist.quantile(0.1).interval().low).interval().low == pytest.approx(0.9, abs=1e-3)
    assert (fit.without("surge").dist.median() / fit.dist.median()).interval().low > 1


def test_each_tail_under_all_modes():
    audit = ut.infer(SAMPLE, "weibull", modes=MODES).audit(["B10", "B10 of wear"], replications=1000, rivals=False)
    assert all(keeps_promise(record, 1000) for record in audit.records)


def test_a_mode_with_one_failure_needs_a_known_shape():
    modes = ["rust", *MODES[1:]]
    with pytest.raises(ut.DataError, match=r"'rust' has 1 .* rust_shape"):
        ut.infer(AGES, "weibull", modes=modes)
    low, high = ut.infer(AGES, "weibull", modes=modes, known={"rust_shape": 2}).mode("rust").dist.median().interval()
    assert 750 < low < high < np.inf


def test_a_file_names_its_modes_and_its_survivors():
    sample = ut.read(io.StringIO("km,Mode\n5,a\n9,b\n12,Suspended\n14,a\n20,b"), mode="mode")
    assert sample.tally() == "4 observed, 1 right-censored"
    assert ut.infer(sample, "weibull").model.modes == ["a", "b"]
    with pytest.raises(ut.DataError, match="Row 3: the failure at 9 has no mode"):
        ut.infer(ut.read(io.StringIO("km,mode\n5,a\n9,\n12+,\n14,a"), mode="mode"), "weibull")


def test_parts_that_never_failed_do_not_weaken_a_limit():
    assert ut.series(*(ut.proportion(50, 50) for _ in range(10))).interval(0.9, "lower").low == pytest.approx(0.1**0.02)
    part = ut.infer(GAUSSIAN, "weibull").dist.sf(1)
    system = ut.series(part, *(ut.proportion(500, 500) for _ in range(3)))
    assert system.interval(0.9, "lower").low == pytest.approx(part.interval(0.9, "lower").low, abs=0.003)
    assert ut.series(part, ut.proportion(3, 3)).interval(0.9, "lower").low < 0.1 ** (1 / 3)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(1, 6), st.integers(0, 5), st.integers(0, 20))
def test_a_part_used_many_times_is_one_uncertainty(needed, spare, passes):
    part, count = ut.proportion(passes, 20), needed + spare
    system = ut.k_out_of_n(needed, *[part] * count).interval()
    assert [*system] == pytest.approx(stats.binom.sf(needed - 1, count, limits(part)))
    assert system.guarantee == "conservative"


def test_a_system_has_about_the_limits_of_the_arithmetic_that_it_stands_for():
    a, b = (ut.infer(LIVES[:10, i], "weibull").dist.sf(300) for i in range(2))
    c = ut.proportion(17, 20)
    assert limits(ut.series(a, ut.parallel(b, c), 0.99)) == pytest.approx(
        limits(0.99 * a * (1 - (1 - b) * (1 - c))), rel=0.01
    )


def test_stress_against_strength():
    strength, stress = ut.infer(GAUSSIAN + 9, "normal"), ut.infer(GAUSSIAN[:8] / 3, "normal")
    margin = (strength["mu"] - stress["mu"]) / (strength["sigma"] ** 2 + stress["sigma"] ** 2) ** 0.5
    for chance, sign in ((ut.exceeds(strength, stress), 1), (ut.exceeds(stress, strength), -1)):
        assert stats.norm.ppf(limits(chance))[::sign] == pytest.approx(sign * limits(margin), rel=5e-3)


def test_life_given_an_age():
    dist = ut.infer(AGES, "exponential").dist
    assert limits(dist.given(age=300).sf(500)) == pytest.approx(limits(dist.sf(200)))
    assert limits(dist.remaining(300).mean()) == pytest.approx(limits(dist.mean()), rel=1e-4)
    wear = ut.infer(LIVES[:, 1], "weibull").dist
    assert limits(wear.given(700).sf(800)) == pytest.approx(limits(wear.sf(800) / wear.sf(700)), rel=1e-3)
    assert 700 < wear.given(700).predict().interval().low < 710


def test_a_forecast_from_an_exponential_is_about_a_negative_binomial():
    exposure, fit = FLEET.counts @ FLEET.low, ut.infer(FLEET, "exponential")
    low, high = fit.forecast(1000).interval()
    assert low == pytest.approx(stats.nbinom.ppf(0.025, 10, exposure / (exposure + 1e6)), abs=1)
    assert high == pytest.approx(stats.nbinom.ppf(0.975, 11, exposure / (exposure + 1e6)), abs=2)


def test_a_forecast_holds_its_count_and_its_periods_add_up():
    fit = ut.infer(FLEET, "weibull")
    record = fit.audit("forecast:300", replications=80, rivals=False, n_draws=499).records[0]
    assert keeps_promise(record | {"guarantee": "conservative"}, 80)
    draws = fit.forecast([100, 300, 300], after=[0, 100, 0]).draws
    assert (draws[:, 0] + draws[:, 1] == draws[:, 2]).all()
    assert fit.forecast(1e12).interval().low == 1000


def test_a_demonstration_passes_at_its_stated_rates():
    plan = ut.plan.demonstration(reliability=0.9, at=1000, level=0.8, shape=2, failures=1, n=12)
    assert plan.chance_of_passing(0.9) == pytest.approx(0.2)
    for reliability in (0.9, 0.97):
        lives = 1000 / np.sqrt(-np.log(reliability)) * np.random.default_rng(0).weibull(2, (20_000, 12))
        low, high = binomial_range(plan.chance_of_passing(reliability), 20_000)
        assert low <= ((lives < plan.duration).sum(axis=1) <= 1).mean() <= high
    assert (
        ut.plan.demonstration(reliability=0.9, at=1000, level=0.8, shape=2, failures=1, duration=plan.duration).n == 12
    )
    assert ut.plan.demonstration(reliability=0.95).n == 59


@pytest.mark.parametrize("design", [{"stop_at_time": 500}, {}])
def test_a_precision_plan_gives_its_width(design):
    truth = {"shape": 2, "scale": 900}
    plan = ut.plan.precision("weibull", truth=truth, quantity="B10", ratio=2, **design)
    asked = {"log": lambda fit: np.log(fit.dist.quantile(0.1))}
    audit = ut.audit(
        "weibull", truth=truth, n=plan.n, quantities=asked, replications=300, rivals=False, rng=1, **design
    )
    assert audit.records[0]["width"] == pytest.approx(np.log(2), rel=0.1)


def test_a_precision_plan_counts_tests_with_too_few_failures():
    plan = ut.plan.precision("weibull", truth={"shape": 2, "scale": 900}, quantity="B10", ratio=6, stop_at_time=300)
    low, high = binomial_range(stats.binom.cdf(1, plan.n, -np.expm1(-1 / 9)), 400)
    assert 0 < low <= plan.too_few <= high


@pytest.mark.parametrize("stop", [np.inf, 150])
def test_no_limit_on_a_threshold_passes_the_first_failure(stop):
    for shape in (0.7, 2, 40):
        lives = 100 + 50 * np.random.default_rng(0).weibull(shape, 20)
        threshold = ut.infer(ut.Sample(np.minimum(lives, stop), lives > stop), "weibull3", n_draws=3999)["threshold"]
        assert threshold.interval().high <= threshold.draws.max() < lives.min()
        assert (threshold.interval().low == -np.inf) == (shape == 40) or shape == 2


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: ut.infer(FLEET, "weibull").forecast(-5), "from 0 to -5"),
        (lambda: ut.infer(AGES, "weibull").forecast(5), "still running"),
        (lambda: ut.series(ut.proportion(3, 4), 1.2), "is 1.2, but must lie from 0 to 1"),
        (lambda: ut.series(ut.infer(AGES, "weibull").dist.mean()), "not a reliability"),
        (lambda: ut.k_out_of_n(3, ut.proportion(3, 4)), "k is 3"),
        (lambda: ut.plan.demonstration(reliability=90), "write 0.9"),
        (lambda: ut.plan.demonstration(reliability=0.9, n=5), "shape"),
        (lambda: ut.plan.demonstration(reliability=0.9, at=1, shape=9, duration=1e-3), "No n up to"),
        (lambda: ut.plan.precision("normal", truth={"mu": 0, "sigma": 1}, quantity="mu", width=1e-4), "No n up to"),
    ],
)
def test_refusals_name_the_value_and_the_remedy(make, words):
    with pytest.raises(ut.DataError, match=words):
        make()


def test_a_forecast_on_the_command_line(capsys):
    assert main(["forecast", str(DATA / "fans.csv"), "--horizon", "3000", "--periods", "3", "--json"]) == 0
    found, total = json.loads(capsys.readouterr().out), ut.infer(ut.read(DATA / "fans.csv"), "weibull").forecast(3000)
    assert [found["results"][0][end] for end in ("low", "high")] == [*total.interval()]
    assert [row["after"] for row in found["periods"]] == [0, 1000, 2000]


@pytest.mark.parametrize(
    ("command", "sentence"),
    [
        (
            "infer fans.csv --model weibull --quantity B10 --side lower",
            "With 95% confidence, 90% last at least 1,572 hours.",
        ),
        ("infer dyestuff.csv --model normal --batch batch --quantity mu", "the mu is between 1,477 and 1,578."),
        ("regress motorettes.csv --formula hours~celsius --family weibull --at celsius=130", "hours at celsius = 130."),
        ("meta bcg.csv --quantity tau", "the standard deviation between studies is between 0.346 and 1.055."),
        ("forecast fans.csv --horizon 1000 --side upper", "of the 58 running units will fail within 1,000 more hours."),
        ("plan --reliability 0.9", "Test 29 units: if none fails, then with 95% confidence at least 90% work."),
        ("compare nidd_floods.csv --model normal --model gumbel", "gumbel fits best."),
        ("audit --model exponential --truth rate=1 --n 5 --replications 20 --alone", "In 20 simulated samples"),
        ("bound --m 100 --support 2", "With 95% confidence"),
    ],
    ids=lambda each: each.split()[0],
)
def test_every_command_has_a_report_that_opens_with_a_sentence(command, sentence, tmp_path, monkeypatch):
    monkeypatch.chdir(DATA)
    report = tmp_path / "r.html"
    assert main([*command.split(), "--report", str(report), "--title", "<风扇>"]) == 0
    page = re.sub(r"(?s)<details>.*</details>|<img.*?>", "", report.read_text("utf-8").partition("<body>")[2])
    assert "<h1>&lt;风扇&gt;</h1>" in page
    assert sentence in html.unescape(re.search(r'class="claim">(.*)</p>', page)[1])
    assert "--" not in page


def test_names_in_any_script_draw_without_warnings(tmp_path, recwarn):
    (path := tmp_path / "data.csv").write_text("\n".join(["寿命 उम्र", *map(str, GAUSSIAN)]), "utf-8")
    assert main(["infer", str(path), "--model", "weibull", "--plot", str(tmp_path / "plot.png")]) == 0
    assert main(["infer", str(path), "--model", "weibull", "--plot", str(tmp_path / "plot.svg")]) == 0
    assert "寿命 उम्र" in (tmp_path / "plot.svg").read_text("utf-8")
    assert not recwarn.list


def test_a_threshold_with_few_failures_among_many_survivors():
    lives = np.random.default_rng(1).weibull(2, 200) * 2500 + 50
    fit = ut.infer(ut.Sample(np.minimum(lives, 500), lives > 500), "weibull3")
    low, high = fit.dist.quantile(0.1).interval()
    assert 480 < low < 50 + 2500 * np.sqrt(-np.log(0.9)) < high < 5000
    assert fit["threshold"].draws.max() < lives.min()


def test_two_like_samples_with_thresholds_differ_as_much_either_way():
    values = [142, 154.6, 131.9, 148.7, 126.9, 112.8, 152.1, 128, 152, 192.6, 166.3, 120.3, 115.8, 120.4, 167.5]
    first, second = (ut.infer(values, "weibull3")["threshold"] for _ in range(2))
    interval = (first - second).interval(0.6)
    assert 3 * interval.mc_error < interval.high == pytest.approx(-interval.low, abs=4 * interval.mc_error)


def test_a_series_is_no_better_than_a_part_that_was_counted():
    part, sure = ut.proportion(49, 50), ut.infer([100, 110, 120, 130, 125, 118], "weibull").dist.sf(50)
    own = part.interval(0.9, side="lower").low
    for system in (ut.series(sure, part), sure * part):
        assert system.interval(0.9, side="lower").low == pytest.approx(own, abs=1e-4)
        assert system.p_value(own, side="lower") == pytest.approx(0.1, abs=1e-3)


def test_a_series_is_the_same_however_it_is_nested():
    first, second, third = ut.proportion(50, 50), ut.proportion(50, 50), ut.proportion(49, 50)
    flat = np.array(limits(ut.series(first, second, third)))
    assert limits(ut.series(ut.series(first, 0.99, second), third)) == pytest.approx(0.99 * flat)


def test_a_forecast_passes_between_processes():
    forecast = ut.infer(FLEET, "weibull", n_draws=999).forecast(300)
    assert pickle.loads(pickle.dumps(forecast)).interval() == forecast.interval()


def test_modes_may_be_numbers_beside_blanks():
    fit = ut.infer(ut.Sample([5, 30, 70, 81, 90, 99, 100], [0] * 6 + [1]), "weibull", modes=[1, 1, 1, 2, 2, 2, np.nan])
    assert fit.mode(1)["shape"].name == "1_shape"


def test_a_ratio_of_negative_limits_needs_as_many_values_as_one_of_positive_ones():
    sizes = [ut.plan.precision("normal", truth={"mu": mu, "sigma": 1}, quantity="mu", ratio=1.2).n for mu in (-5, 5)]
    assert 18 <= min(sizes) <= max(sizes) <= 24
    assert "99.999999%" in ut.plan.demonstration(reliability=1 - 1e-8).sentence


def test_ties_at_the_first_failure_are_taken_as_rounded():
    fit = ut.infer([410, 410, 410, 650, 880, 1210, 1730, 2540], "weibull3")
    assert fit.sample.gauge.step == 10
    assert fit["threshold"].interval().low < 400

"""Values that were recorded in steps."""

import json

import numpy as np
import pytest
from cases import GAUSSIAN, binomial_range, limits
from scipy import optimize, stats

import untwist as ut
from untwist.cli import main
from untwist.sample.rounding import apparent_step

COARSE = np.repeat([7.5, 8.0, 8.5, 9.0], [3, 14, 11, 2])


@pytest.mark.parametrize("step", [1e-7, 0.1, 0.254, 1, 25, 3e9])
def test_the_step_is_the_widest_that_fits(step):
    assert apparent_step(step * (np.array([0, 6, 10, 15, 15, 231]) + 40.5)) == pytest.approx(step)


def test_a_step_survives_single_precision_and_two_values_show_only_a_usual_one():
    assert apparent_step(np.float32([50.1, 50.3, 50.4, 50.9]).astype(float)) == pytest.approx(0.1, rel=1e-4)
    assert [apparent_step(np.array(pair)) for pair in ([3.1, 7.4], [50.0, 52.0], [1.0, np.pi])] == pytest.approx(
        [0.1, 2, 0], abs=1e-6
    )


@pytest.mark.parametrize("data", [[10, 20, 40], [*GAUSSIAN, GAUSSIAN[0]], [103, 97, 97, 112, 88, 100]])
def test_fine_or_untied_data_stay_exact(data):
    fit = ut.infer(data, "normal")
    assert limits(fit["sigma"]).tolist() == limits(ut.infer(ut.Sample(data, resolution=0), "normal")["sigma"]).tolist()
    assert (fit["sigma"].interval().guarantee, fit.notes) == ("exact", [])


def test_coarse_data_are_intervals_and_the_result_says_so():
    fit, cells = ut.infer(COARSE, "normal"), ut.Sample.between(COARSE - 0.25, COARSE + 0.25)
    assert limits(fit["sigma"]) == pytest.approx(limits(ut.infer(cells, "normal")["sigma"]))
    assert fit["sigma"].interval().guarantee == "approximate"
    assert "rounded to the nearest 0.5" in repr(fit)
    censored = stats.CensoredData.interval_censored(COARSE - 0.25, COARSE + 0.25)
    assert list(fit.mle.values()) == pytest.approx(stats.norm.fit(censored), rel=1e-3)


def test_counts_are_ties():
    counted = ut.Sample([7.5, 8, 8.5, 9], counts=[3, 14, 11, 2])
    assert limits(ut.infer(counted, "gamma")["shape"]) == pytest.approx(limits(ut.infer(COARSE, "gamma")["shape"]))


@pytest.mark.parametrize(("rounding", "shift"), [("up", -0.25), ("down", 0.25)])
def test_the_direction_moves_the_location_by_half_a_step(rounding, shift):
    moved = ut.infer(ut.Sample(COARSE, rounding=rounding), "normal")["mu"]
    assert limits(moved) == pytest.approx(limits(ut.infer(COARSE, "normal")["mu"]) + shift)


def test_a_zero_is_a_rounded_value_only_beside_small_ones():
    days = np.repeat([0, 1, 2, 3], [4, 9, 5, 2])
    cells = ut.Sample.between(np.maximum(days - 0.5, 0), days + 0.5)
    assert limits(ut.infer(days, "weibull")["shape"]) == pytest.approx(limits(ut.infer(cells, "weibull")["shape"]))
    with pytest.raises(ut.DataError, match="too small to measure"):
        ut.infer([0, 0, 1.23, 4.56, 4.56, 7.1], "lognormal")


def test_two_neighbouring_marks_bound_the_spread_from_above_only():
    """The limit is where all 24 values would fall within one step of the boundary 2.5% of the time."""
    interval = ut.infer(np.repeat([4.0, 5.0], 12), "normal")["sigma"].interval()
    limit = optimize.brentq(lambda sigma: (2 * stats.norm.cdf(1 / sigma) - 1) ** 24 - 0.025, 0.1, 5)
    assert interval.low == 0
    assert 0.99 * limit < interval.high < limit + 3 * interval.mc_error < 1.15 * limit


def test_a_regression_weighs_the_step_against_its_residuals():
    x = np.repeat(np.arange(10.0), 4)
    y = np.round(30 * x + 0.3 * x % 1 + 0.6 * np.random.default_rng(0).normal(size=40))
    assert ut.infer(y, "normal").sample.gauge is None
    rounded, points = (ut.regress("~ x", {"x": x}, y=ut.Sample(y, resolution=step)) for step in (None, 0))
    assert rounded.mle["sigma"] ** 2 == pytest.approx(points.mle["sigma"] ** 2 - 1 / 12, rel=0.05)


@pytest.mark.parametrize(
    ("model", "truth"), [("normal", {"mu": 3.2, "sigma": 1}), ("weibull", {"shape": 2, "scale": 2})]
)
def test_each_tail_of_the_spread_holds_on_a_coarse_gauge(model, truth):
    name = "sigma" if model == "normal" else "shape"
    row = ut.audit(model, truth=truth, n=100, resolution=1.5, quantities=name, replications=200, rivals=False).row(name)
    assert max(row["above"], row["below"]) <= binomial_range(0.025, 200)[1]
    assert (row["failures"], row["width"] < 1) == (0, True)


def test_the_fit_check_rounds_its_simulations_too():
    samples = np.round(np.random.default_rng(0).normal(size=(30, 100)))
    assert sum(ut.infer(x, "normal").check(39).rejected for x in samples) <= 30 * binomial_range(0.05, 30)[1]
    assert ut.infer(np.repeat([1, 2, 3, 4, 5], [40, 5, 10, 5, 40]), "normal").check().rejected


def test_a_comparison_takes_every_model_on_the_same_footing():
    scores = [row["aicc"] for row in ut.compare(COARSE, ["normal", "lognormal", "logistic"]).to_records()]
    assert np.ptp(scores) < 3


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: ut.Sample([1, 2], resolution=-1), "step of the gauge"),
        (lambda: ut.Sample([1, 2], rounding="half"), "nearest, up, down"),
        (lambda: ut.infer(ut.Sample([1.3, 2, 4], rounding="up"), "normal"), "Give resolution"),
        (lambda: ut.infer(ut.Sample([1, 2], resolution=1), "poisson"), "as they were recorded"),
        (lambda: ut.infer(COARSE, "normal", method="twisting"), "resolution of 0"),
    ],
)
def test_refusals(make, words):
    with pytest.raises(ut.DataError, match=words):
        make()


def test_the_command_line_takes_the_step(tmp_path, capsys):
    (path := tmp_path / "gauge.csv").write_text("\n".join(["mm", *map(str, COARSE)]))
    for options, guarantee in (([], "approximate"), (["--resolution", "0"], "exact")):
        assert main(["infer", str(path), "--model", "normal", "--json", *options]) == 0
        printed = json.loads(capsys.readouterr().out)
        assert printed["results"][0]["guarantee"] == guarantee
        assert printed["rounded"] == (None if options else {"resolution": 0.5, "rounding": "nearest"})


def test_a_few_values_do_not_show_an_odd_step():
    assert ut.infer([23, 23, 36, 62], "normal").sample.gauge is None


@pytest.mark.parametrize("step", [1e-3, 1e-8, 1e-12])
def test_a_fine_step_that_is_stated_changes_little(step):
    fine = ut.infer(ut.Sample(GAUSSIAN, resolution=step), "normal")["sigma"]
    assert limits(fine) == pytest.approx(limits(ut.infer(GAUSSIAN, "normal")["sigma"]), rel=0.02)


def test_two_neighbouring_marks_have_a_band_that_crosses_their_boundary():
    band = ut.infer(np.repeat([4.0, 5.0], 12), "normal").dist.quantile([0.29, 0.71]).band()
    assert band.low[1] < 4.49
    assert band.high == pytest.approx(9 - band.low[::-1], abs=0.01)

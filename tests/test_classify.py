import numpy as np
import pandas as pd
import pytest
from cases import binomial_range, limits
from scipy import optimize, special
from sklearn.svm import SVC

import untwist as ut
from untwist.models.classifier import least_hinge_loss

RNG = np.random.default_rng(0)
POINTS = RNG.normal(size=(50, 2))
LABELS = RNG.random(50) < (1 + np.tanh(POINTS[:, 0])) / 2
PLANE = np.stack(np.meshgrid([-2, 0, 2], [-2, 0, 2]), axis=-1)


def test_the_profile_is_the_logistic_one_at_half_the_weights():
    theirs = optimize.minimize(
        lambda w: -special.log_expit((2 * LABELS - 1) * (w[0] + POINTS @ w[1:])).sum(), np.zeros(3)
    ).x
    assert list(ut.classify(POINTS, LABELS).mle.values()) == pytest.approx(theirs / 2, abs=1e-5)


def test_a_draw_minimises_the_hinge_loss():
    rows = np.column_stack([np.ones(50), POINTS]) * (2 * LABELS[:, None] - 1)
    noise = np.random.default_rng(1).logistic(size=(5, 50))
    for z, weights in zip(noise, least_hinge_loss(rows, noise), strict=True):
        bounds = [(None, None)] * 3 + [(0, None)] * 50
        least = optimize.linprog(np.r_[np.zeros(3), np.ones(50)], np.hstack([-rows, -np.eye(50)]), z, bounds=bounds).fun
        assert np.maximum(-rows @ weights - z, 0).sum() == pytest.approx(least, abs=0.1)


def test_surfaces_hold_the_whole_profile():
    asked = {"surfaces": lambda fit: fit.probability(PLANE)}
    result = ut.classify(POINTS, LABELS, n_draws=199).audit(
        asked, level=0.9, replications=100, n_draws=99, rivals=False
    )
    assert 0 < result.row("surfaces")["missed"] <= binomial_range(0.1, 100)[1]


def test_separable_labels_reach_certainty_on_one_side_only():
    x = np.r_[-3:-0.9:0.5, 1:3.1:0.5]
    fit = ut.classify(x, x > 0, n_draws=999)
    band = fit.probability([-3, 0, 3]).band(0.9)
    assert (band.low[0], band.low[1], band.high[1], band.high[2]) == (0, 0, 1, 1)
    assert 0.02 < band.high[0] < 0.5 < band.low[2] < 0.98
    assert 0 < fit["w1"].interval().low < fit["w1"].interval().high == np.inf
    assert "separable" in repr(fit)


def test_a_separable_limit_is_where_any_such_separation_has_the_chance_of_the_tail():
    x = np.r_[-3:-0.9:0.5, 1:3.1:0.5]
    limit = ut.classify(x, x > 0, n_draws=39_999)["w1"].interval().low
    separations = np.where(x >= x[1:, None], 1, -1)
    assert special.expit(2 * limit * x * separations).prod(axis=1).sum() == pytest.approx(0.025, rel=0.15)


def test_a_data_frame_names_the_weights():
    fit = ut.classify(pd.DataFrame(POINTS, columns=["age", "dose"]), LABELS, degree=2)
    assert fit.model.free == ("b", "age", "dose", "age:age", "age:dose", "dose:dose")
    assert fit["w2"].interval() == fit["dose"].interval()


def test_features_units_and_label_names():
    plain = limits(ut.classify(POINTS, LABELS, degree=2).probability([1, 1]))
    moved = ut.classify(1e3 + 10 * POINTS, np.where(LABELS, "ill", "well"), degree=2, positive="ill")
    assert limits(moved.probability([1010, 1010])) == pytest.approx(plain, abs=1e-3)
    own = ut.classify(POINTS, LABELS, features=lambda p: np.column_stack([p, p**2, p.prod(axis=1)]))
    assert limits(own.probability([1, 1])) == pytest.approx(plain, abs=1e-4)


def test_held_out_scores_of_a_kernel_machine():
    rng = np.random.default_rng(2)
    points = rng.normal(size=(600, 2))
    labels = rng.random(600) < special.expit(3 - 2 * (points**2).sum(axis=1))
    scores = SVC().fit(points[:300], labels[:300]).decision_function(points[300:])
    band = ut.classify(scores, labels[300:], n_draws=199).probability([-1.5, 1.5]).band(0.9)
    assert band.high[0] < 0.3 < 0.7 < band.low[1]


@pytest.mark.parametrize(
    ("points", "labels", "options", "words"),
    [
        (POINTS, np.ones(50), {}, "one class only"),
        (POINTS, np.arange(50) % 3, {}, "3 classes"),
        (POINTS[:3], [0, 1, 1], {}, "too few rows"),
        (POINTS[:, [0, 0]], LABELS, {}, "collinear"),
        ([1, np.nan, 3, 4], [0, 1, 0, 1], {}, "Row 2: a coordinate is missing"),
        ([1, 2, 3, 4], [0, 1, None, 1], {}, "Row 3: the label is missing"),
        (POINTS, LABELS, {"degree": 20}, "limit"),
        (POINTS, LABELS, {"features": lambda p: p.T}, "is expected"),
    ],
)
def test_refusals_name_the_cause(points, labels, options, words):
    with pytest.raises(ut.DataError, match=words):
        ut.classify(points, labels, **options)


def test_one_far_point_changes_nothing_when_the_labels_are_separable():
    near, far = (ut.classify([*range(1, 8), last], np.arange(8) > 3, n_draws=999) for last in (100, 1e6))
    intervals = [fit.probability(7).interval() for fit in (near, far)]
    assert intervals[0].low == pytest.approx(intervals[1].low, abs=3 * max(each.mc_error for each in intervals))
    assert 0.01 < intervals[1].low < 0.1 < intervals[1].high == 1
    assert far["w1"].interval().high == np.inf


@pytest.mark.parametrize(("n", "features"), [(30, 3), (100, 10), (300, 30)])
def test_under_separation_a_limit_is_open_just_where_a_linear_programme_says(n, features):
    points = np.random.default_rng(n).normal(size=(n, features))
    labels = points.sum(axis=1) > 0
    margins = np.c_[np.ones(n), points] * (2 * labels - 1)[:, None]
    fit = ut.classify(points, labels, n_draws=1999)
    asked = range(features + 1) if features < 30 else [0, 1, 3]  # a closed limit among so many takes seconds
    found = [np.isinf([*fit[fit.model.free[index]].interval()]).tolist() for index in asked]
    expected = [
        [optimize.linprog(sign * axis, -margins, np.zeros(n), bounds=(-1, 1)).fun < -1e-9 for sign in (1, -1)]
        for axis in np.eye(features + 1)[asked]
    ]
    assert found == expected
    assert not np.all(expected)

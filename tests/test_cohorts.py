"""Many samples in one call give each one's own limits."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import untwist as ut
from untwist.families import FAMILIES, resolve
from untwist.mechanism.model import Source
from untwist.population.settings import Settings
from untwist.sample.batch import Batch, first_equal
from untwist.sample.design import Observed
from untwist.simulation.cohort import by_route
from untwist.simulation.replicate import Study

GROUPS = 12


def fleet(kind, seed=0):
    """Groups of unequal size whose lives differ by many powers of ten, with their rows shuffled together."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(GROUPS).repeat(rng.integers(14, 40, GROUPS)))
    unit, x = 10.0 ** rng.uniform(-3, 6, GROUPS)[labels], rng.weibull(rng.uniform(1, 4, GROUPS)[labels])
    stop, entry = rng.uniform(0.6, 2, len(x)), rng.uniform(0, 0.3, len(x)) * x
    ends = {
        "complete": (x, x),
        "clock": (np.minimum(x, 1), np.where(x > 1, np.inf, x)),
        "at random": (np.minimum(x, stop), np.where(x > stop, np.inf, x)),
        "non-detects": (np.where(x < 0.5, -np.inf, x), np.maximum(x, 0.5)),
        "inspected": (np.floor(4 * x) / 4, np.ceil(4 * x) / 4),
        "rounded": (np.ceil(4 * x) / 4,) * 2,
        "late": (x, x),
        "counted": (np.minimum(x, 1), np.where(x > 1, np.inf, x)),
    }
    columns = dict(zip(("low", "high"), np.multiply(ends[kind], unit), strict=True))
    columns |= {"late": {"entry": entry * unit}, "counted": {"counts": np.where(x > 1, 3, 1)}}.get(kind, {})
    return columns, labels


def assert_three_digits(together, alone):
    """Of each limit's distance from the estimate, which is stricter than of the limit itself."""
    own = np.array([alone.low, alone.estimate, alone.high])
    assert np.isfinite(own).all()
    gaps = np.diff(own, axis=0)
    assert (np.abs(together - own) <= 1e-3 * np.array([gaps[0], gaps.min(axis=0), gaps[1]])).all()


@pytest.mark.parametrize(
    ("model", "kind", "known"),
    [
        *(("weibull", kind, None) for kind in ("complete", "clock", "non-detects", "inspected")),
        *(("weibull", kind, None) for kind in ("rounded", "late", "counted")),
        *((model, "at random", None) for model in ("lognormal", "loglogistic", "gamma")),
        *((model, "at random", None) for model in ("normal", "logistic", "gumbel")),
        ("gamma", "complete", None),
        ("lognormal", "clock", {"sigma": 0.7}),
        (stats.weibull_min, "at random", {"loc": 0}),
    ],
)
def test_groups_have_their_own_limits(model, kind, known):
    columns, labels = fleet(kind)
    told = {"rounding": "nearest"} if kind == "rounded" else {}
    fits = ut.infer(ut.Sample.between(**columns, **told), model, known=known, by=labels)
    asks = [lambda fit: fit[fits.model.free[-1]], lambda fit: fit.dist.mean(), lambda fit: 1 / fit.dist.std() ** 2]
    found = [ask(fits).interval() for ask in asks]
    assert not fits.errors
    for index, label in enumerate(fits.groups):
        own = ut.Sample.between(**{name: column[labels == label] for name, column in columns.items()}, **told)
        fit = ut.infer(own, model, known=known)
        for ask, limits in zip(asks, found, strict=True):
            alone = ask(fit).interval()
            assert_three_digits([limits.low[index], limits.estimate[index], limits.high[index]], alone)
            assert (limits.guarantees[index], limits.methods[index]) == (alone.guarantee, alone.method)


def life_test():
    rng = np.random.default_rng(1)
    stress = np.repeat([1.0, 2, 3], 10)
    life = np.exp(5 - 0.7 * stress) * rng.weibull(2, 30)
    return ut.regress("y ~ x", {"y": np.minimum(life, 70), "x": stress}, family="weibull", right_censored=life > 70)


def stopped(seed):
    x = np.random.default_rng(seed).weibull(2, 20)
    return ut.infer(ut.Sample(np.minimum(x, 0.9), x > 0.9), "weibull")


def labelled():
    rng = np.random.default_rng(2)
    points = rng.normal(size=80)
    return ut.classify(points, points + 2 * rng.normal(size=80) > 0)


@pytest.mark.parametrize(
    ("make", "ask"),
    [
        (lambda: [stopped(0)], lambda fit: fit.dist.sf([0.3, 0.6, 0.9])),
        (lambda: [stopped(0)], lambda fit: fit["scale"] / fit["shape"]),
        (lambda: [life_test()], lambda fit: fit.at(x=0).quantile(0.1)),
        (lambda: [labelled()], lambda fit: fit["w1"]),
        (lambda: [stopped(0), stopped(1)], lambda one, other: one.dist.median() / other.dist.median()),
    ],
    ids=["curve", "derived", "regression", "classifier", "two fits"],
)
def test_simulated_samples_go_together_and_have_their_own_limits(make, ask):
    rng, answered = np.random.default_rng(3), 0
    studies = [Study(Source(f.model, f.population.centre, f.sample.covariates), Observed(f.sample), f) for f in make()]
    with np.errstate(all="ignore"):
        cohorts = [study.cohort(rng, 20, Settings()) for study in studies]
        for group in by_route(cohorts):
            for index, limits in zip(group.members, group.limits(ask, 0.95, "both").numbers, strict=True):
                if not np.isnan(limits).any():
                    alone = ask(*(cohort.fit(index) for cohort in cohorts)).interval()
                    assert_three_digits(np.squeeze(limits.T), alone)
                    answered += 1
    assert answered >= 18


def test_points_of_a_curve_have_their_own_limits():
    fit, times = stopped(4), np.linspace(0.1, 1.5, 40)
    curve = fit.dist.hazard(times).interval(0.99)
    for i in (0, 17, 39):
        assert_three_digits([curve.low[i], curve.estimate[i], curve.high[i]], fit.dist.hazard(times[i]).interval(0.99))


@pytest.mark.parametrize(("level", "side"), [(0.9, "lower"), (0.8, "upper"), (0.3, "lower"), (0.99999, "both")])
def test_sides_and_levels(level, side):
    columns, labels = fleet("clock")
    fits = ut.infer(ut.Sample.between(**columns), "weibull", by=labels)
    for ask in (lambda fit: fit["shape"], lambda fit: -fit["shape"]):
        limits, alone = ask(fits).interval(level, side), ask(fits.group(fits.groups[5])).interval(level, side)
        assert_allclose([limits.low[5], limits.high[5]], list(alone), rtol=1e-3)


def test_bad_groups_have_their_reasons_and_spoil_nothing():
    columns, labels = fleet("clock")
    clean = ut.infer(ut.Sample.between(**columns), "weibull", by=labels)["shape"].interval()
    bad = {
        "negative": ["-1", "2", "3", "4+"],
        "lone": ["3", "9+", "9+"],
        "equal": ["2", "2", "2"],
        "none": ["5+", "6+"],
    }
    hard = {"huge": ["1e-200", "1e200", "3", "1e201+"], "two": ["1", "1.0000001", "2+", "2+"]}
    more = ut.Sample.parse([cell for cells in (bad | hard).values() for cell in cells])
    sample = ut.Sample.between(np.r_[more.low, columns["low"]], np.r_[more.high, columns["high"]])
    fits = ut.infer(sample, "weibull", by=[*(key for key, cells in (bad | hard).items() for _ in cells), *labels])
    limits = fits["shape"].interval()
    assert list(fits.errors) == list(limits.errors) == list(bad)
    assert fits.errors["negative"].startswith("Row 1: -1 is impossible")
    assert np.isnan([limits.low[:4], limits.high[:4]]).all()
    assert_allclose(limits.low[6:], clean.low, rtol=1e-6)
    assert_allclose(limits.high[4:6], [fits.group(label)["shape"].interval().high for label in hard], rtol=1e-3)
    with pytest.raises(ut.DataError, match="Group 'lone': One failure"):
        fits.group("lone")
    assert "Left out lone: One failure" in repr(fits)


def test_a_missing_value_or_no_units_is_its_own_groups_fault():
    fits = ut.infer([1, 2, 4, np.nan, 5, 6], "normal", by=list("aaabbb"))
    assert fits.errors == {"b": "Row 4: the value is missing (NaN). Fill it in or remove the row."}
    assert_allclose(fits["mu"].estimate, [7 / 3, np.nan])
    fits = ut.infer(ut.Sample([9, 1, 2, 4], counts=[0, 1, 1, 1]), "normal", by=list("zaaa"))
    assert (list(fits.errors), fits.group("a").sample.n) == (["z"], 3)


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("lot", "Pass a label for each row"),
        (["a", "a", "b"], "4 responses, but 3 rows of by"),
        (["a", "a", None, "b"], "Row 3: the label in by is missing"),
        (np.array([1, 1, np.nan, 2]), "Row 3: the label in by is missing"),
        (["a", " ", "b", "b"], "Row 2: the label in by is missing"),
        (np.ones((4, 2)), "one label for each row"),
        (pd.Series(list("aabb"), index=[3, 2, 1, 0]), "different pandas indexes"),
        (list("abcd"), "No group can be analysed. Group 'a': normal needs at least 2"),
    ],
)
def test_bad_labels(by, message):
    with pytest.raises(ut.DataError, match=message):
        ut.infer(pd.Series([1.0, 2, 4, 8]), "normal", by=by)


@pytest.mark.parametrize(
    "labels",
    [
        [1, 1, "1", "1"],
        [("a", 2), ("a", 2), ("a", 1), ("a", 1)],
        pd.Categorical(list("bbaa")),
        pd.to_datetime(["2020", "2020", "2019", "2019"]),
    ],
)
def test_labels_of_any_kind_keep_their_order(labels):
    fits = ut.infer([1.0, 2, 4, 8], "normal", by=labels)
    assert fits.groups == [labels[0], labels[2]]
    assert_allclose(fits["mu"].estimate, [1.5, 6])
    assert fits.group(labels[2])["mu"].estimate == pytest.approx(6)


@pytest.mark.parametrize("model", ["poisson", "pareto", "gev", "nonparametric"])
def test_models_that_go_one_by_one(model):
    rng = np.random.default_rng(5)
    x = rng.poisson(4, 60) if model == "poisson" else 1 + rng.pareto(3, 60)
    limits = ut.infer(x, model, by=np.arange(60) % 3, n_draws=399).dist.median().interval(0.9)
    assert [limits.low[1], limits.high[1]] == list(ut.infer(x[1::3], model, n_draws=399).dist.median().interval(0.9))


def test_tables_curves_and_tolerance_limits():
    columns, labels = fleet("at random")
    fits = ut.infer(ut.Sample.between(**columns), "weibull", by=labels, n_draws=999)
    last, names = fits.group(fits.groups[-1]), ["B10", "B-basis", "tolerance:0.9"]
    for row, own in zip(fits.table(names).to_records()[-3:], last.table(names).to_records(), strict=True):
        assert_allclose(
            *([each.pop(key) or 0 for key in ("low", "estimate", "high")] for each in (row, own)), rtol=1e-3
        )
        assert row == own | {"group": fits.groups[-1]}
    curve = fits.dist.quantile([0.1, 0.5]).interval()
    assert_allclose(curve.low[-1], last.dist.quantile([0.1, 0.5]).interval().low, rtol=1e-3)
    assert_allclose(fits.dist.tolerance(side="lower").low[-1], last.tolerance(side="lower").low, rtol=1e-3)


def test_an_executor_or_a_pickle_changes_no_digit():
    columns, labels = fleet("clock")
    fits = ut.infer(ut.Sample.between(**columns), "weibull", by=labels)
    expected = fits["shape"].interval().low
    with ThreadPoolExecutor(2) as executor:
        other = ut.infer(ut.Sample.between(**columns), "weibull", by=labels, executor=executor)
        assert_array_equal(other["shape"].interval().low, expected)
    assert_array_equal(pickle.loads(pickle.dumps(fits))["shape"].interval().low, expected)


def awkward(seed):
    """Small samples with ties, zeros, counts, entries and every kind of row."""
    rng = np.random.default_rng(seed)
    x = rng.lognormal(size=1200) - 2 * (rng.random(1200) < 0.01)
    x, kind = np.where(rng.random(1200) < 0.15, x.round(), x), rng.choice(4, 1200, p=[0.8, 0.12, 0.04, 0.04])
    entry = np.minimum(x, 0) - 1e-3 * (x <= 0) + x.clip(0) * rng.random(1200) * (rng.random(1200) < 0.2)
    low, high = np.where(kind == 2, -np.inf, x), np.select([kind == 1, kind == 3], [np.inf, x + 1], x)
    sample = ut.Sample.between(low, high, 1 + (rng.random(1200) < 0.03), entry if seed % 2 else None)
    return Batch.of(sample, np.arange(1200).reshape(-1, 6), np.arange(6) < rng.integers(1, 7, (200, 1)))


@pytest.mark.parametrize("name", [name for name in FAMILIES if name != "binomial"])
def test_a_sample_taken_as_given_is_one_that_the_model_admits_unchanged(name):
    model, taken = resolve(name), 0
    with np.errstate(all="ignore"):
        for batch in map(awkward, range(2)):
            for index in np.flatnonzero(model.takes_as_given(batch)):
                assert model.admit(sample := batch.sample(index)) is sample
                taken += 1
    assert taken > 30 or model.law.discrete or not model.free


@pytest.mark.parametrize("seed", range(2))
def test_packing_keeps_every_unit_and_designs_are_read_alike(seed):
    batch = awkward(seed)
    packed = batch.packed()

    def units(sample):
        columns = [sample.low, sample.high, *([] if sample.entry is None else [sample.entry])]
        return sorted(np.repeat(np.transpose(columns), sample.counts.astype(int), axis=0).tolist())

    for index, design in enumerate(batch.apparent_designs()):
        assert units(packed.sample(index)) == units(batch.sample(index))
        assert design == batch.sample(index).design


def test_samples_are_equal_if_their_rows_are_in_any_order():
    def batch(low, high):
        return Batch(np.array(low, float), np.array(high, float), np.ones((4, 3)), None, np.arange(3))

    values = [[1, 2, 2], [2, 1, 2], [1, 1, 2], [2, 2, 1]]
    complete, censored = batch(values, values), batch(values, [*values[:3], [2, np.inf, 1]])
    assert first_equal([complete]).tolist() == [0, 0, 2, 0]
    assert first_equal([complete, censored]).tolist() == [0, 0, 2, 3]

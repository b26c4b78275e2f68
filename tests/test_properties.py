"""What must hold for every family, design and quantity, over the whole range of floats that users could have."""

import contextlib
import os
import pickle

import numpy as np
import pytest
from cases import CENSORED, GAUSSIAN, PARAMETRIC, PARETO, known_of, limits
from cases import draw as drawn
from hypothesis import HealthCheck, Phase, given, note, reject, settings
from hypothesis import strategies as st

import untwist as ut
from untwist.families import FAMILIES
from untwist.regression import REGRESSION_FAMILIES
from untwist.results.queries import Query, quantity_named

EFFORT = int(os.environ.get("EFFORT", 1))  # multiplies the number of examples
# Shrinking would repeat a fit of several seconds hundreds of times.
seeded = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
)
MARKS = ["{x!r}", "{x!r}+", "<{x!r}", "({x!r}, {wider!r}]"]
QUANTITIES = ["mean", "std", "B10", "return:100", "cdf:{t!r}", "sf:{t!r}", "hazard:{t!r}", "next"]
ANY_SIZE = st.floats(1e-100, 1e100)
ORDINARY = st.lists(st.integers(10, 999), min_size=5, max_size=10, unique=True)
TEXTS = st.one_of(st.text(max_size=12), st.text("0123456789.,+-<>()[]eEinfa:B ", max_size=12), st.floats().map(str))
CLAIMS = {
    "band": lambda fit, t: fit.dist.sf([t, 2 * t]).band(0.8),
    "quantile band": lambda fit, t: fit.dist.quantile([0.1, 0.9]).band(0.8),
    "tolerance": lambda fit, t: fit.tolerance(0.9, 0.8),
    "ratio": lambda fit, t: (fit.dist.quantile(0.9) / fit.dist.median()).interval(0.8),
    "difference": lambda fit, t: (fit.dist.median() - ut.infer([t, 3 * t], "exponential").dist.mean()).interval(0.8),
}


def sample_of(values, marks, counts=None, entry=None):
    cells = [mark.format(x=float(x), wider=1.5 * x) for x, mark in zip(values, marks, strict=False)]
    return ut.Sample.parse(cells, counts, entry)


@st.composite
def samples(draw, name):
    """Of any design: complete, stopped at a failure, censored in any mix, or entered late."""
    if FAMILIES[name].law.discrete:
        return ut.Sample(draw(st.lists(st.integers(0, draw(st.sampled_from([1, 6, 10**9]))), min_size=1, max_size=6)))
    scaled = st.builds(np.multiply, ORDINARY, st.floats(1e-100, 1e97))
    values = list(map(float, draw(st.one_of(st.lists(ANY_SIZE, min_size=1, max_size=6), scaled))))
    kinds = draw(st.sampled_from([MARKS[:1], MARKS[:2], MARKS][: 3 if FAMILIES[name].parameters else 2]))
    marks = [draw(st.sampled_from(kinds)) for _ in values]
    if draw(st.integers(0, 4)) == 4:
        values, marks = [*values, max(values)], [*marks, MARKS[1]]
    entry = [x * draw(st.sampled_from([0, 0.5])) for x in values] if draw(st.integers(0, 4)) == 4 else None
    return sample_of(values, marks, [draw(st.sampled_from([1, 1, 1, 3, 10**6])) for _ in values], entry)


@st.composite
def fits(draw, name):
    """With every parameter free, or one of them known."""
    sample, known = draw(samples(name)), known_of(name)
    if len(FAMILIES[name].parameters) > 1 and not known and draw(st.integers(0, 3)) == 3:
        known = {draw(st.sampled_from(list(FAMILIES[name].parameters))): draw(st.one_of(st.floats(0.1, 5), ANY_SIZE))}
    note(f"{list(map(sample.cell, range(len(sample.low))))}, {sample.counts}, {sample.entry}, {known}")
    return lambda: ut.infer(sample, name, known=known, n_draws=499)


def rises(*chain):
    chain = np.array(chain)
    return ((chain[:-1] <= chain[1:]) | np.isclose(chain[:-1], chain[1:], 1e-8, 0)).all()


def holds_where_answered(check, examples, least):
    """Run a property on drawn cases. A refusal passes, but this share of the cases must be answered."""
    answered = []

    @settings(seeded, max_examples=examples * EFFORT)
    @given(st.data())
    def run(data):
        answered.append(False)
        with contextlib.suppress(ut.DataError):
            check(data)
            answered[-1] = True

    run()
    assert np.mean(answered) >= least


@pytest.mark.parametrize("name", FAMILIES)
def test_every_quantity_has_nested_limits_in_its_range_or_is_refused(name):
    bounded = []

    def check(data):
        fit = data.draw(fits(name))()
        t = data.draw(st.sampled_from([float(np.median(fit.sample.high)), data.draw(ANY_SIZE)]))
        quantity = quantity_named(
            fit, data.draw(st.sampled_from([*FAMILIES[name].parameters, *QUANTITIES])).format(t=t)
        )
        inner, outer, (least, most) = quantity.interval(0.6), quantity.interval(0.9), quantity.range
        assert rises(least, outer.low, inner.low, inner.estimate, inner.high, outer.high, most)
        assert inner.mc_error >= 0
        bounded.append(least < inner.low < inner.high < most)

    holds_where_answered(check, 30, 0.15)
    assert any(bounded)


@pytest.mark.parametrize("name", FAMILIES)
def test_bands_regions_and_arithmetic_answer_sanely_or_are_refused(name):
    def check(data):
        infer, t = data.draw(fits(name)), data.draw(ANY_SIZE)
        claim = data.draw(st.sampled_from([*CLAIMS, "region"]))
        if claim == "region":
            assert all(rises(side["low"], side["high"]) for side in infer().region(level=0.8).to_records())
        else:
            result = CLAIMS[claim](infer(), t)
            assert rises(result.low, result.high)
            assert np.all(result.mc_error >= 0)

    # The first examples are too small for three parameters.
    holds_where_answered(check, 40 if name == "weibull3" else 25, 0.15)


@pytest.mark.parametrize("name", FAMILIES)
@settings(seeded, max_examples=5 * EFFORT)
@given(values=ORDINARY)
def test_an_ordinary_sample_is_never_refused_and_bounds_its_median(name, values):
    values = [x % (2 if name == "bernoulli" else 7) for x in values] if FAMILIES[name].law.discrete else values
    low, high = ut.infer(values, name, known=known_of(name), n_draws=499).dist.median().interval(0.6)
    assert -np.inf < low <= high < np.inf


@pytest.mark.parametrize("name", FAMILIES)
@settings(seeded, max_examples=5 * EFFORT)
@given(values=ORDINARY, marks=st.lists(st.sampled_from(MARKS[:1] * 3 + MARKS), min_size=10), data=st.data())
def test_order_units_and_counts_change_nothing_else(name, values, marks, data):
    family, unit = FAMILIES[name], 10.0 ** data.draw(st.integers(-90, 90))
    if family.law.discrete:
        values, marks, unit = [x % (2 if name == "bernoulli" else 7) for x in values], MARKS[:1] * 10, 1
    if not family.parameters:
        marks = [mark if mark in MARKS[:2] else MARKS[0] for mark in marks]
    counts = [data.draw(st.integers(1, 3)) for _ in values]
    order = data.draw(st.permutations(np.repeat(range(len(values)), counts)))
    text = data.draw(st.sampled_from(["B10", "median", "std" if family.parameters else "next"]))

    def interval(sample):
        return quantity_named(ut.infer(sample, name, known=known_of(name), n_draws=1999), text).interval(0.8)

    try:
        counted = interval(sample_of(values, marks, counts))
    except ut.DataError:
        reject()
    if counted.estimate == np.inf:  # the lower limit is then the first finite value that a search meets
        reject()
    other = interval(sample_of([values[i] * unit for i in order], [marks[i] for i in order]))
    assert np.array([*other]) / unit == pytest.approx([*counted], rel=2e-3, abs=1e-3 + 6 * counted.mc_error)


@pytest.mark.parametrize("family", REGRESSION_FAMILIES)
def test_every_regression_answers_sanely_or_refuses(family):
    def check(data):
        sample, unit = data.draw(samples(family)), data.draw(ANY_SIZE)
        x = unit * np.array([data.draw(st.integers(-3, 3)) for _ in sample.low])
        text = data.draw(st.sampled_from(["x", "tolerance:0.9", *QUANTITIES])).format(t=data.draw(ANY_SIZE))
        trials = {"trials": max(sample.low.max(), 1)} if family in ("bernoulli", "binomial") else {}
        fit = ut.regress("y ~ x", {"x": x}, y=sample, family=family, n_draws=499, **trials)
        assert rises(*Query(text, 0.8, at={"x": unit}).interval(fit))

    holds_where_answered(check, 15, 0.15)


def test_any_text_is_a_cell_or_refused():
    def check(data):
        sample = ut.Sample.parse([data.draw(TEXTS)])
        assert np.isfinite([sample.low, sample.high]).any()
        assert sample.low <= sample.high

    holds_where_answered(check, 300, 0.1)


def test_any_text_is_a_quantity_or_refused():
    def check(data):
        query = data.draw(st.sampled_from(["", "sf:", "quantile:", "return:", "tolerance:", "B"])) + data.draw(TEXTS)
        low, high = Query(query, 0.9).interval(ut.infer([1, 2], "exponential"))
        assert low <= high

    holds_where_answered(check, 1000, 0.03)


@pytest.mark.parametrize("name", FAMILIES)
def test_no_family_changes_its_inputs(name):
    values = drawn(name if name in PARAMETRIC else "weibull", 9)
    values = np.roll(values, -values.argmin())  # a threshold refuses ties at the least value
    counts, points = np.arange(1.0, 10.0), values[:3].copy()
    for array in (values, counts, points):
        array.flags.writeable = False
    fit = ut.infer(ut.Sample(values, counts=counts), name, known=known_of(name), n_draws=499)
    before = fit.sample.low.tolist(), fit.sample.counts.tolist()
    fit.table(level=0.8), fit.dist.sf(points).band(0.8), fit.predict().interval(0.8)
    assert (fit.sample.low.tolist(), fit.sample.counts.tolist()) == before == (values.tolist(), counts.tolist())


def test_inputs_are_not_changed_and_later_changes_do_not_reach_the_fit():
    values, mask, known = GAUSSIAN.copy(), GAUSSIAN > 6.2, {"shape": 2}
    fit = ut.infer(ut.Sample(values, mask), "gamma", known=known)
    before = repr(fit)
    assert (values.tolist(), mask.tolist(), known) == (GAUSSIAN.tolist(), (GAUSSIAN > 6.2).tolist(), {"shape": 2})
    values[:], mask[:], known["shape"] = 1, False, 5
    assert repr(pickle.loads(pickle.dumps(fit))) == before


@pytest.mark.parametrize(
    ("data", "model"), [(CENSORED, "weibull"), (GAUSSIAN, PARETO), *((drawn(name, 12), name) for name in PARAMETRIC)]
)
def test_results_survive_pickling(data, model):
    fit = ut.infer(data, model, known=known_of(model), rng=None, n_draws=999)
    median, curve = fit.dist.median(), fit.dist.sf([2, 20])
    derived = fit.derive(lambda **theta: sum(theta.values()))
    for result in (
        fit,
        median,
        derived,
        median / ut.infer([1, 3], "exponential")["rate"],
        curve.band(0.8),
        fit.region(level=0.8),
    ):
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert limits(pickle.loads(pickle.dumps(median)) - median).tolist() == [0, 0]


def test_an_answer_does_not_depend_on_what_was_asked_before():
    first, second = (ut.infer(CENSORED, "weibull") for _ in range(2))
    second.region(), second.dist.mean().interval(0.99), second.tolerance()
    assert limits(first.predict()).tolist() == limits(second.predict()).tolist()
    assert limits(first.predict()).tolist() != limits(ut.infer(CENSORED, "weibull", rng=None).predict()).tolist()

"""Samples and true parameters that several test files share."""

import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy import stats

import untwist as ut
from untwist.families import FAMILIES, resolve

ROOT = Path(__file__).parent.parent
GAUSSIAN = np.array([7.14, 6.3, 3.9, 6.46, 0.2, 2.94, 4.14, 4.69, 6.02, 1.58])
CENSORED = ut.Sample.parse(["9", "13", ">13", "18", "12", "23", "31", "34", ">45", "48", ">161"])
PARAMETRIC = [name for name, family in FAMILIES.items() if family.parameters]
CONTINUOUS = [name for name in PARAMETRIC if not FAMILIES[name].law.discrete]
PARETO = ut.Mechanism(
    parameters={"a": (0, np.inf), "k": (0, np.inf)},
    noise="uniform",
    explain=lambda u, a, k: k * u ** (-1 / a),
    statistics=lambda x: (np.log(x).sum(-1), x.min(-1)),
)


def known_of(name):
    return {"binomial": {"trials": 6}, "negativebinomial": {"dispersion": 0.5}}.get(name)


def truth_of(name):
    """Ordinary values for any family, from the ranges alone, so that a new family needs no entry here."""
    model = resolve(name, known_of(name))
    return {
        key: float(model.parameters[key].from_unconstrained(-0.4 + 0.35 * place))
        for place, key in enumerate(model.free)
    }


def draw(name, n, seed=0):
    model = resolve(name, known_of(name))
    return model.explain(np.random.default_rng(seed).random((1, n)), model.columns(truth_of(name)))[0]


def binomial_range(rate, count):
    """Where a simulated rate lies, but for a chance of 1 in 5,000 on each side."""
    return stats.binom.ppf(2e-4, count, rate) / count, stats.binom.isf(2e-4, count, rate) / count


def keeps_promise(record, count, rate=0.025):
    low, high = binomial_range(rate, count)
    floor = 0 if record["guarantee"] == "conservative" else low
    answered = record["failures"] <= 0.1 * count and np.isfinite(record["width"])  # infinite limits never miss
    return answered and all(floor <= record[key] <= high for key in ("above", "below"))


def limits(quantity, *args, **options):
    return np.array([*quantity.interval(*args, **options)])


@contextmanager
def workbench(*arguments, **options):
    """The process of `untwist app`, and the address that it prints."""
    command = [sys.executable, "-m", "untwist", "app", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process, re.search(r"http\S+", process.stdout.readline())[0]
        finally:
            process.terminate()

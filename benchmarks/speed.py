"""Time untwist against its peers, write the tables of docs/speed.md, and fail if a target is missed.

Each pair runs in turn on fresh samples, and the figure is the median.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import NamedTuple

import mechanisms
import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
import surpyval
from lifelines import WeibullAFTFitter
from pages import markdown, replace_section
from scipy import optimize, stats

import untwist as ut
from untwist.cli import main as command_line

RNG = np.random.default_rng(2026)
EXAMPLES = Path(__file__).parent.parent / "examples"
SMALL_FILE = EXAMPLES / "data" / "air_conditioning.csv"
TIMES = np.linspace(5, 60, 20)


def seconds(job, *data):
    start = time.perf_counter()
    job(*data)
    return time.perf_counter() - start


def megabytes(job, *data):
    tracemalloc.start()
    job(*data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def weibull(x):
    fit = ut.infer(x, "weibull")
    return fit["shape"].interval(), fit.dist.quantile(0.1).interval()


def weibull_peer(x):
    model = surpyval.Weibull.fit(x, how="MPP")
    return model.param_cb("beta", method="pivotal"), model.quantile_cb(0.1, method="pivotal")


def censored(x):
    fit = ut.infer(ut.Sample(np.minimum(x, 50), x > 50), "weibull")
    return fit["shape"].interval(), fit.dist.hazard(TIMES).band()


def censored_peer(x):
    model = surpyval.Weibull.fit(np.minimum(x, 50), (x > 50).astype(int))
    return model.param_cb("beta", method="lr"), model.cb(TIMES, on="hf", method="lr")


def by_clock(x):
    return ut.Sample(np.minimum(x, 41.6).ravel(), x.ravel() > 41.6)  # at the median


def point_fit(x):
    return surpyval.Weibull.fit(np.minimum(x[0], 41.6), (x[0] > 41.6).astype(int))


def audited(x):
    return ut.infer(by_clock(x[0]), "weibull", rng=None).audit("B10", replications=len(x), rivals=False, rng=None)


def grouped(x):
    fits = ut.infer(by_clock(x), "weibull", by=np.arange(len(x)).repeat(x.shape[1]))
    return fits["shape"].interval(), fits.dist.quantile(0.1).interval()


def survival(points):
    return lambda x: ut.infer(by_clock(x), "weibull").dist.sf(np.linspace(20, 60, points)).interval()


def separable(points):
    return repr(ut.classify(points, points.sum(axis=1) > 0))


def gamma(x):
    fit = ut.infer(x, "gamma")
    return fit["shape"].interval(), fit.dist.mean().interval()


def gamma_peer(x):
    model = surpyval.Gamma.fit_bayes(x)
    return model.param_cri("alpha"), model.mean_cri()


def gev(x):
    return ut.infer(x, "gev", n_draws=999).dist.return_level(100).interval()


def gev_peer(x):
    def level(sample):
        return stats.genextreme.isf(0.01, *stats.genextreme.fit(sample))

    return stats.bootstrap((x,), level, n_resamples=999, method="percentile", vectorized=False, rng=0)


def moments(x):
    centred = x - x.mean(-1, keepdims=True)
    square = centred * centred
    variance = square.mean(-1)
    return x.mean(-1), np.log(variance), (square * centred).mean(-1) / variance**1.5


def shifted_lognormal(z, loc, scale, skew):
    return loc + scale * np.expm1(skew * z) / skew


OWN = ut.Mechanism(
    {"loc": (-np.inf, np.inf), "scale": (0, np.inf), "skew": (-np.inf, np.inf)}, "normal", shifted_lognormal, moments
)


def own(x, n_draws=9999, executor=None):
    return ut.infer(x, OWN, n_draws=n_draws, executor=executor)["skew"].draws


def own_peer(x):
    observed = np.array(moments(x))

    def residuals(point, z):
        return np.array(moments(shifted_lognormal(z, point[0], np.exp(point[1]), point[2]))) - observed

    start = [x.mean(), np.log(x.std()), observed[2] / 3]
    return [optimize.root(residuals, start, args=(z,)).x for z in RNG.normal(size=(9999, len(x)))]


def on_threads(count):
    def job(x):
        with ThreadPoolExecutor(count) as executor:
            return own(x, executor=executor)

    return job


def life_table(n):
    x = RNG.uniform(0, 2, n)
    life = np.exp(4 - 0.7 * x) * RNG.weibull(2, n)
    return pd.DataFrame({"time": np.minimum(life, 32), "event": life <= 32, "x": x})


def life(table):
    fit = ut.regress("time ~ x", table, family="weibull", right_censored=~table["event"])
    return fit["x"].interval(), fit.at(x=0).quantile(0.1).interval()


def life_peer(table):
    return WeibullAFTFitter().fit(table, "time", "event").confidence_intervals_


def process(*arguments):
    return lambda _: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def lives(*n):
    return lambda: 50 * RNG.weibull(2, n)


def skewed_sample(n):
    return lambda: shifted_lognormal(RNG.normal(size=n), 3, 2, 0.3)


class Pair(NamedTuple):
    job: str
    peer: str
    least: float  # how many times as fast the job must be
    ours: Callable
    theirs: Callable
    fresh: Callable  # data for both
    turns: int
    repeats: int = 1  # how many times one call of ours does the job


def trial(n, covariates):
    table = pd.DataFrame(RNG.normal(size=(n, covariates)), columns=[f"x{i}" for i in range(covariates)])
    return f"y ~ {' + '.join(table)}", table.assign(y=1.0 * (RNG.logistic(size=n) < table["x0"] / 2))


def logistic(names):
    return lambda data: ut.regress(*data, family="bernoulli").table(names)


def logistic_peer(data):
    return smf.glm(*data, family=sm.families.Binomial()).fit()


def in_batches(count, size):
    batch = np.arange(count).repeat(size)
    return pd.DataFrame({"y": RNG.normal(size=count)[batch] + RNG.normal(size=len(batch)), "batch": batch})


def one_way(table):
    fit = ut.infer(table["y"], "normal", batch=table["batch"])
    return fit["mu"].interval(), fit.share("batch").interval()


def fleet():
    """A million units that were sold over 36 months, with the failures counted by month."""
    months = np.arange(1, 37)
    failed = [
        RNG.multinomial(27_778, [*np.diff(1 - np.exp(-((np.arange(age + 1) / 400) ** 1.5))), 0]) for age in months
    ]
    by_month = sum(np.pad(each[:-1], (0, 37 - len(each))) for each in failed)
    counts = [*by_month, *(each[-1] for each in failed)]
    return ut.Sample.between([*(months - 1), *months], [*months, *np.full(36, np.inf)], counts=counts)


def within(limit, job, ours, fresh):
    return Pair(job, f"{limit} seconds", 1, ours, lambda _: time.sleep(limit), fresh, 3)


def in_point_fits(count, job, ours, fresh, turns=3):
    """A job that may cost so many of surpyval's fits."""
    return Pair(job, POINT_FIT, 1 / count, ours, lambda _: point_fit(lives(1, 20)()), fresh, turns)


def quantile_of_groups(family, p):
    return lambda x: ut.infer(x.ravel(), family, by=np.arange(len(x)).repeat(x.shape[1])).dist.quantile(p).interval()


def levels(law):
    return lambda: pd.DataFrame({"g": np.arange(450) // 5, "y": law(size=450)})


def reported(name):
    """A command with its report, against the same without."""

    def with_report(_):
        with tempfile.TemporaryDirectory() as folder:
            process(*command, "--report", str(Path(folder, "report.html")))(None)

    command = ["-m", "untwist", "run", str(EXAMPLES / "jobs" / name)]
    return Pair(f"A report on `{name}`", "the same with none", 1 / 4, with_report, process(*command), tuple, 3)


POINT_FIT = "one surpyval point fit"
PAIRS = [
    *(reported(path.name) for path in sorted((EXAMPLES / "jobs").glob("*.json"))),
    in_point_fits(
        40, "`fit.audit()` of a censored B10", lambda x: ut.infer(by_clock(x), "weibull").audit("B10"), lives(20)
    ),
    in_point_fits(
        120, "Audit of a censored prediction", lambda x: ut.infer(by_clock(x), "weibull").audit("next"), lives(20)
    ),
    in_point_fits(
        120,
        "Audit of a GEV level, n = 20",
        lambda x: ut.infer(x, "gev").audit("return:100"),
        lambda: RNG.gumbel(size=20),
    ),
    in_point_fits(
        120,
        "Audit of a quantile from six batches",
        lambda table: ut.infer(table["y"], "normal", batch=table["batch"]).audit("B10"),
        lambda: in_batches(6, 5),
    ),
    in_point_fits(
        120,
        "Audit of a meta-analysis of ten studies",
        lambda x: ut.meta(x, np.linspace(0.2, 0.8, 10)).audit("mu"),
        lambda: RNG.normal(size=10),
    ),
    *(
        in_point_fits(100, f"B10 of 2,000 groups of 10: {name}", quantile_of_groups(name, 0.1), lives(2000, 10), 1)
        for name in ("weibull", "gumbel", "lognormal", "gamma", "uniform")
    ),
    in_point_fits(
        400,
        "A quantile of 2,000 groups of 40: gev",
        quantile_of_groups("gev", 0.99),
        lambda: RNG.gumbel(size=(2000, 40)),
        1,
    ),
    *(
        Pair(
            f"Limits on all 90 levels of a factor: {family}",
            "one statsmodels `glm` fit",
            1 / 50,
            lambda table, family=family: ut.regress("y ~ C(g)", table, family=family).table(),
            lambda table: smf.glm("y ~ C(g)", table.round(), family=sm.families.Poisson()).fit(),
            levels(law),
            1,
        )
        for family, law in (("poisson", partial(RNG.poisson, 9)), ("weibull", lambda size: 9 * RNG.weibull(2, size)))
    ),
    Pair(
        "`weibull3` on 20,000 values",
        "the same on 20",
        1 / 10,
        lambda x: ut.infer(x, "weibull3").table(["B10"]),
        lambda x: ut.infer(x[:20], "weibull3").table(["B10"]),
        lambda: 10 + lives(20_000)(),
        3,
    ),
    Pair(
        "Audit of B10, stopped by the clock, n = 20: a replication of 2,000",
        POINT_FIT,
        500,
        audited,
        point_fit,
        lives(2000, 20),
        11,
        2000,
    ),
    Pair(
        "Shape and B10 limits, stopped by the clock, n = 20: a group of 2,000",
        POINT_FIT,
        20,
        grouped,
        point_fit,
        lives(2000, 20),
        11,
        2000,
    ),
    *(
        Pair(
            f"Weibull fit, shape and B10 limits, n = {n:,}",
            "surpyval, pivotal",
            2,
            weibull,
            weibull_peer,
            lives(n),
            21,
        )
        for n in (10, 100, 1000)
    ),
    Pair(
        "Weibull limits, n = 1,000,000",
        "one `weibull_min.fit`, no limits",
        3,
        weibull,
        lambda x: stats.weibull_min.fit(x, floc=0),
        lives(10**6),
        5,
    ),
    Pair(
        "Censored Weibull, shape limits and a 20-point hazard band, n = 20",
        "surpyval, likelihood ratio (pointwise)",
        10,
        censored,
        censored_peer,
        lives(20),
        7,
    ),
    Pair(
        "Censored Weibull, pointwise limits at 50 points, n = 20",
        "our limits at one point",
        1 / 4,
        survival(50),
        survival(1),
        lives(20),
        21,
    ),
    Pair(
        "Censored Weibull, `predict()`, n = 100,000",
        "our `table()`",
        1 / 10,
        lambda x: ut.infer(by_clock(x), "weibull").predict().interval(),
        lambda x: ut.infer(by_clock(x), "weibull").table(),
        lives(100_000),
        3,
    ),
    *(
        Pair(
            f"Gamma fit, shape and mean limits, n = 10, shape {k}",
            "surpyval, `fit_bayes`",
            least,
            gamma,
            gamma_peer,
            lambda k=k: RNG.gamma(k, size=10),
            21,
        )
        for k, least in ((2, 20), (1, 12))
    ),
    Pair(
        "GEV 100-year limits, n = 30, 999 draws",
        "`scipy.stats.bootstrap` round `genextreme.fit`",
        200,
        gev,
        gev_peer,
        lambda: stats.genextreme.rvs(-0.1, size=30, random_state=RNG),
        3,
    ),
    Pair(
        "A user's three-parameter mechanism, n = 40, 9,999 draws",
        "a loop over `scipy.optimize.root`",
        50,
        own,
        own_peer,
        skewed_sample(40),
        11,
    ),
    Pair(
        "The same at n = 1,000, on two threads", "one thread", 1.6, on_threads(2), on_threads(1), skewed_sample(1000), 7
    ),
    *(
        Pair(
            f"Weibull regression, slope and B10 limits, n = {n:,}",
            "lifelines, `WeibullAFTFitter`",
            least,
            life,
            life_peer,
            lambda n=n: life_table(n),
            5,
        )
        for n, least in ((24, 1), (10_000, 1), (100_000, 3))
    ),
    Pair(
        "Logistic regression, limits on one of three slopes, n = 30",
        "one statsmodels `glm` fit",
        1 / 3,
        logistic("x0"),
        logistic_peer,
        lambda: trial(30, 3),
        41,
    ),
    Pair(
        "Logistic regression, limits on all of 20 slopes, n = 100,000",
        "one statsmodels `glm` fit",
        1 / 5,
        logistic(None),
        logistic_peer,
        lambda: trial(100_000, 20),
        3,
    ),
    Pair(
        "Six batches of 5, limits on the mean and the share",
        "one statsmodels `MixedLM` fit",
        3,
        one_way,
        lambda table: smf.mixedlm("y ~ 1", table, groups=table["batch"]).fit(),
        lambda: in_batches(6, 5),
        41,
    ),
    within(5, "The same for 1,000 batches of 100", one_way, lambda: in_batches(1000, 100)),
    within(
        2,
        "A forecast of 12 months, for a million units of 36 ages",
        lambda sample: ut.infer(sample, "weibull").forecast(np.arange(1, 13)).interval(),
        fleet,
    ),
    within(
        10,
        "A precision plan for a Weibull B10, stopped by the clock",
        lambda rng: ut.plan.precision(
            "weibull", truth={"shape": 2, "scale": 900}, quantity="B10", ratio=2, stop_at_time=500, rng=rng
        ),
        lambda: RNG,
    ),
    within(
        5,
        "Printing a classifier with 30 features and 100 separable labels",
        separable,
        lambda: RNG.normal(size=(100, 30)),
    ),
    Pair(
        "`untwist infer` on 12 values, from a cold start",
        '`python -c "import scipy.stats"`',
        1,
        process("-m", "untwist", "infer", str(SMALL_FILE), "--model", "weibull"),
        process("-c", "import scipy.stats"),
        lambda: None,
        11,
    ),
]


def compare(wanted):
    rows, missed = [], 0
    for job, peer, least, ours, theirs, fresh, turns, repeats in (pair for pair in PAIRS if wanted in pair.job):
        ours(fresh())  # imports and first calls aren't the job
        times = np.array([[seconds(ours, data), seconds(theirs, data)] for data in (fresh() for _ in range(turns))])
        times[:, 0] /= repeats
        ratio = np.median(times[:, 1] / times[:, 0])
        missed += ratio < least
        shown = [f"{1000 * each:,.{int(each < 0.1) + 2 * int(each < 0.001)}f}" for each in np.median(times, axis=0)]
        rows.append(
            [
                job,
                shown[0],
                peer,
                shown[1],
                f"**{ratio:.{int(ratio < 100) + int(ratio < 1) + 2 * int(ratio < 0.1)}f}**"
                + " (missed)" * bool(ratio < least),
                f"{least:.3g}",
            ]
        )
        print(*rows[-1], sep=" | ", flush=True)
    return markdown(["Job", "ms", "Against", "ms", "Times as fast", "Target"], rows), missed


def groups(count):
    table = pd.DataFrame({"group": np.repeat([f"g{i}" for i in range(count)], 10), "hours": lives(10 * count)()})
    with tempfile.TemporaryDirectory() as folder, open(os.devnull, "w") as sink, redirect_stdout(sink):
        table.to_csv(f"{folder}/groups.csv", index=False)
        assert command_line(["infer", f"{folder}/groups.csv", "--model", "weibull", "--by", "group"]) == 0


def band(points):
    return ut.infer(lives(20)(), "weibull").dist.hazard(np.linspace(5, 60, points)).band()


# What grows, its usual size, the job, and the most memory that it may take at ten times that size.
GROWTH = [
    ("Rows of a Weibull sample", 100_000, lambda n: weibull(lives(n)()), 300),
    ("Rows of a censored Weibull sample, with a band", 10_000, lambda n: censored(lives(n)()), np.inf),
    ("Rows of a Weibull regression", 10_000, lambda n: life(life_table(n)), np.inf),
    ("Draws of a user's mechanism (24 MB are the result)", 100_000, lambda n: own(skewed_sample(40)(), n), 224),
    ("Values in each of 1,000 batches", 10, lambda n: one_way(in_batches(1000, n)), 500),
    ("Points of a band", 1000, band, np.inf),
    ("Groups of 20, stopped by the clock", 10_000, lambda n: grouped(lives(n, 20)()), 1000),
    ("Groups on the command line", 20, groups, np.inf),
]


def growth():
    rows, missed = [], 0
    for name, size, job, most in GROWTH:
        times = [min(seconds(job, n) for _ in range(2)) for n in (size, 10 * size)]
        memory = [megabytes(job, n) for n in (size, 10 * size)]
        held = times[1] < 13 * times[0] and memory[1] < min(13 * memory[0], most)
        missed += not held
        cells = [
            f"{size:,} → {10 * size:,}",
            "{:.3f} → {:.3f}".format(*times),
            "{:.0f} → {:.0f}".format(*memory) + " (missed)" * (not held),
        ]
        rows.append([name, *cells])
        print(*rows[-1], sep=" | ", flush=True)
    return markdown(["What grows", "Size", "Seconds", "Peak MB"], rows), missed


def evaluations(k, low, seed):
    """For each draw of a + b·z·(1 + z²)^k, the samples that were simulated, pilots and all."""
    rows = []

    def explain(z, a, b, k):
        rows.append(len(z))
        return a + b * z * (1 + z**2) ** k

    def statistics(x):
        return x.mean(-1), np.abs(x - x.mean(-1, keepdims=True)).mean(-1), x.std(-1)

    model = ut.Mechanism(
        {"a": mechanisms.REAL, "b": mechanisms.POSITIVE, "k": (low, np.inf)}, "normal", explain, statistics
    )
    draws = ut.infer(explain(np.random.default_rng(seed).normal(size=40), 3, 1, k), model)["k"].draws
    return sum(rows) / len(draws)


def own_models():
    """The median and the worst of 20 samples."""

    def answer(model, n, name, truth, seed):
        x = model.simulate(np.random.default_rng(seed), model.columns(truth), (1, n))[0]
        return seconds(lambda: ut.infer(x, model)[name].interval())

    jobs = {
        f"Seconds for {name} of: {model.name}": partial(answer, model, n, name, truth)
        for model, n, name, truth in (
            (mechanisms.SERIES, 30, "mu", {"mu": 0, "sigma": 1, "phi": 0.5}),
            (mechanisms.EPIDEMIC, 25, "r0", {"r0": 3}),
            (mechanisms.G_AND_K, 100, "g", {"a": 3, "b": 1, "k": 0.2, "g": 1}),
            (mechanisms.MIXTURE, 100, "weight", {"mu": 0, "gap": 3, "weight": 0.3}),
        )
    }
    for k, low in product((0.2, 0.5), (-np.inf, 0)):
        jobs[f"Evaluations a draw of a + b·z·(1 + z²)^k, at k = {k}{', k > 0' * (low == 0)}"] = partial(
            evaluations, k, low
        )
    rows, missed = [], 0
    for words, job in jobs.items():
        found = list(map(job, range(20)))
        missed += (late := bool(np.median(found) > 5))
        rows.append([words, f"{np.median(found):.1f}" + " (missed)" * late, f"{max(found):.1f}"])
        print(*rows[-1], sep=" | ", flush=True)
    return markdown(["Job", "Median", "Worst"], rows), missed


def machine():
    info = Path("/proc/cpuinfo")
    names = (
        [line.partition(":")[2].strip() for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    versions = ", ".join(
        f"{name} {version(name)}" for name in ("numpy", "scipy", "surpyval", "lifelines", "statsmodels")
    )
    return (
        f"Measured on {os.cpu_count()} cores ({names[0] if names else platform.processor()}), with Python "
        f"{platform.python_version()}, {versions}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "only", nargs="?", default="", help="run the jobs whose name holds this text, and write nothing"
    )
    wanted = parser.parse_args().only
    warnings.simplefilter("ignore")  # the peers warn of small samples
    table, missed = compare(wanted)
    if not wanted:
        replace_section("speed.md", "peers", f"{machine()}\n\n{table}")
        for name, section in (("growth", growth), ("own", own_models)):
            table, failed = section()
            replace_section("speed.md", name, table)
            missed += failed
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())

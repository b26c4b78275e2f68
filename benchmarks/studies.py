"""The designs whose coverage is measured, and what each must achieve."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import mechanisms
import numpy as np
import peers
from scipy import stats

import untwist as ut
from untwist.families import resolve

TRUTHS = {
    "normal": {"mu": 10, "sigma": 2},
    "lognormal": {"mu": 1, "sigma": 1},
    "exponential": {"rate": 0.5},
    "weibull": {"shape": 1.5, "scale": 10},
    "gamma": {"shape": 2, "scale": 3},
    "loglogistic": {"shape": 2, "scale": 10},
    "logistic": {"loc": 5, "scale": 2},
    "gumbel": {"loc": 5, "scale": 2},
    "gev": {"loc": 0, "scale": 1, "shape": 0.1},
    "gpd": {"shape": 0.1, "scale": 1},
    "pareto": {"shape": 3, "scale": 1},
    "uniform": {"low": 1, "high": 4},
    "bernoulli": {"p": 0.3},
    "binomial": {"p": 0.15},
    "poisson": {"rate": 1.7},
    "geometric": {"p": 0.3},
}
KNOWN = {"binomial": {"trials": 8}}
CLOSE, NEAR = (0.02, 0.03), (0.015, 0.035)
SCIPY = (0, 0.045)  # four standard errors of 1,000 replications
CHEAP = 20_000  # replications, where they are analysed together


@dataclass(frozen=True)
class Study:
    """`run` takes the options of an audit. Results that are only approximate must miss at a rate within `target`."""

    model: str
    design: str
    run: Callable
    target: tuple[float, float] = (0, 0.035)
    replications: int = 4000
    level: float = 0.95
    rivals: tuple[str, ...] = ()
    peers: Callable | None = None  # other methods: from an executor to their miss rates, by method and quantity
    may_be_open: bool | str = False  # theory says that most of its intervals are infinite, or those of one quantity


def simulated(model, design, n, quantities, *, truth=None, label=None, audit=None, **options):
    run = partial(ut.audit, model, truth=truth or TRUTHS[model], n=n, quantities=quantities, **(audit or {}))
    return Study(label or model, f"n = {n}{', ' * bool(design)}{design}", run, **options)


def true_quantile(model, p):
    mechanism = resolve(model)
    return mechanism.quantile(p, mechanism.columns(TRUTHS[model])).item()


def spread(model):
    return "sigma" if model == "lognormal" else "shape"


def by_clock(model, share):
    return f"stopped by the clock, {20 * share:g} failures expected", 20, {"stop_at_time": true_quantile(model, share)}


AT_RANDOM = "40% censored at random", 15, {"censored_share": 0.4}
NON_DETECTS = "30% non-detects", 15, {"detection_limit": true_quantile("lognormal", 0.3)}
STEPS = (0.5, 1, 2)


def rounded_to(model, step, n):
    family = resolve(model)
    return f"rounded to {step:g} SD", n, {"resolution": step * family.std(family.columns(TRUTHS[model])).item()}


def complete():
    for model, truth in TRUTHS.items():
        names = ["shape"] if model in ("gamma", "gev", "gpd") else list(truth)
        names += ["B10"] * (model in ("normal", "lognormal", "weibull", "loglogistic", "pareto"))
        for n in (5, 10, 30):
            yield simulated(model, "", n, names, audit={"known": KNOWN.get(model)}, rivals=("Wald", "BCa"))


def censored():
    for model in ("weibull", "lognormal", "loglogistic"):
        yield simulated(
            model, "stopped at failure 5", 20, [*TRUTHS[model], "B10"], audit={"stop_at_failure": 5}, rivals=("Wald",)
        )
    options = {"target": NEAR, "replications": CHEAP, "rivals": ("Wald",)}
    for model in ("weibull", "lognormal", "loglogistic", "gamma"):
        for words, n, audit in (by_clock(model, 0.25), by_clock(model, 0.5), AT_RANDOM):
            yield simulated(model, words, n, [spread(model), "B10"], audit=audit, **options)
    words, n, audit = NON_DETECTS
    yield simulated("lognormal", words, n, ["sigma", "quantile:0.95"], audit=audit, **options)
    for words, n, audit in (by_clock("exponential", 0.1), AT_RANDOM):
        yield simulated("exponential", words, n, ["rate"], audit=audit, rivals=("Wald",))


def extremes():
    for n in (20, 30):
        for shape in (-0.2, 0.1, 0.3):
            truth = {"loc": 0, "scale": 1, "shape": shape}
            yield simulated(
                "gev",
                f"shape {shape}",
                n,
                ["return:100"],
                truth=truth,
                target=CLOSE,
                replications=10_000,
                rivals=("Wald",),
            )


def derived():
    options = {"target": CLOSE, "replications": 10_000, "rivals": ("Wald", "percentiles")}
    weibull = {"mean": "mean", "hazard at the median": f"hazard:{true_quantile('weibull', 0.5)}"}
    for n in (5, 10):
        yield simulated("lognormal", "", n, {"mean": "mean", "variance": lambda fit: fit.dist.std() ** 2}, **options)
    options["replications"] = CHEAP
    yield simulated("weibull", "", 10, weibull, **options)
    for n in (5, 10):
        yield simulated("gamma", "", n, ["mean", "quantile:0.9"], **options)
    words, n, audit = AT_RANDOM
    yield simulated("weibull", words, n, weibull, audit=audit, **options | {"target": NEAR})


def labels():
    """What is called exact or conservative, and stands in no other table."""
    study = partial(simulated, replications=2000)
    pairs = [model for model, truth in TRUTHS.items() if len(truth) == 2 and model not in ("gamma", "gpd")]
    for model in pairs:
        moments = ["mean", "std"] * (not resolve(model).logged)
        claims = {name: name for name in [*TRUTHS[model], *moments, "quantile:0.9", "next", "tolerance:0.9", "region"]}
        claims["sf"] = f"sf:{true_quantile(model, 0.3)}"
        yield study(model, "stopped at failure 4", 8, claims, audit={"stop_at_failure": 4})
    for model in (*pairs, "gamma"):
        for name, value in TRUTHS[model].items():
            free = [other for other in TRUTHS[model] if other != name]
            yield study(model, f"{name} known", 4, [*free, "quantile:0.9"], audit={"known": {name: value}})
    for model in ("gev", "gpd"):
        yield study(model, "shape known", 6, ["scale", "quantile:0.9", "next"], audit={"known": {"shape": 0.1}})
    yield study("weibull", "by the bootstrap", 5, ["shape", "B10", "next"], audit={"method": "bootstrap"})
    yield study("gamma", "by the bootstrap", 5, ["shape"], audit={"method": "bootstrap"})
    yield study("exponential", "stopped at failure 2", 8, ["mean", "hazard:1", "next"], audit={"stop_at_failure": 2})
    for model in ("binomial", "poisson", "geometric"):
        yield study(model, "", 5, ["mean", "quantile:0.9", "sf:1", "next"], audit={"known": KNOWN.get(model)})
    claims = {"median": "median", "sf": f"sf:{true_quantile('weibull', 0.3)}", "next": "next"}
    yield study("weibull", "", 40, claims, label="nonparametric", audit={"analyse_as": "nonparametric"})
    withdrawn = ut.Sample.parse(["2", "2+", "3", "5", "5+", "5+", "8", "8+"], design="failure-censored")
    for model in ("weibull", "pareto"):
        run = partial(ut.infer(withdrawn, model).audit, ["shape", "B10"], truth=TRUTHS[model])
        yield Study(model, "n = 8, withdrawn at three failures", run, replications=2000)
    line = ut.regress("y ~ x", {"y": [1, 3, 2, 5, 4], "x": [1, 2, 3, 4, 8]})
    claims = {"slope": "x", "sigma": "sigma", "region": "region", "B10": lambda fit: fit.at(x=9).quantile(0.1)}
    claims["band"] = lambda fit: fit.at(x=np.array([-1000, -10, *range(10), 1000])).mean()
    yield Study("normal regression", "n = 5", partial(line.audit, claims), replications=2000)
    for name, explain in (("a power of uniform noise", np.power), ("in steps", lambda u, a: np.floor(4 * u**a))):
        own = ut.Mechanism({"a": (0, np.inf)}, "uniform", lambda u, a, f=explain: f(u, a), lambda x: x.sum(-1))
        yield study(own, name, 5, ["a"], truth={"a": 1.5}, label="a user's mechanism")


def rounded():
    for model, name in (("normal", "sigma"), ("weibull", "shape")):
        for words, n, audit in (rounded_to(model, step, n) for step in STEPS for n in (30, 100)):
            yield simulated(model, words, n, [name, "B10"], audit=audit, target=(0, 0.035), replications=CHEAP)
    for mean, words in ((8, "on a mark"), (8.6, "0.3 SD from a mark")):
        truth, audit = {"mu": mean, "sigma": 2}, {"resolution": 4}
        yield simulated(
            "normal", f"rounded to 2 SD, mean {words}", 30, ["sigma", "mu"], truth=truth, audit=audit, target=(0, 0.035)
        )


def of_fits(label, design, build, samples, truths, target=(0, 0.04)):
    """A quantity of several fits, whose samples only set the designs."""
    quantity = build([ut.infer(*sample) for sample in samples]).named(label[1])
    cheap = len(samples) <= 3 and samples[0][1] != "poisson"
    return Study(label[0], design, partial(quantity.audit, truth=truths), target, CHEAP if cheap else 2000)


def several():
    lives, part = (np.arange(1.0, 11), "weibull"), {"shape": 2, "scale": 1}
    for count in (2, 5, 10):
        label, build = (
            (f"{count} Weibull parts in series", "reliability"),
            lambda fits: math.prod(fit.dist.sf(0.1) for fit in fits),
        )
        yield of_fits(label, "10 lives each", build, [lives] * count, [part] * count)
    label = "3 Weibull parts in parallel", "reliability"
    yield of_fits(
        label, "10 lives each", lambda fits: 1 - math.prod(fit.dist.cdf(0.7) for fit in fits), [lives] * 3, [part] * 3
    )
    label, samples = ("6 lognormals", "sum of the means"), [(lives[0], "lognormal")] * 6
    yield of_fits(
        label, "n = 10 each", lambda fits: sum(fit.dist.mean() for fit in fits), samples, [TRUTHS["lognormal"]] * 6
    )
    stopped = ut.Sample([*np.linspace(0.1, 0.7, 10), *[0.83] * 10], np.arange(20) >= 10), "weibull"
    label, truths = ("2 Weibulls", "ratio of B10 lives"), [part, {"shape": 1.2, "scale": 1.1}]
    yield of_fits(
        label,
        "n = 20 each, stopped by the clock at half",
        lambda fits: fits[0].dist.quantile(0.1) / fits[1].dist.quantile(0.1),
        [stopped] * 2,
        truths,
    )
    for ratio in (3, 1 / 3):
        samples, truths = [(lives[0][:n], "normal") for n in (4, 9)], [{"mu": 0, "sigma": ratio}, {"mu": 1, "sigma": 1}]
        design = f"n = 4 and 9, σ₁/σ₂ = {ratio:.2g}"
        yield of_fits(
            ("2 normals", "difference of means"),
            design,
            lambda fits: fits[0]["mu"] - fits[1]["mu"],
            samples,
            truths,
            NEAR,
        )
    counts = [([10], "poisson")] * 2
    yield of_fits(
        ("2 Poissons", "sum of squared rates"),
        "one count each",
        lambda fits: sum(fit["rate"] ** 2 for fit in fits),
        counts,
        [{"rate": 10}] * 2,
    )
    yield of_fits(
        ("2 Poissons", "ratio of rates"),
        "one count each",
        lambda fits: fits[0]["rate"] / fits[1]["rate"],
        counts,
        [{"rate": 10}] * 2,
    )


def own():
    def study(model, n, names, most, **truth):
        design = "{} = {}".format(*list(truth.items())[-1])
        run = partial(ut.audit, model, truth=truth, n=n, quantities=names)
        return Study(model.name, design, run, (0, most), replications=1000)

    for tau in (0.05, 0.3):
        yield study(mechanisms.STUDIES, 4, ["tau", "mu"], 0.035, mu=0, tau=tau)
    for share in (0.05, 0.5):
        yield study(mechanisms.BATCHES, 30, ["share"], 0.035, mu=0, sigma=1, share=share)
    yield study(mechanisms.SERIES, 30, ["phi", "mu"], 0.035, mu=0, sigma=1, phi=0.5)
    yield study(mechanisms.SERIES, 30, ["phi"], 0.035, mu=0, sigma=1, phi=0.9)
    yield study(mechanisms.EPIDEMIC, 25, ["r0"], 0.05, r0=3)
    yield study(mechanisms.G_AND_K, 100, ["g"], 0.05, a=3, b=1, k=0.2, g=1)
    yield study(mechanisms.MIXTURE, 100, ["weight"], 0.05, mu=0, gap=3, weight=0.3)
    yield study(mechanisms.THROW, 10, ["angle"], 0.035, angle=20)


def hard_cases():
    """They show how far the limits can be trusted there."""
    means = [f"m{i}" for i in range(10)]
    vector = ut.Mechanism(
        dict.fromkeys(means, (-np.inf, np.inf)),
        "normal",
        lambda z, **mu: z + np.hstack([mu[name] for name in means]),
        lambda x: x.T,
    )
    length = {"‖μ‖²": lambda fit: fit.derive(lambda **mu: sum(value**2 for value in mu.values()))}
    run = partial(ut.audit, vector, truth=dict.fromkeys(means, 1.0), n=10, quantities=length)
    yield Study("ten normal means", "one value each, every μ = 1", run, replications=1000, rivals=("percentiles",))
    cpk = {"Cpk": lambda fit: fit.derive(lambda mu, sigma: np.minimum(16 - mu, mu - 4) / (3 * sigma))}
    yield simulated("normal", "centred between its limits", 10, cpk, replications=1000, rivals=("percentiles",))
    yield simulated("pareto", "", 10, ["mean"], replications=2000)
    rare = {"stop_at_time": true_quantile("weibull", 0.05)}
    yield simulated(
        "weibull", "stopped by the clock, 5 failures expected", 100, ["shape", "B10"], audit=rare, replications=CHEAP
    )
    for model, names, (words, n, audit) in (
        ("pareto", ["shape", "median"], AT_RANDOM),
        ("uniform", ["high", "median"], AT_RANDOM),
        ("gpd", ["shape", "return:100"], AT_RANDOM),
        ("gev", ["shape", "return:100"], by_clock("gev", 0.85)),
        ("gev", ["shape", "return:100"], ("30% non-detects", 20, {"detection_limit": true_quantile("gev", 0.3)})),
    ):
        yield simulated(model, words, n, names, audit=audit, replications=2000)
    ages = np.linspace(0, 8, 15)
    late = ut.infer(ut.Sample(ages + np.resize([2, 9, 5, 1], 15), entry=ages), "weibull")
    run = partial(late.audit, ["shape", "B10"], truth=TRUTHS["weibull"])
    yield Study("weibull", "n = 15, entered at ages up to the median", run, replications=CHEAP)
    rng = np.random.default_rng(0)
    table = {f"x{i}": rng.normal(size=20) for i in range(8)}
    crowded = ut.regress(" + ".join(table), table, y=rng.weibull(2, 20), family="weibull")
    run = partial(crowded.audit, {"shape": "shape", "a slope": "x0"})
    yield Study("Weibull regression", "n = 20, 8 covariates", run, replications=1000)
    lives, table = np.minimum(rng.weibull(2, 20), 0.96), dict(list(table.items())[:4])
    crowded = ut.regress(" + ".join(table), table, y=lives, family="weibull", right_censored=lives == 0.96)
    run = partial(crowded.audit, {"shape": "shape", "a slope": "x0"})
    yield Study("Weibull regression", f"n = 20, 4 covariates, {(lives < 0.96).sum()} failures", run, replications=1000)


def whole():
    options = {"level": 0.9, "target": (0.05, 0.12)}
    claims = ["region", "band:hazard", "next", "tolerance:0.9"]
    yield simulated("weibull", "", 10, claims, **options)
    yield simulated("normal", "", 10, ["region", "band:quantile", "next", "tolerance:0.9"], **options)
    yield simulated("gamma", "", 10, ["band:sf", "next"], **options)
    for n in (20, 30):
        yield simulated("gev", "", n, ["region", "band:quantile", "next", "tolerance:0.9"], **options)
    yield simulated("weibull", "stopped at failure 5", 20, claims, audit={"stop_at_failure": 5}, **options)
    for model, (words, n, audit) in (
        ("weibull", by_clock("weibull", 0.25)),
        ("weibull", AT_RANDOM),
        ("lognormal", NON_DETECTS),
    ):
        yield simulated(model, words, n, claims, audit=audit, **options)
    for words, n, audit in (("", 20, {}), by_clock("weibull", 0.1), by_clock("weibull", 0.5), AT_RANDOM):
        audit = {**audit, "analyse_as": "nonparametric"}
        yield simulated(
            "weibull", words, n, ["band:sf"], label="nonparametric", audit=audit, level=0.9, target=(0, 0.12)
        )


def learning():
    rng = np.random.default_rng(0)
    stress = np.repeat([1.0, 2.0, 3.0], 8)
    # Each level of stress is stopped when 30% of its units should be left.
    stop = np.exp(5 - 0.7 * stress) * (-np.log(0.3)) ** 0.5
    life = np.exp(5 - 0.7 * stress) * rng.weibull(2, 24)
    fit = ut.regress("y ~ x", {"y": np.minimum(life, stop), "x": stress}, family="weibull", right_censored=life > stop)
    asked = {"slope": "x", "B10 beyond the data": lambda fit: fit.at(x=0).quantile(0.1)}
    run = partial(fit.audit, asked, truth={"Intercept": 5, "x": -0.7, "shape": 2})
    yield Study("Weibull regression", "n = 24, 30% censored", run, NEAR, CHEAP, rivals=("Wald",))

    def saturating(x, top, rate):
        return top * -np.expm1(-rate * x)

    x = np.linspace(50, 800, 12)
    fit = ut.regress(
        saturating, x=x, y=saturating(x, 240, 0.003) + rng.normal(0, 8, 12), start={"top": 200, "rate": 0.002}
    )
    asked = {"band": lambda fit: fit.at(x=np.linspace(10, 1000, 20)).mean()}
    run = partial(fit.audit, asked, truth={"top": 240, "rate": 0.003, "sigma": 8})
    yield Study("saturating curve", "n = 12", run, (0.04, 0.13), level=0.9)
    points, plane = rng.normal(size=(50, 2)), np.stack(np.meshgrid(*[np.linspace(-2, 2, 7)] * 2), axis=-1)
    fit = ut.classify(points, points[:, 0] + rng.normal(size=50) > 0)
    run = partial(
        fit.audit,
        {"surfaces": lambda fit: fit.probability(plane)},
        truth={"b": 0.2, "w1": 0.8, "w2": -0.5},
        n_draws=199,
    )
    yield Study("classifier", "n = 50, in the plane", run, (0.04, 0.13), level=0.9)


def covariates():
    rng, options = np.random.default_rng(0), {"target": NEAR, "rivals": ("Wald", "likelihood ratio")}

    def study(label, family, x, y, asked, truth, **more):
        fit = ut.regress("~ x", {"x": x}, y=y, family=family, **more)
        return Study(label, f"n = {len(x)}", partial(fit.audit, asked, truth=truth), **options)

    x, slope = np.linspace(-1, 1, 10), {"slope": "x"}
    yield study("Poisson regression", "poisson", x, np.arange(10), slope, {"Intercept": 1, "x": 0.7})
    x = np.linspace(-1, 1, 12)
    yield study("gamma regression", "gamma", x, rng.gamma(2, size=12), slope, {"Intercept": 1, "x": 0.7, "shape": 2})
    x, truth = np.linspace(-1, 1, 40), {"Intercept": 0, "x": 0.5, "scale": 1, "shape": 0.1}
    asked = {"trend": "x", "last year's 100-year level": lambda fit: fit.at(x=1).return_level(100)}
    yield study("GEV trend", "gev", x, rng.gumbel(size=40), asked, truth)
    x, truth = np.linspace(-1, 1, 15), {"Intercept": 0, "x": 1, "sigma_Intercept": 0, "sigma_x": 0.8}
    yield study("normal, spread varies", "normal", x, rng.normal(size=15), slope, truth, varying={"sigma": "~ x"})
    x, truth = np.linspace(-1, 1, 20), {"Intercept": 2, "x": 0.7, "dispersion": 0.5}
    counts = rng.negative_binomial(2, 0.2, 20)
    yield replace(study("negative binomial", "negativebinomial", x, counts, slope, truth), replications=2000, rivals=())
    reading = ut.regress("~ x", {"x": np.arange(6)}, y=rng.normal(np.arange(6), 0.3)).solve("x", observed=[4.2])
    truth = {"Intercept": 0, "x": 1, "(readings)": 2, "sigma": 0.3}
    yield Study("calibration line", "6 standards, one reading", partial(reading.audit, truth=truth), **options)


def one_way(sizes, share):
    """A fit that only sets the design, and a truth whose total variance is 1."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    fit = ut.infer(np.random.default_rng(0).normal(size=len(labels)), "normal", batch=labels)
    return fit, {"mu": 0, "sigma_batch": max(share**0.5, 1e-9), "sigma_residual": (1 - share) ** 0.5}


def batches():
    asked = {"mean": "mu", "share": "share:batch", "total σ": "std", "10% point": "B10"}
    for sizes in ((6, 6, 6), (2, 3, 5, 8, 12)):
        for share in (0, 0.2, 0.5, 0.9):
            fit, truth = one_way(sizes, share)
            label, target = f"batches of {', '.join(map(str, sizes))}", (0.01 * (share >= 0.5), 0.035)
            run = partial(fit.audit, asked, truth=truth)
            yield Study(label, f"share {share}", run, target, peers=partial(peers.mixed_lm, fit, truth))
    capability = {"Ppk": "Ppk:-3,4", "share outside": "outside:-3,4"}
    for sizes, share in (((2,) * 5, 0), ((6, 6, 6), 0.5)):
        fit, truth = one_way(sizes, share)
        run, label = partial(fit.audit, capability, truth=truth), f"{len(sizes)} batches of {sizes[0]}"
        yield Study(label, f"share {share}", run, (0, 0.04), replications=1000)
    rng = np.random.default_rng(0)
    part, operator, _ = np.indices((10, 3, 2)).reshape(3, -1)
    gauge = {
        "gauge variance": "variance:operator+part:operator+residual",
        "gauge share": "share:operator+part:operator+residual",
    }
    for missing in (0, 6):
        kept = rng.permutation(60)[missing:]
        table = {"part": part[kept], "operator": operator[kept]}
        fit = ut.regress("~ 1", table, y=rng.normal(size=len(kept)), random=["part", "operator", "part:operator"])
        for spread in (0.1, 1):
            sigmas = {"sigma_part": 3, "sigma_operator": spread, "sigma_part:operator": spread / 2, "sigma_residual": 1}
            run = partial(fit.audit, gauge, truth={"Intercept": 0, **sigmas})
            yield Study("10 parts, 3 operators, twice", f"{missing} missing, operators' σ {spread}", run, (0, 0.035))
    lot, cask, _ = np.indices((4, 3, 2)).reshape(3, -1)[:, 3:]
    for label, x in (
        ("in each cask", rng.normal(size=21)),
        ("by cask", rng.normal(size=(4, 3))[lot, cask]),
        ("by lot", lot),
    ):
        fit = ut.regress("~ x", {"x": x, "lot": lot, "cask": cask}, y=rng.normal(size=21), random="lot/cask")
        truth = {"Intercept": 0, "x": 1, "sigma_lot": 1, "sigma_lot:cask": 1, "sigma_residual": 1}
        run = partial(fit.audit, {"slope": "x"}, truth=truth)
        yield Study("4 lots of 3 casks of 2, less 3", f"x varies {label}", run, (0, 0.035))
    for errors in ((0.1, 0.3, 0.6), (0.1, 0.2, 0.3, 0.45, 0.6)):
        for tau in (1e-9, 0.2, 1):
            fit, truth = ut.meta(np.arange(len(errors)), errors), {"mu": 0, "tau": tau}
            run = partial(fit.audit, {"mean": "mu", "τ": "tau", "next": "next"}, truth=truth)
            rivals = partial(peers.meta_analyses, np.array(errors), tau)
            yield Study(f"{len(errors)} studies", f"τ = {round(tau, 1):g}", run, (0, 0.032), peers=rivals)


def decisions():
    rng, options = np.random.default_rng(0), {"target": (0, 0.04), "replications": 2000}
    shapes, scales = np.array([0.9, 3, 1.5, 5]), np.array([1500, 800, 1400, 900])
    for count, n in ((2, 40), (4, 60)):
        lives = scales[:count] * rng.weibull(shapes[:count], (n, count))
        sample = ut.Sample(np.minimum(lives.min(axis=1), 900), lives.min(axis=1) > 900)
        fit = ut.infer(sample, "weibull", modes=lives.argmin(axis=1))
        truth = {f"{i}_{name}": x[i] for i in range(count) for name, x in (("shape", shapes), ("scale", scales))}
        run = partial(fit.audit, {"B10": "B10", "survival": "sf:400", "B10 without one": "B10 without 0"}, truth=truth)
        yield Study(f"{count} Weibull modes", f"n = {n}", run, rivals=("Wald",), **options)
    part, lives = {"shape": 2, "scale": 1}, np.arange(1.0, 11)
    first, second = (ut.infer(lives, "weibull").dist for _ in range(2))
    system = ut.series(first.sf(0.25), ut.parallel(second.sf(0.6), ut.proportion(9, 12)), ut.proportion(29, 30))
    truths = [part, part, {"p": 0.8}, {"p": 0.96}]
    run, plug_in = partial(system.named("reliability").audit, truth=truths), partial(peers.wald_of_fits, system, truths)
    yield Study("a system of four parts", "two of 10 lives, and 12 and 30 trials", run, peers=plug_in, **options)
    for family, truths in (
        ("normal", [{"mu": 3, "sigma": 1}, {"mu": 0, "sigma": 1}]),
        ("weibull", [{"shape": 8, "scale": 2}, {"shape": 3, "scale": 1}]),
    ):
        chance = ut.exceeds(*(ut.infer(lives[:8], family) for _ in range(2))).named("reliability")
        run, plug_in = partial(chance.audit, truth=truths), partial(peers.wald_of_fits, chance, truths)
        yield Study(f"{family} strength and stress", "n = 8 each", run, peers=plug_in, **options)
    ages, truth = np.linspace(200, 500, 4), {"shape": 2, "scale": 3700}
    fleet = ut.infer(
        ut.Sample([*np.linspace(60, 450, 10), *ages], np.arange(14) >= 10, counts=[1] * 10 + [250] * 4), "weibull"
    )
    run = partial(fleet.audit, {"failures": "forecast:300"}, truth=truth)
    yield Study(
        "Weibull forecast", "10 failures so far, 22 to come", run, peers=partial(peers.plug_in, fleet, truth), **options
    )
    options |= {"may_be_open": "threshold"}
    for shape in (1.5, 3):
        truth = {"shape": shape, "scale": 1, "threshold": 1}
        yield simulated(
            "weibull3", f"shape {shape}", 20, ["B10", "threshold"], truth=truth, rivals=("Wald",), **options
        )
    options |= {"truth": truth | {"shape": 1.5}, "audit": {"stop_at_time": 1.8}, "replications": 1000}
    yield simulated("weibull3", "shape 1.5, stopped with half failed", 20, ["B10", "threshold"], **options)


def from_scipy():
    shapeless = "cauchy expon gumbel_l gumbel_r halfnorm hypsecant laplace logistic maxwell norm rayleigh uniform"
    shaped = {"fisk": 3, "invweibull": 3, "lognorm": 0.8, "lomax": 3, "pareto": 3, "powerlaw": 2, "weibull_min": 1.5}
    located = {"genextreme": -0.1, "genlogistic": 2, "pearson3": 1.2}
    for name, shape in {**dict.fromkeys(shapeless.split()), **shaped, **located}.items():
        model = getattr(stats, name)
        known = {"loc": 0} if name in shaped else {}
        truth = {"loc": 0, "scale": 2} | ({} if shape is None else {model.shapes: shape})
        label, names = name + ", loc known" * bool(known), [model.shapes or "scale", "quantile:0.9"]
        # As their shapes grow these tend to the exponential and the Gumbel, which ten values seldom rule out.
        options = {"may_be_open": name in ("lomax", "genlogistic"), "replications": 1000, "target": SCIPY}
        yield simulated(
            model, "", 10, names, truth=truth, label=label, audit={"known": known, "n_draws": 399}, **options
        )
    options = {"truth": {"s": 0.6, "loc": 0, "scale": 1}, "label": "lognorm", "replications": 1000, "may_be_open": True}
    options["target"] = SCIPY
    for design, stop in (("", {}), ("stopped with half failed", {"stop_at_time": 1})):
        yield simulated(stats.lognorm, design, 20, ["loc", "B10"], audit={"n_draws": 399, **stop}, **options)


SECTIONS = {
    "complete": complete,
    "censored": censored,
    "extremes": extremes,
    "derived": derived,
    "rounded": rounded,
    "several": several,
    "whole": whole,
    "learning": learning,
    "covariates": covariates,
    "batches": batches,
    "decisions": decisions,
    "labels": labels,
    "own": own,
    "scipy": from_scipy,
    "hard": lambda: (replace(study, target=(0, 0.04)) for study in hard_cases()),
}

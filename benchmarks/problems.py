"""Whole problems drawn at random, for the census. The data come from SciPy and NumPy, never from untwist."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import special, stats

import untwist as ut


@dataclass
class Problem:
    """The tags are all settled before any data are drawn."""

    tags: dict[str, str]
    ask: Callable  # from options for the fit to a quantity
    truth: float | Callable  # for a future value, a function from its limits to the chance beyond each


@dataclass
class Law:
    """A model, its true parameters, and SciPy's distribution when a predictor is moved by so many spreads."""

    model: object
    truth: dict[str, float]
    moved: Callable
    spread: float = 1.0  # of the predictor's own scale
    known: dict[str, float] = field(default_factory=dict)


def pick(rng, options, weights=None):
    return list(options)[rng.choice(len(options), p=weights and np.divide(weights, sum(weights)))]


def between(rng, low, high):
    """Evenly on the log scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def continuous(rng, name):
    scale, shape, place, tail = (
        between(rng, 0.5, 200),
        between(rng, 0.7, 5),
        rng.uniform(50, 90),
        rng.uniform(-0.3, 0.4),
    )
    s, located = 1 / shape, {"loc": place, "scale": shape}

    def shifted(law, *shapes):
        return lambda eta: law(*shapes, place + shape * eta, shape)

    def scaled(law, *shapes, by=s):
        return lambda eta: law(*shapes, 0, scale * np.exp(by * eta))

    shaped = {"shape": shape, "scale": scale}
    return {
        "normal": Law(name, {"mu": place, "sigma": shape}, shifted(stats.norm), shape),
        "logistic": Law(name, located, shifted(stats.logistic), shape),
        "gumbel": Law(name, located, shifted(stats.gumbel_r), shape),
        "gev": Law(name, located | {"shape": tail}, shifted(stats.genextreme, -tail), shape),
        "uniform": Law(name, {"low": place, "high": place + shape}, shifted(stats.uniform)),
        "weibull3": Law(name, shaped | {"threshold": place}, lambda _: stats.weibull_min(shape, place, scale)),
        "lognormal": Law(name, {"mu": np.log(scale), "sigma": s}, scaled(stats.lognorm, s), s),
        "exponential": Law(name, {"rate": 1 / scale}, scaled(stats.expon, by=1)),
        "weibull": Law(name, shaped, scaled(stats.weibull_min, shape), s),
        "gamma": Law(name, shaped, scaled(stats.gamma, shape), s),
        "loglogistic": Law(name, shaped | {"shape": 2 * shape}, scaled(stats.fisk, 2 * shape), s),
        "pareto": Law(name, shaped | {"shape": 2 * shape}, scaled(stats.pareto, 2 * shape)),
        "gpd": Law(name, shaped | {"shape": tail}, scaled(stats.genpareto, tail, by=1)),
    }[name]


LIVES = ["weibull", "lognormal", "exponential", "gamma", "loglogistic"]
WITH_COVARIATES = [*LIVES, "normal", "logistic", "gumbel", "gev", "gpd"]
CONTINUOUS = [*WITH_COVARIATES, "pareto", "uniform", "weibull3"]
# The range of each shape, and whether the location is free.
SCIPY = {
    "fisk": ([(2.5, 8)], False),
    "lomax": ([(3, 8)], False),
    "invgauss": ([(0.2, 1.5)], False),
    "nakagami": ([(0.7, 4)], False),
    "genlogistic": ([(0.5, 3)], True),
    "t": ([(3, 12)], True),
    "gumbel_l": ([], True),
    "laplace": ([], True),
    "cauchy": ([], True),
    "rayleigh": ([], True),
    "lognorm": ([(0.3, 0.9)], True),
    "gengamma": ([(1, 3), (0.8, 2)], False),
}


def from_scipy(rng, name):
    (ranges, free), law = SCIPY[name], getattr(stats, name)
    shapes = dict(
        zip((law.shapes or "").replace(",", " ").split(), (between(rng, *each) for each in ranges), strict=True)
    )
    place, scale = 60.0 * free, between(rng, 0.5, 5)
    truth = shapes | {"scale": scale} | ({"loc": place} if free else {})
    return Law(law, truth, lambda _: law(*shapes.values(), place, scale), known={} if free else {"loc": 0})


def counts(rng, name):
    mean, p, dispersion = between(rng, 0.3, 20), rng.uniform(0.08, 0.9), between(rng, 0.1, 1.5)

    def spread_out(eta):
        return stats.nbinom(1 / dispersion, 1 / (1 + dispersion * mean * np.exp(eta)))

    def binomial(trials):
        return lambda eta: stats.binom(trials, special.expit(special.logit(p) + eta))

    return {
        "poisson": Law(name, {"rate": mean}, lambda eta: stats.poisson(mean * np.exp(eta))),
        "bernoulli": Law(name, {"p": p}, binomial(1)),
        "binomial": Law(name, {"p": p}, binomial(6), known={"trials": 6}),
        "negativebinomial": Law(name, {"mean": mean, "dispersion": dispersion}, spread_out),
        "geometric": Law(name, {"p": p}, lambda _: stats.geom(p, -1)),
    }[name]


def size(rng, tags, sizes=(5, 8, 12, 20, 40, 100), weights=(3, 4, 4, 4, 3, 1)):
    tags["n"] = str(n := pick(rng, sizes, weights[: len(sizes)]))
    return n


CENSORING = {"none": 8, "clock": 4, "at a failure": 2, "at random": 2, "non-detects": 2, "inspected": 2, "once": 1}


def recorded(rng, tags, rows, usual, n, kinds=CENSORING, plain=False):
    """A sample of the rows' laws. Clocks, limits, entries and steps are set by the usual law."""
    tags["censoring"] = kind = pick(rng, kinds, list(kinds.values()))
    late = not plain and kind in ("none", "clock", "at random") and rng.random() < 0.2
    rounded = not plain and kind in ("none", "clock", "non-detects") and rng.random() < 0.2
    tags |= {"entry": "late" if late else "new", "rounding": "coarse" if rounded else "none"}
    step = float(f"{np.diff(usual.ppf([0.25, 0.75])).item() * rng.uniform(0.2, 0.8):.1g}") if rounded else None

    def edge(share):
        """Between two marks, so that rounding moves no value across it."""
        return (np.floor(usual.ppf(share) / step) + 0.5) * step if rounded else usual.ppf(share)

    first = rng.uniform(0.05, 0.4, pick(rng, [1, n])) + np.zeros(n) if late else np.zeros(n)
    entry = np.minimum(edge(first), rows.ppf(0.9) if not rounded else np.inf) if late else None
    values = rows.isf(rng.uniform(1e-12, 1, n) * (rows.sf(entry) if late else 1))
    if kind in ("inspected", "once"):
        times = np.r_[-np.inf, usual.ppf(np.linspace(0.1, rng.uniform(0.6, 0.95), rng.integers(4, 9))), np.inf]
        low, high = times[np.searchsorted(times, values) - 1], times[np.searchsorted(times, values)]
        if kind == "once":
            looked = usual.ppf(rng.uniform(0.05, 0.95, n))
            low, high = np.where(values > looked, looked, -np.inf), np.where(values > looked, np.inf, looked)
        return lambda: ut.Sample.between(low, high)
    stop = {
        "clock": edge(first.max() + (1 - first.max()) * rng.uniform(0.3, 0.9)) + (step or 0),
        "at a failure": np.sort(values)[max(int(n * rng.uniform(0.4, 0.9)), 3) - 1],
        "at random": usual.ppf(first + (1 - first) * rng.random(n) ** 0.5),
    }.get(kind, np.inf)
    floor = edge(rng.uniform(0.1, 0.6)) + (step or 0) if kind == "non-detects" else -np.inf
    seen = np.clip(np.round(values / step) * step if rounded else values, floor, stop)
    return lambda: ut.Sample(seen, values > stop, values < floor, entry=entry, resolution=step)


def future(law):
    """The chance of a value below a lower limit, and above an upper one."""
    return lambda low, high: (law.cdf(low - hasattr(law.dist, "pmf")), law.sf(high))


def question(rng, tags, law, parameters, at=None):
    """A function of a fit, and its true value."""
    kinds = {"parameter": 5 * bool(parameters), "median": 2, "low quantile": 3, "high quantile": 2, "sf": 2, "next": 1}
    kinds["mean"] = 2 * bool(np.isfinite(law.std()))
    if not hasattr(law.dist, "pmf"):
        kinds |= {"hazard": 0.5, "Ppk": 0.5}
    tags["quantity"] = kind = pick(rng, kinds, list(kinds.values()))
    if kind == "parameter":
        name = pick(rng, parameters)
        return lambda fit: fit[name], parameters[name]
    p = {"low quantile": pick(rng, [0.1, 0.1, 0.01]), "high quantile": pick(rng, [0.9, 0.99])}.get(kind, 0.5)
    t, (bottom, middle, top) = law.ppf(rng.uniform(0.05, 0.9)), law.ppf(special.ndtr([-3, 0, 3]))
    ends = law.ppf([0.002, 0.9995])
    method, arguments, truth = {
        "sf": lambda: ("sf", [t], law.sf(t)),
        "mean": lambda: ("mean", [], law.mean()),
        "next": lambda: ("predict", [], future(law)),
        "hazard": lambda: ("hazard", [t], law.pdf(t) / law.sf(t)),
        "Ppk": lambda: ("ppk", ends, min((middle - ends[0]) / (middle - bottom), (ends[1] - middle) / (top - middle))),
    }.get(kind, lambda: ("quantile", [p], law.ppf(p)))()
    return lambda fit: getattr(fit.at(**at or {}), method)(*arguments), truth


def one_sample(rng, tags, make=continuous, names=CONTINUOUS):
    tags["family"] = pick(rng, names)
    law, n = make(rng, tags["family"]), size(rng, tags)
    usual = law.moved(0)
    if make is counts:
        values = usual.rvs(n, random_state=rng)
    sample = (lambda: values) if make is counts else recorded(rng, tags, usual, usual, n)
    if "shape" in law.truth and rng.random() < 0.15:
        law.known, tags["known"] = {"shape": law.truth.pop("shape")}, "shape"
    of, truth = question(rng, tags, usual, law.truth)
    return lambda **options: of(ut.infer(sample(), law.model, known=law.known, **options)), truth


def covariates(rng, tags, n):
    """A table, the effect of each of its columns, and a new point."""
    tags["covariates"] = kind = pick(rng, ["two groups", "slope", "slope and group", "four"], [3, 3, 2, 1])
    table = {"g": (np.arange(n) >= rng.uniform(0.25, 0.6) * n) * 1.0} if "group" in kind else {}
    table |= {f"x{i}": rng.normal(size=n) for i in range({"two groups": 0, "four": 4}.get(kind, 1))}
    effects = {name: rng.normal(0, 1.2 if name == "g" else 0.6) for name in table}
    return table, effects, {name: rng.integers(2) if name == "g" else rng.normal() for name in table}


def regression(rng, tags, make=continuous, names=WITH_COVARIATES):
    tags["family"] = pick(rng, names)
    law, n = make(rng, tags["family"]), size(rng, tags, (12, 20, 40, 100), (4, 4, 3, 1))
    table, effects, at = covariates(rng, tags, n)
    rows, extra = law.moved(sum(effects[name] * table[name] for name in table)), {}
    if make is counts:
        values, extra = rows.rvs(n, random_state=rng), law.known
        at |= {"trials": 6} if extra else {}
    kinds = {kind: weight for kind, weight in CENSORING.items() if kind != "at a failure"}
    sample = (lambda: values) if make is counts else recorded(rng, tags, rows, law.moved(0), n, kinds)
    if tags["family"] in ("normal", "lognormal", "weibull") and "g" in table and rng.random() < 0.25:
        extra, tags["varying"] = {"varying": {"shape" if law.model == "weibull" else "sigma": "~ g"}}, "spread"
    parameters = {name: effect * law.spread for name, effect in effects.items()}
    parameters |= {key: law.truth[key] for key in ("shape", "sigma", "dispersion") if key in law.truth and not extra}
    of, truth = question(rng, tags, law.moved(sum(effects[name] * at[name] for name in table)), parameters, at)
    formula = "~ " + " + ".join(table)
    return lambda **options: of(ut.regress(formula, table, y=sample(), family=law.model, **extra, **options)), truth


CURVES = {
    "power": (lambda x, a, b: a * x**b, (0.3, 1.5)),
    "saturation": (lambda x, a, b: a * x / (b + x), (1, 12)),
    "rise": (lambda x, a, b: -a * np.expm1(-b * x), (0.08, 0.8)),
}


def curve(rng, tags):
    tags |= {"curve": pick(rng, CURVES), "family": pick(rng, ["normal", "lognormal"])}
    (function, span), x = CURVES[tags["curve"]], np.linspace(1, 10, size(rng, tags, (8, 12, 20, 40)))
    truth, noise = (
        {"a": between(rng, 5, 50), "b": between(rng, *span)},
        between(rng, 0.03, 0.2) * rng.normal(size=len(x)),
    )
    y, new = function(x, **truth), rng.uniform(1, 14)
    y = y + y.mean() * noise if tags["family"] == "normal" else y * np.exp(noise)
    name, start = pick(rng, ["a", "b", "median"]), {key: value * between(rng, 0.5, 2) for key, value in truth.items()}
    tags["quantity"] = "median" if name == "median" else "parameter"

    def ask(**options):
        fit = ut.regress(function, x=x, y=y, start=start, family=tags["family"], **options)
        return fit.at(x=new).median() if name == "median" else fit[name]

    return ask, truth.get(name, function(new, **truth))


def random_factors(rng, tags):
    tags["factors"] = layout = pick(rng, ["batches", "crossed", "nested"])
    a, b, copies = rng.integers(3, 9), rng.integers(2, 5), rng.integers(2, 4)
    table = dict(zip("ab", np.indices((a, b, copies)).reshape(3, -1), strict=False))
    cells = table["a"] * b + table["b"]
    codes = {"batches": {"a": table["a"]}, "nested": {"a": table["a"], "a:b": cells}}.get(
        layout, table | {"a:b": cells}
    )
    spreads = {name: pick(rng, [0, 0.3, 1, 3, 30], [1, 3, 4, 3, 1]) for name in codes}
    y = 50 + rng.normal(size=len(cells)) + sum(spreads[k] * rng.normal(size=a * b)[codes[k]] for k in codes)
    tags["balance"] = pick(rng, ["balanced", "readings lost"])
    kept = np.sort(rng.permutation(len(y))[(tags["balance"] != "balanced") * rng.integers(1, len(y) // 5 + 1) :])
    table = {name: column[kept] for name, column in (table | {"y": y}).items()}
    variances = {name: spread**2 for name, spread in spreads.items()} | {"residual": 1}
    part, gauge, total = pick(rng, variances), list(variances)[layout != "batches" :], sum(variances.values())
    asks = {
        "mean": (lambda fit: fit.dist.mean(), 50),
        "variance": (lambda fit: fit.variance(part), variances[part]),
        "sum of variances": (lambda fit: fit.variance(*gauge), sum(variances[name] for name in gauge)),
        "share": (lambda fit: fit.share(part), variances[part] / total),
        "low quantile": (lambda fit: fit.dist.quantile(0.1), stats.norm.ppf(0.1, 50, total**0.5)),
        "next": (lambda fit: fit.predict(), future(stats.norm(50, total**0.5))),
    }
    tags["quantity"] = pick(rng, asks)
    of, truth = asks[tags["quantity"]]
    return lambda **options: of(ut.regress("y ~ 1", table, random=list(codes), **options)), truth


def meta(rng, tags):
    errors, tau = np.exp(rng.normal(0, 0.5, size(rng, tags, (3, 5, 8, 20)))), pick(rng, [0.1, 0.5, 1, 3])
    effects, name = rng.normal(0, np.hypot(errors, tau)), pick(rng, ["mu", "tau", "next"])
    tags["quantity"] = "next" if name == "next" else "parameter"

    def ask(**options):
        fit = ut.meta(effects, errors, **options)
        return fit.predict() if name == "next" else fit[name]

    return ask, {"mu": 0, "tau": tau, "next": future(stats.norm(0, tau))}[name]


def modes(rng, tags):
    n, laws = size(rng, tags, (12, 20, 40, 100), (4, 4, 3, 1)), [stats.weibull_min(between(rng, 0.8, 4)) for _ in "ab"]
    lives, stop = np.array([law.rvs(n, random_state=rng) for law in laws]), pick(rng, [0.8, np.inf])
    first, t = lives.min(axis=0), rng.uniform(0.1, 0.8)
    tags |= {"family": "weibull", "censoring": "clock" if stop < 1 else "none"}
    tags["quantity"] = pick(rng, ["sf", "low quantile"])

    def ask(**options):
        labels = np.array(["a", "b"])[lives.argmin(axis=0)]
        fit = ut.infer(ut.Sample(np.minimum(first, stop), first > stop), "weibull", modes=labels, **options)
        return fit.dist.sf(t) if tags["quantity"] == "sf" else fit.mode("a").dist.quantile(0.1)

    return ask, laws[0].sf(t) * laws[1].sf(t) if tags["quantity"] == "sf" else laws[0].ppf(0.1)


def two_fits(rng, tags):
    tags |= {
        "family": pick(rng, [*LIVES, "normal", "gev", "poisson", "bernoulli"]),
        "quantity": pick(rng, ["difference", "ratio"]),
    }
    n, discrete = size(rng, tags), tags["family"] in ("poisson", "bernoulli")
    laws = [(counts if discrete else continuous)(rng, tags["family"]).moved(0) for _ in "ab"]
    kinds = {pick(rng, ["none", "clock"]): 1}
    samples = [
        law.rvs(n, random_state=rng).copy if discrete else recorded(rng, tags, law, law, n, kinds, True) for law in laws
    ]
    what, combine = "mean" if discrete else "median", np.subtract if tags["quantity"] == "difference" else np.divide

    def ask(**options):
        return combine(*(getattr(ut.infer(sample(), tags["family"], **options).dist, what)() for sample in samples))

    return ask, combine(*(getattr(law, what)() for law in laws))


def system(rng, tags):
    tags |= {"quantity": pick(rng, ["series", "parallel", "2 out of 3"], [4, 1, 1])}
    count = (
        pick(rng, [2, 3, 6, 20, 60], [6, 6, 4, 2, 1]) if tags["quantity"] == "series" else 2 + ("3" in tags["quantity"])
    )
    tags |= {"parts": str(count), "tests": pick(rng, ["lives", "pass or fail", "both"])}
    risks = np.exp(rng.normal(0, 0.8, count)) * between(rng, 0.05, 1) / count
    works, parts = np.exp(-risks), []
    for place, chance in enumerate(works):
        n, shape = rng.integers(6, 30), between(rng, 1, 3)
        if tags["tests"] == "lives" or (tags["tests"] == "both" and place % 2):
            lives = rng.weibull(shape, n) / risks[place] ** (1 / shape)
            parts.append(lambda lives=lives, **options: ut.infer(lives, "weibull", **options).dist.sf(1))
        else:
            passes = rng.binomial(n, chance)
            parts.append(
                lambda k=passes, n=n, **options: ut.infer([k], "binomial", known={"trials": n}, **options)["p"]
            )
    needed, chances = {"series": count, "parallel": 1}.get(tags["quantity"], 2), np.ones(1)
    for chance in works:
        chances = np.convolve(chances, [1 - chance, chance])

    def ask(**options):
        made = [part(**options) for part in parts]
        return ut.series(*made) if needed == count else ut.k_out_of_n(needed, *made)

    return ask, chances[needed:].sum()


def forecast(rng, tags):
    tags |= {"family": pick(rng, LIVES), "quantity": "forecast", "censoring": "at random"}
    law, n = continuous(rng, tags["family"]).moved(0), size(rng, tags, (40, 100, 300), (1, 1, 1))
    lives, ages = law.rvs(n, random_state=rng), law.ppf(rng.uniform(0.02, 0.35, n))
    horizon, running = np.median(ages) * rng.uniform(0.3, 1.5), ages[lives > ages]
    counted = stats.poisson_binom(1 - law.sf(running + horizon) / law.sf(running))

    def ask(**options):
        return ut.infer(ut.Sample(np.minimum(lives, ages), lives > ages), tags["family"], **options).forecast(horizon)

    return ask, lambda low, high: (counted.cdf(low - 1), counted.sf(high))


def no_family(rng, tags):
    law, n = continuous(rng, pick(rng, LIVES)).moved(0), size(rng, tags)
    sample, p = recorded(rng, tags, law, law, n, {"none": 1, "clock": 1, "at random": 1}, True), rng.uniform(0.1, 0.7)
    tags["quantity"] = pick(rng, ["median", "sf"])

    def ask(**options):
        dist = ut.infer(sample(), "nonparametric", **options).dist
        return dist.median() if tags["quantity"] == "median" else dist.sf(law.ppf(p))

    return ask, law.median() if tags["quantity"] == "median" else 1 - p


def own_mechanism(rng, tags):
    law = continuous(rng, "weibull")
    values = law.moved(0).rvs(size(rng, tags, (5, 8, 12, 20, 40)), random_state=rng)
    ranges = {"shape": (0, np.inf), "scale": (0, np.inf)}
    model = ut.Mechanism(
        ranges,
        "exponential",
        lambda e, shape, scale: scale * e ** (1 / shape),
        lambda x: (np.log(x).std(-1), np.log(x).mean(-1)),
    )
    of, truth = question(rng, tags, law.moved(0), law.truth)
    return lambda **options: of(ut.infer(values, model, **options)), truth


DISCRETE = ["poisson", "bernoulli", "binomial", "negativebinomial"]
MODELS = {
    "one sample": (30, one_sample),
    "SciPy": (5, lambda rng, tags: one_sample(rng, tags, from_scipy, list(SCIPY))),
    "counts": (4, lambda rng, tags: one_sample(rng, tags, counts, [*DISCRETE, "geometric"])),
    "regression": (24, regression),
    "regression of counts": (9, lambda rng, tags: regression(rng, tags, counts, DISCRETE)),
    "curve": (3, curve),
    "random factors": (9, random_factors),
    "meta-analysis": (2, meta),
    "failure modes": (2, modes),
    "two fits": (4, two_fits),
    "system": (3, system),
    "forecast": (1, forecast),
    "no family": (2, no_family),
    "own mechanism": (2, own_mechanism),
}


def problem(seed):
    rng = np.random.default_rng(seed)
    tags = {"model": pick(rng, MODELS, [weight for weight, _ in MODELS.values()])}
    return Problem(tags, *MODELS[tags["model"]][1](rng, tags))

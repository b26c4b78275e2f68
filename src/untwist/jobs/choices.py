"""What a form offers, with the words by which a newcomer can choose."""

from untwist.families import FAMILIES

_USES = {
    "weibull": "lives and strengths",
    "normal": "dimensions and most readings",
    "lognormal": "concentrations, and lives",
    "exponential": "lives with no ageing",
    "nonparametric": "no distribution assumed",
    "gev": "yearly maxima",
    "gpd": "excesses over a threshold",
    "bernoulli": "pass or fail",
    "binomial": "successes in so many trials",
    "poisson": "counts",
    "negativebinomial": "counts that vary more",
    "weibull3": "lives after a safe period",
}
MODELS = {name: f"{name}: {_USES[name]}" if name in _USES else name for name in (*_USES, *FAMILIES)}

QUANTITIES = {
    "B10": "B10, or 10% point",
    "median": "median",
    "mean": "mean",
    "std": "standard deviation",
    "next": "the next value",
    "quantile:0.95": "95% point",
    "tolerance:0.9": "range of 90%",
    "return:100": "1-in-100 level",
}

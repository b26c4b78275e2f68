"""Confidence limits from small samples, by algorithmic inference."""

from typing import TYPE_CHECKING

from untwist._version import __version__

if TYPE_CHECKING:
    from untwist import jobs, learning, plan
    from untwist.classification import classify
    from untwist.comparison import compare
    from untwist.errors import DataError, Question
    from untwist.files import read
    from untwist.groups import Groups
    from untwist.inference import infer
    from untwist.mechanism import Mechanism
    from untwist.meta_analysis import meta
    from untwist.regression import regress
    from untwist.results.derive import derive
    from untwist.results.fit import Fit
    from untwist.results.interval import Band, Interval
    from untwist.results.quantity import Quantity
    from untwist.results.region import Region
    from untwist.results.systems import exceeds, k_out_of_n, parallel, series
    from untwist.sample import Sample
    from untwist.simulation.audit import Audit, audit
    from untwist.summaries import proportion, rate
else:
    # Each name loads when first used, so that the command line can take over Ctrl-C before NumPy and SciPy load.
    _HOMES = {
        "DataError": "errors",
        "Question": "errors",
        "read": "files",
        "Mechanism": "mechanism",
        "derive": "results.derive",
        "Fit": "results.fit",
        "Groups": "groups",
        "Band": "results.interval",
        "Interval": "results.interval",
        "Quantity": "results.quantity",
        "Region": "results.region",
        "Sample": "sample",
        "Audit": "simulation.audit",
        "audit": "simulation.audit",
        "classify": "classification",
        "compare": "comparison",
        "infer": "inference",
        **dict.fromkeys(("series", "parallel", "k_out_of_n", "exceeds"), "results.systems"),
        "meta": "meta_analysis",
        "regress": "regression",
        "proportion": "summaries",
        "rate": "summaries",
    }

    def __getattr__(name: str) -> object:
        from importlib import import_module, util

        if name in _HOMES:
            return globals().setdefault(name, getattr(import_module(f"untwist.{_HOMES[name]}"), name))
        if name.isidentifier() and util.find_spec(f"untwist.{name}"):
            return import_module(f"untwist.{name}")
        raise AttributeError(f"module 'untwist' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Audit",
    "Band",
    "DataError",
    "Fit",
    "Groups",
    "Interval",
    "Mechanism",
    "Quantity",
    "Question",
    "Region",
    "Sample",
    "__version__",
    "audit",
    "classify",
    "compare",
    "derive",
    "exceeds",
    "infer",
    "jobs",
    "k_out_of_n",
    "learning",
    "meta",
    "parallel",
    "plan",
    "proportion",
    "rate",
    "read",
    "regress",
    "series",
]

"""The built-in families. A line here registers one, and enrols it in the common tests."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from typing import Any

from untwist.arrays import quiet
from untwist.errors import DataError
from untwist.families.discrete import Bernoulli, Binomial, Geometric, Poisson
from untwist.families.exponential import Exponential
from untwist.families.extremes import Gev, Gpd
from untwist.families.from_density import FromDensity
from untwist.families.gamma import Gamma
from untwist.families.gumbel import Gumbel
from untwist.families.logistic import Logistic, Loglogistic
from untwist.families.lognormal import Lognormal
from untwist.families.negative_binomial import NegativeBinomial
from untwist.families.nonparametric import Nonparametric
from untwist.families.normal import Normal
from untwist.families.pareto import Pareto
from untwist.families.uniform import Uniform
from untwist.families.weibull import Weibull
from untwist.families.weibull3 import Weibull3
from untwist.mechanism import Mechanism, Model

FAMILIES: dict[str, Model] = {
    family.name: family
    for family in (
        Normal(),
        Lognormal(),
        Exponential(),
        Weibull(),
        Weibull3(),
        Gamma(),
        Loglogistic(),
        Logistic(),
        Gumbel(),
        Gev(),
        Gpd(),
        Pareto(),
        Uniform(),
        Bernoulli(),
        Binomial(),
        Poisson(),
        NegativeBinomial(),
        Geometric(),
        Nonparametric(),
    )
}


@quiet
def resolve(model: Any, known: Mapping[str, float] | None = None) -> Model:
    """A model from a family's name, a SciPy distribution or a user's own, with its known parameters fixed."""
    if isinstance(model, Mechanism) and model.density and not isinstance(model, FromDensity):
        model = FromDensity(model)
    if isinstance(model, Model):
        return model.given(known)
    if not isinstance(model, str) and hasattr(model, "cdf"):
        from untwist.families.from_scipy import from_scipy  # scipy.stats is slow to import

        return from_scipy(model).given(known)
    name = "".join(filter(str.isalnum, str(model).lower()))
    if name not in FAMILIES:
        close = "".join(f" Did you mean {match!r}?" for match in difflib.get_close_matches(name, FAMILIES, 1))
        raise DataError(f"There is no model {str(model)[:40]!r}.{close} The models are: {', '.join(FAMILIES)}.")
    return FAMILIES[name].given(known)

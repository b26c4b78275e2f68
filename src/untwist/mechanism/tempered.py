"""A density that is tempered near the ends of its support, for fitting a model in which those ends move.

There a likelihood has a corner or a spike. So no value counts for more than the chance of all that lies beyond it,
spread over a small distance. The likelihood is then bounded, and falls smoothly to nothing as an end nears a value.
It only ranks samples, and simulation calibrates that, so it need not be a true likelihood.

Compare Cheng and Amin (1983), Journal of the Royal Statistical Society B 45, 394–403.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from untwist.arrays import Array, Numbers, Parameters
from untwist.mechanism.variable import Variable


@dataclass(frozen=True)
class Tempered:
    """In all but its density it is the law itself."""

    law: Variable
    distance: float  # about the gap between neighbours amid the sample

    def logpdf(self, x: Numbers, theta: Parameters) -> Array:
        density, (below, above) = self.law.logpdf(x, theta), self.law.log_tails(x, theta)
        low, high = self.law.support  # a value may lie on an end that stays still
        beyond = np.where(x > low, below, 0) + np.where(x < high, above, 0)
        return np.where(density > -np.inf, -np.logaddexp(-density, np.log(self.distance) - beyond), -np.inf)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "law"), name)

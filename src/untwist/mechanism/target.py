"""A function of the parameters about which a user asks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np

from untwist.arrays import Array, Parameters
from untwist.mechanism.ranges import POSITIVE, REAL, Range

Function = Callable[[Parameters, Array], Array]


class Form(Enum):
    """What a target is. A population has exact laws for some forms, and never probes a function to find out."""

    PARAMETER = auto()
    QUANTILE = auto()
    CDF = auto()
    SF = auto()
    HAZARD = auto()
    MEAN = auto()
    STD = auto()
    NEXT = auto()  # a future value, which is the quantile at a share that is still to be drawn
    VARIANCE = auto()  # a sum of components, whose weights are its point
    SHARE = auto()  # the same, as a share of them all
    FUNCTION = auto()  # any other


@dataclass(frozen=True)
class Target:
    """One number, or one for each point of a curve.

    A function takes columns of parameters, and points whose last axis holds an argument (such as a time or a
    probability) and then any covariates.
    """

    name: str
    form: Form
    function: Function
    range: Range = REAL
    points: Array = field(default_factory=lambda: np.zeros((1, 1)))
    unbounded: Function | None = None  # the same on the unconstrained scale, where the range's map loses digits
    uses: tuple[str, ...] | None = None  # the parameters on which it depends, if not all
    smooth: bool = True  # by its construction. A user's function may have kinks, steps or several peaks
    own_law: bool = True  # it is of the model's own law, and not of one made from it, such as a survivor's
    terms: tuple[Target, ...] = ()  # if by its construction it is a linear combination of these,
    logged: bool = False  # or its logarithm is one of theirs

    @classmethod
    def parameter(cls, name: str, span: Range) -> Target:
        return cls(name, Form.PARAMETER, lambda theta, _: theta[name], span, uses=(name,))

    @property
    def argument(self) -> float:
        return float(self.points[0, 0])

    @property
    def linear_scale(self) -> tuple[Callable[[Array], Array], Callable[[Array], Array]]:
        """The map onto the scale on which it is a linear combination, and the map back."""
        scale = POSITIVE if self.logged else REAL
        return scale.to_unconstrained, scale.from_unconstrained

    def __call__(self, theta: Parameters) -> Array:
        """Values, shape (rows of theta, points)."""
        rows = max(len(column) for column in theta.values())
        return np.broadcast_to(self.function(theta, self.points), (rows, len(self.points)))

    def to_unconstrained(self, theta: Parameters, points: Array) -> Array:
        """Values on a scale that spans the whole line."""
        return (
            self.unbounded(theta, points)
            if self.unbounded
            else self.range.to_unconstrained(self.function(theta, points))
        )

    def part(self, index: int) -> Target:
        return self.parts([index])

    def parts(self, indices: list[int]) -> Target:
        """Some of its points, in their order."""
        return self if len(indices) == len(self.points) else replace(self, points=self.points[indices])

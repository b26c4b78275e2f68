"""Functions of quantities. Within a fit that is one more function of its parameters, and several fits are one model."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import expit

from untwist.arrays import Array, Parameters, quiet
from untwist.errors import DataError
from untwist.mechanism.target import Form, Target
from untwist.models.joint import Joint, JointPopulation, numbered
from untwist.numerics.interval_arithmetic import image
from untwist.population.base import Population
from untwist.population.marginal import APPROXIMATE, weakest
from untwist.results import operations
from untwist.results.direct import Direct
from untwist.results.interval import Band
from untwist.results.operations import LOGGED, PLAIN, SIGNS, Operation
from untwist.results.quantity import Quantity
from untwist.sample.points import as_points, check_size

if TYPE_CHECKING:
    from untwist.results.fit import Fit

_LONGEST_NAME = 80  # characters: beyond a line, nobody reads a formula


class Step(NamedTuple):
    function: Operation
    operands: tuple[bytes | Array, ...]  # the keys of earlier nodes, or constants


class Expression(Quantity):
    """A flat list of steps from the quantities of fits, so that a long chain needs no recursion."""

    @quiet
    def __init__(self, function: Operation, given: Sequence[Any]) -> None:
        operands = [each if isinstance(each, Quantity) else as_points(each, "an operand") for each in given]
        quantities = [each for each in operands if isinstance(each, Quantity)]
        try:
            shape = np.broadcast_shapes(*(each.shape for each in operands))
        except ValueError as error:
            raise DataError(
                f"Curves of shapes {[each.shape for each in operands]} can't combine. Use one grid."
            ) from error
        check_size(math.prod(shape), "the result")
        span = operations.range_of(
            function, [each.range if isinstance(each, Quantity) else (each.min(), each.max()) for each in operands]
        )
        fits = tuple({fit.token: fit for each in quantities for fit in each.fits}.values())
        super().__init__("", fits, span, shape, next((each.at for each in quantities if each.shape == shape), None))
        self.nodes: dict[bytes, Direct | Step] = {}
        for each in quantities:
            self.nodes |= each.nodes if isinstance(each, Expression) else {each.key: each}  # type: ignore[dict-item]
        self.nodes[self.key] = Step(
            function, tuple(each.key if isinstance(each, Quantity) else each for each in operands)
        )
        # The quantities of which it is the least or the greatest.
        self.rivals: list[Quantity] = []
        for each in quantities if function in (np.minimum, np.maximum) and len(quantities) > 1 else ():
            nested = isinstance(each, Expression) and each.rivals and each.function is function
            self.rivals += each.rivals if nested else [each]  # type: ignore[attr-defined]
        self.function: Operation = function
        self.name = self._named(function, operands)
        self._declare(function, operands, quantities)

    def _declare(self, function: Operation, operands: Sequence[Any], quantities: Sequence[Quantity]) -> None:
        """Work out the form that the rules go by."""
        inner = [each for each in quantities if isinstance(each, Expression)]
        bases = {base.key: base for base in (each if each.base is None else each.base for each in quantities)}
        self.base = next(iter(bases.values())) if len(bases) == 1 else None
        self.known: bool = operations.is_known(function) and all(each.known for each in inner)
        self.smooth: bool = operations.is_smooth(function) and all(each.smooth for each in inner)
        place = next(i for i, each in enumerate(operands) if isinstance(each, Quantity))
        self.monotone: bool = (
            len(quantities) == 1
            and operations.is_monotone(function, place, quantities[0].range)
            and all(each.monotone or each.base is None for each in inner)
        )
        self.scales: set[str] = operations.linear_scales(function, [isinstance(each, Quantity) for each in operands])
        self.scales = self.scales.intersection(*(each.scales for each in inner)) - (
            {LOGGED} if self.range.low else set()
        )
        rises = function is expit or getattr(function, "rising", False)
        self.rising: bool = rises and all(each.rising or each.base is None for each in inner)
        self.monotone |= self.rising
        if len({fit.origin for fit in self.fits}) < len(self.fits):
            raise DataError(
                f"{self.name} joins quantities that share a calibration, and their dependence is unknown. Put all the "
                "readings in one regression."
            )
        if self.base is None and len(self.fits) < len(self.leaves):
            modelless = [leaf.fits[0].token for leaf in self.leaves if not leaf.fits[0].model.free]
            if len(set(modelless)) < len(modelless):
                raise DataError(
                    f"{self.name} uses one nonparametric fit twice, and their dependence is unknown. Use a model."
                )
            if len(self.fits) == 1 and not self.is_function:
                raise DataError(
                    f"{self.name} is not a function of one set of parameters. Combine quantities of separate fits."
                )

    @property
    def leaves(self) -> list[Direct]:
        return [node for node in self.nodes.values() if isinstance(node, Direct)]

    @property
    def is_function(self) -> bool:
        return all(leaf.is_function for leaf in self.leaves)

    def evaluate(self, thetas: Mapping[bytes, Parameters], index: Array) -> Array:
        return self.run(index, {leaf.key: leaf.evaluate(thetas, self.points(leaf, index)) for leaf in self.leaves})

    def raw(self, fits: tuple[Fit, ...]) -> Array:
        index = np.arange(math.prod(self.shape))
        return self.run(index, {leaf.key: leaf.raw(fits)[:, self.points(leaf, index)] for leaf in self.leaves})

    def run(
        self, index: Any, given: Mapping[bytes, Any], apply: Callable[[Operation, list[Any]], Any] | None = None
    ) -> Any:
        """The value at some points, from the values of earlier nodes. Steps that only lead to those are skipped."""
        values = dict(given)
        for key, node in self.nodes.items():
            if (
                isinstance(node, Step)
                and key not in values
                and all(each in values for each in node.operands if isinstance(each, bytes))
            ):
                operands = [
                    values[each] if isinstance(each, bytes) else each.ravel()[self.points(each, index)]
                    for each in node.operands
                ]
                values[key] = (
                    apply(node.function, operands) if apply else np.asarray(node.function(*operands), dtype=float)
                )
        return values[self.key]

    def points(self, operand: Quantity | Array, index: Any) -> Any:
        """The points of an operand that broadcast to these."""
        if operand.shape in (self.shape, ()):
            return index * bool(operand.shape)
        return np.broadcast_to(np.arange(math.prod(operand.shape)).reshape(operand.shape), self.shape).ravel()[index]

    def of_base(self, index: Any, values: Array) -> Array:
        assert self.base is not None
        return self.run(index, {self.base.key: values})

    def envelope(self, level: float) -> Band:
        """Where each curve lies in its own band, the result lies in theirs combined. One fit has one region."""
        if self.base is None and len(self.fits) == 1:
            return Direct(self.fits[0], self.target, self.shape, self.at).envelope(level)
        parts: Sequence[Quantity] = self.leaves if self.base is None else [self.base]
        index, each_level = (
            np.arange(math.prod(self.shape)),
            level ** (1 / len(self.fits)) if self.base is None else level,
        )
        bands = [part.envelope(each_level) for part in parts]

        def combined(widen: float) -> Array:
            ends = {
                part.key: tuple(
                    np.ravel(end + sign * widen * band.mc_error)[self.points(part, index)]
                    for sign, end in zip((-1, 1), band, strict=True)
                )
                for part, band in zip(parts, bands, strict=True)
            }
            low, high = self.run(index, ends, image)
            return np.array([np.fmax(low, self.range.low), np.fmin(high, self.range.high)])

        ends, centres = (
            combined(0),
            {
                part.key: np.ravel(band.estimate)[self.points(part, index)]
                for part, band in zip(parts, bands, strict=True)
            },
        )
        return replace(
            bands[0],
            low=self._shaped(ends[0]),
            high=self._shaped(ends[1]),
            level=level,
            method=" / ".join(dict.fromkeys(band.method for band in bands)),
            guarantee=weakest(*(band.guarantee for band in bands)) if self.known else APPROXIMATE,
            mc_error=self._shaped(np.nan_to_num(np.abs(combined(1) - ends), posinf=0).max(axis=0)),
            estimate=self._shaped(self.run(index, centres)),
            name=self.name,
            at=self.at,
        )

    def point(self, index: int) -> Quantity:
        leaves = {leaf.key: leaf.point(self.points(leaf, index)) if leaf.shape else leaf for leaf in self.leaves}
        return self.run(index, leaves, Expression)

    def of_fits(self, fits: Mapping[bytes, Fit]) -> Quantity:
        other = copy.copy(self)
        other.fits = tuple(fits[fit.token] for fit in self.fits)
        other.nodes = {
            key: node.of_fits(fits) if isinstance(node, Direct) else node for key, node in self.nodes.items()
        }
        other.rivals = [each.of_fits(fits) for each in self.rivals]
        other.base = None if self.base is None else self.base.of_fits(fits)
        return other

    @cached_property
    def population(self) -> Population:
        parts = [fit.population for fit in self.fits]
        return parts[0] if len(parts) == 1 else JointPopulation(parts)

    @cached_property
    def target(self) -> Target:  # type: ignore[override]
        tokens, alone, leaves = [fit.token for fit in self.fits], len(self.fits) == 1, [x.target for x in self.leaves]
        joint = Joint([fit.model for fit in self.fits], numbered(tokens))

        def function(theta: Parameters, points: Array) -> Array:
            thetas = dict(zip(tokens, [theta] if alone else joint.split(theta), strict=True))
            return self.evaluate(thetas, points[..., 0].astype(int))

        points, smooth = np.arange(math.prod(self.shape))[:, None], self.smooth and all(x.smooth for x in leaves)
        target = Target(self.name, Form.FUNCTION, function, self.range, points, smooth=smooth)
        if not alone:
            return target
        uses = tuple({name for leaf in leaves for name in leaf.uses or self.fits[0].model.free})
        terms = tuple(leaves) if self.scales else ()
        return replace(target, uses=uses, terms=terms, logged=PLAIN not in self.scales)

    def _named(self, function: Operation, operands: Sequence[Any]) -> str:
        names = [
            each.name if isinstance(each, Quantity) else f"{each.flat[0]:g}" if each.size == 1 else "array"
            for each in operands
        ]
        name = (
            f"({f' {SIGNS[function]} '.join(names)})"
            if function in SIGNS
            else f"{function.__name__}({', '.join(names)})"
        )
        self.shortened: bool = len(name) > _LONGEST_NAME or any(
            isinstance(each, Expression) and each.shortened for each in operands
        )
        if not self.shortened:
            return name
        used = {node.function for node in self.nodes.values() if isinstance(node, Step)}
        kind = "sum" if used == {np.add} else "product" if used == {np.multiply} else "function"
        return f"{kind} of {len(self.leaves):,} term{'s' * (len(self.leaves) > 1)}"

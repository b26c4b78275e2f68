"""Functions of quantities. Within a fit that is one more function of its parameters, and several fits are one model."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import repeat
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from untwist.arrays import Array, Parameters, quiet
from untwist.errors import DataError
from untwist.limits.melded import melded_brackets
from untwist.limits.modified_root import values_at
from untwist.limits.rules import calibrated, reaches_root
from untwist.mechanism.likelihood import Likelihood
from untwist.mechanism.target import Form, Target
from untwist.models.joint import JointLikelihood, JointPopulation
from untwist.numerics.interval_arithmetic import image
from untwist.population.laws import REACH, outermost, tabulated
from untwist.population.marginal import APPROXIMATE, Marginal, weakest
from untwist.results import operations
from untwist.results.direct import Direct
from untwist.results.interval import Band
from untwist.results.melding import melded
from untwist.results.operations import SIGNS, Operation
from untwist.results.quantity import Quantity
from untwist.sample.points import as_points, check_size

if TYPE_CHECKING:
    from untwist.results.fit import Fit

_SCORES = np.linspace(-REACH, 0, 131)  # close enough to be joined by straight lines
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

    @cached_property
    def marginals(self) -> list[Marginal]:
        indices = range(math.prod(self.shape))
        if (base := self.base) is not None:
            laws = (base.marginals[self.points(base, index)] for index in indices)
            return [law.through(partial(self._of_base, index), self.monotone) for index, law in enumerate(laws)]
        two_brackets = self.is_function and len(self.fits) == 2 and len(self._brackets) == 2
        if two_brackets and all(compared := [self._compared(index) for index in indices]):
            return compared  # type: ignore[return-value]
        if len(self.fits) == 1:
            return self._within_one_fit.marginals
        target = self._target(self._joint.model.split)

        def settled(index: int, law: Marginal | None) -> Marginal:
            if law is not None and law.draws < np.inf and np.isinf(target.part(index)(self._joint.draws)).any():
                law = None  # a bias means nothing where draws are infinite, as a Pareto's mean may be
            return melded(self, index) if law is None else self._round_brackets(law, target.part(index))

        return list(map(settled, indices, calibrated(self._joint, target) if self.is_function else repeat(None)))

    def together(self, likelihoods: Mapping[bytes, Likelihood], scores: Array) -> Array | None:
        if (base := self.base) is not None:
            if not self.monotone or (values := base.together(likelihoods, scores)) is None:
                return None
            index = np.arange(math.prod(self.shape))
            mapped = self._of_base(index[:, None], values[:, self.points(base, index)])
            return np.where(np.isnan(mapped).any(axis=-1, keepdims=True), np.nan, np.sort(mapped))
        if len(self.fits) == 1:
            return self._within_one_fit.together(likelihoods, scores)
        target = self._target(self._joint.model.split)
        if self._brackets or not self.is_function or not reaches_root(self._joint, target):
            return None
        return values_at(JointLikelihood([likelihoods[fit.token] for fit in self.fits]), target, scores)

    def _of_base(self, index: Any, values: Array) -> Array:
        assert self.base is not None
        return self.run(index, {self.base.key: values})

    @cached_property
    def _brackets(self) -> dict[int, Marginal]:
        """By their places, the laws of those fits that have one parameter, and only a bracket on it."""
        lone = {i: fit[fit.model.free[0]].marginals[0] for i, fit in enumerate(self.fits) if len(fit.model.free) == 1}
        return {place: law for place, law in lone.items() if law.low is not law.high}

    def _round_brackets(self, law: Marginal, target: Target) -> Marginal:
        """Counts move in steps, which r* smooths over. So limits are no closer than any one bracket would put them."""
        if not self._brackets:
            return law
        joint, shares, ends = self._joint, ndtr(_SCORES), []
        for place, own in self._brackets.items():
            name = joint.model.prefixes[place] + self.fits[place].model.free[0]
            moved = np.r_[own.low.ppf(shares), own.high.ppf(1 - shares)]
            ends += np.split(target(joint.model.columns({**joint.centre, name: moved}))[:, 0], 2)
        least, most = (self.range.to_unconstrained(each.reduce(ends)) for each in (np.fmin, np.fmax))
        low = outermost([law.low, tabulated(np.r_[_SCORES, REACH], np.r_[least, np.inf], self.range)], -1)
        high = outermost([law.high, tabulated(-np.r_[REACH, _SCORES[::-1]], np.r_[-np.inf, most[::-1]], self.range)], 1)
        return replace(law, low=low, high=high, centre=law.median)

    def _compared(self, index: int) -> Marginal | None:
        def function(*values: Array) -> Array:
            pairs = zip(self.fits, values, strict=True)
            thetas = {fit.token: fit.model.columns({fit.model.free[0]: each}) for fit, each in pairs}
            return self.evaluate(thetas, np.array([index])).reshape(values[0].shape)

        return melded_brackets(function, self._brackets[0], self._brackets[1], self.range)

    def envelope(self, level: float) -> Band:
        """Where each curve lies in its own band, the result lies in theirs combined. One fit has one region."""
        if self.base is None and len(self.fits) == 1:
            return replace(self._within_one_fit.envelope(level), name=self.name)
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
        other.base = None if self.base is None else self.base.of_fits(fits)
        return other

    @cached_property
    def _joint(self) -> JointPopulation:
        return JointPopulation([fit.population for fit in self.fits])

    @cached_property
    def _within_one_fit(self) -> Direct:
        uses = [leaf.target.uses or self.fits[0].model.free for leaf in self.leaves]
        target = replace(self._target(lambda theta: [theta]), uses=tuple({name for each in uses for name in each}))
        return Direct(self.fits[0], target, self.shape, self.at)

    def _target(self, split: Callable[[Parameters], list[Parameters]]) -> Target:
        def function(theta: Parameters, points: Array) -> Array:
            return self.evaluate(
                dict(zip((fit.token for fit in self.fits), split(theta), strict=True)), points[..., 0].astype(int)
            )

        smooth = self.smooth and all(leaf.target.smooth for leaf in self.leaves)
        return Target(
            self.name, Form.FUNCTION, function, self.range, np.arange(math.prod(self.shape))[:, None], smooth=smooth
        )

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

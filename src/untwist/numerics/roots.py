"""Roots of many rising functions at once, by the regula falsi of Anderson and Björck (1973), BIT 13, 253–264."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from untwist.arrays import Array, Numbers

Rising = Callable[[Array, Array], Array]  # (points, which problems they belong to) -> values

_MOST_STEPS = 200  # with bisection in two of three, far more halvings than a float has bits
_PATIENCE = 8  # steps after which bisection joins in, since a jump or a flat stretch stalls interpolation
_ROUNDING = 4e-16  # a bracket this narrow, relatively, is about two floats wide
_MOST_STRIDES = 60  # they grow factorially, so these span some 80 orders of magnitude
_SECANT_STEPS = 6  # a function that takes more is not nearly linear


def rising_root(
    function: Rising,
    start: Array,
    step: Numbers = 1.0,
    window: tuple[float, float] = (-np.inf, np.inf),
    tolerance: float = 1e-10,
) -> Array:
    """Where each function crosses zero, or an infinity on the side where it still hadn't within the window.

    Values should be of order one near the root. A jump across zero counts as a root.
    """
    start = np.array(start, dtype=float)
    if not start.size:
        return start
    step = np.broadcast_to(step, start.shape)
    near, near_value, far, far_value = _bracket(function, start, step, window)
    root = np.where(near_value < 0, np.inf, np.where(near_value > 0, -np.inf, near + near_value))
    which = np.flatnonzero(~np.isnan(far_value))
    old, old_value, new, new_value = near[which], near_value[which], far[which], far_value[which]
    resolution = step[which] * tolerance
    for iteration in range(_MOST_STEPS):
        done = ~(np.abs(new_value) > tolerance) | (np.abs(new - old) <= resolution + _ROUNDING * np.abs(new))
        if done.any():
            root[which[done]] = np.where(np.isnan(new_value), np.nan, new)[done]
            state = (which, old, old_value, new, new_value, resolution)
            which, old, old_value, new, new_value, resolution = (part[~done] for part in state)
        if not which.size:
            return root
        share = new_value / (new_value - old_value)
        stalling = iteration > _PATIENCE and iteration % 3 > 0
        trial = new + np.where((share > 0) & (share < 1) & (not stalling), share, 0.5) * (old - new)
        value = function(trial, which)
        crossed = (value > 0) != (new_value > 0)
        shrink = 1 - value / new_value  # Anderson and Björck's cure for an end that never moves
        old_value = np.where(crossed, new_value, old_value * np.where(shrink > 0, shrink, 0.5))
        old, new, new_value = np.where(crossed, new, old), trial, value
    root[which] = new
    return root


def one_root(
    function: Callable[[float], float],
    start: float,
    step: float = 1.0,
    window: tuple[float, float] = (-np.inf, np.inf),
    tolerance: float = 1e-10,
) -> float:
    """As `rising_root`, for one function of one number."""
    return rising_root(lambda x, _: np.array([function(x[0])]), np.array([start]), step, window, tolerance)[0]


def nearly_linear_root(function: Rising, start: Array, step: Numbers, tolerance: float) -> Array:
    """As `rising_root`, where a step raises the function by about 1. The bare secant method then costs half as much."""
    every, x, run = np.arange(start.size), start, step + np.zeros(start.size)
    value = function(x, every)
    for _ in range(_SECANT_STEPS):
        move = -value * run
        if not (np.abs(move) < 100 * step).all():  # the secant has shot off
            break
        x, before, value = x + move, value, function(x + move, every)
        run = np.where(value == before, run, move / (value - before))
        if np.abs(value).max() < 1e3 * tolerance and np.abs(before).max() < 0.01 and run.min() > 0:
            return x - value * run  # the error of this last step is about the product of the last two values
    return rising_root(function, start, step / 2, tolerance=tolerance / 10)


def _bracket(function: Rising, start: Array, step: Array, window: tuple[float, float]) -> tuple[Array, ...]:
    """Walk toward zero in growing steps. The far value is NaN where no crossing was found."""
    near, near_value = start, np.array(function(start, np.arange(start.size)), dtype=float)
    far, far_value = np.full_like(near, np.nan), np.full_like(near, np.nan)
    stride = -np.sign(near_value) * step
    which = np.flatnonzero(np.abs(near_value) > 0)
    for iteration in range(_MOST_STRIDES):
        if not which.size:
            break
        trial = np.clip(near[which] + stride[which], *window)
        value = function(trial, which)
        crossed, lost = value * np.sign(near_value[which]) <= 0, np.isnan(value)
        far[which[crossed]], far_value[which[crossed]] = trial[crossed], value[crossed]
        if crossed.all():
            break
        moved = ~crossed & ~lost
        near[which[moved]], near_value[which[moved]] = trial[moved], value[moved]
        stride[which] *= np.where(lost, 0.25, 2.0 + iteration)  # back away from NaN, down to a thousandth of a step
        inside = (trial > window[0]) & (trial < window[1])
        which = which[(moved & inside) | (lost & (np.abs(stride[which]) > 1e-3 * step[which]))]
    return near, near_value, far, far_value


def least_whole(holds: Callable[[Array], Array], guess: Array, floor: float) -> Array:
    """The least whole number, from the floor up, at which a condition that stays true begins to hold."""
    known = np.isfinite(guess)
    high = np.maximum(np.floor(np.where(known, guess, 0)), floor)
    low, stride = high - 1, 1.0
    while stride < 2.0**200:  # beyond this the answer counts as infinite
        short, long = known & ~holds(high), known & (low >= floor) & holds(np.maximum(low, floor))
        if not (short | long).any():
            break
        low, high = (
            np.where(short, high, np.where(long, np.maximum(low - stride, floor - 1), low)),
            np.where(short, high + stride, np.where(long, low, high)),
        )
        stride *= 4
    while (wide := high - low > np.maximum(1, 1e-15 * high)).any():  # large whole numbers are spaced by rounding
        middle = np.where(wide, np.floor((low + high) / 2), high)
        reached = holds(middle)
        low, high = np.where(wide & ~reached, middle, low), np.where(reached, middle, high)
    return np.where(known, np.where(short, np.inf, high), guess)

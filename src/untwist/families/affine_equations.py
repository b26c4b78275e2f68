"""The master equations of a location, a scale and at most one form."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from untwist.arrays import Array
from untwist.numerics.roots import rising_root
from untwist.population.equations import NO_SOLUTION, NOT_CONVERGED, SOLVED, Solutions

if TYPE_CHECKING:
    from untwist.families.affine import Affine


def solve(model: Affine, guess: dict[str, float], noise: Array, wanted: Array) -> Solutions:
    """The form has an equation of its own, with one root a draw. Given the form, the rest is linear."""
    noise, form, status = np.sort(noise, axis=-1), {}, np.full(len(noise), SOLVED)
    if model.forms:
        (name,) = model.forms
        root = _form_root(model, name, guess[name], noise, wanted[:, -1])
        form[name] = model.parameters[name].from_unconstrained(root[:, None])
        status = np.select([np.isnan(root), np.isinf(root)], [NOT_CONVERGED, NO_SOLUTION], SOLVED)
    made = model.summaries(model.standard.quantile(noise, {**model.known, **form}), wanted[:, -1])
    location, scale = model.place(dict(model.known))
    if model.scale_free:
        scale = wanted[:, int(model.location_free)] / made[-1]
    if model.location_free:
        location = wanted[:, 0] - scale * made[0] if model.scale_free else scale * (wanted[:, 0] - made[0])
    solved = form | model.assemble(location, scale)
    return Solutions(np.column_stack([solved[name] for name in model.free]), status)


def _form_root(model: Affine, name: str, guess: float, noise: Array, wanted: Array) -> Array:
    span = model.parameters[name]

    def excess(free: Array, noise: Array, form: Array) -> Array:
        return model.form_excess(
            model.standard.quantile(noise, {**model.known, name: span.from_unconstrained(free[:, None])}), form
        )

    start = np.clip(float(span.to_unconstrained(guess)), *model.form_window)
    even = (np.arange(noise.shape[1]) + 0.5) / noise.shape[1]
    sign = 1 if np.diff(excess(start + np.array([-0.2, 0.2]), even[None], np.zeros(2)))[0] > 0 else -1
    return rising_root(
        lambda free, which: sign * excess(free, noise[which], wanted[which]),
        np.full(len(noise), start),
        0.3,
        model.form_window,
        1e-7,
    )

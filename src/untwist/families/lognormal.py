"""The lognormal family, with Land's exact limits for its mean."""

from __future__ import annotations

import numpy as np

from untwist.arrays import Array
from untwist.families.normal import Normal
from untwist.mechanism import POSITIVE
from untwist.mechanism.target import Form, Target
from untwist.numerics.density import integrate
from untwist.numerics.polynomials import cubic
from untwist.population.laws import Law, from_scores
from untwist.population.marginal import EXACT, Marginal
from untwist.population.pivots import Pivots
from untwist.sample import COMPLETE, Sample


class Lognormal(Normal):
    name = "lognormal"
    formula = "F(x) = Φ((log x − mu)/sigma)"
    headline = ("mean", "median", "quantile:0.95")
    support, logged, ratio = POSITIVE, True, "time ratio"

    def exact_marginal(self, sample: Sample, pivots: Pivots, route: str, target: Target) -> Marginal | None:
        if target.form is Form.MEAN and sample.design == COMPLETE:
            return Marginal.of(land(sample.n, *self.moments(sample)), EXACT, "Land")
        return super().exact_marginal(sample, pivots, route, target)


def land(n: int, centre: float, length: float) -> Law:
    """The law of the mean e^ψ, by twisting ȳ given Σ(y − ψ)², which frees it of σ.

    With sinh t = √n (ȳ − ψ)/length, the density of t given that sum is ∝ exp(−κ tanh t)/cosh(t)^(n−1).
    Land (1971), Annals of Mathematical Statistics 42, 1187–1205.
    """

    def score(psi: Array) -> Array:
        observed = np.arcsinh(np.sqrt(n) * (centre - psi) / length)
        kappa = (np.sqrt(n) * length * np.cosh(observed) / 2)[:, None]
        mode = -np.arcsinh(2 * kappa / (n - 1)) / 2

        def log_density(step: Array) -> Array:  # relative to the mode, so that nothing cancels
            ratio = np.cosh(mode + step) / np.cosh(mode)
            return -kappa * np.sinh(step) / (np.cosh(mode) ** 2 * ratio) - (n - 1) * np.log(ratio)

        steps, scores = integrate(log_density, 0 * psi, np.full(len(psi), n**-0.5), costly=False).table()
        wanted = observed - mode[:, 0]
        within = np.clip(wanted, steps[:, 1], steps[:, -2])
        tabled = cubic(within[:, None], steps, scores).ravel()
        return within - wanted - np.array(tabled)  # beyond the table, the score only has to keep rising

    variance = length**2 / (n - 1)
    return from_scores(score, centre + variance / 2, np.sqrt(variance / n + variance**2 / (2 * (n - 1))), POSITIVE)

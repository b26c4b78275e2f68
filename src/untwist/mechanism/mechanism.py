"""The sampling mechanism, and the statistics on which its master equations stand."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import ArrayLike

from untwist.arrays import Array, Numbers, Parameters
from untwist.errors import DataError, call_user
from untwist.mechanism.model import Model
from untwist.mechanism.noise import NAMED_NOISES, Noise
from untwist.mechanism.ranges import REAL, checked_range
from untwist.mechanism.target import Target
from untwist.mechanism.variable import Variable
from untwist.sample import Sample

if TYPE_CHECKING:
    from untwist.population.equations import Solver
    from untwist.population.problem import Problem
    from untwist.simulation.behaviour import Behaviour


class ScipyDistribution(Protocol):
    @property
    def cdf(self) -> Callable[..., object]: ...


ModelLike = str | Model | ScipyDistribution


class Mechanism(Model, Variable):
    """How data arise: an explaining function of noise whose law has no unknown parameter.

    Parameters
    ----------
    parameters
        The open range of each parameter, as in ``{"a": (0, inf)}``.
    noise
        "uniform", "normal", "exponential", or a function ``(rng, (draws, n)) -> array`` whose first axis is draws.
    explain
        ``explain(noise, **parameters)`` returns samples of shape (draws, n), or (draws, n, k) for vectors.
        Each parameter has shape (draws, 1). It must not draw random numbers of its own, and threads may call it.
    statistics
        ``statistics(samples)`` returns one array of shape (draws,) for each statistic, at least one a parameter.
    logpdf
        ``logpdf(x, **parameters)`` returns the log-density of each value, if they are independent and alike. The model
        then has a likelihood, which gives narrower limits, and takes censoring, late entry and rounding.
    support
        With `logpdf`, the range of the values, as in ``(0, inf)``.
    name
        What results call the model.
    start
        A rough value for each parameter. Only needed if untwist reports that it could not find one.

    Examples
    --------
    >>> import untwist as ut
    >>> model = ut.Mechanism({"top": (0, float("inf"))}, "uniform", lambda u, top: top * u, lambda x: x.max(-1))
    >>> round(ut.infer([3.1, 7.4, 5.2, 1.9], model)["top"].estimate)
    9
    """

    start: Mapping[str, float] | None = None
    density: Callable[..., ArrayLike] | None = None
    _noise = NAMED_NOISES["uniform"]

    def __init__(
        self,
        parameters: Mapping[str, tuple[float, float]],
        noise: str | Callable[[np.random.Generator, tuple[int, ...]], Array],
        explain: Callable[..., ArrayLike],
        statistics: Callable[[Array], ArrayLike | Sequence[ArrayLike]],
        *,
        logpdf: Callable[..., ArrayLike] | None = None,
        support: tuple[float, float] = REAL,
        name: str = "mechanism",
        start: Mapping[str, float] | None = None,
    ) -> None:
        if not isinstance(parameters, Mapping) or not parameters:
            raise DataError(f"parameters is {parameters!r}. Give each name its range, as in {{'a': (0, inf)}}.")
        if not callable(noise) and noise not in NAMED_NOISES:
            raise DataError(
                f"noise is {noise!r}. Choose {', '.join(NAMED_NOISES)}, or a function (rng, shape) -> array."
            )
        self.parameters = {key: checked_range(key, ends) for key, ends in parameters.items()}
        self._noise = Noise(noise) if callable(noise) else NAMED_NOISES[noise]
        self._explain, self._statistics, self.name = explain, statistics, name
        self.density, self.support = logpdf, checked_range("support", support)
        self.start = None if start is None else self.checked(start, "start", complete=True)

    @property
    def law(self) -> Variable:  # type: ignore[override]
        return self

    def mechanism(self, problem: Problem) -> Mechanism:
        return self

    def solver(self, data: Array) -> Solver | None:
        """A solver of the master equations that knows more than the general one."""
        return None

    def pivotal(self, target: Target) -> bool:
        """Whether theory makes the target's percentiles in the population bootstrap exact."""
        return False

    def admit(self, sample: Sample) -> Sample:
        sample.refuse(
            ~sample.observed | (sample.entry is not None),
            lambda i: "a Mechanism takes no censoring or late entry without a density. Give it logpdf=.",
        )
        return self.allow_for_rounding(sample)

    def simulate(
        self, rng: np.random.Generator, theta: Parameters, covariates: Array | None, shape: tuple[int, int]
    ) -> Array:
        return self.explain(self.noise(rng, *shape), theta)

    def noise(self, rng: np.random.Generator, draws: int, n: int) -> Array:
        noise = call_user("noise", self._noise.draw, rng, (draws, n))
        if noise.shape[:1] != (draws,):
            raise DataError(f"noise returned shape {noise.shape}, but its first axis must be the {draws} draws.")
        return noise

    def explain(self, noise: Array, theta: Parameters) -> Array:
        """The explaining function: the samples that this noise gives under these parameters."""
        theta = {name: column.repeat(len(noise), 0) if len(column) == 1 else column for name, column in theta.items()}
        samples = call_user("explain", self._explain, noise, **theta)
        if samples.ndim < 2 or len(samples) != len(noise):
            raise DataError(f"explain returned shape {samples.shape}, but (draws, n) is expected: ({len(noise)}, n).")
        return samples

    def statistics(self, samples: Array) -> Array:
        """The statistics of each sample, shape (draws, statistics)."""
        values = call_user("statistics", self._statistics, samples)
        if values.ndim not in (1, 2) or values.shape[-1] != len(samples):
            raise DataError(
                f"statistics returned shape {values.shape} for samples of shape {samples.shape}. It must return one "
                f"array of shape ({len(samples)},) for each statistic: reduce over the sample's axis, as in x.sum(-1)."
            )
        return np.atleast_2d(values).T

    def rho(self, noise: Array, theta: Parameters) -> Array:
        """The right-hand side of the master equations s = ρ(θ; z)."""
        return self.statistics(self.explain(noise, theta))

    def quantile(self, p: Numbers, theta: Parameters) -> Array:
        """Read off the explaining function, where it maps each noise value to one observation monotonically."""
        rows = max(len(column) for column in theta.values())
        if self._noise.quantile is not None:
            # A shuffle, to see that each value depends on its own noise alone.
            order = np.array([4, 0, 7, 2, 5, 8, 1, 6, 3])
            probe = np.tile(self._noise.quantile(np.linspace(0.001, 0.999, 9)), (rows, 1))
            sorted_out, mixed_out = self.explain(probe, theta), self.explain(probe[:, order], theta)
            if sorted_out.shape == probe.shape and np.allclose(sorted_out[:, order], mixed_out, 1e-9, 0, True):
                rises, falls = (np.diff(sorted_out) > 0).any(axis=1), (np.diff(sorted_out) < 0).any(axis=1)
                if not (rises & falls).any():
                    return self.explain(self._noise.quantile(np.where(np.reshape(falls, (-1, 1)), 1 - p, p)), theta)
        raise DataError(
            f"The distribution of one observation can't be read from {self.name}: that needs a named noise, and an "
            "explaining function that is monotone in each noise value alone. Use fit.derive for what you need."
        )

    def check(self, theta: Mapping[str, float], n: int = 10, *, rng: int | None = 0) -> Behaviour:
        """Test by simulation whether the statistics are well-behaved, as good limits need.

        Parameters
        ----------
        theta
            The parameters near which to test.
        n
            The size of the samples.
        rng
            As in `infer`.

        Returns
        -------
        Behaviour
            It is `ok` if they are monotone, never make the sample impossible, and lose little information.

        Examples
        --------
        >>> import untwist as ut
        >>> model = ut.Mechanism({"top": (0, float("inf"))}, "uniform", lambda u, top: top * u, lambda x: x.sum(-1))
        >>> model.check({"top": 2}).ok
        False
        """
        from untwist.simulation.behaviour import check

        return check(self, theta, n, rng)

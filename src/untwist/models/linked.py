"""A family whose location is a function of covariates: y = predictor(x) + scale × noise, on its working scale."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from untwist.arrays import Array, Numbers, Parameters
from untwist.covariates.stacked import Stacked
from untwist.errors import DataError
from untwist.families.affine import LOCATION, Affine
from untwist.families.recorded import allow_for_rounding
from untwist.mechanism import Mechanism, Range
from untwist.mechanism.rows import SampleLikelihood
from untwist.mechanism.target import Form, Target
from untwist.models.conditional import Conditional
from untwist.models.least_squares import LeastSquares
from untwist.population.problem import Problem
from untwist.sample import CENSORED, FAILURE_CENSORED, Sample


class LinkedLikelihood(SampleLikelihood):
    """Charted round the least-squares fit."""

    fit: LeastSquares


class Linked(Conditional):
    """A subclass says how the coefficients give the location, and charts the likelihood."""

    law: Affine

    def __init__(self, family: Affine, coefficients: Mapping[str, Range], encoder: Stacked) -> None:
        law = family.located(LOCATION)
        super().__init__(law, coefficients, dict(list(law.parameters.items())[1:]), encoder)

    def location(self, theta: Parameters, covariates: Array) -> Array:
        """On the working scale. With three axes, each row of theta has covariates of its own."""
        raise NotImplementedError

    def likelihood(self, sample: Sample) -> LinkedLikelihood:
        raise NotImplementedError

    @property
    def slopes(self) -> list[str]:
        """The free coefficients."""
        return [name for name in self.coefficients if name not in self.known]

    @property
    def spread_free(self) -> bool:
        return len(self.slopes) < len(self.free)

    def precision(self, covariates: Array | None) -> Numbers:
        """The root of each row's weight, by which its scale is divided."""
        return np.sqrt(covariates[..., -1]) if self.encoder.size and covariates is not None else 1.0

    def condition(self, theta: Parameters, covariates: Array | None) -> Parameters:
        assert covariates is not None
        own = {name: theta[name] for name in list(self.law.parameters)[1:]}
        own = self.law.sized(own, np.atleast_2d(covariates[..., -1])) if self.encoder.size else own
        return {LOCATION: self.location(theta, covariates)} | own

    def assemble(self, slopes: Array, log_scale: Array) -> Parameters:
        """Every parameter as a column, from rows of the free coefficients, and of the log scale if that is free."""
        spread = self.law.assemble(0, np.exp(log_scale)) if self.spread_free else {}
        known = {name: np.full((len(slopes), 1), value) for name, value in self.known.items()}
        return (
            known
            | dict(zip(self.slopes, slopes.T[:, :, None], strict=True))
            | {k: v for k, v in spread.items() if k != LOCATION}
        )

    def admit(self, sample: Sample) -> Sample:
        sample.check_one_column(self.name)
        if len(sample.low) < len(self.slopes) or sample.n < len(self.free):
            raise DataError(
                f"There are too few rows: {len(sample.low)} for {len(self.free)} parameters. Use fewer terms."
            )
        sample = self.law.within_support(self.allow_for_rounding(sample))  # equal responses may still identify a line
        if sample.design == FAILURE_CENSORED:  # one stopping time is no pivot when the rows differ
            sample = sample.with_design(CENSORED)
        seen = sample.count(sample.observed | sample.interval_censored)
        if (
            self.spread_free
            and seen < len(self.free)
            and not (sample.left_censored.any() and sample.right_censored.any())
        ):
            raise DataError(
                f"There are too few rows: {len(self.free)} parameters need as many uncensored values, not {seen}. "
                "Use fewer terms, or give the spread as known."
            )
        return sample

    def allow_for_rounding(self, sample: Sample) -> Sample:
        def spread(_: Array) -> float:
            fit = self.likelihood(sample).fit
            return fit.length / np.sqrt(fit.freedom) if self.spread_free else fit.scale

        return allow_for_rounding(self.law, sample, spread)

    def mechanism(self, problem: Problem) -> Mechanism:
        return _Projected(self, problem)

    def pivotal(self, target: Target) -> bool:
        return False

    def is_location(self, target: Target | None) -> bool:
        """Whether a curve of a symmetric law is the regression function itself, whose band need not hold σ too."""
        if target is None or target.form is not Form.QUANTILE:
            return target is not None and target.form is Form.MEAN and not self.law.logged
        return bool((target.points[:, 0] == 0.5).all())


class _Projected(Mechanism):
    """The statistics are the departure from the fit along each coefficient, and the length of what is left."""

    def __init__(self, model: Linked, problem: Problem) -> None:
        sample, likelihood = problem.sample, problem.likelihood
        assert isinstance(likelihood, LinkedLikelihood)
        assert sample.covariates is not None
        self.model, self.fit, self.counts, self.covariates = (
            model,
            likelihood.fit,
            sample.counts.astype(int),
            sample.covariates,
        )
        self.name, self.parameters, self.known = model.name, model.parameters, model.known
        self.start = {name: column.item() for name, column in likelihood.chart.theta(likelihood.start[None]).items()}

    def explain(self, noise: Array, theta: Parameters) -> Array:
        return self.model.law.quantile(noise, self.model.condition(theta, self.covariates.repeat(self.counts, axis=0)))

    def statistics(self, samples: Array) -> Array:
        directions = self.fit.directions.repeat(self.counts, axis=0)
        departures = self.model.law.working(samples) - self.fit.fitted.repeat(self.counts)
        departures = departures * self.model.precision(self.covariates.repeat(self.counts, axis=0))
        along = departures @ directions
        rest = np.log(np.linalg.norm(departures - along @ directions.T, axis=1, keepdims=True))
        return np.hstack([along, rest]) if self.model.spread_free else along

    def pivotal(self, target: Target) -> bool:
        return self.model.pivotal(target)

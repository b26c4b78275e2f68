"""The result of an inference."""

from __future__ import annotations

import inspect
import os
import pickle
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from untwist.arrays import Array, Parameters, in_blocks, quiet, rows_of, side_by_side
from untwist.errors import DataError, call_user, check_share
from untwist.mechanism import Model
from untwist.mechanism.likelihood import Shape
from untwist.mechanism.target import Form, Target
from untwist.population.base import Population
from untwist.population.marginal import Marginal
from untwist.population.problem import Problem
from untwist.population.routes import populate
from untwist.population.settings import Settings
from untwist.results.direct import Direct
from untwist.results.distribution import Distribution
from untwist.results.forecast import forecast
from untwist.results.interval import Interval, limits_table
from untwist.results.quantity import Quantity
from untwist.results.queries import Query
from untwist.results.region import Region
from untwist.results.residuals import residuals
from untwist.results.table import Table, Tabular
from untwist.sample import Sample
from untwist.sample.points import as_mesh, check_size

if TYPE_CHECKING:
    from untwist.simulation.audit import Audit
    from untwist.simulation.audit.run import FitAuditOptions, Quantities
    from untwist.simulation.fit_check import FitCheck


class Fit(Tabular):
    """The population of parameters that could have produced a sample, as `infer` and `regress` return it.

    ``fit["shape"]`` is one parameter, as a `Quantity`. `dist` has the properties of the variable.

    Examples
    --------
    >>> import untwist as ut
    >>> fit = ut.infer([12, 31, 45, 58, 90], "weibull")
    >>> [round(end, 1) for end in fit["shape"].interval()]
    [0.5, 3.0]
    """

    def __init__(self, model: Model, sample: Sample, settings: Settings, method: str = "auto") -> None:
        self.model, self.sample, self.settings, self.method_asked = model, sample, settings, method
        self.token = os.urandom(16)  # tells this fit from another of the same data, even after pickling
        self.origin = self.token  # fits that share it share data

    @classmethod
    def of(cls, model: Model, sample: Sample, settings: Settings, method: str) -> Self:
        """The engine's one entrance. What can't be analysed is refused now."""
        if sample.summarised and model.name != "normal":
            raise DataError(
                f"A mean and an SD are enough for the normal model alone. For {model.name}, give the values."
            )
        if sample.success and not model.law.discrete:
            raise DataError(f"The values are outcomes such as {sample.success!r}, not measurements. Use bernoulli.")
        fit = cls(model, model.admit(sample), settings, method)
        _ = fit.population
        return fit

    @cached_property
    @quiet
    def population(self) -> Population:
        return populate(Problem(self.model, self.sample, self.settings), self.method_asked)

    @property
    def method(self) -> str:
        """The route by which the population was reached."""
        return self.population.route

    @property
    def design(self) -> str:
        """What the data were taken for: "complete", "failure-censored" or "censored"."""
        return self.sample.design

    @property
    @quiet
    def notes(self) -> list[str]:
        """What a reader of the limits should know, such as draws that had no solution."""
        gauge = self.sample.gauge
        taken = f"The values were taken as {gauge}, and so as intervals. If not, give --resolution or --rounding."
        scale = f"Values and limits are those of {self.sample.name}, on that scale."
        return (
            [taken] * (gauge is not None)
            + [scale] * (self.sample.column is not None)
            + self.model.notes
            + self.population.notes
        )

    @property
    def dist(self) -> Distribution:
        """The modelled variable: its mean, quantiles, survival and so on."""
        return self.at()

    @quiet
    def at(self, /, **covariates: ArrayLike) -> Distribution:
        """The response at given covariates.

        Parameters
        ----------
        **covariates
            A value for each, by name. Arrays give a curve.

        Returns
        -------
        Distribution

        Examples
        --------
        >>> import untwist as ut
        >>> fit = ut.regress("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [2.1, 3.9, 6.2, 7.8, 10.1]})
        >>> [round(end, 1) for end in fit.at(x=6).mean().interval()]
        [11.4, 12.6]
        """
        rows = self.model.encode(covariates)
        grids = (np.asarray(each) for each in covariates.values() if rows.ndim > 1)
        grid = next((x for x in grids if x.shape == rows.shape[:-1] and x.dtype.kind in "iuf"), None)
        return Distribution(self, self.model.law_at(rows), rows, grid, lacks=self.model.lacking(covariates))

    @property
    @quiet
    def residuals(self) -> Array:
        """For each row, the normal score of its place in its fitted law. They look normal if the model is right.

        A count or a censored value has a place drawn at random from those that it could have.
        """
        return residuals(self.population)

    @property
    @quiet
    def mle(self) -> dict[str, float]:
        """The maximum-likelihood estimate, to compare with other tools."""
        values = self.model.mle(self.sample)
        if values is None:
            likelihood = self.population.problem.likelihood
            if likelihood is None or not likelihood.peak.found[0] or likelihood.shape in (Shape.NO_TOP, Shape.LEVEL):
                raise DataError(f"{self.model.name} has no likelihood with a maximum here. Use fit[name].estimate.")
            values = {name: column.item() for name, column in likelihood.chart.theta(likelihood.peak.points).items()}
        return {name: {**values, **self.model.known}[name] for name in self.model.parameters}

    def __getitem__(self, name: str) -> Quantity:
        (name,) = self._free([name])
        return Direct(self, Target.parameter(name, self.model.parameters[name]))

    @quiet
    def derive(self, function: Callable[..., ArrayLike], name: str = "derived") -> Quantity:
        """Any function of the parameters. For several fits, use `untwist.derive`.

        Parameters
        ----------
        function
            In NumPy. It takes parameters by name, as columns. An array in it makes a curve.
        name
            What tables and plots call the result.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> fit = ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal")
        >>> round(fit.derive(lambda mu, sigma: sigma / mu).estimate, 2)
        0.04
        """
        try:
            accepted = inspect.signature(function).parameters
        except (TypeError, ValueError) as error:
            raise DataError(
                "derive needs a function of named parameters, as in lambda shape, scale: scale / shape."
            ) from error
        takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
        names = [each for each in self.model.parameters if takes_all or each in accepted]
        if not names:
            raise DataError(
                f"The function takes none of the parameters. They are: {', '.join(self.model.parameters) or 'none'}."
            )

        def values(theta: Parameters) -> Array:
            rows = len(theta[names[0]])
            result = call_user("derive", function, **{each: theta[each] for each in names})
            if result.shape[:1] != (rows,) or result.ndim > 2:
                raise DataError(
                    f"The derive function returned shape {result.shape}, but ({rows}, 1) or ({rows}, points) "
                    "is expected."
                )
            return result.reshape(rows, -1)

        def at(theta: Parameters, points: Array) -> Array:
            return np.take_along_axis(values(theta), np.atleast_2d(points[..., 0]), axis=1)

        # Three rows are enough to show the shape.
        size = values(rows_of(self.population.centre, np.zeros(3, int))).shape[1]
        check_size(size, name)
        target = Target(name, Form.FUNCTION, at, points=np.arange(size)[:, None], uses=tuple(names), smooth=False)
        return Direct(self, target, () if size == 1 else (size,))

    def predict(self) -> Quantity:
        """The next observation: short for `Distribution.predict` on `dist`.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> [round(end, 1) for end in ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal").predict().interval()]
        [8.9, 11.1]
        """
        return self.dist.predict()

    @quiet
    def forecast(self, horizon: ArrayLike, after: ArrayLike = 0) -> Quantity:
        """How many of the units that are still running will fail. Its limits are on that count itself.

        Parameters
        ----------
        horizon
            How much longer each of them will run. An array gives the total by each time.
        after
            Count only the failures after this much. With arrays, that gives the number in each period.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> fit = ut.infer(ut.Sample.parse(["120", "310", "450", "500+"], counts=[1, 1, 1, 97]), "weibull")
        >>> fit.forecast(300).interval().low
        0.0
        """
        return forecast(self, horizon, after)

    def tolerance(self, content: float = 0.9, level: float = 0.95, side: str = "both") -> Interval:
        """Tolerance limits: short for `Distribution.tolerance` on `dist`.

        Parameters
        ----------
        content, level, side
            As there.

        Returns
        -------
        Interval

        Examples
        --------
        >>> import untwist as ut
        >>> round(ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal").tolerance(0.9, 0.95, "lower").low, 2)
        8.76
        """
        return self.dist.tolerance(content, level, side)

    def region(self, *names: str, level: float = 0.95) -> Region:
        """A confidence region for several parameters together.

        Parameters
        ----------
        *names
            The parameters: by default, all that are free.
        level
            The share of samples whose region holds all their true values at once.

        Returns
        -------
        Region

        Examples
        --------
        >>> import untwist as ut
        >>> ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal").region().contains(mu=10, sigma=0.4)
        True
        """
        names = self._free(names or self.model.free)
        if len(set(names)) < max(len(names), 1):
            raise DataError(
                f"A region needs distinct parameters, not {names}. {self.model.name} has: "
                f"{', '.join(self.model.free) or 'none'}."
            )
        return Region(self, names, check_share(level))

    @quiet
    def joint_cdf(self, /, **values: ArrayLike) -> float | Array:
        """The share of the draws in which every named parameter is at or below its value.

        Parameters
        ----------
        **values
            By name. Arrays broadcast.

        Returns
        -------
        float or ndarray

        Examples
        --------
        >>> import untwist as ut
        >>> print(ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal").joint_cdf(mu=10.02, sigma=100).round(1))
        0.5
        """
        values = dict(zip(self._free(list(values) or [""]), values.values(), strict=True))
        theta, shape = as_mesh(values)
        draws = side_by_side(self.population.draws, values)
        points = side_by_side(theta, values)
        shares = in_blocks(lambda part: (part[:, :, None] >= draws.T).all(axis=1).mean(axis=1), points, len(draws) // 8)
        return shares.reshape(shape)[()]

    def table(
        self, quantities: Sequence[str] | None = None, level: float = 0.95, side: str = "both", *, audit: bool = False
    ) -> Table:
        """Limits on several quantities, each at its own level and not jointly.

        Parameters
        ----------
        quantities
            Names, such as "shape", "B10" or "sf:600". By default, the parameters and the model's usual quantities.
        level, side
            As in `Quantity.interval`.
        audit
            Also measure how often each approximate limit misses, in 2,000 samples like this one. Its record then has
            ``"audit": {"above": ..., "below": ..., "replications": ..., "failures": ...}``, as in `Audit`.

        Returns
        -------
        Table

        Examples
        --------
        >>> import untwist as ut
        >>> fit = ut.infer([12, 31, 45, 58, 90], "weibull")
        >>> [row["quantity"] for row in fit.table(["shape", "B10"]).to_records()]
        ['shape', 'B10']
        """
        queries = Query.each(self.model, quantities, level, side)
        table = limits_table(self.heading(), [query.interval(self).records()[0] for query in queries], self.notes)
        if not audit:
            return table
        from untwist.simulation.audit import audited

        return audited(self, table, queries)

    def heading(self) -> list[str]:
        known = "".join(f", {name} = {value:g} known" for name, value in self.model.known.items())
        formula = f": {self.model.formula}" if self.model.formula else ""
        route = [f"Route: {self.method}, since {self.population.reason}"] * bool(self.population.reason)
        return [f"Model: {self.model.name}{known}{formula}", f"Sample: {self.sample}", *route]

    def audit(self, quantities: Quantities | None = None, **options: Unpack[FitAuditOptions]) -> Audit:
        """Measure how often limits miss, on samples simulated like this one.

        Parameters
        ----------
        quantities
            As in `untwist.audit`.
        **options
            Those of `untwist.audit`, and two more. `truth` has the parameters to simulate: by default, the centre of
            the population. `at` has the covariates at which a regression's "mean" or "next" is asked, as ``{"x": 6}``.

        Returns
        -------
        Audit

        Examples
        --------
        >>> import untwist as ut
        >>> fit = ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal")
        >>> fit.audit("mu", replications=10, rivals=False).row("mu")["guarantee"]
        'exact'
        """
        from untwist.simulation.audit import audit_fit

        return audit_fit(self, quantities, **options)

    def check(self, simulations: int = 199) -> FitCheck:
        """Test whether the data could have come from the model, by simulating it with the same censoring.

        Parameters
        ----------
        simulations
            How many samples to simulate. The least possible p-value is 1/(simulations + 1).

        Returns
        -------
        FitCheck
            With `p_value`, and `rejected` at the 5% level. A small sample can't confirm a model.

        Examples
        --------
        >>> import untwist as ut
        >>> ut.infer([12, 31, 45, 58, 90], "weibull").check().rejected
        False
        """
        from untwist.simulation.fit_check import check_fit

        return check_fit(self, simulations)

    def marginals(self, target: Target) -> list[Marginal]:
        return Direct(self, target).marginals

    def refitted(self, sample: Sample, settings: Settings) -> Self:
        """The same analysis of another sample."""
        return self.of(self.model, sample, settings, self.method_asked)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            hint = f" The modelled variable is under .dist, as in fit.dist.{name}(...)." * hasattr(Distribution, name)
            raise AttributeError(f"A fit has no attribute {name!r}.{hint}")

    def _free(self, typed: Sequence[str]) -> tuple[str, ...]:
        names = tuple(map(self.model.resolve, typed))
        for name in names:
            if name not in self.model.free:
                what = "is known, so it has no limits" if name in list(self.model.known) else "is not a parameter"
                raise DataError(f"{name!r} {what}. The free parameters are: {', '.join(self.model.free) or 'none'}.")
        return names

    def __reduce__(self) -> tuple[Any, ...]:
        """Only what the fit was made from is stored. The same inputs give the same digits again."""
        import cloudpickle

        state = {key: value for key, value in vars(self).items() if key != "population"}
        return _restored, (type(self), cloudpickle.dumps(state))


def _restored(kind: type[Fit], state: bytes) -> Fit:
    fit = kind.__new__(kind)
    vars(fit).update(pickle.loads(state))
    return fit

"""A joint confidence region of parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from untwist.arrays import Array, quiet, side_by_side
from untwist.errors import DataError
from untwist.limits.regions import confidence_set
from untwist.mechanism.target import Target
from untwist.population.marginal import share_error
from untwist.results.table import Record, Table, Tabular, figures, percent
from untwist.sample.points import as_mesh

if TYPE_CHECKING:
    from untwist.results.fit import Fit


class Region(Tabular):
    """A joint confidence region, as `Fit.region` returns it. It prints how far it extends in each parameter.

    Attributes
    ----------
    names, level
        The parameters that it holds together, and with what confidence.
    guarantee, method, mc_error
        As in `Interval`, but the Monte Carlo standard error is that of the level.

    Examples
    --------
    >>> import untwist as ut
    >>> ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal").region().names
    ('mu', 'sigma')
    """

    @quiet
    def __init__(self, fit: Fit, names: tuple[str, ...], level: float) -> None:
        self.fit, self.names, self.level = fit, names, level
        self._set = confidence_set(fit.population, fit.marginals, level, names)
        self.guarantee, self.method = self._set.guarantee, self._set.method
        self.mc_error = share_error(level, self._set.draws)

    @quiet
    def contains(self, /, **values: ArrayLike) -> bool | Array:
        """Whether the region holds these values of its parameters.

        Parameters
        ----------
        **values
            One for each name. Arrays broadcast.

        Returns
        -------
        bool or ndarray

        Examples
        --------
        >>> import untwist as ut
        >>> ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal").region().contains(mu=[10, 15], sigma=0.4).tolist()
        [True, False]
        """
        if set(values) != set(self.names):
            raise DataError(f"This region needs a value for each of {', '.join(self.names)}, and for nothing else.")
        model, (theta, shape) = self.fit.model, as_mesh(values)
        possible = np.all(
            [(model.parameters[name].low <= x) & (x <= model.parameters[name].high) for name, x in theta.items()],
            axis=0,
        )
        held = self._set.contains(model.columns(theta) if len(theta) == len(model.free) else theta) & possible[:, 0]
        return held.reshape(shape) if shape else bool(held[0])

    @quiet
    def boundary(self) -> Array:
        """Points on the edge. For two parameters they run once round, and close.

        Returns
        -------
        ndarray
            A row for each point, and a column for each name.

        Examples
        --------
        >>> import untwist as ut
        >>> ut.infer([9.8, 10.4, 10.1, 9.5, 10.3], "normal").region().boundary().shape[1]
        2
        """
        edge = self._set.edge()
        points = side_by_side(edge, self.names)
        return np.vstack([points, points[:1]]) if len(self.names) == 2 else points

    @quiet
    def table(self) -> Table:
        records: list[Record] = []
        for name in self.names:
            low, high = self._set.envelope(Target.parameter(name, self.fit.model.parameters[name]))[:, 0]
            records.append({"parameter": name, "low": float(low), "high": float(high)})
        heading = [f"{percent(self.level)} joint region ({self.guarantee}, {self.method}). It extends over:"]
        cells = [[record["parameter"], *figures(record["low"], record["high"])] for record in records]
        return Table(heading, ["parameter", "low", "high"], cells, [], records)

    def __reduce__(self) -> tuple[Any, ...]:
        return Region, (self.fit, self.names, self.level)

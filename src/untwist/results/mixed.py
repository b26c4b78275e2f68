"""The result of a fit with batches or other random factors."""

from __future__ import annotations

import numpy as np
from scipy.special import nctdtrit, ndtri

from untwist.arrays import Array, Parameters, quiet
from untwist.errors import DataError, check_number, check_share
from untwist.mechanism import POSITIVE, UNIT
from untwist.mechanism.target import Form, Target
from untwist.models.mixed import RESIDUAL, Mixed
from untwist.population.marginal import APPROXIMATE
from untwist.results.direct import Direct
from untwist.results.interval import Interval, limits_table, tail_of
from untwist.results.quantity import Quantity
from untwist.results.regression import Regression
from untwist.results.table import Table

_SPREAD = 6  # standard deviations of a gauge that are set against the tolerance, by custom


class MixedFit(Regression):
    """A `Fit` with random factors. Its `dist` is the law of a value from a new batch.

    Examples
    --------
    >>> import untwist as ut
    >>> fit = ut.infer([61, 63, 58, 57, 66, 64], "normal", batch=list("aabbcc"))
    >>> fit.model.free, [round(end) for end in fit["mu"].interval()]
    (('mu', 'sigma_batch', 'sigma_residual'), [52, 71])
    """

    model: Mixed

    def variance(self, *components: str) -> Quantity:
        """The variance of one component, or the sum of several. For lognormal values it is that of their logarithms.

        Parameters
        ----------
        *components
            Random factors, or "residual". With none, it is the total.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> fit = ut.infer([61, 63, 58, 57, 66, 64], "normal", batch=list("aabbcc"))
        >>> [round(end, 1) for end in fit.variance("residual").interval()]
        [0.5, 20.9]
        """
        return self._of_variances(Form.VARIANCE, components)

    def share(self, *components: str) -> Quantity:
        """Their share of the total variance. For one factor, that is the intraclass correlation.

        Parameters
        ----------
        *components
            As in `variance`.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> fit = ut.infer([61, 63, 58, 57, 66, 64], "normal", batch=list("aabbcc"))
        >>> [round(end, 2) for end in fit.share("batch").interval()]
        [0.08, 1.0]
        """
        if not components or RESIDUAL not in self.model.components:
            raise DataError("share needs the name of a component, and a residual variance that all rows have.")
        return self._of_variances(Form.SHARE, components)

    def gauge(
        self, part: str = "part", tolerance: float | None = None, level: float = 0.95, side: str = "both"
    ) -> Table:
        """A gauge study: repeatability, reproducibility and both together, each as a standard deviation and a share.

        Parameters
        ----------
        part
            The factor that is the product. All other variation is the gauge's.
        tolerance
            The width of the specification. Six standard deviations are then given as a share of it too.
        level, side
            As in `Quantity.interval`.

        Returns
        -------
        Table

        Examples
        --------
        >>> import untwist as ut
        >>> table = {"part": list("aabbcc") * 2, "by": [1] * 6 + [2] * 6, "y": [5, 6, 9, 8, 2, 2, 6, 7, 9, 11, 3, 4]}
        >>> rows = ut.regress("y ~ 1", table, random=["part", "by"]).gauge().to_records()
        >>> [row["quantity"] for row in rows[:3]]
        ['repeatability SD', 'reproducibility SD', 'gauge SD']
        """
        rows = [each.interval(level, side).records()[0] for each in self.gauge_quantities(part, tolerance)]
        return limits_table(["Gauge study"], rows, self.notes)

    def gauge_quantities(self, part: str, tolerance: float | None) -> list[Quantity]:
        others = [name for name, own in zip(self.model.factors, self.model.chosen([part]), strict=False) if not own]
        sums = {"repeatability": [RESIDUAL], "reproducibility": others, "gauge": [*others, RESIDUAL]}
        sums = sums if others else {"repeatability": [RESIDUAL]}
        spreads = {name: self.variance(*each) ** 0.5 for name, each in {**sums, part: [part], "total": []}.items()}
        rows = [spread.named(f"{name} SD") for name, spread in spreads.items()]
        rows += [self.share(*each).named(f"{name} share of variance") for name, each in sums.items()]
        if tolerance is not None:
            if self.model.law.logged:
                raise DataError("A lognormal's spreads are of logarithms, which have no tolerance. Use normal.")
            width = check_number(tolerance, "tolerance", 0) / _SPREAD
            rows += [(spreads[name] / width).named(f"{name} share of tolerance") for name in sums]
        return rows

    @quiet
    def tolerance(
        self, content: float = 0.9, level: float = 0.95, side: str = "both", method: str = "auto"
    ) -> Interval:
        """Tolerance limits for a value from a new batch.

        Parameters
        ----------
        content, level, side
            As in `Distribution.tolerance`.
        method
            "cmh17" gives the ANOVA basis value of the Composite Materials Handbook, for one side and one factor.

        Returns
        -------
        Interval

        Examples
        --------
        >>> import untwist as ut
        >>> fit = ut.infer([61, 63, 58, 57, 66, 64], "normal", batch=list("aabbcc"))
        >>> round(fit.tolerance(0.9, 0.95, "lower", method="cmh17").low, 1)
        38.7
        """
        if method == "auto":
            return super().tolerance(content, level, side)
        tail_of(level, side)
        model, content = self.model, check_share(content, "content")
        plain = len(model.components) == 2 and not (model.encoder.values or model.encoder.size or model.known)
        if str(method).lower() != "cmh17" or side == "both" or not plain:
            raise DataError(
                "method may be 'auto', or 'cmh17' for one side of one sample in batches with nothing known."
            )
        (codes,), y, law = model.factors.values(), model.working(self.sample), model.law
        limit = law.natural(y.mean() + (1 if side == "upper" else -1) * _vangel(y, codes[model.rows], content, level))
        low, high = (law.support.low, limit) if side == "upper" else (limit, law.support.high)
        return Interval(
            float(low), float(high), level, side, "CMH-17 ANOVA", APPROXIMATE, 0.0, name=f"tolerance:{content:g}"
        )

    def _of_variances(self, form: Form, components: tuple[str, ...]) -> Quantity:
        model = self.model

        def function(theta: Parameters, chosen: Array) -> Array:
            variances = model.variances(theta)
            part = (variances[:, None] * chosen).sum(axis=-1)
            return part / variances.sum(axis=1, keepdims=True) if form is Form.SHARE else part

        name = f"{form.name.lower()}:{'+'.join(map(str, components)) or 'total'}"
        span = UNIT if form is Form.SHARE else POSITIVE
        return Direct(self, Target(name, form, function, span, model.chosen(components)[None]))


def _vangel(y: Array, codes: Array, content: float, level: float) -> float:
    """The distance of the limit from the mean: Vangel (1992), Technometrics 34, 176–185."""
    sizes = np.bincount(codes)
    means, count, total = np.bincount(codes, y) / sizes, len(sizes), len(y)
    between = sizes @ (means - y.mean()) ** 2 / (count - 1)
    within = np.sum((y - means[codes]) ** 2) / (total - count)
    usual = (total - sizes @ sizes / total) / (count - 1)
    pooled, apart = (nctdtrit(n - 1, ndtri(content) * np.sqrt(n), level) / np.sqrt(n) for n in (total, count))
    ratio = max(between / within, 1)
    factor = pooled - apart / np.sqrt(usual) + (apart - pooled) * np.sqrt(ratio / (ratio + usual - 1))
    return factor / (1 - 1 / np.sqrt(usual)) * np.sqrt((between + (usual - 1) * within) / usual)

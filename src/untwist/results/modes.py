"""The result of a fit with failure modes."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from untwist.errors import DataError
from untwist.mechanism.lifetimes import First
from untwist.models.competing import Competing
from untwist.results.distribution import Distribution
from untwist.results.fit import Fit
from untwist.results.interval import limits_table
from untwist.results.quantity import Quantity
from untwist.results.table import Table, Tabular

if TYPE_CHECKING:
    from untwist.simulation.fit_check import FitCheck


class _Net(Distribution):
    def cdf(self, t: ArrayLike) -> Quantity:
        """The share that would fail if the other modes took no unit first. Such risks add up to more than the whole."""
        risk = super().cdf(t)
        return risk.named(f"{risk.name} (net risk)")


class SomeModes(Tabular):
    """Life under some of a fit's failure modes. Its quantities are those of the whole fit, so they can be compared.

    Attributes
    ----------
    dist
        As in `Fit`. Of one mode, ``["shape"]`` is a parameter.

    Examples
    --------
    >>> import untwist as ut
    >>> fit = ut.infer([5, 30, 70, 81, 90, 99], "weibull", modes=["surge"] * 3 + ["wear"] * 3)
    >>> round(fit.mode("wear")["shape"].estimate)
    11
    """

    def __init__(self, fit: ModesFit, places: Sequence[int], words: str) -> None:
        self._fit, parts = fit, {fit.model.prefixes[i]: fit.model.parts[i] for i in places}
        self._prefixes, self.dist = list(parts), _Net(fit, First(parts), fit.dist.covariates, words=words)

    def __getitem__(self, name: str) -> Quantity:
        return self._fit[self._prefixes[0] + name if len(self._prefixes) == 1 else name]

    def table(self) -> Table:
        own = [self._fit[name] for name in self._fit.model.free if name.startswith(tuple(self._prefixes))]
        return limits_table([], [each.to_records()[0] for each in (*own, self.dist.quantile(0.1), self.dist.median())])


class ModesFit(Fit):
    """A `Fit` with several independent failure modes. Its `dist` is the life of a unit that may fail by any.

    Examples
    --------
    >>> import untwist as ut
    >>> ut.infer([5, 30, 70, 81, 90, 99], "weibull", modes=["surge"] * 3 + ["wear"] * 3).model.free
    ('surge_shape', 'surge_scale', 'wear_shape', 'wear_scale')
    """

    model: Competing

    def mode(self, mode: Hashable) -> SomeModes:
        """Life if this were the only way to fail.

        Parameters
        ----------
        mode
            Its label.

        Returns
        -------
        SomeModes

        Examples
        --------
        >>> import untwist as ut
        >>> fit = ut.infer([5, 30, 70, 81, 90, 99], "weibull", modes=["surge"] * 3 + ["wear"] * 3)
        >>> round(fit.mode("wear").dist.quantile(0.1).estimate, -1)
        80.0
        """
        return SomeModes(self, [self.model.place(mode)], f" of {mode}")

    def without(self, *modes: Hashable) -> SomeModes:
        """Life if these modes were designed out, and the others stayed as they are.

        Parameters
        ----------
        *modes
            Their labels.

        Returns
        -------
        SomeModes

        Examples
        --------
        >>> import untwist as ut
        >>> fit = ut.infer([5, 30, 70, 81, 90, 99], "weibull", modes=["surge"] * 3 + ["wear"] * 3)
        >>> (fit.without("surge").dist.quantile(0.1) / fit.dist.quantile(0.1)).estimate > 3
        True
        """
        removed = list(map(self.model.place, modes))
        if not (left := [place for place in range(len(self.model.modes)) if place not in removed]):
            raise DataError("With every mode removed, the data show no way to fail. Leave one in.")
        return SomeModes(self, left, f" without {' and '.join(map(str, modes))}")

    def apart(self) -> dict[Hashable, Fit]:
        """Each mode's own fit, which knows nothing of this one."""
        model = self.model
        triples = zip(model.modes, model.parts, model.samples(self.sample), strict=True)
        return {mode: Fit(part, sample, self.settings) for mode, part, sample in triples}

    def check(self, simulations: int = 199) -> FitCheck:
        """That of the mode which fits worst, with Bonferroni's allowance for their number."""
        checks = {mode: fit.check(simulations) for mode, fit in self.apart().items()}
        mode, worst = min(checks.items(), key=lambda each: each[1].p_value)
        name = f"{worst.model} (worst for {mode})"
        return replace(worst, model=name, p_value=min(worst.p_value * len(checks), 1.0))

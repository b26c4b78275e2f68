"""The result of a regression."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from untwist.arrays import quiet
from untwist.errors import DataError
from untwist.results.crossing import solve
from untwist.results.fit import Fit
from untwist.results.quantity import Quantity

if TYPE_CHECKING:
    from untwist.simulation.term_test import TermTest


class Regression(Fit):
    """A `Fit` with covariates, as `regress` returns it.

    Examples
    --------
    >>> import untwist as ut
    >>> fit = ut.regress("cases ~ arm", {"cases": [9, 2], "arm": [0, 1]}, family="poisson", exposure=[100, 110])
    >>> [row["quantity"] for row in fit.to_records()]
    ['Intercept', 'arm', 'rate ratio:arm']
    """

    @quiet
    def solve(self, covariate: str, /, **given: ArrayLike) -> Quantity:
        """The value of a covariate that gives a wanted response, such as an LD50, or that lies behind new readings.

        Its limits are open if the response may not depend on the covariate.

        Parameters
        ----------
        covariate
            The name of the unknown.
        **given
            Each other covariate, and one thing more. That is a quantity and its wanted value, as in ``mean=0.5``,
            ``median=`` or ``B10=``, where an array makes a curve. Or it is ``observed=``, with one or more new readings
            of the same unknown, whose own noise is then allowed for. If the data had weights, trials or an exposure,
            so must the readings.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> table = {"dose": [1, 2, 4, 8], "dead": [1, 3, 7, 9]}
        >>> fit = ut.regress("dead ~ log(dose)", table, family="binomial", trials=10)
        >>> [round(end, 1) for end in fit.solve("dose", mean=0.5).interval()]
        [1.9, 4.3]
        """
        return solve(self, covariate, given)

    def test(self, term: str) -> TermTest:
        """Test that a term has no effect. Its interactions are left out, as in a type II table.

        With normal noise and no censoring it is the exact F test. One coefficient has the p-value that agrees with its
        limits. Otherwise the likelihood ratio is calibrated by simulating the fit without the term.

        Parameters
        ----------
        term
            As in the formula, or a column's name, or one coefficient. The name of a parameter in `varying`, such as
            "shape", tests whether it is the same in every row.

        Returns
        -------
        TermTest
            With `p_value` and its `guarantee`.

        Examples
        --------
        >>> import untwist as ut
        >>> fit = ut.regress("y ~ g", {"y": [5.1, 4.9, 6.2, 5.8, 7.1, 7.4], "g": list("aabbcc")})
        >>> round(fit.test("g").p_value, 4)
        0.0046
        """
        from untwist.simulation.term_test import term_test

        return term_test(self, term)

    def acceleration(self, use: Mapping[str, ArrayLike], stress: Mapping[str, ArrayLike]) -> Quantity:
        """The acceleration factor: how many times as long the median life is in use as under stress.

        Parameters
        ----------
        use, stress
            The covariates of each condition, as `at` takes them.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> import untwist as ut
        >>> table = {"celsius": [150, 150, 200, 200], "hours": [900, 1100, 90, 110]}
        >>> fit = ut.regress("hours ~ arrhenius(celsius)", table, family="lognormal")
        >>> round(fit.acceleration({"celsius": 150}, {"celsius": 200}).estimate)
        10
        """
        if self.model.law.support.low != 0 or not (isinstance(use, Mapping) and isinstance(stress, Mapping)):
            raise DataError("An acceleration factor needs a family of lives, and two dicts such as {'celsius': 60}.")
        return (self.at(**use).median() / self.at(**stress).median()).named("acceleration factor")

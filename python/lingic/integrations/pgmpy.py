"""A conditional independence test for pgmpy."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from lingic import _core
from lingic._data.options import check_number
from lingic._data.typing import Data, Name, NanPolicy
from lingic._independence.registry import TestChoice
from lingic._models.linear import Standardized, linearize
from lingic._models.regression import invert
from lingic.integrations._cached import CachedTest

__all__ = ["CITest"]


class CITest:
    """A test on one table, to pass as ``ci_test=`` to pgmpy's PC, metrics and edge strengths.

    Parameters
    ----------
    data : table
        The table that pgmpy is given. Every answer comes from this one, so make a new test for new data.
    test : {"combined", "lingic", "scit", "hsic", "fisher_z"} or callable
        As for `lingic.pc`. Each pair is tested once for each conditioning set, with the earlier
        column as x.
    nan_policy : {"raise", "omit"}
        "omit" drops the rows that have a missing value in any column.

    Attributes
    ----------
    statistic_, p_value_ : float
        Those of the latest query.

    Examples
    --------
    >>> import lingic, pandas
    >>> chain = lingic.CausalGraph.from_edges([("a", "b"), ("b", "c")])
    >>> data, _ = lingic.simulate.linear_model(chain, 500, weights=(0.8, 1), rng=0)
    >>> independent = lingic.integrations.pgmpy.CITest(pandas.DataFrame(data, columns=chain.nodes))
    >>> independent("a", "c"), independent("a", "c", ["b"], significance_level=0.01)
    (False, True)
    """

    statistic_: float
    p_value_: float

    def __init__(self, data: Data, *, test: TestChoice = "combined", nan_policy: NanPolicy = "raise") -> None:
        self._cached = CachedTest(data, test, nan_policy)

    def is_independent(
        self, X: Name, Y: Name, Z: Iterable[Name] = (), significance_level: float = 0.05, **_: Any
    ) -> bool:
        """Whether the p-value is at least `significance_level`. pgmpy's other keywords are ignored."""
        level = check_number("significance_level", significance_level, 0, 1)
        # Not read from p_value_, which another of the threads of pgmpy's PC may have replaced.
        return self._run(X, Y, Z, level)[1] >= level

    def __call__(
        self,
        X: Name,
        Y: Name,
        Z: Iterable[Name] = (),
        significance_level: float = 0.05,
        boolean: bool = True,
        **_: Any,
    ) -> bool | tuple[float, float]:
        """`is_independent`; or with ``boolean=False``, the effect size and the p-value."""
        if boolean:
            return self.is_independent(X, Y, Z, significance_level)
        pvalue = self.run_test(X, Y, Z)[1]
        return self.effect_size_, pvalue

    def run_test(self, X: Name, Y: Name, Z: Iterable[Name] = ()) -> tuple[float, float]:
        """The statistic and the p-value."""
        return self._run(X, Y, Z, None)

    @property
    def effect_size_(self) -> float:
        """The absolute partial correlation of the latest query, as in pgmpy's own continuous tests.

        With a category as X or Y, it is the largest canonical correlation.
        """
        table = self._cached.table
        if table.categories[list(self._latest[:2])].any():
            return _canonical_correlation(linearize(table.select(self._latest), 2))
        found = table.core.run(_core.Test.fisher(), False, np.array([self._latest], np.int64))
        return abs(float(found.correlation[0]))

    def _run(self, x: Name, y: Name, given: Iterable[Name], level: float | None) -> tuple[float, float]:
        self._latest = query = self._cached.query(x, y, given)
        self.statistic_, self.p_value_ = result = self._cached.run(query, level)
        return result


def _canonical_correlation(linear: Standardized) -> float:
    """Of the two nodes: their correlation under the best scores for a category's labels."""
    x, y = linear.columns
    shared = linear.correlations[np.ix_(x, y)]
    explained = shared @ invert(linear.correlations[np.ix_(y, y)]) @ shared.T
    squares = np.linalg.eigvals(invert(linear.correlations[np.ix_(x, x)]) @ explained).real
    return float(np.sqrt(np.clip(squares.max(), 0, 1)))

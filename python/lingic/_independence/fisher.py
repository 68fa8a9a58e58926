"""Fisher's z test of the partial correlation."""

from typing import Any

import numpy as np
from scipy.special import ndtr

from lingic import _core
from lingic._data.sample import Sample
from lingic._data.table import Table
from lingic._data.typing import Data, Floats, Indices, NanPolicy
from lingic._independence.base import Batch, Test
from lingic._independence.pvalues import SMALLEST, at_least
from lingic._independence.results import IndependenceResult


def fisher_z(x: Data, y: Data, given: Data = None, *, nan_policy: NanPolicy = "raise") -> IndependenceResult:
    """Test whether the partial correlation of two single columns is zero.

    `statistic` is ``atanh(r) * sqrt(n - k - 3)``, where k is the rank of `given`. The test sees
    linear dependence only. The parameters are those of `lingic.test`.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> z, u, v = np.random.default_rng(0).uniform(-1, 1, (3, 200))
    >>> lingic.fisher_z(z + u, z + v).pvalue < 1e-6, lingic.fisher_z(z + u, z + v, given=z).pvalue > 0.05
    (True, True)
    """
    return Fisher().one(x, y, given, nan_policy)


def fisher(correlation: Any, rows: Any, conditioned: Any) -> tuple[Any, Any]:
    """Fisher's z and its two-sided p-value."""
    # Shrinking by one rounding error keeps a perfect correlation's z finite.
    degrees = rows - conditioned - 3
    z = np.arctanh(correlation * (1 - 2**-53)) * at_least(degrees, 0) ** 0.5
    return z, 2 * ndtr(-abs(z)) + SMALLEST


class Fisher(Test):
    name, function, budget, is_cheap = "fisher_z", fisher_z, 2_000_000, True

    is_linear, weight = True, 0.2

    def upper_bound(self, correlations: Floats, ranks: Floats, rows: float, sample: Sample) -> Floats:
        return np.asarray(fisher(correlations, rows, ranks)[1])

    def with_robust(self, robust: bool) -> Test:
        return self

    def core(self) -> _core.Test:
        return _core.Test.fisher()

    def conclude(self, outcome: _core.Outcome | _core.Outcomes) -> tuple[Any, Any]:
        return fisher(outcome.correlation, outcome.rows, outcome.rank)

    def many(self, table: Table, queries: Indices) -> Batch:
        if not table.is_plain:
            return super().many(table, queries)
        correlations, ranks = table.partial_correlations(queries)
        return Batch(*fisher(correlations, table.rows, ranks))

"""The partial correlation and LiNGIC at once."""

from typing import Any

import numpy as np

from lingic import _core
from lingic._data.sample import Sample
from lingic._data.typing import Data, Floats, NanPolicy
from lingic._independence.base import Test
from lingic._independence.fisher import fisher
from lingic._independence.pvalues import at_least, gamma_tail, largest_tail
from lingic._independence.results import IndependenceResult

#: The share of the level that the combined test spends on the partial correlation.
FISHER_SHARE = 0.9
#: Up to this much extra variance, the normal tail is within a factor of about 1.5 at 0.001.
HARMLESS_EXCESS = 0.25
#: The most excess kurtosis that values within four standard deviations can have.
CLIPPED_KURTOSIS = 13


def combined_test(
    x: Data, y: Data, given: Data = None, *, robust: bool = True, nan_policy: NanPolicy = "raise"
) -> IndependenceResult:
    """Test two single columns with the partial correlation and LiNGIC at once.

    The p-value is ``min(1, p_fisher / 0.9, p_lingic / 0.1)``. It keeps nearly all the power of
    Fisher's z against correlation, and also sees the dependence that correlation misses, such as two
    paths that cancel. When both variables have heavy tails, Fisher's p-value is first raised to allow
    for outliers that share a row by chance. `statistic` and `parts` are LiNGIC's.
    The parameters are those of `lingic.test`.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> u, v = np.random.default_rng(0).uniform(-1, 1, (2, 500))
    >>> lingic.fisher_z(u + v, u - v).pvalue > 0.05, lingic.combined_test(u + v, u - v).pvalue < 1e-6
    (True, True)
    """
    return Combined().with_robust(robust).one(x, y, given, nan_policy)


class Combined(Test):
    name, function, budget, has_parts = "combined", combined_test, 2_000_000, True

    is_linear = True

    def core(self) -> _core.Test:
        return _core.Test.combined()

    def conclude(self, outcome: _core.Outcome | _core.Outcomes) -> tuple[Any, Any]:
        return outcome.statistic, combine(guarded_fisher(outcome), largest_tail(outcome))

    def upper_bound(self, correlations: Floats, ranks: Floats, rows: float, sample: Sample) -> Floats:
        # Clipping keeps the guard idle, unless a column is mostly one value and so cannot be clipped.
        is_tame = (
            self.robust
            and rows * HARMLESS_EXCESS > CLIPPED_KURTOSIS**2
            and not any(map(sample.is_discrete, range(sample.size)))
        )
        bound = fisher(correlations, rows, ranks)[1] if is_tame else most_guarded(correlations, ranks, rows)
        return np.asarray(bound / FISHER_SHARE)


def guarded_fisher(outcome: _core.Outcome | _core.Outcomes) -> Any:
    """Fisher's p-value, raised where outliers that share a row by chance could explain the correlation.

    Over permutations, ``(n - 1) r**2`` has mean 1 and variance about ``2 + kurtoses / n``.
    """
    correlation, conditioned, rows = outcome.correlation, outcome.rank, outcome.rows
    pvalue, excess = fisher(correlation, rows, conditioned)[1], outcome.kurtoses / at_least(rows, 1)
    if not np.any(excess > HARMLESS_EXCESS):
        return pvalue
    tail = gamma_tail(1 / (2 + excess), np.maximum(rows - 1 - conditioned, 0) * correlation**2 / (2 + excess))
    return np.maximum(pvalue, np.where(excess > HARMLESS_EXCESS, tail, 0))


def most_guarded(correlation: Any, conditioned: Any, rows: float) -> Any:
    """A bound on `guarded_fisher` for any kurtoses: its gamma never has more than 0.33 / t past t."""
    squared = (rows - 1 - conditioned) * correlation**2
    return np.maximum(fisher(correlation, rows, conditioned)[1], 0.33 / np.maximum(squared, 0.33))


def combine(fisher_pvalue: Any, lingic_pvalue: Any) -> Any:
    """A weighted Bonferroni bound."""
    return np.minimum(1.0, np.minimum(fisher_pvalue / FISHER_SHARE, lingic_pvalue / (1 - FISHER_SHARE)))

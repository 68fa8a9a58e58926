"""From Rust's summaries to p-values. Each function takes numbers or arrays."""

import sys
from typing import Any

import numpy as np
from scipy.special import gammaincc, ndtr

#: Reported in place of a tail that underflows, so that a logarithm stays finite.
SMALLEST = sys.float_info.min
#: The share of the level that the combined test spends on the partial correlation.
FISHER_SHARE = 0.9
#: Up to this much extra variance, the normal tail is within a factor of about 1.5 at 0.001.
HARMLESS_EXCESS = 0.25


def gamma_tail(shape: Any, x: Any) -> Any:
    return gammaincc(shape, x) + SMALLEST


def fisher(correlation: Any, rows: int, conditioned: Any) -> tuple[Any, Any]:
    """Fisher's z and its two-sided p-value."""
    # Shrinking by one rounding error keeps a perfect correlation's z finite.
    z = np.arctanh(correlation * (1 - 2**-53)) * np.maximum(rows - conditioned - 3, 0) ** 0.5
    return z, 2 * ndtr(-abs(z)) + SMALLEST


def guarded_fisher(correlation: Any, conditioned: Any, kurtoses: Any, rows: int) -> Any:
    """Fisher's p-value, raised where outliers that share a row by chance could explain the correlation.

    Over permutations, ``(n - 1) r**2`` has mean 1 and variance about ``2 + kurtoses / n``.
    """
    pvalue, excess = fisher(correlation, rows, conditioned)[1], kurtoses / rows
    if not np.any(excess > HARMLESS_EXCESS):
        return pvalue
    tail = gamma_tail(1 / (2 + excess), (rows - 1 - conditioned) * correlation**2 / (2 + excess))
    return np.maximum(pvalue, tail * (excess > HARMLESS_EXCESS))


def most_guarded(correlation: Any, conditioned: Any, rows: int) -> Any:
    """A bound on `guarded_fisher` for any kurtoses: its gamma never has more than 0.33 / t past t."""
    squared = (rows - 1 - conditioned) * correlation**2
    return np.maximum(fisher(correlation, rows, conditioned)[1], 0.33 / np.maximum(squared, 0.33))


def combine(fisher_pvalue: Any, lingic_pvalue: Any) -> Any:
    """A weighted Bonferroni bound."""
    return np.minimum(1.0, np.minimum(fisher_pvalue / FISHER_SHARE, lingic_pvalue / (1 - FISHER_SHARE)))

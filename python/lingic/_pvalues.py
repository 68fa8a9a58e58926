"""From Rust's summaries to p-values. Each function takes numbers or arrays."""

import sys
from typing import Any

import numpy as np
from scipy.special import gammaincc, ndtr

#: Reported in place of a tail that underflows, so that a logarithm stays finite.
SMALLEST = sys.float_info.min
#: The share of the level that the combined test spends on the partial correlation.
FISHER_SHARE = 0.9


def gamma_tail(shape: Any, x: Any) -> Any:
    return gammaincc(shape, x) + SMALLEST


def fisher(correlation: Any, rows: int, conditioned: Any) -> tuple[Any, Any]:
    """Fisher's z and its two-sided p-value."""
    # Shrinking by one rounding error keeps a perfect correlation's z finite.
    z = np.arctanh(correlation * (1 - 2**-53)) * np.maximum(rows - conditioned - 3, 0) ** 0.5
    return z, 2 * ndtr(-abs(z)) + SMALLEST


def combine(fisher_pvalue: Any, lingic_pvalue: Any) -> Any:
    """A weighted Bonferroni bound."""
    return np.minimum(1.0, np.minimum(fisher_pvalue / FISHER_SHARE, lingic_pvalue / (1 - FISHER_SHARE)))

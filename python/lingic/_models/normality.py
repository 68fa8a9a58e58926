"""Whether residuals can be told from Gaussian. `scipy.stats` has this, but is slow to import."""

import math

from lingic._data.typing import Floats
from lingic._independence.pvalues import SMALLEST

#: Residuals count as near Gaussian when their p-value is above this.
LEVEL = 0.01


def gaussian_pvalue(residual: Floats) -> float:
    """An omnibus test on the skewness and the kurtosis of centred values."""
    n, squares = len(residual), residual * residual
    variance = float(squares.sum()) / n
    if variance == 0:
        return SMALLEST
    skewness, kurtosis = (float((squares * power).sum()) / n for power in (residual, squares))
    skewness_z = skewness / variance**1.5 / math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return math.exp(-(skewness_z**2 + kurtosis_z(kurtosis / variance**2, n) ** 2) / 2) + SMALLEST


def kurtosis_z(kurtosis: float, n: int) -> float:
    """Anscombe and Glynn's (1983) transformation. Without it, light tails would go unseen."""
    spread = math.sqrt(24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5)))
    skew = (
        6
        * (n * n - 5 * n + 2)
        / ((n + 7) * (n + 9))
        * math.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    )
    shape = 6 + 8 / skew * (2 / skew + math.sqrt(1 + 4 / skew**2))
    base = 1 + (kurtosis - 3 * (n - 1) / (n + 1)) / spread * math.sqrt(2 / (shape - 4))
    return (1 - 2 / (9 * shape) - math.cbrt((1 - 2 / shape) / max(base, 1e-9))) / math.sqrt(2 / (9 * shape))

"""Whether residuals can be told from Gaussian. `scipy.stats` has this, but is slow to import."""

import math
from collections.abc import Collection, Sequence

from lingic._data.typing import Floats
from lingic._independence.pvalues import SMALLEST

#: Residuals count as near Gaussian when their p-value is above this.
LEVEL = 0.01


def gaussian_pvalue(residual: Floats) -> float:
    """Of centred values."""
    squares = residual * residual
    if (variance := float(squares.mean())) == 0:
        return SMALLEST
    return pvalue(
        len(residual),
        float((squares * residual).mean()) / variance**1.5,
        float((squares * squares).mean()) / variance**2,
    )


def pvalue(n: float, skewness: float, kurtosis: float) -> float:
    """An omnibus test, whose statistic is chi-squared on two degrees of freedom."""
    if n < 6:
        return 1.0
    skewness_z = skewness / math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return math.exp(-(skewness_z**2 + kurtosis_z(kurtosis, n) ** 2) / 2) + SMALLEST


def all_gaussian(shapes: Collection[Sequence[float]]) -> bool:
    """From each residual's rows, skewness and kurtosis, by Fisher's sum of logarithms."""
    total = sum(-math.log(pvalue(*shape)) for shape in shapes)
    return total < len(shapes) + 3 * math.sqrt(len(shapes)) + 1


def kurtosis_z(kurtosis: float, n: float) -> float:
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

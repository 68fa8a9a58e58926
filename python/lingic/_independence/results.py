"""What the tests return."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from scipy.special import ndtri

from lingic._data.options import check_number


class Parts(NamedTuple):
    """The shares of LiNGIC that come from E[y | x], E[y^2 | x], E[x | y] and E[x^2 | y]."""

    mean_y: float
    square_y: float
    mean_x: float
    square_x: float


@dataclass(frozen=True, slots=True, repr=False)
class IndependenceResult:
    """The result of an independence test. It unpacks as ``statistic, pvalue``.

    Attributes
    ----------
    statistic, pvalue : float
    n : int
        The rows used.
    method : str
        The test's name.
    parts : Parts or None
        For LiNGIC, four shares that sum to `statistic`.
    residual_pair : bool
        Whether x and y were uncorrelated to rounding, as a regressor and its least-squares residual
        are. The p-value then allows for the fitted slope, whichever side is the residual.
    clipped : int
        How many outlying values were pulled in, and rows with a far-out `given` set aside.
    curved : bool
        Whether x and y shared a curve or a spread in `given`. The p-value is then that of
        `lingic.nonlinear_test`.
    """

    statistic: float
    pvalue: float
    n: int
    method: str
    parts: Parts | None = None
    residual_pair: bool = False
    clipped: int = 0
    curved: bool = False

    def __iter__(self) -> Iterator[float]:
        return iter((self.statistic, self.pvalue))

    def __repr__(self) -> str:
        text = f"method={self.method!r}, statistic={self.statistic:.4g}, pvalue={self.pvalue:.3g}, n={self.n}"
        if self.residual_pair:
            text += ", residual_pair=True"
        if self.clipped:
            text += f", clipped={self.clipped}"
        if self.curved:
            text += ", curved=True"
        return f"IndependenceResult({text})"


class Interval[T](NamedTuple):
    low: T
    high: T


@dataclass(frozen=True, slots=True)
class Dependence:
    """An estimate of LiNGIC from `n` rows, at a `bandwidth` in standard deviations."""

    value: float
    stderr: float
    bandwidth: float
    n: int

    def confidence_interval(self, confidence_level: float = 0.95) -> Interval[float]:
        """The normal interval of Theorem 4.6. `lingic.dependence` states its limits."""
        level = check_number("confidence_level", confidence_level, 0, 1)
        margin = float(ndtri((1 + level) / 2)) * self.stderr
        return Interval(self.value - margin, self.value + margin)

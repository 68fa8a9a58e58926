"""LiNGIC and HSIC."""

from collections.abc import Callable
from typing import ClassVar, Literal

from lingic import _core
from lingic._data.options import check_bandwidth, check_choice, check_flag, is_fixed, resampling
from lingic._data.typing import Data, NanPolicy, Seed
from lingic._independence.base import Test
from lingic._independence.results import IndependenceResult


def test(
    x: Data,
    y: Data,
    given: Data = None,
    *,
    null: Literal["moments", "permutation", "asymptotic"] = "moments",
    one_way: bool = False,
    bandwidth: float | None = None,
    n_resamples: int = 9999,
    rng: Seed = 0,
    robust: bool = True,
    nan_policy: NanPolicy = "raise",
) -> IndependenceResult:
    """Test whether x and y are independent, with LiNGIC.

    LiNGIC asks whether the mean or the variance of either variable changes with the other. For
    linear mixtures of independent non-Gaussian sources, that is the same as dependence.

    Parameters
    ----------
    x, y : array-like
        One column each, or several. Over 30 columns take quadratic time, on up to 50,000 rows.
    given : array-like, optional
        One column or several, of numbers or labels. x and y are replaced by their residuals on it.
    null : {"moments", "permutation", "asymptotic"}
        "moments" fits a gamma to the statistic's first three moments over all permutations.
        "asymptotic" is the paper's Theorem 4.7: it rejects too often on heavy tails, and is limited
        to 50,000 rows.
    one_way : bool
        Test only y's mean and variance given x.
    bandwidth : float, optional
        The Gaussian kernel's width in standard deviations, from 1e-4 to 1e3; it is multiplied by
        sqrt(p) for p columns. By default 0.8 under 200 rows, 0.5 under 1,200, else 0.3; and 1 with
        `given`.
    n_resamples : int
        Permutations, for ``null="permutation"``.
    rng : int, numpy.random.Generator or None
        Seeds the permutations. None draws a fresh seed.
    robust : bool
        Clip outliers, and answer with `nonlinear_test` where x and y share a curve or a spread in
        `given`. The result says when either happened. False gives the paper's test.
    nan_policy : {"raise", "omit"}
        "omit" drops the rows that have a missing value.

    Returns
    -------
    IndependenceResult
        `statistic` is the paper's LiNGIC_b. A constant variable, or one that `given` determines,
        gives statistic 0 and p-value 1.

    Notes
    -----
    The rows must be independent. The test can miss a dependence that changes neither a mean nor a
    variance; `hsic` sees any. Past 10,000 rows, the Gaussian kernel on several columns is approximated.

    References
    ----------
    - "Independence Test for Linear Non-Gaussian Data and Applications in Causal Discovery" (manuscript).

    Examples
    --------
    The sum and the difference of two uniform variables are uncorrelated, but dependent:

    >>> import lingic, numpy as np
    >>> u, v = np.random.default_rng(1).uniform(-1, 1, (2, 500))
    >>> lingic.test(u, v).pvalue > 0.05, lingic.test(u + v, u - v).pvalue < 1e-6
    (True, True)
    """
    return Lingic(null, bandwidth, n_resamples, rng, one_way).with_robust(robust).one(x, y, given, nan_policy)


# Keeps pytest from collecting the function where a test module imports it.
test.__test__ = False  # type: ignore[attr-defined]


def hsic(
    x: Data,
    y: Data,
    given: Data = None,
    *,
    null: Literal["moments", "permutation"] = "moments",
    bandwidth: float | None = None,
    n_resamples: int = 9999,
    rng: Seed = 0,
    robust: bool = True,
    nan_policy: NanPolicy = "raise",
) -> IndependenceResult:
    """Test independence with HSIC, which sees any kind of dependence. With `given`, this is ReCIT.

    Both kernels are Gaussian. The parameters and limits are those of `lingic.test`, and `statistic`
    is ``tr(Kx H Ky H) / n**2``.

    References
    ----------
    - Gretton, Bousquet, Smola and Schölkopf (2005), "Measuring statistical dependence with
      Hilbert-Schmidt norms", ALT.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 300)
    >>> lingic.hsic(np.cos(angle), np.sin(angle)).pvalue < 1e-6
    True
    """
    return Hsic(null, bandwidth, n_resamples, rng).with_robust(robust).one(x, y, given, nan_policy)


def criterion(one_way: bool) -> _core.Criterion:
    return _core.Criterion.OneWay if check_flag("one_way", one_way) else _core.Criterion.Lingic


class Lingic(Test):
    name, budget, single, has_parts = "lingic", 200_000, "", True
    function: ClassVar[Callable[..., IndependenceResult]] = test
    nulls: tuple[str, ...] = ("moments", "permutation", "asymptotic")

    def __init__(
        self,
        null: str = "moments",
        bandwidth: float | None = None,
        n_resamples: int = 0,
        rng: Seed = 0,
        one_way: bool = False,
    ) -> None:
        check_choice("null", null, self.nulls)
        self.null, self.bandwidth, self.one_way = null, check_bandwidth(bandwidth), one_way
        if null != "moments":
            self.budget = Test.budget
        if null == "permutation":
            self.n_resamples, self.rng, self.is_repeatable = n_resamples, rng, is_fixed(rng)

    def core(self) -> _core.Test:
        null: _core.Null = _core.Null.Asymptotic() if self.null == "asymptotic" else _core.Null.Moments()
        if self.null == "permutation":
            null = _core.Null.Permutation(*resampling(self.n_resamples, self.rng))
        return _core.Test.kernel(criterion=self._criterion(), null=null, bandwidth=self.bandwidth)

    def _criterion(self) -> _core.Criterion:
        return criterion(self.one_way)


class Hsic(Lingic):
    name, function, budget, has_parts = "hsic", hsic, Test.budget, False
    nulls = ("moments", "permutation")

    def _criterion(self) -> _core.Criterion:
        return _core.Criterion.Hsic

"""LiNGIC, HSIC and the residual test."""

from typing import Literal

from lingic import _core
from lingic._input import run_test
from lingic._options import check_bandwidth, check_choice, check_flag, resampling
from lingic._pvalues import gamma_tail
from lingic._results import Dependence, IndependenceResult, Parts
from lingic._typing import Data, NanPolicy, Seed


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
    nan_policy: NanPolicy = "raise",
) -> IndependenceResult:
    """Test whether x and y are independent, with LiNGIC.

    LiNGIC asks whether the mean or the variance of either variable changes with the other. For
    linear mixtures of independent non-Gaussian sources, that is the same as dependence.

    Parameters
    ----------
    x, y : array-like
        One column each, which takes linear time; or several, which takes quadratic time and is
        limited to 50,000 rows.
    given : array-like, optional
        One column or several. x and y are replaced by their least-squares residuals on it, so only
        its linear effect is removed.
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
    nan_policy : {"raise", "omit"}
        "omit" drops the rows that have a missing value.

    Returns
    -------
    IndependenceResult
        `statistic` is the paper's LiNGIC_b. A constant variable, or one that `given` determines,
        gives statistic 0 and p-value 1.

    Examples
    --------
    The sum and the difference of two uniform variables are uncorrelated, but dependent:

    >>> import lingic, numpy as np
    >>> u, v = np.random.default_rng(1).uniform(-1, 1, (2, 500))
    >>> lingic.test(u, v).pvalue > 0.05, lingic.test(u + v, u - v).pvalue < 1e-6
    (True, True)
    """
    check_choice("null", null, ("moments", "permutation", "asymptotic"))
    criterion = "one_way" if check_flag("one_way", one_way) else "lingic"
    return _kernel_test(x, y, given, criterion, null, bandwidth, n_resamples, rng, nan_policy)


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
    nan_policy: NanPolicy = "raise",
) -> IndependenceResult:
    """Test independence with HSIC, which sees any kind of dependence. With `given`, this is ReCIT.

    Both kernels are Gaussian. The parameters and limits are those of `lingic.test`, and `statistic`
    is ``tr(Kx H Ky H) / n**2``.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 300)
    >>> lingic.hsic(np.cos(angle), np.sin(angle)).pvalue < 1e-6
    True
    """
    check_choice("null", null, ("moments", "permutation"))
    return _kernel_test(x, y, given, "hsic", null, bandwidth, n_resamples, rng, nan_policy)


def _kernel_test(
    x: Data,
    y: Data,
    given: Data,
    criterion: str,
    null: str,
    bandwidth: float | None,
    n_resamples: int,
    rng: Seed,
    nan_policy: str,
) -> IndependenceResult:
    width = check_bandwidth(bandwidth)
    options = (null, *resampling(n_resamples, rng)) if null == "permutation" else (null, 0, 0)
    outcome, rows = run_test(
        lambda x, y, given: _core.kernel_test(x, y, given, criterion, width, options), x, y, given, nan_policy
    )
    return to_result(outcome, rows, "hsic" if criterion == "hsic" else "lingic")


def to_result(outcome: "_core.Outcome", rows: int, method: str) -> IndependenceResult:
    parts, tails, pvalue, residual_pair = outcome
    for shape, x in tails:
        pvalue = max(pvalue, float(gamma_tail(shape, x)))
    return IndependenceResult(
        sum(parts), pvalue, rows, method, None if method == "hsic" else Parts(*parts), residual_pair
    )


def residual_test(
    x: Data, y: Data, *, bandwidth: float | None = None, nan_policy: NanPolicy = "raise"
) -> IndependenceResult:
    """Test whether y is a linear function of x plus noise that is independent of x.

    This is LiNGIC between x and y's least-squares residual, with the kernel's features changed so
    that the fitted slope does not disturb the null.

    Parameters
    ----------
    x : array-like
        One regressor; or several, on up to 50,000 rows.
    y : array-like
        One column: the response, not the residual.
    bandwidth, nan_policy
        As for `lingic.test`. Under 10,000 rows, the default is 2.5 times as wide if x only marks groups.

    Examples
    --------
    With non-Gaussian noise, only the causal direction passes:

    >>> import lingic, numpy as np
    >>> cause, noise = np.random.default_rng(0).uniform(-1, 1, (2, 500))
    >>> effect = cause + noise
    >>> lingic.residual_test(cause, effect).pvalue > 0.05, lingic.residual_test(effect, cause).pvalue < 1e-6
    (True, True)
    """
    width = check_bandwidth(bandwidth)
    outcome, rows = run_test(lambda x, y, _: _core.residual_test(x, y[0], width), x, y, None, nan_policy, "y")
    return to_result(outcome, rows, "residual")


def dependence(
    x: Data,
    y: Data,
    *,
    unbiased: bool = False,
    one_way: bool = False,
    bandwidth: float | None = None,
    nan_policy: NanPolicy = "raise",
) -> Dependence:
    """Estimate LiNGIC between two single columns, with a standard error.

    The standard error is Theorem 4.6's, corrected for the standardising of x and y. It assumes
    dependence and light tails: the interval is too short on heavy tails, and is no test of
    independence. The value depends on the bandwidth, whose default changes with the rows, so fix it
    to compare samples of different sizes.

    Parameters
    ----------
    x, y : array-like
        One column each.
    unbiased : bool
        Use the U-statistic, which has mean zero under independence and may be negative. The default
        is the statistic of `lingic.test`.
    one_way, bandwidth, nan_policy
        As for `lingic.test`.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> u, v = np.random.default_rng(0).uniform(-1, 1, (2, 1000))
    >>> low, high = lingic.dependence(u + v, u - v).confidence_interval(0.95)
    >>> 0.05 < low < high < 0.15
    True
    """
    width, one_way = check_bandwidth(bandwidth), check_flag("one_way", one_way)
    which = check_flag("unbiased", unbiased)
    (*values, stderr, used), rows = run_test(
        lambda x, y, _: _core.dependence(x[0], y[0], width, one_way), x, y, None, nan_policy, "xy"
    )
    return Dependence(values[which], stderr, used, rows)

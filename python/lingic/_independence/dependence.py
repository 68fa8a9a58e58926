"""LiNGIC as an estimate."""

from lingic import _core
from lingic._data.arguments import run_test
from lingic._data.options import check_bandwidth, check_flag
from lingic._data.typing import Data, NanPolicy
from lingic._independence.kernel import criterion
from lingic._independence.results import Dependence


def dependence(
    x: Data,
    y: Data,
    *,
    unbiased: bool = False,
    one_way: bool = False,
    bandwidth: float | None = None,
    robust: bool = True,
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
    one_way, bandwidth, robust, nan_policy
        As for `lingic.test`.

    References
    ----------
    - "Independence Test for Linear Non-Gaussian Data and Applications in Causal Discovery" (manuscript).

    Examples
    --------
    >>> import lingic, numpy as np
    >>> u, v = np.random.default_rng(0).uniform(-1, 1, (2, 1000))
    >>> low, high = lingic.dependence(u + v, u - v).confidence_interval(0.95)
    >>> 0.05 < low < high < 0.15
    True
    """
    settings = criterion(one_way), check_flag("unbiased", unbiased), check_bandwidth(bandwidth)
    found, rows = run_test(
        lambda x, y, *_: _core.dependence(check_flag("robust", robust), x[0], y[0], *settings),
        x,
        y,
        None,
        nan_policy,
        "xy",
    )
    return Dependence(found.value, found.stderr, found.bandwidth, rows)

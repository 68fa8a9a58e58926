"""The test of a linear model."""

from lingic import _core
from lingic._data.options import check_bandwidth
from lingic._data.typing import Data, NanPolicy
from lingic._independence.base import Test
from lingic._independence.results import IndependenceResult


def residual_test(
    x: Data, y: Data, *, bandwidth: float | None = None, robust: bool = True, nan_policy: NanPolicy = "raise"
) -> IndependenceResult:
    """Test whether y is a linear function of x plus noise that is independent of x.

    This is LiNGIC between x and y's least-squares residual, with the kernel's features changed so
    that the fitted slope does not disturb the null.

    Parameters
    ----------
    x : array-like
        One regressor or several.
    y : array-like
        One column: the response, not the residual.
    bandwidth, robust, nan_policy
        As for `lingic.test`. Under 10,000 rows, the default is 2.5 times as wide if x only marks groups.

    Notes
    -----
    With `robust`, the fit is Huber's, and rows with a far-out regressor are set aside.

    References
    ----------
    - "Independence Test for Linear Non-Gaussian Data and Applications in Causal Discovery" (manuscript).

    Examples
    --------
    With non-Gaussian noise, only the causal direction passes:

    >>> import lingic, numpy as np
    >>> cause, noise = np.random.default_rng(0).uniform(-1, 1, (2, 500))
    >>> effect = cause + noise
    >>> lingic.residual_test(cause, effect).pvalue > 0.05, lingic.residual_test(effect, cause).pvalue < 1e-6
    (True, True)
    """
    return Residual(bandwidth).with_robust(robust).one(x, y, None, nan_policy)


class Residual(Test):
    name, function, single, has_parts = "residual", residual_test, "y", True

    def __init__(self, bandwidth: float | None = None) -> None:
        self.bandwidth = check_bandwidth(bandwidth)

    def core(self) -> _core.Test:
        return _core.Test.residual(bandwidth=self.bandwidth)

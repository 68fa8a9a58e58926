"""The test for curved effects and categories."""

from lingic import _core
from lingic._data.typing import Data, NanPolicy
from lingic._independence.base import Test
from lingic._independence.results import IndependenceResult


def nonlinear_test(
    x: Data, y: Data, given: Data = None, *, nan_policy: NanPolicy = "raise"
) -> IndependenceResult:
    """Test two single columns when effects may be curved, or `given` acts through curves or the spread.

    It takes linear time, and draws nothing at random. x, y and the columns of `given` may each be
    numbers or a category. The parameters are those of `lingic.test`.

    Notes
    -----
    x and y are regressed on a smooth basis of `given`, and on the steps and interactions that they show.
    Four features of the ranks of each residual or discrete column, or a category's indicators, are
    regressed on it again. `statistic` is the squared norm of the features' cross products, and its null is
    a gamma with three matched moments. The test misses an effect that averages to zero over `given`, such
    as y = x XOR z.

    References
    ----------
    - Shah and Peters (2020), "The hardness of conditional independence testing and the generalised
      covariance measure", Annals of Statistics 48(3).

    Examples
    --------
    >>> import lingic, numpy as np
    >>> z, u, v = np.random.default_rng(0).normal(size=(3, 1000))
    >>> x, y = np.sin(2 * z) + u, z**2 + v
    >>> lingic.nonlinear_test(x, y, given=z).pvalue > 0.05
    True
    >>> lingic.nonlinear_test(x, y + u**2, given=z).pvalue < 1e-6
    True
    """
    return Nonlinear().one(x, y, given, nan_policy)


class Nonlinear(Test):
    name, function, takes_categories, robust = "nonlinear", nonlinear_test, True, True

    weight = 30

    def core(self) -> _core.Test:
        return _core.Test.nonlinear()

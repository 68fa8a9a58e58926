"""The tests that use the partial correlation."""

from dataclasses import replace

from lingic import _core
from lingic._input import Variable, run_test
from lingic._kernel_tests import to_result
from lingic._pvalues import combine, fisher, guarded_fisher
from lingic._results import IndependenceResult
from lingic._typing import Data, NanPolicy


def fisher_z(x: Data, y: Data, given: Data = None, *, nan_policy: NanPolicy = "raise") -> IndependenceResult:
    """Test whether the partial correlation of two single columns is zero.

    `statistic` is ``atanh(r) * sqrt(n - k - 3)``, where k is the rank of `given`. The test sees
    linear dependence only. The parameters are those of `lingic.test`.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> z, u, v = np.random.default_rng(0).uniform(-1, 1, (3, 200))
    >>> lingic.fisher_z(z + u, z + v).pvalue < 1e-6, lingic.fisher_z(z + u, z + v, given=z).pvalue > 0.05
    (True, True)
    """
    (z, pvalue), rows = run_test(_fisher, x, y, given, nan_policy, "xy")
    return IndependenceResult(float(z), float(pvalue), rows, "fisher_z")


def _fisher(x: Variable, y: Variable, given: Variable) -> tuple[float, float]:
    correlation, rank, _ = _core.partial_correlation(x[0], y[0], given)
    return fisher(correlation, len(x[0]), rank)


def combined_test(
    x: Data, y: Data, given: Data = None, *, nan_policy: NanPolicy = "raise"
) -> IndependenceResult:
    """Test two single columns with the partial correlation and LiNGIC at once.

    The p-value is ``min(1, p_fisher / 0.9, p_lingic / 0.1)``. It keeps nearly all the power of
    Fisher's z against correlation, and also sees the dependence that correlation misses, such as two
    paths that cancel. When both variables have heavy tails, Fisher's p-value is first raised to allow
    for outliers that share a row by chance. `statistic` and `parts` are LiNGIC's.
    The parameters are those of `lingic.test`.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> u, v = np.random.default_rng(0).uniform(-1, 1, (2, 500))
    >>> lingic.fisher_z(u + v, u - v).pvalue > 0.05, lingic.combined_test(u + v, u - v).pvalue < 1e-6
    (True, True)
    """

    def both(x: Variable, y: Variable, given: Variable) -> tuple[float, "_core.Outcome"]:
        correlation, rank, kurtoses = _core.partial_correlation(x[0], y[0], given)
        pvalue = guarded_fisher(correlation, rank, kurtoses, len(x[0]))
        return pvalue, _core.kernel_test(x, y, given, "lingic", None, ("moments", 0, 0))

    (fisher_pvalue, outcome), rows = run_test(both, x, y, given, nan_policy, "xy")
    result = to_result(outcome, rows, "combined")
    return replace(result, pvalue=float(combine(fisher_pvalue, result.pvalue)))

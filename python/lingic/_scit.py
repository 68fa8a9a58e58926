"""The residual similarity test."""

import math
from typing import Literal

from lingic import _core
from lingic._input import run_test
from lingic._options import check_choice, check_flag, check_number, resampling
from lingic._results import IndependenceResult
from lingic._typing import Data, NanPolicy, Seed

GAMMA = 0.5
RESAMPLES = 999


def scit(
    x: Data,
    y: Data,
    given: Data = None,
    *,
    gamma: float = GAMMA,
    standardize: bool = True,
    alternative: Literal["two-sided", "greater"] = "two-sided",
    n_resamples: int = RESAMPLES,
    rng: Seed = 0,
    nan_policy: NanPolicy = "raise",
) -> IndependenceResult:
    """Test conditional independence by the similarity of residuals (SCIT).

    The statistic is ``mean(exp(-gamma * (rx - ry)**2))`` on the least-squares residuals of x and y,
    and permutations give its null. The authors' settings are ``gamma=2, standardize=False,
    alternative="greater", n_resamples=20``.

    Parameters
    ----------
    x, y : array-like
        One column each.
    gamma : float
        How fast similarity falls with distance.
    standardize : bool
        Scale the residuals to unit spread. Without it, the result depends on the units.
    alternative : {"two-sided", "greater"}
        "two-sided" looks for an unusually high or low similarity of rx to ry or to -ry. "greater"
        looks only for a high similarity to ry, and so misses negative dependence.
    n_resamples : int
        Permutations. The smallest possible p-value is ``1 / (n_resamples + 1)``.
    given, rng, nan_policy
        As for `lingic.test`.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> z, u, v = np.random.default_rng(0).uniform(-1, 1, (3, 200))
    >>> lingic.scit(z + u, v - z).pvalue, lingic.scit(z + u, v - z, given=z).pvalue > 0.05
    (0.001, True)
    """
    check_choice("alternative", alternative, ("two-sided", "greater"))
    options = (
        check_number("gamma", gamma, 0, math.inf),
        check_flag("standardize", standardize),
        alternative == "two-sided",
        *resampling(n_resamples, rng),
    )
    (statistic, pvalue), rows = run_test(
        lambda x, y, given: _core.scit(x[0], y[0], given, options), x, y, given, nan_policy, "xy"
    )
    return IndependenceResult(statistic, pvalue, rows, "scit")

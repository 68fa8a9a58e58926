"""The residual similarity test."""

import math
from typing import Literal

from lingic import _core
from lingic._data.options import MAX_RESAMPLES, check_choice, check_flag, check_number, is_fixed, resampling
from lingic._data.typing import Data, NanPolicy, Seed
from lingic._independence.base import Test
from lingic._independence.results import IndependenceResult

GAMMA = 0.5
RESAMPLES = 999
#: Chosen by name, the test runs until its smallest p-value is this far under the level asked of it.
RESAMPLES_PER_LEVEL = 20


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
    robust: bool = True,
    nan_policy: NanPolicy = "raise",
) -> IndependenceResult:
    """Test conditional independence by the similarity of residuals (SCIT).

    The statistic is ``mean(exp(-gamma * (rx - ry)**2))`` on the least-squares residuals of x and y,
    and permutations give its null. The authors' settings are ``gamma=2, standardize=False,
    alternative="greater", n_resamples=20, robust=False``.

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
        Permutations. The smallest possible p-value is ``1 / (n_resamples + 1)``, unless the result is
        `curved`.
    given, rng, robust, nan_policy
        As for `lingic.test`.

    References
    ----------
    - Zhang, Zhou, Zhang and Guan (2022), "Residual similarity based conditional independence test and
      its application in causal discovery", AAAI.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> z, u, v = np.random.default_rng(0).uniform(-1, 1, (3, 200))
    >>> lingic.scit(z + u, v - z).pvalue, lingic.scit(z + u, v - z, given=z).pvalue > 0.05
    (0.001, True)
    """
    return (
        Scit(gamma, standardize, alternative, n_resamples, rng)
        .with_robust(robust)
        .one(x, y, given, nan_policy)
    )


class Scit(Test):
    name, function, weight = "scit", scit, 5

    def __init__(
        self,
        gamma: float = GAMMA,
        standardize: bool = True,
        alternative: str = "two-sided",
        n_resamples: int | None = None,
        rng: Seed = 0,
    ) -> None:
        check_choice("alternative", alternative, ("two-sided", "greater"))
        self.gamma, self.two_sided = check_number("gamma", gamma, 0, math.inf), alternative == "two-sided"
        self.standardize, self.n_resamples = check_flag("standardize", standardize), n_resamples
        self.rng, self.is_repeatable = rng, is_fixed(rng)

    def core(self) -> _core.Test:
        count, seed = resampling(RESAMPLES if self.n_resamples is None else self.n_resamples, self.rng)
        return _core.Test.scit(
            gamma=self.gamma, standardize=self.standardize, two_sided=self.two_sided, count=count, seed=seed
        )

    def resolving(self, level: float) -> Test:
        if self.n_resamples is not None or not level:
            return self
        if (count := math.ceil(RESAMPLES_PER_LEVEL / level)) > MAX_RESAMPLES:
            raise ValueError(
                f'test="scit" cannot resolve a level of {level:.1g}: raise alpha or use "lingic"'
            )
        return Scit(n_resamples=count).with_robust(self.robust)

"""From repeated draws to means, error rates and their standard errors."""

from collections.abc import Callable
from typing import NamedTuple

import lingic
import numpy as np
from common import Report
from numpy.typing import ArrayLike

LEVEL = 0.05


class Estimate(NamedTuple):
    value: float
    stderr: float

    def text(self, printed: float | None = None, digits: int = 2) -> str:
        """The estimate, and in brackets the paper's figure."""
        ours = f"{self.value:.{digits}f} ± {self.stderr:.{digits}f}"
        return ours if printed is None else f"{ours} [{printed:g}]"


def mean(values: ArrayLike) -> Estimate:
    values = np.ravel(values)
    return Estimate(values.mean(), values.std(ddof=1) / len(values) ** 0.5)


def average(estimates: list[Estimate]) -> Estimate:
    """The unweighted mean of independent estimates."""
    values, stderrs = np.transpose(estimates)
    return Estimate(values.mean(), np.linalg.norm(stderrs) / len(stderrs))


def _power_at_level(null: np.ndarray, dependent: np.ndarray) -> float:
    cut = np.quantile(null, LEVEL, method="inverted_cdf")
    # Permutation p-values tie, so a share of those at the cut is rejected.
    share = (LEVEL - np.mean(null < cut)) / np.mean(null == cut)
    return np.mean(dependent < cut) + share * np.mean(dependent == cut)


def rates(null: np.ndarray, dependent: np.ndarray, reference: np.ndarray) -> dict[str, Estimate]:
    """Error rates from the p-values of independent and of dependent data.

    The last moves the cut until it rejects exactly 5% of `reference`, the p-values of independent
    data. Its standard error is from a bootstrap, since the cut is estimated too.
    """
    pool, dependent, rng = reference.ravel(), dependent.ravel(), np.random.default_rng(0)
    resampled = [
        _power_at_level(rng.choice(pool, len(pool)), rng.choice(dependent, len(dependent)))
        for _ in range(100)
    ]
    return {
        "false positives": mean(null <= LEVEL),
        "power": mean(dependent <= LEVEL),
        "power at 5% false positives": Estimate(_power_at_level(pool, dependent), np.std(resampled)),
    }


def print_rates(report: Report, found: dict[tuple[str, str], dict[str, Estimate]]) -> None:
    """A table for each measure, from estimates indexed [method, column][measure]."""
    methods, columns = (dict.fromkeys(names) for names in zip(*found, strict=True))
    for measure in next(iter(found.values())):
        for method in methods:
            cells = {column: found[method, column][measure].text(digits=3) for column in columns}
            report.row(**{measure: method}, **cells)


def skeleton_scores(search: Callable, samples: list[tuple[dict, lingic.CausalGraph]]) -> dict[str, Estimate]:
    scores = [lingic.compare(search(data), truth).skeleton for data, truth in samples]
    return {
        measure: mean([getattr(score, measure.lower()) for score in scores])
        for measure in ("recall", "precision", "F1")
    }

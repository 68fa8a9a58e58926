"""The papers' baselines. A `_test` returns a p-value; the others return a dependence score."""

import zlib
from collections.abc import Callable
from functools import cache

import lingic
import numpy as np
from causallearn.utils.KCI.KCI import KCI_CInd, KCI_UInd
from scipy import stats
from sklearn.feature_selection import mutual_info_regression

Score = Callable[[np.ndarray, np.ndarray], float]


def kci_test(x: np.ndarray, y: np.ndarray, given: np.ndarray | None = None) -> float:
    """causal-learn's KCI. Without `given` it is HSIC with a gamma null, as in the LiNGIC paper."""
    pair = x[:, None], y[:, None]
    if given is None:
        return KCI_UInd().compute_pvalue(*pair)[0]
    return KCI_CInd().compute_pvalue(*pair, given)[0]


def distance_correlation(x: np.ndarray, y: np.ndarray) -> float:
    import dcor  # It compiles on import, which the sections without it need not wait for.

    return dcor.distance_correlation(x, y)


def distance_correlation_test(x: np.ndarray, y: np.ndarray) -> float:
    """The chi-squared approximation to the null of the bias-corrected statistic."""
    import dcor

    return stats.chi2.sf(len(x) * dcor.u_distance_correlation_sqr(x, y) + 1, 1)


def _waves(x: np.ndarray, frequency: float) -> np.ndarray:
    """20 centred random Fourier features. The data seed them, so they vary but a run repeats."""
    rng = np.random.default_rng(zlib.crc32(x.tobytes()))
    waves = np.cos(np.outer(x, rng.normal(0, frequency, 20)) + rng.uniform(0, 2 * np.pi, 20))
    return waves - waves.mean(axis=0)


def _kernel_features(x: np.ndarray) -> np.ndarray:
    bandwidth = 0.8 if len(x) < 200 else 0.5 if len(x) < 1200 else 0.3
    return _waves(x, 1 / (bandwidth * x.std())) / (10 * len(x)) ** 0.5


def random_hsic(x: np.ndarray, y: np.ndarray) -> float:
    return np.sum((_kernel_features(x).T @ _kernel_features(y)) ** 2)


def random_hsic_test(x: np.ndarray, y: np.ndarray) -> float:
    """A gamma with the mean and variance of the limiting weighted sum of chi-squares."""
    of_x, of_y = (features.T @ features for features in map(_kernel_features, (x, y)))
    mean, variance = of_x.trace() * of_y.trace(), 2 * np.sum(of_x**2) * np.sum(of_y**2)
    return stats.gamma.sf(len(x) * random_hsic(x, y), mean**2 / variance, scale=variance / mean)


def learned_hsic_test(x: np.ndarray, y: np.ndarray) -> float:
    """Choose the bandwidth on half of the rows and test on the rest, which keeps the level."""
    best = min((0.25, 0.5, 1, 2, 4), key=lambda width: lingic.hsic(x[::2], y[::2], bandwidth=width).pvalue)
    return lingic.hsic(x[1::2], y[1::2], bandwidth=best).pvalue


def rdc(x: np.ndarray, y: np.ndarray) -> float:
    """The largest canonical correlation between random features of the ranks."""

    def basis(values: np.ndarray) -> np.ndarray:
        left, sizes, _ = np.linalg.svd(_waves(stats.rankdata(values) / len(values), 1 / 6), False)
        return left[:, sizes > 1e-7 * sizes[0]]  # Such slow waves are nearly collinear.

    return np.linalg.norm(basis(x).T @ basis(y), 2)


def mutual_information(x: np.ndarray, y: np.ndarray) -> float:
    """scikit-learn's nearest-neighbour estimate, on normal scores."""
    x, y = stats.norm.ppf(stats.rankdata([x, y], axis=1) / (len(x) + 1))
    return mutual_info_regression(x[:, None], y, random_state=0)[0]


@cache
def _rank_null(score: Score, n: int) -> np.ndarray:
    rng = np.random.default_rng(n)
    return np.array([score(*rng.random((2, n))) for _ in range(999)])


def rank_test(score: Score, x: np.ndarray, y: np.ndarray) -> float:
    """A score that sees only ranks has one permutation null for all untied samples of a size."""
    null = _rank_null(score, len(x))
    return (1 + np.sum(null >= score(x, y))) / (1 + len(null))

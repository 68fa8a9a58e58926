"""Dense n x n versions of the statistics, written from the papers' formulas."""

from functools import partial
from types import SimpleNamespace

import lingic as package
import numpy as np
from scipy import stats

#: The papers' tests, which the formulas here describe.
plain = SimpleNamespace(
    **{
        name: partial(getattr(package, name), robust=False)
        for name in ["test", "hsic", "scit", "residual_test", "dependence", "combined_test"]
    }
)


def clipped(x):
    """At the mean +- 4 standard deviations of the result."""
    y = x
    for _ in range(3000):
        y = np.clip(x, y.mean() - 4 * y.std(ddof=1), y.mean() + 4 * y.std(ddof=1))
    return y


def standardize(x):
    x = np.asarray(x, float).reshape(len(x), -1)
    return (x - x.mean(0)) / x.std(0, ddof=1)


def default_bandwidth(n):
    return 0.8 if n < 200 else 0.5 if n < 1200 else 0.3


def centre(matrix):
    return matrix - matrix.mean(0) - matrix.mean(1)[:, None] + matrix.mean()


def gaussian(z, s):
    """The kernel less 1, which centring ignores and which keeps wide bandwidths precise."""
    return np.expm1(-((z[:, None] - z[None]) ** 2).sum(-1) / (2 * s**2 * z.shape[1]))


def polynomial(z):
    return (1 + z @ z.T) ** 2


def grams(x, s=None):
    z = standardize(x)
    return centre(gaussian(z, s or default_bandwidth(len(z)))), centre(polynomial(z))


def lingic(x, y, s=None, one_way=False):
    (kx, lx), (ky, ly) = grams(x, s), grams(y, s)
    return np.mean(kx * ly) + (0 if one_way else np.mean(ky * lx))


def hsic(x, y, s=None):
    return np.mean(grams(x, s)[0] * grams(y, s)[0])


def unbiased(k, m):
    """The three U-statistics of the LiNGIC paper's equation 22."""
    n = len(k)
    k, m = k - np.diag(np.diag(k)), m - np.diag(np.diag(m))
    pairs = (k * m).sum()
    triples = k.sum(1) @ m.sum(1) - pairs
    quadruples = k.sum() * m.sum() - 4 * triples - 2 * pairs
    return (pairs - 2 * triples / (n - 2) + quadruples / ((n - 2) * (n - 3))) / (n * (n - 1))


def weighted_lingic(x, y, weights, s):
    """LiNGIC of the distribution with these probabilities, standardised as a sample is."""
    n = len(x)

    def weighted_grams(v):
        v = v - weights @ v
        z = (v / np.sqrt(weights @ v**2 * n / (n - 1)))[:, None]
        h = np.eye(n) - weights
        return h @ gaussian(z, s) @ h.T, h @ polynomial(z) @ h.T

    (kx, lx), (ky, ly) = weighted_grams(x), weighted_grams(y)
    return weights @ (kx * ly + ky * lx) @ weights


def residual(y, given):
    design = np.column_stack([np.ones(len(y)), given])
    return y - design @ np.linalg.lstsq(design, y, rcond=None)[0]


def regressor_gram(x, s):
    """The Gaussian features less their least-squares fit on x."""
    return residual(residual(gaussian(standardize(x), s), x).T, x)


def residual_gram(r, s):
    """The Gaussian features F(r) - r mean(F'(r))."""
    z = standardize(r)[:, 0]
    gap = z[:, None] - z
    k = np.exp(-(gap**2) / (2 * s**2))
    first, second = (gap * k).mean(1) / s**2, ((1 / s**2 - gap**2 / s**4) * k).mean()
    return centre(k - np.outer(z, first) - np.outer(first, z) + second * np.outer(z, z))


def residual_terms(x, y, s=None):
    s, r = s or default_bandwidth(len(y)), residual(y, x)
    return [(regressor_gram(x, s), grams(r, s)[1]), (grams(x, s)[1], residual_gram(r, s))]


def scit(rx, ry, gamma):
    return np.mean(np.exp(-gamma * (rx - ry) ** 2))


def permuted(terms, count, rng):
    """The statistic on the observed pairing, and on `count` random ones."""
    n = len(terms[0][0])
    orders = [np.arange(n)] + [rng.permutation(n) for _ in range(count)]
    values = np.array([sum(np.mean(a * b[np.ix_(order, order)]) for a, b in terms) for order in orders])
    return values[0], values[1:]


def pearson_pvalue(observed, null):
    return stats.pearson3(stats.skew(null), null.mean(), null.std()).sf(observed)


def family_score(data, node, parents):
    """2 n times the entropy of a Gaussian density estimate of the residual, plus the parents' penalty."""
    n, size = data.shape
    residual = (
        data[:, node] - data[:, parents] @ np.linalg.lstsq(data[:, parents], data[:, node], rcond=None)[0]
    )
    width = 0.85 * n**-0.2 * residual.std(ddof=1)
    grid, step = np.linspace(residual.min() - 7 * width, residual.max() + 7 * width, 600, retstep=True)
    density = np.exp(-0.5 * ((grid[:, None] - residual) / width) ** 2).mean(axis=1) / (
        width * (2 * np.pi) ** 0.5
    )
    return -2 * n * step * (density * np.log(density + 1e-300)).sum() + np.log(n * size) * len(parents)

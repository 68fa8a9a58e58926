"""GIN's second step: the clusters' causal order, and which of them have a direct effect.

The latents are seen only through noisy columns, so they are regressed on each other by instrumental
variables: some of a cluster's columns stand in for its latents, and the others are the instruments.
"""

from itertools import batched, permutations
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from lingic import _core
from lingic._data.feedback import Progress
from lingic._data.table import Table
from lingic._data.typing import Floats
from lingic._discovery.gin.clusters import Cluster
from lingic._discovery.lingam.order import best_root
from lingic._independence.kernel import Lingic
from lingic._models.instruments import Slopes, fit_slopes, wald_loss
from lingic._models.latents import canonical_variates
from lingic._models.misfit import Misfit
from lingic._models.regression import invert


class Split(NamedTuple):
    """Combinations of the table's columns, one row of weights per latent."""

    proxies: Floats
    instruments: Floats


def _variates(table: Table, columns: list[int], count: int) -> Floats:
    """The `count` combinations of `columns` that the other columns predict best."""
    weights = np.zeros((count, len(table.names)))
    weights[:, columns] = canonical_variates(table, np.array([columns]))[1][0, -count:]
    return weights


def _splits(table: Table, cluster: Cluster) -> list[Split]:
    """Each run of k columns in turn as the instruments."""
    splits = []
    for start in range(len(cluster.columns)):
        turned = cluster.columns[start:] + cluster.columns[:start]
        held, rest = turned[: cluster.latents], turned[cluster.latents :]
        splits.append(Split(_variates(table, rest, cluster.latents), np.eye(len(table.names))[held]))
    return splits


class Latents:
    def __init__(self, table: Table, clusters: list[Cluster]) -> None:
        self.table, self.clusters = table, clusters
        self.summaries = [_variates(table, *cluster) for cluster in clusters]
        self.splits = [_splits(table, cluster) for cluster in clusters]

    def _regress(self, effect: int, causes: list[int], turn: int) -> tuple[Slopes, Floats, Floats]:
        """The slopes of one cluster's latents on others', the residuals, and the causes' instruments."""
        splits = [self.splits[cause][turn % len(self.splits[cause])] for cause in causes]
        proxies, instruments = map(np.vstack, zip(*splits, strict=True))
        summaries = self.summaries[effect]
        every = np.vstack([summaries, proxies, instruments])
        first, last = len(summaries), len(summaries) + len(proxies)
        covariances = every @ self.table.correlations @ every.T
        slopes = fit_slopes(
            covariances, list(range(first)), list(range(first, last)), np.eye(len(every))[last:]
        )
        return slopes, summaries - slopes.values.T @ proxies, instruments

    def _pairs(self, cause: int, effect: int, earlier: list[int]) -> list[Floats]:
        """In turn, a residual of the effect, and what one of the cause's instruments adds to earlier ones."""
        count, pairs = self.clusters[cause].latents, []
        for turn in range(len(self.splits[cause])):
            _, residuals, instruments = self._regress(effect, [*earlier, cause], turn)
            before, own = instruments[:-count], instruments[-count:]
            moments = before @ self.table.correlations
            own = own - own @ moments.T @ invert(moments @ before.T) @ before
            pairs += [side for residual in residuals for instrument in own for side in (residual, instrument)]
        return list(np.array(pairs) @ self.table.standardized)

    def _dependence(self, cause: int, effect: int, earlier: list[int]) -> tuple[float, float]:
        """The mean statistic and median p-value of LiNGIC on those pairs."""
        values = self._pairs(cause, effect, earlier)
        queries = np.arange(len(values)).reshape(-1, 2)
        statistics, pvalues, _ = Lingic().many(Table(tuple(range(len(values))), values), queries)
        return float(statistics.mean()), float(np.median(pvalues))

    def order(self, progress: Progress) -> list[int]:
        remaining, order = list(range(len(self.clusters))), list[int]()
        with progress.stage("GIN, order", 2 * comb(len(remaining) + 1, 3), "pair") as advance:
            while remaining:
                scores = np.zeros((len(remaining), len(remaining)))
                for a, b in permutations(range(len(remaining)), 2):
                    scores[a, b] = self._dependence(remaining[a], remaining[b], order)[0]
                    advance(1)
                order.append(remaining.pop(best_root(scores)))
        return order

    def is_settled(self, cause: int, effect: int, earlier: list[int]) -> bool:
        """Whether the data accept this direction and refuse the other. Gaussian noise accepts both.

        LiNGIC is made for lines, and can miss a curve the other way round. The misfit sees more.
        """
        forward, backward = (
            self._dependence(a, b, earlier)[1] for a, b in [(cause, effect), (effect, cause)]
        )
        if forward <= 0.01 or backward >= 0.002:
            return False
        pairs = batched(self._pairs(cause, effect, earlier), 2, strict=True)
        misfits = [Misfit(*_core.misfit(list(pair), [True, False])) for pair in pairs]
        return bool(np.median([misfit.pvalue(0, 1) for misfit in misfits]) > 0.05)

    def direct_causes(self, effect: int, earlier: list[int], alpha: float) -> list[int]:
        """Backward elimination by Wald's test, each time with the median p-value over the splits."""
        causes = list(earlier)
        while causes:
            pvalues = np.median(
                [self._wald(effect, causes, turn) for turn in range(len(self.splits[causes[-1]]))], axis=0
            )
            if pvalues.max() <= alpha:
                break
            del causes[pvalues.argmax()]
        return causes

    def _wald(self, effect: int, causes: list[int], turn: int) -> list[float]:
        slopes, residuals, _ = self._regress(effect, causes, turn)
        errors, covariance = residuals @ self.table.correlations @ residuals.T, slopes.covariance
        owners, pvalues = np.repeat(causes, [self.clusters[cause].latents for cause in causes]), []
        for own in (owners == cause for cause in causes):
            loss, degrees = wald_loss(slopes.values[own], covariance[np.ix_(own, own)], errors)
            pvalues.append(float(chdtrc(max(degrees, 1), self.table.rows * loss)))
        return pvalues

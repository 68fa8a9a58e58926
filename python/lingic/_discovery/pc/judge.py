"""PC's tests, with as few passes over the rows as can be."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from lingic import _core
from lingic._data.reading import Sample
from lingic._data.typing import Floats, Indices, Mask
from lingic._discovery.pc.skeleton import only, pair_ids
from lingic._independence.base import Test
from lingic._independence.fisher import fisher
from lingic._independence.nonlinear import Nonlinear
from lingic._independence.registry import run_batch

#: Roughly what a test costs before its first row, in rows.
OVERHEAD = 2000
#: The work is counted after about this many rows.
PIECE = 2_000_000


@dataclass
class Judge:
    sample: Sample
    test: Test
    alpha: float
    #: Where the row's node must come before the column's.
    precedes: Mask
    #: The rows that tests have passed over so far.
    work: float = 0
    #: Past this much work, tests are left out and get the p-value 0.
    limit: float = np.inf
    skipped: int = 0

    def run(self, queries: Indices) -> Floats:
        table, pvalues = self.sample.table, np.zeros(len(queries))
        if (size := self.sample.size) < len(table.names):
            queries = np.hstack([queries, np.tile(np.arange(size, len(table.names)), (len(queries), 1))])
        step = max(8, PIECE // (table.rows + OVERHEAD))
        for start in range(0, len(queries), step):
            if self.work > self.limit:
                self.skipped += len(queries) - start
                break
            curved, piece = table.curved_tests, queries[start : start + step]
            pvalues[start : start + step] = run_batch(self.test, table, piece)[1]
            weight = len(piece) * self.test.weight + (table.curved_tests - curved) * Nonlinear.weight
            self.work += weight * (table.rows + OVERHEAD)
        return pvalues

    def __call__(self, queries: Indices, screen: bool = True) -> Floats:
        """A later tier is never conditioned on. Such a test gets the p-value 0."""
        if not self.precedes.any():
            return self._judge(queries, screen)
        return only(partial(self._judge, screen=screen), self._is_in_time)(queries)

    def _is_in_time(self, queries: Indices) -> Mask:
        is_later = np.asarray(self.precedes[queries[:, :2, None], queries[:, None, 2:]].all(axis=1))
        return np.asarray(~is_later.any(axis=1))

    def _judge(self, queries: Indices, screen: bool) -> Floats:
        """Tries each pair's sets from the smallest partial correlation up, until one separates it."""
        linear, table = self.sample.linear, self.sample.table
        correlations, ranks = _core.partial_correlations(linear.correlations, linear.roundings, queries)
        has_categories = table.categories[: self.sample.size].any()
        if self.test.is_cheap and not has_categories and not linear.has_gaps:
            return np.asarray(fisher(correlations, table.rows, ranks + linear.rank)[1])
        pvalues, waiting = np.zeros(len(queries)), np.arange(len(queries))
        if screen:
            # With gaps a test has fewer rows than the correlations, and other ones.
            rows = linear.rows * (0.4 if linear.has_gaps else 1)
            bounds = self.test.upper_bound(correlations, ranks, rows, self.sample)
            if has_categories:
                bounds[table.categories[queries].any(axis=1)] = 1
            waiting = np.flatnonzero(bounds > self.alpha)
            pvalues = np.where(bounds > self.alpha, 0, bounds)
        pairs = pair_ids(queries, self.sample.size)
        waiting, width = waiting[np.lexsort((np.abs(correlations[waiting]), pairs[waiting]))], 1
        while len(waiting):
            in_line = pairs[waiting]
            due = np.arange(len(waiting)) - np.searchsorted(in_line, in_line) < width
            asked = waiting[due]
            pvalues[asked] = self.run(queries[asked])
            is_over = np.zeros(self.sample.size**2, np.bool_)
            is_over[in_line[due][pvalues[asked] > self.alpha]] = True
            waiting, width = waiting[~due & ~is_over[in_line]], 2 * width
        return pvalues

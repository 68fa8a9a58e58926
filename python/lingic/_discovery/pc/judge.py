"""PC's tests, with as few passes over the rows as can be."""

from dataclasses import dataclass
from functools import cached_property, partial, reduce
from operator import and_

import numpy as np

from lingic import _core
from lingic._data.arguments import MIN_ROWS
from lingic._data.sample import Sample
from lingic._data.typing import Floats, Indices, Mask
from lingic._discovery.pc.skeleton import only, pair_ids
from lingic._independence.base import Test
from lingic._independence.fisher import fisher
from lingic._independence.nonlinear import Nonlinear
from lingic._independence.registry import run_batch
from lingic._models.linear import THIN_SHARE, Linear

#: Roughly what a test costs before its first row, in rows.
OVERHEAD = 2000
#: The work is counted after about this many rows.
PIECE = 2_000_000
#: A thin test counts if the pair's own correlation would show this clearly on its rows, as a chi-squared.
AMPLE = 25


@dataclass
class Judge:
    linear: Linear
    test: Test
    alpha: float
    #: Where the row's node must come before the column's.
    precedes: Mask
    #: The rows that tests have passed over so far.
    work: float = 0
    #: Past this much work, tests are left out and get the p-value 0.
    limit: float = np.inf
    skipped: int = 0

    @property
    def sample(self) -> Sample:
        return self.linear.sample

    def run(self, queries: Indices) -> Floats:
        table, pvalues = self.sample.table, np.zeros(len(queries))
        if (size := self.sample.size) < len(table.names):
            queries = np.hstack([queries, np.tile(np.arange(size, len(table.names)), (len(queries), 1))])
        step = max(8, PIECE // (table.rows + OVERHEAD))
        for start in range(0, len(queries), step):
            if self.work > self.limit:
                self.skipped += len(queries) - start
                break
            batch = run_batch(self.test, table, queries[start : start + step])
            pvalues[start : start + step] = batch.pvalues
            weight = len(batch.pvalues) * self.test.weight + batch.curved * Nonlinear.weight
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
        linear, table = self.linear, self.sample.table
        correlations, ranks = _core.partial_correlations(linear.correlations, linear.roundings, queries)
        has_categories = table.categories[: self.sample.size].any()
        if self.test.is_cheap and not has_categories and not linear.has_gaps:
            return np.asarray(fisher(correlations, table.rows, ranks + linear.rank)[1])
        pvalues, waiting = np.zeros(len(queries)), np.arange(len(queries))
        if screen:
            bounds = self._bounds(queries, correlations, ranks)
            if has_categories:
                bounds[table.categories[queries].any(axis=1)] = 1
            waiting = np.flatnonzero(bounds > self.alpha)
            pvalues = np.where(bounds > self.alpha, 0, bounds)
        if linear.has_gaps:
            waiting = waiting[self._has_rows(queries[waiting])]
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

    def _bounds(self, queries: Indices, correlations: Floats, ranks: Floats) -> Floats:
        """On the p-values, from the partial correlations."""
        linear = self.linear
        if not linear.has_gaps:
            return self.test.upper_bound(correlations, ranks, linear.rows, self.sample)
        # With gaps a test has fewer rows than the correlations, and other ones. Rounding them down to
        # powers of 1.2 leaves few kinds of query.
        rows = 1.2 ** np.floor(np.log(np.maximum(0.45 * linear.rows_for(queries), 1)) / np.log(1.2))
        is_whole = np.array([len(gaps) == 0 for gaps in linear.gaps])
        rows[is_whole[queries].all(axis=1)] = linear.rows
        bounds = np.ones(len(queries))
        for count in np.unique(rows[rows > 1]).tolist():
            own = rows == count
            bounds[own] = self.test.upper_bound(correlations[own], ranks[own], count, self.sample)
        return bounds

    def _has_rows(self, queries: Indices) -> Mask:
        """Whether a test could separate its pair, and would not just pass for want of rows."""
        linear, pairs = self.linear, queries[:, :2]
        rows = linear.rows_for(queries)
        # Columns can meet in pairs, and still share no row.
        if queries.shape[1] > 2:
            rows[[self._count_whole(query) < MIN_ROWS + len(query) for query in queries]] = 0
        is_ample = rows * linear.correlations[*pairs.T] ** 2 > AMPLE
        return np.asarray(is_ample | (rows >= THIN_SHARE * linear.rows_for(pairs)))

    def _count_whole(self, nodes: Indices) -> int:
        whole: int = reduce(and_, (self._present[node] for node in nodes))
        return whole.bit_count()

    @cached_property
    def _present(self) -> list[int]:
        """Per node, a bit for each row that it has."""
        columns = self.sample.table.columns[: self.sample.size]
        return [int.from_bytes(np.packbits(~np.isnan(column)).tobytes()) for column in columns]

"""The terms of `given`, in any rows."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lingic._data.typing import Floats
from lingic._models.linear import Linear


class GivenTerms:
    """Those that a fitted table has, for these values of the conditioning columns."""

    def __init__(self, linear: Linear, columns: list[Floats], count: int) -> None:
        table, self.count = linear.sample.table, count
        #: Each row's label and how many there are, from the most labels down; and the lines and curves.
        self.labels: list[tuple[NDArray[np.uint32], int]] = []
        self.numbers: list[Floats] = []
        #: False where a label is new or missing.
        self.is_known = np.ones(count, np.bool_)
        for place, values in enumerate(columns, linear.sample.size):
            labels, fitted = table.labels.get(place), table.columns[place]
            if labels is not None and not labels.ordered:
                is_known = values < len(labels.values)
                self.labels.append((np.where(is_known, values, 0).astype(np.uint32), len(labels.values)))
                self.is_known &= is_known
            else:
                self.numbers.append((values - fitted.mean()) / (fitted.std() or 1))
        self.labels.sort(key=lambda own: -own[1])
        if linear.given is not None:
            self.numbers += linear.given.regressors(columns)

    @classmethod
    def fitted(cls, linear: Linear) -> GivenTerms:
        table = linear.sample.table
        return cls(linear, table.columns[linear.sample.size :], table.rows)

    @cached_property
    def matrix(self) -> Any:
        """A sparse column for each label, then for each number, and last for a constant."""
        from scipy import sparse

        ones, rows = np.ones(self.count), np.arange(self.count)
        blocks = [sparse.csr_array((ones, (rows, codes)), (self.count, size)) for codes, size in self.labels]
        return sparse.hstack([*blocks, sparse.csr_array(np.column_stack([*self.numbers, ones]))], "csr")

    def times(self, weights: Floats) -> Floats:
        """The weighted sums, which are NaN in a row with an unknown term. The constant may have no weight."""
        padded = np.zeros((self.matrix.shape[1], *weights.shape[1:]))
        padded[: len(weights)] = weights
        sums: Floats = self.matrix @ padded
        sums[~self.is_known] = np.nan
        return sums

    def weights_for(self, sums: Floats) -> Floats:
        """Those that give these `sums`, which may have gaps."""
        from scipy.sparse.linalg import lsmr

        design, sizes = self._scaled
        is_present = ~np.isnan(sums)
        design = design if is_present.all() else design[is_present]
        found = lsmr(design, sums[is_present], atol=1e-12, btol=1e-12, conlim=0, maxiter=10_000)[0]
        return np.asarray(found / sizes)

    @cached_property
    def _scaled(self) -> tuple[Any, Floats]:
        """With columns of one length, on which an iterative solver is quick."""
        from scipy.sparse.linalg import norm

        sizes = norm(self.matrix, axis=0).clip(1)
        return (self.matrix / sizes).tocsr(), sizes

"""A user's function as a test."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from lingic._data.table import Table
from lingic._data.typing import Indices
from lingic._independence.base import Batch, Test


class Custom(Test):
    """It gets a category as codes in x or y, and as indicators in `given`."""

    takes_categories = True

    def __init__(self, call: Callable[..., Any]) -> None:
        self.call = call

    def many(self, table: Table, queries: Indices) -> Batch:
        statistics, pvalues = np.reshape([self._run(table, query) for query in queries], (-1, 2)).T
        return Batch(statistics, pvalues)

    def _run(self, table: Table, query: Indices) -> tuple[float, float]:
        # Copies, so that a test that changes its arguments cannot change the user's data.
        values = np.array([table.columns[index] for index in query])
        x, y, *given = values.compress(~np.isnan(values).any(axis=0), axis=1)
        for place in reversed(table.categories[query[2:]].nonzero()[0]):
            given[place : place + 1] = np.equal.outer(np.unique(given[place])[1:], given[place]).astype(
                np.float64
            )
        result = self.call(x, y, np.column_stack(given) if given else None)
        pvalue = getattr(result, "pvalue", result)
        pvalue = pvalue.item() if isinstance(pvalue, np.ndarray) and pvalue.size == 1 else pvalue
        if isinstance(pvalue, bool) or not isinstance(pvalue, Real) or not 0 <= float(pvalue) <= 1:
            raise ValueError(
                f"test must return a p-value from 0 to 1, or an object with .pvalue; it returned {pvalue!r} "
                f"for {table.names[query[0]]!r} and {table.names[query[1]]!r}"
            )
        return float(getattr(result, "statistic", np.nan)), float(pvalue)

"""A test on one table, for libraries that ask about its columns a query at a time."""

from collections.abc import Iterable

import numpy as np

from lingic._batch import Test, check_test, run_batch
from lingic._convert import listed
from lingic._table import read_table
from lingic._typing import Data, Name

#: The positions of x and y, then those of the conditioning columns.
Query = tuple[int, ...]


class CachedTest:
    """Checks the table once, and computes each distinct query once."""

    def __init__(self, data: Data, test: Test, nan_policy: str) -> None:
        check_test(test)
        self.table, self._test = read_table(data, nan_policy), test
        self._positions = {name: position for position, name in enumerate(self.table.names)}
        self._results: dict[tuple[Query, float | None], tuple[float, float]] = {}

    def query(self, x: Name, y: Name, given: Iterable[Name] | None) -> Query:
        """The same positions for (x, y) as for (y, x), whatever the order of `given`."""
        if isinstance(given, str):
            raise TypeError(f"the conditioning set must be a list of columns, such as [{given!r}]")
        names = [x, y, *set(() if given is None else given)]
        if unknown := [name for name in names if name not in self._positions]:
            raise ValueError(f"no column is named {listed(unknown)}; there are {listed(self.table.names)}")
        if len(set(names)) < len(names):
            raise ValueError(f"X, Y and the conditioning set must not share a column; got {listed(names)}")
        positions = [self._positions[name] for name in names]
        return *sorted(positions[:2]), *sorted(positions[2:])

    def run(self, query: Query, level: float | None = None) -> tuple[float, float]:
        """The statistic and the p-value."""
        # Only SCIT's result depends on the level, through its number of permutations.
        key = query, level if self._test == "scit" else None
        if key not in self._results:
            statistics, pvalues = run_batch(self.table, self._test, np.array([query], np.intp), level)
            self._results[key] = float(statistics[0]), float(pvalues[0])
        return self._results[key]

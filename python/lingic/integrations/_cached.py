"""A test on one table, for libraries that ask about its columns a query at a time."""

from collections.abc import Iterable

import numpy as np

from lingic._data.table import detached, read_table
from lingic._data.text import listed
from lingic._data.typing import Data, Name
from lingic._independence.registry import TestChoice, find_test, run_batch

#: The positions of x and y, then those of the conditioning columns.
Query = tuple[int, ...]


class CachedTest:
    """Checks the table once, and computes each distinct query once."""

    def __init__(self, data: Data, test: TestChoice, nan_policy: str) -> None:
        self._test = find_test(test)
        (self.table,) = detached(read_table(data, nan_policy))
        self._positions = {name: position for position, name in enumerate(self.table.names)}
        if self.table.names == tuple(range(len(self.table.names))):
            # pgmpy's names for the columns of an array.
            self._positions |= {
                f"x{position}": position for position in self.table.names if isinstance(position, int)
            }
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
        test = self._test if level is None else self._test.resolving(level)
        key = query, None if test is self._test else level
        if key not in self._results:
            statistics, pvalues, _ = run_batch(test, self.table, np.array([query]))
            self._results[key] = float(statistics[0]), float(pvalues[0])
        return self._results[key]

"""Every pair of a table's columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from typing import TYPE_CHECKING

import numpy as np

from lingic._batch import Test, check_test, run_batch
from lingic._convert import Columns, listed
from lingic._graphs.text import stated
from lingic._input import check_rows, complete_rows
from lingic._table import Table, read_columns
from lingic._typing import Data, Floats, Indices, Name, NanPolicy

if TYPE_CHECKING:
    import pandas

BATCH_COLUMNS = 64
MOST_PAIRS_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class PairwiseResult:
    """Symmetric d x d arrays in the order of `columns`. `n` holds the rows used for each pair."""

    statistic: Floats
    pvalue: Floats
    n: Indices
    columns: tuple[Name, ...]

    def to_pandas(self) -> "pandas.DataFrame":
        """One row per pair of different columns, with the smallest p-values first."""
        import pandas

        x, y = self._ranked()
        names = {"x": [self.columns[i] for i in x], "y": [self.columns[i] for i in y]}
        return pandas.DataFrame(
            names | {key: getattr(self, key)[x, y] for key in ("statistic", "pvalue", "n")}
        )

    def _ranked(self) -> Indices:
        pairs = np.array(np.triu_indices(len(self.columns), 1))
        return pairs[:, self.pvalue[*pairs].argsort(kind="stable")]

    def __repr__(self) -> str:
        ranked = self._ranked().T
        lines = [
            f"  p {stated(self.pvalue[x, y]):11} {self.columns[x]}, {self.columns[y]}"
            for x, y in ranked[:MOST_PAIRS_SHOWN]
        ]
        if len(ranked) > len(lines):
            lines.append(f"  and {len(ranked) - len(lines)} more; see .pvalue or .to_pandas()")
        return "\n".join(
            [f"PairwiseResult for {len(self.columns)} columns, not adjusted for multiplicity", *lines]
        )


def pairwise(data: Data, *, test: Test = "lingic", nan_policy: NanPolicy = "raise") -> PairwiseResult:
    """Test every pair of columns, doing each column's own work once.

    The p-values are not adjusted for multiplicity. The diagonal tests each column against itself, so
    it holds a tiny p-value, or 1 for a constant; leave it out when you count discoveries.

    Parameters
    ----------
    data : array-like
        A 2-D array, or a pandas, polars or Arrow table.
    test : {"lingic", "combined", "scit", "hsic", "fisher_z"} or callable
        A callable ``f(x, y, None)`` returns a p-value or an object with ``.pvalue``, and is called
        once per pair. `statistic` is NaN unless that object has one.
    nan_policy : {"raise", "omit"}
        "omit" drops rows pair by pair.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> u, v, w = np.random.default_rng(0).uniform(-1, 1, (3, 500))
    >>> lingic.pairwise(np.column_stack([u + v, u - v, w])).pvalue[0] < 0.001
    array([ True,  True, False])
    """
    check_test(test)
    names, columns = read_columns(data, nan_policy)
    size = len(names)
    result = PairwiseResult(
        np.empty((size, size)), np.empty((size, size)), np.empty((size, size), np.intp), names
    )

    for places, pieces, pairs in _batches(names, columns, nan_policy):
        table = Table.of(tuple(names[place] for place in places), pieces)
        statistics, pvalues = run_batch(table, test, pairs)
        first, second = np.array(places)[pairs].T
        for cells in [(first, second), (second, first)]:
            result.statistic[cells], result.pvalue[cells], result.n[cells] = statistics, pvalues, table.rows
    return result


def _batches(
    names: tuple[Name, ...], columns: list[Floats], nan_policy: str
) -> Iterator[tuple[list[int], list[Floats], Indices]]:
    """Columns cut to one length, with their places in the table and the pairs to test among them."""
    # Columns with the same missing rows form a group, and two groups share their rows.
    by_pattern: dict[bytes, list[int]] = {}
    for place, column in enumerate(columns):
        by_pattern.setdefault(np.packbits(~np.isfinite(column)).tobytes(), []).append(place)
    groups = list(by_pattern.values())
    present = [np.isfinite(columns[group[0]]) for group in groups]
    if all(rows.all() for rows in present):
        yield groups[0], columns, np.column_stack(np.triu_indices(len(columns)))
        return
    complete_rows({"data": Columns(columns, names)}, nan_policy)
    blocks = sorted(
        (np.count_nonzero(present[a] & present[b]), a, b)
        for a, b in combinations_with_replacement(range(len(groups)), 2)
    )
    fewest, a, b = blocks[0]
    check_rows(
        int(fewest), f" with values in {listed(dict.fromkeys([names[groups[a][0]], names[groups[b][0]]]))}"
    )

    # Scattered gaps make each pair a block of its own, so blocks of equal length run together.
    places, pieces, pairs = list[int](), list[Floats](), list[tuple[int, int]]()
    for index, (rows, a, b) in enumerate(blocks):
        members, keep = groups[a] + groups[b] * (a != b), present[a] & present[b]
        start, middle, end = len(places), len(places) + len(groups[a]), len(places) + len(members)
        own = range(start, middle)
        pairs += combinations_with_replacement(own, 2) if a == b else product(own, range(middle, end))
        places += members
        pieces += [columns[place][keep] for place in members]
        if end >= BATCH_COLUMNS or index + 1 == len(blocks) or blocks[index + 1][0] != rows:
            yield places, pieces, np.array(pairs)
            places, pieces, pairs = [], [], []

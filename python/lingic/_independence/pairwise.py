"""Every pair of a table's columns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lingic._data.arguments import MIN_ROWS
from lingic._data.table import read_table
from lingic._data.text import stated
from lingic._data.typing import Data, Floats, Indices, Name, NanPolicy
from lingic._independence.registry import TestChoice, find_test

if TYPE_CHECKING:
    import pandas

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


def pairwise(data: Data, *, test: TestChoice = "lingic", nan_policy: NanPolicy = "raise") -> PairwiseResult:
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
        "omit" drops rows pair by pair. A pair with under 6 rows gets the p-value 1.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> u, v, w = np.random.default_rng(0).uniform(-1, 1, (3, 500))
    >>> lingic.pairwise(np.column_stack([u + v, u - v, w])).pvalue[0] < 0.001
    array([ True,  True, False])
    """
    chosen, table = find_test(test), read_table(data, nan_policy, keep_gaps=True)
    size = len(table.names)
    pairs, present = np.column_stack(np.triu_indices(size)), np.full((size, size), table.rows)
    if table.has_gaps:
        marks = np.isfinite(table.columns).astype(np.float64)
        present = (marks @ marks.T).astype(np.int64)
    statistic, pvalue = np.zeros((size, size)), np.ones((size, size))
    x, y = (pairs := pairs[present[*pairs.T] >= MIN_ROWS]).T
    statistic[x, y], pvalue[x, y] = statistic[y, x], pvalue[y, x] = chosen.many(table, pairs)
    return PairwiseResult(statistic, pvalue, present, table.names)

"""Every pair of a table's columns."""

from dataclasses import dataclass

import numpy as np

from lingic._batch import Test, check_test, run_batch
from lingic._convert import Columns, listed
from lingic._input import check_rows, complete_rows
from lingic._table import Table, read_columns
from lingic._typing import Data, Floats, Indices, Name, NanPolicy


@dataclass(frozen=True, eq=False, repr=False)
class PairwiseResult:
    """Symmetric d x d arrays in the order of `columns`. `n` holds the rows used for each pair."""

    statistic: Floats
    pvalue: Floats
    n: Indices
    columns: tuple[Name, ...]

    def __repr__(self) -> str:
        pvalues = np.array2string(self.pvalue, formatter={"float_kind": "{:7.2g}".format}, max_line_width=120)
        return f"PairwiseResult for {listed(self.columns)}, with p-values\n{pvalues}"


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

    # Columns with the same missing rows form a group, and two groups share their rows.
    groups: dict[bytes, list[int]] = {}
    for index, column in enumerate(columns):
        groups.setdefault(np.packbits(~np.isfinite(column)).tobytes(), []).append(index)
    if any(any(missing) for missing in groups):
        complete_rows({"data": Columns(columns, names)}, nan_policy)
    members = list(groups.values())
    for position, group in enumerate(members):
        _fill(result, columns, test, group, np.column_stack(np.triu_indices(len(group))))
        for other in members[:position]:
            pairs = np.indices((len(other), len(group))).reshape(2, -1).T + np.array([0, len(other)])
            _fill(result, columns, test, other + group, pairs)
    return result


def _fill(
    result: PairwiseResult, columns: list[Floats], test: Test, indices: list[int], pairs: Indices
) -> None:
    """Tests `pairs`, which count within `indices`, on the rows where the first and last have values."""
    names, chosen = tuple(result.columns[index] for index in indices), [columns[index] for index in indices]
    keep = ~(np.isnan(chosen[0]) | np.isnan(chosen[-1]))
    rows = check_rows(int(keep.sum()), f" with values in {listed(dict.fromkeys([names[0], names[-1]]))}")
    table = Table.of(names, chosen if keep.all() else [column[keep] for column in chosen])
    first, second = np.array(indices)[pairs].T
    statistics, pvalues = run_batch(table, test, pairs)
    for cells in [(first, second), (second, first)]:
        result.statistic[cells], result.pvalue[cells], result.n[cells] = statistics, pvalues, rows

"""Every pair of a table's columns, or each of them against some others."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lingic._data.arguments import MIN_ROWS, common_length, is_empty
from lingic._data.convert import Columns, check_indexes, joined, split, to_columns
from lingic._data.table import Table, read_columns, to_table
from lingic._data.text import counted, listed, stated
from lingic._data.typing import Data, Floats, Indices, Name, NanPolicy
from lingic._independence.registry import TestChoice, find_test, run_batch

if TYPE_CHECKING:
    import pandas

MOST_PAIRS_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class PairwiseResult:
    """Arrays with a row for each of `columns`, and a column for each of `against`, or else of `columns`.

    `n` holds the rows used for each pair.
    """

    statistic: Floats
    pvalue: Floats
    n: Indices
    columns: tuple[Name, ...]
    against: tuple[Name, ...] | None = None

    @cached_property
    def qvalue(self) -> Floats:
        """Benjamini and Hochberg's adjustment over the distinct pairs. A diagonal keeps its p-values."""
        x, y = self._ranked()
        scaled = self.pvalue[x, y] * len(x) / np.arange(1, len(x) + 1)
        qvalue = self.pvalue.copy()
        qvalue[x, y] = np.minimum.accumulate(scaled[::-1])[::-1]
        if self.against is None:
            qvalue[y, x] = qvalue[x, y]
        return qvalue

    def to_pandas(self) -> "pandas.DataFrame":
        """One row per pair of different columns, with the smallest p-values first."""
        import pandas

        x, y = self._ranked()
        names = {"x": [self.columns[i] for i in x], "y": [(self.against or self.columns)[i] for i in y]}
        return pandas.DataFrame(
            names | {key: getattr(self, key)[x, y] for key in ("statistic", "pvalue", "n", "qvalue")}
        )

    def _ranked(self) -> Indices:
        every = np.ones(self.pvalue.shape, np.bool_)
        pairs = np.array((np.triu(every, 1) if self.against is None else every).nonzero())
        return pairs[:, self.pvalue[*pairs].argsort(kind="stable")]

    def __repr__(self) -> str:
        ranked, others = self._ranked().T, self.against or self.columns
        lines = [
            f"  p {stated(self.pvalue[x, y]):11} q {stated(self.qvalue[x, y]):11} "
            f"{self.columns[x]}, {others[y]}"
            for x, y in ranked[:MOST_PAIRS_SHOWN]
        ]
        if len(ranked) > len(lines):
            lines.append(f"  and {len(ranked) - len(lines)} more; see .pvalue or .to_pandas()")
        return "\n".join(
            [f"PairwiseResult for {counted(len(ranked), 'pair')}; q allows for their number", *lines]
        )


def pairwise(
    data: Data,
    against: Data = None,
    *,
    given: Data = None,
    test: TestChoice = "lingic",
    robust: bool = True,
    nan_policy: NanPolicy = "raise",
) -> PairwiseResult:
    """Test every pair of columns, or screen each column against others, doing each column's work once.

    Without `against`, the diagonal tests each column against itself, so it holds a tiny p-value, or 1
    for a constant; leave it out when you count discoveries.

    Parameters
    ----------
    data : array-like
        A 2-D array, or a pandas, polars or Arrow table.
    against, given : array-like or names, optional
        A column or a table; or names of columns of `data`, which then leave the screen. `given` is as
        for `lingic.test`.
    test : {"lingic", "combined", "nonlinear", "scit", "hsic", "fisher_z"} or callable
        A pair with an unordered category goes to `lingic.nonlinear_test`. A callable ``f(x, y, given)``
        returns a p-value or an object with ``.pvalue``. `statistic` is NaN unless that object has one.
    robust : bool
        As for `lingic.test`.
    nan_policy : {"raise", "omit"}
        "omit" drops rows pair by pair. A pair with under 6 rows gets the p-value 1.

    References
    ----------
    - Benjamini and Hochberg (1995), "Controlling the false discovery rate", JRSS B 57(1).

    Examples
    --------
    >>> import lingic, numpy as np
    >>> u, v, w = np.random.default_rng(0).uniform(-1, 1, (3, 500))
    >>> lingic.pairwise(np.column_stack([u + v, u - v, w])).pvalue[0] < 0.001
    array([ True,  True, False])
    >>> lingic.pairwise({"gap": u - v, "w": w, "sum": u + v}, "sum").qvalue[:, 0] < 0.001
    array([ True, False])
    """
    chosen = find_test(test, robust)
    own, others, conditions = _read(data, against, given, nan_policy)
    whole = joined([own, others, conditions])
    names = [name for part in (own, others, conditions) for name in part.names or ()]
    table = to_table(whole._replace(names=names), nan_policy, keep_gaps=True)

    size, width = len(own.values), len(others.values)
    rest = np.arange(size + width, len(names))
    places = np.arange(size, size + width) if width else np.arange(size)
    present = _shared_rows(table, size, places, rest)
    x, y = (np.triu(present >= MIN_ROWS) if not width else present >= MIN_ROWS).nonzero()
    statistic, pvalue = np.zeros(present.shape), np.ones(present.shape)
    queries = np.column_stack([x, places[y], np.tile(rest, (len(x), 1))])
    statistic[x, y], pvalue[x, y], _ = run_batch(chosen, table, queries)
    if not width:
        statistic[y, x], pvalue[y, x] = statistic[x, y], pvalue[x, y]
    return PairwiseResult(
        statistic, pvalue, present, table.names[:size], table.names[size : size + width] or None
    )


def _shared_rows(table: Table, size: int, others: Indices, given: Indices) -> Indices:
    if not table.has_gaps:
        return np.full((size, len(others)), table.rows)
    marks = np.isfinite(table.columns)
    marks = (marks & marks[given].all(axis=0)).astype(np.float64)
    return np.asarray(marks[:size] @ marks[others].T, np.int64)


def _read(data: Data, against: Data, given: Data, nan_policy: str) -> tuple[Columns, Columns, Columns]:
    if against is None and given is None:
        return read_columns(data, nan_policy), Columns([], ()), Columns([], ())
    raw, names = split(data, "data")
    parts, taken, passed = {}, list[Name](), [("data", data)]
    for argument, value in [("against", against), ("given", given)]:
        if is_empty(value):
            parts[argument] = Columns([], ())
        elif (own := _as_names(value, len(raw[0]))) is not None:
            parts[argument] = to_columns(data, "data", own, own if argument == "given" else ())
            taken += own
        else:
            is_list = isinstance(value, list | tuple) and len(value) != len(raw[0])
            read = (
                joined([to_columns(item, argument) for item in value])
                if is_list
                else to_columns(value, argument)
            )
            name = getattr(value, "name", None) if read.names is None else None
            parts[argument] = read._replace(names=read.names or [argument if name in (None, "") else name])
            passed.append((argument, value))
    if len(set(taken)) < len(taken):
        raise ValueError(f"against and given must name different columns; got {listed(taken)}")
    screened = [name for name in names or () if name not in taken]
    if names and not screened:
        raise ValueError("against and given name every column of data, so none is left to test")
    own_columns = read_columns(data, nan_policy, screened if taken else None)
    common_length({"data": own_columns, **parts})
    check_indexes(passed)
    return own_columns, parts["against"], parts["given"]


def _as_names(value: Data, rows: int) -> list[Name] | None:
    if isinstance(value, str | int | np.integer):
        return [value]
    is_short = isinstance(value, list | tuple | range) and len(value) != rows
    is_index = hasattr(value, "get_loc") and len(value) != rows
    return (
        list(value)
        if is_index or (is_short and all(isinstance(item, str | int | tuple | np.integer) for item in value))
        else None
    )

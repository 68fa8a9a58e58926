"""Any test, built in or a user's, as a function of column indices that takes many at once."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np

from lingic import _core, _scit
from lingic._options import MAX_RESAMPLES, check_choice, resampling
from lingic._pvalues import combine, fisher, gamma_tail, guarded_fisher
from lingic._table import Table
from lingic._typing import Floats, Indices

Test: TypeAlias = Literal["lingic", "combined", "scit", "hsic", "fisher_z"] | Callable[..., Any]
TESTS = ("lingic", "combined", "scit", "hsic", "fisher_z")

#: A permutation test runs until its smallest p-value is this far under the level asked of it.
RESAMPLES_PER_LEVEL = 20


def check_test(test: Test) -> None:
    if not callable(test):
        check_choice("test", test, TESTS, " or a function f(x, y, given)")


def run_batch(
    table: Table, test: Test, queries: Indices, level: float | None = None
) -> tuple[Floats, Floats]:
    """The statistics and p-values of `queries`, whose rows list x, y and the conditioning columns.

    A permutation test uses enough resamples for `level`, if there is one.
    """
    if callable(test):
        statistics, pvalues = np.reshape([_call(test, table, query) for query in queries], (-1, 2)).T
        return statistics, pvalues
    indices = queries.view(np.uintp)
    if test == "fisher_z":
        correlations, ranks = partial_correlations(table, queries)
        return fisher(correlations, table.rows, ranks)
    if test == "combined":
        statistics, pvalues = run_batch(table, "lingic", queries)
        return statistics, combine(guarded_pvalues(table, queries), pvalues)
    if test == "scit":
        count = _scit.RESAMPLES if level is None else math.ceil(RESAMPLES_PER_LEVEL / level)
        if count > MAX_RESAMPLES:
            raise ValueError(
                f'test="scit" cannot resolve a level of {level:.1g}: raise alpha or use "lingic"'
            )
        options = (_scit.GAMMA, True, True, *resampling(count, 0))
        results = _core.scit_tests(table.standardized, table.summaries, indices, options)
        statistics, pvalues = np.reshape(results, (-1, 2)).T
        return statistics, pvalues
    found = _core.kernel_tests(table.standardized, table.summaries, indices, test)
    tails = found[:, 1:].reshape(len(found), found.shape[1] // 2, 2)
    # Most tests have one distinct tail, and each costs as much as a hundred rows.
    distinct = (tails != tails[:, :1]).any(axis=2) | (np.arange(tails.shape[1]) == 0)
    probabilities = np.zeros(distinct.shape)
    probabilities[distinct] = gamma_tail(*tails[distinct].T)
    return found[:, 0], probabilities.max(axis=1)


def partial_correlations(table: Table, queries: Indices) -> Floats:
    """Two rows: the correlations, and the conditioning sets' ranks. They take no pass over the data."""
    return _core.partial_correlations(table.correlations, table.roundings, queries.view(np.uintp)).T


def guarded_pvalues(table: Table, queries: Indices) -> Any:
    """The combined test's p-values for the correlations."""
    found = _core.correlation_tests(table.standardized, table.summaries, queries.view(np.uintp))
    return guarded_fisher(found[:, 0], found[:, 1], found[:, 2], table.rows)


def _call(test: Callable[..., Any], table: Table, query: Indices) -> tuple[float, float]:
    # Copies, so that a test that changes its arguments cannot change the user's data.
    x, y, *given = (table.columns[index].copy() for index in query)
    result = test(x, y, np.column_stack(given) if given else None)
    pvalue = getattr(result, "pvalue", result)
    pvalue = pvalue.item() if isinstance(pvalue, np.ndarray) and pvalue.size == 1 else pvalue
    if isinstance(pvalue, bool) or not isinstance(pvalue, Real) or not 0 <= float(pvalue) <= 1:
        raise ValueError(
            f"test must return a p-value from 0 to 1, or an object with .pvalue; it returned {pvalue!r} "
            f"for {table.names[query[0]]!r} and {table.names[query[1]]!r}"
        )
    return float(getattr(result, "statistic", np.nan)), float(pvalue)

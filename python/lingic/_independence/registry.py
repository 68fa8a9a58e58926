"""The table of tests, for everything that takes ``test=``."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lingic._data.options import check_choice
from lingic._data.table import Table
from lingic._data.typing import Indices
from lingic._independence.base import Batch, Test
from lingic._independence.combined import Combined
from lingic._independence.custom import Custom
from lingic._independence.fisher import Fisher
from lingic._independence.kernel import Hsic, Lingic
from lingic._independence.nonlinear import Nonlinear
from lingic._independence.scit import Scit

_ROWS: list[type[Test]] = [Lingic, Combined, Scit, Hsic, Fisher, Nonlinear]
TESTS = {test.name: test for test in _ROWS}

#: A name in `TESTS`, or a function ``f(x, y, given)``.
type TestChoice = str | Callable[..., Any]


def find_test(choice: TestChoice, robust: bool = True) -> Test:
    """One of our functions, or a `functools.partial` of it, is recognised. Its own options win."""
    if not callable(choice):
        check_choice("test", choice, TESTS, " or a function f(x, y, given)")
        return TESTS[choice]().with_robust(robust)
    function, options = choice, {}
    if isinstance(choice, partial) and not choice.args:
        function, options = choice.func, choice.keywords
    for kind in TESTS.values():
        defaults = kind.function.__kwdefaults__ or {}
        if function is kind.function and options.keys() <= defaults.keys():
            own = {
                key: value
                for key, value in (defaults | options).items()
                if key not in ("robust", "nan_policy")
            }
            test = kind(**own).with_robust(options.get("robust", robust))
            return test if test.is_repeatable else Custom(choice)
    return Custom(choice)


def run_batch(test: Test, table: Table, queries: Indices) -> Batch:
    """`test.many`, but a category as x or y goes to the nonlinear test."""
    if test.takes_categories or table.is_plain:
        return test.many(table, queries)
    is_labelled = table.categories[queries[:, :2]].any(axis=1)
    statistics, pvalues, curved = np.empty(len(queries)), np.empty(len(queries)), 0
    for own, chosen in [(test, ~is_labelled), (Nonlinear(), is_labelled)]:
        batch = own.many(table, queries[chosen])
        statistics[chosen], pvalues[chosen] = batch.statistics, batch.pvalues
        curved += batch.curved
    return Batch(statistics, pvalues, curved)

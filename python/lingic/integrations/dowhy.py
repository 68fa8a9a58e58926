"""An independence test for the graph falsification and the refuters of dowhy.gcm."""

from itertools import product

import numpy as np

from lingic import _core
from lingic._data.arguments import Variable, run_test
from lingic._data.labels import Labels
from lingic._data.options import is_missing
from lingic._data.table import Table
from lingic._data.typing import Data, NanPolicy
from lingic._independence.registry import TestChoice, find_test, run_batch

__all__ = ["independence_test"]


def independence_test(
    X: Data, Y: Data, Z: Data = None, *, test: TestChoice = "combined", nan_policy: NanPolicy = "raise"
) -> float:
    """The p-value for X independent of Y given Z. It serves as both of dowhy's kinds of test.

    Each column of X is tested against each column of Y, and the smallest p-value is multiplied by the
    number of pairs. That takes linear time, on any number of rows. Linear mixtures of non-Gaussian
    sources that are independent in pairs are also jointly independent; on other data, a dependence
    that shows in no single pair is missed.

    Parameters
    ----------
    X, Y : array-like
        One column or several. As in dowhy, a column of text in an array is categorical, even if it is digits.
    Z : array-like, optional
        One column or several.
    test : {"combined", "lingic", "scit", "hsic", "fisher_z"} or callable
        As for `lingic.pc`; set it with `functools.partial`. With "scit" the p-value is at least the
        number of pairs over 1,000.
    nan_policy : {"raise", "omit"}
        "omit" drops the rows that have a missing value in X, Y or Z.

    Examples
    --------
    >>> import lingic
    >>> from lingic.integrations.dowhy import independence_test
    >>> noise = lingic.simulate.sources(500, 4, rng=0)
    >>> z = noise[:, :1]
    >>> x, y = z + noise[:, 1:2], z + noise[:, 2:]
    >>> independence_test(x, y) < 1e-6, independence_test(x, y, z) > 0.05
    (True, True)
    """
    chosen = find_test(test)

    def bonferroni(x: Variable, y: Variable, given: Variable, categories: list[int]) -> float:
        sides = {"X": x, "Y": y, "Z": given}
        names = tuple(f"{side}[{index}]" for side, columns in sides.items() for index in range(len(columns)))
        both = len(x) + len(y)
        pairs = product(range(len(x)), range(len(x), both))
        queries = np.array([(*pair, *range(both, len(names))) for pair in pairs], np.int64)
        if not _core.is_finite(x + y + given):
            raise _core.NonFinite
        pvalues = run_batch(
            chosen, Table(names, x + y + given, dict.fromkeys(categories, Labels((0, 1, 2)))), queries
        ).pvalues
        return min(1.0, len(pvalues) * float(pvalues.min()))

    x, y, given = map(_with_categoricals, (X, Y, Z))
    return run_test(bonferroni, x, y, given, nan_policy, takes_categories=True)[0]


def _with_categoricals(values: Data) -> Data:
    """dowhy hands over arrays, which have lost the frame's dtypes, and holds all text to be categorical."""
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "OU" or values.ndim not in (1, 2):
        return values
    columns = dict(enumerate(values.T if values.ndim == 2 else [values]))
    for place, column in columns.items():
        labels = {cell for cell in column.tolist() if not is_missing(cell)}
        # Text that hardly repeats is numbers or identifiers, and gets the usual error.
        if set(map(type, labels)) == {str} and 2 * len(labels) <= len(column):
            import pandas

            columns[place] = pandas.Categorical(column)
    return columns if values.ndim == 2 else columns[0]

"""What every test has in common."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from lingic import _core
from lingic._data.arguments import run_test
from lingic._data.table import Table
from lingic._data.typing import Data, Floats, Indices, Mask
from lingic._independence.pvalues import largest_tail
from lingic._independence.results import IndependenceResult, Parts


class Test:
    """A test with its options, which are the keywords of its public `function`."""

    name: ClassVar[str]
    function: ClassVar[Callable[..., IndependenceResult]]
    #: The tests that PC may spend on one depth. Each budget is a few seconds at 1,000 rows.
    budget = 20_000
    #: The sides that must be one column.
    single: ClassVar[str] = "xy"
    has_parts: ClassVar[bool] = False
    #: Whether it is quicker to run all of PC's tests than to choose among them.
    is_cheap: ClassVar[bool] = False
    #: Whether the options leave no chance in the result, so that a batch equals a loop.
    is_repeatable = True

    def core(self) -> _core.Test:
        raise NotImplementedError

    def resolving(self, level: float) -> "Test":
        """The test to use for a decision at `level`."""
        return self

    def conclude(self, outcome: "_core.Outcome | _core.Outcomes") -> tuple[Any, Any]:
        """The statistic and the p-value; or arrays of them."""
        return outcome.statistic, largest_tail(outcome)

    def one(self, x: Data, y: Data, given: Data, nan_policy: str) -> IndependenceResult:
        outcome, rows = run_test(self.core().run, x, y, given, nan_policy, self.single)
        statistic, pvalue = self.conclude(outcome)
        parts = Parts(*outcome.parts) if self.has_parts else None
        return IndependenceResult(
            float(statistic), float(pvalue), rows, self.name, parts, outcome.residual_pair
        )

    def many(self, table: Table, queries: Indices) -> tuple[Floats, Floats]:
        """The statistics and p-values of `queries`, whose rows list x, y and the conditioning columns."""
        return self.conclude(table.core.run(self.core(), np.asarray(queries, np.int64)))

    def may_pass(
        self, table: Table, queries: Indices, correlations: Floats, ranks: Floats, level: float
    ) -> Mask:
        """False where the partial correlation alone shows that the p-value is at most `level`."""
        return np.ones(len(queries), np.bool_)

"""What every test has in common."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from lingic import _core
from lingic._data.arguments import run_test
from lingic._data.doubts import SERIAL_REMEDY, warn_code, warn_repeated, warn_serial
from lingic._data.options import check_flag
from lingic._data.sample import Sample
from lingic._data.table import Table
from lingic._data.typing import Data, Floats, Indices
from lingic._independence.pvalues import largest_tail
from lingic._independence.results import IndependenceResult, Parts


class Batch(NamedTuple):
    statistics: Floats
    pvalues: Floats
    #: How many of the tests had to allow for a shared curve, which takes far longer.
    curved: int = 0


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
    #: Whether it rejects every clear partial correlation.
    is_linear: ClassVar[bool] = False
    #: What a row costs, beside a row of LiNGIC.
    weight: ClassVar[float] = 1
    #: Whether the options leave no chance in the result, so that a batch equals a loop.
    is_repeatable = True
    takes_categories: ClassVar[bool] = False
    robust = False

    def with_robust(self, robust: bool) -> Test:
        self.robust = check_flag("robust", robust)
        return self

    def core(self) -> _core.Test:
        raise NotImplementedError

    def resolving(self, level: float) -> Test:
        """The test to use for a decision at `level`."""
        return self

    def conclude(self, outcome: _core.Outcome | _core.Outcomes) -> tuple[Any, Any]:
        """The statistic and the p-value; or arrays of them."""
        return outcome.statistic, largest_tail(outcome)

    def concluded(self, outcome: _core.Outcome | _core.Outcomes) -> tuple[Any, Any]:
        """`conclude`, with the nonlinear test's p-value where x and y share a curve."""
        statistic, pvalue = self.conclude(outcome)
        pairs = outcome.curved_pairs
        if isinstance(pairs, np.ndarray):
            pvalue = np.where(pairs > 0, largest_tail(outcome), pvalue)
        elif pairs:
            pvalue = min(1.0, pairs * largest_tail(outcome))
        return statistic, pvalue

    def one(self, x: Data, y: Data, given: Data, nan_policy: str) -> IndependenceResult:
        compute = partial(self.core().run, self.robust)
        outcome, rows = run_test(compute, x, y, given, nan_policy, self.single, self.takes_categories)
        if outcome.doubts is not None:
            _warn(outcome.doubts)
        statistic, pvalue = self.concluded(outcome)
        parts = Parts(*outcome.parts) if self.has_parts else None
        how = outcome.residual_pair, outcome.outliers, outcome.curved_pairs > 0
        return IndependenceResult(float(statistic), float(pvalue), rows, self.name, parts, *how)

    def many(self, table: Table, queries: Indices) -> Batch:
        """The statistics and p-values of `queries`, whose rows list x, y and the conditioning columns."""
        found = table.core.run(self.core(), self.robust, np.asarray(queries, np.int64))
        return Batch(*self.concluded(found), curved=int(np.count_nonzero(found.curved_pairs)))

    def upper_bound(self, correlations: Floats, ranks: Floats, rows: float, sample: Sample) -> Floats:
        """On the p-values, from the partial correlations alone. A shared curve is not allowed for."""
        return np.ones(len(correlations))


def _warn(doubts: _core.Doubts) -> None:
    if doubts.serial:
        warn_serial("x and y are both", f"put their past values in given=, or {SERIAL_REMEDY}")
    if doubts.repeated:
        warn_repeated()
    if doubts.code is not None:
        side, place, value = doubts.code
        argument = ("x", "y", "given")[side]
        warn_code(f"column {place} of {argument}" if place > 0 else argument, value)

"""From Rust's summaries to p-values."""

import sys
from typing import Any

import numpy as np
from scipy.special import gammaincc

from lingic import _core

#: Reported in place of a tail that underflows, so that a logarithm stays finite.
SMALLEST = sys.float_info.min


def gamma_tail(shape: Any, x: Any) -> Any:
    return gammaincc(shape, x) + SMALLEST


def largest_tail(outcome: _core.Outcome | _core.Outcomes) -> Any:
    if isinstance(outcome, _core.Outcome):
        return max([outcome.counted, *(float(gammaincc(*tail)) + SMALLEST for tail in outcome.tails)])
    pvalues = outcome.counted.copy()
    np.maximum.at(pvalues, outcome.tail_queries, gamma_tail(outcome.tail_shapes, outcome.tail_positions))
    return pvalues


def at_least(value: Any, floor: int) -> Any:
    """For an array or a number. On a number, `np.maximum` would be a large part of a small test's time."""
    return np.maximum(value, floor) if isinstance(value, np.ndarray) else max(value, floor)

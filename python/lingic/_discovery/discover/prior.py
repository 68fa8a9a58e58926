"""The prior on the causal order. In real tables, causes look different from effects."""

from dataclasses import dataclass

import numpy as np

from lingic import _core
from lingic._data.lags import Lag
from lingic._data.typing import Floats
from lingic._models.linear import Linear, raw_columns

CUES, LARGEST_CUE = 4, 3.0
#: The most that the prior can outweigh in the search, as twice a log-likelihood ratio.
LEANING = 6.0


@dataclass(frozen=True)
class Prior:
    #: Per node: the logarithms of its connectedness, its kurtosis, its number of values, and its variance
    #: inflation factor. A past value has none.
    cues: Floats
    #: Per pair of nodes, from 0 to 1. The order of unrelated columns does not matter.
    closeness: Floats

    @classmethod
    def of(cls, linear: Linear) -> Prior:
        sample = linear.sample
        nodes = [node for node, name in enumerate(sample.names) if not isinstance(name, Lag)]
        cues, closeness = np.zeros((sample.size, CUES)), np.zeros((sample.size, sample.size))
        if len(nodes) > 1:
            cues[nodes], strengths = _cues(linear, nodes)
            closeness[np.ix_(nodes, nodes)] = np.tanh(2 * strengths)
        return cls(cues, closeness)

    def leanings(self, lateness: Floats) -> Floats:
        """What an order gains by having the row's node before the column's."""
        return np.asarray(LEANING / 2 * np.tanh(lateness - lateness[:, None]) * self.closeness)


def _cues(linear: Linear, nodes: list[int]) -> tuple[Floats, Floats]:
    """With the sizes of the correlations, which are of normal scores."""
    columns = [raw_columns(linear.sample.table.columns[node], len(linear.columns[node])) for node in nodes]
    widths = np.array([len(own) for own in columns])
    starts = widths.cumsum() - widths
    correlations, kurtoses, distinct = _core.cues([column for own in columns for column in own])
    runs = [slice(start, start + width) for start, width in zip(starts, widths, strict=True) if width > 1]
    # With orthonormal indicators, a category's summed squares are its correlation ratio.
    for run in runs:
        variances, axes = np.linalg.eigh(correlations[run, run])
        whitener = axes / np.sqrt(np.where(variances > 1e-9, variances, np.inf))
        correlations[run] = whitener.T @ correlations[run]
        correlations[:, run] = correlations[:, run] @ whitener
    squares = np.add.reduceat(np.add.reduceat(correlations**2, starts), starts, axis=1)
    strengths = np.sqrt(squares / np.minimum.outer(widths, widths)) * (1 - np.eye(len(nodes)))
    precisions = np.linalg.inv(correlations + 1e-6 * np.eye(len(correlations))).diagonal()
    inflations = np.add.reduceat(np.log(precisions), starts) / widths
    totals = strengths.sum(axis=1)
    cues = [
        np.log(0.2 + totals / max(totals.mean(), 1e-9)),
        np.where(widths > 1, 0, np.log(np.take(kurtoses, starts)).clip(max=LARGEST_CUE)),
        np.log(np.where(widths > 1, widths + 1, np.take(distinct, starts))),
        inflations.clip(max=LARGEST_CUE),
    ]
    return np.column_stack(cues), strengths

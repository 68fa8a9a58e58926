"""Labels that are too rare for an indicator of their own."""

from dataclasses import replace

import numpy as np

from lingic._data.labels import Labels
from lingic._data.sample import Sample
from lingic._data.table import Table

#: A label with fewer rows is rare. Rare labels are pooled if they have at most this share of the rows.
FEWEST_ROWS, MOST_POOLED = 10, 0.3


def pool_rare_labels(sample: Sample) -> Sample:
    """Each category's rare labels become one.

    Those of two categories often share their rows by chance, which least squares takes for a perfect fit.
    """
    table = sample.table
    columns, labels = list(table.columns), dict(table.labels)
    for node in np.flatnonzero(table.categories[: sample.size]).tolist():
        is_present = ~np.isnan(columns[node])
        codes = columns[node][is_present].astype(np.int64)
        counts = np.bincount(codes, minlength=len(labels[node].values))
        is_common = counts >= FEWEST_ROWS
        common, rare = np.flatnonzero(is_common), counts[~is_common]
        # With one common label, the node would turn into a yes/no column.
        if len(common) < 2 or np.count_nonzero(rare) < 2 or rare.sum() > MOST_POOLED * len(codes):
            continue
        columns[node] = columns[node].copy()
        columns[node][is_present] = np.where(is_common, is_common.cumsum() - 1, len(common))[codes]
        labels[node] = Labels(tuple(range(len(common) + 1)))
    if labels == table.labels:
        return sample
    return replace(sample, table=Table(table.names, columns, labels, table.has_gaps))

"""The covariance of columns with missing cells, by expectation and maximisation (EM)."""

import numpy as np

from lingic import _core
from lingic._data.typing import Floats, Indices
from lingic._models.regression import invert

#: A round of EM moves a covariance by about the share of the rows that have its pair. So these rounds leave
#: it too near zero under this share. With more, a column of few cells would become collinear with the rest.
EM_ROUNDS, EM_SHARE = 40, 0.15


def fill_by_em(values: Floats, holes: dict[int, Indices]) -> Floats:
    """Returns the covariance, and writes each missing cell's expected value into `values`.

    `holes` has the missing rows by column. It needs no Gaussian data if cells go missing at random.
    """
    missing = np.zeros(values.shape, np.bool_)
    for column, rows in holes.items():
        missing[column, rows] = True
    (size, n), counts = values.shape, missing.sum(axis=0)
    # Rows with equally many missing cells are solved together.
    groups = [np.flatnonzero(counts == count) for count in np.unique(counts[counts > 0])]
    places = [missing[:, rows].T.nonzero()[1].reshape(len(rows), -1) for rows in groups]
    covariance, ridge = _core.correlations(values), 1e-10
    if n < 2 * size:
        ridge += 0.1
    for _ in range(EM_ROUNDS):
        precision, doubt = invert(covariance + ridge * np.eye(size)), np.zeros(size * size)
        values[missing] = 0
        for rows, own in zip(groups, places, strict=True):
            spread = np.linalg.inv(precision[own[:, :, None], own[:, None, :]])
            pulls = np.einsum("rmd,dr->rm", precision[own], values[:, rows])
            values[own, rows[:, None]] = -np.einsum("rij,rj->ri", spread, pulls)
            doubt += np.bincount(
                (own[:, :, None] * size + own[:, None, :]).ravel(), spread.ravel(), size * size
            )
        values -= values.mean(axis=1, keepdims=True)
        before, covariance = covariance, _core.correlations(values) + doubt.reshape(size, size) / (n - 1)
        if np.abs(covariance - before).max() < 1e-5:
            break
    return covariance

"""The covariance of columns with missing cells, by expectation and maximisation (EM)."""

from typing import NamedTuple

import numpy as np

from lingic import _core
from lingic._data.typing import Floats, Indices, Mask

#: A round of EM moves a covariance by about the share of the rows that have its pair. So these rounds leave
#: it too near zero under this share. With more, a column of few cells would become collinear with the rest.
EM_ROUNDS, EM_SHARE = 40, 0.15
#: Each row of a group needs a matrix. This bounds their memory, and the wait after Ctrl-C.
GROUP_CELLS = 2**21


def fill_by_em(values: Floats, holes: dict[int, Indices]) -> Floats:
    """Returns the covariance, and writes each missing cell's expected value into `values`.

    `holes` has the missing rows by column. It needs no Gaussian data if cells go missing at random.
    """
    size, n = values.shape
    # Only rows with a missing cell change. Two more spare `_products` a special case.
    rows = np.unique(np.concatenate([[0, 1], *holes.values()]))
    part, missing = values[:, rows], np.zeros((size, len(rows)), np.bool_)
    for column, own in holes.items():
        missing[column, np.searchsorted(rows, own)] = True
    covariance, means = _core.correlations(values), np.zeros(size)
    other_products = (n - 1) * covariance - _products(part)
    other_sums, groups = values.sum(axis=1) - part.sum(axis=1), _groups(missing)
    ridge = (0.1 if n < 2 * size else 0) + 1e-10
    for _ in range(EM_ROUNDS):
        precision, doubt = np.linalg.inv(covariance + ridge * np.eye(size)), np.zeros(size * size)
        for members, patterns, of_member, counts in groups:
            block, own = (patterns[:, :, None], patterns[:, None, :]), patterns[of_member]
            spreads = np.linalg.inv(precision[block])
            centred = np.where(missing[:, members], 0, part[:, members] - means[:, None])
            pulls = np.einsum("rmd,dr->rm", precision[own], centred)
            shifts = np.einsum("rij,rj->ri", spreads[of_member], pulls)
            part[own, members[:, None]] = means[own] - shifts
            weighted = spreads * counts[:, None, None]
            doubt += np.bincount((block[0] * size + block[1]).ravel(), weighted.ravel(), size * size)
        means = (other_sums + part.sum(axis=1)) / n
        products = other_products + _products(part) + doubt.reshape(size, size) - n * np.outer(means, means)
        before, covariance = covariance, products / (n - 1)
        if np.abs(covariance - before).max() < 1e-5:
            break
    values[:, rows] = part
    values -= means[:, None]
    return covariance


def _products(values: Floats) -> Floats:
    rows: int = values.shape[1]
    return _core.correlations(values) * (rows - 1)


class _Group(NamedTuple):
    """Rows with equally many missing cells, which are solved together."""

    members: Indices
    #: Each set of missing columns that occurs, which of them each row has, and how many rows have each.
    patterns: Indices
    of_member: Indices
    counts: Indices


def _groups(missing: Mask) -> list[_Group]:
    counts, groups = missing.sum(axis=0), []
    for count in np.unique(counts[counts > 0]):
        rows = np.flatnonzero(counts == count)
        step = max(1, GROUP_CELLS // (count * len(missing)))
        for members in np.split(rows, range(step, len(rows), step)):
            own = missing[:, members].T
            keys = np.ascontiguousarray(np.packbits(own, axis=1))
            keys = keys.view(f"V{keys.shape[1]}").ravel()
            _, firsts, of_member = np.unique(keys, return_index=True, return_inverse=True)
            patterns = own[firsts].nonzero()[1].reshape(len(firsts), -1)
            groups.append(_Group(members, patterns, of_member, np.bincount(of_member)))
    return groups

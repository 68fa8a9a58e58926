"""Far-out cells that nothing else in the table accounts for."""

import math

import numpy as np
from scipy.special import bdtrc

from lingic import _core
from lingic._data.table import Table
from lingic._data.typing import Floats, Indices, Mask

#: In clipped standard deviations. A cell past the first can account for another, and one past the second is
#: far.
UNUSUAL, FAR = 4.0, 5.0
#: Heavy-tailed noise reaches this far, so up to here a little company in the row accounts for a cell.
HEAVY_TAIL = 40.0
RARE_SHARE = 0.06


def stray_cells(table: Table, profiles: list[_core.Profile]) -> dict[int, Indices]:
    """By column, the rows to set aside.

    A far cell stays if other columns are unusual in the same rows, as with the effect of a rare treatment.
    A far value that repeats in a continuous column is a code, whatever the others do.
    """
    # Laplace tails pass this about once in two tables.
    reach, strays = max(FAR, math.log(table.rows * len(profiles)) / 2**0.5 + 0.5), {}
    unusual = None
    for place, (column, profile) in enumerate(zip(table.columns, profiles, strict=True)):
        if (
            place in table.labels
            or max(profile.high - profile.mean, profile.mean - profile.low) <= reach * profile.spread
        ):
            continue
        distances = np.abs(column - profile.mean) / profile.spread
        rows = np.flatnonzero(distances > FAR)
        if profile.is_discrete:
            # Against the values off the pile, or every large count would be far.
            gaps = np.abs(column - np.nanmedian(column))
            rows = rows[gaps[rows] > 10 * np.quantile(gaps[gaps > 0], 0.5, method="lower")]
        _, which, counts = np.unique(column[rows], return_inverse=True, return_counts=True)
        is_code = (counts[which] > 1) & (not profile.is_discrete)
        if not (stray := is_code | (distances[rows] > reach)).any():
            continue
        if unusual is None:
            unusual = np.array([_unusual(*both) for both in zip(table.columns, profiles, strict=True)])
            shares = unusual.mean(axis=1)
        together = unusual[:, rows]
        together[place] = False
        hits = together.sum(axis=1)
        chances = bdtrc(hits - 1, len(rows), shares)
        sure = together[(hits >= 2) & (chances < 1e-4)].any(axis=0)
        likely = together[chances < 0.2].any(axis=0) & (distances[rows] < HEAVY_TAIL)
        stray &= is_code | ~(sure | likely)
        if stray.any():
            strays[place] = rows[stray]
    return strays


def _unusual(column: Floats, profile: _core.Profile) -> Mask:
    far: Mask = np.abs(column - profile.mean) > UNUSUAL * profile.spread
    if not profile.is_discrete:
        return far
    values, which, counts = np.unique(column, return_inverse=True, return_counts=True)
    return far if len(values) > 20 else far | ((counts < RARE_SHARE * len(column)) & ~np.isnan(values))[which]

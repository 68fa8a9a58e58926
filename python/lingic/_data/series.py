"""The columns that a reading names, before any cell is judged or any lag is stacked."""

from collections.abc import Sequence

import numpy as np

from lingic._data.arguments import MIN_ROWS
from lingic._data.convert import Columns, split
from lingic._data.labels import Labels, recode
from lingic._data.reading import Reading
from lingic._data.table import Table, read_columns
from lingic._data.typing import Data, Floats, Name


def units_of(table: Table, unit: Name | None) -> Floats:
    return np.zeros(table.rows) if unit is None else table.columns[table.names.index(unit)]


def read_series(data: Data, reading: Reading, only: Sequence[Name] | None, fewest: int = MIN_ROWS) -> Columns:
    """The nodes' columns, then the conditioning ones. Labels get the codes that `reading` has for them."""
    conditions = reading.conditions
    if len(set(conditions)) < len(conditions):
        raise ValueError(f"{reading.unit!r} is both unit and in given; unit alone allows for its levels")
    if only is None and conditions:
        only = [name for name in split(data, "data")[1] or () if name not in conditions]
        if not only:
            raise ValueError("given and unit name every column of data, so no node is left")
    values, names, labels = read_columns(
        data,
        reading.nan_policy,
        None if only is None else [*only, *conditions],
        (*conditions, *reading.labels),
        fewest,
        identifiers=(reading.unit, *reading.labels),
    )
    labels = dict(labels)
    for place, name in enumerate(names or ()):
        if reading.unit is not None and name == reading.unit:
            if np.isnan(values[place]).any():
                raise ValueError(f"unit={name!r} has missing values, so those rows belong to no series")
            if place not in labels:
                found, codes = np.unique(values[place], return_inverse=True)
                values[place], labels[place] = codes.astype(np.float64), Labels(tuple(found.tolist()))
            labels[place] = labels[place]._replace(ordered=False)
        if name in reading.labels:
            values[place], labels[place] = recode(
                name, values[place], labels.get(place), reading.labels[name], name in conditions
            )
    return Columns(values, names, labels)

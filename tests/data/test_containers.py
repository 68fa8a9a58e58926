"""Containers that used to lose something on the way in."""

from decimal import Decimal
from pathlib import Path

import dask.dataframe
import lingic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest


@pytest.fixture
def frame(rng):
    return pd.DataFrame(rng.laplace(size=(300, 3)).cumsum(axis=1), columns=list("abc"))


@pytest.mark.parametrize("index", [None, "id"])
def test_an_index_is_no_column_of_an_arrow_table(frame, index):
    moved = frame.sort_values("b").rename_axis(index)
    assert lingic.direct_lingam(pa.Table.from_pandas(moved)) == lingic.direct_lingam(moved)


def test_a_list_of_masked_rows_keeps_its_mask(frame):
    masked = np.ma.masked_greater(frame.to_numpy(), 3)
    found, expected = (lingic.pairwise(data, nan_policy="omit") for data in (list(masked), masked))
    assert (found.n == expected.n).all() and found.n.max() < 300


@pytest.mark.parametrize(
    "form",
    [
        lambda items: np.array([item or items[1] for item in items]),
        list,
        lambda items: [item and Decimal(item) for item in items],
        lambda items: pd.Series(items, dtype="Int64"),
        pl.Series,
        pa.array,
    ],
)
def test_integers_past_the_digits_of_a_float(form, rng):
    x = rng.integers(100, size=200)
    x[0], y = x[1], np.append(np.nan, x[1:] + 100 * rng.normal(size=199))
    shifted = form([None, *(x[1:] + 17 * 10**17).tolist()])
    found, expected = (lingic.test(values, y, nan_policy="omit").pvalue for values in (shifted, x))
    assert found == pytest.approx(expected) and found < 0.05


def test_lazy_frames_and_paths_get_advice(frame):
    for data in (dask.dataframe.from_pandas(frame, npartitions=1), pl.from_pandas(frame).lazy()):
        with pytest.raises(TypeError, match=r"\.compute\(\) or \.collect\(\)"):
            lingic.pc(data)
    for data in ("data.csv", Path("data.csv")):
        with pytest.raises(TypeError, match="Read the file"):
            lingic.pc(data)


@pytest.mark.parametrize("name", [None, np.nan, pd.NA])
def test_a_column_needs_a_name(frame, name):
    with pytest.raises(ValueError, match="missing"):
        lingic.direct_lingam({name: frame.a, "b": frame.b})
    with pytest.raises(ValueError, match="missing"):
        lingic.CausalGraph.from_edges([(name, "b")])

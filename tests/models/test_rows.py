"""The rows that `intervene` and `residuals` take and give back."""

import lingic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lingic import CausalGraph
from pytest import approx

LARGE = 17 * 10**17
PAIR = CausalGraph.from_edges([("x", "y")])
FORMS = [
    pd.DataFrame,
    pl.DataFrame,
    pa.table,
    dict,
    lambda columns: {name: column.tolist() for name, column in columns.items()},
]


def cells(column):
    return np.asarray(column).tolist()


@pytest.fixture
def counts(rng):
    x = rng.integers(100, size=300)
    return {"x": x, "y": 2 * x + rng.integers(20, size=300)}


@pytest.mark.parametrize("form", FORMS)
def test_integers_past_the_digits_of_a_float(form, counts):
    rows = {name: column[:3] for name, column in counts.items()}
    large, large_rows = (form({name: own[name] + LARGE for name in own}) for own in (counts, rows))
    model, expected = PAIR.fit(large), PAIR.fit(counts)
    assert cells(model.residuals(large_rows)["y"]) == approx(expected.residuals(rows)["y"])
    changed = model.intervene(large_rows, {"x": LARGE + 7})
    assert cells(changed["x"]) == [LARGE + 7] * 3
    assert [y - LARGE for y in cells(changed["y"])] == cells(expected.intervene(rows, {"x": 7})["y"].round())


@pytest.mark.parametrize("ids", [[LARGE + unit for unit in range(4)], [1, LARGE, LARGE + 1, 3 * LARGE]])
def test_large_unit_ids(ids, rng):
    data, _ = lingic.simulate.time_series(2, 100, n_units=4, rng=rng)
    small = pd.DataFrame({"a": data[:, 0], "b": data[:, 1], "id": data[:, 2].astype(int)})
    large = small.assign(id=np.array(ids)[small.id])
    found, expected = (
        lingic.direct_lingam(table, lags=1, unit="id").fit(table).residuals(table[100:110])
        for table in (large, small)
    )
    pd.testing.assert_frame_equal(found, expected)


def test_an_array_keeps_large_integers_beside_a_moved_column(counts):
    table = np.column_stack([counts["x"], counts["y"], LARGE + np.arange(300)])
    changed = CausalGraph.from_edges([(0, 1)]).fit(table).intervene(table, {0: 5})
    assert cells(changed[:, 2]) == cells(table[:, 2])


def test_a_series_is_matched_by_its_index(counts):
    frame = pd.DataFrame(counts)
    model, doubled = PAIR.fit(frame), 2 * frame.x
    expected = model.intervene(frame, {"x": doubled})
    assert model.intervene(frame, {"x": doubled[::-1]}).equals(expected)
    pd.testing.assert_frame_equal(model.intervene(frame[5:9], {"x": doubled}), expected[5:9])
    assert model.intervene(dict(frame), {"x": doubled[::-1]})["y"].equals(expected.y)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (pd.Series([1, 2, 3], index=[1, 2, 3]), "no value for the rows 0"),
        (pd.Series([1, 2, 3, 4], index=[0, 1, 2, 2]), "repeats labels"),
        ([1, 2], "one for each of the 3 rows"),
        ("many", "must be numbers"),
    ],
)
def test_values_that_do_not_match_the_rows(value, message, counts):
    with pytest.raises(ValueError, match=message):
        PAIR.fit(counts).intervene(pd.DataFrame(counts)[:3], {"x": value})


def test_labels_do_not_pass_for_the_fitted_numbers(counts):
    with pytest.raises(ValueError, match="fitted to numbers in 'x'"):
        PAIR.fit(counts).residuals(pd.DataFrame(counts).astype({"x": "category"}))


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        pd.DataFrame.convert_dtypes,
        lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"site": pl.Enum(["a", "b", "c"])}),
        pa.table,
    ],
)
def test_dtypes_come_back(form, rng):
    codes = rng.integers(3, size=(5, 200))
    frame = pd.DataFrame(
        {
            "site": pd.Categorical.from_codes(codes[0], ["a", "b", "c"]),
            "size": pd.Categorical.from_codes(codes[1], ["small", "medium", "large"], ordered=True),
            "arm": np.where(codes[2], "drug", "placebo"),
            "ill": codes[3] > 0,
            "dose": codes[4].astype(np.int8),
            "y": (codes.sum(axis=0) + rng.uniform(size=200)).astype(np.float32),
        }
    )
    rows, values = form(frame), {"site": "b", "size": "large", "arm": "placebo", "ill": True, "dose": 2}
    model = CausalGraph.from_edges([(name, "y") for name in values]).fit(rows)
    changed = model.intervene(rows, values)
    if isinstance(rows, pd.DataFrame):
        assert changed.dtypes.equals(rows.dtypes)
    else:
        assert changed.schema == rows.schema
    assert {name: set(cells(changed[name])) for name in values} == {name: {values[name]} for name in values}
    assert cells(model.residuals(changed)["y"]) == approx(cells(model.residuals(rows)["y"]), abs=1e-4)
    widened = model.intervene(rows, {"ill": 0.5, "dose": 300})
    assert (cells(widened["ill"])[0], cells(widened["dose"])[0]) == (0.5, 300)


@pytest.mark.parametrize(
    "rows",
    [
        pd.DataFrame({"x": pd.Categorical(["no"]), "y": [0.0]}),
        pl.DataFrame({"x": pl.Series(["no"], dtype=pl.Enum(["no"])), "y": [0.0]}),
        pa.table({"x": pa.array(["no"]).dictionary_encode(), "y": [0.0]}),
        {"x": np.array(["no"]), "y": [0.0]},
    ],
)
def test_a_label_that_the_rows_dtype_lacks(rows, rng):
    model = PAIR.fit({"x": ["no", "yes"] * 50, "y": rng.uniform(size=100)})
    assert cells(model.intervene(rows, {"x": "yes"})["x"]) == ["yes"]

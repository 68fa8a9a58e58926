"""Text and categorical columns."""

import lingic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lingic import nonlinear_test, test
from pytest import approx

NAMES = ["low", "mid", "high"]
UNORDERED = [
    list,
    np.array,
    pd.Series,
    pd.Categorical,
    lambda items: pd.DataFrame({"a": pd.Categorical(items, ["unused", *NAMES])}),
    lambda items: pd.Series(items, dtype="string[pyarrow]"),
    pl.Series,
    lambda items: pl.DataFrame({"a": pl.Series(items, dtype=pl.Categorical)}),
    lambda items: pl.Series(items, dtype=pl.Enum(NAMES)),
    pa.array,
    lambda items: pa.table({"a": pa.array(items).dictionary_encode()}),
]


@pytest.fixture
def data(rng):
    codes = rng.integers(3, size=300)
    return codes, [NAMES[code] for code in codes], *(rng.uniform(size=(2, 300)) + (codes == 1))


@pytest.mark.parametrize("form", UNORDERED)
def test_an_unordered_category(form, data):
    codes, items, x, y = data
    assert test(x, y, form(items)).pvalue == approx(test(x, y, np.eye(3)[codes]).pvalue)
    assert nonlinear_test(form(items), y).pvalue < 1e-20
    with pytest.raises(TypeError, match="nonlinear_test"):
        test(form(items), y)


@pytest.mark.parametrize("form", UNORDERED)
def test_two_labels_and_missing_ones(form, data):
    codes, _, x, _ = data
    items = [None, *(NAMES[code > 0] for code in codes[1:].tolist())]
    assert lingic.fisher_z(form(items), x, nan_policy="omit") == lingic.fisher_z(codes[1:] > 0, x[1:])


def test_an_ordered_category_is_its_ranks(data):
    codes, items, x, _ = data
    ordered = pd.Series(pd.Categorical(items, NAMES, ordered=True))
    for form in (
        ordered,
        pa.array(ordered),
        pa.table({"a": ordered}),
        ordered.astype(pd.ArrowDtype(pa.array(ordered).type)),
    ):
        assert test(form, x) == test(codes, x)


@pytest.mark.parametrize(
    ("cells", "quoted"),
    [
        (["1", "2", "*"], r"'\*'"),
        ([1.5, 2.5, "?"], r"'\?'"),
        (["1", "2", "oops"], "'oops'"),
        (["1", "2", "1,5"], "'1,5'"),
        (["$5", "$6", "$7"], r"'\$5'"),
        (["a", "b", "5%"], "'5%'"),
        (["a", "b", "NA"], "'NA'"),
        (["a", "b", " "], "''"),
        (["north", "south", "North."], "'north' and 'North.'"),
        (["Jan 5, 2020"] * 3, "'Jan 5"),
        (["2020-01-01"] * 3, "'2020-01-01'"),
    ],
)
def test_numbers_with_a_mark_never_pass_for_a_category(cells, quoted, rng):
    x, y = rng.uniform(size=(2, 30))
    with pytest.raises(TypeError, match=rf"column 'dose' holds text.*{quoted}"):
        test(x, y, {"dose": cells * 10})


def test_identifiers_are_refused(rng):
    x = rng.uniform(size=600)
    for labels in ([f"id{i}" for i in range(600)], [f"id{i % 60}" for i in range(600)]):
        with pytest.raises(TypeError, match=r"'name' holds text with \d+ labels"):
            lingic.pairwise({"x": x, "name": labels})


def test_a_column_with_no_values_is_named(rng):
    with pytest.raises(ValueError, match="only missing values in column 'gone'"):
        lingic.pairwise({"x": rng.uniform(size=30), "gone": np.full(30, np.nan)}, nan_policy="omit")


@pytest.mark.parametrize("function", [test, lingic.combined_test, nonlinear_test])
@pytest.mark.parametrize(("groups", "spread"), [(200, 0), (40, 0), (40, 1)])
def test_level_given_many_groups(function, groups, spread, rng):
    codes = np.arange(600) % groups
    labels, pvalues = pd.Categorical(codes), []
    for _ in range(400):
        level, size = rng.normal(size=(2, groups))[:, codes]
        x, y = 3 * level + rng.uniform(-1, 1, (2, 600)) * np.exp(spread * size / 2)
        pvalues.append(function(x, y, labels).pvalue)
    assert (0.005 if groups == 200 else 0.015) <= np.mean(np.array(pvalues) <= 0.05) <= 0.09
    assert function(x, y + x / 2, labels).pvalue < 1e-4


def test_level_of_two_categories(rng):
    pvalues = [
        nonlinear_test(*map(pd.Categorical, rng.integers(4, size=(2, 200)))).pvalue for _ in range(1000)
    ]
    assert 0.03 <= np.mean(np.array(pvalues) <= 0.05) <= 0.07

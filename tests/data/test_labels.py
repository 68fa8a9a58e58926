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
        (["2020-01", "2020-02", "2020-03"], "'2020-01'"),
        (["1st March", "2nd March", "3rd March"], "'1st March'"),
        (["01-05", "03-09", "12-05"], "'01-05'"),
        (["<0.01", "0.5", "0.7"], "'<0.01'"),
        (["1", "3", "2-3"], "'2-3'"),
        (["1", "2", "2 roughly"], "'2 roughly'"),
        (["5 kg", "6 kg", "7 kg"], "'5 kg'"),
        (["5 lbs", "6 lbs", "7 lbs"], "'5 lbs'"),
        (["1.5 litres", "2 litres", "3 litres"], "'1.5 litres'"),
    ],
)
def test_numbers_with_a_mark_never_pass_for_a_category(cells, quoted, rng):
    x, y = rng.uniform(size=(2, 30))
    with pytest.raises(TypeError, match=rf"column 'dose' holds text.*{quoted}"):
        test(x, y, {"dose": cells * 10})


@pytest.mark.parametrize(
    "labels",
    [
        ["<=50K", ">50K"],
        ["under 18", "18-34", "35+"],
        ["0", "1", "2", "3 or more"],
        ["0", "1-2", "3\u20135", ">5"],
        ["$0-$9,999", "$10,000 - $19,999", "$20k to $1m"],
        ["(-0.5, 2.5]", "(2.5, inf]"],
        ["1st", "2nd", "3rd"],
        ["studio", "1 room", "2 rooms"],
        ["< 1 year", "1 year", "2 years", "10+ years"],
        ["1 - poor", "2 - fair", "3 - good"],
        ["Market 1", "Market 2"],
        [f"{age}-{age + 4}" for age in range(0, 100, 5)],
    ],
)
def test_bands_and_worded_counts_are_labels(labels, rng):
    cells = labels * 20
    x, y = rng.uniform(size=(2, len(cells)))
    assert test(x, y, cells) == test(x, y, pd.Categorical(cells))


@pytest.mark.parametrize(
    "cells", [[*map(str, range(18, 90)), "90+"], [f"{height} inches" for height in range(55, 80)]]
)
def test_many_values_make_a_measurement(cells, rng):
    x, y = rng.uniform(size=(2, 5 * len(cells)))
    with pytest.raises(TypeError, match="looks like numbers"):
        test(x, y, cells * 5)


@pytest.mark.parametrize(
    ("cells", "loses_values"),
    [
        (["1", "2", "oops"], False),
        (["$5", "$6", "$7"], True),
        (["800", "900", "1,200"], True),
        (["a", "b", "5"], True),
        (["2020-01-01"] * 3, True),
    ],
)
def test_coercion_is_advised_only_where_it_loses_no_value(cells, loses_values, rng):
    with pytest.raises(TypeError) as caught:
        test(*rng.uniform(size=(2, 30)), cells * 10)
    assert ("coerce" in str(caught.value)) != loses_values


def test_both_unicode_forms_are_one_label(rng):
    composed, decomposed = "Z\u00fcrich", "Zu\u0308rich"
    y = rng.uniform(size=90)
    graph = lingic.CausalGraph.from_edges([("city", "y")])
    model = graph.fit({"city": [composed, decomposed, "Bern"] * 30, "y": y})
    assert model.graph.labels["city"].values == ("Bern", composed)
    residuals = [model.residuals({"city": [city], "y": [0.5]})["y"] for city in (composed, decomposed)]
    assert residuals[0] == residuals[1]
    alone = graph.fit({"city": [decomposed, decomposed, "Bern"] * 30, "y": y})
    assert alone.graph.labels["city"].values == ("Bern", decomposed)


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

import lingic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lingic._data.table import Table
from lingic._independence.registry import find_test
from pytest import approx
from scipy.stats import false_discovery_control

FUNCTIONS = {
    "lingic": lingic.test,
    "hsic": lingic.hsic,
    "scit": lingic.scit,
    "fisher_z": lingic.fisher_z,
    "combined": lingic.combined_test,
}


@pytest.fixture
def frame(rng):
    frame = pd.DataFrame(rng.laplace(size=(120, 5)), columns=list("abcde"))
    return frame.assign(b=frame.a + 3 * frame.b, e=1.0)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("holes", [False, True])
def test_equals_the_loop(name, holes, frame):
    if holes:
        frame.loc[:9, ["a", "c"]] = frame.loc[5:20, "d"] = np.nan
    result = lingic.pairwise(frame, test=name, nan_policy="omit")
    for i, j in np.ndindex(5, 5):
        single = FUNCTIONS[name](frame.iloc[:, i], frame.iloc[:, j], nan_policy="omit")
        assert (result.pvalue[i, j], result.n[i, j]) == approx((single.pvalue, single.n), rel=1e-7)
        assert i == j or result.statistic[i, j] == approx(single.statistic, rel=1e-7)


@pytest.mark.parametrize(
    "form",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        pa.RecordBatch.from_pandas,
        lambda f: f.to_dict("list"),
        lambda f: f.to_records(index=False),
    ],
)
def test_tables_keep_their_names(form, frame):
    result = lingic.pairwise(form(frame))
    assert result.columns == tuple("abcde")
    assert (result.pvalue == lingic.pairwise(frame.to_numpy()).pvalue).all()


def test_more_columns_than_rows(rng):
    assert lingic.pairwise(rng.uniform(size=(8, 12))).pvalue.shape == (12, 12)


def test_callable_gets_the_data_in_its_own_units(frame):
    result = lingic.pairwise(frame * 1000, test=lambda x, y, given: float(x.std() > 100 and given is None))
    assert result.pvalue[0].all()


@pytest.mark.parametrize("value", [True, np.True_, np.nan, 1.5, None, "0.1"])
def test_callable_must_return_a_pvalue(value, frame):
    with pytest.raises(ValueError, match="must return a p-value"):
        lingic.pairwise(frame, test=lambda x, y, given: value)


def test_bad_tables(frame):
    bad = {
        r"'size' holds text.*'day' holds dates": frame.assign(size="3 kg", day=pd.Timestamp("2020")),
        "'a'": frame.set_axis(list("aabcd"), axis=1),
        r"1 missing .* column 'c'.*omit": frame.assign(c=frame.c.shift()),
        "one column per variable": frame.a,
    }
    for message, data in bad.items():
        with pytest.raises((TypeError, ValueError), match=message):
            lingic.pairwise(data)
    with pytest.raises(ValueError, match="'lingic', 'combined'"):
        lingic.pairwise(frame, test="kci")


@pytest.mark.parametrize(
    ("name", "function"),
    [("lingic", lingic.test), ("hsic", lingic.hsic), ("scit", lingic.scit), ("fisher_z", lingic.fisher_z)],
)
def test_batches_treat_degenerate_conditioning_as_single_calls_do(name, function, rng):
    x, y, z = rng.laplace(size=(3, 100))
    columns = [x, y, z, z * 1e-3 + 1e9, np.ones(100)]
    table = Table(tuple(range(5)), columns)
    determined, redundant = (
        find_test(name).many(table, np.array([query]))[1][0] for query in ([0, 3, 2], [0, 1, 2, 3, 4])
    )
    assert determined == function(x, columns[3], z).pvalue == 1
    assert redundant == approx(function(x, y, z).pvalue, rel=1e-4)


def test_pairs_are_listed_by_name(rng):
    u, v, w = rng.uniform(size=(3, 300))
    result = lingic.pairwise({"w": w, "sum": u + v, "gap": u - v})
    assert result.to_pandas().iloc[0].tolist() == [
        "sum",
        "gap",
        result.statistic[1, 2],
        result.pvalue[1, 2],
        300,
        result.qvalue[1, 2],
    ]
    assert str(result).splitlines()[1].endswith("sum, gap")


def test_columns_that_share_no_row(frame):
    result = lingic.pairwise(frame.assign(a=frame.a[:60], b=frame.b[60:]), nan_policy="omit")
    assert (result.n[0, 1], result.pvalue[0, 1], result.n[0, 2]) == (0, 1, 60)


def test_screening(frame, rng):
    frame = frame.drop(columns="e").assign(kind=rng.choice(list("pqr"), 120))
    by_name = lingic.pairwise(frame, "b", given=["c"])
    by_value = lingic.pairwise(frame[["a", "d", "kind"]], frame.b, given=frame[["c"]])
    expected = [lingic.test(frame[name], frame.b, frame.c).pvalue for name in "ad"]
    expected.append(lingic.nonlinear_test(frame.kind, frame.b, frame.c).pvalue)
    for result in (by_name, by_value):
        assert (result.columns, result.against) == (("a", "d", "kind"), ("b",))
        assert result.pvalue[:, 0].tolist() == expected
        assert result.qvalue[:, 0] == approx(false_discovery_control(expected))
    assert len(lingic.plot.pairwise(by_name).texts) == 3
    with pytest.raises(ValueError, match="no column 'z'"):
        lingic.pairwise(frame, "z")


def test_qvalues_count_each_pair_once(frame):
    table = lingic.pairwise(frame).to_pandas()
    assert len(table) == 10 and table.qvalue.tolist() == approx(false_discovery_control(table.pvalue))

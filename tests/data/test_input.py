"""Data as users hold it, and data that must be refused."""

import functools
import pickle
from decimal import Decimal

import lingic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lingic import test
from pytest import approx

CONDITIONAL = [test, lingic.hsic, lingic.scit, lingic.fisher_z, lingic.combined_test]
TESTS = [*CONDITIONAL, lingic.residual_test]
every_test = pytest.mark.parametrize("function", TESTS, ids=lambda function: function.__name__)
every_conditional = pytest.mark.parametrize("function", CONDITIONAL, ids=lambda function: function.__name__)


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


FORMS = {
    "list": list,
    "tuple": tuple,
    "nested list": lambda v: v[:, None].tolist(),
    "int": lambda v: v.astype(np.int8),
    "float32": lambda v: v.astype(np.float32),
    "big-endian": lambda v: v.astype(">f8"),
    "object": lambda v: v.astype(object),
    "decimal": lambda v: [Decimal(item) for item in v],
    "column": lambda v: v[:, None],
    "strided": lambda v: np.column_stack([v, v, v])[:, 1],
    "reversed": lambda v: v[::-1].copy()[::-1],
    "unaligned": lambda v: np.frombuffer(b"\0" + v.tobytes(), offset=1),
    "read-only": read_only,
    "masked": np.ma.array,
    "pandas": pd.Series,
    "pandas frame": pd.DataFrame,
    "nullable": lambda v: pd.Series(v).astype("Int64"),
    "arrow-backed": lambda v: pd.Series(v, dtype="float64[pyarrow]"),
    "polars": pl.Series,
    "arrow": pa.array,
    "arrow chunks": lambda v: pa.chunked_array([v[:9], v[9:]]),
}

MISSING = {
    "nan": lambda v: np.append(v[:-2], [np.nan] * 2),
    "none": lambda v: [*v[:-2], None, None],
    "pd.NA": lambda v: [*v[:-2], pd.NA, pd.NA],
    "nullable": lambda v: pd.Series([*v[:-2], None, None], dtype="Int64"),
    "masked": lambda v: np.ma.array(v, mask=np.arange(len(v)) >= len(v) - 2),
    "polars": lambda v: pl.Series([*v[:-2], None, None]),
    "arrow": lambda v: pa.array([*v[:-2], None, None]),
}


@pytest.fixture
def xyz(rng):
    return rng.poisson(6, (3, 300)).astype(float)


def same(a, b, rel=1e-6):
    return (a.n, abs(a.statistic), a.pvalue) == approx((b.n, abs(b.statistic), b.pvalue), rel=rel)


@pytest.mark.parametrize("form", FORMS)
@every_conditional
def test_any_form_equals_the_float64_copy(function, form, xyz):
    before = xyz.copy()
    assert function(*map(FORMS[form], xyz)) == function(*xyz)
    assert function(*map(FORMS[form], xyz[:2])) == function(*xyz[:2])
    assert (xyz == before).all()


def test_booleans(xyz):
    x, y = xyz[0] > 6, xyz[1]
    for form in (np.array, list, pl.Series, functools.partial(pd.Series, dtype="boolean")):
        assert test(form(x), y) == test(x.astype(float), y)


@every_test
@pytest.mark.parametrize(("scale", "offset"), [(1e150, 0), (1e-150, 0), (1e300, 0), (1, 1e9), (1, 1e10)])
def test_units_do_not_matter(function, scale, offset, xyz):
    x, y, z = xyz
    assert same(function(x * scale + offset, y / scale - offset), function(x, y))
    if function in CONDITIONAL:
        assert same(function(x, y, np.column_stack([z * scale + offset, z**2])), function(x, y, [z, z**2]))


@every_test
def test_signs_and_row_order_do_not_matter(function, rng):
    x, y = rng.exponential(size=(2, 400))
    x[:100] = 0
    assert function(-x, y).pvalue == approx(function(x, y).pvalue, rel=1e-6)
    order = np.argsort(y)
    slack = 0.06 if function is lingic.scit else 1e-7
    assert function(x[order], y[order]).pvalue == approx(function(x, y).pvalue, abs=slack)


def test_order_does_not_matter_for_several_columns(rng):
    x, y = rng.laplace(size=(2, 600, 3))
    order = rng.permutation(600)
    assert same(test(np.asfortranarray(x[order, ::-1]), y[order]), test(x, y))


@every_conditional
def test_swapping_the_arguments_changes_nothing(function, xyz):
    x, y, z = xyz
    assert same(function(y, x, z), function(x, y, z))


@pytest.mark.parametrize("form", MISSING)
@every_test
def test_missing_values(function, form, xyz):
    x, y, _ = xyz
    with pytest.raises(ValueError, match=r'y has 2 missing .*nan_policy="omit"'):
        function(x, MISSING[form](y))
    assert function(x, MISSING[form](y), nan_policy="omit") == function(x[:-2], y[:-2])


def test_missing_values_in_given_name_their_column(xyz):
    x, y, z = xyz
    given = pd.DataFrame({"age": z**2, "dose": MISSING["nan"](z)})
    with pytest.raises(ValueError, match=r"given has 2 missing .* column 'dose'"):
        test(x, y, given)
    assert test(x, y, given, nan_policy="omit") == test(x[:-2], y[:-2], given[:-2])


@pytest.mark.parametrize("function", [*TESTS, lingic.dependence])
@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([1, 2, 3, 4, 5, 6, np.inf], "x has 1 infinite"),
        ([1j] * 7, "complex"),
        ([1, 2, 3], "x has 3 rows, y has 7"),
        (list("1234567"), "text"),
        (np.arange(7).astype("datetime64[D]"), "dates"),
        (pd.Series(pd.date_range("2020", periods=7, tz="UTC")), "Timestamp|dates"),
        (pd.Series(range(7), dtype="category"), "categories.*nonlinear_test"),
        (pd.Categorical(range(7)), "categories"),
        (pl.Series(list("abcdefg"), dtype=pl.Categorical), "categories"),
        (pa.array(range(7)).dictionary_encode(), "categories"),
        (np.zeros((7, 2, 2)), "shape"),
        (np.zeros((7, 0)), "one column"),
        (3.0, "float"),
        (None, "NoneType"),
        ([np.nan] * 2 + [1, 2, 3, 4, 5], "at least 6 rows without missing"),
    ],
)
def test_bad_data_is_refused_by_cause(function, x, message):
    with pytest.raises((ValueError, TypeError), match=message):
        function(x, np.arange(7.0), nan_policy="omit")


@every_test
@pytest.mark.parametrize("rows", [0, 5])
def test_too_few_rows(function, rows):
    with pytest.raises(ValueError, match=f"at least 6 rows are needed; got {rows}"):
        function(np.arange(rows, dtype=float), np.arange(rows, dtype=float))


@pytest.mark.parametrize(
    "function", [lingic.scit, lingic.fisher_z, lingic.combined_test, lingic.residual_test, lingic.dependence]
)
def test_several_columns_where_one_is_needed(function, xyz):
    with pytest.raises(ValueError, match="y must be one column; got 3"):
        function(xyz[0], xyz.T)


def test_different_indexes_are_refused(xyz):
    x, y, z = map(pd.Series, xyz)
    for arguments in [(x, y[::-1]), (x, y, z[::-1]), (x.to_numpy(), y, [z, z[::-1]])]:
        with pytest.raises(ValueError, match="different pandas indexes"):
            test(*arguments)


@every_conditional
def test_forms_of_given(function, xyz):
    x, y, z = xyz
    for nothing in ([], np.empty((300, 0)), pd.DataFrame(index=range(300)), np.ones(300)):
        assert function(x, y, nothing) == function(x, y)
    both = np.column_stack([z, z**2])
    for form in ([z, z**2], [list(z), list(z**2)], both.tolist(), pl.DataFrame(both), [pd.Series(z), z**2]):
        assert function(x, y, form) == function(x, y, both)
    assert same(function(x, y, [z, np.ones(300), z**2, 0.1 * z - 0.3 * z**2 + 1e7, z]), function(x, y, both))


@every_test
def test_constant_or_determined_variables(function, xyz):
    x, y, z = xyz
    assert tuple(function(np.full(300, 0.1), y)) == tuple(function(x, np.zeros(300))) == (0, 1)
    if function in CONDITIONAL:
        assert tuple(function(0.1 * z + 0.7 * x + 1e9, y, [z, x])) == (0, 1)
        assert tuple(function(x[:8], y[:8], np.eye(8))) == (0, 1)
    else:
        assert tuple(function(x, 0.3 * x + 1)) == (0, 1)


@every_test
def test_pvalues_are_never_nan_or_zero(function, rng):
    for n in (6, 7, 8, 12, 40):
        for _ in range(60):
            assert 0 < function(*rng.integers(0, 2, (2, n))).pvalue <= 1
    x = rng.uniform(size=20_000)
    assert 0 < function(x, x**2).pvalue <= 0.001


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"null": "gamma"}, "'moments', 'permutation', 'asymptotic'"),
        ({"nan_policy": "propagate"}, "'raise', 'omit'"),
        ({"bandwidth": 0}, "bandwidth"),
        ({"bandwidth": np.nan}, "bandwidth"),
        ({"bandwidth": "median"}, "bandwidth"),
        ({"one_way": "yes"}, "one_way"),
        ({"null": "permutation", "n_resamples": 0}, "n_resamples"),
        ({"null": "permutation", "n_resamples": 9.5}, "n_resamples"),
    ],
)
def test_bad_options(options, message, xyz):
    with pytest.raises(ValueError, match=message):
        test(*xyz[:2], **options)


def test_work_past_a_limit_is_refused(rng):
    x = rng.uniform(size=(300_000, 2))
    for call in (
        lambda: test(x, x, null="permutation", n_resamples=9),
        lambda: test(*x.T, null="asymptotic"),
    ):
        with pytest.raises(ValueError, match=r"limited to 50000 rows.*sample"):
            call()
    with pytest.raises(ValueError, match="over an hour"):
        test(*x.T, null="permutation", n_resamples=10**7)
    with pytest.raises(ValueError, match="too narrow"):
        lingic.hsic(*x.T, bandwidth=1e-4)


def test_result_is_frozen_readable_and_pickles(xyz):
    result = test(*xyz[:2])
    assert pickle.loads(pickle.dumps(result)) == result
    assert f"pvalue={result.pvalue:.3g}, n=300" in str(result)
    assert type(result.pvalue) is type(result.statistic) is float
    with pytest.raises(AttributeError):
        result.pvalue = 0

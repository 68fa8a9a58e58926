"""A graph checked against data."""

import re

import lingic
import numpy as np
import pytest
from lingic import CausalGraph
from lingic._models import normality
from lingic.simulate import linear_model, random_dag, sources
from pytest import approx
from scipy import stats

CHAIN = CausalGraph.from_edges([("a", "b", 2.0), ("b", "c", -0.5)], nodes="abcd")


def test_check_ignores_other_columns(rng):
    table = dict(zip("abcd", linear_model(CHAIN, 200, rng=rng)[0].T, strict=True))
    assert CHAIN.check({"id": ["x"] * 200, "gaps": [None] * 200} | table) == CHAIN.check(table)


def test_check_passes_true_models(rng):
    models = (linear_model(random_dag(6, 2, rng=rng), 400, "uniform", rng=rng) for _ in range(100))
    assert np.mean([truth.check(data).ok for data, truth in models]) >= 0.9


def test_check_finds_a_reversed_edge_and_a_curve(rng):
    a, b, c = sources(1000, 3, "uniform", rng=rng).T
    check = CausalGraph.from_edges([("b", "a"), ("a", "c")]).check({"a": a, "b": a + b, "c": a**2 + c})
    assert set(check.dependent) == {"a", "c"} and not check.ok
    assert "depends on its parent" in str(check)


def test_check_on_many_rows_ignores_their_order(rng):
    data, truth = linear_model(CausalGraph.from_edges([(0, 2), (1, 2)], range(3)), 60_000, rng=rng)
    assert truth.check(data[::-1]).residual_pvalues == approx(truth.check(data).residual_pvalues)


@pytest.mark.parametrize(("noise", "doubtful"), [("gaussian", True), ("uniform", False), ("gamma5", False)])
def test_gaussian_residuals_are_reported(noise, doubtful, rng):
    data, _ = linear_model(CHAIN, 1000, noise, rng=rng)
    graph = lingic.direct_lingam(data)
    assert ("not settled" in str(graph)) == bool(graph.near_gaussian) == doubtful
    assert graph.check(data).ok and ("open" in str(graph.check(data))) == doubtful


def test_normality_test(rng):
    values = rng.laplace(size=50)
    assert normality.kurtosis_z(stats.kurtosis(values, fisher=False), 50) == approx(
        stats.kurtosistest(values)[0]
    )
    pvalues = [normality.gaussian_pvalue(row - row.mean()) for row in rng.normal(size=(3000, 200))]
    assert 0.03 < np.mean(np.array(pvalues) < 0.05) < 0.07


@pytest.mark.parametrize(
    "pair", [lambda u, v: (u, 2 * u + v), lambda u, v: (u + v, u - v), lambda u, v: (u, u**2 + v)]
)
def test_an_empty_graph_is_not_approved(pair, rng):
    check = CausalGraph.from_edges([], "ab").check(
        dict(zip("ab", pair(*rng.uniform(-1, 1, (2, 1000))), strict=True))
    )
    assert not check.ok and set(check.violations[0][:2]) == {"a", "b"}


def test_rows_that_are_not_independent(rng):
    data, truth = linear_model(random_dag(4, rng=rng), 1000, rng=rng)
    trending = data + np.linspace(0, 20, 1000)[:, None]
    assert "lags=" in str(lingic.direct_lingam(trending).check(trending))
    assert truth.check(np.tile(data, (2, 1))).repeated == 0.5
    assert all(truth.check(data[data[:, column].argsort()]).ok for column in range(4))


def test_level_and_power_on_mixed_tables(rng):
    verdicts = []
    for _ in range(50):
        data, truth = lingic.simulate.mixed_model(
            random_dag(6, 3, rng=rng), 1000, {0: "binary", 1: "rating", 2: "category"}, rng=rng
        )
        verdicts.append(
            [graph.check(data).ok for graph in (truth, CausalGraph.from_edges(truth.edges[1:], truth.nodes))]
        )
    kept, missed = np.mean(verdicts, axis=0)
    assert kept >= 0.88 and missed <= 0.1


def test_a_graph_from_pc(rng):
    data, _ = linear_model(CHAIN, 1000, rng=rng)
    assert lingic.pc(data).check(data).ok


@pytest.mark.parametrize("confounded", [[(0, 1)], [(1, 2)], [(0, 1), (1, 2)], [(0, 3)]])
def test_a_drawn_graph_with_confounded_pairs(confounded, rng):
    graph = CausalGraph.from_edges([(0, 1), (1, 2)], range(4), confounded=confounded)
    check = graph.check(sources(500, 4, rng=rng))
    assert check.ok and check.tests > 0


@pytest.mark.parametrize(("coins", "others"), [(12, 2), (3, 3)])
def test_repeated_rows_are_found_in_any_order_of_columns(coins, others, rng):
    rows = np.hstack([rng.integers(2, size=(200, coins)), rng.uniform(size=(200, others))])
    table = dict(enumerate(np.vstack([rows, rows[:50]]).T))
    for nodes in (list(table), list(table)[::-1], rng.permutation(len(table)).tolist()):
        assert CausalGraph.from_edges([], nodes).check(table).repeated == 0.2


@pytest.mark.parametrize("n", [500, 5000, 100_000])
@pytest.mark.parametrize(("share", "is_found"), [(0.04, False), (0.06, True)])
def test_the_sample_of_rows_finds_repeats_down_to_the_limit(n, share, is_found, rng):
    table, count = rng.uniform(size=(n, 3)), round(share * n)
    table[-count:] = table[:count]
    for rows in (table, rng.permutation(table), table[table[:, 0].argsort()]):
        assert lingic._core.repeated_share(list(rows.T)) == (share if is_found else 0)


def test_rows_that_differ_in_a_late_column_are_no_repeats(rng):
    table = np.column_stack([np.tile(rng.uniform(size=(100, 12)), (2, 1)), rng.uniform(size=200)])
    assert CausalGraph.from_edges([], range(13)).check(table).repeated == 0


def test_advice_on_sorted_rows_names_sorting_and_groups(rng):
    key, u, v = sources(1000, 3, "uniform", rng=rng).T
    data = np.column_stack([key + u / 2, key + v / 2])[key.argsort()]
    advice = r"only sorted.*groups, name those in given=.*time series.*lags="
    with pytest.warns(UserWarning, match=advice):
        lingic.test(*data.T)
    with pytest.warns(UserWarning, match=advice):
        lingic.direct_lingam(data)
    assert re.search(advice, str(CausalGraph.from_edges([], range(2)).check(data)))

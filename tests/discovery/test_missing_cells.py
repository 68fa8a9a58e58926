"""Columns that share few rows, or none."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from lingic import CausalGraph, Knowledge, compare, direct_lingam, pc
from lingic._data.reading import Reading
from lingic.simulate import linear_model, random_dag, sources, time_series

every_method = pytest.mark.parametrize("method", [direct_lingam, partial(direct_lingam, hidden=True), pc])
ROWS = np.arange(1000)


def only(rows, values):
    return np.where(rows, values, np.nan)


def pairs(graph):
    return {"".join(sorted((edge.cause, edge.effect))) for edge in graph.edges}


def halves(rng):
    z, u, v = sources(1000, 3, rng=rng).T
    return {"z": z, "x": only(ROWS < 500, z + u), "y": only(ROWS >= 500, z + v)}


@every_method
def test_no_edge_joins_columns_that_share_no_row(method, rng):
    found = [pairs(method(halves(rng), nan_policy="omit")) for _ in range(20)]
    assert not any("xy" in own for own in found) and found.count({"xz", "yz"}) >= 17


def test_such_an_edge_has_no_weight(rng):
    assert pairs(direct_lingam(halves(rng), nan_policy="omit", prune=False)) == {"xz", "yz"}
    (edge,) = (
        CausalGraph.from_edges([("x", "y")], ["x", "y", "z"]).fit(halves(rng), nan_policy="omit").graph.edges
    )
    assert edge.weight is None and edge.pvalue is None


@every_method
@pytest.mark.parametrize("count", [3, 20, 60])
def test_a_nearly_empty_column_costs_no_edge(method, count, rng):
    kept = 0
    for _ in range(30):
        a, u, v = sources(1000, 3, rng=rng).T
        b = 0.3 * a + u
        kept += "ab" in pairs(method({"a": a, "b": b, "c": only(count > ROWS, a + b + v)}, nan_policy="omit"))
    # Even without c, hidden=True takes the pair for confounded about once in a hundred.
    assert kept >= 28


@pytest.mark.parametrize("method", [direct_lingam, pc])
def test_nearly_empty_columns_leave_a_graph_as_it_is(method, rng):
    changes = []
    for _ in range(10):
        data, _ = linear_model(random_dag(8, rng=rng), 1000, rng=rng)
        thin = [
            only(rng.permutation(1000) < 20, data[:, k] + data[:, k + 1] + rng.laplace(size=1000))
            for k in (0, 3)
        ]
        wide = method(np.column_stack([data, *thin]), nan_policy="omit")
        among = CausalGraph.from_edges(
            [edge for edge in wide.edges if max(edge.cause, edge.effect) < 8], range(8)
        )
        changes.append(compare(among, method(data)).skeleton.shd)
    assert np.mean(changes) <= 0.3


@pytest.mark.parametrize(("method", "count"), [("fit", 20), ("given", 20), ("lingam", 50), ("hidden", 50)])
def test_a_nearly_empty_column_keeps_its_weights(method, count, rng):
    graph, found = CausalGraph.from_edges([("a", "b"), ("a", "c"), ("b", "c")]), []
    options = {"nan_policy": "omit", "knowledge": Knowledge(tiers=[["a"], ["b"], ["c"]])}
    for _ in range(40):
        a, u, v, z = sources(1000, 4, rng=rng).T
        b = 0.3 * a + u
        data = {"a": a, "b": b, "c": only(count > ROWS, a + b + v / 2)}
        if method == "fit":
            fitted = graph.fit(data, nan_policy="omit").graph
        elif method == "given":
            data = {name: column + z for name, column in data.items()} | {"z": z}
            fitted = replace(graph, _reading=Reading(given=("z",))).fit(data, nan_policy="omit").graph
        else:
            fitted = direct_lingam(data, hidden=method == "hidden", **options)
        found += [edge.weight for edge in fitted.edges if edge.effect == "c" and edge.weight]
    assert len(found) >= 40 and np.mean(found) == pytest.approx(1, abs=0.05)


def test_a_nearly_empty_column_keeps_its_instrumented_weight(rng):
    graph = CausalGraph.from_edges([("z", "x"), ("x", "y")], confounded=[("x", "y")])
    weights = []
    for _ in range(40):
        z, hidden, u, v = sources(2000, 4, rng=rng).T
        x = 2 * z + hidden + u
        data = {"z": z, "x": x, "y": only(np.arange(2000) < 50, x + hidden + v)}
        weights.append(graph.fit(data, nan_policy="omit").graph.adjacency[1, 2])
    assert np.mean(weights) == pytest.approx(1, abs=0.06)


def test_half_empty_columns_are_still_causes(rng):
    errors = []
    for _ in range(21):
        data, truth = linear_model(random_dag(10, rng=rng), 1000, "laplace", rng=rng)
        data[:, :3][rng.random((1000, 3)) < 0.5] = np.nan
        errors.append(compare(direct_lingam(data, nan_policy="omit"), truth).shd)
    assert np.median(errors) == 0


def test_pc_keeps_edges_where_columns_meet_only_in_pairs(rng):
    chain = sources(1000, 3, rng=rng).cumsum(axis=1).T
    data = {name: only(place != ROWS % 3, chain[place]) for place, name in enumerate("abc")}
    assert pairs(pc(data, nan_policy="omit")) >= {"ab", "bc"}


def test_shared_gaps_are_no_hidden_cause(rng):
    tables = sources(10_000, 4, rng=rng).reshape(10, 1000, 4)
    tables[:, 200:, :2] = np.nan
    assert sum(len(direct_lingam(data, hidden=True, nan_policy="omit").confounded) for data in tables) <= 1


@pytest.mark.filterwarnings("ignore:these columns are constant")
@pytest.mark.parametrize("method", [direct_lingam, pc])
def test_a_series_with_one_value_stays_isolated(method, rng):
    a, u, v = sources(1000, 3, rng=rng).T
    graph = method({"a": a, "b": a + u, "c": only(ROWS < 1, v)}, lags=1, nan_policy="omit")
    assert graph.edges and not any(edge.effect == "c" for edge in graph.edges)


def test_a_nearly_empty_column_adds_no_lags(rng):
    tables = [
        np.column_stack([time_series(3, 1000, rng=rng)[0], only(ROWS < 30, rng.laplace(size=1000))])
        for _ in range(10)
    ]
    assert sum(direct_lingam(data, lags="auto", nan_policy="omit").lags == 1 for data in tables) >= 9

"""What DirectLiNGAM, PC and GIN have in common: input, invariance, knowledge and progress."""

from functools import partial

import lingic
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lingic import CausalGraph, Knowledge
from lingic._data import feedback
from lingic.simulate import latent_model, linear_model, random_dag, sources

every_method = pytest.mark.parametrize("method", [lingic.direct_lingam, lingic.pc, lingic.gin])
with_knowledge = pytest.mark.parametrize("method", [lingic.direct_lingam, lingic.pc])


def frame_for(method, rng, n=300):
    if method is lingic.gin:
        data, _ = latent_model(n, n_unrelated=1, rng=rng)
    else:
        data, _ = linear_model(random_dag(8, rng=rng), n, "mixed", rng=rng)
    return pd.DataFrame(data).add_prefix("v")


def shape(graph):
    edges = {(e.cause, e.effect) if e.directed else frozenset((e.cause, e.effect)) for e in graph.edges}
    return edges, [set(cluster) for cluster in graph.clusters], set(map(frozenset, graph.conflicts))


def arrows(graph):
    return {(edge.cause, edge.effect) for edge in graph.edges if edge.directed}


@every_method
def test_order_and_units_do_not_matter(method, rng):
    for _ in range(15):
        frame = frame_for(method, rng)
        units = rng.choice([1e-150, -1, 7, 1e150], frame.shape[1])
        moved = (frame * units).sample(frac=1, random_state=rng).sample(frac=1, axis=1, random_state=rng)
        assert shape(method(moved)) == shape(method(frame + 1e6)) == shape(method(frame))


@every_method
def test_threads_do_not_matter(method, rng, on_threads):
    frame = frame_for(method, rng, 20_000)
    first, *others = on_threads(lambda: method(frame))
    assert first.edges and all(other == first for other in others)


@every_method
def test_every_kind_of_table(method, rng):
    frame = (frame_for(method, rng) * 100).round()
    expected, before = method(frame), frame.copy()
    assert expected.nodes[: frame.shape[1]] == tuple(frame)
    for table in [
        frame.astype(int),
        frame.astype("Int32"),
        pl.from_pandas(frame),
        pa.Table.from_pandas(frame),
    ]:
        assert method(table) == expected
    assert (method(frame.to_numpy()).adjacency == expected.adjacency).all()
    assert frame.equals(before)


@every_method
def test_missing_values(method, rng):
    frame = frame_for(method, rng)
    frame.loc[[3, 9], "v2"] = np.nan
    with pytest.raises(ValueError, match=r"2 missing.*'v2'.*nan_policy"):
        method(frame)
    graph, whole = method(frame, nan_policy="omit"), method(frame.dropna())
    assert graph.n == (298 if method is lingic.gin else 300)
    # Two more rows may tip an edge whose p-value is near the level.
    pvalues = [{frozenset((e.cause, e.effect)): e.pvalue or 0 for e in own.edges} for own in (graph, whole)]
    assert all((pvalues[0] | pvalues[1])[pair] > 0.01 for pair in pvalues[0].keys() ^ pvalues[1].keys())


@every_method
def test_constant_columns_are_isolated(method, rng):
    frame = frame_for(method, rng)
    with pytest.warns(UserWarning, match="'one', 'zero'") as caught:
        graph = method(frame.assign(one=1, zero=0.0))
    assert len(caught) == 1 and caught[0].filename == __file__
    assert {"one", "zero"} <= set(graph.nodes) and graph.edges == method(frame).edges


@every_method
def test_tiny_tables(method, rng):
    assert method(rng.laplace(size=(6, 1))).nodes == (0,)
    with pytest.warns(UserWarning, match="constant"):
        assert method(np.ones((10, 2))).edges == ()
    for rows, columns in [(6, 2), (6, 5), (7, 3), (12, 4)] * 10:
        values = rng.laplace(size=(rows, columns)).cumsum(axis=1)
        assert np.isfinite(method(values).adjacency).all()


@every_method
def test_refusals_name_the_columns(method, rng):
    frame = frame_for(method, rng)
    for bad, message in [
        (frame.assign(copy=frame.v1), "columns 'v1', 'copy' are collinear.*Drop 'copy'"),
        (frame.assign(total=frame.v1 + 2 * frame.v4), "columns 'v1', 'v4', 'total' are collinear"),
        (frame.assign(site="5 km"), "'site' holds text"),
        (frame.rename(columns={"v2": "v1"}), r"column names[^']*'v1'"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            method(bad)


@pytest.mark.parametrize(
    "call",
    [
        lingic.direct_lingam,
        lingic.pairwise,
        lambda table: lingic.test(table["a"], table["a"], {"b": table["b"]}),
    ],
)
def test_series_in_a_dict_must_share_an_index(call, rng):
    a, b = map(pd.Series, rng.laplace(size=(2, 50)))
    with pytest.raises(ValueError, match="different pandas indexes"):
        call({"a": a, "b": b.sort_values()})


def test_more_columns_than_rows(rng):
    data = rng.laplace(size=(8, 12))
    for method in (partial(lingic.direct_lingam, refine=False), lingic.gin):
        with pytest.raises(ValueError, match="8 rows and 12 columns"):
            method(data)
    assert len(lingic.pc(data).nodes) == len(lingic.direct_lingam(data).order) == 12


@with_knowledge
def test_an_edge_required_between_independent_columns(method, rng):
    assert arrows(method(sources(200, 2, rng=rng), knowledge=Knowledge(required=[(1, 0)]))) == {(1, 0)}


@with_knowledge
def test_any_consistent_knowledge_holds(method, rng):
    for _ in range(150):
        data, _ = linear_model(random_dag(5, 3.6, rng=rng), 150, rng=rng)
        order = rng.permutation(5).tolist()
        pairs = [(a, b) for position, a in enumerate(order) for b in order[position + 1 :]]
        required = [pairs[index] for index in rng.choice(10, 2, replace=False)]
        either_way = [pair[::way] for pair in pairs for way in (1, -1) if pair[::way] not in required]
        forbidden = [either_way[index] for index in rng.choice(18, 4, replace=False)]
        graph = method(data, knowledge=Knowledge(required, forbidden, tiers=[order[:1], order[2:4]]))
        assert set(required) <= arrows(graph)
        assert not any(graph.adjacency[pair] for pair in [*forbidden, *((b, order[0]) for b in order[2:4])])
        assert nx.is_directed_acyclic_graph(nx.DiGraph(arrows(graph)))


@with_knowledge
def test_unknown_names_in_knowledge(method, rng):
    with pytest.raises(ValueError, match=r"names 'V1'.*'v0', 'v1'"):
        method(frame_for(method, rng), knowledge=Knowledge(forbidden=[("V1", "v0")]))


@every_method
def test_progress_is_silent_outside_a_terminal(method, rng, monkeypatch, capsys):
    monkeypatch.setattr(feedback, "DELAY", 0)
    frame = frame_for(method, rng)
    graph = method(frame)
    assert capsys.readouterr() == ("", "")
    assert method(frame, progress=True) == graph
    assert "/s]" in capsys.readouterr().err


def test_sachs(shared):
    truth = CausalGraph.from_edges(pd.read_csv(shared / "sachs" / "edges.csv").values)
    cells = pd.read_csv(shared / "sachs" / "observational.csv")
    assert lingic.test(cells.Raf, cells.Mek).pvalue < 1e-6
    for method in (lingic.direct_lingam, lingic.pc):
        skeleton = lingic.compare(method(cells), truth).skeleton
        assert skeleton.precision > 0.75 and skeleton.recall > 0.4

"""CausalGraph, Knowledge and compare."""

import pickle
from itertools import product

import lingic
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from lingic import CausalGraph, Edge, Knowledge, compare
from lingic._graphs.algorithms import arrows_of, find_cycle
from lingic._graphs.orientation import equivalence_class
from lingic.simulate import linear_model, random_dag
from pytest import approx

CHAIN = CausalGraph.from_edges([("a", "b", 2.0), ("b", "c", -0.5)], nodes="abcd")


def test_adjacency_is_cause_by_effect():
    assert CHAIN.adjacency[0, 1] == 2 and CHAIN.adjacency[1, 0] == 0
    assert CausalGraph.from_adjacency(CHAIN.adjacency, "abcd") == CHAIN


def test_both_orders_make_one_undirected_edge():
    graph = CausalGraph.from_edges([("b", "a"), ("a", "b")], nodes="ab")
    assert graph.edges == (Edge("a", "b", directed=False),)
    assert graph.adjacency.tolist() == [[0, 1], [1, 0]]
    assert set(graph.to_networkx().edges) == {("a", "b"), ("b", "a")}


def test_exports():
    assert pickle.loads(pickle.dumps(CHAIN)) == CHAIN
    assert list(CHAIN.to_networkx().nodes) == list("abcd")
    assert CHAIN.to_networkx()["a"]["b"]["weight"] == 2
    assert CHAIN.to_pandas()[["cause", "effect", "weight"]].values.tolist() == [
        ["a", "b", 2],
        ["b", "c", -0.5],
    ]
    assert CausalGraph.from_edges([], "ab").to_pandas().shape == (0, 9)
    assert '"a" -> "b" [label="2"];' in CHAIN.to_dot()


def test_a_table_of_edges_round_trips(rng):
    data, _ = linear_model(CHAIN, 500, rng=rng)
    for graph in (lingic.direct_lingam(data), lingic.pc(data)):
        assert CausalGraph.from_edges(graph.to_pandas(), graph.nodes).edges == graph.edges


def test_names_stay_text_in_dot():
    dot = CausalGraph.from_edges([('say "x"] \\', "<b>&lt;\n量")]).to_dot()
    assert '  "say \\"x\\"] \\\\" -> "<b>&amp;lt;\\n量";' in dot.splitlines()


def test_total_effects_in_a_complete_graph(rng):
    weights = np.triu(rng.uniform(-0.3, 0.3, (80, 80)), 1)
    expected = np.linalg.inv(np.eye(80) - weights) - np.eye(80)
    assert CausalGraph.from_adjacency(weights).total_effects() == approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: CausalGraph.from_edges([("a", "b")]).total_effects(), "weight"),
        (lambda: CausalGraph.from_edges([("a", "a")]), "itself"),
        (lambda: CausalGraph.from_edges([("a", "b")], nodes="a"), "'b'"),
        (lambda: CausalGraph.from_edges([], nodes="aa"), "repeated"),
        (lambda: CausalGraph.from_edges(["ab"]), "cause, effect"),
        (lambda: CausalGraph.from_adjacency(np.ones((2, 3))), "square"),
        (lambda: Knowledge(required=[("a", "b")], forbidden=[("a", "b")]), "both required and forbidden"),
        (lambda: Knowledge(required=[("a", "b"), ("b", "c"), ("c", "a")]), "cycle"),
        (lambda: Knowledge(required=[("b", "x"), ("x", "a")], tiers=[["a"], ["b"]]), "contradict"),
        (lambda: Knowledge(tiers=[["a"], ["a"]]), "more than one tier"),
        (lambda: Knowledge(tiers=["age", "dose"]), "lists of names"),
        (lambda: Knowledge(required=("ab", "cd")), "pairs"),
        (lambda: compare(CHAIN, CausalGraph.from_edges([("a", "b")])), "'c', 'd'"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_compare_matches_by_name():
    found = CausalGraph.from_edges([("a", "b"), ("c", "b"), ("a", "d")], nodes="dcba")
    scores = compare(found, CHAIN)
    assert (scores.shd, scores.precision, scores.recall, scores.f1) == approx((2, 1 / 3, 1 / 2, 0.4))
    assert (scores.skeleton.shd, scores.skeleton.f1) == approx((1, 0.8))
    with pytest.raises(TypeError, match="from_adjacency"):
        compare(CHAIN.adjacency, CHAIN)


def colliders(marks):
    linked = marks | marks.T
    return {
        (a, m, b)
        for a, m in arrows_of(marks)
        for b in np.flatnonzero(marks[:, m])
        if a < b and not linked[a, b]
    }


def test_equivalence_class_against_every_orientation(rng):
    for _ in range(25):
        marks = random_dag(6, 2.6, rng=rng).adjacency != 0
        edges, union = arrows_of(marks), marks.copy()
        for flips in product([1, -1], repeat=len(edges)):
            arrows, other = [edge[::flip] for edge, flip in zip(edges, flips, strict=True)], marks & False
            for arrow in arrows:
                other[arrow] = True
            if colliders(other) == colliders(marks) and not find_cycle(arrows):
                union |= other
        assert (equivalence_class(marks) == union).all()


def test_random_dag(rng):
    graphs = [random_dag(30, 3, rng=rng) for _ in range(40)]
    assert all(nx.is_directed_acyclic_graph(graph.to_networkx()) for graph in graphs)
    assert np.mean([2 * len(graph.edges) / 30 for graph in graphs]) == approx(3, abs=0.2)


def test_a_frames_rows_are_matched_by_label():
    matrix = pd.DataFrame(CHAIN.adjacency, CHAIN.nodes, CHAIN.nodes)
    assert CausalGraph.from_adjacency(matrix[::-1]) == CHAIN
    assert CausalGraph.from_adjacency(matrix.reset_index(drop=True)) == CHAIN
    with pytest.raises(ValueError, match="the rows are 'w'"):
        CausalGraph.from_adjacency(matrix.set_axis(list("wxyz")))


def test_names_that_graphviz_would_merge_or_replace():
    lines = CausalGraph.from_edges([(1, "1"), ("1", "% fat")]).to_dot().splitlines()
    assert lines[1:5] == ['  "1";', '  "1 " [label="1"];', '  " % fat" [label="% fat"];', '  "1" -> "1 ";']


def test_a_table_of_edges_with_nullable_types():
    assert CausalGraph.from_edges(CHAIN.to_pandas().convert_dtypes(), CHAIN.nodes) == CHAIN


@pytest.mark.parametrize("second", [("a", "b", 2), ("b", "a", 2)])
def test_one_pair_cannot_have_two_weights(second):
    with pytest.raises(ValueError, match=r"weights 1\.0 and 2\.0"):
        CausalGraph.from_edges([("a", "b", 1), second])


def test_a_partly_directed_graph_is_scored_as_it_stands():
    truth = CausalGraph.from_edges([("a", "c"), ("b", "c"), ("c", "d"), ("e", "f")])
    found = CausalGraph.from_edges([("a", "c"), ("c", "d"), ("e", "f"), ("f", "e")], truth.nodes)
    assert compare(found, truth, cpdag=True).shd == 1


def test_networkx_gets_a_node_for_each_hidden_cause():
    graph = CausalGraph.from_edges([], ["a", "b", "hidden(a, b)"], confounded=[("a", "b")])
    digraph = graph.to_networkx()
    (cause,) = (node for node, latent in digraph.nodes(data="latent") if latent)
    assert cause not in graph.nodes and set(digraph.edges) == {(cause, "a"), (cause, "b")}
    assert tuple(graph.to_networkx(hidden=False)) == graph.nodes

"""CausalGraph, Knowledge, compare and check."""

import pickle
from itertools import product

import lingic
import networkx as nx
import numpy as np
import pytest
from lingic import CausalGraph, Edge, Knowledge, compare
from lingic._graphs import normality
from lingic._graphs.algorithms import arrows_of, find_cycle
from lingic._graphs.orientation import equivalence_class
from lingic.simulate import linear_model, random_dag, sources
from pytest import approx
from scipy import stats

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
    assert CausalGraph.from_edges([], "ab").to_pandas().shape == (0, 6)
    assert '"a" -> "b" [label="2"];' in CHAIN.to_dot()


def test_a_table_of_edges_round_trips(rng):
    data, _ = linear_model(CHAIN, 500, rng=rng)
    for graph in (lingic.direct_lingam(data), lingic.pc(data)):
        assert CausalGraph.from_edges(graph.to_pandas(), graph.nodes).edges == graph.edges


def test_check_ignores_other_columns(rng):
    table = dict(zip("abcd", linear_model(CHAIN, 200, rng=rng)[0].T, strict=True))
    assert CHAIN.check({"id": ["x"] * 200, "gaps": [None] * 200} | table) == CHAIN.check(table)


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


def test_check_passes_true_models(rng):
    models = (linear_model(random_dag(6, 2, rng=rng), 400, "uniform", rng=rng) for _ in range(100))
    assert np.mean([truth.check(data).ok for data, truth in models]) >= 0.9


def test_check_finds_a_reversed_edge_and_a_curve(rng):
    a, b, c = sources(1000, 3, "uniform", rng=rng).T
    check = CausalGraph.from_edges([("b", "a"), ("a", "c")]).check({"a": a, "b": a + b, "c": a**2 + c})
    assert set(check.dependent) == {"a", "c"} and not check.ok
    assert "depend on their parents" in str(check)


def test_check_on_many_rows_ignores_their_order(rng):
    data, truth = linear_model(CausalGraph.from_edges([(0, 2), (1, 2)], range(3)), 60_000, rng=rng)
    assert truth.check(data[::-1]).residual_pvalues == approx(truth.check(data).residual_pvalues)


@pytest.mark.parametrize(("noise", "doubtful"), [("gaussian", True), ("uniform", False), ("gamma5", False)])
def test_gaussian_residuals_are_reported(noise, doubtful, rng):
    data, _ = linear_model(CHAIN, 1000, noise, rng=rng)
    graph = lingic.direct_lingam(data)
    assert ("too close to Gaussian" in str(graph)) == doubtful
    assert ("too close to Gaussian" in str(graph.check(data))) == doubtful


def test_normality_test(rng):
    values = rng.laplace(size=50)
    assert normality.kurtosis_z(stats.kurtosis(values, fisher=False), 50) == approx(
        stats.kurtosistest(values)[0]
    )
    pvalues = [normality.gaussian_pvalue(row - row.mean()) for row in rng.normal(size=(3000, 200))]
    assert 0.03 < np.mean(np.array(pvalues) < 0.05) < 0.07


def test_random_dag(rng):
    graphs = [random_dag(30, 3, rng=rng) for _ in range(40)]
    assert all(nx.is_directed_acyclic_graph(graph.to_networkx()) for graph in graphs)
    assert np.mean([2 * len(graph.edges) / 30 for graph in graphs]) == approx(3, abs=0.2)

from functools import partial
from itertools import combinations

import lingic
import networkx as nx
import numpy as np
import pytest
from lingic import CausalGraph, Knowledge, compare, pc
from lingic._data.feedback import Progress
from lingic._discovery.pc.arrows import by_tests, orient
from lingic._discovery.pc.skeleton import Limits, Skeleton
from lingic._graphs.algorithms import arrows_of
from lingic._graphs.orientation import equivalence_class
from lingic.simulate import linear_model, random_dag, sources


def undirected_edges(graph):
    return {frozenset((edge.cause, edge.effect)) for edge in graph.edges}


@pytest.mark.parametrize("chunk", [7, 100_000])
@pytest.mark.skipif(not hasattr(nx, "is_d_separator"), reason="the oracle needs networkx 3.3")
def test_an_oracle_gives_the_exact_cpdag(chunk, rng):
    for _ in range(40):
        dag = random_dag(int(rng.integers(3, 10)), rng.uniform(1, 4), rng=rng)
        digraph = dag.to_networkx()

        def oracle(queries, digraph=digraph):
            return np.array(
                [nx.is_d_separator(digraph, x, y, set(z)) for x, y, *z in queries.tolist()], float
            )

        free = Knowledge()._constraints(dag.nodes)
        everything = ~np.eye(len(dag.nodes), dtype=bool)
        skeleton = Skeleton(everything, 0.05, Progress(False))
        skeleton.search(everything, oracle, Limits(20, chunk=chunk))
        found, _ = orient(skeleton, free, partial(by_tests, oracle, skeleton))
        assert found.arrows | set(found.undirected()) == set(arrows_of(equivalence_class(dag.adjacency != 0)))
        assert not found.conflicts


@pytest.mark.peers
def test_fisher_skeleton_equals_causal_learns(rng):
    from causallearn.search.ConstraintBased.PC import pc as peer

    for n in [30, 100, 1000] * 4:
        data, _ = linear_model(random_dag(12, rng=rng), n, rng=rng)
        marks = pc(data, test="fisher_z", robust=False).adjacency != 0
        assert ((marks | marks.T) == (peer(data, show_progress=False).G.graph != 0)).all()


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("combined", lingic.combined_test),
        ("lingic", lingic.test),
        ("hsic", lingic.hsic),
        ("fisher_z", lingic.fisher_z),
        ("scit", partial(lingic.scit, n_resamples=400)),
    ],
)
def test_batches_match_single_calls(name, function, rng):
    data, _ = linear_model(random_dag(7, rng=rng), 200, rng=rng)
    graph = pc(data, test=name, robust=False)
    function = function if name == "fisher_z" else partial(function, robust=False)
    assert undirected_edges(graph) == undirected_edges(
        pc(data, test=lambda *columns: function(*columns), robust=False)
    )
    for (a, b), given in graph.separating_sets.items():
        assert function(data[:, a], data[:, b], data[:, list(given)]).pvalue > 0.05


def test_cancelling_paths_keep_their_edge(rng):
    u, v = sources(500, 2, "uniform", rng=rng).T
    data = np.column_stack([u + v, u - v])
    assert len(pc(data).edges) == 1 and not pc(data, test="fisher_z").edges


def test_a_forbidden_pair_makes_no_collider(rng):
    data, _ = linear_model(CausalGraph.from_edges([(0, 1), (1, 2)]), 1000, rng=rng)
    graph = pc(data, knowledge=Knowledge(forbidden=[(0, 2), (2, 0)]))
    assert [edge.directed for edge in graph.edges] == [False, False] and not graph.separating_sets


def test_forbidden_pairs_are_not_tested():
    data, asked = np.random.default_rng(0).uniform(size=(50, 6)) + np.arange(6), []
    forbidden = [pair[::way] for pair in combinations(range(6), 2) for way in (1, -1) if pair != (1, 4)]

    def test(x, y, given):
        asked.append(({int(x[0]), int(y[0])}, given))
        x[:] = 0
        return 0.0

    pc(data, test=test, knowledge=Knowledge(forbidden=forbidden))
    assert asked == [({1, 4}, None)] and data[:, 1:].min() >= 1


def test_conflicting_colliders_are_listed_and_not_settled(rng):
    a, b, hidden, c, d = sources(3000, 5, rng=rng).T
    graph = pc({"a": a, "b": a + hidden + b, "c": d + hidden + c, "d": d}, alpha=0.001)
    assert graph.conflicts == (("b", "c"),)
    assert len(graph.edges) == 3 and sum(edge.settled for edge in graph.edges) == 0


def test_a_hub_stops_at_the_budget(rng):
    data, truth = linear_model(
        CausalGraph.from_edges([(0, child, 1) for child in range(1, 31)]), 300, rng=rng
    )
    with pytest.warns(UserWarning, match="max_depth"):
        graph = pc(data)
    # Each of the 435 pairs of children has one separating set, and so fails at rate alpha.
    skeleton = compare(graph, truth).skeleton
    assert skeleton.recall > 0.95 and skeleton.shd < 0.075 * 435


def test_the_budget_counts_rows(rng, monkeypatch):
    monkeypatch.setattr("lingic._discovery.pc.method.MOST_WORK", 1e6)
    data = np.exp((rng.laplace(size=(5000, 1)) + rng.laplace(size=(5000, 8))) / 2)
    with pytest.warns(UserWarning, match="max_depth"):
        assert len(pc(data).edges) > 20


def test_max_depth(rng):
    data, _ = linear_model(CausalGraph.from_edges([(0, 1, 1), (1, 2, 1)]), 500, rng=rng)
    assert len(pc(data, max_depth=0).edges) == 3
    assert pc(data, max_depth=1).separating_sets == {(0, 2): (1,), (2, 0): (1,)}


def test_scit_resolves_a_small_alpha(rng):
    assert len(pc(sources(100, 2, rng=rng).cumsum(axis=1), test="scit", alpha=0.0005).edges) == 1


@pytest.mark.parametrize("returned", [True, np.True_, np.nan, 1.5, None, (0.1, 0.2)])
def test_a_callable_must_return_a_pvalue(returned, rng):
    with pytest.raises(ValueError, match="must return a p-value"):
        pc(sources(50, 3, rng=rng), test=lambda x, y, given: returned)

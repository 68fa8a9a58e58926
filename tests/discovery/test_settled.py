"""Which arrows are settled. benchmarks/settled.py has the full runs."""

import numpy as np
import pytest
import settled as benchmark
from lingic import CausalGraph, Knowledge, direct_lingam, gin, pc
from lingic.simulate import hidden_model, linear_model, mixed_model, random_dag, sources

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
LINGAM = ["direct_lingam", "hidden=True"]


def settled(graph):
    return {(edge.cause, edge.effect) for edge in graph.edges if edge.settled}


def with_truth(models):
    return [(data, settled(truth)) for data, truth in models]


@pytest.mark.parametrize("method", benchmark.METHODS)
def test_real_tables(method, shared, rng):
    tables = [case for case in benchmark.real_tables(shared / "real") if case[0].shape[1] < 15]
    cases = [(benchmark.subset(table, 300, False, rng), known) for table, known in tables]
    *_, right, wrong = benchmark.count(benchmark.METHODS[method], cases)
    assert wrong <= max(3, right / 9)


@pytest.mark.parametrize("method", LINGAM)
@pytest.mark.parametrize("n", [200, 2000])
@pytest.mark.parametrize(
    "outcome",
    [
        lambda x, rng: rng.exponential(1 + x),
        lambda x, rng: rng.lognormal(x),
        lambda x, rng: rng.normal(x, 1 + x),
    ],
    ids=["exponential", "lognormal", "spread"],
)
def test_a_coin_is_never_settled_as_the_effect(outcome, n, method, rng):
    cases = [({"x": x, "y": outcome(x, rng)}, {("x", "y")}) for x in rng.integers(2, size=(15, n))]
    assert benchmark.count(benchmark.METHODS[method], cases)[-1] == 0


@pytest.mark.parametrize("method", benchmark.METHODS)
def test_the_worked_analysis_without_its_tiers(method):
    table = pytest.importorskip("sklearn.datasets").load_diabetes(as_frame=True, scaled=False).frame
    table = table[["age", "sex", "bmi", "bp", "s3", "s5", "target"]]
    logged = table.assign(bmi=np.log(table.bmi), s3=np.log(table.s3), target=np.sqrt(table.target))
    assert all(("target", "bmi") not in settled(benchmark.METHODS[method](own)) for own in (table, logged))


@pytest.mark.parametrize("method", LINGAM)
@pytest.mark.parametrize(("n", "most"), [(200, 1), (1000, 0)])
def test_curved_pairs_are_not_settled_backwards(n, most, method, rng):
    pairs = [(curve, *rng.normal(size=(2, n))) for curve in benchmark.CURVES * 10]
    cases = [({"x": x, "y": curve(x) / curve(x).std() + 0.6 * e}, {("x", "y")}) for curve, x, e in pairs]
    assert benchmark.count(benchmark.METHODS[method], cases)[-1] <= most


@pytest.mark.parametrize(
    ("method", "model", "least"),
    [
        ("direct_lingam", linear_model, 0.85),
        ("hidden=True", linear_model, 0.7),
        ("hidden=True", hidden_model, 0.5),
    ],
)
def test_clean_tables_are_mostly_settled(method, model, least, rng):
    noises = ["laplace", "uniform", "exponential", "mixed"] * 6
    cases = with_truth(model(random_dag(10, rng=rng), 1000, noise=noise, rng=rng) for noise in noises)
    edges, sure, _, wrong = benchmark.count(benchmark.METHODS[method], cases)
    assert sure >= least * edges and wrong <= 0.02 * sure


def test_hidden_causes_do_not_settle_gaussian_noise(rng):
    cases = with_truth(linear_model(random_dag(6, rng=rng), 1000, "gaussian", rng=rng) for _ in range(10))
    assert benchmark.count(benchmark.METHODS["hidden=True"], cases)[1] <= 2


def test_a_model_that_fails_keeps_only_what_is_known(rng):
    a, b, c, d = sources(2000, 4, "uniform", rng=rng).T
    table = {"a": a, "b": a + np.exp(a / 2) * b, "c": c, "d": c + d}
    graph = direct_lingam(table, knowledge=Knowledge(required=[("a", "b")]))
    assert len(graph.edges) == 2 and settled(graph) == {("a", "b")}


def test_meeks_rules_reach_a_discrete_effect(rng):
    dag = CausalGraph.from_edges([("a", "b", 1.0), ("b", "died", 1.0)])
    graphs = [direct_lingam(mixed_model(dag, 2000, {"died": "binary"}, rng=rng)[0]) for _ in range(10)]
    assert sum(settled(graph) == settled(dag) for graph in graphs) >= 8


@pytest.mark.parametrize("noise", ["gaussian", "uniform", "exponential"])
def test_pc_settles_a_clear_collider_and_what_follows(noise, rng):
    dag = CausalGraph.from_edges([(0, 2, 0.8), (1, 2, -0.6), (2, 3, 0.7)], range(4))
    found = [settled(pc(linear_model(dag, 1000, noise, rng=rng)[0], alpha=0.01)) for _ in range(20)]
    assert sum(own == settled(dag) for own in found) >= 15


def test_pc_does_not_settle_a_collider_that_hidden_causes_fake(rng):
    u, v, *errors = sources(3000, 5, "exponential", rng=rng).T
    graph = pc({"a": u + errors[0], "m": u + v + errors[1], "b": v + errors[2]}, alpha=0.001)
    assert [edge.effect for edge in graph.edges if edge.directed] == ["m", "m"] and not settled(graph)


def test_pc_keeps_a_clear_collider_beside_a_misfit(rng):
    a, b, c, d, z, w = sources(2000, 6, "uniform", rng=rng).T
    table = {"a": a, "b": b, "c": a + b + c, "d": a + b + c + d, "z": z, "w": z + np.exp(z / 2) * w}
    graph = pc(table, alpha=0.001, knowledge=Knowledge(forbidden=[("w", "z")]))
    assert settled(graph) == {("a", "c"), ("b", "c"), ("z", "w")}


def test_gin_seldom_settles_a_curve_between_latents_backwards(rng):
    backwards = 0
    for curve in [lambda x: np.tanh(2 * x), lambda x: x**3 / 3, lambda x: np.exp(x) / 2] * 60:
        x, error, *noises = rng.normal(size=(8, 1000))
        y = curve(x) + error / 2
        table = dict(enumerate(np.repeat([x, y / y.std()], 3, axis=0) + np.array(noises) / 2))
        backwards += ("y", "x") in settled(gin(table, clusters={"x": [0, 1, 2], "y": [3, 4, 5]}))
    assert backwards <= 9

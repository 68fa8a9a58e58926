"""The dependence that a graph leaves between its nodes' noises."""

import lingic
import numpy as np
import pandas as pd
import pytest
from lingic import CausalGraph, Edge, Knowledge, _core
from lingic._data.feedback import Progress
from lingic._discovery.lingam.search import Search
from lingic._discovery.problem import prepare
from lingic._models.misfit import Misfit
from lingic.simulate import hidden_model, latent_model, linear_model, mixed_model, random_dag, sources
from pytest import approx
from scipy import stats

PAIR = CausalGraph.from_edges([("x", "y")], "xyz")


def misfit_of(noises, is_fitted=False):
    return Misfit(*_core.misfit(list(np.ascontiguousarray(noises)), [is_fitted] * len(noises)))


def search_misfit(data, order):
    """That of the search, for an order of the columns' names."""
    problem = prepare(data, "omit", False, None)
    search = Search(problem, Progress(False))
    search.keep([problem.sample.names.index(name) for name in order], prune=True)
    return search.misfit()


def smoothed_ranks(values):
    """From -1 to 1, by a histogram of the squashed values that is blurred over 16 bins each way."""
    weights = 1 / (0.05 * values.std() + np.abs(values - values.mean()))
    centred = values - np.average(values, weights=weights)
    places = 128 + (128 - 1e-6) * centred / (2 / weights.mean() + np.abs(centred))
    counts = np.pad(np.bincount(places.astype(int), minlength=256), 16, mode="symmetric")
    below = np.r_[0, np.convolve(counts, np.ones(33) / 33, "valid").cumsum()]
    return 2 * np.interp(places, np.arange(257), below) / len(values) - 1


def dense_statistic(a, b, ranks):
    """The rows times the nine squared correlations between orthonormal cubics in the two ranks."""
    left, right = (np.linalg.qr(np.vander(ranks(own), 4, increasing=True))[0][:, 1:] for own in (a, b))
    return len(a) * ((left.T @ right) ** 2).sum()


@pytest.mark.parametrize("n", [200, 1001])
@pytest.mark.parametrize("noise", ["uniform", "laplace", "gaussian"])
def test_against_the_dense_formula(noise, n, rng):
    a, b, c = sources(n, 3, noise, rng=rng).T
    noises = [a, b + 0.3 * np.abs(a), c + a]
    found = misfit_of(noises)
    for i, j in [(0, 1), (0, 2), (1, 2)]:
        assert found.statistics[i, j] == approx(dense_statistic(noises[i], noises[j], smoothed_ranks))
        assert found.statistics[j, i] == found.statistics[i, j]
        assert (found.degrees[i, j], found.rows[i, j]) == approx((9, n))
    assert found.statistics[0, 2] == approx(
        dense_statistic(a, c + a, lambda x: stats.rankdata(x) / n), rel=0.1
    )


def test_gaps_constants_and_few_values(rng):
    gappy, other, coin = *rng.normal(size=(2, 500)), rng.integers(2, size=500).astype(float)
    gappy[:200] = np.nan
    found = Misfit(*_core.misfit([gappy, other, coin, np.ones(500), np.zeros(0)], [False] * 5))
    assert found.rows[0, 1] == 300 and found.degrees[1, 2] == approx(3)
    assert not found.degrees[3:].any() and not found.statistics[3:].any()


def test_the_sums_by_node_and_overall():
    pairs = 1 - np.eye(3)
    statistics = 9 * pairs
    statistics[0, 1] = statistics[1, 0] = 109
    found = Misfit(statistics, 9 * pairs, 1000 * pairs)
    assert found.by_node == approx([0.088, 0.088, 0]) and found.overall == approx((0.1 - 0.002 * 54**0.5) / 2)
    assert not found.holds and found.without(statistics > 9).holds and found.without(pairs > 0).holds


@pytest.mark.parametrize("noise", ["uniform", "laplace", "exponential", "t3"])
def test_false_alarms(noise, rng):
    dag = CausalGraph.from_edges([(0, 1), (1, 2), (0, 3)])
    found = [search_misfit(linear_model(dag, 500, noise, rng=rng)[0], range(4)) for _ in range(200)]
    statistics, degrees = np.array([[own.statistics, own.degrees] for own in found]).swapaxes(0, 1)
    assert 0.85 < statistics.sum() / degrees.sum() < 1.2
    pvalues = stats.chi2.sf(statistics[degrees > 0], degrees[degrees > 0])
    assert 0.02 < np.mean(pvalues < 0.05) < 0.11
    assert np.mean([own.holds for own in found]) >= 0.9


def test_holds_fails_by_chance_now_and_then(rng):
    alarms = np.mean([not misfit_of(rng.normal(size=(3, 200))).holds for _ in range(3000)])
    assert 0.001 < alarms < 0.02


@pytest.mark.parametrize(
    ("effect", "order"),
    [
        (lambda x, e: x + e, "yxz"),
        (lambda x, e: x + 0.5 * x**2 + e, "xyz"),
        (lambda x, e: x + np.exp(0.4 * x) * e, "xyz"),
    ],
    ids=["reversed", "curve", "spread"],
)
def test_power(effect, order, rng):
    draws = (sources(1000, 3, "uniform", rng=rng).T for _ in range(20))
    assert not any(search_misfit({"x": x, "y": effect(x, e), "z": z}, order).holds for x, e, z in draws)


@pytest.mark.parametrize("kind", ["binary", "rating", "count", "censored", "category"])
def test_a_true_model_of_any_kind_has_none(kind, rng):
    checks = []
    for _ in range(8):
        data, truth = mixed_model(random_dag(5, 2, rng=rng), 3000, dict.fromkeys([0, 2, 4], kind), rng=rng)
        checks.append(truth.check(data))
    assert np.mean([check.misfit for check in checks]) < 0.002
    assert all(len(check.misfit_by_node) == 5 for check in checks)


@pytest.mark.parametrize("kind", ["binary", "rating", "count", "censored", "category"])
def test_a_missing_edge_into_any_kind_shows(kind, rng):
    data, _ = mixed_model(CausalGraph.from_edges([("x", "y", 1.0)], "xyz"), 3000, {"y": kind}, rng=rng)
    by_node = CausalGraph.from_edges([], "xyz").check(data).misfit_by_node
    assert min(by_node["x"], by_node["y"]) > 0.02 and by_node["z"] < 0.01


def test_it_does_not_grow_with_the_rows(rng):
    x, e, z = sources(100_000, 3, "uniform", rng=rng).T
    table = pd.DataFrame({"x": x, "y": x + 0.4 * x**2 + e, "z": z})
    assert PAIR.check(table[:10_000]).misfit == approx(PAIR.check(table).misfit, rel=0.25)


def test_the_order_of_rows_and_columns_does_not_matter(rng):
    kinds = {0: "binary", 1: "rating", 2: "category", 3: "count", 4: "binary"}
    data, truth = mixed_model(random_dag(5, 3, rng=rng), 800, kinds, rng=rng)
    table, edges = pd.DataFrame(data), truth.edges[2:]
    first = CausalGraph.from_edges(edges, range(5)).check(table)
    second = CausalGraph.from_edges(edges, [3, 1, 4, 0, 2]).check(table.iloc[rng.permutation(800), ::-1])
    assert first.misfit > 0 and second.misfit == approx(first.misfit, rel=1e-3)
    assert second.misfit_by_node == approx(first.misfit_by_node, rel=1e-3)


def test_pairs_that_may_be_dependent_are_left_out(rng):
    data, truth = hidden_model(CausalGraph.from_edges([(0, 1)], range(4)), 3000, 1, "uniform", rng=rng)
    assert truth.check(data).misfit < 0.005
    u, v, e = sources(3000, 3, "uniform", rng=rng).T
    table = {"a": u, "b": u**2 + v, "y": u + e}
    assert lingic.direct_lingam(table, knowledge=Knowledge(exogenous=["a", "b"])).check(table).misfit < 0.005
    assert CausalGraph.from_edges([("a", "y")], "aby").check(table).misfit > 0.05


@pytest.mark.parametrize("nodes", ["abcd", "dcba"])
def test_an_undirected_edge_is_not_blamed_for_a_guess(nodes, rng):
    a, b, c, d = sources(3000, 4, "uniform", rng=rng).T
    graph = CausalGraph.from_edges([Edge("a", "b", directed=False), Edge("b", "c", directed=False)], nodes)
    assert graph.check({"a": a, "b": a + b, "c": a + b + c, "d": d}).misfit < 0.005


def test_a_short_panel(rng):
    x, y = sources(600 * 26, 2, "uniform", rng=rng).T.reshape(2, 600, 26) + rng.normal(size=(2, 600, 1))
    for step in range(1, 26):
        x[:, step] += 0.5 * x[:, step - 1]
        y[:, step] += 0.5 * y[:, step - 1] + x[:, step]
    table = {"x": x[:, 20:].ravel(), "y": y[:, 20:].ravel(), "shop": np.arange(600).repeat(6)}
    found = [
        lingic.direct_lingam(table, lags=1, unit="shop", knowledge=Knowledge(forbidden=pairs)).check(table)
        for pairs in ([], [("x", "y"), ("y", "x")])
    ]
    assert found[0].misfit < 0.01 and found[1].misfit > 0.05


def test_a_graph_with_latents_has_none(rng):
    data, _ = latent_model(500, rng=rng)
    check = lingic.gin(data).check(data)
    assert check.misfit is None and check.misfit_by_node == {}


@pytest.mark.parametrize(("bend", "word"), [(0.1, "slight"), (1.0, "gross")])
def test_the_text_says_how_much_and_where(bend, word, rng):
    x, e, z = sources(20_000, 3, "uniform", rng=rng).T
    text = str(PAIR.check({"x": x, "y": x + bend * x**2 + e, "z": z}))
    assert f"The misfit is {word}" in text and ("most at y" in text or "most at x" in text)


@pytest.mark.parametrize(
    ("effect", "expected"),
    [
        (lambda x, e, z: x + 0.15 * x**2 + e, {"curved", "lingic.discover"}),
        (lambda x, e, z: np.tanh(3 * x) + e / 2, {"curved", "lingic.discover"}),
        (lambda x, e, z: x + np.exp(x / 3) * e, {"spread", "lingic.discover"}),
        (lambda x, e, z: x + z + e, {"missing"}),
    ],
)
def test_the_advice_fits_the_cause(effect, expected, rng):
    x, e, z = sources(5000, 3, "uniform", rng=rng).T
    advice = " ".join(PAIR.check({"x": x, "y": effect(x, e, z), "z": z}, alpha=0.001).advice)
    assert {word for word in ["curved", "spread", "missing", "lingic.discover"] if word in advice} == expected

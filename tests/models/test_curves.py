"""Fitted models whose nodes have curves, a changing spread or a scale of their own."""

import pickle

import lingic
import numpy as np
import pandas as pd
import pytest
from lingic import CausalGraph, Edge
from lingic.simulate import curved_model, linear_model, random_dag

pytestmark = pytest.mark.filterwarnings("ignore:these cells lie far")

EQUATIONS = {
    "a curve": lambda x, noise: np.sin(2 * x) + 0.3 * noise,
    "a spread": lambda x, noise: x + np.exp(0.5 * x) * noise,
    "a scale": lambda x, noise: np.exp(0.7 * x + 0.5 * noise),
}
PAIR = CausalGraph.from_edges([("x", "y")])


@pytest.mark.parametrize("equation", EQUATIONS.values(), ids=EQUATIONS)
def test_new_rows_get_their_own_noise_and_keep_it(equation, rng):
    (x, noise), (new_x, new_noise) = rng.normal(size=(2, 2, 4000))
    model = PAIR.fit({"x": x, "y": equation(x, noise)})
    rows = {"x": new_x, "y": equation(new_x, new_noise)}
    assert np.median(np.abs(model.residuals(rows)["y"] - new_noise)) < 0.1
    moved, true = model.intervene(rows, {"x": 0.5})["y"], equation(0.5, new_noise)
    assert np.median(np.abs(moved - true)) < 0.08 * true.std()
    assert np.array_equal(model.intervene(rows, {"x": new_x})["y"], rows["y"])
    assert np.array_equal(pickle.loads(pickle.dumps(model)).intervene(rows, {"x": 0.5})["y"], moved)


def test_a_change_passes_through_curves_groups_and_a_yes_no_node(rng):
    site, (u, v), coin = rng.integers(5, size=8000), rng.normal(size=(2, 8000)), rng.logistic(size=8000)

    def world(x):
        middle = np.abs(x) + site + 0.5 * v
        return {
            "site": np.array(list("abcde"))[site],
            "x": x,
            "m": middle,
            "y": (middle - 3) ** 2 - 2 + coin > 0,
        }

    data = pd.DataFrame(world(u + site / 2))
    knowledge = lingic.Knowledge(tiers=[["x"], ["m"], ["y"]])
    model = lingic.discover(data, given="site", knowledge=knowledge).fit(data)
    moved, true = model.intervene(data, {"x": -1.0}), world(np.full(8000, -1.0))
    assert np.abs(moved["m"] - true["m"]).mean() < 0.15
    assert moved["y"].mean() == pytest.approx(true["y"].mean(), abs=0.03)


def test_a_change_passes_through_a_curve_in_the_past(rng):
    x, noise = rng.normal(size=(2, 3000))
    data = {"x": x, "y": np.roll(x, 1) ** 2 + noise}
    moved = lingic.discover(data, lags=1).fit(data).intervene(data, {"x": 1.0})["y"]
    assert np.median(np.abs(moved - 1 - noise)[1:]) < 0.1


def test_overdispersed_counts_stay_positive(rng):
    x = rng.normal(size=3000)
    data = {"x": x, "y": rng.negative_binomial(3, 3 / (3 + np.exp(3.5 + 0.7 * x)))}
    moved = PAIR.fit(data).intervene(data, {"x": x - 1})["y"]
    assert moved.min() >= 0 and moved.mean() / data["y"].mean() == pytest.approx(np.exp(-0.7), rel=0.1)


def test_fit_marks_curves_and_keeps_confidence(rng):
    x, noise = rng.normal(size=(2, 3000))
    data = {"x": x, "y": x**3 + noise}
    (edge,) = CausalGraph.from_edges([Edge("x", "y", confidence=0.7)]).fit(data).graph.edges
    assert edge.curved and edge.confidence == 0.7 and edge.weight == pytest.approx(3, rel=0.08)


def test_a_curves_residuals_are_those_of_a_dense_regression(rng):
    x, noise = rng.uniform(-2, 2, (2, 1500))
    data = {"x": x, "y": np.sin(2 * x) + x + noise}
    model = PAIR.fit(data)
    design = np.column_stack([*model._equations.shapes(1, [x]), np.ones(1500)])
    expected = data["y"] - design @ np.linalg.lstsq(design, data["y"])[0]
    assert np.allclose(model.residuals(data)["y"], expected / expected.std(ddof=1), atol=1e-5)


def test_a_copied_parent_gets_no_curve(rng):
    a, b, noise = rng.uniform(size=(3, 300))
    graph = CausalGraph.from_edges([("a", "y"), ("copy", "y"), ("b", "y")])
    edges = graph.fit({"a": a, "copy": 2 * a, "b": b, "y": a + b + noise}).graph.edges
    assert not any(edge.curved for edge in edges)


def test_on_lines_the_weights_stay_least_squares():
    data, truth = linear_model(random_dag(8, 3, rng=0), 1000, "exponential", rng=0)
    for edge in truth.fit(data).graph.edges:
        parents = [own.cause for own in truth.edges if own.effect == edge.effect]
        slopes = np.linalg.lstsq(np.c_[data[:, parents], np.ones(1000)], data[:, edge.effect])[0]
        assert not edge.curved and edge.weight == pytest.approx(slopes[parents.index(edge.cause)])


@pytest.mark.parametrize("kind", ["smooth", "monotone"])
def test_check_holds_a_graph_to_what_it_claims(kind):
    verdicts = []
    for seed in range(10):
        data, truth = curved_model(random_dag(5, 2.5, rng=seed), 1000, kind, rng=seed)
        lines = CausalGraph.from_edges([(edge.cause, edge.effect) for edge in truth.edges], truth.nodes)
        lacking = CausalGraph.from_edges(truth.edges[1:], truth.nodes)
        verdicts.append([graph.check(data).ok for graph in (truth, lines, lacking)])
    true, straight, incomplete = np.mean(verdicts, axis=0)
    assert true >= 0.7 and straight <= 0.1 and incomplete <= 0.1


def test_check_sees_a_curve_that_runs_backwards(rng):
    x, noise = rng.normal(size=(2, 1000))
    backwards = CausalGraph.from_edges([Edge("y", "x", curved=True)])
    found = backwards.check({"x": x, "y": np.maximum(2 * x, -x) + 0.3 * noise})
    assert not found.ok and found.dependent == ("x",)


def test_the_ends_of_a_curve_decide_neither_its_slope_nor_what_lies_beyond(rng):
    for _ in range(5):
        x = rng.uniform(-2, 2, 1000)
        data = {"x": x, "y": 2 * np.tanh(2 * x) + 0.5 * rng.normal(size=1000)}
        model = PAIR.fit(data)
        assert model.graph.edges[0].weight == pytest.approx(1, abs=0.15)
        assert model.intervene(data, {"x": 2.3})["y"].mean() == pytest.approx(2, abs=0.5)

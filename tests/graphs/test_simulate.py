"""Data from graphs with confounded pairs or curves."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from lingic import CausalGraph
from lingic.simulate import curved_model, hidden_model, linear_model, mixed_model, random_dag


@pytest.mark.parametrize(
    "simulate", [linear_model, partial(mixed_model, kinds={"a": "binary"}), partial(hidden_model, n_hidden=0)]
)
def test_confounded_pairs_are_simulated(simulate, rng):
    graph = CausalGraph.from_edges([("b", "c", 1.0)], "abcd", confounded=[("a", "b")])
    data, truth = simulate(graph, 5000, weights=(0.9, 1), rng=rng)
    strengths = pd.DataFrame(data, columns=graph.nodes).corr().abs()["a"]
    assert truth.confounded == (("a", "b"),)
    assert np.min(strengths[["b", "c"]]) > 0.25 and strengths["d"] < 0.05


@pytest.mark.parametrize("kind", ["smooth", "half", "monotone", "bent"])
def test_curved_models_are_standardised_and_seeded(kind):
    data, truth = curved_model(random_dag(12, 4, rng=0), 500, kind, rng=1)
    assert np.array_equal(data, curved_model(random_dag(12, 4, rng=0), 500, kind, rng=1)[0])
    assert np.allclose(data.mean(axis=0), 0) and np.allclose(data.std(axis=0), 1)
    assert {edge.curved for edge in truth.edges} == ({True, False} if kind == "half" else {True})


def test_a_curved_model_refuses_an_unknown_kind():
    with pytest.raises(ValueError, match="kind"):
        curved_model(random_dag(3, rng=0), 100, "wavy")

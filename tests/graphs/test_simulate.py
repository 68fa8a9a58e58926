"""Data from graphs with confounded pairs."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from lingic import CausalGraph
from lingic.simulate import hidden_model, linear_model, mixed_model


@pytest.mark.parametrize(
    "simulate", [linear_model, partial(mixed_model, kinds={"a": "binary"}), partial(hidden_model, n_hidden=0)]
)
def test_confounded_pairs_are_simulated(simulate, rng):
    graph = CausalGraph.from_edges([("b", "c", 1.0)], "abcd", confounded=[("a", "b")])
    data, truth = simulate(graph, 5000, weights=(0.9, 1), rng=rng)
    strengths = pd.DataFrame(data, columns=graph.nodes).corr().abs()["a"]
    assert truth.confounded == (("a", "b"),)
    assert np.min(strengths[["b", "c"]]) > 0.25 and strengths["d"] < 0.05

"""What is computed from the weights of curved edges."""

from dataclasses import replace

import numpy as np
import pytest
from lingic import BootstrapResult, CausalGraph, Edge
from lingic.simulate import hidden_model, linear_model
from pytest import approx


def chain(weight=0.5, *, first_curved=False, second_curved=True, confidence=0.95):
    return CausalGraph.from_edges(
        [
            Edge("a", "b", weight=2.0, curved=first_curved, confidence=1.0),
            Edge("b", "c", weight=weight, curved=second_curved, confidence=confidence),
            Edge("c", "d", weight=3.0, settled=False, confidence=0.6),
        ]
    )


def test_an_undirected_edge_has_no_confidence():
    assert Edge("a", "b", directed=False, confidence=0.7).confidence is None
    both_ways = CausalGraph.from_edges([Edge("a", "b", confidence=0.7), Edge("b", "a", confidence=0.3)])
    assert both_ways.edges == (Edge("a", "b", directed=False),)


@pytest.mark.parametrize("slope", [0.5, 0.0])
def test_total_effects_are_nan_only_along_a_curve(slope):
    nan = np.nan
    expected = [[0, 2, nan, nan], [0, 0, nan, nan], [0, 0, 0, 3], [0, 0, 0, 0]]
    assert np.array_equal(chain(slope).total_effects(), expected, equal_nan=True)
    assert chain(slope).adjacency[1, 2] == slope


def test_to_dag_keeps_a_curve_that_it_turns_round():
    edges = [Edge("c", "b", confidence=0.95), Edge("a", "b", directed=False, curved=True)]
    assert CausalGraph.from_edges(edges, "abc").to_dag().edges == (
        Edge("b", "a", settled=False, curved=True),
        edges[0],
    )


@pytest.mark.parametrize("simulate", [linear_model, hidden_model])
def test_the_truth_of_linear_data_has_no_curve_and_no_confidence(simulate):
    _, truth = simulate(chain(), 50, rng=0)
    assert [(edge.curved, edge.confidence) for edge in truth.edges] == [(False, None)] * 3


@pytest.mark.parametrize("unpruned", [None, np.full((3, 2, 4, 4), 9.0)])
def test_a_curve_has_an_interval_for_its_average_slope_and_none_for_its_effects(unpruned):
    graphs = tuple(chain(weight, second_curved=False) for weight in (0.4, 0.5, 0.6))
    result = BootstrapResult(chain(), graphs, "half", unpruned)
    assert [end[1, 2] for end in result.weight_interval()] == approx([0.4, 0.6])
    for end in result.effect_interval():
        assert np.array_equal(end, chain().total_effects(), equal_nan=True)


def test_a_curve_in_one_resample_does_not_spoil_the_interval_of_a_line():
    line = chain(second_curved=False)
    result = BootstrapResult(line, (line, line, chain(0.6)))
    assert [end[0, 2] for end in result.effect_interval()] == approx([1.0, 1.2])


def test_the_consensus_keeps_curves_and_confidence():
    graphs = (chain(0.4, first_curved=True), chain(0.5, second_curved=False), chain(0.9, confidence=0.91))
    assert BootstrapResult(chain(0.7), graphs).consensus().edges == chain(0.5).edges
    first, second, _ = BootstrapResult(replace(chain(), edges=()), graphs).consensus().edges
    assert first == Edge("a", "b", weight=2.0, settled=False)
    assert second == Edge("b", "c", weight=0.5, settled=False, curved=True)

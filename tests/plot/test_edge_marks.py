"""Curves and confidence in the picture of a graph."""

import matplotlib
import numpy as np
import pytest
from lingic import CausalGraph, Edge, plot
from matplotlib.patches import PathPatch, Polygon

matplotlib.use("agg")
GRAPH = CausalGraph.from_edges(
    [
        Edge("a", "b", weight=2.0, standardized_weight=0.3, confidence=1.0),
        Edge("b", "c", weight=0.5, standardized_weight=0.6, curved=True, confidence=0.999),
        Edge("c", "d", settled=False, confidence=0.5),
    ],
    confounded=[("a", "d")],
)


def parts(ax, kind):
    return [patch for patch in ax.patches if isinstance(patch, kind)]


def texts(ax):
    return {text.get_text(): text for text in ax.texts}


def test_confidence_is_printed_under_the_weight_or_alone():
    shown = texts(plot.graph(GRAPH))
    assert {"100%", "50%", "% sure of the direction", "curved, with its average slope"} <= set(shown)
    (x, y), (weight_x, weight_y) = shown["99%"].get_position(), shown["+0.5"].get_position()
    assert x == weight_x and 8 < y - weight_y < 12


def test_without_labels_the_arrowheads_and_the_key_show_confidence():
    ax = plot.graph(GRAPH, weights=False)
    assert {"curved", "direction 50% sure", "direction 100% sure"} <= set(texts(ax))
    assert "99%" not in texts(ax)
    sure, _, toss_up = parts(ax, Polygon)[:3]
    assert sure.get_facecolor() == sure.get_edgecolor()
    assert toss_up.get_facecolor() == (1, 1, 1, 1) and toss_up.get_linewidth() > 0


@pytest.mark.parametrize("weights", [True, False])
@pytest.mark.parametrize("options", [{"weight": 0.0}, {"directed": False}, {"settled": False}])
def test_a_curved_edge_waves_between_the_same_ends(options, weights):
    graphs = (CausalGraph.from_edges([Edge("a", "b", curved=curved, **options)]) for curved in (False, True))
    line, wave = (parts(plot.graph(own, weights=weights), PathPatch)[0].get_path().vertices for own in graphs)
    assert np.ptp(line[:, 0]) == pytest.approx(0) and 2 < np.ptp(wave[:, 0]) < 4
    assert wave[[0, -1]] == pytest.approx(line[[0, -1]])


def test_a_dotted_wave_has_a_pale_line_under_it():
    ax = plot.graph(CausalGraph.from_edges([Edge("a", "b", curved=True, settled=False)]))
    under, dots = parts(ax, PathPatch)[:2]
    assert under.get_alpha() < 0.5 and dots.get_linestyle() == ":" and under.get_path() is dots.get_path()


def test_an_edge_with_no_weight_leaves_the_widths_standardised():
    first, second = parts(plot.graph(GRAPH), PathPatch)[:2]
    assert first.get_linewidth() < second.get_linewidth()


def test_a_long_key_takes_several_rows():
    ax = plot.graph(GRAPH, weights=False)
    assert len({text.get_position()[1] for text in ax.texts if text.get_ha() == "left"}) > 1
    assert np.ptp(ax.get_xlim()) < 400

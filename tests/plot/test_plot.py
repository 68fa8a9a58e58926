import io
import pickle
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import lingic
import matplotlib
import numpy as np
import pandas as pd
import pytest
from lingic import CausalGraph, Edge, plot, simulate
from lingic.plot._canvas import BLUE, RED
from matplotlib import pyplot as plt
from matplotlib.colors import to_hex
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
from matplotlib.transforms import Bbox

matplotlib.use("agg")
NAMES = ["$a^$", "_hidden", "<b>&\"q'", "a\\b\\$", "доход", "収入"]


def parts(ax, kind):
    return [patch for patch in ax.patches if isinstance(patch, kind)]


def texts(ax):
    return {text.get_text(): text for text in ax.texts}


def curve(ax, label):
    return next(line for line in ax.lines if line.get_label() == label).get_data()


def weighted(size, degree, seed=0, name=str):
    dag = simulate.linear_model(simulate.random_dag(size, degree, rng=seed), 10, rng=seed)[1]
    edges = [(name(edge.cause), name(edge.effect), edge.weight) for edge in dag.edges]
    return CausalGraph.from_edges(edges, map(name, dag.nodes))


def test_pair_recovers_the_conditional_moments(rng):
    u, v = rng.uniform(-1, 1, (2, 200_000))
    ax = plot.pair(u + v, u - v + 3 * (u + v))
    x, mean = curve(ax, "mean")
    assert mean == pytest.approx(3 * x, abs=0.05)
    assert curve(ax, "± 1 SD")[1] - mean == pytest.approx((2 - abs(x)) / 3**0.5, abs=0.08)
    assert len(ax.collections[0].get_offsets()) == 4000


def test_pair_shows_the_residuals_and_their_test(rng):
    z, x, y = rng.laplace(size=(3, 200))
    x, y = 50 * (x + z) + 7, y - z
    x[3] = np.nan
    ax = plot.pair(pd.Series(x, name="dose"), list(y), [z, 2 * z], nan_policy="omit")
    assert ax.get_title() == f"LiNGIC p = {lingic.test(x, y, z, nan_policy='omit').pvalue:.2g}, n = 199"
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("dose (residual)", "y (residual)")
    x, z = np.delete(x, 3), np.delete(z, 3)
    residual = x - np.polyval(np.polyfit(z, x, 1), z)
    assert all(np.isclose(residual, dot).any() for dot in ax.collections[0].get_offsets()[:, 0])
    assert not curve(plot.pair(x, 3 * z + 1, z), "mean")[1].any()


def test_an_outlier_does_not_flatten_the_pair(rng):
    x, y = rng.uniform(-1, 1, (2, 100))
    x[0], y[1] = -1e9, 1e9
    ax = plot.pair(x, y)
    assert np.abs([ax.get_xlim(), ax.get_ylim()]).max() < 5
    assert "outliers, at the edge (2)" in ax.get_legend_handles_labels()[1]


def test_pair_on_ties_and_extreme_units(rng):
    x, y = np.arange(1000) < 10, rng.normal(size=1000)
    assert curve(plot.pair(x, y), "mean")[0].tolist() == [0, 1]
    assert curve(plot.pair(np.ones(6), y[:6]), "mean")[1] == pytest.approx([y[:6].mean()])
    plain = curve(plot.pair(y[::-1], y, bins=5), "± 1 SD")[1]
    assert len(plain) == 5
    assert curve(plot.pair(y[::-1], y * 1e200, bins=5), "± 1 SD")[1] == pytest.approx(plain * 1e200)


def test_bad_input_is_refused_before_a_figure_opens():
    x, graph = np.arange(10.0), CausalGraph.from_edges([("a", "b")])
    for call, error, message in [
        (lambda: plot.pair(np.c_[x, x], x), ValueError, "x must be one column"),
        (lambda: plot.pair(x, np.r_[x[1:], np.nan]), ValueError, 'y has 1 missing.*nan_policy="omit"'),
        (lambda: plot.pair(x, x, np.r_[x[1:], np.inf]), ValueError, "given has 1 infinite"),
        (lambda: plot.pair(x, x, bins=0), ValueError, "bins must be"),
        (lambda: plot.pairwise(np.eye(3)), TypeError, "PairwiseResult, as from lingic.pairwise"),
        (lambda: plot.bootstrap(graph), TypeError, "BootstrapResult"),
        (lambda: plot.graph(np.eye(3)), TypeError, "CausalGraph"),
        (lambda: plot.graph(graph, ax="left"), TypeError, "ax must be"),
        (lambda: plot.graph(graph, weights="yes"), ValueError, "weights must be"),
        (lambda: plot.graph(CausalGraph.from_edges([], range(501))), ValueError, "to_dot"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert not plt.get_fignums()


def test_pairwise_cells(rng):
    u, v, w = rng.uniform(-1, 1, (3, 500))
    result = lingic.pairwise({"a": u + v, "b": u - v, "c": w})
    ax = plot.pairwise(result)
    cells = ax.images[0].get_array()
    assert (cells.mask == np.eye(3)).all() and (cells == result.pvalue).all()
    shade = ax.images[0].to_rgba(cells)[..., :3].sum(axis=-1)
    assert shade[0, 1] < shade[0, 2]
    for text in ax.texts:
        assert float(text.get_text()) == pytest.approx(result.pvalue[text.get_position()], rel=0.5)


def test_long_names_fit_a_large_heat_map(rng):
    ax = plot.pairwise(lingic.pairwise({f"{'long name ' * 9}{i}": rng.random(20) for i in range(40)}))
    ax.figure.draw_without_rendering()
    for labels in (ax.get_xticklabels(), ax.get_yticklabels()):
        boxes = [label.get_window_extent() for label in labels]
        assert len({label.get_text() for label in labels}) == 40
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
        assert all(ax.figure.bbox.contains(*box.p0) for box in boxes)


def test_bootstrap_has_causes_in_rows_in_causal_order():
    forward, empty = (CausalGraph.from_edges(edges, "ab") for edges in ([("b", "a")], []))
    ax = plot.bootstrap(lingic.BootstrapResult(replace(forward, order=("b", "a")), (forward,) * 3 + (empty,)))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b", "a"]
    assert ax.images[0].get_array().tolist() == [[None, 0.75], [0, None]]
    assert [box.get_xy() for box in ax.patches] == [(0.5, -0.5)]


def test_bootstrap_of_gin_shows_clusters():
    truth = simulate.latent_model(10, 2, rng=0)[1]
    ax = plot.bootstrap(lingic.BootstrapResult(truth, (truth,)))
    assert (ax.images[0].get_array() == np.kron(np.eye(2), np.ones((3, 3)))).all()
    assert [box.get_width() for box in ax.patches] == [3, 3]


@pytest.mark.parametrize(
    "graph",
    [
        weighted(5, 4),
        weighted(12, 3, name=lambda i: f"{'blood pressure ' * (i % 3)}{i}"),
        weighted(40, 3),
        weighted(40, 3, 1, lambda i: f"{'household_income_' * (i % 3)}{i}"),
        CausalGraph.from_edges([(0, 1, 1), (1, 2, -1), (2, 0, 2), (2, 3, 1)], range(6)),
    ],
)
def test_nothing_overlaps_in_a_graph(graph):
    ax = plot.graph(graph)
    ax.figure.draw_without_rendering()
    nodes = [patch.get_path().get_extents() for patch in parts(ax, FancyBboxPatch)]
    words = [Bbox(np.sort(ax.transData.inverted().transform(t.get_window_extent()), 0)) for t in ax.texts]
    assert all(node.contains(*w.p0) and node.contains(*w.p1) for node, w in zip(nodes, words, strict=False))
    boxes = nodes + words[len(nodes) :]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    steps = np.linspace(0, 1, 20)
    for line in parts(ax, PathPatch):
        # A move is a segment of degree 0, and leaves no ink.
        x, y = np.vstack([part(steps) for part, _ in line.get_path().iter_bezier() if part.degree]).T
        for box in (box.padded(-0.5) for box in boxes):
            assert not ((box.x0 < x) & (x < box.x1) & (box.y0 < y) & (y < box.y1)).any()


def test_arrows_run_down_from_cause_to_effect():
    graph = weighted(15, 3)
    ax = graph.plot()
    boxes = dict(
        zip(graph.nodes, (p.get_path().get_extents() for p in parts(ax, FancyBboxPatch)), strict=True)
    )
    assert ax.yaxis_inverted()
    for edge, line, head in zip(graph.edges, parts(ax, PathPatch), parts(ax, Polygon), strict=True):
        cause, effect = boxes[edge.cause].padded(0.1), boxes[edge.effect].padded(0.1)
        assert cause.y1 < effect.y0
        assert cause.contains(*line.get_path().vertices[0]) and effect.contains(*head.get_xy()[0])
        assert to_hex(line.get_edgecolor()) == (BLUE if edge.weight > 0 else RED)
    widths = [line.get_linewidth() for line in parts(ax, PathPatch)]
    assert (np.argsort(widths) == np.argsort([abs(edge.weight) for edge in graph.edges])).all()


def test_a_shuffled_tree_has_no_crossings(rng):
    edges = [((child - 1) // 2, child) for child in range(1, 15)]
    ax = CausalGraph.from_edges(edges, rng.permutation(15).tolist()).plot()
    lines = [line.get_path() for line in parts(ax, PathPatch)]
    assert not any(a.intersects_path(b, filled=False) for a, b in combinations(lines, 2))


def test_only_one_edge_of_a_cycle_points_up():
    ax = CausalGraph.from_edges([(3, 0), (1, 2), (2, 3), (3, 1)], range(4)).plot()
    assert sum(head.get_xy()[0, 1] < head.get_xy()[1, 1] for head in parts(ax, Polygon)) == 1


def test_undirected_edges_conflicts_and_latents():
    graph = CausalGraph.from_edges([("L", "a"), Edge("a", "b", False), Edge("b", "c", False)])
    ax = replace(graph, conflicts=(("c", "b"),), latents=("L",)).plot()
    assert len(parts(ax, Polygon)) == 1
    assert [line.get_linestyle() for line in parts(ax, PathPatch)[:3]] == ["-", "-", "--"]
    assert [node.get_linestyle() for node in parts(ax, FancyBboxPatch)] == ["--", "-", "-", "-"]
    assert "conflicting directions" in texts(ax)


@pytest.mark.parametrize("size", [0, 1, 40])
def test_a_graph_without_edges(size):
    ax = CausalGraph.from_edges([], range(size)).plot()
    ax.figure.draw_without_rendering()
    assert len(ax.texts) == size and ax.figure.get_size_inches().max() < 6


def test_weights_are_printed_on_small_graphs_or_on_request():
    large = weighted(25, 4)
    assert len(plot.graph(large, weights=True).texts) == 25 + len(large.edges)
    assert all(text.get_text().startswith("weight") for text in plot.graph(large).texts[25:])


def test_a_graph_shrinks_with_its_axes():
    figure, ax = plt.subplots(figsize=(4, 4))
    assert weighted(20, 3).plot(ax) is ax and plt.get_fignums() == [figure.number]
    figure.draw_without_rendering()
    before = ax.texts[0].get_fontsize()
    figure = pickle.loads(pickle.dumps(figure))
    figure.set_size_inches(2, 2)
    figure.draw_without_rendering()
    assert figure.axes[0].texts[0].get_fontsize() == pytest.approx(before / 2)


# A font for Japanese may not be installed.
@pytest.mark.filterwarnings("ignore:Glyph")
def test_names_stay_text(rng):
    frame = pd.DataFrame(rng.random((30, 6)), columns=NAMES)
    graph = replace(CausalGraph.from_edges([NAMES[:2]], NAMES), near_gaussian=tuple(NAMES[:2]))
    drawn = [
        (graph.plot(), NAMES),
        (plot.pairwise(lingic.pairwise(frame)), NAMES),
        (plot.bootstrap(lingic.BootstrapResult(graph, (graph,))), NAMES),
        (plot.pair(frame[NAMES[0]], frame[NAMES[3:4]]), [NAMES[0], NAMES[3]]),
    ]
    for ax, names in drawn:
        file = io.BytesIO()
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            ax.figure.savefig(file, format="svg")
        assert set(names) <= {element.text for element in ElementTree.fromstring(file.getvalue()).iter()}


@pytest.mark.filterwarnings("error")
def test_another_font_fills_in_missing_characters():
    # Not in DejaVu Sans, but in the STIX fonts that come with matplotlib.
    ax = CausalGraph.from_edges([("\N{SCRIPT SMALL G}", "b")]).plot()
    ax.figure.draw_without_rendering()
    assert len(ax.texts[0].get_fontfamily()) == 2


def test_the_notebook_picture_keeps_the_note_and_leaves_no_figure():
    plain = CausalGraph.from_edges([("a", "b", 1.0)])
    doubtful = replace(plain, edges=(replace(plain.edges[0], settled=False),))
    pictures = [plt.imread(io.BytesIO(graph._repr_png_()[0])) for graph in (plain, doubtful)]
    assert not plt.get_fignums()
    assert len(pictures[1]) > len(pictures[0]) and pictures[0].std() > 0
    assert "direction not settled" in texts(doubtful.plot())


def test_notebooks_fall_back_to_text(run_python):
    for nodes in ([], range(101), ["\U0010fffd"]):
        assert CausalGraph.from_edges([], nodes)._repr_png_() is None
    code = """
import sys
sys.modules["matplotlib"] = None
graph = lingic.CausalGraph.from_edges([("a", "b")])
try:
    graph.plot()
except ImportError as error:
    print(graph._repr_png_(), error)
"""
    assert run_python(code).startswith("None lingic.plot needs matplotlib")

"""Results that are square matrices."""

from collections.abc import Callable, Sequence
from math import ceil

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.colors import BoundaryNorm, Normalize
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from lingic._data.text import counted
from lingic._data.typing import Floats, Name
from lingic._discovery.bootstrap_result import BootstrapResult
from lingic._independence.pairwise import PairwiseResult
from lingic.plot._canvas import INK, RED, axes, check_type, literal, one_line, size_of, text_width

PVALUE_STEPS = (0, 1e-12, 1e-6, 0.001, 0.01, 0.05, 1)


def pairwise(result: PairwiseResult, *, ax: Axes | None = None) -> Axes:
    """Draw the p-values of `lingic.pairwise` as a heat map. Darker is stronger evidence of dependence.

    The p-values are not adjusted for multiplicity, and are printed in the cells where they fit.

    Examples
    --------
    >>> import lingic
    >>> data = lingic.simulate.sources(200, 3, rng=0)
    >>> len(lingic.plot.pairwise(lingic.pairwise(data)).texts)
    6
    """
    check_type("result", result, PairwiseResult, "lingic.pairwise")
    norm = BoundaryNorm(PVALUE_STEPS, 256, clip=True)
    ax, bar = _heat_map(ax, result.pvalue, result.columns, "Blues_r", norm, _short_pvalue, result.against)
    bar.set_ticks(PVALUE_STEPS, labels=[f"{step:g}".replace("e-0", "e-") for step in PVALUE_STEPS])
    bar.ax.invert_yaxis()
    bar.set_label("p-value, not adjusted", fontsize=9)
    ax.set_title("Pairwise dependence", fontsize=11)
    return ax


def bootstrap(result: BootstrapResult, *, ax: Axes | None = None) -> Axes:
    """Draw how often the resamples have each edge; for GIN, how often two columns share a cluster.

    Rows are causes and columns are effects, in causal order where the method gives one. An undirected
    edge counts both ways. The cells of the graph from all the rows are outlined.

    Examples
    --------
    >>> import lingic
    >>> data, _ = lingic.simulate.linear_model(lingic.simulate.random_dag(3, rng=0), 200, rng=0)
    >>> lingic.plot.bootstrap(lingic.bootstrap(data, n_resamples=10)).get_title()
    'Edges in 10 resamples'
    """
    check_type("result", result, BootstrapResult, "lingic.bootstrap")
    graph, clustered = result.graph, result._has_clusters
    first = graph.order or [name for cluster in graph.clusters for name in cluster]
    names = list(dict.fromkeys([*first, *result.nodes]))
    order = [result.nodes.index(name) for name in names]
    shares = (result.cluster_probability if clustered else result.edge_probability)[np.ix_(order, order)]
    ax, bar = _heat_map(ax, shares, names, "Blues", Normalize(0, 1), _percent)
    bar.ax.yaxis.set_major_formatter(PercentFormatter(1))
    bar.set_label("share of resamples", fontsize=9)

    if clustered:
        boxes = [(cluster[0], cluster[0], len(cluster)) for cluster in graph.clusters]
    else:
        boxes = [(graph.nodes[a], graph.nodes[b], 1) for a, b in np.argwhere(graph._marks)]
        ax.set_ylabel("cause")
    for row, column, side in boxes:
        if row in names and column in names:
            corner = (names.index(column) - 0.5, names.index(row) - 0.5)
            ax.add_patch(Rectangle(corner, side, side, fill=False, color=RED, zorder=3, clip_on=False))
    note = "outlined: found with all the rows"
    ax.set_xlabel(note if clustered else f"effect\n{note}")
    what = "Shared clusters" if clustered else "Edges"
    ax.set_title(f"{what} in {counted(len(result.graphs), 'resample')}", fontsize=11)
    return ax


def _short_pvalue(pvalue: float) -> str:
    if pvalue < 0.001:
        return "<1e-99" if pvalue < 1e-99 else f"{pvalue:.0e}".replace("e-0", "e-")
    return f"{pvalue:.{3 if pvalue < 0.1 else 2}f}"


def _percent(share: float) -> str:
    return f"{share:.0%}" if share > 0.005 else ""


def _heat_map(
    ax: Axes | None,
    values: Floats,
    names: Sequence[Name],
    colours: str,
    norm: Normalize,
    describe: Callable[[float], str],
    across: Sequence[Name] | None = None,
) -> tuple[Axes, Colorbar]:
    labels, tops = ([one_line(name) for name in group] for group in (names, across or names))
    size, style = max(values.shape), literal(labels + tops)
    longest = max(text_width(label, style, 9) for label in labels + tops)
    side = float(np.clip(size * (38 if size <= 14 else 13), 170, 1100))
    is_new, ax = ax is None, axes(ax, side + longest + 100, side + longest * 0.8 + 65)
    if not is_new:
        # A layout engine will take the labels' room from the axes.
        room = min(size_of(ax))
        side = max(room - longest, room / 2) if ax.figure.figure.get_layout_engine() else room
    cell = side / size

    colormap = colormaps[colours].with_extremes(bad="#d9dce0")
    diagonal = np.eye(*values.shape, dtype=np.bool_) & (across is None)
    shown = np.where(diagonal, np.nan, values)
    image = ax.imshow(shown, colormap, norm, aspect="auto", interpolation="nearest")
    if cell >= 28:
        for row, column in np.argwhere(~diagonal):
            value = values[row, column]
            colour = "white" if sum(colormap(norm(value))[:3]) < 1.7 else INK
            if text := describe(value):
                ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=8, **style)
    if cell >= 6:
        (height, width), pen = values.shape, min(cell / 20, 1.5)
        ax.hlines(np.arange(1, height) - 0.5, -0.5, width - 0.5, color="white", linewidth=pen)
        ax.vlines(np.arange(1, width) - 0.5, -0.5, height - 0.5, color="white", linewidth=pen)

    step = ceil(6 / cell)
    style["fontsize"] = min(9, 0.8 * cell * step)
    slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if cell >= 30 else {"rotation": 90}
    fits = longest * style["fontsize"] / 9 < 0.9 * cell * step
    ax.set_xticks(range(0, len(tops), step), tops[::step], **style, **({} if fits else slanted))
    ax.set_yticks(range(0, len(labels), step), labels[::step], **style)
    ax.tick_params(length=0)
    ax.grid(False)
    ax.spines[:].set_visible(False)
    share = min(1, 220 / side)
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1 + 10 / side, (1 - share) / 2, 10 / side, share)))
    bar.ax.tick_params(labelsize=8, length=0)
    bar.ax.spines[:].set_visible(False)
    return ax, bar

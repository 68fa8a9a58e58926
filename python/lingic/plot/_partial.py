"""A node against each of its parents, with the others held."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, NullFormatter
from numpy.typing import NDArray

from lingic._data.text import counted, listed
from lingic._data.typing import Floats, Indices
from lingic._models.partial import CONFIDENCE_LEVEL, AdditiveFit, Column, Partial
from lingic.plot._canvas import BLUE, FONT, GREY, INK, check_type, literal, one_line, size_of, text_width
from lingic.plot._pair import _moments, _view

MOST_POINTS = 2000
#: A parent with no more values than this gets an interval at each, and no band between them.
FEW_VALUES = 12
#: A node with no more values than this gets no dots, which would be stripes that dwarf its curves.
FEW_OUTCOMES = 10
MOST_TICKS = 30
#: An axis turns logarithmic if three quarters of the values would lie in this share of it.
CROWDED = 0.1
PANEL_WIDTH, PANEL_HEIGHT = 240, 210
FIT_LABEL = f"fit, with {CONFIDENCE_LEVEL:.0%} interval"


def panels(fit: AdditiveFit, ax: Axes | Iterable[Axes] | None) -> NDArray[np.object_]:
    found = _new_axes(len(fit.partials)) if ax is None else _checked_axes(fit, ax)
    shown = _shown_rows(fit.node)
    binned = [_binned_means(partial, fit.residuals) for partial in fit.partials]
    limits = _limits(fit, [means for _, means in binned], has_dots=len(shown) > 0)
    for panel, partial, (centres, means) in zip(found, fit.partials, binned, strict=True):
        panel.spines[["top", "right"]].set_visible(False)
        _name_parent(panel, partial)
        if np.isnan(partial.means).all():
            panel.set_xticks([])
            note = "The other parents, or what is given,\nleave this effect open"
            panel.text(0.5, 0.5, note, transform=panel.transAxes, ha="center", color=GREY, fontsize=9)
        else:
            panel.axhline(fit.node.cells.mean(), color=GREY, linestyle=":", linewidth=1, zorder=1)
            _draw_dots(panel, partial, shown, limits)
            _draw_fit(panel, partial)
            if len(means):
                style: dict[str, Any] = {"markersize": 4, "color": INK, "markerfacecolor": "white"}
                panel.plot(centres, means, "o", label="binned means", zorder=5, **style)
        panel.set_ylim(limits)
        _name_node(panel, fit.node)
    if ax is None:
        _share_labels(found)
    return np.fromiter(found, object)


def _new_axes(count: int) -> list[Axes]:
    from matplotlib import pyplot

    lines = math.ceil(count / max(4, math.isqrt(count)))
    across = math.ceil(count / lines)
    size = (max(PANEL_WIDTH * across + 40, 380) / 72, max(PANEL_HEIGHT * lines + 30, 270) / 72)
    figure = pyplot.figure(figsize=size, layout="constrained")
    return [figure.add_subplot(lines, across, place + 1) for place in range(count)]


def _checked_axes(fit: AdditiveFit, ax: Axes | Iterable[Axes]) -> list[Axes]:
    found = np.array(list(ax) if isinstance(ax, Iterable) else [ax], object).ravel()
    if len(found) != len(fit.partials):
        parents = listed([partial.parent.name for partial in fit.partials], 50)
        raise ValueError(
            f"ax must have one Axes for each parent, and {fit.node.name!r} has "
            f"{counted(len(fit.partials), 'parent')}: {parents}; got {len(found)}"
        )
    for one in found:
        check_type("ax", one, Axes, "matplotlib.pyplot.subplots")
    return list(found)


def _share_labels(found: list[Axes]) -> None:
    """In a figure of our own: one legend, and the node's name once on each line."""
    entries: dict[str, Any] = {}
    for panel in found:
        handles, labels = panel.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
        if (place := panel.get_subplotspec()) and not place.is_first_col():
            panel.set_ylabel("")
            panel.tick_params(labelleft=False)
    if entries:
        style: dict[str, Any] = {"loc": "outside upper center", "frameon": False, "fontsize": 8}
        across = 2 if len(found) == 1 and len(entries) > 3 else len(entries)
        found[0].figure.legend(entries.values(), entries, ncols=across, **style)


def _shown_rows(node: Column) -> Indices:
    rows = len(node.cells)
    count = 0 if len(np.unique(node.cells)) <= FEW_OUTCOMES else min(rows, MOST_POINTS)
    # A random sample, since the rows may be sorted or periodic.
    return np.random.default_rng(0).choice(rows, count, replace=False)


def _is_category(partial: Partial) -> bool:
    """Whether its values have no order, or are a yes and a no."""
    labels = partial.parent.labels
    return len(partial.grid) <= 2 or (labels is not None and not labels.ordered)


def _binned_means(partial: Partial, residuals: Floats) -> tuple[Floats, Floats]:
    """Of the partial residuals. A category has none, as its fit goes through them."""
    if _is_category(partial):
        return np.zeros(0), np.zeros(0)
    count = int(np.clip(len(residuals) ** (1 / 3), FEW_VALUES if len(partial.grid) <= FEW_VALUES else 3, 25))
    centres, misses, _ = _moments(partial.parent.cells, residuals, count)
    # A plain mean would lie off a right curve wherever that bends within a slice.
    return centres, np.interp(centres, partial.grid, partial.means) + misses


def _limits(fit: AdditiveFit, binned: list[Floats], *, has_dots: bool) -> tuple[float, float]:
    """One range for all the panels, so that their effects compare. Far dots and wide bands may leave it."""
    heights = [np.array([fit.node.cells.mean()]), *binned]
    for partial in fit.partials:
        if np.isnan(partial.means).all():
            continue
        margins = partial.margins.clip(max=2 * np.nanmedian(partial.margins))
        heights += [partial.means - margins, partial.means + margins]
        if has_dots:
            low, high = _view(dots := partial.partial_residuals)
            heights.append(dots[(low <= dots) & (dots <= high)])
    low, high = np.nanmin(every := np.concatenate(heights)), np.nanmax(every)
    if not has_dots:
        # Least squares can take a share past 1, where no row is.
        low, high = max(low, fit.node.cells.min()), min(high, fit.node.cells.max())
    room = 0.05 * (high - low or abs(high) or 1)
    return float(low - room), float(high + room)


def _draw_dots(ax: Axes, partial: Partial, shown: Indices, limits: tuple[float, float]) -> None:
    if not len(shown):
        return
    xs, ys = partial.parent.cells[shown], partial.partial_residuals[shown]
    if _has_intervals(partial) and ax.get_xscale() == "linear":
        step = np.diff(partial.grid).min() if len(partial.grid) > 1 else 1
        xs = xs + step * np.random.default_rng(0).uniform(-0.2, 0.2, len(xs))
    inside = ys.clip(*limits)
    is_far = inside != ys
    size, alpha = np.interp(len(xs), [100, 2000], [14, 6]), np.interp(len(xs), [100, 2000], [0.55, 0.25])
    style: dict[str, Any] = {"s": size, "alpha": alpha, "linewidths": 0}
    ax.scatter(xs[~is_far], ys[~is_far], color=GREY, label="partial residuals", **style)
    if is_far.any():
        style = {"s": 12, "marker": "x", "linewidths": 0.7, "clip_on": False}
        ax.scatter(xs[is_far], inside[is_far], color=GREY, label="beyond the edge", **style)


def _has_intervals(partial: Partial) -> bool:
    return len(partial.grid) <= FEW_VALUES or _is_category(partial)


def _draw_fit(ax: Axes, partial: Partial) -> None:
    grid, means, margins = partial.grid, partial.means, partial.margins
    style: dict[str, Any] = {"color": BLUE, "linewidth": 1.8, "zorder": 4}
    if _has_intervals(partial):
        line = "none" if _is_category(partial) else "-"
        # A dash leaves a short interval in view, where a dot would cover it.
        dash: dict[str, Any] = {"marker": "_", "markersize": min(120 / len(grid), 14), "markeredgewidth": 1.8}
        ax.plot(grid, means, linestyle=line, label=FIT_LABEL, **dash, **style)
        ax.vlines(grid, means - margins, means + margins, **style)
    else:
        ax.plot(grid, means, label=FIT_LABEL, **style)
        ax.fill_between(grid, means - margins, means + margins, color=BLUE, alpha=0.25, linewidth=0, zorder=3)


def _name_parent(ax: Axes, partial: Partial) -> None:
    parent, grid, name = partial.parent, partial.grid, one_line(partial.parent.name, 36)
    if parent.labels is not None or _is_category(partial):
        texts = _tick_labels(ax.xaxis, parent, grid)
        room = (grid[-1] - grid[0]) / (len(grid) - 1) / 2 if len(grid) > 1 else abs(grid[0]) or 1
        ax.set_xlim(grid[0] - room, grid[-1] + room)
        style = literal(texts)
        if (max(text_width(text, style) for text in texts) + FONT / 2) * len(texts) > size_of(ax)[0]:
            is_dense = len(texts) > FEW_VALUES
            for label in ax.get_xticklabels():
                label.set(ha="right", rotation_mode="anchor", fontsize=7 if is_dense else 8)
                label.set(rotation=90 if is_dense else 40, va="center" if is_dense else "top")
    elif _is_crowded(values := np.unique(parent.cells)):
        _use_logarithms(ax, values)
        name += " (log scale)"
    else:
        ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=not (grid % 1).any()))
    ax.set_xlabel(name, **literal([name]))


def _is_crowded(values: Floats) -> bool:
    """Whether these distinct, rising values huddle around zero, beside a long tail."""
    return len(values) > FEW_VALUES and bool(np.quantile(np.abs(values), 0.75) < CROWDED * np.ptp(values))


def _use_logarithms(ax: Axes, values: Floats) -> None:
    if values[0] > 0:
        ax.set_xscale("log")
    else:
        # It is linear around zero. With both signs that takes in the bulk, which would else be torn in two.
        small = np.quantile(np.abs(values[values != 0]), 0.1 if values[0] == 0 else 0.75)
        ax.set_xscale("symlog", linthresh=10 ** np.ceil(np.log10(small)))
    ax.locator_params("x", numticks=7)
    ax.xaxis.set_minor_formatter(NullFormatter())


def _name_node(ax: Axes, node: Column) -> None:
    name, labels = one_line(node.name, 32), node.labels
    if labels is not None and len(labels.values) == 2:
        name = f"share with {name} = {one_line(labels.values[1], 20)}"
    elif labels is not None:
        # The range takes in the labels on either side, or a small effect might have none in view.
        (low, high), last = ax.get_ylim(), len(labels.values) - 1
        codes = np.arange(max(math.floor(low), 0), min(math.ceil(high), last) + 1, dtype=np.float64)
        _tick_labels(ax.yaxis, node, codes)
    ax.set_ylabel(name, **literal([name]))


def _tick_labels(axis: Axis, column: Column, values: Floats) -> list[str]:
    values, labels = values[:: math.ceil(len(values) / MOST_TICKS)], column.labels
    texts = [
        f"{value:.12g}" if labels is None else one_line(labels.values[int(value)], 20) for value in values
    ]
    axis.set_ticks(values, texts, **literal(texts))
    return texts

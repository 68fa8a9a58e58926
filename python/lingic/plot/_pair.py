"""Two variables, with the mean and spread of one given the other."""

import numpy as np
from matplotlib.axes import Axes

from lingic import _core
from lingic._data.arguments import Variable, run_test
from lingic._data.options import check_count
from lingic._data.text import stated
from lingic._data.typing import Data, Floats, NanPolicy
from lingic._independence.kernel import Lingic
from lingic.plot._canvas import BLUE, GREY, RED, axes, literal, one_line

MOST_POINTS = 4000


def pair(
    x: Data,
    y: Data,
    given: Data = None,
    *,
    ax: Axes | None = None,
    bins: int | None = None,
    nan_policy: NanPolicy = "raise",
) -> Axes:
    """Plot y against x, with the mean and standard deviation of y given x, and LiNGIC's p-value.

    Under independence both are flat, and follow the dotted lines. The test also looks at x given y;
    swap the arguments to see that side.

    At most 4,000 rows are drawn as dots, but the curves and the test use all. A far outlier is moved
    to the edge of the view, for the dots and the curves; the test clips it.

    Parameters
    ----------
    x, y : array-like
        One column each. A named series labels its axis.
    given : array-like, optional
        One column or several. The plot then shows the residuals of x and y on it.
    ax : matplotlib.axes.Axes, optional
    bins : int, optional
        How many slices of x the curves are estimated in. By default it grows with the rows, up to 40.
    nan_policy : {"raise", "omit"}

    Examples
    --------
    >>> import lingic, numpy as np
    >>> u, v = np.random.default_rng(0).uniform(-1, 1, (2, 500))
    >>> lingic.plot.pair(u + v, u - v, given=u * v).get_xlabel()
    'x (residual)'
    """
    count = None if bins is None else check_count("bins", bins, highest=1000)
    labels = [_name(x, "x"), _name(y, "y")]
    (points, pvalue, conditional), rows = run_test(_prepare, x, y, given, nan_policy, single="xy")
    inside = np.array([np.clip(column, *_view(column)) for column in points])
    far = np.flatnonzero((inside != points).any(axis=0))
    xs, ys = inside
    centres, means, spreads = _moments(xs, ys, count or min(round(0.9 * rows ** (1 / 3)), 40))
    _, (mean,), (spread,) = _moments(np.zeros(rows), ys, 1)

    ax = axes(ax, 390, 320)
    # A random sample, since the rows may be sorted or periodic.
    generator = np.random.default_rng(0)
    shown = np.setdiff1d(generator.choice(rows, min(rows, MOST_POINTS), replace=False), far)
    size, alpha = np.interp(len(shown), [100, 2000], [16, 6]), np.interp(len(shown), [100, 2000], [0.6, 0.25])
    ax.scatter(xs[shown], ys[shown], s=float(size), alpha=float(alpha), color=GREY, linewidths=0)
    ax.plot(centres, means, color=RED, linewidth=2, marker="o", markersize=3, label="mean", zorder=4)
    ax.fill_between(centres, means - spreads, means + spreads, color=BLUE, alpha=0.12, linewidth=0)
    ax.plot(centres, means + spreads, color=BLUE, linewidth=1.6, label="± 1 SD", zorder=3)
    ax.plot(centres, means - spreads, color=BLUE, linewidth=1.6, zorder=3)
    for level, label in [(mean - spread, None), (mean, "if independent"), (mean + spread, None)]:
        ax.axhline(level, color=GREY, linestyle=":", linewidth=1.1, label=label)
    if len(far):
        edge = generator.permutation(far)[:50]
        label = f"outliers, at the edge ({len(far):,})"
        ax.scatter(xs[edge], ys[edge], s=16, marker="x", color=GREY, linewidths=0.8, label=label)

    # Room above the data keeps the legend off them.
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + 0.13 * (high - low))
    ax.legend(loc="upper center", ncols=2 if len(far) else 3, frameon=False, fontsize=8, borderaxespad=0)
    for axis, name in zip([ax.xaxis, ax.yaxis], labels, strict=True):
        axis.set_label_text(f"{name} (residual)" if conditional else name, **literal([name]))
    ax.set_title(f"LiNGIC p {stated(pvalue)}, n = {rows:,}", fontsize=11)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _name(value: Data, default: str) -> str:
    names = getattr(value, "column_names", getattr(value, "columns", [getattr(value, "name", None)]))
    name = next(iter(names), None)
    return default if name is None or str(name) == "" else one_line(name)


def _prepare(x: Variable, y: Variable, given: Variable, categories: list[int]) -> tuple[Floats, float, bool]:
    """The points in the data's units, the p-value, and whether the points are residuals."""
    test = Lingic().with_robust(True)
    pvalue = float(test.concluded(test.core().run(True, x, y, given, categories))[1])
    if not given:
        return np.array(x + y), pvalue, False
    return np.array(_core.residuals(x, y, given, categories)), pvalue, True


def _view(values: Floats) -> tuple[float, float]:
    """Fences well beyond the middle 96% of the values."""
    tail = max(len(values) // 50, 1)
    low, high = np.partition(values, [tail, -1 - tail])[[tail, -1 - tail]]
    margin = 0.75 * (high - low) or np.inf
    return low - margin, high + margin


def _moments(x: Floats, y: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """The mean of x, and the mean and standard deviation of y, in about `count` slices of x."""
    edges = np.unique(x)
    if len(edges) > count:
        levels = np.linspace(0, 1, count + 1)[1:-1]
        if len(x) >= 100 * count:
            # There are rows to spare for thinner slices, which follow the curves into the tails.
            levels = np.sin(levels * np.pi / 2) ** 2
        edges, repeats = np.unique(np.quantile(x, levels, method="higher"), return_counts=True)
        # A value that fills a slice gets one to itself.
        edges = np.union1d(edges, np.nextafter(edges[repeats > 1], np.inf))
    _, slices, sizes = np.unique(edges.searchsorted(x, "right"), return_inverse=True, return_counts=True)
    means = np.bincount(slices, y) / sizes
    # Squares would overflow in extreme units.
    unit = np.ptp(y) or 1.0
    squares = np.bincount(slices, ((y - means[slices]) / unit) ** 2)
    keep = sizes > 1
    centres = np.bincount(slices, x) / sizes
    return centres[keep], means[keep], unit * np.sqrt(squares[keep] / (sizes[keep] - 1))

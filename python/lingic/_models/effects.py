"""One causal effect, by regression on an adjustment set."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from lingic._data.bad_cell_messages import described
from lingic._data.feedback import warn
from lingic._data.labels import is_category
from lingic._data.lags import Lag, column_of, earlier_rows, shifted
from lingic._data.options import check_count, check_number
from lingic._data.outliers import WIDE_GAP, FarCells
from lingic._data.sample import Sample
from lingic._data.series import units_of
from lingic._data.table import Table
from lingic._data.text import joined, listed, stated
from lingic._data.typing import Floats, Name
from lingic._graphs import adjustment
from lingic._graphs.algorithms import reachable
from lingic._graphs.graph import CausalGraph
from lingic._graphs.knowledge import Knowledge
from lingic._independence.pvalues import SMALLEST
from lingic._independence.results import Interval
from lingic._models.instruments import fit_slopes
from lingic._models.linear import linearize
from lingic._models.panel import correct_panel_bias

#: Past a gap this wide lie only fill values, such as 1e30.
ABSURD_GAP = 1e6
#: Codes for a missing value, such as -99, 999.9 and 9998.
NINES = re.compile(r"-?9[9.]*[78]?")


@dataclass(frozen=True, repr=False)
class Effect:
    """The change in `effect` for one unit more of `cause`, or from one of its levels to another.

    Attributes
    ----------
    value, stderr, pvalue : float
        Under the graph's best guess. The standard error allows for unequal spread. If the effect is not
        identified, `pvalue` is the largest over the readings.
    adjusted_for, instruments : tuple
        The columns in the regression, and those that stood in for a confounded cause.
    identified : bool
        False where undirected, unsettled or confounded pairs leave the effect open.
    open_pairs : tuple
        Those pairs.
    readings : tuple
        The value and standard error under each way of directing them.
    n, n_lost : int
        The rows in the regression, and the table's other rows, which lack a cell that it needs. Both are
        0 if the graph alone gives the answer.
    """

    cause: Name
    effect: Name
    value: float
    stderr: float
    pvalue: float
    adjusted_for: tuple[Name, ...]
    identified: bool
    open_pairs: tuple[tuple[Name, Name], ...]
    readings: tuple[tuple[float, float], ...]
    instruments: tuple[Name, ...] = ()
    n: int = 0
    n_lost: int = 0

    def confidence_interval(self, confidence_level: float = 0.95) -> Interval[float]:
        """It spans all the readings, and is unbounded if a hidden cause leaves one of them open."""
        score = float(ndtri((1 + check_number("confidence_level", confidence_level, 0, 1)) / 2))
        return Interval(
            min(value - score * error for value, error in self.readings),
            max(value + score * error for value, error in self.readings),
        )

    def __repr__(self) -> str:
        low, high = self.confidence_interval()
        lines = [
            f"Effect of {self.cause} on {self.effect}: {self.value:+.3g}, 95% interval {low:+.3g} to "
            f"{high:+.3g}, p {stated(self.pvalue)}"
        ]
        unlisted = len(self.adjusted_for) - 12
        notes = {
            "Adjusted for": joined(self.adjusted_for[:12])
            + (f" and {unlisted} more" if unlisted > 0 else ""),
            "Instruments": joined(self.instruments),
            "Not identified, as the graph leaves open": joined(f"{a} -- {b}" for a, b in self.open_pairs),
        }
        if self.n_lost:
            notes["Rows used"] = f"{self.n:,}, with {self.n_lost:,} lost to missing or far-out cells"
        elif self.n:
            notes["Rows used"] = f"{self.n:,}"
        return "\n".join(lines + [f"{title}: {note}" for title, note in notes.items() if note])


def estimate(
    graph: CausalGraph, sample: Sample, cause: Name, effect: Name, levels: Sequence[Name] | None, lag: int
) -> Effect:
    """An effect is a mean, so its outcome loses only blatant cells. Other columns' bad cells cost no rows."""
    if not sample.bad_cells:
        return _estimate(graph, sample, cause, effect, levels, lag)

    def without(cells: Sequence[FarCells]) -> Effect:
        own = correct_panel_bias(sample.without_only(cells)).select_named(sample.names)
        return _estimate(graph, own, cause, effect, levels, lag)

    kept = [cells for cells in sample.bad_cells if cells.column == effect and not _is_blatant(cells)]
    aside = [cells for cells in sample.bad_cells if cells not in kept]
    found = without(aside)
    used = set(map(column_of, (cause, effect, *found.adjusted_for, *found.instruments)))
    subject = f"the effect of {cause!r} on {effect!r} is {found.value:+.3g}"
    if lost := [cells for cells in aside if cells.column in used]:
        other = without([]).value
        if abs(other - found.value) > found.stderr:
            warn(
                f"{subject} without some far-out cells, and {other:+.3g} with them: {described(lost)}. "
                f"Pass robust=False to keep them"
            )
    if kept:
        other = without(sample.bad_cells).value
        if abs(other - found.value) > found.stderr:
            warn(
                f"{subject} with some far-out cells, and {other:+.3g} without them: {described(kept)}. "
                f"They may be true outcomes, so the effect keeps them. If they are errors, replace them "
                f'with NaN and pass nan_policy="omit"'
            )
    return found


def _is_blatant(cells: FarCells) -> bool:
    """Whether they cannot pass for rare true values, such as claims, which a mean must keep."""
    if cells.gap > (WIDE_GAP if len(cells.rows) == 1 else ABSURD_GAP):
        return True
    return cells.code is not None and bool(NINES.fullmatch(f"{cells.code:.7g}"))


def _estimate(
    graph: CausalGraph, sample: Sample, cause: Name, effect: Name, levels: Sequence[Name] | None, lag: int
) -> Effect:
    if unknown := [name for name in (cause, effect) if name not in sample.names]:
        raise ValueError(
            f"{listed(unknown)} is no observed node of the graph; it has {listed(sample.names, 50)}"
        )
    if check_count("lag", lag, 0) and not graph.lags:
        raise ValueError("lag needs a graph that was found with lags=")
    if isinstance(effect, Lag) or (cause == effect and not lag):
        raise ValueError(
            "the effect must be a present value, and another node than the cause unless lag is given"
        )
    if sample.table.categories[sample.names.index(effect)]:
        raise ValueError(
            f"{effect!r} is an unordered category, so an effect on it is no single number. Make a yes/no "
            f"column of one label"
        )
    if isinstance(cause, Lag):
        lag, cause = lag + cause.steps, cause.name
    regression = _Regression(graph, sample, cause, effect, _contrast(sample, cause, levels), lag)
    arrows, confounded, doubtful, precedes, x, y = _structure(graph, cause, effect, lag)
    open_edges = adjustment.doubtful_at(arrows, doubtful, confounded, x, y)
    unsafe = reachable(arrows | doubtful, [x])
    # Without a path, a found graph does not say which of the two a weak effect would come from.
    is_unordered = graph.n is not None and not (unsafe[y] or precedes[x, y] or precedes[y, x])

    def under(own: np.ndarray) -> tuple[tuple[float, float], adjustment.Recipe | None]:
        if precedes[y, x] or reachable(own, [y])[x]:
            return (0.0, 0.0), adjustment.Recipe([], [])
        recipe = adjustment.recipe(own, confounded, x, y, unsafe)
        return (0.0, np.inf) if recipe is None else regression.run(recipe), recipe

    (value, stderr), recipe = under(arrows)
    found, rows = [(value, stderr)], regression.rows
    if len(open_edges) > adjustment.MOST_DOUBTFUL:
        found.append((0.0, np.inf))
    elif open_edges:
        found += [under(own)[0] for own in adjustment.readings(arrows, open_edges)]
    if not open_edges and stderr == 0 and not precedes[y, x] and not reachable(arrows & ~doubtful, [y])[x]:
        # Only guesses further away make the effect an ancestor of the cause.
        open_edges, is_unordered = [(x, y)], False
        found.append(under(arrows & ~(doubtful & reachable(arrows, [y])[:, None]))[0])
    if is_unordered and stderr > 0:
        open_edges.append((x, y))
        found.append((0.0, 0.0))
    if recipe is None or stderr == np.inf:
        open_edges += [(x, other) for other in confounded[x].nonzero()[0].tolist()] or [(x, y)]
    names = [*graph.nodes, effect]
    pvalue = max(
        2 * float(ndtr(-abs(own / error))) + SMALLEST if error else float(own == 0) for own, error in found
    )
    adjusted, instruments = (tuple(names[node] for node in own) for own in recipe or ([], []))
    pairs = tuple(dict.fromkeys((names[a], names[b]) for a, b in open_edges))
    value = np.nan if stderr == np.inf else value
    return Effect(
        cause,
        effect,
        value,
        stderr,
        pvalue,
        adjusted + graph._reading.conditions if 0 < stderr < np.inf else adjusted,
        not pairs,
        pairs,
        tuple(dict.fromkeys(found)),
        instruments,
        rows,
        sample.series.rows - rows if rows else 0,
    )


def _structure(
    graph: CausalGraph, cause: Name, effect: Name, lag: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int, int]:
    """The arrows, and the confounded, doubtful and ordered pairs; and the two nodes.

    There is one more node, for a later value. Everything now and before may cause it.
    """
    doubtful = graph._pair_marks((edge.cause, edge.effect) for edge in graph.edges if not edge.settled)
    _, forbidden, precedes, _ = (graph.knowledge or Knowledge())._constraints(graph.nodes)
    matrices = (
        graph.to_dag()._marks,
        graph._pair_marks(graph.confounded),
        doubtful,
        precedes | (forbidden.T & ~forbidden & np.atleast_1d(forbidden.all(axis=0))[:, None]),
    )
    arrows, confounded, doubtful, precedes = (np.pad(matrix, (0, 1)) for matrix in matrices)
    arrows[:-1, -1] = precedes[:-1, -1] = lag > 0
    return (
        arrows,
        confounded,
        doubtful,
        precedes,
        graph.nodes.index(cause),
        len(graph.nodes) if lag else graph.nodes.index(effect),
    )


def _contrast(sample: Sample, cause: Name, levels: Sequence[Name] | None) -> Floats:
    """The change in each of the cause's columns."""
    labels = sample.reading.labels.get(column_of(cause))
    if levels is None and not is_category(labels):
        return np.ones(1)
    known = "numbers" if labels is None else f"of {listed(labels.values)}"
    if (
        levels is None
        or isinstance(levels, str)
        or len(levels) != 2
        or not all(
            isinstance(level, int | float | np.number) if labels is None else level in labels.values
            for level in levels
        )
    ):
        raise ValueError(f"{cause!r} needs levels=(start, end), with two {known}; got {levels!r}")
    start, end = np.array(
        [level if labels is None else labels.values.index(level) for level in levels], np.float64
    )
    if labels is None or not is_category(labels):
        return np.array([end - start])
    codes = np.arange(1, len(labels.values))
    return np.asarray((codes == end) * 1.0 - (codes == start))


class _Regression:
    def __init__(
        self, graph: CausalGraph, sample: Sample, cause: Name, effect: Name, contrast: Floats, lag: int
    ) -> None:
        self.graph, self.sample, self.contrast = graph, sample, contrast
        #: Those of the latest estimate.
        self.rows = 0
        self.cause, self.outcome = sample.names.index(cause), sample.table.columns[sample.names.index(effect)]
        if lag:
            series = sample.series
            later = earlier_rows(units_of(series, graph.unit), -lag)[sample.origin]
            self.outcome = shifted(series.columns[series.names.index(effect)], later)

    def run(self, recipe: adjustment.Recipe) -> tuple[float, float]:
        """The value and its standard error, on the rows that have all that the recipe needs."""
        sample, nodes = self.sample, [self.graph.nodes[node] for own in recipe for node in own]
        if not set(nodes) <= set(sample.names):
            return 0.0, np.inf
        table = sample.table.select(
            [
                self.cause,
                self.cause,
                *map(sample.names.index, nodes),
                *range(sample.size, len(sample.table.names)),
            ]
        )
        table = Table(
            table.names,
            [self.outcome, *table.columns[1:]],
            {place: own for place, own in table.labels.items() if place},
        )
        if len(rows := table.whole_rows()) < table.rows:
            table = table.take(rows)
        if table.rows < len(nodes) + 6:
            return 0.0, np.inf
        linear, middle = linearize(table, 2 + len(nodes)), 2 + len(recipe.adjusted)
        own, adjusted = linear.columns[1], linear.expand(list(range(2, middle)))
        regressors, instruments = own + adjusted, None
        if recipe.instruments:
            instruments = np.eye(len(linear.values))[linear.expand(list(range(2, 2 + len(nodes))))]
        fit = fit_slopes(linear.correlations, [0], regressors, instruments)
        y, xs, spreads = linear.values[0], linear.values[regressors], linear.spreads[own]
        stand_ins, moments = xs, linear.correlations[np.ix_(regressors, regressors)]
        if fit.stand_ins is not None:
            stand_ins, moments = (
                fit.stand_ins @ linear.values,
                fit.stand_ins @ linear.correlations[:, regressors],
            )
        contrast, inverse = np.pad(self.contrast * linear.scales[own], (0, len(adjusted))), fit.covariance
        degrees = table.rows - len(xs) - linear.rank - 1
        if (
            degrees < 1
            or not spreads[self.contrast != 0].all()
            or not np.allclose(moments @ inverse @ contrast, contrast, atol=1e-6 * np.abs(contrast).max())
        ):
            return 0.0, np.inf
        slopes = fit.values[:, 0]
        # Each row's share of the estimate's error, with its leverage made up for.
        pulls, residual = contrast @ inverse @ stand_ins / (table.rows - 1), y - slopes @ xs
        leverage = (np.einsum("ij,ij->j", inverse @ stand_ins, stand_ins) + linear.rank + 1) / table.rows
        variance = ((pulls * residual) ** 2 / (1 - leverage).clip(0.05) ** 1.5).sum()
        self.rows = table.rows
        return float(contrast @ slopes * linear.spreads[0]), float(variance**0.5 * linear.spreads[0])

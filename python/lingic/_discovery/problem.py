"""What every discovery method does to its data first."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from lingic import _core
from lingic._data import doubts
from lingic._data.bad_cell_messages import warn_far_cells
from lingic._data.feedback import warn
from lingic._data.lags import Lag, column_of
from lingic._data.options import check_count
from lingic._data.reading import Reading
from lingic._data.sample import Sample, names_of, read_sample
from lingic._data.text import listed
from lingic._data.typing import Data, Floats, Name
from lingic._discovery.rare_labels import pool_rare_labels
from lingic._graphs.graph import CausalGraph, Edge
from lingic._graphs.knowledge import Constraints, Knowledge
from lingic._models.linear import THIN_SHARE, Linear
from lingic._models.panel import correct_panel_bias
from lingic._models.regression import invert, negligible

type Lags = int | Literal["auto"]
MOST_AUTO_LAGS = 8
MOST_LABELS = 200


class Degenerate(ValueError):
    """Columns that are constant or collinear where they must not be. Other rows might do."""


@dataclass(frozen=True)
class Problem:
    #: All the nodes, in the user's order.
    nodes: tuple[Name, ...]
    constants: tuple[Name, ...]
    #: The nodes that vary, in an order that their values decide. Every tie is broken by it, so the
    #: user's order of columns cannot change a result.
    linear: Linear
    knowledge: Knowledge | None
    constraints: Constraints
    #: The columns of `linear`, each as near to those before it as can be.
    chain: list[int]

    @property
    def sample(self) -> Sample:
        return self.linear.sample

    def named(self, indices: Iterable[int]) -> tuple[Name, ...]:
        """The names of some of `sample`'s nodes, in the user's order."""
        names = {self.sample.names[index] for index in indices}
        return tuple(name for name in self.nodes if name in names)

    def pairs(self, pairs: Iterable[tuple[int, int]]) -> tuple[tuple[Name, ...], ...]:
        return tuple(
            sorted({self.named(pair) for pair in pairs}, key=lambda pair: list(map(self.nodes.index, pair)))
        )

    def graph(self, edges: Iterable[Edge], **details: Any) -> CausalGraph:
        found = CausalGraph.from_edges(edges, self.nodes + details.get("latents", ()))
        return replace(found, knowledge=self.knowledge, _reading=self.sample.reading, **details)


def prepare(
    data: Data | Sample,
    nan_policy: str,
    robust: bool,
    given: Any,
    knowledge: Knowledge | None = None,
    lags: Lags = 0,
    unit: Name | None = None,
    *,
    whole_rows: bool = False,
    pool_labels: bool = False,
) -> Problem:
    """A `Sample` is a resample from the bootstrap. It has been read and warned of, and is taken as it is."""
    if knowledge is not None and not isinstance(knowledge, Knowledge):
        raise TypeError(f"knowledge must be a lingic.Knowledge; got a {type(knowledge).__name__}")
    whole = data if isinstance(data, Sample) else _read(data, nan_policy, robust, given, lags, unit)
    if whole_rows and (kept := whole.complete()) is not whole:
        if kept.table.rows < 0.8 * whole.series.rows:
            warn(f"only whole rows are used, which are {kept.table.rows:,} of {whole.series.rows:,}")
        whole = kept
    known = knowledge or Knowledge()
    if unknown := [name for name in known._names if name not in whole.names]:
        raise ValueError(f"knowledge names {listed(unknown)}, but the nodes are {listed(whole.names, 50)}")
    if large := [
        whole.names[place]
        for place, own in whole.table.labels.items()
        if place < whole.size and not own.ordered and len(own.values) > MOST_LABELS
    ]:
        raise ValueError(
            f"a node may have up to {MOST_LABELS} labels, unlike {listed(large)}. Pass it in given="
        )
    linear = _varying(pool_rare_labels(whole) if pool_labels else whole)
    sample = linear.sample
    constants = (
        tuple(name for name in whole.names if name not in sample.names) if sample.size < whole.size else ()
    )
    if stranded := [edge for edge in known.required if set(edge) & set(constants)]:
        raise Degenerate(f"a constant column cannot have the required edges {listed(stranded)}")
    chain = _chain(linear, whole.names)
    if constants:
        how = "constant" + " once given and unit are allowed for" * bool(sample.reading.conditions)
        warn(f"these columns are {how}, and stay isolated: {listed(constants)}")
    if not isinstance(data, Sample):
        _warn_of_doubts(linear)
    return Problem(whole.names, constants, linear, knowledge, known._constraints(sample.names), chain)


def _read(data: Data, nan_policy: str, robust: bool, given: Any, lags: Lags, unit: Name | None) -> Sample:
    if unit is not None and names_of("unit", [unit]) != (unit,):
        raise TypeError("unit must name one column of data")
    reading = Reading(given=names_of("given", given), unit=unit, robust=robust, nan_policy=nan_policy)
    if isinstance(lags, str) and lags == "auto":
        lags = _choose_lags(data, reading)
    reading = replace(reading, lags=check_count('lags, unless it is "auto",', lags, 0, 1000))
    sample = read_sample(data, reading)
    warn_far_cells(sample.bad_cells, sample.dominant_cells)
    return correct_panel_bias(sample)


def _varying(whole: Sample) -> Linear:
    """The nodes that vary, in their intrinsic order."""
    keys = np.array([own.shape for own in whole.profiles])
    keys[whole.table.categories[: whole.size]] = 2
    keys += [3 * name.steps if isinstance(name, Lag) else 0 for name in whole.names]
    varying = np.flatnonzero([own.spread > 0 for own in whole.profiles])
    if (np.diff(np.sort(keys[varying])) < 1e-9).any():
        # The correlations tell apart columns with the same values, such as ranks.
        plain = ~whole.table.categories[: whole.size]
        keys += plain * (Linear.of(whole).correlations[: whole.size, : whole.size][:, plain] ** 2).sum(axis=1)
    rising = varying[np.argsort(keys[varying])]
    # Keys that differ by rounding alone mean that the values cannot tell the columns apart. The names do.
    runs = (np.diff(keys[rising], prepend=-1) > 1e-9).cumsum()
    sample = whole.select(
        rising[np.lexsort((np.array([str(whole.names[index]) for index in rising]), runs))].tolist()
    )
    linear = Linear.of(sample)
    left = [node for node, own in enumerate(linear.columns) if linear.spreads[own].any()]
    return linear if len(left) == sample.size else Linear.of(sample.select(left))


def _chain(linear: Linear, users_order: tuple[Name, ...]) -> list[int]:
    """Refuses collinear columns on the way."""
    size = len(linear.correlations)
    if size == 0:
        return []
    strengths, degrees = np.abs(linear.correlations), linear.sample.table.rows - linear.rank
    np.fill_diagonal(strengths, 0)
    tolerance = negligible(size, linear.roundings.max())
    most = size if degrees > size else degrees // 2
    # Of the closest pair, the earlier one: rounding must not decide.
    first = int(np.argmax(strengths.max(axis=1) > strengths.max() - 1e-9))
    chain, left = zip(*_core.least_variance_order(linear.correlations, first, most), strict=True)
    # With no more rows than columns, all are collinear. Only copies are refused then.
    if (degrees > size and min(left) < 2 * tolerance) or strengths.max() > 1 - tolerance:
        _refuse_collinear(linear, users_order, 2 * tolerance, degrees > size)
    return list(chain)


def _refuse_collinear(linear: Linear, users_order: tuple[Name, ...], tolerance: float, is_tall: bool) -> None:
    """Refuses a node that others determine in full. Two categories may share a label."""
    sample = linear.sample
    nodes = [sample.names.index(name) for name in users_order if name in sample.names]
    # The widest go first, since a category can determine a narrower node that does not determine it.
    nodes.sort(key=lambda node: -len(linear.columns[node]))
    find = _determined if is_tall else _copies
    sources = find(linear.correlations, linear.expand(nodes), tolerance)
    redundant = [node for node in nodes if all(column in sources for column in linear.columns[node])]
    if not redundant:
        return
    involved = {redundant[0]}
    for column in linear.columns[redundant[0]]:
        earlier = sources[column]
        slopes = np.linalg.solve(
            linear.correlations[np.ix_(earlier, earlier)], linear.correlations[earlier, column]
        )
        needed = set(np.compress(np.abs(slopes) > 10 * tolerance**0.5, earlier).tolist())
        involved |= {node for node in nodes if needed.intersection(linear.columns[node])}
    raise Degenerate(
        f"the columns {listed(sample.names[node] for node in nodes if node in involved)} are collinear: "
        f"one is a linear function of the others, to about six digits. Drop "
        f"{listed(dict.fromkeys(column_of(sample.names[node]) for node in redundant), 200)}, which the "
        f"other columns determine"
    )


def _determined(correlations: Floats, columns: list[int], tolerance: float) -> dict[int, list[int]]:
    """The columns that those before them determine, each with the earlier ones that are not determined."""
    # A Cholesky factor stays accurate among nearly collinear lags, where an updated inverse does not.
    factor, kept, found = np.zeros((len(columns), len(correlations))), list[int](), {}
    for column in columns:
        done = factor[: len(kept)]
        left = correlations[column] - done[:, column] @ done
        if left[column] > tolerance:
            factor[len(kept)] = left / left[column] ** 0.5
            kept.append(column)
        else:
            found[column] = kept.copy()
    return found


def _copies(correlations: Floats, columns: list[int], tolerance: float) -> dict[int, list[int]]:
    """The columns that copy one before them, each with that one."""
    found = {}
    for place, column in enumerate(columns):
        originals = np.flatnonzero(np.abs(correlations[column, columns[:place]]) > 1 - tolerance)
        if len(originals):
            found[column] = [columns[originals[0]]]
    return found


def _warn_of_doubts(linear: Linear) -> None:
    sample = linear.sample
    for name, profile in zip(sample.names, sample.profiles, strict=True):
        if profile.code is not None and sample.reading.robust and not isinstance(name, Lag):
            doubts.warn_code(f"column {name!r}", profile.code)
    if _core.repeated_share(sample.table.columns):
        doubts.warn_repeated()
    suspects = [node for node, own in enumerate(sample.profiles) if own.serial != 0]
    if len(suspects) > 1 and not sample.reading.lags:
        columns = [linear.values[node] for node in suspects]
        if found := _core.serial_columns(columns, sample.table.columns, each_alone=False):
            doubts.warn_serial(
                f"the columns {listed((sample.names[suspects[place]] for place in found), 4)} are",
                doubts.SERIAL_REMEDY,
            )


def _well_filled(sample: Sample) -> Sample:
    """Without nearly empty columns, whose chance correlations would pass for long lags."""
    if not sample.table.has_gaps:
        return sample
    rows = {
        name: np.isfinite(column).sum()
        for name, column in zip(sample.series.names, sample.series.columns, strict=True)
    }
    counts = np.array([rows[column_of(name)] for name in sample.names])
    return sample.select(np.flatnonzero(counts >= THIN_SHARE * counts.max()).tolist())


def _choose_lags(data: Data, reading: Reading) -> int:
    """The longest lag at which the past adds something, by its strongest slope or by all together."""
    first = _well_filled(correct_panel_bias(read_sample(data, replace(reading, lags=1))))
    first_linear = Linear.of(first)
    width = len(first_linear.correlations) // 2
    length = (
        first.table.rows // len(first.reading.labels[reading.unit].values)
        if reading.unit is not None
        else first.table.rows
    )
    most = int(np.clip(min(first_linear.rows / (5 * width), length / 3), 1, MOST_AUTO_LAGS))
    sample = correct_panel_bias(read_sample(data, replace(reading, lags=most)))
    sample = sample.select([node for node, name in enumerate(sample.names) if column_of(name) in first.names])
    linear, size = Linear.of(sample), sample.size // (most + 1)
    columns = [linear.expand(list(range(step * size, (step + 1) * size))) for step in range(most + 1)]
    rows = linear.rows_for(np.arange(sample.size)[None])[0]
    for lags in range(most, 1, -1):
        # The present and the lag in question, given the lags between.
        members = [column for own in (columns[0], columns[lags], *columns[1:lags]) for column in own]
        ends: Floats = invert(invert(linear.correlations[np.ix_(members, members)])[: 2 * width, : 2 * width])
        now, cross, then = ends[:width, :width], ends[width:, :width], invert(ends[width:, width:])
        slopes, degrees = then @ cross, rows - len(members)
        noise = invert(now - cross.T @ slopes)
        # In each series' own shock, a direct effect is one slope and not a chain of them.
        scores = [
            slopes**2 / np.outer(then.diagonal(), (now - cross.T @ slopes).diagonal()).clip(1e-300),
            (slopes @ noise) ** 2 / np.outer(then.diagonal(), noise.diagonal()).clip(1e-300),
        ]
        together = (degrees * np.trace(noise @ cross.T @ slopes) - width**2) / (2**0.5 * width)
        if degrees * np.max(scores) > 2 * np.log(200 * most * width**2) or together > 4 + 8 / width:
            return lags
    return 1

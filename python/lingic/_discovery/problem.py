"""What every discovery method does to its data first."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from lingic import _core
from lingic._data import doubts
from lingic._data.bad_cell_messages import warn_far_cells
from lingic._data.feedback import warn
from lingic._data.lags import Lag
from lingic._data.options import check_count, names_of
from lingic._data.reading import Reading
from lingic._data.sample import Sample, read_sample
from lingic._data.text import listed
from lingic._data.typing import Data, Name
from lingic._discovery.collinear import Degenerate, check_collinear
from lingic._discovery.lag_choice import choose_lags
from lingic._discovery.rare_labels import pool_rare_labels
from lingic._graphs.graph import CausalGraph, Edge
from lingic._graphs.knowledge import Constraints, Knowledge
from lingic._models.linear import Linear
from lingic._models.panel import correct_panel_bias

type Lags = int | Literal["auto"]
MOST_LABELS = 200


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
    check_collinear(linear, whole.names)
    if constants:
        how = "constant once given and unit are allowed for" if sample.reading.conditions else "constant"
        warn(f"these columns are {how}, and stay isolated: {listed(constants)}")
    if not isinstance(data, Sample):
        _warn_of_doubts(linear)
    return Problem(whole.names, constants, linear, knowledge, known._constraints(sample.names))


def _read(data: Data, nan_policy: str, robust: bool, given: Any, lags: Lags, unit: Name | None) -> Sample:
    if unit is not None and names_of("unit", [unit]) != (unit,):
        raise TypeError("unit must name one column of data")
    reading = Reading(given=names_of("given", given), unit=unit, robust=robust, nan_policy=nan_policy)
    if isinstance(lags, str) and lags == "auto":
        lags = choose_lags(data, reading)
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
    plain = ~whole.table.categories[: whole.size]
    if (np.diff(np.sort(keys[varying[plain[varying]]])) < 1e-9).any():
        # The correlations tell apart columns with the same values, such as ranks.
        correlations = Linear.of(whole).correlations[: whole.size, : whole.size]
        keys[plain] += (correlations[np.ix_(plain, plain)] ** 2).sum(axis=1)
    rising = varying[np.argsort(keys[varying])]
    # Keys that differ by rounding alone mean that the values cannot tell the columns apart. The names do.
    runs = (np.diff(keys[rising], prepend=-1) > 1e-9).cumsum()
    sample = whole.select(
        rising[np.lexsort((np.array([str(whole.names[index]) for index in rising]), runs))].tolist()
    )
    linear = Linear.of(sample)
    left = [node for node, own in enumerate(linear.columns) if linear.spreads[own].any()]
    return linear if len(left) == sample.size else Linear.of(sample.select(left))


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

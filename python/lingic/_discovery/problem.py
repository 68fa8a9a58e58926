"""What every discovery method does to its data first."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lingic._data.feedback import warn
from lingic._data.regression import negligible
from lingic._data.table import Table, read_table
from lingic._data.text import listed
from lingic._data.typing import Data, Indices, Name
from lingic._graphs.graph import CausalGraph, Edge
from lingic._graphs.knowledge import Constraints, Knowledge

NO_KNOWLEDGE = Knowledge()


class Degenerate(ValueError):
    """Columns that are constant or collinear where they must not be. Other rows might do."""


@dataclass(frozen=True)
class Problem:
    #: All the columns, in the user's order.
    nodes: tuple[Name, ...]
    constants: tuple[Name, ...]
    #: The columns that vary, in an order that their values decide. Every tie is broken by it, so the
    #: user's order of columns cannot change a result.
    table: Table
    constraints: Constraints

    def named(self, indices: Iterable[int]) -> tuple[Name, ...]:
        """The names of some of `table`'s columns, in the user's order."""
        return tuple(sorted((self.table.names[index] for index in indices), key=self.nodes.index))

    def graph(self, edges: Iterable[Edge], **details: Any) -> CausalGraph:
        return replace(CausalGraph.from_edges(edges, self.nodes + details.get("latents", ())), **details)


def prepare(
    data: Data, nan_policy: str, knowledge: Knowledge | None = None, *, wide: bool = False
) -> Problem:
    """`wide` allows no more rows than columns."""
    if knowledge is not None and not isinstance(knowledge, Knowledge):
        raise TypeError(f"knowledge must be a lingic.Knowledge; got a {type(knowledge).__name__}")
    knowledge, whole = knowledge or NO_KNOWLEDGE, read_table(data, nan_policy)
    if unknown := [name for name in knowledge._names if name not in whole.names]:
        raise ValueError(f"knowledge names {listed(unknown)}, but the columns are {listed(whole.names, 50)}")
    constants = tuple(name for name, spread in zip(whole.names, whole.spreads, strict=True) if spread == 0)
    if stranded := [edge for edge in knowledge.required if set(edge) & set(constants)]:
        raise Degenerate(f"a constant column cannot have the required edges {listed(stranded)}")
    varying = len(whole.names) - len(constants)
    if whole.rows <= varying and not wide:
        raise ValueError(
            f"more rows than columns are needed, with one row per observation; got {whole.rows} rows and "
            f"{varying} columns"
        )
    table = whole.select(_intrinsic_order(whole), in_place=True)
    if collinear := _collinear(table):
        raise Degenerate(
            f"the columns {listed(name for name in whole.names if name in collinear)} are collinear: one is "
            "a linear function of the others, to about six digits. Drop one of each such group"
        )
    if constants:
        warn(f"these columns are constant, and stay isolated: {listed(constants)}")
    return Problem(whole.names, constants, table, knowledge._constraints(table.names))


def _intrinsic_order(table: Table) -> Indices:
    varying = np.flatnonzero(table.spreads)
    # The correlations tell apart columns with the same values, such as ranks.
    keys = np.array([np.abs(row).sum() for row in table.standardized]) / table.rows
    keys += (table.correlations**2).sum(axis=1)
    rising = varying[np.argsort(keys[varying])]
    # Keys that differ by rounding alone mean that the values cannot tell the columns apart. The names do.
    runs = (np.diff(keys[rising], prepend=0) > 1e-9).cumsum()
    return rising[np.lexsort(([str(table.names[index]) for index in rising], runs))]


def _collinear(table: Table) -> set[Name]:
    size = len(table.names)
    tolerance = negligible(size, table.roundings.max(initial=0))
    if table.rows <= size:
        involved = (1 - np.abs(table.correlations) < tolerance).sum(axis=1) > 1
    elif size > 0 and np.linalg.eigvalsh(table.correlations)[0] < tolerance:
        values, vectors = np.linalg.eigh(table.correlations)
        involved = np.linalg.norm(vectors[:, values < 2 * tolerance], axis=1) > 10 * tolerance**0.5
    else:
        return set()
    return {table.names[index] for index in np.flatnonzero(involved)}

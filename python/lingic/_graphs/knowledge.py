"""What is known about edges before discovery."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lingic._data.lags import Lag
from lingic._data.text import listed
from lingic._data.typing import Mask, Name
from lingic._graphs.algorithms import arrows_of, descendants, find_cycle


class Constraints(NamedTuple):
    """Knowledge as matrices indexed [cause, effect]."""

    required: Mask
    forbidden: Mask
    #: Where the cause must come first in a causal order.
    precedes: Mask
    #: Per node, whether it can have no cause: a past value, or an exogenous one.
    is_root: Mask

    def fixes(self, cause: int, effect: int) -> bool:
        """Whether an edge between the two can only run this way."""
        return bool(self.precedes[cause, effect] or self.forbidden[effect, cause])


@dataclass(frozen=True, init=False)
class Knowledge:
    """Edges that must or must not be in the graph, by column name.

    Parameters
    ----------
    required, forbidden : iterable of (cause, effect)
        Forbid both orders to rule out any edge between two columns.
    tiers : iterable of iterables of names
        A later tier cannot cause an earlier one. Edges within a tier are allowed, and unlisted
        columns are free.
    exogenous : iterable of names
        Nodes that nothing in the table causes.

    Examples
    --------
    >>> import lingic
    >>> lingic.Knowledge(required=[("dose", "age")], tiers=[["age"], ["dose", "pain"]])
    Traceback (most recent call last):
    ValueError: the required edges and the tiers contradict each other: 'age' before 'dose' before 'age'
    """

    required: tuple[tuple[Name, ...], ...]
    forbidden: tuple[tuple[Name, ...], ...]
    tiers: tuple[tuple[Name, ...], ...]
    exogenous: tuple[Name, ...]

    def __init__(
        self,
        required: Iterable[Sequence[Name]] = (),
        forbidden: Iterable[Sequence[Name]] = (),
        tiers: Iterable[Iterable[Name]] = (),
        exogenous: Iterable[Name] = (),
    ) -> None:
        object.__setattr__(self, "required", _groups("required", required, size=2))
        object.__setattr__(self, "forbidden", _groups("forbidden", forbidden, size=2))
        object.__setattr__(self, "tiers", _groups("tiers", tiers))
        object.__setattr__(
            self, "exogenous", (exogenous,) if isinstance(exogenous, str) else tuple(exogenous)
        )
        if caused := [
            edge for edge in self.required if edge[1] in self.exogenous or isinstance(edge[1], Lag)
        ]:
            raise ValueError(
                f"nothing causes an exogenous node or a past value, so {listed(caused)} cannot be required"
            )
        if both := [edge for edge in self.required if edge in set(self.forbidden)]:
            raise ValueError(f"these edges are both required and forbidden: {listed(both)}")
        in_tiers = [name for tier in self.tiers for name in dict.fromkeys(tier)]
        if repeated := dict.fromkeys(name for name in in_tiers if in_tiers.count(name) > 1):
            raise ValueError(f"these names are in more than one tier: {listed(repeated)}")
        names = self._names
        required_edges, _, earlier = self._matrices(names)
        for arrows, fault in [
            (required_edges, "the required edges form a cycle"),
            (required_edges | earlier, "the required edges and the tiers contradict each other"),
        ]:
            if cycle := find_cycle(arrows_of(arrows)):
                raise ValueError(
                    f"{fault}: {' before '.join(repr(names[cause]) for cause, _ in [*cycle, cycle[0]])}"
                )

    @property
    def _names(self) -> list[Name]:
        return list(
            dict.fromkeys(
                name
                for group in (*self.required, *self.forbidden, *self.tiers, self.exogenous)
                for name in group
            )
        )

    def _matrices(self, names: Sequence[Name]) -> tuple[Mask, Mask, Mask]:
        """Among `names`: the required edges, the forbidden ones, and who is in an earlier tier."""
        position = {name: index for index, name in enumerate(names)}
        required, forbidden = np.zeros((2, len(names), len(names)), dtype=np.bool_)
        for matrix, edges in [(required, self.required), (forbidden, self.forbidden)]:
            for cause, effect in edges:
                if cause in position and effect in position:
                    matrix[position[cause], position[effect]] = True
        tier_of = {name: level for level, tier in enumerate(self.tiers) for name in tier}
        levels = np.array([tier_of.get(name, np.nan) for name in names])
        return required, forbidden, levels[:, None] < levels

    def _constraints(self, names: Sequence[Name]) -> Constraints:
        required, forbidden, earlier = self._matrices(names)
        is_root = np.array([isinstance(name, Lag) or name in self.exogenous for name in names], np.bool_)
        precedes = descendants(required | earlier)
        # A root of a later tier can come first only if it causes nothing that leads to an earlier one. So
        # it keeps its place in the order, and merely gets no parents.
        comes_first = is_root & ~precedes.any(axis=0)
        return Constraints(
            required,
            forbidden | earlier.T | is_root,
            precedes | (comes_first[:, None] & ~comes_first),
            comes_first,
        )


def _groups(argument: str, groups: Iterable[Any], size: int | None = None) -> tuple[tuple[Name, ...], ...]:
    parsed = []
    for group in groups:
        names = None if isinstance(group, str) or not isinstance(group, Iterable) else tuple(group)
        if names is None or len(names) != (size or len(names)):
            shape = "(cause, effect) pairs" if size else "lists of names"
            raise ValueError(f"{argument} must be a list of {shape}; it holds {group!r}")
        parsed.append(names)
    return tuple(parsed)

"""How much dependence a graph leaves between its nodes' noises."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from lingic._data.typing import Floats, Mask

#: The model holds if the total is within this many standard deviations of chance, and no pair fails at this
#: level, shared among the pairs.
CHANCE, PAIR_LEVEL = 3.0, 1e-3


@dataclass(frozen=True)
class Misfit:
    """Per pair of nodes, as in `rust/mechanism/misfit.rs`. A pair with no degrees of freedom is untested."""

    statistics: Floats
    degrees: Floats
    rows: Floats

    def without(self, pairs: Mask) -> Misfit:
        """Leaves out the pairs that the model allows to be dependent."""
        return Misfit(self.statistics * ~pairs, self.degrees * ~pairs, self.rows)

    def without_pairs_among(self, nodes: Mask) -> Misfit:
        """Nodes that have no causes by decree may be dependent."""
        return self.without(nodes[:, None] & nodes)

    @cached_property
    def by_node(self) -> Floats:
        """Each node's sum of squared correlations with the others, beyond what chance could give."""
        excess, variances = self._per_row
        return _beyond_chance(excess.sum(axis=1), variances.sum(axis=1))

    @cached_property
    def overall(self) -> float:
        """The same sum over all pairs, per edge that it would take to join the nodes that were tested."""
        excess, variances = self._per_row
        tested = int(self.degrees.any(axis=1).sum())
        return float(_beyond_chance(excess.sum() / 2, variances.sum() / 2) / max(tested - 1, 1))

    @cached_property
    def _per_row(self) -> tuple[Floats, Floats]:
        """Each pair's squared correlations, less their mean under independence; and their variance."""
        rows = np.maximum(self.rows, 1)
        return (self.statistics - self.degrees) / rows, 2 * self.degrees / rows**2

    def pvalue(self, a: int, b: int) -> float:
        """That two noises are independent. A further degree of freedom errs towards caution."""
        return float(chdtrc(self.degrees[a, b] + 1, self.statistics[a, b]))

    @cached_property
    def holds(self) -> bool:
        pairs = np.count_nonzero(self.degrees) // 2
        if not pairs:
            return True
        excess = self.statistics - self.degrees
        worst = divmod(int(excess.argmax()), len(excess))
        # The sums have each pair twice.
        is_chance = excess.sum() / 2 < CHANCE * np.sqrt(self.degrees.sum())
        return bool(is_chance and self.pvalue(*worst) * pairs > PAIR_LEVEL)


def _beyond_chance(excess: Floats | float, variance: Floats | float) -> Floats:
    return np.asarray(np.maximum(excess - 2 * np.sqrt(variance), 0))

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

    @cached_property
    def by_node(self) -> Floats:
        """Each node's sum of squared correlations with the others, beyond what chance could give."""
        per_row = 1 / np.maximum(self.rows, 1)
        excess = ((self.statistics - self.degrees) * per_row).sum(axis=1)
        return np.asarray(np.maximum(excess - 2 * np.sqrt((2 * self.degrees * per_row**2).sum(axis=1)), 0))

    @cached_property
    def holds(self) -> bool:
        is_tested = np.triu(self.degrees > 0)
        statistics, degrees = self.statistics[is_tested], self.degrees[is_tested]
        if not len(degrees):
            return True
        worst = (statistics - degrees).argmax()
        return bool(
            (statistics - degrees).sum() < CHANCE * np.sqrt(2 * degrees.sum())
            and chdtrc(degrees[worst] + 1, statistics[worst]) * len(degrees) > PAIR_LEVEL
        )

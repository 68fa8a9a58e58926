"""Far cells, as the core finds them."""

from dataclasses import dataclass

from lingic import _core
from lingic._data.typing import Floats, Indices, Name

#: A gap this wide divides far cells into groups, so that a typo is judged apart from a rare treatment.
WIDE_GAP = _core.WIDE_GAP


@dataclass(frozen=True, eq=False)
class FarCells:
    """Cells of one column that lie together beyond a gap."""

    column: Name
    rows: Indices
    values: Floats
    #: Their least distance from the column's median, over that of the next value inward.
    gap: float
    #: The value that most of them have, if there is one.
    code: float | None

"""Type aliases."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
#: An array, list, series or table. Frames from three libraries share no static type.
Data: TypeAlias = Any
Name: TypeAlias = Hashable
NanPolicy: TypeAlias = Literal["raise", "omit"]
Seed: TypeAlias = (
    int | Sequence[int] | np.random.SeedSequence | np.random.BitGenerator | np.random.Generator | None
)

"""Type aliases."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Indices = NDArray[np.int64]
type Mask = NDArray[np.bool_]
#: An array, list, series or table. Frames from three libraries share no static type.
type Data = Any
type Name = Hashable
type NanPolicy = Literal["raise", "omit"]
type Seed = int | Sequence[int] | np.random.SeedSequence | np.random.BitGenerator | np.random.Generator | None

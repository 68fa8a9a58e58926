"""What `discover` learnt from tables with known answers. `benchmarks/fit_discover.py` prints these values."""

from typing import NamedTuple


class Constants(NamedTuple):
    #: What each of the prior's cues adds to the log odds of coming later.
    cues: tuple[float, ...]
    #: The same for an arrow's being right, for each of the terms in `confidence.py`.
    terms: tuple[float, ...]


FITTED = Constants(cues=(1.65, 0.74, 0.2, 0.28), terms=(1.13, 0.83, 1.13))

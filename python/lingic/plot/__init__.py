"""Pictures of tests and graphs. Each function takes ``ax=`` and returns the matplotlib Axes."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError('lingic.plot needs matplotlib: pip install "lingic[plot]"') from error

from lingic.plot._graph import graph
from lingic.plot._heat_maps import bootstrap, pairwise
from lingic.plot._pair import pair

__all__ = ["bootstrap", "graph", "pair", "pairwise"]

"""The number of threads."""

from lingic import _core
from lingic._data.options import check_count


def set_num_threads(n: int) -> None:
    """Set how many threads a call may use, for the whole process. Results do not depend on it."""
    _core.set_threads(check_count("n", n, highest=1024))


def get_num_threads() -> int:
    """How many threads a call may use.

    That is the last `set_num_threads`, else ``RAYON_NUM_THREADS``, else ``OMP_NUM_THREADS``, else
    the number of processors.
    """
    return _core.threads()

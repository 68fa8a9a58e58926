"""A stand-in for the lingam package's HSIC test, and a way to make RCD and ParceLiNGAM use it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from threading import Lock
from typing import Any, Literal

from lingic._data.options import check_choice
from lingic._data.typing import Data
from lingic._independence.registry import TESTS

__all__ = ["hsic_test_gamma", "patch"]

_TESTS = ("lingic", "hsic")
#: lingam has no hook: each module holds its own reference to the test. Those of RESIT and CAM-UV are
#: left out, as their models are nonlinear and LiNGIC is complete for linear ones only.
_MODULES = ("lingam.rcd", "lingam.multi_group_rcd", "lingam.bottom_up_parce_lingam")
#: lingam's own test, then those of the open blocks. Blocks in threads may end in any order.
_stack: list[Any] = []
_lock = Lock()


def hsic_test_gamma(
    X: Data, Y: Data, bw_method: str = "mdbs", *, test: Literal["lingic", "hsic"] = "lingic"
) -> tuple[float, float]:
    """Test independence, with the arguments and the results of ``lingam.hsic.hsic_test_gamma``.

    Parameters
    ----------
    X, Y : array-like
        One column each, or several.
    bw_method : {"mdbs", "scott", "silverman"}
        Has no effect: the bandwidth is lingic's default.
    test : {"lingic", "hsic"}
        `lingic.test`, or `lingic.hsic`, which a nonlinear model needs.

    Returns
    -------
    statistic : float
        The test's statistic times the rows, as lingam scales its own. It does not depend on the
        units, so it can rank candidates, but it cannot be compared with lingam's values.
    pvalue : float

    Examples
    --------
    >>> import lingic
    >>> x, y = lingic.simulate.mixtures(1000, 2, "exponential", rng=0)
    >>> statistic, pvalue = lingic.integrations.lingam.hsic_test_gamma(x, y)
    >>> pvalue < 0.001
    True
    """
    check_choice("bw_method", bw_method, ("mdbs", "scott", "silverman"))
    check_choice("test", test, _TESTS)
    result = TESTS[test].function(X, Y)
    return result.n * result.statistic, result.pvalue


@contextmanager
def patch(*, test: Literal["lingic", "hsic"] = "lingic") -> Iterator[None]:
    """Make lingam's RCD, MultiGroupRCD and BottomUpParceLiNGAM use `hsic_test_gamma` within a block.

    The change holds for every thread of this process, and is undone when the last block ends.
    A worker process needs a block of its own. lingam's other models keep their test, as does the
    regression that ``MLHSICR=True`` selects.

    Parameters
    ----------
    test : {"lingic", "hsic"}
        As for `hsic_test_gamma`.

    Examples
    --------
    >>> import lingam, lingic
    >>> chain = lingic.CausalGraph.from_edges([(0, 1), (1, 2)])
    >>> data, _ = lingic.simulate.linear_model(chain, 2000, "uniform", rng=0)
    >>> with lingic.integrations.lingam.patch():
    ...     model = lingam.RCD().fit(data)
    >>> model.ancestors_list_
    [set(), {0}, {0, 1}]
    """
    check_choice("test", test, _TESTS)
    modules, own = [vars(import_module(name)) for name in _MODULES], partial(hsic_test_gamma, test=test)

    def install() -> None:
        for names in modules:
            names["hsic_test_gamma"] = _stack[-1]

    with _lock:
        _stack[:] = [*(_stack[:] if len(_stack) > 1 else [modules[0]["hsic_test_gamma"]]), own]
        install()
    try:
        yield
    finally:
        with _lock:
            _stack.remove(own)
            install()

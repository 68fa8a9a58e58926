"""A stand-in for the lingam package's HSIC test, and a way to make RCD and ParceLiNGAM use it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from typing import Literal

import lingic
from lingic._options import check_choice
from lingic._typing import Data

__all__ = ["hsic_test_gamma", "patch"]

_TESTS = {"lingic": lingic.test, "hsic": lingic.hsic}
#: lingam has no hook: each module holds its own reference to the test. Those of RESIT and CAM-UV are
#: left out, as their models are nonlinear and LiNGIC is complete for linear ones only.
_MODULES = ("lingam.rcd", "lingam.multi_group_rcd", "lingam.bottom_up_parce_lingam")


def hsic_test_gamma(
    X: Data, Y: Data, bw_method: str = "mdbs", *, test: Literal["lingic", "hsic"] = "lingic"
) -> tuple[float, float]:
    """Test independence, with the arguments and the results of ``lingam.hsic.hsic_test_gamma``.

    Parameters
    ----------
    X, Y : array-like
        One column each, which takes linear time; or several, on up to 50,000 rows.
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
    result = _TESTS[test](X, Y)
    return result.n * result.statistic, result.pvalue


@contextmanager
def patch(*, test: Literal["lingic", "hsic"] = "lingic") -> Iterator[None]:
    """Make lingam's RCD, MultiGroupRCD and BottomUpParceLiNGAM use `hsic_test_gamma` within a block.

    The change holds for every thread of this process, and is undone when the block ends or raises.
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
    with ExitStack() as undo:
        for module in map(import_module, _MODULES):
            names = vars(module)
            undo.callback(names.update, hsic_test_gamma=names["hsic_test_gamma"])
            names["hsic_test_gamma"] = partial(hsic_test_gamma, test=test)
        yield

"""Independence tests and causal discovery for linear non-Gaussian data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lingic import _core, simulate
from lingic._data.lags import Lag
from lingic._data.threads import get_num_threads, set_num_threads
from lingic._discovery.bootstrap import bootstrap
from lingic._discovery.bootstrap_result import BootstrapResult
from lingic._discovery.discover.method import discover
from lingic._discovery.gin.method import gin
from lingic._discovery.lingam.method import direct_lingam
from lingic._discovery.pc.method import pc
from lingic._graphs.compare import Comparison, compare
from lingic._graphs.graph import CausalGraph, Edge
from lingic._graphs.knowledge import Knowledge
from lingic._independence.combined import combined_test
from lingic._independence.dependence import dependence
from lingic._independence.fisher import fisher_z
from lingic._independence.kernel import hsic, test
from lingic._independence.nonlinear import nonlinear_test
from lingic._independence.pairwise import PairwiseResult, pairwise
from lingic._independence.residual import residual_test
from lingic._independence.results import Dependence, IndependenceResult
from lingic._independence.scit import scit
from lingic._models.check_result import GraphCheck
from lingic._models.effects import Effect
from lingic._models.model import LinearModel
from lingic._storage.files import load

if TYPE_CHECKING:
    from lingic import integrations as integrations
    from lingic import plot as plot

__version__ = _core.VERSION

__all__ = [
    "BootstrapResult",
    "CausalGraph",
    "Comparison",
    "Dependence",
    "Edge",
    "Effect",
    "GraphCheck",
    "IndependenceResult",
    "Knowledge",
    "Lag",
    "LinearModel",
    "PairwiseResult",
    "bootstrap",
    "combined_test",
    "compare",
    "dependence",
    "direct_lingam",
    "discover",
    "fisher_z",
    "get_num_threads",
    "gin",
    "hsic",
    "load",
    "nonlinear_test",
    "pairwise",
    "pc",
    "residual_test",
    "scit",
    "set_num_threads",
    "simulate",
    "test",
]


def __getattr__(name: str) -> Any:
    # These import optional packages, so they load on first use.
    if name in ("integrations", "plot"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

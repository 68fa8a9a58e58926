"""The tests of lingic inside other libraries: `causal_learn`, `dowhy`, `lingam` and `pgmpy`."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lingic.integrations import causal_learn, dowhy, lingam, pgmpy

__all__ = ["causal_learn", "dowhy", "lingam", "pgmpy"]


def __getattr__(name: str) -> ModuleType:
    # Each adapter loads on first use, so that only its own library has to be installed.
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

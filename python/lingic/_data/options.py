"""Checks on keyword options."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from lingic._data.text import listed
from lingic._data.typing import Name, Seed

MAX_RESAMPLES = 10_000_000
# Past these, the bins outgrow memory or the kernel is constant to rounding.
BANDWIDTHS = (1e-4, 1e3)


def check_choice(name: str, value: object, allowed: Collection[str], also: str = "") -> None:
    if not (isinstance(value, str) and value in allowed):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}{also}; got {value!r}")


def check_flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise ValueError(f"{name} must be True or False; got {value!r}")
    return bool(value)


def check_count(name: str, value: object, lowest: int = 1, highest: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        allowed = f"of at least {lowest}" if highest == math.inf else f"from {lowest} to {highest:,}"
        raise ValueError(f"{name} must be a whole number {allowed}; got {value!r}")
    return int(value)


def check_number(name: str, value: object, low: float, high: float, *, closed: bool = False) -> float:
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (low <= number <= high if closed else low < number < high):
        allowed = f"from {low:g} to {high:g}" if closed else f"above {low:g} and below {high:g}"
        raise ValueError(f"{name} must be a number {allowed}; got {value!r}")
    return number


def is_missing(item: object) -> bool:
    return (
        item is None or type(item).__name__ in ("NAType", "NaTType", "MaskedConstant") or bool(item != item)
    )


def check_names(names: Sequence[Name], message: str) -> None:
    """`message` has a blank for the kind of fault."""
    for kind, faults in [
        ("missing", [name for name in names if is_missing(name)]),
        ("repeated", [name for name, count in Counter(names).items() if count > 1]),
    ]:
        if faults:
            raise ValueError(f"{message.format(kind)}: {listed(faults)}")


def check_bandwidth(value: float | None) -> float | None:
    return None if value is None else check_number("bandwidth", value, *BANDWIDTHS, closed=True)


def is_fixed(rng: Seed) -> bool:
    """Whether it gives the same stream each time."""
    return not (rng is None or isinstance(rng, np.random.Generator | np.random.BitGenerator))


def resampling(n_resamples: int, rng: Seed) -> tuple[int, int]:
    """The number of permutations, and the seed of their streams."""
    count = check_count("n_resamples", n_resamples, highest=MAX_RESAMPLES)
    return count, int(np.random.default_rng(rng).integers(2**63))


def names_of(argument: str, value: Any) -> tuple[Name, ...]:
    names: tuple[Any, ...]
    if value is None:
        names = ()
    elif isinstance(value, str) or not isinstance(value, Iterable):
        names = (value,)
    else:
        names = tuple(value)
    if (
        hasattr(value, "iloc")
        or len(names) > 1000
        or not all(isinstance(name, str | int | tuple | np.integer) for name in names)
    ):
        raise TypeError(
            f"{argument} must name columns of data, as in {argument}=['age']; add the values to data first"
        )
    return tuple(dict.fromkeys(names))

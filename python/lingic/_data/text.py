"""Pieces of messages."""

import math
from collections.abc import Iterable


def listed(names: Iterable[object], most: int = 12) -> str:
    shown = [repr(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(noun, count)}"


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}s"


def joined(names: Iterable[object]) -> str:
    return ", ".join(map(str, names))


def stated(pvalue: float) -> str:
    return f"= {pvalue:.2g}" if pvalue > 1e-300 else "< 1e-300"


def percent(chance: float) -> str:
    """Rounded down, so that only 1 is 100% and nothing under 0.9 is 90%."""
    if not math.isfinite(chance):
        return str(chance)
    # 100 * 0.57 falls just short of 57.
    whole = math.floor(round(100 * float(chance), 9))
    return f"{min(whole, 99) if chance < 1 else whole}%"

"""Time and peak memory."""

import ctypes
import re
import time
from collections.abc import Callable
from pathlib import Path

Call = Callable[[], object]


def timed(function: Callable, *arguments: object, **options: object) -> tuple[float, object]:
    """The seconds that one call takes, and its result."""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def seconds(*calls: Call, budget: float = 0.5) -> list[float]:
    """Each call's best time. They take turns, so that a noisy spell slows them all."""
    best, spent = [float("inf")] * len(calls), [0.0] * len(calls)
    for turn in range(5):
        for index, call in enumerate(calls):
            # The first call may import or compile, so even the slowest gets a second.
            if turn >= 2 and spent[index] > 8 * budget:
                continue
            begun = end = time.perf_counter()
            while end - begun < budget / 5:
                start = time.perf_counter()
                call()
                end = time.perf_counter()
                best[index] = min(best[index], end - start)
            spent[index] += end - begun
    return best


def megabytes(call: Call) -> float:
    """The most that the process grows during the call. It needs Linux with glibc."""

    def status(field: str) -> int:
        return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    call()
    return round((status("VmHWM") - before) / 1024, 1)


def shown(duration: float) -> str:
    scale, unit = (1e6, "µs") if duration < 1e-3 else (1e3, "ms") if duration < 1 else (1, "s")
    return f"{duration * scale:.3g} {unit}"

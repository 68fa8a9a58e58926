"""Progress bars and warnings."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

#: Seconds before a bar appears.
DELAY = 1.0
PACKAGE = str(Path(__file__).parents[1])

Advance = Callable[[int], None]


class LingicWarning(UserWarning):
    """A class of its own lets the bootstrap silence these warnings and no others."""


def without_warnings() -> warnings.catch_warnings[None]:
    return warnings.catch_warnings(action="ignore", category=LingicWarning)


def warn(message: str) -> None:
    """Warns at the line that called into the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, LingicWarning, stacklevel=level)


class Progress:
    """The bars of one call. `wanted=None` shows them in a terminal or a notebook."""

    def __init__(self, wanted: bool | None) -> None:
        if wanted not in (None, True, False):
            raise ValueError(f"progress must be True, False or None; got {wanted!r}")
        if wanted is None:
            wanted = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._from = time.monotonic() + DELAY if wanted else float("inf")

    @contextmanager
    def stage(self, title: str, total: int | None, unit: str) -> Iterator[Advance]:
        """Yields a function that counts finished work. tqdm is imported only once a bar is due."""
        bar: Any = None
        done = 0

        def advance(count: int) -> None:
            nonlocal bar, done
            done += count
            if bar is not None:
                bar.update(count)
            elif time.monotonic() >= self._from:
                from tqdm.auto import tqdm

                bar = stack.enter_context(tqdm(desc=title, total=total, initial=done, unit=unit, leave=False))

        with ExitStack() as stack:
            yield advance

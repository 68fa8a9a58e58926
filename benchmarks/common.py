"""What the benchmark scripts share: the command line, Markdown tables and the peers."""

import argparse
import inspect
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

#: Third-party tables, which are not part of the repository.
REAL = Path(__file__).parents[2] / "shared" / "data" / "real"


class Report:
    """Prints one section as a Markdown table, a row at a time."""

    def __init__(self, quick: bool, share: float = 1.0, seed: int = 0, **paths: str | None) -> None:
        self.quick, self.share = quick, 0.05 if quick else share
        self.paths = paths
        self.rng = np.random.default_rng(seed)
        self._header: list[str] = []

    def draws(self, full: int) -> int:
        return max(1, round(full * self.share))

    def row(self, **cells: object) -> None:
        if list(cells) != self._header:
            self._header = list(cells)
            print("\n| " + " | ".join(cells) + " |\n|" + " --- |" * len(cells))
        print("| " + " | ".join(map(_format, cells.values())) + " |", flush=True)


def _format(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}"
    return f"{cell:,}" if isinstance(cell, int) else str(cell)


def main(*sections: Callable[[Report], None], **paths: str) -> None:
    """Run the sections asked for. Each keyword adds an optional path argument, and gives its help."""
    by_name = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("sections", nargs="*", metavar="section", help=f"any of {', '.join(by_name)}")
    parser.add_argument("--quick", action="store_true", help="fewer draws and smaller inputs")
    parser.add_argument("--share", type=float, default=1.0, help="the share of the draws to make")
    parser.add_argument("--seed", type=int, default=0, help="for other draws")
    for name, text in paths.items():
        parser.add_argument(f"--{name}", metavar="PATH", help=text)
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(by_name):
        parser.error(f"unknown sections {sorted(unknown)}; choose from {', '.join(by_name)}")
    for name in arguments.sections or by_name:
        print(f"\n## {name}\n\n{inspect.getdoc(by_name[name])}")
        own_paths = {path: getattr(arguments, path) for path in paths}
        by_name[name](Report(arguments.quick, arguments.share, arguments.seed, **own_paths))


def residual(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    x, y = x - x.mean(), y - y.mean()
    return y - x * (x @ y) / (x @ x)


def peer_hsic(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    from lingam.hsic import hsic_test_gamma

    return hsic_test_gamma(x, y)

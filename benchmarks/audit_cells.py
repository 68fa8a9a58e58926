"""The audit's true nulls: kinds of column, crossed with the ways in which `given` acts on them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import ndtr

Column = np.ndarray | pd.Categorical

KINDS = (
    "normal",
    "heavy-tailed",
    "skewed",
    "rounded",
    "coin",
    "rare coin",
    "count",
    "rating",
    "mostly zeros",
    "category",
)
#: "absent" passes no `given`, and "not at all" passes one that is unrelated.
WAYS = ("absent", "not at all", "line", "curve", "step", "spread", "interaction", "groups")
SIZES = (50, 500, 5000)
CURVES: tuple[Callable[[np.ndarray], np.ndarray], ...] = (
    lambda t: (t**2 - 1) / 1.5,
    lambda t: 1.3 * np.tanh(2 * t),
    lambda t: 1.4 * np.sin(2 * t),
    lambda t: 1.5 * np.abs(t) - 1.2,
)
#: Label k of a category has a chance in proportion to k^-1.5.
LABEL_BOUNDS = np.cumsum(np.arange(1, 41) ** -1.5) / np.sum(np.arange(1, 41) ** -1.5)
ROWS_PER_GROUP = (3, 10, 25)


class Cell(NamedTuple):
    x: str
    y: str
    given: str
    way: str
    #: The kinds of any further columns of `given`.
    others: tuple[str, ...]
    n: int

    @property
    def kinds(self) -> set[str]:
        return {self.x, self.y} if self.way == "absent" else {self.x, self.y, self.given, *self.others}

    def draw(self, rng: Generator) -> tuple[Column, Column, dict[str, Column] | None]:
        """x and y, which are independent given the third."""
        flat = np.zeros(self.n)
        if self.way == "absent":
            return column(self.x, flat, 1.0, rng), column(self.y, flat, 1.0, rng), None
        kinds = (self.given, *self.others)
        given = {f"z{place}": column(kind, flat, 1.0, rng) for place, kind in enumerate(kinds)}
        shift, spread = _action(self.way, np.array([_score(own, rng) for own in given.values()]), rng)
        if self.way == "groups":
            count = self.n // rng.choice(ROWS_PER_GROUP)
            groups = rng.integers(count, size=self.n)
            given["group"] = pd.Categorical.from_codes(groups, range(count))
            shift = shift + rng.normal(size=count)[groups]
        sign = rng.choice([-1, 1])
        return column(self.x, shift, spread, rng), column(self.y, sign * shift, spread, rng), given


def cells(rng: Generator) -> list[Cell]:
    """A hundred cells at each size, among which every two factors meet in every pair of their values."""
    while True:
        found = [cell for n in SIZES for cell in _latin_square(n, rng)]
        met = ({(cell[side], cell.way) for cell in found} for side in range(3))
        if all(len(pairs) == len(KINDS) * len(WAYS) for pairs in met):
            return found


def _latin_square(n: int, rng: Generator) -> Iterator[Cell]:
    of_x, of_y, of_given = (rng.permutation(KINDS).tolist() for _ in range(3))
    ways = rng.permutation(np.resize(WAYS, len(KINDS) ** 2)).tolist()
    for (i, j), way in zip(np.ndindex(len(KINDS), len(KINDS)), ways, strict=True):
        given, count = of_given[(i + j) % len(KINDS)], rng.integers(1 if way == "interaction" else 0, 3)
        others = rng.choice(KINDS if rng.random() < 0.5 else [given], count).tolist()
        yield Cell(of_x[i], of_y[j], given, way, tuple(others), n)


def column(kind: str, shift: np.ndarray, spread: np.ndarray | float, rng: Generator) -> Column:
    """A column whose level follows `shift`, and whose noise follows `spread`."""
    n = len(shift)
    if kind == "heavy-tailed":
        return shift + spread * rng.standard_t(2.5, n)
    latent = shift + spread * rng.normal(size=n)
    match kind:
        case "normal":
            return latent
        case "skewed":
            return np.exp(latent.clip(-8, 8))
        case "rounded":
            return (2 * latent).round()
        case "coin":
            return 1.0 * (latent > 0)
        case "rare coin":
            return 1.0 * (latent > 1.9 * np.sqrt(1 + shift.clip(-3, 3).var()))
        case "count":
            return 1.0 * rng.poisson(1.5 * np.exp(latent.clip(-6, 6) / 2))
        case "rating":
            return 1.0 * np.digitize(latent, [-1.8, -1, -0.2, 0.8])
        case "mostly zeros":
            return (latent > 1.2) * rng.lognormal(size=n)
    codes = np.searchsorted(LABEL_BOUNDS[:-1], ndtr(latent / np.sqrt(1 + shift.clip(-3, 3).var())))
    return pd.Categorical.from_codes(codes, range(len(LABEL_BOUNDS)))


def _score(values: Column, rng: Generator) -> np.ndarray:
    """The standardised values, or a random number for each label."""
    if isinstance(values, pd.Categorical):
        values = rng.normal(size=len(values.categories))[values.codes]
    return (values - values.mean()) / (values.std() or 1)


def _action(way: str, scores: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray | float]:
    """The shift and the spread that x and y share."""
    index = scores.sum(axis=0) / np.sqrt(len(scores))
    match way:
        case "line" | "groups":
            return index, 1.0
        case "curve":
            return CURVES[rng.integers(len(CURVES))](scores).sum(axis=0) / np.sqrt(len(scores)), 1.0
        case "step":
            return 2.0 * (scores[0] > 0.3) - 0.8, 1.0
        case "spread":
            return np.zeros_like(index), np.exp(index.clip(-3, 3) / 2)
        case "interaction":
            is_switch = rng.random() < 0.5
            return (2.0 * (scores[0] > 0.3) - 0.8 if is_switch else scores[0]) * scores[1], 1.0
    return np.zeros_like(index), 1.0

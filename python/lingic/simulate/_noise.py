"""Noise families."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from lingic._data.options import check_choice, check_count
from lingic._data.typing import Floats, Seed

type Draw = Callable[[np.random.Generator, int], Any]
type Noise = str | Draw

#: Each has mean 0 and variance 1.
_FAMILIES: dict[str, Draw] = {
    "uniform": lambda rng, n: rng.uniform(-(3**0.5), 3**0.5, n),
    "laplace": lambda rng, n: rng.laplace(0, 0.5**0.5, n),
    "t3": lambda rng, n: rng.standard_t(3, n) / 3**0.5,
    "t5": lambda rng, n: rng.standard_t(5, n) * 0.6**0.5,
    "truncated_normal": lambda rng, n: ndtri(rng.uniform(ndtr(-2), ndtr(2), n)) / 0.8796256610342398,
    "exponential": lambda rng, n: rng.exponential(1, n) - 1,
    "gamma5": lambda rng, n: (rng.gamma(5, 1, n) - 5) / 5**0.5,
    "bimodal": lambda rng, n: rng.normal(rng.choice([-1, 1], n), 0.5) / 1.25**0.5,
    "lognormal": lambda rng, n: (rng.lognormal(0, 1, n) - np.e**0.5) / (np.e * (np.e - 1)) ** 0.5,
    "binary": lambda rng, n: rng.choice([-1.0, 1.0], n),
    "poisson": lambda rng, n: rng.poisson(1, n) - 1.0,
    "gaussian": lambda rng, n: rng.standard_normal(n),
}
_MIXED = tuple(_FAMILIES)[:8]
FAMILIES = (*_FAMILIES, "mixed")


def sources(n: int, count: int, noise: Noise = "laplace", *, rng: Seed = None) -> Floats:
    """Draw an ``(n, count)`` array of independent noise with mean 0 and variance 1.

    Parameters
    ----------
    noise : str or callable
        "uniform", "laplace", "t3", "t5", "truncated_normal" (at two standard deviations),
        "exponential", "gamma5" or "bimodal"; "mixed", which picks one of those for each column;
        "lognormal", "binary", "poisson" or "gaussian"; or ``f(rng, n)``, which is used as it is.

    Examples
    --------
    >>> import lingic
    >>> lingic.simulate.sources(100, 3, "t3", rng=0).shape
    (100, 3)
    """
    generator, n = np.random.default_rng(rng), check_count("n", n)
    if not callable(noise):
        check_choice("noise", noise, FAMILIES, " or a function f(rng, n)")
    values = np.empty((n, check_count("count", count)))
    for column in values.T:
        family = _MIXED[generator.integers(len(_MIXED))] if noise == "mixed" else noise
        column[:] = (family if callable(family) else _FAMILIES[family])(generator, n)
    return values

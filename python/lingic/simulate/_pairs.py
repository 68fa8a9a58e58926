"""The papers' data for independence tests."""

from typing import Literal

import numpy as np

from lingic._data.options import check_count
from lingic._data.typing import Floats, Seed
from lingic.simulate._noise import Noise, sources


def mixtures(
    n: int,
    n_sources: int = 3,
    noise: Noise = "laplace",
    *,
    dependent: bool = True,
    whiten: bool = True,
    rng: Seed = None,
) -> tuple[Floats, Floats]:
    """Draw two linear mixtures of independent sources, as in the LiNGIC paper's section 6.1.

    The weights a and b are uniform on (-1, 1), with ``a * b >= 0.1`` for each source.

    Parameters
    ----------
    noise : str or callable
        See `sources`.
    dependent : bool
        Whether x and y mix the same sources, or `n_sources` each of their own.
    whiten : bool
        Remove a dependent pair's sample correlation, symmetrically. It needs two sources or more.

    Examples
    --------
    >>> import lingic
    >>> x, y = lingic.simulate.mixtures(1000, 2, "exponential", rng=0)
    >>> lingic.fisher_z(x, y).pvalue > 0.99, lingic.test(x, y).pvalue < 0.001
    (True, True)
    """
    generator = np.random.default_rng(rng)
    count = check_count("n_sources", n_sources, 2 if dependent and whiten else 1)
    weights = generator.uniform(-1, 1, (2, count))
    while (weak := weights.prod(axis=0) < 0.1).any():
        weights[:, weak] = generator.uniform(-1, 1, (2, weak.sum()))
    first = sources(n, count, noise, rng=generator)
    second = first if dependent else sources(n, count, noise, rng=generator)
    pair = np.array([first @ weights[0], second @ weights[1]])
    if dependent and whiten:
        left, _, right = np.linalg.svd(pair - pair.mean(axis=1, keepdims=True), full_matrices=False)
        pair = left @ right * (n - 1) ** 0.5
    return pair[0], pair[1]


def scit_case(
    case: Literal[1, 2], n: int, n_given: int = 1, noise: Noise = "uniform", *, rng: Seed = None
) -> tuple[Floats, Floats, Floats]:
    """Draw x, y and z for the SCIT paper's Case I or II. x and y are independent given z.

    In Case I the chain x -> z[:, 0] -> y is the only link, and z's other columns are unrelated. In
    Case II every column of z lies on a path from x to y. Weights are uniform on (0.2, 1); roots have
    the spread of U(-1, 1), and the noise a fifth of it.

    Examples
    --------
    >>> import lingic
    >>> x, y, z = lingic.simulate.scit_case(2, 100, 3, rng=0)
    >>> lingic.scit(x, y).pvalue < 0.05 < lingic.scit(x, y, given=z).pvalue
    True
    """
    generator, count = np.random.default_rng(rng), check_count("n_given", n_given)
    linked = count if check_count("case", case, 1, 2) == 2 else 1
    draws = sources(n, count + 2, noise, rng=generator) / 3**0.5
    x, y_noise, z = draws[:, 0], draws[:, 1], draws[:, 2:]
    into, out_of = generator.uniform(0.2, 1, (2, linked))
    z[:, :linked] = np.outer(x, into) + z[:, :linked] / 5
    return x, z[:, :linked] @ out_of + y_noise / 5, z

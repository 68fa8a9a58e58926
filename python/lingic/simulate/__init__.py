"""Simulated data with known answers. `rng` takes what `numpy.random.default_rng` takes."""

from lingic.simulate._noise import FAMILIES, sources
from lingic.simulate._pairs import mixtures, scit_case

__all__ = ["FAMILIES", "mixtures", "scit_case", "sources"]

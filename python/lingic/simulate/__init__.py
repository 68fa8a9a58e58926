"""Simulated data with known answers. `rng` takes what `numpy.random.default_rng` takes."""

from lingic.simulate._graphs import latent_model, linear_model, random_dag
from lingic.simulate._noise import FAMILIES, sources
from lingic.simulate._pairs import mixtures, scit_case

__all__ = ["FAMILIES", "latent_model", "linear_model", "mixtures", "random_dag", "scit_case", "sources"]

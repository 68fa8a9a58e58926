"""Simulated data with known answers. `rng` takes what `numpy.random.default_rng` takes."""

from lingic.simulate._curves import curved_model
from lingic.simulate._graphs import latent_model, linear_model, random_dag
from lingic.simulate._noise import FAMILIES, sources
from lingic.simulate._pairs import mixtures, scit_case
from lingic.simulate._tables import hidden_model, mixed_model, spoil, time_series

__all__ = [
    "FAMILIES",
    "curved_model",
    "hidden_model",
    "latent_model",
    "linear_model",
    "mixed_model",
    "mixtures",
    "random_dag",
    "scit_case",
    "sources",
    "spoil",
    "time_series",
]

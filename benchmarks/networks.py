"""The bnlearn network structures that pgmpy ships, and the SCIT paper's data on them."""

import gzip
import re
from functools import cache
from importlib.metadata import distribution

import lingic
import numpy as np

SIX = ["cancer", "asia", "child", "insurance", "alarm", "barley"]


@cache
def network(name: str) -> lingic.CausalGraph:
    # pgmpy's own loader downloads these, although its wheel has them.
    path = distribution("pgmpy").locate_file(f"pgmpy/utils/example_models/{name}.bif.gz")
    text = gzip.decompress(path.read_bytes()).decode()
    families = re.findall(r"probability \( (\S+) \| (.+) \)", text)
    edges = [(parent, child) for child, parents in families for parent in parents.split(", ")]
    return lingic.CausalGraph.from_edges(edges, re.findall(r"variable (\S+) \{", text))


def scit_data(
    graph: lingic.CausalGraph, n: int, rng: np.random.Generator, signs: bool = False
) -> dict[str, np.ndarray]:
    """Roots from U(-1, 1); the others are their parents times U(0.2, 1), plus U(-0.2, 0.2)."""
    data, _ = lingic.simulate.linear_model(
        graph,
        n,
        lambda rng, n: rng.uniform(-1, 1, n),
        weights=(0.2, 1),
        signs=signs,
        noise_scale=0.2,
        rng=rng,
    )
    return dict(zip(graph.nodes, data.T, strict=True))

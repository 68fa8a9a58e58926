"""The real tables whose causal order is partly known."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from audit import real_table
from lingic import CausalGraph
from lingic._graphs.algorithms import descendants


@dataclass
class Study:
    name: str
    family: str
    table: pd.DataFrame
    #: Its tiers or its edges, as the pairs in which the first may be an ancestor of the second.
    forward: set[tuple[str, str]]
    #: The whole graph, where that is known.
    truth: CausalGraph | None
    #: Each family counts once.
    weight: float = 1.0

    def verdicts(self, arrows: Sequence[tuple]) -> np.ndarray:
        """Per arrow: 1 if it runs forward, 0 if backward, and NaN if that is not known."""
        known = {**{pair[::-1]: 0.0 for pair in self.forward}, **dict.fromkeys(self.forward, 1.0)}
        return np.array([known.get(arrow, np.nan) for arrow in arrows])


def forward_pairs(graph: CausalGraph) -> set[tuple]:
    reach = descendants(graph.adjacency != 0)
    return {(graph.nodes[a], graph.nodes[b]) for a, b in np.argwhere(reach & ~reach.T)}


def studies(folder: Path) -> list[Study]:
    index, found = json.loads((folder / "index.json").read_text()), []
    for name, about in index.items():
        if about["real"] and about["kind"] == "table":
            table = real_table(folder, name)
            tiers = [pair for two in combinations(about.get("tiers", []), 2) for pair in product(*two)]
            edges = [tuple(edge) for edge in about.get("edges", [])]
            forward = forward_pairs(CausalGraph.from_edges(tiers + edges, table.columns))
            truth = CausalGraph.from_edges(edges, table.columns) if edges else None
            found.append(Study(name, about["family"], table, forward, truth))
    sizes = Counter(study.family for study in found)
    for study in found:
        study.weight = 1 / sizes[study.family]
    return found

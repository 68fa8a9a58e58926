"""How often settled arrows are right on real tables, and how many are settled on simulated ones."""

import warnings
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from pathlib import Path

import lingic
import numpy as np
import pandas as pd
from common import REAL, Report, main
from known_answers import studies
from lingic._data.typing import Data, Name
from lingic.simulate import hidden_model, linear_model, random_dag, sources

Pairs = set[tuple[Name, Name]]
Method = Callable[..., lingic.CausalGraph]

METHODS: dict[str, Method] = {
    "direct_lingam": lingic.direct_lingam,
    "hidden=True": partial(lingic.direct_lingam, hidden=True),
    "pc": lingic.pc,
}
CURVES = [np.tanh, np.sin, np.exp, lambda x: x**3, lambda x: x + 0.3 * x**2, lambda x: np.logaddexp(0, 2 * x)]


def real_tables(folder: Path) -> list[tuple[pd.DataFrame, Pairs]]:
    return [(study.table, study.forward) for study in studies(folder)]


def subset(table: pd.DataFrame, rows: int | None, thin: bool, rng: np.random.Generator) -> pd.DataFrame:
    """At most so many of the rows; and if `thin`, two or more of the columns."""
    columns = rng.permutation(table.shape[1])[: rng.integers(2, table.shape[1]) if thin else None]
    return table.iloc[rng.permutation(len(table))[:rows], columns]


def count(method: Method, cases: Iterable[tuple[Data, Pairs]]) -> tuple[int, int, int, int]:
    """The edges; the settled ones; and those of them that run with the known pairs, and against."""
    edges = settled = right = wrong = 0
    for data, known in cases:
        with warnings.catch_warnings(action="ignore"):
            graph = method(data, nan_policy="omit")
        sure = {(edge.cause, edge.effect) for edge in graph.edges if edge.settled}
        edges, settled = edges + len(graph.edges), settled + len(sure)
        right, wrong = right + len(sure & known), wrong + sum(pair[::-1] in known for pair in sure)
    return edges, settled, right, wrong


def _judged(cases: list[tuple[Data, Pairs]]) -> dict[str, str]:
    return {name: "{2} right, {3} wrong".format(*count(method, cases)) for name, method in METHODS.items()}


def whole(report: Report) -> None:
    """The settled arrows on the real tables, where the tiers or a known path order their ends."""
    tables = real_tables(Path(report.paths["real"] or REAL))
    report.row(tables=len(tables), **_judged(tables[: report.draws(len(tables))]))


def subsets(report: Report) -> None:
    """The same on one random subset of each table."""
    tables = real_tables(Path(report.paths["real"] or REAL))
    for thin, rows in product([False, True], [100, 300, 1000]):
        cases = [(subset(table, rows, thin, report.rng), known) for table, known in tables]
        report.row(rows=rows, columns="some" if thin else "all", **_judged(cases[: report.draws(len(cases))]))


def simulated(report: Report) -> None:
    """The share of edges that are settled, and how many of those are backwards. Each row has five noise
    families.
    """
    sizes = [(300, 5, 8), (1000, 5, 8), (1000, 10, 4), (1000, 20, 2), (1000, 50, 1)]
    for model, (rows, size, draws) in [*product([linear_model], sizes), *product([hidden_model], sizes[2:4])]:
        cases, cells = [], {}
        for noise in ["laplace", "uniform", "exponential", "t5", "mixed"] * report.draws(draws):
            data, truth = model(random_dag(size, rng=report.rng), rows, noise=noise, rng=report.rng)
            cases.append((data, {(edge.cause, edge.effect) for edge in truth.edges}))
        for name, method in METHODS.items():
            edges, settled, _, wrong = count(method, cases)
            cells[name] = f"{settled / edges:.0%}, {wrong} of {settled}"
        report.row(model=model.__name__, rows=rows, columns=size, **cells)


def curved(report: Report) -> None:
    """The settled arrows of pairs that no line fits: six curves, with normal and with mixed noise."""
    for rows in [100, 200, 500, 1000]:
        cases: list[tuple[Data, Pairs]] = []
        for curve, noise, _ in product(CURVES, ["gaussian", "mixed"], range(report.draws(20))):
            x, error = sources(rows, 2, noise, rng=report.rng).T
            y = curve(x) / curve(x).std() + report.rng.uniform(0.3, 1) * error
            cases.append(({"x": x, "y": y}, {("x", "y")}))
        report.row(rows=rows, pairs=len(cases), **_judged(cases))


if __name__ == "__main__":
    main(whole, subsets, simulated, curved, real="the folder of real tables")

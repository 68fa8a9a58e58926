"""The LiNGIC paper's experiments."""

from collections.abc import Callable
from functools import partial

import baselines
import lingic
import numpy as np
from common import Report
from lingam import DirectLiNGAM
from networks import network
from paper_plots import plot
from paper_summary import LEVEL, mean, print_rates, rates
from scipy import stats

NOISES = ["uniform", "laplace", "t3", "truncated_normal"]
SOURCES, SIZES = [2, 3, 4, 5, 6], [300, 500, 700, 900, 1100]
TESTS = {
    "LiNGIC, default": lambda x, y: lingic.test(x, y).pvalue,
    "LiNGIC, paper": lambda x, y: lingic.test(x, y, null="asymptotic", robust=False).pvalue,
    "HSIC": baselines.kci_test,
    "HSIC, bandwidth 1": lambda x, y: lingic.hsic(x, y, bandwidth=1, robust=False).pvalue,
    "HSIC, random features": baselines.random_hsic_test,
    "HSIC, learned bandwidth": baselines.learned_hsic_test,
    "dCor": baselines.distance_correlation_test,
    "RDC": partial(baselines.rank_test, baselines.rdc),
    "mutual information": partial(baselines.rank_test, baselines.mutual_information),
}


def three_pairs(n: int, count: int, noise: str, rng: np.random.Generator) -> list[np.ndarray]:
    """The paper's independent and dependent pairs, and the first of them whitened as the second is.

    Whitening makes most tests reject less, so only the third pair can put them on equal terms.
    """
    independent, dependent = (
        np.array(lingic.simulate.mixtures(n, count, noise, dependent=shared, rng=rng))
        for shared in (False, True)
    )
    left, _, right = np.linalg.svd(stats.zscore(independent, axis=1), full_matrices=False)
    return [independent, dependent, left @ right * (n - 1) ** 0.5]


def power(report: Report) -> None:
    """LiNGIC Figures 3 to 6: each rate is the mean over the nine settings of the two plots."""
    settings = sorted({(500, count) for count in SOURCES} | {(n, 3) for n in SIZES})
    found, tables = {}, {}
    for noise in NOISES:
        draws = range(report.draws(200))
        pairs = [pair for at in settings for _ in draws for pair in three_pairs(*at, noise, report.rng)]
        for name, test in TESTS.items():
            # Each of the three is indexed [draw, setting].
            null, dependent, whitened = np.reshape([test(*pair) for pair in pairs], (len(settings), -1, 3)).T
            for index, setting in enumerate(settings):
                found[noise, name, setting] = rates(null[:, index], dependent[:, index], whitened)
            tables[name, noise] = rates(null, dependent, whitened)
            tables[name, noise]["false positives, whitened"] = mean(whitened <= LEVEL)
    print_rates(report, tables)
    draw = partial(plot, report, panels=NOISES, methods=list(TESTS))
    draw("sources", "sources", SOURCES, measures=lambda noise, name, count: found[noise, name, (500, count)])
    draw("sizes", "rows", SIZES, measures=lambda noise, name, n: found[noise, name, (n, 3)])


def textbook(measure: str | baselines.Score) -> Callable[[np.ndarray], lingic.CausalGraph]:
    return partial(lingic.direct_lingam, measure=measure, rule="sum", refine=False, robust=False)


SEARCHES = {
    "direct_lingam, default": lingic.direct_lingam,
    "LiNGIC, paper": textbook("lingic"),
    "HSIC": textbook("hsic"),
    "HSIC, random features": textbook(baselines.random_hsic),
    "dCor": textbook(baselines.distance_correlation),
    "lingam package": lambda data: lingic.CausalGraph.from_adjacency(
        DirectLiNGAM().fit(data).adjacency_matrix_.T
    ),
}
#: Table 3, which contains Table 1, in the order of NOISES.
PRINTED = {
    "LiNGIC, paper": {"SHD": [2.6, 16.2, 17.05, 17], "F1": [0.88, 0.09, 0, 0]},
    "HSIC": {"SHD": [4.55, 16.5, 17.1, 17], "F1": [0.81, 0.05, 0, 0]},
    "HSIC, random features": {"SHD": [6.95, 16.15, 17.1, 17], "F1": [0.69, 0.09, 0, 0]},
    "dCor": {"SHD": [3.65, 16.1, 17.05, 17], "F1": [0.85, 0.09, 0, 0]},
}
#: Section E.4's SHD and F1. Our copy lacks those of HSIC, RDC and mutual information.
PRINTED_REAL = {"LiNGIC, paper": "15, 0.19", "HSIC, random features": "16, 0.10", "dCor": "14, 0.27"}


def numbered_sachs(columns: list[str]) -> lingic.CausalGraph:
    """The Sachs graph on the positions of `columns`, which is how an array's nodes are named."""
    edges = [(columns.index(edge.cause), columns.index(edge.effect)) for edge in network("sachs").edges]
    return lingic.CausalGraph.from_edges(edges, range(len(columns)))


def sachs(report: Report) -> None:
    """LiNGIC Tables 1 and 3: DirectLiNGAM on 500 simulated rows of the Sachs graph."""
    graph, found = numbered_sachs(list(network("sachs").nodes)), {}
    for noise in NOISES:
        draws = range(report.draws(40))
        samples = [lingic.simulate.linear_model(graph, 500, noise, rng=report.rng)[0] for _ in draws]
        for name, search in SEARCHES.items():
            found[noise, name] = [lingic.compare(search(data), graph) for data in samples]
    for measure in ("SHD", "F1"):
        for name in SEARCHES:
            printed = PRINTED[name][measure] if name in PRINTED else [None] * len(NOISES)
            cells = {
                noise: mean([getattr(score, measure.lower()) for score in found[noise, name]]).text(figure)
                for noise, figure in zip(NOISES, printed, strict=True)
            }
            report.row(**{measure: name}, **cells)


def sachs_real(report: Report) -> None:
    """LiNGIC section E.4: DirectLiNGAM on the real Sachs rows."""
    if report.paths["sachs"] is None:
        print("\nSkipped: give the rows with --sachs PATH.")
        return
    table = np.genfromtxt(report.paths["sachs"], delimiter=",", names=True)
    data, graph = np.array(table.tolist()), numbered_sachs(list(table.dtype.names))
    others = {"RDC": textbook(baselines.rdc), "mutual information": textbook(baselines.mutual_information)}
    for name, search in (SEARCHES | others).items():
        found = search(data)
        score = lingic.compare(found, graph)
        report.row(
            method=name,
            edges=len(found.edges),
            SHD=score.shd,
            F1=f"{score.f1:.2f}",
            **{"skeleton F1": f"{score.skeleton.f1:.2f}", "printed SHD, F1": PRINTED_REAL.get(name, "")},
        )

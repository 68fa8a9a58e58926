"""The SCIT paper's six networks."""

from collections.abc import Callable
from functools import partial

import lingic
import numpy as np
from common import Report
from networks import SIX, network, scit_data
from paper_scit import conditional_tests
from paper_summary import average, skeleton_scores

#: Tables 3 and 4, in the order of SIX. Our copy lacks the recall on Cancer at n = 25.
PRINTED = {
    (25, "SCIT, paper", "recall"): [None, 0.62, 0.51, 0.33, 0.39, 0.31],
    (25, "SCIT, paper", "precision"): [0.94, 0.92, 0.82, 0.68, 0.78, 0.74],
    (25, "SCIT, paper", "F1"): [0.69, 0.74, 0.62, 0.44, 0.52, 0.43],
    (25, "ReCIT", "recall"): [None, 0.53, 0.29, 0.19, 0.32, 0.23],
    (25, "ReCIT", "precision"): [0.91, 0.95, 0.86, 0.76, 0.82, 0.77],
    (25, "ReCIT", "F1"): [0.54, 0.67, 0.43, 0.31, 0.46, 0.36],
    (200, "SCIT, paper", "recall"): [0.93, 0.90, 0.94, 0.72, 0.66, 0.51],
    (200, "SCIT, paper", "precision"): [0.94, 0.88, 0.71, 0.43, 0.76, 0.63],
    (200, "SCIT, paper", "F1"): [0.93, 0.89, 0.81, 0.54, 0.71, 0.57],
    (200, "ReCIT", "recall"): [0.73, 0.81, 0.88, 0.63, 0.62, 0.48],
    (200, "ReCIT", "precision"): [0.95, 0.94, 0.82, 0.59, 0.78, 0.63],
    (200, "ReCIT", "F1"): [0.81, 0.87, 0.85, 0.61, 0.69, 0.55],
}


def _table(report: Report, n: int, signs: bool, searches: dict[str, Callable]) -> None:
    samples = {}
    for name in SIX:
        graph = network(name)
        # A small network's score varies more, and costs less.
        draws = range(max(2, report.draws(750 // len(graph.nodes))))
        samples[name] = [(scit_data(graph, n, report.rng, signs), graph) for _ in draws]
    for method, search in searches.items():
        used = samples
        if method == "KCI":  # It is too slow for every draw, or for a large network at n = 200.
            used = {
                name: drawn[: max(2, len(drawn) // 5)]
                for name, drawn in samples.items()
                if n * len(network(name).nodes) <= 2000
            }
        found = {name: skeleton_scores(search, drawn) for name, drawn in used.items()}
        for measure in ("F1", "recall", "precision"):
            printed = None if signs else PRINTED.get((n, method, measure))
            if measure != "F1" and not printed:
                continue
            figures = dict(zip(SIX, printed or [None] * len(SIX), strict=True))
            cells = dict.fromkeys([*SIX, "mean"], "")
            cells |= {name: scores[measure].text(figures[name]) for name, scores in found.items()}
            if len(found) == len(SIX):
                figure = None if None in figures.values() else round(np.mean(printed), 2)
                cells["mean"] = average([scores[measure] for scores in found.values()]).text(figure, digits=3)
            title = f"n = {n}, {'random' if signs else 'positive'} signs"
            report.row(**{title: method if measure == "F1" else f"{method}: {measure}"}, **cells)


def networks(report: Report) -> None:
    """SCIT Tables 3 and 4: PC's skeleton F1, given at most one column unless the row says otherwise."""
    tests = conditional_tests(report.rng)
    shallow = partial(lingic.pc, max_depth=1)
    searches = {
        "SCIT, paper": partial(shallow, test=tests["SCIT, paper"]),
        "ReCIT": partial(shallow, test="hsic", robust=False),
        "KCI": partial(shallow, test=tests["KCI"]),
        "SCIT, default": partial(shallow, test="scit"),
        "LiNGIC": partial(shallow, test="lingic"),
        "Fisher's z, any depth": partial(lingic.pc, test="fisher_z"),
        "pc, default (any depth)": lingic.pc,
    }
    for n in (25, 200):
        _table(report, n, False, searches)
    _table(report, 200, True, {name: search for name, search in searches.items() if name != "KCI"})


def networks_lingam(report: Report) -> None:
    """The default direct_lingam's skeleton F1 on the six networks."""
    for signs in (False, True):
        _table(report, 200, signs, {"direct_lingam, default": lingic.direct_lingam})

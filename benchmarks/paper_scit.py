"""The SCIT paper's experiments on single tests and on four-node graphs."""

import time
from collections.abc import Callable
from functools import partial
from itertools import product

import lingic
import numpy as np
from baselines import kci_test
from common import Report
from networks import scit_data
from paper_plots import plot
from paper_summary import Estimate, mean, print_rates, rates, skeleton_scores

GRAPH_SIZES = [25, 50, 100, 150, 200]
#: Table 1's seconds for SCIT, ReCIT and KCIT, as milliseconds.
PRINTED_TIMES = {
    50: [1, 1, 160],
    100: [1, 2, 250],
    200: [2, 5, 450],
    500: [21, 42, 3670],
    1000: [79, 205, 19800],
}


def conditional_tests(rng: np.random.Generator) -> dict[str, Callable]:
    """The paper's three tests, then our defaults."""
    authors = {"gamma": 2, "standardize": False, "alternative": "greater", "n_resamples": 20}
    return {
        "SCIT, paper": partial(lingic.scit, **authors, rng=rng, robust=False),
        "ReCIT": partial(lingic.hsic, robust=False),
        "KCI": kci_test,
        "SCIT, default": partial(lingic.scit, rng=rng),
        "LiNGIC": lingic.test,
        "combined": lingic.combined_test,
    }


def _questions(case: int, n: int, size: int, rng: np.random.Generator) -> list[tuple]:
    """x and y with a random subset of z that separates them, and with one that does not."""
    x, y, z = lingic.simulate.scit_case(case, n, size, rng=rng)
    needed = np.arange(size) < (1 if case == 1 else size)
    while (lacking := rng.random(size) < 0.5)[needed].all():
        pass
    return [(x, y, z[:, subset] if subset.any() else None) for subset in (lacking | needed, lacking)]


def cases(report: Report) -> None:
    """SCIT Figure 1: each rate is the mean over 1 to 5 columns in z. The Type II error is 1 - power."""
    tests, sizes, found, tables = conditional_tests(report.rng), range(1, 6), {}, {}
    panels = {f"Case {'I' * case}, n = {n}": (case, n) for case, n in product((1, 2), (50, 100))}
    for panel, setting in panels.items():
        draws = range(report.draws(400))
        questions = [each for size in sizes for _ in draws for each in _questions(*setting, size, report.rng)]
        for name, test in tests.items():
            pvalues = [getattr(result := test(*question), "pvalue", result) for question in questions]
            null, dependent = np.reshape(pvalues, (len(sizes), -1, 2)).T
            for size in sizes:
                found[panel, name, size] = rates(null[:, size - 1], dependent[:, size - 1], null)
            tables[name, panel] = rates(null, dependent, null)
    print_rates(report, tables)
    plot(report, "cases", "columns in z", sizes, list(panels), list(tests), lambda *key: found[key])


def _four_nodes(n: int, count: int, rng: np.random.Generator) -> list[tuple[dict, lingic.CausalGraph]]:
    # A mean degree of 1.5 gives each of the six edges a chance of one half.
    graphs = [lingic.simulate.random_dag(4, 1.5, rng=rng) for _ in range(count)]
    return [(scit_data(graph, n, rng), graph) for graph in graphs]


def small_graphs(report: Report) -> None:
    """SCIT Figure 2: the skeleton that PC finds on random four-node graphs."""
    tests, found = conditional_tests(report.rng), {}
    for n in GRAPH_SIZES:
        samples = _four_nodes(n, report.draws(150), report.rng)
        for name, test in tests.items():
            found[name, n] = skeleton_scores(partial(lingic.pc, test=test), samples)
    for name in tests:
        report.row(F1=name, **{f"n = {n}": found[name, n]["F1"].text() for n in GRAPH_SIZES})
    plot(report, "small-graphs", "rows", GRAPH_SIZES, [""], list(tests), lambda _, *key: found[key])


def _milliseconds(call: Callable, inputs: list[tuple]) -> Estimate:
    times = []
    for arguments in [inputs[0], *inputs]:  # The first call only warms up.
        start = time.process_time()
        call(*arguments)
        times.append(1000 * (time.process_time() - start))
    return mean(times[1:])


def timings(report: Report) -> None:
    """SCIT Table 1 and Figure 3, in CPU milliseconds: one test given one column, and PC on four nodes."""
    tests, count = conditional_tests(report.rng), 2 + report.draws(18)

    def row(first: dict[str, int], calls: dict[str, Callable], inputs: list[tuple], printed: list) -> None:
        figures, cells = dict(zip(tests, printed, strict=False)), {}
        for name, call in calls.items():
            taken = _milliseconds(call, inputs)
            cells[name] = taken.text(figures.get(name), digits=3 if taken.value < 10 else 1)
        report.row(**first, **cells)

    for n, printed in PRINTED_TIMES.items():
        inputs = [lingic.simulate.scit_case(1, n, rng=report.rng) for _ in range(count)]
        row({"one test, n": n}, tests, inputs, printed)
    searches = {name: partial(lingic.pc, test=test) for name, test in tests.items()}
    for n in GRAPH_SIZES:
        row({"PC, n": n}, searches, [(data,) for data, _ in _four_nodes(n, count, report.rng)], [])

"""The adapters beside the tests that their libraries come with.

python benchmarks/adapters.py [--quick] [section ...]
"""

import logging
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

import lingam
import lingic
import numpy as np
import pandas
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import CIT
from common import Report, main, peer_hsic, residual
from dowhy import gcm
from dowhy.gcm.falsify import falsify_graph
from lingic import integrations
from lingic.simulate import linear_model, mixtures, random_dag, sources
from measure import timed
from pgmpy.causal_discovery import PC
from pgmpy.ci_tests import GCM, PillaiTrace
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

ALPHA = 0.01
DOWHY_TESTS = {
    "kernel_based": gcm.kernel_based,
    "approx_kernel_based": partial(gcm.approx_kernel_based, use_bootstrap=False),
    "regression_based": gcm.regression_based,
    "lingic": integrations.dowhy.independence_test,
}
PGMPY_TESTS = {
    "GCM, linear": GCM,
    # pgmpy's nonlinear tests fit random forests by default. Splines are far quicker.
    "PillaiTrace, splines": partial(
        PillaiTrace, estimator=make_pipeline(SplineTransformer(), LinearRegression())
    ),
    "CITest": integrations.pgmpy.CITest,
}
CAUSAL_LEARN_TESTS = ["fisherz", "rcit", "lingic", "lingic_combined", "scit"]
LINGAM_TESTS = {
    "own": nullcontext,
    "lingic": integrations.lingam.patch,
    "hsic": partial(integrations.lingam.patch, test="hsic"),
}


def model(report: Report, columns: int, n: int, noise: str = "mixed") -> tuple:
    return linear_model(random_dag(columns, 2, rng=report.rng), n, noise, rng=report.rng)


def calls(report: Report) -> None:
    """Milliseconds for one test, the median over distinct queries so that no cache answers."""
    n, queries = (200, 2) if report.quick else (1000, 9)
    data = sources(n, queries + 3, rng=report.rng)
    frame = pandas.DataFrame(data).rename(columns=str)

    def on_names(test: Callable) -> Callable:
        return lambda x, y, given: test(str(x), str(y), list(map(str, given)))

    def on_arrays(test: Callable) -> Callable:
        return lambda x, y, given: test(data[:, x], data[:, y], data[:, given] if given else None)

    tests = {
        **{("causal-learn", name): CIT(data, name) for name in CAUSAL_LEARN_TESTS},
        **{("pgmpy", name): on_names(make(frame)) for name, make in PGMPY_TESTS.items()},
        **{("dowhy", name): on_arrays(test) for name, test in DOWHY_TESTS.items()},
    }
    for (library, name), test in tests.items():
        cells = {
            label: 1e3 * float(np.median([timed(test, 2, 3 + y, given)[0] for y in range(queries)]))
            for label, given in [("none given", []), ("two given", [0, 1])]
        }
        report.row(library=library, test=name, n=n, **cells)


def searches(report: Report) -> None:
    """PC at level 0.01 on 10 columns: mean seconds, and the mean F1 score of the skeleton."""
    models = [model(report, 10, 200 if report.quick else 1000) for _ in range(report.draws(5))]

    def causal_learn(name: str, data: np.ndarray) -> lingic.CausalGraph:
        found = pc(data, ALPHA, name, show_progress=False)
        return integrations.causal_learn.from_graph(found.G, range(data.shape[1]))

    def pgmpy(make: Callable, data: np.ndarray) -> lingic.CausalGraph:
        frame = pandas.DataFrame(data).rename(columns=str)
        search = PC(ci_test=make(frame), significance_level=ALPHA, n_jobs=1, show_progress=False)
        edges = [(int(x), int(y)) for x, y in search.fit(frame).skeleton_.edges]
        return lingic.CausalGraph.from_edges(edges, range(data.shape[1]))

    methods = {
        **{("causal-learn", name): partial(causal_learn, name) for name in CAUSAL_LEARN_TESTS},
        **{("pgmpy", name): partial(pgmpy, make) for name, make in PGMPY_TESTS.items()},
        ("lingic.pc", "combined"): partial(lingic.pc, alpha=ALPHA),
    }
    for (library, name), method in methods.items():
        runs = [(*timed(method, data), truth) for data, truth in models]
        seconds, f1 = np.mean([(t, lingic.compare(found, truth).skeleton.f1) for t, found, truth in runs], 0)
        report.row(library=library, test=name, seconds=seconds, **{"skeleton F1": f1})


def falsification(report: Report) -> None:
    """Seconds for dowhy's falsify_graph on a true graph of 6 columns, with 20 permutations."""
    data, truth = model(report, 6, 200 if report.quick else 1000)
    frame, graph = pandas.DataFrame(data).rename(columns=str), truth.to_networkx()
    graph = type(graph)((str(cause), str(effect)) for cause, effect in graph.edges)
    for name in ["approx_kernel_based", "regression_based", "lingic"]:
        tests = dict.fromkeys(["independence_test", "conditional_independence_test"], DOWHY_TESTS[name])
        count = report.draws(20)
        seconds, _ = timed(falsify_graph, graph, frame, **tests, n_permutations=count, n_jobs=1)
        report.row(test=name, n=len(data), seconds=seconds)


def lingam_levels(report: Report) -> None:
    """Rejections at level 0.05 of a regressor against its residual, on 300 rows; RCD's basic question."""
    adapter = integrations.lingam.hsic_test_gamma
    tests = {"own": peer_hsic, "lingic": adapter, "hsic": partial(adapter, test="hsic")}
    for noise in ["uniform", "laplace", "exponential", "lognormal"]:
        cells = {}
        for label, confounded, count in [("false positives", False, 1000), ("power", True, 300)]:
            draws = range(report.draws(count))
            pairs = [
                mixtures(300, 3, noise, dependent=confounded, whiten=False, rng=report.rng) for _ in draws
            ]
            for name, test in tests.items():
                rejected = [test(x, residual(y, x))[1] <= 0.05 for x, y in pairs]
                cells[f"{label}, {name}"] = float(np.mean(rejected))
        report.row(noise=noise, **cells)


def lingam_models(report: Report) -> None:
    """RCD and ParceLiNGAM with their defaults on 5 observed columns of 6: the means over 30 models.

    The hidden column causes two others, or none. F1 is for the directed edges. A false alarm is a pair
    reported as confounded or unordered when nothing is hidden.
    """
    n = 200 if report.quick else 500
    for noise, hidden in [
        (noise, hidden) for hidden in (0, 1) for noise in ("uniform", "laplace", "exponential")
    ]:
        models = [confounded_model(report, n, noise, hidden) for _ in range(report.draws(30))]
        for method in (lingam.RCD, lingam.BottomUpParceLiNGAM):
            scores = {}
            for name, context in LINGAM_TESTS.items():
                with context():
                    scores[name] = np.mean([score(method(), *drawn) for drawn in models], axis=0)
            seconds, f1, alarms = (
                " / ".join(f"{value:.2g}" for value in column) for column in np.array(list(scores.values())).T
            )
            report.row(
                model=method.__name__.removeprefix("BottomUp"),
                noise=noise,
                hidden=hidden,
                **{
                    "seconds (own / lingic / hsic)": seconds,
                    "F1": f1,
                    "false alarms": "" if hidden else alarms,
                },
            )


def confounded_model(report: Report, n: int, noise: str, hidden: int) -> tuple:
    observed = random_dag(5, 2, rng=report.rng)
    children = report.rng.choice(5, 2 * hidden, replace=False).tolist()
    whole = lingic.CausalGraph.from_edges([*observed.edges, *((5, child) for child in children)], range(6))
    return linear_model(whole, n, noise, weights=(0.5, 1), rng=report.rng)[0][:, :5], observed


def score(method: object, data: np.ndarray, truth: lingic.CausalGraph) -> tuple[float, float, float]:
    seconds, fitted = timed(method.fit, data)
    matrix = fitted.adjacency_matrix_
    found = lingic.CausalGraph.from_adjacency(np.nan_to_num(matrix).T != 0)
    return seconds, lingic.compare(found, truth).f1, np.isnan(matrix).sum() / 2


def lingam_scaling(report: Report) -> None:
    """Seconds for one fit on 5 columns, as the rows grow. lingam's own test stops at 2,000 rows."""
    for n in [300] if report.quick else [500, 2000, 100_000]:
        data, _ = confounded_model(report, n, "uniform", 0)
        for method in (lingam.RCD, lingam.BottomUpParceLiNGAM):
            cells = dict.fromkeys(LINGAM_TESTS, "")
            for name, context in LINGAM_TESTS.items():
                if name != "own" or n <= 2000:
                    with context():
                        cells[name] = timed(method().fit, data)[0]
            report.row(model=method.__name__.removeprefix("BottomUp"), n=n, **cells)


if __name__ == "__main__":
    # The peers' notices would land inside the tables.
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    gcm.config.disable_progress_bars()
    gcm.config.set_default_n_jobs(1)
    integrations.causal_learn.register()
    main(calls, searches, falsification, lingam_levels, lingam_models, lingam_scaling)

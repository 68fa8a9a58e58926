"""`discover` on graphs that are known in full: its wrong edges, its time and its memory."""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import lingic
import numpy as np
import pandas as pd
from common import REAL, Report, main
from known_answers import studies
from lingic import CausalGraph
from lingic.simulate import curved_model, linear_model, random_dag
from measure import megabytes, seconds, shown, timed

Model = Callable[..., tuple[np.ndarray, CausalGraph]]

CURVED: dict[str, Model] = {
    "smooth": partial(curved_model, kind="smooth"),
    "half": partial(curved_model, kind="half", noise="mixed"),
    "monotone": partial(curved_model, kind="monotone"),
    "bent": partial(curved_model, kind="bent", noise="mixed"),
}
HARDER: dict[str, Model] = {
    f"bent, {noise}": partial(curved_model, kind="bent", noise=noise) for noise in ["laplace", "gaussian"]
}
LINES: dict[str, Model] = {
    f"lines, {noise}": partial(linear_model, noise=noise) for noise in ["laplace", "uniform", "mixed"]
}


def wrong_edges(report: Report) -> None:
    """Mean SHD on 1,000 rows and a mean degree of 2 to 4, and what `discover` says of its arrows."""
    for (kind, model), size in product((CURVED | HARDER | LINES).items(), [10, 20]):
        scores, settled, backwards = [], [], 0
        for draw in range(report.draws(30)):
            data, truth = model(random_dag(size, 2 + draw % 3, rng=report.rng), 1000, rng=report.rng)
            graphs = lingic.discover(data), lingic.direct_lingam(data)
            scores.append([lingic.compare(graph, truth).shd for graph in graphs])
            settled += [edge.settled for edge in graphs[0].edges]
            backwards += sum(
                edge.settled and truth._marks[edge.effect, edge.cause] for edge in graphs[0].edges
            )
        ours, plain = np.mean(scores, axis=0)
        cells = {"discover": ours, "direct_lingam": plain, "settled": np.mean(settled)}
        report.row(kind=kind, columns=size, **cells, backwards=int(backwards))


def real_graphs(report: Report) -> None:
    """SHD on the real tables whose whole graph is known. The peers get their whole rows."""
    import flopsearch
    import lingam

    for study in filter(lambda study: study.truth, studies(Path(report.paths["real"] or REAL))):
        numbers = study.table.apply(lambda own: own.cat.codes if own.dtype == "category" else own).dropna()
        values = ((numbers - numbers.mean()) / numbers.std()).to_numpy(np.float64)
        graphs = {
            "discover": lingic.discover(study.table),
            "direct_lingam": lingic.direct_lingam(study.table, nan_policy="omit"),
            "FLOP": flopsearch.flop(values, 2.0, restarts=20) != 0,
            "lingam": lingam.DirectLiNGAM().fit(values).adjacency_matrix_.T != 0,
        }
        for peer in ("FLOP", "lingam"):
            graphs[peer] = CausalGraph.from_adjacency(graphs[peer], numbers.columns)
        cells = {name: lingic.compare(graph, study.truth).shd for name, graph in graphs.items()}
        report.row(table=study.name, edges=len(study.truth.edges), **cells)


def speed(report: Report) -> None:
    """Its mean time on graphs of mean degree 3, that over `direct_lingam`'s, and the worst graph's ratio."""
    shapes = [(200, 5, 8), (1000, 20, 8), (1000, 100, 2), (100_000, 20, 1)]
    for n, size, graphs in shapes[: 2 if report.quick else None]:
        cells = {}
        for kind, model in (CURVED | {"lines": linear_model}).items():
            tables = [
                model(random_dag(size, 3, rng=report.rng), n, rng=report.rng)[0]
                for _ in range(report.draws(graphs))
            ]
            methods = lingic.discover, lingic.direct_lingam
            ours, plain = np.transpose(
                [seconds(*(partial(own, data) for own in methods), budget=0.02) for data in tables]
            )
            cells[kind] = f"{shown(ours.mean())}, {ours.sum() / plain.sum():.1f} ({(ours / plain).max():.1f})"
        report.row(rows=n, columns=size, **cells)


def memory(report: Report) -> None:
    """The most that the process grows, in copies of a table of 20 columns."""
    for kind in ["half", "bent"]:
        data = CURVED[kind](
            random_dag(20, 3, rng=report.rng), 20_000 if report.quick else 100_000, rng=report.rng
        )[0]
        methods = lingic.discover, lingic.direct_lingam
        cells = {own.__name__: megabytes(partial(own, data)) * 2**20 / data.nbytes for own in methods}
        report.row(kind=kind, rows=len(data), **cells)


def topic(report: Report) -> None:
    """Beside TOPIC on 1,000 rows of 20 columns. It needs `uv pip install --no-deps causalchange`."""
    try:
        from causalchange import Topic
    except ImportError:
        print("\nSkipped: causalchange is not installed.")
        return
    for kind in ["smooth", "half", "monotone"] * report.draws(3):
        data, truth = CURVED[kind](random_dag(20, 3, rng=report.rng), 1000, rng=report.rng)
        theirs, model = timed(Topic(score_type="gam", seed=0).fit, pd.DataFrame(data).rename(columns=str))
        found = CausalGraph.from_edges([(int(a), int(b)) for a, b in model.graph_.edges], truth.nodes)
        (ours,) = seconds(partial(lingic.discover, data))
        errors = [lingic.compare(graph, truth).shd for graph in (lingic.discover(data), found)]
        report.row(
            kind=kind,
            discover=shown(ours),
            TOPIC=shown(theirs),
            ratio=theirs / ours,
            SHD="{} and {}".format(*errors),
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(
        wrong_edges, real_graphs, speed, memory, topic, real="the folder of real tables, with its index.json"
    )

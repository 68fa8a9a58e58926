"""The audit of models: `check` on true and on incomplete graphs, `given` with curves, and `intervene`.

python benchmarks/audit_models.py [--quick] [--seed N] [section ...]
"""

import warnings
from dataclasses import replace
from functools import partial

import lingic
import numpy as np
from audit_cells import CURVES, KINDS, column
from common import Report, main
from lingic import CausalGraph, Lag
from lingic.simulate import latent_model, mixed_model, random_dag, sources, time_series
from scipy.signal import lfilter
from scipy.special import expit

SIMULATED = ("continuous", "binary", "rating", "count", "censored", "category")
#: Discrete columns whose laws are not ours, from a standardised sum of causes.
FOREIGN = {
    "coin, skewed noise": lambda rng, sum: 1.0 * (sum + rng.exponential(size=len(sum)) > 1),
    "rating, uniform noise": lambda rng, sum: (
        1.0 * np.digitize(sum + rng.uniform(-2, 2, len(sum)), [-1, 0, 2])
    ),
    "overdispersed count": lambda rng, sum: 1.0 * rng.negative_binomial(2, expit(-sum.clip(-4, 4) / 2)),
    "earnings with zeros": lambda rng, sum: (
        (sum + rng.logistic(size=len(sum)) > -2) * np.exp(sum.clip(-4, 4) / 3 + rng.normal(0, 0.5, len(sum)))
    ),
    "rounded": lambda rng, sum: (2 * sum + rng.laplace(size=len(sum))).round(),
    "rare coin": lambda rng, sum: column("rare coin", sum, 1.0, rng),
    "forty labels": lambda rng, sum: column("category", sum, 1.0, rng),
}


def simulated(rng, n, pool):
    """Six nodes, each of a kind from the pool."""
    chosen = {node: kind for node, kind in enumerate(rng.choice(pool, 6).tolist()) if kind != "continuous"}
    return mixed_model(random_dag(6, 2.5, rng=rng), n, chosen, "mixed", rng=rng)


def foreign(rng, n, kind):
    """Two causes of one such column, and an effect of theirs."""
    a, b, noise = sources(n, 3, "mixed", rng=rng).T
    b = (b + 0.5 * a) / 1.25**0.5
    data = {"a": a, "b": b, "y": FOREIGN[kind](rng, 0.8 * a + 0.6 * b), "c": a - b + noise}
    return data, CausalGraph.from_edges([("a", "y"), ("b", "y"), ("a", "b"), ("a", "c"), ("b", "c")])


def panel(rng, n, steps, noise="laplace"):
    return time_series(3, steps, noise=noise, n_units=n // steps, rng=rng)


def persistent_panel(rng, n, steps=10):
    """x = 0.5 x[t-1] + u, and y = 0.8 y[t-1] + 0.5 x[t-1] + v, each at its unit's own level."""
    u, v = rng.laplace(size=(2, n // steps, 50 + steps))
    x = lfilter([1], [1, -0.5], u)
    y = lfilter([1], [1, -0.8], v + 0.5 * np.roll(x, 1, axis=1))
    x, y = ((own[:, 50:] + 3 * rng.normal(size=(len(own), 1))).ravel() for own in (x, y))
    edges = [(Lag(0, 1), 1), (Lag(0, 1), 0), (Lag(1, 1), 1)]
    truth = CausalGraph.from_edges(edges, [0, 1, Lag(0, 1), Lag(1, 1)])
    data = np.column_stack([x, y, np.arange(len(x)) // steps])
    return data, replace(truth, _reading=replace(truth._reading, unit=2))


def without_strongest(truth, data):
    """The graph less the edge with the smallest p-value."""
    fitted = truth.fit(data).graph.edges
    strongest = min(range(len(fitted)), key=lambda place: fitted[place].pvalue or 1)
    return replace(truth, edges=truth.edges[:strongest] + truth.edges[strongest + 1 :])


def kinds(report: Report) -> None:
    """How often `check` rejects the true graph / one that lacks its strongest edge."""
    rng = report.rng
    models = {"any mix": partial(simulated, pool=SIMULATED)}
    models |= {
        f"{kind} and continuous": partial(simulated, pool=[kind, "continuous"]) for kind in SIMULATED[1:]
    }
    models |= {f"all {kind}": partial(simulated, pool=[kind]) for kind in SIMULATED}
    models |= {kind: partial(foreign, kind=kind) for kind in FOREIGN}
    models |= {f"panel of {steps} steps": partial(panel, steps=steps) for steps in (5, 10, 50)}
    models |= {
        "panel, skewed": partial(panel, steps=10, noise="exponential"),
        "panel, persistent": persistent_panel,
    }
    for name, draw in models.items():
        cells = {}
        for n, draws in [(100, 400), (500, 400), (5000, 200)]:
            drawn = [draw(rng, n) for _ in range(report.draws(draws))]
            wrong = np.mean([not truth.check(data).ok for data, truth in drawn])
            some = [(data, truth) for data, truth in drawn[: len(drawn) // 4 + 1] if truth.edges]
            caught = np.mean([not without_strongest(truth, data).check(data).ok for data, truth in some])
            cells[f"n = {n:,}"] = f"{wrong:.3f} / {caught:.2f}"
        report.row(model=name, **cells)


def shared_causes(rng, n, shape):
    """What `given` adds to every node, and its columns."""
    z, w = rng.normal(size=(2, n))
    if shape == "any kind and curve":
        z = column(rng.choice(KINDS[:-1]), np.zeros(n), 1.0, rng)
        return CURVES[rng.integers(len(CURVES))]((z - z.mean()) / (z.std() or 1)), {"z": z}
    shapes = {
        "line": z,
        "square": z**2,
        "wave": 1.4 * np.sin(3 * z),
        "step": 2.0 * (z > 0.3),
        "product": z * w,
        "switch": 2 * (z > 0) * w,
    }
    return shapes[shape], {"z": z, "w": w}


def given_curves(report: Report) -> None:
    """With a shared effect of `given`: false edges between two nodes, the coverage of a zero effect, and how
    often `gin` finds two clusters.
    """
    rng = report.rng
    for shape in ["line", "square", "wave", "step", "product", "switch", "any kind and curve"]:
        for n in (200, 1000, 10_000):
            found = []
            for _ in range(report.draws(200)):
                (shared, given), (u, v) = shared_causes(rng, n, shape), sources(n, 2, rng=rng).T
                data, names = {"x": shared + u, "y": shared + v} | given, list(given)
                graph = lingic.direct_lingam(data, given=names)
                drawn = replace(graph, edges=(lingic.Edge("x", "y"),))
                low, high = drawn.fit(data).effect("x", "y").confidence_interval()
                items, truth = latent_model(n, 2, noise="exponential", rng=rng)
                items = dict(enumerate(items.T + np.outer(rng.uniform(1, 2, items.shape[1]), shared))) | given
                clusters = lingic.gin(items, given=names).clusters
                edges = len(graph.edges), len(lingic.pc(data, given=names).edges)
                found.append([*edges, low <= 0 <= high, set(clusters) == set(truth.clusters)])
            titles = ["direct_lingam", "pc", "effect covers", "gin"]
            report.row(shape=shape, n=n, **dict(zip(titles, np.mean(found, axis=0), strict=True)))


def as_numbers(values):
    return (values == "b") * 1.0 if values.dtype.kind in "UO" else values


def interventions(report: Report) -> None:
    """In a -> m -> y with a -> y, on 5,000 rows, a is set to 1. The mean change of each node by `intervene` /
    by the simulator, and the root mean square of their difference over the draws.
    """
    dag = CausalGraph.from_edges([("a", "m", 0.8), ("m", "y", 0.8), ("a", "y", 0.5)])
    for kind in SIMULATED:
        chosen, found = {} if kind == "continuous" else {"m": kind}, []
        for seed in report.rng.integers(2**32, size=report.draws(100)):
            data, truth = mixed_model(dag, 5000, chosen, rng=seed)
            worlds = (
                truth.fit(data).intervene(data, {"a": 1}),
                mixed_model(dag, 5000, chosen, intervention={"a": 1}, rng=seed)[0],
            )
            found.append(
                [[np.mean(as_numbers(own[name]) - as_numbers(data[name])) for own in worlds] for name in "my"]
            )
        means, errors = np.mean(found, axis=0), np.sqrt(np.mean(np.diff(found) ** 2, axis=0)).ravel()
        cells = {
            name: f"{own:.3f} / {true:.3f}, {error:.3f}"
            for name, (own, true), error in zip("my", means, errors, strict=True)
        }
        report.row(kind=kind, **cells)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(kinds, given_curves, interventions)

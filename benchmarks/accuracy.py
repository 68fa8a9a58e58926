"""How well the discovery methods recover known graphs, beside their peers.

python benchmarks/accuracy.py [--quick] [section ...]
"""

import warnings
from collections.abc import Callable

import lingic
import numpy as np
from common import Report, main
from lingic.simulate import FAMILIES, latent_model, linear_model, random_dag

SUITE = [*FAMILIES[:8], "mixed"]
OTHER_NOISE = {
    "lognormal": "lognormal",
    "logistic": lambda rng, n: rng.logistic(0, 0.55, n),
    "beta(2, 5)": lambda rng, n: rng.beta(2, 5, n) * 6.26,
    "Gumbel": lambda rng, n: rng.gumbel(0, 0.78, n),
    "contaminated normal": lambda rng, n: rng.normal(0, np.where(rng.random(n) < 0.05, 3.4, 0.68)),
    "t(2)": lambda rng, n: rng.standard_t(2, n),
    "binary": "binary",
    "Poisson(1)": "poisson",
    "Bernoulli(0.2)": lambda rng, n: (rng.random(n) < 0.2) * 2.5,
}


def distances(
    report: Report, draws: int, n: int, size: int, noise: object, step: float = 0, degree: float = 3.5
) -> np.ndarray:
    """Per draw, the structural Hamming distances of our default and of lingam's."""
    from lingam import DirectLiNGAM

    found = []
    for _ in range(report.draws(draws)):
        data, truth = linear_model(random_dag(size, degree, rng=report.rng), n, noise, rng=report.rng)
        data = (data - data.mean(axis=0)) / data.std(axis=0)
        data = np.round(data / step + report.rng.random(size)) * step if step else data
        peer = lingic.CausalGraph.from_adjacency(DirectLiNGAM().fit(data).adjacency_matrix_.T)
        found.append([lingic.compare(graph, truth).shd for graph in (lingic.direct_lingam(data), peer)])
    return np.array(found)


def distance_row(report: Report, label: str, found: np.ndarray) -> None:
    means, errors = found.mean(axis=0), found.std(axis=0) / len(found) ** 0.5
    ours, peer = (f"{mean:.2f} ± {error:.2f}" for mean, error in zip(means, errors, strict=True))
    report.row(data=label, lingic=ours, lingam=peer, ratio=f"{means[0] / max(means[1], 1e-9):.2f}")


def suite(report: Report) -> None:
    """Mean structural Hamming distance on 12 variables of mean degree 3.5, at n = 200."""
    found = [distances(report, 60, 200, 12, noise) for noise in SUITE]
    for label, rows in zip([*SUITE, "all nine"], [*found, np.vstack(found)], strict=True):
        distance_row(report, label, rows)


def elsewhere(report: Report) -> None:
    """The same on other noise; then, over the suite's nine families, other sizes and rounded columns."""
    for label, noise in OTHER_NOISE.items():
        distance_row(report, label, distances(report, 40, 200, 12, noise))
    for label, draws, n, size, step in [
        ("n = 1,000", 10, 1000, 12, 0),
        ("25 variables, n = 1,000", 1, 1000, 25, 0),
        ("8 variables, n = 500, rounded to 0.5 sd", 20, 500, 8, 0.5),
        ("the same, rounded to 1 sd", 20, 500, 8, 1),
        ("the same, rounded to 1.5 sd", 20, 500, 8, 1.5),
    ]:
        distance_row(report, label, np.vstack([distances(report, draws, n, size, f, step) for f in SUITE]))
    for n in (200, 1000):
        found = np.vstack([distances(report, 5, n, 12, noise, degree=11) for noise in SUITE])
        distance_row(report, f"complete graph, n = {n:,}", found)


def peer_clusters(data: np.ndarray) -> tuple[tuple[int, ...], ...]:
    import andrey

    return tuple(tuple(sorted(cluster)) for cluster in andrey.gin(data).metadata["causal_order"])


def latents(report: Report) -> None:
    """The share of runs in which GIN finds the exact clusters and order, at n = 500 and 1,000."""
    methods: dict[str, Callable] = {"lingic": lambda data: lingic.gin(data).clusters, "andrey": peer_clusters}
    families = ["exponential", "laplace", "uniform", "t5", "gamma5", "bimodal"]
    cases = {f"3 latents, 3 indicators, {noise}": ([noise], {}) for noise in families} | {
        "all six, with a pure-noise column": (families, {"n_unrelated": 1}),
        "all six, 2 indicators": (families, {"n_indicators": 2}),
        "all six, 2 parents in the first cluster": (families, {"first_latents": 2}),
        "all six, 5 latents": (families, {"n_clusters": 5}),
    }
    for label, (noises, shape) in cases.items():
        shares = {}
        for (name, method), draws in zip(methods.items(), [600, 24], strict=True):
            models = (
                latent_model([500, 1000][i % 2], noise=noises[i // 2 % len(noises)], rng=report.rng, **shape)
                for i in range(report.draws(draws))
            )
            shares[name] = f"{np.mean([method(data) == truth.clusters for data, truth in models]):.2f}"
        report.row(model=label, **shares)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(suite, elsewhere, latents)

"""The time and the memory of every public call, beside the fastest peer.

python benchmarks/timings.py [--quick] [section ...]
"""

import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from contextlib import suppress
from functools import partial
from itertools import combinations

import andrey
import lingic
import numpy as np
import pandas
import polars
from andrey.core.ci import make_indep_test
from common import REAL, Report, main, peer_hsic, residual
from lingic.simulate import (
    hidden_model,
    latent_model,
    linear_model,
    mixed_model,
    random_dag,
    sources,
    spoil,
    time_series,
)
from measure import Call, megabytes, seconds, shown, timed
from scipy import stats


def columns(report: Report, n: int, count: int = 2, noise: str = "laplace") -> np.ndarray:
    return sources(n, count, noise, rng=report.rng).T.copy()


def table(report: Report, n: int, size: int, degree: float = 3.5) -> np.ndarray:
    return linear_model(random_dag(size, degree, rng=report.rng), n, rng=report.rng)[0]


def sizes(report: Report, *full: object, quick: int = 2) -> tuple:
    return full[:quick] if report.quick else full


def best(report: Report, *calls: Call) -> list[float]:
    return seconds(*calls, budget=0.05 if report.quick else 0.5)


def race(report: Report, call: str, size: str, ours: Call, peer: str, theirs: Call) -> None:
    own, other = best(report, ours, theirs)
    cells = {"call": call, "size": size, "time": shown(own), "peak MB": megabytes(ours)}
    report.row(**cells, peer=peer, **{"its time": shown(other), "times faster": other / own})


def correlation(report: Report) -> None:
    """`test` over `scipy.stats.pearsonr`, on Laplace data and on lognormal."""
    for n in sizes(report, 25, 100, 1000, 10**4, 10**5, 10**6, 10**7, quick=5):
        light, heavy = columns(report, n), columns(report, n, noise="lognormal")
        calls = [partial(test, *pair) for test in (lingic.test, stats.pearsonr) for pair in (light, heavy)]
        own, own_heavy, other, other_heavy = best(report, *calls)
        ratios = {"ratio": f"{own / other:.2f}", "ratio on lognormal": f"{own_heavy / other_heavy:.2f}"}
        report.row(n=n, test=shown(own), pearsonr=shown(other), **ratios)


def peer_test(name: str, *variables: np.ndarray) -> Call:
    data = np.column_stack(variables)
    return lambda: make_indep_test(name, data)(0, 1, list(range(2, len(variables))))


def numpy_scit(x: np.ndarray, y: np.ndarray) -> float:
    x, y = stats.zscore([x, y], axis=1)
    moved = np.vstack([y, np.random.default_rng(0).permuted(np.tile(y, (999, 1)), axis=1)])
    similarities = [np.exp(-0.5 * (x - sign * moved) ** 2).mean(axis=1) for sign in (1, -1)]
    scores = np.abs(stats.zscore(similarities, axis=1)).max(axis=0)
    return np.mean(scores >= scores[0])


def tests(report: Report) -> None:
    """Each test beside the fastest peer that answers the same question."""
    import dcor

    for n in sizes(report, 1000, 100_000, quick=1):
        x, y, *z = columns(report, n, 4)
        xi, rcot = partial(stats.chatterjeexi, x, y), peer_test("rcot", x, y, *z)
        for call, ours, peer, theirs in [
            ("test", partial(lingic.test, x, y), "chatterjeexi", xi),
            ("hsic", partial(lingic.hsic, x, y), "chatterjeexi", xi),
            ("residual_test", partial(lingic.residual_test, x, y), "chatterjeexi", xi),
            (
                "dependence",
                partial(lingic.dependence, x, y),
                "dcor",
                partial(dcor.distance_correlation, x, y),
            ),
            ("fisher_z", partial(lingic.fisher_z, x, y), "pearsonr", partial(stats.pearsonr, x, y)),
            (
                "fisher_z, 2 given",
                partial(lingic.fisher_z, x, y, z),
                "andrey",
                peer_test("fisherz", x, y, *z),
            ),
            ("test, 2 given", partial(lingic.test, x, y, z), "andrey's RCoT", rcot),
            ("hsic, 2 given", partial(lingic.hsic, x, y, z), "andrey's RCoT", rcot),
            ("combined_test, 2 given", partial(lingic.combined_test, x, y, z), "andrey's RCoT", rcot),
        ]:
            race(report, call, f"{n:,}", ours, peer, theirs)
    x, y, *z = columns(report, 10_000, 4)
    race(
        report,
        "test, 2 given",
        "10,000",
        partial(lingic.test, x, y, z),
        "andrey's RCoT",
        peer_test("rcot", x, y, *z),
    )
    x, y = columns(report, 1000)
    for call, ours in [
        ("test", partial(lingic.test, x, y)),
        ("hsic", partial(lingic.hsic, x, y)),
        ("residual_test", partial(lingic.residual_test, x, y)),
        ("test, 999 permutations", partial(lingic.test, x, y, null="permutation", n_resamples=999)),
        ("test, asymptotic", partial(lingic.test, x, y, null="asymptotic")),
    ]:
        race(report, call, "1,000", ours, "lingam's HSIC", partial(peer_hsic, x, residual(y, x)))
    race(report, "scit", "1,000", partial(lingic.scit, x, y), "NumPy", partial(numpy_scit, x, y))
    wide = np.hsplit(sources(2000, 6, rng=report.rng), 2)
    race(
        report,
        "test, 3 by 3",
        "2,000",
        partial(lingic.test, *wide),
        "lingam's HSIC",
        partial(peer_hsic, *wide),
    )
    data = columns(report, 1000, 60)

    def loop() -> list:
        return [lingic.test(*pair, nan_policy="omit") for pair in combinations(data, 2)]

    race(report, "pairwise", "1,000 x 60", partial(lingic.pairwise, data.T), "a loop over test", loop)
    data[report.rng.random(data.shape) < 0.02] = np.nan
    ours = partial(lingic.pairwise, data.T, nan_policy="omit")
    race(report, "pairwise, 2% missing", "1,000 x 60", ours, "a loop over test", loop)


def lingam(report: Report) -> None:
    """`direct_lingam` and what is built on it, on random graphs of mean degree 3.5."""
    from lingam import DirectLiNGAM

    shapes = (1000, 5), (1000, 20), (1000, 50), (1000, 100), (10_000, 20), (100_000, 15), (50, 10)
    inputs = {f"{n:,} x {size}": table(report, n, size) for n, size in sizes(report, *shapes)}
    inputs["1,000 x 30, degree 15"] = table(report, 1000, 30, 15)
    complete = random_dag(20 if report.quick else 60, 59, rng=report.rng)
    inputs[f"1,000 x {len(complete.nodes)}, complete"] = linear_model(
        complete, 1000, weights=(0.1, 0.4), rng=report.rng
    )[0]
    for size, data in inputs.items():
        ours, theirs = (partial(package.direct_lingam, data) for package in (lingic, andrey))
        race(report, "direct_lingam", size, ours, "andrey", theirs)
    data = table(report, 1000, 10)
    graph, model = lingic.direct_lingam(data), DirectLiNGAM().fit(data)
    theirs = partial(model.get_error_independence_p_values, data)
    race(report, "check", "1,000 x 10", partial(graph.check, data), "lingam", theirs)

    def loop() -> list:
        return [andrey.direct_lingam(report.rng.choice(data, len(data))) for _ in range(200)]

    race(report, "bootstrap", "1,000 x 10", partial(lingic.bootstrap, data), "a loop over andrey", loop)


def curves(report: Report) -> None:
    """`nonlinear_test` beside andrey-core's RCoT."""
    for n in sizes(report, 1000, 10_000, 100_000, quick=1):
        for count in (1, 3):
            x, y, *z = columns(report, n, 2 + count)
            race(
                report,
                f"nonlinear_test, {count} given",
                f"{n:,}",
                partial(lingic.nonlinear_test, x, y, z),
                "andrey's RCoT",
                peer_test("rcot", x, y, *z),
            )


def shapes(report: Report) -> None:
    """`direct_lingam` beside FLOP and BOSS: mean wrong edges and time. With Gaussian noise, and for the
    peers, the errors are of the class.
    """
    import flopsearch

    def flop(restarts: int) -> tuple[str, Call]:
        return f"FLOP, {restarts} restarts", lambda data: flopsearch.flop(data, 2.0, restarts=restarts) != 0

    boss = "BOSS", lambda data: andrey.boss(data, lambda_value=3.0, seed=0).structure.to_numpy() == 1
    for n, size, noise, draws, (peer, theirs) in sizes(
        report,
        (1000, 100, "laplace", 20, flop(0)),
        (1000, 50, "gaussian", 20, flop(20)),
        (1000, 300, "laplace", 6, flop(0)),
        (100, 200, "laplace", 6, boss),
    ):
        found = []
        for _ in range(report.draws(draws)):
            data, truth = linear_model(random_dag(size, rng=report.rng), n, noise, rng=report.rng)
            (own, graph), (other, marks) = timed(lingic.direct_lingam, data), timed(theirs, data)
            errors = (
                lingic.compare(graph, truth, cpdag=noise == "gaussian").shd,
                lingic.compare(lingic.CausalGraph.from_adjacency(marks), truth, cpdag=True).shd,
            )
            found.append([errors[0], own, errors[1], other])
        errors, own, its_errors, other = np.mean(found, axis=0)
        report.row(
            size=f"{n:,} x {size}",
            noise=noise,
            SHD=errors,
            time=shown(own),
            peer=peer,
            **{"its SHD": its_errors, "its time": shown(other), "times faster": other / own},
        )


def features(report: Report) -> None:
    """Each kind of table over the time of `direct_lingam` on a clean array of 10 columns."""
    for n in sizes(report, 1000, 100_000, quick=1):
        rng, dag = report.rng, random_dag(10, rng=report.rng)
        clean = linear_model(dag, n, rng=rng)[0]
        mixed = mixed_model(dag, n, {0: "binary", 1: "binary", 2: "rating", 3: "censored"}, rng=rng)[0]
        labelled = pandas.DataFrame(mixed_model(dag, n, {0: "category"}, n_groups=6, rng=rng)[0]).rename(
            columns=str
        )
        find, graph = lingic.direct_lingam, lingic.direct_lingam(clean)
        calls = {
            "clean": partial(find, clean),
            "1% bad cells": partial(find, spoil(clean, 0.01, rng=rng)),
            "15% missing": partial(find, spoil(clean, 0.15, np.nan, rng=rng), nan_policy="omit"),
            "four discrete columns": partial(find, mixed),
            "text and groups, pandas": partial(find, labelled, given="group"),
            "the same, polars": partial(find, polars.from_pandas(labelled), given="group"),
            "hidden=True": partial(find, hidden_model(dag, n, rng=rng)[0], hidden=True),
            "lags=2": partial(find, time_series(10, n, 2, rng=rng)[0], lags=2),
            "check": partial(graph.check, clean),
            "fit and effect": lambda graph=graph, clean=clean: graph.fit(clean).effect(
                graph.order[0], graph.order[-1]
            ),
        }
        base, *times = seconds(*calls.values(), budget=0.1)
        report.row(
            n=n,
            clean=shown(base),
            **{name: f"{own / base:.1f}" for name, own in zip(list(calls)[1:], times, strict=True)},
        )


def categories(report: Report) -> None:
    """`direct_lingam` on categories of many labels: a chain of six columns of which three have 20 labels, and
    the census table `adult` as it is and resampled.
    """
    chain = pandas.DataFrame(sources(2000, 6, rng=report.rng).cumsum(axis=1))
    for name in (1, 3, 5):
        chain[name] = pandas.Categorical(pandas.qcut(chain[name], 20, labels=False))
    tables = {"chain": [chain]}
    if (path := REAL / "adult.csv").exists():
        adult = pandas.read_csv(path)
        tables["adult"] = [adult, adult.sample(30_000, replace=True, random_state=report.rng)]
    for name, own in tables.items():
        for data in own:
            (duration,) = best(report, partial(lingic.direct_lingam, data, nan_policy="omit"))
            report.row(table=name, size="{:,} x {}".format(*data.shape), time=shown(duration))


def searches(report: Report) -> None:
    """`pc` on random graphs of mean degree 3.5, and `gin` on three indicators a latent, at n = 1,000."""
    for size, degree in sizes(report, (5, 3.5), (50, 3.5), (200, 3.5), (500, 3.5), (30, 10)):
        data = table(report, 1000, size, degree)
        label = f"{size}{f', degree {degree}' * (degree != 3.5)}"
        ours = partial(lingic.pc, data, test="fisher_z")
        race(report, "pc, fisher_z", label, ours, "andrey", partial(andrey.pc, data))
    data = table(report, 1000, 10 if report.quick else 20)
    for test in ["lingic", "combined", "hsic"]:
        ours, theirs = partial(lingic.pc, data, test=test), partial(andrey.pc, data, indep_test="rcot")
        race(report, f"pc, {test}", str(data.shape[1]), ours, "andrey with RCoT", theirs)
    for count in sizes(report, 3, 6, quick=1):
        data, _ = latent_model(1000, count, rng=report.rng)
        race(report, "gin", str(3 * count), partial(lingic.gin, data), "andrey", partial(andrey.gin, data))


def containers(report: Report) -> None:
    """The same calls on the columns of an array, a pandas frame and a polars frame."""
    for n in sizes(report, 1000, 100_000, quick=1):
        data = np.asfortranarray(table(report, n, 10))
        frame = pandas.DataFrame(data).add_prefix("v")
        other = polars.from_pandas(frame)
        held = {
            "array": (data, data[:, 0], data[:, 1], data[:, 2:4]),
            "pandas": (frame, frame["v0"], frame["v1"], frame[["v2", "v3"]]),
            "polars": (other, other["v0"], other["v1"], other[["v2", "v3"]]),
        }
        for call, function, used in [
            ("test", lingic.test, slice(1, 3)),
            ("test, 2 given", lingic.test, slice(1, 4)),
            ("pearsonr", stats.pearsonr, slice(1, 3)),
            *(
                (f"{name}, 10 columns", getattr(lingic, name), slice(1))
                for name in ["pairwise", "direct_lingam", "pc"]
            ),
        ]:
            times = best(report, *(partial(function, *arguments[used]) for arguments in held.values()))
            report.row(call=call, n=n, **dict(zip(held, map(shown, times), strict=True)))


def awkward(report: Report) -> None:
    """Time on awkward input over the time on contiguous Laplace columns of the same size."""
    calls = {
        "test": lambda data: lingic.test(data[:, 0], data[:, 1]),
        "test, 2 given": lambda data: lingic.test(data[:, 0], data[:, 1], data[:, 2:4]),
        "hsic": lambda data: lingic.hsic(data[:, 0], data[:, 1]),
        "residual_test": lambda data: lingic.residual_test(data[:, 0], data[:, 1]),
        "dependence": lambda data: lingic.dependence(data[:, 0], data[:, 1]),
        "scit": lambda data: lingic.scit(data[:, 0], data[:, 1], n_resamples=19),
        "test, 3 by 3": lambda data: lingic.test(data[:2000, :3], data[:2000, 3:]),
        "pairwise": lingic.pairwise,
        "direct_lingam": lingic.direct_lingam,
    }
    for n in sizes(report, 1000, 30_000, 10**6, quick=1):
        plain = columns(report, n, 6).T
        outlier = plain.copy("F")
        outlier[range(6), range(6)] = 1e9
        kinds = {
            "t(3)": columns(report, n, 6, "t3").T,
            "Cauchy": report.rng.standard_cauchy((6, n)).T,
            "outlier": outlier,
            "ties": columns(report, n, 6, "binary").T,
            "sorted": np.asfortranarray(plain[plain[:, 0].argsort()]),
            "strided": plain.copy("C"),
            "float32": plain.astype(np.float32),
        }
        for name, call in calls.items():
            base, *times = seconds(*(partial(call, data) for data in [plain, *kinds.values()]), budget=0.05)
            ratios = {kind: f"{own / base:.1f}" for kind, own in zip(kinds, times, strict=True)}
            report.row(call=name, n=n, Laplace=shown(base), **ratios)


def large(report: Report) -> None:
    """One run of each on large input. The memory is beyond the input's."""
    scale = 20 if report.quick else 1
    for call, n, count, run in [
        ("test", 2 * 10**7, 2, lambda data: lingic.test(*data.T)),
        ("test, 2 given", 10**6, 4, lambda data: lingic.test(*data.T[:2], data[:, 2:])),
        ("hsic", 10**6, 2, lambda data: lingic.hsic(*data.T)),
        ("residual_test", 10**6, 2, lambda data: lingic.residual_test(*data.T)),
        ("scit", 10**5, 2, lambda data: lingic.scit(*data.T)),
        ("nonlinear_test, 3 given", 10**6, 5, lambda data: lingic.nonlinear_test(*data.T[:2], data[:, 2:])),
        ("fit and one effect", 10**6, 20, lambda data: random_dag(20, rng=0).fit(data).effect(0, 1)),
        ("direct_lingam", 2000 * scale, 1000 // scale, lingic.direct_lingam),
        ("test, 3 by 3", 200_000, 6, lambda data: lingic.test(*np.hsplit(data, 2))),
        ("pairwise", 10_000, 60, lingic.pairwise),
        ("pairwise", 1000 * scale, 500 // scale, lingic.pairwise),
        ("pc", 1000 * scale, 500 // scale, lingic.pc),
        ("direct_lingam", 250_000, 150 // scale, lingic.direct_lingam),
    ]:
        data = np.asfortranarray(table(report, n // scale, count, 3.5 * (count > 6)))
        duration, peak = timed(megabytes, partial(run, data))
        cells = {"time": shown(duration), "input MB": data.nbytes / 2**20, "peak MB": peak}
        report.row(call=call, size=f"{len(data):,} x {count}", **cells)


def responses(report: Report) -> None:
    """The cost of the import, and the longest wait after Ctrl-C."""
    imports = [
        partial(subprocess.run, [sys.executable, "-c", f"import {name}"])
        for name in ("lingic", "scipy.special")
    ]
    own, other = seconds(*imports, budget=0.5 if report.quick else 5)
    report.row(what="import lingic", time=f"{shown(own)}, {own / other:.2f} of scipy.special's")
    data, waits = table(report, 50_000, 100), []
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for call in [
        partial(lingic.test, *data.T[:2], null="permutation", n_resamples=10**6),
        partial(lingic.test, data[:, :31], data[:, 31:62]),
        partial(lingic.direct_lingam, data, measure="hsic"),
        partial(lingic.pc, data, test="scit"),
        partial(
            lingic.direct_lingam,
            pandas.DataFrame(data[:, :30].argsort(axis=0).argsort(axis=0) // 500).astype("category"),
        ),
    ]:
        start = time.perf_counter()
        with suppress(KeyboardInterrupt):
            threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
            call()
            raise RuntimeError("the call ended before the interrupt")
        waits.append(time.perf_counter() - start - 0.5)
    report.row(what="Ctrl-C", time=shown(max(waits)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(f"{lingic.get_num_threads()} threads, {lingic._core.SIMD_LEVEL}")
    main(
        correlation,
        tests,
        curves,
        lingam,
        shapes,
        features,
        categories,
        searches,
        containers,
        awkward,
        large,
        responses,
    )

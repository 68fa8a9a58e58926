"""Discovery on bad cells, mixed columns, gaps, hidden causes and time; and the intervals of effects.

python benchmarks/real_tables.py [--quick] [section ...]
"""

import warnings
from dataclasses import replace
from functools import partial

import lingic
import numpy as np
from common import Report, main
from lingic import CausalGraph, Knowledge, Lag, compare, direct_lingam
from lingic._graphs.orientation import equivalence_class
from lingic.simulate import hidden_model, linear_model, mixed_model, random_dag, sources, spoil, time_series
from measure import shown, timed

MIXED = {0: "binary", 1: "binary", 2: "rating", 3: "censored"}


def plain(rng, size=10, noise="laplace", n=1000):
    return linear_model(random_dag(size, rng=rng), n, noise, rng=rng)


def mixed(rng, kinds=MIXED, **options):
    return mixed_model(random_dag(10, rng=rng), 1000, kinds, rng=rng, **options)


def spoiled(rng, share, value=9999, size=10):
    data, truth = plain(rng, size)
    return spoil(data, share, value, rng=rng), truth


def tables(report: Report) -> None:
    """`direct_lingam` on 1,000 rows and 10 columns: mean wrong edges, and the settled ones."""
    rng = report.rng

    def partly_gaussian(rng, n):
        return rng.normal(size=n) if rng.random() < 0.5 else rng.laplace(0, 0.7, n)

    def curved():
        cause, noise = sources(1000, 2, "mixed", rng=rng).T
        bend = [np.tanh, np.cbrt, lambda x: x**3 / 4, lambda x: np.exp(x / 2)][rng.integers(4)]
        return np.column_stack([cause, bend(cause) + rng.uniform(0.2, 1) * noise]), CausalGraph.from_edges(
            [(0, 1)]
        )

    def died(noise):
        dose = sources(1000, 1, noise, rng=rng)[:, 0]
        return np.column_stack([dose, dose + rng.logistic(size=1000) > 0]), CausalGraph.from_edges([(0, 1)])

    for name, draw, options in [
        ("clean", partial(plain, rng), {}),
        ("one bad cell", partial(spoiled, rng, 0), {}),
        ("1% of cells at 9999", partial(spoiled, rng, 0.01), {}),
        ("two yes/no, a rating, one censored", partial(mixed, rng), {}),
        ("a count", partial(mixed, rng, {0: "count"}), {}),
        ("a three-level category", partial(mixed, rng, {0: "category"}), {}),
        ("six groups in given", partial(mixed, rng, {}, n_groups=6), {"given": "group"}),
        ("20 columns, 15% missing", partial(spoiled, rng, 0.15, np.nan, 20), {"nan_policy": "omit"}),
        ("Gaussian noise", partial(plain, rng, noise="gaussian"), {}),
        ("half of the noise Gaussian", partial(plain, rng, noise=partly_gaussian), {}),
        ("a monotone curved pair", curved, {}),
        ("dose -> died", partial(died, "laplace"), {}),
        ("the same, Gaussian dose", partial(died, "gaussian"), {}),
    ]:
        distances, edges, settled, turned, seconds = [], 0, 0, 0, []
        for data, truth in (draw() for _ in range(report.draws(200))):
            duration, graph = timed(direct_lingam, data, **options)
            sure = {(edge.effect, edge.cause) for edge in graph.edges if edge.settled}
            edges, settled = edges + len(graph.edges), settled + len(sure)
            turned += len(sure & {(edge.cause, edge.effect) for edge in truth.edges})
            distances.append(compare(graph, truth).shd)
            seconds.append(duration)
        shares = {"settled": f"{settled / edges:.0%}", "of those reversed": f"{turned} of {settled}"}
        report.row(table=name, SHD=np.mean(distances), **shares, time=shown(np.median(seconds)))


def wrong_unit(rng, n=1000):
    data, truth = plain(rng, n=n)
    return np.where(rng.random(data.shape) < 0.01, 100 * data, data), truth


def one_far_cell(rng):
    data, truth = plain(rng)
    data[0, 0] = 15 * data[:, 0].std()
    return data, truth


def independent(draw, n):
    return draw(size=(n, 10)), CausalGraph.from_edges([], range(10))


def cells(report: Report) -> None:
    """Bad cells and true tails in 10 columns: the cells set aside, `direct_lingam`'s wrong edges, and the
    errors in `pc`'s skeleton. There are 1,000 rows unless stated.
    """
    rng = report.rng
    tails = {
        "lognormal(0, 1.5)": partial(rng.lognormal, 0, 1.5),
        "Pareto(1.5)": partial(rng.pareto, 1.5),
        "Cauchy": rng.standard_cauchy,
    }
    for name, draw in [
        ("clean", partial(plain, rng)),
        ("one cell at 15 standard deviations", partial(one_far_cell, rng)),
        ("one cell at 9999", partial(spoiled, rng, 0)),
        ("1% at -99", partial(spoiled, rng, 0.01, -99)),
        ("1% at 9999", partial(spoiled, rng, 0.01)),
        ("8% at -99", partial(spoiled, rng, 0.08, -99)),
        ("8% at 9999", partial(spoiled, rng, 0.08)),
        ("1% a hundred times too large", partial(wrong_unit, rng)),
        ("the same, n = 5,000", partial(wrong_unit, rng, 5000)),
        ("t(2) noise", partial(plain, rng, noise=lambda rng, n: rng.standard_t(2, n))),
        ("Cauchy noise", partial(plain, rng, noise=lambda rng, n: rng.standard_cauchy(n))),
        *(
            (f"independent {tail}, n = {n:,}", partial(independent, tails[tail], n))
            for tail in tails
            for n in (500, 2000)
        ),
    ]:
        models = [draw() for _ in range(report.draws(200))]
        graphs = [(direct_lingam(data), truth) for data, truth in models]
        skeletons = [compare(lingic.pc(data), truth).skeleton for data, truth in models[: report.draws(20)]]
        report.row(
            table=name,
            **{"set aside": np.mean([graph.set_aside for graph, _ in graphs])},
            SHD=np.mean([compare(graph, truth).shd for graph, truth in graphs]),
            pc=np.mean([skeleton.shd for skeleton in skeletons]),
        )


def outcomes(report: Report) -> None:
    """A treatment's effect on outcomes with far values: its mean estimate, and how often the 95% interval
    covers it. The treatment is a coin in 10,000 rows unless stated.
    """
    rng, graph = report.rng, CausalGraph.from_edges([(0, 1)])

    def coin():
        return rng.integers(2, size=10_000)

    def claims(x):
        return rng.random(len(x)) < 0.01 + 0.02 * x

    def noise(x):
        return rng.normal(size=len(x))

    def five_rows():
        return rng.permutation(300) < 5

    for name, treatment, outcome, truth in [
        ("lognormal", coin, lambda x: (1 + x) * rng.lognormal(0, 1.5, len(x)), np.exp(1.125)),
        ("negative binomial", coin, lambda x: rng.negative_binomial(0.2, 0.2 / (2.2 + 2 * x)), 2.0),
        ("Pareto(2.5)", coin, lambda x: (1 + x) * rng.pareto(2.5, len(x)), 1 / 1.5),
        ("Pareto(1.5)", coin, lambda x: (1 + x) * rng.pareto(1.5, len(x)), 2.0),
        ("rare claims near 50, else 0", coin, lambda x: claims(x) * (50 + noise(x)), 1.0),
        ("rare claims of 50, else 0", coin, lambda x: 50 * claims(x), 1.0),
        ("rare claims near 50, else noise", coin, lambda x: 50 * claims(x) + noise(x), 1.0),
        ("rare claims of 50, else noise", coin, lambda x: np.where(claims(x), 50, noise(x)), 1.0),
        ("normal, with one 9999", coin, lambda x: spoil(x + noise(x), 0, rng=rng), 1.0),
        ("rare claims and one 9999", coin, lambda x: spoil(50 * claims(x) + noise(x), 0, rng=rng), 1.0),
        ("normal, with 8% at -99", coin, lambda x: spoil(x + noise(x), 0.08, -99, rng=rng), 1.0),
        ("5 treated rows of 300", five_rows, lambda x: 20 * x + noise(x), 20.0),
    ]:
        treatments = (treatment() for _ in range(report.draws(400)))
        effects = [graph.fit(np.column_stack([x, outcome(x)])).effect(0, 1) for x in treatments]
        intervals = [effect.confidence_interval() for effect in effects]
        report.row(
            outcome=name,
            truth=float(truth),
            estimate=np.mean([effect.value for effect in effects]),
            covers=np.mean([low <= truth <= high for low, high in intervals]),
        )


def gaps(report: Report) -> None:
    """Columns that share few rows or none, of 1,000, and categories with rare labels: the share of runs."""
    rng = report.rng
    methods = {
        "direct_lingam": direct_lingam,
        "hidden=True": partial(direct_lingam, hidden=True),
        "pc": lingic.pc,
    }

    def halves():
        z, u, v = sources(1000, 3, rng=rng).T
        is_first = np.arange(1000) < 500
        return {"z": z, "x": np.where(is_first, z + u, np.nan), "y": np.where(is_first, np.nan, z + v)}

    def nearly_empty(count):
        a, u, v = sources(1000, 3, rng=rng).T
        b = 0.3 * a + u
        return {"a": a, "b": b, "c": np.where(np.arange(1000) < count, a + b + v, np.nan)}

    def rare_labels():
        chances = np.arange(1, 41) ** -1.5
        codes = rng.choice(40, (2, 500), p=chances / chances.sum())
        return {name: [f"label {code}" for code in own] for name, own in zip("ab", codes, strict=True)}

    def pairs(graph):
        return {"".join(sorted((edge.cause, edge.effect))) for edge in graph.edges}

    for name, draw, holds in [
        ("x and y in different halves: just z - x and z - y", halves, lambda found: found == {"xz", "yz"}),
        ("c in 20 rows: a - b is kept", partial(nearly_empty, 20), lambda found: "ab" in found),
        ("c in 100 rows: a - b is kept", partial(nearly_empty, 100), lambda found: "ab" in found),
        ("c in 100 rows: all three edges", partial(nearly_empty, 100), lambda found: len(found) == 3),
        ("two categories of 40 labels, n = 500: no edge", rare_labels, lambda found: not found),
    ]:
        tables, shares = [draw() for _ in range(report.draws(200))], {}
        for title, method in methods.items():
            shares[title] = np.mean([holds(pairs(method(data, nan_policy="omit"))) for data in tables])
        report.row(table=name, **shares)


def checks(report: Report) -> None:
    """How often `check` rejects the true graph, and one that lacks a strong edge."""
    rng = report.rng
    for name, draw in [
        ("Laplace", partial(plain, rng)),
        ("eight noises", partial(plain, rng, noise="mixed")),
        ("mixed columns", partial(mixed, rng)),
    ]:
        verdicts = []
        for data, truth in (draw() for _ in range(report.draws(200))):
            strongest = max(truth.fit(data).graph.edges, key=lambda edge: abs(edge.standardized_weight))
            lacking = replace(
                truth,
                edges=tuple(
                    edge
                    for edge in truth.edges
                    if (edge.cause, edge.effect) != (strongest.cause, strongest.effect)
                ),
            )
            verdicts.append([not graph.check(data).ok for graph in (truth, lacking)])
        report.row(
            table=name, **dict(zip(["true graph", "one edge short"], np.mean(verdicts, axis=0), strict=True))
        )


def arrows(report: Report) -> None:
    """`pc`'s errors against the true class, beside causal-learn's, with Fisher's z at 0.05 and n = 1,000."""
    from causallearn.search.ConstraintBased.PC import pc
    from lingic.integrations.causal_learn import from_graph

    for size, draws in [(20, 80), (50, 20)]:
        errors = []
        for data, truth in (plain(report.rng, size) for _ in range(report.draws(draws))):
            graphs = (
                lingic.pc(data, test="fisher_z"),
                from_graph(pc(data, show_progress=False).G, range(size)),
            )
            # causal-learn's arrows may form a cycle, so both are scored as they stand.
            target = CausalGraph.from_adjacency(equivalence_class(truth.adjacency != 0))
            errors.append([compare(graph, target).shd for graph in graphs])
        own, other = np.mean(errors, axis=0)
        report.row(columns=size, lingic=own, **{"causal-learn": other}, ratio=own / other)
    errors = []
    for data, truth in (plain(report.rng, 30) for _ in range(report.draws(40))):
        graphs = lingic.pc(data), lingic.pc(spoil(data, 0.1, np.nan, rng=report.rng), nan_policy="omit")
        errors.append([compare(graph, truth).skeleton.shd for graph in graphs])
    report.row(
        columns=30, **dict(zip(["skeleton errors", "with 10% missing"], np.mean(errors, axis=0), strict=True))
    )


def items(report: Report) -> None:
    """How often `gin` finds three factors of four five-point items."""
    rng = report.rng
    for n in (500, 3000):
        shares = {}
        for name, cuts in [("even", [0.1, 0.3, 0.7, 0.9]), ("skewed", [0.45, 0.7, 0.85, 0.95])]:
            found = []
            for _ in range(report.draws(200)):
                data, truth = lingic.simulate.latent_model(n, 3, 4, "mixed", rng=rng)
                rounded = np.column_stack(
                    [np.searchsorted(np.quantile(column, cuts), column) for column in data.T]
                )
                found.append(set(lingic.gin(rounded).clusters) == set(truth.clusters))
            shares[name] = np.mean(found)
        report.row(n=n, **shares)


def from_marks(marks: np.ndarray) -> CausalGraph:
    """andrey-core's [i, j] is the mark at i: 1 a tail, 2 an arrow."""
    both = np.argwhere(np.triu((marks == 2) & (marks.T == 2))).tolist()
    return CausalGraph.from_edges(
        np.argwhere((marks == 1) & (marks.T == 2)).tolist(), range(len(marks)), confounded=both
    )


def pooled_f1(pairs: list[tuple[set, set]]) -> float:
    return 2 * sum(len(a & b) for a, b in pairs) / max(sum(len(a) + len(b) for a, b in pairs), 1)


def arrow_set(graph: CausalGraph) -> set:
    return {(edge.cause, edge.effect) for edge in graph.edges if edge.directed}


def hidden(report: Report) -> None:
    """F1 of directed edges / of confounded pairs, and the time, on graphs of mean degree 2.5."""
    import andrey

    methods = {
        "lingic": (partial(direct_lingam, hidden=True), 150),
        "RCD": (lambda data: from_marks(andrey.rcd(data).structure.to_numpy()), 6),
        "FCI": (lambda data: from_marks(andrey.fci(data).structure.to_numpy()), 60),
    }
    for n, size, count in [(1000, 10, 2), (5000, 10, 2), (1000, 20, 4), (5000, 20, 4), (1000, 10, 0)]:
        cells = {}
        for name, (method, draws) in methods.items():
            runs = []
            for index in range(
                0
                if name != "lingic"
                and (report.quick or (name == "RCD" and (n, size, count) != (1000, 10, 2)))
                else report.draws(draws * 10 // size)
            ):
                data, truth = hidden_model(
                    random_dag(size, 2.5, rng=report.rng),
                    n,
                    count,
                    ["laplace", "uniform", "exponential"][index % 3],
                    rng=report.rng,
                )
                runs.append((*timed(method, data), truth, data))
            edges = pooled_f1([(arrow_set(graph), arrow_set(truth)) for _, graph, truth, _ in runs])
            pairs = pooled_f1([(set(graph.confounded), set(truth.confounded)) for _, graph, truth, _ in runs])
            cells[name] = (
                f"{edges:.2f} / {pairs:.2f}, {shown(np.mean([run[0] for run in runs]))}" if runs else ""
            )
            if runs and not count:
                errors = np.mean(
                    [
                        [
                            len(graph.confounded),
                            compare(graph, truth).shd,
                            compare(direct_lingam(data), truth).shd,
                        ]
                        for _, graph, truth, data in runs
                    ],
                    axis=0,
                )
                cells[name] = "{:.2f} false pairs; SHD {:.2f}, default {:.2f}".format(*errors)
        report.row(n=n, columns=size, hidden=count, **cells)


def series(report: Report) -> None:
    """Structural VARs of 1,000 steps: F1 of lagged / same-step edges, and the time. PC's and PCMCI+'s are of
    the skeleton.
    """
    from lingam import VARLiNGAM

    def var_lingam(data, lags, nodes):
        matrices = VARLiNGAM(lags, criterion=None, prune=True).fit(data).adjacency_matrices_
        return CausalGraph.from_adjacency(
            np.pad(np.hstack(matrices).T, ((0, 0), (0, len(nodes) - data.shape[1]))), nodes
        )

    methods = {
        "direct_lingam": (lambda data, lags, _: direct_lingam(data, lags=lags), 60),
        "VARLiNGAM": (var_lingam, 4),
        "pc": (lambda data, lags, _: lingic.pc(data, lags=lags, alpha=0.01), 20),
        "PCMCI+": (pcmci, 20),
    }
    for size, lags in [(10, 1), (10, 2), (30, 1), (30, 2)]:
        models, cells = [time_series(size, 1000, lags, rng=report.rng) for _ in range(report.draws(60))], {}
        for name, (method, draws) in methods.items():
            runs = [
                (*timed(method, data, lags, truth.nodes), truth)
                for data, truth in models[: report.draws(draws)]
            ]
            form = frozenset if name.lower().startswith("pc") else tuple

            def edges(graph, lagged, form=form):
                return {
                    form((edge.cause, edge.effect))
                    for edge in graph.edges
                    if isinstance(edge.cause, Lag) == lagged
                }

            scores = [
                pooled_f1([(edges(graph, lagged), edges(truth, lagged)) for _, graph, truth in runs])
                for lagged in (True, False)
            ]
            cells[name] = "{:.3f} / {:.3f}, ".format(*scores) + shown(np.median([run[0] for run in runs]))
        report.row(
            series=size,
            lags=lags,
            **cells,
            auto=np.mean([direct_lingam(data, lags="auto").lags == lags for data, _ in models]),
        )
    from scipy.signal import lfilter

    false = []
    for _ in range(report.draws(200)):
        long = lfilter([1], [1, -0.9], report.rng.laplace(size=(400, 5)), axis=0)[100:]
        short = lfilter([1], [1, -0.9], report.rng.laplace(size=(50, 120, 5)), axis=1)[
            :, 100:
        ] + 5 * report.rng.normal(size=(50, 1, 5))
        graphs = (
            direct_lingam(long, lags=1),
            direct_lingam(np.column_stack([short.reshape(-1, 5), np.arange(50).repeat(20)]), lags=1, unit=5),
        )
        false.append([sum(edge.cause != Lag(edge.effect, 1) for edge in graph.edges) for graph in graphs])
    report.row(
        **dict(
            zip(
                ["false edges among five AR(0.9) series", "as 50 units of 20 steps"],
                np.mean(false, axis=0),
                strict=True,
            )
        )
    )


def pcmci(data: np.ndarray, lags: int, nodes: tuple) -> CausalGraph:
    import andrey

    found, size = andrey.pcmciplus(data, tau_max=lags).structure, data.shape[1]
    marks = [found.lag(0).to_numpy() != 0, *(found.lag(steps).to_numpy() for steps in range(1, lags + 1))]
    links = [np.triu(marks[0]), *(own.T == 2 for own in marks[1:])]
    return CausalGraph.from_adjacency(np.pad(np.vstack(links), ((0, 0), (0, lags * size))), nodes)


def instrumented(rng) -> tuple[np.ndarray, CausalGraph]:
    """Three causes of x, and x -> y with a hidden cause of both."""
    dag = CausalGraph.from_edges([(0, 3), (1, 3), (2, 3), (3, 4), (5, 3), (5, 4)], range(6))
    data, truth = linear_model(dag, 2000, "mixed", weights=(0.5, 1), rng=rng)
    return data[:, :5], truth


def intervals(report: Report) -> None:
    """95% intervals for x -> y, where x = 0.6z + e and y = bx + 0.5z + e, with the graph from the same 400
    rows.
    """
    rng = report.rng
    for slope in (0, 0.05, 0.1, 0.5):
        for knowledge in (None, Knowledge(tiers=[[0], [1], [2]])):
            found, resampled = [], []
            for index in range(report.draws(400)):
                z, x, y = sources(400, 3, rng=rng).T
                data = np.column_stack([z, x := x + 0.6 * z, y + slope * x + 0.5 * z])
                effect = direct_lingam(data, knowledge=knowledge).fit(data).effect(1, 2)
                low, high = effect.confidence_interval()
                found.append(
                    [
                        low <= slope <= high,
                        effect.identified,
                        (high - low) / (2 * 1.96 / 20) if effect.identified and high > low else np.nan,
                    ]
                )
                if index < report.draws(100):
                    low, high = lingic.bootstrap(
                        data, knowledge=knowledge, n_resamples=60, n_jobs=1, rng=index
                    ).effect_interval()
                    resampled.append(low[1, 2] <= slope <= high[1, 2])
            cells = dict(
                zip(
                    ["effect covers", "identified", "width over least squares'"],
                    np.nanmean(found, axis=0),
                    strict=True,
                )
            )
            report.row(
                b=slope, tiers=bool(knowledge), **cells, **{"effect_interval covers": np.mean(resampled)}
            )
    for name, draw, options in [
        ("random 10-column models", partial(plain, rng), {}),
        ("with 1% of cells at 9999", partial(spoiled, rng, 0.01), {}),
        (
            "a confounded edge that hidden=True finds",
            partial(instrumented, rng),
            {"hidden": True},
        ),
    ]:
        found = []
        for data, truth in (draw() for _ in range(report.draws(200))):
            model, totals = direct_lingam(data, **options).fit(data), truth.total_effects()
            pairs = (
                [pair for pair in arrow_set(model.graph) if tuple(sorted(pair)) in model.graph.confounded]
                if options
                else [rng.choice(10, 2, replace=False).tolist() for _ in range(6)]
            )
            for effect in (model.effect(*pair) for pair in pairs):
                low, high = effect.confidence_interval()
                found.append([low <= totals[effect.cause, effect.effect] <= high, effect.identified])
        report.row(
            model=name,
            effects=len(found),
            **dict(
                zip(["effect covers", "identified"], np.mean(found or [[np.nan] * 2], axis=0), strict=True)
            ),
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(tables, cells, outcomes, gaps, checks, arrows, items, hidden, series, intervals)

"""`discover`: its arrows, its confidence, and the tables that it takes."""

import lingic
import numpy as np
import pandas as pd
import pytest
from known_answers import studies
from lingic import CausalGraph, Knowledge, Lag
from lingic.simulate import curved_model, linear_model, mixed_model, random_dag, spoil, time_series
from misleading import KINDS

pytestmark = pytest.mark.filterwarnings("ignore:these cells lie far")


def arrows(graph):
    return {(edge.cause, edge.effect) for edge in graph.edges}


def by_arrow(graph):
    return {(edge.cause, edge.effect): edge for edge in graph.edges}


@pytest.mark.parametrize(
    ("kind", "noise", "most"),
    [("smooth", "gaussian", 1), ("half", "mixed", 1), ("monotone", "gaussian", 1), ("bent", "mixed", 3)],
)
def test_curved_graphs(kind, noise, most):
    errors, marks = [], []
    for seed in range(6):
        data, truth = curved_model(random_dag(10, 3, rng=seed), 1000, kind, noise, rng=seed)
        graph = lingic.discover(data)
        errors.append(lingic.compare(graph, truth).shd)
        found, true = by_arrow(graph), by_arrow(truth)
        marks += [found[arrow].curved == true[arrow].curved for arrow in found.keys() & true.keys()]
    assert np.mean(errors) <= most and np.mean(marks) > 0.9


def test_on_lines_it_gives_direct_lingams_edges():
    data, truth = linear_model(random_dag(10, 3, rng=0), 2000, "mixed", rng=0)
    found, plain = by_arrow(lingic.discover(data)), by_arrow(lingic.direct_lingam(data))
    assert found.keys() == plain.keys() == arrows(truth)
    for arrow, edge in found.items():
        assert edge.weight == pytest.approx(plain[arrow].weight) and not edge.curved
    assert np.mean([edge.settled for edge in found.values()]) >= 0.8


@pytest.mark.parametrize("curve", [np.square, np.tanh, np.sin, np.abs, lambda x: np.sin(3 * x)])
def test_curved_pairs_with_normal_noise(curve, rng):
    x, noise = rng.normal(size=(2, 1000))
    (edge,) = lingic.discover({"y": curve(1.5 * x) + 0.3 * noise, "x": x}).edges
    assert (edge.cause, edge.curved, edge.settled) == ("x", True, True) and 0.9 <= edge.confidence < 1


def test_a_weight_is_the_average_slope_in_the_datas_units(rng):
    x, line, noise = rng.normal(size=(3, 5000))
    data = {"x": 10 * x, "line": line / 7, "y": 3 * (x**3 + 2 * line + noise)}
    edges = by_arrow(lingic.discover(data))
    assert edges["x", "y"].curved and edges["x", "y"].weight == pytest.approx(0.9, rel=0.06)
    assert not edges["line", "y"].curved and edges["line", "y"].weight == pytest.approx(42, rel=0.03)


def test_a_parent_that_changes_only_the_spread(rng):
    x, noise = rng.normal(size=(2, 2000))
    assert arrows(lingic.discover({"y": np.exp(0.6 * x) * noise, "x": x})) == {("x", "y")}


@pytest.mark.parametrize("outcome", ["exponential", "lognormal", "normal"])
def test_a_coin_is_never_surely_the_effect_of_its_outcome(outcome, rng):
    for _ in range(5):
        x = rng.integers(2, size=1000)
        noise = {"exponential": rng.exponential, "lognormal": rng.lognormal, "normal": rng.normal}[outcome]
        (edge,) = lingic.discover({"x": x, "y": (1 + x) * noise(size=1000)}).edges
        assert edge.cause == "x" or (not edge.settled and edge.confidence < 0.8)


def test_a_monotone_change_of_a_gaussian_pair_is_no_evidence(rng):
    for _ in range(5):
        x, noise = rng.normal(size=(2, 1000))
        (edge,) = lingic.discover({"x": np.exp(x), "y": (x + noise) ** 3}).edges
        assert not edge.settled


def test_independent_columns_of_any_shape_get_few_edges(rng):
    def table():
        shapes = [rng.lognormal(0, 1.5, 1000), rng.standard_cauchy(1000), rng.poisson(2, 1000)]
        return dict(enumerate([*shapes, rng.normal(size=1000).round(1), rng.integers(2, size=1000)]))

    assert sum(len(lingic.discover(table()).edges) for _ in range(20)) <= 3


def test_skewed_causes_of_several_nodes_stay_causes(rng):
    found = []
    for _ in range(10):
        logarithms = rng.normal(size=(2, 1000))
        effects = rng.uniform(0.5, 1, (2, 2)) @ logarithms + rng.normal(size=(2, 1000))
        found.append(arrows(lingic.discover(np.vstack([np.exp(logarithms), effects]).T)))
    assert found.count({(0, 2), (0, 3), (1, 2), (1, 3)}) >= 7


def test_an_income_drives_a_rating(rng):
    tables = [KINDS["an income and a rating"](2000, rng)[0] for _ in range(20)]
    assert sum(arrows(lingic.discover(table)) == {(0, 1)} for table in tables) >= 17


@pytest.mark.parametrize("kind", ["hubs", "skewed causes", "yes/no outcomes", "rating outcomes"])
def test_confidence_holds_where_the_cues_mislead(kind, rng):
    right = []
    for _ in range(30):
        table, truth = KINDS[kind](1000, rng)
        sure = [edge for edge in lingic.discover(table).edges if edge.confidence >= 0.8]
        right += [(edge.cause, edge.effect) in arrows(truth) for edge in sure]
    assert len(right) > 20 and np.mean(right) >= 0.85


def test_an_interaction_in_another_corner_turns_no_arrow(rng):
    hub, truth = linear_model(CausalGraph.from_edges([(0, k) for k in range(1, 6)]), 2000, rng=rng)
    a, b, noise = rng.uniform(0, 3, (3, 2000))
    graph = lingic.discover(np.column_stack([hub, a, b, 3 * a * b + noise]))
    assert {arrow for arrow in arrows(graph) if max(arrow) < 6} == arrows(truth)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_most_arrows_of_small_real_tables_run_forward(shared):
    small = [own for own in studies(shared / "real") if len(own.table) < 3500 and own.table.shape[1] < 15]
    shares = [np.nanmean(own.verdicts(list(arrows(lingic.discover(own.table))))) for own in small]
    assert np.mean(shares) > 0.72


def mixed_table(n):
    kinds = {0: "category", 1: "rating", 2: "binary"}
    table = pd.DataFrame(mixed_model(random_dag(6, 3, rng=1), n, kinds, rng=1)[0]).rename(columns=str)
    table["3"], table["4"] = np.exp(table["3"] / 2), table["4"].round(1)
    table["5"] = np.where(np.random.default_rng(0).random(n) < 0.1, np.nan, table["5"] + table["4"] ** 2)
    return table


@pytest.mark.parametrize("n", [800, 7000])
def test_rows_columns_units_and_threads_change_nothing(n, on_threads):
    table = mixed_table(n)
    expected, *others = on_threads(lambda: by_arrow(lingic.discover(table)))
    assert all(other == expected for other in others)
    rescaled = table.assign(**{"3": 1000 * table["3"] - 5, "4": table["4"] / 3})
    for other in (table.sample(frac=1, random_state=0), table.iloc[:, ::-1], rescaled):
        found = by_arrow(lingic.discover(other))
        assert found.keys() == expected.keys()
        for arrow, edge in found.items():
            assert edge.confidence == pytest.approx(expected[arrow].confidence, abs=1e-4)


def test_knowledge_is_kept_and_is_certain(rng):
    x, u, v = rng.normal(size=(3, 1000))
    data = {"x": x, "y": x**2 + u, "z": np.tanh(x) + 0.3 * v, "w": rng.normal(size=1000)}
    knowledge = Knowledge(required=[("w", "y")], forbidden=[("x", "y"), ("y", "x")], tiers=[["z"], ["x"]])
    edges = by_arrow(lingic.discover(data, knowledge=knowledge))
    assert not {("x", "y"), ("y", "x")} & edges.keys()
    assert all(edges[arrow].confidence == 1 and edges[arrow].settled for arrow in [("w", "y"), ("z", "x")])


def test_a_curve_in_a_cause_that_groups_shift(rng):
    site, (u, v, w) = rng.integers(30, size=2000), rng.normal(size=(3, 2000))
    shifts = rng.normal(size=(3, 30))[:, site]
    x = shifts[0] + u
    data = {"site": site.astype(str), "x": x, "a": x**2 + shifts[1] + v, "b": np.abs(2 * x) + shifts[2] + w}
    assert arrows(lingic.discover(pd.DataFrame(data).astype({"site": "category"}), given="site")) == {
        ("x", "a"),
        ("x", "b"),
    }


def test_gaps_are_counted_and_cost_few_edges():
    errors = []
    for seed in range(4):
        data, truth = curved_model(random_dag(8, 2, rng=seed), 2000, rng=seed)
        graph = lingic.discover(spoil(data, 0.15, np.nan, rng=seed))
        errors.append(lingic.compare(graph, truth).shd)
    assert np.mean(errors) <= 1 and "2,400 cells missing" in repr(graph)
    with pytest.raises(ValueError, match="nan_policy"):
        lingic.discover(spoil(data, 0.15, np.nan, rng=0), nan_policy="raise")


def test_a_nearly_empty_column_costs_no_other_edge(rng):
    a, u, v = rng.normal(size=(3, 1000))
    b = 0.3 * a**2 + u
    c = np.where(np.arange(1000) < 20, a + b + v, np.nan)
    assert ("a", "b") in arrows(lingic.discover({"a": a, "b": b, "c": c}))


def test_lags(rng):
    data, truth = time_series(3, 1000, rng=0)
    assert lingic.compare(lingic.discover(data, lags=1), truth).shd == 0
    x, noise = rng.normal(size=(2, 1000))
    (edge,) = lingic.discover({"x": x, "y": np.roll(x, 2) ** 2 + noise}, lags=2).edges
    assert (edge.cause, edge.effect, edge.curved, edge.confidence) == (Lag("x", 2), "y", True, 1)


@pytest.mark.parametrize("shape", [(10, 1), (8, 3), (12, 30), (30, 2)])
def test_tiny_and_wide_tables(shape, rng):
    data = rng.normal(size=shape)
    data[:, -1] = data[:, 0] > 0
    graph = lingic.discover(data)
    assert sorted(graph.order) == list(range(shape[1]))
    assert all(0 < edge.confidence < 1 and 0 < edge.pvalue <= 1 for edge in graph.edges)


def test_the_bootstrap_takes_it(rng):
    x, noise = rng.normal(size=(2, 600))
    result = lingic.bootstrap({"x": x, "y": x**2 + noise}, lingic.discover, n_resamples=10, n_jobs=1, rng=0)
    assert result.edge_probability.tolist() == [[0, 1], [0, 0]]


def test_a_treatment_whose_effect_depends_on_a_baseline(rng):
    treated, (baseline, noise) = rng.integers(2, size=1500), rng.normal(size=(2, 1500))
    data = {"t": treated, "b": baseline, "y": baseline + treated * (1 + baseline) + noise}
    graph = lingic.discover(data)
    assert arrows(graph) == {("t", "y"), ("b", "y")} and graph.check(data).misfit < 0.005
    moved = graph.fit(data).intervene(data, {"t": 1})["y"]
    assert np.abs(moved - (1 + 2 * baseline + noise)).mean() < 0.1


ROUGH_PAIRS = {
    "a rescaled count": lambda x, rng: (x, rng.poisson(np.exp(1 + 0.7 * x)) / 7),
    "a rounded formula": lambda x, rng: (celsius := (20 + 8 * x).round(1), (1.8 * celsius + 32).round()),
    "a floor on the cause": lambda x, rng: (np.maximum(x, -0.5), x + 0.5 * rng.normal(size=len(x))),
    "a treatment with a tail": lambda x, rng: (
        x > 0,
        rng.normal(size=len(x)) + (x > 0) * rng.exponential(2, len(x)),
    ),
}


@pytest.mark.parametrize("pair", ROUGH_PAIRS.values(), ids=ROUGH_PAIRS)
def test_a_rough_fit_makes_no_arrow_sure(pair, rng):
    for _ in range(4):
        data = dict(zip("xy", pair(rng.normal(size=1500), rng), strict=True))
        for edge in lingic.discover(data).edges + lingic.direct_lingam(data).edges:
            assert edge.cause == "x" or (not edge.settled and (edge.confidence or 0) < 0.8)

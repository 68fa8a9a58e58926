"""Bad cells, mixed columns, groups and gaps. benchmarks/real_tables.py has the full runs."""

import warnings

import lingic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lingic import CausalGraph, Knowledge, compare, direct_lingam, gin, pc
from lingic.simulate import latent_model, linear_model, mixed_model, random_dag, sources, spoil
from pytest import approx
from scipy import optimize, stats


def plain(rng, size=10, noise="laplace", n=1000):
    return linear_model(random_dag(size, rng=rng), n, noise, rng=rng)


def arrows(graph, settled=False):
    return {(edge.cause, edge.effect) for edge in graph.edges if edge.directed and edge.settled >= settled}


@pytest.mark.parametrize(
    ("share", "value", "size"), [(0, 9999, 10), (0.01, 9999, 10), (0.01, -1e30, 10), (0.15, np.nan, 20)]
)
def test_bad_and_missing_cells(share, value, size, rng):
    models = [plain(rng, size) for _ in range(15)]
    graphs = [direct_lingam(spoil(data, share, value, rng=rng), nan_policy="omit") for data, _ in models]
    assert np.mean([compare(graph, truth).shd for graph, (_, truth) in zip(graphs, models, strict=True)]) <= 1
    assert np.isnan(value) or (
        graphs[0].set_aside >= max(1, share * 10_000) and "set aside" in str(graphs[0])
    )


def test_a_rare_treatment_keeps_its_effect(rng):
    treated = rng.permutation(1000) < 10
    graph = direct_lingam({"y": 10 * treated + rng.uniform(-1.7, 1.7, 1000), "treated": treated})
    assert arrows(graph) == {("treated", "y")} and graph.edges[0].weight == approx(10, abs=1)


@pytest.mark.parametrize(
    ("kinds", "groups"),
    [
        ({0: "binary", 1: "binary", 2: "rating", 3: "censored"}, 0),
        ({0: "category"}, 0),
        ({0: "count"}, 0),
        ({0: "binary"}, 6),
    ],
)
def test_mixed_tables(kinds, groups, rng):
    models = [mixed_model(random_dag(10, rng=rng), 1000, kinds, n_groups=groups, rng=rng) for _ in range(15)]
    assert (
        np.mean(
            [
                compare(direct_lingam(data, given="group" if groups else None), truth).shd
                for data, truth in models
            ]
        )
        <= 1
    )


@pytest.mark.parametrize("kind", ["binary", "rating", "count", "censored"])
def test_a_discrete_outcome_is_not_taken_for_the_cause(kind, rng):
    dag = CausalGraph.from_edges([("dose", "died", 1.0)])
    graphs = [direct_lingam(mixed_model(dag, 1000, {"died": kind}, rng=rng)[0]) for _ in range(20)]
    assert np.mean([arrows(graph) == {("dose", "died")} for graph in graphs]) >= 0.8
    assert not any(arrows(graph, settled=True) for graph in graphs)


def test_a_gaussian_dose_settles_nothing(rng):
    doses = rng.normal(size=(20, 1000))
    assert (
        sum(
            direct_lingam({"dose": dose, "died": dose + rng.logistic(size=1000) > 0}).edges[0].settled
            for dose in doses
        )
        <= 1
    )


@pytest.mark.parametrize("kind", ["rating", "category", "count"])
def test_discrete_likelihoods_against_a_general_optimiser(kind, rng):
    data, _ = mixed_model(CausalGraph.from_edges([("x", "y", 0.5)]), 600, {"y": kind}, rng=rng)
    x, (values, y, counts) = data["x"], np.unique(data["y"], return_inverse=True, return_counts=True)

    def ordered(link):
        def chances(p):
            below = link.cdf(
                np.r_[-np.inf, p[1] + np.r_[0, np.exp(p[2:]).cumsum()], np.inf] - p[0] * x[:, None]
            )
            return np.diff(below)[range(600), y]

        return chances, len(values)

    def multinomial(p):
        odds = np.exp(np.c_[np.zeros(600), p[:2] + np.outer(x, p[2:])])
        return odds[range(600), y] / odds.sum(axis=1)

    models = [(multinomial, 4)] if kind == "category" else [ordered(stats.logistic), ordered(stats.norm)]
    models += [(lambda p: stats.poisson.pmf(data["y"], np.exp(p[0] + p[1] * x)), 2)] * (kind == "count")
    best = min(
        optimize.minimize(lambda p, f=f: -np.log(f(p) + 1e-300).sum(), np.full(size, -0.5)).fun
        for f, size in models
    )
    (edge,) = direct_lingam(data, knowledge=Knowledge(exogenous=["x"]), robust=False).edges
    assert stats.chi2.isf(edge.pvalue, 1 + (kind == "category")) == approx(
        -2 * (best + counts @ np.log(counts / 600)), abs=1
    )


def test_rare_counts_get_few_false_edges(rng):
    assert np.mean([bool(direct_lingam(rng.poisson(0.01, (1000, 7))).edges) for _ in range(100)]) <= 0.1


def test_a_category_is_one_node_in_any_table(rng):
    codes = rng.integers(3, size=1000)
    frame = pd.DataFrame(
        {"y": np.array([0, 7.6, 2])[codes] + rng.laplace(size=1000), "site": np.array(list("abc"))[codes]}
    )
    graph = direct_lingam(frame)
    assert (
        arrows(graph) == {("site", "y")}
        and graph.edges[0].weight is None
        and np.isnan(graph.total_effects()[1, 0])
    )
    assert (
        graph
        == direct_lingam(pl.from_pandas(frame))
        == direct_lingam(pa.table(frame.astype({"site": "category"})))
    )
    assert graph.fit(frame).effect("site", "y", levels=("a", "b")).value == approx(7.6, abs=0.3)
    assert len(pc(frame).edges) == 1
    assert "sex is 1 for 'm'" in str(direct_lingam(frame.assign(sex=rng.choice(["m", "f"], 1000))))


@pytest.mark.parametrize(("noise", "least"), [("laplace", 0.85), ("gaussian", 0)])
def test_settled_edges_are_right(noise, least, rng):
    found = [(direct_lingam(data), truth) for data, truth in (plain(rng, noise=noise) for _ in range(40))]
    settled = sum(len(arrows(graph, settled=True)) for graph, _ in found)
    turned = sum(
        pair[::-1] in arrows(truth) for graph, truth in found for pair in arrows(graph, settled=True)
    )
    assert turned <= 0.03 * settled and settled >= least * sum(len(graph.edges) for graph, _ in found)


def test_heavy_tailed_noise_is_not_taken_for_bad_cells(rng):
    models = [plain(rng, 12, lambda rng, n: rng.standard_t(2, n), 200) for _ in range(60)]
    robust, whole = (
        np.mean([compare(direct_lingam(data, robust=robust), truth).shd for data, truth in models])
        for robust in (True, False)
    )
    assert robust <= whole + 0.5


def test_curved_pairs_are_seldom_settled_backwards(rng):
    pairs = [sources(1000, 2, "mixed", rng=rng).T for _ in range(100)]
    graphs = [direct_lingam({"x": x, "y": np.tanh(x) + 0.7 * noise}) for x, noise in pairs]
    assert sum(("y", "x") in arrows(graph, settled=True) for graph in graphs) <= 3


def test_unsettled_edges_show_everywhere(rng):
    graph = direct_lingam(rng.normal(size=(2, 500)).cumsum(axis=0).T)
    assert "not settled" in str(graph) and "dotted" in graph.to_dot() and not graph.to_pandas().settled.any()
    assert [own["settled"] for *_, own in graph.to_networkx().edges(data=True)] == [False]


@pytest.mark.parametrize("method", [direct_lingam, pc])
def test_given_and_exogenous(method, rng):
    age, u, v = sources(1000, 3, rng=rng).T
    data = {"age": age, "x": age + u, "y": age + v}
    graph = method(data, given="age")
    assert (graph.nodes, graph.edges, graph.given) == (("x", "y"), (), ("age",))
    assert all(effect != "x" for _, effect in arrows(method(data, knowledge=Knowledge(exogenous=["x"]))))
    with pytest.raises(ValueError, match="no column 'sex'"):
        method(data, given=["sex"])


def test_collinear_columns_to_drop_are_listed(rng):
    data = rng.laplace(size=(500, 45))
    with pytest.raises(ValueError, match=r"Drop 45, 46, .*, 89,"):
        direct_lingam(np.hstack([data, data + np.roll(data, 1, axis=1)]))


@pytest.mark.parametrize("method", [direct_lingam, pc, gin])
def test_warnings_on_rows(method, rng):
    data, _ = plain(rng, 5)
    with pytest.warns(UserWarning, match="repeated"):
        method(np.tile(data, (2, 1)))
    with pytest.warns(UserWarning, match="serially correlated.*lags="):
        method(data.cumsum(axis=0))
    with warnings.catch_warnings(action="error"):
        method(data[data[:, 2].argsort()])


@pytest.mark.parametrize(
    ("n", "size", "noise", "most"),
    [(1000, 100, "laplace", 1.5), (1000, 50, "gaussian", 4), (100, 200, "laplace", 75)],
)
def test_many_columns(n, size, noise, most, rng):
    models = (plain(rng, size, noise, n) for _ in range(4))
    assert (
        np.mean(
            [compare(direct_lingam(data), truth, cpdag=noise == "gaussian").shd for data, truth in models]
        )
        <= most
    )


class TestPc:
    def test_fewer_errors_than_causal_learn_made(self, rng):
        models = (plain(rng, 50) for _ in range(5))
        assert (
            np.mean([compare(pc(data, test="fisher_z"), truth, cpdag=True).shd for data, truth in models])
            < 33
        )

    def test_a_later_tier_is_never_conditioned_on(self, rng):
        dose, u, w = sources(1000, 3, rng=rng).T
        data = {"dose": dose, "level": dose + u, "retest": dose + u + 0.05 * w}
        graph = pc(data, knowledge=Knowledge(tiers=[["dose"], ["level"], ["retest"]]), robust=False)
        assert arrows(graph) >= {("dose", "level"), ("level", "retest")}

    def test_tiers_hold_along_paths(self, rng):
        dag = CausalGraph.from_edges([("late", "mid", 1), ("other", "mid", 1), ("mid", "early", 1)])
        data = dict(zip(dag.nodes, linear_model(dag, 1000, rng=rng)[0].T, strict=True))
        for method in (pc, direct_lingam):
            found = arrows(method(data, knowledge=Knowledge(tiers=[["early"], ["late"]])).to_dag())
            assert found and not {("late", "mid"), ("mid", "early")} <= found

    def test_near_copies_do_not_hide_their_effect(self, rng):
        heat, noise = 5 * sources(1000, 2, rng=rng).T
        graph = pc({"C": heat.round(1), "F": (1.8 * heat + 32).round(1), "y": heat + noise})
        assert any("y" in (edge.cause, edge.effect) for edge in graph.edges)

    def test_a_shared_spread_is_no_edge(self, rng):
        groups = rng.random((20, 1000)) < 0.5
        graphs = [pc(np.column_stack([*rng.poisson(1 + 3 * z, (2, 1000)), z])) for z in groups]
        assert np.mean([len(graph.edges) == 2 for graph in graphs]) >= 0.8

    def test_an_edges_pvalue_is_the_largest_of_its_tests(self, rng):
        data = sources(100, 3, rng=rng) @ [[1, 0.5, 0.5], [0, 1, 0.5], [0, 0, 1]]
        for edge in pc(data, test="fisher_z", alpha=0.3).edges:
            x, y, z = data.T[[edge.cause, edge.effect, 3 - edge.cause - edge.effect]]
            assert edge.pvalue == approx(max(lingic.fisher_z(x, y, given).pvalue for given in (None, z)))

    def test_one_dag_of_the_class(self, rng):
        data, truth = linear_model(random_dag(12, 1.8, rng=rng), 20_000, rng=rng)
        found = pc(data, alpha=0.001)
        assert not all(edge.directed for edge in found.edges)
        dag = found.to_dag()
        assert all(edge.directed for edge in dag.edges) and compare(dag, truth, cpdag=True).shd == 0


class TestGin:
    def test_five_point_items(self, rng):
        for data, truth in (latent_model(3000, 3, 4, rng=rng) for _ in range(8)):
            assert set(gin(np.clip(np.round(data / data.std(axis=0)), -2, 2)).clusters) == set(truth.clusters)

    @pytest.mark.parametrize(("noise", "settled"), [("gaussian", False), ("exponential", True)])
    def test_only_non_gaussian_data_settle_the_order(self, noise, settled, rng):
        assert ("causes first" in str(gin(latent_model(3000, noise=noise, rng=rng)[0]))) == settled

    def test_known_scales_and_loadings(self, rng):
        data, truth = latent_model(20_000, noise="exponential", rng=rng)
        graph = gin(data, clusters=dict(zip(truth.latents[::-1], truth.clusters[::-1], strict=True)))
        assert graph.clusters == truth.clusters and np.abs(graph.adjacency) == approx(
            np.abs(truth.adjacency), abs=0.04
        )
        assert graph.check(data).ok and not gin(data, clusters={"all": range(9)}).check(data).ok
        with pytest.raises(ValueError, match="two columns or more"):
            gin(data, clusters={"one": [0]})

    def test_holzinger_and_swineford(self, shared):
        graph = gin(pd.read_csv(shared / "tables" / "holzinger_swineford.csv"))
        assert sorted(graph.clusters) == [("x1", "x2", "x3"), ("x4", "x5", "x6"), ("x7", "x8", "x9")]

from functools import partial

import lingic
import numpy as np
import pandas as pd
import pytest
from lingic import CausalGraph, Knowledge, Lag, compare, direct_lingam, pc
from lingic.simulate import hidden_model, random_dag, sources, spoil, time_series
from pytest import approx
from scipy.signal import lfilter


@pytest.fixture
def confounded(rng):
    """z -> x -> y, and a hidden cause of x and y."""
    z, h, u, v = sources(5000, 4, "exponential", rng=rng).T
    return {"z": z, "x": (x := z + h + u), "y": 0.5 * x + h + v}


def test_accuracy_with_hidden_causes(rng):
    models = [
        hidden_model(random_dag(10, 2.5, rng=rng), 5000, 2, noise, rng=rng)
        for noise in ["laplace", "uniform", "exponential"] * 3
    ]
    scores = [compare(direct_lingam(data, hidden=True), truth) for data, truth in models]
    assert np.mean([own.f1 for own in scores]) > 0.85 and np.mean([own.confounded.f1 for own in scores]) > 0.7


def test_few_false_pairs(rng):
    models = (hidden_model(random_dag(10, 2.5, rng=rng), 1000, 0, rng=rng) for _ in range(20))
    assert np.mean([len(direct_lingam(data, hidden=True).confounded) for data, _ in models]) <= 0.3


@pytest.mark.peers
def test_a_confounded_edge_gets_an_unbiased_weight(confounded):
    graph = direct_lingam(
        confounded, hidden=True, knowledge=Knowledge(required=[("x", "y")], tiers=[["z"], ["x"], ["y"]])
    )
    assert graph.confounded == (("x", "y"),) and graph.adjacency[1, 2] == approx(0.5, abs=0.06)
    effect = graph.fit(confounded).effect("x", "y")
    assert effect.instruments == ("z",) and effect.value == approx(0.5, abs=3 * effect.stderr)
    assert graph.check(confounded).ok and "hidden=True" in str(direct_lingam(confounded).check(confounded))
    assert (
        "x <-> y" in str(graph) and "dir=both" in graph.to_dot() and graph.to_networkx().graph["confounded"]
    )
    assert compare(CausalGraph.from_edges(graph.to_pandas()), graph).confounded.shd == 0
    assert "hidden common cause" in [text.get_text() for text in graph.plot().texts]
    assert lingic.integrations.causal_learn.to_graph(graph).get_num_edges() == 4


def test_a_weight_that_nothing_identifies(confounded):
    model = CausalGraph.from_edges([("x", "y")], confounded=[("x", "y")]).fit(confounded)
    effect = model.effect("x", "y")
    assert model.graph.edges[0].weight is None and not effect.identified
    assert effect.confidence_interval() == (-np.inf, np.inf)


def test_the_bootstrap_draws_halves(confounded):
    result = lingic.bootstrap(confounded, hidden=True, n_resamples=10, n_jobs=1)
    assert result.resample == "half" and ("x", "y") in result.consensus().confounded


@pytest.mark.parametrize("lags", [1, 2])
def test_series(lags, rng):
    for data, truth in (time_series(8, 1000, lags, rng=rng) for _ in range(3)):
        graph = direct_lingam(
            spoil(spoil(data, 0.002, rng=rng), 0.02, np.nan, rng=rng), lags="auto", nan_policy="omit"
        )
        assert graph.lags == lags and compare(graph, truth).shd <= 1
        assert compare(found := pc(data, lags=lags, alpha=0.01), truth).skeleton.f1 > 0.8
        assert not any(isinstance(edge.effect, Lag) for edge in found.to_dag().edges)
    assert truth.check(data).ok and compare(direct_lingam(data, lags=lags, hidden=True), truth).shd <= 2


def test_a_panel_in_any_layout(rng):
    values = lfilter([1], [1, -0.5], rng.laplace(size=(300, 60, 2)), axis=1)[:, 50:] + 5 * rng.normal(
        size=(300, 1, 2)
    )
    frame = pd.DataFrame(values.reshape(-1, 2), columns=["a", "b"]).assign(who=np.arange(300).repeat(10))
    graph = direct_lingam(frame, lags=1, unit="who")
    assert [(edge.cause, edge.effect) for edge in graph.edges] == [(Lag("a", 1), "a"), (Lag("b", 1), "b")]
    assert [edge.weight for edge in graph.edges] == approx([0.5, 0.5], abs=0.06) and graph.n == 2700
    by_time = frame.iloc[np.argsort(np.arange(3000) % 10, kind="stable")].assign(
        who=lambda f: "u" + f.who.astype(str)
    )
    assert direct_lingam(by_time, lags=1, unit="who").adjacency == approx(graph.adjacency)


def test_a_gap_joins_no_rows(rng):
    data, _ = time_series(1, 3000, rng=rng)
    weight = direct_lingam(data, lags=1).edges[0].weight
    data[::3] = np.nan
    assert direct_lingam(data, lags=1, nan_policy="omit").edges[0].weight == approx(weight, abs=0.07)


def test_what_cannot_work(rng):
    data = pd.DataFrame(sources(30, 2, rng=rng)).assign(who=range(30))
    for options, message in [
        ({"lags": 20}, "leaves 10 rows"),
        ({"lags": 1, "unit": "who"}, "too short"),
        ({"lags": -1}, "lags"),
    ]:
        with pytest.raises(ValueError, match=message):
            direct_lingam(data, **options)


def test_the_bootstrap_keeps_each_row_with_its_past(rng):
    data, truth = time_series(4, 1000, rng=rng)
    for method in (partial(direct_lingam, lags=1), lambda rows: direct_lingam(rows, lags="auto")):
        assert compare(lingic.bootstrap(data, method, n_resamples=20, n_jobs=1).consensus(), truth).shd == 0


def test_the_past_is_drawn_above_the_present(rng):
    heights = {
        text.get_text(): text.get_position()[1] for text in time_series(3, 10, rng=rng)[1].plot().texts
    }
    assert max(y for name, y in heights.items() if "[t" in name) < min(heights[name] for name in "012")

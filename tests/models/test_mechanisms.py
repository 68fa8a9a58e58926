"""Every kind of node in `check`, `residuals` and `intervene`, and curves in `given`."""

import pickle
from dataclasses import replace

import lingic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lingic import CausalGraph, Edge, Lag, direct_lingam
from lingic.simulate import latent_model, mixed_model, random_dag, sources, time_series
from pytest import approx
from scipy import optimize, special, stats

KINDS = ["binary", "rating", "count", "censored", "category"]
PAIR = CausalGraph.from_edges([("x", "y")])
MEDIATED = CausalGraph.from_edges([("a", "m", 0.8), ("m", "y", 0.8), ("a", "y", 0.5)])
SHAPES = {
    "square": lambda z, w: z**2,
    "wave": lambda z, w: 1.4 * np.sin(3 * z),
    "step": lambda z, w: 2.0 * (z > 0.3),
    "product": lambda z, w: z * w,
    "slope in one half": lambda z, w: 2 * (z > 0) * w,
    "ratio": lambda z, w: 5 * np.log1p(abs(z)) / (1 + abs(w)),
}

pytestmark = pytest.mark.filterwarnings("ignore:.*far")


def shares(column):
    """The mean of numbers, or the share of each label."""
    return [np.mean(column == label) for label in "abc"] if column.dtype.kind in "UO" else column.mean()


@pytest.mark.parametrize("kind", KINDS)
def test_intervene_agrees_with_the_simulator(kind, rng):
    seed = rng.integers(2**32)
    data, truth = mixed_model(MEDIATED, 20_000, {"m": kind}, rng=seed)
    expected, _ = mixed_model(MEDIATED, 20_000, {"m": kind}, intervention={"a": 1}, rng=seed)
    found = truth.fit(data).intervene(data, {"a": 1})
    assert shares(found["m"]) == approx(shares(expected["m"]), abs=0.04)
    assert found["y"].mean() == approx(expected["y"].mean(), abs=0.05)
    if kind == "censored":
        assert found["m"].min() == data["m"].min()
        assert np.median(np.abs(found["m"] - expected["m"])) < 0.1
    else:
        assert np.mean(found["m"] != data["m"]) == approx(np.mean(expected["m"] != data["m"]), abs=0.025)


@pytest.mark.parametrize("kind", KINDS)
def test_a_row_changes_alike_wherever_it_stands(kind, rng):
    data, truth = mixed_model(MEDIATED, 500, {"m": kind}, rng=rng)
    frame = pd.DataFrame(data)
    model = truth.fit(frame)
    whole, some = model.intervene(frame, {"a": 1}), frame.sample(50, random_state=0)
    pd.testing.assert_frame_equal(model.intervene(some, {"a": 1}), whole.loc[some.index])
    pd.testing.assert_frame_equal(model.intervene(frame, {"a": frame.a}), frame)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(model)).intervene(frame, {"a": 1}), whole)
    scaled = frame.assign(a=1000 * frame.a + 7)
    pd.testing.assert_series_equal(truth.fit(scaled).intervene(scaled, {"a": 1007}).m, whole.m)


def test_equal_rows_do_not_all_change_alike(rng):
    x = rng.random(10_000) < 0.5
    data = {"x": x, "y": rng.random(10_000) < 0.3 + 0.2 * x}
    found = PAIR.fit(data).intervene(data, {"x": True})["y"]
    assert found.dtype == bool and (found >= data["y"]).all()
    assert found.mean() == approx(data["y"][x].mean(), abs=0.015)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("dtype", ["str", "category"])
def test_moved_labels_keep_their_dtype_and_their_gaps(form, dtype, rng):
    frame = pd.DataFrame(mixed_model(PAIR, 500, {"y": "category"}, rng=rng)[0]).astype({"y": dtype})
    frame.loc[0, "y"] = None
    rows = form(frame)
    found = PAIR.fit(rows, nan_policy="omit").intervene(rows, {"x": 2.0})
    assert found.dtypes.equals(rows.dtypes) if form is pd.DataFrame else found.schema == rows.schema
    labels = pa.table(found)["y"].to_pylist()
    assert labels[0] is None and set(labels[1:]) <= set("abc") and labels[1:] != frame.y.tolist()[1:]


def test_given_does_not_confound_a_yes_no_outcome(rng):
    z, u = rng.normal(size=(2, 20_000))
    x, noise = z**2 + u, rng.logistic(size=20_000)
    data = {"z": z, "x": x, "y": 0.5 * x - z**2 + noise > 0}
    graph = direct_lingam(data, given="z", knowledge=lingic.Knowledge(required=[("x", "y")]))
    found = graph.fit(data).intervene(data, {"x": x + 1})["y"]
    assert found.mean() == approx(np.mean(0.5 * (x + 1) - z**2 + noise > 0), abs=0.015)


def test_a_change_carries_on_through_a_yes_no_series(rng):
    def run(x, noise):
        y = np.zeros(len(x), bool)
        for step in range(1, len(x)):
            y[step] = x[step - 1] + 2 * y[step - 1] - 1 + noise[step] > 0
        return y

    x, noise = rng.laplace(size=5000), rng.logistic(size=5000)
    data = {"x": x, "y": run(x, noise)}
    graph = CausalGraph.from_edges(
        [(Lag("x", 1), "y"), (Lag("y", 1), "y")], ["x", "y", Lag("x", 1), Lag("y", 1)]
    )
    assert graph.fit(data).intervene(data, {"x": x + 1})["y"].mean() == approx(
        run(x + 1, noise).mean(), abs=0.03
    )


@pytest.mark.parametrize("kind", ["rating", "count", "censored"])
def test_residuals_of_a_discrete_node(kind, rng):
    data, truth = mixed_model(MEDIATED, 5000, {"m": kind}, rng=rng)
    model = truth.fit(data)
    noise = model.residuals(data)["m"]
    assert abs(np.corrcoef(noise, data["a"])[0, 1]) < 0.08 and 0.75 < noise.std() < 1.1
    assert model.residuals({"a": [0], "m": [99], "y": [0]})["m"] > 8


def test_a_yes_no_edge_has_the_likelihood_ratio_of_its_formula(rng):
    data, _ = mixed_model(PAIR, 500, {"y": "binary"}, rng=rng)
    x, signs, share = data["x"], 2 * data["y"] - 1, data["y"].mean()
    best = max(
        -optimize.minimize(lambda at, link=link: -link(signs * (at[0] + at[1] * x)).sum(), [0, 0]).fun
        for link in (special.log_expit, special.log_ndtr)
    )
    ratio = 2 * (best + 500 * stats.entropy([share, 1 - share]))
    (fitted,) = PAIR.fit(data).graph.edges
    (found,) = direct_lingam(data, knowledge=lingic.Knowledge(required=[("x", "y")])).edges
    assert stats.chi2.isf(fitted.pvalue, 1) == approx(ratio, abs=1)
    assert np.log(found.pvalue) == approx(np.log(fitted.pvalue))


def test_fit_gives_the_edges_that_were_found(rng):
    data, _ = mixed_model(random_dag(7, 3, rng=rng), 1000, dict(enumerate(KINDS)), n_groups=4, rng=rng)
    graph = direct_lingam(data, given="group")
    for found, fitted in zip(graph.edges, graph.fit(data).graph.edges, strict=True):
        assert fitted.weight == approx(found.weight)
        assert np.log(fitted.pvalue) == approx(np.log(found.pvalue), rel=0.02)


@pytest.mark.parametrize(
    "record",
    [
        lambda y: (24 * y / np.ptp(y)).round(),
        lambda y: y > 1,
        lambda y: np.maximum(y, 0.5),
        lambda y: np.array(list("abc"))[np.digitize(y, [0.5, 1.5])],
    ],
)
def test_check_finds_a_curve_into_a_discrete_node(record, rng):
    x, noise = rng.uniform(-1, 1, 1000), rng.laplace(0, 0.3, 1000)
    check = PAIR.check({"x": x, "y": record(3 * x**2 + noise)})
    assert check.dependent == ("y",) and "curved in x -> y" in str(check)


@pytest.mark.parametrize("noise", ["uniform", "exponential", "t3"])
def test_check_does_not_hold_a_link_against_a_graph(noise, rng):
    x, own = sources(20_000, 2, noise, rng=rng).T
    for y in (x + own > 0, np.digitize(x + own, [-1, 0, 1]), np.maximum(x + own, 0)):
        assert PAIR.check({"x": x, "y": y}, alpha=0.001).ok


def test_no_tests_are_no_approval(rng):
    x = rng.random(500) < 0.5
    check = PAIR.check({"x": x, "y": rng.random(500) < 0.3 + 0.4 * x})
    assert check.tests == 0 and not check.ok and "untested" in str(check)


def test_check_on_short_panels(rng):
    verdicts = []
    for _ in range(100):
        data, truth = time_series(2, 10, n_units=100, rng=rng)
        strongest = max(truth.edges, key=lambda edge: abs(edge.weight))
        lacking = replace(truth, edges=tuple(edge for edge in truth.edges if edge is not strongest))
        verdicts.append([not graph.check(data).ok for graph in (truth, lacking)])
    wrong, caught = np.mean(verdicts, axis=0)
    assert wrong <= 0.12 and caught >= 0.9


def test_check_on_a_panel_finds_a_missing_lag(rng):
    x = rng.laplace(size=(100, 40))
    for step in range(2, 40):
        x[:, step] += 1.0 * x[:, step - 1] - 0.7 * x[:, step - 2]
    data = {"x": x.ravel(), "id": np.arange(100).repeat(40)}
    assert direct_lingam(data, lags=1, unit="id").check(data).serial == ("x",)
    assert direct_lingam(data, lags=2, unit="id").check(data, alpha=0.001).ok


@pytest.mark.parametrize("shape", SHAPES)
def test_given_allows_for_curves(shape, rng):
    found = []
    for _ in range(40):
        (z, w), (u, v) = rng.normal(size=(2, 1000)), sources(1000, 2, rng=rng).T
        data = {"z": z, "w": w, "x": SHAPES[shape](z, w) + u, "y": SHAPES[shape](z, w) + v}
        graphs = [method(data, given=["z", "w"]) for method in (direct_lingam, lingic.pc)]
        effect = replace(graphs[0], edges=(Edge("x", "y"),)).fit(data).effect("x", "y")
        found.append([*(len(graph.edges) for graph in graphs), effect.pvalue < 0.05])
    assert (np.mean(found, axis=0) <= [0.1, 0.2, 0.2]).all()

    data["y"] += 0.5 * data["x"]
    graph = direct_lingam(data, given=["z", "w"])
    assert [(edge.cause, edge.effect) for edge in graph.edges] == [("x", "y")]
    model = graph.fit(data)
    assert model.effect("x", "y").value == approx(0.5, abs=0.12)
    assert np.corrcoef(model.residuals(data)["y"], v)[0, 1] > 0.93


def test_gin_allows_for_a_curve_in_given(rng):
    items, truth = latent_model(2000, 2, noise="exponential", rng=rng)
    z = rng.normal(size=2000)
    data = dict(enumerate(items.T + np.outer(rng.uniform(1, 2, 6), z**2))) | {"z": z}
    assert set(lingic.gin(data, given="z", alpha=0.001).clusters) == set(truth.clusters)


def test_a_given_line_gives_the_numbers_of_least_squares(rng):
    z, u, v = sources(1000, 3, "uniform", rng=rng).T
    data = {"z": z, "x": z + u, "y": 2 * z + u + v}
    expected = np.linalg.lstsq(np.column_stack([data["x"], z, np.ones(1000)]), data["y"])[0][0]
    assert direct_lingam(data, given="z").fit(data).effect("x", "y").value == approx(expected)


def test_a_chain_through_categories_of_many_labels(rng):
    columns, acting = {}, np.zeros(2000)
    for node in range(6):
        columns[node] = acting = acting + rng.laplace(size=2000)
        if node % 2:
            codes = pd.qcut(acting, 20, labels=False)
            columns[node], acting = pd.Categorical(rng.permutation(20)[codes]), (codes - 9.5) / 3
    truth = CausalGraph.from_edges([(node, node + 1) for node in range(5)])
    in_order = lingic.Knowledge(tiers=[[node] for node in range(6)])
    assert lingic.compare(direct_lingam(pd.DataFrame(columns), knowledge=in_order), truth).shd == 0


def test_a_category_has_the_likelihood_ratio_of_a_multinomial_logit(rng):
    from sklearn.linear_model import LogisticRegression

    x, noise = rng.laplace(size=(2, 1000))
    codes = pd.qcut(x + noise, 20, labels=False)
    chances = (
        LogisticRegression(C=1e9, tol=1e-9, max_iter=5000).fit(x[:, None], codes).predict_proba(x[:, None])
    )
    ratio = 2 * np.log(20 * chances[range(1000), codes]).sum()
    (edge,) = PAIR.fit({"x": x, "y": pd.Categorical(codes)}).graph.edges
    assert stats.chi2.isf(edge.pvalue, 19) == approx(ratio, abs=3)


@pytest.mark.parametrize("given", ["number", "groups"])
def test_given_does_not_confound_a_count(given, rng):
    groups = np.arange(4000) // 5
    z = rng.uniform(-2, 2, 4000) if given == "number" else rng.uniform(-2, 2, 800)[groups]
    x = z + rng.uniform(-1.7, 1.7, 4000)
    means = np.exp(0.5 * x + 0.5 * z + 0.3)
    data = {"z": z if given == "number" else pd.Categorical(groups), "x": x, "y": rng.poisson(means)}
    model = direct_lingam(data, given="z", knowledge=lingic.Knowledge(required=[("x", "y")])).fit(data)
    assert model.intervene(data, {"x": 0.0})["y"].mean() == approx(np.mean(means / np.exp(0.5 * x)), rel=0.08)


def test_a_count_with_no_pile_of_ties(rng):
    x = rng.normal(size=2000)
    data = {"x": x, "y": rng.poisson(20 * np.exp(0.5 * x))}
    found = PAIR.fit(data).intervene(data, {"x": -2.0})["y"]
    assert found.dtype.kind == "i" and found.min() >= 0 and found.mean() == approx(20 / np.e, rel=0.05)
    assert PAIR.check(data, alpha=0.001).ok


def test_a_rounded_column_with_a_sparse_tail(rng):
    for _ in range(8):
        x = rng.exponential(2, 2000)
        data = {"x": x, "y": np.round(x + 0.2 * rng.laplace(size=2000))}
        model = PAIR.fit(data)
        assert np.abs(model.residuals(data)["y"]).max() < 15
        assert np.abs(model.intervene(data, {"x": 2.0})["y"] - 2).max() <= 3


def test_a_change_passes_through_a_missing_cell(rng):
    data, truth = time_series(2, 500, rng=rng)
    model, setting = truth.fit(data, nan_policy="omit"), {0: data[:, 0] + 1}
    expected = model.intervene(data, setting)
    data[10, 1] = expected[10, 1] = np.nan
    assert model.intervene(data, setting) == approx(expected, nan_ok=True)


def test_a_missing_discrete_cell_erases_no_other(rng):
    data, truth = mixed_model(MEDIATED, 2000, {"m": "rating"}, rng=rng)
    model = truth.fit(data)
    expected = model.intervene(data, {"a": 1})["y"]
    data["m"][:1000] = np.nan
    found = truth.fit(data, nan_policy="omit").intervene(data, {"a": 1})
    assert np.isnan(found["m"]).sum() == 1000 and found["y"].mean() == approx(expected.mean(), abs=0.06)


def test_new_labels_take_their_fitted_place(rng):
    x, noise = rng.laplace(size=(2, 500))
    frame = pd.DataFrame({"x": x, "y": pd.cut(x + noise, [-99, -1, 1, 99], labels=["low", "mid", "high"])})
    rows = frame[frame.y == "high"].assign(y=lambda own: own.y.cat.remove_unused_categories())
    assert PAIR.fit(frame).intervene(rows, {"x": -1.0}).y.dtype == frame.y.dtype


def test_a_sharp_step_in_given_gives_no_edge_on_many_rows(rng):
    found = []
    for _ in range(10):
        z, (u, v) = rng.normal(size=20_000), sources(20_000, 2, rng=rng).T
        found += direct_lingam({"z": z, "x": 3 * (z > 0) + u, "y": 3 * (z > 0) + v}, given="z").edges
    assert len(found) <= 1


def test_check_of_a_residual_against_a_category(rng):
    def is_rejected(spreads):
        codes = rng.integers(3, size=2000)
        y = codes % 2 + np.array(spreads)[codes] * rng.uniform(-1, 1, 2000)
        return not PAIR.check({"x": pd.Categorical(codes), "y": y}).ok

    assert np.mean([is_rejected([1, 1, 1]) for _ in range(200)]) <= 0.09 and is_rejected([1, 1, 1.5])

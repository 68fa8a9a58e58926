from dataclasses import replace

import lingic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import reference
from lingic import CausalGraph, Knowledge, direct_lingam
from lingic.simulate import linear_model, random_dag, sources, time_series
from pytest import approx

TRIANGLE = CausalGraph.from_edges([("z", "x", 0.6), ("z", "y", 0.5), ("x", "y", 0.3)])


def triangle(rng, slope=0.3, n=400, noise="laplace"):
    z, x, y = sources(n, 3, noise, rng=rng).T
    return pd.DataFrame({"z": z, "x": (x := x + 0.6 * z), "y": y + slope * x + 0.5 * z})


def test_an_effect_is_a_regression_with_a_sandwich_error(rng):
    data = triangle(rng, n=3000).assign(y=lambda f: f.y * (1 + f.x.abs()))
    effect = TRIANGLE.fit(data, robust=False).effect("x", "y")
    x, errors = reference.residual(data.x, data.z), reference.residual(data.y, data[["x", "z"]])
    assert (
        effect.value == approx(x @ data.y / (x @ x)) and effect.adjusted_for == ("z",) and effect.identified
    )
    assert effect.stderr == approx(np.linalg.norm(x * errors) / (x @ x), rel=0.02)
    assert TRIANGLE.fit(data).effect("y", "x").confidence_interval() == (0, 0)


@pytest.mark.parametrize("slope", [0, 0.05, 0.5])
@pytest.mark.parametrize("knowledge", [None, Knowledge(tiers=[["z"], ["x"], ["y"]])])
def test_coverage(slope, knowledge, rng):
    tables = (triangle(rng, slope) for _ in range(150))
    effects = [direct_lingam(data, knowledge=knowledge).fit(data).effect("x", "y") for data in tables]
    covered = np.mean(
        [low <= slope <= high for low, high in (effect.confidence_interval() for effect in effects)]
    )
    assert covered >= 0.9 and (
        knowledge is None or (covered < 0.995 and all(effect.identified for effect in effects))
    )


def test_the_bootstrap_covers_a_weak_effect(rng):
    intervals = [
        lingic.bootstrap(triangle(rng, 0.05), n_resamples=40, n_jobs=1).effect_interval() for _ in range(30)
    ]
    assert np.mean([low[1, 2] <= 0.05 <= high[1, 2] for low, high in intervals]) >= 0.85


def test_the_bootstraps_table(rng):
    table = lingic.bootstrap(
        triangle(rng, 0.5), n_resamples=40, n_jobs=1, knowledge=Knowledge(exogenous=["z"])
    ).to_pandas()
    assert len(table) == 3 and table.weight.between(table.low, table.high).all()
    assert (table.probability > 0.8).all() and (table.reversed < 0.2).all()


@pytest.mark.parametrize("method", [direct_lingam, lingic.pc])
def test_open_directions_widen_the_interval(method, rng):
    data = triangle(rng, 0.5, 2000, "gaussian")
    effect = method(data).fit(data).effect("x", "y")
    low, high = effect.confidence_interval()
    assert not effect.identified and ("x", "y") in effect.open_pairs and low <= 0 < 0.5 < high


def test_a_yes_no_outcome_gives_a_difference_in_probability(rng):
    treated = rng.random(4000) < 0.5
    data = {"arm": np.where(treated, "drug", "placebo"), "well": rng.random(4000) < 0.3 + 0.2 * treated}
    effect = (
        CausalGraph.from_edges([("arm", "well")]).fit(data).effect("arm", "well", levels=("placebo", "drug"))
    )
    assert effect.value == approx(data["well"][treated].mean() - data["well"][~treated].mean())


def test_origins_in_auto_mpg(shared):
    cars = pd.read_csv(shared / "tables" / "auto-mpg.txt", sep="\t").astype({"origin": "category"})
    graph = CausalGraph.from_edges(
        [("modelyear", "origin"), ("modelyear", "mpg"), ("origin", "weight"), ("weight", "mpg")]
    )
    by_hand = np.linalg.lstsq(
        np.column_stack([pd.get_dummies(cars.origin), cars.modelyear]).astype(float), cars.mpg, rcond=None
    )[0]
    assert graph.fit(cars).effect("origin", "mpg", levels=(1, 3)).value == approx(by_hand[2] - by_hand[0])


def test_intervene_keeps_each_rows_noise(rng):
    data, truth = linear_model(random_dag(8, rng=rng), 20_000, rng=rng)
    node, weights, rows = truth.order[1], truth.adjacency, data[:5].copy()
    noise = rows - rows @ weights
    noise[:, node], weights[:, node] = 2, 0
    assert truth.fit(data).intervene(rows, {node: 2}) == approx(
        noise @ np.linalg.inv(np.eye(8) - weights), abs=0.15
    )
    assert (rows == data[:5]).all()


def test_residuals_find_the_shock(rng):
    data, truth = linear_model(random_dag(8, rng=rng), 2000, "uniform", rng=rng)
    shocked = rng.integers(8, size=500)
    rows = (sources(500, 8, "uniform", rng=rng) + 5 * np.eye(8)[shocked]) @ (
        np.eye(8) + truth.total_effects()
    )
    assert (np.abs(direct_lingam(data).fit(data).residuals(rows)).argmax(axis=1) == shocked).mean() >= 0.95


@pytest.mark.parametrize(
    "form", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas, lambda f: f.to_dict("list")]
)
def test_tables_come_back_as_they_went_in(form, rng):
    data = triangle(rng).assign(
        site=lambda f: np.where(f.index % 2, "north", "south"), y=lambda f: f.y + 9 * (f.index % 2)
    )
    model, rows = direct_lingam(data, given="site").fit(form(data)), form(data[:1].assign(y=1e6))
    changed, residuals = model.intervene(rows, {"x": 1}), model.residuals(rows)
    assert type(changed) is type(residuals) is type(rows)
    assert np.asarray(residuals["y"])[0] > 5e5 and np.asarray(changed["site"])[0] == "south"
    assert np.std(np.asarray(model.residuals(form(data))["y"])) == approx(1, abs=0.02)


def test_a_time_series(rng):
    data, truth = time_series(3, 20_000, rng=rng)
    model, mixing = direct_lingam(data, lags=1).fit(data), np.linalg.inv(np.eye(3) - truth.adjacency[:3, :3])
    response = mixing @ np.linalg.matrix_power(truth.adjacency[3:, :3] @ mixing, 2)
    assert [model.effect(0, node, lag=2).value for node in range(3)] == approx(response[0], abs=0.04)
    assert (model.intervene(data[:3], {0: data[:3, 0] + [1, 0, 0]}) - data[:3])[0] == approx(
        mixing[0], abs=0.04
    )
    assert np.isnan(model.residuals(data[:2])).any(axis=1).tolist() == [True, False]


def test_refusals(rng):
    data = triangle(rng).assign(y=lambda f: f.y > 0)
    model = TRIANGLE.fit(data)
    for call, message in [
        (
            lambda: replace(TRIANGLE, confounded=(("x", "y"),)).fit(data).intervene(data, {"z": 0}),
            "into 'y' open",
        ),
        (lambda: model.effect("x", "w"), "'w' is no observed node"),
        (lambda: model.effect("x", "y", lag=1), "lags="),
        (lambda: model.effect("x", "y", levels=("a", "b")), "two numbers"),
        (lambda: CausalGraph.from_edges([("x", "z"), ("z", "x")]).fit(data).residuals(data), "to_dag"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_a_model_owns_its_data(rng):
    data = {name: column.to_numpy(copy=True) for name, column in triangle(rng).items()}
    rows, expected, model = triangle(rng), TRIANGLE.fit(pd.DataFrame(data)), TRIANGLE.fit(data)
    data["y"] *= 10
    assert model.effect("x", "y").value == expected.effect("x", "y").value
    assert model.residuals(rows).equals(expected.residuals(rows))


@pytest.mark.parametrize("edge", [("site", "y"), ("y", "site"), ("site", "kind")])
def test_the_edge_of_a_category_has_a_pvalue(edge, rng):
    def pvalue(strength):
        site, kind = rng.integers(4, size=(2, 300))
        kind = np.where(rng.random(300) < strength / 2, site, kind)
        y = rng.uniform(-1, 1, 300) + strength * (site == 2)
        data = {"site": pd.Categorical(site), "kind": pd.Categorical(kind), "y": y}
        (fitted,) = CausalGraph.from_edges([edge]).fit(data).graph.edges
        assert fitted.weight is None
        return fitted.pvalue

    assert pvalue(1) < 1e-10
    assert 0.02 <= np.mean([pvalue(0) <= 0.05 for _ in range(400)]) <= 0.08

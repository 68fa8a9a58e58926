import pickle
from functools import partial

import joblib
import lingic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lingic import CausalGraph, Lag, bootstrap
from lingic.simulate import latent_model, linear_model, sources

CHAIN = CausalGraph.from_edges([("a", "b", 2.0), ("b", "c", -0.5)])
serial = partial(bootstrap, n_resamples=30, n_jobs=1)


@pytest.fixture
def frame(rng):
    return pd.DataFrame(linear_model(CHAIN, 500, "uniform", rng=rng)[0], columns=CHAIN.nodes)


def test_probabilities_and_intervals(frame):
    result = pickle.loads(pickle.dumps(serial(frame, n_resamples=100)))
    assert (result.edge_probability.round() == (CHAIN.adjacency != 0)).all()
    assert lingic.compare(result.consensus(), CHAIN).shd == 0
    for (low, high), truth in [
        (result.weight_interval(0.99), CHAIN.adjacency),
        (result.effect_interval(0.99), CHAIN.total_effects()),
    ]:
        assert (low <= truth).all() and (truth <= high).all() and (high - low).max() < 0.5
    assert "a -> b" in str(result)


def test_the_seed_decides(frame):
    assert serial(frame) == serial(frame) != serial(frame, rng=1)
    assert serial(pl.from_pandas(frame)) == serial(pa.Table.from_pandas(frame)) == serial(frame)


def test_local_processes_agree(frame):
    assert bootstrap(frame, n_resamples=30) == serial(frame)


def test_a_dask_cluster_agrees(frame):
    from distributed import Client, LocalCluster, get_worker

    def on_a_worker(rows):
        if rows.duplicated().any():
            get_worker()
        return lingic.direct_lingam(rows)

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, Client(cluster), joblib.parallel_config(backend="dask"):
        assert bootstrap(frame, on_a_worker, n_resamples=30, resample="bootstrap") == serial(frame)


def test_an_unknown_method_gets_half_samples(frame):
    sizes = []

    def method(rows):
        sizes.append(len(rows.drop_duplicates()))
        return CHAIN

    serial(frame, method)
    assert sizes == [500] + [250] * 30


def test_pc_keeps_its_level(rng):
    results = [serial(sources(300, 8, rng=rng), lingic.pc) for _ in range(5)]
    assert 0.01 <= np.mean([result.edge_probability.sum() / 56 for result in results]) <= 0.1
    with pytest.raises(ValueError, match="weights"):
        results[0].weight_interval()


def test_undirected_edges_are_not_passed_off_as_arrows():
    arrow, line = CausalGraph.from_edges([("a", "b")]), CausalGraph.from_edges([("a", "b"), ("b", "a")])
    result = lingic.BootstrapResult(line, (arrow,) * 2 + (line,) * 3, "half")
    assert result.consensus(0.8) == line and result.consensus(0.4).edges == (
        lingic.Edge("a", "b", settled=False),
    )
    assert str(result).splitlines()[1:] == ["   60%  a -- b", "   40%  a -> b"] and "half-samples" in str(
        result
    )


def test_gin_clusters(rng):
    data, truth = latent_model(2000, noise="exponential", rng=rng)
    result = serial(data, lingic.gin)
    assert result.cluster_probability.shape == (9, 9)
    assert set(result.consensus().clusters) == set(truth.clusters)


def test_missing_values_and_constants(frame):
    holed = frame.assign(b=frame.b.where(frame.index > 4))
    result = serial(holed, nan_policy="omit")
    assert result.graph.n == 500 and lingic.compare(result.consensus(), CHAIN).shd == 0
    for inner, outer in [("omit", "raise"), ("raise", "omit")]:
        method = partial(lingic.direct_lingam, nan_policy=inner)
        assert serial(holed, method, nan_policy=outer) == result
    with pytest.warns(UserWarning, match="constant") as caught:
        serial(frame.assign(d=1))
    assert len(caught) == 1


def test_consensus_keeps_a_link_whose_direction_is_split():
    forward, back = (CausalGraph.from_edges([pair], "ab") for pair in [("a", "b", 1), ("b", "a", 1)])
    result = lingic.BootstrapResult(back, (forward,) * 42 + (back,) * 58)
    assert result.consensus(0.6).edges == (lingic.Edge("a", "b", directed=False),)


def test_an_empty_consensus_has_no_effects(rng):
    assert not serial(sources(300, 3, rng=rng)).consensus(0.9).total_effects().any()


def test_a_resample_keeps_every_rare_column_varying(rng):
    rare = np.arange(200) < 2
    with pytest.warns(UserWarning, match="drawn again"):
        result = serial({"rare": rare, "y": 30 * rare + rng.uniform(size=200)}, n_resamples=60, robust=False)
    assert result.edge_probability.sum() == 1


def own_lags(rows):
    return CausalGraph.from_edges([(Lag("a", 1), "b", np.corrcoef(rows.a[:-1], rows.b[1:])[0, 1])])


def own_stacking(rows):
    return lingic.direct_lingam({"b": rows.b.to_numpy()[1:], Lag("a", 1): rows.a.to_numpy()[:-1]})


def without_lag_nodes(rows):
    edges = lingic.direct_lingam(rows, lags=1).edges
    return CausalGraph.from_edges([edge for edge in edges if edge.cause in rows], rows.columns)


@pytest.mark.parametrize("method", [own_lags, own_stacking, without_lag_nodes])
def test_a_series_that_cannot_be_resampled_is_refused(method, frame):
    with pytest.raises(ValueError, match="cannot draw each row with its past"):
        serial(frame, method)


def test_past_values_in_columns_of_their_own_are_resampled(frame):
    def method(rows):
        return CausalGraph.from_edges([(Lag("a", 1), "b", np.corrcoef(rows[Lag("a", 1)], rows["b"])[0, 1])])

    low, high = serial({Lag("a", 1): frame.a, "b": frame.b}, method).weight_interval()
    assert low[0, 1] < high[0, 1]


def test_an_own_method_around_lags_is_resampled(frame):
    found = serial(frame, lambda rows: lingic.direct_lingam(rows, lags=1), resample="bootstrap")
    assert found == serial(frame, lags=1) and found.graphs[0] != found.graphs[1]


@pytest.mark.skipif(int(pa.__version__.split(".")[0]) < 18, reason="view types cannot be cast")
@pytest.mark.parametrize("form", [pa.table, pa.record_batch, dict])
def test_arrow_string_views(form, frame):
    frame["site"] = np.where(frame.index % 2, "north", "south")
    columns = {name: pa.array(frame[name].tolist()) for name in frame}
    columns["site"] = columns["site"].cast(pa.string_view())
    assert serial(form(columns), given="site") == serial(frame, given="site")


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("nan_policy", ["raise", "omit"])
def test_columns_that_the_method_never_reads(form, nan_policy, frame):
    def method(rows):
        return lingic.direct_lingam({name: rows[name] for name in "abc"})

    wider = frame.assign(
        day=pd.date_range("2020", periods=500), id=frame.index.astype(str), odd=frame.index == 0
    )
    assert serial(form(wider), method, nan_policy=nan_policy) == serial(frame, method)

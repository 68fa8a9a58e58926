import pickle
import warnings
from functools import partial

import joblib
import lingic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lingic import CausalGraph, Lag, bootstrap
from lingic.simulate import latent_model, linear_model, sources, time_series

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
        found = bootstrap(frame, on_a_worker, n_resamples=30, resample="bootstrap")
        assert bootstrap(frame, n_resamples=30) == serial(frame)
    assert found == serial(frame, lambda rows: lingic.direct_lingam(rows), resample="bootstrap")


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


def around_lags(rows):
    return lingic.direct_lingam(rows, lags=1)


@pytest.mark.parametrize("method", [own_lags, own_stacking, around_lags])
def test_an_own_method_on_a_series_gets_blocks(method, frame):
    frame["b"] += 3 * frame.a.shift(1, fill_value=0)
    times = []

    def recording(rows):
        times.append(rows.time.to_numpy())
        return method(rows.drop(columns="time"))

    result = serial(frame.assign(time=frame.index), recording, resample="bootstrap")
    pair = result.nodes.index(Lag("a", 1)), result.nodes.index("b")
    low, high = result.weight_interval(0.99)
    assert result.resample == "half" and 0 < low[pair] < result.graph.adjacency[pair] * 1.02
    assert high[pair] > low[pair] and len({own.tobytes() for own in times}) == 31
    for own in times[1:]:
        assert abs(len(own) - 250) <= 4 and (np.diff(own) > 0).all() and (np.diff(own) > 1).sum() <= 8


@pytest.mark.parametrize(("units", "has_whole_units"), [(16, True), (3, False)])
def test_an_own_method_on_a_panel_gets_units_if_there_are_enough(units, has_whole_units, rng):
    data, is_whole = time_series(2, 50, n_units=units, rng=rng)[0], []

    def method(rows):
        is_whole.append((np.unique(rows[:, 2], return_counts=True)[1] == 50).all())
        return lingic.direct_lingam(rows, lags=1, unit=2)

    assert serial(data, method).resample == "half" and all(is_whole) == has_whole_units


def test_past_values_in_columns_of_their_own_are_resampled(frame):
    def method(rows):
        return CausalGraph.from_edges([(Lag("a", 1), "b", np.corrcoef(rows[Lag("a", 1)], rows["b"])[0, 1])])

    low, high = serial({Lag("a", 1): frame.a, "b": frame.b}, method).weight_interval()
    assert low[0, 1] < high[0, 1]


def test_an_own_method_gets_unpruned_intervals_unless_it_transforms_the_columns(frame):
    plain = serial(frame, lambda rows: lingic.direct_lingam(rows))
    low, high = plain.weight_interval()
    assert plain._unpruned is not None and low[0, 1] < 2.1 and high[0, 1] > 1.9
    scaled = serial(frame, lambda rows: lingic.direct_lingam(rows.assign(b=10 * rows.b)))
    assert scaled._unpruned is None and scaled.weight_interval().low[0, 1] > 15


def test_the_table_is_read_once(frame):
    frame.loc[7, "b"] = 1e6
    with pytest.warns(UserWarning, match="far") as caught:
        result = serial(frame, lags="auto")
    assert len(caught) == 1
    assert {(graph.lags, graph.n, graph.set_aside) for graph in result.graphs} == {(1, result.graph.n, 1)}


@pytest.mark.parametrize("backend", ["sequential", "threading"])
def test_only_our_warnings_are_silenced(backend, frame):
    def method(rows):
        warnings.warn("the user's", stacklevel=1)
        return lingic.direct_lingam(rows.assign(d=1))

    with warnings.catch_warnings(record=True, action="always") as caught:
        filters = list(warnings.filters)
        with joblib.parallel_config(backend=backend):
            bootstrap(frame, method, n_resamples=10, n_jobs=2)
        assert warnings.filters == filters
    messages = [str(warning.message) for warning in caught]
    assert messages.count("the user's") == 11 and len(messages) == 12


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

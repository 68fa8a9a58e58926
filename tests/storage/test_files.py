"""`save` and `load`. The files in format1/ and format2/ must open for ever: never rewrite them."""

import datetime
import json
import os
from dataclasses import fields
from pathlib import Path

import lingic
import numpy as np
import pytest
from lingic import CausalGraph, Edge, Knowledge, Lag
from lingic.simulate import hidden_model, latent_model, mixed_model, random_dag, time_series

FIXTURES = Path(__file__).parent / "format1"


def examples():
    mixed, _ = mixed_model(random_dag(5, rng=0), 500, {0: "category", 1: "binary"}, n_groups=3, rng=0)
    knowledge = Knowledge(tiers=[[0], [1]], forbidden=[(2, 3)], exogenous=[4])
    names = ["1", 1, ("a", (2, 2.5)), Lag(("b", 0), 2), 2**70, '=量"\n']
    return {
        "lingam": lingic.direct_lingam(mixed, given="group", knowledge=knowledge),
        "pc": lingic.pc(hidden_model(random_dag(6, 2, rng=1), 2000, rng=1)[0]),
        "gin": lingic.gin(latent_model(1000, n_unrelated=1, rng=0)[0]),
        "hidden": lingic.direct_lingam(hidden_model(random_dag(5, 2, rng=0), 5000, rng=0)[0], hidden=True),
        "panel": lingic.direct_lingam(time_series(2, 100, n_units=3, rng=0)[0], lags=1, unit=2),
        "drawn": CausalGraph.from_edges(
            [Edge(*names[:2], weight=0.1 + 0.2, settled=False), (*names[2:4], np.inf)], names
        ),
        "bootstrap": lingic.bootstrap(time_series(2, 300, rng=0)[0], n_resamples=3, n_jobs=1),
    }


@pytest.fixture(scope="module")
def results():
    return examples()


def assert_same(a, b):
    for field in fields(a):
        own, other = getattr(a, field.name), getattr(b, field.name)
        assert np.array_equal(own, other) if isinstance(own, np.ndarray) else own == other, field.name


@pytest.mark.parametrize("kind", ["lingam", "pc", "gin", "hidden", "panel", "drawn", "bootstrap"])
def test_everything_comes_back(kind, results, tmp_path):
    results[kind].save(tmp_path / "file.json")
    assert_same(loaded := lingic.load(tmp_path / "file.json"), results[kind])
    assert repr(loaded.nodes) == repr(results[kind].nodes)


def test_format_1_still_opens():
    found = {path.stem: lingic.load(path) for path in FIXTURES.glob("*.json")}
    assert found["drawn"].nodes == ("1", 1, ("a", (2, 2.5)), Lag(("b", 0), 2), 2**70, '=量"\n')
    assert found["drawn"].edges[0] == Edge("1", 1, weight=0.30000000000000004, settled=False)
    lingam = found["lingam"]
    assert (lingam.given, lingam.labels[0].values, lingam.kinds[1], lingam.n) == (
        ("group",),
        ("a", "b", "c"),
        "discrete",
        500,
    )
    assert lingam.knowledge == Knowledge(tiers=[[0], [1]], forbidden=[(2, 3)], exogenous=[4])
    assert len(found["pc"].separating_sets) == 30 - 2 * len(found["pc"].edges)
    assert (found["gin"].latents, len(found["gin"].unclustered)) == (("L1", "L2", "L3"), 1)
    assert found["hidden"].confounded and (found["panel"].lags, found["panel"].unit) == (1, 2)
    low, high = found["bootstrap"].effect_interval()
    assert len(found["bootstrap"].graphs) == 3 and (low < high).any()


def test_a_failed_write_leaves_the_old_file(results, tmp_path, monkeypatch):
    results["drawn"].save(path := tmp_path / "graph.json")
    with pytest.raises(ValueError, match=r"datetime.*cannot be stored"):
        CausalGraph.from_edges([(datetime.date(2020, 1, 1), "b")]).save(path)

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        results["pc"].save(path)
    assert lingic.load(path) == results["drawn"] and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:200], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: "a,b\n1,2", "not JSON"),
        (lambda text: '{"nodes": []}', "JSON, but not a lingic file"),
        (lambda text: text.replace('format":1', 'format":3'), "newer format 3"),
        (lambda text: text.replace('"cause":[0', '"cause":[-1'), "damaged"),
    ],
)
def test_other_files_say_what_they_are(change, message, tmp_path):
    (tmp_path / "file.json").write_text(change((FIXTURES / "drawn.json").read_text()))
    with pytest.raises(ValueError, match=message):
        lingic.load(tmp_path / "file.json")


def edges_of(pairs):
    causes, effects = zip(*pairs, strict=True)
    flags = dict.fromkeys(["directed", "settled"], [True] * len(pairs))
    numbers = dict.fromkeys(["weight", "pvalue", "standardized_weight"], [0.5] * len(pairs))
    return {"cause": causes, "effect": effects, **flags, **numbers}


@pytest.mark.parametrize(
    ("kind", "path", "value", "message"),
    [
        ("lingam", "edges.directed.0", "false", "directed must be True or False"),
        ("lingam", "edges.settled.0", None, "settled must be True or False"),
        ("lingam", "edges.pvalue.0", 7, "pvalue must be from 0 to 1"),
        ("lingam", "edges.weight.0", "2", "weight must be a number"),
        ("lingam", "edges.cause.0", True, "not the place"),
        ("lingam", "edges", edges_of([(0, 1), (1, 2), (2, 0)]), "cycle"),
        ("pc", "edges", edges_of([(0, 1), (1, 2), (2, 0)]), "cycle"),
        ("drawn", "edges", edges_of([(0, 1), (0, 1)]), "joined twice"),
        ("drawn", "edges", edges_of([(0, 1), (1, 0)]), "joined twice"),
        ("drawn", "edges", edges_of([(1, 1)]), "edge to itself"),
        ("drawn", "nodes.1", "1", "repeated names"),
        ("drawn", "nodes.1", None, "missing names"),
        ("drawn", "nodes.3.steps", "2", "steps"),
        ("drawn", "nodes", "abcdef", "where a list should"),
        ("lingam", "order", [0, 1], "each node once"),
        ("lingam", "robust", "false", "robust must be"),
        ("lingam", "nan_policy", "skip", "nan_policy must be"),
        ("lingam", "n", -5, "n must be"),
        ("lingam", "kinds.0.1", "text", "the kind of"),
        ("lingam", "labels.0.1", ["a", "a", "c"], "repeats 'a'"),
        ("lingam", "labels.0.2", "false", "ordered must be"),
        ("lingam", "knowledge", False, "damaged"),
        ("panel", "lags", 1.5, "lags must be"),
        ("panel", "unit", [2], "is the list"),
        ("hidden", "confounded", [[0, 1, 2]], "pairs"),
        ("pc", "separating_sets", {"0": [0, 1.5]}, "not the place"),
        ("bootstrap", "resample", "thirds", "resample must be"),
        ("bootstrap", "graphs.1.robust", "false", "robust must be"),
    ],
)
def test_a_value_that_makes_no_sense_is_refused(kind, path, value, message, tmp_path):
    stored = json.loads((FIXTURES / f"{kind}.json").read_text())
    *steps, last = (int(step) if step.isdecimal() else step for step in path.split("."))
    holder = stored["bootstrap" if kind == "bootstrap" else "graph"]
    for step in steps:
        holder = holder[step]
    holder[last] = value
    (tmp_path / "file.json").write_text(json.dumps(stored))
    with pytest.raises(ValueError, match=message):
        lingic.load(tmp_path / "file.json")


@pytest.mark.parametrize(
    "edges",
    [
        [("a", "b"), ("b", "c"), ("c", "a")],
        [Edge("a", "b", directed=1, settled=0, weight=np.int64(2), pvalue=np.float32(0.5))],
        [Edge("a", "b", pvalue=np.nan)],
        [Edge("a", "b", curved=np.True_, confidence=np.float32(0.95)), Edge("b", "c", confidence=1)],
    ],
)
def test_any_sound_drawing_comes_back(edges, tmp_path):
    graph = CausalGraph.from_edges(edges)
    graph.save(tmp_path / "file.json")
    assert lingic.load(tmp_path / "file.json").to_pandas().equals(graph.to_pandas())


def test_save_writes_nothing_that_load_would_refuse(tmp_path):
    with pytest.raises(ValueError, match="from 'a' to 'b', pvalue must be from 0 to 1"):
        CausalGraph.from_edges([Edge("a", "b", pvalue=7)]).save(tmp_path / "file.json")
    assert list(tmp_path.iterdir()) == []

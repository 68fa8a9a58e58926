"""Curves, confidence and missing cells in files. Those in format2/ must open in every later release."""

import json
from pathlib import Path

import lingic
import numpy as np
import pytest
from lingic import BootstrapResult, CausalGraph, Edge

FIXTURES = Path(__file__).parent / "format2"
FORMAT_1 = sorted((Path(__file__).parent / "format1").glob("*.json"))
DRAWN_EDGES = (
    Edge("age", "dose", weight=2.0, pvalue=0.001, standardized_weight=0.4, confidence=1.0),
    Edge("dose", "pain", weight=-0.5, curved=True, confidence=0.9999999999999999),
    Edge("pain", "ward", settled=False, confidence=0.57),
    Edge("ward", "cost", directed=False, curved=True),
)


def graphs_of(result):
    return [result.graph, *result.graphs] if isinstance(result, BootstrapResult) else [result]


def test_format_2_still_opens():
    assert lingic.load(FIXTURES / "drawn.json").edges == DRAWN_EDGES
    gaps = lingic.load(FIXTURES / "gaps.json")
    assert (gaps.missing, gaps.set_aside, gaps.n, gaps.nan_policy) == (12, 1, 500, "omit")
    found = lingic.load(FIXTURES / "discover.json")
    assert [(edge.cause, edge.effect, edge.curved) for edge in found.edges] == [
        ("heat", "power", True),
        ("price", "power", False),
    ]
    assert 0.9 < found.edges[0].confidence < 1 == found.edges[1].confidence and found.missing == 5
    graphs = graphs_of(lingic.load(FIXTURES / "bootstrap.json"))
    assert [(graph.edges[0].curved, graph.edges[0].confidence, graph.missing) for graph in graphs] == [
        (True, 0.97, 12),
        (True, 0.92, 12),
        (False, 0.6, 12),
    ]


@pytest.mark.parametrize("path", [*FORMAT_1, *sorted(FIXTURES.glob("*.json"))], ids=lambda path: path.stem)
def test_any_file_is_saved_again_whole_in_format_2(path, tmp_path):
    (result := lingic.load(path)).save(copy := tmp_path / "file.json")
    assert json.loads(copy.read_text())["lingic_format"] == 2
    for graph, again in zip(graphs_of(result), graphs_of(lingic.load(copy)), strict=True):
        assert (again, again._reading) == (graph, graph._reading)


@pytest.mark.parametrize("path", FORMAT_1, ids=lambda path: path.stem)
def test_format_1_has_lines_with_no_confidence(path):
    for graph in graphs_of(lingic.load(path)):
        assert graph.missing == 0
        assert all(edge.curved is False and edge.confidence is None for edge in graph.edges)


@pytest.mark.parametrize(
    ("sound", "damaged", "message"),
    [
        ('"curved":[false', '"curved":["false"', "curved must be True or False"),
        ('"curved":[false', '"curved":[null', "curved must be True or False"),
        ('"curved":[false,', '"curved":[', "damaged"),
        ('"curved"', '"bent"', "damaged.*curved"),
        ('"confidence":[1.0', '"confidence":[1.01', "confidence must be from 0 to 1"),
        ('"confidence":[1.0', '"confidence":[-0.1', "confidence must be from 0 to 1"),
        ('"confidence":[1.0', '"confidence":[true', "confidence must be from 0 to 1"),
        ('"confidence":[1.0', '"confidence":[{"float":"nan"}', "confidence must be from 0 to 1"),
        ('"confidence":[1.0', '"confidence":["1"', "confidence must be a number"),
        ('"missing":0', '"missing":-1', "missing must be"),
        ('"missing":0', '"missing":1.5', "missing must be"),
        ('"missing":0', '"missing":null', "missing must be"),
    ],
)
def test_a_damaged_value_is_refused(sound, damaged, message, tmp_path):
    (path := tmp_path / "file.json").write_text((FIXTURES / "drawn.json").read_text().replace(sound, damaged))
    with pytest.raises(ValueError, match=message):
        lingic.load(path)


@pytest.mark.parametrize(("field", "value"), [("curved", "yes"), ("confidence", 95), ("confidence", np.nan)])
def test_save_refuses_the_same_values(field, value, tmp_path):
    with pytest.raises(ValueError, match=f"from 'a' to 'b', {field} must be"):
        CausalGraph.from_edges([Edge("a", "b", **{field: value})]).save(tmp_path / "file.json")
    assert list(tmp_path.iterdir()) == []

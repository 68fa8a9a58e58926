"""Curves and confidence in a graph's text, DOT, tables and networkx graph."""

from io import StringIO

import pandas as pd
import pytest
from lingic import CausalGraph, Edge

GRAPH = CausalGraph.from_edges(
    [
        Edge("age", "dose", weight=2.0, pvalue=0.001, confidence=1.0),
        Edge("dose", "pain", weight=-0.5, pvalue=0.02, curved=True, confidence=0.999),
        Edge("pain", "ward", settled=False, confidence=0.57),
        Edge("ward", "cost", directed=False, curved=True),
    ],
    confounded=[("age", "cost")],
)


def test_the_text_shows_curves_and_confidence():
    assert str(GRAPH).splitlines()[1:6] == [
        "  age -> dose    +2                  p = 0.001    direction 100% sure",
        "  dose -> pain   -0.5       curved   p = 0.02     direction  99% sure",
        "  pain -> ward                                    direction  57% sure, not settled",
        "  ward -- cost              curved",
        "Curved edges: the weight is the average slope",
    ]


@pytest.mark.parametrize(
    ("confidence", "shown"), [(1 - 1e-16, "99%"), (0.8999, "89%"), (0.9, "90%"), (0.0, "0%"), (1, "100%")]
)
def test_confidence_is_never_rounded_up(confidence, shown):
    graph = CausalGraph.from_edges([Edge("a", "b", confidence=confidence)])
    assert f" {shown} sure" in str(graph) and f'[label="direction {shown}"]' in graph.to_dot()


def test_dot_shows_curves_and_confidence():
    assert GRAPH.to_dot().splitlines()[6:10] == [
        r'  "age" -> "dose" [label="2\ndirection 100%"];',
        r'  "dose" -> "pain" [label="-0.5, curved\ndirection 99%"];',
        r'  "pain" -> "ward" [label="direction 57%"] [style=dotted];',
        r'  "ward" -> "cost" [label="curved"] [dir=none];',
    ]


def test_networkx_has_curves_and_confidence():
    edges = GRAPH.to_networkx().edges
    assert (edges["dose", "pain"]["curved"], edges["dose", "pain"]["confidence"]) == (True, 0.999)
    assert edges["cost", "ward"] == {"directed": False, "settled": False, "curved": True}
    assert not edges["hidden(age, cost)", "age"]["curved"]


@pytest.mark.parametrize(
    "convert",
    [pd.DataFrame.copy, pd.DataFrame.convert_dtypes, lambda frame: pd.read_csv(StringIO(frame.to_csv()))],
)
def test_curves_and_confidence_come_back_from_a_table(convert):
    assert CausalGraph.from_edges(convert(GRAPH.to_pandas()), GRAPH.nodes) == GRAPH


@pytest.mark.parametrize("edges", [[], [("a", "b")]])
def test_a_table_has_the_same_types_with_no_confidence(edges):
    types = CausalGraph.from_edges(edges, "ab").to_pandas().dtypes
    assert (types["curved"], types["confidence"]) == (bool, float)

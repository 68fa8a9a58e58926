"""Files of earlier formats, brought to the current one before they are read."""

from lingic._storage.format import Json


def upgrade_format_1(stored: Json) -> None:
    """Adds to each graph in the file what format 2 has more: curves, confidence and missing cells."""
    if "graph" in stored:
        graphs = [stored["graph"]]
    else:
        graphs = [stored["bootstrap"]["graph"], *stored["bootstrap"]["graphs"]]
    for graph in graphs:
        count = len(graph["edges"]["cause"])
        graph["edges"] |= {"curved": [False] * count, "confidence": [None] * count}
        graph["missing"] = 0

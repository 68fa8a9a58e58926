"""A layered layout, after Sugiyama. Lengths are in points, and y grows downwards.

An edge takes a slot of its own in each layer it passes, and moves sideways only in the gaps between
layers. So it cannot run through a node or a label.
"""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from lingic._data.typing import Mask
from lingic._graphs.algorithms import Arrow, descendants

Size = tuple[float, float]
NODE_GAP, LINE_GAP = 14.0, 8.0


@dataclass(eq=False)
class Slot:
    """The place of a node, a label or a passing edge. `band` is its layer's height."""

    width: float = 0.0
    height: float = 0.0
    is_node: bool = False
    x: float = 0.0
    y: float = 0.0
    band: float = 0.0
    above: list[Slot] = field(default_factory=list)
    below: list[Slot] = field(default_factory=list)


Layers = list[list[Slot]]


def arrange(
    sizes: list[Size], pairs: list[Arrow], directed: Mask, labels: list[Size] | None
) -> tuple[list[Slot], list[list[Slot]]]:
    """A slot for each node, and each edge's slots from top to bottom, with its ends and its label."""
    nodes = [Slot(*size, is_node=True) for size in sizes]
    # Layers wider than this spill into the next, which keeps the picture near a page's shape.
    room = max(520.0, 11 * sum(width + NODE_GAP for width, _ in sizes) ** 0.5)
    stride = 1 if labels is None else 2
    depths = {node: stride * depth for node, depth in _depths(sizes, pairs, directed, room).items()}
    layers: Layers = [[] for _ in range(max(depths.values(), default=-1) + 1)]
    for node, depth in depths.items():
        layers[depth].append(nodes[node])
    routes = []
    for index, ends in enumerate(pairs):
        top, bottom = sorted(ends, key=depths.__getitem__)
        between = [Slot() for _ in range(depths[top] + 1, depths[bottom])]
        if labels is not None:
            between[len(between) // 4 * 2] = Slot(*labels[index])
        for depth, slot in enumerate(between, depths[top] + 1):
            layers[depth].append(slot)
        routes.append([nodes[top], *between, nodes[bottom]])
        for upper, lower in pairwise(routes[-1]):
            upper.below.append(lower)
            lower.above.append(upper)
    # Big graphs get fewer passes, so that they too take seconds at most.
    effort = 20_000 // max(sum(map(len, layers)), 1)
    layers = _untangle(layers, effort)
    _straighten(layers, min(max(2 * effort, 4), 80))
    _align(layers, routes)
    layers += _shelves([node for node in nodes if not node.above + node.below], layers)
    _stack(layers, 30.0 if labels is None else 18.0)
    return nodes, routes


def _depths(sizes: list[Size], pairs: list[Arrow], directed: Mask, room: float) -> dict[int, int]:
    """The layer of each node that has an edge. Only an edge on a cycle can point upwards."""
    linked = np.zeros_like(directed)
    for a, b in pairs:
        linked[a, b] = linked[b, a] = True
    reach = descendants(directed)
    precedes, waiting = reach & ~reach.T, linked.sum(axis=0) > 0
    depths: dict[int, int] = {}
    used = np.zeros(len(sizes))
    while waiting.any():
        # Causes first; then break a cycle where it costs least; then follow undirected edges.
        keys = (~linked[~waiting].any(axis=0), directed[waiting].sum(axis=0), precedes[waiting].any(axis=0))
        node = int(np.lexsort((*keys, ~waiting))[0])
        depth = max(
            (depth + 1 for other, depth in depths.items() if linked[node, other] or directed[other, node]),
            default=0,
        )
        while used[depth] and used[depth] + sizes[node][0] > room:
            depth += 1
        depths[node], waiting[node] = depth, False
        used[depth] += sizes[node][0] + NODE_GAP
    # Moving a node down shortens the edges if more of them leave it than enter.
    for node in reversed(depths):
        others = [depth for other, depth in depths.items() if linked[node, other]]
        lower = [depth for depth in others if depth > depths[node]]
        if 2 * len(lower) > len(others):
            used[depths[node]] -= sizes[node][0] + NODE_GAP
            lower += [
                depth for other, depth in depths.items() if directed[node, other] and depth > depths[node]
            ]
            free = (d for d in range(depths[node], min(lower)) if used[d] + sizes[node][0] <= room)
            depths[node] = max(free, default=depths[node])
            used[depths[node]] += sizes[node][0] + NODE_GAP
    return depths


def _number(layer: list[Slot]) -> None:
    for position, slot in enumerate(layer):
        slot.x = (position + 0.5) / len(layer)


def _crossings(layers: Layers) -> int:
    total = 0
    for layer in layers:
        ends = np.array([x for slot in layer for x in sorted(other.x for other in slot.below)])
        total += int(np.triu(ends[:, None] > ends).sum())
    return total


def _untangle(layers: Layers, effort: int) -> Layers:
    """Orders each layer by its neighbours' mean position, from several starts, and keeps the best."""
    generator = np.random.default_rng(0)
    best, fewest = layers, np.inf
    for _ in range(min(max(effort // 4, 1), 12)):
        for layer in layers:
            _number(layer)
        for sweep in range(6 if effort else 2):
            for layer in layers[:: -1 if sweep % 2 else 1]:
                sides = {slot: (slot.below if sweep % 2 else slot.above) or [slot] for slot in layer}
                layer.sort(key=lambda slot: sum(other.x for other in sides[slot]) / len(sides[slot]))
                _number(layer)
            if effort >= 4:
                _swap_neighbours(layers)
            if (count := _crossings(layers)) < fewest:
                best, fewest = [list(layer) for layer in layers], count
            if not fewest:
                return best
        layers = [[layer[index] for index in generator.permutation(len(layer))] for layer in layers]
    return best


def _swap_neighbours(layers: Layers) -> None:
    for layer in layers + layers[::-1]:
        for index in range(len(layer) - 1):
            left, right = layer[index : index + 2]
            sides = [(left.above, right.above), (left.below, right.below)]
            gaps = [a.x - b.x for first, second in sides for a in first for b in second]
            # A swap undoes the crossings, and makes the other pairs of edges cross.
            if sum(gap > 0 for gap in gaps) > sum(gap < 0 for gap in gaps):
                layer[index : index + 2] = right, left
                left.x, right.x = right.x, left.x


def _distance(a: Slot, b: Slot) -> float:
    return (a.width + b.width) / 2 + (NODE_GAP if a.is_node and b.is_node else LINE_GAP)


def _offsets(layer: list[Slot]) -> list[float]:
    """The slots' centres when they are packed tight, about zero."""
    steps = [_distance(a, b) for a, b in pairwise(layer)]
    return [float(offset) - sum(steps) / 2 for offset in np.cumsum([0, *steps])][: len(layer)]


def _straighten(layers: Layers, sweeps: int) -> None:
    """Pulls each slot towards its neighbours, as far as the order and the gaps in its layer allow."""
    packed = [(layer, _offsets(layer)) for layer in layers]
    for layer, offsets in packed:
        for slot, offset in zip(layer, offsets, strict=True):
            slot.x = offset
    for sweep in range(sweeps):
        for layer, offsets in packed[:: -1 if sweep % 2 else 1]:
            # Isotonic regression: slots that would collide are pooled, and move as one block.
            blocks: list[tuple[float, float, int]] = []
            for slot, offset in zip(layer, offsets, strict=True):
                total, weight, count = 0.0, 0.0, 1
                for other in slot.above + slot.below:
                    # A long edge that is nearly straight snaps straight, and bends at its ends.
                    pull = 1 if slot.is_node or other.is_node else 1 + 60 / (1 + abs(other.x - slot.x))
                    total, weight = total + pull * (other.x - offset), weight + pull
                while blocks and blocks[-1][0] / blocks[-1][1] > total / weight:
                    last = blocks.pop()
                    total, weight, count = total + last[0], weight + last[1], count + last[2]
                blocks.append((total, weight, count))
            shifts = (total / weight for total, weight, count in blocks for _ in range(count))
            for slot, offset, shift in zip(layer, offsets, shifts, strict=True):
                slot.x = offset + shift


def _align(layers: Layers, routes: list[list[Slot]]) -> None:
    """Turns an edge that slants in many small steps into a few vertical runs."""
    left = {b: a for layer in layers for a, b in pairwise(layer)}
    right = {a: b for b, a in left.items()}
    # An edge that moves makes room for the next, so it takes a few rounds.
    for route in routes * 4:
        runs: list[tuple[float, float, list[Slot]]] = []
        for slot in route[1:-1]:
            low = left[slot].x + _distance(left[slot], slot) if slot in left else -np.inf
            high = right[slot].x - _distance(right[slot], slot) if slot in right else np.inf
            run = [slot]
            if runs and max(low, runs[-1][0]) <= min(high, runs[-1][1]) + 1e-6:
                last = runs.pop()
                low, high, run = max(low, last[0]), min(high, last[1]), last[2] + run
            runs.append((low, high, run))
        for low, high, run in runs:
            x = min(max(sum(slot.x for slot in run) / len(run), low), high)
            for slot in run:
                slot.x = x


def _shelves(isolated: list[Slot], layers: Layers) -> Layers:
    """Rows of the nodes without edges, centred under the rest."""
    xs = [slot.x for layer in layers for slot in layer] or [0.0]
    room = max(max(xs) - min(xs), 7 * sum(slot.width + NODE_GAP for slot in isolated) ** 0.5, 240)
    rows: Layers = []
    for slot in isolated:
        if not rows or sum(other.width + NODE_GAP for other in rows[-1]) + slot.width > room:
            rows.append([])
        rows[-1].append(slot)
    for row in rows:
        for slot, offset in zip(row, _offsets(row), strict=True):
            slot.x = (min(xs) + max(xs)) / 2 + offset
    return rows


def _stack(layers: Layers, least_gap: float) -> None:
    y = 0.0
    for layer in filter(None, layers):
        band = max(slot.height for slot in layer)
        shifts = [abs(slot.x - other.x) for slot in layer for other in slot.above]
        # Edges that travel far sideways need a taller gap to be told apart.
        y += float(np.clip(0.24 * max(shifts), least_gap, 3 * least_gap)) if shifts else NODE_GAP
        for slot in layer:
            slot.y, slot.band = y + band / 2, band
        y += band

"""The lines and arrowheads of a graph's edges. Lengths are in points."""

from collections.abc import Iterable
from typing import NamedTuple, cast

import numpy as np
from matplotlib.bezier import BezierSegment
from matplotlib.colors import to_rgb
from matplotlib.patches import PathPatch, Polygon
from matplotlib.path import Path

from lingic._data.typing import Floats
from lingic.plot._canvas import GREY
from lingic.plot._sketch import Sketch

HEAD = 7.0
WAVELENGTH, AMPLITUDE = 10.0, 1.8


class Stroke(NamedTuple):
    colour: str = GREY
    dashes: str = "-"
    width: float = 1.2
    wavy: bool = False
    confidence: float | None = None


def draw_line(sketch: Sketch, path: Path, stroke: Stroke) -> None:
    if stroke.wavy:
        path = Path.make_compound_path(*(Path(_waved(piece)) for piece in _pieces(path)))
        if stroke.dashes != "-":
            # Dots alone are too far apart to trace a wave.
            sketch.add(PathPatch(path, fill=False, color=stroke.colour, alpha=0.3, lw=stroke.width))
    sketch.add(PathPatch(path, fill=False, color=stroke.colour, ls=stroke.dashes, lw=stroke.width))


def draw_head(sketch: Sketch, tip: Floats, heading: tuple[int, int], stroke: Stroke) -> None:
    """An arrowhead is solid for a sure direction, and fades to an outline for one that is a toss-up."""
    base = tip - HEAD * np.array(heading)
    across = (2.2 + 0.45 * stroke.width) * np.array(heading[::-1])
    corners = [tip, base - across, base + across]
    if stroke.confidence is None or not stroke.confidence < 1:
        sketch.add(Polygon(corners, color=stroke.colour, linewidth=0))
        return
    # Paler and not transparent, since the line ends under the head.
    ink = max(2 * stroke.confidence - 1, 0)
    red, green, blue = (1 - ink * (1 - part) for part in to_rgb(stroke.colour))
    sketch.add(Polygon(corners, fc=(red, green, blue), ec=stroke.colour, linewidth=0.6))


def _pieces(path: Path) -> list[Floats]:
    """Points along each unbroken part of the path."""
    pieces: list[list[Floats]] = []
    # matplotlib's stubs leave out the code that comes with each segment.
    for segment, code in cast("Iterable[tuple[BezierSegment, int]]", path.iter_bezier()):
        if code == Path.MOVETO:
            pieces.append([])
        pieces[-1].append(np.asarray(segment(np.linspace(0, 1, 24))))
    return [np.concatenate(piece) for piece in pieces]


def _waved(points: Floats) -> Floats:
    """A wave along these points, which starts and ends where they do."""
    distances = np.cumulative_sum(np.hypot(*np.diff(points, axis=0).T), include_initial=True)
    length = distances[-1]
    half_waves = round(2 * length / WAVELENGTH)
    if not half_waves:
        return points
    along = np.linspace(0, length, 6 * half_waves + 1)
    x, y = (np.interp(along, distances, coordinate) for coordinate in points.T)
    angles = np.arctan2(np.gradient(y), np.gradient(x))
    # The wave dies down at the ends, to meet an arrowhead or a label squarely.
    taper = np.minimum(np.minimum(along, length - along) / (WAVELENGTH / 2), 1)
    offsets = AMPLITUDE * taper * np.sin(np.pi * half_waves * along / length)
    return np.column_stack([x - offsets * np.sin(angles), y + offsets * np.cos(angles)])

"""A drawing in points that shrinks as a whole, text and lines too, to fit its axes."""

from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from lingic.plot._canvas import size_of


class Sketch(Artist):
    """Collects the parts. It is drawn before them, and sets their sizes for the axes' scale then."""

    zorder = -1

    def __init__(self, style: dict[str, Any]) -> None:
        super().__init__()
        self.style = style
        self.texts: list[tuple[Text, float]] = []
        self.patches: list[tuple[Patch, float]] = []
        self.boxes = [Bbox.unit()]

    def write(self, x: float, y: float, text: str, size: float, **options: Any) -> None:
        options = {"ha": "center", "va": "center", "clip_on": True, **self.style, **options}
        self.texts.append((Text(x, y, text, fontsize=size, **options), size))

    def add(self, patch: Patch) -> None:
        self.patches.append((patch, patch.get_linewidth()))

    def cover(self, left: float, top: float, width: float, height: float) -> None:
        self.boxes.append(Bbox.from_bounds(left, top, width, height))

    @property
    def bounds(self) -> Bbox:
        return Bbox.union(self.boxes[1:] or self.boxes)

    def show(self, ax: Axes) -> Axes:
        for part in [self, *(part for part, _ in [*self.patches, *self.texts])]:
            part.set_in_layout(False)
            ax.add_artist(part)
        # Roomy axes get wider margins, since a small graph blown up looks crude.
        box, (width, height) = self.bounds.padded(8), size_of(ax)
        spare = max(min(width / box.width, height / box.height) / 1.3, 1)
        box = box.expanded(spare, spare)
        ax.set(xlim=(box.x0, box.x1), ylim=(box.y1, box.y0), aspect="equal", anchor="N")
        ax.set_axis_off()
        return ax

    def draw(self, renderer: RendererBase) -> None:
        assert self.axes is not None
        scale = abs(self.axes.transData.get_affine().get_matrix()[0, 0]) / renderer.points_to_pixels(1.0)
        for text, size in self.texts:
            text.set_fontsize(max(size * scale, 1))
        for patch, width in self.patches:
            patch.set_linewidth(width * scale)
        self.stale = False

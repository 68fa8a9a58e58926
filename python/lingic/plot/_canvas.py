"""What the plots share: axes, colours, and names as plain text. Lengths are in points."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.textpath import text_to_path

from lingic._data.typing import Name

# Blue and red from a palette that stays distinct under colour blindness.
BLUE, RED, GREY, INK = "#2166ac", "#c8402f", "#6b7480", "#1c2530"
FONT = 10.0


def check_type(name: str, value: object, kind: type, source: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, as from {source}; got {type(value).__name__}")


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    """The user's axes, or those of a new figure of this size."""
    if ax is None:
        from matplotlib import pyplot

        return pyplot.figure(figsize=(width / 72, height / 72), layout="constrained").add_subplot()
    check_type("ax", ax, Axes, "matplotlib.pyplot.subplots")
    return ax


def size_of(ax: Axes) -> tuple[float, float]:
    box = ax.get_window_extent()
    return box.width * 72 / ax.figure.dpi, box.height * 72 / ax.figure.dpi


def one_line(name: Name, most: int = 44) -> str:
    """A long name loses its middle, since names tend to differ at their ends."""
    text = "".join(" " if character < " " else character for character in str(name))
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def literal(texts: Iterable[str]) -> dict[str, Any]:
    """The text properties that show these strings as they are: no TeX, and fonts for their scripts."""
    return {"parse_math": False, "usetex": False, "fontfamily": fonts_for(texts)[0]}


def fonts_for(texts: Iterable[str]) -> tuple[list[str], bool]:
    """The user's fonts, then installed ones for the characters they lack; and whether that is all."""
    families = list(rcParams["font.family"])
    missing = {ord(character) for text in texts for character in text if character > "~"}
    installed = sorted({font.name for font in font_manager.fontManager.ttflist})
    # The Last Resort font claims every character, and draws a box for each.
    for family in [*families, *(name for name in installed if "LastResort" not in name.replace(" ", ""))]:
        if missing and (found := missing & _characters(_font_file(family))):
            missing -= found
            if family not in families:
                families.append(family)
    return families, not missing


def _font_file(family: str) -> str:
    fonts = font_manager.fontManager.ttflist
    # findfont logs a complaint about each family that has no regular weight.
    listed = next((font.fname for font in fonts if font.name == family), None)
    return listed or font_manager.findfont(font_manager.FontProperties(family=[family]))


@lru_cache(maxsize=8)
def _characters(file: str) -> frozenset[int]:
    with suppress(OSError, RuntimeError):
        return frozenset(font_manager.get_font(file).get_charmap())
    return frozenset()


def text_width(text: str, style: dict[str, Any], size: float = FONT) -> float:
    font = font_manager.FontProperties(family=style["fontfamily"], size=size)
    lines = filter(None, text.split("\n"))
    return max((text_to_path.get_text_width_height_descent(s, font, False)[0] for s in lines), default=0.0)

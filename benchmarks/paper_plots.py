"""Grids of line plots for docs/papers.md."""

from collections.abc import Callable, Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from common import Report
from matplotlib.figure import Figure
from paper_summary import LEVEL, Estimate
from PIL import Image

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def plot(
    report: Report,
    name: str,
    label: str,
    steps: Sequence[int],
    panels: Sequence[str],
    methods: Sequence[str],
    measures: Callable[[str, str, int], dict[str, Estimate]],
) -> None:
    """A column for each panel, and a row for each of `measures(panel, method, step)`."""
    found = {(p, m): [measures(p, m, step) for step in steps] for p in panels for m in methods}
    rows = list(found[panels[0], methods[0]][0])
    # A single panel has its measures side by side.
    shape = (len(rows), len(panels)) if len(panels) > 1 else (1, len(rows))
    figure = Figure(figsize=(11, 2.4 * shape[0] + 0.9), layout="constrained")
    grid = figure.subplots(*shape, sharex=True, sharey="row").reshape(len(rows), len(panels))
    for (row, column), axes in np.ndenumerate(grid):
        for method, marker in zip(methods, "osD^v<>Px", strict=False):
            values, stderrs = np.transpose([step[rows[row]] for step in found[panels[column], method]])
            axes.errorbar(steps, values, stderrs, label=method, marker=marker, ms=4, lw=1.2, elinewidth=0.5)
        if rows[row] == "false positives":
            axes.axhline(LEVEL, color="black", lw=0.8)
        axes.set(xticks=steps, ylabel="" if column else rows[row])
        axes.set(title=panels[column] if axes.get_subplotspec().is_first_row() else "")
        axes.set(xlabel=label if axes.get_subplotspec().is_last_row() else "")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(drawn := BytesIO(), dpi=90)
    if not report.quick:  # A quick run must not replace the published plots.
        IMAGES.mkdir(parents=True, exist_ok=True)
        # A palette makes the file a third of the size.
        small = Image.open(drawn).quantize(128, Image.Quantize.FASTOCTREE)
        small.save(IMAGES / f"paper-{name}.png", optimize=True)

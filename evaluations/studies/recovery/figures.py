"""The study's own figures."""

from textwrap import fill
from typing import TYPE_CHECKING

import pandas as pd

from evaluations.figures import MARKERS, colours_for, legend, set_height
from evaluations.statistics import intervals

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase


def capacity_curves(figure: "FigureBase", rows: pd.DataFrame) -> None:
    """A panel for each case: the share of sums that each model recovers, by their size."""
    cells = intervals(rows, ["case", "variant", "summed"])
    variants, cases = list(cells["variant"].unique()), list(cells["case"].unique())
    columns, handles = min(3, len(cases)), {}
    strips = -(-len(cases) // columns)
    set_height(figure, 0.8 + 2.3 * strips)
    for place, case in enumerate(cases):
        ax, shown = figure.add_subplot(strips, columns, place + 1), cells[cells["case"] == case]
        for index, (variant, colour) in enumerate(
            zip(variants, colours_for(variants), strict=True)
        ):
            line = shown[shown["variant"] == variant]
            (handles[variant],) = ax.plot(
                line["summed"].astype(float), line["mean"], color=colour,
                marker=MARKERS[index % len(MARKERS)], markersize=3.5, linewidth=1.4,
            )  # fmt: skip
        reached = shown.loc[shown["mean"] > 0, "summed"]
        ax.set(xlim=(0, 1.35 * max(reached, default=3) + 1), ylim=(-0.05, 1.05))
        ax.set_title(fill(case, 36))
    figure.supxlabel("terms in the sum", fontsize="medium")
    figure.supylabel("share recovered", fontsize="medium")
    legend(figure, handles)

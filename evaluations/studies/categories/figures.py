"""The study's own figures."""

from typing import TYPE_CHECKING

import pandas as pd

from cogmodels.plotting import COLOURS
from evaluations.figures import MARKERS, legend, set_height

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase


def observed_and_predicted(figure: "FigureBase", rows: pd.DataFrame) -> None:
    """A panel for each case and variant, with a point for each `stimulus`."""
    cells = rows.pivot_table(
        "value", ["case", "variant", "group", "stimulus"], "metric", sort=False
    )
    cases, variants = cells.index.unique("case"), cells.index.unique("variant")
    set_height(figure, 0.8 + 2.5 * len(cases))
    grid, handles = (
        figure.subplots(len(cases), len(variants), sharex=True, sharey=True, squeeze=False),
        {},
    )
    for (case, variant), panel in cells.groupby(["case", "variant"], sort=False):
        ax = grid[cases.get_loc(case), variants.get_loc(variant)]
        ax.plot([0, 1], [0, 1], color="0.75", linewidth=0.8, zorder=0)
        for n, (group, points) in enumerate(panel.groupby("group", sort=False)):
            handles[str(group)] = ax.scatter(
                points["predicted"], points["observed"], 20, COLOURS[n], marker=MARKERS[n]
            )
        ax.set(title=f"{variant}\n{case}".strip(), aspect="equal")
    figure.supxlabel("predicted P(A)", fontsize="medium")
    figure.supylabel("observed P(A)", fontsize="medium")
    legend(figure, handles)

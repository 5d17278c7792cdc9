"""The study's own figures."""

from typing import TYPE_CHECKING

import pandas as pd

from cogmodels.plotting import COLOURS
from evaluations.figures import set_height

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase


def item_intervals(figure: "FigureBase", rows: pd.DataFrame, metric: str, title: str) -> None:
    """A panel for each group, with each model's score and the interval over its items."""
    cells = rows.pivot_table("value", ["group", "variant"], "metric", sort=False)
    groups, variants = cells.index.unique("group"), list(cells.index.unique("variant"))
    set_height(figure, 1.1 + 0.28 * len(variants))
    grid = figure.subplots(1, len(groups), sharex=True, sharey=True, squeeze=False)[0]
    for ax, group in zip(grid, groups, strict=True):
        shown = cells.loc[group]
        reach = abs(shown[[f"{metric}_low", f"{metric}_high"]].T - shown[metric])
        places = shown.index.map(variants.index)
        ax.errorbar(shown[metric], places, xerr=reach, fmt="o", color=COLOURS[0], markersize=4.5)
        ax.set(title=group, xlabel=title)
    grid[0].set_yticks(range(len(variants)), variants)
    grid[0].invert_yaxis()

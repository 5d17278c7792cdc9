"""The study's own figures."""

from itertools import cycle
from typing import TYPE_CHECKING

import pandas as pd

from evaluations.figures import MARKERS, colours_for, draw_line, legend, set_height
from evaluations.statistics import intervals

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase


def along_sentences(figure: "FigureBase", rows: pd.DataFrame, lines: str) -> None:
    """A panel for each sentence type, with its words along the bottom, as in Frank's talk.

    There is a line for each value of `lines`; if that is a setting, each model gets a row.
    """
    cells = intervals(rows, list(dict.fromkeys(["model", lines, "group", "position"])))
    kinds, values = list(cells["group"].unique()), list(cells[lines].unique())
    ordered = pd.api.types.is_numeric_dtype(cells[lines])
    values = sorted(values) if ordered else values
    colours = colours_for(values, ordered)
    strips = [("", cells)] if lines == "model" else list(cells.groupby("model", sort=False))
    lengths = cells.groupby("group")["position"].max().astype(int)
    set_height(figure, 1.6 + 2.0 * len(strips))
    grid = figure.subplots(
        len(strips),
        len(kinds),
        sharey=True,
        squeeze=False,
        width_ratios=[lengths[kind] for kind in kinds],
    )
    handles = {}
    for axes, (model, strip) in zip(grid, strips, strict=True):
        axes[0].set_ylabel(f"{model}\ngeneralisation".strip())
        for ax, kind in zip(axes, kinds, strict=True):
            ax.axhline(0, color="0.3", linewidth=0.8)
            if set(kind.split()) <= {"N", "V", "who"} and len(kind.split()) == lengths[kind]:
                ax.set_xticks(range(1, lengths[kind] + 1), kind.split())
            else:
                ax.set(title=kind, xlabel="words heard")
                ax.xaxis.get_major_locator().set_params(integer=True)
            ax.set_xlim(0.6, lengths[kind] + 0.4)
            for index, value in enumerate(values):
                line = strip[(strip["group"] == kind) & (strip[lines] == value)]
                handles[str(value) if lines == "model" else f"{lines} = {value}"] = draw_line(
                    ax, line, "position", colours[index], MARKERS[index % len(MARKERS)]
                )
    grid[0, 0].set_ylim(max(-1.05, min(0, cells["mean"].min(), cells["low"].min()) - 0.08), 1.05)
    legend(figure, handles)


def by_size(figure: "FigureBase", rows: pd.DataFrame) -> None:
    """A panel for each lexicon, with a line for each network."""
    cells = intervals(rows.dropna(subset="units"), ["words", "model", "units"])
    models, handles = list(cells["model"].unique()), {}
    set_height(figure, 3.2)
    grid = figure.subplots(1, cells["words"].nunique(), sharey=True, squeeze=False)[0]
    for ax, (words, panel) in zip(grid, cells.groupby("words", sort=False), strict=True):
        for model, colour, marker in zip(models, colours_for(models), cycle(MARKERS), strict=False):
            line = panel[panel["model"] == model].sort_values("units")
            handles[model] = draw_line(ax, line, "units", colour, marker)
        ax.set(xscale="log", xlabel="units", title="" if words == "none" else f"{words} words")
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter("")
    grid[0].set_ylabel("generalisation")
    legend(figure, handles)

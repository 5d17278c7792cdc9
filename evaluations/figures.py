"""The style of result figures, and those that studies share. Each draws on an empty figure."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogmodels.plotting import COLOURS
from evaluations.statistics import intervals

if TYPE_CHECKING:  # workers import the studies, and should not pay for matplotlib
    from matplotlib.axes import Axes
    from matplotlib.figure import FigureBase


WIDTH = 10.0
_REFERENCES = {"memoriser": "#D0D0D0", "wrong winner": "#989898", "target": "#555555"}
MARKERS = "osD^vPX*"


def style() -> AbstractContextManager[None]:
    import matplotlib

    return matplotlib.rc_context({
        "axes.spines.top": False, "axes.spines.right": False, "axes.titlesize": 10.5,
        "axes.grid": True, "axes.grid.axis": "y", "axes.axisbelow": True, "grid.color": "0.92",
        "figure.constrained_layout.use": True, "font.size": 10, "legend.frameon": False,
        "svg.hashsalt": "cogmodels", "text.parse_math": False,
    })  # fmt: skip


def set_height(figure: "FigureBase", inches: float) -> None:
    """Unless it is a part of someone else's figure."""
    if hasattr(figure, "set_size_inches"):
        figure.set_size_inches(WIDTH, inches)


def in_place_of(ax: "Axes") -> "FigureBase":
    if (place := ax.get_subplotspec()) is None:
        raise ValueError("ax must be a subplot, as from pyplot.subplots()")
    ax.set_axis_off()
    ax.set_in_layout(False)
    return ax.figure.add_subfigure(place)


def draw_line(ax: "Axes", cells: pd.DataFrame, along: str, colour: Any, marker: str) -> Any:
    return ax.errorbar(
        cells[along].astype(float), cells["mean"], reach_of(cells),
        color=colour, marker=marker, markersize=4.5, linewidth=1.4, capsize=2,
    )  # fmt: skip


def colours_for(labels: Sequence[Any], ordered: bool = False) -> list[Any]:
    from matplotlib import colormaps

    if ordered or sum(label not in _REFERENCES for label in labels) > len(COLOURS):
        return list(colormaps["viridis"](np.linspace(0, 0.85, len(labels))))
    others = iter(COLOURS)
    return [_REFERENCES.get(label) or next(others) for label in labels]


def reach_of(cells: pd.DataFrame) -> pd.Series:
    return (cells["high"] - cells["mean"]).fillna(0)


def legend(figure: "FigureBase", handles: Mapping[str, Any]) -> None:
    columns = max(1, min(len(handles), 110 // (sum(map(len, handles)) // len(handles) + 7)))
    figure.legend(handles.values(), handles.keys(), loc="outside upper center", ncols=columns)


def by_group(
    figure: "FigureBase",
    rows: pd.DataFrame,
    panels: Sequence[Mapping[str, str]],
    one_scale: bool = False,
) -> None:
    """Bars for each model in each group of items. `panels` gives rows of metrics with titles."""
    cells = intervals(rows, ["metric", "variant", "group"])
    variants = list(cells["variant"].unique())
    width, handles = 0.84 / len(variants), {}
    set_height(figure, 0.7 + 2.4 * len(panels))
    grid = figure.subplots(len(panels), len(panels[0]), sharey=one_scale or "col", squeeze=False)
    for ax, (metric, title) in zip(
        grid.flat, (panel for row in panels for panel in row.items()), strict=True
    ):
        shown = cells[cells["metric"] == metric]
        groups = list(shown["group"].unique())
        for index, (variant, colour) in enumerate(
            zip(variants, colours_for(variants), strict=True)
        ):
            bars = shown[shown["variant"] == variant]
            places = bars["group"].map(groups.index) + (index + 0.5) * width - 0.42
            handles[variant] = ax.bar(
                places,
                bars["mean"],
                width * 0.92,
                yerr=reach_of(bars),
                color=colour,
                error_kw={"linewidth": 0.9},
            )
        ax.axhline(0, color="0.3", linewidth=0.8)
        if metric.endswith("beats_foil"):
            ax.axhline(0.5, color="0.3", linewidth=0.8, linestyle="--")
        ax.set_xticks(range(len(groups)), groups)
        ax.set_title(title)
    for ax, metric in zip(grid[0], panels[0], strict=True):
        if metric.endswith("rate"):
            ax.set_ylim(bottom=0)
    legend(figure, handles)


def by_case(figure: "FigureBase", rows: pd.DataFrame, metrics: Mapping[str, str]) -> None:
    """`by_group`, with a row of panels for each case."""
    rows = rows[rows["metric"].isin(list(metrics))]
    panels = [
        {f"{case} {metric}": f"{title}\n{case}".strip() for metric, title in metrics.items()}
        for case in rows["case"].unique()
    ]
    by_group(figure, rows.assign(metric=rows["case"] + " " + rows["metric"]), panels)


def curves(figure: "FigureBase", rows: pd.DataFrame, along: str, title: str) -> None:
    """A line for each variant, along a quantity on a log scale."""
    cells = intervals(rows, ["variant", along])
    variants, handles = list(cells["variant"].unique()), {}
    set_height(figure, 3.2)
    ax = figure.subplots()
    for variant, colour, marker in zip(
        variants, colours_for(variants), cycle(MARKERS), strict=False
    ):
        line = cells[cells["variant"] == variant]
        handles[variant] = draw_line(ax, line, along, colour, marker)
    ax.set(xscale="log", xlabel=along, ylabel=title)
    ax.set_xticks(ticks := cells[along].unique().astype(float), [f"{x:g}" for x in ticks])
    ax.minorticks_off()
    legend(figure, handles)


def word_lists(figure: "FigureBase", rows: pd.DataFrame) -> None:
    """A panel for each metric, with a bar for each `word`."""
    panels = list(rows.groupby("metric", sort=False))
    set_height(figure, 3.8)
    for place, (metric, words) in enumerate(panels, 1):
        ax = figure.add_subplot(1, len(panels), place)
        ax.barh(range(len(words)), words["value"], color=COLOURS[0])
        ax.set_yticks(range(len(words)), words["word"])
        ax.set(title=str(metric).replace("_", " "), xlabel="overlap")
        ax.invert_yaxis()
        ax.grid(False)


def along_setting(figure: "FigureBase", rows: pd.DataFrame, setting: str | None) -> None:
    """A panel for each metric and group, with the mean over all else at each value of a setting."""
    along = setting or "model"
    cells = intervals(
        rows.dropna(subset=along), list(dict.fromkeys(["metric", "group", "model", along]))
    )
    panels, models = (
        list(cells.groupby(["metric", "group"], sort=False))[:9],
        list(cells["model"].unique()),
    )
    strips, handles = -(-len(panels) // 3), {}
    set_height(figure, 0.6 + 2.6 * strips)
    for place, ((metric, group), panel) in enumerate(panels, 1):
        ax = figure.add_subplot(strips, min(3, len(panels)), place)
        numeric = pd.api.types.is_numeric_dtype(panel[along])
        names = list(panel[along].map(str).unique())
        if not numeric:  # ticks that were made later would read `$x$` as mathematics
            ax.set_xticks(range(len(names)), names)
            ax.set_xlim(-0.5, len(names) - 0.5)
        for model, colour in zip(models, colours_for(models), strict=True):
            line = panel[panel["model"] == model]
            places = line[along].astype(float) if numeric else line[along].map(str).map(names.index)
            handles[model] = ax.errorbar(
                places, line["mean"], reach_of(line), fmt="o", color=colour, markersize=4
            )
        ax.set(xlabel=along, ylabel=metric, title="" if group == "all" else group)
        if numeric and 0 < 30 * panel[along].min() < panel[along].max():
            ax.set_xscale("log")
            ax.xaxis.set_major_formatter("{x:g}")
    if len(models) > 1:
        legend(figure, handles)

"""How results are shown: a table and figures that suit any, which a study may replace."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import pandas as pd

from evaluations import figures
from evaluations.statistics import intervals, setting_columns, swept

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase

_MOST_ROWS, _MOST_CHARTS = 200, 6


class Chart(NamedTuple):
    """A figure of the report. `draw` is given an empty matplotlib figure."""

    name: str
    caption: str
    draw: Callable[["FigureBase"], None]


class Presenter:
    description: ClassVar[str] = (
        f"Means over seeds, for the first {_MOST_ROWS} combinations of settings. summary.csv has "
        "them all, with their intervals."
    )

    @classmethod
    def headline(cls, table: pd.DataFrame) -> pd.DataFrame:
        """A few figures for each model, as text."""
        varying = [x for x in ["model", *setting_columns(table), "group"] if table[x].nunique() > 1]
        cells = intervals(table, [*varying, "metric"])
        rows = cells[varying].to_dict("records") if varying else [{}] * len(cells)
        cells["row"] = [
            ", ".join(f"{k}={x}" for k, x in row.items() if x is not None) or "all" for row in rows
        ]
        wide = cells.pivot_table("mean", "row", "metric", sort=False).head(_MOST_ROWS)
        return (
            wide.map("{:.4g}".format, na_action="ignore")
            .fillna("")
            .rename_axis(index=None, columns="")
        )

    def charts(self, table: pd.DataFrame) -> list[Chart]:
        """The figures, the main one first."""
        caption = "Up to nine scores, averaged over everything else, with intervals over seeds."
        settings: list[str | None] = [*swept(table)[:_MOST_CHARTS]]
        return [
            Chart(
                setting or "scores",
                caption,
                partial(figures.along_setting, rows=table, setting=setting),
            )
            for setting in settings or [None]
        ]

    def list_input_charts(self, table: pd.DataFrame) -> list[Chart]:
        """The further figures that are drawn from the study's input files, not from `table`."""
        return []

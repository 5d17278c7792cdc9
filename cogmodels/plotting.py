"""What the plots of all packages share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from cogmodels import checks
from cogmodels.files import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette, which readers with any common colour blindness can tell apart."""


def axes(ax: "Axes | None", size: tuple[float, float] = (6.4, 4.8)) -> "Axes":
    """The caller's axes, or new ones of this size."""
    from matplotlib import pyplot

    ax = ax or pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def saver(path: Path) -> Callable[["Axes"], None]:
    """What writes a plot to this file, once its name is known to give a format."""
    checks.choice(f"the ending of {path}", path.suffix.lower(), [".pdf", ".svg", ".png"])

    def save(ax: "Axes") -> None:
        from matplotlib import pyplot, rc_context

        figure = ax.get_figure(root=True)
        assert figure
        # Journals refuse the Type 3 fonts that are the default.
        with replacing(path) as file, rc_context({"pdf.fonttype": 42}):
            figure.savefig(file, format=path.suffix[1:], dpi=150)
        pyplot.close(figure)

    return save

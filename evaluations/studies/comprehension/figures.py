"""The study's own figures."""

from typing import TYPE_CHECKING

from cogmodels.plotting import COLOURS
from evaluations.figures import set_height
from microworld import SituationSpace, World

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase


def situation_space(figure: "FigureBase", space: SituationSpace, world: World) -> None:
    """Up to 12 events' maps, beside the space's beliefs plotted against the exact conditionals."""
    set_height(figure, 3.4)
    halves = figure.add_gridspec(1, 2, width_ratios=[2.2, 1])
    maps, scatter = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    shown = space.events[:: -(-len(space.events) // 12)]
    for place, event in enumerate(shown, 1):
        ax = space.plot(event, maps.add_subplot(-(-len(shown) // 4), 4, place))
        ax.title.set_fontsize(min(10.5, 190 / max(map(len, shown))))
    believed, exact = space.conditionals(world)
    ax = scatter.subplots()
    ax.plot([0, 1], [0, 1], color="0.7", linewidth=0.8)
    ax.scatter(exact, believed, s=12, color=COLOURS[0], zorder=2)
    ax.set(xlabel="exact P(a | b)", ylabel="belief in a, given b", aspect="equal")
    ax.set_title(f"r = {space.fidelity(world).correlation:.3f}")

"""A vector explained as a weighted sum of words."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cogmodels.plotting import COLOURS, axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHOWN = 12


@dataclass(frozen=True, repr=False)
class Decomposition:
    """A vector as a weighted sum of words."""

    weights: dict[str, float]
    """Largest first, and on the vectors as they were given."""
    residual: float
    """The length of what the sum leaves unexplained, as a share of the vector's."""
    exact: bool
    """Whether the residual is rounding, the fit is too short to be chance, and the search for
    other words that could replace a term found none. The decomposition guide gives its limits."""

    @property
    def verdict(self) -> str:
        return "exact" if self.exact else f"not certified (residual {self.residual:.2g})"

    def __repr__(self) -> str:
        terms = [f"{weight:.3g} {word}" for word, weight in self.weights.items()]
        if len(terms) > _SHOWN:
            terms[_SHOWN:] = [f"{len(terms) - _SHOWN} more"]
        return f"<Decomposition: {' + '.join(terms).replace('+ -', '- ') or 0}, {self.verdict}>"

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """A bar for each word."""
        longest = max(map(len, self.weights), default=0)
        ax = axes(ax, (4.2 + 0.085 * longest, 1.2 + 0.22 * len(self.weights)))
        places = range(0, -len(self.weights), -1)
        ax.barh(places, list(self.weights.values()), color=COLOURS[0])
        ax.set_yticks(places, list(self.weights), parse_math=False)
        ax.set(xlabel="weight", title=self.verdict, ylim=(0.4 - len(places) - (not places), 0.6))
        return ax

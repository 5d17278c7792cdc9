"""Looking into a network: its states by word, as tables, components and trees."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

from cogmodels import checks
from cogmodels.corpus import Corpus
from cogmodels.display import as_html
from cogmodels.networks.layers import Recurrent
from cogmodels.networks.states import prefix_states
from cogmodels.plotting import COLOURS, axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Activations:
    table: pd.DataFrame
    """A row for each `sentence` (its number), `position` (from 1) and `word`; a column a unit."""

    @classmethod
    def of(cls, layer: Recurrent, corpus: Corpus) -> Self:
        positions = np.flatnonzero(corpus.tokens)
        if not len(positions):
            raise ValueError("there are no words to read; give one or more sentences")
        states, rows = prefix_states(layer, corpus, positions)
        owners = corpus.owners[positions]
        words = np.array(corpus.words, object)[corpus.tokens[positions]]
        labels = [owners, positions - corpus.starts[owners], words]
        index = pd.MultiIndex.from_arrays(labels, names=["sentence", "position", "word"])
        return cls(pd.DataFrame(states[rows], index).rename_axis(columns="unit"))

    def _repr_html_(self) -> str:
        return as_html(self.table)

    def by_word(self) -> pd.DataFrame:
        """Each word's mean state, over all its contexts."""
        return self.table.groupby("word").mean()

    @cached_property
    def _principal(self) -> tuple[np.ndarray, np.ndarray]:
        variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(self.table.T, bias=True)))
        # Each direction's sign is arbitrary, so fix it: its largest entry is positive.
        largest = np.abs(directions).argmax(axis=0)
        directions *= np.sign(directions[largest, np.arange(len(largest))])
        return variances[::-1].clip(min=0) / (variances.sum() or 1), directions[:, ::-1]

    @property
    def explained(self) -> np.ndarray:
        """Each principal component's share of the variance."""
        return self._principal[0]

    def components(self, count: int = 2) -> pd.DataFrame:
        """The table on its first principal components, numbered from 1."""
        checks.whole("the number of components", count, most=self.table.shape[1])
        scores = (self.table - self.table.mean()) @ self._principal[1][:, :count]
        return scores.set_axis(pd.RangeIndex(1, count + 1, name="component"), axis=1)

    def plot_pca(
        self, ax: "Axes | None" = None, *, components: tuple[int, int] = (1, 2), paths: bool = False
    ) -> "Axes":
        """Each word at its mean state; or, with `paths`, each sentence's way through the space."""
        shown = [checks.whole("a component", number) for number in components]
        scores, ax = self.components(max(shown))[shown], axes(ax)
        lines = (
            [line for _, line in scores.groupby("sentence")]
            if paths
            else [scores.groupby("word").mean()]
        )
        for number, line in enumerate(lines):
            colour = COLOURS[number % len(COLOURS)]
            ax.plot(
                *line.to_numpy().T, "o-" if paths else "o", color=colour, markersize=4, alpha=0.7
            )
            for word, point in zip(
                line.index.get_level_values("word"), line.to_numpy(), strict=True
            ):
                ax.annotate(
                    word, tuple(point), (4, 3), textcoords="offset points", parse_math=False
                )
        across, up = (f"component {n} ({self.explained[n - 1]:.0%})" for n in shown)
        ax.set(xlabel=across, ylabel=up)
        return ax

    def plot_dendrogram(self, ax: "Axes | None" = None) -> "Axes":
        """The words' mean states, clustered by average Euclidean distance, after Elman (1990)."""
        means = self.by_word()
        checks.whole("the number of words in a dendrogram", len(means), least=2, most=500)
        ax = axes(ax, (5, 1 + 0.2 * len(means)))
        tree = hierarchy.dendrogram(
            hierarchy.linkage(means, "average"), orientation="left", ax=ax, no_labels=True,
            link_color_func=lambda _: COLOURS[0],
        )  # fmt: skip
        ax.set_yticks(5 + 10 * np.arange(len(means)), means.index[tree["leaves"]], parse_math=False)
        ax.yaxis.tick_right()
        ax.spines["left"].set_visible(False)
        ax.set_xlabel("distance")
        return ax

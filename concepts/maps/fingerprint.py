"""The active cells of a word or a text."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cogmodels import checks
from cogmodels.lattice import Lattice
from cogmodels.plotting import COLOURS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DIVISORS = {
    "cosine": lambda shared, a, b: np.sqrt(a * b),
    "jaccard": lambda shared, a, b: a + b - shared,
    "shared": lambda shared, a, b: 1,
}


def packed(active: np.ndarray) -> np.ndarray:
    """The last axis at 64 cells a number."""
    padded = np.pad(active, [(0, 0)] * (active.ndim - 1) + [(0, -active.shape[-1] % 64)])
    return np.packbits(padded, axis=-1, bitorder="little").view(np.uint64)


def strongest(strengths: np.ndarray, active: int) -> np.ndarray:
    """The bits of each row's strongest cells, of those with any strength. Ties go by cell."""
    active = min(active, strengths.shape[1])
    # Selection is slow among many equal values, as zeros are. Sorting is not.
    bars = np.sort(strengths, axis=1)[:, -active, None]
    chosen = strengths > bars
    rows, cells = np.nonzero(strengths == np.where(bars > 0, bars, np.nan))
    fits = np.arange(len(rows)) - rows.searchsorted(rows) < active - chosen.sum(axis=1)[rows]
    chosen[rows[fits], cells[fits]] = True
    return packed(chosen)


def unpacked(bits: np.ndarray, cells: int) -> np.ndarray:
    return np.unpackbits(bits.view(np.uint8), axis=-1, count=cells, bitorder="little").view(bool)


def count(bits: np.ndarray) -> Any:
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)


def score(shared: Any, first: Any, second: Any, measure: str) -> Any:
    """From the number of shared cells, and the two numbers of active cells."""
    checks.choice("measure", measure, _DIVISORS)
    return shared / np.maximum(_DIVISORS[measure](shared, first, second), 1)


@dataclass(frozen=True, eq=False, repr=False)
class Fingerprint:
    """`a & b` is what two share."""

    lattice: Lattice
    bits: np.ndarray
    name: str
    unknown: int = 0
    """How many words of the text the map lacks."""

    @property
    def cells(self) -> np.ndarray:
        return np.flatnonzero(unpacked(self.bits, len(self.lattice)))

    def __len__(self) -> int:
        return int(count(self.bits))

    def __eq__(self, other: object) -> bool:
        same = isinstance(other, Fingerprint) and other.lattice == self.lattice
        return same and np.array_equal(self.bits, other.bits)  # type: ignore[attr-defined]

    def __and__(self, other: "Fingerprint") -> "Fingerprint":
        other.check_on(self.lattice)
        return Fingerprint(self.lattice, self.bits & other.bits, f"{self.name} & {other.name}")

    def __repr__(self) -> str:
        skipped = f"; {self.unknown:,} unknown words skipped" * bool(self.unknown)
        return f"<Fingerprint of {self.name!r}: {len(self)} cells{skipped}>"

    def check_on(self, lattice: Lattice) -> None:
        if self.lattice != lattice:
            raise ValueError(f"the fingerprint of {self.name!r} is from another map")

    def clusters(self) -> list["Fingerprint"]:
        """Its groups of touching cells, the largest first."""
        from scipy.sparse import csgraph

        cells = self.cells
        _, labels = csgraph.connected_components(self.lattice.adjacency[cells][:, cells])
        order, every = np.argsort(-np.bincount(labels), kind="stable"), np.arange(len(self.lattice))
        return [
            Fingerprint(
                self.lattice,
                packed(np.isin(every, cells[labels == label])),
                f"{self.name}, cluster {n}",
            )
            for n, label in enumerate(order, 1)
        ]

    def plot(self, other: "Fingerprint | None" = None, ax: "Axes | None" = None) -> "Axes":
        """Its cells, or two fingerprints' and what they share. Cell 0 is at the top left."""
        from matplotlib import patches

        layers = [(self, COLOURS[0])]
        if other is not None:
            layers = [(self, COLOURS[5]), (other, COLOURS[4]), (self & other, COLOURS[6])]
        colours = np.full(len(self.lattice), "#EEEEEE")
        for fingerprint, colour in layers:
            colours[fingerprint.cells] = colour
        ax = self.lattice.draw(
            ax, facecolors=colours, edgecolors="white", linewidths=12 / self.lattice.width
        )
        ax.yaxis.set_inverted(True)
        ax.margins(0.01)
        if other is None:
            ax.set_title(self.name, parse_math=False)
            return ax
        handles = [patches.Patch(color=colour) for _, colour in layers]
        names = [self.name, other.name, f"both ({len(layers[2][0])})"]
        legend = ax.legend(
            handles, names, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
        return ax

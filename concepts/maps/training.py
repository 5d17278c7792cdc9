"""Training a semantic map: a batch self-organising map of a corpus's paragraphs."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from cogmodels import checks, threads
from cogmodels.arrays import bands
from cogmodels.lattice import Lattice
from cogmodels.products import best_columns
from cogmodels.progress import progress
from cogmodels.som import radii
from concepts.maps.fingerprint import strongest
from concepts.maps.trained import TrainedMap
from concepts.text.counting import Reading
from concepts.text.documents import Texts

MAX_WEIGHTS = 3_000_000_000
_NUMBERS_AT_ONCE = 32_768


@dataclass(frozen=True, kw_only=True)
class SemanticMap(Reading):
    """Each epoch gives every paragraph to the cell of highest cosine, and sets each cell to the sum
    of its neighbourhood's paragraphs. A word's fingerprint is the cells that it is commonest in.

    >>> texts = ["cats purr and nap", "kittens purr", "cars stall", "trucks stall and honk"] * 5
    >>> found = SemanticMap(width=4, height=4, density=0.2).fit(texts)
    >>> found.overlap("kittens", "purr") > found.overlap("kittens", "stall")
    True
    """

    width: int = 64
    height: int = 64
    neighbours: int = 6
    """Of a cell: 6 for hexagons, 4 or 8 for squares."""
    topology: str = "torus"
    epochs: int = 10
    radius: float = 0.7
    """Of the neighbourhood in the last epoch."""
    blur: float = 0.5
    """The radius over which a word's counts are smoothed before its cells are chosen."""
    density: float = 0.02
    words: int | None = 22_000

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice("topology", self.topology, ["torus", "plane"])
        checks.whole("epochs", self.epochs, most=10_000)
        checks.number("radius", self.radius)
        checks.number("density", self.density, most=1)
        checks.number("blur", self.blur, zero=True)
        self._check_size(1)  # which also checks the lattice

    @property
    def lattice(self) -> Lattice:
        return Lattice(self.width, self.height, self.neighbours, self.topology == "torus")

    def _check_size(self, words: int) -> None:
        if words * len(self.lattice) > MAX_WEIGHTS:
            raise ValueError(
                f"{words:,} words by {len(self.lattice):,} cells is over the limit of "
                f"{MAX_WEIGHTS:,} weights; lower words, width or height"
            )

    def fit(self, corpus: Texts, *, seed: int = 0) -> TrainedMap:
        random, lattice = checks.generator(seed), self.lattice
        words, counts = self.counted(corpus)
        self._check_size(len(words))
        rows = _unit_rows(counts)
        by_word = rows.T.tocsr()
        weights = np.empty((len(words), len(lattice)), np.float32)
        parts = bands(len(words), max(1, _NUMBERS_AT_ONCE // len(lattice)))

        def update(share: int) -> np.ndarray:
            """Set some words' weights, and give their squares for each cell."""
            squares = np.zeros(len(lattice))
            for part in parts[share::4]:
                weights[part] = block = smooth(_sums(by_word, part, cells, len(lattice)))
                squares += np.einsum("ij,ij->j", block, block)
            return squares

        cells = random.integers(len(lattice), size=rows.shape[0])
        with threads.serial_blas(), progress("training the map", self.epochs, "epoch") as bar:
            for radius in radii(max(self.width, self.height) / 4, self.radius, self.epochs):
                smooth = lattice.smoother(radius, np.float32)
                lengths = np.sqrt(np.sum(threads.each(update, range(4)), axis=0))
                cells = best_columns(rows, weights, 1 / np.where(lengths, lengths, np.inf))
                bar.update()
        by_word.data[:] = 1
        active = math.ceil(round(self.density * len(lattice), 6))
        blurred = lattice.smoother(self.blur or 0.01, np.float32)

        def fingerprints(part: slice) -> np.ndarray:
            return strongest(blurred(_sums(by_word, part, cells, len(lattice))), active)

        with threads.serial_blas():
            bits = np.vstack(threads.each(fingerprints, parts))
        return TrainedMap(lattice, words, bits, active, self.tokens)


def _unit_rows(counts: sparse.csr_array) -> sparse.csr_array:
    """Each word that a paragraph has, weighted by its inverse document frequency."""
    rarity = np.log((counts.shape[0] + 1) / np.bincount(counts.indices)).astype(np.float32)
    values = rarity[counts.indices]
    lengths = np.sqrt(np.add.reduceat(values**2, counts.indptr[:-1]))
    values /= np.repeat(lengths, np.diff(counts.indptr))
    return sparse.csr_array((values, counts.indices, counts.indptr), shape=counts.shape)


def _sums(by_word: sparse.csr_array, words: slice, cells: np.ndarray, size: int) -> np.ndarray:
    """For some words, their weight in each cell's paragraphs."""
    starts = by_word.indptr[words.start : words.stop + 1]
    own, count = slice(starts[0], starts[-1]), len(starts) - 1
    places = np.repeat(np.arange(count) * size, np.diff(starts)) + cells[by_word.indices[own]]
    return np.bincount(places, by_word.data[own], count * size).reshape(count, size).astype("f")

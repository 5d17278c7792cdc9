"""Signed diffusion: activation spreads through a thesaurus, and changes sign at each antonym."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from cogmodels import checks
from cogmodels.arrays import bands
from cogmodels.products import sparse_times
from cogmodels.progress import progress
from cogmodels.saving import Arrays, Header, Saveable, sparse_arrays, sparse_matrix
from concepts.relations.degrees import Relational, polarity, quotient
from concepts.relations.thesaurus import Source, Thesaurus
from concepts.relations.weighting import polar
from concepts.vocabulary import Vocabulary

_WORDS_AT_ONCE = 32
_HIGH, _STEPS_UNSCALED = 2.0**50, 16  # activation fades, and must stay within float32's range


@dataclass(frozen=True, kw_only=True)
class Diffusion:
    """M is PILSA's matrix, each entry over the root of its row's and its column's absolute sums.
    Word a's activation is (MᵀM)^steps applied to it. degree(a, b) is b's share of the highest
    activation, and its negative for antonyms.
    """

    steps: int = 16
    hierarchy: float = 0.5

    def __post_init__(self) -> None:
        checks.whole("steps", self.steps, most=1000)
        checks.number("hierarchy", self.hierarchy, zero=True)

    def fit(self, source: Source, *, seed: int = 0) -> "TrainedDiffusion":
        """Nothing is drawn at random; `seed` is taken as by any other model."""
        thesaurus = Thesaurus.read(source)
        matrix = polar(thesaurus, self.hierarchy)
        rows, columns = (
            sparse.diags_array(quotient(1, np.sqrt(abs(matrix).sum(axis=axis)))) for axis in (1, 0)
        )
        scaled = sparse.csr_array(rows @ matrix @ columns, dtype=np.float32)
        return TrainedDiffusion(thesaurus.words, scaled, self.steps)


class TrainedDiffusion(Relational, Saveable):
    kind = "diffusion"
    relations = ("synonym", "antonym")

    def __init__(self, words: Iterable[str], matrix: sparse.csr_array, steps: int) -> None:
        self._vocabulary, self.steps = Vocabulary(words, {}), steps
        self._forward, self._backward = matrix, matrix.T.tocsr()

    def _asked(self, relation: str, symmetric: bool | None) -> tuple[str, bool]:
        """The two directions differ only in scale, and the second costs a diffusion a word."""
        return super()._asked(relation, bool(symmetric))

    def _spread(
        self, rows: Sequence[int] | np.ndarray, words: np.ndarray, entries: np.ndarray
    ) -> None:
        """Fill `words` with a column of activations for each row, as shares of its highest."""
        words[:] = 0
        words[rows, np.arange(len(rows))] = _HIGH
        for step in range(1, self.steps + 1):
            sparse_times(self._backward, sparse_times(self._forward, words, entries), words)
            if step == self.steps or not step % _STEPS_UNSCALED:
                peaks = np.maximum(words.max(axis=0), -words.min(axis=0))
                words *= quotient(np.float32(_HIGH), peaks)
        words /= _HIGH

    def _room(self, width: int) -> list[np.ndarray]:
        return [np.empty((size, width), np.float32) for size in self._backward.shape]

    def _paired(self, first: np.ndarray, second: np.ndarray, relation: str) -> np.ndarray:
        sources, places = np.unique(first, return_inverse=True)
        words, entries = self._room(min(len(sources), _WORDS_AT_ONCE))
        found = np.empty(len(first))
        with progress("diffusing", len(sources), "word") as bar:
            for part in bands(len(sources), _WORDS_AT_ONCE):
                self._spread(sources[part], words, entries)
                pairs = (places >= part.start) & (places < part.stop)
                columns = places[pairs] - part.start
                found[pairs] = words[second[pairs], columns]
                bar.update(part.stop - part.start)
        return polarity(relation) * found

    def _with_all(self, row: int, relation: str, reverse: bool) -> np.ndarray:
        if reverse:
            raise ValueError("diffusion ranks words in one direction only; leave symmetric out")
        words, entries = self._room(1)
        self._spread([row], words, entries)
        return polarity(relation) * words[:, 0]

    def __repr__(self) -> str:
        return f"<TrainedDiffusion: {len(self.words):,} words, {self.steps} steps>"

    def _stored(self) -> tuple[Header, Arrays]:
        return {"words": self.words, "steps": self.steps}, sparse_arrays("matrix", self._forward)

    @classmethod
    def _restored(cls, header: Header, arrays: Arrays) -> Self:
        return cls(header["words"], sparse_matrix("matrix", arrays), header["steps"])

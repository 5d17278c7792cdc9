"""A semantic map's fingerprints, and what can be asked of them."""

import os
import textwrap
from collections.abc import Iterable
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse

from cogmodels import checks, frames
from cogmodels.arrays import bands, highest, read_only
from cogmodels.files import FilePath
from cogmodels.lattice import Lattice
from cogmodels.saving import Arrays, Header, Saveable
from concepts.maps import rasa
from concepts.maps.fingerprint import Fingerprint, count, packed, score, strongest, unpacked
from concepts.queries import Words
from concepts.text.counting import counts_of, normalised
from concepts.text.documents import Texts, documents
from concepts.vocabulary import Vocabulary

BOOST = 0.618
_CELLS_AT_ONCE = 500_000

Query = str | os.PathLike[str] | Fingerprint


class TrainedMap(Saveable):
    """A query is a word, a text, the `Path` of a text, or a `Fingerprint`."""

    kind = "semantic-map"

    def __init__(
        self,
        lattice: Lattice,
        words: Iterable[str],
        bits: np.ndarray,
        active: int,
        tokens: str = "words",
    ) -> None:
        self._vocabulary = Vocabulary(words, {})
        self.lattice, self.words, self.tokens = lattice, self._vocabulary.words, tokens
        if bits.dtype != np.uint64 or bits.shape != (len(self.words), -(-len(lattice) // 64)):
            raise ValueError(f"bits of shape {bits.shape} do not fit the words and the lattice")
        read_only(bits)
        self.bits, self.active = bits, active

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self._row(word) is not None

    def __repr__(self) -> str:
        size = f"{self.lattice.width} x {self.lattice.height}"
        return f"<TrainedMap: {len(self):,} words, {size} cells, up to {self.active} active>"

    def __getitem__(self, word: str) -> Fingerprint:
        row = self._row(word) if word in self else self._vocabulary.row(word)
        return Fingerprint(self.lattice, self.bits[row], word)

    def _row(self, word: str) -> int | None:
        return self._vocabulary.rows.get(word, self._in_lower_case.get(normalised(word.strip())))

    @cached_property
    def _in_lower_case(self) -> dict[str, int]:
        """A map of Rasa's may have capitals. A word in lower case comes before its variants."""
        rows = {normalised(word): row for word, row in reversed(self._vocabulary.rows.items())}
        return {word: self._vocabulary.rows.get(word, row) for word, row in rows.items()}

    def fingerprint(
        self, query: Query, *, boost: float = BOOST, exclude: Words = ()
    ) -> Fingerprint:
        """A word's own, or the merge of a text's words: each of a word's cells counts 1, and
        `boost` more for each active neighbour, and the strongest cells of the sum are kept.
        Common words dominate a long text unless they are among those to `exclude`.
        """
        if isinstance(query, Fingerprint):
            query.check_on(self.lattice)
            return query
        if isinstance(query, str) and (query in self or (query.isalpha() and query.isascii())):
            return self[query]
        if not isinstance(query, str | os.PathLike):
            raise ValueError(f"expected a word, a text, a Path or a fingerprint, not {query!r:.80}")
        text = isinstance(query, str)
        name = textwrap.shorten(str(query)[:200], 40) if text else Path(query).name
        counts, unknown = self._counts(documents([query]), exclude)
        if not counts.nnz:
            raise ValueError(f"the map has no word of {name!r}")
        total = sparse.csr_array(counts.sum(axis=0, dtype=float)[None])
        return Fingerprint(self.lattice, self._merged(total, boost)[0], name, int(unknown.sum()))

    def transform(
        self, texts: Texts, *, boost: float = BOOST, exclude: Words = (), empty: str = "error"
    ) -> sparse.csr_array:
        """A row of 0s and 1s for each text. With `empty="zero"`, one may have no known word."""
        checks.choice("empty", empty, ["error", "zero"])
        counts, _ = self._counts(documents(texts), exclude)
        for row in np.flatnonzero(np.diff(counts.indptr) == 0)[: int(empty == "error")]:
            raise ValueError(f'the map has no word of text {row}; remove it, or set empty="zero"')
        return self._matrix(self._merged(counts, boost))

    def overlap(self, first: Query, second: Query, measure: str = "cosine") -> float:
        """The shared cells over the geometric mean of the two counts (`cosine`), over the cells of
        either (`jaccard`, as Rasa has it), or as they are (`shared`).
        """
        a, b = self.fingerprint(first), self.fingerprint(second)
        return float(score(len(a & b), len(a), len(b), measure))

    def nearest(
        self, query: Query, k: int = 10, measure: str = "cosine", *, exclude: Words = ()
    ) -> list[tuple[str, float]]:
        """`[(word, overlap)]` of those that share a cell. A word is left out of its own answer."""
        found = self.fingerprint(query, exclude=exclude)
        scores = score(count(self.bits & found.bits), len(found), self._sizes, measure)
        scores *= self._kept(exclude)
        if isinstance(query, str) and query in self:
            scores[self._row(query)] = 0
        return self._listed(scores, k)

    def words_at(
        self, cells: Fingerprint | int | Iterable[int], k: int = 10
    ) -> list[tuple[str, float]]:
        """The words behind a cell or a cluster, by the cosine with their boosted fingerprints."""
        if isinstance(cells, Fingerprint):
            cells = self.fingerprint(cells).cells
        chosen = np.zeros(len(self.lattice))
        for cell in cells if isinstance(cells, Iterable) else [cells]:
            chosen[checks.whole("a cell", cell, 0, len(chosen) - 1)] = 1
        boosted = self._boosted(slice(None), BOOST)
        lengths = np.sqrt(boosted.power(2).sum(axis=1) * chosen.sum())
        return self._listed(boosted @ chosen / lengths.clip(min=1), k)

    def _listed(self, scores: np.ndarray, k: int) -> list[tuple[str, float]]:
        best = highest(scores, checks.whole("k", k))
        return [(self.words[row], float(scores[row])) for row in best if scores[row] > 0]

    @cached_property
    def _sizes(self) -> np.ndarray:
        return count(self.bits)

    def _counts(self, texts: Iterable[str], exclude: Words) -> tuple[sparse.csr_array, np.ndarray]:
        counts, unknown = counts_of(texts, self._in_lower_case, len(self), self.tokens)
        counts.data *= self._kept(exclude)[counts.indices]
        counts.eliminate_zeros()
        return counts, unknown

    def _kept(self, exclude: Words) -> np.ndarray:
        """A list of stop words may have some that the map lacks."""
        kept = np.ones(len(self), bool)
        exclude = frames.unwrap_column("exclude", exclude)
        rows = map(self._row, [exclude] if isinstance(exclude, str) else exclude)
        kept[[row for row in rows if row is not None]] = False
        return kept

    def _matrix(self, bits: np.ndarray) -> sparse.csr_array:
        cells = len(self.lattice)
        parts = np.array_split(bits, 1 + len(bits) * cells // _CELLS_AT_ONCE)
        places = np.concatenate([np.flatnonzero(unpacked(part, cells)) % cells for part in parts])
        starts = np.r_[0, count(bits).cumsum()]
        kind = np.int32 if len(places) < 2**31 else np.int64  # scikit-learn wants the first
        layout = (np.ones(len(places)), places.astype(kind), starts.astype(kind))
        return sparse.csr_array(layout, shape=(len(bits), cells))

    def _boosted(self, rows: np.ndarray | slice, boost: float) -> sparse.csr_array:
        active = self._matrix(self.bits[rows])
        return (
            active
            + checks.number("boost", boost, zero=True) * (active @ self.lattice.adjacency) * active
        )

    def _merged(self, counts: sparse.csr_array, boost: float) -> np.ndarray:
        used = np.flatnonzero(np.bincount(counts.indices))
        counts, boosted = counts[:, used], self._boosted(used, boost)
        step = max(1, _CELLS_AT_ONCE // len(self.lattice))
        parts = []
        for part in bands(counts.shape[0], step) or [slice(0)]:
            sums = counts[part] @ boosted
            sums.data = sums.data.round(6)  # so that ties go by cell, and not by the order of words
            parts.append(strongest(sums.toarray(), self.active))
        return np.vstack(parts)

    @classmethod
    def read_rasa(
        cls, path: FilePath, *, first_cell: int | None = None, encoding: str | None = None
    ) -> Self:
        """Read a map written by Rasa's trainer, or for its `SemanticMapFeaturizer`.

        Args:
            path: A JSON file, which may be compressed.
            first_cell: The index of the first cell in the file. By default it is 0 if the file has
                the trainer's `LocalTopology` names or its `CreationOptions.Executor`, and else 1.
            encoding: The file's encoding. By default UTF-8, UTF-16 or Windows-1252 is detected.
        """
        lattice, words, cells, active = rasa.read(path, first_cell, encoding)
        parts = bands(len(words), max(1, _CELLS_AT_ONCE // len(lattice)))
        return cls(lattice, words, np.vstack([packed(cells[x].toarray()) for x in parts]), active)

    def write_rasa(self, path: FilePath) -> None:
        rasa.write(
            path, rasa.Content(self.lattice, self.words, self._matrix(self.bits), self.active)
        )

    def _stored(self) -> tuple[Header, Arrays]:
        header = {"words": self.words, "active": self.active, "tokens": self.tokens}
        return {"lattice": asdict(self.lattice), **header}, {"bits": self.bits}

    @classmethod
    def _restored(cls, header: Header, arrays: Arrays) -> Self:
        return cls(Lattice(**header.pop("lattice")), bits=arrays["bits"], **header)

"""Vectors for concepts, which are words or phrases."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from cogmodels.arrays import bands, unit
from concepts.space import Space
from concepts.vocabulary import UnknownWordError

_COMMON_WORDS = 10_000
_AT_ONCE = 1024  # few enough to stay in the cache


class Embedding:
    """Unit vectors about the centre of a space's first words, which no new fact can move."""

    def __init__(self, space: Space) -> None:
        if not isinstance(space, Space):
            raise ValueError(
                f"expected a Space, such as load_vectors(), not a {type(space).__name__}"
            )
        self.space = space
        common = unit(space.vectors[:_COMMON_WORDS])
        # The mean of a few words is mostly their own meaning, so it is shrunk.
        self._centre = common.sum(axis=0) / (len(common) + space.dimensions)

    def vector(self, concept: str) -> np.ndarray:
        vectors, found = self.vectors([concept])
        if not found[0]:
            for word in concept.split():
                if not self._rows(word):
                    self.space.rows(word)  # its error suggests other spellings
            raise UnknownWordError(f"{concept!r} has a zero vector, which has no direction")
        return vectors[0]

    def vectors(self, concepts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """One row a concept, and which have a vector. A phrase is the mean of its words, and needs
        them all: without one it would stand for something else.
        """
        vectors = np.zeros((len(concepts), self.space.dimensions), np.float32)
        for some in bands(len(concepts), _AT_ONCE):
            parts = list(map(self._rows, concepts[some]))
            counts = np.array(list(map(len, parts)))
            words = unit(self.space.vectors[[row for rows in parts for row in rows]])
            layout = (np.ones(len(words)), np.arange(len(words)), np.r_[0, counts.cumsum()])
            owners = sparse.csr_array(layout, shape=(len(parts), len(words)))
            means = unit(owners @ words)
            whole = means.any(axis=1) & (owners @ words.any(axis=1) == counts)
            vectors[some] = unit(means - self._centre) * whole[:, None]
        return vectors, np.asarray(vectors.any(axis=1))

    def _rows(self, concept: str) -> list[int]:
        if (row := self._row(concept)) is not None:
            return [row]
        if " " in concept and (row := self._row(concept.replace(" ", "_"))) is not None:
            return [row]
        if concept.startswith("/c/"):  # a ConceptNet URI, in a space of plain words
            return self._rows(term) if (term := concept.rpartition("/")[2]) else []
        pieces = concept.split() if " " in concept else re.split(r"(?<=\w)(?:-|(?=')|/)", concept)
        if len(pieces := list(filter(None, pieces))) < 2:
            return []
        found = list(map(self._rows, pieces))
        return [row for rows in found for row in rows] if all(found) else []

    def _row(self, word: str) -> int | None:
        vocabulary = self.space._vocabulary
        return vocabulary.row(word) if word in vocabulary else self._in_other_cases.get(word)

    @cached_property
    def _in_other_cases(self) -> dict[str, int]:
        words = self.space.words
        return {
            words[row].lower(): row
            for row in reversed(range(len(words)))
            if not words[row].islower()
        }

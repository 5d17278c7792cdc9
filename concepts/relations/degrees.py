"""What every model of relations answers: how much, and which words most."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from cogmodels import checks, frames
from cogmodels.arrays import highest
from concepts.knowledge.triples import concept_name
from concepts.queries import Words
from concepts.relations.thesaurus import INVERSES, spelt
from concepts.vocabulary import Vocabulary

_ROUNDING = 1e-6


class Relational(ABC):
    relations: tuple[str, ...]
    _vocabulary: Vocabulary

    @abstractmethod
    def _paired(self, first: np.ndarray, second: np.ndarray, relation: str) -> np.ndarray: ...

    @abstractmethod
    def _with_all(self, row: int, relation: str, reverse: bool) -> np.ndarray:
        """The degree of this word and every word; in `reverse`, of every word and this one."""

    @property
    def words(self) -> tuple[str, ...]:
        return self._vocabulary.words

    def __contains__(self, word: object) -> bool:
        return word in self._vocabulary

    def degree(
        self,
        first: Words,
        second: Words,
        relation: str = "synonym",
        *,
        symmetric: bool | None = None,
    ) -> Any:
        """How far the second word is a synonym, hypernym or the like of the first, from -1 to 1.
        It is 0 where the model has no evidence. Two lists are compared pair by pair.

        `symmetric` averages the two directions, as is the default for synonyms and antonyms.
        """
        relation, symmetric = self._asked(relation, symmetric)
        a, b = self._rows(first), self._rows(second)
        if len(a) != len(b) and not (isinstance(first, str) or isinstance(second, str)):
            raise ValueError(f"got {len(a)} and {len(b)} words; give two lists of one length")
        a, b = np.broadcast_arrays(a, b)
        if symmetric:
            found = self._paired(np.r_[a, b], np.r_[b, a], relation).reshape(2, -1).mean(axis=0)
        else:
            found = self._paired(a, b, relation)
        found = found.astype(float).clip(-1, 1)
        return float(found[0]) if isinstance(first, str) and isinstance(second, str) else found

    def most(
        self, word: str, relation: str = "synonym", k: int = 10, *, symmetric: bool | None = None
    ) -> list[tuple[str, float]]:
        """`[(word, degree)]` for up to `k` other words, best first. All are above 0."""
        relation, symmetric = self._asked(relation, symmetric)
        (row,) = self._rows([word])
        directions = [self._with_all(row, relation, reverse) for reverse in {False, symmetric}]
        degrees = np.mean(directions, axis=0).clip(-1, 1)
        degrees[row] = 0
        best = highest(degrees, checks.whole("k", k))
        return [(self.words[n], float(degrees[n])) for n in best if degrees[n] > _ROUNDING]

    def _asked(self, relation: str, symmetric: bool | None) -> tuple[str, bool]:
        relation = spelt(relation, self.relations)
        return relation, INVERSES.get(relation) == relation if symmetric is None else symmetric

    def _rows(self, words: Words) -> np.ndarray:
        words = frames.unwrap_column("words", words)
        listed = words if isinstance(words, Iterable) and not isinstance(words, str) else [words]
        return self._vocabulary.rows_of(x if x in self else concept_name(x) for x in listed)


def cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of matching rows."""
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return quotient(np.einsum("ij,ij->i", first, second), lengths)


def quotient(products: Any, lengths: np.ndarray) -> np.ndarray:
    return products / np.where(lengths, lengths, np.inf)


def polarity(relation: str) -> int:
    return -1 if relation == "antonym" else 1

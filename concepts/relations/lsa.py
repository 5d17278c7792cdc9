"""Latent semantic analysis, without polarity and with it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from cogmodels import checks
from cogmodels.factorisation import truncated_svd
from concepts.formats.table import Table
from concepts.relations.degrees import Relational, cosines, polarity, quotient
from concepts.relations.thesaurus import Source, Thesaurus, spelt
from concepts.relations.weighting import (
    WEIGHTINGS,
    clear_unreached,
    column_lengths,
    polar,
    weighted,
)
from concepts.space import Space
from concepts.text.counting import Reading
from concepts.text.documents import Texts


class LatentSpace(Space, Relational):
    """A space in which the degree of synonymy is the cosine."""

    kind = "lsa"
    relations: tuple[str, ...] = ("synonym",)

    def _paired(self, first: np.ndarray, second: np.ndarray, relation: str) -> np.ndarray:
        return polarity(relation) * cosines(self.vectors[first], self.vectors[second])

    def _with_all(self, row: int, relation: str, reverse: bool) -> np.ndarray:
        products = self.vectors @ self.vectors[row]
        return polarity(relation) * quotient(products, self._lengths * self._lengths[row])

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors))


class PolarSpace(LatentSpace):
    """A space in which antonyms point opposite ways."""

    kind = "pilsa"
    relations = ("synonym", "antonym")


@dataclass(frozen=True, kw_only=True)
class LSA(Reading):
    """Words are the columns of ΣVᵀ, where W ≈ UΣVᵀ (Deerwester and others 1990).

    >>> space = LSA(rank=2, min_count=1).fit(["cat purrs", "kitten purrs", "car stalls"])
    >>> round(space.degree("cat", "kitten"), 6), round(abs(space.degree("cat", "car")), 6)
    (1.0, 0.0)
    """

    rank: int = 300
    weighting: str = "log-entropy"

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("rank", self.rank)
        checks.choice("weighting", self.weighting, WEIGHTINGS)

    def fit(self, source: Texts | Thesaurus, *, seed: int = 0) -> LatentSpace:
        """From a corpus, or from a thesaurus's synonyms."""
        if isinstance(source, Thesaurus) or (isinstance(source, str) and source == "wordnet"):
            thesaurus = Thesaurus.read(source)
            words, counts = thesaurus.words, thesaurus.slices[spelt("synonym", thesaurus.slices)]
        else:
            words, counts = self.counted(source)
        return _factorised(LatentSpace, words, counts, self.weighting, self.rank, seed)


@dataclass(frozen=True, kw_only=True)
class PILSA:
    """Polarity-inducing LSA (Yih, Zweig and Platt 2012): an entry's antonyms count negatively.

    Unlike them, we add hypernyms and hyponyms with the weight `hierarchy`.
    """

    rank: int = 100
    hierarchy: float = 0.25
    weighting: str = "idf"

    def __post_init__(self) -> None:
        checks.whole("rank", self.rank)
        checks.number("hierarchy", self.hierarchy, zero=True)
        checks.choice("weighting", self.weighting, WEIGHTINGS)

    def fit(self, source: Source, *, seed: int = 0) -> PolarSpace:
        thesaurus = Thesaurus.read(source)
        matrix = polar(thesaurus, self.hierarchy)
        return _factorised(PolarSpace, thesaurus.words, matrix, self.weighting, self.rank, seed)


def _factorised[Latent: LatentSpace](
    kind: type[Latent],
    words: tuple[str, ...],
    matrix: sparse.csr_array,
    weighting: str,
    rank: int,
    seed: int,
) -> Latent:
    (matrix,) = weighted([matrix], weighting)
    values, vectors = truncated_svd(matrix, rank, seed=seed)
    vectors *= values.astype(vectors.dtype)
    clear_unreached(vectors, column_lengths(matrix))
    return kind._of(Table(words, vectors, {}, 0))

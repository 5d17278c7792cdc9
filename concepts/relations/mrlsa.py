"""Multi-relational latent semantic analysis."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from cogmodels import checks
from cogmodels.arrays import bands, read_only
from cogmodels.factorisation import tucker
from cogmodels.saving import Arrays, Header, Saveable, sparse_arrays, sparse_matrix
from concepts.relations.degrees import Relational, cosines, quotient
from concepts.relations.thesaurus import Source, Thesaurus, spelt
from concepts.relations.weighting import WEIGHTINGS, clear_unreached, column_lengths, weighted
from concepts.vocabulary import Vocabulary

_MAX_WIDTH = 10_000  # of relations times rank, whose square is held
_ROUNDING = 1e-5


@dataclass(frozen=True, kw_only=True)
class MRLSA:
    """Chang, Yih and Meek (2013). Slice k of the tensor is about U Sₖ Vᵀ, and
    degree(a, b, k) = cos(S_pivot v_a, Sₖ v_b).

    `relations` lists those to use, or maps them to weights; the default is all. With `rank=None`
    the tensor is not decomposed.

    >>> facts = [("joy", "Synonym", "glee"), ("joy", "IsA", "feeling")]
    >>> model = MRLSA(rank=None).fit(facts)
    >>> model.most("glee", "hypernym")[0][0]
    'feeling'
    """

    rank: int | None = 200
    relations: Any = None
    pivot: str = "synonym"
    weighting: str = "idf"

    def __post_init__(self) -> None:
        if self.rank is not None:
            checks.whole("rank", self.rank)
        checks.choice("weighting", self.weighting, WEIGHTINGS)
        if (given := self.relations) is not None:
            given = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
            pairs = given.items() if isinstance(given, Mapping) else given
            pairs = [pair if isinstance(pair, tuple) else (pair, 1.0) for pair in pairs]
            weights = tuple((name, checks.number(f"the weight of {name}", x)) for name, x in pairs)
            object.__setattr__(self, "relations", weights)

    def fit(self, source: Source, *, seed: int = 0) -> "LatentTensor | RawTensor":
        thesaurus = Thesaurus.read(source)
        pivot, chosen = spelt(self.pivot, thesaurus.slices), self.relations
        weights = {pivot: 1.0} | {
            spelt(name, thesaurus.slices): weight
            for name, weight in chosen or dict.fromkeys(thesaurus.slices, 1.0).items()
        }
        slices = weighted([thesaurus.slices[name] for name in weights], self.weighting)
        slices = [matrix * weight for matrix, weight in zip(slices, weights.values(), strict=True)]
        if self.rank is None:
            return RawTensor(thesaurus.words, dict(zip(weights, slices, strict=True)), pivot)
        checks.whole("rank times the number of relations", self.rank * len(slices), most=_MAX_WIDTH)
        _, cores, vectors = tucker(slices, self.rank, seed=seed)
        clear_unreached(vectors, 1.0)
        return LatentTensor(thesaurus.words, vectors, dict(zip(weights, cores, strict=True)), pivot)


class LatentTensor(Relational, Saveable):
    """`vectors` has a row for each word, and `cores` a square matrix for each relation."""

    kind = "mrlsa"

    def __init__(
        self, words: Iterable[str], vectors: np.ndarray, cores: dict[str, np.ndarray], pivot: str
    ) -> None:
        read_only(vectors, *cores.values())
        self._vocabulary, self.relations = Vocabulary(words, {}), tuple(cores)
        self.vectors, self.cores, self.pivot = vectors, cores, pivot
        self._scale = max(abs(core).max() for core in cores.values())
        self._lengths: dict[str, np.ndarray] = {}

    def _projected(self, rows: Any, relation: str) -> np.ndarray:
        projected = self.vectors[rows] @ self.cores[relation].T
        floors = _ROUNDING * self._scale * np.linalg.norm(self.vectors[rows], axis=1)
        projected[np.linalg.norm(projected, axis=1) <= floors] = 0
        return projected

    def _paired(self, first: np.ndarray, second: np.ndarray, relation: str) -> np.ndarray:
        return cosines(self._projected(first, self.pivot), self._projected(second, relation))

    def _with_all(self, row: int, relation: str, reverse: bool) -> np.ndarray:
        own, other = (relation, self.pivot) if reverse else (self.pivot, relation)
        if other not in self._lengths:
            parts = (self._projected(part, other) for part in bands(len(self.vectors), 4096))
            self._lengths[other] = np.concatenate([np.linalg.norm(x, axis=1) for x in parts])
        (query,) = self._projected([row], own)
        products = self.vectors @ (query @ self.cores[other])
        return quotient(products, self._lengths[other] * np.linalg.norm(query))

    def __repr__(self) -> str:
        words, rank = self.vectors.shape
        return f"<LatentTensor: {words:,} words, rank {rank}; {', '.join(self.relations)}>"

    def _stored(self) -> tuple[Header, Arrays]:
        header = {"words": self.words, "relations": self.relations, "pivot": self.pivot}
        return header, {"vectors": self.vectors, "cores": np.array(list(self.cores.values()))}

    @classmethod
    def _restored(cls, header: Header, arrays: Arrays) -> Self:
        cores = dict(zip(header["relations"], arrays["cores"], strict=True))
        return cls(header["words"], arrays["vectors"], cores, header["pivot"])


class RawTensor(Relational, Saveable):
    """The same cosines on the tensor itself, which knows only what the thesaurus says."""

    kind = "raw-tensor"

    def __init__(
        self, words: Iterable[str], slices: dict[str, sparse.csr_array], pivot: str
    ) -> None:
        self._vocabulary, self.relations = Vocabulary(words, {}), tuple(slices)
        self._slices, self.pivot = slices, pivot

    @cached_property
    def _units(self) -> dict[str, sparse.csr_array]:
        """Words by entries."""
        return {
            name: (sparse.diags_array(quotient(1, column_lengths(matrix))) @ matrix.T).tocsr()
            for name, matrix in self._slices.items()
        }

    def _paired(self, first: np.ndarray, second: np.ndarray, relation: str) -> np.ndarray:
        return (self._units[self.pivot][first] * self._units[relation][second]).sum(axis=1)

    def _with_all(self, row: int, relation: str, reverse: bool) -> np.ndarray:
        own, other = (relation, self.pivot) if reverse else (self.pivot, relation)
        return self._units[other] @ self._units[own][[row]].toarray()[0]

    def __repr__(self) -> str:
        return f"<RawTensor: {len(self.words):,} words; {', '.join(self.relations)}>"

    def _stored(self) -> tuple[Header, Arrays]:
        parts = (sparse_arrays(str(n), matrix) for n, matrix in enumerate(self._slices.values()))
        header = {"words": self.words, "relations": self.relations, "pivot": self.pivot}
        return header, {name: array for part in parts for name, array in part.items()}

    @classmethod
    def _restored(cls, header: Header, arrays: Arrays) -> Self:
        slices = {name: sparse_matrix(str(n), arrays) for n, name in enumerate(header["relations"])}
        return cls(header["words"], slices, header["pivot"])

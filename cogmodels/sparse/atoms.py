"""A dictionary as the solvers see it: whitened, with atoms of unit length."""

import math
from functools import cached_property, reduce
from typing import TYPE_CHECKING

import numpy as np

from cogmodels.arrays import unit
from cogmodels.index import Index
from cogmodels.sparse.sketch import SignSketch, SpanSketch

if TYPE_CHECKING:
    from cogmodels.sparse.dependencies import Neighbourhood

_SAMPLE = 30_000
_MAX_CACHE_COUNT = 8
_MAX_CACHED_WORD_COUNT = 100_000
_SCORED_PER_CANDIDATE = 32
_NO_VARIANCE, _LEAST_VARIANCE = 1e-11, 1e-6  # as shares of the largest


class Dictionary:
    """What is worked out once for a matrix of vectors. Whitening changes no exact sum, but it
    removes what word vectors have in common, so that a correlation says more.
    """

    def __init__(self, vectors: np.ndarray) -> None:
        parts = map(unit, np.array_split(vectors[:: -(-len(vectors) // _SAMPLE)], 16))
        variances, axes = np.linalg.eigh(reduce(np.add, (part.T @ part for part in parts)))
        variances /= variances[-1] or 1
        spanned = variances > _NO_VARIANCE
        scales = np.where(spanned, variances.clip(min=_LEAST_VARIANCE), 1) ** -0.5
        self.vectors = vectors
        self.rank = int(spanned.sum())
        """Of the sample, so never too high."""
        self.whitener = (axes * scales).astype(vectors.dtype)
        self.index = Index(vectors, self.whitener)
        self.neighbourhood_caches: dict[tuple[bytes, bool], dict[int, Neighbourhood]] = {}
        """The words whose dependencies have been searched, for each recent set of allowed words."""

    def get_neighbourhood_cache(
        self, allowed: np.ndarray, thorough: bool
    ) -> dict[int, Neighbourhood]:
        """Return the cache for the mask `allowed` and that type of search. It is empty at first."""
        key = (np.packbits(allowed).tobytes(), thorough)
        caches = self.neighbourhood_caches
        word_count = sum(map(len, list(caches.values())))
        if len(caches) > _MAX_CACHE_COUNT or word_count > _MAX_CACHED_WORD_COUNT:
            caches.clear()
        return caches.setdefault(key, {})

    @cached_property
    def sign_sketch(self) -> SignSketch:
        return SignSketch(self.index, self.rank)

    @cached_property
    def span_sketch(self) -> SpanSketch:
        return SpanSketch(self.vectors, self.raw_lengths)

    @cached_property
    def raw_lengths(self) -> np.ndarray:
        return np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors, dtype=float))


class Atoms:
    """The atoms that one request may use. If it is signed, atom `n + size` is atom `n` negated,
    so that every solver can take weights to be positive.
    """

    def __init__(self, dictionary: Dictionary, allowed: np.ndarray, signed: bool) -> None:
        self.dictionary, self.allowed, self.signed = dictionary, allowed, signed
        self.size, self.dimensions = dictionary.vectors.shape
        self.count = int(np.count_nonzero(allowed))
        # Choosing k of n atoms takes about k log(n / k) dimensions to undo. The factor is measured.
        terms = np.arange(1, max(2, min(self.count, dictionary.rank)))
        needed = terms * np.log(np.maximum(self.count * (1 + signed) / terms, np.e**2))
        self.capacity = max(1, int(np.count_nonzero(needed <= 1.14 * dictionary.rank)))
        """Roughly the most terms of like weight that any of our methods recovers."""
        self.entry_threshold = 1.7 * math.log(max(self.count / self.capacity, 2))
        """An F statistic that lets a few wrong atoms in. They leave when the right ones arrive."""

    def compute_log_chance(self, term_count: int, residual_norm: float) -> float:
        """Return the log of the expected number of spurious fits this short and this close.

        That is the number of ways to choose the terms, times the probability that one comes within
        `residual_norm` in each remaining dimension.
        """
        choices = math.lgamma(self.count + 1) - math.lgamma(self.count - term_count + 1)
        choices -= math.lgamma(term_count + 1)
        return choices + (self.dictionary.rank - term_count) * math.log(max(residual_norm, 1e-16))

    def signs(self, numbers: np.ndarray) -> np.ndarray:
        return np.where(numbers < self.size, np.float32(1), np.float32(-1))

    def lengths(self, numbers: np.ndarray) -> np.ndarray:
        """What a weight on a vector is multiplied by to become a weight on its unit atom."""
        return self.dictionary.index.lengths[numbers % self.size]

    def raw(self, numbers: np.ndarray) -> np.ndarray:
        """The vectors as they were given."""
        return self._turned(self.dictionary.vectors[numbers % self.size], numbers)

    def exact(self, numbers: np.ndarray) -> np.ndarray:
        return self.raw(numbers) @ self.dictionary.whitener / self.lengths(numbers)[:, None]

    def rough(self, numbers: np.ndarray) -> np.ndarray:
        """Within about 1% of `exact`, and far cheaper."""
        return self._turned(self.dictionary.index.rows(numbers % self.size), numbers)

    def _turned(self, rows: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        return rows * self.signs(numbers)[:, None] if self.signed else rows

    def whitened(self, signal: np.ndarray) -> np.ndarray:
        return unit(signal @ self.dictionary.whitener)

    def cosines(self, query: np.ndarray) -> np.ndarray:
        """With every atom, allowed or not."""
        found = self.dictionary.index.cosines(query)
        return np.concatenate([found, -found]) if self.signed else found

    def best_raw(self, query: np.ndarray, count: int) -> np.ndarray:
        """The atoms whose vectors, as given, are most correlated with the query."""
        vectors, rows = self.dictionary.vectors, np.flatnonzero(self.allowed)
        scores = (vectors @ unit(query).astype(vectors.dtype))[rows] / self.dictionary.raw_lengths[
            rows
        ]
        kept = np.argpartition(-abs(scores) if self.signed else -scores, min(count, self.count) - 1)
        kept = kept[:count]
        return rows[kept] + self.size * (self.signed & (scores[kept] < 0))

    def best(self, queries: np.ndarray, count: int) -> np.ndarray:
        """For each query, the atoms most correlated with it, in the dictionary's order."""
        found, _ = self.dictionary.index.best(
            queries, min(count, self.count), self.allowed, self.signed
        )
        found.sort(axis=1)
        return np.array(list(map(self._orient, found, queries, strict=True)))

    def find_approximate_best(self, queries: np.ndarray, k: int) -> list[np.ndarray]:
        """As `best`, but from the sign sketch, which misses many of the weaker correlations."""
        indices, _ = self.dictionary.sign_sketch.find_neighbours(
            queries, k, self.allowed, self.signed, _SCORED_PER_CANDIDATE * k
        )
        filled = (np.sort(row[row >= 0]) for row in indices)
        return list(map(self._orient, filled, queries, strict=True))

    def _orient(self, indices: np.ndarray, query: np.ndarray) -> np.ndarray:
        """Return `indices`, with the negated atom wherever that is the one along `query`."""
        return indices + self.size * (self.rough(indices) @ query < 0) if self.signed else indices

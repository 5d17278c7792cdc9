"""Facts as the differences between their ends, and a difference as a sum of facts."""

import zlib
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import sparse

from cogmodels import threads
from cogmodels.arrays import bands, unit
from cogmodels.sparse.lasso import Implicit, by_working_sets
from concepts.knowledge.store import Concept, Store

_LEAST_DIMENSIONS = 768
_WORD_MARK, _PHRASE_MARK = 1.0, 1.5
_PENALTY, _RIDGE, _TOLERANCE = 0.03, 1e-4, 1e-4
_AT_ONCE = 1024


class Points:
    """The concepts, whitened, each with a random mark of its own added.

    Without the marks a phrase would be the sum of its words, and a sum could reach "eat food" by
    way of "eat" and "food" with no chain to it. They also fill further dimensions, in which a
    long path is a cheaper sum than many unconnected edges. Its differences still add up exactly.
    """

    def __init__(self, store: Store) -> None:
        vectors = store.vectors
        variances, axes = np.linalg.eigh((vectors.T @ vectors).astype(float))
        # Adding one observation in each direction keeps a small knowledge base well defined.
        self._whitener = (axes / np.sqrt(variances.clip(min=0) + 1)).astype(np.float32)
        self.dimensions = max(vectors.shape[1], _LEAST_DIMENSIONS)
        self.rows = np.empty((len(vectors), self.dimensions), np.float32)
        for part in bands(len(vectors), _AT_ONCE):
            self.rows[part] = self._placed(store.names[part], vectors[part])

    def of(self, concept: Concept) -> np.ndarray:
        if concept.number >= 0:
            return self.rows[concept.number]
        return self._placed([concept.name], concept.vector[None])[0]

    def _placed(self, names: Sequence[str], vectors: np.ndarray) -> np.ndarray:
        sums = np.array([zlib.crc32(name.encode(errors="replace")) for name in names])
        signs = _signs(self.dimensions)
        marks = signs[0, sums % 2048] * signs[1, (sums >> 11) % 2048] * signs[2, sums >> 22]
        sizes = np.array([_PHRASE_MARK if " " in name else _WORD_MARK for name in names], "f")
        points = marks * sizes[:, None] / np.float32(self.dimensions**0.5)
        points[:, : vectors.shape[1]] += unit(vectors @ self._whitener)
        return points / np.linalg.norm(points, axis=1, keepdims=True)


@cache
def _signs(dimensions: int) -> np.ndarray:
    """Three tables, whose rows multiply to give each checksum a different mark."""
    return np.random.default_rng(0).integers(2, size=(3, 2048, dimensions), dtype=np.int8) * 2 - 1


class Edges:
    """The distinct pairs that true facts join, as unit atoms. No atom is stored: its product with
    a vector is the difference of two concepts' products.
    """

    def __init__(self, points: np.ndarray, rows: np.ndarray) -> None:
        """`rows` are in order of head and tail."""
        pairs = rows["head"] * len(points) + rows["tail"]
        rows = rows[(np.diff(pairs, prepend=-1) > 0) & (rows["head"] != rows["tail"])]
        self.points, self.heads, self.tails = points, rows["head"].copy(), rows["tail"].copy()
        ends, shape = (self.heads, self.tails), (len(points),) * 2
        self.graph = sparse.csr_array((np.ones(len(rows)), ends), shape=shape)
        lengths = np.empty(len(rows), np.float32)

        def measure(part: slice) -> None:
            differences = self._differences(part)
            lengths[part] = np.einsum("ij,ij->i", differences, differences)

        threads.each(measure, bands(len(rows), _AT_ONCE))
        # Rounding would swamp the direction of a pair that all but coincides.
        self._scales = np.where(lengths > 1e-4, lengths, np.inf) ** -0.5

    def _differences(self, numbers: np.ndarray | slice) -> np.ndarray:
        return self.points[self.tails[numbers]] - self.points[self.heads[numbers]]

    def atoms(self, numbers: np.ndarray) -> np.ndarray:
        return (self._differences(numbers) * self._scales[numbers, None]).astype(float)

    def correlations(self, vectors: np.ndarray) -> np.ndarray:
        scores = vectors.astype(np.float32) @ self.points.T
        return (scores.take(self.tails, axis=1) - scores.take(self.heads, axis=1)) * self._scales

    def decompose(self, difference: np.ndarray) -> np.ndarray:
        """The edges of a sparse, non-negative sum close to the difference.

        All paths between two concepts have the same sum, and cycles sum to zero, so the sum is no
        chain and no proof. It only says where to look.
        """
        if not len(self.heads):
            return np.empty(0, int)
        with threads.serial_blas():
            found = by_working_sets(
                Implicit(len(self.heads), self.atoms, self.correlations),
                unit(difference)[None],
                np.array([_PENALTY]),
                relative=True,
                ridge=_RIDGE,
                tolerance=_TOLERANCE,
            )
        return found.weights.indices

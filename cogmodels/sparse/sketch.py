"""Random projections of a dictionary, for searches that cost far less than a pass over it."""

from statistics import NormalDist

import numpy as np
from scipy import linalg

from cogmodels import threads
from cogmodels.arrays import bands, unit
from cogmodels.index import Index, create_aligned_zeros
from cogmodels.progress import progress
from cogmodels.sparse._hashing import LANE_COUNT, TILE_SIZE, VOTE_COUNT, scan_signs
from cogmodels.sparse.fits import absent

_HYPERPLANE_COUNT = 384
_CHUNK_SIZE = 8 * TILE_SIZE
_EXHAUSTIVE_ROW_COUNT = 2048
_MIN_SCORED_FRACTION = 1 / 1000
_MAX_THRESHOLD = 55  # the mean vote count at a cosine of about 0.5
# The derivative of the standardised vote count with respect to the cosine, at a cosine of 0.
_VOTE_GAIN = 11.7
_COORDINATE_COUNT = 32


def _create_orthonormal_matrix(row_count: int, column_count: int) -> np.ndarray:
    """Return a fixed random matrix whose rows or columns, whichever are fewer, are orthonormal."""
    shape = sorted((row_count, column_count), reverse=True)
    matrix = np.linalg.qr(np.random.default_rng(0).normal(size=shape))[0]
    return matrix if row_count >= column_count else matrix.T


def _pack_tiles(bits: np.ndarray) -> np.ndarray:
    """Pack the last axis of `bits` into shape `(tile_count, LANE_COUNT)`, padded with zeros."""
    packed = np.packbits(bits, axis=-1, bitorder="little")
    tiles = np.zeros((*bits.shape[:-1], -(-bits.shape[-1] // TILE_SIZE) * LANE_COUNT), np.uint64)
    tiles.view(np.uint8)[..., : packed.shape[-1]] = packed
    return tiles.reshape(*bits.shape[:-1], -1, LANE_COUNT)


class SignSketch:
    """The side of each of 384 random hyperplanes on which each row of an `Index` lies.

    A query votes with the hyperplanes that it is farthest from, and only rows that agree with it
    on most of them, or disagree on most, are scored.
    """

    def __init__(self, index: Index, rank: int) -> None:
        self._index = index
        self._normals = np.float32(_create_orthonormal_matrix(index.dimensions, _HYPERPLANE_COUNT))
        row_count = len(index.codes)
        shape = (-(-row_count // TILE_SIZE), _HYPERPLANE_COUNT, LANE_COUNT)
        self._tiles = create_aligned_zeros(shape, np.uint64)

        def encode_chunk(chunk: slice) -> None:
            rows = index.rows(np.arange(chunk.start, chunk.stop))
            tiles = _pack_tiles(self._normals.T @ rows.T > 0).swapaxes(0, 1)
            self._tiles[chunk.start // TILE_SIZE :][: len(tiles)] = tiles
            bar.update(len(rows))

        with threads.serial_blas(), progress("hashing", row_count, "vector") as bar:
            threads.each(encode_chunk, bands(row_count, _CHUNK_SIZE))
        # With fewer dimensions than hyperplanes, the votes of an unrelated row are correlated.
        inflation = 1 + _VOTE_GAIN**2 * max(1 / max(rank, 1) - 1 / _HYPERPLANE_COUNT, 0)
        self._vote_deviation = (inflation * VOTE_COUNT) ** 0.5 / 2

    def find_neighbours(
        self, queries: np.ndarray, k: int, allowed: np.ndarray, either_sign: bool, scored_count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Approximate `Index.best`, by scoring about `scored_count` rows for each query.

        An entry that no row fills has index -1 and score 0.
        """
        index = self._index
        threshold = self._compute_threshold(
            scored_count, int(np.count_nonzero(allowed)), either_sign
        )
        allowed_bits = _pack_tiles(allowed)
        indices = np.full((len(queries), k), -1, np.intp)
        scores = np.zeros((len(queries), k), np.float32)

        def scan_batch(batch: slice) -> None:
            order = np.argsort(queries[batch].astype(np.float32) @ self._normals, axis=1)
            voters = np.stack([order[:, : VOTE_COUNT // 2], order[:, -VOTE_COUNT // 2 :]], axis=2)
            scan_signs(
                self._tiles,
                allowed_bits,
                (LANE_COUNT * voters).reshape(-1, VOTE_COUNT).astype(np.uint16),
                threshold,
                index.codes,
                index.steps,
                index.quantise_queries(queries[batch]),
                either_sign,
                indices[batch],
                scores[batch],
            )

        batch_size = min(max(-(-len(queries) // threads.available()), 4), 128)
        threads.each(scan_batch, bands(len(queries), batch_size))
        return indices, scores / index.query_scale

    def _compute_threshold(self, scored_count: int, allowed_count: int, either_sign: bool) -> int:
        """Return the vote count that selects about `scored_count` of the allowed rows."""
        fraction = max(_MIN_SCORED_FRACTION, scored_count / allowed_count)
        if allowed_count <= _EXHAUSTIVE_ROW_COUNT or fraction >= 1:
            return 0
        tail = fraction / 2 if either_sign else fraction
        threshold = NormalDist(VOTE_COUNT / 2, self._vote_deviation).inv_cdf(1 - tail)
        return min(round(threshold + 0.5), _MAX_THRESHOLD)


class SpanSketch:
    """A few random coordinates of each vector at unit length.

    A vector in the span of `k` others is orthogonal to every normal of that span, and `k + 1`
    coordinates are enough to construct one.
    """

    def __init__(self, vectors: np.ndarray, lengths: np.ndarray) -> None:
        self._vectors = vectors
        self._lengths = np.where(lengths > 0, lengths, 1)
        dimensions = vectors.shape[1]
        axes = _create_orthonormal_matrix(dimensions, min(dimensions, _COORDINATE_COUNT))
        self._axes = axes
        self._coordinates = np.empty((axes.shape[1], len(vectors)), np.float32)
        for chunk in bands(len(vectors), _CHUNK_SIZE):
            projection = axes.T.astype(vectors.dtype) @ vectors[chunk].T
            self._coordinates[:, chunk] = projection / self._lengths[chunk]
        self._direction = np.random.default_rng(1).normal(size=dimensions)

    def find_spanned(
        self, supports: list[np.ndarray], allowed: np.ndarray, tolerance: float
    ) -> list[bool]:
        """Return, for each support, whether another allowed vector at unit length is within
        `tolerance` of its span. No such vector is missed.
        """
        bases = [
            linalg.qr(unit(self._vectors[support]).T, mode="economic", check_finite=False)[0]
            for support in supports
        ]
        margin = 2 * tolerance  # for the rounding of float32 products
        results = []
        for support, basis, candidates in zip(
            supports, bases, self._select_candidates(bases, margin), strict=True
        ):
            normal = unit(self._direction - basis @ (self._direction @ basis))
            products = self._vectors[candidates] @ normal.astype(self._vectors.dtype)
            is_near = abs(products) <= margin * self._lengths[candidates]
            indices = (
                np.flatnonzero(is_near) if isinstance(candidates, slice) else candidates[is_near]
            )
            indices = indices[allowed[indices] & absent(indices, support)]
            results.append(
                any(
                    _compute_distances(self._vectors[indices[chunk]], basis).min() <= tolerance
                    for chunk in bands(len(indices), _CHUNK_SIZE)
                )
            )
        return results

    def _select_candidates(
        self, bases: list[np.ndarray], margin: float
    ) -> list[np.ndarray | slice]:
        """Return the indices of a superset of the vectors within `margin` of each span."""
        coordinate_count, row_count = self._coordinates.shape
        candidates: list[np.ndarray | slice] = [slice(None)] * len(bases)
        sketched = [index for index, basis in enumerate(bases) if basis.shape[1] < coordinate_count]
        if not sketched:
            return candidates
        used_count = max(bases[index].shape[1] for index in sketched) + 1
        projections = (self._axes[:, :used_count].T @ bases[index] for index in sketched)
        normals = np.array(
            [linalg.qr(projection, check_finite=False)[0][:, -1] for projection in projections],
            np.float32,
        )
        hits = []
        for chunk in bands(row_count, 32 * _CHUNK_SIZE // len(normals)):
            products = self._coordinates[:used_count, chunk].T @ normals.T
            is_near = np.abs(products, out=products) <= margin
            hits.append(np.flatnonzero(is_near) + chunk.start * len(normals))
        rows, columns = np.divmod(np.concatenate(hits), len(normals))
        for column, index in enumerate(sketched):
            candidates[index] = rows[columns == column]
        return candidates


def _compute_distances(vectors: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Return the distance of each vector, at unit length, from the span of orthonormal columns."""
    rows = unit(vectors)
    return np.linalg.norm(rows - rows @ basis @ basis.T, axis=1)

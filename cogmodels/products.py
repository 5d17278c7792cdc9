"""Products of large matrices, shared among threads. They can write into arrays that exist
already, because fresh memory can cost more than the arithmetic.
"""

from functools import partial
from itertools import pairwise

import numpy as np
from scipy import sparse

from cogmodels import _products, threads
from cogmodels.arrays import bands

_PARTS = 8  # fixed, so that sums are the same on any number of cores
_COLUMNS_AT_ONCE = 128  # few enough that the rows of common words stay in the cache
_WORTH_THREADS = 2_000_000  # multiplications


def sparse_times(
    matrix: sparse.csr_array, dense: np.ndarray, out: np.ndarray | None = None
) -> np.ndarray:
    out = np.empty((matrix.shape[0], dense.shape[1]), dense.dtype) if out is None else out
    if (len(out), len(dense), out.shape[1]) != (*matrix.shape, dense.shape[1]):
        raise ValueError(f"cannot multiply {matrix.shape} by {dense.shape} to give {out.shape}")
    dense, values = np.ascontiguousarray(dense), matrix.data.astype(dense.dtype, copy=False)
    parts = _PARTS if matrix.nnz * dense.shape[1] > _WORTH_THREADS else 1
    even = matrix.indptr.searchsorted(np.arange(parts, dtype=np.int64) * matrix.nnz // parts)

    def multiply(band: tuple[int, int]) -> None:
        starts = matrix.indptr[band[0] : band[1] + 1]
        _products.multiply(starts, matrix.indices, values, dense, out[slice(*band)])

    threads.each(multiply, list(pairwise([*even, len(out)])))
    return out


def best_columns(matrix: sparse.csr_array, dense: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Where each row of `matrix @ (dense * scales)` is highest. The product is never held."""
    places, scores = (
        np.zeros(matrix.shape[0], np.intp),
        np.full(matrix.shape[0], -np.inf, dense.dtype),
    )
    room = np.empty(len(dense) * _COLUMNS_AT_ONCE, dense.dtype)

    def search(tile: np.ndarray, first: int, rows: slice) -> None:
        layout = (matrix.indptr[rows.start : rows.stop + 1], matrix.indices, matrix.data)
        _products.raise_best(*layout, tile, first, places[rows], scores[rows])

    for part in bands(dense.shape[1], _COLUMNS_AT_ONCE):
        tile = room[: dense[:, part].size].reshape(len(dense), -1)
        np.multiply(dense[:, part], scales[part], out=tile)
        threads.each(partial(search, tile, part.start), _shares(len(places)))
    return places


def times(tall: np.ndarray, small: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    small = np.ascontiguousarray(small, tall.dtype)
    out = np.empty((len(tall), small.shape[1]), tall.dtype) if out is None else out
    threads.each(lambda rows: np.matmul(tall[rows], small, out=out[rows]), _shares(len(tall)))
    return out


def gram(tall: np.ndarray) -> np.ndarray:
    products = threads.each(lambda rows: tall[rows].T @ tall[rows], _shares(len(tall)))
    return np.sum(products, axis=0, dtype=float)


def _shares(count: int) -> list[slice]:
    return bands(count, max(1024, -(-count // _PARTS)))

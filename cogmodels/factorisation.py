"""Truncated SVD and Tucker decomposition of sparse arrays, which are never made dense."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from cogmodels import checks, threads
from cogmodels.arrays import bands
from cogmodels.products import gram, sparse_times, times
from cogmodels.progress import progress

MAX_NUMBERS = 1_000_000_000  # in one factor
_SPARE = 10
_MOST_ROUNDS = 500
_SMALL = 500_000  # numbers in a factor, up to which float64 costs nothing
_ROWS_AT_ONCE = 4096


class SVD(NamedTuple):
    values: np.ndarray
    right: np.ndarray
    """Orthonormal columns, each with its largest entry positive."""


class Tucker(NamedTuple):
    """Slice k is close to `left @ cores[k] @ right.T`."""

    left: np.ndarray
    cores: np.ndarray
    right: np.ndarray


def truncated_svd(
    matrix: sparse.sparray, rank: int, *, seed: int = 0, tolerance: float = 1e-4
) -> SVD:
    """Subspace iteration with a moving shift (Feng, Yu, Xie and Tang 2024), until a round adds
    less than `tolerance` to the share of the variance that is kept.

    >>> truncated_svd(sparse.diags_array([1.0, -3.0, 2.0]), 2).values.round(6)
    array([3., 2.])
    """
    kind = _precision(matrix.shape, rank)
    checks.number("tolerance", tolerance, most=1)
    matrix = sparse.csr_array(matrix)
    scale = abs(matrix).max() or 1.0  # fourth powers must stay within float32's range
    wide = matrix.shape[1] > matrix.shape[0]
    forward = sparse.csr_array(matrix.T if wide else matrix, dtype=kind) / kind(scale)
    backward, (long, short) = forward.T.tocsr(), forward.shape
    width = min(rank + _SPARE + rank // 20, short)
    random = checks.generator(seed)
    middle, basis, image = (np.empty((size, width), kind) for size in (long, short, short))
    kept = shift = 0.0
    with threads.serial_blas(), progress("factorising", 0, "round") as bar:
        random.random(dtype=kind, out=basis)
        basis -= kind(0.5)
        for done in range(_MOST_ROUNDS):
            sparse_times(backward, sparse_times(forward, basis, middle), image)
            basis *= kind(shift)
            image -= basis
            # Rows that no leading direction reaches shrink every round, and denormals are slow.
            image += kind(1e-15) if kind is np.float32 else 0
            stretches = _orthonormalise(image, basis)
            before, kept = kept, float((stretches[:rank] + shift).sum()) * bool(done)
            if width == short or (done > 1 and kept - before <= tolerance * kept):
                break
            # They shift by a half, which would never clear the noise from weakly linked rows.
            shift = max(shift, (stretches[-1] + shift) / 4) * bool(done)
            bar.update()
        else:
            raise ValueError(f"the SVD did not settle in {_MOST_ROUNDS} rounds; raise tolerance")
        # The basis is orthonormal only to rounding times its last image's condition.
        overlaps = gram(basis)
        variances, axes = _leading(gram(sparse_times(forward, basis, middle)), rank, overlaps)
        right = times(middle if wide else basis, axes)
        if wide:
            _orthonormalise(right, middle[:, :rank])
            right[:] = middle[:, :rank]
    return SVD(np.sqrt(variances) * scale, _signed(right))


def tucker(
    slices: Sequence[sparse.sparray], rank: int, *, seed: int = 0, tolerance: float = 5e-3
) -> Tucker:
    """Alternating least squares over the rows and columns (De Lathauwer, De Moor and Vandewalle
    2000), until a sweep adds less than `tolerance` to the share of the variance that is kept.
    The slices are not mixed, so each keeps its meaning.
    """
    kind = _precision(slices[0].shape, rank)
    stacked = sparse.vstack(slices, format="csr")
    right: np.ndarray = truncated_svd(stacked, rank, seed=seed, tolerance=tolerance).right.astype(
        kind, copy=False
    )
    scale = abs(stacked).max() or 1.0
    rows = [sparse.csr_array(matrix / scale, dtype=kind) for matrix in slices]
    columns = [matrix.T.tocsr() for matrix in rows]
    left = np.empty((rows[0].shape[0], rank), kind)
    spare = np.empty((max(rows[0].shape), rank), kind)
    with threads.serial_blas(), progress("decomposing the tensor", 0, "sweep") as bar:
        for _ in range(_MOST_ROUNDS):
            halfway = _refit(left, rows, right, spare[: len(left)])
            kept = _refit(right, columns, left, spare[: len(right)])
            if 2 * (kept - halfway) <= tolerance * kept:
                cores = [left.T @ sparse_times(x, right, spare[: len(left)]) for x in rows]
                return Tucker(left, np.array(cores) * kind(scale), right)
            bar.update()
    raise ValueError(f"the tensor did not settle in {_MOST_ROUNDS} sweeps; raise tolerance")


def _refit(
    factor: np.ndarray, slices: Sequence[sparse.csr_array], other: np.ndarray, spare: np.ndarray
) -> float:
    """Set a factor to the leading left singular vectors of all slices times the other factor, side
    by side, and give the variance that this keeps.
    """
    rank, parts = other.shape[1], bands(len(factor), _ROWS_AT_ONCE)

    def products(share: int) -> Iterator[tuple[slice, np.ndarray]]:
        scratch = np.empty((parts[0].stop, len(slices), rank), other.dtype)
        for part in parts[share::4]:
            # Rows of the slices in turn, so that one product lays them side by side.
            band, size = (
                woven[part.start * len(slices) : part.stop * len(slices)],
                part.stop - part.start,
            )
            yield (
                part,
                sparse_times(band, other, scratch[:size].reshape(-1, rank)).reshape(size, -1),
            )

    order = np.arange(len(slices) * len(factor)).reshape(len(slices), -1).T.ravel()
    woven = sparse.vstack(slices, format="csr")[order]
    total = sum(
        threads.each(lambda n: sum((x.T @ x).astype(float) for _, x in products(n)), range(4))
    )
    variances, axes = _leading(np.asarray(total), rank)
    threads.each(lambda n: [times(x, axes, spare[part]) for part, x in products(n)], range(4))
    _orthonormalise(spare, factor)
    _signed(factor)
    return float(variances.sum())


def _precision(shape: tuple[int, int], rank: int) -> type:
    if checks.whole("rank", rank) > min(shape):
        raise ValueError(
            f"rank is {rank:,}, but a matrix of {shape[0]:,} by {shape[1]:,} allows at most "
            f"{min(shape):,}; lower rank"
        )
    if max(shape) * rank > MAX_NUMBERS:
        raise ValueError(f"rank {rank:,} needs factors of over {MAX_NUMBERS:,} numbers; lower it")
    return np.float64 if max(shape) * rank <= _SMALL else np.float32


def _leading(
    products: np.ndarray, rank: int, overlaps: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    variances, axes = linalg.eigh(products, overlaps)
    return variances[::-1][:rank].clip(min=0), axes[:, ::-1][:, :rank]


def _orthonormalise(columns: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Write a basis for the columns, and give their singular values."""
    products = gram(columns)
    lengths = np.sqrt(products.diagonal()).clip(min=1e-30)
    independence = np.linalg.eigvalsh(products / lengths / lengths[:, None])[0]
    if independence > (1e-5 if columns.dtype == np.float32 else 1e-6):  # Cholesky is safe, and fast
        triangle = linalg.cholesky(products)
        times(columns, linalg.solve_triangular(triangle, np.eye(len(products))), out)
    else:
        out[:], triangle = linalg.qr(columns, mode="economic")
    return linalg.svdvals(triangle)


def _signed(columns: np.ndarray) -> np.ndarray:
    columns *= np.where(columns.max(axis=0) * (1 + 1e-4) >= -columns.min(axis=0), 1, -1).astype(
        columns.dtype
    )
    return columns

"""Sparse times dense, into arrays that exist already. SciPy would allocate, and use no AVX.

Row r of the sparse matrix runs from `starts[r]`.
"""

import numba
import numpy as np

from cogmodels._jit import compile_cached

_compiled = compile_cached(nogil=True, fastmath={"contract", "reassoc"})


@numba.njit(inline="always")
def _sum_rows(
    start: int,
    end: int,
    columns: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    total: np.ndarray,
) -> None:
    total[:] = 0
    place = start
    while place + 4 <= end:  # four rows at once keep four fetches from memory in flight
        a, b = dense[columns[place]], dense[columns[place + 1]]
        c, d = dense[columns[place + 2]], dense[columns[place + 3]]
        p, q, r, s = values[place], values[place + 1], values[place + 2], values[place + 3]
        for n in range(len(total)):
            total[n] += (p * a[n] + q * b[n]) + (r * c[n] + s * d[n])
        place += 4
    for rest in range(place, end):
        a, p = dense[columns[rest]], values[rest]
        for n in range(len(total)):
            total[n] += p * a[n]


@_compiled
def multiply(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, dense: np.ndarray, out: np.ndarray
) -> None:
    total = np.empty(dense.shape[1], dense.dtype)
    for row in range(len(starts) - 1):
        _sum_rows(starts[row], starts[row + 1], columns, values, dense, total)
        target = out[row]
        for n in range(len(total)):
            target[n] = total[n]


@_compiled
def raise_best(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    first: int,
    places: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Record where a row of the product beats its score. `dense` starts at column `first`."""
    total = np.empty(dense.shape[1], dense.dtype)
    for row in range(len(starts) - 1):
        _sum_rows(starts[row], starts[row + 1], columns, values, dense, total)
        score, beaten = scores[row], 0
        for n in range(len(total)):
            beaten += total[n] > score
        if beaten:
            for n in range(len(total)):
                if total[n] > score:
                    score, places[row] = total[n], first + n
            scores[row] = score

"""Small array helpers with users in several packages."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy import sparse


def unit(vectors: np.ndarray) -> np.ndarray:
    """The last axis scaled to length 1, in float64. A zero vector stays zero."""
    found = np.array(vectors, float)
    squares = np.einsum("...i,...i", found, found)[..., None]
    if (odd := ~((squares > 1e-200) & (squares < 1e200))).any():  # they may have left the range
        peaks = np.abs(found).max(axis=-1, keepdims=True)
        found /= np.where(odd & (peaks > 0), peaks, 1)
        squares = np.einsum("...i,...i", found, found)[..., None]
    found /= np.sqrt(np.where(squares, squares, 1))
    return found


def one_hot(numbers: np.ndarray, size: int) -> "sparse.csr_array":
    """One row for each number, with a 1 in that column."""
    from scipy import sparse  # slow to import, and loading word vectors needs only `unit`

    count = len(numbers)
    return sparse.csr_array((np.ones(count), numbers, np.arange(count + 1)), shape=(count, size))


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest scores, best first, ties in order."""
    if not 0 < count < len(scores):
        return np.argsort(-scores, kind="stable")[:count]
    places = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def bands(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def read_only(*arrays: np.ndarray) -> None:
    """Freeze the arrays of an immutable object."""
    for array in arrays:
        array.flags.writeable = False

"""From a thesaurus or counts to the matrices that are factorised."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from concepts.relations.thesaurus import Thesaurus, spelt

WEIGHTINGS = ("idf", "log-entropy", "none")
_UNREACHED = 1e-6


def polar(thesaurus: Thesaurus, hierarchy: float) -> sparse.csr_array:
    """Synonyms less antonyms, and a share of the hypernyms and hyponyms if there are any."""
    slices = thesaurus.slices
    matrix = slices[spelt("synonym", slices)] - slices[spelt("antonym", slices)]
    for name in ("hypernym", "hyponym"):
        if hierarchy and name in slices:
            matrix = matrix + hierarchy * slices[name]
    return matrix


def weighted(slices: Sequence[sparse.csr_array], weighting: str) -> list[sparse.csr_array]:
    """Each word's column is scaled by one weight, which is lower the more entries it is in."""
    entries, words = slices[0].shape
    total = sum(map(abs, slices[1:]), abs(slices[0]))
    if weighting == "idf":
        weights = np.log1p(entries / np.bincount(total.indices, total.data > 0, words).clip(min=1))
    elif weighting == "log-entropy":
        shares = total.data / total.sum(axis=0, dtype=float)[total.indices].clip(min=1e-30)
        entropy = -np.bincount(total.indices, shares * np.log(shares.clip(min=1e-30)), words)
        weights = 1 - entropy / np.log(entries + 1)
    else:
        return list(slices)

    def scaled(matrix: sparse.csr_array) -> sparse.csr_array:
        values = matrix.data
        values = values if weighting == "idf" else np.sign(values) * np.log1p(abs(values))
        layout = (
            values * weights.astype(values.dtype)[matrix.indices],
            matrix.indices,
            matrix.indptr,
        )
        return sparse.csr_array(layout, shape=matrix.shape)

    return list(map(scaled, slices))


def column_lengths(matrix: sparse.csr_array) -> np.ndarray:
    return np.sqrt(np.bincount(matrix.indices, matrix.data.astype(float) ** 2, matrix.shape[1]))


def clear_unreached(vectors: np.ndarray, own_lengths: np.ndarray | float) -> None:
    """A word that the leading factors do not reach holds only rounding, whose cosines are noise."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors[(lengths <= _UNREACHED * own_lengths) | np.equal(own_lengths, 0)] = 0

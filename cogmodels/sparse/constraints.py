"""From free weights to ones that sum to 1, or are whole."""

import numpy as np
from scipy import linalg, optimize

from cogmodels.sparse.atoms import Atoms
from cogmodels.sparse.fits import ROUNDING

Terms = tuple[np.ndarray, np.ndarray]


def miss(atoms: Atoms, signal: np.ndarray, numbers: np.ndarray, weights: np.ndarray) -> float:
    """The residual's length as a share of the signal's, unless that is 0."""
    return linalg.norm(signal - weights @ atoms.raw(numbers)) / (linalg.norm(signal) or 1)


def integer(numbers: np.ndarray, weights: np.ndarray) -> Terms:
    whole = np.rint(weights)
    return numbers[whole > 0], whole[whole > 0]


def convex(
    atoms: Atoms, signal: np.ndarray, numbers: np.ndarray, free_miss: float, most: int
) -> Terms:
    """The nearest point of these atoms' simplex. Until that is as near as free weights came, the
    atom that points most towards the signal joins them (Frank and Wolfe 1956).
    """
    vectors, point = atoms.dictionary.vectors, np.zeros_like(signal)
    weights, left = np.empty(0), np.inf
    for step in range(4 * most):
        trial = numbers
        if step or not len(numbers):
            gains = vectors @ (signal - point).astype(vectors.dtype)
            if not step:  # with no point to move from, start at the nearest atom
                gains -= np.einsum("ij,ij->i", vectors, vectors) / 2
            trial = np.union1d(numbers, np.where(atoms.allowed, gains, -np.inf).argmax())
        shares = _barycentric(atoms.raw(trial) - signal)
        closer = miss(atoms, signal, trial, shares)
        if np.count_nonzero(shares) > most or closer > left - ROUNDING:
            break
        numbers, weights, left = trial[shares > 0], shares[shares > 0], closer
        point = weights @ atoms.raw(numbers)
        if left <= free_miss + ROUNDING / 2:
            break
    return numbers, weights


def _barycentric(offsets: np.ndarray) -> np.ndarray:
    """The shares whose mean of the offsets is shortest. A soft constraint on their sum only
    rescales them, so it finds them exactly.
    """
    system = np.vstack([offsets.T / (np.abs(offsets).max() or 1), np.ones(len(offsets))])
    shares = optimize.nnls(system, np.eye(len(system))[-1], maxiter=30 * len(offsets))[0]
    shares[shares < 1e-12] = 0
    return shares / shares.sum()

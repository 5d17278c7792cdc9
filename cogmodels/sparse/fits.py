"""Least squares on a few chosen atoms."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

ROUNDING = 3e-6
"""A residual this small, relative to the signal, is rounding. Sums made in float32 leave less."""
FLOAT64_ROUNDING = 1e-13
"""The same limit for a sum made in float64."""
NEARLY_EXACT = 1000 * ROUNDING
"""`ROUNDING` for a whitened fit: whitening can magnify rounding a thousand times."""


class Fit(NamedTuple):
    numbers: np.ndarray
    weights: np.ndarray
    residual: np.ndarray
    parts: np.ndarray
    """For each atom, the length of the part of the signal that it alone explains."""

    @property
    def miss(self) -> float:
        return float(np.linalg.norm(self.residual))


def absent(numbers: np.ndarray, among: np.ndarray) -> np.ndarray:
    return (numbers != among[:, None]).all(axis=0)  # at these sizes, faster than `isin`


def positive_fit(
    numbers: np.ndarray, rows: np.ndarray, signal: np.ndarray, rounding: float = ROUNDING
) -> Fit:
    """Fit a signal of unit length, dropping atoms until each has a weight above `rounding`."""
    rows = np.asarray(rows, float)
    products = rows @ rows.T
    kept = np.arange(len(rows))
    while len(kept):
        factor, dependent = lapack.dpotrf(products[kept][:, kept], lower=True)
        if dependent:
            kept = np.delete(kept, dependent - 1)
            continue
        root, used = lapack.dtrtri(factor, lower=True)[0], rows[kept]
        weights = root @ (used @ signal) @ root
        weights += root @ (used @ (signal - weights @ used)) @ root  # regains the digits lost
        parts = weights / np.linalg.norm(root, axis=0)
        if parts.min() > rounding / 3:
            return Fit(numbers[kept], weights, signal - weights @ used, parts)
        # Atoms whose weights are mere rounding can go together; any other's going moves the rest.
        idle = np.abs(weights) * np.sqrt(products[kept, kept]) <= rounding / 3
        kept = kept[~idle] if idle.any() else np.delete(kept, parts.argmin())
    return Fit(numbers[:0], np.empty(0), signal, np.empty(0))

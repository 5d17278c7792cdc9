"""Lesions and noise. Biases are left alone."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import jax
import numpy as np

from cogmodels import checks
from cogmodels.networks import readouts
from cogmodels.networks.layers import Weights


def lesioned(
    weights: Weights, units: float | Iterable[int], connections: float, random: np.random.Generator
) -> Weights:
    size = weights.layer.units
    checks.number("connections", connections, zero=True, most=1)
    alive = np.ones((size, 1), np.float32)
    if isinstance(units, Iterable):
        alive[[checks.whole("a unit's number", unit, 0, size - 1) for unit in units]] = 0
    else:
        share = checks.number("units (a share, or a list of numbers)", units, zero=True, most=1)
        alive[random.permutation(size)[: round(share * size)]] = 0

    def cut(matrix: np.ndarray) -> np.ndarray:
        present, matrix = np.flatnonzero(matrix), matrix.copy()
        matrix.flat[random.permutation(present)[: round(connections * len(present))]] = 0
        return matrix

    weights = _each_matrix(weights, cut)
    # A removed unit is one that nothing hears.
    return Weights(
        replace(weights.layer, recurrent=weights.layer.recurrent * alive),
        readouts.with_first_layer(weights.readout, lambda x: replace(x, weights=x.weights * alive)),
    )


def noisy(weights: Weights, noise: float, random: np.random.Generator) -> Weights:
    checks.number("noise", noise, zero=True)

    def jitter(matrix: np.ndarray) -> np.ndarray:
        present = matrix != 0  # a sparse reservoir gains no connections
        typical = np.sqrt(np.square(matrix).sum() / max(present.sum(), 1))
        return (matrix + present * random.normal(0, noise * typical, matrix.shape)).astype(
            matrix.dtype
        )

    return _each_matrix(weights, jitter)


def _each_matrix(weights: Weights, change: Callable[[np.ndarray], np.ndarray]) -> Weights:
    return jax.tree.map(lambda array: change(array) if array.ndim == 2 else array, weights)

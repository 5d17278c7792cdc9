"""The linear algebra of fitting a readout to fixed states."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse

from cogmodels import threads
from cogmodels.arrays import bands, one_hot
from cogmodels.networks.layers import Dense, Readout

_BLOCK, _SMALL_BLOCK = 2048, 256


def moments(states: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's mean and standard deviation over `states[rows]`, which is never built."""
    shares = np.bincount(rows, minlength=len(states)) / len(rows)
    mean, square = np.zeros((2, states.shape[1]))
    for part in bands(len(states), _SMALL_BLOCK):
        block, share = states[part].astype(float), shares[part]
        mean += share @ block
        square += share @ np.square(block, out=block)
    return mean, _deviation(square - mean**2)


def _deviation(variance: np.ndarray) -> np.ndarray:
    # A unit that barely varies holds only rounding error, which must not be magnified.
    return np.sqrt(np.where(variance > 1e-10, variance, 1))


def dense(weights: np.ndarray, bias: np.ndarray) -> Dense:
    return Dense(weights.astype(np.float32), bias.astype(np.float32))  # type: ignore[arg-type]


def on_raw_inputs(layer: Dense, mean: np.ndarray, scale: np.ndarray) -> Dense:
    """The layer that does to `x` what this one does to `(x - mean) / scale`."""
    weights = np.asarray(layer.weights) / scale[:, None]
    return dense(weights, np.asarray(layer.bias) - mean @ weights)


def with_outputs_scaled(layer: Dense, centre: np.ndarray, spread: float) -> Dense:
    """The layer that gives `y * spread + centre` where this one gives `y`."""
    return dense(np.asarray(layer.weights) * spread, np.asarray(layer.bias) * spread + centre)


def with_first_layer(readout: Readout, change: Callable[[Dense], Dense]) -> Readout:
    if readout.hidden is None:
        return replace(readout, last=change(readout.last))
    return replace(readout, hidden=change(readout.hidden))


Part = tuple[np.ndarray, np.ndarray, np.ndarray | sparse.csr_array]
"""Distinct states, each item's row among them, and each item's target."""


def _block_products(
    states: np.ndarray, shift: np.ndarray, roots: np.ndarray, sums: Any, some: slice
) -> tuple[np.ndarray, np.ndarray]:
    block = np.ones((len(roots[some]), len(shift) + 1), shift.dtype)  # the last column counts
    np.subtract(states[some], shift, out=block[:, :-1])
    block *= roots[some, None]
    return block.T @ block, (sums[some].T @ block).T


@threads.serial_blas()
def ridge(parts: Iterable[Part], penalty: float) -> Dense:
    """Minimise `mean |target - x W - b|² + penalty |W|²`, `x` being the standardised states."""
    # A block's products in float32 are good to 1e-6, which only a tiny penalty would notice.
    kind = np.float32 if penalty >= 1e-3 else np.float64
    shift: Any = None
    products: Any = 0.0
    cross: Any = 0.0
    target_sum: Any = 0.0
    for states, rows, targets in parts:
        if shift is None:  # near the mean, so that subtracting the rest of it loses no digits
            shift = states[rows[:: len(rows) // 500 + 1]].mean(axis=0).astype(kind)
        items_of_state = one_hot(rows, len(states)).T.tocsr()
        roots = np.sqrt(items_of_state.sum(axis=1))
        sums = (sparse.diags_array(1 / roots) @ items_of_state @ targets).astype(kind)
        target_sum = target_sum + targets.sum(axis=0, dtype=float)
        work = partial(_block_products, states, shift, roots.astype(kind), sums)
        blocks = bands(len(states), _BLOCK)
        for together in bands(len(blocks), threads.available()):
            for square, mixed in threads.each(work, blocks[together]):
                products, cross = (
                    np.add(products, square, dtype=float),
                    np.add(cross, mixed, dtype=float),
                )
    count = products[-1, -1]
    mean, mean_target = products[-1, :-1] / count, target_sum / count
    covariance = products[:-1, :-1] / count - np.outer(mean, mean)
    covariance[np.diag_indices(len(mean))] += penalty * _deviation(covariance.diagonal()) ** 2
    try:
        factor = linalg.cho_factor(covariance.T, overwrite_a=True, check_finite=False)
    except linalg.LinAlgError:
        raise ValueError(f"ridge={penalty:g} is too small for these states; raise it") from None
    weights = linalg.cho_solve(factor, cross[:-1] / count - np.outer(mean, mean_target))
    return dense(weights, mean_target - (mean + shift) @ weights)

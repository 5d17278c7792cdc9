"""A compiled round of stepwise regression for many words, without the interpreter's lock."""

import numpy as np

from cogmodels._jit import compile_cached
from cogmodels._scan import decode
from cogmodels.sparse._stepwise import stepwise


@compile_cached(nogil=True, fastmath=True)
def refit_words(
    codes: np.ndarray,
    steps: np.ndarray,
    fit_indices: np.ndarray,
    candidates: np.ndarray,
    threshold: float,
    signed: bool,
    regressors: np.ndarray,
    weights: np.ndarray,
    residuals: np.ndarray,
) -> None:
    """Update the rows `fit_indices` of `regressors`, `weights` and `residuals` in place.

    `candidates` has a row for each of `fit_indices`, with no duplicates and none of that fit's
    regressors. It and `regressors` are padded with -1.
    """
    max_size = regressors.shape[1]
    dimensions = residuals.shape[1]
    pool = np.empty(max_size + candidates.shape[1], np.intp)
    rows = np.empty((len(pool), dimensions), np.float32)
    for position, fit in enumerate(fit_indices):
        size = 0
        while size < max_size and regressors[fit, size] >= 0:
            pool[size] = regressors[fit, size]
            size += 1
        initial_weights = weights[fit, :size]
        for candidate in candidates[position]:
            if candidate >= 0:
                pool[size] = candidate
                size += 1
        decode(codes, steps, pool[:size], rows)
        residual = residuals[fit]
        chosen, new_weights, _ = stepwise(
            rows[:size], residual, initial_weights, threshold, max_size, signed
        )
        for slot in range(len(initial_weights)):
            for column in range(dimensions):
                residual[column] += initial_weights[slot] * rows[slot, column]
        for slot in range(max_size):
            regressors[fit, slot] = pool[chosen[slot]] if slot < len(chosen) else -1
            weights[fit, slot] = new_weights[slot] if slot < len(chosen) else 0
        for slot in range(len(chosen)):
            for column in range(dimensions):
                residual[column] -= new_weights[slot] * rows[chosen[slot], column]

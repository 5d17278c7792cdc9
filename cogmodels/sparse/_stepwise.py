"""Stepwise regression, compiled: each step depends on the last, and their number on the data."""

import numpy as np

from cogmodels._jit import compile_cached

_LEAST_NEW = 1e-6  # an atom with less of its squared length outside the chosen ones adds nothing


@compile_cached(nogil=True, fastmath=True)
def stepwise(
    atoms: np.ndarray,
    residual: np.ndarray,
    held: np.ndarray,
    threshold: float,
    most: int,
    signed: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add the atom that most lowers the residual; drop any that no longer earns its place.

    The first atoms are already chosen, with the least-squares weights `held`. An atom earns its
    place with an F statistic above `threshold` and, unless `signed`, a positive weight. Returns
    the chosen atoms' positions, their weights, and each atom's squared distance from their span.
    """
    size, dimensions = atoms.shape
    chosen, weights = np.empty(most, np.intp), np.zeros(most)
    inverse = np.zeros((most, most))  # of the chosen atoms' inner products
    overlaps = np.empty((most, size), np.float32)  # of the chosen atoms with all
    slopes, outside, change = np.empty(size), np.empty(size), np.empty(size)
    column = np.empty(most)
    for j in range(size):
        slopes[j], outside[j] = _dot(atoms[j], residual), _dot(atoms[j], atoms[j])
    left = np.float64(_dot(residual, residual))
    floor, count = left * 1e-6, 0

    for step in range(len(held) + 6 * most):
        bar = threshold * max(left, floor) / max(dimensions - count, 1)
        pick, leaving = step, -1
        if step >= len(held):
            least = 0.9 * bar  # a margin, so that nothing goes in and out for ever
            for i in range(count):
                loss = weights[i] * (weights[i] if signed else abs(weights[i])) / inverse[i, i]
                if loss < least:
                    leaving, least = i, loss
            pick = -1
            for j in range(size if leaving < 0 and count < most else 0):
                gain = slopes[j] * (slopes[j] if signed else abs(slopes[j]))
                if gain > bar * outside[j] and outside[j] > _LEAST_NEW:
                    pick, bar = j, slopes[j] ** 2 / outside[j]
            if pick < 0 and leaving < 0:
                break

        # `change` is each atom's inner product with the direction that enters or leaves the span.
        if leaving >= 0:
            for i in range(count):
                column[i] = inverse[leaving, i]
            change[:] = 0
            scale, amount = -1 / column[leaving], weights[leaving] / column[leaving]
        else:
            for j in range(size):
                change[j] = overlaps[count, j] = _dot(atoms[j], atoms[pick])
            for i in range(count):
                column[i] = 0
                for k in range(count):
                    column[i] += inverse[i, k] * overlaps[k, pick]
            scale = 1 / max(outside[pick], _LEAST_NEW)
            amount = slopes[pick] * scale
        for i in range(count):
            weights[i] -= amount * column[i]
            for j in range(size):
                change[j] -= column[i] * overlaps[i, j]
            for k in range(count):
                inverse[i, k] += scale * column[i] * column[k]
        for j in range(size):
            slopes[j] -= amount * change[j]
            outside[j] -= scale * change[j] ** 2
        left -= amount**2 / scale

        if leaving >= 0:
            count -= 1
            chosen[leaving], weights[leaving] = chosen[count], weights[count]
            for j in range(size):
                overlaps[leaving, j] = overlaps[count, j]
            for i in range(count + 1):
                inverse[leaving, i] = inverse[count, i]
            for i in range(count + 1):
                inverse[i, leaving] = inverse[i, count]
        else:
            for i in range(count):
                inverse[count, i] = inverse[i, count] = -scale * column[i]
            inverse[count, count], chosen[count] = scale, pick
            weights[count] = amount + (held[step] if step < len(held) else 0)
            count += 1
    return chosen[:count], weights[:count], outside


@compile_cached(nogil=True, fastmath=True, inline="always")
def _dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(first)):
        total += first[i] * second[i]
    return total

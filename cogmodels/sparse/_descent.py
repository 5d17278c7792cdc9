"""Coordinate descent on a growing working set, for many signals and one small dictionary."""

import numpy as np

from cogmodels._jit import compile_cached

_GROWTH = 24
_ROUNDS, _SWEEPS = 1000, 2000


@compile_cached(nogil=True, fastmath=True)
def descend(
    products: np.ndarray,
    slopes: np.ndarray,
    penalty: float,
    most: int,
    signed: bool,
    tolerance: float,
    chosen: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill the first `counts[n]` of each signal's atoms and weights, or give it a count of -1.

    `products` are those of the unit atoms with each other, and `slopes` with the signals. If `most`
    is not 0, atoms are added one at a time until so many are in use.
    """
    atoms, room = len(products), chosen.shape[1]
    small, slope = np.empty((room, room), np.float32), np.empty(room, np.float32)
    excess, threshold = np.empty(atoms, np.float32), np.float32(penalty)
    ordered = excess.view(np.int32)  # positive floats order as their bits, whose maximum vectorises
    for signal in range(len(slopes)):
        own, weight, size = chosen[signal], weights[signal], 0
        counts[signal] = -1
        for _ in range(_ROUNDS):
            first = slopes[signal]
            for atom in range(atoms):
                excess[atom] = first[atom]
            for place in range(size):
                row, scale = products[own[place]], weight[place]
                for atom in range(atoms):
                    excess[atom] -= scale * row[atom]
            for atom in range(atoms):
                excess[atom] = (abs(excess[atom]) if signed else excess[atom]) - threshold
            for place in range(size):
                excess[own[place]] = 0
            top = np.int32(0)
            for atom in range(atoms):
                top = max(top, ordered[atom])
            worst = np.int32(top).view(np.float32)
            if worst <= tolerance or 0 < most <= size:
                counts[signal] = size
                break
            if size == room:
                break
            size = _grow(
                excess, worst, own, weight, size, min(room, size + (1 if most else _GROWTH))
            )
            for place in range(size):
                row, total = products[own[place]], first[own[place]]
                for other in range(size):
                    small[place, other] = row[own[other]]
                for other in range(size):
                    total -= small[place, other] * weight[other]
                slope[place] = total
            if not _sweep(small, slope, weight, size, threshold, signed, tolerance / 4):
                break
            kept = 0
            for place in range(size):
                own[kept], weight[kept] = own[place], weight[place]
                kept += weight[place] != 0
            size = kept


@compile_cached(fastmath=True)
def _grow(
    excess: np.ndarray,
    worst: np.float32,
    own: np.ndarray,
    weight: np.ndarray,
    size: int,
    limit: int,
) -> int:
    """Add the atoms of greatest excess: as many as halving the bar lets in, up to the limit."""
    bar = worst
    for share in (0.75, 0.5, 0.25, 0.0) if limit > size + 1 else (1.0, 1.0, 1.0, 1.0):
        lower, passing = max(np.float32(share * worst), np.float32(1e-30)), 0
        for atom in range(len(excess)):
            passing += excess[atom] >= lower
        if size + passing > limit:
            break
        bar = lower
    for atom in range(len(excess)):
        if excess[atom] >= bar and size < limit:
            own[size], weight[size] = atom, 0
            size += 1
    return size


@compile_cached(fastmath=True)
def _sweep(
    products: np.ndarray,
    slope: np.ndarray,
    weight: np.ndarray,
    size: int,
    penalty: np.float32,
    signed: bool,
    tolerance: float,
) -> bool:
    zero = np.float32(0)
    for _ in range(_SWEEPS):
        moved = zero
        for place in range(size):
            free = weight[place] + slope[place]
            new = max(free - penalty, zero) + (min(free + penalty, zero) if signed else zero)
            step, weight[place] = new - weight[place], new
            if step != 0:
                moved, row = max(moved, abs(step)), products[place]
                for other in range(size):
                    slope[other] -= step * row[other]
        if moved <= tolerance:
            return True
    return False


@compile_cached(nogil=True, fastmath=True)
def update_block(atoms: np.ndarray, residuals: np.ndarray, uses: np.ndarray) -> None:
    """Move each atom in turn to its best place on the unit sphere, and correct later residuals."""
    step = np.empty(atoms.shape[1], np.float32)
    for number in range(len(atoms)):
        atom, length = atoms[number], np.float32(0)
        for n in range(len(step)):
            step[n] = residuals[number, n] + uses[number, number] * atom[n]
            length += step[n] ** 2
        if length < 1e-20:
            continue
        scale = np.float32(1) / np.sqrt(length)
        for n in range(len(step)):
            step[n] = step[n] * scale - atom[n]
            atom[n] += step[n]
        for later in range(number + 1, len(atoms)):
            shared, residual = uses[later, number], residuals[later]
            for n in range(len(step)):
                residual[n] -= shared * step[n]

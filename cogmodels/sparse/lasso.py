"""The sparse solver: a non-negative lasso by working sets.

The cost at scale is passes over the dictionary, so there are few, and a batch shares each. A pass
finds the atoms that break the optimality conditions; the problem on those few is solved exactly.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, sparse
from scipy.linalg import lapack

from cogmodels import checks, frames
from cogmodels.progress import progress

_CORRELATIONS_AT_ONCE = 8_000_000
_EXCHANGES = 8
_MIN_GROWTH = 24
_MAX_GROWTH = 96
_ATOMS_PER_ADDITION = 50
_MAX_INITIAL_SIZE = 320
_MIN_PIVOTING_SIZE = 48  # with fewer atoms, Lawson and Hanson's method is faster


class Solution(NamedTuple):
    weights: sparse.csr_array
    """One row a signal, one column an atom."""
    violation: np.ndarray
    """How far each signal's optimality conditions are from holding, relative to its length."""


class Implicit(NamedTuple):
    """A dictionary that need not be stored."""

    size: int
    rows: Callable[[np.ndarray], np.ndarray]
    correlations: Callable[[np.ndarray], np.ndarray]
    """For each of several vectors, its product with every atom."""


def nonnegative_lasso(
    atoms: ArrayLike,
    signals: ArrayLike,
    penalty: float,
    *,
    relative: bool = False,
    ridge: float = 0.0,
    tolerance: float = 1e-8,
    passes: int = 200,
) -> Solution:
    """Minimise `|signal - w @ atoms|² / 2 + penalty sum(w) + ridge |w|² / 2` over `w >= 0`.

    A `relative` penalty is a share of the least one that would make all of a signal's weights 0.
    A little `ridge` makes the answer unique where the atoms are linearly dependent.

    >>> nonnegative_lasso([[1, 0], [0, 1], [-1, 0]], [[2, 0.05]], 0.1).weights.toarray().round(6)
    array([[1.9, 0. , 0. ]])
    """
    atoms, atom_labels = frames.split_table("atoms", atoms)
    signals, signal_labels = frames.split_table("signals", signals)
    atoms = checks.matrix("atoms", atoms)
    signals = checks.matrix("signals", signals, columns=atoms.shape[1])
    if signal_labels:
        signals = signals[:, frames.match_labels("signals", signal_labels, atom_labels)]
    checks.number("penalty", penalty, zero=True)
    checks.number("ridge", ridge, zero=True)
    # At unit scale one tolerance serves all problems.
    atom_scale = np.linalg.norm(atoms, axis=1).max() or 1.0
    lengths = np.linalg.norm(signals, axis=1)
    lengths[lengths == 0] = 1
    scaled = atoms / atom_scale
    weights, violation = by_working_sets(
        Implicit(len(scaled), scaled.__getitem__, lambda residuals: residuals @ scaled.T),
        signals / lengths[:, None],
        np.full(len(signals), penalty) / (1 if relative else atom_scale * lengths),
        relative=relative,
        ridge=ridge / atom_scale**2,
        tolerance=tolerance,
        passes=checks.whole("passes", passes),
    )
    weights.data *= np.repeat(lengths / atom_scale, np.diff(weights.indptr))
    return Solution(weights, violation)


def by_working_sets(
    atoms: Implicit,
    signals: np.ndarray,
    penalties: np.ndarray,
    *,
    relative: bool,
    ridge: float,
    tolerance: float,
    passes: int = 200,
) -> Solution:
    """`nonnegative_lasso` for atoms and signals of about unit length, with a penalty for each."""
    penalties = penalties.copy()
    supports = [np.empty(0, np.intp)] * len(signals)
    weights = [np.empty(0)] * len(signals)
    violation, residuals = np.zeros(len(signals)), signals.copy()
    at_once = max(1, _CORRELATIONS_AT_ONCE // atoms.size)
    with progress("decomposing", len(signals), "vector") as bar:
        for start in range(0, len(signals), at_once):
            unsolved = np.arange(start, min(start + at_once, len(signals)))
            for done in range(passes):
                slopes = atoms.correlations(residuals[unsolved])
                if relative and not done:
                    penalties[unsolved] *= slopes.max(axis=1).clip(min=0)
                slopes -= penalties[unsolved, None]
                for row, slope in zip(unsolved, slopes, strict=True):
                    support = supports[row]
                    slope[support] = np.abs(slope[support] - ridge * weights[row])
                    violation[row] = max(slope.max(), 0)
                    if violation[row] > tolerance:
                        working = _grow_working_set(support, slope, tolerance)
                        chosen = atoms.rows(working)
                        found = solve_small(chosen, signals[row], penalties[row], ridge)
                        supports[row], weights[row] = (working[found > 0], found[found > 0])
                        residuals[row] = signals[row] - found @ chosen
                bar.update(int((violation[unsolved] <= tolerance).sum()))
                if not len(unsolved := unsolved[violation[unsolved] > tolerance]):
                    break
            else:
                raise ValueError(
                    f"the sparse solver did not converge on signals[{unsolved[0]}] in {passes} "
                    f"passes (violation {violation[unsolved[0]]:.2g}); raise passes or penalty"
                )
    starts = np.cumsum([0, *map(len, supports)])
    layout = (np.concatenate(weights), np.concatenate(supports), starts)
    return Solution(sparse.csr_array(layout, shape=(len(signals), atoms.size)), violation)


def _grow_working_set(support: np.ndarray, slope: np.ndarray, tolerance: float) -> np.ndarray:
    """Return the sorted indices of `support` and of the atoms with the largest `slope`."""
    mask = slope > tolerance
    violators = np.flatnonzero(mask)
    # A penalty that excludes most atoms from the start leaves little more than the final support.
    if not len(support) and len(violators) <= min(_MAX_INITIAL_SIZE, len(slope) // 4):
        return violators
    # The cost of a pass grows with the atom count, and justifies a larger subproblem.
    growth = max(len(support), _MIN_GROWTH, min(len(slope) // _ATOMS_PER_ADDITION, _MAX_GROWTH))
    if len(violators) > growth:
        mask[violators[np.argpartition(slope[violators], -growth)[:-growth]]] = False
    mask[support] = True
    return np.flatnonzero(mask)


def solve_small(atoms: np.ndarray, signal: np.ndarray, penalty: float, ridge: float) -> np.ndarray:
    """The exact solution on a few atoms."""
    products = (atoms @ atoms.T).astype(float, copy=False)
    products.flat[:: len(atoms) + 1] += ridge
    gains = atoms @ signal - penalty
    use_pivoting = ridge > 0 and len(atoms) >= _MIN_PIVOTING_SIZE
    weights = _by_exchanges(products, gains) if use_pivoting else None
    return _by_least_distance(products, gains) if weights is None else weights


def _by_exchanges(products: np.ndarray, gains: np.ndarray) -> np.ndarray | None:
    """Block pivoting (Júdice and Pires 1994): a few solves where it settles, and None where not."""
    used = np.ones(len(gains), bool)
    errors: list[int] = []
    while len(errors) < _EXCHANGES or min(errors[-2:]) < min(errors[:-2]):
        weights = np.zeros(len(gains))
        indices = np.flatnonzero(used)
        # The transpose of the symmetric copy is in Fortran order, so LAPACK factorises it in place.
        system = products.take(indices, axis=0).take(indices, axis=1).T
        _, weights[indices], failed = lapack.dposv(
            system, gains[indices], lower=True, overwrite_a=True
        )
        wrong = np.where(used, weights < 0, gains - products @ weights > 1e-12)
        if failed or not wrong.any():
            return None if failed else weights
        errors.append(int(wrong.sum()))
        if not (used := used ^ wrong).any():
            break
    return None


def _by_least_distance(products: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """The lasso's dual is a least-distance problem, which is one non-negative least squares
    (Lawson and Hanson 1974, chapter 23), even when the atoms are linearly dependent.
    """
    # A small triangle with the atoms' inner products stands in for them.
    triangle, pivots, rank, _ = lapack.dpstrf(products)
    order = pivots - 1
    goal = np.zeros(rank + 1)
    goal[-1] = 1
    system = np.vstack([np.triu(triangle[:rank]), gains[order]])
    multipliers = np.empty(len(gains))
    multipliers[order], _ = optimize.nnls(system, goal, maxiter=30 * len(gains))
    return multipliers / (1 - gains @ multipliers)

"""Sparse codes for many signals over one small dictionary, and learning that dictionary."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from cogmodels import threads
from cogmodels.arrays import bands, unit
from cogmodels.products import sparse_times
from cogmodels.progress import progress, quiet
from cogmodels.sparse import _descent
from cogmodels.sparse.lasso import nonnegative_lasso

_TOLERANCE = 2e-4
_SIGNALS_AT_ONCE, _ATOMS_AT_ONCE = 256, 32
_MEMORY = 4  # the exponent by which old batches are forgotten; higher is sooner


class Sparsity(NamedTuple):
    penalty: float
    nonzeros: int
    """If it is not 0, the penalty is."""
    signed: bool


def encode(
    atoms: np.ndarray, products: np.ndarray, signals: np.ndarray, sparsity: Sparsity
) -> sparse.csr_array:
    """Minimise `|x - w @ atoms|² / 2 + penalty |w|₁` for each signal x, taken at unit length; or
    pursue `nonzeros` atoms. The atoms are float32 of unit length, with `products` among them.
    """
    penalty, nonzeros, signed = sparsity
    room = min(len(atoms), nonzeros or atoms.shape[1] + 64)

    def encode_some(part: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        units = unit(signals[part]).astype(np.float32)
        chosen, weights = (np.empty((len(units), room), kind) for kind in (np.int32, np.float32))
        counts = np.empty(len(units), np.int32)
        _descent.descend(
            products,
            units @ atoms.T,
            penalty,
            nonzeros,
            signed,
            _TOLERANCE,
            chosen,
            weights,
            counts,
        )
        for row in np.flatnonzero(counts < 0):
            if nonzeros:
                raise ValueError(f"{nonzeros} atoms did not settle for a vector; lower nonzeros")
            found = _exactly(atoms, units[row], penalty, signed)
            counts[row] = len(used := np.flatnonzero(found))
            chosen[row, : len(used)], weights[row, : len(used)] = used, found[used]
        bar.update(len(units))
        kept = np.arange(room) < counts[:, None]
        return weights[kept], chosen[kept], counts

    with threads.serial_blas(), progress("encoding", len(signals), "vector") as bar:
        parts = threads.each(encode_some, bands(len(signals), _SIGNALS_AT_ONCE) or [slice(0)])
    values, columns, counts = map(np.concatenate, zip(*parts, strict=True))
    starts = np.r_[0, counts.cumsum()].astype(np.int32 if len(values) < 2**31 else np.int64)
    return sparse.csr_array((values, columns, starts), shape=(len(signals), len(atoms)))


def _exactly(atoms: np.ndarray, signal: np.ndarray, penalty: float, signed: bool) -> np.ndarray:
    """Descent crawls among atoms that are nearly dependent. The solver for sums does not."""
    both = np.vstack([atoms, -atoms]) if signed else atoms
    (weights,) = nonnegative_lasso(both, signal[None], penalty).weights.toarray()
    return weights[: len(atoms)] - weights[len(atoms) :] if signed else weights


def learn(
    signals: np.ndarray,
    count: int,
    sparsity: Sparsity,
    epochs: int,
    batch_size: int,
    random: np.random.Generator,
) -> np.ndarray:
    """Online dictionary learning (Mairal, Bach, Ponce and Sapiro 2010), from random signals."""
    atoms = unit(signals[random.choice(len(signals), count, replace=False)]).astype(np.float32)
    products, uses, pulls = np.empty((count, count), "f"), np.zeros((count, count), "f"), 0 * atoms
    # An atom that is a copy of one signal is fitted perfectly by it, and would never move.
    atoms = unit(atoms + 0.3 * unit(random.normal(size=atoms.shape))).astype(np.float32)
    parts, step = bands(len(signals), batch_size), 0
    with (
        threads.serial_blas(),
        progress("learning atoms", epochs * len(parts), "batch") as bar,
        quiet(),
    ):
        for _ in range(epochs):
            order = random.permutation(len(signals))
            for part in parts:
                batch = unit(signals[order[part]]).astype(np.float32)
                codes = encode(atoms, np.matmul(atoms, atoms.T, out=products), batch, sparsity)
                kept, by_atom = np.float32((1 - 1 / (step := step + 1)) ** _MEMORY), codes.T.tocsr()
                uses *= kept
                together = (by_atom @ codes).tocoo()
                uses[together.coords] += together.data
                pulls *= kept
                pulls += sparse_times(by_atom, batch)
                for block in bands(count, _ATOMS_AT_ONCE):
                    residuals = pulls[block] - uses[block] @ atoms
                    _descent.update_block(atoms[block], residuals, uses[block, block].copy())
                bar.update()
    return atoms

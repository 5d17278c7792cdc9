"""Recovering sums of 10 and 20 words, beside scikit-learn's OMP, skglm and celer.

The peers get every help: our whitened unit atoms, in float32 and in their own layout, no checks or
copies of the input, and whichever of their settings is fastest among those that recover the most.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import skglm
import sklearn
from sklearn.linear_model import orthogonal_mp

from benchmarks.dictionaries import both, sums
from benchmarks.peer_client import Peer
from benchmarks.timing import header, row, timed
from cogmodels.arrays import unit
from concepts import Space

type Solver = Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray]]
"""From the atoms and a signal, to the seconds taken and the weights."""

BATCH, PEER_SUMS = 64, 8
_OMP_STEP_COUNTS = (10, 12, 15, 20, 24, 30)
_PENALTY_FRACTIONS = (0.3, 0.1, 0.03)


def time_omp(step_count: int, atoms: np.ndarray, signal: np.ndarray) -> tuple[float, np.ndarray]:
    atoms = atoms.copy("F")  # OMP shuffles them
    return timed(lambda: orthogonal_mp(atoms, signal, n_nonzero_coefs=step_count, copy_X=False))


def compute_penalty(fraction: float, signal: np.ndarray) -> float:
    # The least penalty that gives no weights is about 0.5 here; finding it would cost a pass.
    return fraction * 0.5 / len(signal)


def time_skglm(fraction: float, atoms: np.ndarray, signal: np.ndarray) -> tuple[float, np.ndarray]:
    alpha = compute_penalty(fraction, signal)
    model = skglm.Lasso(alpha, positive=True, fit_intercept=False, tol=alpha / 10)
    return timed(lambda: model.fit(atoms, signal).coef_)


def time_celer(
    peer: Peer, fraction: float, atoms: np.ndarray, signal: np.ndarray
) -> tuple[float, np.ndarray]:
    return peer.time_call("fit_celer", signal, compute_penalty(fraction, signal))


def time_decomposition(space: Space, query: np.ndarray) -> tuple[float, Any]:
    """Time `decompose` with an empty cache, so that it checks every term as a new word."""
    space._dictionary.neighbourhood_caches.clear()
    return timed(partial(space.decompose, query))


def peer_run(
    solver: Solver, space: Space, atoms: np.ndarray, signals: np.ndarray, truths: list[set[str]]
) -> tuple[float, float]:
    """The share of sums whose terms all got weight, and the median time."""
    recovered, times = [], []
    for signal, truth in zip(signals, truths, strict=False):
        seconds, weights = solver(atoms, signal)
        recovered.append(truth <= {space.words[n] for n in np.flatnonzero(weights)})
        times.append(seconds)
    return float(np.mean(recovered)), float(np.median(times))


def main() -> None:
    with Peer() as peer:
        compare_solvers(peer)


def compare_solvers(peer: Peer) -> None:
    peer_solvers: dict[str, list[Solver]] = {
        "OMP": [partial(time_omp, step_count) for step_count in _OMP_STEP_COUNTS],
        "skglm": [partial(time_skglm, fraction) for fraction in _PENALTY_FRACTIONS],
        "celer": [partial(time_celer, peer, fraction) for fraction in _PENALTY_FRACTIONS],
    }
    warnings.simplefilter("ignore")
    sklearn.set_config(assume_finite=True)
    header(
        "Dictionary",
        "Terms",
        *peer_solvers,
        "Ours, one",
        "Ratio",
        f"Ours, in {BATCH}s",
        "Ratio",
        "Exact",
    )
    for name, space in both():
        space.decompose(space.words[0])
        whitener = space._dictionary.whitener
        atoms = unit(space.vectors @ whitener).astype(np.float32).T
        peer.call("set_atoms", atoms)
        for terms in (10, 20):
            truths, vectors = sums(space, terms, 8 * BATCH)
            signals = unit(vectors[:PEER_SUMS] @ whitener).astype(np.float32)
            peers = [
                min(
                    (peer_run(s, space, atoms, signals, truths) for s in solvers),
                    key=lambda run: (-run[0], run[1]),
                )
                for solvers in peer_solvers.values()
            ]
            fastest = min(seconds for share, seconds in peers if share >= 0.5)
            single = np.mean([time_decomposition(space, v)[0] for v in vectors[: 2 * BATCH]])
            runs = [time_decomposition(space, part) for part in np.split(vectors, 8)]
            batched = np.mean([seconds for seconds, _ in runs]) / BATCH
            found = [parts for _, batch in runs for parts in batch]
            exact = np.mean(
                [p.exact and set(p.weights) == t for p, t in zip(found, truths, strict=True)]
            )
            row(
                name, terms, *(f"{1000 * time:.0f} ms ({share:.0%})" for share, time in peers),
                f"{1000 * single:.1f} ms", f"{fastest / single:.0f}",
                f"{1000 * batched:.2f} ms", f"{fastest / batched:.0f}", f"{exact:.0%}",
            )  # fmt: skip

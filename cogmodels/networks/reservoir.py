"""Drawing an echo-state network's fixed weights."""

from contextlib import suppress

import numpy as np
from scipy.sparse import csgraph, csr_array
from scipy.sparse.linalg import ArpackError, eigs

from cogmodels import threads
from cogmodels.networks.layers import Recurrent
from cogmodels.progress import progress

_DRAWS = 1000
_FEW_UNITS, _SQUARINGS = 300, 3


def uniform(random: np.random.Generator, scale: float, *shape: int) -> np.ndarray:
    return random.uniform(-scale, scale, shape).astype(np.float32)


def reservoir(
    words: int,
    units: int,
    *,
    connectivity: float,
    spectral_radius: float,
    input_scale: float,
    random: np.random.Generator,
) -> Recurrent:
    """Sparse recurrent weights with exactly the given spectral radius (Jaeger 2003).

    The input weights are dense: sparse ones would leave some words unheard by a small reservoir.
    """
    for _ in range(_DRAWS):
        weights = uniform(random, 1, units, units) * (random.random((units, units)) < connectivity)
        if _has_loop(weights):
            weights *= spectral_radius / _radius(weights)
            inputs = uniform(random, input_scale, words, units)
            return Recurrent(inputs, weights, np.zeros(units, np.float32))  # type: ignore[arg-type]
    raise ValueError(
        f"{units} units at connectivity {connectivity:g} formed no recurrent loop in {_DRAWS} "
        "draws; raise units or connectivity"
    )


@threads.serial_blas()
def _radius(weights: np.ndarray) -> float:
    """A random matrix's largest eigenvalues crowd a circle, where Arnoldi's method can pick the
    wrong one. A power of the matrix spreads them out.
    """
    if len(weights) > _FEW_UNITS and np.count_nonzero(weights) > 10 * len(weights):
        scale = np.sqrt(np.square(weights).sum() / len(weights))  # about the radius
        power = weights / scale
        with progress("scaling the reservoir", _SQUARINGS, "step") as bar:
            for _ in range(_SQUARINGS):
                power = np.vstack(threads.each(power.__rmatmul__, np.array_split(power, 4)))
                bar.update()
        with suppress(ArpackError):
            largest = eigs(power, 6, v0=np.ones(len(power)), ncv=40, tol=1e-5)[0]
            return float(scale * np.abs(largest).max() ** 0.5**_SQUARINGS)
    return float(np.abs(np.linalg.eigvals(weights)).max())


def _has_loop(weights: np.ndarray) -> bool:
    """Without a loop the radius is 0, however far from 0 rounding puts the eigenvalues."""
    if weights.diagonal().any():
        return True
    return csgraph.connected_components(csr_array(weights), connection="strong")[0] < len(weights)

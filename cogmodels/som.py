"""A batch self-organising map of binary observations, and a competitive layer."""

import numpy as np
from scipy.spatial.distance import cdist

from cogmodels.lattice import Lattice

_BALANCING_ROUNDS = 30
_SOFTNESS = 0.1  # squared distance; well below 1, the least between two binary observations


def radii(first: float, last: float, epochs: int) -> np.ndarray:
    """The neighbourhood's radius in each epoch. The last epoch's is always `last`."""
    return np.geomspace(last, max(first, last), epochs)[::-1]


def self_organising_map(
    observations: np.ndarray,
    lattice: Lattice,
    random: np.random.Generator,
    *,
    last_radius: float,
    epochs: int = 100,  # with 40, one map in 70 sets with a twist in it
) -> np.ndarray:
    """One weight vector for each cell, such that near cells hold like observations.

    Each epoch gives observations to cells, then sets each cell to the mean of its neighbourhood's
    observations, under a Gaussian whose radius shrinks to `last_radius`. Unlike Kohonen's map,
    every cell gets an equal share of the observations. His gives rare ones more than their share
    of cells, so that a count of cells would misstate a probability.
    """
    distinct, shares, cells = _beginning(observations, len(lattice), random)
    demand = np.zeros(len(lattice))
    for radius in radii(np.ptp(lattice.centres) / 2, last_radius, epochs):
        distances = cdist(distinct, cells, "sqeuclidean")
        given, demand = _share_equally(distances, shares, demand)
        sums = lattice.smoother(radius)(np.vstack([distinct.T @ given, given.sum(axis=0)]))
        cells = (sums[:-1] / sums[-1]).T
    return cells


def competitive_layer(
    observations: np.ndarray, units: int, random: np.random.Generator, epochs: int = 30
) -> np.ndarray:
    """One weight vector for each unit: the mean of the binary observations that it wins.

    The winner is the nearest by city-block distance, less a bias that keeps all units equally in
    use, after Frank, Haselager and van Rooij (2009). Unlike theirs, it learns in batches.
    """
    distinct, shares, cells = _beginning(observations, units, random)
    cells = 0.9 * cells + 0.1 * random.random(cells.shape)  # so that no two start the same
    demand = np.zeros(units)
    for _ in range(epochs):
        distances = cells.sum(axis=1) + distinct @ (1 - 2 * cells.T)
        given, demand = _share_equally(distances, shares, demand)
        cells = given.T @ distinct / given.sum(axis=0)[:, None]
    return cells


def _beginning(
    observations: np.ndarray, cells: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct observations, their shares, and a draw from them for each cell."""
    distinct, counts = np.unique(observations, axis=0, return_counts=True)
    distinct, shares = distinct.astype(float), counts / counts.sum()
    return distinct, shares, distinct[random.choice(len(distinct), cells, p=shares)]


def _share_equally(
    distances: np.ndarray, shares: np.ndarray, demand: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give each observation's share to its nearest cells, such that all cells get as much.

    This is Sinkhorn's scaling. `demand` handicaps the popular cells, from epoch to epoch.
    """
    cost = distances / _SOFTNESS + demand
    affinity = np.exp(cost.min(axis=1, keepdims=True) - cost) + 1e-100
    scale = np.ones(len(demand))
    for _ in range(_BALANCING_ROUNDS):
        scale = 1 / (len(demand) * ((shares / (affinity @ scale)) @ affinity))
    return affinity * scale * (shares / (affinity @ scale))[:, None], demand - np.log(scale)

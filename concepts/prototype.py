"""The prototype model: a concept is the mean of its members."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from cogmodels import checks
from cogmodels.arrays import one_hot, unit
from concepts.learners import TrainedLearner, get_feature_names, training_items

_DISTANCES_AT_ONCE = 100_000
_CALIBRATION_ITEMS = 5000  # enough to place one number, to within a few per cent


@dataclass(frozen=True, kw_only=True)
class Prototype:
    """Gives a vector the target of the nearest prototype. Items with equal targets form a class.

    >>> model = Prototype().fit([[0, 0], [0, 2], [5, 5]], ["near", "near", "far"])
    >>> model.predict([[1, 1]]).tolist()
    ['near']
    """

    distance: Literal["euclidean", "cosine"] = "euclidean"

    def __post_init__(self) -> None:
        checks.choice("distance", self.distance, ["euclidean", "cosine"])

    def fit(self, vectors: ArrayLike, targets: ArrayLike) -> "TrainedPrototype":
        items, classes, class_of = training_items(vectors, targets)
        items = _placed(items, self.distance)
        counts = np.bincount(class_of)
        means = one_hot(class_of, len(classes)).T @ items / counts[:, None]
        sensitivity = _calibrate(items, class_of, means, counts, self.distance)
        return TrainedPrototype(
            classes,
            _placed(means, self.distance, "prototypes"),
            counts,
            sensitivity,
            self.distance,
            feature_names=get_feature_names(vectors),
        )


@dataclass(frozen=True, eq=False, repr=False)
class TrainedPrototype(TrainedLearner):
    """What `Prototype.fit` returns."""

    kind = "prototype"

    prototypes: np.ndarray
    counts: np.ndarray
    sensitivity: float | None
    """How fast belief falls with squared distance; None if no class had two items to tell."""
    distance: str

    def _queries(self, vectors: ArrayLike) -> np.ndarray:
        return _placed(self._validate_vectors(vectors, self.prototypes.shape[1]), self.distance)

    def predict(self, vectors: ArrayLike) -> np.ndarray:
        queries = self._queries(vectors)
        blocks = np.array_split(queries, 1 + len(queries) * len(self.classes) // _DISTANCES_AT_ONCE)
        nearest = [_squared_distances(block, self.prototypes).argmin(axis=1) for block in blocks]
        return self.classes[np.concatenate(nearest)]

    def probabilities(self, vectors: ArrayLike) -> np.ndarray:
        """In proportion to `exp(-sensitivity * distance²)`, so the nearest is the likeliest."""
        if self.sensitivity is None:
            raise ValueError(
                "probabilities are calibrated on classes of two or more items, and there were none"
            )
        distances = _squared_distances(self._queries(vectors), self.prototypes)
        return special.softmax(-self.sensitivity * distances, axis=1)


def _placed(vectors: np.ndarray, distance: str, name: str = "vectors") -> np.ndarray:
    """On the unit sphere, Euclidean distance ranks as the cosine does."""
    if distance == "euclidean":
        return vectors
    for row in np.flatnonzero(~vectors.any(axis=1))[:1]:
        raise ValueError(f"{name}[{row}] is all zeros and has no cosine; use distance='euclidean'")
    return unit(vectors)


def _squared_distances(vectors: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    centre = prototypes.mean(axis=0)  # far from the origin, the expansion below would lose digits
    vectors, prototypes = vectors - centre, prototypes - centre
    lengths = np.einsum("ij,ij->i", vectors, vectors)
    return lengths[:, None] - 2 * vectors @ prototypes.T + (prototypes**2).sum(axis=1)


def _calibrate(
    items: np.ndarray, class_of: np.ndarray, means: np.ndarray, counts: np.ndarray, distance: str
) -> float | None:
    """The sensitivity that best predicts each training item when it is left out of its prototype.

    A similarity is not a belief: left free, this one number could move a score from 0 to 1.
    """
    rows = np.flatnonzero(counts[class_of] > 1)
    if not len(rows):
        return None
    rows = np.random.default_rng(0).permutation(rows)[:_CALIBRATION_ITEMS]
    items, own = items[rows], class_of[rows]
    size = counts[own, None]
    without = _placed((means[own] * size - items) / (size - 1), distance, "prototypes")
    distances = _squared_distances(items, _placed(means, distance, "prototypes"))
    own_distances = ((items - without) ** 2).sum(axis=1)
    distances[np.arange(len(rows)), own] = own_distances
    nearest = distances.min(axis=1)
    distances -= nearest[:, None]
    own_excess, scale = (own_distances - nearest).mean(), distances.mean() or 1.0

    def slope(log_sensitivity: float) -> float:
        weights = np.exp(-np.exp(log_sensitivity) / scale * distances)
        return own_excess - (np.einsum("ij,ij->i", weights, distances) / weights.sum(axis=1)).mean()

    # The log loss is convex. It has no minimum inside these bounds if the classes are separate
    # (belief is then all but certain) or if the vectors say nothing (it is all but even).
    low, high = -10.0, 10.0
    if slope(low) >= 0:
        return float(np.exp(low) / scale)
    best = high if slope(high) <= 0 else optimize.brentq(slope, low, high, xtol=1e-6)
    return float(np.exp(best) / scale)

"""The exemplar model: a new item is a sparse blend of remembered ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from cogmodels import checks
from cogmodels.arrays import one_hot
from cogmodels.sparse.lasso import nonnegative_lasso
from concepts.learners import TrainedLearner, distinct_rows, get_feature_names, training_items

# Exemplars that explain a vector equally well share the weight, whatever order they came in.
_TIE_BREAK = 1e-5


@dataclass(frozen=True, kw_only=True)
class Exemplar:
    """Decomposes a new vector over the training items, and blends their targets by the weights.

    After Summers-Stay, Sutor and Li. Near 0, `penalty` gives an exact decomposition; near 1, the
    single best exemplar. `ridge` spreads the weight over like exemplars.

    >>> model = Exemplar(penalty=1e-3).fit([[0, 0], [4, 0], [0, 4]], [[0], [8], [100]])
    >>> model.predict([[1, 0]]).round(1)
    array([[2.]])
    """

    penalty: float = 0.1
    ridge: float = _TIE_BREAK

    def __post_init__(self) -> None:
        checks.number("ridge", self.ridge)
        if checks.number("penalty", self.penalty, most=1) == 1:
            raise ValueError("penalty must be below 1, at which no exemplar has any weight")

    def fit(self, vectors: ArrayLike, targets: ArrayLike) -> "TrainedExemplar":
        items, classes, class_of = training_items(vectors, targets)
        exemplars, exemplar_of = distinct_rows(items)
        return TrainedExemplar(
            classes,
            exemplars,
            exemplar_of,
            class_of,
            self.penalty,
            self.ridge,
            feature_names=get_feature_names(vectors),
        )


@dataclass(frozen=True, eq=False, repr=False)
class TrainedExemplar(TrainedLearner):
    """What `Exemplar.fit` returns."""

    kind = "exemplar"

    exemplars: np.ndarray
    """The distinct training vectors."""
    exemplar_of: np.ndarray
    class_of: np.ndarray
    penalty: float
    ridge: float = _TIE_BREAK

    def weights(self, vectors: ArrayLike) -> sparse.csr_array:
        """One row a vector and one column a training item; each row sums to 1."""
        shares, members = self._decompose(vectors)
        return shares @ members

    def probabilities(self, vectors: ArrayLike) -> np.ndarray:
        """Each class's share of the weight."""
        return self._votes(vectors).toarray()

    def predict(self, vectors: ArrayLike) -> np.ndarray:
        """The label with the most weight, or the weighted mean of the target vectors."""
        votes = self._votes(vectors)
        return (
            votes @ self.classes if self.classes.ndim == 2 else self.classes[votes.argmax(axis=1)]
        )

    def _votes(self, vectors: ArrayLike) -> sparse.csr_array:
        shares, members = self._decompose(vectors)
        return shares @ (members @ one_hot(self.class_of, len(self.classes)))

    def _decompose(self, vectors: ArrayLike) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Each vector's shares of the exemplars, and each exemplar's shares of the items."""
        queries, query_of = distinct_rows(self._validate_vectors(vectors, self.exemplars.shape[1]))
        # A lasso sees only directions. One more, constant coordinate gives each point a direction
        # of its own, and turns a weighted mean of exemplars into a non-negative sum of them.
        centre = self.exemplars.mean(axis=0)
        radius = np.sqrt(self.exemplars.var(axis=0).sum()) or 1.0
        atoms, signals = (
            np.column_stack([(points - centre) / radius, np.ones(len(points))])
            for points in (self.exemplars, queries)
        )
        lengths = np.linalg.norm(atoms, axis=1)
        found = nonnegative_lasso(
            atoms / lengths[:, None], signals, self.penalty, relative=True, ridge=self.ridge
        )
        shares = _rows_to_one(found.weights @ sparse.diags_array(1 / lengths))
        return shares[query_of], _rows_to_one(one_hot(self.exemplar_of, len(self.exemplars)).T)


def _rows_to_one(weights: sparse.sparray) -> sparse.csr_array:
    return sparse.csr_array(sparse.diags_array(1 / weights.sum(axis=1)) @ weights)

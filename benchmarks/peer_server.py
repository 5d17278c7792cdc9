"""The peers that have no build for Python 3.15: gensim and celer.

This file runs on Python 3.13, in an environment without cogmodels. It answers the calls of
`peer_client.Peer` on its standard streams, and times each one itself.
"""

import pickle
import sys
import time
import warnings
from typing import Any

import numpy as np

_variables: dict[str, Any] = {}


def create_vectors(dimensions: int, dtype: Any, words: list[str], vectors: np.ndarray) -> None:
    """Create the `KeyedVectors` that `call_vectors` and `find_neighbours` use."""
    from gensim.models import KeyedVectors

    _variables["vectors"] = KeyedVectors(dimensions, dtype=dtype)
    _variables["vectors"].add_vectors(words, vectors)


def call_vectors(name: str, *arguments: Any, **options: Any) -> Any:
    """Return the attribute `name` of the `KeyedVectors`, or the result of calling it."""
    attribute = getattr(_variables["vectors"], name)
    return attribute(*arguments, **options) if callable(attribute) else attribute


def find_neighbours(queries: np.ndarray) -> list[list[tuple[str, float]]]:
    """Return the ten nearest words to each of `queries`."""
    return [_variables["vectors"].similar_by_vector(query) for query in queries]


def load_vectors(path: str, **options: Any) -> tuple[list[str], np.ndarray]:
    """Read a word2vec file, and return its words and vectors."""
    from gensim.models import KeyedVectors

    vectors = KeyedVectors.load_word2vec_format(path, **options)
    return vectors.index_to_key, vectors.vectors


def fit_lsi(columns: Any, rank: int, power_iterations: int) -> np.ndarray:
    """Return the first `rank` left singular vectors of the sparse matrix `columns`."""
    from gensim.models import LsiModel

    names = dict(enumerate(range(columns.shape[0])))
    model = LsiModel(columns, rank, names, power_iters=power_iterations, dtype=np.float32)
    return model.projection.u[:, :rank]


def set_atoms(atoms: np.ndarray) -> None:
    """Store the dictionary for `fit_celer`, with shape `(dimensions, atom_count)`."""
    import celer  # noqa: F401 (so that no fit is charged for the import)
    import sklearn

    sklearn.set_config(assume_finite=True)
    _variables["atoms"] = np.asfortranarray(atoms)


def fit_celer(signal: np.ndarray, alpha: float) -> np.ndarray:
    """Return the weights of the non-negative lasso with penalty `alpha`."""
    import celer

    model = celer.Lasso(alpha, positive=True, fit_intercept=False, tol=1e-4)
    return model.fit(_variables["atoms"], signal).coef_


def serve() -> None:
    """Answer calls until the standard input is closed."""
    import gensim  # noqa: F401 (so that no call is charged for the import)

    warnings.simplefilter("ignore")
    while sys.stdin.buffer.peek(1):
        name, arguments, options = pickle.load(sys.stdin.buffer)  # noqa: S301 (from our parent)
        start_time = time.perf_counter()
        result = globals()[name](*arguments, **options)
        pickle.dump((time.perf_counter() - start_time, result), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()

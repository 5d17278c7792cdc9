"""From what users ask a space (words, blends, vectors and batches of them) to checked arrays."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cogmodels import checks, frames
from cogmodels.arrays import unit

if TYPE_CHECKING:
    from concepts.space import Space

Words = str | Iterable[str]
Query = str | Mapping[str, float] | ArrayLike | Iterable[Any]
Batch = tuple[np.ndarray, bool]
"""One row a query, and whether a single one was asked."""


def checked_vectors(words: Sequence[str], vectors: ArrayLike) -> np.ndarray:
    """A float32 or float64 matrix that the caller cannot change."""
    vectors = frames.order_rows(vectors, words)
    try:
        given = np.asarray(vectors)
        kind = np.float32 if given.dtype in (np.float16, np.float32) else float
        frozen = isinstance(vectors, np.ndarray) and not _is_writeable(vectors)
        array = given.astype(
            kind, "C", "unsafe" if given.dtype == object else "same_kind", copy=not frozen
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"vectors must be rows of numbers, all of one length: {error}") from None
    if array.ndim != 2 or not array.size or len(array) != len(words):
        raise ValueError(
            f"got {len(words):,} words but vectors of shape {array.shape}; give one row a word"
        )
    # A row's extremes show a NaN or an infinity, with no copy of the whole.
    for row in np.flatnonzero(~(np.isfinite(array.min(1)) & np.isfinite(array.max(1))))[:1]:
        raise ValueError(f"the vector of {words[row]!r} (row {row}) has a NaN or an infinity")
    return array


def _is_writeable(array: Any) -> bool:
    return isinstance(array, np.ndarray) and (array.flags.writeable or _is_writeable(array.base))


def blend(space: "Space", weights: Mapping[str, float] | Iterable[Any]) -> np.ndarray:
    if hasattr(weights, "items"):  # a mapping, or a pandas Series
        terms = list(weights.items())
    else:
        items = (
            [weights]
            if isinstance(weights, str) or not isinstance(weights, Iterable)
            else list(weights)
        )
        if items and all(isinstance(x, Iterable) and not isinstance(x, str) for x in items):
            return np.array([blend(space, item) for item in items])
        space.rows(items)
        terms = list(Counter(items).items())
    for word, weight in terms:
        if not (isinstance(weight, Real) and math.isfinite(weight)):
            raise ValueError(f"the weight of {word!r} must be a finite number, not {weight!r}")
    return np.array([weight for _, weight in terms], float) @ space[[word for word, _ in terms]]


def _items(query: Query) -> tuple[Any, bool]:
    if isinstance(query, str | Mapping) or not isinstance(query, Iterable):
        return [query], True
    if not isinstance(query, Sequence) and not hasattr(query, "__array__"):
        raise ValueError(f"give several queries as a list, not as a {type(query).__name__}")
    items: Any = query if isinstance(query, Sequence) else np.asarray(query)
    single = len(items) > 0 and isinstance(items[0], Real)
    return [items] if single else items, single


def _order_dimensions(space: "Space", query: Any) -> Any:
    """Put a numeric DataFrame's columns, or a numeric Series, in the order of the dimensions."""
    if not (space._dimension_labels and hasattr(query, "iloc")):
        return query
    values = np.asarray(query)
    if not values.size or isinstance(values.flat[0], str):
        return query
    labels = frames.format_labels(query.keys())
    return values[..., frames.match_labels("the query", labels, space._dimension_labels)]


def batch(space: "Space", query: Query) -> Batch:
    items, single = _items(_order_dimensions(space, query))
    if not len(items):
        return np.empty((0, space.dimensions)), False
    rows = [
        blend(space, item) if isinstance(item, str | Mapping) else _order_dimensions(space, item)
        for item in items
    ]
    return checks.matrix("the query vectors", rows, space.dimensions), single


def one(space: "Space", query: Query) -> np.ndarray:
    vectors, single = batch(space, query)
    if not single:
        raise ValueError(f"expected one word, blend or vector, not a batch of {len(vectors)}")
    return vectors[0]


def directions(space: "Space", query: Query) -> Batch:
    vectors, single = batch(space, query)
    for row in np.flatnonzero(~vectors.any(axis=1))[:1]:
        item = _items(query)[0][row]
        name = repr(item) if isinstance(item, str | Mapping) else f"query {row}"
        raise ValueError(f"{name} has a zero vector, which has no direction and so no cosine")
    return unit(vectors), single


def own_rows(space: "Space", query: Query) -> np.ndarray:
    """A column with the row of each query that is a word, and -1 for any other."""
    rows = [space.rows(item)[0] if isinstance(item, str) else -1 for item in _items(query)[0]]
    return np.array(rows, np.intp)[:, None]


def check_paired(batches: Sequence[Batch]) -> None:
    if len(sizes := {len(rows) for rows, single in batches if not single}) > 1:
        raise ValueError(f"got batches of {sorted(sizes)} queries; give them all the same length")

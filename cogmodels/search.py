"""Finding the rows of a large matrix that point most nearly along a query."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from cogmodels.arrays import bands, unit
from cogmodels.progress import progress

if TYPE_CHECKING:
    from cogmodels.index import Index

_ROWS_AT_ONCE = 4096
_WORTH_AN_INDEX = 16  # queries; whoever asks so many is likely to ask the dozens that repay it


class _Plain:
    """What an `Index` does, from the rows as they are."""

    def __init__(self, rows: np.ndarray) -> None:
        with np.errstate(over="ignore"):
            lengths = np.sqrt(np.vecdot(rows, rows)).astype(float)
        odd = ~((lengths > 1e-12) & (lengths < 1e12))  # whose squares may have left the range
        self._odd, self._units = odd, unit(rows[odd])
        self._rows, self._lengths = rows, np.where(odd, 1, lengths)
        self.nonzero = ~odd
        self.nonzero[odd] = self._units.any(axis=1)
        self.error = 2 * (rows.shape[1] + 8) * float(np.finfo(rows.dtype).eps)

    def cosines(self, query: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            found = self._rows @ query.astype(self._rows.dtype) / self._lengths
        found[self._odd] = self._units @ query
        return found

    def best(self, queries: np.ndarray, count: int, allowed: np.ndarray) -> tuple[list, list]:
        scores = (np.where(allowed, self.cosines(query), -np.inf) for query in queries)
        pairs = [(found := np.argpartition(x, -count)[-count:], x[found]) for x in scores]
        return [found for found, _ in pairs], [rough for _, rough in pairs]


class Search:
    """Its answers are exact. Rough cosines only make a shortlist, which grows until their error
    cannot hide a better row.
    """

    def __init__(self, rows: np.ndarray) -> None:
        self._rows, self._plain, self._asked = rows, _Plain(rows), 0
        self.nonzero = self._plain.nonzero

    @cached_property
    def _index(self) -> "Index":
        from cogmodels.index import Index

        return Index(self._rows)

    def nearest(
        self, queries: np.ndarray, count: int, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The numbers and cosines of each query's nearest rows, best first, ties in row order."""
        self._asked += len(queries)
        index = self._index if self._asked > _WORTH_AN_INDEX else self._plain
        usable = int(np.count_nonzero(allowed))
        count, queries = min(count, usable), unit(queries)
        numbers, cosines = np.empty((len(queries), count), np.intp), np.empty((len(queries), count))

        def rank(query: int, listed: np.ndarray) -> None:
            parts = (self._rows[listed[part]] for part in bands(len(listed), _ROWS_AT_ONCE))
            exact = np.concatenate([_cosines(part, queries[query]) for part in parts])
            order = np.lexsort((listed, -exact))[:count]
            numbers[query], cosines[query] = listed[order], exact[order].clip(-1, 1)

        with progress("searching", len(queries), "vector") as bar:
            at_once = max(1, min(512, 1_000_000 // (count + 1)))
            for group in bands(len(queries) if count else 0, at_once):
                found, scores = index.best(queries[group], min(usable, 4 * count + 64), allowed)
                for query, (listed, rough) in enumerate(
                    zip(found, scores, strict=True), group.start
                ):
                    rank(query, listed)
                    needed = cosines[query, -1] - index.error
                    if len(listed) < usable and rough.min() >= needed:
                        rank(
                            query,
                            np.flatnonzero(allowed & (index.cosines(queries[query]) >= needed)),
                        )
                bar.update(len(found))
        return numbers, cosines


def _cosines(rows: np.ndarray, query: np.ndarray) -> np.ndarray:
    rows = rows.astype(float, copy=False)
    return np.einsum("ij,j->i", rows, query) / np.sqrt(np.einsum("ij,ij->i", rows, rows))

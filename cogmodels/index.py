"""A large matrix at one byte a number, for fast and rough passes over its rows."""

import math
from functools import cached_property

import numpy as np

from cogmodels import _scan, threads
from cogmodels.arrays import bands, unit
from cogmodels.progress import progress

_ROWS_AT_ONCE = 4096
_QUERIES_AT_ONCE = 64
_SAMPLE_STEP, _WORTH_A_SAMPLE = 32, 256
_WORTH_A_THREAD = 8_000_000  # multiplications


def create_aligned_zeros(shape: tuple[int, ...], dtype: type[np.integer]) -> np.ndarray:
    """Return zeros that start at a 64-byte boundary: a load across two cache lines is slower."""
    byte_count = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(byte_count + 64, np.uint8)
    return buffer[-buffer.ctypes.data % 64 :][:byte_count].view(dtype).reshape(shape)


class Index:
    """The rows' directions, after an optional linear map, at one byte a coordinate.

    A pass over the rows is bound by memory, and reads a quarter of what float32 would need.
    Its scores are cosines to within `error`.
    """

    def __init__(self, rows: np.ndarray, transform: np.ndarray | None = None) -> None:
        count, self.dimensions = rows.shape
        self.codes = np.zeros((count, -(-self.dimensions // _scan.LANES) * _scan.LANES), np.int8)
        self.steps, errors = np.empty((2, count), np.float32)
        self.lengths = np.empty(count)

        def encode(part: slice) -> None:
            block = rows[part] if transform is None else rows[part] @ transform
            self.lengths[part] = lengths = np.sqrt(np.einsum("ij,ij->i", block, block, dtype=float))
            units = np.empty(block.shape, np.float32)
            np.divide(block, np.where(lengths, lengths, 1).astype(block.dtype)[:, None], out=units)
            _scan.quantise(units, self.codes[part], self.steps[part], errors[part])
            bar.update(len(block))

        with threads.serial_blas(), progress("indexing", count, "vector") as bar:
            threads.each(encode, bands(count, _ROWS_AT_ONCE))
        self.nonzero = self.lengths > 0
        # Queries are rounded too: to 16 bits, or fewer if a sum could pass 31.
        self.query_scale = min(2**15 - 1, 2**24 / self.dimensions**0.5)
        self.error = float(errors.max()) + self.dimensions**0.5 / self.query_scale + 1e-6

    def rows(self, numbers: np.ndarray) -> np.ndarray:
        """Unit rows, as nearly as the codes keep them."""
        found = np.empty((len(numbers), self.dimensions), np.float32)
        _scan.decode(self.codes, self.steps, numbers, found)
        return found

    def cosines(self, query: np.ndarray) -> np.ndarray:
        found, rounded = (
            np.empty((len(self.codes), 1), np.float32),
            self.quantise_queries(query[None]),
        )
        threads.each(
            lambda part: _scan.scores(self.codes[part], self.steps[part], rounded, found[part]),
            self._parts(1),
        )
        return found[:, 0] / np.float32(self.query_scale)

    def best(
        self, queries: np.ndarray, count: int, allowed: np.ndarray, either_sign: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each query, the numbers and scores of its best allowed rows, in no order.

        There must be `count` allowed rows.
        """
        rounded, floors = (
            self.quantise_queries(queries),
            np.full((len(queries), 1), -np.inf, np.float32),
        )
        # Most of the work of keeping the best goes on rows that are later beaten. A sample shows
        # what score about twice as many rows as are wanted will reach, and the rest can be ignored.
        if count >= _WORTH_A_SAMPLE and len(self.codes) > 2 * _SAMPLE_STEP * count:
            kept = floors.repeat(2 * count // _SAMPLE_STEP, axis=1)
            sampled = allowed[::_SAMPLE_STEP].copy()
            _scan.best(
                *self._sample, sampled, rounded, either_sign, np.empty(kept.shape, np.intp), kept
            )
            found, scores = self._best_above(kept[:, :1], rounded, count, allowed, either_sign)
            if found.min() >= 0:
                return found, scores
        return self._best_above(floors, rounded, count, allowed, either_sign)

    @cached_property
    def _sample(self) -> tuple[np.ndarray, np.ndarray]:
        return self.codes[::_SAMPLE_STEP].copy(), self.steps[::_SAMPLE_STEP].copy()

    def _best_above(
        self,
        floors: np.ndarray,
        queries: np.ndarray,
        count: int,
        allowed: np.ndarray,
        either_sign: bool,
    ) -> tuple[np.ndarray, np.ndarray]:
        """A place that no row has filled has a negative number."""

        def scan(task: tuple[int, slice]) -> tuple[np.ndarray, np.ndarray]:
            first, part = task
            group = queries[first : first + size]
            found = np.full((len(group), count), -1 - part.start, np.intp)
            scores = floors[first : first + size].repeat(count, axis=1)
            _scan.best(
                self.codes[part], self.steps[part], allowed[part], group, either_sign, found, scores
            )
            return found + part.start, scores / self.query_scale

        # Many queries are shared out among the threads. For a few, the rows are.
        if len(queries) >= 16 * threads.available():
            size = min(_QUERIES_AT_ONCE, 8 * -(-len(queries) // (8 * threads.available())))
            tasks = [(first, slice(0, None)) for first in range(0, len(queries), size)]
            found, scores = map(np.vstack, zip(*threads.each(scan, tasks), strict=True))
            return found, scores
        size = len(queries)
        tasks = [(0, part) for part in self._parts(size)]
        found, scores = map(np.hstack, zip(*threads.each(scan, tasks), strict=True))
        kept = np.argpartition(scores, -count, axis=1)[:, -count:]
        return np.take_along_axis(found, kept, 1), np.take_along_axis(scores, kept, 1)

    def _parts(self, queries: int) -> list[slice]:
        parts = min(threads.available(), 1 + self.codes.size * queries // _WORTH_A_THREAD)
        return bands(len(self.codes), -(-len(self.codes) // parts))

    def quantise_queries(self, queries: np.ndarray) -> np.ndarray:
        """Return `queries` at length `query_scale`, in int16 and padded to the width of `codes`."""
        rounded = create_aligned_zeros((len(queries), self.codes.shape[1]), np.int16)
        rounded[:, : self.dimensions] = np.rint(unit(queries) * self.query_scale)
        return rounded

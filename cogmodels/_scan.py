"""Compiled passes over rows of 8-bit codes.

XLA widens such operands in memory before it multiplies them, and sorts scores that it has stored.
These loops read each byte once and keep only the best scores.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cogmodels._jit import compile_cached

LANES = 32
"""The width of codes and of queries is a multiple of this."""
_TILE = 64  # rows that stay in the nearest cache while every query visits them
_AHEAD = 16  # rows; processors do not fetch past a page's end unasked


def _scorer(count: int) -> Any:
    """A function that writes a row's scores for `count` queries, a power of 2, from `first` on.

    Summing neighbouring 16-bit products is one instruction on common processors. LLVM finds it
    in this portable form, but uses half its width when it vectorises a plain loop.
    """
    word, real = ir.IntType(32), ir.VectorType(ir.FloatType(), count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        codes, queries, out = (
            context.make_array(signature.args[n])(context, builder, arguments[n]) for n in range(3)
        )
        row, first, step = arguments[3:]
        width = builder.extract_value(codes.shape, 1)
        lanes = LANES if "+avx512bw" in context.codegen().magic_tuple()[2] else LANES // 2

        def place(array: Any, row: Any, column: Any, kind: Any) -> Any:
            offset = builder.add(builder.mul(row, builder.extract_value(array.shape, 1)), column)
            return builder.bitcast(builder.gep(array.data, [offset]), kind.as_pointer())

        def load(array: Any, row: Any, column: Any, bits: int) -> Any:
            pointer = place(array, row, column, ir.VectorType(ir.IntType(bits), lanes))
            return builder.sext(builder.load(pointer, align=1), ir.VectorType(word, lanes))

        def pair_sums(left: Any, right: Any, size: int) -> Any:
            picks = (ir.VectorType(word, size)(list(range(n, 2 * size, 2))) for n in (0, 1))
            return builder.add(*(builder.shuffle_vector(left, right, pick) for pick in picks))

        zeros = ir.VectorType(word, lanes // 2)(None)
        sums = [cgutils.alloca_once_value(builder, zeros) for _ in range(count)]
        fetch_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        fetch = cgutils.get_or_insert_function(builder.module, fetch_type, "llvm.prefetch.p0")
        with cgutils.for_range_slice(builder, width.type(0), width, width.type(lanes)) as (at, _):
            code = load(codes, row, at, 8)
            if count == 1:
                later = place(codes, builder.add(row, row.type(_AHEAD)), at, ir.IntType(8))
                builder.call(fetch, [later, word(0), word(3), word(1)])
            for n, total in enumerate(sums):
                terms = builder.mul(code, load(queries, builder.add(first, first.type(n)), at, 16))
                terms = pair_sums(terms, terms, lanes // 2)
                builder.store(builder.add(builder.load(total), terms), total)
        # Adding up all the queries' lanes together takes a third of the steps of doing it apart.
        totals = [builder.load(total) for total in sums]
        while len(totals) > 1:
            totals = [
                pair_sums(a, b, lanes // 2) for a, b in zip(totals[::2], totals[1::2], strict=True)
            ]
        (total,) = totals
        while total.type.count > count:
            total = pair_sums(total, total, total.type.count // 2)
        steps = builder.insert_element(real(None), step, word(0))
        steps = builder.shuffle_vector(steps, steps, ir.VectorType(word, count)(None))
        scaled = builder.fmul(builder.sitofp(total, real), steps)
        builder.store(scaled, place(out, row, first, real), align=1)

    @intrinsic
    def score(_: Any, codes: Any, queries: Any, out: Any, row: Any, first: Any, step: Any) -> Any:
        return types.void(codes, queries, out, types.intp, types.intp, types.float32), generate

    return score


_score_one, _score_eight = _scorer(1), _scorer(8)


@compile_cached(nogil=True)
def scores(codes: np.ndarray, steps: np.ndarray, queries: np.ndarray, out: np.ndarray) -> None:
    """Fill `out[row, query]`. Queries that come in eights share the loading of a row."""
    grouped = len(queries) // 8 * 8
    for first in range(0, grouped, 8):
        for row in range(len(codes)):
            _score_eight(codes, queries, out, row, first, steps[row])
    for query in range(grouped, len(queries)):
        for row in range(len(codes)):
            _score_one(codes, queries, out, row, query, steps[row])


@compile_cached(nogil=True)
def best(
    codes: np.ndarray,
    steps: np.ndarray,
    allowed: np.ndarray,
    queries: np.ndarray,
    either_sign: bool,
    found: np.ndarray,
    heaps: np.ndarray,
) -> None:
    """Leave each query's best scores in its row of `heaps`, and their rows' numbers in `found`."""
    tile = np.empty((_TILE, len(queries)), np.float32)
    floors = heaps[:, 0].copy()
    for start in range(0, len(codes), _TILE):
        stop = min(start + _TILE, len(codes))
        scores(codes[start:stop], steps[start:stop], queries, tile)
        for row in range(start, stop):
            hits = False  # a loop without branches runs on all queries at once
            for query in range(len(queries)):
                score = tile[row - start, query]
                hits |= (abs(score) if either_sign else score) > floors[query]
            if hits and allowed[row]:
                for query in range(len(queries)):
                    score = tile[row - start, query]
                    score = abs(score) if either_sign else score
                    if score > floors[query]:
                        _replace_least(heaps, found, query, score, row)
                        floors[query] = heaps[query, 0]


@compile_cached(nogil=True, inline="always")
def _replace_least(heaps: np.ndarray, found: np.ndarray, n: int, score: float, row: int) -> None:
    at, size = 0, heaps.shape[1]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += heaps[n, min(child + 1, size - 1)] < heaps[n, child]
        if heaps[n, child] >= score:
            break
        heaps[n, at], found[n, at] = heaps[n, child], found[n, child]
        at = child
    heaps[n, at], found[n, at] = score, row


@compile_cached(nogil=True, fastmath=True)
def quantise(rows: np.ndarray, codes: np.ndarray, steps: np.ndarray, errors: np.ndarray) -> None:
    """Fill `codes` and `steps` so that their product is close to `rows`, and say how close."""
    for i in range(len(rows)):
        largest = np.float32(0)
        for j in range(rows.shape[1]):
            largest = max(largest, abs(rows[i, j]))
        step = largest / np.float32(127)
        inverse = np.float32(1) / step if step else np.float32(0)
        error = np.float32(0)
        for j in range(rows.shape[1]):
            code = np.rint(rows[i, j] * inverse)
            codes[i, j] = np.int8(code)
            error += (rows[i, j] - code * step) ** 2
        steps[i], errors[i] = step, np.sqrt(error)


@compile_cached(nogil=True, fastmath=True)
def decode(codes: np.ndarray, steps: np.ndarray, numbers: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(numbers)):
        row, step = codes[numbers[i]], steps[numbers[i]]
        for j in range(out.shape[1]):
            out[i, j] = np.float32(row[j]) * step

"""A compiled scan of sign bits, which selects the rows that are worth scoring.

The bits are stored by hyperplane, so one vector instruction handles hundreds of rows, and a tree
of full adders counts each row's agreements with a query.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from cogmodels._jit import compile_cached
from cogmodels._scan import _replace_least

VOTE_COUNT = 64
"""The hyperplanes on which a row is compared with a query. The query is on the negative side of
those at even indices, and on the positive side of the others."""
LANE_COUNT = 8
TILE_SIZE = 64 * LANE_COUNT
_PREFETCHING_QUERY_COUNT = 16  # so many queries use nearly all of a tile
_UNROLLED_BIT_COUNT = 4  # 16 votes per iteration: more would spill registers
# numba supplies an intrinsic's first argument, which mypy would require of callers.
_intrinsic: Any = intrinsic
_count_trailing_zeros: Any = trailing_zeros


def _add_votes(builder: Any, counter: list[Any], votes: Iterator[Any]) -> list[Any]:
    """Emit carry-save adders that add `2**_UNROLLED_BIT_COUNT` of `votes` to `counter`.

    `counter` has one vector for each binary digit, least significant first.
    """
    counter = list(counter)

    def emit_carry(digit: int) -> Any:
        if digit < 0:
            return next(votes)
        left = emit_carry(digit - 1)
        right = emit_carry(digit - 1)
        parity = builder.xor(left, right)
        carry = builder.or_(builder.and_(left, right), builder.and_(parity, counter[digit]))
        counter[digit] = builder.xor(parity, counter[digit])
        return carry

    carry = emit_carry(_UNROLLED_BIT_COUNT - 1)
    for digit in range(_UNROLLED_BIT_COUNT, len(counter)):
        counter[digit], carry = (
            builder.xor(counter[digit], carry),
            builder.and_(counter[digit], carry),
        )
    return counter


def _compare_counter(builder: Any, counter: list[Any], threshold: Any) -> Any:
    """Emit a mask of the bit positions at which `counter` is at least `threshold`."""
    mask = builder.not_(counter[0].type(None))
    for digit, bits in enumerate(counter):
        is_set = builder.trunc(builder.lshr(threshold, threshold.type(digit)), ir.IntType(1))
        mask = builder.select(is_set, builder.and_(bits, mask), builder.or_(bits, mask))
    return mask


@_intrinsic
def _select_rows(
    _: Any, tiles: Any, tile: Any, offsets: Any, query: Any, bounds: Any, mask: Any
) -> Any:
    """Set the bit in `mask` of each row whose vote count is outside `range(*bounds)`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tiles, offsets, mask = (
            context.make_array(signature.args[index])(context, builder, arguments[index])
            for index in (0, 2, 5)
        )
        lower, upper = cgutils.unpack_tuple(builder, arguments[4])
        intp = lower.type
        tile_data, query_offsets = (
            cgutils.pointer_add(
                builder, array.data, builder.mul(builder.extract_value(array.strides, 0), row)
            )
            for array, row in ((tiles, arguments[1]), (offsets, arguments[3]))
        )
        width = LANE_COUNT if "+avx512f" in context.codegen().magic_tuple()[2] else LANE_COUNT // 2
        vector_type = ir.VectorType(ir.IntType(64), width)

        def get_vector_pointer(data: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(data, [offset]), vector_type.as_pointer())

        def load_votes(data: Any, start: Any) -> Iterator[Any]:
            for index in range(2**_UNROLLED_BIT_COUNT):
                offset = builder.load(builder.gep(query_offsets, [builder.add(start, intp(index))]))
                bits = builder.load(get_vector_pointer(data, builder.zext(offset, intp)), align=8)
                yield bits if index % 2 else builder.not_(bits)

        for lane in range(0, LANE_COUNT, width):
            digits = [
                cgutils.alloca_once_value(builder, vector_type(None))
                for _ in range(VOTE_COUNT.bit_length())
            ]
            # A bound that is unknown at compile time keeps LLVM from unrolling the loop.
            vote_count = builder.extract_value(offsets.shape, 1)
            step = intp(2**_UNROLLED_BIT_COUNT)
            with cgutils.for_range_slice(builder, intp(0), vote_count, step) as (start, _):
                votes = load_votes(builder.gep(tile_data, [intp(lane)]), start)
                counter = _add_votes(builder, list(map(builder.load, digits)), votes)
                for bits, digit in zip(counter, digits, strict=True):
                    builder.store(bits, digit)
            counter = list(map(builder.load, digits))
            is_low = builder.not_(_compare_counter(builder, counter, lower))
            selected = builder.or_(is_low, _compare_counter(builder, counter, upper))
            builder.store(selected, get_vector_pointer(mask.data, intp(lane)), align=8)

    return types.void(tiles, types.intp, offsets, types.intp, bounds, mask), generate


@_intrinsic
def _prefetch(_: Any, array: Any, byte_offset: Any) -> Any:
    """Start loading the cache line at `byte_offset` in `array`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        pointer = cgutils.pointer_add(builder, data, arguments[1], cgutils.voidptr_t)
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # read, keep in all caches, data
        function_type = ir.FunctionType(ir.VoidType(), [pointer.type, *3 * [cgutils.int32_t]])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [pointer, *flags])

    return types.void(array, types.intp), generate


@compile_cached(nogil=True)
def scan_signs(
    tiles: np.ndarray,
    allowed_bits: np.ndarray,
    offsets: np.ndarray,
    threshold: int,
    codes: np.ndarray,
    steps: np.ndarray,
    queries: np.ndarray,
    either_sign: bool,
    indices: np.ndarray,
    heaps: np.ndarray,
) -> None:
    """As `_scan.best`, but score only the rows whose vote count reaches `threshold` or, if
    `either_sign`, whose count of opposing votes does.

    `tiles` has shape `(tile_count, hyperplane_count, LANE_COUNT)`. `offsets` has shape
    `(query_count, VOTE_COUNT)`, and locates each query's hyperplanes in a flattened tile.
    """
    bounds = (VOTE_COUNT + 1 - threshold if either_sign else 0, threshold)
    mask = np.empty(LANE_COUNT, np.uint64)
    selected = np.empty((TILE_SIZE * len(queries), 2), np.int32)
    for tile in range(len(tiles)):
        selected_count = 0
        next_tile_offset = min(tile + 1, len(tiles) - 1) * tiles.strides[0]
        for query in range(len(queries)):
            if query < _PREFETCHING_QUERY_COUNT:
                for vote in range(VOTE_COUNT):
                    _prefetch(tiles, next_tile_offset + tiles.itemsize * offsets[query, vote])
            _select_rows(tiles, tile, offsets, query, bounds, mask)
            for lane in range(LANE_COUNT):
                bits = mask[lane] & allowed_bits[tile, lane]
                while bits:
                    row = tile * TILE_SIZE + 64 * lane + np.intp(_count_trailing_zeros(bits))
                    bits &= bits - np.uint64(1)
                    for column in range(0, codes.shape[1], 64):
                        _prefetch(codes, row * codes.shape[1] + column)
                    selected[selected_count, 0] = row
                    selected[selected_count, 1] = query
                    selected_count += 1
        for index in range(selected_count):
            row, query = selected[index, 0], selected[index, 1]
            product = np.int32(0)
            for column in range(codes.shape[1]):
                product = np.int32(product + np.int32(codes[row, column]) * queries[query, column])
            score = np.float32(product) * steps[row]
            score = abs(score) if either_sign else score
            if score > heaps[query, 0]:
                _replace_least(heaps, indices, query, score, row)

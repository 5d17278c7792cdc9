"""What every reader returns, and the limits that they share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MAX_DIMENSIONS = 10_000
MAX_NUMBERS = 5_000_000_000
BLOCK_SIZE = 50_000  # numbers; few enough for the CPU cache, and more than any row has

type Block = tuple[Sequence[int], list[str], np.ndarray]
"""The line numbers, words and vectors of consecutive rows."""


class Table(NamedTuple):
    words: Sequence[str]
    vectors: np.ndarray
    aliases: dict[str, int]
    """Further spellings, with the rows that they share."""
    repeated: int
    """Rows left out because an earlier one had the same word."""


def check_size(place: str, words: int, dimensions: int) -> None:
    if not 0 < dimensions <= MAX_DIMENSIONS:
        raise ValueError(
            f"{place}: {dimensions:,} dimensions; the limits are 1 and {MAX_DIMENSIONS:,}"
        )
    if words * dimensions > MAX_NUMBERS:
        raise ValueError(
            f"{place}: {words:,} vectors of {dimensions:,} pass the limit of {MAX_NUMBERS:,} "
            "numbers; read only the first with limit"
        )

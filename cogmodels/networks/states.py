"""A fixed layer's states over a corpus, visiting each distinct prefix once."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from cogmodels.corpus import Corpus
from cogmodels.networks.layers import Recurrent

_STATE_BYTES = 700_000_000
_step = jax.jit(jax.vmap(Recurrent.step, in_axes=(None, 0, 0)))


def in_blocks(function: Callable[..., Any], weights: Any, *arrays: np.ndarray) -> np.ndarray:
    """Apply a compiled function to any number of rows, showing it only two shapes."""
    return _blockwise(len(arrays[0]), lambda rows: function(weights, *(x[rows] for x in arrays)))


def _blockwise(count: int, of_rows: Callable[[np.ndarray], Any]) -> np.ndarray:
    size = 8 if count <= 32 else 256
    starts = range(0, count, size)
    # All are started before any is awaited, so that gathering one overlaps with computing another.
    results = [of_rows(np.arange(start, start + size).clip(max=count - 1)) for start in starts]
    return np.concatenate([np.asarray(result) for result in results])[:count]


def _next_states(
    layer: Recurrent, states: np.ndarray, parents: np.ndarray, words: np.ndarray
) -> np.ndarray:
    return _blockwise(len(words), lambda rows: _step(layer, states[parents[rows]], words[rows]))


def parts(corpus: Corpus, units: int) -> list[slice]:
    """Interleaved selections of the sentences, each with few enough states to hold at once."""
    count = min(len(corpus), -(-4 * units * len(corpus.tokens) // _STATE_BYTES))
    return [slice(first, None, count) for first in range(count)]


def states_at(layer: Recurrent, corpus: Corpus, positions: np.ndarray) -> np.ndarray:
    """The states at a few positions, in their arrangement, reading only their own sentences."""
    rows = np.unique(corpus.owners[positions])
    places = np.searchsorted(corpus.positions(rows), positions)
    states, which = prefix_states(layer, corpus.part(rows), places)
    return states[which]


def prefix_states(
    layer: Recurrent, corpus: Corpus, positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct states at some positions of a corpus, and the row that each position has."""
    layer = jax.device_put(layer)
    wanted = np.zeros(len(corpus.tokens), bool)
    wanted[positions] = True
    row_at = np.zeros(len(corpus.tokens), np.int64)
    kept: list[np.ndarray] = []
    kept_count = 0

    here, ends = corpus.starts, corpus.ends
    states = np.zeros((1, layer.units), np.float32)
    prefix = np.zeros(len(corpus), np.int64)  # each unfinished sentence's row in `states`
    while len(here):
        size = len(corpus.words)
        distinct, prefix = np.unique(prefix * size + corpus.tokens[here], return_inverse=True)
        parents, words = np.divmod(distinct, size)
        states = _next_states(layer, states, parents, words.astype(np.int32))

        asked = wanted[here]
        needed, rows = np.unique(prefix[asked], return_inverse=True)
        row_at[here[asked]] = kept_count + rows
        kept.append(states if len(needed) == len(states) else states[needed])
        kept_count += len(needed)

        going = here < ends
        here, ends, prefix = here[going] + 1, ends[going], prefix[going]
    return np.concatenate(kept), row_at[positions]

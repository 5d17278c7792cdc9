"""What a network is to learn, and its cutting into batches."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Array
from scipy import sparse, special

from cogmodels.arrays import one_hot
from cogmodels.corpus import Corpus
from cogmodels.networks.layers import PADDING, Batch


@dataclass(frozen=True, eq=False)
class Examples:
    """Sentences with a target after every token (the next word) or after the last (a vector).

    The scored positions are called items. Once `states` is set, batches hold states, not words.
    """

    corpus: Corpus
    vectors: np.ndarray | None
    output: str
    throughout: bool = False
    """Whether a vector is the target after every token too."""
    codes: np.ndarray | None = None
    """The words' input vectors, if they are not one-hot."""
    states: Callable[[np.ndarray], np.ndarray] | None = None
    """From positions in the corpus to a fixed layer's states there, or to their table rows."""
    state_table: Array | None = None
    """The table on the device whose row indices `states` returns, if it does not return states."""

    def __len__(self) -> int:
        return len(self.corpus)

    @property
    def every_word(self) -> bool:
        return self.vectors is None or self.throughout

    @property
    def positions(self) -> np.ndarray:
        """Where in the corpus each item is."""
        return np.arange(len(self.corpus.tokens)) if self.every_word else self.corpus.ends

    @property
    def targets(self) -> np.ndarray | sparse.csr_array:
        """One row an item."""
        if self.vectors is None:
            return one_hot(self.corpus.following, len(self.corpus.words))
        return self.vectors[self.corpus.owners] if self.every_word else self.vectors

    def part(self, rows: np.ndarray | slice) -> Self:
        vectors = None if self.vectors is None else self.vectors[rows]
        return replace(self, corpus=self.corpus.part(rows), vectors=vectors)

    def _mean(self, power: int) -> np.ndarray:
        if self.vectors is None:
            counts = np.bincount(self.corpus.tokens, minlength=len(self.corpus.words))
            return counts / counts.sum()
        counts = self.corpus.lengths if self.every_word else np.ones(len(self), int)
        return np.einsum("i,ij->j", counts / counts.sum(), self.vectors**power)

    @cached_property
    def mean_target(self) -> np.ndarray:
        return self._mean(1)

    @property
    def resting_bias(self) -> np.ndarray:
        """The net input that gives the mean target: where a readout starts."""
        if self.output == "linear":
            return self.mean_target
        mean = self.mean_target.clip(1e-6, 1 - 1e-6)
        return np.log(mean) if self.output == "softmax" else special.logit(mean)

    @property
    def chance_loss(self) -> float:
        """The loss of always giving the mean target."""
        mean = self.mean_target
        if self.output == "linear":
            return (self._mean(2) - mean**2).sum() / 2
        outcomes = mean if self.output == "softmax" else [mean, 1 - mean.clip(max=1)]
        return special.entr(outcomes).sum()

    @cached_property
    def _width(self) -> int:
        # Rounded up to 4, 8, 12, 16, 24, 32, 48, ..., so that like corpora share compiled code.
        longest = int(self.corpus.lengths.max())
        step = max(4, 2 ** (math.ceil(math.log2(longest)) - 2))
        return step * math.ceil(longest / step)

    def batches(self, rows: np.ndarray) -> Batch:
        """The sentences with these row numbers, in the same arrangement. -1 is an empty place."""
        rows = rows[..., None]
        positions = self.corpus.ends[rows] + np.arange(1 - self._width, 1)
        spoken = positions >= self.corpus.starts[rows]
        positions = np.maximum(positions, self.corpus.starts[rows])
        items = positions if self.every_word else positions[..., -1:]
        counted = (spoken[..., -items.shape[-1] :] & (rows >= 0)).astype(np.float32)
        if self.vectors is None:
            targets = self.corpus.following[items]
        else:
            targets = self.vectors[np.broadcast_to(rows, items.shape)]
        if self.states is not None:
            return Batch(self.states(items), targets, counted, None, self.state_table)  # type: ignore[arg-type]
        tokens = np.where(spoken, self.corpus.tokens[positions], PADDING)
        codes = None if self.codes is None else self.codes[tokens]
        return Batch(tokens, targets, counted, codes)  # type: ignore[arg-type]


def output_for(vectors: np.ndarray | None, output: str) -> str:
    """The output function that suits these targets; one that was asked for must suit them."""
    if vectors is None:
        return "softmax" if output == "auto" else output
    outside = ((vectors < 0) | (vectors > 1)).any(axis=1)
    if output == "auto":
        return "linear" if outside.any() else "sigmoid"
    needs = "numbers from 0 to 1"
    if output == "softmax":
        outside |= np.abs(vectors.sum(axis=1) - 1) > 1e-3
        needs += " that sum to 1"
    if output != "linear" and outside.any():
        raise ValueError(
            f"output={output!r} needs {needs}, which targets[{outside.argmax()}] is not; "
            "use output='linear'"
        )
    return output

"""Learners that are perfectly trained and do not generalise."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from cogmodels import checks, frames
from cogmodels.arrays import one_hot
from cogmodels.corpus import Corpus, Sentence, tokenise


@dataclass(frozen=True)
class NGram:
    """Predicts from the last `order - 1` words, or from as many of them as it has seen together.

    Unsmoothed and of order 2, it is the baseline of Frank's talk. With `"witten-bell"` each context
    gives a share to the next shorter one, so that no trained word is impossible.
    """

    order: int = 2
    smoothing: Literal["witten-bell"] | None = None

    def __post_init__(self) -> None:
        checks.whole("order", self.order, most=20)
        checks.choice("smoothing", self.smoothing, [None, "witten-bell"])

    def fit(
        self, sentences: Iterable[Sentence], targets: ArrayLike | None = None, *, seed: int = 0
    ) -> "TrainedNGram":
        corpus = Corpus.for_next_words(sentences, targets)
        positions, following = (
            np.arange(len(corpus.tokens)),
            one_hot(corpus.following, len(corpus.words)),
        )
        context, levels = np.zeros_like(positions), []
        for length in range(self.order):
            keys, context = np.unique(
                _keys(corpus, positions, context, length), return_inverse=True
            )
            levels.append((keys, (one_hot(context, len(keys)).T @ following).tocsr()))
        return TrainedNGram(corpus.words, levels, self.smoothing is not None)


def _keys(corpus: Corpus, positions: np.ndarray, shorter: np.ndarray, length: int) -> np.ndarray:
    """A number for each position's last `length` tokens, from that of its next shorter context."""
    earlier = np.maximum(positions + 1 - length, corpus.starts[corpus.owners[positions]])
    return shorter * len(corpus.words) + corpus.tokens[earlier] if length else shorter


@dataclass(frozen=True, eq=False, repr=False)
class TrainedNGram:
    words: tuple[str, ...]
    levels: list[tuple[np.ndarray, sparse.csr_array]]
    """For each length of context, the sorted keys of those seen, and what followed each."""
    smoothed: bool

    def __repr__(self) -> str:
        return f"<TrainedNGram: order {len(self.levels)}, {len(self.words) - 1:,} words>"

    def predict(self, sentences: Iterable[Sentence]) -> np.ndarray:
        corpus = Corpus.encode(sentences, self.words)
        found = np.zeros((len(corpus), len(self.words)))
        rows, context = np.arange(len(corpus)), np.zeros(len(corpus), np.int64)
        for length, (keys, table) in enumerate(self.levels):
            asked = _keys(corpus, corpus.ends[rows], context, length)
            context = np.searchsorted(keys, asked).clip(max=len(keys) - 1)
            rows, context = rows[keys[context] == asked], context[keys[context] == asked]
            counts = table[context].toarray()
            if self.smoothed and length:
                counts += np.count_nonzero(counts, axis=1, keepdims=True) * found[rows]
            found[rows] = counts / counts.sum(axis=1, keepdims=True)
        return found


@dataclass(frozen=True)
class Memoriser:
    """Recalls a trained sentence's target, and answers any other with the mean of all targets."""

    def fit(
        self, sentences: Iterable[Sentence], targets: ArrayLike | None = None, *, seed: int = 0
    ) -> "TrainedMemoriser":
        frames.validate_row_order(sentences=sentences, targets=targets)
        split = tokenise(sentences)
        vectors = checks.targets(targets, len(split))
        rows: dict[tuple[str, ...], int] = {}
        members = one_hot(
            np.array([rows.setdefault(words, len(rows)) for words in split]), len(rows)
        ).T
        recalled = members @ vectors / members.sum(axis=1)[:, None]
        return TrainedMemoriser(rows, np.vstack([recalled, vectors.mean(axis=0)]))


@dataclass(frozen=True, eq=False, repr=False)
class TrainedMemoriser:
    rows: Mapping[tuple[str, ...], int]
    answers: np.ndarray  # the last row is for new sentences

    def __repr__(self) -> str:
        return f"<TrainedMemoriser: {len(self.rows):,} sentences>"

    def predict(self, sentences: Iterable[Sentence]) -> np.ndarray:
        return self.answers[[self.rows.get(words, -1) for words in tokenise(sentences)]]

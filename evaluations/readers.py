"""Prototype and exemplar models applied to sentences, by coding the sentences as vectors."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cogmodels import checks, frames
from cogmodels.corpus import Corpus, Sentence
from concepts.exemplar import Exemplar
from concepts.learners import TrainedLearner
from concepts.prototype import Prototype

MAX_CODES = 300_000_000


@dataclass(frozen=True)
class PrefixModel:
    """A concept model of next words.

    A prefix is coded by which word, or the sentence's start, stands at each distance from its end,
    up to `window`, weighted by `decay ** distance`.
    """

    learner: Prototype | Exemplar
    window: int = 6
    decay: float = 0.9

    def __post_init__(self) -> None:
        checks.whole("window", self.window, most=100)
        checks.number("decay", self.decay, most=1)

    def fit(
        self, sentences: Iterable[Sentence], targets: np.ndarray | None = None, *, seed: int = 0
    ) -> "PrefixReader":
        corpus = Corpus.for_next_words(sentences, targets)
        codes = self.prefix_codes(corpus, np.arange(len(corpus.tokens)))
        return PrefixReader(corpus.words, self, self.learner.fit(codes, corpus.following))

    def prefix_codes(self, corpus: Corpus, positions: np.ndarray) -> np.ndarray:
        starts = corpus.starts[corpus.owners[positions]]
        _check_size(len(positions), self.window * len(corpus.words))
        codes = np.zeros((len(positions), self.window, len(corpus.words)), np.float32)
        for distance in range(self.window):
            rows = np.flatnonzero(positions - distance >= starts)
            codes[rows, distance, corpus.tokens[positions[rows] - distance]] = self.decay**distance
        return codes.reshape(len(positions), -1)


@dataclass(frozen=True, eq=False)
class PrefixReader:
    words: tuple[str, ...]
    model: PrefixModel
    learner: TrainedLearner

    def predict(self, sentences: Iterable[Sentence]) -> np.ndarray:
        corpus = Corpus.encode(sentences, self.words)
        return self.learner.probabilities(self.model.prefix_codes(corpus, corpus.ends))


@dataclass(frozen=True)
class SentenceModel:
    """A concept model of sentences, coded by counts of words and of word pairs, at unit length."""

    learner: Prototype | Exemplar

    def fit(
        self, sentences: Iterable[Sentence], targets: np.ndarray | None = None, *, seed: int = 0
    ) -> "SentenceReader":
        frames.validate_row_order(sentences=sentences, targets=targets)
        corpus = Corpus.for_training(sentences)
        pairs, vectors = np.unique(_pairs(corpus)), checks.targets(targets, len(corpus))
        return SentenceReader(
            corpus.words, pairs, self.learner.fit(_sentence_codes(corpus, pairs), vectors)
        )


@dataclass(frozen=True, eq=False)
class SentenceReader:
    words: tuple[str, ...]
    pairs: np.ndarray  # those seen in training; no prototype or exemplar has any other
    learner: TrainedLearner

    def predict(self, sentences: Iterable[Sentence]) -> np.ndarray:
        return self.learner.predict(
            _sentence_codes(Corpus.encode(sentences, self.words), self.pairs)
        )


def _check_size(items: int, features: int) -> None:
    if items * features > MAX_CODES:
        raise ValueError(
            f"{items:,} items of {features:,} features pass the concept models' limit of "
            f"{MAX_CODES:,} numbers; use fewer sentences, or only the networks (models=srn,esn)"
        )


def _pairs(corpus: Corpus) -> np.ndarray:
    return corpus.tokens.astype(np.int64) * len(corpus.words) + corpus.following


def _sentence_codes(corpus: Corpus, known_pairs: np.ndarray) -> np.ndarray:
    owners, pairs = corpus.owners, _pairs(corpus)
    known = np.isin(pairs, known_pairs)
    _check_size(len(corpus), len(corpus.words) + len(known_pairs))
    codes = np.zeros((len(corpus), len(corpus.words) + len(known_pairs)))
    np.add.at(codes, (owners, corpus.tokens), 1)
    np.add.at(
        codes, (owners[known], len(corpus.words) + np.searchsorted(known_pairs, pairs[known])), 1
    )
    return codes / np.linalg.norm(codes, axis=1, keepdims=True)

"""Sentences as words, and as numbers."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from cogmodels import frames
from cogmodels.checks import unknown

Sentence = str | Sequence[str]

END = "</s>"
"""The boundary between sentences: heard before a first word, and predicted after a last."""


class SentenceError(ValueError):
    """An error in one sentence of a list. Its arguments are the index, the words and the cause."""

    def __str__(self) -> str:
        index, words, cause = self.args
        return f"sentences[{index}] ({' '.join(words)!r:.80}): {cause}"


def words_of(sentence: Sentence) -> tuple[str, ...]:
    """A string is split at white space; a list of words is taken as it is."""
    if isinstance(sentence, str):
        return tuple(sentence.split())
    if isinstance(sentence, Mapping) or hasattr(sentence, "columns"):
        raise ValueError(
            f"a sentence must be a string or a list of words, not a {type(sentence).__name__}; "
            "select the field that contains the text"
        )
    if isinstance(sentence, Iterable):
        words = tuple(sentence)
        if all(isinstance(word, str) for word in words):
            return words
    raise ValueError(f"a sentence must be a string or a list of words, not {sentence!r}")


def tokenise(sentences: Iterable[Sentence]) -> list[tuple[str, ...]]:
    return list(_each(sentences))


def _each(sentences: Iterable[Sentence]) -> Iterator[tuple[str, ...]]:
    if isinstance(sentences, str) or not isinstance(sentences, Iterable):
        raise ValueError(f"expected a list of sentences, not {sentences!r:.60}; put it in a list")
    return map(words_of, frames.unwrap_column("sentences", sentences))


@dataclass(frozen=True, eq=False)
class Corpus:
    """Sentences end to end as word numbers, each led by the boundary, whose number is 0."""

    words: tuple[str, ...]
    tokens: np.ndarray
    lengths: np.ndarray  # of each sentence, its boundary included

    @classmethod
    def for_training(
        cls, sentences: Iterable[Sentence], vocabulary: Iterable[str] = ()
    ) -> "Corpus":
        """Encode sentences. Their words and those of `vocabulary` are numbered alphabetically."""
        number: dict[str, int] = defaultdict(count(1).__next__)
        tokens, lengths = _numbered(sentences, number)
        if not len(lengths):
            raise ValueError("there are no sentences to learn from")
        if lengths.min() == 1:
            raise ValueError(f"sentences[{lengths.argmin()}] is empty; leave it out")
        extra = frames.unwrap_column("vocabulary", vocabulary)
        extra_words = words_of(list(extra) if isinstance(extra, Mapping) else extra)
        words = (END, *sorted({*number, *extra_words} - {END}))
        place = {word: index for index, word in enumerate(words)}
        return cls(words, np.array([0, *map(place.get, number)], np.int32)[tokens], lengths)

    @classmethod
    def for_next_words(cls, sentences: Iterable[Sentence], targets: object) -> "Corpus":
        """Likewise, for a model that can learn nothing else."""
        if targets is not None:
            raise ValueError("this model predicts next words, and takes no targets")
        return cls.for_training(sentences)

    @classmethod
    def encode(cls, sentences: Iterable[Sentence], words: tuple[str, ...]) -> "Corpus":
        number = {word: index for index, word in enumerate(words) if word != END}
        return cls(words, *_numbered(sentences, number))

    def __len__(self) -> int:
        return len(self.lengths)

    def part(self, rows: np.ndarray | slice) -> "Corpus":
        return Corpus(self.words, self.tokens[self.positions(rows)], self.lengths[rows])

    def positions(self, rows: np.ndarray | slice) -> np.ndarray:
        """Where the tokens of these sentences are."""
        lengths = self.lengths[rows]
        shifts = self.starts[rows] - (np.cumsum(lengths) - lengths)
        return np.arange(lengths.sum()) + shifts.repeat(lengths)

    @cached_property
    def owners(self) -> np.ndarray:
        """The sentence that each token is in."""
        return np.arange(len(self)).repeat(self.lengths)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def ends(self) -> np.ndarray:
        """The position of each sentence's last token."""
        return np.cumsum(self.lengths) - 1

    @cached_property
    def following(self) -> np.ndarray:
        """The token after each token."""
        return np.roll(self.tokens, -1)


def _numbered(
    sentences: Iterable[Sentence], number: dict[str, int]
) -> tuple[np.ndarray, np.ndarray]:
    """The tokens and lengths. Only one sentence at a time is held as words."""
    tokens, lengths = array("i"), array("q")
    for row, words in enumerate(_each(sentences)):
        try:
            if END in words:
                raise KeyError(END)
            tokens.append(0)
            tokens.extend(map(number.__getitem__, words))
        except KeyError as error:
            problem = unknown("word", error.args[0], number)
            if END in words:
                problem = f"{END} is added to each sentence for you; leave it out"
            raise SentenceError(row, words, problem) from None
        lengths.append(len(words) + 1)
    return np.array(tokens, np.int32), np.array(lengths, np.int64)

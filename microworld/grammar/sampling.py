"""Drawing many sentences at once, rewriting every unfinished symbol in each round."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cogmodels.progress import progress
from microworld.grammar.pcfg import PCFG, START

MAX_WORDS = 10_000
_AT_ONCE = 2000
_BARREN_DRAWS = 200_000


def sample(pcfg: PCFG, count: int, random: np.random.Generator, max_words: int | None) -> list[str]:
    """With `max_words`, longer sentences are discarded and drawn again."""
    sampler = _Sampler(pcfg)
    sentences: list[str] = []
    barren = 0
    with progress("sampling", count, "sentence") as bar:
        while len(sentences) < count:
            # Always a whole batch, so that a longer sample continues a shorter one.
            drawn = sampler.draw(random, max_words or MAX_WORDS)[
                : count - len(sentences) if max_words is None else None
            ]
            kept = [sentence for sentence in drawn if sentence is not None]
            if max_words is None and len(kept) < len(drawn):
                raise ValueError(
                    f"a sentence grew past {MAX_WORDS:,} words; give recursive rules less "
                    "weight, or pass max_words"
                )
            barren = 0 if kept else barren + _AT_ONCE
            if barren >= _BARREN_DRAWS:
                raise ValueError(
                    f"none of {barren:,} sentences had at most {max_words} words; raise max_words"
                )
            sentences += kept
            bar.update(len(kept))
    return sentences[:count]


class _Sampler:
    def __init__(self, pcfg: PCFG) -> None:
        number = pcfg.number()
        self._symbols = len(pcfg.names)
        self._spelling = np.array([str(item) for item in number], object)
        productions = sorted(pcfg.productions, key=lambda production: production.left)
        lefts = np.array([production.left for production in productions])
        # Each symbol's probabilities sum to 1, so symbol n owns the stretch from n to n + 1.
        self._thresholds = np.cumsum([production.probability for production in productions])
        self._first = np.searchsorted(lefts, np.arange(self._symbols + 1))
        rights = [[number[item] for item in p.right] for p in productions]
        self._sizes = np.array([len(right) for right in rights], np.int32)
        self._items = np.array([item for right in rights for item in right], np.int32)
        self._offsets = np.cumsum(self._sizes) - self._sizes

    def draw(self, random: np.random.Generator, max_words: int) -> list[str | None]:
        """A batch of sentences, with None for each that was too long."""
        symbols, owners = np.full(_AT_ONCE, START), np.arange(_AT_ONCE)
        words, levels = np.zeros(_AT_ONCE, int), []
        while len(symbols):
            picks = np.searchsorted(
                self._thresholds, symbols + random.random(len(symbols)), "right"
            )
            chosen = picks.clip(self._first[symbols], self._first[symbols + 1] - 1)
            sizes = self._sizes[chosen]
            shift = self._offsets[chosen] - (np.cumsum(sizes) - sizes)
            items = self._items[np.repeat(shift, sizes) + np.arange(sizes.sum())]
            owners, is_word = np.repeat(owners, sizes), items >= self._symbols
            words += np.bincount(owners[is_word], minlength=_AT_ONCE)
            rewritten = ~is_word & (words[owners] <= max_words)
            levels.append(_Level(sizes, items, is_word, rewritten))
            symbols, owners = items[rewritten], owners[rewritten]
        short = words <= max_words
        spelt = self._spelling[_in_order(levels, words)[short.repeat(words)]].tolist()
        spans = pairwise([0, *np.cumsum(words * short).tolist()])
        return [
            " ".join(spelt[start:end]) if kept else None
            for (start, end), kept in zip(spans, short.tolist(), strict=True)
        ]


class _Level(NamedTuple):
    """One depth of all the trees: how many children each symbol above has, and those children."""

    sizes: np.ndarray
    items: np.ndarray
    is_word: np.ndarray
    rewritten: np.ndarray


def _in_order(levels: list[_Level], words: np.ndarray) -> np.ndarray:
    """The trees' words from left to right. Lengths are summed upward, and places handed down."""
    lengths, offsets = np.empty(0, int), []
    for sizes, _, is_word, rewritten in reversed(levels):
        spans = is_word.astype(int)
        spans[rewritten] = lengths
        before = np.concatenate([[0], spans.cumsum()])
        edges = before[np.concatenate([[0], sizes.cumsum()])]
        lengths = np.diff(edges)
        offsets.append((before[:-1] - edges[:-1].repeat(sizes)).astype(np.int32))
    found, starts = np.empty(words.sum(), np.int32), words.cumsum() - words
    for sizes, items, is_word, rewritten in levels:
        places = starts.repeat(sizes) + offsets.pop()
        found[places[is_word]], starts = items[is_word], places[rewritten]
    return found

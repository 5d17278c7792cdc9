"""The dictionaries, and the sums that are drawn from them."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from cogmodels.arrays import read_only, unit
from concepts import Space
from concepts.text.documents import documents
from evaluations.given import GivenVectors

TALK_WORDS, TALK_DIMENSIONS = 500_000, 600
_PARAGRAPHS, _ENOUGH_SENTENCES = 100_000, 10
_SENTENCE_END = re.compile(r"(?<=[a-z)][.!?])\s+(?=[A-Z])")
_TOKEN = re.compile(r"\w+|[^\w\s]")

Bag = dict[str, float]


@lru_cache(maxsize=1)
def synthetic(words: int, dimensions: int) -> Space:
    vectors = np.random.default_rng(600).standard_normal((words, dimensions), np.float32)
    read_only(vectors)  # so that it is not copied
    return Space([f"w{row}" for row in range(words)], vectors)


@lru_cache(maxsize=2)
def real(vectors: GivenVectors, words: int | None, dimensions: int | None) -> Space:
    space = vectors.space()
    for name, asked, size in [
        ("dictionary", words, len(space)),
        ("dimensions", dimensions, space.dimensions),
    ]:
        if asked and asked > size:
            raise ValueError(
                f"{name} is {asked:,}, but {vectors.name} has only {size:,}; "
                f"set {name} to that or to all"
            )
    space = space.first(words or len(space))
    return Space(space.words, space.vectors[:, :dimensions]) if dimensions else space


@lru_cache(maxsize=1)
def sentences(corpus: Path, space: Space) -> dict[int, list[list[str]]]:
    """By their number of distinct vectors, the sentences whose every token has one."""
    found = defaultdict(list)
    names: dict[str, str | None] = {}
    for paragraph in islice(documents(corpus, titles=False), _PARAGRAPHS):
        for sentence in _SENTENCE_END.split(paragraph):
            tokens = _TOKEN.findall(sentence)
            for token in set(tokens).difference(names):
                known = token in space and space[token].any()
                names[token] = space.words[space.rows(token)[0]] if known else None
            words = [name for token in tokens if (name := names[token])]
            if len(words) == len(tokens):
                found[len(set(words))].append(words)
    return {size: each for size, each in found.items() if len(each) >= _ENOUGH_SENTENCES}


def weighted(words: list[str], weights: str, random: np.random.Generator) -> Bag:
    drawn = {
        "varied": random.uniform(0.5, 1.5, len(words)),
        "equal": np.ones(len(words)),
        "heavy-tailed": random.lognormal(0, 1, len(words)),
    }
    return dict(zip(words, drawn[weights] / drawn[weights].sum(), strict=True))


def random_words(space: Space, count: int, random: np.random.Generator) -> list[str]:
    """Other than those with zero vectors, which leave no trace in a sum."""
    rows = random.choice(len(space), min(len(space), 2 * count + 100), replace=False)
    return [space.words[row] for row in rows if space.vectors[row].any()][:count]


def nearby_words(space: Space, count: int, random: np.random.Generator) -> list[str]:
    centre = space[random_words(space, 1, random)[0]]
    return [word for word, _ in space.nearest(centre, count)]


def with_noise(vectors: np.ndarray, noise: float, random: np.random.Generator) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors + noise * lengths * unit(random.normal(size=vectors.shape))

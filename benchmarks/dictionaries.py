"""The dictionaries and sums that the word-space benchmarks share."""

from collections.abc import Iterator

import numpy as np

from concepts import Space, load_vectors


def clustered(words: int, dimensions: int) -> Space:
    """Not used in tuning: clusters, a power-law spectrum, a common direction, uneven lengths."""
    random = np.random.default_rng(2027)
    vectors = random.standard_normal((words, dimensions), np.float32)
    centres = random.standard_normal((2000, dimensions), np.float32) + 0.3
    for part in np.array_split(vectors, words // 10_000 + 1):
        part += 0.7 * centres[random.integers(len(centres), size=len(part))]
        part *= np.arange(1, dimensions + 1) ** -0.4 * random.lognormal(0, 0.2, (len(part), 1))
    vectors.flags.writeable = False
    return Space([f"w{row}" for row in range(words)], vectors)


def both() -> Iterator[tuple[str, Space]]:
    yield "default", load_vectors()
    yield "clustered", clustered(250_000, 384)


def sums(
    space: Space, terms: int, count: int, weights: str = "varied"
) -> tuple[list[set[str]], np.ndarray]:
    from evaluations.studies.recovery.sums import random_words, weighted

    random = np.random.default_rng([2027, terms])
    bags = [weighted(random_words(space, terms, random), weights, random) for _ in range(count)]
    return list(map(set, bags)), space.blend(bags).astype(np.float32)

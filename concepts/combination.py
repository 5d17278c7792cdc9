"""Concepts made from others: between them, joined, or shifted by analogy."""

from collections.abc import Iterable

from cogmodels import checks, frames
from concepts import queries
from concepts.decomposition import Decomposition
from concepts.queries import Query, Words
from concepts.space import Space

_NEIGHBOURS = 30


def between(
    space: Space, word: str, max_terms: int = 2, among: Words | None = None
) -> Decomposition:
    """The other words that this one lies most nearly between, with shares that sum to 1."""
    near = _near(space, space[word], max_terms, word, among)
    return space.decompose(word, convex=True, max_terms=max_terms, among=near, effort=0)


def combine(
    space: Space, concepts: Iterable[Query], k: int = 10, among: Words | None = None
) -> list[tuple[str, float]]:
    """The words most typical of all the concepts at once: goldfish, for pet and fish."""
    concepts = (
        [concepts]
        if isinstance(concepts, str)
        else list(frames.unwrap_column("concepts", concepts))
    )
    if not concepts:
        raise ValueError("there is nothing to combine; give two or more words, blends or vectors")
    prototype = queries.directions(space, concepts)[0].mean(axis=0)
    names = [concept for concept in concepts if isinstance(concept, str)]
    return space.nearest(prototype, k, exclude=names, among=among)


def shift(
    space: Space,
    concept: Query,
    source: str,
    target: str,
    max_terms: int = 6,
    among: Words | None = None,
) -> Decomposition:
    """The exemplars of `concept - source + target`."""
    moved = queries.one(space, concept) - space[source] + space[target]
    near = _near(space, moved, max_terms, source, among)
    return space.decompose(moved, max_terms=max_terms, among=near, effort=0)


def _near(
    space: Space, query: Query, max_terms: int, exclude: str, among: Words | None
) -> list[str]:
    """Of a whole dictionary, some unrelated word would always lower the residual by chance."""
    count = max(_NEIGHBOURS, 3 * checks.whole("max_terms", max_terms))
    return [word for word, _ in space.nearest(query, count, exclude=exclude, among=among)]

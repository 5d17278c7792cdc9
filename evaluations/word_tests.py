"""Scoring a word space on analogy questions and on people's ratings of similarity."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from cogmodels.downloads import Download
from cogmodels.files import read_text
from concepts import Space

COPIES = (
    "https://raw.githubusercontent.com/commonsense/conceptnet5/"
    "fda1b39607ea6f07e41ddce22d9d5f8360ded581/conceptnet5/support_data/"
)
ANALOGIES = Download(
    "lexical/google_analogies.txt",
    COPIES + "google-analogies/questions-words.txt",
    "8c29b3332afc46f3fb8be04cb5297bf96f39aa7131272dff57869b4485b22a36",
)
SIMLEX = Download(
    "lexical/simlex999.tsv",
    COPIES + "simlex/SimLex-999.txt",
    "ca00ff8515a36cde32d13c2b83def23f5a167b67db93ebfcfb7dae039ba22c0b",
)

Questions = Mapping[str, Iterable[Sequence[str]]]


class SimilarityScore(NamedTuple):
    spearman: float
    scored: int
    """The pairs for which the space has both words."""
    pairs: int


def score_analogies(space: Space, questions: Questions | None = None) -> pd.DataFrame:
    """For each section and for `all`: `accuracy` on the `scored` questions, whose words the space
    has, and the number of `questions`.

    `questions` maps sections to `(a, b, c, answer)`; by default, Mikolov and others' (2013).
    """
    counts = {}
    for section, items in (_google() if questions is None else questions).items():
        listed = [_spelt(space, item, 4) for item in items]
        known = list(filter(None, listed))
        a, b, c, answers = zip(*known, strict=True) if known else [()] * 4
        best = [found[0][0] if found else None for found in space.analogy(a, b, c, k=1)]
        right = sum(
            word == space.words[row] for word, row in zip(best, space.rows(answers), strict=True)
        )
        counts[section] = (right, len(known), len(listed))
    table = pd.DataFrame.from_dict(counts, "index", columns=["right", "scored", "questions"])
    table = pd.concat([table, table.sum().to_frame("all").T])
    if not table["scored"].any():
        raise ValueError("the space lacks a word of every question, so none can be scored")
    table.insert(0, "accuracy", table.pop("right") / table["scored"])
    return table


def score_similarity(
    space: Space, ratings: Iterable[tuple[str, str, float]] | None = None
) -> SimilarityScore:
    """The rank correlation of cosines with `(word, word, rating)`; by default with SimLex-999
    (Hill, Reichart and Korhonen 2015).
    """
    listed = list(_simlex() if ratings is None else ratings)
    known = [(*pair, item[-1]) for item in listed if (pair := _spelt(space, item[:-1], 2))]
    if len(known) < 3:
        raise ValueError(f"the space has both words of only {len(known)} pairs; 3 are needed")
    first, second, rated = zip(*known, strict=True)
    if not np.isfinite(rated).all() or len(set(rated)) == 1:
        raise ValueError("the ratings must be finite numbers, and not all the same")
    correlation = stats.spearmanr(space.similarity(first, second), rated).statistic
    return SimilarityScore(float(correlation), len(known), len(listed))


def _spelt(space: Space, words: Sequence[str], count: int) -> list[str] | None:
    """The words as the space has them, in lower case if need be; None if one has no vector."""
    if isinstance(words, str) or len(words) != count:
        raise ValueError(f"expected {count} words, not {words!r}")
    forms = [word if word in space else word.lower() for word in words]
    return forms if all(form in space and space[form].any() for form in forms) else None


def _google() -> Questions:
    sections = (text.strip().splitlines() for text in read_text(ANALOGIES.fetch()).split(":")[1:])
    return {name: [line.split() for line in lines] for name, *lines in sections}


def _simlex() -> Iterator[tuple[str, str, float]]:
    for line in read_text(SIMLEX.fetch()).splitlines()[1:]:
        first, second, _, rating, *_ = line.split("\t")
        yield first, second, float(rating)

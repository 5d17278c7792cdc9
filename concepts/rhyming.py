"""Rhyming pairs of words whose sum means a given word: "head bed" for a pillow."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from cogmodels import archives, checks
from cogmodels.arrays import unit
from cogmodels.downloads import Download
from concepts import queries
from concepts.queries import Query
from concepts.space import Space

_CMU = Download(
    "lexical/cmudict.dict.gz",
    "https://raw.githubusercontent.com/cmusphinx/cmudict/"
    "0f8072f814306c5ee4fbf992ed853601b12c01f9/cmudict.dict",
    "81917843c7f44ce2b094ac63873c2c7a4cf802040792c455ba3ca406891c3d22",
)
_CANDIDATES = 2000
# The consonants before the last stressed vowel, and all from that vowel on.
_ENDING = re.compile(r"((?:[A-Z]+ )*)([A-Z]+[12](?: [A-Z]+0?)*)$")


def rhymes(
    space: Space, query: Query, k: int = 10, pronunciations: Mapping[str, str] | None = None
) -> list[tuple[str, str, float]]:
    """`(word, word, cosine)` for the rhyming pairs whose mean direction is nearest to the query.

    Words rhyme if they sound alike from their last stressed vowel on, and differ just before it.
    `pronunciations` maps lower-case words to ARPAbet (`"HH EH1 D"`); by default it is Carnegie
    Mellon's dictionary.
    """
    checks.whole("k", k)
    queries.one(space, query)
    sounds = _read(_CMU.fetch()) if pronunciations is None else pronunciations
    spoken = [word for word in space.words if word.lower() in sounds]
    if not spoken:
        raise ValueError("no word of this space has a pronunciation; give them as pronunciations")
    groups = defaultdict(list)
    for word, cosine in space.nearest(query, _CANDIDATES, among=spoken):
        # A form of the query's own word would be no riddle.
        given_away = isinstance(query, str) and word.lower().startswith(query.lower())
        if (match := _ENDING.search(sounds[word.lower()])) and not given_away:
            groups[re.sub(r"\d", "", match[2])].append(
                (word, cosine, "".join(match[1].split()[-1:]))
            )
    pairs = []
    for group in groups.values():
        words, cosines, onsets = zip(*group, strict=True)
        pairs += _pairs(space, words, np.array(cosines), np.array(onsets))
    return sorted(pairs, key=lambda pair: -pair[2])[:k]


def _pairs(
    space: Space, words: Sequence[str], cosines: np.ndarray, onsets: np.ndarray
) -> list[tuple[str, str, float]]:
    rows = unit(space[words])
    first, second = np.nonzero(np.triu(onsets != onsets[:, None]))
    lengths = np.sqrt((2 + 2 * (rows @ rows.T)[first, second]).clip(min=1e-12))
    scores = ((cosines[first] + cosines[second]) / lengths).tolist()
    return [
        (words[a], words[b], score)
        for a, b, score in zip(first.tolist(), second.tolist(), scores, strict=True)
        if words[a] not in words[b] and words[b] not in words[a]
    ]


@cache
def _read(path: Path) -> dict[str, str]:
    """Each word's first pronunciation. The others have keys such as `read(2)`."""
    entries = (line.partition(" #")[0].strip() for line in archives.lines(path))
    return dict(entry.partition(" ")[::2] for entry in entries)

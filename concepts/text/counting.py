"""Counting the words of documents, in any script.

Each batch is cut at white space by Arrow, and only its distinct pieces are then tokenised.
"""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import repeat

import numpy as np
import pyarrow as pa
from pyarrow import compute
from scipy import sparse

from cogmodels import checks
from cogmodels.progress import progress
from concepts.text.documents import UNITS, Texts, documents

TOKENS = ("words", "spaces")
_CHARACTERS_AT_ONCE = 8_000_000
_LOOSE_MARKS = r"(^| )[\p{M}\x{200c}\x{200d}]+"  # as an emoji leaves behind
_NO_WORD = r"[^\p{L}\p{M}\p{N}\x{200c}\x{200d}]+"


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How a model reads a corpus."""

    words: int | None = 50_000
    """Only the commonest so many that occur `min_count` times are kept."""
    min_count: int = 2
    unit: str = "auto"
    tokens: str = "words"

    def __post_init__(self) -> None:
        checks.whole("min_count", self.min_count)
        checks.choice("unit", self.unit, UNITS)
        checks.choice("tokens", self.tokens, TOKENS)
        if self.words is not None:
            checks.whole("words", self.words)

    def counted(self, corpus: Texts) -> tuple[tuple[str, ...], sparse.csr_array]:
        return counted(documents(corpus, self.unit), self.words, self.min_count, self.tokens)


def normalised(text: str) -> str:
    return unicodedata.normalize("NFC", text.lower())


def counted(
    texts: Iterable[str], words: int | None, min_count: int, tokens: str
) -> tuple[tuple[str, ...], sparse.csr_array]:
    """The commonest words, in order, and their counts in each document that has any."""
    numbers: dict[str, int] = {}
    parts = []
    for found, counts in _batches(texts, tokens):
        columns = [numbers.setdefault(word, len(numbers)) for word in found]
        parts.append((np.array(columns, np.int32), counts))
    totals, names = np.zeros(len(numbers)), list(numbers)
    for own, counts in parts:
        totals[own] += counts.sum(axis=0, dtype=float)
    kept = np.argsort(-totals, kind="stable")[:words]
    if not len(kept := kept[totals[kept] >= min_count]):
        problem = f"no word occurs min_count = {min_count} times" if names else "it has no words"
        raise ValueError(f"the corpus is empty: {problem}")
    places = np.full(len(numbers), -1, np.int32)
    places[kept] = np.arange(len(kept))
    blocks = []
    while parts:
        own, counts = parts.pop(0)
        counts = counts @ _selection(places[own], len(kept))
        blocks.append(counts[np.diff(counts.indptr) > 0])
    return tuple(names[number] for number in kept), sparse.vstack(blocks, format="csr")


def counts_of(
    texts: Iterable[str], numbers: Mapping[str, int], size: int, tokens: str
) -> tuple[sparse.csr_array, np.ndarray]:
    """The counts of known words in every document, and how many other words each has."""
    blocks, others = [sparse.csr_array((0, size), dtype=np.float32)], [np.empty(0, int)]
    for found, counts in _batches(texts, tokens):
        places = np.array(list(map(numbers.get, found, repeat(-1))), np.int32)
        blocks.append(counts @ _selection(places, size))
        others.append((counts @ (places < 0)).astype(int))
    return sparse.vstack(blocks, format="csr"), np.concatenate(others)


def _selection(places: np.ndarray, size: int) -> sparse.csr_array:
    starts = np.r_[0, np.cumsum(places >= 0)].astype(np.int32)
    layout = (np.ones(starts[-1], np.float32), places[places >= 0], starts)
    return sparse.csr_array(layout, shape=(len(places), size))


def _batches(texts: Iterable[str], tokens: str) -> Iterator[tuple[list[str], sparse.csr_array]]:
    checks.choice("tokens", tokens, TOKENS)
    batch: list[str] = []
    size = 0
    with progress("reading the corpus", 0, "paragraph") as bar:
        for document in texts:
            batch.append(document)
            if (size := size + len(document)) > _CHARACTERS_AT_ONCE:
                yield _counts(batch, tokens)
                bar.update(len(batch))
                batch, size = [], 0
    if batch:
        yield _counts(batch, tokens)


def _counts(texts: list[str], tokens: str) -> tuple[list[str], sparse.csr_array]:
    pieces, by_document = _split(pa.array(texts, pa.string()))
    cleaned = pa.array(normalised("\n".join(pieces)).split("\n")[: len(pieces)], pa.string())
    if tokens == "words":
        cleaned = compute.replace_substring_regex(cleaned, _NO_WORD, " ")
        cleaned = compute.replace_substring_regex(cleaned, _LOOSE_MARKS, " ")
        cleaned = compute.replace_substring_regex(cleaned, r"(\p{Han})", r" \1 ")
    words, by_piece = _split(cleaned)
    return words, by_document @ by_piece


def _split(texts: pa.Array) -> tuple[list[str], sparse.csr_array]:
    """The distinct pieces between white space, and how often each text has each."""
    lists = compute.utf8_split_whitespace(texts)
    coded = compute.dictionary_encode(lists.values)
    pieces, codes = coded.dictionary.to_pylist(), coded.indices.to_numpy()
    layout = (np.ones(len(codes), np.float32), codes, lists.offsets.to_numpy())
    counts = sparse.csr_array(layout, shape=(len(texts), len(pieces)))
    if "" not in pieces:
        return pieces, counts
    places = np.insert(np.arange(len(pieces) - 1, dtype=np.int32), pieces.index(""), -1)
    pieces.remove("")
    return pieces, counts @ _selection(places, len(pieces))

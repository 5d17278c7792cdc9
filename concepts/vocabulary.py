"""The words of a space, and which row each stands for."""

import difflib
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from cogmodels import frames


class UnknownWordError(KeyError, ValueError):
    """A word that the space lacks. It is both a `KeyError` and a `ValueError`."""

    __str__ = ValueError.__str__  # KeyError's would put the message in quotes


class Vocabulary:
    def __init__(self, words: Iterable[str], aliases: Mapping[str, int]) -> None:
        self.words, self.aliases = tuple(words), aliases

    @classmethod
    def checked(cls, words: Iterable[str]) -> "Vocabulary":
        if isinstance(words, str | set | frozenset) or not isinstance(words, Iterable):
            raise ValueError(f"words must be a list of strings, not a {type(words).__name__}")
        listed = list(frames.unwrap_column("words", words))
        for row, word in enumerate(listed):
            if not isinstance(word, str):
                raise ValueError(
                    f"words[{row}] is {word!r}; expected a string. (pandas reads words such as "
                    "'null' and '7' as text only with keep_default_na=False and a dtype.)"
                )
        vocabulary = cls(map(str, listed), {})
        if len(vocabulary.rows) < len(listed):
            word, count = Counter(vocabulary.words).most_common(1)[0]
            raise ValueError(f"words has {word!r} {count} times; give each word one row")
        return vocabulary

    @cached_property
    def rows(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def __contains__(self, word: object) -> bool:
        return word in self.rows or word in self.aliases

    def row(self, word: str) -> int:
        if not isinstance(word, str):
            raise ValueError(f"expected a word, not {word!r}")
        if word not in self:
            close = " or ".join(map(repr, self._suggestions(word)))
            hint = f"did you mean {close}?" if close else "this space has none like it"
            raise UnknownWordError(f"unknown word {str(word)!r}; {hint}")
        return self.rows[word] if word in self.rows else self.aliases[word]

    def rows_of(self, words: str | Iterable[str]) -> np.ndarray:
        words = frames.unwrap_column("words", words)
        return np.array(list(map(self.row, [words] if isinstance(words, str) else words)), np.intp)

    def _find_concept_uris(self, word: str) -> list[str]:
        """Return up to three ConceptNet URIs for `word`, such as `/c/en/hen`, English first."""
        term = "_".join(word.lower().split())
        terms = {term, term.replace("-", "_")}
        uris = [
            key
            for key in self.words
            if key.startswith("/c/") and not terms.isdisjoint(key.split("/", 4)[3:4])
        ]
        return sorted(uris, key=lambda uri: not uri.startswith("/c/en/"))[:3]

    def _suggestions(self, word: str) -> list[str]:
        forms = [
            form
            for joined in (word.strip(), "_".join(word.split()), "-".join(word.split()))
            for form in (joined, joined.lower(), joined.title(), joined.upper())
        ]
        forms += [
            word[:n] + word[n + 1] + word[n] + word[n + 2 :] for n in range(len(word[:40]) - 1)
        ]
        if found := [form for form in forms if form in self]:
            return sorted(set(found), key=self.row)[:3]
        if found := self._find_concept_uris(word):
            return found
        # Comparing with millions of words would take a minute. A slip seldom changes both ends.
        word = word.lower()
        alike = (
            other
            for other in self.words
            if abs(len(other) - len(word)) < 3
            and (other[:1].lower() == word[:1] or other[-2:] == word[-2:])
        )
        spellings = {other.lower(): other for other in reversed(list(alike)[:40_000])}
        close = difflib.get_close_matches(word, spellings, n=12, cutoff=0.65)
        commonest = min(close, key=lambda other: self.rows[spellings[other]], default=None)
        return [spellings[other] for other in close if other in close[:2] or other == commonest]

"""The grammar object that users meet."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Self

from cogmodels import checks, frames
from cogmodels.corpus import END, Sentence, words_of
from cogmodels.files import FilePath, read_text
from cogmodels.logic.formula import TRUE, Formula, disjunction
from microworld.grammar import sampling
from microworld.grammar.earley import Column, Earley
from microworld.grammar.enumeration import MAX_SENTENCES, Enumerator
from microworld.grammar.grounding import EmptyLanguageError, ExpansionLimitError, Grounded, ground
from microworld.grammar.notation import Notation, diagnose_dead_ends, read_category, read_notation
from microworld.grammar.recognition import recognise_sentence

_EAGER_FEATURE_VALUES = 100_000  # A larger grammar is grounded only when a method needs its PCFG.


class Grammar:
    """A context-free grammar, with optional weights, features and meanings (docs/grammars.md).

    >>> grammar = Grammar.parse('''
    ...     S -> Name[WHO=?x] 'wins' {wins(?x)} | S 'again'
    ...     Name[WHO=bob] -> 'bob'
    ... ''')
    >>> grammar.next_words("bob wins")
    {'again': 0.5, '</s>': 0.5}
    >>> grammar.meaning("bob wins again")
    <Formula wins(bob)>
    """

    def __init__(self, notation: Notation) -> None:
        self._notation = notation
        self._is_large = False
        try:
            self._grounded = ground(notation, _EAGER_FEATURE_VALUES)
        except ExpansionLimitError:
            self._is_large = True

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse a grammar, with a warning if it uses a category that no rule can rewrite.

        Args:
            text: The rules, in NLTK's notation.
        """
        return cls._from_text(text, "grammar")

    @classmethod
    def read(cls, path: FilePath, *, encoding: str | None = None) -> Self:
        """Read a grammar from a file, as `parse` does from a string.

        Args:
            path: A text file of up to 20 MB.
            encoding: The file's encoding. By default UTF-8, UTF-16 or Windows-1252 is detected.
        """
        return cls._from_text(read_text(path, encoding=encoding), str(path))

    @classmethod
    def _from_text(cls, text: str, name: str) -> Self:
        notation = read_notation(text, name)
        dead_ends = diagnose_dead_ends(notation)
        try:
            grammar = cls(notation)
        except EmptyLanguageError as error:
            raise dead_ends or error from None
        if dead_ends:
            advice = (
                "No sentence uses these alternatives; correct the categories or add their rules"
            )
            warnings.warn(f"{dead_ends}\n{advice}", stacklevel=3)
        return grammar

    def __reduce__(self) -> tuple[type[Self], tuple[Notation]]:
        """Go to worker processes without the parser, whose factorisations cannot."""
        return type(self), (self._notation,)

    def __repr__(self) -> str:
        return f"<Grammar: {len(self._notation.rules)} rules, {len(self.words)} words>"

    @property
    def words(self) -> tuple[str, ...]:
        """The words that occur in some sentence, in alphabetical order.

        For a large feature grammar (docs/grammars.md), the words that occur in some rule.
        """
        return tuple(sorted(self._vocabulary)) if self._is_large else self._grounded.pcfg.words

    def starting_at(self, category: str) -> Self:
        """The grammar of one category's phrases, such as `"NP"` or `"N[NUM=pl]"`."""
        return type(self)(
            replace(self._notation, start=read_category(category, self._notation.features))
        )

    def without(self, words: Iterable[str]) -> Self:
        """The grammar less each rule that has one of these words; the others share its weight."""
        words = frames.unwrap_column("words", words)
        dropped = self._known(words_of(words if isinstance(words, str) else list(words)))
        rules = tuple(rule for rule in self._notation.rules if set(dropped).isdisjoint(rule.right))
        return type(self)(replace(self._notation, rules=rules))

    def sentences(self, max_words: int | None = None) -> list[str]:
        """Every sentence once, shortest first and then in alphabetical order."""
        phrases = self._enumerator.sentences(_checked_length(max_words), meanings=False)
        return [text[1:] for key in sorted(phrases) for text in sorted(phrases[key])]

    def sample(self, count: int, *, seed: int = 0, max_words: int | None = None) -> list[str]:
        """Independent draws, so with repeats. `max_words` conditions on the length."""
        self._check_proper()
        count = checks.whole("the number of sentences", count, 0, MAX_SENTENCES)
        return sampling.sample(
            self._grounded.pcfg, count, checks.generator(seed), _checked_length(max_words)
        )

    def next_words(self, prefix: Sentence = "") -> dict[str, float]:
        """The exact probability of each word that can come next, likeliest first."""
        self._check_proper()
        return self._continuations(self._column_after(words_of(prefix)))

    def probability(self, sentence: Sentence) -> float:
        """The probability of a whole sentence, over all its derivations; 0 if it has none."""
        self._check_proper()
        words = self._known(words_of(sentence))
        chart = self._parser.read(words)
        if len(chart) <= len(words):
            return 0.0
        probability = chart[-1].ending
        for column, word in zip(chart, words, strict=False):
            probability *= self._continuations(column)[word]
        return probability

    def __contains__(self, sentence: Sentence) -> bool:
        words = words_of(sentence)
        if self._is_large:
            return recognise_sentence(self._notation, words)
        chart = self._parser.read(words)
        return len(chart) > len(words) and chart[-1].ending > 0

    def meaning(self, sentence: Sentence) -> Formula:
        """What a sentence states. With several derivations, that one of their meanings holds."""
        words = words_of(sentence)
        if not (column := self._column_after(words)).ending > 0:
            raise ValueError(
                f"{' '.join(words)!r} is not a whole sentence; {self._expectation(column)}"
            )
        text = "".join(f" {word}" for word in words) + " "
        return self._meanings(len(words), lambda phrase: f"{phrase} " in text, shortest=len(words))[
            text.strip()
        ]

    def meanings(self, max_words: int | None = None) -> dict[str, Formula]:
        """Each of `sentences()` with its meaning; much faster than asking for them one by one."""
        return self._meanings(_checked_length(max_words), None, shortest=0)

    def _meanings(
        self, max_words: int | None, keep: Callable[[str], bool] | None, shortest: int
    ) -> dict[str, Formula]:
        if all(rule.meaning == TRUE for rule in self._notation.rules):
            raise ValueError(
                "this grammar has no meanings; write them in braces: V -> 'rains' {rain}"
            )
        readings = defaultdict(list)
        phrases = self._enumerator.sentences(max_words, meanings=True, keep=keep)
        for (length, reading), texts in sorted(phrases.items(), key=lambda entry: str(entry[0][1])):
            if length < shortest:
                continue
            if unset := [atom for atom in reading.atoms if "?" in atom or "<" in atom]:
                raise ValueError(
                    f"in {min(texts)[1:]!r}, no feature gives a name for the variable in {unset[0]}"
                )
            for text in texts:
                readings[length, text[1:]].append(reading)
        return {text: disjunction(readings[length, text]) for length, text in sorted(readings)}

    @cached_property
    def _grounded(self) -> Grounded:
        return ground(self._notation)

    @cached_property
    def _parser(self) -> Earley:
        return Earley(self._grounded.pcfg)

    @cached_property
    def _enumerator(self) -> Enumerator:
        return Enumerator(self._grounded.pcfg)

    @cached_property
    def _vocabulary(self) -> frozenset[str]:
        if not self._is_large:
            return frozenset(self.words)
        rules = self._notation.rules
        return frozenset(item for rule in rules for item in rule.right if isinstance(item, str))

    def _check_proper(self) -> None:
        if self._grounded.endless:
            raise ValueError(self._grounded.endless)

    def _known(self, words: tuple[str, ...]) -> tuple[str, ...]:
        for word in words:
            if word not in self._vocabulary:
                raise ValueError(
                    f"in {' '.join(words)!r}: {checks.unknown('word', word, self.words)}"
                )
        return words

    def _column_after(self, words: tuple[str, ...]) -> Column:
        chart = self._parser.read(self._known(words))
        if len(chart) <= len(words):
            raise ValueError(
                f"no sentence starts with {' '.join(words[: len(chart)])!r}: at word {len(chart)}, "
                f"{self._expectation(chart[-1])}"
            )
        return chart[-1]

    def _continuations(self, column: Column) -> dict[str, float]:
        weights = self._parser.word_probabilities(column)
        words = self._grounded.pcfg.words
        found = {words[index]: float(weights[index]) for index in weights.nonzero()[0]}
        if column.ending > 0:
            found[END] = column.ending
        return dict(sorted(found.items(), key=lambda entry: -entry[1]))

    def _expectation(self, column: Column) -> str:
        allowed = list(self._continuations(column))
        return "the grammar expects " + ", ".join(allowed[:12]) + (", ..." if allowed[12:] else "")


def _checked_length(max_words: int | None) -> int | None:
    return (
        None if max_words is None else checks.whole("max_words", max_words, most=sampling.MAX_WORDS)
    )

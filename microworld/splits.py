"""Dividing sentences into a training set and held-out groups, with no leak between them."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Literal

import numpy as np

from cogmodels.checks import choice, unknown
from cogmodels.corpus import Sentence, tokenise
from cogmodels.logic.formula import Formula, truth
from cogmodels.logic.parser import parse_formula

HoldOutRule = str | Formula | Callable[[str], bool]


class Split:
    """Training sentences and named groups of test sentences, checked when it is made.

    No test sentence may be a training sentence or be in two groups, no group may be empty, and
    each word of a test sentence must occur in training.
    """

    def __init__(self, train: Iterable[Sentence], test: Mapping[str, Iterable[Sentence]]) -> None:
        self.train = _as_text(train)
        self.test = {group: _as_text(items) for group, items in test.items()}
        if not self.train:
            raise ValueError("no sentence is left for training")
        home = dict.fromkeys(self.train, "the training set")
        words = {word for sentence in home for word in sentence.split()}
        for group, sentences in self.test.items():
            if not sentences:
                raise ValueError(f"the test group {group!r} has no sentences")
            here = f"the test group {group!r}"
            for sentence in sentences:
                if home.setdefault(sentence, here) != here:
                    raise ValueError(f"leak: {sentence!r} is in both {home[sentence]} and {here}")
                if unheard := set(sentence.split()) - words:
                    raise ValueError(
                        f"{sentence!r} in {here} has the word {min(unheard)!r}, which no training "
                        "sentence has; hold out combinations of words, not whole words"
                    )

    def __repr__(self) -> str:
        groups = ", ".join(f"{group}: {len(items):,}" for group, items in self.test.items())
        return f"<Split: {len(self.train):,} for training; {groups}>"

    def paraphrased(self, meaning: Callable[[str], Hashable]) -> dict[str, list[str]]:
        """For each group, its sentences that mean the same as some training sentence."""
        trained = set(map(meaning, self.train))
        return {
            group: [sentence for sentence in sentences if meaning(sentence) in trained]
            for group, sentences in self.test.items()
        }


def hold_out(
    sentences: Iterable[Sentence],
    rules: Mapping[str, HoldOutRule],
    overlap: Literal["last", "drop"] = "last",
) -> Split:
    """Withhold each sentence that meets a rule. One that meets several goes with the last, or is
    dropped.

    A rule is a function of the sentence, or a formula whose atoms are words or "quoted phrases",
    true where the sentence contains them.

    >>> split = hold_out(["a sees b", "b sees a", "a sees a"], {"new": '"sees b" & a'})
    >>> split.test["new"]
    ('a sees b',)
    """
    choice("overlap", overlap, ["last", "drop"])
    texts = np.array(_as_text(sentences), object)
    group_of = np.full(len(texts), -1)
    for number, (group, rule) in enumerate(rules.items()):
        met = _meeting(rule, texts, group)
        group_of[met] = np.where((group_of[met] < 0) | (overlap == "last"), number, len(rules))
    for number, (group, rule) in enumerate(rules.items()):
        if number not in group_of:
            raise ValueError(
                f"the test group {group!r} has no sentences: none meets its rule, "
                f"{getattr(rule, '__name__', rule)}, without being taken by another"
            )
    return Split(
        texts[group_of < 0], {group: texts[group_of == n] for n, group in enumerate(rules)}
    )


def _as_text(sentences: Iterable[Sentence]) -> tuple[str, ...]:
    return tuple(" ".join(words) for words in tokenise(sentences))


def _meeting(rule: HoldOutRule, texts: np.ndarray, group: str) -> np.ndarray:
    if callable(rule):
        return np.array([bool(rule(text)) for text in texts], bool)
    formula, values = parse_formula(rule), {}
    for atom in formula.atoms:
        phrase = " ".join(atom.strip('"').split())
        found = np.array([f" {phrase} " in f" {text} " for text in texts])
        if not found.any():  # a misspelt word would let test sentences into training
            words = {word for text in texts for word in text.split()}
            strange = [word for word in phrase.split() if word not in words]
            problem = unknown("word", strange[0], words) if strange else f"no sentence has {atom}"
            raise ValueError(f"in the rule for {group!r}: {problem}")
        values[atom] = np.where(found, 1, -1)
    return np.broadcast_to(truth(formula, values) > 0, len(texts))

"""SemEval 2012's questions on how well a pair of words shows class inclusion."""

import csv
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from cogmodels import checks
from cogmodels.downloads import Download
from cogmodels.files import read_text
from concepts import MRLSA, WordNet
from evaluations.claims import Claim
from evaluations.scoring import rows_of
from evaluations.studies.relations.material import (
    PAPER,
    Lexicon,
    RelationStudy,
    Scorer,
    Similar,
    beats,
    reaches,
    scorer,
    scores_of,
    with_interval,
)
from evaluations.study import Design, Row
from evaluations.word_tests import COPIES

_CHECKSUMS = {
    "1a": "70c443dc73c54bc137e1c88db03ac5d7b2752ada7a3239d2fb12f5f7bd0b0e93",
    "1b": "be229ed2c0466f280644fd3e1aaa9f6a08d2832ab9f8649d8c9e2082ceed7fa2",
    "1c": "e23a20243dd23b952e92ac624cae1149a2b5a3a1e5db78fbcae5cf95948ec3bc",
    "1d": "dc7a16471a4e7cffccf0a1b5d478015b4bc1d928d4fd483a95ea3be6898b094d",
}


class MaxDiff(NamedTuple):
    pairs: list[tuple[str, str]]
    """Four for each question, each as a member and its class."""
    chosen: np.ndarray
    """For least and for most illustrative, which of each question's pairs got most votes."""


Material = tuple[WordNet, dict[str, MaxDiff]]


def read_questions(name: str) -> MaxDiff:
    file, folder = f"Phase2Answers-{name}.txt", "dev" if name == "1a" else "test"
    address = f"{COPIES}semeval12-2/{folder}/{file}"
    text = read_text(Download(f"lexical/semeval2012/{file}", address, _CHECKSUMS[name]).fetch())
    votes: dict[tuple[str, ...], Counter[tuple[int, str]]] = defaultdict(Counter)
    for row in csv.reader(text.splitlines(), delimiter="\t"):
        if row and not row[0].startswith("#"):
            votes[tuple(row[:4])].update(enumerate(row[4:6]))
    counts = np.array([[[x[end, pair] for pair in q] for q, x in votes.items()] for end in (0, 1)])
    pairs = [pair.partition(":")[::-2] for question in votes for pair in question]
    return MaxDiff(pairs, counts == counts.max(axis=2, keepdims=True))


def maxdiff(scores: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Each question's accuracy, as by the task's scorer. A tie earns what a guess would.

    >>> maxdiff(np.array([[0, 1, 2, 2]]), np.array([[[1, 0, 0, 0]], [[0, 0, 0, 1]]]))
    array([0.75])
    """
    picked = np.array([scores == end(scores, axis=1, keepdims=True) for end in (np.min, np.max)])
    return ((picked * chosen).sum(axis=2) / picked.sum(axis=2)).mean(axis=0)


@dataclass(frozen=True)
class Including:
    """The degree to which the first word is a hyponym of the second, less the reverse."""

    rank: int | None = 300
    depth: int = 6
    contrast: bool = True

    def __post_init__(self) -> None:
        MRLSA(rank=self.rank)
        checks.whole("depth", self.depth, most=20)
        checks.choice("contrast", self.contrast, [True, False])

    def fit(self, lexicon: Lexicon, *, seed: int) -> Scorer:
        thesaurus = lexicon.thesaurus("none", self.depth)
        fitted = MRLSA(rank=self.rank, relations="hyponym").fit(thesaurus, seed=seed)

        def measure(members: list[str], classes: list[str]) -> np.ndarray:
            reverse = fitted.degree(members, classes, "hyponym") * self.contrast
            return fitted.degree(classes, members, "hyponym") - reverse

        return scorer(fitted, measure)


@dataclass(frozen=True)
class Lookup:
    """Whether WordNet links them directly."""

    def fit(self, lexicon: Lexicon, *, seed: int) -> Scorer:
        raw = Including(None, 1, False).fit(lexicon, seed=seed)
        return lambda *pair: np.sign(raw(*pair))


@dataclass(frozen=True)
class Combined:
    """WordNet's direction plus MRLSA's degree, times the cosine of word vectors."""

    including: Including = Including()

    def fit(self, lexicon: Lexicon, *, seed: int) -> Scorer:
        parts = (Including(None, self.including.depth), self.including, Similar())
        raw, latent, similar = (part.fit(lexicon, seed=seed) for part in parts)

        def score(*pair: Any) -> np.ndarray:
            # A pair with no vectors keeps its direction, at a middling cosine.
            return (np.sign(raw(*pair)) + latent(*pair)) * np.nan_to_num(
                similar(*pair), nan=0.3
            ).clip(min=0.01)

        return score


_CLAIMS = (
    *(
        Claim(
            f"{title} reaches the published accuracy",
            f"{PAPER}, is-a results",
            "at least 0.49, as the mean of 1b, 1c and 1d",
            partial(reaches, model, "test", "accuracy", 0.49),
            "is-a",
        )
        for model, title in [
            ("mrlsa-paper", "MRLSA on WordNet, as we read the paper,"),
            ("mrlsa", "MRLSA on WordNet's hyponyms to depth 6"),
            ("combined", "Our combination with word vectors"),
        ]
    ),
    Claim(
        "The decomposition discovers hypernyms that the thesaurus lacks",
        "Chang, Yih and Meek's talk, “discover unseen relations”",
        "more held-out hypernyms for MRLSA than for the raw tensor",
        partial(beats, "mrlsa", "raw", "held out", "accuracy"),
        "is-a",
    ),
)


@dataclass(frozen=True)
class IsA(RelationStudy):
    name = "is-a"
    description = (
        "Of four pairs such as “weapon: knife”, each model picks the most and least illustrative "
        "of class inclusion, and is right if most people agreed (Jurgens, Mohammad, Turney and "
        "Holyoak 2012). 1a is for development, and “test” is the mean of 1b, 1c and 1d. “Held out” "
        "asks for 300 hypernyms removed from WordNet, among five options. A tie counts as a guess. "
        "Intervals are over questions, which share their pairs, so they are if anything too narrow."
    )
    models: ClassVar[dict[str, Any]] = {
        "similarity": Similar(),
        "lookup": Lookup(),
        "mrlsa-paper": Including(depth=1, contrast=False),
        "mrlsa": Including(),
        "raw": Including(None),
        "combined": Combined(),
    }
    quick = Design(1, {"task": ["published", "held-out"]})
    full = Design(5, {"task": ["published", "held-out"]})
    claims = _CLAIMS
    links, metric, title = ("@", "~"), "accuracy", "accuracy"
    published: ClassVar[dict[str, dict[str, float]]] = {
        "lookup": {"test": 0.367},
        "MRLSA": {"test": 0.490},
        "MRLSA, with Encarta": {"test": 0.558},
    }

    def prepare(self) -> Material:
        names = list(_CHECKSUMS)[: None if self.split == "test" else 1]
        return WordNet.read(), {name: read_questions(name) for name in names}

    def score(self, material: Material, trained: Any, seed: int) -> list[Row]:
        wordnet, sets = material
        if self.task == "held-out":
            return self.rediscovered(wordnet, trained, seed)
        groups = {}
        for name, (pairs, chosen) in sets.items():
            scores = scores_of(trained, pairs).reshape(-1, 4)
            groups[name] = np.c_[
                maxdiff(np.nan_to_num(scores), chosen), np.isfinite(scores).mean(axis=1)
            ]
        if tests := [found for name, found in groups.items() if name != "1a"]:
            share = sum(map(len, tests)) / len(tests)  # each set counts equally
            groups["test"] = np.vstack([found * share / len(found) for found in tests])
        return [
            row
            for name, found in groups.items()
            for row in rows_of(
                with_interval("accuracy", found, lambda mean: mean[0])
                | {"coverage": found[:, 1].mean()},
                group=name,
            )
        ]

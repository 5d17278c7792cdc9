"""The GRE's closest-opposite questions."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from cogmodels.downloads import Download
from cogmodels.files import read_text
from concepts import LSA, MRLSA, PILSA, Diffusion, WordNet
from evaluations.claims import Claim
from evaluations.scoring import rows_of
from evaluations.studies.relations.material import (
    PAPER,
    Lexicon,
    Question,
    RelationStudy,
    Scorer,
    Similar,
    beats,
    choices,
    reaches,
    scorer,
    with_interval,
)
from evaluations.study import Design, Row

_COPIES = (
    "https://raw.githubusercontent.com/tticoin/AntonymDetection/"
    "5f399e99e4532b63b33751ffdf50d9cafcc30d2a/data/antonym/"
)
_SETS = {
    "dev": Download(
        "lexical/gre_dev.txt",
        _COPIES + "devset.txt",
        "2d2b2f0d244c33a291b180e752ab28d8ae613f7b463d278df5cd4f864e6f2f7c",
    ),
    "790": Download(
        "lexical/gre_test790.txt",
        _COPIES + "testset790.txt",
        "bb39eb12194ae3c1e67f532a380e915e7dcf43b7851989eba039e5b43b286235",
    ),
    "950": Download(
        "lexical/gre_test950.txt",
        _COPIES + "testset950.txt",
        "5eac651489a14c88dfe6cde43fd8fd384c9502f712a1a3fdba6a3df42cc3753d",
    ),
}
Material = tuple[WordNet, dict[str, list[Question]]]


@dataclass(frozen=True)
class Opposing:
    """The degree of antonymy. LSA has none, so its least similar word stands in."""

    method: Any
    neighbours: str = "all"

    def fit(self, lexicon: Lexicon, *, seed: int) -> Scorer:
        fitted = self.method.fit(lexicon.thesaurus(self.neighbours), seed=seed)
        if "antonym" not in fitted.relations:
            return scorer(fitted, lambda *pair: -fitted.degree(*pair))
        return scorer(fitted, partial(fitted.degree, relation="antonym"))


@dataclass(frozen=True)
class Lookup:
    neighbours: str = "similar"

    def fit(self, lexicon: Lexicon, *, seed: int) -> Scorer:
        raw = Opposing(MRLSA(rank=None, relations="antonym"), self.neighbours).fit(
            lexicon, seed=seed
        )
        return lambda *pair: np.sign(raw(*pair))


def read_questions(name: str) -> list[Question]:
    lines = (line.replace(":", " ").split() for line in read_text(_SETS[name].fetch()).splitlines())
    return [Question(words[0], tuple(words[1:-1]), words[-1]) for words in lines if words]


_CLAIMS = (
    *(
        Claim(
            f"{title} on WordNet reaches the published F1 ({kind})",
            f"{PAPER}, GRE results",
            "at least 0.60 on the 950",
            partial(reaches, model, "950", "f1", 0.60),
            "antonyms",
        )
        for name, title in [("pilsa", "PILSA"), ("mrlsa", "MRLSA")]
        for model, kind in [(f"{name}-paper", "our reading of the paper"), (name, "our matrices")]
    ),
    Claim(
        "Polarity lets LSA tell antonyms apart",
        "Chang, Yih and Meek's talk, “LSA cannot distinguish antonyms”",
        "higher F1 on the 790 for PILSA than for LSA",
        partial(beats, "pilsa", "lsa", "790", "f1"),
        "antonyms",
    ),
    Claim(
        "The decomposition discovers antonyms that the thesaurus lacks",
        "Chang, Yih and Meek's talk, “discover unseen relations”",
        "more held-out antonyms for MRLSA than for lookup",
        partial(beats, "mrlsa", "lookup", "held out", "f1"),
        "antonyms",
    ),
)


@dataclass(frozen=True)
class Antonyms(RelationStudy):
    name = "antonyms"
    description = (
        "Each model picks the closest opposite of a word among five (Mohammad, Dorr and Hirst "
        "2008), and abstains on a tie. The 950 questions contain 160 of the 162 development "
        "questions. The 790 do not, and the 732 also leave out those that share a target and "
        "answer with one. “Held out” asks for 300 antonyms removed from WordNet; there an "
        "abstention counts as a guess, and chance is 0.2. Intervals are over questions."
    )
    models: ClassVar[dict[str, Any]] = {
        "similarity": Similar(),
        "lookup": Lookup(),
        "lsa": Opposing(LSA(rank=100, weighting="idf")),
        "pilsa-paper": Opposing(PILSA(rank=300, hierarchy=0), "similar"),
        "mrlsa-paper": Opposing(MRLSA(rank=300, relations="antonym"), "similar"),
        "pilsa": Opposing(PILSA()),
        "mrlsa": Opposing(MRLSA(relations="antonym")),
        "diffusion": Opposing(Diffusion()),
    }
    quick = Design(1, {"task": ["published", "held-out"]})
    full = Design(5, {"task": ["published", "held-out"]})
    claims = _CLAIMS
    links, metric, title = ("!", "!"), "f1", "F1"
    published: ClassVar[dict[str, dict[str, float]]] = {
        "lookup": {"dev": 0.40, "950": 0.42},
        "PILSA": {"dev": 0.62, "950": 0.60},
        "MRLSA": {"dev": 0.65, "950": 0.60},
        "best, with Encarta": {"dev": 0.87, "950": 0.81},
    }

    def prepare(self) -> Material:
        sets = {"dev": read_questions("dev")}
        if self.split == "test":
            seen = {question[::2] for question in sets["dev"]}
            sets |= {name: read_questions(name) for name in ("950", "790")}
            sets["732"] = [question for question in sets["790"] if question[::2] not in seen]
        return WordNet.read(), sets

    def score(self, material: Material, trained: Any, seed: int) -> list[Row]:
        wordnet, sets = material
        if self.task == "held-out":
            return self.rediscovered(wordnet, trained, seed)
        distinct = list(dict.fromkeys(question for each in sets.values() for question in each))
        outcomes, rows = dict(zip(distinct, choices(trained, distinct), strict=True)), []
        for name, questions in sets.items():
            found = np.array([outcomes[question] for question in questions])
            measures = with_interval("f1", found, lambda mean: 2 * mean[0] / (1 + mean[1]))
            right, answered = found.mean(axis=0)
            measures |= {"precision": right / (answered or np.nan), "recall": right}
            rows += rows_of(measures | {"coverage": answered}, group=name)
        return rows

"""Whether the overlap of fingerprints tells related words from unrelated ones."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from cogmodels import archives, checks
from cogmodels.downloads import Download
from cogmodels.files import read_text
from concepts import SemanticMap, TrainedMap, wikipedia
from concepts.maps.fingerprint import count, packed, score, unpacked
from evaluations import figures
from evaluations.claims import Claim, Finding, everywhere, exceeds, select
from evaluations.given import mark_as_given
from evaluations.presenting import Chart
from evaluations.scoring import rows_of
from evaluations.statistics import mean_table, with_cases
from evaluations.study import Design, Row, Study

BLESS = Download(
    "lexical/bless.tsv",
    "https://raw.githubusercontent.com/julieweeds/BLESS/"
    "dbae2c4e0eea4cec0e6a9fff9caff5799e4319d4/data/BLESS.txt",
    "6b28d1556d9cc1738472b0fb03285afcf12eea5ba09a6d5b97749e37cc54f57e",
)
ALICE = Download(
    "corpus/alice.txt",
    "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/gutenberg.zip",
    "2d3c3ab548c653944310f37f536443ec85d0a0ad855fcae217a0c9efdce2d611",
)
_ALICE_SHA256 = "5ce9042c0d8536b072b61d4c7c4e6d70c72d9dbb5f3d816261326d9280749266"
_RELATIONS = {"coord": "co-hyponym", "hyper": "hypernym", "mero": "meronym", "attri": "attribute"}
_RELATIONS |= {"event": "event", "random": "unrelated"}
_POST = "Rasa's “Semantic Map Embeddings”"
_COMMON_WORDS, _LISTED = 500, 15


class Material(NamedTuple):
    corpus: Any
    pairs: pd.DataFrame
    alice: str


def auc(positive: np.ndarray, negative: np.ndarray) -> float:
    """The chance that a positive outscores a negative, with a tie as a half.

    >>> auc(np.array([1, 2]), np.array([0, 1]))
    0.875
    """
    if not (len(positive) and len(negative)):
        return np.nan
    ranks = stats.rankdata(np.r_[positive, negative])[: len(positive)]
    return float((ranks.mean() - (len(positive) + 1) / 2) / len(negative))


def _alice() -> str:
    path = ALICE.fetch()
    member = "gutenberg/carroll-alice.txt" if archives.is_zip(path) else None
    with archives.unpacked(path, member) as file:
        content = file.read()
    if hashlib.sha256(content).hexdigest() != _ALICE_SHA256:
        raise ValueError(
            f"{path} does not hold the expected text of Alice; delete it and try again"
        )
    return content.decode()


def _captures(table: pd.DataFrame) -> Finding:
    return everywhere(select(table, metric="auc", group=list(_RELATIONS.values())), above=0.5)


def _co_hyponyms(table: pd.DataFrame) -> Finding:
    rows = select(table, metric="overlap")
    others = select(rows, group=["hypernym", "meronym", "attribute", "event"])
    if others.empty:
        return Finding("the map lacks the words", None)
    rival = others.groupby("group")["value"].mean().idxmax()
    found = exceeds(select(rows, group="co-hyponym"), select(rows, group=rival), "co-hyponyms")
    return found._replace(measured=f"against {rival}: {found.measured}")


def _not_by_chance(table: pd.DataFrame) -> Finding:
    ours, control = (select(table, group="related", metric=x) for x in ("auc", "shuffled_auc"))
    return exceeds(ours, control, "related pairs")


_CLAIMS = (
    Claim(
        "Overlap captures all kinds of relation",
        _POST,
        "AUC against unrelated pairs above 0.5 for each relation",
        _captures,
        "bless",
    ),
    Claim(
        "It captures co-hyponyms especially",
        _POST,
        "higher mean overlap than for any other relation",
        _co_hyponyms,
        "bless",
    ),
    Claim(
        "Related words overlap by more than chance",
        _POST,
        "higher AUC than with each word's cells shuffled",
        _not_by_chance,
        "bless",
    ),
)


@dataclass(frozen=True)
class SemanticMaps(Study):
    corpus: Any = None
    """By default, Simple English Wikipedia."""
    split: Literal["test", "development"] = "test"

    name = "semantic-map"
    description = (
        "A map is trained on a corpus, and the overlap of two words' fingerprints is compared "
        "across the relations of BLESS (Baroni and Lenci 2011). AUC is the chance that a related "
        "pair overlaps more than an unrelated one. The control shuffles each word's cells. Every "
        "other concept is kept for development. Rasa's maps used all of English Wikipedia."
    )
    models: ClassVar[dict[str, Any]] = {"map": SemanticMap()}
    quick = Design(2, {})
    full = Design(3, {"width": [128], "height": [128]})
    claims = _CLAIMS

    def __post_init__(self) -> None:
        mark_as_given(self, "corpus")
        checks.choice("split", self.split, ["test", "development"])

    def prepare(self) -> Material:
        rows = (line.split("\t") for line in read_text(BLESS.fetch()).splitlines())
        pairs = pd.DataFrame(
            [(a[:-2], _RELATIONS[kind.partition("-")[0]], b[:-2]) for a, _, kind, b in rows],
            columns=["concept", "relation", "other"],
        )
        kept = sorted(set(pairs["concept"]))[self.split == "test" :: 2]
        corpus = self.corpus.value if self.corpus else wikipedia.DOWNLOAD.fetch()
        return Material(corpus, pairs[pairs["concept"].isin(kept)], _alice())

    def fit(self, material: Material, model: Any, seeds: Sequence[int]) -> list[Any]:
        return [model.fit(material.corpus, seed=seed) for seed in seeds]

    def score(self, material: Material, trained: Any, seed: int) -> list[Row]:
        pairs = material.pairs
        covered = pairs[["concept", "other"]].map(trained.__contains__).all(axis=1)
        if not covered.any():
            raise ValueError("the map has both words of no pair of BLESS, which is in English")
        codes, words = pd.factorize(pairs[covered][["concept", "other"]].to_numpy().T.ravel())
        bits = np.array([trained[word].bits for word in words])
        shuffled = checks.generator(seed).permuted(unpacked(bits, len(trained.lattice)), axis=1)
        overlaps = {}
        for prefix, prints in [("", bits), ("shuffled_", packed(shuffled))]:
            a, b = prints[codes.reshape(2, -1)]
            overlaps[prefix] = score(count(a & b), count(a), count(b), "cosine")
        groups = {"related": pairs["relation"] != "unrelated"}
        groups |= {name: pairs["relation"] == name for name in _RELATIONS.values()}
        rows = rows_of({"coverage": covered.mean(), "items": covered.sum()}, group="all")
        for name, within in groups.items():
            measures = {"coverage": covered[within].mean(), "items": covered[within].sum()}
            for prefix, found in overlaps.items() if measures["items"] else ():
                own = found[within[covered]]
                measures[f"{prefix}overlap"] = own.mean()
                if name != "unrelated":
                    measures[f"{prefix}auc"] = auc(own, found[groups["unrelated"][covered]])
            rows += rows_of(measures, group=name)
        return rows + _near_alice(trained, material.alice)

    def facts(self, material: Material) -> dict[str, str]:
        corpus = self.corpus or f"Simple English Wikipedia ({Path(material.corpus).name})"
        return {
            "Corpus": str(corpus),
            "Pairs": f"{len(material.pairs):,} of BLESS, for {self.split}",
        }

    @classmethod
    def headline(cls, table: pd.DataFrame) -> pd.DataFrame:
        rows = with_cases(table[table["group"] != "alice"], cls)
        titles = {"auc": "AUC", "shuffled_auc": "shuffled", "overlap": "overlap"}
        titles["coverage"] = "coverage"
        rows = rows[rows["metric"].isin(list(titles))]
        named = rows["variant"] + " " + rows["metric"].map(titles)
        return mean_table(rows.assign(variant=named, metric=""), {"": ""}, "BLESS")

    def charts(self, table: pd.DataFrame) -> list[Chart]:
        rows = with_cases(table, self)
        scored = rows[rows["group"].isin(list(_RELATIONS.values()))]
        control = scored["metric"].str.startswith("shuffled_")
        scored = scored.assign(
            variant=scored["variant"].where(~control, scored["variant"] + ", shuffled"),
            metric=scored["metric"].str.removeprefix("shuffled_"),
        )
        bless = partial(figures.by_case, rows=scored, metrics={"overlap": "mean overlap"})
        near = select(
            rows, group="alice", seed=rows["seed"].iloc[0], variant=rows["variant"].iloc[0]
        )
        caption = (
            "The words nearest to the whole of Alice in Wonderland, merged, on the first map. On "
            f"the right the corpus's {_COMMON_WORDS} commonest words are left out of both."
        )
        return [
            Chart("bless", "The overlap of pairs of words, by their relation.", bless),
            Chart("alice", caption, partial(figures.word_lists, rows=near)),
        ]


def _near_alice(trained: TrainedMap, text: str) -> list[Row]:
    rows = []
    for metric, common in [("every_word", 0), ("without_common_words", _COMMON_WORDS)]:
        skipped = trained.words[: common * (len(trained) > 2 * common)]
        book = trained.fingerprint(text, exclude=skipped)
        for word, overlap in trained.nearest(book, _LISTED, exclude=skipped):
            rows += rows_of({metric: overlap}, group="alice", word=word)
    return rows

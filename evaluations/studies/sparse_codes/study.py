"""Whether sparse codes line up with common sense, and whether they help a tagger."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, stats

from cogmodels import checks
from cogmodels.arrays import bands, unit
from concepts import Space, SparseCoder, read_triples
from concepts.codes.labels import Labelled, by_sign, labelled, ppmi
from evaluations import figures
from evaluations.claims import Claim, Finding, exceeds, select
from evaluations.given import mark_as_given
from evaluations.presenting import Chart
from evaluations.scoring import rows_of
from evaluations.statistics import mean_table, with_cases
from evaluations.studies.sparse_codes import tagging
from evaluations.study import Design, Row, Study

SENTENCES = (150, 500, 1600)
_MIN_WORDS, _MIN_SHARED, _VOTERS = 10, 3, 20
_MOST_TESTED = 3000

Features = Callable[[np.ndarray], Any]
"""From word vectors to a matrix, sparse or dense, with a row for each."""


class Fitted(NamedTuple):
    features: Features
    ridge: float
    """For the tagger."""


@dataclass(frozen=True)
class Sparse:
    coder: SparseCoder = field(default_factory=SparseCoder)
    ridge: float = 1.0

    def __post_init__(self) -> None:
        checks.number("ridge", self.ridge)

    def fit(self, space: Space, *, seed: int) -> Fitted:
        return Fitted(self.coder.fit(space, seed=seed).encode, self.ridge)


@dataclass(frozen=True)
class Dense:
    ridge: float = 0.03

    def __post_init__(self) -> None:
        checks.number("ridge", self.ridge)

    def fit(self, space: Space, *, seed: int) -> Fitted:
        return Fitted(unit, self.ridge)


class Material(NamedTuple):
    space: Space
    labels: Labelled
    source: str
    training: list[tagging.Sentence]
    testing: list[tagging.Sentence]


def mean_average_precision(scores: np.ndarray, truth: np.ndarray) -> float:
    """Over rows. Tied scores all get the precision of the last of them.

    >>> mean_average_precision(np.array([[3, 2, 1, 0]]), np.array([[True, False, False, True]]))
    0.75
    """
    ranks = stats.rankdata(-scores, "max", axis=1)
    hits = stats.rankdata(np.where(truth, -scores, np.inf), "max", axis=1)
    return float(((truth * hits / ranks).sum(axis=1) / truth.sum(axis=1)).mean())


def _higher(metric: str, other: tuple[str, str], table: pd.DataFrame, **where: Any) -> Finding:
    ours = select(table, model="sparse", metric=metric, **where)
    return exceeds(
        ours, select(table, model=other[0], metric=other[1], **where), f"sparse and {other[0]}"
    )


_NOTE = "Berend's note on his ACL 2017 paper"
_CLAIMS = (
    Claim(
        "Atoms line up with ConceptNet's relations",
        _NOTE,
        "higher mean average precision than with the codes permuted among words",
        partial(_higher, "map", ("sparse", "permuted_map")),
        "labels",
    ),
    Claim(
        "They do so better than dense dimensions",
        _NOTE,
        "higher mean average precision than for the vectors' own dimensions",
        partial(_higher, "map", ("dense", "map")),
        "labels",
    ),
    *(
        Claim(
            f"Sparse features tag better than dense ones, from {size:,} sentences",
            "Berend (2017), with a simpler tagger",
            "higher accuracy",
            partial(_higher, "accuracy", ("dense", "accuracy"), sentences=size),
            "tagging",
        )
        for size in SENTENCES[::2]
    ),
)


@dataclass(frozen=True)
class SparseCodes(Study):
    triples: Any = "conceptnet"
    vectors: Any = "default"
    split: Literal["test", "development"] = "test"

    name = "sparse-codes"
    description = (
        "Each feature is scored against ConceptNet's labels by PPMI, and a held-out word's labels "
        "are ranked by its features times those scores. “Permuted” gives each word another's "
        "features, and “neighbours” lets the 20 nearest words vote. Then a softmax regression tags "
        "parts of speech in the English Web Treebank (Universal Dependencies) from a window of "
        "three words: from which atoms are active and their signs, or from the dense vectors."
    )
    models: ClassVar[dict[str, Any]] = {"sparse": Sparse(), "dense": Dense()}
    reference_names = ("neighbours",)
    quick = Design(3, {})
    full = Design(10, {"penalty": [0.05, 0.1, 0.2]})
    claims = _CLAIMS

    def __post_init__(self) -> None:
        mark_as_given(self, "triples", "vectors")
        checks.choice("split", self.split, ["test", "development"])

    def prepare(self) -> Material:
        space, table = self.vectors.space(), read_triples(self.triples.value)
        sentences, most = tagging.read_sentences("dev"), max(SENTENCES)
        testing = tagging.read_sentences("test") if self.split == "test" else sentences[most:]
        labels, source = labelled(table, space, _MIN_WORDS), table["source"].iloc[0]
        return Material(space, labels, source, sentences[:most], testing)

    def fit(self, material: Material, model: Any, seeds: Sequence[int]) -> list[Any]:
        return [model.fit(material.space, seed=seed) for seed in seeds]

    def references(self, material: Material, seed: int) -> dict[str, Any]:
        return {"neighbours": None}

    def _held_out(self, words: Sequence[str], seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The words to learn from and to test on. A tenth are for development and never tested."""
        developed = np.array([zlib.crc32(word.encode()) % 10 == 0 for word in words])
        pool = np.flatnonzero(developed == (self.split == "development"))
        size = min(len(pool), len(words) // 5, _MOST_TESTED)
        tested = checks.generator(seed).choice(pool, checks.whole("the words to test", size), False)
        return np.setdiff1d(np.arange(len(words)), tested), tested

    def score(self, material: Material, trained: Any, seed: int) -> list[Row]:
        words, _, holds = material.labels
        (train, test), vectors = self._held_out(words, seed), material.space[words]

        def precision(scores_of: Callable[[np.ndarray], sparse.csr_array]) -> float:
            parts = [test[part] for part in bands(len(test), 200)]
            means = [
                mean_average_precision(scores_of(x).toarray(), holds[x].toarray() > 0)
                for x in parts
            ]
            return float(np.average(means, weights=list(map(len, parts))))

        if trained is None:
            return rows_of(
                {"map": precision(partial(_votes, unit(vectors), train, holds))}, group="labels"
            )

        def by_ppmi(features: sparse.csr_array) -> float:
            association = ppmi(features[train], holds[train], _MIN_SHARED)
            return precision(lambda rows: features[rows] @ association)

        codes = by_sign(sparse.csr_array(trained.features(vectors)))
        permuted = codes[checks.generator(seed).permutation(len(words))]
        measures = {"map": by_ppmi(codes), "permuted_map": by_ppmi(permuted)}
        measures |= {"nonzeros": codes.nnz / len(words), "items": len(test)}
        return rows_of(measures, group="labels") + _tagged(material, trained, seed)

    def facts(self, material: Material) -> dict[str, str]:
        words, labels, _ = material.labels
        tokens = [word for sentence in material.testing for word, _ in sentence]
        covered = np.mean([word in material.space for word in tokens])
        return {
            "Labels": f"{material.source}: {len(labels):,} labels of {len(words):,} words",
            "Tagging": f"{len(tokens):,} tokens, of which {covered:.1%} have a vector",
            "Vectors": self.vectors.name,
        }

    @classmethod
    def headline(cls, table: pd.DataFrame) -> pd.DataFrame:
        rows = with_cases(table, cls)
        if "sentences" in rows:
            sized = "tagging, " + rows["sentences"].astype(str) + " sentences"
            rows["group"] = sized.where(rows["group"] == "tagging", rows["group"])
        return mean_table(
            rows, {"map": "MAP", "permuted_map": "permuted", "accuracy": "accuracy"}, ""
        )

    def charts(self, table: pd.DataFrame) -> list[Chart]:
        rows = with_cases(table, self)
        ranked = select(rows, metric=["map", "permuted_map"])
        kinds = ranked["metric"].map({"map": "own features", "permuted_map": "permuted"})
        ranked = ranked.assign(group=kinds, metric="map")
        draw = partial(figures.by_case, rows=ranked, metrics={"map": "mean average precision"})
        charts = [Chart("labels", "How well held-out words' labels are predicted.", draw)]
        if len(tagged := select(rows, metric="accuracy")):
            tagged = tagged.assign(variant=(tagged["variant"] + " " + tagged["case"]).str.strip())
            draw = partial(figures.curves, rows=tagged, along="sentences", title="accuracy")
            charts.append(Chart("tagging", "Tagging, by the number of training sentences.", draw))
        return charts


def _votes(
    vectors: np.ndarray, train: np.ndarray, holds: sparse.csr_array, rows: np.ndarray
) -> sparse.csr_array:
    cosines = vectors[rows] @ vectors[train].T
    bars = np.sort(cosines, axis=1)[:, -min(_VOTERS, len(train)), None]
    return sparse.csr_array(cosines * (cosines >= bars)) @ holds[train]


def _tagged(material: Material, trained: Fitted, seed: int) -> list[Row]:
    space, _, _, training, testing = material
    types = dict.fromkeys(word for each in training + testing for word, _ in each if word in space)
    features = trained.features(space[list(types)])
    if sparse.issparse(features):
        features = by_sign(sparse.csr_array(features)).sign()
    places = {word: row for row, word in enumerate(types)}
    order, test = checks.generator(seed).permutation(len(training)), tagging.tokens(testing, places)
    rows = []
    for size in SENTENCES:
        train = tagging.tokens([training[number] for number in order[:size]], places)
        found = tagging.accuracy(features, train, test, trained.ridge)
        rows += rows_of({"accuracy": found}, group="tagging", sentences=size)
    return rows

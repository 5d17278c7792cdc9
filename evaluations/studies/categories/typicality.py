"""Rosch's (1975) ratings of typicality, predicted from word vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from cogmodels import checks
from cogmodels.arrays import unit
from cogmodels.downloads import Download
from concepts import ContextModel, MultiplicativePrototype, NearestPrototype, SparseExemplar
from concepts.categories.models import ChoiceModel
from evaluations import figures
from evaluations.claims import Claim, Finding, exceeds, select
from evaluations.given import mark_as_given
from evaluations.presenting import Chart
from evaluations.scoring import rows_of
from evaluations.statistics import mean_table, with_cases
from evaluations.study import Design, Row, Study

ROSCH = Download(
    "categories/rosch1975.csv",
    "https://raw.githubusercontent.com/kanishkamisra/typicalityprobing/"
    "d7c523b2f914fa3f6d118d994f53c3c24be677b6/data/rosch1975/rosch1975_ratings.csv",
    "1d7eed77ed67b0cbc7320ba4f3d9cdbc12f0a91d6445f2c3c360c4cd0502b278",
)
_SENSITIVITIES = np.geomspace(0.5, 64, 8)  # per typical distance
_RIDGES = np.geomspace(0.1, 100, 4)
_MEASURES = {"evidence": "from its own category", "contrast": "against the others"}


class Material(NamedTuple):
    items: pd.DataFrame
    vectors: np.ndarray
    rated: int
    to_name: np.ndarray


def _correlations(items: pd.DataFrame, scores: np.ndarray) -> pd.Series:
    """Spearman's, in each category. A low rating is typical, and equal scores predict nothing."""
    ranks = items.assign(score=-scores).groupby("category")[["rating", "score"]].rank()
    centred = ranks - ranks.groupby(items["category"]).transform("mean")
    sums = centred.pow(2).assign(both=centred.prod(axis=1)).groupby(items["category"]).sum()
    return (sums["both"] / np.sqrt(sums["rating"] * sums["score"])).fillna(0)


def _candidates(model: Any, vectors: np.ndarray) -> list[Any]:
    """The model at each value of its one free parameter that is tried."""
    if isinstance(model, ContextModel) and model.sensitivity is None:
        return [
            replace(model, sensitivity=x) for x in _SENSITIVITIES / model.typical_distance(vectors)
        ]
    if isinstance(model, SparseExemplar) and model.ridge is None:
        return [replace(model, ridge=x) for x in _RIDGES]
    return [model]


def _higher(model: str, other: str, table: pd.DataFrame) -> Finding:
    rows = select(table, group="all", metric="evidence")
    return exceeds(select(rows, model=model), select(rows, model=other), f"{model} and {other}")


_CLAIMS = tuple(
    Claim(
        f"The {title} predicts typicality better than {rival}",
        "Our own question, on Rosch's (1975) ratings",
        "higher mean Spearman correlation, from its own category's evidence",
        partial(_higher, model, other),
        "typicality",
    )
    for model, title, other, rival in [
        ("prototype", "nearest prototype", "name", "the cosine to the category's name"),
        ("context", "context model", "name", "the cosine to the category's name"),
        ("sparse", "sparse exemplar model", "name", "the cosine to the category's name"),
        ("context", "context model", "multiplicative", "the multiplicative prototype model"),
    ]
)


@dataclass(frozen=True)
class Typicality(Study):
    vectors: Any = "default"
    folds: int = 10

    name = "typicality"
    description = (
        "Each model stores the unit vectors of ten categories' members, less a fold, and scores "
        "that fold's items: by their own category's evidence, or by its log odds against the "
        "others. A model's free parameter is chosen on the other nine categories. The figures "
        "are Spearman correlations with people's ratings. Seeds change the folds, so the intervals "
        "say nothing of other categories or other raters."
    )
    models: ClassVar[dict[str, Any]] = {
        "context": ContextModel(distance="euclidean"),
        "multiplicative": MultiplicativePrototype(),
        "prototype": NearestPrototype(),
        "sparse": SparseExemplar(),
    }
    reference_names = ("name",)
    full = Design(10, {"folds": [10, 40]})
    claims = _CLAIMS

    def __post_init__(self) -> None:
        mark_as_given(self, "vectors")
        checks.whole("folds", self.folds, least=2, most=100)

    def prepare(self) -> Material:
        space, rated = self.vectors.space(), pd.read_csv(ROSCH.fetch(), keep_default_na=False)
        items = rated[rated["item"].map(space.__contains__)].reset_index(drop=True)
        if (
            items["category"].value_counts().reindex(rated["category"].unique(), fill_value=0) < 5
        ).any():
            raise ValueError(
                f"{self.vectors.name} has fewer than five members of one of Rosch's categories"
            )
        to_name = space.similarity(items["item"].tolist(), items["category"].tolist())
        return Material(items, unit(space[items["item"]]), len(rated), to_name)

    def fit(self, material: Material, model: Any, seeds: Sequence[int]) -> list[Any]:
        return [self._held_out_scores(material, model, seed) for seed in seeds]

    def _held_out_scores(
        self, material: Material, model: Any, seed: int
    ) -> list[dict[str, np.ndarray]]:
        items, vectors, *_ = material
        shuffled = items.sample(frac=1, random_state=checks.generator(seed))
        folds = (shuffled.groupby("category").cumcount().sort_index() % self.folds).to_numpy()
        labels, found = pd.factorize(items["category"], sort=True)[0], []
        own = np.eye(labels.max() + 1, dtype=bool)[labels]
        # Different words are different exemplars, even if a pruned table gives them one vector.
        options = {"merge_duplicates": False} if isinstance(model, ChoiceModel) else {}
        for candidate in _candidates(model, vectors):
            logs = np.empty(own.shape)
            for held in (folds == fold for fold in np.unique(folds)):
                trained = candidate.fit(vectors[~held], labels[~held], **options)
                logs[held] = trained.evidence(vectors[held])
            others = special.logsumexp(np.where(own, -np.inf, logs), axis=1)
            found.append({"evidence": logs[own], "contrast": logs[own] - others})
        return found

    def references(self, material: Material, seed: int) -> dict[str, Any]:
        return {"name": [{"evidence": material.to_name}]}

    def score(self, material: Material, trained: Any, seed: int) -> list[Row]:
        rows = []
        for measure in trained[0]:
            table = pd.DataFrame([_correlations(material.items, x[measure]) for x in trained])
            chosen = {
                name: table[name][table.drop(columns=name).mean(axis=1).idxmax()] for name in table
            }
            for name, value in {"all": np.mean(list(chosen.values())), **chosen}.items():
                rows += rows_of({measure: value}, group=name)
        return rows

    def facts(self, material: Material) -> dict[str, str]:
        covered = f"{len(material.items)} of Rosch's {material.rated} have a vector"
        return {"Items": covered, "Vectors": self.vectors.name}

    @classmethod
    def headline(cls, table: pd.DataFrame) -> pd.DataFrame:
        return mean_table(select(with_cases(table, cls), group="all"), _MEASURES, "Spearman")

    def charts(self, table: pd.DataFrame) -> list[Chart]:
        metrics = {"evidence": "Spearman correlation"}
        draw = partial(figures.by_case, rows=with_cases(table, self), metrics=metrics)
        return [Chart("typicality", "Ratings predicted from the own category's evidence.", draw)]

"""What the two studies share: the knowledge base, and how it is chosen."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cogmodels import checks
from concepts import KnowledgeBase, read_triples
from evaluations.given import mark_as_given
from evaluations.study import Study

TALK = "Summers-Stay, Sutor and Li's talk"


@dataclass(frozen=True)
class KnowledgeStudy(Study):
    triples: Any = "conceptnet"
    vectors: Any = "default"
    phrases: bool = True
    concepts: int = 25_000
    """Only so many are kept, those in most facts, which bounds the time that a run takes."""

    def __post_init__(self) -> None:
        mark_as_given(self, "triples", "vectors")
        checks.choice("phrases", self.phrases, [True, False])
        checks.whole("concepts", self.concepts, least=2)

    def prepare(self) -> KnowledgeBase:
        table = read_triples(self.triples.value)
        counts = pd.concat([table["head"], table["tail"]]).value_counts(sort=False)
        if not self.phrases:
            counts = counts[~counts.index.str.contains(" ")]
        kept = counts.nlargest(self.concepts).index
        table = table[table["head"].isin(kept) & table["tail"].isin(kept)]
        if table.empty:
            raise ValueError("no fact joins two of the concepts kept; change phrases or concepts")
        return KnowledgeBase(self.vectors.space(), table)

    @abstractmethod
    def base_for(self, material: KnowledgeBase, seed: int) -> KnowledgeBase:
        """What this seed's models are given."""

    def fit(self, material: KnowledgeBase, model: Any, seeds: Sequence[int]) -> list[Any]:
        return [model.fit(self.base_for(material, seed), seed=seed) for seed in seeds]

    def facts(self, material: KnowledgeBase) -> dict[str, str]:
        self.base_for(material, 0)  # one that is too small is refused before any fit
        sources = ", ".join(material.facts["source"].unique()[:10])
        kind = "with phrases" if self.phrases else "single words only"
        sizes = str(material).strip("<>").partition(": ")[2]
        return {"Facts": f"{sources}, {kind}: {sizes}", "Vectors": self.vectors.name}

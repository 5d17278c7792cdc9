"""Whether held-out facts are answered from the rest."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd

from cogmodels import checks
from concepts import Evidence, KnowledgeBase
from concepts.knowledge.answering import METHODS
from evaluations import figures
from evaluations.claims import Claim, Finding, exceeds, select
from evaluations.presenting import Chart
from evaluations.scoring import rows_of
from evaluations.statistics import mean_table, with_cases
from evaluations.studies.reasoning.material import TALK, KnowledgeStudy
from evaluations.study import Design, Row

_DEVELOPMENT_SHARE = 10  # one fact in so many
_METRICS = {"hits_at_10": "hits@10", "mrr": "MRR"}


@dataclass(frozen=True)
class Answering:
    evidence: Evidence

    def fit(self, base: KnowledgeBase, *, seed: int) -> Callable[..., float]:
        """A function like `KnowledgeBase.rank`."""
        return partial(base.rank, method=self.evidence)


class Split(NamedTuple):
    base: KnowledgeBase
    drawn: pd.DataFrame
    """With `linked`: whether a remaining fact joins the pair, by any relation, either way."""
    new: pd.DataFrame
    """Further facts, whose answer no remaining fact of the relation has."""


@lru_cache(maxsize=5)
def split(whole: KnowledgeBase, part: str, asked: str, count: int, seed: int) -> Split:
    """A fact's text decides whether it is for development, so no seed tests on such a fact."""
    facts = whole.facts[["head", "relation", "tail"]]
    texts = (facts["head"] + "\t" + facts["relation"] + "\t" + facts["tail"]).str.lower()
    for_development = [zlib.crc32(text.encode()) % _DEVELOPMENT_SHARE == 0 for text in texts]
    pool = np.equal(for_development, part == "development") & (facts["head"] != facts["tail"])
    pool &= facts.duplicated("relation")  # so that no relation is emptied
    if pool.sum() < count:
        raise ValueError(f"items is {count:,}, but only {pool.sum():,} facts are for {part}")
    random = checks.generator(seed)
    drawn = facts[pool].sample(count, random_state=random)
    only = ~facts.duplicated(["relation", asked], keep=False)
    new = facts[pool & only].drop(drawn.index, errors="ignore")
    new = new.sample(min(count, len(new)), random_state=random)
    rest = facts.drop([*drawn.index, *new.index])
    pairs = set(zip(rest["head"].tolist(), rest["tail"].tolist(), strict=True))
    linked = [(a, b) in pairs or (b, a) in pairs for a, _, b in drawn.to_numpy()]
    return Split(whole.without(pd.concat([drawn, new])), drawn.assign(linked=linked), new)


def _better(model: str, control: str, group: str, metric: str, table: pd.DataFrame) -> Finding:
    rows = select(table, group=group, metric=metric)
    return exceeds(select(rows, model=model), select(rows, model=control), f"{model} and {control}")


_CLAIMS = (
    *(
        Claim(
            f"{method} answers held-out questions",
            f"{TALK}, “Answering questions in semantic vector space”",
            f"higher MRR for `{model}` than for frequency and similarity together",
            partial(_better, model, "baseline", "all", "mrr"),
            "questions",
        )
        for model, method in [
            ("simplex", "Interpolation in a simplex"),
            ("combined", "Our combination of simplex and analogy"),
        ]
    ),
    *(
        Claim(
            f"{method} finds answers that the knowledge base does not have",
            f"{TALK}, “Results on QA with simplex”",
            f"higher hits@10 for `{model}` than for nearest neighbours, on the “new” facts",
            partial(_better, model, "nearest", "new", "hits_at_10"),
            "questions",
        )
        for model, method in [("simplex", "Interpolation in a simplex"), ("analogy", "Analogy")]
    ),
)


@dataclass(frozen=True)
class Questions(KnowledgeStudy):
    phrases: bool = False
    asked: Literal["tail", "head"] = "tail"
    items: int = 1000
    split: Literal["test", "development"] = "test"

    name = "questions"
    description = (
        "Facts are held out, and each model ranks all concepts as the missing end, less the known "
        "and denied answers. “Unlinked” are those whose pair no remaining fact joins. “New” are "
        "further facts whose answer the relation never has; in “new, told” the models know that. "
        "The talk gives no figures, so its statements are tested against controls."
    )
    models: ClassVar[dict[str, Any]] = {
        "frequent": Answering(Evidence(frequency=1)),
        "nearest": Answering(Evidence(similarity=1)),
        "baseline": Answering(Evidence(similarity=11, frequency=1.1)),
        **{name: Answering(METHODS[name]) for name in ("simplex", "analogy", "combined")},
    }
    full = Design(10, {"asked": ["tail", "head"], "phrases": [False, True]})
    claims = _CLAIMS

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice("asked", self.asked, ["tail", "head"])
        checks.choice("split", self.split, ["test", "development"])
        checks.whole("items", self.items)

    def _split(self, material: KnowledgeBase, seed: int) -> Split:
        return split(material, self.split, self.asked, self.items, seed)

    def base_for(self, material: KnowledgeBase, seed: int) -> KnowledgeBase:
        return self._split(material, seed).base

    def score(self, material: KnowledgeBase, trained: Any, seed: int) -> list[Row]:
        def ranks(facts: pd.DataFrame, unseen: bool = False) -> np.ndarray:
            listed = facts.to_numpy()[:, :3]
            found = np.array([trained(*fact, asked=self.asked, unseen=unseen) for fact in listed])
            if not (found >= 1).all():
                raise ValueError(f"a rank must be 1 or more, not {found[~(found >= 1)][0]}")
            return found

        _, drawn, new = self._split(material, seed)
        groups = {"all": ranks(drawn)}
        groups["unlinked"] = groups["all"][~drawn["linked"]]
        groups |= {"new": ranks(new), "new, told": ranks(new, unseen=True)}
        return [
            row
            for group, found in groups.items()
            if len(found)
            for row in rows_of(
                {
                    "hits_at_10": np.mean(found <= 10),
                    "mrr": np.mean(1 / found),
                    "items": len(found),
                },
                group=group,
            )
        ]

    @classmethod
    def headline(cls, table: pd.DataFrame) -> pd.DataFrame:
        return mean_table(with_cases(table, cls), _METRICS, "held-out facts")

    def charts(self, table: pd.DataFrame) -> list[Chart]:
        caption = "How often the held-out answer is in the first ten, and its mean reciprocal rank."
        draw = partial(figures.by_case, rows=with_cases(table, self), metrics=_METRICS)
        return [Chart("questions", caption, draw)]

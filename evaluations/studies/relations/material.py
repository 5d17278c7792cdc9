"""What the two studies share: WordNet, links held out of it, and scoring over items."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd

from cogmodels import checks
from concepts import Space, Thesaurus, WordNet
from evaluations.claims import Finding, select
from evaluations.given import GivenVectors, mark_as_given
from evaluations.presenting import Chart
from evaluations.scoring import rows_of
from evaluations.statistics import crossed, with_variants
from evaluations.studies.relations.figures import item_intervals
from evaluations.study import Row, Study

PAPER = "Chang, Yih and Meek (2013)"
_SUFFIXES = [
    ("", ""), ("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ied", "y"),
    ("ing", ""), ("ing", "e"), ("ly", ""), ("ness", ""), ("er", ""), ("est", ""),
]  # fmt: skip
_NO_BREAK = "\N{NO-BREAK SPACE}"
_RESAMPLES = 2000
_HELD_OUT, _OPTIONS = 300, 5

Scorer = Callable[[Sequence[str], Sequence[str]], np.ndarray]
"""A number for each pair of words, or NaN if it does not know one of them."""


class Question(NamedTuple):
    target: str
    options: tuple[str, ...]
    answer: str


@dataclass(frozen=True, eq=False)
class Lexicon:
    """What a model is fitted to."""

    wordnet: WordNet
    _vectors: GivenVectors

    def thesaurus(self, neighbours: str, depth: int = 1) -> Thesaurus:
        return Thesaurus.from_wordnet(self.wordnet, neighbours=neighbours, depth=depth)

    def vectors(self) -> Space:
        return self._vectors.space()


def base_form(word: str, known: Container[str]) -> str | None:
    """The word, or the first stem of it that is known.

    >>> base_form("Ponies", {"pony"})
    'pony'
    """
    word = word.lower().replace("_", " ")
    stems = (word.removesuffix(old) + new for old, new in _SUFFIXES if word.endswith(old))
    return next((stem for stem in stems if stem in known), None)


def scorer(known: Container[str], measure: Callable[[list[str], list[str]], Any]) -> Scorer:
    def score(first: Sequence[str], second: Sequence[str]) -> np.ndarray:
        pairs = [
            (base_form(a, known), base_form(b, known)) for a, b in zip(first, second, strict=True)
        ]
        found, usable = np.full(len(pairs), np.nan), [(a, b) for a, b in pairs if a and b]
        if usable:
            found[list(map(all, pairs))] = measure(*map(list, zip(*usable, strict=True)))
        return found

    return score


def scores_of(trained: Scorer, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
    found = np.asarray(trained(*map(list, zip(*pairs, strict=True))), float)
    if found.shape != (len(pairs),):
        raise ValueError(f"the model gave shape {found.shape} for {len(pairs)} pairs")
    return found


@dataclass(frozen=True)
class Similar:
    """The cosine of word vectors, whatever the relation."""

    def fit(self, lexicon: Lexicon, *, seed: int) -> Scorer:
        space = lexicon.vectors()
        return scorer(_WithVectors(space), space.similarity)


@dataclass(frozen=True)
class _WithVectors:
    space: Space

    def __contains__(self, word: Any) -> bool:
        return word in self.space and bool(self.space[word].any())


def with_interval(
    name: str, items: np.ndarray, statistic: Callable[[np.ndarray], Any]
) -> dict[str, float]:
    """A statistic of the items' mean row, with its bootstrap interval over items."""
    shares = np.full(len(items), 1 / len(items))
    means = (
        np.random.default_rng(0).multinomial(len(items), shares, _RESAMPLES) @ items / len(items)
    )
    low, high = np.quantile(statistic(means.T), [0.025, 0.975])
    value = statistic(items.mean(axis=0))
    return {name: value, f"{name}_low": low, f"{name}_high": high, "items": len(items)}


def choices(trained: Scorer, questions: Sequence[Question]) -> np.ndarray:
    """For each question: whether it is right, and whether it is answered, which a tie is not."""
    pairs = [(question.target, option) for question in questions for option in question.options]
    ends = np.cumsum([len(question.options) for question in questions])
    outcomes = np.zeros((len(questions), 2))
    for row, scores in enumerate(np.split(scores_of(trained, pairs), ends[:-1])):
        scores = np.nan_to_num(scores)  # no evidence, for or against
        if len(best := np.flatnonzero(scores == scores.max())) == 1:
            outcomes[row] = questions[row].options[best[0]] == questions[row].answer, 1
    return outcomes


@lru_cache(maxsize=2)
def held_out(
    wordnet: WordNet, symbol: str, inverse: str, seed: int
) -> tuple[WordNet, list[Question]]:
    """WordNet without some links, and a question for each whose other options answer the rest.

    A link goes with every other of its kind between the same two words, in any of their senses.
    """
    random, members, words = checks.generator(seed), wordnet.members, wordnet.words
    pointers = wordnet.pointers
    links = pointers[pointers["symbol"] == symbol].sample(frac=1, random_state=random)
    first = members.indices[members.indptr[:-1]]
    pairs = pd.DataFrame({
        "head": np.where(links["head"] >= 0, links["head"], first[links["source"]]),
        "tail": np.where(links["tail"] >= 0, links["tail"], first[links["target"]]),
    })  # fmt: skip
    pairs = pairs[pairs["head"] != pairs["tail"]].drop_duplicates("head").drop_duplicates("tail")
    heads, tails = pairs.to_numpy()[:_HELD_OUT].T
    senses = members.T.tocsr()
    joined = (senses[heads].T @ senses[tails]).tocsr()
    joined += joined.T
    gone = pointers["symbol"].isin([symbol, inverse]) & (
        joined[pointers["source"], pointers["target"]] > 0
    )
    true = (senses[heads] @ wordnet.links(symbol) @ senses[tails].T).toarray() > 0
    questions = []
    for number, (head, tail) in enumerate(zip(heads, tails, strict=True)):
        others = random.choice(tails[~true[number] & (tails != head)], _OPTIONS - 1, replace=False)
        questions.append(
            Question(words[head], tuple(words[n] for n in [tail, *others]), words[tail])
        )
    return replace(wordnet, pointers=pointers[~gone]), questions


def reaches(model: str, group: str, metric: str, figure: float, table: pd.DataFrame) -> Finding:
    """Whether the score is at least a published figure."""
    if not (cell := _cell(table, model, group, metric)):
        return Finding("this run does not include that model and task, at one setting", None)
    return Finding(_text(cell), cell[0] >= figure)


def beats(model: str, other: str, group: str, metric: str, table: pd.DataFrame) -> Finding:
    """Whether one interval over items lies wholly above another."""
    ours, theirs = (_cell(table, name, group, metric) for name in (model, other))
    if not (ours and theirs):
        return Finding(f"needs {model} and {other} on this task, at one setting", None)
    return Finding(f"{_text(ours)} against {_text(theirs)}", ours[1] > theirs[2])


def _cell(table: pd.DataFrame, model: str, group: str, metric: str) -> list[float]:
    rows = select(with_variants(table, ["task"]), model=model, group=group)
    if rows["variant"].nunique() != 1:
        return []
    means = rows.groupby("metric")["value"].mean()
    return [float(means[metric + end]) for end in ("", "_low", "_high")]


def _text(cell: Sequence[float]) -> str:
    return "{:.3f} [{:.3f}, {:.3f}]".format(*cell)


@dataclass(frozen=True)
class RelationStudy(Study):
    task: Literal["published", "held-out"] = "published"
    split: Literal["test", "development"] = "test"
    vectors: Any = "default"

    links: ClassVar[tuple[str, str]]
    """WordNet's signs for the relation and its inverse."""
    metric: ClassVar[str]
    title: ClassVar[str]
    published: ClassVar[Mapping[str, Mapping[str, float]]]

    def __post_init__(self) -> None:
        mark_as_given(self, "vectors")
        checks.choice("task", self.task, ["published", "held-out"])
        checks.choice("split", self.split, ["test", "development"])

    def applies(self) -> bool:
        return self.task == "published" or self.split == "test"

    def fit(self, material: tuple[WordNet, Any], model: Any, seeds: Sequence[int]) -> list[Any]:
        def lexicon(seed: int) -> Lexicon:
            whole = material[0]
            rest = whole if self.task == "published" else held_out(whole, *self.links, seed)[0]
            return Lexicon(rest, self.vectors)

        return [model.fit(lexicon(seed), seed=seed) for seed in seeds]

    def rediscovered(self, wordnet: WordNet, trained: Scorer, seed: int) -> list[Row]:
        """A question that is not answered counts as a guess."""
        outcomes = choices(trained, held_out(wordnet, *self.links, seed)[1])
        measures = with_interval(self.metric, outcomes, lambda x: x[0] + (1 - x[1]) / _OPTIONS)
        return rows_of(measures | {"coverage": outcomes[:, 1].mean()}, group="held out")

    def facts(self, material: tuple[WordNet, Any]) -> dict[str, str]:
        return {"Thesaurus": str(material[0]).strip("<>")}

    @classmethod
    def headline(cls, table: pd.DataFrame) -> pd.DataFrame:
        rows = with_variants(table, ["task"])
        cells = rows.pivot_table("value", ["group", "variant"], "metric", sort=False)
        scores = cells[[cls.metric + end for end in ("", "_low", "_high")]].to_numpy()
        text = [
            f"{_text(cell).replace('0.', '.').replace(' ', _NO_BREAK)} {coverage:.0%}"
            for cell, coverage in zip(scores, cells["coverage"], strict=True)
        ]
        wide = crossed(cells.assign(text=text).reset_index(), "group", f"{cls.title}, coverage")
        for name, figures_given in cls.published.items():
            if shown := {
                k: f"{x:.3f}"[1:].removesuffix("0") for k, x in figures_given.items() if k in wide
            }:
                wide.loc[f"published: {name}"] = pd.Series(shown)
        return wide.fillna("")

    def charts(self, table: pd.DataFrame) -> list[Chart]:
        rows = with_variants(table, ["task"])
        draw = partial(item_intervals, rows=rows, metric=self.metric, title=self.title)
        return [Chart(self.name, f"Each model's {self.title}, with its interval over items.", draw)]

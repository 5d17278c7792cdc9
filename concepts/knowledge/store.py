"""Facts as numbers, with the indexes that reasoning needs."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from cogmodels import checks, tables
from concepts.knowledge.embedding import Embedding
from concepts.knowledge.triples import COLUMNS, concept_name, normalise_relation

_ROW = np.dtype([(name, float if name == "weight" else np.int64) for name in (*COLUMNS, "source")])
_MAX_RELATIONS = 100_000


class Fact(NamedTuple):
    """One triple, by its names."""

    head: str
    relation: str
    tail: str

    def __str__(self) -> str:
        return f"{self.head} -{self.relation}-> {self.tail}"


class Concept(NamedTuple):
    name: str
    number: int
    """-1 for one that the knowledge base does not have."""
    vector: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Store:
    embedding: Embedding
    vectors: np.ndarray
    numbers: dict[str, int] = field(default_factory=dict)
    relations: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, _ROW))
    """Distinct, by head, tail and relation. A denial stands before the fact that it overrules."""
    unusable: tuple[pd.DataFrame, ...] = ()

    def with_concepts(self, names: Iterable[str]) -> Self:
        """With those of these concepts that have a vector."""
        if not (new := [name for name in dict.fromkeys(names) if name not in self.numbers]):
            return self
        vectors, found = self.embedding.vectors(new)
        kept = (name for name, has_vector in zip(new, found, strict=True) if has_vector)
        numbers = self.numbers | {name: n for n, name in enumerate(kept, len(self.numbers))}
        return replace(self, numbers=numbers, vectors=np.vstack([self.vectors, vectors[found]]))

    def with_triples(self, table: pd.DataFrame) -> Self:
        codes, names = pd.factorize(pd.concat([table["head"], table["tail"]]))
        grown = self.with_concepts(names := names.tolist())
        added = np.empty(len(table), _ROW)
        numbers = np.array([grown.numbers.get(name, -1) for name in names], int)
        added["head"], added["tail"] = numbers[codes].reshape(2, -1)
        added["weight"] = table["weight"]
        added["relation"], relations = numbered(table["relation"], self.relations)
        added["source"], sources = numbered(table["source"], self.sources)
        checks.whole("the number of relations", len(relations), 0, _MAX_RELATIONS)
        unknown = np.minimum(added["head"], added["tail"]) < 0
        lost = unknown | (added["weight"] == 0)
        unusable = table[lost].assign(reason=np.where(unknown[lost], "no vector", "weight 0"))
        grown = replace(grown, relations=relations, sources=sources)
        added = added[~lost][np.argsort(-abs(added["weight"][~lost]), kind="stable")]
        rows = np.concatenate([self.rows, added])
        # A stable sort, so that a fact that was here stays, and of new copies the weightiest.
        _, first = np.unique(2 * grown.keys(rows) + (rows["weight"] > 0), return_index=True)
        return replace(grown, rows=rows[first], unusable=(*self.unusable, unusable))

    def without(self, facts: Iterable[Fact]) -> Self:
        kept = np.ones(len(self.rows), bool)
        for fact in facts:
            rows = self._between(fact.head, fact.tail)
            places = rows[self.rows["relation"][rows] == self.relation(fact.relation)]
            if not len(places := places[self.rows["weight"][places] > 0]):
                raise ValueError(f"the knowledge base does not have {fact}")
            kept[places] = False
        return replace(self, rows=self.rows[kept])

    def keys(self, rows: np.ndarray) -> np.ndarray:
        return self._pairs_of(rows) * len(self.relations) + rows["relation"]

    def _pairs_of(self, rows: np.ndarray) -> np.ndarray:
        return rows["head"] * len(self.numbers) + rows["tail"]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.numbers)

    @cached_property
    def holds(self) -> np.ndarray:
        """Which rows are true: asserted, and denied by no source."""
        return (self.rows["weight"] > 0) & (np.diff(self.keys(self.rows), prepend=-1) > 0)

    @cached_property
    def true(self) -> np.ndarray:
        return self.rows[self.holds]

    def concept(self, text: str) -> Concept:
        number = self.numbers.get(name := concept_name(text), -1)
        vector = self.vectors[number] if number >= 0 else self.embedding.vector(name)
        return Concept(name, number, vector)

    @cached_property
    def relation_numbers(self) -> dict[str, int]:
        return {tables.key(name): number for number, name in enumerate(self.relations)}

    def relation(self, name: str) -> int:
        if (key := tables.key(normalise_relation(name))) not in self.relation_numbers:
            raise ValueError(checks.unknown("relation", name, self.relations))
        return self.relation_numbers[key]

    def matrix(self, relation: int, backwards: bool, denied: bool = False) -> sparse.csr_array:
        """Heads by tails, or tails by heads, with the weights of one relation's facts."""
        if (key := (relation, backwards, denied)) not in self._matrices:
            chosen = self.rows["weight"] < 0 if denied else self.holds
            rows = self.rows[chosen & (self.rows["relation"] == relation)]
            ends = (rows["tail"], rows["head"]) if backwards else (rows["head"], rows["tail"])
            shape = (len(self.numbers),) * 2
            self._matrices[key] = sparse.csr_array((rows["weight"], ends), shape=shape)
        return self._matrices[key]

    @cached_property
    def _matrices(self) -> dict[tuple[int, bool, bool], sparse.csr_array]:
        return {}

    def facts_between(self, head: str, tail: str) -> tuple[Fact, ...]:
        """The true ones, the weightiest first."""
        places = self._between(head, tail)
        rows = self.rows[places[self.holds[places]]]
        relations = rows["relation"][np.argsort(-rows["weight"], kind="stable")]
        return tuple(Fact(head, self.relations[relation], tail) for relation in relations)

    def denies(self, fact: Fact) -> bool:
        rows = self.rows[self._between(fact.head, fact.tail)]
        relation = self.relation_numbers.get(tables.key(fact.relation), -1)
        return bool(((rows["relation"] == relation) & (rows["weight"] < 0)).any())

    def _between(self, head: str, tail: str) -> np.ndarray:
        if head not in self.numbers or tail not in self.numbers:
            return np.empty(0, int)
        pair = self.numbers[head] * len(self.numbers) + self.numbers[tail]
        return np.arange(*self._pairs.searchsorted([pair, pair + 1]))

    @cached_property
    def _pairs(self) -> np.ndarray:
        return self._pairs_of(self.rows)

    def table(self, rows: np.ndarray) -> pd.DataFrame:
        names = dict.fromkeys(("head", "tail"), pd.Index(self.names))
        names |= {"relation": pd.Index(self.relations), "source": pd.Index(self.sources)}
        return pd.DataFrame({
            column: names[column][rows[column]] if column in names else rows[column]
            for column in (*COLUMNS, "source")
        })  # fmt: skip


def numbered(column: pd.Series, known: tuple[str, ...]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Numbers for names, however they are written, and the first spelling of each."""
    codes, names = pd.factorize(column)
    spellings: dict[str, str] = {}
    for name in (*known, *names):
        spellings.setdefault(tables.key(name), name)
    numbers = {key: number for number, key in enumerate(spellings)}
    found = np.array([numbers[tables.key(name)] for name in names], int)
    return found[codes], tuple(spellings.values())

"""A knowledge base of triples in a space of word vectors."""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from cogmodels import checks, tables
from cogmodels.arrays import read_only
from cogmodels.progress import progress
from concepts.knowledge.answering import METHODS, Answer, Evidence, Question
from concepts.knowledge.chains import Chain
from concepts.knowledge.embedding import Embedding
from concepts.knowledge.paths import Pathfinder
from concepts.knowledge.rules import Rules
from concepts.knowledge.store import Fact, Store
from concepts.knowledge.triples import Triples, concept_name, normalise_relation, read_triples
from concepts.space import Space


class Reasoned(NamedTuple):
    answer: Answer
    chain: Chain | None
    """None only for a fact that joins a concept to itself."""


class KnowledgeBase:
    """Facts from any number of sources, each as `read_triples` takes it. It never changes.

    >>> space = Space(["poodle", "dog", "tail"], [[2, 1, 0], [1, 2, 0], [0, 1, 2]])
    >>> base = KnowledgeBase(space, [("poodle", "IsA", "dog"), ("dog", "HasA", "tail")])
    >>> print(base.ask("poodle", "HasA")[0])
    tail (interpolation: dog -HasA-> tail)
    >>> base.chain("poodle", "tail").verdict
    'deduction: poodle -HasA-> tail'
    """

    def __init__(self, space: Space, *sources: Triples, rules: Rules | None = None) -> None:
        if not isinstance(rules, Rules | None):
            raise ValueError(f"rules must come from Rules.read or Rules.parse, not {rules!r}")
        self._given_rules = rules or Rules.default()
        store = Store(Embedding(space), np.empty((0, space.dimensions), np.float32))
        self._hold(_extended(store, sources))
        if not len(self):
            reasons = self.dropped["reason"].value_counts().to_dict()
            raise ValueError(f"the knowledge base has no true fact; dropped: {reasons or 'none'}")

    def _hold(self, store: Store) -> None:
        self._store = store
        self.rules = self._given_rules.spelt_as(store.relations, store.numbers)
        vars(self).pop("_pathfinder", None)

    def _changed(self, store: Store) -> Self:
        other = copy(self)
        other._hold(store)
        return other

    def with_facts(self, *sources: Triples) -> Self:
        """A copy that also has these. Nothing is trained, so they count at once."""
        return self._changed(_extended(self._store, sources))

    def with_concepts(self, concepts: Iterable[str]) -> Self:
        """A copy that can also answer with these, though no fact names them."""
        names = list(map(concept_name, [concepts] if isinstance(concepts, str) else concepts))
        store = self._store.with_concepts(names)
        for name in names:
            store.concept(name)
        return self._changed(store)

    def without(self, facts: Triples) -> Self:
        """A copy that lacks these facts but keeps their concepts, for a test on held-out facts."""
        rows = read_triples(facts).iloc[:, :3].to_numpy().tolist()
        return self._changed(self._store.without(map(Fact._make, rows)))

    @property
    def space(self) -> Space:
        return self._store.embedding.space

    @property
    def concepts(self) -> tuple[str, ...]:
        return self._store.names

    @property
    def vectors(self) -> np.ndarray:
        """One row a concept: centred, and of unit length."""
        read_only(self._store.vectors)
        return self._store.vectors

    @property
    def relations(self) -> tuple[str, ...]:
        return self._store.relations

    @property
    def facts(self) -> pd.DataFrame:
        """The true facts, once each."""
        return self._store.table(self._store.true)

    @property
    def denied(self) -> pd.DataFrame:
        return self._store.table(self._store.rows[self._store.rows["weight"] < 0])

    @property
    def dropped(self) -> pd.DataFrame:
        """The facts that are not used, each with its `reason`."""
        store = self._store
        overruled = store.table(store.rows[~store.holds & (store.rows["weight"] > 0)])
        return pd.concat([*store.unusable, overruled.assign(reason="denied")], ignore_index=True)

    def __len__(self) -> int:
        return int(self._store.holds.sum())

    def __contains__(self, fact: Sequence[str]) -> bool:
        if isinstance(fact, str) or len(fact) != 3:
            raise ValueError(f"expected (head, relation, tail), not {fact!r}")
        known = self._store.facts_between(concept_name(fact[0]), concept_name(fact[2]))
        key = tables.key(normalise_relation(fact[1]))
        return any(tables.key(each.relation) == key for each in known)

    def __repr__(self) -> str:
        store = self._store
        denied = int((store.rows["weight"] < 0).sum())
        dropped = sum(map(len, store.unusable)) + len(store.rows) - denied - len(self)
        return (
            f"<KnowledgeBase: {len(self):,} facts, {len(self.concepts):,} concepts, "
            f"{len(self.relations):,} relations; {denied:,} denied, {dropped:,} dropped>"
        )

    def ask(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        k: int = 10,
        *,
        method: str | Evidence = "combined",
        known: bool = True,
        unseen: bool = False,
    ) -> list[Answer]:
        """The best answers for the end that is left out, or given as "?".

        Known answers come first, unless `known` is false. `unseen` allows only concepts that are
        no answer to anything in this relation. `method` is `combined`, `simplex` or `analogy`.
        """
        checks.whole("k", k)
        return self._question(head, relation, tail, method).answers(k, known, unseen)

    def rank(
        self,
        head: str,
        relation: str,
        tail: str,
        *,
        asked: str = "tail",
        method: str | Evidence = "combined",
        unseen: bool = False,
    ) -> float:
        """The place of a held-out fact's `asked` end among the new answers, from 1. A tie counts
        against it, and an answer that cannot be given has rank infinity.
        """
        checks.choice("asked", asked, ["head", "tail"])
        if (head, relation, tail) in self:
            raise ValueError(f"{Fact(head, relation, tail)} is known; hold it out with `without`")
        first, last = (head, None) if asked == "tail" else (None, tail)
        question = self._question(first, relation, last, method)
        number = self._store.concept(tail if asked == "tail" else head).number
        scores, allowed = question.scores(), question.open(unseen)
        if number < 0 or not allowed[number]:
            return np.inf
        return float(np.count_nonzero(allowed & (scores >= scores[number])))

    def chain(
        self,
        start: str,
        end: str,
        relation: str | None = None,
        *,
        among: Iterable[str] | None = None,
    ) -> Chain:
        """The cheapest chain over the terms that decompose `end - start`, and its validity.

        With a `relation`, a deduction of that relation is looked for first, and no other counts.
        `among` gives the terms, in place of the decomposition.
        """
        first, last = self._store.concept(start), self._store.concept(end)
        if first.name == last.name:
            raise ValueError(f"a chain needs two concepts, but both ends are {first.name!r}")
        if relation is not None:
            relation = normalise_relation(relation)
            concluded = (rule.conclusion.relation for rule in self.rules.rules)
            names = {tables.key(name): name for name in (*concluded, *self.relations)}
            if tables.key(relation) not in names:
                raise ValueError(checks.unknown("relation", relation, names.values()))
            relation = names[tables.key(relation)]
        if among is not None:
            among = list(map(concept_name, [among] if isinstance(among, str) else among))
            for name in among:
                if name not in self._store.numbers and name not in (first.name, last.name):
                    raise ValueError(f"no fact names {name!r}; add it with `with_concepts`")
        return self._pathfinder.chain(first, last, self.rules, relation, among)

    def reason(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        k: int = 10,
        *,
        method: str | Evidence = "combined",
        known: bool = True,
        unseen: bool = False,
    ) -> list[Reasoned]:
        """`ask`, and then give each answer its chain, judged as a deduction of the relation."""
        question, found = self._question(head, relation, tail, method), []
        answers = question.answers(checks.whole("k", k), known, unseen)
        with progress("finding chains", len(answers), "chain") as bar:
            for answer in answers:
                start, end = (question.given.name, answer.concept)[:: 1 - 2 * question.backwards]
                found.append(
                    Reasoned(answer, None if start == end else self.chain(start, end, relation))
                )
                bar.update()
        return found

    def _question(
        self, head: str | None, relation: str | None, tail: str | None, method: str | Evidence
    ) -> Question:
        given = [end for end in (head, tail) if end is not None and end != "?"]
        if len(given) != 1 or relation is None:
            raise ValueError(
                "a question has a relation and one end, as ask('dog', 'IsA') or "
                f"ask('?', 'IsA', 'dog'), not {(head, relation, tail)}"
            )
        if not isinstance(method, Evidence):
            checks.choice("method", method, METHODS)
            method = METHODS[method]
        store, backwards = self._store, head in (None, "?")
        return Question(store, store.concept(given[0]), store.relation(relation), backwards, method)

    @cached_property
    def _pathfinder(self) -> Pathfinder:
        return Pathfinder(self._store)


def _extended(store: Store, sources: Sequence[Triples]) -> Store:
    if not sources:
        raise ValueError("give a source of facts, such as 'conceptnet', a file or a DataFrame")
    return store.with_triples(pd.concat(map(read_triples, sources), ignore_index=True))

"""Answering (head, relation, ?) from the facts about similar heads.

The question's concept is placed in the simplex of its neighbours that have the relation. The same
weights on their answers give a point near its own. Asking for a head runs the facts backwards.
"""

from dataclasses import astuple, dataclass, fields
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from cogmodels import checks
from cogmodels.arrays import highest
from cogmodels.sparse.lasso import solve_small
from concepts.knowledge.store import Concept, Fact, Store

_VOTE_FLOOR, _COUNT_FLOOR = 0.01, 0.5
_OWN_ANSWERS = 12
_SUPPORT = 3


@dataclass(frozen=True)
class Evidence:
    """What each kind of evidence counts for in a candidate's score, and how the simplex is made."""

    votes: float = 0.0
    """The log of the weight of the neighbours that have this very answer."""
    interpolation: float = 0.0
    """Its product with the weighted mean of the neighbours' answers."""
    residual: float = 0.0
    """Its product with what the neighbours leave unexplained of the question's concept."""
    similarity: float = 0.0
    """Its cosine with the question's concept."""
    own: float = 0.0
    """Its cosine with the nearest of the answers that are known already."""
    frequency: float = 0.0
    """The log of how often it is an answer in this relation."""
    neighbours: int = 100
    ridge: float = 4.0

    def __post_init__(self) -> None:
        for field, value in zip(fields(self), astuple(self), strict=True):
            checks.number(field.name, value, zero=field.name != "ridge")
        checks.whole("neighbours", self.neighbours, most=2000)


METHODS = {
    "combined": Evidence(1.5, 7, 14, 0, 4.5, 0.5),
    "simplex": Evidence(interpolation=1),
    "analogy": Evidence(interpolation=0.5, residual=1, similarity=0.1, own=0.3),
}


class Answer(NamedTuple):
    """One answer to a question, with the facts that it rests on."""

    concept: str
    score: float
    """It orders the answers to one question, and is no probability."""
    basis: Literal["known", "interpolation", "analogy", "association"]
    support: tuple[Fact, ...]
    """The facts that count most for it."""

    def __str__(self) -> str:
        facts = "; ".join(map(str, self.support))
        return f"{self.concept} ({self.basis}{': ' * bool(facts)}{facts})"


class Question:
    def __init__(
        self, store: Store, given: Concept, relation: int, backwards: bool, evidence: Evidence
    ) -> None:
        self.store, self.given, self.evidence = store, given, evidence
        self.relation, self.backwards = relation, backwards
        self.facts = store.matrix(relation, backwards)
        if not self.facts.nnz:
            raise ValueError(f"no true fact has the relation {store.relations[relation]!r}")
        self.similarities = store.vectors @ given.vector
        self.counts = np.diff(store.matrix(relation, not backwards).indptr)
        known, weights = _row(self.facts, given.number)
        self.known = known[np.lexsort((-self.similarities[known], -weights))]

    @cached_property
    def simplex(self) -> tuple[np.ndarray, np.ndarray]:
        """The neighbours that get weight, and their weights, which sum to 1."""
        others = np.flatnonzero(np.diff(self.facts.indptr))
        others = others[others != self.given.number]
        if not len(near := others[highest(self.similarities[others], self.evidence.neighbours)]):
            return near, np.empty(0)
        # Seen from the question's concept the problem has no scale, so the sum is set afterwards.
        corners = np.c_[self.store.vectors[near] - self.given.vector, np.ones(len(near))]
        goal = np.r_[np.zeros(len(self.given.vector)), 1]
        weights = solve_small(corners, goal, 0, self.evidence.ridge)
        return near[weights > 0], weights[weights > 0] / weights.sum()

    @cached_property
    def _precedents(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """For each fact of a neighbour: its two ends, its vote and its share of the mean."""
        near, weights = self.simplex
        theirs = self.facts[near]
        sizes = np.diff(theirs.indptr)
        votes, shares = (np.repeat(weights / sizes**power, sizes) for power in (0.5, 1))
        return np.repeat(near, sizes), theirs.indices, votes, shares

    def scores(self) -> np.ndarray:
        evidence, vectors = self.evidence, self.store.vectors
        scores = evidence.similarity * self.similarities.astype(float)
        scores += evidence.frequency * np.log(self.counts + _COUNT_FLOOR)
        if evidence.votes or evidence.interpolation or evidence.residual:
            (near, weights), (_, answers, votes, shares) = self.simplex, self._precedents
            point = evidence.interpolation * shares.astype(np.float32) @ vectors[answers]
            point += evidence.residual * (self.given.vector - weights @ vectors[near])
            scores += vectors @ point
            votes = np.bincount(answers, votes, len(vectors))
            scores += evidence.votes * np.log(votes + _VOTE_FLOOR)
        if evidence.own and len(self.known):
            scores += evidence.own * (vectors[self.known[:_OWN_ANSWERS]] @ vectors.T).max(axis=0)
        return scores

    def open(self, unseen: bool) -> np.ndarray:
        """Which concepts could be a new answer."""
        allowed = self.counts == 0 if unseen else np.ones(len(self.counts), bool)
        denied, _ = _row(self.store.matrix(self.relation, self.backwards, True), self.given.number)
        allowed[denied] = allowed[self.known] = False
        if self.given.number >= 0:
            allowed[self.given.number] = False
        return allowed

    def answers(self, count: int, known: bool, unseen: bool) -> list[Answer]:
        scores, names = self.scores(), self.store.names
        found = [
            Answer(names[n], float(scores[n]), "known", (self._fact(self.given.number, n),))
            for n in self.known[: count if known and not unseen else 0]
        ]
        candidates = np.flatnonzero(self.open(unseen))
        best = candidates[highest(scores[candidates], count - len(found))]
        return found + self._explained(best, scores[best])

    def _explained(self, best: np.ndarray, scores: np.ndarray) -> list[Answer]:
        evidence, vectors = self.evidence, self.store.vectors
        near, answers, votes, _ = self._precedents
        likeness = vectors[best] @ vectors[answers].T
        likeness *= self.similarities[near].clip(min=0)
        own = self.known[: _OWN_ANSWERS * bool(evidence.own)]
        found = []
        for number, score, alike in zip(best, scores.tolist(), likeness, strict=True):
            places = np.flatnonzero(answers == number)
            if len(places) and (evidence.votes or evidence.interpolation):
                basis, places = "interpolation", places[highest(votes[places], _SUPPORT)]
            elif len(near) and (evidence.residual or evidence.interpolation):
                basis = "analogy" if evidence.residual else "interpolation"
                places = highest(alike, _SUPPORT)
            else:
                basis, places = "association", places[:0]
            support = list(map(self._fact, near[places], answers[places], strict=True))
            if len(own) and basis != "interpolation":
                nearest = own[(vectors[own] @ vectors[number]).argmax()]
                support.append(self._fact(self.given.number, nearest))
            found.append(Answer(self.store.names[number], score, basis, tuple(support)))  # type: ignore[arg-type]
        return found

    def _fact(self, given: int, answer: int) -> Fact:
        head, tail = (answer, given) if self.backwards else (given, answer)
        names = self.store.names
        return Fact(names[head], self.store.relations[self.relation], names[tail])


def _row(matrix: sparse.csr_array, number: int) -> tuple[np.ndarray, np.ndarray]:
    part = slice(*matrix.indptr[number : number + 2]) if number >= 0 else slice(0)
    return matrix.indices[part], matrix.data[part]

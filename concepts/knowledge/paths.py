"""Rebuilding a chain from the terms that a decomposition names."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from cogmodels import checks
from concepts.knowledge.chains import Chain, Hop
from concepts.knowledge.edges import Edges, Points
from concepts.knowledge.rules import Rules
from concepts.knowledge.store import Concept, Fact, Store

_PATHS_TRIED, _MAX_TERMS = 25, 10_000
_PARALLEL = 0.5
_PARALLEL_WITH_A_SHARED_END = 0.75  # sharing an end alone gives about a half


class Pathfinder:
    def __init__(self, store: Store) -> None:
        self.store, self.points = store, Points(store)
        self._edges: dict[frozenset[str] | None, Edges] = {}

    def edges(self, relations: frozenset[str] | None = None) -> Edges:
        if relations not in self._edges:
            rows = self.store.true
            if relations is not None:
                wanted = np.array([name in relations for name in self.store.relations])
                rows = rows[wanted[rows["relation"]]]
            self._edges[relations] = Edges(self.points.rows, rows)
        return self._edges[relations]

    def chain(
        self,
        start: Concept,
        end: Concept,
        rules: Rules,
        relation: str | None,
        among: list[str] | None,
    ) -> Chain:
        def terms_over(edges: Edges) -> Terms:
            if among is None:
                chosen = edges.decompose(self.points.of(end) - self.points.of(start))
                named = np.union1d(edges.heads[chosen], edges.tails[chosen])
            else:
                named = np.array([self.store.numbers.get(name, -1) for name in among], int)
            return Terms(self.store, edges.graph, start, end, named)

        if relation is not None:
            terms = terms_over(self.edges(rules.leading_to(relation)))
            chains = (self._judged(terms, path, rules, relation) for path in terms.known_paths())
            if deduction := next((chain for chain in chains if chain.conclusion), None):
                return deduction
        terms = terms_over(self.edges())
        cheapest = terms.cheapest_path()
        best = self._judged(terms, cheapest, rules, relation)
        if best.connected and not best.conclusion:
            as_short = (path for path in terms.known_paths() if len(path) == len(cheapest))
            chains = (self._judged(terms, path, rules, relation) for path in as_short)
            return next((chain for chain in chains if chain.conclusion), best)
        return best

    def _judged(self, terms: "Terms", path: list[int], rules: Rules, relation: str | None) -> Chain:
        hops = [self._hop(*map(terms.concept, pair)) for pair in pairwise(path)]
        if any(hop.kind != "fact" for hop in hops):
            return Chain(tuple(hops), None, (), (), terms.names)
        closure = rules.closure((fact for hop in hops for fact in hop.support), self.store.denies)
        # An exception on the way (a penguin cannot fly) also bars the routes around it.
        barred = {fact.relation for fact in closure.denied}
        for fact, derived in closure.reasons.items():
            if (
                (fact.head, fact.tail) == (hops[0].head, hops[-1].tail)
                and relation in (None, fact.relation)
                and not (derived and fact.relation in barred)
            ):
                steps = closure.derivation(fact)
                used = {
                    (x.head, x.tail): x for x in [fact, *(p for s in steps for p in s.premises)]
                }
                for n, hop in enumerate(hops):
                    if (premise := used.get((hop.head, hop.tail))) in hop.support:
                        hops[n] = hop._replace(relation=premise.relation)
                return Chain(tuple(hops), fact, tuple(steps), (), terms.names)
        denied = (fact for fact in closure.denied if relation in (None, fact.relation))
        return Chain(tuple(hops), None, (), tuple(denied), terms.names)

    def _hop(self, head: Concept, tail: Concept) -> Hop:
        cosine = float(np.clip(head.vector @ tail.vector, -1, 1))
        if facts := self.store.facts_between(head.name, tail.name):
            return Hop(head.name, facts[0].relation, tail.name, "fact", facts, cosine)
        for model in self._parallels(head, tail):
            if not self.store.denies(Fact(head.name, model.relation, tail.name)):
                return Hop(head.name, model.relation, tail.name, "analogy", (model,), cosine)
        reverse = self.store.facts_between(tail.name, head.name)
        return Hop(head.name, None, tail.name, "association", reverse, cosine)

    def _parallels(self, head: Concept, tail: Concept) -> Iterator[Fact]:
        """The facts whose difference points the same way, best first."""
        difference, edges = tail.vector - head.vector, self._unwhitened
        if (length := np.linalg.norm(difference)) < 0.01:
            return
        shared = (edges.heads == head.number) | (edges.tails == tail.number)
        margins = edges.correlations(difference[None] / length)[0]
        margins -= np.where(shared, _PARALLEL_WITH_A_SHARED_END, _PARALLEL)
        found, names = np.flatnonzero(margins >= 0), self.store.names
        for edge in found[np.argsort(-margins[found], kind="stable")]:
            yield from self.store.facts_between(names[edges.heads[edge]], names[edges.tails[edge]])

    @cached_property
    def _unwhitened(self) -> Edges:
        return Edges(self.store.vectors, self.store.true)


class Terms:
    """The complete graph on some concepts. The start is node 0, and the end node 1."""

    def __init__(
        self, store: Store, graph: sparse.csr_array, start: Concept, end: Concept, named: np.ndarray
    ) -> None:
        named = np.setdiff1d(named, [start.number, end.number])
        checks.whole("the number of terms", len(named), 0, _MAX_TERMS)
        self._numbers = numbers = np.r_[start.number, end.number, named]
        self.names = (start.name, end.name, *(store.names[number] for number in named))
        self._vectors = np.vstack([start.vector, end.vector, store.vectors[named]])
        distances = (1 - self._vectors @ self._vectors.T).clip(min=0).astype(float)
        inside = numbers >= 0
        self._known = (graph[numbers][:, numbers].toarray() > 0) & inside & inside[:, None]
        self._costs = np.where(self._known, 1 + 0.01 * distances, 10 * (1 + 10 * distances))

    def concept(self, node: int) -> Concept:
        return Concept(self.names[node], self._numbers[node], self._vectors[node])

    def cheapest_path(self) -> list[int]:
        return _path(csgraph.dijkstra(self._costs, indices=0, return_predecessors=True)[1])

    def known_paths(self) -> Iterator[list[int]]:
        """The cheapest that need no guess, in order."""
        graph = sparse.csr_array(self._costs * self._known)
        return map(_path, csgraph.yen(graph, 0, 1, _PATHS_TRIED, return_predecessors=True)[1])


def _path(predecessors: np.ndarray) -> list[int]:
    path = [1]
    while path[-1]:
        path.append(int(predecessors[path[-1]]))
    return path[::-1]

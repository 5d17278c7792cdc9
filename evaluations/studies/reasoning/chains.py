"""Whether decomposing a difference finds a chain, and whether it bridges a gap."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from cogmodels import checks
from concepts import Chain, KnowledgeBase
from evaluations import figures
from evaluations.claims import Claim, Finding, everywhere, exceeds, select
from evaluations.presenting import Chart
from evaluations.scoring import rows_of
from evaluations.statistics import mean_table, with_cases
from evaluations.studies.reasoning.material import TALK, KnowledgeStudy
from evaluations.study import Design, Row

_HOPS = range(2, 7)
_MOST_STARTS = 20  # for each pair that is wanted
_METRICS = {"connected": "connected", "shortest": "shortest", "deduction": "deduction"}
_GAP_METRICS = {"bridged": "bridged", "regained": "regained"}

Finder = Callable[[str, str], Chain]


def graph_of(base: KnowledgeBase) -> sparse.csr_array:
    names, facts = pd.Index(base.concepts), base.facts
    ends = (names.get_indexer(facts["head"]), names.get_indexer(facts["tail"]))
    return sparse.csr_array((np.ones(len(facts)), ends), shape=(len(names),) * 2).sign()


@dataclass(frozen=True)
class Decomposing:
    def fit(self, base: KnowledgeBase, *, seed: int) -> Finder:
        return base.chain


@dataclass(frozen=True)
class Neighbours:
    """The same rebuilding, over the concepts nearest to the two ends."""

    terms: int = 300

    def __post_init__(self) -> None:
        checks.whole("terms", self.terms, most=10_000)

    def fit(self, base: KnowledgeBase, *, seed: int) -> Finder:
        names = pd.Index(base.concepts)

        def find(start: str, end: str) -> Chain:
            cosines = (base.vectors[names.get_indexer([start, end])] @ base.vectors.T).max(axis=0)
            return base.chain(start, end, among=names[np.argsort(-cosines)[: self.terms]])

        return find


@dataclass(frozen=True)
class Searching:
    """Breadth-first search. A start with no route hops to its nearest neighbour that has one."""

    def fit(self, base: KnowledgeBase, *, seed: int) -> Finder:
        names, backwards = pd.Index(base.concepts), graph_of(base).T.tocsr()

        def find(start: str, end: str) -> Chain:
            first, last = names.get_indexer([start, end])
            reaching, onward = csgraph.breadth_first_order(backwards, last)
            if onward[first] < 0:
                first = reaching[(base.vectors @ base.vectors[first])[reaching].argmax()]
            path = [first]
            while path[-1] != last:
                path.append(onward[path[-1]])
            return base.chain(start, end, among=names[path])

        return find


class Problems(NamedTuple):
    base: KnowledgeBase
    """Without the removed edges."""
    apart: dict[int, list[tuple[str, str]]]
    """Pairs, by the length of their shortest chain."""
    gaps: list[tuple[str, str, str]]
    """A start whose one edge is removed, where that led, and an end two hops further on."""
    edges: set[tuple[str, str]]


@lru_cache(maxsize=5)
def problems(whole: KnowledgeBase, count: int, seed: int) -> Problems:
    random, names, graph = checks.generator(seed), whole.concepts, graph_of(whole)
    cut = random.permutation(np.flatnonzero(np.diff(graph.indptr) == 1))[:count]
    removed = whole.facts[whole.facts["head"].isin([names[start] for start in cut])]
    base = whole.without(removed) if len(removed) else whole
    lost, graph = graph.indices[graph.indptr[cut]], graph_of(base)

    def ends(start: int) -> dict[int, str]:
        hops = csgraph.dijkstra(graph, indices=start, unweighted=True, limit=max(_HOPS))
        found = {n: np.setdiff1d(np.flatnonzero(hops == n), cut) for n in _HOPS}
        return {n: names[random.choice(some)] for n, some in found.items() if len(some)}

    gaps = [
        (names[start], names[middle], end)
        for start, middle in zip(cut, lost, strict=True)
        if (end := ends(middle).get(2))
    ]
    apart: dict[int, list[tuple[str, str]]] = {n: [] for n in _HOPS}
    for start in random.permutation(np.flatnonzero(np.diff(graph.indptr)))[: _MOST_STARTS * count]:
        for n, end in ends(start).items():
            apart[n] += [(names[start], end)] * (len(apart[n]) < count)
        if all(len(pairs) == count for pairs in apart.values()):
            break
    if not any(apart.values()):
        raise ValueError("no two concepts are from 2 to 6 hops apart, so there is no chain to find")
    facts = base.facts
    edges = set(zip(facts["head"].tolist(), facts["tail"].tolist(), strict=True))
    return Problems(base, {n: pairs for n, pairs in apart.items() if pairs}, gaps, edges)


def _share(metric: str, table: pd.DataFrame) -> Finding:
    return everywhere(select(table, model="decomposition", metric=metric), above=0.9)


def _bridges(table: pd.DataFrame) -> Finding:
    ours, control = (select(table, metric="bridged", model=x) for x in ("decomposition", "search"))
    return exceeds(ours, control, "decomposition and search, and a start with one edge")


_CLAIMS = (
    Claim(
        "The terms of the sum hold a chain from one concept to the other",
        f"{TALK}, “Reconstructing Path from the Sum”",
        "a chain of known facts for over 0.9 of the pairs at every distance",
        partial(_share, "connected"),
        "chains",
    ),
    Claim(
        "Where an exact sum exists, the chain is a valid deduction",
        f"{TALK}, “Deductive, Associative and Analogical Reasoning”",
        "Horn rules derive a conclusion for over 0.9 of the pairs at every distance",
        partial(_share, "deduction"),
        "chains",
    ),
    Claim(
        "The sum finds a missing link by association or analogy",
        f"{TALK}, “Deductive, Associative and Analogical Reasoning”",
        "the removed edge is guessed more often than by a hop to the nearest neighbour",
        _bridges,
        "gaps",
    ),
)


@dataclass(frozen=True)
class Chains(KnowledgeStudy):
    items: int = 100
    """Pairs at each distance."""

    name = "chains"
    description = (
        "Each model joins pairs of concepts whose shortest chain of facts has a known length. "
        "“Decomposition” may use only the terms that its sum names, and “neighbours” only those "
        "nearest to the two ends. “Search” is breadth-first search of the whole graph, which hops "
        "to a nearest neighbour where there is no route. In a gap, the start's only edge has been "
        "removed, and a chain bridges it if it guesses that very hop. It regains the route if it "
        "passes through where the edge led."
    )
    models: ClassVar[dict[str, Any]] = {
        "decomposition": Decomposing(),
        "neighbours": Neighbours(),
        "search": Searching(),
    }
    full = Design(10, {"phrases": [True, False], "items": [300]})
    claims = _CLAIMS

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("items", self.items, most=100_000)

    def base_for(self, material: KnowledgeBase, seed: int) -> KnowledgeBase:
        return problems(material, self.items, seed).base

    def score(self, material: KnowledgeBase, trained: Any, seed: int) -> list[Row]:
        _, apart, gaps, edges = problems(material, self.items, seed)

        def guesses(start: str, end: str) -> tuple[Chain, list[tuple[str, str]]]:
            """Every hop is looked up here, whatever the chain says of it."""
            chain = trained(start, end)
            unknown = [pair for pair in pairwise(chain.concepts) if pair not in edges]
            marked = [(hop.head, hop.tail) for hop in chain.hops if hop.kind != "fact"]
            if marked != unknown or (chain.concepts[0], chain.concepts[-1]) != (start, end):
                raise ValueError(
                    f"this chain from {start!r} to {end!r} is marked wrongly:\n{chain}"
                )
            return chain, unknown

        rows = []
        for hops, pairs in apart.items():
            found = [guesses(*pair) for pair in pairs]
            measures = {
                "connected": np.mean([not unknown for _, unknown in found]),
                "shortest": np.mean([not unknown and len(x.hops) == hops for x, unknown in found]),
                "deduction": np.mean([x.validity == "deduction" for x, _ in found]),
                "terms": np.mean([len(x.terms) for x, _ in found]),
            }
            rows += rows_of(measures | {"items": len(found)}, group=f"{hops} hops")
        if gaps:
            crossings = [(start, lost, *guesses(start, end)) for start, lost, end in gaps]
            measures = {
                "bridged": np.mean([(a, b) in unknown for a, b, _, unknown in crossings]),
                "regained": np.mean([lost in chain.concepts for _, lost, chain, _ in crossings]),
            }
            rows += rows_of(measures | {"items": len(gaps)}, group="gap")
        return rows

    @classmethod
    def headline(cls, table: pd.DataFrame) -> pd.DataFrame:
        return mean_table(with_cases(table, cls), _METRICS | _GAP_METRICS, "share of pairs")

    def charts(self, table: pd.DataFrame) -> list[Chart]:
        draw = partial(figures.by_case, rows=with_cases(table, self))
        captions = {
            "chains": "The share of chains that need no guess, are shortest, and are valid.",
            "gaps": "The share of gaps where the removed edge is guessed, and its end reached.",
        }
        metrics = {"chains": _METRICS, "gaps": _GAP_METRICS}
        return [
            Chart(name, caption, partial(draw, metrics=metrics[name]))
            for name, caption in captions.items()
            if table["metric"].isin(list(metrics[name])).any()
        ]

"""Exact next-word probabilities, by Stolcke's (1995) probabilistic Earley parser.

Left recursion and cycles of unit rules give infinitely many derivations; both sums are geometric,
so each is one sparse linear solve. A symbol that can be empty is stepped over with its
probability of being so.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import prod

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from microworld.grammar.pcfg import PCFG, START, Production, finishing_mass

_COLUMNS_KEPT = 20_000

Item = tuple[int, int, int]  # production, dot, origin


@dataclass(eq=False)
class Column:
    """What is known after a prefix. All weights are relative to the prefix's probability."""

    waiting: dict[int, list[tuple[Item, float]]]
    """By the symbol that they need next: items that have covered a word, with inner weights."""
    expected: np.ndarray
    """For each symbol and word, the forward weight with which it starts here."""
    ending: float
    next: dict[str, "Column"] = field(default_factory=dict)


class Earley:
    def __init__(self, pcfg: PCFG) -> None:
        self._number = pcfg.number()
        self._first_word = len(pcfg.names)
        size = len(self._number)
        wordless = (p for p in pcfg.productions if len(p.symbols) == len(p.right))
        self._empty = finishing_mass(wordless, size)
        self._productions = [
            Production(p.left, tuple(self._number[item] for item in p.right), p.probability)
            for p in pcfg.productions
        ]
        self._rights = [production.symbols for production in self._productions]

        # For each symbol, the productions that it can open, with the weight of getting to it.
        self._opens: dict[int, list[tuple[int, int, float]]] = defaultdict(list)
        corners, units = [], []
        for index, (left, _, weight, _) in enumerate(self._productions):
            right = self._rights[index]
            for dot, symbol in enumerate(right):
                corners.append((symbol, left, weight))
                units.append(
                    (left, symbol, weight * prod(self._empty[later] for later in right[dot + 1 :]))
                )
                if dot + 1 < len(right):
                    self._opens[symbol].append((index, dot, weight))
                if not (weight := weight * self._empty[symbol]):
                    break
        self._down_left_corners = _geometric_sum(corners, size)
        self._up_unit_rules = _geometric_sum(units, size)
        self._wholes: dict[int, list[tuple[int, float]]] = {}
        self._forget()

    def _forget(self) -> None:
        start = np.zeros(len(self._number))
        start[START] = 1
        self._root = Column({}, self._down_left_corners(start), self._empty[START])
        self._columns = 1

    def read(self, words: Sequence[str]) -> list[Column]:
        """The column before the first word and after each, as far as the words are grammatical."""
        if self._columns > _COLUMNS_KEPT:
            self._forget()
        chart = [self._root]
        for word in words:
            if word not in chart[-1].next:
                if word not in self._number or not chart[-1].expected[self._number[word]] > 0:
                    break
                chart[-1].next[word] = self._scan(chart, self._number[word])
                self._columns += 1
            chart.append(chart[-1].next[word])
        return chart

    def word_probabilities(self, column: Column) -> np.ndarray:
        return column.expected[self._first_word :]

    def _wholes_of(self, symbol: int) -> list[tuple[int, float]]:
        """The symbols that can consist of this one and nothing else, with the weight of that."""
        if symbol not in self._wholes:
            alone = np.zeros(len(self._number))
            alone[symbol] = 1
            weights = self._up_unit_rules(alone)
            self._wholes[symbol] = [
                (int(whole), float(weights[whole])) for whole in weights.nonzero()[0]
            ]
        return self._wholes[symbol]

    def _scan(self, chart: list[Column], word: int) -> Column:
        items: dict[Item, float] = defaultdict(float)
        finished: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        # Dividing by the word's probability keeps long prefixes from underflowing.
        finished[len(chart) - 1][word] = 1 / chart[-1].expected[word]

        def advance(index: int, dot: int, origin: int, weight: float, may_finish: bool) -> None:
            right = self._rights[index]
            for at in range(dot + 1, len(right)):
                items[index, at, origin] += weight
                if not (weight := weight * self._empty[right[at]]):
                    return
            if may_finish:
                finished[origin][self._productions[index].left] += weight

        ending = 0.0
        while finished:
            origin = max(finished)
            column = chart[origin]
            for part, inner in finished.pop(origin).items():
                for symbol, unit_weight in self._wholes_of(part):
                    weight = inner * unit_weight
                    if symbol == START and origin == 0:
                        ending += weight
                    for item, before in column.waiting.get(symbol, ()):
                        advance(*item, before * weight, may_finish=True)
                    for index, dot, before in self._opens.get(symbol, ()):
                        if column.expected[self._productions[index].left] > 0:
                            # Finishing here would be a unit rule, and those are summed already.
                            advance(index, dot, origin, before * weight, may_finish=False)

        waiting, needed = defaultdict(list), np.zeros(len(self._number))
        for (index, dot, origin), inner in items.items():
            symbol = self._rights[index][dot]
            waiting[symbol].append(((index, dot, origin), inner))
            needed[symbol] += inner * chart[origin].expected[self._productions[index].left]
        return Column(waiting, self._down_left_corners(needed), float(ending))


def _geometric_sum(
    entries: list[tuple[int, int, float]], size: int
) -> Callable[[np.ndarray], np.ndarray]:
    """The function `v -> (I + M + M² + ...) v`."""
    rows, columns, values = np.array(entries).reshape(-1, 3).T
    matrix = sparse.csc_array((values, (rows.astype(int), columns.astype(int))), shape=(size, size))
    # With diagonal pivots nothing cancels, so what is impossible comes out as exactly 0.
    options = {"SymmetricMode": True}
    return splu(
        sparse.eye_array(size, format="csc") - matrix, "MMD_AT_PLUS_A", 0, options=options
    ).solve

"""A plain probabilistic context-free grammar, and the equations that its probabilities obey."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np
from scipy import sparse

from microworld.grammar.meanings import Composition

START = 0
_NEWTON_STEPS = 200


class Production(NamedTuple):
    """On the right, a string is a word and a number is a symbol."""

    left: int
    right: tuple[int | str, ...]
    probability: float
    compose: Composition | None = None

    @property
    def symbols(self) -> list[int]:
        return [item for item in self.right if isinstance(item, int)]


class Component(NamedTuple):
    """Symbols that all lead to each other, with their productions."""

    symbols: list[int]
    productions: list[Production]
    recursive: bool


@dataclass(frozen=True)
class PCFG:
    """Every symbol can be reached from `START` and can finish, and its probabilities sum to 1."""

    names: tuple[str, ...]
    productions: tuple[Production, ...]
    words: tuple[str, ...]

    def number(self) -> dict[int | str, int]:
        """One numbering for the symbols and, after them, the words."""
        return {item: n for n, item in enumerate([*range(len(self.names)), *self.words])}


def components(productions: Sequence[Production], size: int) -> list[Component]:
    """The strongly connected components, each after those that it uses."""
    edges = np.array([(p.left, symbol) for p in productions for symbol in p.symbols], int).reshape(
        -1, 2
    )
    graph = sparse.csr_array((np.ones(len(edges)), tuple(edges.T)), shape=(size, size))
    count, labels = sparse.csgraph.connected_components(graph, connection="strong")
    uses: list[set[int]] = [set() for _ in range(count)]
    for user, used in labels[edges].tolist():
        uses[user].add(used)
    found = [Component([], [], label in uses[label]) for label in range(count)]
    for symbol, label in enumerate(labels):
        found[label].symbols.append(symbol)
    for production in productions:
        found[labels[production.left]].productions.append(production)
    order = TopologicalSorter({label: used - {label} for label, used in enumerate(uses)})
    return [found[label] for label in order.static_order()]


def able_to_finish(productions: Iterable[Production]) -> list[Production]:
    """The productions whose symbols can all be rewritten until only words are left."""
    listed = list(productions)
    missing = [set(production.symbols) for production in listed]
    users = defaultdict(list)
    for index, symbols in enumerate(missing):
        for symbol in symbols:
            users[symbol].append(index)
    ready = [index for index, symbols in enumerate(missing) if not symbols]
    for index in ready:
        for user in users.pop(listed[index].left, []):
            missing[user].remove(listed[index].left)
            if not missing[user]:
                ready.append(user)
    return [listed[index] for index in sorted(ready)]


def finishing_mass(productions: Iterable[Production], size: int) -> list[float]:
    """For each symbol, the total probability of its finite derivations by these productions.

    That is the least solution of `mass[X] = sum(p * prod(mass[Y]))`. Newton's method from 0 rises
    to it (Etessami and Yannakakis 2009), where plain iteration can take millions of steps.
    """
    mass = [0.0] * size
    for component in components(able_to_finish(productions), size):
        if component.recursive:
            _solve(component, mass)
        else:
            mass[component.symbols[0]] = math.fsum(
                p.probability * math.prod(mass[symbol] for symbol in p.symbols)
                for p in component.productions
            )
    return mass


def _solve(component: Component, mass: list[float]) -> None:
    place = {symbol: index for index, symbol in enumerate(component.symbols)}
    now = np.zeros(len(place))
    for _ in range(_NEWTON_STEPS):
        terms: list[list[float]] = [[] for _ in place]
        slopes = np.zeros((len(place), len(place)))
        for production in component.productions:
            row, symbols = place[production.left], production.symbols
            values = [mass[symbol] for symbol in symbols]
            terms[row].append(production.probability * math.prod(values))
            for at, symbol in enumerate(symbols):
                if symbol in place:
                    slopes[row, place[symbol]] += production.probability * math.prod(
                        values[:at] + values[at + 1 :]
                    )
        gap = np.array([math.fsum(row) for row in terms]) - now
        if solved := (np.abs(gap) <= 1e-14 * now).all():
            # At a double root (S -> S S | 'a') floats can get only half the digits of 1.
            now[np.abs(now - 1) < 1e-6] = 1
        else:
            now += np.linalg.solve(np.eye(len(place)) - slopes, gap)
        for symbol, value in zip(place, now.tolist(), strict=True):
            mass[symbol] = value
        if solved:
            return
    raise ValueError(f"the grammar's probabilities did not converge in {_NEWTON_STEPS} steps")

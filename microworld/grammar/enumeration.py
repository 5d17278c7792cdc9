"""Listing a grammar's sentences, with or without their meanings, from the words upward."""

import math
from collections import defaultdict
from collections.abc import Callable

from cogmodels.logic.formula import TRUE, Formula
from microworld.grammar.pcfg import PCFG, START, Production, components

MAX_SENTENCES = 10_000_000
MAX_READINGS = 100_000

# Phrases by their length and meaning, so that a meaning is composed once for all its wordings.
# Each word carries a space before it, which makes joining a plain concatenation.
Phrases = dict[tuple[int, Formula], set[str]]


class Enumerator:
    def __init__(self, pcfg: PCFG) -> None:
        self._pcfg = pcfg
        self._components = components(pcfg.productions, len(pcfg.names))
        self._shortest = [math.inf] * len(pcfg.names)
        self._longest = [0.0] * len(pcfg.names)
        self._context = [0.0] + [math.inf] * (len(pcfg.names) - 1)  # fewest words around a symbol
        self._recursive_name = ""
        self._measure()

    def _length(self, production: Production, of_symbol: list[float]) -> float:
        return sum(1 if isinstance(item, str) else of_symbol[item] for item in production.right)

    def _measure(self) -> None:
        for symbols, productions, _ in self._components:
            for _ in range(len(symbols) + 1):  # enough rounds for all but endless growth
                before = [(self._shortest[s], self._longest[s]) for s in symbols]
                for p in productions:
                    self._shortest[p.left] = min(
                        self._shortest[p.left], self._length(p, self._shortest)
                    )
                    self._longest[p.left] = max(
                        self._longest[p.left], self._length(p, self._longest)
                    )
                if before == [(self._shortest[s], self._longest[s]) for s in symbols]:
                    break
            else:
                self._recursive_name = self._pcfg.names[symbols[0]]
                for symbol in symbols:
                    self._longest[symbol] = math.inf
        for symbols, productions, _ in reversed(self._components):
            for _ in symbols:
                for p in productions:
                    whole = self._context[p.left] + self._length(p, self._shortest)
                    for symbol in p.symbols:
                        self._context[symbol] = min(
                            self._context[symbol], whole - self._shortest[symbol]
                        )

    def sentences(
        self, max_words: int | None, *, meanings: bool, keep: Callable[[str], bool] | None = None
    ) -> Phrases:
        """The sentences of up to `max_words` words, built only of phrases that pass `keep`."""
        if max_words is None:
            self._check_listable()
        limit = self._longest[START] if max_words is None else max_words
        tables: list[Phrases] = [defaultdict(set) for _ in self._pcfg.names]
        for symbols, productions, recursive in self._components:
            for _ in range(len(symbols) * (int(limit) + 3)):
                grew = False
                for production in productions:
                    room = limit - self._context[production.left]
                    table = tables[production.left]
                    for key, texts in self._build(production, tables, room, meanings, keep):
                        grew = grew or not texts <= table[key]
                        table[key] |= texts
                if not (recursive and grew):
                    break
            else:
                name = self._pcfg.names[symbols[0]]
                raise ValueError(
                    f"{name} rewrites to itself with ever new meanings and no new words"
                )
        return tables[START]

    def _check_listable(self) -> None:
        advice = "pass max_words, or use sample()"
        if self._longest[START] == math.inf:
            raise ValueError(
                f"the grammar has infinitely many sentences, since {self._recursive_name} is "
                f"recursive; {advice}"
            )
        counts = [0] * len(self._pcfg.names)
        for component in self._components:
            for production in component.productions:
                counts[production.left] += math.prod(counts[s] for s in production.symbols)
                counts[production.left] = min(counts[production.left], MAX_SENTENCES + 1)
        if counts[START] > MAX_SENTENCES:
            raise ValueError(
                f"the grammar has over {MAX_SENTENCES:,} derivations, too many to list; {advice}"
            )

    def _build(
        self,
        production: Production,
        tables: list[Phrases],
        room: float,
        meanings: bool,
        keep: Callable[[str], bool] | None,
    ) -> list[tuple[tuple[int, Formula], set[str]]]:
        """The phrases of at most `room` words that one production makes from those known."""
        spare = room - self._length(production, self._shortest)
        partial: dict[tuple[int, tuple[Formula, ...]], set[str]] = (
            {(0, ()): {""}} if spare >= 0 else {}
        )
        for item in production.right:
            is_word = isinstance(item, str)
            options = {(1, TRUE): {f" {item}"}} if isinstance(item, str) else tables[item]
            spare += 1 if isinstance(item, str) else self._shortest[item]
            if len(partial) * len(options) > MAX_READINGS * 10:
                raise self._too_many(production, MAX_READINGS, "meanings")
            pairs = [
                (
                    (length + more, parts if is_word or not meanings else (*parts, meaning)),
                    heads,
                    tails,
                )
                for (length, parts), heads in partial.items()
                for (more, meaning), tails in options.items()
                if length + more <= spare
            ]
            if sum(len(heads) * len(tails) for _, heads, tails in pairs) > MAX_SENTENCES:
                raise self._too_many(production, MAX_SENTENCES, "phrases")
            partial = {}
            for key, heads, tails in pairs:
                joined = (head + tail for head in heads for tail in tails)
                if texts := set(filter(keep, joined) if keep else joined):
                    partial.setdefault(key, set()).update(texts)
            if not partial:
                return []
        if len(partial) > MAX_READINGS:
            raise self._too_many(production, MAX_READINGS, "meanings")
        compose = production.compose if meanings else None
        return [
            ((length, compose(parts) if compose else TRUE), texts)
            for (length, parts), texts in partial.items()
        ]

    def _too_many(self, production: Production, limit: int, what: str) -> ValueError:
        name = self._pcfg.names[production.left]
        return ValueError(
            f"a rule for {name} makes over {limit:,} {what}, too many to list; "
            "use shorter sentences"
        )

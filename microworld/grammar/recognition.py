"""Testing a sentence by unification, for grammars that are too large to reduce to a PCFG."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import cast

from microworld.grammar.grounding import MAX_STEPS
from microworld.grammar.notation import Category, Notation
from microworld.grammar.terms import Bindings, Term, TermError, canonical, renamed, unify

type Edge = tuple[int, int, tuple[Term, ...]]
"""A start index, an end index, and a rule's left side followed by the symbols that it lacks."""


def recognise_sentence(notation: Notation, words: Sequence[str]) -> bool:
    """Return whether the start category derives `words`, by bottom-up chart parsing."""
    rules_by_first = defaultdict(list)
    agenda: list[Edge] = []
    for rule in notation.rules:
        if rule.weight != 0 and rule.right:
            rules_by_first[_get_key(rule.right[0])].append((rule.left, *rule.right))
        elif rule.weight != 0:
            agenda += [(index, index, (rule.left,)) for index in range(len(words) + 1)]
    agenda += [(index, index + 1, (word,)) for index, word in enumerate(words)]
    seen = set(agenda)
    complete: dict[tuple[int, Term], list[tuple[int, Term]]] = defaultdict(list)
    incomplete: dict[tuple[int, Term], list[tuple[int, tuple[Term, ...]]]] = defaultdict(list)

    def advance(start: int, end: int, symbols: tuple[Term, ...], constituent: Term) -> None:
        bindings: Bindings = {}
        if unify(symbols[1], constituent, bindings):
            remaining = cast(Category, canonical((symbols[0], *symbols[2:]), bindings, {}))
            if (edge := (start, end, remaining)) not in seen:
                seen.add(edge)
                agenda.append(edge)

    while agenda:
        if len(seen) > MAX_STEPS:
            raise TermError(f"the sentence has more than the limit of {MAX_STEPS:,} partial parses")
        start, end, symbols = agenda.pop()
        if len(symbols) > 1:
            incomplete[end, key := _get_key(symbols[1])].append((start, symbols))
            for later_end, constituent in complete[end, key]:
                advance(start, later_end, symbols, constituent)
            continue
        # Negative variables cannot clash with those of rules and edges.
        constituent, key = renamed(symbols[0], count(-1, -1), {}), _get_key(symbols[0])
        if (start, end) == (0, len(words)) and unify(notation.start, constituent, {}):
            return True
        complete[start, key].append((end, constituent))
        for earlier_start, waiting in incomplete[start, key]:
            advance(earlier_start, end, waiting, constituent)
        for rule_symbols in rules_by_first[key]:
            advance(start, end, rule_symbols, constituent)
    return False


def _get_key(symbol: Term) -> Term:
    """Return a word itself, or a tuple of a category's name."""
    return symbol[:1] if isinstance(symbol, tuple) else symbol

"""Reducing rules with features to a plain PCFG with the same sentences and probabilities.

A sentence is made from left to right. For each category, a rule is chosen by weight from those
that fit what is known so far; an attempt that reaches a category that no rule fits is discarded.
A *call* is a category as it is asked for, and an *answer* is what a finished phrase settles about
the call's variables. Each pair of a call and an answer becomes one symbol.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from cogmodels.checks import unknown
from microworld.grammar.meanings import Composition, respelt
from microworld.grammar.notation import Category, Notation, Rule
from microworld.grammar.pcfg import PCFG, START, Production, finishing_mass
from microworld.grammar.terms import Bindings, Term, TermError, canonical, renamed, unify

MAX_STEPS = 300_000
MAX_FEATURE_VALUES = 1_000_000


class ExpansionLimitError(ValueError):
    """The calls hold more than `max_feature_values` values, counting one per call and feature."""


class EmptyLanguageError(ValueError):
    """The start category derives no sentence."""


class Grounded(NamedTuple):
    pcfg: PCFG
    endless: str | None
    """Why the weights are no distribution over sentences, if they are not."""


class _Attempt(NamedTuple):
    """A rule that has been chosen for a call and worked through as far as `done`."""

    call: "_Call"
    rule: Rule
    probability: float
    wanted: Term  # the call's variables that its caller cares about
    bindings: Bindings
    done: tuple[int | str, ...] = ()
    open_variables: tuple[tuple[int, ...], ...] = ()  # of each finished part's answer


@dataclass(eq=False)
class _Call:
    name: str
    dead_end: int  # the symbol whose derivations are this call's discarded attempts
    answers: dict[Term, int] = field(default_factory=dict)
    waiting: list[tuple[_Attempt, Term]] = field(default_factory=list)


class _Grounder:
    def __init__(self, notation: Notation) -> None:
        self.source = notation.source
        self.feature_count = len(notation.features)
        self.rules: dict[Term, list[Rule]] = defaultdict(list)
        for rule in notation.rules:
            if rule.weight != 0:
                self.rules[rule.name].append(rule)
        self.fresh = count(-1, -1)  # never clashes with the numbers in rules and canonical terms
        self.calls: dict[Term, _Call] = {}
        self.names: list[str] = []
        self.productions: list[Production] = []
        self.agenda: list[_Attempt] = []

    def run(self, start: Category, max_feature_values: int) -> _Call:
        top, _ = self._call(start, {}, ())
        for steps in count():
            if not self.agenda:
                break
            if len(self.calls) * self.feature_count > max_feature_values:
                raise ExpansionLimitError(
                    f"{self.source.name} expands past the limit of {max_feature_values:,} "
                    "categories times features, so it supports only `sentence in grammar` and "
                    "`words`; for the other methods, remove rules or features"
                )
            attempt = self.agenda.pop()
            try:
                if steps > MAX_STEPS:
                    raise TermError(
                        f"the rules and features combine in over the limit of {MAX_STEPS:,} ways"
                    )
                self._advance(attempt)
            except TermError as error:
                raise self.source.error(attempt.rule.position, str(error)) from None
        return top

    def _symbol(self, name: str) -> int:
        self.names.append(name)
        return len(self.names) - 1

    def _call(self, category: Category, bindings: Bindings, context: Term) -> tuple[_Call, Term]:
        """The call for a category, and those of its variables that the context shares."""
        numbers: dict[int, int] = {}
        shared: dict[int, int] = {}
        pattern = canonical(category, bindings, numbers)
        canonical(context, bindings, shared)
        # Ignoring the other variables keeps irrelevant features from multiplying the symbols.
        wanted = tuple(variable for variable in numbers if variable in shared)
        key = (pattern, tuple(numbers[variable] for variable in wanted))
        if key not in self.calls:
            name = str(category[0])
            self.calls[key] = _Call(name, self._symbol(name))
            self._choose_rules(self.calls[key], *key)
        return self.calls[key], wanted

    def _choose_rules(self, call: _Call, pattern: Term, wanted: Term) -> None:
        names: dict[int, int] = {}
        pattern, wanted = (renamed(term, self.fresh, names) for term in (pattern, wanted))
        fitting = []
        for rule in self.rules[call.name]:
            bindings: Bindings = {}
            if unify(rule.left, pattern, bindings):
                fitting.append((rule, bindings))
        total = math.fsum(rule.weight or 1 for rule, _ in fitting)
        for rule, bindings in reversed(fitting):
            self.agenda.append(_Attempt(call, rule, (rule.weight or 1) / total, wanted, bindings))
        if not fitting:
            self.productions.append(Production(call.dead_end, (), 1.0))

    def _advance(self, attempt: _Attempt) -> None:
        if len(attempt.done) == len(attempt.rule.right):
            self._finish(attempt)
            return
        item, *later = attempt.rule.right[len(attempt.done) :]
        if not isinstance(item, tuple):
            self.agenda.append(attempt._replace(done=(*attempt.done, item)))
            return
        in_meaning = tuple(number for _, number in attempt.rule.variables)
        context = (attempt.wanted, in_meaning, attempt.open_variables, *later)
        call, wanted = self._call(item, attempt.bindings, context)
        self.productions.append(
            Production(attempt.call.dead_end, (*attempt.done, call.dead_end), attempt.probability)
        )
        call.waiting.append((attempt, wanted))
        for answer, symbol in call.answers.items():
            self._resume(attempt, wanted, answer, symbol)

    def _resume(self, attempt: _Attempt, wanted: Term, answer: Term, symbol: int) -> None:
        names: dict[int, int] = {}
        bindings = dict(attempt.bindings)
        unify(wanted, renamed(answer, self.fresh, names), bindings)
        still_open = (*attempt.open_variables, tuple(names.values()))
        self.agenda.append(
            attempt._replace(
                bindings=bindings, done=(*attempt.done, symbol), open_variables=still_open
            )
        )

    def _finish(self, attempt: _Attempt) -> None:
        call, rule = attempt.call, attempt.rule
        numbers: dict[int, int] = {}
        answer = canonical(attempt.wanted, attempt.bindings, numbers)
        if answer not in call.answers:
            call.answers[answer] = self._symbol(call.name)
            for waiter, wanted in call.waiting:
                self._resume(waiter, wanted, answer, call.answers[answer])

        def spelling(variable: Term) -> str:
            value = canonical(variable, attempt.bindings, dict(numbers))
            if isinstance(value, str):
                return value
            return f"?{value}" if isinstance(value, int) and value < len(numbers) else "?unset"

        compose = Composition(
            respelt(rule.meaning, {name: spelling(number) for name, number in rule.variables}),
            tuple(
                {f"?{n}": spelling(v) for n, v in enumerate(part)}
                for part in attempt.open_variables
            ),
        )
        self.productions.append(
            Production(call.answers[answer], attempt.done, attempt.probability, compose)
        )


def ground(notation: Notation, max_feature_values: int = MAX_FEATURE_VALUES) -> Grounded:
    grounder = _Grounder(notation)
    name = str(notation.start[0])
    if name not in grounder.rules:
        problem = unknown("category", name, map(str, grounder.rules))
        raise ValueError(f"{notation.source.name} cannot start there: {problem}")
    top = grounder.run(notation.start, max_feature_values)
    if not top.answers:
        raise EmptyLanguageError(
            f"{notation.source.name} has no sentences: every way to rewrite {name} either never "
            "ends or needs features that no rule has"
        )
    mass = finishing_mass(grounder.productions, len(grounder.names))
    endless = None
    for call in grounder.calls.values():  # the last one found is the deepest, and so the cause
        ending = mass[call.dead_end] + sum(mass[symbol] for symbol in call.answers.values())
        if ending < 1 - 1e-9:
            endless = (
                f"with these weights {call.name} goes on for ever with probability "
                f"{1 - ending:.3g}, so sentences have no probabilities; give its recursive rules "
                "less weight"
            )
    return Grounded(_given_success(grounder, top.answers[()], mass), endless)


def _given_success(grounder: _Grounder, start: int, mass: list[float]) -> PCFG:
    """Condition on finishing, and keep only what the start symbol reaches."""
    by_left = defaultdict(list)
    for production in grounder.productions:
        by_left[production.left].append(production)
    number, reached, productions = {start: START}, [start], []
    for left in reached:
        for production in by_left[left]:
            for symbol in production.symbols:
                if symbol not in number:
                    number[symbol] = len(reached)
                    reached.append(symbol)
            share = math.prod(mass[symbol] for symbol in production.symbols) / mass[left]
            right = tuple(
                item if isinstance(item, str) else number[item] for item in production.right
            )
            productions.append(
                Production(number[left], right, production.probability * share, production.compose)
            )
    words = sorted({item for p in productions for item in p.right if isinstance(item, str)})
    return PCFG(
        tuple(grounder.names[symbol] for symbol in reached), tuple(productions), tuple(words)
    )

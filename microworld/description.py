"""What is said of a world, with its variables filled in."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from cogmodels import checks
from cogmodels.logic.formula import TRUE, Atom, Count, Formula, counted

MAX_EVENTS = 500
MAX_STATEMENTS = 20_000
SMALLEST_PRIOR = 1e-8

_VARIABLE = re.compile(r"[?$]\w+")
_NAME = re.compile(r"\w+(-\w+)*")


class Stated(NamedTuple):
    formula: Formula
    given: Formula
    probability: float

    def __str__(self) -> str:
        return str(self.formula) if self.given == TRUE else f"{self.formula} given {self.given}"


class Description:
    """Gathers events, rules and probabilities. Declare variables first, and then events."""

    def __init__(self) -> None:
        self.events: dict[str, float | None] = {}
        self.rules: list[Formula] = []
        self.conditionals: dict[tuple[Formula, Formula], float] = {}
        self._domains: dict[str, tuple[int, tuple[str, ...]]] = {}
        self._generality: dict[str, int] = {}
        self._made = 0

    @property
    def stated(self) -> list[Stated]:
        priors = (Stated(Atom(name), TRUE, p) for name, p in self.events.items() if p is not None)
        return [*priors, *(Stated(*key, p) for key, p in self.conditionals.items())]

    def declare(self, variables: str, entities: Iterable[str]) -> None:
        """Variables that are declared together never stand for the same entity at once."""
        listed = [entities] if isinstance(entities, str) else list(map(str, entities))
        if not listed or len(set(listed)) < len(listed) or not all(map(_NAME.fullmatch, listed)):
            raise ValueError(f"{variables} needs distinct names, such as bob, jilly; not {listed}")
        group = len(self._domains)
        for name in re.split(r"[\s,]+", variables.strip()):
            if not re.fullmatch(r"\?\w+", name) or name in self._domains:
                raise ValueError(f"expected a new variable such as ?p, not {name!r}")
            self._domains[name] = group, tuple(listed)

    def add_event(self, template: Formula, prior: float | None) -> None:
        """A line with fewer variables overrides one with more."""
        if not isinstance(template, Atom):
            raise ValueError(f"an event must be a name such as rain or play(heidi), not {template}")
        prior = None if prior is None else _probability(f"the prior of {template}", prior)
        generality = len(_free(template))
        for (event,) in self._instances(template):
            name = str(event)
            if self._generality.get(name) == generality:
                raise ValueError(f"{name} has a prior already; it is given twice")
            if generality < self._generality.get(name, math.inf):
                self.events[name], self._generality[name] = prior, generality
        checks.whole("the number of events", len(self.events), most=MAX_EVENTS)

    def add_rule(self, template: Formula) -> None:
        self.rules += [self._known(rule) for (rule,) in self._instances(template)]

    def add_conditional(self, formula: Formula, given: Formula, probability: float) -> None:
        for pair in self._instances(formula, given):
            key = self._known(pair[0]), self._known(pair[1])
            name = f"the probability of {Stated(*key, 0)}"
            if key in self.conditionals:
                raise ValueError(f"{name} is given twice")
            self.conditionals[key] = _probability(name, probability)

    def _known(self, formula: Formula) -> Formula:
        for atom in formula.atoms:
            if atom not in self.events:
                raise ValueError(f"in {formula}: {checks.unknown('event', atom, self.events)}")
        return formula

    def _instances(self, *templates: Formula) -> Iterator[list[Formula]]:
        free = list(dict.fromkeys(name for each in templates for name in _free(each)))
        for values in self._assignments(free, {}):
            yield [self._filled(template, values) for template in templates]

    def _assignments(
        self, names: Sequence[str], bound: Mapping[str, str]
    ) -> Iterator[dict[str, str]]:
        for name in names:
            if name not in self._domains:
                raise ValueError(
                    f"{name} is an undeclared variable; declare it, as in: {name} in bob, jilly"
                )
        choices, found = [self._domains[name][1] for name in names], False
        self._made += math.prod(map(len, choices))
        if self._made > MAX_STATEMENTS:
            raise ValueError(f"the variables make over the limit of {MAX_STATEMENTS:,} statements")
        for entities in product(*choices):
            values = {**bound, **dict(zip(names, entities, strict=True))}
            if len({(self._domains[name][0], value) for name, value in values.items()}) == len(
                values
            ):
                found = True
                yield values
        if not found and not bound:
            raise ValueError(f"there are too few entities for {', '.join(names)} all to differ")

    def _filled(self, formula: Formula, values: Mapping[str, str]) -> Formula:
        if isinstance(formula, Atom):
            return Atom(_VARIABLE.sub(lambda found: values[found[0]], formula.name))
        if isinstance(formula, Count) and formula.over:
            inner = self._assignments(formula.over, values)
            parts = [self._filled(part, each) for each in inner for part in formula.parts]
            return counted(dict.fromkeys(parts), formula.least, formula.most)
        parts = [self._filled(part, values) for part in formula.parts]
        return replace(formula, parts=tuple(parts))  # type: ignore[type-var]


def _free(formula: Formula) -> list[str]:
    if isinstance(formula, Atom):
        return list(dict.fromkeys(_VARIABLE.findall(formula.name)))
    bound = formula.over if isinstance(formula, Count) else ()
    return [name for part in formula.parts for name in _free(part) if name not in bound]


def _probability(name: str, value: float) -> float:
    value = checks.number(name, value, zero=True, most=1)
    if 0 < min(value, 1 - value) < SMALLEST_PRIOR:
        raise ValueError(f"{name}, {value!r}, is within {SMALLEST_PRIOR:g} of 0 or 1; round it")
    return value

"""From formulas to clauses, in which atom n is the literal n and its negation is -n."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, product
from typing import NamedTuple

from cogmodels.logic.formula import FALSE, TRUE, And, Atom, Count, Formula, Iff, Implies, Not, Or
from cogmodels.logic.parser import MAX_DEPTH

MAX_SIZE, _MAX_DEFINITIONS = 500_000, 50_000
_SPARE_WORK, _WORK_A_PART = 3000, 12

Clause = frozenset[int]


class Origin(NamedTuple):
    formula: Formula
    """One that entails the clause."""
    label: str


class _Explodes(Exception):
    pass


def size(formula: Formula) -> int:
    """Its number of atoms and connectives, which must be within the limits."""
    level, total = [formula], 0
    for _ in range(MAX_DEPTH + 2):
        total += len(level)
        if total + sum(len(node.parts) for node in level) > MAX_SIZE:
            raise ValueError(f"a formula has over {MAX_SIZE:,} atoms and connectives")
        if not (level := [part for node in level for part in node.parts]):
            return total
    raise ValueError(f"a formula is nested more than {MAX_DEPTH} levels deep")


class Clauses:
    """A growing set of clauses, each with where it came from."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.clauses: list[Clause] = []
        self.origins: list[Origin] = []
        self._defined = 0

    def add(self, formula: Formula, label: str) -> None:
        """Where distributing would explode, parts get names instead (Tseitin 1968)."""
        for part in _conjuncts(formula):
            if (clauses := self.distributed(part)) is None:
                self.add(self._named(part), label)
            else:
                self.clauses += clauses
                self.origins += [Origin(part, label)] * len(clauses)

    def distributed(self, formula: Formula) -> list[Clause] | None:
        """An equivalent conjunction of clauses, or None if it would be far longer."""
        self._work_left = _SPARE_WORK + _WORK_A_PART * size(formula)
        try:
            return list(dict.fromkeys(self._distribute(formula, True)))
        except _Explodes:
            return None

    def _spend(self, work: int) -> None:
        self._work_left -= work
        if self._work_left < 0:
            raise _Explodes

    def _distribute(self, formula: Formula, true: bool) -> list[Clause]:
        self._spend(1)
        match formula:
            case Atom(name=name):
                number = self.numbers.setdefault(name, len(self.numbers) + 1)
                return [frozenset([number if true else -number])]
            case Not(parts=(part,)):
                return self._distribute(part, not true)
            case Implies(parts=(a, b)):
                return self._distribute(Or((_not(a), b)), true)
            case Iff(parts=(a, b)):
                a = a if true else _not(a)
                return self._distribute(And((Or((_not(a), b)), Or((a, _not(b))))), True)
            case Count():
                return self._distribute(self._spelt_out(formula, true), True)
        parts = [self._distribute(part, true) for part in formula.parts]
        if isinstance(formula, And) == true:
            return list(chain.from_iterable(parts))
        self._spend(math.prod(map(len, parts)) * len(parts))
        joined = (frozenset().union(*choice) for choice in product(*parts))
        return [clause for clause in joined if not any(-literal in clause for literal in clause)]

    def _spelt_out(self, count: Count, true: bool) -> Formula:
        parts, all_of_them = count.parts, len(count.parts)
        most = int(min(count.most, all_of_them))
        if not true:
            return Or((Count(parts, 0, count.least - 1), Count(parts, most + 1, math.inf)))
        if count.least > most:
            return FALSE
        # Of any so many parts one is true, and of any so many one is false.
        groups = [(parts, all_of_them - count.least + 1), (tuple(map(_not, parts)), most + 1)]
        self._spend(sum(math.comb(all_of_them, taken) * taken for _, taken in groups))
        return And(tuple(Or(some) for group in groups for some in combinations(*group)))

    def _named(self, formula: Formula) -> Formula:
        if not formula.parts:
            return formula
        parts = tuple(map(self._named, formula.parts))
        if isinstance(formula, Not):
            return _not(parts[0])
        if isinstance(formula, Count):
            return self._counter(parts, formula.least, formula.most)
        return self._define(type(formula)(parts))  # type: ignore[call-arg]

    def _counter(self, parts: Sequence[Formula], least: int, most: float) -> Formula:
        """Sinz's (2005) counter: a name for "at least k of the parts so far", for each k."""
        least, bounded = min(least, len(parts) + 1), most < len(parts)
        top = max(least, int(most) + 1) if bounded else least
        if self._defined + top * len(parts) > _MAX_DEFINITIONS:
            raise ValueError(
                f"counting to {top:,} among {len(parts):,} formulas would take over "
                f"{_MAX_DEFINITIONS:,} definitions"
            )
        reached: list[Formula] = [TRUE, *[FALSE] * top]
        for seen, part in enumerate(parts, 1):
            for k in range(min(seen, top), 0, -1):
                reached[k] = self._define(Or((reached[k], And((reached[k - 1], part)))))
        too_many = reached[int(most) + 1] if bounded else FALSE
        return self._define(And((reached[least], _not(too_many))))

    def _define(self, formula: Formula) -> Formula:
        self._defined += 1
        name = Atom(f"#{self._defined}")  # which no user can write
        definition = Iff((name, formula))
        self._work_left = _SPARE_WORK + 100 * len(formula.parts)
        clauses = self._distribute(definition, True)
        self.clauses += clauses
        self.origins += [Origin(definition, "definition")] * len(clauses)
        return name


def _not(formula: Formula) -> Formula:
    return formula.parts[0] if isinstance(formula, Not) else Not((formula,))


def _conjuncts(formula: Formula) -> Iterator[Formula]:
    if isinstance(formula, And):
        for part in formula.parts:
            yield from _conjuncts(part)
    else:
        yield formula

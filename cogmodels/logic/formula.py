"""Propositional formulas as immutable trees."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import ClassVar

import numpy as np


class Formula:
    """A formula. Combine formulas with `~`, `&` and `|`; `str` gives text that parses back."""

    binding: ClassVar[int]  # how tightly the connective binds, for printing
    parts: tuple["Formula", ...]

    @cached_property
    def atoms(self) -> tuple[str, ...]:
        """The names of the atoms, in order of first appearance."""
        if isinstance(self, Atom):
            return (self.name,)
        return tuple(dict.fromkeys(name for part in self.parts for name in part.atoms))

    def __invert__(self) -> "Formula":
        return negation(self)

    def __and__(self, other: "Formula") -> "Formula":
        return conjunction([self, other])

    def __or__(self, other: "Formula") -> "Formula":
        return disjunction([self, other])

    def __bool__(self) -> bool:
        raise TypeError("a formula has no truth value of its own; combine formulas with ~, & and |")

    def __repr__(self) -> str:
        return f"<Formula {self}>"


@dataclass(frozen=True, repr=False)
class Atom(Formula):
    name: str
    binding = 6
    parts = ()

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, repr=False)
class Connective(Formula):
    parts: tuple[Formula, ...]
    sign: ClassVar[str]

    def __str__(self) -> str:
        if not self.parts:
            return "true" if isinstance(self, And) else "false"
        if isinstance(self, Not):
            (part,) = self.parts
            return f"~({part})" if part.parts and part.binding < self.binding else f"~{part}"
        return f" {self.sign} ".join(
            f"({part})" if part.parts and part.binding <= self.binding else str(part)
            for part in self.parts
        )


class Not(Connective):
    sign, binding = "~", 5


class And(Connective):
    sign, binding = "&", 4


class Or(Connective):
    sign, binding = "|", 3


class Implies(Connective):
    sign, binding = "->", 2


class Iff(Connective):
    sign, binding = "<->", 1


@dataclass(frozen=True, repr=False)
class Count(Formula):
    """That from `least` to `most` of the parts are true."""

    parts: tuple[Formula, ...]
    least: int
    most: float
    over: tuple[str, ...] = ()
    """Variables, for each of whose values the parts are yet to be repeated."""
    binding = 6

    def __str__(self) -> str:
        bound = f"at least {self.least}" if self.most == math.inf else f"at most {self.most}"
        bound = f"exactly {self.least}" if self.least == self.most else bound
        over = f" for {', '.join(self.over)}" if self.over else ""
        return f"{bound} of ({', '.join(map(str, self.parts))}{over})"


TRUE, FALSE = And(()), Or(())


def negation(formula: Formula) -> Formula:
    if isinstance(formula, Not):
        return formula.parts[0]
    if formula in (TRUE, FALSE):
        return FALSE if formula == TRUE else TRUE
    return Not((formula,))


def conjunction(formulas: Iterable[Formula]) -> Formula:
    return _joined(And, FALSE, formulas)


def disjunction(formulas: Iterable[Formula]) -> Formula:
    return _joined(Or, TRUE, formulas)


def _joined(kind: type[Connective], decisive: Formula, formulas: Iterable[Formula]) -> Formula:
    """Join formulas flatly, without repeats or constants."""
    parts = dict.fromkeys(
        part
        for formula in formulas
        for part in (formula.parts if type(formula) is kind else [formula])
    )
    if decisive in parts:
        return decisive
    return next(iter(parts)) if len(parts) == 1 else kind(tuple(parts))


def counted(formulas: Iterable[Formula], least: int, most: float) -> Formula:
    """A `Count` without constants, or a constant if they decide it."""
    formulas = list(formulas)
    parts, true = [part for part in formulas if part not in (TRUE, FALSE)], formulas.count(TRUE)
    least, most = max(least - true, 0), most - true
    if most < 0 or least > len(parts):
        return FALSE
    return TRUE if not least and most >= len(parts) else Count(tuple(parts), least, most)


def substitute(formula: Formula, replace: Callable[[Atom], Formula]) -> Formula:
    """Replace each atom, and simplify away the constants that this brings."""
    if isinstance(formula, Atom):
        return replace(formula)
    parts = [substitute(part, replace) for part in formula.parts]
    match formula:
        case Not():
            return ~parts[0]
        case And():
            return conjunction(parts)
        case Or():
            return disjunction(parts)
        case Count():
            return counted(parts, formula.least, formula.most)
    left, right = parts
    if left not in (TRUE, FALSE) and right not in (TRUE, FALSE):
        return Implies((left, right)) if isinstance(formula, Implies) else Iff((left, right))
    return ~left | right if isinstance(formula, Implies) else (left & right) | (~left & ~right)


def truth(formula: Formula, values: Mapping[str, np.ndarray]) -> np.ndarray:
    """Evaluate over arrays of 1 (true), -1 (false) and 0 (not known yet), by Kleene's tables."""
    if isinstance(formula, Atom):
        return values[formula.name]
    parts = (truth(part, values) for part in formula.parts)
    match formula:
        case Not():
            return -next(parts)
        case And():
            return reduce(np.minimum, parts, np.array(1, np.int8))
        case Or():
            return reduce(np.maximum, parts, np.array(-1, np.int8))
        case Count():
            fewest = most = np.array(0, np.int16)
            for part in parts:
                fewest, most = fewest + (part > 0), most + (part >= 0)
            sure = (fewest >= formula.least) & (most <= formula.most)
            return sure.astype(np.int8) - ((most < formula.least) | (fewest > formula.most))
        case Implies():
            return np.maximum(-next(parts), next(parts))
    return next(parts) * next(parts)


def stated_literals(formula: Formula) -> tuple[Formula, ...]:
    """The atoms and negated atoms that a formula asserts outright, in each of its alternatives.

    >>> from cogmodels import parse_formula
    >>> stated_literals(parse_formula("(a & ~b & c) | (a & ~b & d)"))
    (<Formula a>, <Formula ~b>)
    """
    match formula:
        case Atom() | Not(parts=(Atom(),)):
            return (formula,)
        case Not(parts=(Or(parts=parts),)):
            return stated_literals(conjunction(map(negation, parts)))
        case And():
            found = (literal for part in formula.parts for literal in stated_literals(part))
            return tuple(dict.fromkeys(found))
        case Or() if formula.parts:
            first, *others = map(stated_literals, formula.parts)
            return tuple(literal for literal in first if all(literal in other for other in others))
    return ()

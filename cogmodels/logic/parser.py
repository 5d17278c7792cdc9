"""From text to formulas."""

import math
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import lark

from cogmodels.logic.formula import FALSE, TRUE, And, Atom, Count, Formula, Iff, Implies, Not, Or
from cogmodels.parsing import Source

MAX_DEPTH, MAX_LENGTH = 100, 2_000_000

_SYNTAX = r"""
?start: implication | start _IFF implication -> iff
?implication: disjunction | disjunction _IMPLIES implication -> implies
?disjunction: conjunction (_OR conjunction)*
?conjunction: negation (_AND negation)*
?negation: _NOT negation -> negate
    | "(" start ")"
    | COUNT "(" start ("," start)* (_FOR NAME ("," NAME)*)? ")" -> count
    | _TRUE -> true
    | _FALSE -> false
    | (term | QUOTED) -> atom
term: NAME ("(" term ("," term)* ")")?

_IFF: "<->" | "↔"
COUNT.3: /(exactly|at\s+most|at\s+least)\s+([0-9]{1,4}|one|two)\s+of(?!-?\w)/i
_FOR.2: /for(?=\s+\?)/i
_IMPLIES.2: /->|→|implies(?!-?\w)/i
_OR.2: /\||∨|or(?!-?\w)/i
_AND.2: /&|∧|and(?!-?\w)/i
_NOT.2: /~|¬|not(?!-?\w)/i
_TRUE.2: /⊤|true(?!-?\w)/i
_FALSE.2: /⊥|false(?!-?\w)/i
NAME: /[?$]?\w+(-\w+)*/
QUOTED: /"[^"\n]+"/
%ignore /\s+/
"""

_WORDING = {
    "NAME": "an atom",
    "_NOT": "'~'",
    "LPAR": "'('",
    "_AND": "a connective (& | -> <->)",
    "COMMA": "','",
    "RPAR": "')'",
}


class _Builder(lark.Transformer):
    def term(self, parts: list[str]) -> str:
        name, *arguments = parts
        return f"{name}({','.join(arguments)})" if arguments else str(name)

    def atom(self, parts: list[str]) -> Formula:
        return Atom(str(parts[0]))

    def count(self, parts: list[Any]) -> Formula:
        *_, kind, written, _ = parts[0].lower().split()
        number = {"one": 1, "two": 2}.get(written) or int(written)
        formulas = tuple(part for part in parts if isinstance(part, Formula))
        least, most = 0 if kind == "most" else number, math.inf if kind == "least" else number
        return Count(formulas, least, most, tuple(map(str, parts[1 + len(formulas) :])))

    def true(self, _: list[Formula]) -> Formula:
        return TRUE

    def false(self, _: list[Formula]) -> Formula:
        return FALSE

    def negate(self, parts: list[Formula]) -> Formula:
        return Not(tuple(parts))

    def conjunction(self, parts: list[Formula]) -> Formula:
        return And(tuple(parts))

    def disjunction(self, parts: list[Formula]) -> Formula:
        return Or(tuple(parts))

    def implies(self, parts: list[Formula]) -> Formula:
        return Implies(tuple(parts))

    def iff(self, parts: list[Formula]) -> Formula:
        return Iff(tuple(parts))


@cache
def _parser() -> lark.Lark:
    # The basic lexer keeps a misplaced `or` a connective; the contextual one would make it an atom.
    return lark.Lark(_SYNTAX, parser="lalr", lexer="basic", transformer=_Builder())


def read_formula(
    source: Source, start: int = 0, end: int | None = None, *, template: bool = False
) -> Formula:
    """The formula in a stretch of a longer text. Only a template may hold `?x` and `$1`."""
    if (len(source.text) if end is None else end) - start > MAX_LENGTH:
        raise source.error(start, f"the formula is longer than {MAX_LENGTH:,} characters")
    formula = source.parse(_parser(), _WORDING, start, end)
    if not template:
        for found in re.finditer(r'"[^"]*"|([?$]\w+)', source.text[start:end]):
            if found[1]:
                problem = (
                    f"{found[1]} is a variable, which only a grammar or a world's rules can hold"
                )
                raise source.error(start + found.start(), problem)
    level = [formula]
    for _ in range(MAX_DEPTH + 1):
        if not (level := [part for node in level for part in node.parts]):
            return formula
    raise source.error(start, f"the formula is nested more than {MAX_DEPTH} levels deep")


def formula_lines(
    source: Source, most: int, *, template: bool = False
) -> Iterator[tuple[int, Formula]]:
    """The formula on each line, with where it starts."""
    for line in source.statements(most):
        yield line.start(1), read_formula(source, *line.span(1), template=template)


@lru_cache(maxsize=4096)
def _parse(text: str) -> Formula:
    return read_formula(Source(text, "formula"))


def parse_formula(formula: str | Formula) -> Formula:
    """Parse a formula; one that is parsed already passes through.

    From tightest to loosest: `~ & | -> <->`. `->` groups to the right.

    >>> parse_formula("NOT rain and play(heidi, chess) implies happy")
    <Formula ~rain & play(heidi,chess) -> happy>
    """
    if isinstance(formula, Formula):
        return formula
    if not isinstance(formula, str):
        raise ValueError(f"expected a formula such as 'rain & ~outside', not {formula!r}")
    return _parse(formula)

"""Reading NLTK's grammar notation, with weights and meanings, into checked rules."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count

import lark
from lark import Token, Tree

from cogmodels.checks import unknown
from cogmodels.corpus import END
from cogmodels.logic.formula import TRUE, Formula
from cogmodels.logic.parser import read_formula
from cogmodels.parsing import ParseError, Source
from microworld.grammar.meanings import PLACEHOLDER, respelt
from microworld.grammar.terms import (
    MAX_DEPTH,
    NO_SLASH,
    UNEVALUATED,
    Term,
    TermError,
    renamed,
    unify,
)

_SYNTAX = r"""
start: (_NEWLINE | directive _NEWLINE | rule _NEWLINE)*
directive: "%" "start" category
rule: category ARROW alternative ("|" alternative)*
alternative: (category | WORDS)* (WEIGHT MEANING? | MEANING WEIGHT?)?
category: (NAME | VARIABLE) _features? ("/" category)?
_features: "[" (feature ("," feature)* ","?)? "]"
feature: SIGN FEATURE | FEATURE "=" _value | FEATURE "->" REFERENCE
_value: VARIABLE | CONSTANT | WORDS | unevaluated | structure
unevaluated: LAMBDA | "(" _elements? ")" | "{" _elements? "}"
_elements: "/" | _value (("," | "+") _value)* ","?
structure: TAG? (CONSTANT | VARIABLE)? _features ("/" category)?

ARROW: "->" | "→"
NAME: /\w([\w^<>]|-(?!>))*/
VARIABLE: /\?[^\W\d]\w*/
WORDS: /'[^'\n]*'|"[^"\n]*"|‘([^'’\n]|['’]\w)*’|“[^"”\n]*”/
WEIGHT.2: /\[ *(\d+\.?\d*|\.\d+)([eE][-+]?\d+)? *\]/
MEANING: /\{[^{}\n]*\}/
SIGN: "+" | "-"
FEATURE: /[^\s()<>"'+\-=\[\],#\\][^\s()<>"'\-=\[\],]*/
CONSTANT: /-?\w+(-\w+)*/
TAG.2: /\(\d+\)(?= *[\w?-]*\[)/
REFERENCE: /\(\d+\)/
LAMBDA: /<.*?(?<!-)>/
_NEWLINE: "\n"
%ignore /[^\S\n]+|#[^\n]*|\\[^\S\n]*\n/
"""  # noqa: RUF001

_WORDING = {
    "ARROW": "'->'",
    "NAME": "a category",
    "WORDS": "a 'quoted' word",
    "FEATURE": "a feature",
    "EQUAL": "'='",
    "CONSTANT": "a value",
    "REFERENCE": "a tag such as (1)",
    "COMMA": "','",
    "RSQB": "']'",
    "LSQB": "'['",
    "RPAR": "')'",
    "RBRACE": "'}'",
    "VBAR": "'|'",
    "START": "'start'",
    "_NEWLINE": "the end of the line",
}
_MISMATCHED_QUOTES = re.compile(r"^('.*\u2019[\s|]+\u2018|\".*\u201d[\s|]+\u201c)")
MAX_ALTERNATIVES = 100_000
_SUM_TOLERANCE = 0.01  # NLTK's

Category = tuple[Term, ...]


@dataclass(frozen=True)
class Rule:
    """One alternative. On the right, a string is a word and a tuple is a category."""

    left: Category
    right: tuple[str | Category, ...]
    weight: float | None
    plain: bool
    """Whether the left side is a bare name."""
    meaning: Formula
    """`$0` is the first category on the right, `$1` the second, whatever words lie between."""
    variables: tuple[tuple[str, int], ...]
    """The variables that the meaning uses, with their numbers in the terms."""
    position: int
    positions: tuple[int, ...]
    """Where in the text each symbol of `right` is."""

    @property
    def name(self) -> str:
        return str(self.left[0])


@dataclass(frozen=True)
class Notation:
    source: Source
    features: tuple[str, ...]
    rules: tuple[Rule, ...]
    start: Category


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_SYNTAX, parser="lalr")


def read_notation(text: str, name: str) -> Notation:
    source = Source.of_lines(text, name)
    if sum(map(text.count, ["->", "→", "|"])) > MAX_ALTERNATIVES:
        raise ValueError(f"{name} has more than the limit of {MAX_ALTERNATIVES:,} alternatives")
    tree = source.parse(_parser(), _WORDING)
    nodes = (node for node in tree.iter_subtrees_topdown() if node.data == "feature")
    features = tuple(sorted({str(_feature_name(node)) for node in nodes}))
    rules, start = [], None
    for line in tree.children:
        head, *rest = line.children
        if line.data == "directive":
            start = _TermBuilder(source, features).category(head)
        else:
            rules += [_rule(_TermBuilder(source, features), head, side) for side in rest[1:]]
    if not rules:
        raise ValueError(f"{name} has no rules; a rule looks like: S -> NP 'sleeps'")
    by_name = defaultdict(list)
    for rule in rules:
        by_name[rule.name].append(rule)
    _check_weights(source, by_name)
    # Like NLTK, start by default at the first rule's left side, but not at its unevaluated values.
    first = tuple(
        -slot if value == UNEVALUATED else value for slot, value in enumerate(rules[0].left)
    )
    return Notation(source, features, tuple(rules), start or first)


def read_category(text: str, features: tuple[str, ...]) -> Category:
    source = Source(f"% start {text}\n", "category")
    return _TermBuilder(source, features).category(
        source.parse(_parser(), _WORDING).children[0].children[0]
    )


def _feature_name(feature: Tree) -> Token:
    return next(
        token for token in feature.children if isinstance(token, Token) and token.type == "FEATURE"
    )


def _position(node: Tree | Token) -> int:
    return (node.start_pos or 0) if isinstance(node, Token) else _position(node.children[0])


class _TermBuilder:
    """Turns the categories of one rule into terms that share its variables."""

    def __init__(self, source: Source, features: tuple[str, ...]) -> None:
        self.source, self.features = source, features
        self.fresh: Iterator[int] = count()
        self.variables: dict[str, int] = defaultdict(self.fresh.__next__)

    def category(self, node: Tree) -> Category:
        head = node.children[0]
        if isinstance(head, Token) and head.type == "VARIABLE":
            raise self.source.error(_position(head), f"expected a category's name, not {head}")
        return self._structure(node, {}, 0)

    def _structure(self, node: Tree, tags: dict[str, Term], depth: int) -> Category:
        if depth > MAX_DEPTH:
            start = next(node.scan_values(lambda value: isinstance(value, Token)))
            raise self.source.error(
                _position(start), f"features nest more than {MAX_DEPTH} levels deep"
            )
        name: Term = next(self.fresh)
        slash: Term = NO_SLASH
        tag = None
        values: dict[str, Term] = {}
        for part in node.children:
            if isinstance(part, Token):
                if part.type == "TAG":
                    tag = str(part)
                else:
                    name = self._value(part, tags, depth)
            elif part.data == "category":
                slash = self._structure(part, tags, depth + 1)
            else:
                feature, (first, second) = _feature_name(part), part.children
                if feature in values:
                    raise self.source.error(_position(feature), f"{feature} is given twice")
                if feature not in self.features:
                    raise self.source.error(
                        _position(feature), unknown("feature", str(feature), self.features)
                    )
                values[feature] = (
                    self._value(second, tags, depth) if first is feature else str(first == "+")
                )
        term = (
            name,
            slash,
            *(values[f] if f in values else next(self.fresh) for f in self.features),
        )
        if tag:
            tags[tag] = term
        return term

    def _value(self, node: Tree | Token, tags: dict[str, Term], depth: int) -> Term:
        if isinstance(node, Tree):
            is_structure = node.data == "structure"
            return self._structure(node, tags, depth + 1) if is_structure else UNEVALUATED
        match node.type:
            case "VARIABLE":
                return self.variables[str(node)]
            case "WORDS":
                return node[1:-1]
            case "REFERENCE" if node in tags:
                return tags[node]
            case "REFERENCE":
                raise self.source.error(_position(node), f"no earlier value is tagged {node}")
        return str(node)


def _rule(builder: _TermBuilder, head: Tree, side: Tree) -> Rule:
    source, left = builder.source, builder.category(head)
    symbols: list[tuple[str | Category, int]] = []
    weight, written_meaning = None, None
    references: dict[
        str, str
    ] = {}  # from a symbol's place as written to its place among categories
    for place, part in enumerate(side.children, 1):
        if isinstance(part, Tree):
            references[f"${place}"] = f"${len(references)}"
            symbols.append((builder.category(part), _position(part)))
        elif part.type == "WORDS":
            if END in (words := part[1:-1].split()):
                raise source.error(
                    _position(part), f"{END} marks a sentence's end; it cannot be a word"
                )
            if _MISMATCHED_QUOTES.search(part):
                raise source.error(_position(part), "straight and curly quotes are paired; use '")
            symbols += [(word, _position(part)) for word in words]
        elif part.type == "WEIGHT":
            weight = float(part[1:-1])
        else:
            written_meaning = part
    meaning = TRUE if written_meaning is None else _meaning(builder, written_meaning, references)
    placeholders = [] if written_meaning is None else PLACEHOLDER.findall(str(meaning))
    used = [(name, n) for name, n in builder.variables.items() if name in placeholders]
    right, positions = (tuple(symbol for symbol, _ in symbols), tuple(at for _, at in symbols))
    return Rule(
        left,
        right,
        weight,
        len(head.children) == 1,
        meaning,
        tuple(used),
        _position(head),
        positions,
    )


def _meaning(builder: _TermBuilder, written: Token, references: dict[str, str]) -> Formula:
    source, start = builder.source, _position(written)
    formula = read_formula(source, start + 1, start + len(written) - 1, template=True)
    for found in PLACEHOLDER.finditer(written):
        if found[0] not in references and found[0] not in builder.variables:
            known = ", ".join([*references, *builder.variables]) or "none"
            raise source.error(
                start + found.start(), f"{found[0]} is not in this rule, which has: {known}"
            )
    for atom in formula.atoms:
        if "$" in atom and atom not in references:
            raise source.error(
                start, f"in {atom}, $ stands for a whole formula; pass a name in a feature"
            )
    return respelt(formula, references)


def diagnose_dead_ends(notation: Notation) -> ParseError | None:
    """Return an error that lists the categories that no rule can rewrite, if there are any.

    Raises:
        ParseError: If such a category's name differs from a defined one only in letter case, or
            resembles one that no rule uses.
    """
    source, left_sides = notation.source, defaultdict(list)
    first_positions: dict[Category, int] = {}
    for rule in notation.rules:
        left_sides[rule.name].append(rule.left)
        for item, position in zip(rule.right, rule.positions, strict=True):
            if isinstance(item, tuple):
                first_positions.setdefault(item, position)
    unused = left_sides.keys() - {category[0] for category in (notation.start, *first_positions)}
    problems: dict[str, tuple[int, str]] = {}
    for category, position in first_positions.items():
        if (name := str(category[0])) in problems:
            continue
        if name not in left_sides:
            problem = f"no rule rewrites {name} (words go in quotes)"
            similar = [other for other in left_sides if other.casefold() == name.casefold()]
            if similar := similar or difflib.get_close_matches(name, unused, cutoff=0.8):
                raise source.error(position, f"{problem}; did you mean {similar[0]!r}?")
            suffix = "" if problems else f": {unknown('category', name, left_sides)}"
            problems[name] = position, problem + suffix
            continue
        pattern = renamed(category, count(-1, -1), {})
        try:
            if not any(unify(left, pattern, {}) for left in left_sides[name]):
                problems[name] = position, f"no rule for {name} fits these features"
        except TermError as error:
            raise source.error(position, str(error)) from None
    if not problems:
        return None
    (_, (position, problem)), *others = problems.items()
    locations = [
        f"{name} (line {source.text.count('\n', 0, at) + 1})" for name, (at, _) in others[:30]
    ]
    suffix = f"; likewise {', '.join(locations)}{', ...' if others[30:] else ''}" if others else ""
    return source.error(position, problem + suffix)


def _check_weights(source: Source, by_name: dict[str, list[Rule]]) -> None:
    """The weights of a category without features are probabilities; others are only relative."""
    for name, group in by_name.items():
        weights = [rule.weight for rule in group if rule.weight is not None]
        if not weights:
            continue
        if bare := [rule for rule in group if rule.weight is None]:
            raise source.error(
                bare[0].position,
                f"some rules for {name} have a weight and this one has none; give all or none",
            )
        plain = all(rule.plain for rule in group)
        total = sum(weights)
        if not total < 1e300 or (plain and abs(total - 1) > _SUM_TOLERANCE + 1e-9):
            raise source.error(
                group[0].position,
                f"the probabilities of the rules for {name} sum to {total:g}, not 1",
            )

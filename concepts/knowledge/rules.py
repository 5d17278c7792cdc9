"""Horn rules over relations, which decide whether a chain is a deduction."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib import resources
from typing import NamedTuple, Self

from cogmodels import checks, tables
from cogmodels.files import FilePath, read_text
from cogmodels.logic.formula import And, Formula, Implies
from cogmodels.logic.parser import formula_lines
from cogmodels.parsing import Source
from concepts.knowledge.store import Fact
from concepts.knowledge.triples import concept_name

MAX_CONDITIONS, MAX_RULES = 6, 2000
_MAX_MATCHES = 2_000_000
_PATTERN = re.compile(r"([\w-]+)\((\??[\w-]+),(\??[\w-]+)\)")

_key = lru_cache(maxsize=4096)(tables.key)


@dataclass(frozen=True)
class Rule:
    conditions: tuple[Fact, ...]
    conclusion: Fact
    place: str | None = field(compare=False)
    """Where a user wrote it."""

    def __str__(self) -> str:
        *conditions, conclusion = (
            f"{relation}({head}, {tail})"
            for head, relation, tail in (*self.conditions, self.conclusion)
        )
        return f"{' & '.join(conditions)} -> {conclusion}"


class Inference(NamedTuple):
    conclusion: Fact
    premises: tuple[Fact, ...]
    rule: Rule

    def __str__(self) -> str:
        return f"{self.conclusion}, by {self.rule}"


class Closure(NamedTuple):
    reasons: dict[Fact, Inference | None]
    """All that follows, in order. A fact that was given has no inference."""
    denied: list[Fact]
    """What would have followed, had it not been denied."""

    def derivation(self, fact: Fact) -> list[Inference]:
        needed, steps = {fact}, []
        for found, step in reversed(self.reasons.items()):
            if step and found in needed:
                needed.update(step.premises)
                steps.append(step)
        return steps[::-1]


@dataclass(frozen=True)
class Rules:
    """One rule a line, such as `IsA(?x, ?y) & HasA(?y, ?z) -> HasA(?x, ?z)`. `+` joins two sets."""

    rules: tuple[Rule, ...]

    @classmethod
    def parse(cls, text: str, name: str = "rules") -> Self:
        source = Source.of_lines(text, name).compose_accents()
        if not (found := list(formula_lines(source, template=True, most=MAX_RULES))):
            raise ValueError(f"{name} has no rules")
        return cls(tuple(_rule(source, start, formula) for start, formula in found))

    @classmethod
    def read(cls, path: FilePath, *, encoding: str | None = None) -> Self:
        """Read rules from a file.

        Args:
            path: A text file with one rule per line.
            encoding: The file's encoding. By default UTF-8, UTF-16 or Windows-1252 is detected.
        """
        return cls.parse(read_text(path, encoding=encoding), str(path))

    @staticmethod
    @cache
    def default() -> "Rules":
        """Transitivity and inheritance for the relations of ConceptNet and WordNet."""
        text = resources.files(__package__).joinpath("default.rules").read_text("utf-8")
        return Rules(tuple(Rule(x.conditions, x.conclusion, None) for x in Rules.parse(text).rules))

    def __add__(self, other: "Rules") -> "Rules":
        return Rules(self.rules + other.rules)

    def __repr__(self) -> str:
        return "\n".join(map(str, self.rules))

    def spelt_as(self, relations: Sequence[str], concepts: dict[str, int]) -> "Rules":
        """With a knowledge base's spellings. A user's rule that could never apply is an error."""
        concluded = [rule.conclusion.relation for rule in self.rules]
        names = {_key(name): name for name in reversed([*relations, *concluded])}

        def respelt(pattern: Fact, place: str | None) -> Fact:
            if place and _key(pattern.relation) not in names:
                problem = checks.unknown("relation", pattern.relation, names.values())
                raise ValueError(f"{place}: {problem}")
            for end in (pattern.head, pattern.tail):
                if not end.startswith("?") and end not in concepts:
                    raise ValueError(f"{place}: no fact names {end!r}; write a variable as ?{end}")
            return pattern._replace(relation=names.get(_key(pattern.relation), pattern.relation))

        return Rules(
            tuple(
                Rule(
                    tuple(respelt(condition, rule.place) for condition in rule.conditions),
                    respelt(rule.conclusion, rule.place),
                    rule.place,
                )
                for rule in self.rules
            )
        )

    def leading_to(self, relation: str) -> frozenset[str]:
        """The relations that a deduction of this one could use."""
        found = {relation}
        while new := {
            condition.relation
            for rule in self.rules
            if rule.conclusion.relation in found
            for condition in rule.conditions
            if condition.relation not in found
        }:
            found |= new
        return frozenset(found)

    def closure(self, facts: Iterable[Fact], denies: Callable[[Fact], bool]) -> Closure:
        """Forward chaining. Nothing is ever derived from what is denied."""
        found = Closure({}, [])
        index: dict[tuple[str | None, ...], list[Fact]] = defaultdict(list)
        new: dict[Fact, Inference | None] = dict.fromkeys(facts)
        matches = 0
        while new:
            for fact, reason in new.items():
                found.reasons[fact] = reason
                for head, tail in ((None, None), (fact.head, None), (None, fact.tail)):
                    index[head, fact.relation, tail].append(fact)
            new = {}
            for rule in self.rules:
                for values, premises in _matches(rule.conditions, {}, index):
                    if (matches := matches + 1) > _MAX_MATCHES:
                        raise ValueError(f"the rules match over {_MAX_MATCHES:,} times, at {rule}")
                    head, relation, tail = rule.conclusion
                    fact = Fact(values.get(head, head), relation, values.get(tail, tail))
                    if fact in found.reasons or fact in new or fact in found.denied:
                        continue
                    if denies(fact):
                        found.denied.append(fact)
                    else:
                        new[fact] = Inference(fact, premises, rule)
        return found


def _matches(
    patterns: Sequence[Fact],
    values: dict[str, str],
    index: dict[tuple[str | None, ...], list[Fact]],
) -> Iterator[tuple[dict[str, str], tuple[Fact, ...]]]:
    if not patterns:
        yield values, ()
        return
    head, relation, tail = patterns[0]
    first, second = (values.get(end) if end.startswith("?") else end for end in (head, tail))
    for fact in index.get((first, relation, None if first else second), ()):
        if second in (None, fact.tail) and (head != tail or fact.head == fact.tail):
            bound = values | {head: fact.head, tail: fact.tail}
            for complete, others in _matches(patterns[1:], bound, index):
                yield complete, (fact, *others)


def _rule(source: Source, start: int, formula: Formula) -> Rule:
    parts = [formula]
    if isinstance(formula, Implies):
        body, conclusion = formula.parts
        parts = [*(body.parts if isinstance(body, And) else [body]), conclusion]
    found = [match for part in parts if (match := _PATTERN.fullmatch(str(part)))]
    if not 2 <= len(found) == len(parts) <= MAX_CONDITIONS + 1:
        raise source.error(
            start,
            "expected a rule such as IsA(?x, ?y) & HasA(?y, ?z) -> HasA(?x, ?z), with up to "
            f"{MAX_CONDITIONS} conditions and one conclusion, each with two arguments",
        )
    *conditions, result = (Fact(_term(match[2]), match[1], _term(match[3])) for match in found)
    bound = {end for head, _, tail in conditions for end in (head, tail)}
    for end in (result.head, result.tail):
        if end.startswith("?") and end not in bound:
            raise source.error(start, f"{end} is in the conclusion but in no condition")
    if not any(end.startswith("?") for end in bound):
        raise source.error(start, "this rule has no variable; write variables as ?x and ?y")
    line = source.text.count("\n", 0, start) + 1
    return Rule(tuple(conditions), result, f"{source.name}, line {line}")


def _term(text: str) -> str:
    return text if text.startswith("?") else concept_name(text)

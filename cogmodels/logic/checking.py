"""Checking a solver's answers, by means that share nothing with it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cogmodels.logic.clauses import Clause, Origin
from cogmodels.logic.formula import Formula, truth

_SIGNS = {True: np.array(1, np.int8), False: np.array(-1, np.int8), None: np.array(0, np.int8)}


class Step(NamedTuple):
    number: int
    literals: tuple[str, ...]
    """Of which at least one is true. The last step has none."""
    reason: str
    parents: tuple[int, ...]
    """The steps that resolve to it, from left to right."""

    def __str__(self) -> str:
        reason = f"{self.reason} {', '.join(map(str, self.parents))}".strip()
        return f"{self.number}. {' | '.join(self.literals) or 'false'}  [{reason}]"


def check_model(formulas: Iterable[Formula], model: Mapping[str, bool]) -> None:
    values = {name: _SIGNS[value] for name, value in model.items()}
    for formula in formulas:
        _require(bool(truth(formula, values) == 1), f"its model does not satisfy {formula}")


def checked_steps(
    trace: Mapping[int, Sequence[int]],
    clauses: Sequence[Clause],
    origins: Sequence[Origin],
    atoms: Sequence[str],
) -> tuple[Step, ...]:
    """The steps that the contradiction needs, each worked out again from its parents."""
    needed = {max(trace)}
    for number, parents in reversed(list(trace.items())):
        if number in needed:
            needed.update(parents)
    found: dict[int, Clause] = {}
    places: dict[int, int] = {}
    steps: list[Step] = []
    for number in sorted(needed):
        if number in trace:
            parents = trace[number]
            found[number], reason = _resolved([found[parent] for parent in parents]), "resolve"
        else:
            (formula, reason), parents, found[number] = origins[number], (), clauses[number]
            _check_entailed(found[number], formula, atoms)
            reason += f": {formula}" * (reason == "definition")
        if len(parents) == 1:
            places[number] = places[parents[0]]
            continue
        places[number] = len(steps) + 1
        literals = ("~" * (n < 0) + atoms[abs(n) - 1] for n in sorted(found[number], key=abs))
        steps.append(
            Step(len(steps) + 1, tuple(literals), reason, tuple(map(places.__getitem__, parents)))
        )
    _require(not found[max(trace)], "its proof ends in no contradiction")
    return tuple(steps)


def _resolved(parents: Sequence[Clause]) -> Clause:
    clause = set(parents[0])
    for other in parents[1:]:
        clashes = [literal for literal in other if -literal in clause]
        _require(len(clashes) == 1, "two clauses of a step do not clash on exactly one atom")
        clause.remove(-clashes[0])
        clause.update(other - {clashes[0]})
    return frozenset(clause)


def _check_entailed(clause: Clause, formula: Formula, atoms: Sequence[str]) -> None:
    """With the clause false and all else unknown, the formula must be false."""
    values = defaultdict(lambda: _SIGNS[None], {atoms[abs(n) - 1]: _SIGNS[n < 0] for n in clause})
    _require(bool(truth(formula, values) == -1), "a clause does not follow from its formula")


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise RuntimeError(f"the prover is at fault, and gives no verdict: {problem}")

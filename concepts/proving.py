"""Propositional inference, with premises chosen by decomposing the conclusion's vector.

A clause is the sum of its atoms' vectors, negated ones subtracted, so A + (-A + B) = B. Such a sum
is no proof: (A | B | C) + (~A | ~B) = C, though C does not follow. It only selects premises.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import optimize, sparse

from cogmodels import checks, frames
from cogmodels.logic.checking import Step, check_model, checked_steps
from cogmodels.logic.clauses import MAX_SIZE, Clause, Clauses, size
from cogmodels.logic.formula import Formula, Not
from cogmodels.logic.parser import parse_formula
from cogmodels.logic.solver import solve

MAX_PREMISES = 100_000
_MOST_GOALS = 32
_STEPS_SHOWN = 200


@dataclass(frozen=True, repr=False)
class Proof:
    """What `prove` returns."""

    entailed: bool | None
    """None if time ran out."""
    route: Literal["vectors", "solver"] | None = None
    """`vectors` if the premises that the sum selected were enough."""
    steps: tuple[Step, ...] = ()
    """A checked refutation of the premises with the negated conclusion."""
    countermodel: dict[str, bool] | None = None
    inconsistent: bool | None = None
    """Whether the premises contradict each other, and so entail anything."""
    summed: dict[int, float] = field(default_factory=dict)
    """The weight of each premise, by its place from 0, in a sum that equals the conclusion."""

    def __bool__(self) -> bool:
        if self.entailed is None:
            raise ValueError("time ran out, so this is neither true nor false; see .entailed")
        return self.entailed

    @property
    def verdict(self) -> str:
        if self.entailed is None:
            return "undecided: time ran out"
        if not self.entailed:
            return "not entailed" + ", though the vectors sum to the conclusion" * bool(self.summed)
        if self.inconsistent:
            return "entailed, but only as anything is: the premises are inconsistent"
        route = "premises selected by the vectors" if self.route == "vectors" else "by the solver"
        doubt = "; time ran out before the premises were shown consistent"
        return f"entailed ({route}){doubt * (self.inconsistent is None)}"

    def __repr__(self) -> str:
        return self.text(_STEPS_SHOWN)

    def text(self, steps: int | None = None) -> str:
        """The verdict, and the countermodel or the steps: all, or the first so many."""
        lines = list(map(str, self.steps[:steps]))
        if len(lines) < len(self.steps):
            lines.append(f"... and {len(self.steps) - len(lines):,} more steps")
        if self.countermodel:
            literals = ("~" * (not value) + name for name, value in self.countermodel.items())
            lines.append(f"countermodel: {', '.join(literals)}")
        return "\n".join([self.verdict, *lines])


def prove(
    premises: Iterable[str | Formula] | str | Formula,
    conclusion: str | Formula,
    *,
    time_limit: float = 10.0,
) -> Proof:
    """Whether the conclusion follows, with a checked proof or a countermodel.

    >>> prove(["A", "A -> B"], "B")
    entailed (premises selected by the vectors)
    1. A  [premise 1]
    2. ~A | B  [premise 2]
    3. ~B  [negated conclusion]
    4. false  [resolve 2, 3, 1]
    >>> prove(["A | B | C", "~A | ~B"], "C").entailed
    False
    """
    checks.number("time_limit", time_limit)
    given, goal = _parsed(premises, conclusion)
    deadline, problem = time.monotonic() + time_limit, Clauses()
    owners: list[int] = []  # the premise of each clause
    for place, premise in enumerate(given):
        if time.monotonic() > deadline:
            return Proof(None)
        problem.add(premise, f"premise {place + 1}")
        owners += [place] * (len(problem.clauses) - len(owners))
    problem.add(Not((goal,)), "negated conclusion")
    stated, negated = range(len(owners)), range(len(owners), len(problem.clauses))
    goals, atoms = problem.distributed(goal), list(problem.numbers)

    def search(chosen: Sequence[int], share: float) -> tuple[set[int] | None, tuple[Step, ...]]:
        clauses = [problem.clauses[number] for number in chosen]
        model, trace = solve(clauses, time.monotonic() + share * (deadline - time.monotonic()))
        origins = [problem.origins[number] for number in chosen]
        return model, checked_steps(trace, clauses, origins, atoms) if trace else ()

    def checked(model: set[int], formulas: Sequence[Formula]) -> dict[str, bool]:
        names = dict.fromkeys(name for formula in formulas for name in formula.atoms)
        values = {name: problem.numbers.get(name) in model for name in names}
        check_model(formulas, values)
        return values

    model, steps = search(stated, 0.5)
    if steps:
        return Proof(True, "solver", steps, inconsistent=True)
    inconsistent = None if model is None else False
    if model is not None:
        checked(model, given)
    weights = _summed(problem.clauses[: len(owners)], goals, len(atoms), deadline)
    summed: dict[int, float] = {}
    if weights is not None:
        for number in (selected := np.flatnonzero(weights).tolist()):
            summed[owners[number]] = summed.get(owners[number], 0) + float(weights[number])
        if steps := search([*selected, *negated], 0.3)[1]:
            return Proof(True, "vectors", steps, None, inconsistent, summed)
    model, steps = search([*stated, *negated], 1)
    if model is not None:
        return Proof(False, "solver", (), checked(model, [*given, Not((goal,))]), False, summed)
    if steps and all(step.reason != "negated conclusion" for step in steps):
        inconsistent = True
    return Proof(
        bool(steps) or None, "solver" if steps else None, steps, None, inconsistent, summed
    )


def _parsed(
    premises: Iterable[str | Formula] | str | Formula, conclusion: str | Formula
) -> tuple[list[Formula], Formula]:
    premises = frames.unwrap_column("premises", premises)
    several = isinstance(premises, Iterable) and not isinstance(premises, str)
    listed = list(premises) if several else [premises]
    checks.whole("the number of premises", len(listed), 0, MAX_PREMISES)
    formulas, total = [], 0
    for place, text in enumerate([*listed, conclusion], 1):
        try:
            formulas.append(parse_formula(text))
            if (total := total + size(formulas[-1])) > MAX_SIZE:
                raise ValueError(f"the problem has over {MAX_SIZE:,} atoms and connectives")
            if any(atom.startswith("#") for atom in formulas[-1].atoms):
                raise ValueError("names that start with # are kept for definitions")
        except ValueError as error:
            name = f"premise {place}" if place <= len(listed) else "the conclusion"
            error.args = (f"{name}: {error}",)
            raise
    return formulas[:-1], formulas[-1]


def _summed(
    clauses: Sequence[Clause], goals: Sequence[Clause] | None, atoms: int, deadline: float
) -> np.ndarray | None:
    """The least non-negative weights that sum the clauses to each of the conclusion's.

    Atoms are orthonormal; any independent vectors would give the same sums. A sum may reach just
    some of a goal's literals, as A does for A | B. This is basis pursuit, a linear programme.
    """
    if not clauses or not goals or len(goals) > _MOST_GOALS:
        return None
    total, allowed = np.zeros(len(clauses)), (deadline - time.monotonic()) / 4 / len(goals)
    for goal in goals:
        # The last row asks the weights of the goal's literals to sum to 1.
        columns = [*map(list, clauses), *([-literal, atoms + 1] for literal in goal)]
        literals = np.array([literal for column in columns for literal in column], np.int32)
        starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
        layout = (np.sign(literals).astype(float), abs(literals) - 1, starts)
        wanted = np.r_[np.zeros(atoms), 1]
        found = optimize.milp(
            np.r_[np.ones(len(clauses)), np.zeros(len(goal))],
            constraints=(sparse.csc_array(layout, (atoms + 1, len(columns))), wanted, wanted),
            options={"time_limit": max(allowed, 1e-3)},
        )
        if not found.success:
            return None
        total += found.x[: len(clauses)]
    return np.where(total > 1e-9, total, 0)

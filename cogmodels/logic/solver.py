"""A complete solver that can say why: conflict-driven clause learning, with a resolution trace.

Nothing here is trusted. A model is evaluated, and a refutation is replayed, before either is used.
"""

import heapq
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from cogmodels.logic.clauses import Clause

_DECAY = 0.93
_FIRST_RESTART, _RESTART_GROWTH = 100, 1.3


class Search(NamedTuple):
    """Neither part is there if time ran out."""

    model: set[int] | None = None
    """The atoms that are true."""
    trace: dict[int, list[int]] | None = None
    """For each derived clause, in order, those that resolve to it. The last one is empty."""


def solve(clauses: Sequence[Clause], deadline: float) -> Search:
    return _Solver(clauses).search(deadline)


class _Solver:
    def __init__(self, clauses: Sequence[Clause]) -> None:
        self.clauses = [sorted(clause) for clause in clauses]
        self.trace: dict[int, list[int]] = {}
        self.watchers: dict[int, list[int]] = defaultdict(list)
        self.true: set[int] = set()
        self.trail: list[int] = []
        self.decisions: list[int] = []  # places on the trail
        self.propagated = 0
        self.reasons: dict[int, int] = {}
        self.levels: dict[int, int] = {}
        self.activity = {abs(literal): 0.0 for clause in clauses for literal in clause}
        self.last_value = {atom: -atom for atom in self.activity}
        self.queue = sorted((0.0, atom) for atom in self.activity)
        self.bump = 1.0

    def search(self, deadline: float) -> Search:
        for number in range(len(self.clauses)):
            clause = self.clauses[number]
            if len(clause) > 1:
                self._watch(number)
            elif not clause or -clause[0] in self.true:
                return self._refuted(number)
            elif clause[0] not in self.true:
                self._assign(clause[0], number)
        patience = until_restart = float(_FIRST_RESTART)
        while time.monotonic() < deadline:
            if (conflict := self._propagate()) is not None:
                if not self.decisions:
                    return self._refuted(conflict)
                self._learn(conflict)
                until_restart -= 1
            elif until_restart < 0:
                patience = until_restart = patience * _RESTART_GROWTH
                self._undo(0)
                self._requeue()
            elif len(self.trail) == len(self.activity):
                return Search(model={literal for literal in self.true if literal > 0})
            else:
                self._decide()
        return Search()

    def _watch(self, number: int) -> None:
        for literal in self.clauses[number][:2]:
            self.watchers[literal].append(number)

    def _derived(self, clause: list[int], parents: list[int]) -> int:
        self.trace[len(self.clauses)] = parents
        self.clauses.append(clause)
        return len(self.clauses) - 1

    def _units_against(self, number: int, spared: int = 0) -> list[int]:
        return [self.reasons[abs(other)] for other in self.clauses[number] if other != spared]

    def _refuted(self, conflict: int) -> Search:
        self._derived([], [conflict, *self._units_against(conflict)])
        return Search(trace=self.trace)

    def _assign(self, literal: int, reason: int) -> None:
        if not self.decisions and len(self.clauses[reason]) > 1:
            # What holds outright gets a clause of its own, for later steps to cite.
            reason = self._derived([literal], [reason, *self._units_against(reason, literal)])
        self.true.add(literal)
        self.trail.append(literal)
        self.reasons[abs(literal)], self.levels[abs(literal)] = reason, len(self.decisions)

    def _decide(self) -> None:
        atom = heapq.heappop(self.queue)[1]
        if atom not in self.true and -atom not in self.true:
            self.decisions.append(len(self.trail))
            self._assign(self.last_value[atom], -1)

    def _propagate(self) -> int | None:
        """The number of a clause that has become false, if one has."""
        true, clauses, watchers = self.true, self.clauses, self.watchers
        while self.propagated < len(self.trail):
            false = -self.trail[self.propagated]
            self.propagated += 1
            watching, watchers[false] = iter(watchers[false]), (kept := [])
            for number in watching:
                clause = clauses[number]
                if clause[0] == false:
                    clause[0], clause[1] = clause[1], false
                if (other := clause[0]) in true:
                    kept.append(number)
                    continue
                for place in range(2, len(clause)):
                    if -(literal := clause[place]) not in true:
                        clause[1], clause[place] = literal, false
                        watchers[literal].append(number)
                        break
                else:
                    kept.append(number)
                    if -other in true:
                        kept.extend(watching)
                        return number
                    self._assign(other, number)
        return None

    def _learn(self, conflict: int) -> None:
        """Resolve until one literal of the last decision's level is left, and jump back."""
        parents, units, earlier = [conflict], [], []
        seen: set[int] = set()
        open_literals, latest = (
            0,
            (literal for literal in reversed(self.trail) if abs(literal) in seen),
        )
        while True:
            for literal in self.clauses[parents[-1]]:
                if (atom := abs(literal)) not in seen:
                    seen.add(atom)
                    self.activity[atom] += self.bump
                    if self.levels[atom] == len(self.decisions):
                        open_literals += 1
                    elif self.levels[atom]:
                        earlier.append(literal)
                    else:
                        units.append(self.reasons[atom])
            pivot = next(latest)
            if not (open_literals := open_literals - 1):
                break
            parents.append(self.reasons[abs(pivot)])
        earlier.sort(key=lambda literal: -self.levels[abs(literal)])
        learnt = self._derived([-pivot, *earlier], parents + units)
        self._undo(self.levels[abs(earlier[0])] if earlier else 0)
        if earlier:
            self._watch(learnt)
        self._assign(-pivot, learnt)
        self.bump /= _DECAY
        if self.bump > 1e50:
            self._requeue()

    def _undo(self, level: int) -> None:
        if level < len(self.decisions):
            self.propagated = self.decisions[level]
            for literal in self.trail[self.propagated :]:
                self.true.remove(literal)
                self.last_value[abs(literal)] = literal
                heapq.heappush(self.queue, (-self.activity[abs(literal)], abs(literal)))
            del self.trail[self.propagated :], self.decisions[level:]

    def _requeue(self) -> None:
        """Drop stale entries, and bring the activities back into range."""
        self.activity = {atom: value / self.bump for atom, value in self.activity.items()}
        self.queue = sorted((-value, atom) for atom, value in self.activity.items())
        self.bump = 1.0

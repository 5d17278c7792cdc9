"""Deciding whether a formula is possible in a world whose states cannot be listed."""

import time
from collections.abc import Mapping, Sequence
from copy import copy

from cogmodels.logic.clauses import Clauses
from cogmodels.logic.formula import Formula
from cogmodels.logic.solver import solve

_TIMEOUT_SECONDS = 30


class PossibilityChecker:
    """The clauses of a world's rules and of its stated probabilities of 0 and 1."""

    def __init__(
        self, rules: Sequence[Formula], probabilities: Mapping[tuple[Formula, Formula], float]
    ) -> None:
        self._clauses = Clauses()
        for rule in rules:
            self._clauses.add(rule, "rule")
        for (formula, given), probability in probabilities.items():
            if probability in (0, 1):
                self._clauses.add(~given | (formula if probability else ~formula), "probability")

    def is_satisfiable(self, formula: Formula) -> bool:
        """Return whether some state satisfies the clauses and `formula`.

        Raises:
            ValueError: If the solver times out.
        """
        problem = copy(self._clauses)
        problem.numbers = dict(problem.numbers)
        problem.clauses = list(problem.clauses)
        problem.origins = list(problem.origins)
        problem.add(formula, "query")
        model, trace = solve(problem.clauses, time.monotonic() + _TIMEOUT_SECONDS)
        if model is None and trace is None:
            raise ValueError(
                f"no sample satisfies {formula}, and the solver did not decide in "
                f"{_TIMEOUT_SECONDS} s whether the rules allow it; simplify the formula"
            )
        return model is not None

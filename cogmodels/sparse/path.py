"""The talk's method: the lasso proposes terms as its penalty falls, and a solve weighs them."""

from collections.abc import Iterator

import numpy as np

from cogmodels.sparse.fits import Fit
from cogmodels.sparse.lasso import solve_small
from cogmodels.sparse.problem import Problem

_FALL, _STAGES = 0.5, 20
_CANDIDATES, _PASSES = 192, 12


def lasso_fits(problem: Problem) -> Iterator[Fit]:
    atoms, signal = problem.atoms, problem.whitened
    support = np.empty(0, np.intp)
    candidates = atoms.best(signal[None], _CANDIDATES)[0]
    penalty = (atoms.exact(candidates) @ signal).max()
    for _ in range(_STAGES if penalty > 0 else 0):
        penalty *= _FALL
        for _ in range(_PASSES):
            working = np.union1d(support, candidates)
            rows = atoms.exact(working)
            weights = solve_small(rows, signal, penalty, 0)
            support, residual = working[weights > 0], signal - weights @ rows
            candidates = atoms.best(residual[None], _CANDIDATES)[0]
            if (atoms.exact(candidates) @ residual).max() < 1.01 * penalty:
                break
        fit = problem.fit(support)
        problem.meet(fit)
        yield fit
        if len(support) >= min(atoms.dictionary.rank, 8 * problem.most + 8):
            return

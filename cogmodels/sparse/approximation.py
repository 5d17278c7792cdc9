"""What to answer when no sum was found."""

import math

import numpy as np

from cogmodels.sparse.fits import ROUNDING, Fit
from cogmodels.sparse.problem import Problem

_PASSES = 3
_FEW_DIMENSIONS = 20  # below this, no term can be shown to be significant


def approximation(problem: Problem, terms: int | None) -> Fit:
    """The closest fit of so many terms. With no number given, the significant terms if they tell
    most of the story, and otherwise as many as could ever be recovered.
    """
    atoms, significant = problem.atoms, problem.significant()
    small = atoms.dictionary.rank < _FEW_DIMENSIONS
    if not terms and not small and significant.miss**2 < 0.5:
        return problem.raw(significant.numbers)
    most = min(terms or (problem.most if small else atoms.capacity), problem.most)
    starts = [significant.numbers[:0], *([significant.numbers] if len(significant.numbers) else [])]
    return min((_closest(problem, start, most) for start in starts), key=lambda fit: fit.miss)


def _closest(problem: Problem, start: np.ndarray, most: int) -> Fit:
    """Greedy, on the vectors as given: whitening changes what is close, and favours rare words."""
    fit = problem.raw(start)
    for done in range(1, 5 * _PASSES):
        size = min(most, len(start) + math.ceil((most - len(start)) * done / _PASSES))
        before = fit.miss
        fit = problem.raw_refined(fit, 1e-3, size)
        if (
            fit.miss <= ROUNDING
            or len(fit.numbers) == most
            or (size == most and fit.miss >= before)
        ):
            break
    return fit

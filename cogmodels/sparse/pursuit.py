"""The fast search: a pass over the dictionary for candidates, then stepwise regression on them."""

from collections.abc import Iterator, Sequence

import numpy as np

from cogmodels import threads
from cogmodels.sparse.fits import Fit
from cogmodels.sparse.problem import Problem

CANDIDATES = 512
RESTARTS = ((128, 0.6), (4096, 1.0), (1024, 0.5), (48, 0.8))
"""Other widths and strictnesses. An easy sum that took a wrong turn seldom takes it again."""
_ROUNDS = 24


def pursue(
    problems: Sequence[Problem],
    width: int = CANDIDATES,
    strictness: float = 1,
    approximate: bool = False,
) -> None:
    """Go on until each is solved or stuck. They share every pass, which is over the sign sketch if
    `approximate`.
    """
    if not problems:
        return
    atoms = problems[0].atoms
    find_candidates = atoms.find_approximate_best if approximate else atoms.best
    threshold = strictness * atoms.entry_threshold

    def step(task: tuple[Problem, Fit, np.ndarray]) -> tuple[Problem, Fit] | None:
        problem, fit, candidates = task
        # Past twice the capacity a fit is an accident, unless it is nearly done.
        most = min(problem.most, max(2 * atoms.capacity, len(fit.numbers) + 16))
        new = problem.refined(fit, candidates, threshold, most, approximate)
        return None if problem.offer(new) or new.miss > 0.999 * fit.miss else (problem, new)

    moving = [(problem, problem.nothing) for problem in problems]
    for _ in range(_ROUNDS):
        found = find_candidates(np.array([fit.residual for _, fit in moving]), width)
        tasks = [(*state, candidates) for state, candidates in zip(moving, found, strict=True)]
        if not (moving := list(filter(None, threads.each(step, tasks)))):
            break


def matching_fits(problem: Problem) -> Iterator[Fit]:
    """Orthogonal matching pursuit, as a baseline: one atom a pass."""
    atoms, fit = problem.atoms, problem.best
    for _ in range(min(problem.most, atoms.dictionary.rank // 2 + 1)):
        candidates = atoms.best(fit.residual[None], 32)[0]
        chosen = candidates[(atoms.exact(candidates) @ fit.residual).argmax()]
        fit = problem.fit(np.union1d(fit.numbers, chosen))
        problem.meet(fit)
        yield fit

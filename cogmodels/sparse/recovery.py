"""Recovering the terms of a sum: the searches in order of cost, and what is made of the result."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cogmodels import checks, threads
from cogmodels.arrays import bands
from cogmodels.progress import progress
from cogmodels.sparse import constraints
from cogmodels.sparse.approximation import approximation
from cogmodels.sparse.atoms import Atoms, Dictionary
from cogmodels.sparse.certificate import check_uniqueness
from cogmodels.sparse.fits import ROUNDING, Fit
from cogmodels.sparse.path import lasso_fits
from cogmodels.sparse.problem import Problem
from cogmodels.sparse.propagation import TUNINGS, propagated_fits
from cogmodels.sparse.pursuit import RESTARTS, matching_fits, pursue

_AT_ONCE = 128
_MIN_SKETCH_SIZE = 10_000_000  # elements; a pass over fewer costs less than a round of pursuit
_SKETCH_WIDTH = 64
_ROUNDS = 52  # of each run of propagation, at an effort of 1


@dataclass(frozen=True)
class Request:
    """The settings of `Space.decompose`."""

    signed: bool
    convex: bool
    integer: bool
    noise: float
    max_terms: int | None
    method: str
    effort: float
    time_limit: float | None

    def __post_init__(self) -> None:
        for name in ("signed", "convex", "integer"):
            checks.choice(name, getattr(self, name), [False, True])
        if self.convex and (self.signed or self.integer):
            raise ValueError("convex weights are shares of 1, so they cannot be signed or integer")
        checks.number("noise", self.noise, zero=True, most=1)
        checks.number("effort", self.effort, zero=True, most=1000)
        checks.choice("method", self.method, ["auto", "lasso", "omp"])
        if self.max_terms is not None:
            checks.whole("max_terms", self.max_terms)
        if self.time_limit is not None:
            checks.number("time_limit", self.time_limit)


class Recovery(NamedTuple):
    rows: list[int]
    weights: list[float]
    residual: float
    exact: bool


def recover(
    dictionary: Dictionary,
    signals: np.ndarray,
    allowed: np.ndarray,
    request: Request,
    started: float,
) -> list[Recovery]:
    """The time since `started`, by `time.monotonic`, counts against the limit."""
    atoms = Atoms(dictionary, allowed, request.signed)
    most = min(request.max_terms or atoms.count, atoms.count, atoms.dimensions)
    found: list[Recovery] = []

    def finish(problem: Problem) -> Recovery:
        if problem.answer is None and problem.length:
            deadline = time.monotonic() + (request.time_limit or math.inf) - spent
            for fit in _slow_fits(problem, request):
                bar.update(0)
                if fit:
                    problem.offer(fit)
                if problem.answer or time.monotonic() > deadline:
                    break
        recovery = _concluded(problem, request)
        bar.update()
        return recovery

    with threads.serial_blas(), progress("decomposing", len(signals), "vector") as bar:
        for part in bands(len(signals), _AT_ONCE):
            group = signals[part]
            problems = _run_fast_searches(atoms, group, request, most)
            spent = (time.monotonic() - started) / len(group)
            # Concluding is too little work to gain from threads, which take turns at Python.
            unsolved = [problem for problem in problems if problem.answer is None]
            slow = dict(zip(unsolved, threads.each(finish, unsolved), strict=True))
            recoveries = [slow.get(problem) or finish(problem) for problem in problems]
            found += _certify_uniqueness(atoms, problems, recoveries)
            started = time.monotonic()
    return found


def _run_fast_searches(
    atoms: Atoms, signals: np.ndarray, request: Request, max_terms: int
) -> list[Problem]:
    """Return a problem for each signal, with an answer if pursuit finds one."""
    problems = [Problem(atoms, signal, request.noise, max_terms) for signal in signals]
    if request.method != "auto":
        return problems
    if atoms.dictionary.vectors.size >= _MIN_SKETCH_SIZE and not request.noise:
        pursue([problem for problem in problems if problem.length], _SKETCH_WIDTH, approximate=True)
        # A failed attempt is discarded, so that the other searches do not inherit its errors.
        problems = [
            problem if problem.answer else Problem(atoms, signal, request.noise, max_terms)
            for problem, signal in zip(problems, signals, strict=True)
        ]
    pursue([problem for problem in problems if problem.length and not problem.answer])
    return problems


def _certify_uniqueness(
    atoms: Atoms, problems: list[Problem], recoveries: list[Recovery]
) -> list[Recovery]:
    """Return `recoveries`, with `exact` cleared wherever other words can replace a term."""
    fits = {
        problem: problem.answer
        for problem, recovery in zip(problems, recoveries, strict=True)
        if recovery.exact and problem.answer
    }
    results = check_uniqueness(atoms, list(fits.values()), [problem.companions for problem in fits])
    is_unique = dict(zip(fits, results, strict=True))
    return [
        recovery._replace(exact=is_unique.get(problem, recovery.exact))
        for problem, recovery in zip(problems, recoveries, strict=True)
    ]


def _slow_fits(problem: Problem, request: Request) -> Iterator[Fit | None]:
    if request.method != "auto":
        yield from lasso_fits(problem) if request.method == "lasso" else matching_fits(problem)
        return
    if not request.effort:
        return
    for width, strictness in RESTARTS:
        pursue([problem], width, strictness)
        yield None
    yield from lasso_fits(problem)  # it is the best at sums of related words, such as sentences
    # The fast search finds any sum of a few terms that propagation would.
    if 3 * problem.most > problem.atoms.capacity:
        for tuning in TUNINGS[: math.ceil(request.effort * len(TUNINGS))]:
            yield from propagated_fits(problem, tuning, round(_ROUNDS * max(request.effort, 1)))


def _concluded(problem: Problem, request: Request) -> Recovery:
    atoms = problem.atoms
    fit = problem.answer or (
        approximation(problem, request.max_terms) if problem.length else problem.best
    )
    exact = not problem.length or problem.certified
    numbers, weights = fit.numbers, fit.weights * problem.length
    signal, miss = problem.signal * problem.length, fit.miss
    if request.convex or request.integer:
        if request.convex:
            most = min(request.max_terms or atoms.count, max(len(numbers), atoms.capacity) + 2)
            numbers, weights = constraints.convex(atoms, signal, numbers, miss, most)
        else:
            numbers, weights = constraints.integer(numbers, weights)
        miss = constraints.miss(atoms, signal, numbers, weights)
        exact = exact and miss <= ROUNDING and set(numbers) == set(fit.numbers)
    order = np.argsort(-weights, kind="stable")
    signed = (weights * atoms.signs(numbers))[order].tolist()
    return Recovery(
        (numbers[order] % atoms.size).tolist(),
        list(map(int, signed)) if request.integer else signed,
        miss,
        bool(exact),
    )

"""Whether a fit that leaves no residual is the sum that made the signal."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from scipy import optimize
from scipy.linalg import lapack

from cogmodels.arrays import unit
from cogmodels.sparse.atoms import Atoms
from cogmodels.sparse.dependencies import Neighbourhood, find_neighbourhoods
from cogmodels.sparse.fits import NEARLY_EXACT, ROUNDING, Fit

CHANCE = 1e-4
"""The most that one could expect to find of fits this close and this sparse, by accident."""
_DEPENDENT = 1e-5
_SMALL_DICTIONARY_SIZE = 1024
_MIN_RELIABLE_RANK = 100  # below this, one greedy search often misses a sum of five words
_SIGNED_NEIGHBOUR_COUNT = 8


def is_no_accident(atoms: Atoms, fit: Fit) -> bool:
    """Even its least term explains far more than it leaves, so no term was fitted to rounding."""
    terms = len(fit.numbers)
    if fit.miss > ROUNDING or not 0 < terms < atoms.dimensions:
        return False
    independent = atoms.dictionary.rank == atoms.size
    log_chance = atoms.compute_log_chance(terms, fit.miss / fit.parts.min())
    return independent or log_chance < math.log(CHANCE)


def check_uniqueness(
    atoms: Atoms, fits: Sequence[Fit], companions: Sequence[np.ndarray]
) -> list[bool]:
    """Return, for each fit, whether the search found no other words that can replace a term.

    Args:
        atoms: The words that an alternative solution may use.
        fits: Fits to the vectors as given, with a residual of at most `ROUNDING`.
        companions: For each fit, the atoms nearest to its span that the solver scored.
    """
    if not fits:
        return []
    supports = [fit.numbers % atoms.size for fit in fits]
    is_spanned = atoms.dictionary.span_sketch.find_spanned(supports, atoms.allowed, _DEPENDENT)
    thorough = atoms.dictionary.rank < _MIN_RELIABLE_RANK
    neighbourhoods = find_neighbourhoods(atoms, np.concatenate(supports).tolist(), thorough)
    related = [_select_related_words(atoms, support, neighbourhoods) for support in supports]
    neighbourhoods |= find_neighbourhoods(
        atoms, set().union(*related) - neighbourhoods.keys(), False
    )
    return [
        not is_spanned[index]
        and not any(
            _has_alternative(atoms, fit, pool)
            for pool in _generate_pools(
                atoms, fit, companions[index], related[index], neighbourhoods
            )
        )
        for index, fit in enumerate(fits)
    ]


def _select_related_words(
    atoms: Atoms, support: np.ndarray, neighbourhoods: dict[int, Neighbourhood]
) -> list[int]:
    """Return the words that may be sums that include a term.

    A dependency is easiest to find from the word that was defined as a sum of the others.
    """
    if atoms.count <= _SMALL_DICTIONARY_SIZE:
        return np.flatnonzero(atoms.allowed).tolist()
    neighbours = [neighbourhoods[term].neighbours for term in support.tolist()]
    counts = Counter(chain.from_iterable(neighbours))
    related = [word for word, count in counts.most_common(len(support)) if count > 1]
    if atoms.signed:
        related += [word for words in neighbours for word in words[:_SIGNED_NEIGHBOUR_COUNT]]
    return related


def _generate_pools(
    atoms: Atoms,
    fit: Fit,
    companions: np.ndarray,
    related: list[int],
    neighbourhoods: dict[int, Neighbourhood],
) -> Iterator[np.ndarray]:
    """Yield sets of words, other than the terms, that may contain an alternative solution."""
    support = fit.numbers % atoms.size
    term_parts = dict(zip(support.tolist(), fit.parts.tolist(), strict=True))
    dependent_words: set[int] = set()
    for word in dict.fromkeys([*term_parts, *related]):
        for indices, residual_norm in neighbourhoods[word].dependencies:
            members = {word, *indices}
            parts = [term_parts[term] for term in members & term_parts.keys()]
            if parts and residual_norm * min(parts) < NEARLY_EXACT:
                members -= term_parts.keys()
                dependent_words |= members
                yield np.array(sorted(members), np.intp)
    # More words than there are dimensions left could replace any term.
    max_size = max(atoms.dictionary.rank - len(support), 1)
    if atoms.count <= atoms.dictionary.rank:
        companions = np.flatnonzero(atoms.allowed)
    pool = dict.fromkeys([*sorted(dependent_words), *(companions % atoms.size).tolist()])
    yield np.array([word for word in pool if word not in term_parts][:max_size], np.intp)


def _has_alternative(atoms: Atoms, fit: Fit, pool: np.ndarray) -> bool:
    """Return whether words of `pool` can cancel or double a term without leaving a residual.

    The other terms' weights are free. Those of `pool` are positive unless `atoms.signed`.
    """
    if not len(pool):
        return False
    term_count = len(fit.numbers)
    rows = unit(atoms.raw(np.r_[pool, fit.numbers]))
    tolerances = np.maximum(ROUNDING, _DEPENDENT * fit.parts)
    suspects = np.arange(term_count)
    factor, dependent = lapack.dpotrf(rows @ rows.T, lower=True)
    if not dependent and factor.diagonal().min() > _DEPENDENT:
        # A term that is far from the span of all the other rows cannot be replaced.
        inverse = lapack.dtrtri(factor[len(pool) :, len(pool) :], lower=True)[0]
        weights = fit.weights * atoms.dictionary.raw_lengths[fit.numbers % atoms.size]
        parts = weights / np.linalg.norm(inverse, axis=0)
        suspects = np.flatnonzero(parts <= tolerances + fit.miss)
        if not len(suspects):
            return False

    others, terms = np.split(rows, [len(pool)])
    duals = np.linalg.pinv(terms)
    outside = others - others @ duals @ terms
    # For each term, the component of each word along the direction that only that term explains.
    components = unit(duals.T) @ others.T
    for term in suspects:
        system = np.vstack([outside.T, components[term]])
        for sign in (1,) if atoms.signed else (1, -1):
            target = np.append(fit.residual, sign * fit.parts[term])
            if atoms.signed:
                solution = np.linalg.lstsq(system, target, rcond=1e-10)[0]
            else:
                solution = optimize.nnls(system, target, maxiter=30 * len(pool))[0]
            residual_norm = float(np.linalg.norm(system @ solution - target))
            if residual_norm > tolerances[term]:
                continue
            # Any pool fits a very small term to within `ROUNDING`, by chance.
            ratio = residual_norm / fit.parts[term]
            size = min(term_count - 1 + int(np.count_nonzero(solution)), atoms.dictionary.rank)
            if ratio <= _DEPENDENT or atoms.compute_log_chance(size, ratio) < 0:
                return True
    return False

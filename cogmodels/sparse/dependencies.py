"""The search for short linear dependencies: other words whose weighted sum is a given word."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from cogmodels import threads
from cogmodels.arrays import bands, unit
from cogmodels.sparse._refitting import refit_words
from cogmodels.sparse.atoms import Atoms
from cogmodels.sparse.fits import ROUNDING

_MAX_SIZE = 16
_MAX_ROUNDS = 8
_MIN_BATCH_SIZE = 4
_MAX_BATCH_SIZE = 1024
_MIN_WIDTH = 24
_MAX_WIDTH = 512
_CROWDED_COUNT = 8
_SCORED_PER_CANDIDATE = 12
_MIN_COSINE = 1 / 3  # between a sum of nine orthogonal vectors of equal length and each of them
_CLOSE_RESIDUAL = 0.1  # below this, the rounding of the index would hide the smaller summands
_RESTARTS = ((False, 1.0), (False, 0.5), (False, 0.2), (False, 1.5), (True, 0.5), (True, 0.2))
"""Whether weights may be negative, and the factor of the entry threshold, in a thorough search."""
_RESTART_WIDTH = 256


class Dependency(NamedTuple):
    """Other words whose weighted sum is closer to a word than chance explains."""

    indices: list[int]
    residual_norm: float
    """Of the whitened word at unit length."""


class Neighbourhood(NamedTuple):
    """The result of the search for one word."""

    neighbours: list[int]
    """Its nearest words by whitened cosine of either sign, nearest first."""
    dependencies: list[Dependency]


def find_neighbourhoods(
    atoms: Atoms, words: Collection[int], thorough: bool
) -> dict[int, Neighbourhood]:
    """Return the neighbourhood of each of `words`, searched among the allowed words.

    The dictionary caches the results, so each word is searched only once. A `thorough`
    search restarts the regression with several settings.
    """
    cache = atoms.dictionary.get_neighbourhood_cache(atoms.allowed, thorough)
    missing = np.array(sorted({word for word in words if word not in cache}), np.intp)
    batch_size = min(max(-(-len(missing) // threads.available()), _MIN_BATCH_SIZE), _MAX_BATCH_SIZE)
    _ = atoms.dictionary.sign_sketch  # built here, and not once in each thread
    threads.each(
        lambda batch: cache.update(_search_batch(atoms, missing[batch], thorough)),
        bands(len(missing), batch_size),
    )
    return {word: cache[word] for word in words}


def _search_batch(atoms: Atoms, words: np.ndarray, thorough: bool) -> dict[int, Neighbourhood]:
    fits = _WordFits(atoms, words, signed=True)
    fits.run_rounds()
    neighbourhoods = {
        word: Neighbourhood([index for index in neighbours if index >= 0], [])
        for word, neighbours in zip(words.tolist(), fits.neighbours.tolist(), strict=True)
    }
    # A difference is no alternative to a positive sum, but it can hide one.
    is_difference = (fits.residual_norms < _CLOSE_RESIDUAL) & (fits.weights < 0).any(axis=1)
    dependencies = fits.list_dependencies()
    if thorough:
        for signed, strictness in _RESTARTS:
            restarted_fits = _WordFits(atoms, words, signed, _RESTART_WIDTH, strictness)
            restarted_fits.run_rounds(exhaustive=True)
            dependencies += restarted_fits.list_dependencies()
    elif is_difference.any():
        positive_fits = _WordFits(atoms, words[is_difference], signed=False)
        positive_fits.run_rounds()
        dependencies += positive_fits.list_dependencies()
    for word, dependency in dependencies:
        neighbourhoods[word].dependencies.append(dependency)
    return neighbourhoods


class _WordFits:
    """Stepwise regressions of some whitened words on the others, which share each scan.

    Each array has one row per word. Arrays of indices are padded with -1.
    """

    def __init__(
        self,
        atoms: Atoms,
        words: np.ndarray,
        signed: bool,
        min_width: int = _MIN_WIDTH,
        strictness: float = 1,
    ) -> None:
        self._atoms = atoms
        self._words = words
        self._signed = signed
        self._threshold = strictness * atoms.entry_threshold
        rank = atoms.dictionary.rank
        # In few dimensions, many unrelated words reach `_MIN_COSINE`.
        unrelated_count = atoms.count * math.erfc(_MIN_COSINE * math.sqrt(rank / 2))
        self._width = min(min_width + round(unrelated_count), _MAX_WIDTH, atoms.count)
        self._crowded_count = _CROWDED_COUNT + 3 * unrelated_count
        self._targets = atoms.dictionary.index.rows(words)
        self._residuals = self._targets.copy()
        self._regressors = np.full((len(words), max(min(_MAX_SIZE, rank - 1), 1)), -1, np.intp)
        self._log_chances = np.zeros(len(words))
        self.weights = np.zeros(self._regressors.shape)
        self.residual_norms = np.ones(len(words))
        self.neighbours = np.full((len(words), min(_MIN_WIDTH, self._width)), -1, np.intp)

    def run_rounds(self, exhaustive: bool = False) -> None:
        """Refine each fit while it gains significance or, if `exhaustive`, while it gets closer."""
        active_indices = np.arange(len(self._words))
        for round_index in range(_MAX_ROUNDS):
            candidates, cosines = self._find_candidates(active_indices, is_first=not round_index)
            if not round_index:
                order = np.argsort(-cosines, axis=1)[:, : self.neighbours.shape[1]]
                neighbours = np.where(cosines > _MIN_COSINE, candidates, -1)
                self.neighbours = np.take_along_axis(neighbours, order, axis=1)
            has_candidate = cosines.max(axis=1) > (0 if exhaustive else _MIN_COSINE)
            active_indices = active_indices[has_candidate]
            losses = self.residual_norms if exhaustive else self._log_chances
            previous_losses = losses[active_indices]
            self._refit(active_indices, candidates[has_candidate])
            has_improved = losses[active_indices] < previous_losses
            is_solved = self.residual_norms[active_indices] < ROUNDING / 10
            # If a word with many neighbours were a short sum, they would explain most of it.
            is_independent = (self.neighbours[active_indices] >= 0).sum(
                axis=1
            ) >= self._crowded_count
            is_independent &= (self.residual_norms[active_indices] ** 2 > 0.5) & (not exhaustive)
            active_indices = active_indices[has_improved & ~is_solved & ~is_independent]
            if not len(active_indices):
                return

    def list_dependencies(self) -> list[tuple[int, Dependency]]:
        """Return each word whose fit is significant, with that fit."""
        return [
            (
                int(self._words[fit]),
                Dependency(self._get_regressors(fit).tolist(), float(self.residual_norms[fit])),
            )
            for fit in np.flatnonzero(self._log_chances < 0).tolist()
        ]

    def _get_regressors(self, fit: int) -> np.ndarray:
        return self._regressors[fit, self._regressors[fit] >= 0]

    def _find_candidates(self, fits: np.ndarray, is_first: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the other words that are most correlated with what each fit lacks."""
        probes = self._residuals[fits]
        if self._signed and not is_first:
            # If a regressor is the word plus others, those are orthogonal to the word. Removing the
            # word from the residual leaves exactly them, and barely changes a small residual.
            probes = probes - self.residual_norms[fits, None] ** 2 * self._targets[fits]
        candidates, cosines = self._atoms.dictionary.sign_sketch.find_neighbours(
            probes,
            self._width,
            self._atoms.allowed,
            self._signed,
            _SCORED_PER_CANDIDATE * self._width,
        )
        used = np.column_stack([self._words[fits], self._regressors[fits]])
        cosines[(candidates[:, None] == used[:, :, None]).any(axis=1)] = 0
        return np.where(cosines > 0, candidates, -1), cosines

    def _refit(self, fits: np.ndarray, candidates: np.ndarray) -> None:
        """Continue the regressions with `candidates` and with the words' neighbours."""
        atoms = self._atoms
        neighbours = self.neighbours[fits]
        listed = np.hstack([candidates, self._regressors[fits]])
        neighbours[(neighbours[:, None] == listed[:, :, None]).any(axis=1)] = -1
        refit_words(
            atoms.dictionary.index.codes,
            atoms.dictionary.index.steps,
            fits,
            np.hstack([candidates, neighbours]),
            self._threshold,
            self._signed,
            self._regressors,
            self.weights,
            self._residuals,
        )
        self.residual_norms[fits] = np.linalg.norm(self._residuals[fits], axis=1)
        for fit in fits[self.residual_norms[fits] < _CLOSE_RESIDUAL].tolist():
            self._solve_precisely(fit)
        sizes = np.count_nonzero(self._regressors[fits] >= 0, axis=1)
        norms = self.residual_norms[fits].tolist()
        self._log_chances[fits] = list(
            map(atoms.compute_log_chance, sizes.tolist(), norms, strict=True)
        )

    def _solve_precisely(self, fit: int) -> None:
        """Repeat a fit's least squares in float64, without the rounding of the index."""
        dictionary = self._atoms.dictionary
        vectors = dictionary.vectors[np.r_[self._words[fit], self._get_regressors(fit)]]
        rows = unit(unit(vectors) @ dictionary.whitener)
        weights = np.linalg.lstsq(rows[1:].T, rows[0])[0]
        residual = rows[0] - weights @ rows[1:]
        self.weights[fit, : len(weights)] = weights
        self._residuals[fit] = residual
        self.residual_norms[fit] = np.linalg.norm(residual)

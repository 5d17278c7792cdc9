"""One signal's search: what every method does with the atoms that it proposes."""

import math

import numpy as np

from cogmodels.arrays import unit
from cogmodels.sparse._stepwise import stepwise
from cogmodels.sparse.atoms import Atoms
from cogmodels.sparse.certificate import is_no_accident
from cogmodels.sparse.fits import (
    FLOAT64_ROUNDING,
    NEARLY_EXACT,
    ROUNDING,
    Fit,
    absent,
    positive_fit,
)

_COMPANIONS, _RAW_CANDIDATES = 32, 1024
_NOISE_MARGIN = 1.1
_SMALL_TERM_CANDIDATES = 128


class Problem:
    """Fits are to the whitened signal at unit length, but for `raw`, which is to the signal."""

    def __init__(self, atoms: Atoms, signal: np.ndarray, noise: float, most: int) -> None:
        self.atoms, self.noise, self.most = atoms, noise, most
        self.signal = unit(signal)
        with np.errstate(over="ignore"):
            self._is_float32 = np.array_equal(signal.astype(np.float32), signal)
        self.length = float(signal @ self.signal)
        self.whitened = atoms.whitened(self.signal)
        self.nothing = Fit(np.empty(0, np.intp), np.empty(0), self.whitened, np.empty(0))
        self.best = self.nothing
        """The least likely to be an accident of all fits so far."""
        self.companions = self.best.numbers
        """The other atoms nearest to the span of the latest fit, nearest first."""
        self.answer: Fit | None = None
        """A raw fit that ends the search."""
        self.certified = False

    def fit(self, numbers: np.ndarray) -> Fit:
        return positive_fit(numbers, self.atoms.exact(numbers), self.whitened)

    def raw(self, numbers: np.ndarray, rounding: float = ROUNDING) -> Fit:
        return positive_fit(numbers, self.atoms.raw(numbers), self.signal, rounding)

    def refined(
        self,
        fit: Fit,
        candidates: np.ndarray,
        threshold: float,
        most: int,
        approximate: bool = False,
    ) -> Fit:
        """Let candidates in and terms out, one by one, while the difference is significant.

        If `approximate`, even the terms and companions are compared as the index rounds them.
        """
        known = np.concatenate([fit.numbers, self.companions[absent(self.companions, fit.numbers)]])
        candidates = candidates[absent(candidates, known)]
        numbers = np.concatenate([known, candidates])
        rows = self.atoms.rough(numbers)
        if not approximate:
            rows[: len(known)] = self.atoms.exact(known)
        chosen, _, outside = stepwise(
            rows,
            fit.residual.astype(np.float32),
            fit.weights,
            threshold,
            max(most, len(fit.numbers)),
            False,
        )
        outside[chosen] = np.inf
        nearest = np.argsort(outside)[: min(_COMPANIONS, len(numbers) - len(chosen))]
        self.companions = numbers[nearest]
        return self.fit(numbers[chosen])

    def raw_refined(self, raw: Fit, threshold: float, most: int) -> Fit:
        """As `refined`, but for a raw fit, and with a pass of its own for candidates."""
        candidates = self.atoms.best_raw(raw.residual, _RAW_CANDIDATES)
        return self._refine_raw_fit(raw, candidates, threshold, most, ROUNDING)

    def _refine_raw_fit(
        self, raw: Fit, candidates: np.ndarray, threshold: float, most: int, rounding: float
    ) -> Fit:
        numbers = np.r_[raw.numbers, candidates[absent(candidates, raw.numbers)]]
        rows = self.atoms.raw(numbers).astype(float)
        held = raw.weights * np.linalg.norm(rows[: len(raw.numbers)], axis=1)
        rows, residual = (np.asarray(x, np.float32) for x in (unit(rows), raw.residual))
        return self.raw(
            numbers[stepwise(rows, residual, held, threshold, most, False)[0]], rounding
        )

    def meet(self, fit: Fit) -> None:
        """Find a fit's companions, if it did not come from `refined` and may need them."""
        if fit.miss < NEARLY_EXACT:
            neighbours = self.atoms.best(self.atoms.rough(fit.numbers), _COMPANIONS)
            self.refined(fit, np.unique(neighbours), 0, len(fit.numbers))

    def offer(self, fit: Fit) -> bool:
        """Keep a fit if it is the best yet, and say whether it ends the search."""
        if len(fit.numbers) <= self.most and self._chance(fit) < self._chance(self.best):
            self.best = fit
        if fit.miss < NEARLY_EXACT:
            raw = self.raw(fit.numbers)
            if len(raw.numbers) <= self.most and is_no_accident(self.atoms, raw):
                self.answer, self.certified = self._add_small_terms(raw), True
        if self.noise and self.answer is None and fit is self.best:
            self.answer = self._within_noise(self.raw(fit.numbers))
        return self.answer is not None

    def _add_small_terms(self, raw: Fit) -> Fit:
        """Return `raw` with the terms that only float64 resolves, if they remove its residual."""
        fit = raw
        while fit.miss > FLOAT64_ROUNDING and not self._is_float32:
            probe = self.atoms.whitened(fit.residual)[None]
            candidates = self.atoms.find_approximate_best(probe, _SMALL_TERM_CANDIDATES)[0]
            refined = self._refine_raw_fit(
                fit, candidates, self.atoms.entry_threshold, self.most, FLOAT64_ROUNDING
            )
            if refined.miss > 0.9 * fit.miss:
                return raw
            fit = refined
        return fit if is_no_accident(self.atoms, fit) else raw

    def _within_noise(self, raw: Fit) -> Fit | None:
        """Noise is alike in all directions only before whitening, so terms are judged there."""
        if raw.miss > 1.5 * self.noise:
            return None
        raw = self.raw_refined(raw, self._significance, min(self.most, len(raw.numbers) + 8))
        return raw if raw.miss <= _NOISE_MARGIN * self.noise else None

    def significant(self) -> Fit:
        numbers = self.best.numbers
        return self.refined(self.best, numbers[:0], self._significance, len(numbers))

    @property
    def _significance(self) -> float:
        """An F statistic that even the best of so many atoms seldom reaches in mere noise."""
        return 2 * math.log(self.atoms.count) + 4

    def _chance(self, fit: Fit) -> float:
        return self.atoms.compute_log_chance(len(fit.numbers), fit.miss)

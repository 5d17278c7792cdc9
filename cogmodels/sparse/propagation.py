"""Expectation propagation: each atom's chance of being a term, under a spike-and-slab prior.

Each atom's prior is stood in for by a Gaussian, its site. Given the other sites, the signal says
`exp(pull * w - precision * w² / 2)` of an atom's weight `w`: its cavity. The true prior times the
cavity gives the weight's mean and variance, and so a new site. Unlike the lasso, this uses the
likeness of the weights, and so recovers more terms.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from cogmodels.sparse.fits import Fit
from cogmodels.sparse.problem import Problem
from cogmodels.sparse.pursuit import CANDIDATES

_MODELLED = 3000  # the atoms of largest variance. The rest count as noise in every direction.
_LEAST_NOISE = 3e-4  # the variance that the index's rounding adds
_FINISH_EVERY = 4


class Tuning(NamedTuple):
    load: float
    """The number of terms first assumed, as a share of the capacity."""
    spread: float
    """The weights' standard deviation over their mean."""
    step: float
    """How much of its way a cavity moves in a round. A variance moves less, or it oscillates."""
    by_rank: bool
    """Whether to learn that early atoms are likelier, as common words are in a sentence."""


TUNINGS = (
    Tuning(1.0, 0.25, 0.5, False),
    Tuning(2.2, 0.5, 0.4, True),
    Tuning(1.3, 0.2, 0.35, False),
    Tuning(0.9, 0.7, 0.5, False),
    Tuning(1.1, 0.12, 0.5, False),
    Tuning(1.1, 0.3, 0.35, False),
    Tuning(2.2, 1.0, 0.4, True),
    Tuning(1.5, 0.2, 0.6, False),
)
"""Near the capacity, runs that differ a little fail on different sums."""


def propagated_fits(problem: Problem, tuning: Tuning, rounds: int) -> Iterator[Fit | None]:
    """Something for each round, so that the caller can stop: every few, a fit to the likeliest."""
    atoms = problem.atoms
    most = min(problem.most, max(2 * atoms.capacity, atoms.dictionary.rank // 2))
    for done, chances in zip(range(1, rounds + 1), _chances(problem, tuning), strict=False):
        if done % _FINISH_EVERY:
            yield None
            continue
        likely = _largest(chances, min(CANDIDATES, atoms.count))
        likely = likely[np.argsort(-chances[likely])]
        start = problem.fit(likely[chances[likely] > 0.5][:most])
        yield problem.refined(start, likely[chances[likely] > 0], atoms.entry_threshold, most)


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(values, -count)[-count:]


def _chances(problem: Problem, tuning: Tuning) -> Iterator[np.ndarray]:
    prior = _Prior(problem, tuning)
    pull, precision = np.zeros((2, len(prior.lengths)), np.float32)
    _, mean, variance = prior.posterior(pull, precision)
    while True:
        # A site's variance would be infinite, or negative, for an atom that is in the balance.
        site_variance = variance / np.maximum(1 - variance * precision, 0.1)
        site_mean = mean - site_variance * (pull - precision * mean)
        if not (cavities := _cavities(problem, site_mean, site_variance)):
            return
        pull += tuning.step * (cavities[0] - pull)
        precision += tuning.step * (cavities[1] - precision)
        chances, mean, new_variance = prior.posterior(pull, precision)
        variance += 0.4 * tuning.step * (new_variance - variance)
        prior.learn(chances)
        yield chances


def _cavities(
    problem: Problem, site_mean: np.ndarray, site_variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Each atom's pull and precision, or None if the run has blown up."""
    atoms = problem.atoms
    modelled = _largest(site_variance, min(_MODELLED, atoms.count))
    rows, means, variances = atoms.rough(modelled), site_mean[modelled], site_variance[modelled]
    rest = site_variance.sum() - variances.sum() + site_mean @ site_mean - means @ means
    noise = max(rest, 0) + problem.noise**2 + _LEAST_NOISE
    covariance = blas.ssyrk(1, (rows * np.sqrt(variances)[:, None]).T, lower=True)
    covariance[np.diag_indices_from(covariance)] += noise / atoms.dictionary.rank
    factor, failed = lapack.spotrf(covariance, lower=True)
    if failed or not noise < 1e3:
        return None
    root = lapack.strtri(factor, lower=True)[0]
    gradient = root @ (problem.whitened.astype(np.float32) - means @ rows) @ root
    pull = atoms.cosines(gradient) * np.linalg.norm(gradient)
    precision = np.full_like(pull, (root**2).sum() / len(root))
    # A modelled atom's own site must be taken out of what the signal says of it.
    sphered = blas.strmm(1, root, rows.T, lower=True)
    own = np.einsum("ij,ij->j", sphered, sphered)
    others = np.maximum(1 - variances * own, 1e-3)
    pull[modelled], precision[modelled] = (rows @ gradient + own * means) / others, own / others
    return pull, precision


class _Prior:
    """An atom is a term with a small chance. Its weight is then about the same as the others', on
    the vectors as given, and so in proportion to its length on the unit atoms.
    """

    def __init__(self, problem: Problem, tuning: Tuning) -> None:
        self.atoms, self.tuning = problem.atoms, tuning
        self.allowed = np.tile(self.atoms.allowed, 1 + self.atoms.signed)
        lengths = np.tile(self.atoms.dictionary.index.lengths, 1 + self.atoms.signed) * self.allowed
        self.lengths = (lengths / np.sqrt(np.mean(lengths[self.allowed] ** 2))).astype(np.float32)
        # Bands of atoms, each four times as wide as the last, that share a prior chance.
        edges = 4 ** np.arange(3, 16) if tuning.by_rank else np.empty(0, int)
        edges = np.r_[0, edges[2 * edges < self.atoms.size]]
        self.starts = np.r_[edges, edges + self.atoms.size] if self.atoms.signed else edges
        self.sizes = np.add.reduceat(self.allowed, self.starts, dtype=int).clip(min=1)
        shares = np.ones(len(self.sizes)) if tuning.by_rank else self.sizes
        terms = tuning.load * min(self.atoms.capacity, problem.most)
        self.terms = np.minimum(terms * shares / shares.sum(), self.sizes / 2)

    def learn(self, chances: np.ndarray) -> None:
        found = np.add.reduceat(chances, self.starts)
        self.terms *= (found / self.terms).clip(0.5, 2) ** (0.3 if self.tuning.by_rank else 0.1)
        self.terms = self.terms.clip(0.1, self.sizes / 2)

    def posterior(self, pull: np.ndarray, precision: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each atom's chance of being a term, and its weight's mean and variance."""
        terms, spread = float(self.terms.sum()), self.tuning.spread
        # The signal has length 1. Positive terms also add up along the direction that all share.
        shared = 0 if self.atoms.signed else terms**2 / self.atoms.dictionary.rank
        centre = self.lengths * (terms * (1 + spread**2) + shared) ** -0.5
        width = (spread * centre) ** 2
        shrink = 1 / (1 + precision * width)
        evidence = shrink * (pull**2 * width + centre * (2 * pull - precision * centre))
        before = np.log(self.terms / (self.sizes - self.terms), dtype=np.float32)
        before = before.repeat(np.diff(self.starts, append=len(pull)))
        odds = np.exp(((evidence + np.log(shrink)) / 2 + before).clip(-30, 30)) * self.allowed
        chances, slab_mean = odds / (1 + odds), (centre + pull * width) * shrink
        variance = chances * (width * shrink + (1 - chances) * slab_mean**2)
        return chances, chances * slab_mean, variance

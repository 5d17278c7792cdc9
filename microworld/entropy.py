"""The distribution of maximum entropy that has the stated probabilities."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import optimize, special

from cogmodels.arrays import bands
from cogmodels.logic.formula import TRUE, truth
from microworld.description import Stated

TOLERANCE = 1e-11
_STEPS = 200
_BLOCK = 2048  # states; few enough to stay in the cache


def feature(stated: Stated, values: Mapping[str, np.ndarray]) -> np.ndarray:
    """For each state, a number whose mean is the stated probability just if that is right."""
    holds = truth(stated.formula, values) > 0
    if stated.given != TRUE:
        holds = np.where(truth(stated.given, values) > 0, holds, stated.probability)
    return np.broadcast_to(holds, len(next(iter(values.values()))))


def state_probabilities(
    values: Mapping[str, np.ndarray], stated: Sequence[Stated], sampled: bool
) -> np.ndarray:
    """For a sample, this is the least change to equal weights that makes the statements exact."""
    count = len(next(iter(values.values())))
    features = np.array([feature(each, values) for each in stated]).reshape(-1, count).T
    try:
        found = maximum_entropy(features, np.array([each.probability for each in stated]), stated)
    except ValueError as error:
        rare = " (this world is sampled: if they are possible but rare, raise samples)" * sampled
        raise ValueError(f"{error}{rare}") from None
    for each in stated:
        if not found @ np.broadcast_to(truth(each.given, values) > 0, count):
            raise ValueError(
                f"{each} = {each.probability:g} cannot hold: with the rest of the world, it makes "
                f"{each.given} impossible"
            )
    return found


def maximum_entropy(holds: np.ndarray, priors: np.ndarray, names: Sequence[Stated]) -> np.ndarray:
    """A probability for each row of `holds` (states by features) that gives each its prior.

    Newton's method on the convex dual. Priors can rule a legal state out (`a -> b` with equal
    priors leaves no room for `b & ~a`), and such a state gets exactly 0.
    """
    alive = np.arange(len(holds))
    energy = np.zeros(len(holds))  # the log of each state's weight
    offset = 0.0  # the multipliers times the priors
    features = holds.astype(float)
    for _ in range(_STEPS):
        dual = special.logsumexp(energy) - offset
        if dual < -1e-9:  # the dual bounds the entropy from above, and no entropy is negative
            break
        shares = special.softmax(energy)
        means = shares @ features
        step = np.linalg.lstsq(_covariance(features, shares, means), priors - means, rcond=1e-15)[0]
        change = features @ step - means @ step
        if np.abs(priors - means).max(initial=0) < TOLERANCE:
            # Near an answer Newton's steps vanish, except that those states which are on their
            # way to 0 keep losing a factor of e or more a step.
            kept = (change > -0.5) | (shares > 100 * TOLERANCE)
            if kept.all():
                probabilities = np.zeros(len(holds))
                probabilities[alive] = shares
                return probabilities
            alive, energy, features = alive[kept], energy[kept], features[kept]
            continue
        gain = (priors - means) @ step
        size = min(1.0, 10 / max(np.abs(change).max(), 1e-300))
        while size > 1e-9 and (
            special.logsumexp(energy + size * change) - offset - size * gain
            > dual - size * gain / 4 + 1e-13
        ):
            size /= 2
        energy, offset = energy + size * change, offset + size * gain
    raise ValueError(_diagnosis(holds, priors, names))


def _covariance(features: np.ndarray, shares: np.ndarray, means: np.ndarray) -> np.ndarray:
    total = np.zeros((len(means), len(means)))
    for part in bands(len(features), _BLOCK):
        block = features[part] - means
        block *= np.sqrt(shares[part, None])
        total += block.T @ block
    return total


def _diagnosis(holds: np.ndarray, priors: np.ndarray, names: Sequence[Stated]) -> str:
    """Find the nearest possible priors by linear programming, adding states as they are needed."""
    count = len(priors)
    slack = np.eye(count + 1, count)
    chosen = np.arange(1)
    while True:
        states = np.vstack([holds[chosen].T, np.ones(len(chosen))])
        result = optimize.linprog(
            np.r_[np.zeros(len(chosen)), np.ones(2 * count)],
            A_eq=np.hstack([states, slack, -slack]),
            b_eq=np.r_[priors, 1],
        )
        prices = result.eqlin.marginals
        profit = holds @ prices[:-1] + prices[-1]
        best = np.argsort(-profit, kind="stable")[:100]
        if not len(best := np.setdiff1d(best[profit[best] > 1e-9], chosen)):
            break
        chosen = np.r_[chosen, best]
    nearest = states[:-1] @ result.x[: len(chosen)]

    def listed(values: np.ndarray, which: np.ndarray) -> str:
        return ", ".join(f"{names[i]} = {values[i]:.9g}" for i in np.flatnonzero(which).tolist())

    if result.fun < 1e-9:
        return (
            f"no distribution has these priors to within {TOLERANCE:g}: they are at the very edge "
            "of what the rules allow; give them more digits, or move them away from the edge"
        )
    guilty, changed = np.abs(prices[:-1]) > 1e-9, np.abs(nearest - priors) > 1e-10
    message = f"the rules make these priors impossible: {listed(priors, guilty)}"
    if any(names[i].given != TRUE for i in np.flatnonzero(changed).tolist()):
        return message  # a conditional's feature has no such simple reading
    return f"{message}; the smallest change that would do is {listed(nearest, changed)}"

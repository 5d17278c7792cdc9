"""Sampling a world that has too many states to list, by sequential Monte Carlo.

The distribution of maximum entropy weighs a legal state by `exp(multipliers @ features)`. Particles
decide one event at a time, and are drawn again by weight when a few have most of it. Unlike a
Markov chain, this needs no path of legal states between any two.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse, special

from cogmodels.logic.formula import TRUE, Formula, truth
from cogmodels.progress import progress
from microworld.description import Stated
from microworld.entropy import feature
from microworld.states import deciding_order

ISLANDS = 16
"""Independent runs, whose disagreement measures the error."""
_PILOT, _ROUNDS = 8192, 60


def sampled_states(
    events: Sequence[str],
    rules: Sequence[Formula],
    stated: Sequence[Stated],
    count: int,
    random: np.random.Generator,
) -> np.ndarray:
    """`ISLANDS` equal runs of states, one a row, with nearly the stated probabilities."""
    certain = [each for each in stated if each.probability in (0, 1)]
    rules = [*rules, *(~s.given | (s.formula if s.probability else ~s.formula) for s in certain)]
    stated = [each for each in stated if each not in certain]
    sampler = _Sampler(events, rules, stated, random)
    targets = np.array([each.probability for each in stated])
    multipliers = special.logit(targets) * [each.given == TRUE for each in stated]
    with progress("sampling the world", ISLANDS, "run") as bar:
        settled, least, pilot = 0, np.inf, max(_PILOT, 80 * len(stated))
        for _ in range(_ROUNDS if stated else 0):
            values = dict(zip(events, sampler.run(multipliers, pilot), strict=True))
            features = np.array([feature(each, values) for each in stated], np.float32)
            covariance, gaps = (
                np.atleast_2d(np.cov(features, dtype=np.float32)),
                targets - features.mean(axis=1),
            )
            # Newton's step, held back where the sample has seen too little to trust.
            step = np.linalg.solve(covariance + 2 / pilot * np.eye(len(gaps)), gaps)
            multipliers += step / max(1, np.abs(step).max() / 2) / (1 + settled)
            bar.update(0)
            # Once the gaps stop shrinking they are noise, and ever smaller steps average it out.
            settled += np.abs(step).max() < 2 and step @ gaps > 0.7 * least
            least = min(least, step @ gaps)
            if settled == 6:
                break
        bar.iterable = range(ISLANDS)
        return np.hstack([sampler.run(multipliers, count // ISLANDS) for _ in bar]).T > 0


class _Sampler:
    def __init__(
        self,
        events: Sequence[str],
        rules: Sequence[Formula],
        stated: Sequence[Stated],
        random: np.random.Generator,
    ) -> None:
        self.events, self.random = events, random
        self.row = {event: index for index, event in enumerate(events)}
        scopes = [(*each.formula.atoms, *each.given.atoms) for each in stated]
        links = np.eye(len(events), dtype=bool)
        for atoms in [*scopes, *(rule.atoms for rule in rules)]:
            links[[self.row[atom] for atom in atoms[:1]], [self.row[atom] for atom in atoms]] = True
        _, group = sparse.csgraph.connected_components(links, directed=False)
        order = deciding_order(events, [*scopes, *(rule.atoms for rule in rules)])
        # Groups that nothing links are sampled apart, so that redrawing one does not thin another.
        self.groups = [[e for e in order if group[self.row[e]] == n] for n in np.unique(group)]
        self.rules = {event: [rule for rule in rules if event in rule.atoms] for event in events}
        place = {event: number for number, event in enumerate(order)}
        self.last_use = dict(place)
        for atoms in [*scopes, *(rule.atoms for rule in rules)]:
            last = max(map(place.__getitem__, atoms), default=0)
            self.last_use |= {atom: max(self.last_use[atom], last) for atom in atoms}
        self.place = place
        self.completed: dict[str, list[tuple[int, Stated]]] = {event: [] for event in events}
        for number, atoms in enumerate(scopes):
            self.completed[max(atoms, key=place.__getitem__, default=order[0])].append(
                (number, stated[number])
            )

    def run(self, multipliers: np.ndarray, count: int) -> np.ndarray:
        """A row an event and a column a particle, of 1 and -1."""
        states = np.zeros((len(self.events), count), np.int8)
        values = dict(zip(self.events, states, strict=True))
        for group in self.groups:
            weights, in_use, redraws = np.ones(count), [], []
            for event in group:
                in_use.append(event)
                false, true = (self._weight(event, sign, values, multipliers) for sign in (-1, 1))
                values[event][:] = np.where(
                    self.random.random(count) * (false + true) < true, 1, -1
                )
                weights *= false + true
                if not weights.any():
                    raise ValueError(
                        f"no sampled state obeys the rules on {event}: they may be contradictory, "
                        "or at odds with a prior of 0 or 1"
                    )
                weights /= weights.sum()
                if event == group[-1] or weights @ weights > 2 / count:
                    marks = (self.random.random() + np.arange(count)) / count
                    running = weights.cumsum()
                    drawn = np.searchsorted(running / running[-1], marks, "right")
                    drawn, weights = self.random.permutation(drawn), np.ones(count)
                    done = [x for x in in_use if self.last_use[x] <= self.place[event]]
                    in_use = [x for x in in_use if self.last_use[x] > self.place[event]]
                    redraws.append((done, drawn))
                    for name in in_use:
                        values[name][:] = values[name][drawn]
            # An event that no later step reads is redrawn once, by each particle's ancestry.
            ancestors = np.arange(count)
            for done, drawn in reversed(redraws):
                ancestors = drawn[ancestors]
                for name in done:
                    values[name][:] = values[name][ancestors]
        return states

    def _weight(
        self, event: str, sign: int, values: dict[str, np.ndarray], multipliers: np.ndarray
    ) -> np.ndarray:
        values[event][:] = sign
        legal = np.ones(len(values[event]), bool)
        for rule in self.rules[event]:
            legal &= truth(rule, values) >= 0
        energy = sum(multipliers[n] * feature(each, values) for n, each in self.completed[event])
        return legal * np.exp(np.clip(energy, -300, 300))

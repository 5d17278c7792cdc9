"""A world: events, the rules that bind them, and their probabilities."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from cogmodels import checks, frames
from cogmodels.arrays import read_only
from cogmodels.files import FilePath, read_text
from cogmodels.lattice import Lattice
from cogmodels.logic.formula import TRUE, Formula, truth
from cogmodels.logic.parser import parse_formula, read_formula
from cogmodels.parsing import Source
from cogmodels.som import competitive_layer, self_organising_map
from microworld.description import Description
from microworld.entropy import state_probabilities
from microworld.matrices import read_matrix
from microworld.particles import ISLANDS, sampled_states
from microworld.possibility import PossibilityChecker
from microworld.situations import SituationSpace, formula_over
from microworld.states import MAX_CELLS, TooManyStates, legal_states
from microworld.world_file import read_world

if TYPE_CHECKING:
    import pandas as pd

MAX_MAP_CELLS = 5000
SAMPLES = 160_000
_MIN_SAMPLE_COUNT = 10  # A rarer formula has a relative standard error above 30%.
_MIN_CONDITION_COUNT = 1000  # With fewer samples, no counterexample is weak evidence for 1.
SPACE_METHODS = ("map", "competitive", "observed")


class World:
    """The distribution of maximum entropy that obeys the rules and has the stated probabilities.

    An event whose prior is `None` takes whatever probability the rest implies. `conditionals` maps
    `(formula, given)` to a probability, and `variables` maps such as `"?p ?q"` to entities. A world
    with too many states to list is sampled, with `samples` and `seed`.

    >>> world = World({"rain": 0.3, "outside": 0.5, "soccer": 0.2}, ["soccer -> outside"])
    >>> round(world.probability("soccer & rain", given="outside"), 9)
    0.12
    """

    events: tuple[str, ...]
    rules: tuple[Formula, ...]
    states: np.ndarray
    """The states that can occur, or a sample of them: one row each, one column an event."""
    probabilities: np.ndarray
    """The probability of each row of `states`."""
    sampled: bool

    def __init__(
        self,
        events: Mapping[str, float | None] | Description,
        rules: Iterable[str | Formula] = (),
        *,
        conditionals: Mapping[tuple[str | Formula, str | Formula], float] | None = None,
        variables: Mapping[str, Iterable[str]] | None = None,
        samples: int = SAMPLES,
        seed: int = 0,
    ) -> None:
        checks.whole("samples", samples, least=1000 * ISLANDS, most=10_000_000)
        random = checks.generator(seed)
        if not isinstance(said := events, Description):
            said = _described(said, rules, conditionals or {}, variables or {})
        if not said.events:
            raise ValueError("a world needs events with their priors, such as rain = 0.3")
        self.events, self.rules = tuple(said.events), tuple(said.rules)
        try:
            states, self.sampled = legal_states(self.events, self.rules), False
        except TooManyStates:
            states = sampled_states(self.events, self.rules, said.stated, samples, random)
            self.sampled = True
            self._stated = {(item.formula, item.given): item.probability for item in said.stated}
        values = _signs(self.events, states)
        self._hold(states, state_probabilities(values, said.stated, self.sampled))

    def _hold(self, states: np.ndarray, probabilities: np.ndarray) -> None:
        kept = np.flatnonzero(probabilities)
        self.states, self.probabilities = states[kept], probabilities[kept]
        self._islands = kept * ISLANDS // len(states)
        read_only(self.states, self.probabilities)
        self._values = _signs(self.events, self.states)

    @classmethod
    def parse(cls, text: str, *, samples: int = SAMPLES, seed: int = 0) -> Self:
        """A world from its text: lines such as `soccer = 0.2` and `soccer -> outside`."""
        return cls(read_world(text, "world"), samples=samples, seed=seed)

    @classmethod
    def read(
        cls, path: FilePath, *, samples: int = SAMPLES, seed: int = 0, encoding: str | None = None
    ) -> Self:
        """Read a world from a file, as `parse` does from a string.

        Args:
            path: A text file of up to 20 MB.
            samples: The number of states to sample if the world is too large to list.
            seed: The seed for that sampling.
            encoding: The file's encoding. By default UTF-8, UTF-16 or Windows-1252 is detected.
        """
        description = read_world(read_text(path, encoding=encoding), str(path))
        return cls(description, samples=samples, seed=seed)

    @classmethod
    def from_observations(
        cls,
        table: "pd.DataFrame | FilePath",
        *,
        encoding: str | None = None,
        sheet: str | None = None,
    ) -> Self:
        """The world in which each state is as likely as it is frequent among some observations.

        Args:
            table: 0s and 1s, with a column for each event: a DataFrame, a delimited text file, a
                workbook, or a dispace or DFS matrix. `true`, `false`, `yes` and `no` count too.
            encoding: That of a text file. By default UTF-8, UTF-16 or Windows-1252.
            sheet: The sheet of a workbook that has several.
        """
        events, vectors = read_matrix(table, encoding=encoding, sheet=sheet)
        seen = vectors.T
        for row, column in np.argwhere((seen != 0) & (seen != 1))[:1]:
            raise ValueError(
                f"observation {row + 1} has {seen[row, column]:g} for {events[column]}; expected "
                "0 or 1. For fuzzy vectors use a SituationSpace"
            )
        states, counts = np.unique(seen > 0, axis=0, return_counts=True)
        world = cls.__new__(cls)
        world.events, world.rules, world.sampled = events, (), False
        world._hold(states, counts / counts.sum())
        return world

    def __repr__(self) -> str:
        size = f"{len(self.states):,} states"
        size += f" sampled, standard error up to {self.error:.2g}" if self.sampled else ""
        return f"<World: {len(self.events)} events, {len(self.rules)} rules, {size}>"

    def holds(self, formula: str | Formula) -> np.ndarray:
        """Whether a formula is true in each of `states`."""
        values = truth(formula_over(self.events, formula), self._values)
        return np.broadcast_to(values > 0, len(self.states))

    def is_possible(self, formula: str | Formula) -> bool:
        """Return whether a formula can be true.

        In a sampled world, a formula that no sample satisfies is checked against the rules and the
        stated probabilities of 0 and 1 by a SAT solver.

        Args:
            formula: A formula over the world's events.
        """
        if self.holds(formula).any():
            return True
        return self.sampled and self._checker.is_satisfiable(formula_over(self.events, formula))

    @cached_property
    def _checker(self) -> PossibilityChecker:
        return PossibilityChecker(self.rules, self._stated)

    def probability(self, formula: str | Formula, given: str | Formula = TRUE) -> float:
        """Return the probability of a formula. It is 0 only if the formula is impossible.

        Args:
            formula: A formula over the world's events.
            given: The condition.

        Raises:
            ValueError: If `given` is impossible, or if the world is sampled and has too few
                samples for an estimate.
        """
        both, condition = self._cases(formula, given)
        count, condition_count = int(both.sum()), int(condition.sum())
        if self.sampled and (
            count < _MIN_SAMPLE_COUNT or count == condition_count < _MIN_CONDITION_COUNT
        ):
            formula, given = (formula_over(self.events, text) for text in (formula, given))
            if (formula, given) in self._stated:
                return self._stated[formula, given]
            if not self.is_possible(formula & given):
                return 0.0
            if not self.is_possible(~formula & given):
                return 1.0
            subject = str(formula) if given == TRUE else f"{formula} given {given}"
            raise ValueError(
                f"cannot estimate the probability of {subject}: the rules allow it, but it is too "
                f"rare in this sampled world, where it holds in {count:,} of {condition_count:,} "
                "samples. Increase samples, or remove events so that the world is exact"
            )
        return float(self.probabilities[both].sum() / self.probabilities[condition].sum())

    def _cases(self, formula: str | Formula, given: str | Formula) -> tuple[np.ndarray, np.ndarray]:
        if not (condition := self.holds(given)).any():
            cause = "it is impossible in this world"
            if self.is_possible(given):
                cause = (
                    "the rules allow it, but it is too rare to have been sampled; increase samples"
                )
            raise ValueError(f"cannot condition on {given}: {cause}")
        return condition & self.holds(formula), condition

    def standard_error(self, formula: str | Formula, given: str | Formula = TRUE) -> float:
        """Of `probability`, from how much independent runs of the sampler differ; 0 if exact."""
        both, condition = self._cases(formula, given)
        if not self.sampled:
            return 0.0
        tops, bottoms = (
            np.bincount(self._islands, self.probabilities * x, ISLANDS) for x in (both, condition)
        )
        spread = (tops - bottoms * tops.sum() / bottoms.sum()).std(ddof=1) * ISLANDS**0.5
        # Runs also agree about what none of them has seen, which could be a state's worth.
        return float(max(spread / bottoms.sum(), 1 / condition.sum()))

    @cached_property
    def error(self) -> float:
        """The largest standard error in the probability of an event, or of two at once."""
        if not self.sampled:
            return 0.0
        joints = []
        for island in range(ISLANDS):
            rows = self._islands == island
            states, weights = self.states[rows].astype(float), self.probabilities[rows]
            joints.append((states.T * weights) @ states / weights.sum())
        return float(np.std(joints, axis=0, ddof=1).max() / ISLANDS**0.5)

    def sample(self, count: int, *, seed: int = 0) -> "pd.DataFrame":
        """Independent observations: one row each, and a column of booleans for each event."""
        import pandas as pd

        return pd.DataFrame(self._observe(count, checks.generator(seed)), columns=self.events)

    def _observe(self, count: int, random: np.random.Generator) -> np.ndarray:
        count = checks.whole("the number of observations", count, 0, MAX_CELLS // len(self.events))
        return self.states[random.choice(len(self.states), count, p=self.probabilities)]

    def situation_space(
        self,
        dimensions: int = 150,
        *,
        method: Literal["map", "competitive", "observed"] = "map",
        observations: int = 25_000,
        radius: float = 0.4,
        seed: int = 0,
    ) -> SituationSpace:
        """Vectors for the events.

        With `"observed"` each dimension is one sampled observation. With `"competitive"` it is one
        unit of a competitive layer, trained on `observations` of them. With `"map"` it is one cell
        of a self-organising map, whose neighbourhood shrinks to `radius` cells: a wider one blurs
        like situations into each other.
        """
        checks.choice("method", method, SPACE_METHODS)
        random = checks.generator(seed)
        if method == "observed":
            seen = self._observe(checks.whole("dimensions", dimensions), random)
            return SituationSpace(self.events, seen.T)
        checks.whole("dimensions", dimensions, most=MAX_MAP_CELLS)
        checks.number("radius", radius)
        seen = self._observe(checks.whole("observations", observations), random)
        if method == "competitive":
            cells = competitive_layer(seen, dimensions, random)
        else:
            cells = self_organising_map(seen, Lattice.of(dimensions), random, last_radius=radius)
        return SituationSpace(self.events, cells.T.clip(0, 1))


def _signs(events: tuple[str, ...], states: np.ndarray) -> dict[str, np.ndarray]:
    signs = np.ascontiguousarray(np.where(states.T, np.int8(1), np.int8(-1)))
    return dict(zip(events, signs, strict=True))


def _described(
    events: Mapping[str, float | None],
    rules: Iterable[str | Formula],
    conditionals: Mapping[tuple[str | Formula, str | Formula], float],
    variables: Mapping[str, Iterable[str]],
) -> Description:
    def template(text: str | Formula, name: str) -> Formula:
        is_text = isinstance(text, str)
        return (
            read_formula(Source(str(text), name), template=True) if is_text else parse_formula(text)
        )

    if not isinstance(events, Mapping):
        raise ValueError(f"a world needs events with their priors, as a dict; got {events!r:.80}")
    said = Description()
    for names, entities in variables.items():
        said.declare(names, entities)
    for event, prior in events.items():
        said.add_event(template(event, "event"), prior)
    rules = frames.unwrap_column("rules", rules)
    for number, rule in enumerate([rules] if isinstance(rules, str | Formula) else rules, 1):
        said.add_rule(template(rule, f"rule {number}"))
    for pair, probability in conditionals.items():
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise ValueError(f"a key of conditionals must be (formula, given), not {pair!r}")
        said.add_conditional(template(pair[0], "formula"), template(pair[1], "given"), probability)
    return said

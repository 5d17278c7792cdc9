"""Situation spaces: events as vectors in [0, 1], and beliefs read from them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from cogmodels import checks, frames
from cogmodels.arrays import read_only
from cogmodels.files import FilePath
from cogmodels.lattice import Lattice
from cogmodels.logic.formula import FALSE, TRUE, And, Atom, Formula, Not, Or, substitute
from cogmodels.logic.parser import parse_formula
from cogmodels.saving import Arrays, Header, Saveable
from microworld.matrices import read_matrix, write_matrix

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from microworld.world import World

MAX_EXPANSIONS = 20_000


def formula_over(events: Sequence[str], formula: str | Formula) -> Formula:
    """Parse a formula that may speak of these events only."""
    parsed = parse_formula(formula)
    for atom in parsed.atoms:
        if atom not in events:
            raise ValueError(f"in {parsed}: {checks.unknown('event', atom, events)}")
    return parsed


def beliefs(events: np.ndarray, situations: np.ndarray) -> np.ndarray:
    """`sum(event * situation) / sum(situation)` along the last axis; NaN for an empty situation."""
    with np.errstate(invalid="ignore"):
        return (events * situations).sum(axis=-1) / situations.sum(axis=-1)


class Fidelity(NamedTuple):
    """How near a space's beliefs are to a world's exact probabilities."""

    correlation: float
    """Of belief with conditional probability, over ordered pairs of different events."""
    conditional_error: float
    """The largest difference among those pairs."""
    prior_error: float
    """The largest difference in an event's prior."""


@dataclass(frozen=True, eq=False, repr=False)
class SituationSpace(Saveable):
    """A distributed situation space (Frank, Koppen, Noordman and Vonk 2003).

    >>> space = SituationSpace(("outside", "soccer"), [[1, 1, 0, 0], [1, 0, 0, 0]])
    >>> space.belief("soccer", space.vector("outside"))
    0.5
    """

    kind = "situation-space"

    events: tuple[str, ...]
    vectors: np.ndarray
    """One row an event."""

    def __post_init__(self) -> None:
        source_events = list(frames.unwrap_column("events", self.events))
        events = tuple(str(parse_formula(event)) for event in source_events)
        vectors = checks.matrix("vectors", frames.order_rows(self.vectors, source_events)).copy()
        if not len(vectors) == len(events) == len(set(events)):
            raise ValueError(
                f"got {len(vectors)} vectors for the events {events}; give each event once"
            )
        if vectors.min() < 0 or vectors.max() > 1:
            raise ValueError(
                f"vectors must lie in [0, 1], not in [{vectors.min()}, {vectors.max()}]"
            )
        read_only(vectors)
        object.__setattr__(self, "events", events)
        object.__setattr__(self, "vectors", vectors)

    def __repr__(self) -> str:
        return f"<SituationSpace: {len(self.events)} events, {self.dimensions} dimensions>"

    @classmethod
    def read(cls, path: FilePath, *, encoding: str | None = None, sheet: str | None = None) -> Self:
        """From a matrix file of dispace or DFS Tools, or the same table in a workbook.

        Args:
            path: The file.
            encoding: That of a text file. By default UTF-8, UTF-16 or Windows-1252.
            sheet: The sheet of a workbook that has several.
        """
        return cls(*read_matrix(path, encoding=encoding, sheet=sheet))

    def write(self, path: FilePath) -> None:
        """As such a matrix file."""
        write_matrix(path, self.events, self.vectors)

    @property
    def dimensions(self) -> int:
        return self.vectors.shape[1]

    def vector(self, formula: str | Formula) -> np.ndarray:
        """The situation in which a formula holds.

        In each dimension this is the formula's probability were the events independent there. That
        is `1 - a` for `~a` and `a * b` for `a & b`, and equivalent formulas get the same vector.
        """
        of_event = dict(zip(self.events, self.vectors, strict=True))

        @cache
        def value(part: Formula) -> np.ndarray | float:
            if value.cache_info().misses > MAX_EXPANSIONS:
                raise ValueError(
                    f"the formula repeats its events too intricately: over {MAX_EXPANSIONS:,} cases"
                )
            if isinstance(part, Atom):
                return of_event[part.name]
            if isinstance(part, Not):
                return 1 - value(part.parts[0])
            uses = Counter(atom for child in part.parts for atom in child.atoms)
            if max(uses.values(), default=1) == 1:
                if isinstance(part, And):
                    return np.prod(np.broadcast_arrays(1.0, *map(value, part.parts)), axis=0)
                if isinstance(part, Or):
                    return 1 - value(And(tuple(~child for child in part.parts)))
            if not uses:
                return value(substitute(part, lambda atom: atom))
            pivot = Atom(max(uses, key=uses.__getitem__))
            true, false = (value(_given(part, pivot, constant)) for constant in (TRUE, FALSE))
            return value(pivot) * true + (1 - value(pivot)) * false

        return np.zeros(self.dimensions) + value(formula_over(self.events, formula))

    def prior(self, formula: str | Formula) -> float:
        """The belief in a formula when nothing is known."""
        return float(self.vector(formula).mean())

    def belief(
        self, formula: str | Formula, situation: ArrayLike | str | Formula
    ) -> float | np.ndarray:
        """The estimated probability of a formula in a situation; a matrix gives one a row."""
        given = (
            self.vector(situation)
            if isinstance(situation, str | Formula)
            else np.asarray(situation)
        )
        rows = checks.matrix("situations", np.atleast_2d(given), columns=self.dimensions)
        if rows.min() < 0:
            raise ValueError(
                f"a situation holds {rows.min():g}; clip a linear output to [0, 1] first"
            )
        if not rows.any(axis=1).all():
            raise ValueError(
                f"situation {rows.any(axis=1).argmin()} is all zeros, so belief is undefined: "
                "it is impossible, or too rare for this space"
            )
        values = beliefs(self.vector(formula), rows)
        return float(values[0]) if given.ndim == 1 else values

    def conditionals(self, world: "World") -> tuple[np.ndarray, np.ndarray]:
        """Beliefs and exact probabilities of each event given each other possible event.

        An event that the space never saw gives no evidence, so the beliefs given it are the priors.
        In a sampled world, the probability is NaN for a possible pair that no sample contains.
        """
        holds = np.array([world.holds(event) for event in self.events])
        joint = (holds * world.probabilities) @ holds.T
        given, event = np.nonzero(
            ~np.eye(len(joint), dtype=bool) & holds.any(axis=1, keepdims=True)
        )
        situations = np.where(self.vectors.any(axis=1, keepdims=True), self.vectors, 1)
        believed = situations @ self.vectors.T / situations.sum(axis=1)[:, None]
        if world.sampled:
            for first, second in np.argwhere(np.triu(joint == 0, 1)):
                if world.is_possible(Atom(self.events[first]) & Atom(self.events[second])):
                    joint[first, second] = joint[second, first] = np.nan
        return believed[given, event], joint[given, event] / joint[given, given]

    def fidelity(self, world: "World") -> Fidelity:
        """Compare with a world. The correlation is NaN where the conditionals are all equal."""
        believed, exact = self.conditionals(world)
        believed, exact = believed[~np.isnan(exact)], exact[~np.isnan(exact)]
        priors = [world.probabilities[world.holds(event)].sum() for event in self.events]
        varied = len(exact) > 1 and min(np.ptp(exact), np.ptp(believed)) > 1e-9
        return Fidelity(
            float(np.corrcoef(believed, exact)[0, 1]) if varied else np.nan,
            float(np.abs(believed - exact).max(initial=0)),
            float(np.abs(self.vectors.mean(axis=1) - priors).max()),
        )

    def plot(self, situation: ArrayLike | str | Formula, ax: "Axes | None" = None) -> "Axes":
        """Draw a formula's vector, or any other, on the map: white is 0 and dark is 1."""
        named = isinstance(situation, str | Formula)
        values = self.vector(situation) if isinstance(situation, str | Formula) else situation
        (values,) = checks.matrix("situations", np.atleast_2d(values), columns=self.dimensions)
        style = {"cmap": "Blues", "clim": (0, 1), "edgecolors": "0.8", "linewidths": 0.3}
        ax = Lattice.of(self.dimensions).draw(ax, array=values, **style)
        if named:
            ax.set_title(str(situation), parse_math=False)
        return ax

    def _stored(self) -> tuple[Header, Arrays]:
        return {"events": self.events}, {"vectors": self.vectors}

    @classmethod
    def _restored(cls, header: Header, arrays: Arrays) -> Self:
        return cls(header["events"], arrays["vectors"])


def _given(formula: Formula, pivot: Atom, constant: Formula) -> Formula:
    return substitute(formula, lambda atom: constant if atom == pivot else atom)

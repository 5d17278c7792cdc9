"""Sets, multisets and fuzzy sets of words, each held as one vector (`Space.blend`).

A set's weights are 1, a multiset's are counts and a fuzzy set's are degrees, so one definition of
each operation serves all three.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cogmodels import checks, frames
from cogmodels.plotting import COLOURS, axes
from concepts.space import Space

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SAME = 1e-5  # weights this close, relatively, differ only by rounding
_LISTED = 7

WordSet = ArrayLike | Iterable[str] | Mapping[str, float]
"""A sum of word vectors, a collection of words, or `{word: weight}`."""


def members(space: Space, vector: WordSet, **options: Any) -> dict[str, float]:
    """Return the words and weights of a set.

    Args:
        space: The space that contains the words.
        vector: A sum of word vectors, which is decomposed; or the members themselves, as a word,
            a collection of words or a `{word: weight}` mapping.
        **options: Keywords of `Space.decompose`. If any is given, words are summed and decomposed.

    Raises:
        ValueError: If the decomposition cannot be certified.
    """
    values: Any = vector
    if (weights := _count_words(space, values)) is not None:
        if not options:
            return weights
        values = space.blend(weights)
    array = np.asarray(values, object)
    if array.ndim != 1 or not all(isinstance(element, Real) for element in array):
        raise ValueError(
            f"expected one set, as a vector, a list of words or a dict, not {vector!r:.60}"
        )
    parts = space.decompose(values, **options)
    if not parts.exact:
        raise ValueError(
            f"cannot certify this vector's members: {parts}. It may have too many, be no such sum "
            "of words, or be one in two ways; space.decompose gives an approximation"
        )
    return parts.weights


def _count_words(space: Space, values: Any) -> dict[str, float] | None:
    """Return the weight of each word in `values`, or None if `values` does not consist of words."""
    if frames.is_record(values) and (
        isinstance(values, Mapping) or all(label in space for label in values.index)
    ):
        terms = list(values.items())
    else:
        words = [values] if isinstance(values, str) else frames.unwrap_column("the set", values)
        if not isinstance(words, Iterable) or getattr(words, "ndim", 1) != 1:
            return None
        terms = [(word, 1) for word in words]
        if not all(isinstance(word, str) for word, _ in terms):
            return None
    weights: dict[str, float] = {}
    for word, weight in terms:
        canonical = space.words[space.rows([word])[0]]  # An alias is the same member as its word.
        if checks.number(f"the weight of {word!r}", weight, zero=True):
            weights[canonical] = weights.get(canonical, 0.0) + float(weight)
    return weights


def union(space: Space, first: WordSet, *others: WordSet) -> np.ndarray:
    """Each word has its largest weight."""
    return _combined(space, max, first, *others)


def intersection(space: Space, first: WordSet, *others: WordSet) -> np.ndarray:
    """Each word has its smallest weight."""
    return _combined(space, min, first, *others)


def difference(space: Space, first: WordSet, second: WordSet) -> np.ndarray:
    """Each word has what weight the first has more than the second."""

    def excess(weights: list[float]) -> float:
        return weights[0] - weights[1] if weights[1] < (1 - _SAME) * weights[0] else 0

    return _combined(space, excess, first, second)


def _combined(space: Space, rule: Callable[[list[float]], float], *sets: WordSet) -> np.ndarray:
    found = [members(space, vector) for vector in sets]
    words = dict.fromkeys(word for weights in found for word in weights)
    return space.blend({word: rule([each.get(word, 0) for each in found]) for word in words})


@dataclass(frozen=True)
class Venn:
    """What `venn` returns."""

    names: tuple[str, ...]
    regions: dict[tuple[str, ...], list[str]]
    """For each combination of names that has any, the words in those sets and no other."""

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from matplotlib import patches

        if len(self.names) not in (2, 3):
            raise ValueError(f"a Venn diagram shows 2 or 3 sets, not {len(self.names)}")
        ax = axes(ax, (6.5, 6.5))
        angles = np.radians([180, 0] if len(self.names) == 2 else [150, 30, 270])
        ways = dict(zip(self.names, np.column_stack([np.cos(angles), np.sin(angles)]), strict=True))
        style: dict[str, Any] = {"ha": "center", "va": "center", "parse_math": False}
        for (name, way), colour in zip(ways.items(), COLOURS, strict=False):
            ax.add_patch(patches.Circle(0.55 * way, 1, color=colour, alpha=0.2))
            x, y = 0.55 * way
            ax.text(
                1.4 * x, y + np.copysign(1.1, y + 0.1), name, color=colour, weight="bold", **style
            )
        for names, words in self.regions.items():
            x, y = np.sum([ways[name] for name in names], axis=0) * (
                1.05 if len(names) == 1 else 0.72
            )
            listed = [*words[: _LISTED - 1], f"{len(words) - _LISTED + 1} more"]
            ax.text(x, y, "\n".join(listed if words[_LISTED:] else words), fontsize=9, **style)
        ax.autoscale_view()
        ax.margins(0.08)
        ax.set_aspect("equal")
        ax.set_axis_off()
        return ax


def venn(space: Space, sets: Mapping[str, WordSet]) -> Venn:
    """Which words are in which of some named sets."""
    found = {name: members(space, vector) for name, vector in sets.items()}
    regions: dict[tuple[str, ...], list[str]] = {}
    for word in sorted(set().union(*found.values())):
        regions.setdefault(tuple(name for name in found if word in found[name]), []).append(word)
    return Venn(tuple(found), regions)


def define(space: Space, word: str, *sets: WordSet) -> Space:
    """A space with a new word, placed by the sets that it belongs to.

    It goes to the mean of the words that they all share. If there is none, it goes to the mean of
    the sets' own means.
    """
    found = [members(space, vector) for vector in sets]
    if not found or not all(found):
        raise ValueError(f"to define {word!r}, give one or more sets, and none that is empty")
    shared = {name: min(each.get(name, 0) for each in found) for name in found[0]}
    parts = [shared] if any(shared.values()) else found
    means = [space.blend(weights) / sum(weights.values()) for weights in parts]
    return space.with_words({word: np.mean(means, axis=0)})


def encode_roles(space: Space, roles: Mapping[str, float], words: Mapping[str, str]) -> np.ndarray:
    """One vector for a structure: the word in each role has that role's weight."""
    _sums(roles)
    if unknown := [role for role in words if role not in roles]:
        raise ValueError(f"unknown role {unknown[0]!r}; expected one of: {', '.join(roles)}")
    return np.array([roles[role] for role in words]) @ space[list(words.values())]


def decode_roles(space: Space, roles: Mapping[str, float], vector: WordSet) -> dict[str, str]:
    """The word in each role. A word in several has the sum of their weights."""
    sums = _sums(roles)
    readings: list[dict[str, str]] = [{}]
    for word, weight in members(space, vector).items():
        fitting = [
            names for names, total in sums.items() if abs(total - weight) < 10 * _SAME * total
        ]
        readings = [
            reading | dict.fromkeys(names, word)
            for reading in readings
            for names in fitting
            if not reading.keys() & names
        ]
        if not readings:
            raise ValueError(f"{word!r} has the weight {weight:.4g}, which fits no free role")
    if len(readings) > 1:
        raise ValueError(
            f"this vector is both {readings[0]} and {readings[1]}; give the roles weights with "
            "distinct sums, such as 1, 2 and 4"
        )
    return {role: readings[0][role] for role in roles if role in readings[0]}


def _sums(roles: Mapping[str, float]) -> dict[tuple[str, ...], float]:
    weights = list(roles.values())
    if not 0 < len(set(weights)) == len(weights) <= 8 or not all(w > 0 for w in weights):
        raise ValueError(f"expected 1 to 8 roles with distinct, positive weights, not {roles}")
    groups = (names for size in range(len(roles)) for names in combinations(roles, size + 1))
    return {names: sum(roles[name] for name in names) for names in groups}

"""The models of the `recovery` study. Each is fitted to a space, and names the words in sums."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from cogmodels import checks
from concepts import Space

Decoder = Callable[[np.ndarray, int, float], list[Collection[str]]]
"""From sums, their number of terms and their noise, to the words of each."""


@dataclass(frozen=True)
class Neighbours:
    """The prototype's reading. It alone is told the number of terms."""

    def fit(self, space: Space, *, seed: int) -> Decoder:
        return lambda sums, terms, _: list(map(dict, space.nearest(sums, terms)))


@dataclass(frozen=True)
class Decomposing:
    method: Any = "auto"
    effort: float = 1.0

    def __post_init__(self) -> None:
        checks.choice("method", self.method, ["auto", "lasso", "omp"])
        checks.number("effort", self.effort, zero=True, most=1000)

    def fit(self, space: Space, *, seed: int) -> Decoder:
        def decode(sums: np.ndarray, terms: int, noise: float) -> list[Collection[str]]:
            # With a time limit the result would depend on the machine.
            found = space.decompose(
                sums, noise=noise, method=self.method, effort=self.effort, time_limit=None
            )
            return [parts.weights for parts in found]

        return decode

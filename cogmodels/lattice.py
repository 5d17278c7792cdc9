"""The grid of cells of a self-organising map."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse

from cogmodels import checks, plotting

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_SIDE = 1024
_REACH = 6  # radii; further weights would make denormals in float32, which are slow


@dataclass(frozen=True)
class Lattice:
    """Cells are numbered from 0, row by row. With six neighbours, odd rows are shifted right."""

    width: int
    height: int
    neighbours: int = 6
    torus: bool = False
    missing: int = 0
    """Cells that the last row lacks."""

    def __post_init__(self) -> None:
        checks.whole("width", self.width, most=MAX_SIDE)
        checks.whole("height", self.height, most=MAX_SIDE)
        checks.choice("neighbours", self.neighbours, [4, 6, 8])
        checks.choice("torus", self.torus, [True, False])
        if self.torus and self.neighbours == 6 and self.height % 2:
            raise ValueError(f"a hexagonal torus needs an even height, not {self.height}")

    @classmethod
    def of(cls, cells: int) -> Self:
        """A hexagonal plane with rows half as long again as the columns."""
        width = math.ceil(cells / max(1, round(math.sqrt(cells / 1.5))))
        return cls(width, math.ceil(cells / width), missing=-cells % width)

    def __len__(self) -> int:
        return self.width * self.height - self.missing

    @property
    def _steps(self) -> tuple[float, float]:
        """How far an odd row is shifted, and how far apart rows are."""
        return (0.5, math.sqrt(3) / 2) if self.neighbours == 6 else (0.0, 1.0)

    @cached_property
    def centres(self) -> np.ndarray:
        row, column = np.divmod(np.arange(len(self)), self.width)
        return np.column_stack([column + row % 2 * self._steps[0], row * self._steps[1]])

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        from scipy.spatial import KDTree

        box = (self.width, self.height * self._steps[1]) if self.torus else None
        pairs = KDTree(self.centres, boxsize=box).query_pairs(
            1.5 if self.neighbours == 8 else 1.1, output_type="ndarray"
        )
        half = sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(self),) * 2)
        return half + half.T

    def smoother(self, radius: float, kind: type = float) -> Callable[[np.ndarray], np.ndarray]:
        """What sums each row's values for the cells over a Gaussian neighbourhood of each cell.

        A Gaussian factors into the two axes, so this is a few small products and no table of pairs.
        """
        reach = _REACH if kind is np.float32 else np.inf

        def gaussian(size: int, step: float, shift: float = 0) -> np.ndarray:
            apart = abs(np.arange(size)[:, None] - np.arange(size) - shift)
            apart = step * (np.minimum(apart, size - apart) if self.torus else apart) / radius
            return (np.exp(-(apart**2) / 2) * (apart < reach)).astype(kind)

        shift, pitch = self._steps
        down = gaussian(self.height, pitch)
        # Even and odd rows each take from even and from odd rows.
        factors = [
            (
                to,
                source,
                down[to::2, source::2].copy(),
                gaussian(self.width, 1, shift * (to - source)),
            )
            for to in (0, 1)
            for source in (0, 1)
        ]

        def smoothed(values: np.ndarray) -> np.ndarray:
            padded = np.pad(values, [(0, 0), (0, self.missing)]) if self.missing else values
            grid = padded.reshape(-1, self.height, self.width)
            total = np.zeros_like(grid)
            for to, source, vertical, across in factors:
                total[:, to::2] += vertical @ grid[:, source::2] @ across
            return total.reshape(len(values), -1)[:, : len(self)]

        return smoothed

    def draw(self, ax: "Axes | None", **style: Any) -> "Axes":
        """A hexagon or a square for each cell. `style` is for matplotlib's `PolyCollection`."""
        from matplotlib import collections

        sides = 6 if self.neighbours == 6 else 4
        angles = np.pi * (1 + 2 * np.arange(sides)) / sides
        corners = np.column_stack([np.cos(angles), np.sin(angles)]) / (2 * np.cos(np.pi / sides))
        ax = plotting.axes(ax)
        ax.add_collection(
            collections.PolyCollection(list(self.centres[:, None] + corners), **style)
        )
        ax.autoscale_view()
        ax.set_aspect("equal")
        ax.set_axis_off()
        return ax

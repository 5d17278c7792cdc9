"""Many small minimisations at once, within bounds: damped Fisher scoring on an active set."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from cogmodels.progress import progress

AS_GOOD = 1e-5
_MOST_STEPS = 500
_SETTLED, _NEARLY_SETTLED = 1e-7, 1e-4  # what a full step is expected to gain, in log likelihood
_EDGE, _JOINED = 1e-10, 0.05

Terms = tuple[np.ndarray, np.ndarray, np.ndarray]
"""For each point: the value, its gradient, and a curvature that is never negative."""


class Region(NamedTuple):
    """Where `lower <= x <= upper` and `sums @ x = totals`. No variable is in two sums.

    The bounds and the sums may have a leading axis with an entry for each point.
    """

    lower: np.ndarray
    upper: np.ndarray
    sums: np.ndarray
    totals: np.ndarray

    def tightened(self) -> Self:
        """With the bounds that the sums imply."""
        lower, upper = self.lower.copy(), self.upper.copy()
        for share, total in zip(self.sums, self.totals, strict=True):
            own = share > 0
            lower[own] = np.maximum(
                self.lower[own], self.upper[own] + (total - share @ self.upper) / share[own]
            )
            upper[own] = np.minimum(
                self.upper[own], self.lower[own] + (total - share @ self.lower) / share[own]
            )
        return self._replace(lower=lower, upper=np.maximum(lower, upper))

    def select_rows(self, rows: np.ndarray) -> Self:
        """Return the region of the points with the indices `rows`."""
        return self._replace(
            lower=self.lower[rows] if self.lower.ndim == 2 else self.lower,
            upper=self.upper[rows] if self.upper.ndim == 2 else self.upper,
            sums=self.sums[rows] if self.sums.ndim == 3 else self.sums,
        )

    def projected(self, points: np.ndarray) -> np.ndarray:
        """The nearest that are inside."""
        lower, upper = (np.broadcast_to(x, points.shape) for x in (self.lower, self.upper))
        inside, rows = points.clip(lower, upper), np.arange(len(points))
        for index, total in enumerate(self.totals):
            share = np.atleast_2d(self.sums[..., index, :])
            own = share.any(axis=0)
            x, low, high, weight = points[:, own], lower[:, own], upper[:, own], share[:, own]
            # Moving along the weights and clipping, the sum is linear between these knots.
            knots = np.sort(np.hstack([(low - x) / weight, (high - x) / weight]), axis=1)
            moved = x[:, None] + knots[..., None] * weight[:, None]
            sums = (moved.clip(low[:, None], high[:, None]) @ weight[..., None])[..., 0]
            after = (sums < total).sum(axis=1).clip(1, knots.shape[1] - 1)
            (a, b), (sum_a, sum_b) = (y[rows, [after - 1, after]] for y in (knots, sums))
            move = a + (b - a) * ((total - sum_a) / np.maximum(sum_b - sum_a, 1e-300)).clip(0, 1)
            inside[:, own] = (x + move[:, None] * weight).clip(low, high)
        return inside


class Minima(NamedTuple):
    points: np.ndarray
    values: np.ndarray
    converged: np.ndarray

    def best_of(self, rivals: int) -> "Minima":
        """One from each run of so many. Of those that are as good, one that converged."""
        ranked = (self.values + AS_GOOD * ~self.converged).reshape(-1, rivals)
        return Minima(*(x[np.arange(len(ranked)) * rivals + ranked.argmin(axis=1)] for x in self))


def minimise(
    terms_at: Callable[[np.ndarray, np.ndarray], Terms],
    starts: np.ndarray,
    region: Region,
    bend: Callable[[np.ndarray], np.ndarray],
    rivals: int = 1,
) -> Minima:
    """`terms_at(points, numbers)` is told which of the starts each point came from. `bend`
    turns a straight step into one that follows the valleys.

    Each run of so many `rivals` are starts for one problem. One that joins the best of them stops,
    unconverged, since the rest of their way is the same.
    """
    points, todo = region.projected(starts), np.arange(len(starts))
    values, slopes, curvatures = terms_at(points, todo)
    damping, converged = np.full(len(starts), 0.1), np.zeros(len(starts), bool)
    with progress("fitting", len(starts), "start") as bar:
        for step in range(_MOST_STEPS):
            if rivals > 1:
                leaders = (
                    values.reshape(-1, rivals).argmin(axis=1)[todo // rivals]
                    + todo // rivals * rivals
                )
                joined = (abs(points[todo] - points[leaders]).max(axis=1, initial=0) < _JOINED) & (
                    todo != leaders
                )
                bar.update(int(joined.sum()))
                if not len(todo := todo[~joined]):
                    break
            part = region.select_rows(todo)
            here, slope, curvature = points[todo], slopes[todo], curvatures[todo]
            free = _free(here, slope, part)
            move = _step(slope, curvature, free, part.sums, damping[todo, None])
            gain = -(slope * move).sum(axis=1) / 2
            stuck = (damping[todo] > 1e9) | (step == _MOST_STEPS - 1)
            if (slow := stuck | (gain < _SETTLED)).any():  # which may be due only to the damping
                full = _step(
                    slope[slow], curvature[slow], free[slow], part.select_rows(slow).sums, 1e-9
                )
                gain[slow] = -(slope[slow] * full).sum(axis=1) / 2
            converged[todo] = gain < np.where(stuck, _NEARLY_SETTLED, _SETTLED)
            going = ~(converged[todo] | stuck)
            bar.update(int((~going).sum()))
            if not going.any():
                break
            move /= (
                abs(move).max(axis=1, keepdims=True).clip(min=1)
            )  # a leap could land on a plateau
            bent = part.projected(here + bend(move))
            move = (here + move).clip(part.lower, part.upper) - here
            expected = -(move * (slope + (curvature @ move[..., None])[..., 0] / 2)).sum(axis=1)[
                going
            ]
            tried, todo = bent[going], todo[going]
            found = terms_at(tried, todo)
            gained = values[todo] - found[0]
            damping[todo] *= np.select(
                [gained > 0.6 * abs(expected), gained > 0.25 * abs(expected), gained > 0],
                [0.2, 1, 3],
                8,
            )
            damping[todo] = damping[todo].clip(min=1e-9)
            for held, new in zip(
                (points, values, slopes, curvatures), (tried, *found), strict=True
            ):
                held[todo[gained > 0]] = new[gained > 0]
    return Minima(points, values, converged)


def _free(points: np.ndarray, slopes: np.ndarray, region: Region) -> np.ndarray:
    """All but those on a bound that a small step downhill would leave there."""
    scale = abs(slopes).max(axis=1, keepdims=True, initial=1e-300)
    nudged = region.projected(points - 1e-4 * slopes / scale)
    at_lower = np.maximum(points, nudged) <= region.lower + _EDGE
    return ~(at_lower | (np.minimum(points, nudged) >= region.upper - _EDGE))


def _step(
    slopes: np.ndarray,
    curvatures: np.ndarray,
    free: np.ndarray,
    sums: np.ndarray,
    damping: np.ndarray | float,
) -> np.ndarray:
    """Newton's step in the free variables, with a multiplier that keeps each sum."""
    count, size = slopes.shape
    inner, outer = np.arange(size), np.arange(size, size + sums.shape[-2])
    system = np.zeros((count, size + len(outer), size + len(outer)))
    system[:, :size, :size] = curvatures * free[:, None] * free[..., None]
    system[:, inner, inner] += np.where(free, damping * (system[:, inner, inner] + 1), 1)
    system[:, size:, :size] = sums = sums * free[:, None]
    system[:, :size, size:] = sums.transpose(0, 2, 1)
    system[:, outer, outer] = ~sums.any(axis=2)
    wanted = np.pad(-slopes * free, [(0, 0), (0, len(outer))])
    return np.linalg.solve(system, wanted[..., None])[:, :size, 0]

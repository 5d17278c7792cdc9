"""The ends of profile-likelihood intervals, for all participants and parameters at once."""

from typing import TYPE_CHECKING

import numpy as np

from cogmodels import checks
from cogmodels.progress import progress, quiet
from evaluations.fitting.optimiser import Minima

if TYPE_CHECKING:
    from evaluations.fitting.fit import Fitter

_MOST_STEPS, _MOST_ROUNDS = 60, 8
_NEAR_ENOUGH, _CLEARLY_INSIDE = 2e-4, 2e-3  # in standard errors
_NARROW_ENOUGH = 1e-7
_BETTER = 0.01  # in log likelihood


class Profile:
    """An end is where the root of the deviance is `level`. Arrays have a row for each end."""

    def __init__(
        self, fitter: "Fitter", best: Minima, people: np.ndarray, counts: np.ndarray, level: float
    ) -> None:
        self._fitter, self._best, self._level = fitter, best, level
        self._data, movable = (people, counts), fitter.parameters.movable
        self._places = np.nonzero(np.broadcast_to(movable, (2, *best.points.shape)))
        side, self._row, column = self._places
        self._own = np.arange(len(movable)) == column[:, None]
        self._bounds = np.array(fitter.parameters.region[:2])[side, column]
        self._is_attention = np.isin(column, fitter.parameters.attention_columns)
        self._beaten = np.zeros(len(best.points), bool)

    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper points, and for each participant whether all were found without
        meeting a better fit than the best.
        """
        inside, todo = self._best.points[self._row], np.arange(len(self._row))
        found, excess = self._bounds.copy(), np.full(len(todo), -self._level)
        settled, random = np.ones(len(todo), bool), checks.generator(self._fitter.seed)
        rivals = 1 + self._fitter.starts
        with progress("profiling", len(todo), "end") as bar, quiet():
            for _ in range(_MOST_ROUNDS):
                if not len(todo):
                    break
                found[todo], inside[todo], settled[todo] = self._walk(
                    todo, inside[todo], excess[todo]
                )
                # A walk follows one ridge of the likelihood. Another may reach further.
                todo = todo[found[todo] != self._bounds[todo]]
                if len(todo):
                    people = self._data[0][self._row[todo]].repeat(rivals)
                    starts = self._fitter.parameters.draw_points(people, random, widened=1)
                    starts[::rivals] = inside[todo]
                    inside[todo], excess[todo], _ = self._pinned(todo, found[todo], starts)
                todo = todo[excess[todo] < -_CLEARLY_INSIDE]
                bar.update(len(found) - len(todo) - bar.n)
        settled[todo] = False
        ends = np.array([self._best.points] * 2)
        ends[self._places] = found
        return ends, ~self._beaten & (np.bincount(self._row, ~settled, len(self._beaten)) == 0)

    def _pinned(self, ends: np.ndarray, values: np.ndarray, starts: np.ndarray) -> Minima:
        """The best of each end's starts with its parameter held, and how far past `level` it is."""
        rivals, region = len(starts) // len(ends), self._fitter.parameters.region
        lower, upper = (
            np.where(self._own[ends], values[:, None], x).repeat(rivals, 0) for x in region[:2]
        )
        pinned, rows = region._replace(lower=lower, upper=upper), self._row[ends]
        there = self._fitter.descend(
            starts, pinned, *self._data, rows.repeat(rivals), rivals
        ).best_of(rivals)
        lost = there.values - self._best.values[rows]
        self._beaten[rows[lost < -_BETTER]] = True
        return there._replace(values=np.sqrt(2 * lost.clip(min=0)) - self._level)

    def _walk(
        self, ends: np.ndarray, inside: np.ndarray, below: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Outward from points that are inside. The root of the deviance is nearly straight, so
        false position (the Illinois kind) takes a few steps where halving would take many.
        """
        # The first of each pair is inside the interval, and the second outside.
        bracket, excess = (
            np.array([inside[self._own[ends]], self._bounds[ends]]),
            np.array([below] * 2),
        )
        found, last_moved = bracket[1].copy(), np.full(len(ends), -1)
        settled, todo = np.zeros(len(ends), bool), np.arange(len(ends))
        for _ in range(_MOST_STEPS):
            points, over, converged = self._pinned(ends[todo], found[todo], inside[todo])
            moved = (over > 0).astype(int)
            inside[todo[over <= _NEAR_ENOUGH]] = points[over <= _NEAR_ENOUGH]
            excess[1 - moved, todo] /= np.where(moved == last_moved[todo], 2, 1)
            bracket[moved, todo], excess[moved, todo], last_moved[todo] = found[todo], over, moved
            low, high = np.sort(bracket[:, todo], axis=0)
            # Features in different units have attention weights that are very near 0 or 1.
            widths = np.maximum(_NARROW_ENOUGH * np.minimum(high, 1 - low), 2 * np.spacing(high))
            widths = np.where(self._is_attention[ends[todo]], widths, _NARROW_ENOUGH)
            going = (abs(over) > _NEAR_ENOUGH) & (high - low > widths)
            settled[todo] = ~going & (converged | (found[todo] == self._bounds[ends[todo]]))
            if not len(todo := todo[going]):
                break
            (near, far), (below, above) = bracket[:, todo], excess[:, todo]
            found[todo] = near + (far - near) * below / (below - above)
        return found, inside, settled

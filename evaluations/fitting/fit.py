"""Maximum-likelihood fits, one for each participant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from cogmodels import checks, plotting
from cogmodels.display import as_html
from concepts.categories.models import MODELS, ChoiceModel
from evaluations.fitting.choices import Choices
from evaluations.fitting.coordinates import (
    Coordinates,
    LinearCoordinates,
    StandardisedCoordinates,
    compute_units,
)
from evaluations.fitting.likelihood import Likelihood
from evaluations.fitting.optimiser import AS_GOOD, Minima, Region, Terms, minimise
from evaluations.fitting.parameters import Bounds, Parameters
from evaluations.fitting.profiles import Profile

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_STARTS = 5_000_000


@dataclass(frozen=True, eq=False)
class Fitter:
    """A model set up for some participants' stimuli, which can fit any counts on them."""

    likelihood: Likelihood
    starts: int
    seed: int

    @classmethod
    def of(
        cls,
        model: ChoiceModel | str,
        data: Choices,
        *,
        fixed: Mapping[str, float] | None = None,
        tied: Sequence[Sequence[str]] = (),
        bounds: Bounds | None = None,
        starts: int = 20,
        seed: int = 0,
    ) -> "Fitter":
        if not isinstance(model, ChoiceModel):
            checks.choice("the model", model, MODELS)
            model = MODELS[model]()
        if not isinstance(data, Choices):
            raise ValueError(f"expected choices from read_choices, not a {type(data).__name__}")
        checks.whole("starts", starts, most=_MAX_STARTS // len(data.participants))
        checks.generator(seed)
        model = model._order_parameters(data.features, data.categories)
        parameters = Parameters(model, data, fixed or {}, tied, bounds or {})
        return cls(Likelihood(model, parameters, data), starts, seed)

    @property
    def parameters(self) -> Parameters:
        return self.likelihood.parameters

    def descend(
        self,
        starts: np.ndarray,
        region: Region,
        people: np.ndarray,
        counts: np.ndarray,
        rows: np.ndarray,
        rivals: int = 1,
        side: int | None = None,
    ) -> Minima:
        """Minimise from each start, for `counts[rows]` on the stimuli of `people[rows]`.

        Each run of `rivals` starts belongs to one problem. `side` holds sensitivity at its default
        lower (0) or upper (1) bound.
        """
        parameters, people = self.parameters, people[rows]
        lower, upper = (np.array(np.broadcast_to(x, starts.shape)) for x in region[:2])
        region = region._replace(lower=lower, upper=upper)
        result = Minima(starts.copy(), np.full(len(starts), np.inf), np.zeros(len(starts), bool))

        def minimise_subset(coordinates: Coordinates, indices: np.ndarray) -> None:
            def compute_terms(points: np.ndarray, subset: np.ndarray) -> Terms:
                decoded, jacobians = coordinates.linearise(points, subset)
                selected = indices[subset]
                return self.likelihood.terms(
                    decoded, people[selected], counts, rows[selected], jacobians
                )

            encoded = coordinates.encode(starts[indices])
            minima = minimise(compute_terms, encoded, coordinates.region, parameters.bent, rivals)
            result.points[indices] = coordinates.decode(minima.points)
            result.values[indices] = minima.values
            result.converged[indices] = minima.converged

        is_pending = np.ones(len(starts), bool)
        if parameters.is_standardised and len(indices := np.flatnonzero(lower[:, 0] < upper[:, 0])):
            standardised = StandardisedCoordinates(
                parameters, region.select_rows(indices), people[indices]
            )
            if side is not None:
                bound = standardised.region[side][:, 0]
                standardised.region.lower[:, 0] = standardised.region.upper[:, 0] = bound
                lower[:, 0] = upper[:, 0] = parameters.region[side][0]
            minimise_subset(standardised, indices)
            # Those coordinates only enclose a user's bounds. A problem whose best point violates
            # one is solved again below, from that point and from its other starts.
            limits = parameters.region if side is not None else region
            clipped = result.points.clip(limits.lower, limits.upper)
            tolerances = 1e-9 * compute_units(parameters, clipped, people)
            is_feasible = (abs(result.points - clipped) <= tolerances + 1e-15 * abs(clipped)).all(
                axis=1
            )
            first_indices = indices[::rivals]
            best_indices = first_indices + result.values[indices].reshape(-1, rivals).argmin(axis=1)
            is_pending[indices] = ~is_feasible[best_indices].repeat(rivals)
            result.values[~is_feasible] = np.inf
            result.points[:] = clipped
            starts = starts.copy()
            starts[first_indices] = clipped[best_indices]
        if len(indices := np.flatnonzero(is_pending)):
            first_indices = indices[::rivals]
            first_starts = starts[first_indices].clip(lower[first_indices], upper[first_indices])
            units = compute_units(parameters, first_starts, people[first_indices])
            linear = LinearCoordinates(
                parameters, region.select_rows(indices), units.repeat(rivals, axis=0)
            )
            minimise_subset(linear, indices)
        return result

    def best(self, people: np.ndarray, counts: np.ndarray) -> Minima:
        """The best of the starts, which come from the same random numbers for everyone."""
        parameters, every = self.parameters, np.arange(len(people))
        region, rows = parameters.region, every.repeat(self.starts)
        starts = parameters.draw_points(
            people[rows], checks.generator(self.seed), widened=1, period=self.starts
        )
        best = self.descend(starts, region, people, counts, rows, self.starts).best_of(self.starts)
        # With no errors to explain, the likelihood only levels off. Such an estimate is no
        # better than its bound, and is put there so that it is flagged.
        for column in np.flatnonzero(parameters.map @ parameters.logged).tolist():
            for side in (0, 1):
                moved = parameters.move_to_bound(best.points, people, column, side)
                values = self.likelihood.terms(moved, people, counts, every)[0]
                if not len(near := np.flatnonzero(values < best.values + 1)):
                    continue
                if column == 0 and parameters.standardised_bounds is not None:
                    there = self.descend(moved[near], region, people, counts, near, side=side)
                else:
                    own = np.arange(len(parameters.map)) == column
                    lower, upper = (np.where(own, region[side], end) for end in region[:2])
                    pinned = region._replace(lower=lower, upper=upper)
                    there = self.descend(moved[near], pinned, people, counts, near)
                level = there.values < best.values[near] + AS_GOOD
                for held, new in zip(best, there, strict=True):
                    held[near[level]] = new[level]
        return best


def fit_choices(model: ChoiceModel | str, data: Choices, **options: Any) -> "Fit":
    """Fit a model, or one named `context`, `multiplicative`, `prototype` or `sparse`.

    Parameters that the model leaves as None are free. The options are `fixed={"bias[A]": 0.5}`,
    `tied=[["attention[size]", "attention[hue]"]]`, `bounds={"sensitivity": (1, 20)}`, the number of
    `starts` (20) and their `seed`.
    """
    return Fit(Fitter.of(model, data, **options), data)


class Fit:
    """A model's estimates for each participant, and how good they are."""

    def __init__(self, fitter: Fitter, data: Choices, people: np.ndarray | None = None) -> None:
        """`people` says whose stimuli each participant has, among those that the fitter knows."""
        people = np.arange(len(data.participants)) if people is None else people
        self._fitter, self.data, self._people = fitter, data, people
        self.model = fitter.likelihood.model
        self._best = fitter.best(people, data.counts)

    @property
    def _index(self) -> pd.Index:
        return pd.Index(self.data.participants, name="participant")

    @property
    def estimates(self) -> pd.DataFrame:
        """A row a participant, and a column for each parameter, fixed ones too."""
        parameters = self._fitter.parameters
        return pd.DataFrame(parameters.natural(self._best.points), self._index, parameters.names)

    @property
    def _at_bound(self) -> np.ndarray:
        return self._fitter.parameters.find_at_bound(self._best.points, self._people)

    @property
    def table(self) -> pd.DataFrame:
        """How well each participant is fitted. The likelihood is that of the sequence of trials."""
        trials, free = self.data.counts.sum(axis=(1, 2)), self._fitter.parameters.count
        names, values = np.array(self._fitter.parameters.names), self._best.values
        columns = {"trials": trials, "free": free, "log_likelihood": -values}
        columns |= {"aic": 2 * values + 2 * free, "bic": 2 * values + free * np.log(trials)}
        columns["converged"] = self._best.converged
        columns["at_bound"] = [", ".join(names[row]) for row in self._at_bound]
        return pd.DataFrame(columns, self._index)

    @cached_property
    def _probabilities(self) -> np.ndarray:
        return np.exp(self._fitter.likelihood.log_probabilities(self._best.points, self._people))

    @property
    def predictions(self) -> pd.DataFrame:
        totals = self.data.counts.sum(axis=2, keepdims=True)
        observed = self.data.counts / np.where(totals, totals, np.nan)
        return self.data.table(observed=observed, predicted=self._probabilities)

    def intervals(self, confidence: float = 0.95) -> pd.DataFrame:
        """For each free parameter, the values that a likelihood-ratio test would not reject, with
        the others refitted (a profile interval). An end may be a bound.
        """
        parameters, best = self._fitter.parameters, self._best
        level = special.ndtri((1 + checks.number("confidence", confidence, most=0.9999)) / 2)
        ends, settled = Profile(self._fitter, best, self._people, self.data.counts, level).ends()
        low, high = parameters.natural(ends)
        columns = {
            "estimate": self.estimates.to_numpy(),
            "low": low,
            "high": high,
            "at_bound": self._at_bound,
        }
        free = parameters.free
        index = pd.MultiIndex.from_product(
            [self._index, np.array(parameters.names)[free]], names=["participant", "parameter"]
        )
        table = pd.DataFrame({name: x[:, free].ravel() for name, x in columns.items()}, index)
        return table.assign(converged=(best.converged & settled).repeat(free.sum()))

    def cross_validate(self, folds: int = 5, over: str = "stimuli", *, seed: int = 0) -> pd.Series:
        """Each participant's log likelihood, with each fold predicted by a fit to the others.

        Folds are of `stimuli` (which stay in memory as exemplars) or of `trials`.
        """
        checks.choice("over", over, ["stimuli", "trials"])
        counts, random = self.data.counts, checks.generator(seed)
        seen = counts.any(axis=2)
        if over == "stimuli":
            self.data.check_folds(folds)
            order = (random.random(seen.shape) - seen).argsort(axis=1).argsort(axis=1)
            held = counts * (order % folds == np.arange(folds)[:, None, None])[..., None]
        else:
            shares = [1 / checks.whole("folds", folds, least=2, most=1000)] * folds
            held = np.moveaxis(random.multinomial(_whole(counts), shares), 3, 0)
        people, held = np.tile(self._people, folds), held.reshape(-1, *counts.shape[1:])
        found = self._fitter.best(people, np.tile(counts, (folds, 1, 1)) - held)
        scores = (held * self._fitter.likelihood.log_probabilities(found.points, people)).sum(
            axis=(1, 2)
        )
        scores[~found.converged] = np.nan
        return pd.Series(scores.reshape(folds, -1).sum(axis=0), self._index, name="cross_validated")

    def simulate(self, *, seed: int = 0) -> Choices:
        """The same trials, as the fitted model would answer them."""
        return replace(
            self.data,
            counts=responses(self._probabilities, self.data.counts, checks.generator(seed)),
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Observed against predicted proportions, for each participant and stimulus."""
        rows = self.predictions.dropna(subset="observed")
        if two := len(self.data.categories) == 2:
            rows = rows[rows["response"] == self.data.categories[0]]
        ax = plotting.axes(ax, (4.2, 4.2))
        ax.plot([0, 1], [0, 1], color="0.75", linewidth=0.8, zorder=0)
        for place, (name, marker) in enumerate([("trained", "o"), ("transfer", "^")]):
            if len(shown := rows[(rows["category"] == "") == place]):
                ax.scatter(
                    shown["predicted"], shown["observed"], 22, plotting.COLOURS[place], label=name,
                    alpha=max(0.15, min(1, 12 / len(rows) ** 0.5)), linewidths=0, marker=marker,
                )  # fmt: skip
        of = f" P({self.data.categories[0]})" if two else ""
        ax.set_xlabel(f"predicted{of}", parse_math=False)
        ax.set_ylabel(f"observed{of}", parse_math=False)
        ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), aspect="equal")
        ax.set_title(self.model.name, parse_math=False)
        ax.legend(frameon=False, loc="upper left")
        return ax

    def __repr__(self) -> str:
        title, table = self._summary()
        return f"{title}\n{table.to_string(float_format='{:.4g}'.format, max_rows=20)}"

    def _repr_html_(self) -> str:
        return as_html(*self._summary())

    def _summary(self) -> tuple[str, pd.DataFrame]:
        table, parameters = self.table, self._fitter.parameters
        free = self.estimates.loc[:, parameters.free]
        shown = free.join(table[["log_likelihood", "aic", "bic"]])
        flags = np.where(table["converged"], "", "NOT CONVERGED ") + (
            "at a bound: " + table["at_bound"]
        ).where(table["at_bound"] != "", "")
        failed, bounded = (~table["converged"]).sum(), (table["at_bound"] != "").sum()
        return (
            f"{self.model.name}: {parameters.count} free parameters; {failed} of {len(table)} "
            f"fits not converged, {bounded} at a bound"
        ), shown.assign(flags=flags)


def responses(
    probabilities: np.ndarray, like: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    shares = probabilities / probabilities.sum(axis=2, keepdims=True)
    return random.multinomial(np.rint(like.sum(axis=2)).astype(int), shares).astype(float)


def _whole(counts: np.ndarray) -> np.ndarray:
    if abs(counts - np.rint(counts)).max() > 1e-6:
        raise ValueError("these counts come from proportions and are not whole; fold over stimuli")
    return np.rint(counts).astype(int)

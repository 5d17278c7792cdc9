"""Comparing models on the same choices, and checking that a design can tell them apart."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogmodels import checks, plotting
from cogmodels.display import as_html
from concepts.categories.models import ChoiceModel
from evaluations.fitting.choices import Choices
from evaluations.fitting.fit import Fit, Fitter, responses

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Models = Mapping[str, Any] | Iterable[Any]
_CRITERIA = ("aic", "bic", "cross_validated")


def _by_name(models: Models) -> dict[str, Any]:
    if isinstance(models, Mapping):
        return dict(models)
    listed = [models] if isinstance(models, str) else list(models)
    named = {getattr(getattr(x, "model", x), "name", x): x for x in listed}
    if not named or len(named) < len(listed):
        raise ValueError("give one model or more, and name those of one kind in a dict")
    return named


def compare_models(
    fits: Models, *, folds: int | None = 5, over: str = "stimuli", seed: int = 0
) -> pd.DataFrame:
    """For several fits to the same choices: each criterion summed over the participants, and how
    many of them each model fits best. `folds=None` skips the cross-validation.
    """
    tables, named = {}, _by_name(fits)
    for name, fit in named.items():
        if not isinstance(fit, Fit):
            raise ValueError(f"expected results of fit_choices, not {fit!r}")
        if not np.array_equal(fit.data.counts, next(iter(named.values())).data.counts):
            raise ValueError(f"{name} was fitted to other choices, so it cannot be compared")
        tables[name] = (
            fit.table.join(fit.cross_validate(folds, over, seed=seed)) if folds else fit.table
        )
    every = pd.concat(tables, names=["model"])
    by_model, criteria = every.groupby("model", sort=False), [x for x in _CRITERIA if x in every]
    sums = by_model[["log_likelihood", *criteria]].agg(lambda x: x.sum(skipna=False))
    for criterion in criteria:
        costs = every[criterion].to_numpy().reshape(len(named), -1) * (
            1 if "ic" in criterion else -1
        )
        sums[f"best_by_{criterion}"] = _winners(costs).sum(axis=1)
    return sums.assign(
        free=by_model["free"].first(),
        not_converged=by_model["converged"].agg(lambda x: (~x).sum()).astype(int),
        at_bound=by_model["at_bound"].agg(lambda x: (x != "").sum()).astype(int),
    )


def _winners(costs: np.ndarray) -> np.ndarray:
    """Models by participants. A tie is shared, and an undefined cost has no winner."""
    best = costs <= costs.min(axis=0) + 1e-4
    return best / best.sum(axis=0).clip(min=1)


def _simulated(
    fitter: Fitter, design: Choices, count: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, Choices]:
    people = np.arange(checks.whole("participants", count, most=100_000)) % len(design.participants)
    points = fitter.parameters.draw_points(people, random)
    chances = np.exp(fitter.likelihood.log_probabilities(points, people))
    return points, people, design.taken(people, responses(chances, design.counts[people], random))


@dataclass(frozen=True, repr=False)
class ParameterRecovery:
    table: pd.DataFrame
    """`true` and `estimate` for each simulated participant and free parameter."""
    fit: Fit

    def summary(self) -> pd.DataFrame:
        rows = self.table.assign(error=self.table["estimate"] - self.table["true"])
        groups = rows.groupby("parameter", sort=False)
        correlations = groups[["true", "estimate"]].corr("spearman")["true"]
        return pd.DataFrame({
            "spearman": correlations.xs("estimate", level=1),
            "median_error": groups["error"].median(),
            "median_absolute_error": groups["error"].agg(lambda x: x.abs().median()),
        })  # fmt: skip

    def __repr__(self) -> str:
        return self.summary().to_string(float_format="{:.3f}".format)

    def _repr_html_(self) -> str:
        return as_html(self.summary())

    def plot(self, parameter: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Estimates against true values, by default of the first parameter."""
        names = list(self.table["parameter"].unique())
        checks.choice("parameter", parameter := parameter or names[0], names)
        rows, ax = self.table[self.table["parameter"] == parameter], plotting.axes(ax, (4.2, 4.2))
        ends = [rows["true"].min(), rows["true"].max()]
        ax.plot(ends, ends, color="0.75", linewidth=0.8, zorder=0)
        ax.scatter(rows["true"], rows["estimate"], 16, plotting.COLOURS[0], alpha=0.7, linewidths=0)
        if rows["estimate"].max() > 3 * ends[1] and rows["estimate"].min() > 0:
            ax.set(xscale="log", yscale="log")
        ax.set(xlabel="true", ylabel="estimate")
        ax.set_title(parameter, parse_math=False)
        return ax


def recover_parameters(
    model: ChoiceModel | str,
    design: Choices,
    participants: int = 100,
    *,
    seed: int = 0,
    **options: Any,
) -> ParameterRecovery:
    """Simulate participants on the design's stimuli and numbers of trials, and fit them.

    True values are drawn from a plausible range, or from `bounds`. Options are `fit_choices`'s.
    """
    fitter = Fitter.of(model, design, seed=seed, **options)
    parameters = fitter.parameters
    checks.whole("the number of free parameters", parameters.count)
    points, people, data = _simulated(
        fitter, design, participants, np.random.default_rng([seed, 1])
    )
    fit, free = Fit(fitter, data, people), parameters.free
    table = fit.estimates.loc[:, free].rename_axis(columns="parameter").stack().rename("estimate")
    return ParameterRecovery(
        table.reset_index().assign(true=parameters.natural(points)[:, free].ravel()), fit
    )


@dataclass(frozen=True, repr=False)
class ModelRecovery:
    table: pd.DataFrame
    """For each model that simulated (a row), the share of participants that each fitted best."""
    not_converged: int

    def __repr__(self) -> str:
        text = self.table.to_string(float_format="{:.2f}".format)
        return "\n".join([text, *self._warnings])

    def _repr_html_(self) -> str:
        return as_html(self.table, *self._warnings)

    @property
    def _warnings(self) -> list[str]:
        return [f"{self.not_converged} fits did not converge"] * bool(self.not_converged)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        ax, names = plotting.axes(ax, (5.2, 4.4)), list(map(str, self.table))
        ax.imshow(self.table, cmap="Blues", vmin=0, vmax=1)
        for (row, column), share in np.ndenumerate(self.table):
            colour = "white" if share > 0.6 else "black"
            ax.text(column, row, f"{share:.2f}", ha="center", va="center", color=colour)
        ax.set_xticks(range(len(names)), names, parse_math=False)
        ax.set_yticks(range(len(names)), names, parse_math=False)
        ax.set(xlabel="fitted best", ylabel="simulated")
        return ax


def recover_models(
    models: Models,
    design: Choices,
    participants: int = 100,
    *,
    criterion: str = "bic",
    starts: int = 20,
    seed: int = 0,
) -> ModelRecovery:
    """Simulate participants from each model, and see which model `aic` or `bic` then chooses."""
    checks.choice("criterion", criterion, ["aic", "bic"])
    fitters = {
        name: Fitter.of(x, design, starts=starts, seed=seed) for name, x in _by_name(models).items()
    }
    rows, failures, random = [], 0, np.random.default_rng([seed, 1])
    for source in fitters.values():
        _, people, data = _simulated(source, design, participants, random)
        tables = [Fit(fitter, data, people).table for fitter in fitters.values()]
        rows.append(_winners(np.array([table[criterion] for table in tables])).mean(axis=1))
        failures += sum(int((~table["converged"]).sum()) for table in tables)
    names = pd.Index(list(fitters))
    return ModelRecovery(
        pd.DataFrame(rows, names.rename("simulated"), names.rename("fitted best")), failures
    )

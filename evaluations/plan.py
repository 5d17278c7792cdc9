"""From a request to the list of conditions to run, checked before any of them starts."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from itertools import product
from math import prod
from typing import Any

from cogmodels import checks
from evaluations.claims import Claim
from evaluations.protocol import Model, batching
from evaluations.studies import MAIN_JOB, STUDIES, study_named
from evaluations.study import Study
from evaluations.sweeps.labels import describe
from evaluations.sweeps.origins import is_user_definition
from evaluations.sweeps.rows import normalise_row
from evaluations.sweeps.settings import check_size, seed_numbers, settings_of, values_of
from evaluations.sweeps.state.hashing import ContentHasher, Digest
from evaluations.sweeps.state.snapshot import BulkStore, Snapshot

Studies = str | type[Study] | Sequence[str | type[Study]] | None
Models = str | Sequence[str] | Mapping[str, Model] | None
Grid = dict[str, list[Any]]


@dataclass(frozen=True)
class Condition:
    """One model at one combination of settings. With no model, the study's references."""

    study: Study
    name: str
    model: Model | None
    shown: Mapping[str, Any]
    """The settings that get a column in the results."""
    seeds: tuple[int, ...]
    dataset_key: str = ""
    """A digest of the study, which its conditions share."""

    @property
    def names(self) -> tuple[str, str]:
        return self.study.name, self.name

    @property
    def label(self) -> str:
        settings = settings_of(self.study) | settings_of(self.model)
        texts = (f"{name}={describe(value)}" for name, value in settings.items())
        return ", ".join([self.study.name, self.name, *texts])

    @property
    def determinants(self) -> tuple[Any, Any]:
        return type(self.study), (self.study, self.name, self.model)

    @property
    def is_batchable(self) -> bool:
        return hasattr(self.model, "fit_many")

    def prepare_dataset(self) -> Callable[[], Any]:
        dataset = self.study.prepare()
        if not is_user_definition(type(self.study)):
            return lambda: dataset
        snapshot = Snapshot(dataset, BulkStore())  # the user's `fit` or `score` may modify it
        return lambda: snapshot.copy()[0]

    def describe(self, dataset: Any) -> tuple[Mapping[str, str], Sequence[Claim]]:
        """Return the study's facts about `dataset`, and the claims that apply to it."""
        return self.study.facts(dataset), self.study.claims_about(dataset)

    def compute_results(
        self, dataset: Any, seeds: Sequence[int], batched: bool
    ) -> list[dict[str, Any]]:
        study = self.study
        if self.model is None:
            fitted = [study.references(dataset, seed) for seed in seeds]
        else:
            with batching(batched):
                fitted = [{self.name: trained} for trained in study.fit(dataset, self.model, seeds)]
        results = []
        for seed, models in zip(seeds, fitted, strict=True):
            rows = [
                {"model": name, **normalise_row(row, reserved_columns=("study", "seed"))}
                for name, trained in models.items()
                for row in study.score(dataset, trained, seed)
            ]
            used_settings = getattr(models.get(self.name), "settings", {})
            settings = {
                name: describe(used_settings.get(name, value))
                for name, value in settings_of(self.model).items()
            }
            results.append({"rows": rows, "settings": settings})
        return results


def plan_all(
    studies: Studies,
    models: Models,
    seeds: int | Iterable[int] | None,
    full: bool,
    grids: Sequence[Grid],
) -> list[Condition]:
    """Every grid's conditions, with the same columns. A setting that a model lacks repeats none."""
    hasher = ContentHasher()
    conditions: dict[Digest, Condition] = {}
    columns = list(dict.fromkeys(key for grid in grids for key in grid))
    for grid in grids:
        for condition in plan(studies, models, seeds, full, grid, columns):
            study_digest = hasher.hash(condition.study)
            dataset_key = str([study_digest.text, sorted(study_digest.references, key=str)])
            keyed_condition = replace(condition, dataset_key=dataset_key)
            conditions.setdefault(hasher.hash(condition.determinants), keyed_condition)
        check_size(len(conditions))
    return list(conditions.values())


def plan(
    studies: Studies,
    models: Models,
    seeds: int | Iterable[int] | None,
    full: bool,
    settings: Mapping[str, Any],
    also_shown: Sequence[str] = (),
) -> list[Condition]:
    asked = {key: values_of(key, value) for key, value in settings.items()}
    chosen = {kind: _chosen_models(kind, models) for kind in _chosen_studies(studies)}
    known = {name for kind, named in chosen.items() for name in _setting_names(kind, named)}
    for key in asked:
        if key not in known:
            qualified = "." in key
            raise ValueError(
                checks.unknown(
                    "setting", key, (name for name in known if ("." in name) == qualified)
                )
            )
    conditions = []
    for kind, named in chosen.items():
        design = kind.full if full else kind.quick
        numbers = seed_numbers(design.seeds if seeds is None else seeds)
        check_size(len(numbers) * prod(map(len, asked.values())))
        # A model that the user built keeps the settings that it was built with.
        designed = {} if isinstance(models, Mapping) else design.settings
        varied = [name for name in settings_of(kind()) if any(name in x for x in design.cases)]
        columns = [
            key.rpartition(".")[2]
            for key in [*varied, *design.settings, *design.shown, *sorted({*asked, *also_shown})]
        ]
        own = _grid(settings_of(kind()), [design.settings, asked])
        crossed = (study for case in design.cases for study in _variants(kind(**case), own))
        if not (meaningful := [study for study in dict.fromkeys(crossed) if study.applies()]):
            raise ValueError(f"{kind.name} has no case to run with {asked}")
        for study in meaningful:
            for name, model in named.items():
                model = model if isinstance(models, Mapping) else study.suited(name, model)
                for variant in _variants(model, _grid(settings_of(model), [designed, asked], name)):
                    shown = _shown(columns, settings_of(study) | settings_of(variant))
                    conditions.append(Condition(study, name, variant, shown, numbers))
            if kind.reference_names:
                conditions.append(
                    Condition(
                        study, "references", None, _shown(columns, settings_of(study)), numbers
                    )
                )
    return conditions


def _changed(owner: Any, values: Mapping[str, Any]) -> Any:
    changes = {}
    for field in fields(owner) if is_dataclass(owner) else ():
        if is_dataclass(inner := getattr(owner, field.name)):
            changes[field.name] = _changed(inner, values)
        elif field.name in values:
            changes[field.name] = values[field.name]
    return replace(owner, **changes) if changes else owner


def _variants(owner: Any, grid: Grid) -> Iterator[Any]:
    for values in product(*grid.values()):
        yield _changed(owner, dict(zip(grid, values, strict=True)))


def _grid(
    names: Iterable[str], layers: Sequence[Mapping[str, Sequence[Any]]], model: str = ""
) -> Grid:
    """A later layer overrides an earlier one; within a layer, `srn.units` overrides `units`."""
    return {
        name: list(layer[key])
        for name in names
        for layer in layers
        for key in (name, f"{model}.{name}")
        if key in layer
    }


def _shown(columns: Sequence[str], values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values[name] for name in columns if name in values}


def _setting_names(kind: type[Study], models: Mapping[str, Model]) -> Iterator[str]:
    yield from settings_of(kind())
    for name, model in models.items():
        for setting in settings_of(model):
            yield from (setting, f"{name}.{setting}")


def _chosen_studies(studies: Studies) -> list[type[Study]]:
    chosen = []
    for study in values_of("study", MAIN_JOB if studies is None else studies):
        if isinstance(study, type) and issubclass(study, Study):
            chosen.append(study)
        elif study in STUDIES:
            chosen.append(study_named(study))
        else:
            raise ValueError(checks.unknown("study", study, STUDIES))
    return chosen


def _chosen_models(kind: type[Study], models: Models) -> Mapping[str, Model]:
    if models is None:
        return kind.models
    if isinstance(models, Mapping):
        for name in values_of("models", list(models)):
            if isinstance(models[name], type) or not callable(getattr(models[name], "fit", None)):
                raise ValueError(
                    f"the model {name!r} must be an object with a fit method, not {models[name]!r}"
                )
            if name in kind.reference_names:
                raise ValueError(
                    f"{kind.name} has a reference called {name!r}; give the model another name"
                )
        return models
    known = {**kind.models, **kind.optional_models}
    for name in (names := values_of("models", models)):
        if not isinstance(name, str):
            raise ValueError(f"give models of your own with names, as models={{'mine': {name!r}}}")
        if name not in known:
            raise ValueError(checks.unknown("model", name, known))
    return {name: known[name] for name in names}

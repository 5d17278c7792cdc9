"""Sweeping a user's own function."""

import inspect
import runpy
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cogmodels import checks
from evaluations.sweeps.labels import describe
from evaluations.sweeps.rows import convert_to_rows, normalise_row
from evaluations.sweeps.settings import RESERVED, grid, seed_numbers


@dataclass(frozen=True)
class FunctionJob:
    """A function with one combination of its arguments. It implements `Job`."""

    function: Callable[..., Any]
    shown: Mapping[str, Any]
    seeds: tuple[int, ...]
    takes_seed: bool

    dataset_key = ""
    is_batchable = False

    @property
    def names(self) -> tuple[str, str]:
        return describe(self.function), describe(self.function)

    @property
    def label(self) -> str:
        settings = (f"{name}={describe(value)}" for name, value in sorted(self.shown.items()))
        return ", ".join([describe(self.function), *settings])

    @property
    def determinants(self) -> tuple[Any, Any]:
        return self.function, dict(sorted(self.shown.items()))

    def prepare_dataset(self) -> Callable[[], None]:
        return lambda: None

    def compute_results(
        self, dataset: None, seeds: Sequence[int], batched: bool
    ) -> list[dict[str, Any]]:
        (seed,) = seeds
        returned = self.function(**self.shown, **({"seed": seed} if self.takes_seed else {}))
        reserved_columns = {"study", "model", "seed", *self.shown}
        return [
            {"rows": [normalise_row(row, reserved_columns) for row in convert_to_rows(returned)]}
        ]


def plan_function_jobs(
    function: Callable[..., Any],
    seeds: int | Iterable[int] | None,
    grids: Iterable[Mapping[str, Any]],
) -> list[FunctionJob]:
    """Return a job for each combination in `grids`, after checking it against the signature."""
    signature = inspect.signature(function)
    seed_values = seed_numbers(1 if seeds is None else seeds)
    takes_any_keyword = any(
        parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values()
    )
    takes_seed = takes_any_keyword or "seed" in signature.parameters
    if not takes_seed and len(seed_values) > 1:
        raise ValueError(f"{describe(function)} takes no `seed`, so seeds would only repeat it")
    jobs = []
    for values in grids:
        for name in values:
            if name in RESERVED:
                raise ValueError(f"a setting cannot be called {name!r}, which the table uses")
            if not takes_any_keyword and name not in signature.parameters:
                raise ValueError(checks.unknown("setting", name, signature.parameters))
        try:
            signature.bind(**values, **({"seed": 0} if takes_seed else {}))
        except TypeError as error:
            raise ValueError(f"{describe(function)}: {error}") from None
        jobs += [
            FunctionJob(function, settings, seed_values, takes_seed)
            for settings in grid(values, len(seed_values))
        ]
    return jobs


def load_function(text: str) -> Callable[..., Any]:
    """Return the function `script.py:name`. The script is run, but not as `__main__`."""
    file, _, name = text.rpartition(":")
    if not (path := Path(file).absolute()).is_file():
        raise ValueError(f"cannot read {file}: no such file")
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    functions = {key: value for key, value in runpy.run_path(str(path)).items() if callable(value)}
    if name not in functions:
        raise ValueError(f"{file}: {checks.unknown('function', name, functions)}")
    return functions[name]

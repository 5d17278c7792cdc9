"""A sweep written as a TOML file."""

import os
from pathlib import Path
from typing import Any

from cogmodels import checks
from cogmodels.files import read_toml
from evaluations.sweeps.settings import Uniform

_KINDS: dict[str, Any] = {
    "study": str | list, "function": str, "models": str | list, "seeds": int | list, "full": bool,
    "sample": int, "out": str, "jobs": int, "batched": bool, "settings": dict, "cases": list,
    "slurm": dict,
}  # fmt: skip


def read(path: Path) -> dict[str, Any]:
    """The arguments of `run`. Paths are taken from the file's own folder."""
    given = read_toml(path)
    try:
        for key, value in given.items():
            if key not in _KINDS:
                raise ValueError(
                    f"{checks.unknown('key', key, _KINDS)}; settings go under [settings]"
                )
            if not isinstance(value, _KINDS[key]):
                raise ValueError(f"{key} cannot be {value!r}")
        if ("study" in given) == ("function" in given):
            raise ValueError("give either study or function")
        settings = _settings(given.pop("settings", {}), path.parent)
        for key in settings.keys() & {*_KINDS, "executor", "shard", "seed"}:
            raise ValueError(f"{key} is not a setting; put it above [settings]")
        if "cases" in given:
            given["cases"] = [_settings(case, path.parent) for case in given["cases"]]
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None
    for key in given.keys() & {"function", "out"}:
        given["study" if key == "function" else key] = str(path.parent / given.pop(key))
    return given | settings


def _settings(table: Any, folder: Path, prefix: str = "") -> dict[str, Any]:
    """TOML reads `srn.units` as a table within a table."""
    if not isinstance(table, dict):
        raise ValueError(f"expected a table of settings, not {table!r}")
    found: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict) and not {"low", "high"} & value.keys():
            found |= _settings(value, folder, f"{prefix}{key}.")
        else:
            found[prefix + key] = _value(value, folder)
    return found


def _value(value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_value(item, folder) for item in value]
    if isinstance(value, dict):
        if not {"low", "high"} <= value.keys() <= {"low", "high", "log"}:
            raise ValueError(f"a range has low, high and optionally log, not {list(value)}")
        return Uniform(**value)
    if not isinstance(value, str):
        return value
    is_path = ("." in value.strip(".") or "/" in value) and os.path.lexists(folder / value)
    return None if value.lower() == "none" else str(folder / value) if is_path else value

"""A sweep's directory: the list of its cells, and one file for each cell that has finished."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from cogmodels import archives, files

FORMAT_VERSION = 1
OUTPUTS = ("results.csv", "summary.csv", "claims.csv", "run.json", "report.html", "report.json")
_OWN_NAMES = {*OUTPUTS, "sweep.json", "cells", "failures", "dependencies", "earlier", "slurm"}
_LOCK_NAME = ".lock"

type Record = dict[str, Any]
"""`key`, `label` and `provenance`, with `rows` and `dependencies` or with `error` and `trace`."""


class Cell(NamedTuple):
    """One combination of settings, with one seed."""

    key: str
    """A digest of the settings, the seed, and the code and values that they reach."""
    label: str
    """The settings and the seed alone, as text."""
    columns: dict[str, Any]
    """`study`, `model`, `seed` and the settings that the table shows."""


class Manifest(NamedTuple):
    """The content of `sweep.json`."""

    cells: list[Cell]
    request: dict[str, Any] | None
    """The arguments of `run`, if JSON can hold them."""
    outline: list[dict[str, Any]] | None
    """Each study's section of the report, without results. Release 0.1.0 did not store it."""
    origin: str | None
    """The working directory of the run, relative to the sweep's. Release 0.1.0 did not store it."""


def is_store_path(directory: Path, path: str) -> bool:
    """Return whether `path` is one of the sweep's own files in the absolute `directory`."""
    relative_path = os.path.abspath(path).removeprefix(os.path.join(directory, ""))  # noqa: PTH100, PTH118
    name = relative_path.partition(os.sep)[0]
    return (
        name in _OWN_NAMES or name == _LOCK_NAME or (name[:1] == "." and name.endswith(".partial"))
    )


def hash_dependency_set(dependency_set: Mapping[str, Any]) -> str:
    """Return the id of a shared dependency set, which is a digest of its content."""
    return hashlib.sha256(json.dumps(dependency_set, sort_keys=True).encode()).hexdigest()[:32]


def hash_cell_keys(cells: Iterable[Cell]) -> str:
    """Return the id of a sweep, as `run.json` has it."""
    return hashlib.sha256(" ".join(cell.key for cell in cells).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Store:
    """Reads and writes the directory `folder`. A damaged file counts as a missing one."""

    folder: Path

    def has_manifest(self) -> bool:
        """Return whether a sweep has been started here."""
        return (self.folder / "sweep.json").is_file()

    def read_manifest(self) -> Manifest:
        """Return the manifest.

        Raises:
            ValueError: If it is missing, damaged, or from a later release.
        """
        path = self.folder / "sweep.json"
        if not self.has_manifest():
            raise ValueError(f"{self.folder} holds no sweep; it has no {path.name}")
        try:
            data = json.loads(files.read_text(path, most=2**31))
            if data["version"] == FORMAT_VERSION:
                cells = [Cell(*cell) for cell in data["cells"]]
                return Manifest(cells, data["request"], data.get("outline"), data.get("origin"))
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise ValueError(f"{path} is damaged ({error}); delete it and run again") from None
        raise ValueError(f"{path} has format version {data['version']}; upgrade cogmodels")

    def is_for(self, cells: Sequence[Cell]) -> bool:
        """Return whether it holds `cells` or some of them, perhaps from other code or inputs."""
        return self.has_manifest() and _has_labels(cells, self.read_manifest().cells)

    def claim(self, manifest: Manifest, stale_keys: Sequence[str]) -> None:
        """Make this the sweep's directory. The caller must hold the `lock`.

        Args:
            manifest: Describes the sweep.
            stale_keys: The cells whose inputs have changed. Their records move to `earlier`, as do
                tables that the sweep would not produce again.

        Raises:
            ValueError: If the directory has cells that `manifest` lacks.
        """
        previous = self.read_manifest() if self.has_manifest() else None
        if previous and not _has_labels(manifest.cells, previous.cells):
            raise ValueError(
                f"{self.folder} holds another sweep, with cells that this one lacks; "
                "choose another folder"
            )
        keys = {cell.key for cell in manifest.cells}
        if stale_keys or not previous or not keys.issuperset(cell.key for cell in previous.cells):
            self.set_aside(*(f"cells/{key}.json" for key in stale_keys))
        if previous != manifest:
            self.write_json("sweep.json", {"version": FORMAT_VERSION, **manifest._asdict()})

    def set_aside(self, *record_names: str) -> None:
        """Move the tables, the report and the files `record_names` to a new `earlier/N`."""
        names = [name for name in [*OUTPUTS, *record_names] if (self.folder / name).exists()]
        if not names:
            return
        directories = (self.folder / "earlier" / str(number) for number in count(1))
        directory = next(path for path in directories if not path.exists())
        directory.mkdir(parents=True)
        with suppress(FileNotFoundError):
            (self.folder / "sweep.json").copy_into(directory)
        for name in names:
            (directory / name).parent.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):
                (self.folder / name).rename(directory / name)

    def has_record(self, key: str) -> bool:
        """Return whether the cell `key` has a file, as a finished or a failed cell."""
        return any((self.folder / kind / f"{key}.json").exists() for kind in ("cells", "failures"))

    def read_record(self, key: str) -> Record | None:
        """Return the record of a finished cell, or else that of a failed one."""
        for kind, field, field_type in [("cells", "rows", list), ("failures", "error", str)]:
            record = self.read_json(f"{kind}/{key}.json")
            if (
                record
                and (record.get("version"), record.get("key")) == (FORMAT_VERSION, key)
                and isinstance(record.get(field), field_type)
                and _is_dependency_set(record.get("dependencies", {"values": {}, "parent": None}))
            ):
                return record
        return None

    def read_records(self, cells: Iterable[Cell]) -> dict[str, Record]:
        """Return by key the records of those of `cells` that have one."""
        return {cell.key: record for cell in cells if (record := self.read_record(cell.key))}

    def read_dependency_set(self, set_id: str) -> dict[str, Any] | None:
        """Return a shared dependency set, or None if it is missing or damaged."""
        is_valid_id = re.fullmatch("[0-9a-f]+", set_id)
        content = self.read_json(f"dependencies/{set_id}.json") if is_valid_id else None
        return content if content and hash_dependency_set(content) == set_id else None

    def save_output(self, records: Iterable[Record], shared_sets: Mapping[str, Any]) -> None:
        """Write the shared dependency sets, and then the `records` that refer to them."""
        for set_id, dependency_set in shared_sets.items():
            if self.read_dependency_set(set_id) is None:
                self.write_json(f"dependencies/{set_id}.json", dependency_set)
        for record in records:
            name = f"{record['key']}.json"
            self.write_json(f"{'cells' if 'rows' in record else 'failures'}/{name}", record)
            if "rows" in record:
                (self.folder / "failures" / name).unlink(missing_ok=True)

    def save_missing_output(
        self, records: Iterable[Record], shared_sets: Mapping[str, Any]
    ) -> None:
        """Write what a worker could not, because it was killed or has another file system."""
        missing_records = [
            record
            for record in records
            if "rows" not in (stored := self.read_record(record["key"]) or {}) and stored != record
        ]
        self.save_output(missing_records, shared_sets)

    def discard_failures(self, keys: Iterable[str]) -> None:
        """Delete the failures of cells that are about to be computed again."""
        if (self.folder / "failures").is_dir():
            for key in keys:
                (self.folder / "failures" / f"{key}.json").unlink(missing_ok=True)

    def read_json(self, name: str) -> dict[str, Any] | None:
        """Return the object in the file `name`, or None if it is missing or damaged."""
        try:
            with open(os.path.join(self.folder, name), "rb", buffering=0) as file:  # noqa: PTH118, PTH123
                content = json.loads(file.read())
        except OSError, ValueError, RecursionError:
            return None
        return content if isinstance(content, dict) else None

    def write_json(self, name: str, content: Any) -> None:
        """Write `content` to the file `name`, atomically."""
        with files.replacing(self.folder / name) as file:
            file.write(json.dumps(content).encode())

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Create the directory, and exclude other processes that start or report the sweep."""
        files.check_writable(self.folder)
        with archives.explained(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.folder / _LOCK_NAME, is_singleton=True).acquire()
        with lock:
            yield


def _has_labels(cells: Iterable[Cell], required_cells: Iterable[Cell]) -> bool:
    return {cell.label for cell in required_cells} <= {cell.label for cell in cells}


def _is_dependency_set(content: Any) -> bool:
    return (
        isinstance(content, dict)
        and isinstance(content.get("parent", 0), str | None)
        and isinstance(content.get("values"), dict)
        and all(isinstance(value, str) for value in content["values"].values())
    )

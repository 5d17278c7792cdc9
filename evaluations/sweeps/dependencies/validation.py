"""Deciding whether stored cells are current, and whether they agree on their inputs."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from evaluations.sweeps.dependencies.observer import ABSENT, PROCESS_TOKEN, Observer
from evaluations.sweeps.store import Record

type DependencySet = dict[str, Any]
"""`values` maps dependencies to their values. `parent` is the id of a set that it extends."""

type SetReader = Callable[[str], DependencySet | None]

UNTRACEABLE = "its inputs cannot be traced"
_INPUT_KINDS = ("file", "listing", "glob", "variable", "module")
_DESCRIPTIONS = {
    "listing": "the content of the directory {}",
    "glob": "the list of files matching {}",
    "cwd": "the working directory",
    "variable": "the environment variable {}",
    "variables": "the list of environment variables",
    "module": "the module {}",
}
_MISSING_SET: DependencySet = {"values": {"untraceable:none were recorded": ""}, "parent": None}


def describe_dependency(dependency: str) -> str:
    """Return a noun phrase for `dependency`, for a message."""
    kind, _, target = dependency.partition(":")
    return _DESCRIPTIONS.get(kind, "{}").format(target)


def format_change_error(dependency: str) -> str:
    """Return the error of a cell whose input `dependency` changed during the sweep."""
    return (
        f"{describe_dependency(dependency)} has changed since the sweep started; run it again, "
        "and let no cell write a file that a cell reads"
    )


class Validator:
    """Compares records' dependencies with their present values, observing each one once.

    Args:
        observer: Gives the present values.
        read_set: Returns a shared dependency set by its id, or None if it is lost.
    """

    def __init__(self, observer: Observer, read_set: SetReader) -> None:
        self._observe = cache(observer.observe)
        self._read_set = read_set
        self._shared_reasons: dict[str | None, str | None] = {None: None}

    def find_stale_reason(self, record: Record) -> str | None:
        """Return why `record` must be computed again, or None if it is current."""
        own_set = record.get("dependencies", _MISSING_SET)
        chain = list(_walk_chain(own_set["parent"], self._read_set, self._shared_reasons))
        for set_id, shared_set in reversed(chain):
            self._shared_reasons[set_id] = self._check_set(shared_set)
        return self._check_set(own_set)

    def _check_set(self, dependency_set: DependencySet) -> str | None:
        reasons = [self._shared_reasons.get(dependency_set["parent"])]
        for dependency, value in dependency_set["values"].items():
            if dependency.startswith("untraceable:"):
                reasons.append(f"{UNTRACEABLE}: {dependency.partition(':')[2]}")
            elif value.removesuffix(f" {PROCESS_TOKEN}") != self._observe(dependency):
                return f"{describe_dependency(dependency)} has changed"
        # A known change takes precedence: it invalidates other shards' cells too.
        return min(filter(None, reasons), key=lambda text: UNTRACEABLE in text, default=None)


def find_conflicts(records: Mapping[str, Record], read_set: SetReader) -> dict[str, str]:
    """Find the cells that read an earlier version of an input than another cell did.

    Args:
        records: Records by cell key.
        read_set: Returns a shared dependency set by its id, or None if it is lost.

    Returns:
        For each such cell's key, the dependency that changed.
    """
    own_sets = {
        key: record["dependencies"] for key, record in records.items() if "dependencies" in record
    }
    shared_sets: dict[str | None, DependencySet] = {}
    for own_set in own_sets.values():
        shared_sets |= list(_walk_chain(own_set["parent"], read_set, shared_sets))
    values = defaultdict(set)
    for dependency_set in [*own_sets.values(), *shared_sets.values()]:
        for dependency, value in _list_inputs(dependency_set):
            values[dependency].add(value)
    changed = {dependency for dependency, versions in values.items() if len(versions) > 1}
    if not changed:
        return {}
    latest_values: dict[str, str] = {}
    conflicts = {}
    for key in sorted(own_sets, key=lambda key: own_sets[key].get("time", 0), reverse=True):
        chain = _walk_chain(own_sets[key]["parent"], shared_sets.get, {})
        for dependency_set in [own_sets[key], *(shared_set for _, shared_set in chain)]:
            for dependency, value in _list_inputs(dependency_set):
                if dependency in changed and latest_values.setdefault(dependency, value) != value:
                    conflicts[key] = dependency
    return conflicts


def _list_inputs(dependency_set: DependencySet) -> Iterator[tuple[str, str]]:
    for dependency, value in dependency_set["values"].items():
        kind = dependency.partition(":")[0]
        if kind in _INPUT_KINDS and (kind, value) != ("file", ABSENT):  # a cell may create it
            yield dependency, value.partition(" ")[0]


def _walk_chain(
    set_id: str | None, read_set: SetReader, visited: Mapping[str | None, object]
) -> Iterator[tuple[str, DependencySet]]:
    """Yield a shared set and its ancestors with their ids, up to the first in `visited`."""
    while set_id is not None and set_id not in visited:
        dependency_set = read_set(set_id) or _MISSING_SET
        yield set_id, dependency_set
        set_id = dependency_set["parent"]

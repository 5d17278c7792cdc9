"""Running each cell on its own copy of the program's state."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from evaluations.sweeps import origins
from evaluations.sweeps.state import libraries
from evaluations.sweeps.state.bytecode import list_parent_names
from evaluations.sweeps.state.memoisation import IsolatedCache
from evaluations.sweeps.state.program import Program
from evaluations.sweeps.state.slots import UNBOUND, Slot, get_variables, is_dunder
from evaluations.sweeps.state.snapshot import BulkStore, Snapshot, reseed_generator

_COMPILING_LIBRARIES = {"jax", "jaxlib", "equinox"}
_OWN_CACHING_PACKAGES = ("evaluations.studies", "concepts.rhyming")


class Isolation:
    """Binds the program's slots to copies while a cell runs, and restores the originals after.

    Args:
        program: The state, which must have the script's values when this is created.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._originals = [slot.get_value() for slot in program.slots]
        self._values = [slot.resolve_value() for slot in program.slots]
        self._names = [set(get_variables(owner)) for owner in program.open_owners]
        self._caches = {
            id(wrapper): IsolatedCache(wrapper)
            for wrapper in program.caches
            if hasattr(wrapper, "cache_parameters")
        }
        self._replacements = {key: cache.replacement for key, cache in self._caches.items()}
        self._bulk_store = BulkStore()
        self._has_caches = bool(program.caches or program.library_names & _COMPILING_LIBRARIES)
        self._has_warm_caches = False
        self._settings = program.library_settings
        self._snapshot: tuple[Any, Snapshot] | None = None
        self._shared_generators = set(map(id, self._create_snapshot(self._values).generators))
        for package in [*_OWN_CACHING_PACKAGES, *program.library_names - origins.CORE_PACKAGES]:
            libraries.clear_library_caches(package)
        self._clear_caches()

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Prepare the process for running cells, and restore it on exit.

        The user's modules that the program does not reach are hidden. A cell that imports one
        nonetheless gets it from its file, where that is traced, as it would in a worker.
        """
        visible_names = {
            parent for name in self._program.module_names for parent in list_parent_names(name)
        }
        hidden_modules = {
            name: sys.modules.pop(name)
            for name in origins.list_user_modules().keys() - visible_names
        }
        outer_settings = libraries.get_settings()
        outer_recursion_limit = sys.getrecursionlimit()
        try:
            libraries.apply_settings(self._settings)
            sys.setrecursionlimit(max(outer_recursion_limit, self._program.recursion_limit))
            with libraries.preserve_global_generators():
                yield
        finally:
            sys.setrecursionlimit(outer_recursion_limit)
            if self._settings is self._program.library_settings:
                libraries.apply_settings(outer_settings)
            sys.modules.update(hidden_modules)
            for name, module in hidden_modules.items():
                parent_name, _, attribute = name.rpartition(".")
                if parent_name in sys.modules:
                    vars(sys.modules[parent_name]).setdefault(attribute, module)

    def run[Result](self, function: Callable[[Any], Result], job: Any, seed: int) -> Result:
        """Return `function(copy of job)`, with the program's slots bound to copies meanwhile.

        Args:
            function: Computes one cell.
            job: The cell's settings, which are copied together with the program's state.
            seed: A 32-bit seed for the random generators that all cells would otherwise share.
        """
        had_warm_caches = self._has_warm_caches
        result = self._run_once(function, job, seed)
        if had_warm_caches and not self._has_warm_caches:
            # The cell changed the state, but may have used results cached under the original.
            return self._run_once(function, job, seed)
        return result

    def _run_once[Result](self, function: Callable[[Any], Result], job: Any, seed: int) -> Result:
        values, job_copy = self._copy_state(job, seed)
        fingerprint = self._compute_fingerprint(values)
        module_count = len(sys.modules)
        libraries.seed_global_generators(seed)
        try:
            self._bind(values)
            with warnings.catch_warnings():
                warnings.resetwarnings()
                warnings.filters.extend(self._program.warning_filters)  # type: ignore[attr-defined]
                return function(job_copy)
        finally:
            is_changed = self._has_caches and (
                self._compute_fingerprint(values) != fingerprint
                or any(
                    slot.get_value() is not value
                    for slot, value in zip(self._program.slots, values, strict=True)
                )
            )
            self._bind(self._originals)
            self._remove_new_attributes()
            self._restore_library_settings(module_count)
            for cache in self._caches.values():
                cache.clear_copies()
            self._has_warm_caches = self._has_caches and not is_changed
            if is_changed:
                self._clear_caches()

    def _copy_state(self, job: Any, seed: int) -> tuple[list[Any], Any]:
        if self._snapshot is None or self._snapshot[0] is not job:
            self._snapshot = (job, self._create_snapshot((self._values, job)))
        snapshot = self._snapshot[1]
        (values, job_copy), generators = snapshot.copy()
        # Every cell would draw the same numbers from a plain copy of a global generator.
        for original, generator in zip(snapshot.generators, generators, strict=True):
            if id(original) in self._shared_generators:
                reseed_generator(generator, seed)
        return values, job_copy

    def _create_snapshot(self, value: Any) -> Snapshot:
        return Snapshot(value, self._bulk_store, self._replacements)

    def _compute_fingerprint(self, values: list[Any]) -> bytes | None:
        return Snapshot(values, None).content if self._has_caches else None

    def _bind(self, values: list[Any]) -> None:
        for slot, value in zip(self._program.slots, values, strict=True):
            slot.set_value(value)

    def _remove_new_attributes(self) -> None:
        for owner, names in zip(self._program.open_owners, self._names, strict=True):
            for name in get_variables(owner).keys() - names:
                if not is_dunder(name):
                    Slot(owner, name).set_value(UNBOUND)

    def _restore_library_settings(self, module_count: int) -> None:
        """Undo the cell's changes, unless a library made them as it was first imported."""
        settings = libraries.get_settings()
        if settings == self._settings:
            return
        if len(sys.modules) > module_count and not self._program.changes_library_settings:
            self._settings = settings
        else:
            libraries.apply_settings(self._settings)

    def _clear_caches(self) -> None:
        """Discard results and compiled code, in which the values of globals are constants."""
        for cache in self._caches.values():
            cache.clear_results()
        for wrapper in self._program.caches:
            if hasattr(wrapper, "recompile"):
                wrapper.recompile()
        if self._program.library_names & _COMPILING_LIBRARIES:
            sys.modules["jax"].clear_caches()

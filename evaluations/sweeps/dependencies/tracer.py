"""Recording the dependencies of the cells that one process runs."""

import os
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

import psutil

from cogmodels.caching import cache_folder
from evaluations.sweeps import origins
from evaluations.sweeps.dependencies import hooks
from evaluations.sweeps.dependencies.callers import identify_caller
from evaluations.sweeps.dependencies.environment import is_placement_variable, update_environment
from evaluations.sweeps.dependencies.observer import ABSENT, PROCESS_TOKEN, Observer
from evaluations.sweeps.dependencies.validation import DependencySet, format_change_error
from evaluations.sweeps.store import hash_dependency_set, is_store_path

_PATH_KINDS = ("file", "type", "status", "listing", "glob")
_SYSTEM_PATHS = ("/proc/", "/sys/", "/dev/null/", "/dev/random/", "/dev/urandom/", "/dev/tty/")
_TIME_MARGIN_SECONDS = 0.02  # the times of files and processes are rounded down to a clock tick

# By name and spec, the dependency of each library module as this process imported it.
_imported_modules: dict[tuple[str, int], dict[str, str]] = {}


@dataclass
class _Trace:
    """The events of one call. Paths are relative to the sweep's working directory, or absolute."""

    start_time: float = field(default_factory=lambda: time.time() - _TIME_MARGIN_SECONDS)
    values: dict[str, str] = field(default_factory=dict)
    shared: set[str] = field(default_factory=set)
    suspected: set[str] = field(default_factory=set)
    """Files and directories that compiled code may have read, or may have written."""
    written: dict[str, bool] = field(default_factory=dict)
    """By absolute path, whether the call replaced all of the content."""
    removed: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    changed_environment: bool = False


class Tracer:
    """Records what each call reads.

    What a library read may be kept in its memory, so it is a dependency of every later call too.
    Such dependencies form a chain of shared sets, each of which extends the one before it.

    Args:
        output_directory: The sweep's directory, or None if it has none.
    """

    def __init__(self, output_directory: Path | None) -> None:
        self.observer = Observer(output_directory)
        self.shared_sets: dict[str, DependencySet] = {}
        self.shared_inputs: dict[str, str] = {}
        """The files and variables among the dependencies that all later calls share."""
        self._shared_values: dict[str, str] = {}
        self._pending_values: dict[str, str] = {}
        self._working_directory = str(Path.cwd())
        # Cache entries are derived from files that are traced, and our presets are in the key.
        directories = [cache_folder().absolute(), *origins.list_own_directories()]
        self._ignored_paths = (*_SYSTEM_PATHS, *(f"{path}{os.sep}" for path in directories))
        self._module_names: set[str] = set()
        self._modules_signature = (0, "")
        self._trace = _Trace()
        self._ignores_user_code = False

    def trace_imports[Result](self, function: Callable[[], Result]) -> Result:
        """Call `function`, which imports the user's modules, and record what libraries read.

        What the user's modules read is not recorded: the caller's values replace theirs.
        """
        self._ignores_user_code = True
        try:
            with hooks.listen(self):
                return _call(function)
        finally:
            self._ignores_user_code = False
            self._pending_values |= self._trace.values

    def trace[Result](
        self, function: Callable[[], Result], named_paths: Iterable[str] = ()
    ) -> tuple[Result, DependencySet]:
        """Call `function`, and then restore the working directory, `sys.path` and environment.

        Args:
            function: Computes a cell.
            named_paths: Paths among the cell's settings, which compiled code may read unseen.

        Returns:
            The function's result, and its dependencies.

        Raises:
            ValueError: If a file that the function read changed before it returned.
        """
        self._add_library_modules(_get_process_start_time())
        self._trace = trace = _Trace()
        search_path = sys.path.copy()
        for path in named_paths:
            self.on_native_path(path, None)
        try:
            with hooks.listen(self):
                result = _call(function)
        finally:
            os.chdir(self._working_directory)
            sys.path[:] = search_path
            if trace.changed_environment:
                update_environment(dict.fromkeys(os.environ) | self.observer.environment)
            self._add_imports(trace)
            changed_files = self._reconcile(trace)
            for dependency in trace.shared & trace.values.keys():
                self._pending_values[dependency] = trace.values.pop(dependency)
        if changed_files:
            raise ValueError(format_change_error(changed_files[0]))
        return result, {
            "values": trace.values,
            "parent": self._extend_chain(),
            "time": trace.start_time,
        }

    def on_read(self, kind: str, target: str, frame: FrameType | None) -> None:
        """Record the present value of the dependency `kind:target`."""
        if kind == "variable" and is_placement_variable(target):
            return
        caller = identify_caller(frame, _call.__code__)
        if caller is None or (self._ignores_user_code and not caller.is_import):
            return
        if caller.is_import and kind not in ("file", "variable"):
            return
        if kind == "status" and not caller.is_user:
            kind = "type"
        if kind in _PATH_KINDS:
            if self._is_ignored(target) or (kind != "type" and self._is_own_output(target)):
                return
            if kind == "file" and os.path.exists(target) and not os.path.isfile(target):  # noqa: PTH110, PTH113
                if Path(target).is_dir():
                    return
                kind = "untraceable"
                target = "it reads a pipe or a device"
            else:
                target = self._normalise_path(target)
        dependency = f"{kind}:{target}"
        if kind == "file" and self._was_written_unseen(dependency):
            self.on_write(target, is_truncated=True)
            return
        self._trace.suspected.discard(dependency)
        self._add(dependency, caller.is_shared)

    def on_native_path(self, path: str, frame: FrameType | None) -> None:
        """Record a path that compiled code may read."""
        caller = identify_caller(frame, _call.__code__)
        dependency = f"file:{self._normalise_path(path)}"
        if caller is None or caller.is_import or dependency in self._trace.values:
            return
        if not path.strip("./") or self._is_ignored(path) or self._is_own_output(path):
            return
        directory = self.observer.output_directory
        if directory and (
            is_store_path(directory, path) or directory.is_relative_to(os.path.abspath(path))  # noqa: PTH100
        ):
            return
        self._trace.suspected.add(dependency)
        self._add(dependency, caller.is_shared)

    def on_write(self, path: str, is_truncated: bool) -> None:
        """Record that the call wrote a file or created a directory."""
        path = os.path.abspath(path)  # noqa: PTH100
        self._trace.written[path] = is_truncated or self._trace.written.get(path, False)

    def on_remove(self, path: str) -> None:
        """Record that the call deleted or renamed a file."""
        self._trace.removed.add(os.path.abspath(path))  # noqa: PTH100

    def on_import(self, name: str) -> None:
        """Record an attempt to import the module `name`."""
        self._trace.imports.add(name)

    def on_environment_change(self) -> None:
        """Record that the environment must be restored."""
        self._trace.changed_environment = True

    def _add(self, dependency: str, is_shared: bool) -> None:
        if dependency not in self._trace.values:
            self._trace.values[dependency] = self.observer.observe(dependency)
        if is_shared:
            self._trace.shared.add(dependency)

    def _was_written_unseen(self, dependency: str) -> bool:
        """Return whether compiled code or a child process has written a file during this call."""
        values = self._trace.values
        if dependency in self._trace.suspected:
            return self.observer.observe(dependency) != values[dependency]
        path = Path(dependency.removeprefix("file:"))
        is_untraceable = any(name.startswith("untraceable:") for name in values)
        return is_untraceable and path.exists() and path.stat().st_mtime > self._trace.start_time

    def _normalise_path(self, path: str) -> str:
        return path if str(Path.cwd()) == self._working_directory else str(Path(path).absolute())

    def _is_ignored(self, path: str) -> bool:
        return f"{os.path.abspath(path)}{os.sep}".startswith(self._ignored_paths)  # noqa: PTH100

    def _is_own_output(self, path: str) -> bool:
        """Return whether this call created `path` or a directory above it."""
        if not self._trace.written:
            return False
        absolute_path = Path(os.path.abspath(path))  # noqa: PTH100
        candidates = [absolute_path, *absolute_path.parents]
        return any(self._trace.written.get(str(candidate)) for candidate in candidates)

    def _reconcile(self, trace: _Trace) -> list[str]:
        """Account for what changed during the call, and return the changed input files."""
        changed_files = []
        traced_paths = [
            os.path.abspath(dependency.partition(":")[2])  # noqa: PTH100
            for dependency in trace.values.keys() - trace.suspected
            if dependency.startswith("file:")
        ]
        for dependency, value in trace.values.copy().items():
            kind, _, target = dependency.partition(":")
            if kind not in _PATH_KINDS:
                continue
            absolute_path = os.path.abspath(target)  # noqa: PTH100
            if kind == "file" and value != ABSENT and absolute_path in trace.removed:
                del trace.values[dependency]
                trace.values["untraceable:it deletes a file that it has read"] = ""
            elif dependency in trace.suspected:
                # Python's own access to a path, or to a file below it, has been traced exactly.
                accessed_paths = map(Path, [*traced_paths, *trace.written])
                if any(path.is_relative_to(absolute_path) for path in accessed_paths):
                    del trace.values[dependency]
                elif self.observer.observe(dependency) != value:
                    # It may have been read before it changed, unless it was created meanwhile.
                    del trace.values[dependency]
                    if value != ABSENT:
                        trace.values[f"output:{target}"] = value
            elif self.observer.observe(dependency) != value:
                del trace.values[dependency]
                if kind == "file" and not (value == ABSENT and absolute_path in trace.written):
                    changed_files.append(dependency)
                elif kind in ("listing", "glob"):
                    trace.values["untraceable:it writes to a directory that it lists"] = ""
                elif trace.written.get(absolute_path) and Path(target).is_file():
                    trace.values[f"output:{target}"] = self.observer.observe(f"output:{target}")
                else:
                    trace.values[f"type:{target}"] = self.observer.observe(f"type:{target}")
        return changed_files

    def _add_imports(self, trace: _Trace) -> None:
        """Record the modules that a call imported or failed to. Unload those of the user's."""
        if not trace.imports:
            return
        user_modules = origins.list_user_modules().keys() & trace.imports
        for name in trace.imports:
            if name in user_modules:
                trace.values[f"module:{name}"] = self.observer.observe(f"module:{name}")
            elif (
                name not in sys.modules and origins.get_package(name) not in sys.stdlib_module_names
            ):
                self._pending_values[f"module:{name}"] = self.observer.observe(f"module:{name}")
        for name in user_modules:
            origins.unload_module(name)
        self._add_library_modules(trace.start_time)

    def _add_library_modules(self, earliest_import_time: float) -> None:
        """Make each loaded library module a shared dependency, as no event reports its use."""
        modules = sys.modules.copy()
        if (signature := (len(modules), next(reversed(modules)))) == self._modules_signature:
            return
        self._modules_signature = signature
        for name in modules.keys() - self._module_names:
            module = modules[name]
            is_standard = origins.get_package(name) in sys.stdlib_module_names
            if isinstance(module, ModuleType) and not is_standard and "_main__" not in name:
                namespace = origins.get_module_namespace(module)
                key = (name, id(namespace.get("__spec__")))
                if key not in _imported_modules:
                    _imported_modules[key] = self._observe_module(namespace, earliest_import_time)
                self._pending_values |= _imported_modules[key]
        self._module_names = set(modules)

    def _observe_module(
        self, namespace: dict[str, Any], earliest_import_time: float
    ) -> dict[str, str]:
        file = namespace.get("__file__")
        spec = namespace.get("__spec__")
        if not (spec and isinstance(file, str)) or origins.is_user_namespace(namespace):
            return {}
        is_locatable = self.observer.locator.find_file(spec.name) == file
        dependency = f"module:{spec.name}" if is_locatable else f"file:{file}"
        value = self.observer.observe(dependency)
        with suppress(OSError):
            if _was_replaced(Path(file), earliest_import_time):
                value += f" {PROCESS_TOKEN}"
        return {dependency: value}

    def _extend_chain(self) -> str | None:
        """Move the pending values into a new shared set, and return the id of the last set."""
        parent = next(reversed(self.shared_sets), None)
        new_values = {
            dependency: value
            for dependency, value in sorted(self._pending_values.items())
            if self._shared_values.get(dependency) != value
        }
        self._pending_values.clear()
        if not new_values:
            return parent
        self._shared_values |= new_values
        self.shared_inputs |= {
            dependency: value
            for dependency, value in new_values.items()
            if dependency.startswith(("file:", "variable:"))
        }
        shared_set = {"values": new_values, "parent": parent}
        set_id = hash_dependency_set(shared_set)
        self.shared_sets[set_id] = shared_set
        return set_id


def _call[Result](function: Callable[[], Result]) -> Result:
    """Call `function`. This frame marks the end of the stack that `identify_caller` inspects."""
    return function()


def _was_replaced(file: Path, since: float) -> bool:
    """Return whether `file` changed after `since`. A new hard link changes only its ctime."""
    status = file.stat()
    return status.st_ctime > since and max(status.st_mtime, file.parent.stat().st_mtime) > since


@cache
def _get_process_start_time() -> float:
    start_time = psutil.Process().create_time()
    if hasattr(time, "CLOCK_BOOTTIME"):  # psutil has Linux's boot time only to the second
        start_time += time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) - psutil.boot_time()
    return start_time + _TIME_MARGIN_SECONDS

"""The present value of anything that a cell can depend on.

A dependency is named `kind:target`, and its value is a string:

| Kind | Target | Value |
| --- | --- | --- |
| `file` | A file that was read, or a directory that compiled code read | A digest of its content |
| `output` | A file that the cell may have both read and written | A digest of its content |
| `type` | A path whose existence was tested | Its file type, and a link's target |
| `status` | A path whose size or time was read | Its size and modification time |
| `listing`, `glob` | A directory; a pattern | A digest of the names |
| `cwd` | | A digest of the working directory |
| `variable`, `variables` | An environment variable; all of them | A digest of it; of their names |
| `module` | A module's name | A digest of the file that the name resolves to |
| `untraceable` | Why the cell's inputs are unknown | A value that is never current |
"""

import glob
import importlib
import os
import stat
import uuid
from collections.abc import Iterable
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from evaluations.sweeps.dependencies.digests import hash_file, hash_path, hash_text
from evaluations.sweeps.dependencies.environment import hash_variable, is_placement_variable
from evaluations.sweeps.origins import ModuleLocator
from evaluations.sweeps.store import is_store_path

ABSENT = "absent"
PROCESS_TOKEN = uuid.uuid4().hex
"""Follows a module's digest if this process may have imported an earlier version of the file."""

_LARGE_EXTENSION_BYTES = 2**20


class Observer:
    """Reads the present values of dependencies, leaving out the sweep's own output.

    Args:
        output_directory: The sweep's directory, or None if it has none.
    """

    def __init__(self, output_directory: Path | None) -> None:
        self.output_directory = output_directory
        self.environment = dict(os.environ)
        importlib.invalidate_caches()
        self.locator = ModuleLocator()

    def observe(self, dependency: str) -> str:
        """Return the present value of `dependency`, which is named `kind:target`."""
        kind, _, target = dependency.partition(":")
        try:
            return self._observe(kind, target)
        except FileNotFoundError, NotADirectoryError:
            return ABSENT
        except (OSError, ValueError) as error:
            return f"unreadable ({type(error).__name__})"

    def _observe(self, kind: str, target: str) -> str:
        match kind:
            case "file" | "output":
                path = Path(target)
                is_hashable = path.is_file() or path.is_dir()  # reading a pipe would drain it
                return hash_path(path) if is_hashable else _get_file_type(path)
            case "type":
                return _get_file_type(Path(target))
            case "status":
                status = Path(target).stat()
                is_directory = stat.S_ISDIR(status.st_mode)
                return "directory" if is_directory else f"{status.st_size},{status.st_mtime_ns}"
            case "listing":
                return self._hash_names(map(str, Path(target).iterdir()))
            case "glob":
                return self._hash_names(glob.iglob(target, recursive=True, include_hidden=True))  # noqa: PTH207
            case "cwd":
                return hash_text(str(Path.cwd()))
            case "variable":
                return hash_variable(target, self.environment)
            case "variables":
                return hash_text(
                    sorted(name for name in self.environment if not is_placement_variable(name))
                )
            case "module":
                if file := self.locator.find_file(target):
                    return _hash_module_file(file)
                return "namespace" if self.locator.find_spec(target) else ABSENT
        return "unknown"

    def _hash_names(self, paths: Iterable[str]) -> str:
        return hash_text(
            sorted(
                path
                for path in paths
                if "__pycache__" not in path
                and not (self.output_directory and is_store_path(self.output_directory, path))
            )
        )


def _get_file_type(path: Path) -> str:
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return f"link to {path.readlink()} ({'present' if path.exists() else ABSENT})"
    return stat.filemode(mode)[0]


def _hash_module_file(file: str) -> str:
    """Hash a module. For a large extension the size suffices: its package's version is hashed."""
    if file.endswith(tuple(EXTENSION_SUFFIXES)):
        size = Path(file).stat().st_size
        if size > _LARGE_EXTENSION_BYTES:
            return str(size)
    return hash_file(file)[:16]

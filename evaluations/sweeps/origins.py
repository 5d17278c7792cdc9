"""Where code comes from: the user's project, or a library."""

import os
import pkgutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

OWN_PACKAGES = ("cogmodels", "microworld", "concepts", "evaluations")

CORE_PACKAGES = frozenset({
    *OWN_PACKAGES, *sys.stdlib_module_names,
    "absl", "cloudpickle", "dateutil", "equinox", "filelock", "jax", "jax_plugins", "jaxlib",
    "jaxtyping", "joblib", "lark", "llvmlite", "matplotlib", "ml_dtypes", "msgpack", "numba",
    "numpy", "optax", "pandas", "PIL", "pooch", "pyarrow", "scipy", "sklearn", "threadpoolctl",
    "torch", "tqdm",
})  # fmt: skip
"""Libraries whose imports read no data, and whose settings `library_settings` handles."""

_STANDARD_LIBRARY = Path(os.__file__).parent
_INSTALL_DIRECTORIES = {"site-packages", "dist-packages"}


@cache
def list_own_directories() -> list[Path]:
    """Return the directories of our own packages."""
    specs = filter(None, map(find_spec, OWN_PACKAGES))
    return [Path(spec.origin or "").parent for spec in specs]


def get_package(module_name: object) -> str:
    """Return the top-level package of a dotted module name."""
    return str(module_name).partition(".")[0]


def is_user_namespace(namespace: Mapping[str, Any]) -> bool:
    """Return whether these globals belong to a script, a notebook or a module of the user's."""
    name = namespace.get("__name__")
    if isinstance(file := namespace.get("__file__"), str):
        return is_user_file(file, get_package(name))
    if name == "__main__":
        return True
    if get_package(name) in CORE_PACKAGES:
        return False
    if directories := list(namespace.get("__path__") or ()):
        return is_user_file(directories[0], get_package(name))
    # Compiled packages create submodules that have no file.
    package = sys.modules.get(get_package(name))
    if isinstance(package, ModuleType) and name != package.__name__:
        return is_user_namespace(vars(package))
    return True


def is_user_definition(definition: object) -> bool:
    """Return whether the module that a class or callable names as its own is the user's."""
    name = str(getattr(definition, "__module__", None) or "builtins")
    if name in ("__main__", "<run_path>"):
        return True
    namespace = getattr(sys.modules.get(name), "__dict__", {"__name__": name})
    # Binding generators such as Cython give their compiled types a module that has no file.
    if isinstance(definition, type) and not namespace.keys() & {"__file__", "__path__"}:
        return "__firstlineno__" in vars(definition) and is_user_namespace(namespace)
    return is_user_namespace(namespace)


@cache
def is_user_file(file: str, package: str = "") -> bool:
    """Return whether `file`, a source file of the top-level `package`, is not a library's."""
    path = Path(file)
    if package in OWN_PACKAGES or file.endswith(tuple(EXTENSION_SUFFIXES)):
        return False
    if _INSTALL_DIRECTORIES.intersection(path.parts) or path.is_relative_to(_STANDARD_LIBRARY):
        return False
    roots = [directory.parent for directory in path.parents if directory.name == package]
    if roots and package in CORE_PACKAGES - sys.stdlib_module_names:
        return False
    return not any(package in _list_installed_packages(root) for root in [*roots, path.parent])


@cache
def _list_installed_packages(directory: Path) -> frozenset[str]:
    """List what an installer put in `directory`, as `pip install --target` does."""
    return frozenset(
        get_package(file.parts[0])
        for distribution in metadata.distributions(path=[str(directory)])
        if distribution.read_text("RECORD")
        for file in distribution.files or ()
    )


def list_user_modules() -> dict[str, ModuleType]:
    """Return the user's imported modules that have a source file, by name, without the script."""
    return {
        name: module
        for name, module in sys.modules.copy().items()
        if isinstance(module, ModuleType)
        and name not in ("__main__", "__mp_main__")
        and (namespace := get_module_namespace(module)).get("__spec__")
        and is_user_namespace(namespace)
    }


def get_module_namespace(module: ModuleType) -> dict[str, Any]:
    """Return the module's globals, without triggering a module that loads itself on access."""
    return object.__getattribute__(module, "__dict__")


def unload_module(name: str) -> None:
    """Remove a module from `sys.modules` and from its package, so that it is imported anew."""
    module = sys.modules.pop(name, None)
    parent_name, _, attribute = name.rpartition(".")
    parent = sys.modules.get(parent_name)
    if parent is not None and vars(parent).get(attribute) is module is not None:
        delattr(parent, attribute)


@contextmanager
def unload_new_user_modules() -> Iterator[None]:
    """On exit, unload the user's modules that were imported meanwhile, so that edits are seen."""
    names = set(sys.modules)
    try:
        yield
    finally:
        for name in list_user_modules().keys() - names:
            unload_module(name)


class ModuleLocator:
    """Finds what a new process would import under a name, without importing anything."""

    def __init__(self) -> None:
        self._specs: dict[str, ModuleSpec | None] = {}

    def find_spec(self, name: str) -> ModuleSpec | None:
        """Return the spec of the module `name`, or None if it cannot be imported."""
        if name not in self._specs:
            self._specs[name] = self._search(name)
        return self._specs[name]

    def find_file(self, name: str) -> str | None:
        """Return the file of the module `name`, or None if it has none."""
        spec = self.find_spec(name)
        return spec.origin if spec and spec.has_location else None

    def _search(self, name: str) -> ModuleSpec | None:
        if "." not in name:
            specs = (finder.find_spec(name, None) for finder in sys.meta_path)
            return next(filter(None, specs), None)
        parent = self.find_spec(name.rpartition(".")[0])
        directories = (parent and parent.submodule_search_locations) or ()
        finders = filter(None, map(pkgutil.get_importer, directories))
        return next(filter(None, (finder.find_spec(name) for finder in finders)), None)

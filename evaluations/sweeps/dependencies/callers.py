"""Attributing an event to the code that caused it, by inspecting the call stack."""

from enum import Enum, auto
from functools import cache
from sys import stdlib_module_names
from types import CodeType, FrameType
from typing import NamedTuple

from evaluations.sweeps.origins import CORE_PACKAGES, get_package, is_user_namespace

# Code that reads files, reads variables or starts processes only for its own housekeeping.
_INFRASTRUCTURE = (
    "cogmodels.compiling", "evaluations.runner", "pooch",
    "_colorize", "ctypes.util", "gettext", "inspect", "linecache", "logging", "platform",
    "sysconfig", "tempfile", "traceback", "warnings", "_py_warnings",
    "jax._src.compiler", "jax._src.compilation_cache", "jax._src.xla_bridge",
    "jax._src.source_info_util", "jax._src.traceback_util",
    "joblib.externals.loky.backend.context", "multiprocessing.resource_tracker",
    "llvmlite", "matplotlib.font_manager", "numba",
    "_pytest", "coverage", "debugpy", "distributed.comm", "distributed.system_monitor",
    "filelock", "IPython", "ipykernel", "pdb", "platformdirs", "psutil", "submitit",
    "threadpoolctl", "tornado",
)  # fmt: skip

# Code that never keeps what it read for a later call, and the exceptions within it.
_STATELESS = (
    *stdlib_module_names, "numpy", "pandas", "pyarrow", "scipy", "tqdm",
    "cogmodels", "microworld", "concepts", "evaluations.fitting", "evaluations.sweeps",
)  # fmt: skip
_MEMOISING = (
    "concurrent", "mimetypes", "multiprocessing", "zoneinfo",
    "concepts.knowledge.rules", "concepts.rhyming", "evaluations.sweeps.state.memoisation",
)  # fmt: skip


class _Role(Enum):
    INFRASTRUCTURE = auto()
    STATELESS = auto()
    MEMOISING = auto()


class Caller(NamedTuple):
    """What the stack says about an event."""

    is_shared: bool
    """Whether code on the stack may keep the result, so that later cells depend on it too."""
    is_import: bool
    """Whether the event happened while a library was being imported."""
    is_user: bool
    """Whether the user's code caused it directly, or through the standard library alone."""


def identify_caller(frame: FrameType | None, entry_code: CodeType) -> Caller | None:
    """Classify the stack from `frame` up to the function whose code is `entry_code`.

    Returns:
        None if the event is a library's housekeeping, which no result depends on.
    """
    is_shared = is_import = is_user = has_user = False
    is_standard_only = True
    while frame is not None and frame.f_code is not entry_code:
        module_name = str(frame.f_globals.get("__name__"))
        package = get_package(module_name)
        if is_user_namespace(frame.f_globals):
            is_user = is_user or is_standard_only
            has_user = has_user or not is_import
        else:
            role = _get_library_role(module_name)
            is_module_body = frame.f_code.co_name == "<module>"
            is_housekeeping = role is _Role.INFRASTRUCTURE or (
                is_module_body and package in CORE_PACKAGES
            )
            if is_housekeeping and not (has_user or is_import):
                return None
            is_import = is_import or (is_module_body and not has_user)
            is_shared = is_shared or is_module_body or role is not _Role.STATELESS
            is_standard_only = is_standard_only and package in stdlib_module_names
        frame = frame.f_back
    return Caller(is_shared, is_import, is_user)


@cache
def _get_library_role(module_name: str) -> _Role:
    if _is_in_packages(module_name, _INFRASTRUCTURE):
        return _Role.INFRASTRUCTURE
    if _is_in_packages(module_name, _MEMOISING) or not _is_in_packages(module_name, _STATELESS):
        return _Role.MEMOISING
    return _Role.STATELESS


def _is_in_packages(module_name: str, packages: tuple[str, ...]) -> bool:
    return any(f"{module_name}.".startswith(f"{package}.") for package in packages)

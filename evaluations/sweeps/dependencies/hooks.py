"""The interpreter's hooks, which report what running code reads, writes and imports.

Audit events cover opening files, listing directories, and starting processes and connections.
`sys.monitoring` covers what has no audit event: `os.stat`, `os.getcwd`, `os.environ`, and paths
that are passed to a library's compiled code. Nothing is patched.
"""

import ctypes
import glob
import os
import re
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from types import CodeType, FrameType, FunctionType, MethodType
from typing import Any, Protocol

from evaluations.sweeps.origins import CORE_PACKAGES, get_package, is_user_file, is_user_namespace


class Listener(Protocol):
    """Receives the events. Each `frame` is the innermost Python frame of the event."""

    def on_read(self, kind: str, target: str, frame: FrameType | None) -> None: ...
    def on_write(self, path: str, is_truncated: bool) -> None: ...
    def on_remove(self, path: str) -> None: ...
    def on_native_path(self, path: str, frame: FrameType) -> None: ...
    def on_import(self, name: str) -> None: ...
    def on_environment_change(self) -> None: ...


_PROCESS_EVENTS = (
    "subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.fork",
    "os.forkpty", "os.startfile", "_posixsubprocess.fork_exec", "_winapi.CreateProcess",
)  # fmt: skip
_UNTRACEABLE_EVENTS = {
    **dict.fromkeys(_PROCESS_EVENTS, "it starts another process"),
    "socket.connect": "it opens a network connection",
    "builtins.input": "it reads the standard input",
}
_AUDIT_EVENTS = {
    *_UNTRACEABLE_EVENTS, "open", "os.listdir", "os.scandir", "os.mkdir", "os.rename", "os.remove",
    "os.putenv", "os.unsetenv", "glob.glob/2", "pathlib.Path.glob", "sqlite3.connect",
}  # fmt: skip

# On Windows the functions of os.path are compiled, and do not call os.stat.
_STAT_FUNCTIONS = {
    id(function)
    for function in (os.stat, os.lstat, os.access, os.path.exists, os.path.isfile, os.path.isdir)
    if not isinstance(function, FunctionType)
}
_STATUS_CALLERS = {"stat", "getsize", "getmtime", "getctime"}
_FILE_OPENING_MODULES = ("pyarrow", "PIL", "scipy.io")  # other core packages use Python's `open`
_MAX_CALLS_WITHOUT_PATH = 200
_MAX_PATH_LENGTH = 4096
_FILE_NAME = re.compile(r".*[^./]\.[A-Za-z]\w{0,9}")
_TOOL_IDS = (4, 3)  # the others are reserved for debuggers, coverage and profilers

_listeners: list[Listener] = []
_thread_state = threading.local()
_calls_without_path: Counter[tuple[int, int]] = Counter()


@contextmanager
def install_hooks(watch_calls: bool = True) -> Iterator[None]:
    """Instrument the interpreter. Events are reported only inside `listen`.

    Args:
        watch_calls: Whether to watch `os.stat` and compiled code, which slows imports.
    """
    monitoring = sys.monitoring
    if "cogmodels" in map(monitoring.get_tool, _TOOL_IDS):
        yield
        return
    _add_audit_hook()
    tool_id = next(tool_id for tool_id in _TOOL_IDS if monitoring.get_tool(tool_id) is None)
    monitoring.use_tool_id(tool_id, "cogmodels")
    monitoring.register_callback(tool_id, monitoring.events.CALL, _handle_call)
    monitoring.register_callback(tool_id, monitoring.events.PY_START, _handle_environ_access)
    for method in (type(os.environ).__getitem__, type(os.environ).__iter__):
        monitoring.set_local_events(tool_id, method.__code__, monitoring.events.PY_START)
    monitoring.restart_events()
    if watch_calls:
        monitoring.set_events(tool_id, monitoring.events.CALL)
    sys.meta_path.insert(0, _ImportReporter)
    try:
        yield
    finally:
        sys.meta_path.remove(_ImportReporter)
        monitoring.free_tool_id(tool_id)
        _calls_without_path.clear()


@contextmanager
def listen(listener: Listener) -> Iterator[None]:
    """Report every thread's events to `listener`, in place of any outer listener."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()


def report_untraceable(reason: str) -> None:
    """Tell the listener, if there is one, that the running cell has unknown inputs."""
    if _listeners:
        _listeners[-1].on_read("untraceable", reason, None)


def _dispatch(handler: Any, frame: FrameType, *arguments: Any) -> Any:
    """Call `handler` with the listener, unless the event comes from the listener's own work."""
    listeners = _listeners[-1:]  # another thread may remove it at any time
    if not listeners or getattr(_thread_state, "is_handling", False):
        return None
    _thread_state.is_handling = True
    try:
        return handler(listeners[0], frame, *arguments)
    except Exception as error:  # which would otherwise be raised in the code that is observed
        listeners[0].on_read("untraceable", f"tracing it raised {type(error).__name__}", None)
        return None
    finally:
        _thread_state.is_handling = False


@cache
def _add_audit_hook() -> None:
    """Add the hook once, since Python cannot remove it."""

    def handle_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
        if _listeners and event in _AUDIT_EVENTS and (frame := sys._getframe().f_back):
            _dispatch(_report_audit_event, frame, event, arguments)

    sys.addaudithook(handle_audit_event)


def _report_audit_event(
    listener: Listener, frame: FrameType, event: str, arguments: tuple[Any, ...]
) -> None:
    if event in _UNTRACEABLE_EVENTS:
        listener.on_read("untraceable", _UNTRACEABLE_EVENTS[event], frame)
    elif event in ("os.putenv", "os.unsetenv"):
        listener.on_environment_change()
    elif (path := _decode_path("." if arguments[0] is None else arguments[0])) is None:
        return  # a file descriptor, whose file was reported when it was opened
    elif event == "open":
        _report_open(listener, frame, path, flags=arguments[2])
    elif event == "os.mkdir":
        if not os.path.lexists(path):
            listener.on_write(path, is_truncated=True)
    elif event == "os.rename":
        listener.on_remove(path)
        listener.on_write(os.fsdecode(arguments[1]), is_truncated=True)
    elif event == "os.remove":
        listener.on_remove(path)
    elif event == "sqlite3.connect":
        database = path.removeprefix("file:").partition("?")[0]
        for file in (database, f"{database}-wal"):
            listener.on_native_path(file, frame)
    elif event == "glob.glob/2":
        root = glob.escape(os.fsdecode(arguments[2] or ""))
        listener.on_read("glob", os.path.join(root, path), frame)  # noqa: PTH118
    elif event == "pathlib.Path.glob":
        listener.on_read("glob", os.path.join(glob.escape(path), arguments[1]), frame)  # noqa: PTH118
    elif not _is_searching(frame):
        listener.on_read("listing", path, frame)


def _report_open(listener: Listener, frame: FrameType, path: str, flags: int) -> None:
    if _get_module_name(frame).startswith("importlib._bootstrap"):
        with suppress(ValueError):
            path = source_from_cache(path)
        # Libraries' modules are reported by name. The user's may be loaded by their path alone.
        package = get_package(getattr(frame.f_locals.get("self"), "name", ""))
        if "__pycache__" in path or (path.endswith(".py") and not is_user_file(path, package)):
            return
    is_truncated = bool(flags & (os.O_TRUNC | os.O_EXCL))
    if not (flags & os.O_WRONLY or is_truncated):
        listener.on_read("file", path, frame)
    if flags & (os.O_WRONLY | os.O_RDWR):
        listener.on_write(path, is_truncated)


def _is_searching(frame: FrameType | None) -> bool:
    """Return whether a glob or an import is scanning directories; each is reported as a whole."""
    while frame and get_package(name := _get_module_name(frame)) in sys.stdlib_module_names:
        if name == "glob" or name.startswith(("importlib._bootstrap_external", "importlib.meta")):
            return True
        frame = frame.f_back
    return False


def _handle_environ_access(code: CodeType, offset: int) -> None:
    if _listeners:
        _dispatch(_report_environ_access, sys._getframe(1))


def _report_environ_access(listener: Listener, frame: FrameType) -> None:
    if frame.f_code.co_name == "__iter__":
        listener.on_read("variables", "", frame)
    elif (name := _decode_path(frame.f_locals["key"])) is not None:
        listener.on_read("variable", name, frame)


def _handle_call(code: CodeType, offset: int, function: object, argument: object) -> object:
    """Watch a call site while it may pass a path. Any other is disabled, and then costs nothing."""
    if id(function) in _STAT_FUNCTIONS or function is os.getcwd:
        if _listeners:
            _dispatch(_report_stat, sys._getframe(1), function, argument)
        return None
    if _is_foreign_function(function):
        if not _listeners or _dispatch(_report_native_paths, sys._getframe(1), argument):
            return None
    elif type(argument) is not str and not hasattr(type(argument), "__fspath__"):
        return sys.monitoring.DISABLE
    site = (id(code), offset)
    _calls_without_path[site] += 1
    return sys.monitoring.DISABLE if _calls_without_path[site] > _MAX_CALLS_WITHOUT_PATH else None


def _report_stat(listener: Listener, frame: FrameType, function: object, argument: object) -> None:
    if _is_searching(frame):
        return
    if function is os.getcwd:
        listener.on_read("cwd", "", frame)
    elif (path := _decode_path(argument)) is not None:
        is_direct = get_package(_get_module_name(frame)) not in sys.stdlib_module_names
        needs_status = function is os.stat and (
            is_direct or frame.f_code.co_name in _STATUS_CALLERS
        )
        listener.on_read("status" if needs_status else "type", path, frame)


def _is_foreign_function(function: Any) -> bool:
    """Return whether `function` is compiled code that may open a file unseen by audit hooks."""
    function_type = type(function)
    if function_type is FunctionType:
        return False
    if function_type is MethodType:
        return _is_foreign_function(function.__func__)
    if issubclass(function_type, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        return True
    if issubclass(function_type, type):
        owner = function
    elif get_package(function_type.__module__) == "builtins":
        owner = getattr(function, "__objclass__", function)
        if getattr(owner, "__module__", None) is None:
            owner = type(getattr(function, "__self__", None))
    elif "cython" in function_type.__name__:
        owner = function
    else:
        owner = function_type
    return _is_foreign_module(str(getattr(owner, "__module__", "builtins")))


@cache
def _is_foreign_module(name: str) -> bool:
    package = get_package(name)
    if package in CORE_PACKAGES and not name.startswith(_FILE_OPENING_MODULES):
        return False
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    return name not in ("__main__", "<run_path>") and not is_user_file(file or ".so", package)


def _report_native_paths(listener: Listener, frame: FrameType, argument: object) -> bool:
    """Report the first argument and the caller's values, since the others cannot be seen."""
    values = [argument]
    if frame.f_code.co_name != "<module>":
        values += frame.f_locals.values()
    if is_user_namespace(frame.f_globals):
        values += [*frame.f_code.co_consts, *map(frame.f_globals.get, frame.f_code.co_names)]
    for value in values.copy():
        if type(value) in (list, tuple) and value and _decode_path(value[0]):  # type: ignore[index]
            values += value if os.path.lexists(value[0]) else []  # type: ignore[index, arg-type]
    paths = list(filter(None, map(_decode_path, values)))
    for path in paths:
        if os.path.lexists(path) or _FILE_NAME.fullmatch(path):
            listener.on_native_path(path, frame)
    return any(map(os.path.lexists, paths))


def _decode_path(value: Any) -> str | None:
    if not issubclass(type(value), str | bytes | os.PathLike):
        return None
    value = os.fspath(value)
    if len(value) > _MAX_PATH_LENGTH:
        return None
    with suppress(UnicodeError):
        path = os.fsdecode(value)
        return None if "\0" in path else str(path)
    return None


def _get_module_name(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


class _ImportReporter:
    """A finder that finds nothing. It reports each name, so that failed imports are seen too."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        _dispatch(lambda listener, _: listener.on_import(name), sys._getframe())

"""Sending a program's state to another process.

A worker imports the user's modules, for the effects of importing them, and then gives every slot
the caller's value. Functions are sent as code, so a worker runs what the caller imported even if
the file has been edited since.
"""

import builtins
import importlib
import inspect
import io
import pickle
import sys
import types
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any

import cloudpickle

from evaluations.sweeps import origins
from evaluations.sweeps.state.bytecode import list_names
from evaluations.sweeps.state.hashing import is_importable, is_wrapper
from evaluations.sweeps.state.program import Program, ProgramAnalyser
from evaluations.sweeps.state.slots import (
    UNBOUND,
    Namespace,
    Slot,
    find_library_name,
    list_function_slots,
)


class ProgramSerialiser:
    """Serialises values together with the program that `analyser` has found.

    Args:
        analyser: It has hashed every job.
        program: What `analyser` built.
    """

    def __init__(self, analyser: ProgramAnalyser, program: Program) -> None:
        self.namespaces = analyser.namespaces
        self._program = program
        self.owner_ids = {id(slot.owner) for slot in program.slots}
        self.values = {slot.key: slot.resolve_value() for slot in program.slots}
        self._local_slots: list[tuple[Slot, str]] = []

    def serialise(self, value: Any) -> bytes:
        """Return bytes from which `load_program` restores the program and `value`.

        Raises:
            ValueError: If the script's state or `value` cannot be pickled.
        """
        with suppress(Exception):
            return self._dump(value)
        self._leave_out_local_slots()
        try:
            return self._dump(value)
        except Exception as error:
            raise ValueError(
                f"this cannot be sent to other processes ({error}); use jobs=1"
            ) from None

    def list_values(self, slots: Sequence[Slot]) -> list[tuple[Slot, Any]]:
        """Pair those of `slots` that are to be sent with their values."""
        return [(slot, self.values[slot.key]) for slot in slots if slot.key in self.values]

    def _dump(self, value: Any) -> bytes:
        stream = io.BytesIO()
        modules = [
            (namespace.module.__name__, namespace.variables.get("__file__"))
            for namespace in self.namespaces.values()
            if namespace.module and namespace.module.__name__ != "__main__"
        ]
        pickle.dump(modules, stream)
        values = self.list_values(self._program.slots)
        _Pickler(stream, self).dump((self._sendable_program, values, self._local_slots, value))
        return stream.getvalue()

    @cached_property
    def _sendable_program(self) -> Program:
        filters = [item for item in self._program.warning_filters if is_importable(item[2])]
        return replace(self._program, warning_filters=filters, variables={})

    def _leave_out_local_slots(self) -> None:
        """Let a worker keep its own lock, connection or file, where its imports create one."""
        for slot, value in self.list_values(self._program.slots):
            owner = slot.owner
            is_imported = owner.module if isinstance(owner, Namespace) else is_importable(owner)
            if is_imported and not isinstance(owner, types.FunctionType):
                try:
                    _ShallowPickler(io.BytesIO(), self).dump(value)
                except Exception:
                    del self.values[slot.key]
                    self._local_slots.append((slot, type(value).__qualname__))


def load_program(content: bytes, reimport: bool) -> tuple[Program, Any]:
    """Restore a program in this process, and return it with the value that was sent.

    Args:
        content: From `ProgramSerialiser.serialise`.
        reimport: Whether to discard the user's modules that an earlier sweep left here.
    """
    stream = io.BytesIO(content)
    modules = pickle.load(stream)  # noqa: S301 (the caller's own process made it)
    if reimport:
        for name in origins.list_user_modules():
            origins.unload_module(name)
    for name, file in modules:
        _import_module(name, file)
    program, values, local_slots, value = pickle.load(stream)  # noqa: S301
    _set_values(values)
    for slot, type_name in local_slots:
        if type(slot.get_value()).__qualname__ != type_name:
            raise ValueError(
                f"the script set {slot.name} to a {type_name}, which cannot be sent to other "
                "processes; create it inside the function, or use jobs=1"
            )
    return program, value


class _Pickler(cloudpickle.Pickler):
    def __init__(self, stream: io.BytesIO, serialiser: ProgramSerialiser) -> None:
        super().__init__(stream)
        self._serialiser = serialiser

    def reducer_override(self, value: Any) -> Any:
        cls = type(value)
        if cls is Namespace:
            if value.module:
                return _get_module_namespace, (value.module.__name__,)
            names = value.variables.keys() & {"__name__", "__package__", "__file__"}
            return Namespace, ({name: value.variables[name] for name in names},)
        if cls is types.LazyImportType:
            return _get_argument, (value.resolve(),)
        if cls is types.CellType and id(value) in self._serialiser.owner_ids:
            return _create_cell, ()
        if cls is types.FunctionType and id(value) in self._serialiser.owner_ids:
            return self._reduce_function(value)
        if issubclass(cls, types.ModuleType) and id(vars(value)) in self._serialiser.namespaces:
            return _get_module, (value.__name__,)
        if hasattr(cls, "cache_clear") and is_wrapper(value):
            if origins.is_user_definition(value):
                return _create_cache, (value.__wrapped__, value.cache_parameters())
        elif cls is types.FunctionType and _is_imported_wrapper(value):
            code = inspect.unwrap(value).__code__
            return _load_wrapper, (value.__module__, value.__qualname__, code)
        elif not origins.is_user_definition(cls) and (name := find_library_name(value)):
            return _get_attribute, name
        return super().reducer_override(value)

    def _reduce_function(self, function: types.FunctionType) -> Any:
        """Give a function its state at once, since unpickling an instance may call a method."""
        namespace = self._serialiser.namespaces[id(function.__globals__)]
        global_slots = [
            Slot(namespace, name) for name in list_names(function.__code__).global_names
        ]
        values = self._serialiser.list_values(list_function_slots(function) + global_slots)
        names = ["__module__", "__name__", "__qualname__", "__doc__"]
        with suppress(NameError):  # an annotation may name what only a type checker imports
            names += ["__annotations__"] if _is_picklable(function.__annotations__) else []
        attributes = {name: getattr(function, name) for name in names}
        arguments = (function.__code__, namespace, function.__closure__)
        # Packages' submodules that the function reaches as attributes, as in `os.path.join`.
        modules = cloudpickle.cloudpickle._find_imported_submodules(
            function.__code__, [value for _, value in values]
        )
        return _create_function, arguments, (values, attributes, modules), None, None, _set_state


class _ShallowPickler(_Pickler):
    """Tests whether a value can be pickled, apart from the definitions that it refers to."""

    def persistent_id(self, value: Any) -> str | None:
        return "definition" if id(value) in self._serialiser.owner_ids else None


def _is_picklable(annotations: dict[str, Any]) -> bool:
    """Return whether `annotations` can be sent without sending any of the user's classes."""
    with suppress(Exception):
        return b"__main__" not in pickle.dumps(annotations)
    return False


def _is_imported_wrapper(function: types.FunctionType) -> bool:
    """Return whether a library's decorator made `function` from one in the user's module."""
    return (
        isinstance(getattr(function, "__wrapped__", None), types.FunctionType)
        and function.__module__ != "__main__"
        and origins.is_user_definition(function)
        and is_importable(function)
    )


def _import_module(name: str, file: str | None) -> None:
    if name in sys.modules:
        return
    locator = origins.ModuleLocator()
    if locator.find_spec(name) and locator.find_file(name) == file:
        importlib.import_module(name)
    elif file and (spec := spec_from_file_location(name, file)) and spec.loader:
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    else:
        sys.modules[name] = types.ModuleType(name)


def _get_module(name: str) -> types.ModuleType:
    return sys.modules[name]


def _get_module_namespace(name: str) -> Namespace:
    return Namespace(vars(sys.modules[name]), sys.modules[name])


def _get_attribute(module_name: str, name: str) -> Any:
    return getattr(importlib.import_module(module_name), name)


def _get_argument(value: Any) -> Any:
    return value


def _create_cell() -> types.CellType:
    return types.CellType()


def _create_cache(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _create_function(code: types.CodeType, namespace: Namespace, closure: Any) -> Any:
    namespace.variables.setdefault("__builtins__", builtins)
    return types.FunctionType(code, namespace.variables, closure=closure)


def _load_wrapper(module_name: str, qualified_name: str, code: types.CodeType) -> Any:
    wrapper: Any = importlib.import_module(module_name)
    for name in qualified_name.split("."):
        wrapper = getattr(wrapper, name)
    inspect.unwrap(wrapper).__code__ = code
    return wrapper


def _set_state(function: types.FunctionType, state: tuple[Any, dict[str, Any], Any]) -> None:
    values, attributes, _ = state
    for name, value in attributes.items():
        setattr(function, name, value)
    _set_values(values)


def _set_values(values: Sequence[tuple[Slot, Any]]) -> None:
    for slot, value in values:
        if value is not UNBOUND or type(slot.get_value()) is not types.LazyImportType:
            slot.set_value(value)

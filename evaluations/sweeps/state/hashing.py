"""Digests of values, and of the user's functions and classes as they are in memory."""

import copyreg
import hashlib
import io
import math
import os
import sys
import threading
import types
import weakref
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from evaluations.sweeps.dependencies.digests import hash_text
from evaluations.sweeps.origins import (
    CORE_PACKAGES,
    OWN_PACKAGES,
    get_package,
    is_user_definition,
    is_user_namespace,
)
from evaluations.sweeps.state.slots import find_library_name, list_class_slots, list_function_slots

_SCALAR_TYPES = {type(None), bool, int, float, complex, str, bytes, range}
# These cannot be pickled, but hold nothing that a result is computed from.
_STATELESS_TYPES = (
    type(threading.Lock()), type(threading.RLock()), threading.local, threading.Thread, ContextVar,
    weakref.ref, weakref.WeakSet, weakref.WeakKeyDictionary, weakref.WeakValueDictionary,
)  # fmt: skip
_MAX_PATH_LENGTH = 4096


class Reference(NamedTuple):
    """Something that a value leads to, and whose content is not in the value's digest.

    `kind` is one of:

    - `function`, `class`, `module`: the user's definition, whose `id` is `target`;
    - `library`: the name of a top-level package;
    - `path`: a string that names an existing path;
    - `opaque`: the type name of an object whose state cannot be read;
    - `cache`: a wrapper that keeps results or compiled code, whose `id` is `target`.
    """

    kind: str
    target: Any


class Digest(NamedTuple):
    """A value's digest, and the references that it has."""

    text: str
    references: frozenset[Reference]


class _Entry(NamedTuple):
    digest: Digest | None
    """None while the value is being hashed."""
    cycle_depth: float
    """The depth of the outermost unfinished value that this one leads back to."""


class ContentHasher:
    """Hashes values by content. Each object is visited once, so none may change meanwhile."""

    def __init__(self) -> None:
        self.objects: dict[int, Any] = {}
        """Every visited object by `id`. Holding it keeps the `id` from being reused."""
        self._entries: dict[int, _Entry] = {}
        self._cycle_members: list[int] = []
        self._references: set[Reference] = set()
        self._cycle_depth = math.inf
        self._depth = 0

    def hash(self, value: Any) -> Digest:
        """Return the digest of `value`."""
        self._references = set()
        return Digest(self._visit(value), frozenset(self._references))

    def _visit(self, value: Any) -> str:
        if type(value) in _SCALAR_TYPES:
            return repr(value)
        if entry := self._entries.get(id(value)):
            self._cycle_depth = min(self._cycle_depth, entry.cycle_depth)
            if entry.digest is None:
                return f"cycle of {self._depth - entry.cycle_depth}"
            self._references |= entry.digest.references
            return entry.digest.text
        outer_references = self._references
        outer_cycle_depth = self._cycle_depth
        member_count = len(self._cycle_members)
        depth = self._depth
        self.objects[id(value)] = value
        self._entries[id(value)] = _Entry(None, depth)
        self._references = set()
        self._cycle_depth = math.inf
        self._depth += 1
        try:
            parts = self._describe(value)
        except Exception:
            parts = self._describe_opaque(value)
        digest = Digest(hash_text([type(value).__qualname__, parts]), frozenset(self._references))
        self._depth = depth
        if self._cycle_depth < depth:
            self._cycle_members.append(id(value))
        else:
            self._cycle_depth = math.inf
            self._close_cycle(digest, member_count)
        self._entries[id(value)] = _Entry(digest, self._cycle_depth)
        self._references = outer_references | digest.references
        self._cycle_depth = min(outer_cycle_depth, self._cycle_depth)
        return digest.text

    def _close_cycle(self, root_digest: Digest, member_count: int) -> None:
        """Give each member of a finished cycle the content of the whole cycle."""
        while len(self._cycle_members) > member_count:
            member_id = self._cycle_members.pop()
            member_digest = self._entries[member_id].digest
            text = hash_text([root_digest.text, member_digest and member_digest.text])
            self._entries[member_id] = _Entry(root_digest._replace(text=text), math.inf)

    def _visit_all(self, values: Iterable[Any]) -> list[str]:
        values = list(values)
        if set(map(type, values)) <= _SCALAR_TYPES:
            return list(map(repr, values))
        return [self._visit(value) for value in values]

    def _describe(self, value: Any) -> Any:
        value_type = type(value)
        if value_type in (list, tuple):
            return self._visit_all(value)
        if value_type in (set, frozenset):
            return sorted(self._visit_all(value))
        if value_type in (dict, types.MappingProxyType):
            return [self._visit_all(value), self._visit_all(value.values())]
        if value_type in (np.ndarray, np.memmap):
            if value.dtype.hasobject:
                return [value.shape, self._visit_all(value.ravel().tolist())]
            content = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
            return [str(value.dtype), value.shape, hashlib.sha256(content).hexdigest()]
        if value_type is types.CodeType:
            return self._describe_code(value)
        if value_type is types.MethodType:
            return self._visit_all([value.__self__, value.__func__])
        if value_type in (classmethod, staticmethod):
            return self._visit(value.__func__)
        if issubclass(value_type, property):
            return self._visit_all([value.fget, value.fset])
        if issubclass(value_type, cached_property):
            return self._visit(value.func)
        if issubclass(value_type, types.ModuleType):
            return self._describe_module(value)
        if value_type is types.FunctionType:
            return self._describe_function(value)
        if issubclass(value_type, type):
            return self._describe_class(value)
        return self._describe_instance(value)

    def _describe_code(self, code: types.CodeType) -> Any:
        """Leave out the file and the line numbers, so that moving a function changes nothing."""
        signature = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount)
        names = (code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars)
        instructions = (code.co_code, code.co_exceptiontable, code.co_flags)
        return [signature, names, instructions, self._visit_all(code.co_consts)]

    def _describe_module(self, module: types.ModuleType) -> Any:
        if is_user_namespace(vars(module)) or module.__name__ == "__main__":
            self._references.add(Reference("module", id(module)))
        else:
            self._refer_to_library(module.__name__)
        return module.__name__

    def _describe_function(self, function: types.FunctionType) -> Any:
        if is_user_namespace(function.__globals__):
            self._references.add(Reference("function", id(function)))
        elif is_importable(function) and not is_user_definition(function):
            return self._describe_by_name(function)
        else:
            self._refer_to_library(function.__globals__["__name__"])
        slots = list_function_slots(function)
        state = self._visit_all(slot.get_value() for slot in slots)
        names = [slot.name for slot in slots]
        return [function.__qualname__, self._visit(function.__code__), names, state]

    def _describe_class(self, cls: type) -> Any:
        if not is_user_definition(cls):
            return self._describe_by_name(cls)
        self._references.add(Reference("class", id(cls)))
        attributes = {slot.name: slot.get_value() for slot in list_class_slots(cls)}
        members = {name: member.value for name, member in vars(cls).get("_member_map_", {}).items()}
        return [cls.__qualname__, self._visit_all([type(cls), cls.__bases__, attributes, members])]

    def _describe_instance(self, value: Any) -> Any:
        cls = type(value)
        if issubclass(cls, Enum):
            return [self._visit(cls), value.name, self._visit(value.value)]
        if issubclass(cls, _STATELESS_TYPES) or cls is object:
            return None
        if not is_user_definition(cls):
            if name := find_library_name(value):
                self._refer_to_library(name[0])
                return name
            if callable(value) and is_importable(value) and not is_user_definition(value):
                return self._describe_by_name(value)
            if is_wrapper(value):
                return self._describe_wrapper(value)
        if issubclass(cls, io.IOBase) and (value.closed or not value.readable()):
            return None
        if get_package(cls.__module__) in OWN_PACKAGES and _has_default_pickling(cls):
            # Our objects are immutable, and what they compute on demand says nothing new.
            attributes = {
                name: attribute
                for name, attribute in sorted(vars(value).items())
                if not isinstance(getattr(cls, name, None), cached_property)
            }
            return self._visit_all([cls, attributes])
        return [self._visit(cls), self._describe_reduction(value)]

    def _describe_wrapper(self, wrapper: Any) -> Any:
        """Describe a function that `jax.jit`, `functools.cache` or the like has wrapped."""
        self._refer_to_library(type(wrapper).__module__)
        self._references.add(Reference("cache", id(wrapper)))
        parts = [wrapper.__wrapped__, getattr(wrapper, "targetoptions", None)]  # numba's options
        if get_package(type(wrapper).__module__) not in ("functools", "jaxlib", "numba"):
            parts.append(getattr(wrapper, "__dict__", None))
        return self._visit_all(parts)

    def _describe_reduction(self, value: Any) -> Any:
        reducer = copyreg.dispatch_table.get(type(value))
        reduction = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduction, str):
            return reduction
        parts = [list(part) if isinstance(part, Iterator) else part for part in reduction]
        package = get_package(type(value).__module__)
        if package == "pyarrow" or not (
            package in CORE_PACKAGES or is_user_definition(type(value))
        ):
            # Such an object may be a handle, through which compiled code reads a file.
            self._references |= find_path_references(parts[1:3])
        return self._visit_all(parts)

    def _describe_by_name(self, definition: Any) -> Any:
        self._refer_to_library(definition.__module__)
        return [definition.__module__, definition.__qualname__]

    def _describe_opaque(self, value: Any) -> Any:
        self._references.add(Reference("opaque", type(value).__qualname__))
        return None

    def _refer_to_library(self, module_name: str) -> None:
        self._references.add(Reference("library", get_package(module_name)))


def find_path_references(value: Any, depth: int = 3) -> set[Reference]:
    """Return a reference for each existing path in `value` or in its lists, tuples and dicts."""
    if isinstance(value, str | os.PathLike):
        path = str(value)
        is_path = len(path) < _MAX_PATH_LENGTH and os.path.exists(path)  # noqa: PTH110 (never raises)
        return {Reference("path", path)} if is_path else set()
    if type(value) not in (list, tuple, dict) or not depth:
        return set()
    items = list(value.values()) if type(value) is dict else value
    if len(items) > 100 and not find_path_references(items[0], depth - 1):
        return set()  # a corpus, not a list of files
    return {path for item in items for path in find_path_references(item, depth - 1)}


def is_importable(definition: Any) -> bool:
    """Return whether `definition` is what its module and qualified name lead to."""
    owner: Any = sys.modules.get(getattr(definition, "__module__", None) or "")
    for name in str(getattr(definition, "__qualname__", "")).split("."):
        owner = getattr(owner, name, None)
    return owner is definition


def is_wrapper(value: object) -> bool:
    """Return whether `value` is an object that a decorator has put in place of a function."""
    is_descriptor = hasattr(type(value), "__get__") and not isinstance(value, types.MethodType)
    return is_descriptor and callable(value) and hasattr(value, "__wrapped__")


def _has_default_pickling(cls: type) -> bool:
    methods = ("__reduce_ex__", "__reduce__")
    is_default = all(getattr(cls, name) is getattr(object, name) for name in methods)
    return is_default and bool(cls.__dictoffset__) and not issubclass(cls, tuple)

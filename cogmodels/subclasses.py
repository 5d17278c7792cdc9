"""Saving instances of users' subclasses.

A file stores the name of the class and the attributes of the instance. Loading looks the name up
among the classes that are already defined, so it imports nothing and runs no code from the file.
"""

import gc
import sys
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property, reduce
from inspect import getattr_static
from typing import Any

import numpy as np


class UndefinedClassError(ValueError):
    """A saved file names a class that is not defined, or is defined more than once."""


def describe_class(cls: type) -> dict[str, Any]:
    """Return the keyword arguments with which `find_subclass` finds `cls`."""
    description: dict[str, Any] = {"name": cls.__name__, "module": cls.__module__}
    if not _is_bound(cls):
        # A function that defines a class creates another one of the same name in each call.
        description["identity"] = id(cls)
    return description


def find_subclass[Base](
    base: type[Base],
    name: str,
    module: str | None = None,
    identity: int | None = None,
    exclude: Collection[type] = (),
) -> type[Base]:
    """Return the direct or indirect subclass of `base` that is called `name`.

    `module` and `identity` only select among several classes of that name.

    Raises:
        UndefinedClassError: If there is no such class, or the choice is ambiguous.
    """

    def list_candidates() -> list[type[Base]]:
        classes = {cls for cls in _iterate_subclasses(base) if cls.__name__ == name}
        classes -= set(exclude)
        classes = {cls for cls in classes if cls.__module__ == module} or classes
        classes = {cls for cls in classes if id(cls) == identity} or classes
        return list({cls for cls in classes if _is_bound(cls)} or classes)

    if len(list_candidates()) > 1:
        gc.collect()  # A class that has been redefined remains a subclass until it is collected.
    candidates = list_candidates()
    if len(candidates) == 1:
        return candidates[0]
    subject = f"it needs the class {name}, a subclass of {base.__name__}"
    if not candidates:
        origin = f" from the module {module}" if module else ""
        raise UndefinedClassError(f"{subject}{origin}; import or define that class before loading")
    modules = ", ".join(sorted(cls.__module__ for cls in candidates))
    raise UndefinedClassError(
        f"{subject}, but {len(candidates)} classes have that name (in {modules}); define only one "
        "of them before loading"
    )


def _iterate_subclasses(base: type) -> Iterator[Any]:
    children: list[type] = type.__subclasses__(base)
    for cls in children:
        yield cls
        yield from _iterate_subclasses(cls)


def _is_bound(cls: type) -> bool:
    """Return whether the qualified name of `cls` refers to it in its module."""
    module: Any = sys.modules.get(cls.__module__)
    names = cls.__qualname__.split(".")
    return reduce(lambda owner, name: getattr(owner, name, None), names, module) is cls


def get_attributes(instance: Any) -> dict[str, Any]:
    """Return the attributes of `instance`, including slots and excluding cached properties."""
    state = object.__getstate__(instance)
    dictionaries: Any = state if isinstance(state, tuple) else (state,)
    return {
        name: value
        for dictionary in dictionaries
        for name, value in (dictionary or {}).items()
        if not isinstance(getattr_static(type(instance), name, None), cached_property)
    }


def serialise_attributes(
    cls: type, attributes: Mapping[str, Any], prefix: str
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Convert `attributes` to JSON values, and arrays whose names start with `prefix`.

    Raises:
        ValueError: If an attribute has a type that cannot be stored without code.
    """
    arrays: dict[str, np.ndarray] = {}

    def encode(name: str, value: Any) -> Any:
        if value is None or isinstance(value, np.generic) or type(value) in (bool, int, float, str):
            return value
        if type(value) in (list, tuple):
            return {type(value).__name__: [encode(name, element) for element in value]}
        if type(value) is dict:
            return {"dict": [encode(name, item) for item in value.items()]}
        if hasattr(value, "__array_namespace__") and np.asarray(value).dtype != object:
            arrays[key := f"{prefix}{len(arrays)}"] = np.asarray(value)
            return {"array": key}
        raise ValueError(
            f"cannot save {cls.__name__}.{name}, which contains a {type(value).__name__}. Store "
            "numbers, strings, arrays, or lists, tuples and dicts of those, or make it a class "
            "attribute"
        )

    values = {}
    for name, value in attributes.items():
        # A default that is a function comes from the class definition when the file is loaded.
        is_default_function = callable(value) and value is getattr_static(cls, name, None)
        values[name] = {"default": None} if is_default_function else encode(name, value)
    return values, arrays


def restore_attributes(
    instance: Any, values: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Set the attributes that `serialise_attributes` stored, even if `instance` is frozen."""

    def decode(name: str, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        ((tag, content),) = value.items()
        if tag == "array":
            return arrays[content]
        if tag == "default":
            return getattr_static(type(instance), name)
        container = {"list": list, "tuple": tuple, "dict": dict}[tag]
        return container(decode(name, element) for element in content)

    for name, value in values.items():
        if name.startswith("__"):
            raise ValueError(f"{name!r} is not a valid attribute name")
        object.__setattr__(instance, name, decode(name, value))

"""The places in which the user's program keeps a value: globals, attributes and closures."""

import sys
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, EnumType
from functools import cache
from types import (
    CellType,
    FunctionType,
    GetSetDescriptorType,
    LazyImportType,
    MemberDescriptorType,
    ModuleType,
)
from typing import Any, NamedTuple

from evaluations.sweeps.origins import get_module_namespace, get_package


class Unbound(Enum):
    """The value of a slot that holds nothing."""

    UNBOUND = "unbound"


UNBOUND = Unbound.UNBOUND


@dataclass(eq=False)
class Namespace:
    """The globals of a script, a notebook or a module."""

    variables: dict[str, Any]
    module: ModuleType | None = None
    """The module, if a worker must import it. Otherwise a worker makes a new dictionary."""


class Slot(NamedTuple):
    """An attribute `name` of a class, function, cell or module, or a global of a `Namespace`."""

    owner: Any
    name: str

    def get_value(self) -> Any:
        """Return the slot's own value, never an inherited one, or `UNBOUND`."""
        if isinstance(self.owner, CellType):
            with suppress(ValueError):
                return self.owner.cell_contents
            return UNBOUND
        if isinstance(self.owner, FunctionType) and self.name in ("__defaults__", "__kwdefaults__"):
            return getattr(self.owner, self.name)
        return get_variables(self.owner).get(self.name, UNBOUND)

    def set_value(self, value: Any) -> None:
        """Bind the slot to `value`, or unbind it if that is `UNBOUND`."""
        if self.get_value() is value:
            return
        if isinstance(self.owner, Namespace):
            if value is UNBOUND:
                del self.owner.variables[self.name]
            else:
                self.owner.variables[self.name] = value
            return
        base = type if isinstance(self.owner, type) else object  # the owner may be frozen
        if value is UNBOUND:
            base.__delattr__(self.owner, self.name)
        else:
            base.__setattr__(self.owner, self.name, value)

    @property
    def key(self) -> tuple[int, str]:
        """Identifies the slot, although its owner may be unhashable."""
        return id(self.owner), self.name

    def resolve_value(self) -> Any:
        """Return the value, with a lazy import resolved. One that fails is `UNBOUND`."""
        value = self.get_value()
        if type(value) is not LazyImportType:
            return value
        with suppress(ImportError):
            return value.resolve()
        return UNBOUND


def get_variables(owner: Any) -> Any:
    """Return the mapping of names to values of a `Namespace` or of any object with a `__dict__`."""
    return owner.variables if isinstance(owner, Namespace) else vars(owner)


def is_dunder(name: str) -> bool:
    """Return whether `name` is one of Python's own, such as `__doc__`."""
    return name.startswith("__") and name.endswith("__")


def list_function_slots(function: FunctionType) -> list[Slot]:
    """Return a function's defaults, attributes and closure, but not its globals."""
    names = ["__defaults__", "__kwdefaults__", *vars(function)]
    cells = [Slot(cell, "cell_contents") for cell in function.__closure__ or ()]
    return [Slot(function, name) for name in names] + cells


def list_class_slots(cls: type) -> list[Slot]:
    """Return a class's own methods and data, without what Python and metaclasses add."""
    slots = []
    for name, value in vars(cls).items():
        is_method = hasattr(type(value), "__get__") and not name.startswith("__annotat")
        is_layout = isinstance(value, GetSetDescriptorType | MemberDescriptorType)
        is_enum_internal = isinstance(cls, EnumType) and (
            name in cls.__members__ or (name.startswith("_") and name.endswith("_"))
        )
        is_internal = is_layout or is_enum_internal or name == "_abc_impl"
        if not is_internal and (is_method or not is_dunder(name)):
            slots.append(Slot(cls, name))
    return slots


def find_library_name(value: object) -> tuple[str, str] | None:
    """Return the module and name of a library's own instance, such as `os.environ`.

    Such an object is shared by the whole process, so it is never hashed, copied or sent.
    """
    for name in ("stdin", "stdout", "stderr"):
        if value is getattr(sys, name):
            return "sys", name
    module_name = str(type(value).__module__)
    for candidate in (module_name, get_package(module_name)):
        module = sys.modules.get(candidate)
        if module is not None and candidate != "builtins":
            name = _index_module(module).get(id(value), "")
            if name and get_module_namespace(module).get(name) is value:
                return candidate, name
    return None


@cache
def _index_module(module: ModuleType) -> dict[int, str]:
    return {id(value): name for name, value in get_module_namespace(module).copy().items()}

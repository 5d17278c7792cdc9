"""The part of the user's program that a sweep's cells can reach."""

import os
import sys
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.machinery import SourceFileLoader
from types import FunctionType, ModuleType
from typing import Any

from evaluations.sweeps import origins
from evaluations.sweeps.dependencies import environment
from evaluations.sweeps.dependencies.digests import get_code_version, hash_file, hash_text
from evaluations.sweeps.state import bytecode, libraries
from evaluations.sweeps.state.hashing import ContentHasher, Digest, Reference, is_importable
from evaluations.sweeps.state.slots import (
    Namespace,
    Slot,
    is_dunder,
    list_class_slots,
    list_function_slots,
)


@dataclass
class Program:
    """The state that every cell starts from, wherever it runs."""

    slots: list[Slot] = field(default_factory=list)
    open_owners: list[Any] = field(default_factory=list)
    """The namespaces, classes and functions to which a cell could add attributes."""
    module_names: set[str] = field(default_factory=set)
    """The user's modules whose state is in `slots`."""
    library_names: set[str] = field(default_factory=set)
    caches: list[Any] = field(default_factory=list)
    """The user's functions that are wrapped by `functools.cache`, `jax.jit` or the like."""
    library_settings: libraries.Settings = field(default_factory=libraries.get_settings)
    changes_library_settings: bool = False
    """Whether the code names a function that changes one of `library_settings`."""
    variables: dict[str, str | None] = field(default_factory=dict)
    """The environment variables that the code names."""
    recursion_limit: int = field(default_factory=sys.getrecursionlimit)
    warning_filters: list[Any] = field(default_factory=lambda: list(warnings.filters))
    untraceable_reason: str | None = None


class ProgramAnalyser:
    """Follows references from a sweep's settings, to hash them and to build its `Program`.

    A function reaches the globals that it names, and a module all of its own. The digests are of
    the objects in memory, so they describe the code as it was imported and the values as the
    script left them. What a cell reaches outside the interpreter is recorded as it runs.
    """

    def __init__(self) -> None:
        self.hasher = ContentHasher()
        self.namespaces: dict[int, Namespace] = {}
        """By the `id` of its dictionary."""
        self.handle_paths: set[str] = set()
        """The paths in libraries' objects, through which compiled code may read."""
        self._program = Program(variables=dict(environment.get_native_variables()))
        self._slots: dict[tuple[int, str], Slot] = {}
        self._nodes: dict[Reference, Digest] = {}
        self._closures: dict[frozenset[Reference], str] = {}
        self._used_names: set[str] = set()
        self._opaque_types: dict[str | None, str] = {}
        self._locator = origins.ModuleLocator()
        self._process_digest = hash_text(
            [get_code_version(), self._program.library_settings, self._program.variables]
        )

    def hash(self, value: Any) -> str:
        """Return a digest of `value`, of all that it reaches, and of the libraries' settings."""
        digest = self.hasher.hash(value)
        self._note_opaque(None, digest)
        if digest.references not in self._closures:
            self._closures[digest.references] = self._hash_closure(digest.references)
        return hash_text([self._process_digest, digest.text, self._closures[digest.references]])

    def build_program(self) -> Program:
        """Return the state that the values hashed so far reach."""
        program = self._program
        program.slots = list(self._slots.values())
        program.changes_library_settings = any(
            names <= self._used_names for names in libraries.SETTER_NAMES
        )
        # A module may hold an exhausted reader or a closed connection that no code uses.
        is_dynamic = bool({"getattr", "vars", "globals"} & self._used_names)
        for name, type_name in self._opaque_types.items():
            if name is None or name in self._used_names or is_dynamic:
                program.untraceable_reason = (
                    f"it can reach {name or 'a setting'}, whose {type_name} cannot be hashed"
                )
        return program

    def _hash_closure(self, references: frozenset[Reference]) -> str:
        visited = set(references)
        pending = sorted(references, key=str)
        while pending:
            reference = pending.pop()
            if reference not in self._nodes:
                self._nodes[reference] = self._expand(reference)
            new_references = self._nodes[reference].references - visited
            pending += sorted(new_references, key=str)
            visited |= new_references
        return hash_text(sorted({self._nodes[reference].text for reference in visited}))

    def _expand(self, reference: Reference) -> Digest:
        """Add a node's slots to the program, and return its digest and its edges."""
        target = reference.target
        text = ""
        references: Iterable[Reference] = ()
        match reference.kind:
            case "function":
                references = self._expand_function(self.hasher.objects[target])
            case "class":
                references = self._expand_class(self.hasher.objects[target])
            case "module":
                references = self._expand_module(self.hasher.objects[target])
            case "namespace":
                namespace = self.namespaces[target]
                self._program.open_owners.append(namespace)
                names = [name for name in namespace.variables if not is_dunder(str(name))]
                references = [Reference("global", (target, name)) for name in names]
            case "global":
                return self._expand_slot(Slot(self.namespaces[target[0]], target[1]))
            case "source":
                text = self._hash_source(self.namespaces[target])
            case "import":
                references = self._expand_import(target)
            case "library" if target not in origins.CORE_PACKAGES:
                self._program.library_names.add(target)
                digests = list(map(self._expand_slot, libraries.list_library_slots(target)))
                text = hash_text(sorted(digest.text for digest in digests))
                references = [edge for digest in digests for edge in digest.references]
            case "library":
                self._program.library_names.add(target)
            case "argv":
                return self._expand_slot(Slot(sys, "argv"))
            case "variable":
                self._program.variables[target] = os.environ.get(target)
                text = hash_text([target, os.environ.get(target)])
            case "path":
                self.handle_paths.add(target)
            case "cache":
                self._program.caches.append(self.hasher.objects[target])
        return Digest(text, frozenset(references))

    def _expand_slot(self, slot: Slot) -> Digest:
        self._add_slots([slot])
        digest = self.hasher.hash(slot.resolve_value())
        self._note_opaque(slot.name, digest)
        owner = slot.owner.module if isinstance(slot.owner, Namespace) else slot.owner
        owner_name = getattr(owner, "__name__", None)
        return digest._replace(text=hash_text([owner_name, slot.name, digest.text]))

    def _expand_function(self, function: FunctionType) -> list[Reference]:
        self._add_slots(list_function_slots(function))
        self._program.open_owners.append(function)
        namespace_id = self._add_namespace(function.__globals__)
        names = bytecode.list_names(function.__code__)
        self._used_names |= names.all_names
        references = [Reference("global", (namespace_id, name)) for name in names.global_names]
        references += self._list_imports(names, function.__globals__.get("__package__"))
        if self.namespaces[namespace_id].module:
            references.append(Reference("source", namespace_id))
        if names.reads_any_global:
            references.append(Reference("namespace", namespace_id))
        if {"argv", "parse_args", "parse_known_args"} & names.all_names:
            references.append(Reference("argv", None))
        if {"environ", "getenv"} & names.all_names:
            references += [
                Reference("variable", name)
                for name in names.strings
                if name.isidentifier() and not environment.is_placement_variable(name)
            ]
        return references

    def _expand_class(self, cls: type) -> list[Reference]:
        self._add_slots(list_class_slots(cls))
        self._program.open_owners.append(cls)
        if cls.__module__ == "__main__" or not is_importable(cls):
            return []
        return [Reference("source", self._add_namespace(vars(sys.modules[cls.__module__])))]

    def _expand_module(self, module: ModuleType) -> list[Reference]:
        namespace_id = self._add_namespace(vars(module))
        self.namespaces[namespace_id].module = module
        return [Reference("namespace", namespace_id), Reference("source", namespace_id)]

    def _expand_import(self, module_name: str) -> Iterable[Reference]:
        """Follow an import statement in a function to the imported modules that it can reach."""
        if module := sys.modules.get(module_name):
            return self.hasher.hash(module).references
        # The cell will import it from its file, and it may import modules that the script changed.
        spec = self._locator.find_spec(module_name)
        if not (spec and isinstance(spec.loader, SourceFileLoader) and spec.origin):
            return ()
        if origins.is_user_file(spec.origin, origins.get_package(module_name)):
            with suppress(SyntaxError, OSError, ValueError):
                code = spec.loader.source_to_code(spec.loader.get_data(spec.origin), spec.origin)
                names = bytecode.list_names(code)
                self._used_names |= names.all_names
                return self._list_imports(names, spec.parent)
        return ()

    def _list_imports(self, names: bytecode.CodeNames, package: str | None) -> list[Reference]:
        module_names = bytecode.list_import_candidates(names, package)
        if names.imports_any_module:
            module_names |= {
                name
                for name, module in origins.list_user_modules().items()
                if type(getattr(module.__spec__, "loader", None)) is SourceFileLoader
            }
        return [Reference("import", name) for name in module_names]

    def _hash_source(self, namespace: Namespace) -> str:
        """Hash a module's file too: importing it may have had effects outside its own globals."""
        name = namespace.variables.get("__name__", "")
        self._program.module_names.add(name)
        with suppress(OSError, KeyError, TypeError):
            return "" if name == "__main__" else hash_file(namespace.variables["__file__"])
        return ""

    def _add_namespace(self, variables: dict[str, Any]) -> int:
        if id(variables) not in self.namespaces:
            name = variables.get("__name__")
            module = sys.modules.get(str(name))
            is_module = module is not None and vars(module) is variables and name != "__main__"
            self.namespaces[id(variables)] = Namespace(variables, module if is_module else None)
        return id(variables)

    def _add_slots(self, slots: Iterable[Slot]) -> None:
        self._slots |= {slot.key: slot for slot in slots}

    def _note_opaque(self, name: str | None, digest: Digest) -> None:
        for reference in digest.references:
            if reference.kind == "opaque":
                self._opaque_types[name] = reference.target

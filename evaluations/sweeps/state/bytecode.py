"""Which globals and modules a piece of the user's code can reach by name."""

import dis
import re
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

_GLOBAL_OPERATIONS = {
    "LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS",
}  # fmt: skip
_DYNAMIC_BUILTINS = {"globals", "eval", "exec"}
_DYNAMIC_ATTRIBUTES = {"__globals__", "f_globals", "__subclasses__"}
_DYNAMIC_IMPORTS = {"import_module", "__import__", "resolve_name"}
# pandas reads `@limit` in a query, and formula libraries `f(x)`, from the caller's globals.
_NAME_IN_EXPRESSION = re.compile(r"@(\w+)|\b(\w+)\(")


class CodeNames(NamedTuple):
    """The names in a code object and in those nested in it."""

    global_names: frozenset[str]
    all_names: frozenset[str]
    """The global names and the attribute names."""
    imports: frozenset[str]
    """Modules, and names that are imported from them. A relative import has lost its dots."""
    strings: frozenset[str]

    @property
    def reads_any_global(self) -> bool:
        """Whether the code can reach globals that it does not name."""
        is_dynamic = self.global_names & _DYNAMIC_BUILTINS or self.all_names & _DYNAMIC_ATTRIBUTES
        return bool(is_dynamic) or {"sys", "modules"} <= self.all_names

    @property
    def imports_any_module(self) -> bool:
        """Whether the code can reach modules that it does not name."""
        return bool(self.all_names & _DYNAMIC_IMPORTS) or {"sys", "modules"} <= self.all_names


@lru_cache(maxsize=4096)
def list_names(code: CodeType) -> CodeNames:
    """Return the names that `code` uses."""
    global_names = set()
    all_names: set[str] = set()
    imports = set()
    strings = set()
    for nested_code in _walk_code(code):
        all_names.update(nested_code.co_names)
        strings |= {constant for constant in nested_code.co_consts if isinstance(constant, str)}
        module_name = ""
        for instruction in dis.get_instructions(nested_code):
            if instruction.opname in _GLOBAL_OPERATIONS:
                global_names.add(instruction.argval)
            elif instruction.opname == "IMPORT_NAME":
                module_name = instruction.argval
                imports.add(module_name)
            elif instruction.opname == "IMPORT_FROM":
                imports.add(f"{module_name}.{instruction.argval}".lstrip("."))
    for string in strings:
        global_names.update(map("".join, _NAME_IN_EXPRESSION.findall(string)))
    return CodeNames(*map(frozenset, (global_names, all_names | global_names, imports, strings)))


def list_import_candidates(names: CodeNames, package: str | None) -> set[str]:
    """Return every module that the imports in `names` could mean, in code of `package`."""
    prefixes = ["", *(f"{parent}." for parent in list_parent_names(package or ""))]
    full_names = (f"{prefix}{name}".strip(".") for prefix in prefixes for name in names.imports)
    return {parent for name in full_names for parent in list_parent_names(name)}


def list_parent_names(module_name: str) -> list[str]:
    """Return the name of a module and of each package above it.

    >>> list_parent_names("a.b.c")
    ['a', 'a.b', 'a.b.c']
    """
    parts = module_name.split(".") if module_name else []
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]


def _walk_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _walk_code(constant)

"""`python docs/reference.py` writes api.md from the public names' signatures and docstrings."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from cogmodels.files import replacing

PACKAGES = ("cogmodels", "microworld", "concepts", "evaluations")
_INTRODUCTION = """# Reference

Every public name, from its docstring. `help(name)` gives the rest, and the
[other pages](../README.md#documentation) give examples. Bad input raises `ValueError`.

| Wherever it appears | Means |
| --- | --- |
| `seed` | The one source of every random draw |
| `k` | How many answers to list |
| `exclude`, `among` | Words that an answer must not, or may only, have |
| `max_terms` | The most words in a decomposition |
| `vectors`, `triples`, `corpus` | In a study or a command: the word vectors, the facts, the text |
| `items` | How many test items a study draws |
| `split` | `test`, or `development` for choosing settings |
| `ax` | Axes to draw on, which are returned |
| `save`, `load`; `read`, `write` | Our own [format](formats.md#saved-models); a text file |
"""


def _signature(name: str, thing: Any) -> str:
    if not callable(thing) or (isinstance(thing, type) and issubclass(thing, Exception)):
        return name
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(thing).parameters.values()
        if each.name not in ("self", "cls")
    ]
    return f"{name}{inspect.Signature(parameters)}".replace("'", '"')


def _summary(thing: Any) -> str:
    text = inspect.getdoc(thing) or ""
    return " ".join(re.split(r"\n\n|\n>>>", text)[0].split())


def _members(kind: type) -> Iterator[str]:
    ours = [base for base in kind.__mro__ if base.__module__.partition(".")[0] in PACKAGES]
    for name in dict.fromkeys(name for base in ours for name in vars(base) if name[0] != "_"):
        member = getattr(kind, name)
        if inspect.isroutine(member) or isinstance(member, property | cached_property):
            about = _summary(member)
            yield f"- `{_signature(name, member)}`{': ' * bool(about)}{about}"


def page() -> str:
    parts = [_INTRODUCTION]
    for package in map(import_module, PACKAGES):
        parts.append(f"## {package.__name__}\n")
        for name in sorted(package.__all__, key=str.lower):
            thing = getattr(package, name)
            parts.append(f"### {name}\n\n`{_signature(name, thing)}`\n\n{_summary(thing)}\n")
            if isinstance(thing, type) and (members := "\n".join(_members(thing))):
                parts.append(f"{members}\n")
    return "\n".join(parts)


if __name__ == "__main__":
    with replacing(Path(__file__).with_name("api.md")) as file:
        file.write(page().encode())

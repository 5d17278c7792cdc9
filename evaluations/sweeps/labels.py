"""How settings appear in a table: as values that differ whenever the settings do."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

_MAX_ARGUMENTS_LENGTH = 80


def describe(value: Any) -> str:
    """Return the name or text of `value`, which is the same in every run but need not be unique."""
    name = getattr(getattr(value, "func", value), "__name__", None)
    if isinstance(name, str):
        return name
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(str(value).split()))


def format_field(value: Any) -> str | int | float:
    """Return a number or a string as it is, and a description of any other `value`.

    >>> format_field(partial(round, ndigits=2))
    'round(ndigits=2)'
    """
    if isinstance(value, np.generic):
        value = value.item()
    if value is None:
        return "none"  # an empty field means that there is no such setting
    if type(value) in (bool, int, float, str):
        return value
    if isinstance(value, partial):
        return _format_call(describe(value), value.args, value.keywords)
    cls = type(value)
    has_default_text = cls.__repr__ is object.__repr__ and cls.__str__ is object.__str__
    if has_default_text and not hasattr(value, "__name__"):
        attributes = getattr(value, "__dict__", {})
        public_attributes = {name: attributes[name] for name in attributes if name[0] != "_"}
        return _format_call(cls.__name__, (), public_attributes)
    return value if isinstance(value, int | float) else describe(value)


def label_settings(
    combinations: Sequence[Mapping[str, Any]], hash_value: Callable[[Any], str]
) -> list[dict[str, Any]]:
    """Format the values of settings so that different values get different fields.

    Args:
        combinations: For each job, its settings by name.
        hash_value: Returns a digest of a value's content.

    Returns:
        The same mappings with fields for values. Where the fields of a setting would compare
        equal or be written alike, scalars are shown by `repr`, and other values are numbered.

    >>> label_settings([{"x": 1}, {"x": "1"}, {"x": 2}], repr)
    [{'x': '1'}, {'x': "'1'"}, {'x': 2}]
    """
    digests = [
        {name: hash_value(value) for name, value in settings.items()} for settings in combinations
    ]
    values: dict[str, dict[str, Any]] = defaultdict(dict)
    for settings, setting_digests in zip(combinations, digests, strict=True):
        for name, value in settings.items():
            values[name].setdefault(setting_digests[name], value)
    fields = {name: _label_values(values[name]) for name in values}
    return [
        {name: fields[name][digest] for name, digest in setting_digests.items()}
        for setting_digests in digests
    ]


def _label_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return a distinct field for each value, by the value's digest."""
    fields = {digest: format_field(value) for digest, value in values.items()}
    for group in _find_collisions(fields):
        for digest in group:
            if isinstance(values[digest], str | int | float | None):
                fields[digest] = repr(values[digest])
    while groups := _find_collisions(fields):
        for group in groups:
            for number, digest in enumerate(group, 1):
                fields[digest] = f"{fields[digest]} #{number}"
    return fields


def _find_collisions(fields: Mapping[str, Any]) -> list[list[str]]:
    """Group the keys of fields that are equal, as 1 and True are, or are written alike."""
    groups = defaultdict(list)
    numbers_by_text = {str(field): field for field in fields.values() if not isinstance(field, str)}
    for digest, field in fields.items():
        groups[numbers_by_text.get(str(field), field)].append(digest)
    return [group for group in groups.values() if len(group) > 1]


def _format_call(name: str, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> str:
    texts = [*map(describe, arguments), *(f"{key}={describe(keywords[key])}" for key in keywords)]
    text = ", ".join(texts)
    return f"{name}({text if len(text) <= _MAX_ARGUMENTS_LENGTH else '...'})"

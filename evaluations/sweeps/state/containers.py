"""Copying large containers of plain data, such as a corpus, far faster than pickling does."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

_MIN_LENGTH = 1000
_CONTAINER_TYPES = (list, tuple, dict, set, frozenset)
_SCALAR_TYPES = {type(None), bool, int, float, complex, str, bytes}


def is_large_container(value: Any) -> bool:
    """Return whether `value` is a built-in container or a table that is worth a faster copy."""
    return (type(value) in _CONTAINER_TYPES or _is_table(value)) and len(value) >= _MIN_LENGTH


def find_copier(container: Any) -> Callable[[], Any] | None:
    """Return a function that deep-copies `container`, if it holds scalars or lists of them."""
    if _is_table(container):
        # pandas copies a column when it is first written to, but not the objects in it.
        has_objects = (container.dtypes == "object").any()
        return None if has_objects else lambda: container.copy(deep=False)
    container_type = type(container)
    items = container.values() if container_type is dict else container
    if container_type is dict and not _is_immutable(container):
        return None
    if _is_immutable(items):
        return lambda: container_type(container)
    # Lists that are one object must stay so, which pickling takes care of.
    are_distinct_lists = set(map(type, items)) == {list} and len(set(map(id, items))) == len(items)
    if not (are_distinct_lists and _is_immutable(list(chain.from_iterable(items)))):
        return None
    if container_type is dict:
        return lambda: dict(zip(container, map(list.copy, items), strict=True))
    return lambda: container_type(map(list.copy, items))


def _is_table(value: Any) -> bool:
    return type(value).__name__ == "DataFrame" and type(value).__module__.startswith("pandas")


def _is_immutable(items: Iterable[Any]) -> bool:
    item_types = set(map(type, items))
    if item_types == {tuple}:
        item_types = set(map(type, chain.from_iterable(items)))
    return item_types <= _SCALAR_TYPES

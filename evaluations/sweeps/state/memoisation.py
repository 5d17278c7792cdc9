"""Keeping a user's `functools.cache` across cells, without letting its values leak between them."""

from collections.abc import Callable
from functools import lru_cache, update_wrapper
from typing import Any

from evaluations.sweeps.state.snapshot import BulkStore, Snapshot

_IMMUTABLE_TYPES = (type(None), bool, int, float, str)


class IsolatedCache:
    """Computes each result once for a sweep, and gives each cell a copy of it.

    It starts empty, so that what the function reads is traced.

    Args:
        wrapper: A function that `functools.cache` or `functools.lru_cache` has wrapped.
    """

    def __init__(self, wrapper: Any) -> None:
        function = wrapper.__wrapped__
        create_cache = lru_cache(**wrapper.cache_parameters())

        @create_cache
        def get_snapshot(*arguments: Any, **keywords: Any) -> Any:
            value = function(*arguments, **keywords)
            return value if type(value) in _IMMUTABLE_TYPES else Snapshot(value, BulkStore())

        def get_copy(*arguments: Any, **keywords: Any) -> Any:
            snapshot = get_snapshot(*arguments, **keywords)
            return snapshot.copy()[0] if isinstance(snapshot, Snapshot) else snapshot

        self.replacement = create_cache(update_wrapper(get_copy, function))
        """The function that cells call in place of `wrapper`."""
        self.clear_results: Callable[[], None] = get_snapshot.cache_clear
        self.clear_copies: Callable[[], None] = self.replacement.cache_clear

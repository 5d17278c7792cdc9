"""Compiling kernels with numba, wherever the package is installed."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from cogmodels.caching import cache_folder


def compile_cached(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return `numba.njit(**options)`, with a disk cache if any directory for it is writable.

    numba tries `NUMBA_CACHE_DIR`, the package's directory and the user's cache directory, and then
    raises `RuntimeError`. The fallbacks are `COGMODELS_CACHE`, and compiling in each process.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        config: Any = numba.config  # Its attributes are created at run time.
        configured_directory = config.CACHE_DIR
        try:
            for directory in (configured_directory, str(cache_folder().absolute() / "kernels")):
                config.CACHE_DIR = directory  # numba reads it only during decoration.
                with suppress(RuntimeError):
                    return numba.njit(cache=True, **options)(function)
        finally:
            config.CACHE_DIR = configured_directory
        return numba.njit(**options)(function)

    return decorate

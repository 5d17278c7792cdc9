"""How JAX is run: with compiled code kept between runs, and at full precision."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import jax
from jax.experimental.compilation_cache import compilation_cache

from cogmodels.caching import cache_folder

_LEAST_SECONDS = "jax_persistent_cache_min_compile_time_secs"


@contextmanager
def cached_compilation() -> Iterator[None]:
    """Use JAX's cache on disk. By itself it keeps only what took a second, and ours takes less."""
    before = getattr(jax.config, _LEAST_SECONDS)
    jax.config.update(_LEAST_SECONDS, 0.0 if _ours() else before)
    try:
        # A GPU would otherwise multiply at about three digits.
        with jax.default_matmul_precision("highest"):
            yield
    finally:
        jax.config.update(_LEAST_SECONDS, before)


def memory_for_batches() -> int:
    """A quarter of the device's, and no more than the host can be expected to hold as well."""
    limit = (jax.devices()[0].memory_stats() or {}).get("bytes_limit", 4_000_000_000)
    return min(limit // 4, 16_000_000_000)


@cache
def _ours() -> bool:
    """Name a folder for it, unless the user has. Machines that share it each get one."""
    folder = cache_folder() / "compiled" / platform.node()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if jax.config.values["jax_compilation_cache_dir"] or not os.access(folder, os.W_OK):
        return False
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_compilation_cache_max_size", 200_000_000)
    compilation_cache.reset_cache()
    return True

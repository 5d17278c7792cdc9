"""Digests of files, directories, and the installed version of cogmodels."""

import hashlib
import os
import sys
import time
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path

from cogmodels import archives
from evaluations.sweeps.origins import list_own_directories

LIBRARIES = ("cogmodels", "jax", "jaxlib", "optax", "equinox", "numpy", "scipy", "pandas", "numba")
MAX_DIRECTORY_FILES = 100_000
_TIMESTAMP_RESOLUTION_SECONDS = 2


def hash_text(value: object) -> str:
    """Return a digest of `ascii(value)`."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


@cache
def get_versions() -> dict[str, str]:
    """Return the installed version of each numerical library."""
    return {name: metadata.version(name) for name in LIBRARIES}


@cache
def get_code_version() -> str:
    """Return a digest of our source and presets, and of Python's and the libraries' versions."""
    digests = list(map(hash_path, list_own_directories()))
    return hash_text([digests, get_versions(), sys.version_info[:2]])[:16]


def hash_path(path: Path) -> str:
    """Return a digest of a file, or of all the visible files in a directory.

    Raises:
        ValueError: If `path` cannot be read, or has over `MAX_DIRECTORY_FILES` files.
    """
    with archives.explained(path):
        if not path.is_dir():
            return hash_file(path)
        digests: list[tuple[str, str]] = []
        for file in _walk_visible_files(path):
            if len(digests) == MAX_DIRECTORY_FILES:
                raise ValueError(
                    f"the directory {path} is an input, but has over {MAX_DIRECTORY_FILES:,} files"
                )
            digests.append((file.relative_to(path).as_posix(), hash_file(file)))
        return hash_text(digests)


def hash_file(path: Path | str) -> str:
    """Return the SHA-256 digest of a regular file."""
    status = os.stat(path)  # noqa: PTH116 (a Path would double the time of a cache hit)
    if time.time() - max(status.st_mtime, status.st_ctime) < _TIMESTAMP_RESOLUTION_SECONDS:
        return _read_digest(path)  # a second write could still leave the timestamps unchanged
    signature = (status.st_dev, status.st_ino, status.st_size)
    return _read_cached_digest(path, (*signature, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=2**16)
def _read_cached_digest(path: Path | str, signature: tuple[int, ...]) -> str:
    return _read_digest(path)


def _read_digest(path: Path | str) -> str:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return hashlib.file_digest(file, "sha256").hexdigest()


def _walk_visible_files(directory: Path) -> Iterator[Path]:
    for root, subdirectories, names in os.walk(directory):
        subdirectories[:] = sorted(
            name for name in subdirectories if name[0] != "." and name != "__pycache__"
        )
        paths = (Path(root, name) for name in sorted(names) if name[0] != ".")
        yield from filter(Path.is_file, paths)

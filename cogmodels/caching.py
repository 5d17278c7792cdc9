"""Keeping what was slow to read. An entry is one file, so it changes whole or not at all."""

import hashlib
import os
import warnings
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import platformdirs

from cogmodels import archives, files


def cache_folder() -> Path:
    return Path(os.environ.get("COGMODELS_CACHE") or platformdirs.user_cache_path("cogmodels"))


class Cache[Kept](NamedTuple):
    name: str
    version: int
    write: Callable[[Kept, BinaryIO], object]
    read: Callable[[BinaryIO], Kept]

    def get(self, sources: Sequence[Path], options: object, make: Callable[[], Kept]) -> Kept:
        """What `make` gives for these files as they are now. A damaged entry is made again."""
        with archives.explained(sources[0]):
            subject = _digest([str(sources[0].resolve()), options])
            state = _digest([self.version, *map(files.stamp, sources)])
        entry = cache_folder() / self.name / f"{subject}-{state}"
        with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return self._opened(entry)
        made = make()
        try:
            with files.replacing(entry) as file:
                self.write(made, file)
            for stale in set(entry.parent.glob(f"{subject}*")) - {entry}:
                stale.unlink(missing_ok=True)
            return self._opened(entry)
        except (OSError, ValueError) as error:
            warnings.warn(f"{error}; set COGMODELS_CACHE to make later loads fast", stacklevel=3)
        return made

    def _opened(self, entry: Path) -> Kept:
        with entry.open("rb") as file:
            return self.read(file)


def _digest(parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]

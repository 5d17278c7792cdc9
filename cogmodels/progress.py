"""Progress bars that appear only once the work has proved long."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

_quiet = ContextVar("quiet", default=False)


class _ProgressBar(tqdm):
    _lock = threading.RLock()  # tqdm's own is a semaphore, for which Python starts a process


def progress(label: str, total: int, unit: str, *, ignore_quiet: bool = False) -> tqdm:
    disable = _quiet.get() and not ignore_quiet
    return _ProgressBar(desc=label, total=total, unit=unit, delay=2, leave=False, disable=disable)


@contextmanager
def quiet() -> Iterator[None]:
    """Hide the bars of work that is one step of something with its own bar."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)

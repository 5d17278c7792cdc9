"""Sharing compiled work among the cores of one process."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from threadpoolctl import ThreadpoolController

_alone = ContextVar("alone", default=False)


@cache
def _cores() -> int:
    from joblib import cpu_count  # it knows containers' limits, but is slow to import

    return cpu_count()


def available() -> int:
    return 1 if _alone.get() else _cores()


def each[Item, Result](job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`job` on every item, in order. Only a job that releases the interpreter's lock gains."""
    if (threads := min(available(), len(items))) <= 1:
        return [job(item) for item in items]
    pool = ThreadPoolExecutor(threads, initializer=_alone.set, initargs=(True,))
    try:
        return list(pool.map(job, items))
    finally:
        pool.shutdown(cancel_futures=True)  # so that an interrupt need not wait for the queue


@contextmanager
def alone() -> Iterator[None]:
    """Use one core, because other processes have the rest."""
    token = _alone.set(True)
    try:
        with serial_blas():
            yield
    finally:
        _alone.reset(token)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread: its others would spin against ours, and change the order of sums."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (it brings a second BLAS, which must be loaded to be found)

    return ThreadpoolController()

"""Running tasks in this process, in workers on this machine, or on any executor."""

import signal
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent import futures
from typing import Any

from joblib.externals import loky

from evaluations.sweeps.jobs import Task
from evaluations.sweeps.worker import (
    Context,
    Output,
    Payload,
    Worker,
    create_record,
    execute_tasks,
    set_initial_payload,
)

_MAX_CHUNK_SIZE = 100
_CHUNKS_PER_WORKER = 16
_EXECUTOR_CHUNK_COUNT = 256
_IDLE_TIMEOUT_SECONDS = 20  # an idle worker ends by itself, should the parent be killed
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS", "PJRT_NPROC",
)  # fmt: skip


class WorkerInterrupt(BaseException):
    """A scheduler signalled the worker. Like `KeyboardInterrupt`, it is no failure of a cell."""


def run_in_process(tasks: Sequence[Task], worker: Worker) -> Generator[Output]:
    """Compute `tasks` in the calling process."""
    with worker.session.activate():
        for task in tasks:
            yield from worker.perform(task)


def run_in_workers(
    tasks: Sequence[Task],
    payload: Payload,
    worker_count: int,
    gpus: Sequence[str] = (),
    stop_signal: int | None = None,
) -> Generator[Output]:
    """Compute `tasks` in new processes. Each has its own pool, so a crash costs only its work.

    Args:
        tasks: The cells to compute.
        payload: The program and all the tasks' jobs.
        worker_count: The number of processes. A single one may use every core.
        gpus: The devices to distribute among them, as `CUDA_VISIBLE_DEVICES` names them.
        stop_signal: The signal by which a scheduler announces that it will stop the job.
    """

    def create_pool(index: int) -> Any:
        variables = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        if worker_count > 1:
            variables |= dict.fromkeys(_THREAD_VARIABLES, "1")
        if gpus:
            variables["CUDA_VISIBLE_DEVICES"] = gpus[index % len(gpus)]
        return loky.ProcessPoolExecutor(
            max_workers=1,
            timeout=_IDLE_TIMEOUT_SECONDS,
            initializer=_initialise_worker,
            initargs=(payload, stop_signal),
            env=variables,
        )

    pending = deque(_split_tasks(tasks, worker_count * _CHUNKS_PER_WORKER))
    pools = [create_pool(index) for index in range(worker_count)]
    idle_indices = list(range(worker_count))
    running: dict[futures.Future[Output], tuple[int, Sequence[Task]]] = {}
    try:
        while pending or running:
            while pending and idle_indices:
                chunk = pending.popleft()
                index = idle_indices.pop()
                future = pools[index].submit(execute_tasks, chunk, None, worker_count > 1)
                running[future] = (index, chunk)
            for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                index, chunk = running.pop(future)
                idle_indices.append(index)
                try:
                    yield future.result()
                except loky.BrokenProcessPool as error:
                    pools[index] = create_pool(index)
                    # Retry the cells singly. One that kills a worker by itself has failed.
                    singles = [
                        task._replace(cells=(cell,)) for task in chunk for cell in task.cells
                    ]
                    if len(singles) > 1:
                        pending.extendleft([task] for task in reversed(singles))
                    else:
                        cause = "its worker was killed, perhaps for lack of memory"
                        yield _record_failures(chunk, payload.context, cause, error)
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=bool(running))


def run_on_executor(
    tasks: Sequence[Task],
    create_payload: Callable[[Sequence[Task]], Payload],
    executor: futures.Executor,
) -> Generator[Output]:
    """Compute `tasks` on `executor`, sending each chunk with the payload of its own jobs."""
    running = {}
    try:
        for chunk in _split_tasks(tasks, _EXECUTOR_CHUNK_COUNT):
            payload = create_payload(chunk)
            running[executor.submit(execute_tasks, chunk, payload)] = (chunk, payload.context)
        for future in futures.as_completed(running):
            if (error := future.exception()) is None:
                yield future.result()
            else:
                yield _record_failures(*running[future], f"{type(error).__name__}: {error}", error)
    finally:
        for future in running:
            future.cancel()


def _split_tasks(tasks: Sequence[Task], chunk_count: int) -> list[Sequence[Task]]:
    size = min(_MAX_CHUNK_SIZE, -(-len(tasks) // chunk_count))
    return [tasks[start : start + size] for start in range(0, len(tasks), size)]


def _record_failures(
    tasks: Sequence[Task], context: Context, cause: str, error: BaseException
) -> Output:
    """Return a failure for each cell of `tasks` that the worker had not yet stored."""
    records = []
    for cell in (cell for task in tasks for cell in task.cells):
        record = context.store and context.store.read_record(cell.key)
        if not (record and "rows" in record):
            record = create_record(cell, {"error": cause, "trace": str(error)}, context)
        records.append(record)
    return Output(records, {})


def _initialise_worker(payload: Payload, stop_signal: int | None) -> None:
    set_initial_payload(payload)
    if stop_signal is not None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # SLURM sends it before `stop_signal`
        signal.signal(stop_signal, _raise_interrupt)


def _raise_interrupt(signal_number: int, frame: object) -> None:
    raise WorkerInterrupt

"""What happens in a worker, wherever it is."""

import os
import platform
import sys
import time
import traceback
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from cogmodels import threads
from evaluations.sweeps.dependencies import environment, hooks
from evaluations.sweeps.dependencies.digests import get_code_version, get_versions
from evaluations.sweeps.dependencies.tracer import Tracer
from evaluations.sweeps.dependencies.validation import DependencySet, Validator
from evaluations.sweeps.jobs import Job, Task
from evaluations.sweeps.session import PROCESS_LOCK, Session
from evaluations.sweeps.state.transport import load_program
from evaluations.sweeps.store import FORMAT_VERSION, Cell, Record, Store

_MAX_LISTED_INPUTS = 100


class Context(NamedTuple):
    """What a worker must know of the process that started the sweep."""

    run_id: str
    store: Store | None
    batched: bool
    code_version: str
    working_directory: str
    search_path: list[str]
    variable_digests: dict[str, str]
    """For each environment variable. The values may be secrets, which must not reach a file."""
    variables: Mapping[str, str | None]
    """For an executor, whose workers do not inherit them, the variables that the code names."""

    @property
    def output_directory(self) -> Path | None:
        """The sweep's directory, if it has one."""
        return self.store.folder if self.store else None


class Payload(NamedTuple):
    """A program and some of its jobs, in a form that any executor can send."""

    context: Context
    content: bytes


class Output(NamedTuple):
    """Finished cells, and the shared dependency sets that the worker has not yet reported."""

    records: list[Record]
    shared_sets: dict[str, DependencySet]


class Worker:
    """Computes tasks and stores their records.

    Args:
        session: Runs the cells.
        jobs: By index, the jobs that the tasks refer to.
        context: Describes the sweep.
    """

    def __init__(self, session: Session, jobs: Mapping[int, Job], context: Context) -> None:
        self.session = session
        self.jobs = jobs
        self.context = context
        self._reported_sets: set[str] = set()

    def perform(self, task: Task) -> Iterator[Output]:
        """Yield each cell's record once it is stored. Only a failure to store one is raised."""
        store = self.context.store
        job = self.jobs[task.job_index]
        pending_cells = []
        for cell in task.cells:
            if record := self._find_current_record(cell):
                yield Output([record], {})  # another run has computed it meanwhile
            else:
                pending_cells.append(cell)
        batched = self.context.batched and job.is_batchable
        groups = [pending_cells] if batched else [[cell] for cell in pending_cells]
        while groups and (cells := groups.pop(0)):
            records = self._attempt(job, task._replace(cells=tuple(cells)), batched)
            if "error" in records[0] and len(cells) > 1:  # find out which seed fails
                groups += [[cell] for cell in cells]
                continue
            output = Output(records, self._collect_new_sets())
            if store:
                store.save_output(output.records, output.shared_sets)
            yield output

    def _find_current_record(self, cell: Cell) -> Record | None:
        store = self.context.store
        if not (store and (record := store.read_record(cell.key)) and "rows" in record):
            return None
        validator = Validator(self.session.tracer.observer, store.read_dependency_set)
        return None if validator.find_stale_reason(record) else record

    def _attempt(self, job: Job, task: Task, batched: bool) -> list[Record]:
        start_time = time.perf_counter()
        inputs = []
        try:
            results, dependencies = self.session.compute_results(job, task, batched)
            values = self.session.tracer.shared_inputs | dependencies["values"]
            self._check_variables(values)
            inputs = list_input_files(values)
            results = [result | {"dependencies": dependencies} for result in results]
        except (Exception, SystemExit) as error:
            if _is_from_scheduler(error):
                raise
            cause = (
                str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
            )
            results = [{"error": cause, "trace": traceback.format_exc()}] * len(task.cells)
        seconds = (time.perf_counter() - start_time) / len(task.cells)
        return [
            create_record(cell, result, self.context, seconds, inputs)
            for cell, result in zip(task.cells, results, strict=True)
        ]

    def _check_variables(self, values: Mapping[str, str]) -> None:
        for dependency, value in values.items():
            kind, _, name = dependency.partition(":")
            is_compared = kind == "variable" and name not in environment.HOST_VARIABLES
            if is_compared and self.context.variable_digests.get(name, value) != value:
                raise ValueError(
                    f"this worker has another value of the environment variable {name} than the "
                    "process that started the sweep; set it before the workers start"
                )

    def _collect_new_sets(self) -> dict[str, DependencySet]:
        shared_sets = self.session.tracer.shared_sets
        new_sets = {key: shared_sets[key] for key in shared_sets.keys() - self._reported_sets}
        self._reported_sets.update(new_sets)
        return new_sets


local_workers: weakref.WeakValueDictionary[tuple[int, str], Worker] = weakref.WeakValueDictionary()
"""By process id and run id, the workers of sweeps that this process started, for thread pools."""

_loaded_worker: Worker | None = None
_initial_payload: Payload | None = None
_process_lifetime = ExitStack()


def set_initial_payload(payload: Payload) -> None:
    """Keep `payload` for later calls of `execute_tasks`, so that it is sent only once."""
    global _initial_payload
    _initial_payload = payload


def execute_tasks(
    tasks: Sequence[Task], payload: Payload | None = None, single_threaded: bool = True
) -> Output:
    """Compute `tasks` in a worker.

    Args:
        tasks: The cells to compute.
        payload: The program and the tasks' jobs. By default, the one that the process began with.
        single_threaded: Whether to use one core, because other workers have the rest.
    """
    records = []
    shared_sets: dict[str, DependencySet] = {}
    with PROCESS_LOCK:
        worker = _get_worker(tasks, payload or _initial_payload)
        if payload is None:
            # This process is ours, and instrumenting it anew for each call would be slow.
            _process_lifetime.enter_context(hooks.install_hooks())
        with threads.alone() if single_threaded else nullcontext(), worker.session.activate():
            for task in tasks:
                for output in worker.perform(task):
                    records += output.records
                    shared_sets |= output.shared_sets
    return Output(records, shared_sets)


def _get_worker(tasks: Sequence[Task], payload: Payload | None) -> Worker:
    global _loaded_worker
    if payload is None:
        raise RuntimeError("the worker has no payload")
    context = payload.context
    if local_worker := local_workers.get((os.getpid(), context.run_id)):
        return local_worker
    previous = _loaded_worker
    if previous and previous.context.run_id != context.run_id:
        previous = None
    if previous and all(task.job_index in previous.jobs for task in tasks):
        return previous
    enter_context(context)
    tracer = previous.session.tracer if previous else Tracer(context.output_directory)
    with hooks.install_hooks(watch_calls=False):
        program, jobs = tracer.trace_imports(lambda: load_program(payload.content, not previous))
    tracer.observer.environment = dict(os.environ)
    session = Session(program, tracer)
    if previous:
        session.datasets = previous.session.datasets
    _loaded_worker = Worker(session, jobs, context)
    return _loaded_worker


def enter_context(context: Context) -> None:
    """Adopt the working directory, search path and variables of the sweep's first process.

    Raises:
        ValueError: If this process has another version of cogmodels or of its libraries.
    """
    if Path(context.working_directory).is_dir():
        os.chdir(context.working_directory)
    sys.path[:] = dict.fromkeys([*context.search_path, *sys.path])
    environment.update_environment(context.variables)
    if get_code_version() != context.code_version:
        raise ValueError(
            "this worker has another version of cogmodels or its libraries than the process that "
            "started the sweep; install the same versions, and restart that process"
        )


def list_input_files(values: Mapping[str, str]) -> list[list[str]]:
    """Return the name and digest of the first files among the dependencies `values`."""
    files = [dependency for dependency in values if dependency.startswith("file:")]
    return [
        [Path(dependency.removeprefix("file:")).name, values[dependency]]
        for dependency in files[:_MAX_LISTED_INPUTS]
    ]


def create_record(
    cell: Cell,
    result: dict[str, Any],
    context: Context,
    seconds: float = 0,
    inputs: Sequence[list[str]] = (),
) -> Record:
    """Return the record of `cell`, whose `result` has either `rows` or an `error` and `trace`."""
    jax = sys.modules.get("jax")
    provenance = {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(seconds, 4),
        "code": context.code_version,
        "versions": {"python": platform.python_version(), **get_versions()},
        "platform": f"{platform.system()} {platform.machine()}",
        "device": jax.devices()[0].device_kind if jax else "cpu",
        "batched": context.batched,
        "inputs": list(inputs),
    }
    header = {"version": FORMAT_VERSION, "key": cell.key, "label": cell.label}
    return header | result | {"provenance": provenance}


def _is_from_scheduler(error: BaseException) -> bool:
    """Return whether submitit's signal handler raised `error` to end a job that is stopping."""
    frames = traceback.walk_tb(error.__traceback__)
    module_names = [
        type(error).__module__,
        *(frame.f_globals.get("__name__") for frame, _ in frames),
    ]
    return bool({"submitit.core.utils", "submitit.core.job_environment"} & set(module_names))

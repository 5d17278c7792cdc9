"""Computing cells in this process: each isolated from the others, and traced."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from cogmodels import threads
from cogmodels.progress import quiet
from evaluations.sweeps.dependencies import hooks
from evaluations.sweeps.dependencies.digests import hash_text
from evaluations.sweeps.dependencies.tracer import Tracer
from evaluations.sweeps.dependencies.validation import DependencySet
from evaluations.sweeps.jobs import Job, Task
from evaluations.sweeps.state.isolation import Isolation
from evaluations.sweeps.state.program import Program

PROCESS_LOCK = threading.RLock()
"""Cells rebind a program's globals, so a process runs one at a time."""

_MAX_DATASETS = 16


class Session:
    """One process's part in one sweep.

    Args:
        program: The state that cells start from. Its slots must have the script's values.
        tracer: Records what the cells read.
    """

    def __init__(self, program: Program, tracer: Tracer) -> None:
        self.program = program
        self.tracer = tracer
        self.datasets: dict[str, Callable[[], Any]] = {}
        self._isolation: Isolation | None = None

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Make the process ready for `call` and `compute_results`."""
        with PROCESS_LOCK:
            self._isolation = self._isolation or Isolation(self.program)
            with self._isolation.activate(), hooks.install_hooks():
                yield

    def call[Result](
        self, function: Callable[[Any], Result], job: Job, seed: int = 0, paths: Sequence[str] = ()
    ) -> tuple[Result, DependencySet]:
        """Return `function(copy of job)` and its dependencies.

        Args:
            function: Runs the user's code.
            job: The job that `function` gets a copy of.
            seed: A 32-bit seed for the global random generators.
            paths: The existing paths among the job's settings.
        """
        if self._isolation is None:
            raise RuntimeError("the session is not active")
        # One BLAS thread, so that sums have the same order however many processes there are.
        with threads.serial_blas():
            result, dependencies = self._isolation.run(
                lambda job_copy: self.tracer.trace(partial(function, job_copy), paths), job, seed
            )
        if self.program.untraceable_reason:
            dependencies["values"][f"untraceable:{self.program.untraceable_reason}"] = ""
        return result, dependencies

    def get_dataset(self, job: Job) -> Any:
        """Return the dataset of `job`, which is prepared once for all the jobs that share it."""
        if not job.dataset_key:
            return None
        if job.dataset_key not in self.datasets:
            if len(self.datasets) == _MAX_DATASETS:
                del self.datasets[next(iter(self.datasets))]
            self.datasets[job.dataset_key], _ = self.call(type(job).prepare_dataset, job)
        return self.datasets[job.dataset_key]()

    def compute_results(
        self, job: Job, task: Task, batched: bool
    ) -> tuple[list[dict[str, Any]], DependencySet]:
        """Return the results of the cells of `task`, and the dependencies that they share."""
        seeds = [cell.columns["seed"] for cell in task.cells]
        stream_seed = int(hash_text([task.stream_key, seeds])[:8], 16)
        with quiet():
            dataset = self.get_dataset(job)
            return self.call(
                lambda job_copy: job_copy.compute_results(dataset, seeds, batched),
                job,
                stream_seed,
                task.paths,
            )

"""Submitting tasks as a SLURM job array, and running one of its array tasks."""

import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any

from cogmodels import checks
from evaluations.sweeps.executors import WorkerInterrupt, run_in_workers
from evaluations.sweeps.jobs import Task
from evaluations.sweeps.state.transport import load_program
from evaluations.sweeps.store import Store
from evaluations.sweeps.worker import Payload, enter_context

_DEFAULT_ARRAY_SIZE = 100
_DEFAULT_OPTIONS = {"job_name": "cogmodels", "time": 240, "cpus_per_task": 1}
_LEDGER = "slurm/submitted.json"
_SQUEUE_TIMEOUT_SECONDS = 120


class Cluster:
    """The SLURM jobs of one sweep's directory.

    Args:
        store: The directory, which every node can reach.
        options: Those of submitit's `SlurmExecutor`, and `chunks`, the number of array tasks.

    Raises:
        ValueError: If submitit or SLURM is not installed, or an option is invalid.
    """

    def __init__(self, store: Store, options: Mapping[str, Any]) -> None:
        os.environ.setdefault("SUBMITIT_LOG_LEVEL", "NOCONFIG")  # or its import resets all logging
        try:
            import submitit
        except ImportError:
            raise ValueError("SLURM needs submitit; run: pip install 'cogmodels[slurm]'") from None
        try:
            self._executor = submitit.SlurmExecutor(store.folder / "slurm")
        except RuntimeError:
            raise ValueError(
                "SLURM's commands were not found; run this on the cluster's login node"
            ) from None
        options = _DEFAULT_OPTIONS | dict(options)
        self._array_size = checks.whole("chunks", options.pop("chunks", _DEFAULT_ARRAY_SIZE))
        self._executor.update_parameters(**options)
        self._store = store

    def list_queued_cells(self) -> dict[str, list[str]]:
        """Return, for each array task that is waiting or running, the keys of its cells."""
        ledger = self._store.read_json(_LEDGER) or {}
        if not ledger:
            return {}
        job_ids = ",".join(sorted({task_id.partition("_")[0] for task_id in ledger}))
        command = ["squeue", "--noheader", "--array", f"--jobs={job_ids}", "--format=%i %T"]
        try:
            process = subprocess.run(
                command, capture_output=True, text=True, timeout=_SQUEUE_TIMEOUT_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ValueError(f"cannot ask SLURM which cells are queued: {error}") from None
        if process.returncode and "Invalid job id" not in process.stderr:
            raise ValueError(f"cannot ask SLURM which cells are queued: {process.stderr.strip()}")
        states = dict(line.strip().partition(" ")[::2] for line in process.stdout.splitlines())
        # A completing task has been stopped, and will store nothing more.
        return {
            task_id: keys
            for task_id, keys in ledger.items()
            if states.get(task_id, "COMPLETING") != "COMPLETING"
        }

    def submit(
        self,
        tasks: Sequence[Task],
        create_payload: Callable[[Sequence[Task]], Payload],
        finaliser: Payload,
        queued_cells: Mapping[str, list[str]],
    ) -> str:
        """Submit one job array, and return its number.

        Args:
            tasks: The cells to compute. They are distributed in turn, to even out the work.
            create_payload: Returns the payload for some of `tasks`.
            finaliser: Holds the function that the array task which finishes last is to call.
            queued_cells: From `list_queued_cells`, to be recorded along with the new ones.
        """
        array_size = min(self._array_size, len(tasks))
        chunks = [tasks[start::array_size] for start in range(array_size)]
        payloads = list(map(create_payload, chunks))
        try:
            jobs = self._executor.map_array(
                run_array_task, chunks, payloads, [finaliser] * array_size
            )
        except RuntimeError as error:
            raise ValueError(f"SLURM refused the job: {error}") from None
        new_cells = {
            str(job.job_id): [cell.key for task in chunk for cell in task.cells]
            for job, chunk in zip(jobs, chunks, strict=True)
        }
        self._store.write_json(_LEDGER, {**queued_cells, **new_cells})
        return str(jobs[0].job_id).partition("_")[0]


def run_array_task(tasks: Sequence[Task], payload: Payload, finaliser: Payload) -> None:
    """Supervise a worker, so that neither a crash nor a cell's own `except` can hide a stop.

    On a timeout or preemption, submitit's signal handler raises in this process. The worker is
    then killed, and its unfinished cells stay missing.
    """
    from submitit import JobEnvironment

    store = payload.context.store
    if store is None:
        raise ValueError("a SLURM job needs an output directory")
    stop_signal = JobEnvironment._usr_sig()
    failure_count = 0
    try:
        with closing(run_in_workers(tasks, payload, 1, stop_signal=stop_signal)) as outputs:
            for output in outputs:
                store.save_missing_output(*output)
                failure_count += sum("error" in record for record in output.records)
    except WorkerInterrupt:
        signal.raise_signal(stop_signal)
        raise SystemExit(1) from None
    if all(store.has_record(cell.key) for cell in store.read_manifest().cells):
        enter_context(finaliser.context)
        _, write_report = load_program(finaliser.content, reimport=False)
        write_report()
    if failure_count:
        raise ValueError(f"{failure_count} cells failed")

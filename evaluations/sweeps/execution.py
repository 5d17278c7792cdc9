"""Running a sweep: reusing the cells that are current, and computing the rest."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, nullcontext
from functools import partial
from typing import Any

from cogmodels.progress import progress
from evaluations.sweeps.dependencies.observer import Observer
from evaluations.sweeps.dependencies.validation import UNTRACEABLE, DependencySet, Validator
from evaluations.sweeps.execution_config import ExecutionConfig
from evaluations.sweeps.jobs import Task
from evaluations.sweeps.status import Status, reject_conflicts
from evaluations.sweeps.store import Manifest, Record, Store
from evaluations.sweeps.sweep import Sweep
from evaluations.sweeps.worker import Output, Payload, Worker, local_workers
lazy from evaluations.sweeps import executors
lazy from evaluations.sweeps.slurm import Cluster


class Execution:
    """One attempt to complete a sweep.

    Args:
        sweep: The cells.
        config: Where they run.
        store: The sweep's directory, or None if it has none.
    """

    def __init__(self, sweep: Sweep, config: ExecutionConfig, store: Store | None) -> None:
        config.validate(has_directory=store is not None)
        self.worker_count = 0
        """The number of processes that computed cells on this machine."""
        self._sweep = sweep
        self._config = config
        self._store = store
        self._records: dict[str, Record] = {}
        self._shared_sets: dict[str, DependencySet] = {}
        self._stale_reasons: dict[str, str] = {}
        shard_index, shard_count = config.shard or (1, 1)
        self._own_keys = {cell.key for cell in sweep.cells[shard_index - 1 :: shard_count]}

    def run(self, manifest: Manifest, finalise: Callable[[], object]) -> Status:
        """Compute or submit the cells that are missing, failed or stale.

        Args:
            manifest: Describes the sweep in its directory.
            finalise: What the SLURM task that finishes last calls, to write the report.
        """
        store = self._store
        options = self._config.slurm
        cluster = Cluster(store, options) if store and options is not None else None
        with store.lock() if store else nullcontext():
            if store:
                store.claim(manifest, stale_keys=self._load_current_records(store))
            if store and cluster:
                return self._submit(cluster, store, finalise)
        if keys := self._own_keys - self._records.keys():
            self._compute(self._sweep.select_tasks(keys, self._config.batch_count))
        if store and self._config.shard:
            self._load_current_records(store)
        return self._build_status()

    def _load_current_records(self, store: Store) -> list[str]:
        """Adopt the stored cells that are current, and return the keys of those to be discarded."""
        validator = Validator(Observer(store.folder), store.read_dependency_set)
        cells = [cell for cell in self._sweep.cells if cell.key not in self._records]
        stale_keys = []
        for key, record in store.read_records(cells).items():
            if "rows" not in record:
                continue
            if (reason := validator.find_stale_reason(record)) is None:
                self._records[key] = record
            elif key in self._own_keys:
                self._stale_reasons[key] = reason
                stale_keys.append(key)
            elif UNTRACEABLE not in reason:  # or each shard would discard the others' new cells
                stale_keys.append(key)
        return stale_keys

    def _submit(self, cluster: Cluster, store: Store, finalise: Callable[[], object]) -> Status:
        queued_cells = cluster.list_queued_cells()
        queued_keys = {key for keys in queued_cells.values() for key in keys}
        # A task may have finished its cells, and left the queue, since they were last read.
        self._load_current_records(store)
        missing_keys = self._own_keys - self._records.keys()
        job_id = None
        if keys := missing_keys - queued_keys:
            batch_count = self._config.batch_count
            context = self._sweep.create_context(store, batched=bool(batch_count))
            store.discard_failures(keys)
            job_id = cluster.submit(
                self._sweep.select_tasks(keys, batch_count),
                partial(self._sweep.create_payload, context),
                Payload(context, self._sweep.serialiser.serialise(finalise)),
                queued_cells,
            )
        return self._build_status(submitted=job_id, queued=len(missing_keys & queued_keys))

    def _compute(self, tasks: Sequence[Task]) -> None:
        cell_count = sum(len(task.cells) for task in tasks)
        self.worker_count = min(self._config.worker_count, len(tasks))
        with progress("running", cell_count, "cell") as bar, closing(self._start(tasks)) as outputs:
            for output in outputs:
                if self._store:
                    self._store.save_missing_output(*output)
                self._records |= {record["key"]: record for record in output.records}
                self._shared_sets |= output.shared_sets
                bar.update(len(output.records))

    def _start(self, tasks: Sequence[Task]) -> Generator[Output]:
        sweep = self._sweep
        config = self._config
        context = sweep.create_context(self._store, batched=bool(config.batch_count))
        sweep.session.tracer.observer.output_directory = context.output_directory
        local_worker = Worker(sweep.session, dict(enumerate(sweep.jobs)), context)
        if config.executor:
            local_workers[os.getpid(), context.run_id] = local_worker
            context = context._replace(variables=sweep.session.program.variables)
            create_payload = partial(sweep.create_payload, context)
            yield from executors.run_on_executor(tasks, create_payload, config.executor)
            return
        payload = None
        try:
            payload = None if config.jobs == 1 else sweep.create_payload(context, tasks)
        except ValueError:
            if self.worker_count > 1:
                raise
        if payload:
            yield from executors.run_in_workers(tasks, payload, self.worker_count, config.gpus)
        else:
            yield from executors.run_in_process(tasks, local_worker)

    def _build_status(self, **details: Any) -> Status:
        def read_set(set_id: str) -> DependencySet | None:
            if self._store and set_id not in self._shared_sets:
                return self._store.read_dependency_set(set_id)
            return self._shared_sets.get(set_id)

        records = reject_conflicts(self._records, read_set)
        recomputed = dict(Counter(self._stale_reasons.values()))
        return Status(self._sweep.cells, records, recomputed=recomputed, **details)

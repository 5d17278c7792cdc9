"""Jobs, checked as a whole and turned into cells."""

import os
import sys
import uuid
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from evaluations.sweeps.dependencies.digests import get_code_version, hash_text
from evaluations.sweeps.dependencies.environment import hash_variable
from evaluations.sweeps.dependencies.tracer import Tracer
from evaluations.sweeps.jobs import Job, Task
from evaluations.sweeps.labels import label_settings
from evaluations.sweeps.session import Session
from evaluations.sweeps.settings import check_size
from evaluations.sweeps.state.hashing import find_path_references
from evaluations.sweeps.state.program import ProgramAnalyser
from evaluations.sweeps.state.transport import ProgramSerialiser
from evaluations.sweeps.store import Cell, Store
from evaluations.sweeps.worker import Context, Payload

_SEEDS_PER_TASK = 5  # enough to repay a worker for compiling, few enough to distribute evenly


class Sweep:
    """The cells of some jobs, with the program that computes them.

    Args:
        jobs: The combinations of settings.

    Raises:
        ValueError: If there are too many cells, or two jobs could not be told apart in a table.
    """

    def __init__(self, jobs: Sequence[Job]) -> None:
        check_size(sum(len(job.seeds) for job in jobs))
        self.jobs = jobs
        self._analyser = ProgramAnalyser()
        self.tasks = self._plan_tasks()
        self.cells = [cell for task in self.tasks for cell in task.cells]
        self.session = Session(self._analyser.build_program(), Tracer(None))
        """Runs the user's code in this process."""

    def select_tasks(self, keys: Collection[str], batch_count: int | None) -> list[Task]:
        """Divide the cells `keys` into tasks. With `batch_count`, a job's seeds make so many."""
        tasks = []
        for task in self.tasks:
            job = self.jobs[task.job_index]
            if not (cells := tuple(cell for cell in task.cells if cell.key in keys)):
                continue
            size = _SEEDS_PER_TASK if job.dataset_key else 1
            if batch_count and job.is_batchable:
                size = -(-len(cells) // batch_count)
            tasks += [
                task._replace(cells=cells[start : start + size])
                for start in range(0, len(cells), size)
            ]
        return tasks

    def create_context(self, store: Store | None, batched: bool) -> Context:
        """Describe this process to the workers of a run that writes to `store`."""
        return Context(
            run_id=uuid.uuid4().hex,
            store=store,
            batched=batched,
            code_version=get_code_version(),
            working_directory=str(Path.cwd()),
            search_path=sys.path.copy(),
            variable_digests={name: hash_variable(name, os.environ) for name in os.environ},
            variables={},
        )

    def create_payload(self, context: Context, tasks: Sequence[Task]) -> Payload:
        """Serialise the program and the jobs of `tasks`.

        Raises:
            ValueError: If they cannot be pickled.
        """
        jobs = {task.job_index: self.jobs[task.job_index] for task in tasks}
        return Payload(context, self.serialiser.serialise(jobs))

    @cached_property
    def serialiser(self) -> ProgramSerialiser:
        """Serialises any value together with the program."""
        return ProgramSerialiser(self._analyser, self.session.program)

    def _plan_tasks(self) -> list[Task]:
        hasher = self._analyser.hasher
        digests = [
            (self._analyser.hash(code), self._analyser.hash(settings), hasher.hash(settings))
            for code, settings in (job.determinants for job in self.jobs)
        ]
        fields = label_settings([job.shown for job in self.jobs], self._hash_setting)
        rows = set()
        tasks = []
        for index, job in enumerate(self.jobs):
            code_digest, settings_digest, own_digest = digests[index]
            row = (job.names, *sorted(fields[index].items()))
            if row in rows:
                raise ValueError(f"the sweep has this twice: {job.label}")
            rows.add(row)
            study, model = job.names
            label = job.label
            cells = tuple(
                Cell(
                    key=hash_text([code_digest, settings_digest, seed]),
                    label=f"{label}, seed={seed}",
                    columns={"study": study, "model": model, "seed": seed, **fields[index]},
                )
                for seed in job.seeds
            )
            paths = {reference.target for reference in find_path_references(dict(job.shown))}
            paths |= self._analyser.handle_paths
            tasks.append(Task(index, cells, own_digest.text, tuple(sorted(paths))))
        return tasks

    def _hash_setting(self, value: Any) -> str:
        return repr(value) if type(value) in (bool, int, float, str) else self._analyser.hash(value)

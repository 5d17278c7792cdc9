"""Running studies and functions: the one place that joins planning, sweeps and results."""

import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import chdir, contextmanager, suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from cogmodels.files import FilePath
from evaluations.claims import Claim
from evaluations.results import Results, outline_sections
from evaluations.sections import Section, read_sections
from evaluations.study import Study
from evaluations.sweeps import function_jobs, origins
from evaluations.sweeps.dependencies import hooks
from evaluations.sweeps.dependencies.observer import Observer
from evaluations.sweeps.dependencies.validation import UNTRACEABLE, Validator
from evaluations.sweeps.execution import Execution
from evaluations.sweeps.execution_config import ExecutionConfig
from evaluations.sweeps.settings import grids
from evaluations.sweeps.status import Status, status
from evaluations.sweeps.store import Cell, Manifest, Store, hash_cell_keys
from evaluations.sweeps.sweep import Sweep
from evaluations.sweeps.worker import list_input_files
lazy from evaluations.plan import Condition, plan_all  # they bring JAX, which a function may not
lazy from evaluations.report import is_report_current

type Grids = list[dict[str, list[Any]]]


class FailedCellsError(ValueError):
    """Some cells failed. The others ran, and are in `results`."""

    def __init__(self, results: Results) -> None:
        super().__init__(str(results.status))
        self.results = results


class Plan(NamedTuple):
    """A sweep, with what its report needs. A function's has no facts and no claims."""

    sweep: Sweep
    facts: dict[Study, Mapping[str, str]]
    claims: dict[Study, Sequence[Claim]]
    request: dict[str, Any] | None
    """The arguments of `plan_sweep`, if JSON can hold them."""


def run(
    study: Any = None,
    *,
    models: Any = None,
    seeds: int | Iterable[int] | None = None,
    full: bool = False,
    cases: Iterable[Mapping[str, Any]] | None = None,
    sample: int | None = None,
    out: FilePath | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    slurm: Mapping[str, Any] | None = None,
    shard: tuple[int, int] | None = None,
    batched: bool | None = None,
    **settings: Any,
) -> Results:
    """Run one study or several, or a function of yours; with none, the main job.

    Args:
        study: A study's name or class, a list of them, a function, or `"script.py:name"`.
        models: The names of some of the study's own models, or a mapping of names to yours.
        seeds: A count, or a list of seeds. By default the study's own count, or 1 for a function.
        full: Whether to run the source's whole design.
        cases: Combinations of settings, each of which is crossed with `settings`.
        sample: How many combinations to draw at random, in place of the whole grid.
        out: A directory. Each cell is stored there as it finishes, and only the cells that are
            missing, failed or stale are computed.
        jobs: The number of worker processes; by default one per core, or one per GPU. With 1, the
            cells run in the calling process.
        executor: Runs the cells in place of local workers.
        slurm: Options for a SLURM job array, which is submitted and not waited for.
        shard: `(i, n)` computes only part `i` of `n`, counted from 1.
        batched: Whether a network's seeds train as one batch; by default, only on a GPU.
        **settings: Each is a setting of the study, of its models or of the function. A list
            sweeps it.

    Returns:
        The table, the claims and the figures.

    Raises:
        FailedCellsError: If any cell failed. The others are in its `results`.
        ValueError: If an argument is invalid. No cell has run then.
    """
    config = ExecutionConfig(jobs, executor, slurm, shard, batched)
    options = {"models": models, "seeds": seeds, "full": full}
    with plan_sweep(study, options, grids(settings, cases, sample)) as plan:
        return execute_plan(plan, out, config)


def rebuild(folder: FilePath) -> Results:
    """The results that a directory holds so far, with their claims and figures.

    Args:
        folder: The `out` of a run.

    Raises:
        ValueError: If it holds no sweep.
    """
    store = Store(Path(folder).absolute())
    manifest = store.read_manifest()
    current_status = status(folder)
    results = Results(current_status, sections=read_sections(store, manifest, current_status))
    details = store.read_json("run.json") or {}
    if details.get("sweep") == hash_cell_keys(manifest.cells):
        results = replace(results, seconds=details.get("seconds", 0), jobs=details.get("jobs", 0))
    if plan := _plan_again(store, manifest, current_status):
        sections = outline_sections(plan.facts, plan.claims)
        for name, stored_section in results.sections.items():
            if stored_section.description:
                sections[name] = stored_section
            elif stored_section.claims:  # report.html was lost, but claims.csv was not
                sections[name] = replace(sections[name], claims=stored_section.claims)
        return replace(results, facts=plan.facts, statements=plan.claims, sections=sections)
    return results


@contextmanager
def plan_sweep(study: Any, options: Mapping[str, Any], setting_grids: Grids) -> Iterator[Plan]:
    """Check a request and plan its cells. The plan is valid inside the `with` block.

    Args:
        study: As for `run`.
        options: The `models`, `seeds` and `full` of `run`.
        setting_grids: The grids that make up the sweep.
    """
    hooks.report_untraceable("it runs a sweep of its own")
    with origins.unload_new_user_modules():
        if isinstance(study, list | tuple) and len(study) == 1:
            study = study[0]
        if isinstance(study, str) and ".py:" in study:
            study = function_jobs.load_function(study)
        if callable(study) and not isinstance(study, type):
            if options["models"] is not None or options["full"]:
                raise ValueError("models and full are for studies, not for a function")
            jobs = function_jobs.plan_function_jobs(study, options["seeds"], setting_grids)
            yield Plan(Sweep(jobs), {}, {}, None)
            return
        conditions = plan_all(
            study, options["models"], options["seeds"], bool(options["full"]), setting_grids
        )
        plan = Plan(Sweep(conditions), {}, {}, _encode_request(study, options, setting_grids))
        session = plan.sweep.session
        with session.activate():
            for condition in conditions:
                if (variant := condition.study) not in plan.facts:
                    describe = partial(Condition.describe, dataset=session.get_dataset(condition))
                    (plan.facts[variant], plan.claims[variant]), _ = session.call(
                        describe, condition
                    )
        yield plan


def execute_plan(plan: Plan, out: FilePath | None, config: ExecutionConfig) -> Results:
    """Run a planned sweep, and write its report to `out` once no cell is missing.

    Raises:
        FailedCellsError: If any cell failed.
    """
    start_time = time.perf_counter()
    store = None if out is None else Store(Path(os.path.abspath(out)))  # noqa: PTH100
    sections = outline_sections(plan.facts, plan.claims)
    manifest = Manifest(
        cells=plan.sweep.cells,
        request=plan.request,
        outline=[asdict(section) for section in sections.values()],
        origin=_get_origin(store) if store and plan.request else None,
    )
    execution = Execution(plan.sweep, config, store)
    finalise = partial(
        _write_final_report, store, manifest.cells, plan.facts, plan.claims, sections
    )
    final_status = execution.run(manifest, finalise)
    results = Results(
        final_status,
        facts=plan.facts,
        statements=plan.claims,
        sections=sections,
        seconds=time.perf_counter() - start_time,
        jobs=execution.worker_count,
    )
    is_finished = final_status.done and not final_status.missing
    if store and is_finished and (execution.worker_count or not is_report_current(store, results)):
        results.write(store.folder)
    if final_status.done < len(final_status.records):
        raise FailedCellsError(results)
    return results


def _write_final_report(
    store: Store | None,
    cells: Sequence[Cell],
    facts: Mapping[Study, Mapping[str, str]],
    claims: Mapping[Study, Sequence[Claim]],
    sections: Mapping[str, Section],
) -> None:
    """Write the report from a SLURM task, which still has the code of the user's studies."""
    if store is None or not (final_status := status(store.folder)).done:
        return
    if final_status.cells == cells:  # or the directory has since been given to other code
        validator = Validator(Observer(store.folder), store.read_dependency_set)
        reasons = map(validator.find_stale_reason, final_status.records.values())
        has_inputs = all(reason is None or UNTRACEABLE in reason for reason in reasons)
        Results(final_status, facts, claims, sections, has_inputs=has_inputs).write(store.folder)


def _plan_again(store: Store, manifest: Manifest, current_status: Status) -> Plan | None:
    """Return the plan of one of our studies, if its settings and input files are unchanged."""
    request = manifest.request
    # Someone else's directory must not be able to name a script to run.
    if not request or ".py:" in str(request):
        return None
    stored_inputs = {
        (name, digest)
        for record in current_status.records.values()
        for name, digest in record["provenance"]["inputs"]
    }
    stored_names = {name for name, _ in stored_inputs}
    for directory in dict.fromkeys([store.folder / (manifest.origin or ".."), Path.cwd()]):
        with (
            suppress(ValueError, KeyError, TypeError, OSError),
            chdir(directory),
            plan_sweep(request["study"], request["options"], request["grids"]) as plan,
        ):
            inputs = list_input_files(plan.sweep.session.tracer.shared_inputs)
            labels = [cell.label for cell in plan.sweep.cells]
            if labels == [cell.label for cell in manifest.cells] and all(
                (name, digest) in stored_inputs for name, digest in inputs if name in stored_names
            ):
                return plan
    return None


def _encode_request(
    study: Any, options: Mapping[str, Any], setting_grids: Grids
) -> dict[str, Any] | None:
    def encode(value: Any) -> Any:
        return list(value) if isinstance(value, range) else os.fspath(value)

    request = {"study": study, "options": options, "grids": setting_grids}
    with suppress(TypeError):
        return json.loads(json.dumps(request, default=encode))
    return None


def _get_origin(store: Store) -> str | None:
    with suppress(ValueError):  # on Windows, they may be on different drives
        return os.path.relpath(Path.cwd(), store.folder.resolve())
    return None

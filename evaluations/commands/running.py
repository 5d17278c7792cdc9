"""The commands that run a sweep and look after its folder."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cogmodels.files import check_writable, new_folder
from evaluations.commands.setting_values import parse_scalar, parse_values
from evaluations.commands.shared import printable
from evaluations.studies import STUDIES

if TYPE_CHECKING:
    from evaluations.sweeps.sweep import Sweep

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The --out of a run.")]
_MAX_REASONS = 5
_OWN_OPTIONS = {
    name: f"--{name}"
    for name in ("seeds", "jobs", "full", "out", "sample", "shard", "slurm", "batched")
}
_OWN_OPTIONS |= {"seed": "--seeds", "study": "an argument", "cases": "[[cases]] in a TOML file"}


def run(
    studies: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[STUDY]...",
            help=f"{', '.join(STUDIES)}. Default: the first two. "
            "Or a function, as script.py:name, or a sweep.toml.",
        ),
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Run the source's whole design.")] = False,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=V1,V2",
            help="Set or sweep a setting: units=10,40, srn.epochs=5, models=srn,esn.",
        ),
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(metavar="N", help="Default: the study's own.")
    ] = None,
    sample: Annotated[
        int | None, typer.Option(metavar="N", help="Draw N points of the grid.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Processes. Default: one a core.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Resumes there. Default: results, or results-2, ..."),
    ] = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Run only share I of N, from 1.")
    ] = None,
    slurm: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Submit to SLURM, with an option such as time=60."),
    ] = None,
    batched: Annotated[
        bool | None, typer.Option(help="Train seeds as one batch. Default: on a GPU.")
    ] = None,
) -> None:
    """Run studies or a function of yours, and write a report with its tables."""
    asked = _parse_settings(settings or [])
    if shard and not re.fullmatch(r"\d+/\d+", shard):
        raise ValueError(f"--shard takes I/N such as 1/4, not {shard!r}")
    check_writable(out or Path())
    from evaluations.runner import FailedCellsError, execute_plan, plan_sweep
    from evaluations.sweeps import sweep_file
    from evaluations.sweeps.execution_config import ExecutionConfig
    from evaluations.sweeps.settings import grids

    given: dict[str, Any] = {"study": studies or None}
    if studies and len(studies) == 1 and studies[0].lower().endswith(".toml"):
        given = sweep_file.read(Path(studies[0]))
    options = {"full": full or None, "seeds": seeds, "sample": sample, "out": out, "jobs": jobs}
    given |= asked | {k: x for k, x in (options | {"batched": batched}).items() if x is not None}
    if jobs:
        given.pop("slurm", None)
    if slurm:
        pairs = (option.partition("=") for option in slurm)
        given["slurm"] = given.get("slurm", {}) | {key: parse_scalar(x) for key, _, x in pairs}
        given["jobs"] = jobs
    study, out = given.pop("study"), given.pop("out", None)
    config = ExecutionConfig(
        shard=(int(shard.split("/")[0]), int(shard.split("/")[1])) if shard else None,
        **{key: given.pop(key, None) for key in ("jobs", "slurm", "batched")},
    )
    config.validate(has_directory=out is not None or not shard)
    request = {key: given.pop(key, None) for key in ("models", "seeds", "full")}
    cases, sample = given.pop("cases", None), given.pop("sample", None)
    with plan_sweep(study, request, grids(given, cases, sample)) as plan:
        folder = Path(out or _default_folder(plan.sweep))
        try:
            results = execute_plan(plan, folder, config)
        except FailedCellsError as error:
            raise ValueError(
                f"{error}\nFor the causes: cogmodels status {folder} --failures"
            ) from None
        except KeyboardInterrupt:
            typer.echo(
                f"\nStopped. Finished cells are in {folder}; run the same again to go on.", err=True
            )
            raise typer.Exit(130) from None
    for reason, cell_count in Counter(results.status.recomputed).most_common(_MAX_REASONS):
        typer.echo(
            printable(f"Stored cells not reused: {cell_count:,}, because {reason}"), err=True
        )
    if results.status.complete:
        typer.echo(printable(f"{results}\n\nReport: {folder / 'report.html'}"))
    else:
        typer.echo(f"{results.status}\nLater: cogmodels status {folder}; cogmodels report {folder}")


def status(
    folder: Folder,
    failures: Annotated[
        bool, typer.Option("--failures", help="Show each one's traceback.")
    ] = False,
) -> None:
    """Show how far a run has got. It exits with 1 if a cell failed, and 3 if any is missing."""
    from evaluations.sweeps.status import status as status_of

    found = status_of(folder)
    typer.echo(printable(found))
    for record in found.records.values() if failures else ():
        if "error" in record:
            typer.echo(printable(f"\n{record['label']}\n{record['error']}\n{record['trace']}"))
    raise typer.Exit(1 if len(found.failures) else 3 * bool(found.missing))


def report(folder: Folder) -> None:
    """Rebuild the tables and the report from the cells that are there."""
    from evaluations.runner import rebuild

    if not (results := rebuild(folder)).status.done:
        raise ValueError(f"nothing to report: {results.status}")
    results.write(folder)
    typer.echo(printable(f"{results}\n\nReport: {folder / 'report.html'}"))


def _default_folder(sweep: "Sweep") -> Path:
    """The first that is this sweep's already, or does not exist."""
    from evaluations.sweeps.store import Store

    def is_this_sweeps(folder: Path) -> bool:
        with suppress(ValueError):
            return Store(folder).is_for(sweep.cells)
        return False

    return new_folder("results", is_this_sweeps)


def _parse_settings(settings: list[str]) -> dict[str, Any]:
    asked: dict[str, Any] = {}
    for setting in settings:
        key, _, values = (part.strip() for part in setting.partition("="))
        if not key or not values:
            raise ValueError(f"--set takes KEY=V1,V2 such as units=10,40, not {setting!r}")
        if key in asked:
            raise ValueError(f"--set has {key} twice; give its values together, as {key}=V1,V2")
        if key in _OWN_OPTIONS:
            raise ValueError(f"{key} is not a setting; give it as {_OWN_OPTIONS[key]}")
        try:
            # In a hold-out rule, double quotes mark a phrase.
            asked[key] = parse_values(values, keep_double_quotes=key == "hold_out")
        except ValueError as error:
            raise ValueError(f"--set {key}: {error}") from None
    return asked

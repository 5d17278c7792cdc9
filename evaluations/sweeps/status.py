"""How far a sweep has got, and the table of what is there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from cogmodels.files import FilePath
from evaluations.sweeps.dependencies.validation import (
    SetReader,
    find_conflicts,
    format_change_error,
)
from evaluations.sweeps.store import Cell, Record, Store

_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Status:
    """Which of a sweep's cells are done, failed or missing."""

    cells: Sequence[Cell]
    records: Mapping[str, Record]
    submitted: str | None = None
    """The number of the SLURM job that this call submitted."""
    queued: int = 0
    """The number of cells that this call did not submit, because SLURM has them already."""
    recomputed: Mapping[str, int] = field(default_factory=dict)
    """By reason, the number of stored cells that this call could not reuse."""

    @property
    def done(self) -> int:
        return sum("rows" in record for record in self.records.values())

    @property
    def missing(self) -> int:
        return len(self.cells) - len(self.records)

    @property
    def complete(self) -> bool:
        return self.done == len(self.cells)

    @property
    def failures(self) -> pd.DataFrame:
        """Each failed cell's settings, `error` and `trace`."""
        found = [(cell, self.records.get(cell.key, {})) for cell in self.cells]
        return pd.DataFrame(
            [
                cell.columns | {k: x[k] for k in ("error", "trace")}
                for cell, x in found
                if "error" in x
            ]
        )

    def table(self) -> pd.DataFrame:
        rows = [
            {**cell.columns, **row}
            for cell in self.cells
            for row in self.records.get(cell.key, {}).get("rows", ())
        ]
        first = dict.fromkeys(
            ["study", "model", "seed", *(x for cell in self.cells for x in cell.columns)]
        )
        last = ["metric", "value"]
        details = [
            x
            for x in dict.fromkeys(x for row in rows for x in row)
            if x not in [*first, "group", *last]
        ]
        table = pd.DataFrame(rows, columns=[*first, "group", *details, *last])
        for name in [
            *list(first)[3:],
            *details,
        ]:  # whole numbers stay whole where some rows have none
            table[name] = _column([row.get(name) for row in rows])
        return table.astype({"value": float})

    def __repr__(self) -> str:
        failed = [
            (x, self.records[x.key]) for x in self.cells if "error" in self.records.get(x.key, {})
        ]
        done = f"{self.done:,} of {len(self.cells):,} cells done"
        lines = [f"{done}, {len(failed):,} failed, {self.missing:,} missing"]
        for cell, record in failed[:_SHOWN]:
            study, model, seed, *_ = cell.columns.values()
            settings = [f"{name}={value}" for name, value in list(cell.columns.items())[3:]]
            place = ", ".join([*dict.fromkeys([study, model]), *settings, f"seed={seed}"])
            lines.append(f"  {place}: {record['error']}")
        lines += [f"  and {len(failed) - _SHOWN:,} more"] * (len(failed) > _SHOWN)
        if self.queued:
            lines.append(f"{self.queued:,} cells are queued or running already")
        if self.submitted:
            lines.append(f"Submitted as SLURM job {self.submitted}")
        return "\n".join(lines)


def _column(values: list[Any]) -> Any:
    kinds = {
        "text" if isinstance(x, str) else "bool" if isinstance(x, bool) else "other"
        for x in values
        if x is not None
    }
    return pd.array(values, dtype=object if len(kinds) != 1 else None)


def status(folder: FilePath) -> Status:
    """How far the sweep in a folder has got."""
    store = Store(Path(folder))
    cells = store.read_manifest().cells
    return Status(cells, reject_conflicts(store.read_records(cells), store.read_dependency_set))


def reject_conflicts(records: Mapping[str, Record], read_set: SetReader) -> dict[str, Record]:
    """Return `records`, with a failure for each cell that read an input which then changed.

    Args:
        records: Records by cell key.
        read_set: Returns a shared dependency set by its id.
    """
    failures = {
        key: {name: records[key][name] for name in ("version", "key", "label", "provenance")}
        | {"error": format_change_error(dependency), "trace": ""}
        for key, dependency in find_conflicts(records, read_set).items()
    }
    return {**records, **failures}

"""Turning what a function returns into rows of the results table."""

import math
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np

from evaluations.sweeps.labels import format_field


def convert_to_rows(returned: Any) -> list[Mapping[str, Any]]:
    """Return rows for a number, a mapping of metrics to numbers, a list of rows or a DataFrame."""
    if hasattr(returned, "columns"):  # workers need not import pandas to recognise a DataFrame
        rows = _convert_table(returned)
    elif hasattr(returned, "items"):
        rows = [{"metric": name, "value": value} for name, value in returned.items()]
    elif isinstance(returned, list):
        rows = returned
    else:
        rows = [{"metric": "value", "value": returned}]
    if not rows or not all(
        isinstance(row, Mapping) and {"metric", "value"} <= row.keys() for row in rows
    ):
        raise ValueError("expected a number, {metric: number}, or rows with `metric` and `value`")
    return [{"group": "all", **row, "value": _validate_value(row)} for row in rows]


def normalise_row(row: Mapping[str, Any], reserved_columns: Collection[str]) -> dict[str, Any]:
    """Return `row` with scalar fields, which JSON stores and a table can group by.

    Args:
        row: A row from a function or a study.
        reserved_columns: The columns that the sweep adds.

    Raises:
        ValueError: If `row` has one of `reserved_columns`.
    """
    for name in row:
        if name in reserved_columns:
            raise ValueError(f"a row cannot have a column {name!r}, which the sweep adds")
    fields = {str(name): _normalise_field(field) for name, field in row.items()}
    return fields | {"metric": str(row["metric"])}


def _normalise_field(field: Any) -> Any:
    if getattr(field, "shape", None) == ():
        if np.ma.is_masked(field):
            return None
        field = str(field) if field.dtype.kind in "mM" else field.item()
    return None if field is None else format_field(field)


def _validate_value(row: Mapping[str, Any]) -> float:
    value = row["value"]
    if getattr(value, "shape", None) == () and not np.ma.is_masked(value):
        array = np.asarray(value)
        value = str(value) if array.dtype.kind in "mM" else array.item()
    if not (isinstance(value, Real) and math.isfinite(value)):
        raise ValueError(f"{row['metric']} is {value!r:.80}; expected a finite number")
    return float(value)


def _convert_table(table: Any) -> list[Mapping[str, Any]]:
    """Return a DataFrame's rows, with its index unless that only numbers them."""
    if not table.columns.is_unique:
        name = table.columns[table.columns.duplicated()][0]
        raise ValueError(f"the returned table has two columns called {name!r}")
    index = table.index
    if index.names == [None] and index.dtype.kind in "iu":
        # Filtering or sorting leaves such an index. It matters only if it tells rows apart.
        is_default = index.tolist() == list(range(len(index)))
        labels = table.drop(columns="value", errors="ignore").astype(str)
        if is_default or not labels.duplicated().any():
            return table.to_dict("records")
    for name in index.names:
        if name in table.columns:
            if table[name].tolist() != index.get_level_values(name).tolist():
                raise ValueError(
                    f"the returned table's index and a column are both called {name!r}"
                )
            table = table.drop(columns=name)
    return table.reset_index().to_dict("records")

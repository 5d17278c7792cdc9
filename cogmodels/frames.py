"""Matching the labels of DataFrames, Series and dicts, without importing pandas."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

Labels = tuple[str, ...]


def format_labels(labels: Iterable[Any]) -> Labels:
    """Convert `labels` to strings, so that `1`, `1.0` and `"1"` are the same label."""
    return tuple(
        str(int(float(label)))
        if isinstance(label, Real) and not isinstance(label, int) and float(label).is_integer()
        else str(label)
        for label in labels
    )


def is_default(labels: Sequence[str]) -> bool:
    """Return whether `labels` are 0, 1, 2 and so on, which pandas assigns to unlabelled data."""
    return all(label == str(index) for index, label in enumerate(labels))


def is_record(values: Any) -> bool:
    """Return whether `values` is a Series or a mapping."""
    return hasattr(values, "keys") and not hasattr(values, "columns")


def split_record(record: Any) -> tuple[list[Any], Labels]:
    """Return the values and the labels of a Series or a mapping."""
    return [value for _, value in record.items()], format_labels(record.keys())


def split_table(name: str, table: Any) -> tuple[Any, Labels | None]:
    """Return the rows of `table`, and its column labels or None if it has none.

    Series or mappings in a list are reordered to match the first of them.
    """
    if hasattr(table, "columns"):
        return table, format_labels(table.columns)
    if not (isinstance(table, list | tuple) and table and all(map(is_record, table))):
        return table, None
    records = list(map(split_record, table))
    expected = records[0][1]
    rows = [
        [values[index] for index in match_labels(f"{name}[{row}]", labels, expected)]
        for row, (values, labels) in enumerate(records)
    ]
    return rows, expected


def match_labels(
    name: str, actual: Labels, expected: Labels | None, *, strict: bool = False
) -> list[int]:
    """Return the indices that put `actual` in the order of `expected`.

    The order is unchanged if `expected` is None, or if the labels differ and either side has
    default labels. With `strict`, `expected` are real labels even if they are 0, 1, 2 and so on.

    Raises:
        ValueError: If a label is missing, unexpected or duplicated.
    """
    same_labels = set(actual) == set(expected or ())
    unlabelled = expected is None or is_default(actual) or (is_default(expected) and not strict)
    if expected is None or actual == expected or (unlabelled and not same_labels):
        return list(range(len(actual)))
    problems = {
        "missing": sorted(set(expected) - set(actual)),
        "unexpected": sorted(set(actual) - set(expected)),
        "duplicated": sorted(
            {label for side in (actual, expected) for label, n in Counter(side).items() if n > 1}
        ),
    }
    if any(problems.values()):
        details = "; ".join(f"{key}: {value!r:.200}" for key, value in problems.items() if value)
        raise ValueError(
            f"the labels of {name} do not match {list(expected)!r:.200} ({details}). Select or "
            "rename them, or pass an array to match by position"
        )
    label_to_index = {label: index for index, label in enumerate(actual)}
    return [label_to_index[label] for label in expected]


def get_index(values: Any) -> Any:
    """Return the row index of a DataFrame or Series, or None for any other object."""
    return values.index if hasattr(values, "iloc") else None


def order_rows(table: Any, expected: Sequence[str]) -> Any:
    """Reorder a DataFrame whose index is a permutation of `expected`. Return any other as it is."""
    if (index := get_index(table)) is None or Counter(index) != Counter(expected):
        return table
    return table.loc[list(expected)] if index.is_unique else table


def validate_row_order(**tables: Any) -> None:
    """Reject two pandas objects that have the same row labels in different orders.

    Pairing their rows by position and by label would give different results.
    """
    (first_name, first), (second_name, second) = (
        (name, get_index(table)) for name, table in tables.items()
    )
    if first is None or second is None or np.array_equal(first, second):
        return
    if Counter(first) == Counter(second):
        raise ValueError(
            f"{first_name} and {second_name} have the same index in different orders. To pair "
            f"rows by label, pass {second_name}.loc[{first_name}.index]; to pair them by "
            f"position, pass {second_name}.to_numpy()"
        )


def unwrap_column(name: str, values: Any) -> Any:
    """Return the only column of a DataFrame, which would otherwise iterate over its labels.

    Any other object is returned as it is.

    Raises:
        ValueError: If `values` is a DataFrame that does not have exactly one column.
    """
    if isinstance(values, Mapping) or not hasattr(values, "columns"):
        return values
    if len(columns := list(values.columns)) != 1:
        raise ValueError(
            f"{name} is a table with the columns {columns!r:.200}; pass one column, as in "
            f"table[{next(iter(columns), name)!r}]"
        )
    return values[columns[0]]

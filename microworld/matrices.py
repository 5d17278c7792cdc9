"""The matrix files of dispace and DFS Tools: a header of events, then a row for each observation
or dimension.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd

from cogmodels import tables
from cogmodels.files import FilePath, replacing
from cogmodels.logic.formula import Atom
from cogmodels.logic.parser import parse_formula

_MAX_BYTES = 500_000_000
_VALUE = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?|true|false|yes|no|n/?a|nan", re.IGNORECASE)


def event_names(names: Sequence[object]) -> tuple[str, ...]:
    """Return `names` as distinct events. A space between two words becomes an underscore."""
    events = [
        parse_formula(re.sub(r"(?<=\w) +(?=\w)", "_", name)) if isinstance(name, str) else name
        for name in names
    ]
    for number, event in enumerate(events):
        if not isinstance(event, Atom) or event in events[:number]:
            raise ValueError(
                f"expected distinct events, such as play(heidi), not {names[number]!r}"
            )
    return tuple(map(str, events))


def read_matrix(
    source: FilePath | pd.DataFrame, **options: Any
) -> tuple[tuple[str, ...], np.ndarray]:
    """Return the events, and for each a row of numbers from 0 to 1.

    Args:
        source: A table with a column for each event, or with an event leading each line.
        **options: The `encoding` and `sheet` of `tables.read`.
    """
    if isinstance(source, pd.DataFrame):
        source = source.rename_axis(index=[None] * source.index.nlevels)  # the index is no event
    elif Path(source).is_file() and Path(source).stat().st_size > _MAX_BYTES:
        raise ValueError(f"{source} is larger than the limit of {_MAX_BYTES:,} bytes")
    table = tables.read(source, **options)
    sample = table.select_rows(slice(tables.SAMPLE_LINES))
    is_value = sample.map_fields(lambda text: bool(_VALUE.fullmatch(text)), slice(None), bool)
    # Even a damaged row of numbers must not pass for the header.
    is_row = 2 * is_value.sum(axis=1) >= sample.field_counts
    if not is_row.any() or (table.header is None and is_row[0] and is_value[0, 0]):
        raise ValueError(f"{table.name}: expected a header of events, and then rows of numbers")
    if table.header is None and is_row[0]:
        vectors = _parse_rows(table, offset=1, width=table.field_counts[0] - 1)
        return _parse_events(table.name, table.get_column(0).tolist()), vectors
    header = table.header
    location = table.name
    if header is None:  # it is the row above the numbers, and what stands above it is a title
        start = int(is_row.argmax())
        header = _join_arguments(table.texts[table.codes[start - 1]].tolist())
        location = table.locate(start - 1)
        is_wide = (table.field_counts[: start - 1] == len(header)) & (len(header) > 2)
        table.reject(is_wide, lambda _: "this is as wide as the header below it; remove one")
        table = table.select_rows(slice(start, None))
    for label in table.blank_labels:
        if table.labels[0] < label < table.labels[-1]:
            raise ValueError(
                f"{table.name}, {table.unit} {label}: every cell is empty; write 0 for an event "
                "that does not hold, or delete the row"
            )
    if tables.is_annotation(header[-1]) and np.isnan(table.parse_numbers(len(header) - 1)).all():
        header = header[:-1]
        table = replace(table, field_counts=table.field_counts.clip(max=len(header)))
    names = header if header[0] else header[1:]  # row numbers have an empty name, or none
    is_wider = (table.field_counts == len(names) + 1).all()
    offset = int(is_wider and tables.are_row_numbers(table.get_column(0)))
    return _parse_events(location, names), _parse_rows(table, offset, len(names)).T


def _parse_events(location: str, names: list[str]) -> tuple[str, ...]:
    try:
        return event_names(names)
    except ValueError as error:
        raise ValueError(f"{location}: {error}") from None


def _parse_rows(table: tables.Table, offset: int, width: int) -> np.ndarray:
    counts = table.field_counts - offset
    table.reject(counts != width, lambda row: f"expected {width} numbers, not {counts[row]}")
    values = table.parse_numbers(slice(offset, offset + width))
    is_invalid = ~((values >= 0) & (values <= 1))

    def describe(row: int) -> str:
        text = table.texts[table.codes[row, offset + is_invalid[row].argmax()]]
        return f"{text[:40] or 'an empty cell'} is not a number from 0 to 1"

    table.reject(is_invalid.any(axis=1), describe)
    return values


def _join_arguments(fields: list[str]) -> list[str]:
    """Undo the splitting of a header inside an event's brackets, and drop its padding."""
    names: list[str] = []
    for field in fields:
        if names and names[-1].count("(") > names[-1].count(")"):
            names[-1] = f"{names[-1].rstrip(',')},{field}"
        else:
            names.append(field)
    while not names[-1]:
        names.pop()
    return names


def write_matrix(path: FilePath, events: Sequence[str], vectors: np.ndarray) -> None:
    with replacing(Path(path)) as file:
        file.write(f"{' '.join(events)}\n".encode())
        file.writelines(f"{spelt(row)}\n".encode() for row in vectors.T)


def spelt(numbers: np.ndarray) -> str:
    """With as many digits as it takes to read them back the same."""
    return " ".join(repr(number).removesuffix(".0") for number in numbers.astype(float).tolist())

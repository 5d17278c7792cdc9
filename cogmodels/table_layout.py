"""The delimiter and the header of a table, as its first rows show them."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from unicodedata import normalize

from cogmodels.result_tables import unescape_field

DELIMITERS = "\t;,| "

type HeaderScore = Callable[[list[str]], int]
"""How much a row looks like the reader's header. With 0 it is none."""

type Row = tuple[Any, Sequence[str]]
"""A line number or a label, and the fields."""


class Layout(NamedTuple):
    """How a text file's fields are separated, and which of the sampled lines is its header."""

    delimiter: str
    header_index: int | None
    rows: list[list[str]]
    """The sampled lines, as fields."""


def detect_layout(lines: Sequence[str], score_header: HeaderScore | None = None) -> Layout:
    """Choose the delimiter that gives the best header or else the most regular `lines`."""
    declaration = re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)  # as Excel reads it
    layouts = []
    for delimiter in declaration[1] if declaration else DELIMITERS:
        rows = [_split_line(line, delimiter) for line in lines]
        score, index = find_header(rows, score_header)
        widths = Counter(len(row) for row in rows[index or 0 :] if len(row) > 1)
        regularity = max(widths.values(), default=0) - (delimiter == " ") / 2
        layouts.append(((score, regularity), Layout(delimiter, index, rows)))
    return max(layouts, key=lambda pair: pair[0])[1]


def find_header(rows: list[list[str]], score_header: HeaderScore | None) -> tuple[int, int | None]:
    """Return the best score among `rows` and its index, which is `None` if all are 0."""
    scores = list(map(score_header, rows)) if score_header else [0]
    return max(scores), scores.index(max(scores)) if any(scores) else None


def resolve_header(name: str, unit: str, sample: Sequence[Row], index: int) -> list[str]:
    """Return the header at `index` among the file's first rows, unless data may be above it."""
    header_line, header = sample[index]
    for line, fields in sample[:index]:
        if len(fields) >= len(header) > 2 and not fields[0].startswith("#"):
            raise ValueError(
                f"{name}, {unit} {line}: this is as wide as the header on {unit} {header_line}, "
                "so it may be no title; remove it, or move it below the header"
            )
    return list(header)


def _split_line(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        return trim_fields(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
    return []


def clean_fields(fields: Iterable[str]) -> list[str]:
    """Return `fields` stripped, in Unicode's NFC, and without our escapes of formulas."""
    texts = list(map(str.strip, fields))
    if (joined := "".join(texts)).isascii() and "'" not in joined:
        return texts
    return [unescape_field(normalize("NFC", text)) for text in texts]


def trim_fields(fields: Iterable[str]) -> list[str]:
    """Return the cleaned `fields` up to the last that is not empty."""
    fields = clean_fields(fields)
    while fields and not fields[-1]:
        fields.pop()
    return fields

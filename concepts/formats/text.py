"""Rows of a word and its numbers: word2vec, GloVe and fastText text, and delimited tables."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import batched, takewhile
from typing import NamedTuple

import numpy as np

from cogmodels import tables
from cogmodels.numerals import parse_numbers
from cogmodels.table_layout import detect_layout
from concepts.formats.table import BLOCK_SIZE, Block, Table

# "0 1" is pandas' header for two dimensions.
COUNT_HEADER = re.compile(r" *(?!0\W+1\b)([0-9]{1,18})[ \t,;]+([0-9]{1,18})\s*")
_NUMBER = re.compile(r" *[-+\u2212]?((\d+\.?\d*|\d*[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?) *", re.I)
_INTEGER = re.compile(r"\d+(\.0+)?|\d(\.\d+)?[eE]\+\d+")
_WORD_COLUMN = re.compile(
    r"|(word|token|term|item|label|key|name|lemma|concept|id|index|vocab|unnamed:0)s?"
)
# Patterns for the lines in which quotation marks are CSV syntax, and not part of the word.
_ALL_QUOTES, _NO_QUOTES, _REQUIRED_QUOTES = '"', "(?!)", r'(^|\s)"[^"]*( |"")'

type Line = tuple[int, str]
"""A line number and the line's text."""


class Layout(NamedTuple):
    """The structure of a vector file."""

    dimensions: int
    header_line: int = 0
    row_count: int | None = None
    """As declared by a word2vec header."""
    delimiter: str = " "
    quote_pattern: str = _NO_QUOTES
    word_column: str | None = None
    """Its name, if the file has a header of column names."""
    has_row_numbers: bool = False


def infer_layout(sample: list[Line], prefix: str) -> Layout:
    """Infer a file's layout from `sample`, its first lines. `prefix` precedes line numbers."""
    line_numbers, lines = zip(*sample, strict=True)
    delimiter, _, csv_rows = detect_layout(lines, count_numbers)
    rows = [split_fields(line, delimiter, _ALL_QUOTES) for line in lines]
    widths = list(map(count_numbers, rows))
    if not any(widths):
        raise ValueError(
            f"{prefix} {line_numbers[-1]}: expected a word, then numbers and no other "
            f"column, not {lines[-1][:40]!r}"
        )
    dimensions, start = Counter(filter(None, widths)).most_common(1)[0][0], 0
    for index, (line_number, line) in enumerate(sample):
        # With one dimension, a row such as "7 3" looks like a word2vec header.
        match = COUNT_HEADER.fullmatch(line)
        if match and (set(widths[index + 1 :]) != {1} or match[2] == "1"):
            return Layout(int(match[2]), line_number, int(match[1]), delimiter)
        has_fractions = not start and any(re.search(r"\d[.,]\d", "\t".join(row)) for row in rows)
        if _is_header(csv_rows[index], dimensions, has_fractions, f"{prefix} {line_number}"):
            start = index + 1
        if widths[index] >= dimensions:
            break
    labels = [_get_labels(row, dimensions) for row in rows[start:]]
    indices = [fields[0].strip() for fields in labels if len(fields) > 1]
    is_numbered = len(indices) > max(len(labels) / 2, not start) and tables.are_row_numbers(indices)
    quote_pattern = _NO_QUOTES if any(line.count('"') % 2 for line in lines) else _REQUIRED_QUOTES
    if start or delimiter not in " \t" or all(re.match('"[^"]+"', line) for line in lines):
        quote_pattern = _ALL_QUOTES
    layout = Layout(dimensions, 0, None, delimiter, quote_pattern, None, is_numbered)
    if not start:
        return layout
    header, header_line = csv_rows[start - 1], line_numbers[start - 1]
    # Among numbered columns such as V1, V2 and V3, one named "frequency" is not a dimension.
    stems = [re.sub(r"\d+", "#", column) for column in header[-dimensions:]]
    stem, stem_count = Counter(stems).most_common(1)[0]
    unknown = _get_labels(header, dimensions)[1 + is_numbered :]
    if dimensions / 2 < stem_count < dimensions:
        unknown += [header[index - dimensions] for index, text in enumerate(stems) if text != stem]
    if unknown:
        raise ValueError(
            f"{prefix} {header_line}: the column {unknown[0]!r} is neither the words nor a "
            "dimension; remove it, or select the columns in pandas for Space.from_pandas"
        )
    return layout._replace(header_line=header_line, word_column=["", *header][-dimensions - 1])


def _is_header(fields: list[str], dimensions: int, has_fractions: bool, location: str) -> bool:
    """Return whether `fields` are column names. `has_fractions` describes the file's numbers."""
    names, word = fields[-dimensions:], ["", *fields][-dimensions - 1 :][0]
    if len(set(names)) < dimensions:
        return False
    if not any(_NUMBER.fullmatch(text) or tables.is_missing(text) for text in names):
        return True
    is_range = names in ([str(first + index) for index in range(dimensions)] for first in (0, 1))
    is_label = bool(_WORD_COLUMN.fullmatch(tables.key(word)))
    if is_range and (is_label or word == "0" or dimensions >= 10):
        return True
    # Increasing integers after a label such as "word" can be years, or selected columns.
    values = [float(text) for text in names if _INTEGER.fullmatch(text)]
    is_increasing = len(values) == dimensions and values == sorted(values)
    if dimensions > 1 and ((is_range and has_fractions) or (word and is_label and is_increasing)):
        raise ValueError(
            f"{location}: this may be a header or the vector of {word!r}; for a header, name the "
            "columns word, V1, V2 and so on, and for a vector, move it below another row"
        )
    return False


def split_fields(line: str, delimiter: str = " ", quote_pattern: str = _NO_QUOTES) -> list[str]:
    """Split `line` at `delimiter`, as CSV if it matches `quote_pattern` and is valid CSV."""
    if '"' in line and re.search(quote_pattern, line):
        with suppress(csv.Error):
            return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
    if delimiter not in " \t":
        return line.split(delimiter)
    if "\t" not in line:
        return re.split(" (?! )", line)  # " ".join restores a word that contains spaces
    word, *fields = re.split("\t+", line)
    return [word, *(fields if len(fields) > 1 else fields[0].split())]


def count_numbers(fields: list[str]) -> int:
    """Count the trailing numbers in `fields`. The first is excluded, as a word can be a number."""
    return len(list(takewhile(_NUMBER.fullmatch, fields[:0:-1])))


def _get_labels(fields: list[str], dimensions: int) -> list[str]:
    return [field for field in fields[:-dimensions] if field.strip(" ")]


def parse_blocks(lines: Iterator[Line], prefix: str, layout: Layout) -> Iterator[Block]:
    """Parse `lines`, the rows below the header, by `layout`. `prefix` precedes line numbers."""
    dimensions = layout.dimensions
    is_plain = layout.delimiter in " \t" and not layout.has_row_numbers
    for block in batched(lines, BLOCK_SIZE // dimensions, strict=False):
        rows = [
            (is_plain and _split_plain_row(line, dimensions))
            or _split_row(line, f"{prefix} {line_number}", layout)
            for line_number, line in block
        ]
        vectors = np.empty(0)
        with suppress(ValueError):
            vectors = np.loadtxt([text for _, text in rows], np.float32, comments=None, ndmin=2)
        line_numbers = [line_number for line_number, _ in block]
        if vectors.shape != (len(block), dimensions):  # decimal commas, or an invalid row
            locations = [f"{prefix} {line_number}" for line_number in line_numbers]
            rows = [_split_row(line, locations[i], layout) for i, (_, line) in enumerate(block)]
            texts = " ".join(text for _, text in rows).split()
            locate = np.array(locations, object).repeat(dimensions).item
            vectors = parse_numbers(texts, locate, None, layout.delimiter).astype(np.float32)
        yield line_numbers, [word for word, _ in rows], vectors.reshape(-1, dimensions)


def _split_plain_row(line: str, dimensions: int) -> tuple[str, str] | None:
    """Return the word and the numbers, if `line` has single delimiters and no quoting."""
    word, _, numbers = line.partition("\t" if "\t" in line else " ")
    field_count = numbers.count(" ") + ("\t" in numbers and numbers.count("\t")) + 1
    is_plain = field_count == dimensions and word and word == word.strip(' "')
    return (word, numbers) if is_plain and numbers[-1:].strip() else None


def _split_row(line: str, location: str, layout: Layout) -> tuple[str, str]:
    """Return the word and the numbers of any line. A word may contain spaces, or be one."""
    fields = split_fields(line, layout.delimiter, layout.quote_pattern)
    dimensions, number_count = layout.dimensions, count_numbers(fields)
    if number_count < dimensions:
        raise ValueError(
            f"{location}: {number_count} numbers, after {fields[-number_count - 1][:40]!r}; "
            f"expected a word and {dimensions}"
        )
    labels = _get_labels(fields, dimensions)[layout.has_row_numbers :]
    numbers, word = fields[-dimensions:], labels[0] if labels else fields[-dimensions - 1]
    if not word or (layout.has_row_numbers and not labels):
        raise ValueError(f"{location}: {dimensions} numbers, but no word before them")
    if len(labels) > 1:
        word = " ".join(fields[layout.has_row_numbers : -dimensions])
        is_delimited = "\t" in line or layout.delimiter != " " or layout.word_column is not None
        # "Apollo 11" is a word only if no element of the vector is written as an integer.
        is_name = labels[-1].isdigit() and not any(text.strip("- ").isdigit() for text in numbers)
        if is_delimited or (number_count > dimensions and not is_name):
            raise ValueError(
                f"{location}: more than a word and {dimensions} numbers. If the word is "
                f"{word[:40]!r}, quote it or put the line's only tab after it"
            )
    return word.strip(" ") or word, " ".join(numbers)


def check_word_column(table: Table, name: str, layout: Layout) -> None:
    """Raise `ValueError` if the words of `table`, from the file `name`, are all numbers."""
    words = table.words
    # Distinct integers are identifiers, unless the header shows that they are an index or data.
    is_named = layout.word_column is None or re.fullmatch(r"\D+", layout.word_column)
    if layout.row_count or (is_named and not table.repeated and tables.are_row_numbers(words)):
        return
    if all(_NUMBER.fullmatch(word) or re.fullmatch(r".*[\s,;]-?\d+\.\d+", word) for word in words):
        raise ValueError(
            f"{name} has no word column: its rows start with {words[0]!r} and the like. Put each "
            "word in a field before its numbers, or call Space(words, vectors)"
        )

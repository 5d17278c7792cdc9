"""Tables as people, spreadsheets and statistics programs save them.

Every reader of rows and columns goes through `read`. Our own CSV files are in `result_tables`.
"""

import csv
import os
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import batched, chain, count, islice
from pathlib import Path
from typing import Any, Self
from unicodedata import normalize

import numpy as np
lazy import pandas as pd
lazy from python_calamine import CalamineWorkbook

from cogmodels import archives, checks
from cogmodels.files import MAX_LINE, FilePath
from cogmodels.numerals import parse_numbers
from cogmodels.progress import progress
from cogmodels.table_layout import (
    DELIMITERS,
    HeaderScore,
    Row,
    clean_fields,
    detect_layout,
    find_header,
    resolve_header,
    trim_fields,
)

MAX_LINES = 20_000_000
MAX_FIELDS = 500_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SAMPLE_LINES = 40
_CHUNK_FIELDS = 2000  # few enough rows for the garbage collector to pass over them
_HASHED_FIELDS = 100_000  # at least so many distinct fields are deduplicated
_UNIFORM_TYPES = ("string", "floating")
_INDEX_NAMES = ("", "Unnamed: 0", "...1")  # as pandas and readr call an unnamed first column
_MISSING_VALUES = {
    "", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "undefined", "missing", "-", "?", ".",
}  # fmt: skip
_ANNOTATION = re.compile(
    "(id|index|source|dataset|note|comment|remark|description|sentence|surfacetext|example"
    "|definition|gloss|pos|partofspeech|author|date|reference|url)s?"
)


def key(name: Any) -> str:
    """What is left of a name whichever way it is written.

    >>> key("Is_A") == key(" is a") and key("causé") == key("cause\\N{COMBINING ACUTE ACCENT}")
    True
    """
    return re.sub(r"[\s_-]+", "", normalize("NFC", str(name).casefold()))


def is_missing(text: str) -> bool:
    """Return whether `text` is empty, or is a marker such as R's `NA` or JavaScript's `null`."""
    return text.casefold() in _MISSING_VALUES


def is_annotation(name: str, other_names: Iterable[str] = ()) -> bool:
    """Return whether the column `name` only describes a row for people, as `other_names` do."""
    return bool(_ANNOTATION.fullmatch(key(name))) or key(name) in map(key, other_names)


def is_workbook(path: FilePath) -> bool:
    """Return whether `path` is named as an Excel or OpenDocument workbook."""
    return Path(path).suffix.lower() in _WORKBOOK_SUFFIXES


@dataclass(frozen=True)
class Table:
    """The non-empty rows below a header. A repeated field is usually stored and parsed once."""

    name: str
    unit: str
    """What `labels` count: lines or rows."""
    header: list[str] | None
    labels: np.ndarray
    codes: np.ndarray
    """Indices into `texts`, with shape `(row_count, column_count)`. Short rows are padded.
    Equal fields can have different codes, so compare their texts."""
    texts: np.ndarray
    """The stripped fields."""
    field_counts: np.ndarray
    """For each row, without trailing empty fields. It can exceed the column count."""
    delimiter: str | None = None
    blank_labels: Sequence[int] = ()
    """The rows that were left out because they have delimiters but no text."""

    def get_column(self, index: int) -> np.ndarray:
        """Return the fields of the column `index`."""
        return self.texts[self.codes[:, index]]

    def map_fields(self, function: Callable[[str], Any], columns: Any, dtype: Any = object) -> Any:
        """Return `function` of each field of `columns`, which is an index or several."""
        codes = self.codes[:, columns]
        used_codes = np.flatnonzero(np.bincount(codes.ravel(), minlength=len(self.texts)))
        values = np.empty(len(self.texts), dtype)
        values[used_codes] = np.fromiter(map(function, self.texts[used_codes]), dtype)
        return values[codes]

    def parse_numbers(self, columns: Any, decimal: str | None = None) -> np.ndarray:
        """Return the numbers in `columns`, with NaN for any other field.

        The decimal mark is `decimal`, or else is decided once from all these fields.
        """
        codes = self.codes[:, columns]
        used_codes = np.flatnonzero(np.bincount(codes.ravel(), minlength=len(self.texts)))
        values = np.empty(len(self.texts))

        def locate_text(index: int) -> str:
            return self.locate(np.argwhere(codes == used_codes[index])[0, 0])

        values[used_codes] = parse_numbers(
            self.texts[used_codes], locate_text, decimal, self.delimiter
        )
        return values[codes]

    def find_column(self, name: str) -> int:
        """Return the index of the column `name`, which may be written in another case."""
        header = self.header or []
        indices = [index for index, text in enumerate(header) if key(text) == key(name)]
        if len(indices) > 1:
            raise ValueError(f"{self.name}: two columns are called {name!r}")
        if not indices:
            raise ValueError(f"{self.name}: {checks.unknown('column', name, header)}")
        return indices[0]

    def select_rows(self, rows: Any) -> Self:
        """Return the table with only `rows`, which is a mask or a slice."""
        arrays = {name: getattr(self, name)[rows] for name in ("labels", "codes", "field_counts")}
        return replace(self, **arrays)

    def locate(self, row: int) -> str:
        """Return the file and line of `row`, for a message."""
        return f"{self.name}, {self.unit} {self.labels[row]}"

    def reject(self, mask: np.ndarray, describe: Callable[[int], str]) -> None:
        """Raise `ValueError` with `describe(row)` for the first row in `mask`, if there is one."""
        if mask.any():
            row = int(mask.argmax())
            raise ValueError(f"{self.locate(row)}: {describe(row)}")


def read(
    source: "FilePath | pd.DataFrame",
    score_header: HeaderScore | None = None,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a delimited text file, a workbook or a DataFrame.

    Args:
        source: A path or a DataFrame.
        score_header: Finds a file's header among its first rows. Without it, all rows are data.
        encoding: That of a text file. By default UTF-8, UTF-16 or Windows-1252.
        sheet: The name of a workbook's sheet. By default, the only one that has the header.

    Raises:
        ValueError: If the source cannot be read, is empty, or is past a limit.
    """
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if is_workbook(path):
            table = _read_workbook(path, score_header, sheet)
        elif sheet is None:
            table = _read_text(path, score_header, encoding)
        else:
            raise ValueError(f"{path} is not a workbook, so it has no sheet {sheet!r}")
    elif hasattr(source, "columns"):
        table = _convert_frame(source)
    else:
        raise ValueError(f"expected a path or a DataFrame, not a {type(source).__name__}")
    if table.header and table.header[0] in _INDEX_NAMES and are_row_numbers(table.get_column(0)):
        columns = {"codes": table.codes[:, 1:], "field_counts": table.field_counts - 1}
        return replace(table, header=table.header[1:], **columns)
    return table


def _read_text(path: Path, score_header: HeaderScore | None, encoding: str | None) -> Table:
    archives.check_lines(path, MAX_LINES)
    csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
    with closing(archives.lines(path, encoding=encoding)) as lines:
        numbered = (pair for pair in enumerate(lines, 1) if pair[1].strip(f'\n"{DELIMITERS}'))
        line_numbers, sample = tuple(zip(*islice(numbered, SAMPLE_LINES), strict=True)) or ((), ())
    if not sample:
        raise ValueError(f"{path} is empty")
    delimiter, index, sample_rows = detect_layout(sample, score_header)
    has_declaration = sample[0].lower().lstrip('"').startswith("sep=")
    start = line_numbers[index or 0] if index is not None or has_declaration else 0
    is_quoted = index is not None and sample[index].startswith('"')
    if index is not None and (is_quoted or delimiter.isspace()):
        # R's write.table gives its row numbers no field in the header.
        header, *data_rows = sample_rows[index:]
        is_wider = set(map(len, data_rows)) == {len(header) + 1}
        if is_wider and are_row_numbers(row[0] for row in data_rows):
            header.insert(0, "")
    with closing(archives.lines(path, encoding=encoding)) as lines:
        body: Iterator[str] = islice(lines, start, None)
        if is_quoted:
            # R quotes every text, so that a bare NA is a missing value and not a word.
            bare_marker = re.compile(
                rf"(?<![^{re.escape(delimiter)}])NA(?![^{re.escape(delimiter)}\n])"
            )
            body = (bare_marker.sub('""', line) if "NA" in line else line for line in body)
        rows = _parse_lines(path, body, delimiter, start)
        sampled = list(zip(line_numbers, sample_rows, strict=True))
        return replace(_collect(str(path), "line", sampled, index, rows), delimiter=delimiter)


def _parse_lines(path: Path, lines: Iterator[str], delimiter: str, start: int) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for fields in reader:
            if len(fields) > 1 or any(map(str.strip, fields)):
                yield line, fields
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {line}: {error}; a cell with a quotation mark must itself be quoted, "
            "with the mark doubled"
        ) from None


def _read_workbook(path: Path, score_header: HeaderScore | None, sheet: str | None) -> Table:
    with archives.explained(path):
        if archives.is_zip(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                    raise ValueError(f"{path} unpacks to over {MAX_WORKBOOK_BYTES:,} bytes")
    try:
        # pandas' reader cannot pass `load_merged_cells`, and so always warns.
        with CalamineWorkbook.from_path(path) as workbook:
            values = {
                name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for name in workbook.sheet_names
            }
    except Exception as error:
        raise ValueError(f"cannot read the workbook {path} ({error}); save it as CSV") from None
    if sheet is not None and sheet not in values:
        raise ValueError(f"{path}: {checks.unknown('sheet', sheet, values)}")
    sheets = {}
    for name in values if sheet is None else [sheet]:
        rows = [
            (number, trim_fields(map(_format_cell, row)))
            for number, row in enumerate(values[name], 1)
        ]
        if sample := list(islice((row for row in rows if row[1]), SAMPLE_LINES)):
            sheets[name] = (*find_header([row[1] for row in sample], score_header), sample, rows)
    if not sheets:
        raise ValueError(f"{path} is empty")
    best_score = max(score for score, *_ in sheets.values())
    name, *others = [name for name in sheets if sheets[name][0] == best_score]
    if others:
        raise ValueError(f"{path} has the sheets {', '.join([name, *others])}; give one as `sheet`")
    _, index, sample, rows = sheets[name]
    return _collect(
        str(path), "row", sample, index, rows[0 if index is None else sample[index][0] :]
    )


def _convert_frame(frame: "pd.DataFrame") -> Table:
    labels = frame.index.to_numpy()
    if levels := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(levels)
    texts = [""]
    codes = np.zeros(frame.shape, np.int32)
    for index, (_, column) in enumerate(frame.items()):
        if column.dtype == object and pd.api.types.infer_dtype(column) not in _UNIFORM_TYPES:
            column = column.map(_format_value, na_action="ignore")
        column_codes, values = pd.factorize(column)
        codes[:, index] = np.where(column_codes < 0, 0, column_codes + len(texts))
        texts += map(str.strip, map(str, values.tolist()))
    header = [str(name).strip() for name in frame.columns]
    field_counts = np.full(len(frame), len(header))
    return Table(
        "the DataFrame", "row", header, labels, codes, np.array(texts, object), field_counts
    )


def _collect(
    name: str, unit: str, sample: Sequence[Row], header_index: int | None, rows: Iterable[Row]
) -> Table:
    """Build a table of `rows`. `sample` has the file's first rows, among them any header."""
    header = None if header_index is None else resolve_header(name, unit, sample, header_index)
    width = len(header) if header else max(1, *(len(fields) for _, fields in sample))
    indices: dict[str, int] = defaultdict(count().__next__)
    unhashed_fields: list[str] = []  # those that follow `indices` in the texts
    labels: list[int] = []
    long_rows: dict[int, int] = {}
    chunks = [np.empty((0, width), np.int32)]
    padding = [""] * width
    with progress(f"reading {Path(name).name}", 0, unit) as bar:
        for chunk in batched(rows, max(1, _CHUNK_FIELDS // width), strict=False):
            if (len(labels) + len(chunk)) * width > MAX_FIELDS:
                raise ValueError(f"{name} has more than the limit of {MAX_FIELDS:,} cells")
            fields = [row for _, row in chunk]
            if set(map(len, fields)) != {width}:
                numbered = enumerate(fields, len(labels))
                long_rows |= {
                    index: len(trim_fields(row)) for index, row in numbered if any(row[width:])
                }
                fields = [[*row, *padding][:width] for row in fields]
            flat_fields = chain.from_iterable(fields)
            if unhashed_fields or len(indices) > max(_HASHED_FIELDS, 0.9 * len(labels) * width):
                # Nearly all fields differ, as in a matrix of floats, so hashing saves nothing.
                start = len(indices) + len(unhashed_fields)
                unhashed_fields += flat_fields
                codes = np.arange(start, len(indices) + len(unhashed_fields), dtype=np.int32)
            else:
                codes = np.fromiter(map(indices.__getitem__, flat_fields), np.int32)
            chunks.append(codes.reshape(-1, width))
            labels += [label for label, _ in chunk]
            bar.update(len(chunk))
    texts = np.array(clean_fields(chain(indices, unhashed_fields)), object)
    codes = np.concatenate(chunks)
    is_filled = (texts != "")[codes]
    field_counts = np.where(is_filled.any(axis=1), width - is_filled[:, ::-1].argmax(axis=1), 0)
    field_counts[list(long_rows)] = list(long_rows.values())
    table = Table(name, unit, header, np.array(labels, int), codes, texts, field_counts)
    is_kept = field_counts > 0
    if header:  # files that were concatenated repeat it
        candidates = np.flatnonzero((texts == header[-1])[codes[:, -1]])
        is_kept[candidates] &= (texts[codes[candidates]] != np.array(header, object)).any(axis=1)
    blank_labels = table.labels[field_counts == 0].tolist()
    return replace(table.select_rows(is_kept), blank_labels=blank_labels)


def are_row_numbers(texts: Iterable[str]) -> bool:
    """Return whether `texts` are distinct whole numbers, as R's and pandas' row names are."""
    texts = list(texts)
    return all(map(str.isdecimal, texts)) and len(set(texts)) == len(texts)


def _format_cell(value: Any) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _format_value(value: Any) -> str:
    if isinstance(value, list | tuple | set | np.ndarray):
        return ",".join(map(str, sorted(value) if isinstance(value, set) else value))
    return str(value).strip()

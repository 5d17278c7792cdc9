"""Files with a word and its numbers in each row: word2vec, GloVe, fastText's `.vec` and tables."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np

from cogmodels import tables
from cogmodels.files import decode_lines, detect_encoding
from cogmodels.progress import progress
from concepts.formats import binary, text
from concepts.formats.table import Block, Table, check_size

_UNDECODED = re.compile("[\udc80-\udcff]")
# A decoded non-ASCII character, or a word that ends with the first bytes of one.
_UTF8_EVIDENCE = re.compile(
    "[^\0-\x7f\udc80-\udcff]|([\udcc2\udcc3]|[\udce0-\udcf4][\udc80-\udcbf]{1,2})$"
)


def read(
    stream: IO[bytes], name: str, encoding: str | None, errors: str, limit: int | None
) -> Table:
    """Read the text or binary `stream` of the file `name`. See `load_vectors` for the options."""
    start = stream.read(2**16)
    stream.seek(0)
    if start.startswith(b"\xba\x16\x4f\x2f"):
        raise ValueError(f"{name} is a fastText model, not its vectors; give the .vec file")
    # Invalid bytes are kept, because one word cannot show whether the file is UTF-8.
    codec = encoding or "utf-8", "surrogateescape" if errors == "strict" else errors
    if binary.is_binary(start):
        row_count, dimensions = map(int, re.findall(rb"\d+", stream.readline()))
        blocks = binary.parse_blocks(stream, name, dimensions, *codec)
        return _collect_blocks(blocks, name, "row", text.Layout(dimensions, 1, row_count), limit)
    is_utf16 = b"\0" in start
    lines = decode_lines(stream, name, *((encoding, errors) if is_utf16 else codec))
    return _read_lines(enumerate(lines, 1), name, "line", limit, can_detect=not encoding)


def read_workbook(path: Path, sheet: str | None, limit: int | None) -> Table:
    """Read the workbook at `path`. See `load_vectors` for the options."""
    table = tables.read(path, sheet=sheet)
    table.reject(table.field_counts > table.codes.shape[1], lambda _: "longer than the first rows")
    lines = ("\t".join(table.texts[codes]) for codes in table.codes)
    return _read_lines(zip(table.labels.tolist(), lines, strict=True), str(path), "row", limit)


def _read_lines(
    lines: Iterable[text.Line], name: str, unit: str, limit: int | None, can_detect: bool = False
) -> Table:
    lines = ((number, stripped) for number, line in lines if (stripped := line.rstrip(" \t\n,;")))
    if not (sample := list(islice(lines, tables.SAMPLE_LINES))):
        raise ValueError(f"{name} has no vectors")
    layout = text.infer_layout(sample, f"{name}, {unit}")
    # Tables that were concatenated repeat their header.
    header = None if layout.word_column is None else dict(sample)[layout.header_line]
    body = (row for row in chain(sample, lines) if row[0] > layout.header_line and row[1] != header)
    blocks = text.parse_blocks(islice(body, limit), f"{name}, {unit}", layout)
    table = _collect_blocks(blocks, name, unit, layout, limit, can_detect)
    text.check_word_column(table, name, layout)
    return table


@np.errstate(over="ignore", invalid="ignore")
def _collect_blocks(
    blocks: Iterator[Block],
    name: str,
    unit: str,
    layout: text.Layout,
    limit: int | None,
    can_detect: bool = False,
) -> Table:
    dimensions, header_line, declared_count = layout[:3]
    expected_count = min(declared_count or 0, limit or declared_count or 0)
    check_size(f"{name}, line {header_line or 1}", expected_count, dimensions)
    seen: dict[str, None] = {}
    data = bytearray()  # it grows in place, whereas concatenating blocks would copy them
    row_count, location, encoding_error = 0, f"{name}, {unit} 1", None
    with progress("reading", expected_count, "vector") as bar:
        for numbers, words, vectors in blocks:
            if limit:
                words, vectors = words[: limit - row_count], vectors[: limit - row_count]
            if not (is_finite := np.isfinite(vectors)).all():
                raise ValueError(
                    f"{name}, {unit} {numbers[int(is_finite.argmin()) // dimensions]}: the vector "
                    "has a NaN, an infinity, or a number too large for float32"
                )
            if not encoding_error and _UNDECODED.search("".join(words)):
                row = next(row for row, word in enumerate(words) if _UNDECODED.search(word))
                encoding_error = ValueError(
                    f"{name}, {unit} {numbers[row]}: cannot decode the word "
                    f"{words[row].encode(errors='surrogateescape')!r}. If it is truncated inside "
                    "a character, give errors='replace'; otherwise give the file's `encoding`"
                )
            if declared_count is not None and row_count + len(words) > declared_count:
                raise ValueError(
                    f"{name}, {unit} {numbers[declared_count - row_count]}: more rows than the "
                    f"{declared_count:,} that line {header_line} says"
                )
            word_count = len(seen)
            seen.update(dict.fromkeys(words))
            if (new_count := len(seen) - word_count) < len(words):
                first_rows = {word: row for row, word in reversed(list(enumerate(words)))}
                new_words = islice(reversed(seen), new_count)
                vectors = vectors[sorted(first_rows[word] for word in new_words)]
            data += vectors.tobytes()
            row_count, location = row_count + len(words), f"{name}, {unit} {numbers[-1]}"
            check_size(location, row_count, dimensions)
            bar.update(len(words))
            if row_count == limit:
                break
    if row_count < expected_count:
        raise ValueError(
            f"{location}: the file ends after {row_count:,} rows, but line {header_line} says "
            f"{declared_count:,}; it may be cut short"
        )
    if not row_count:
        raise ValueError(f"{name} has no vectors")
    words = list(seen)
    if encoding_error:
        encoded = [word.encode(errors="surrogateescape") for word in words]
        is_utf8 = not can_detect or any(map(_UTF8_EVIDENCE.search, words))
        if is_utf8 or detect_encoding(b" ".join(encoded)) != "cp1252":
            raise encoding_error
        words = [word.decode("cp1252") for word in encoded]
    matrix = np.frombuffer(data, np.float32).reshape(-1, dimensions)
    return Table(words, matrix, {}, row_count - len(words))

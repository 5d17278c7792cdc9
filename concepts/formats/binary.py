"""word2vec's binary format: a header line, then each word, a space and its float32 values."""

import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from concepts.formats.table import BLOCK_SIZE, Block
from concepts.formats.text import COUNT_HEADER, count_numbers, split_fields

# A word, then any text that could be the rest of that word, then the vector. There is no such
# text if the first 12 numbers have ordinary exponents.
_ROW = rb"(?s)\n*+([^ \n]*+) (?:(?=([\t -\xff]{0,250} ))(?!(?:...[5-D\xb5-\xc4]){12})|)(.{%d})"
# Printable UTF-8, in which a character may be truncated.
_NEXT_WORD = re.compile(
    rb"\n?(?:[!-~]|[\xc0-\xdf][\x80-\xbf]?|[\xe0-\xff][\x80-\xbf]{0,3})*+(?: |\Z)"
)
_LOOKAHEAD_BYTES = 2**12
_MAX_EXPONENT = 32


def is_binary(start: bytes) -> bool:
    """Return whether `start`, the first bytes of a file, is in this format."""
    header, _, body = start.partition(b"\n")
    if not (match := COUNT_HEADER.fullmatch(header.decode("latin-1"))):
        return False
    line = body.lstrip(b"\r\n").partition(b"\n")[0].decode("latin-1").rstrip(" \t\r")
    # A corrupt first row of text still has only printable characters in place of its numbers.
    numbers = body.partition(b" ")[2]
    return count_numbers(split_fields(line)) < int(match[2]) and (
        bool(re.search(rb"[\x00-\x08\x0e-\x1f]", numbers))
        or not numbers[: 4 * int(match[2])].partition(b"\n")[0].isascii()
    )


def parse_blocks(
    stream: IO[bytes], name: str, dimensions: int, encoding: str, errors: str
) -> Iterator[Block]:
    """Parse the rows of `stream`, decoding words with `encoding` and the handler `errors`."""
    size, buffer, row = 4 * dimensions, b"", 1
    match_row = re.compile(_ROW % size).match
    while True:
        chunk = stream.read(4 * BLOCK_SIZE)
        words: list[bytes] = []
        buffer, offset, rows = buffer + chunk, 0, []
        end = len(buffer) - (_LOOKAHEAD_BYTES if len(chunk) == 4 * BLOCK_SIZE else 0)
        while (match := match_row(buffer, offset)) and (row_end := match.end()) <= end:
            word, continuation, vector = match.groups()
            offset = row_end
            if continuation:
                start = _find_vector(match, dimensions, f"{name}, row {row + len(words)}")
                offset = start + size
                word, vector = buffer[match.start(1) : start - 1], buffer[start:offset]
            words.append(word)
            rows.append(vector)
        if not words:
            break
        vectors = np.frombuffer(b"".join(rows), "<f4").reshape(-1, dimensions)
        decoded_words = b"\n".join(words).decode(encoding, errors).split("\n")
        yield range(row, row + len(words)), decoded_words, vectors
        buffer, row = buffer[offset:], row + len(words)
    if buffer.strip():
        raise ValueError(
            f"{name}, row {row}: cut short or misaligned; expected a word and {dimensions} "
            "binary numbers"
        )


def _find_vector(match: re.Match[bytes], dimensions: int, location: str) -> int:
    """Return the offset of a vector that could follow any of several spaces.

    The format does not escape spaces. At a wrong offset, text and mantissa bytes become exponents,
    and the next word starts with bytes of a number. The offset that shows least of this is chosen.
    """
    buffer, first = match.string, match.start(2)
    start, last = first, min(match.end(2), len(buffer) - 4 * dimensions)
    candidates: list[tuple[int, int, np.ndarray, bool]] = []
    # The cost per byte of the word excludes the next row's vector, which is equally plausible.
    while first <= start <= last and not (candidates and candidates[0][0] < 2 * (start - first)):
        end = start + 4 * dimensions
        exponents = np.abs(np.frexp(np.frombuffer(buffer, "<f4", dimensions, start))[1])
        is_aligned = bool(_NEXT_WORD.match(buffer, end))
        cost = exponents.sum() + 2 * (start - first) + (0 if is_aligned else _MAX_EXPONENT)
        # If a newline precedes this row, one follows it.
        if start == first or not match[0].startswith(b"\n") or buffer[end : end + 1] in b"\n":
            candidates.append((cost, start, exponents, is_aligned))
        start = buffer.find(b" ", start) + 1
    cost, start, exponents, _ = min(candidates)
    first_cost, _, _, is_aligned = candidates[0]
    is_plausible = exponents.max() <= _MAX_EXPONENT
    if start == first or (is_aligned and not is_plausible):
        return first
    if is_plausible and (not is_aligned or first_cost - cost > 4 * _MAX_EXPONENT):
        return start
    raise ValueError(
        f"{location}: cannot tell whether the word {match[1]!r} continues after its space; "
        "save the vectors as text, or with underscores in place of spaces"
    )

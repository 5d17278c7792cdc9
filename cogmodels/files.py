"""Reading users' text files, and writing files atomically."""

import codecs
import hashlib
import io
import math
import os
import re
import tempfile
import tomllib
import uuid
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO, Any, BinaryIO

lazy import charset_normalizer

FilePath = str | os.PathLike[str]

MAX_TEXT_BYTES = 20_000_000
MAX_LINE = 20_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ADVICE = "save it as UTF-8, or give its `encoding`"
_BLOCK_BYTES = 2**16
_MAX_TOML_BYTES = 5_000_000
_ENDS = 2**20


def read_text(path: FilePath, most: int = MAX_TEXT_BYTES, encoding: str | None = None) -> str:
    """Return the text of a file of at most `most` bytes. `encoding` is as for `decode_lines`."""
    file = Path(path)
    try:
        if file.stat().st_size > most:
            raise ValueError(f"{file} is larger than the limit of {most:,} bytes")
        with file.open("rb") as stream:
            return "".join(decode_lines(stream, str(file), encoding))
    except OSError as error:
        raise ValueError(f"cannot read {file}: {error.strerror}") from None


def detect_encoding(data: bytes) -> str | None:
    """Return the encoding of the first non-ASCII line of `data`, or None if there is none."""
    if not (match := re.search(rb"[\x80-\xff][^\r\n]*", data)):
        return None
    sample = match[0] + b"\n" * (len(match[0]) % 2)  # UTF-16 needs an even length
    # Symbols and single words are not noise here, so no threshold applies.
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf)
    valid_encodings = [name for result in matches for name in result.could_be_from_charset]
    return min(valid_encodings, key=_ENCODINGS.index, default="utf_8")


def decode_lines(
    stream: IO[bytes], name: str, encoding: str | None = None, errors: str = "strict"
) -> Generator[str]:
    """Yield the lines of `stream`, each ending in "\\n" whatever the file's line ends are.

    Args:
        stream: The bytes.
        name: The file's name, for errors.
        encoding: By default UTF-8, UTF-16 or Windows-1252, whichever the text is in.
        errors: The codec's error handler.

    Raises:
        ValueError: If the bytes are not text in that encoding, or a line is over `MAX_LINE`.
    """
    decoder = _create_decoder(encoding, errors) if encoding else None
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    line_count = 0
    pending = ""
    while block := stream.read(_BLOCK_BYTES):
        if decoder is None and not block.isascii():
            block += stream.readline(_BLOCK_BYTES)  # the block may end inside a character
            encoding = detect_encoding(block)
            decoder = _create_decoder(encoding or "", errors)
        try:
            text = decoder.decode(block) if decoder else block.decode("ascii")
        except UnicodeError as error:
            line = line_count + block.count(b"\n", 0, getattr(error, "start", 0)) + 1
            expected = codecs.lookup(encoding or "ascii").name
            raise ValueError(f"{name}, line {line}: not {expected} text; {_ADVICE}") from None
        if "\0" in text:
            raise ValueError(f"{name} has NUL bytes, so it is not UTF-8 text; {_ADVICE}")
        lines = newlines.decode(text).split("\n")
        lines[0] = pending + lines[0]
        if len(lines[0]) >= MAX_LINE:
            raise ValueError(f"{name}, line {line_count + 1}: longer than {MAX_LINE:,} characters")
        pending = lines.pop()
        line_count += len(lines)
        yield from [f"{line}\n" for line in lines]
    if decoder and decoder.getstate()[0] and errors == "strict":
        raise ValueError(f"{name}, line {line_count + 1}: the file ends inside a character")
    if pending := pending + newlines.decode(decoder.decode(b"", True) if decoder else "", True):
        yield pending


def _create_decoder(encoding: str, errors: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}; try utf-8, latin-1 or utf-16") from None
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    return codecs.getincrementaldecoder("utf-8-sig" if is_utf8 else encoding)(errors)


def read_toml(path: FilePath) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, _MAX_TOML_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise ValueError(f"{path}: {reason}") from None


def stamp(source: Path) -> str:
    """It changes with the file, even within one tick of the file system's clock."""
    facts = source.stat()
    with source.open("rb") as file:
        digest = hashlib.sha256(file.read(_ENDS))
        file.seek(max(0, facts.st_size - _ENDS))
        digest.update(file.read())
    return f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns} {digest.hexdigest()}"


def new_folder(name: str, reusable: Callable[[Path], bool] = lambda _: False) -> Path:
    """`name`, or the first of `name-2`, `name-3` and so on that is free or `reusable`."""
    for number in count(1):
        folder = Path(name if number == 1 else f"{name}-{number}")
        if reusable(folder):
            break
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def check_writable(folder: Path) -> None:
    """Find out now, and not after the work, without making the folder."""
    try:
        nearest = next(path for path in [folder, *folder.absolute().parents] if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise ValueError(
            f"cannot write to {folder}: {error.strerror}; choose another --out"
        ) from None


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole."""
    target = Path(path)
    partial = target.parent / f".{uuid.uuid4().hex}.partial"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise ValueError(f"cannot write {target}: {error.strerror}") from None

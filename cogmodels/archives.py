"""Opening a file that may be compressed, whatever it is called."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from cogmodels import checks
from cogmodels.files import MAX_LINE, FilePath, decode_lines

_COMPRESSED: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}


@contextmanager
def explained(path: FilePath) -> Iterator[None]:
    """Turn a failure to read or unpack into a message."""
    try:
        yield
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        reason = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise ValueError(f"cannot read {path}: {reason}") from None
    except RuntimeError as error:  # as from a zip with a password, or in Windows' Deflate64
        raise ValueError(f"cannot read {path}: {error}; unpack it first") from None


def is_zip(path: FilePath) -> bool:
    with Path(path).open("rb") as file:
        return file.read(4) == b"PK\3\4"


@contextmanager
def unpacked(path: FilePath, member: str | None = None) -> Iterator[IO[bytes]]:
    """The bytes of a plain, gzip, bzip2 or xz file, or of one file in a zip."""
    with explained(path), ExitStack() as stack:
        stream: IO[bytes]
        if is_zip(path):
            archive = stack.enter_context(zipfile.ZipFile(path))
            stream = stack.enter_context(archive.open(_chosen(path, archive, member)))
        elif member is not None:
            raise ValueError(f"{path} is not a zip file, so it has no member {member!r}")
        else:
            stream = stack.enter_context(Path(path).open("rb"))
        start = stream.read(10)
        stream.seek(0)
        opener = next(
            (opener for key, opener in _COMPRESSED.items() if start.startswith(key)), None
        )
        yield stack.enter_context(opener(stream)) if opener else stream


def lines(path: FilePath, member: str | None = None, encoding: str | None = None) -> Generator[str]:
    """Yield the lines of a text file, compressed or not. `encoding` is as for `decode_lines`."""
    with unpacked(path, member) as stream:
        yield from decode_lines(stream, str(path), encoding)


def check_lines(path: FilePath, most: int) -> None:
    """Raise if `path` has over `most` lines. Counting them is far quicker than reading them."""
    line_count = unbroken_bytes = 0
    with unpacked(path) as stream:
        # Decoding refuses a line over MAX_LINE characters, which have at most 4 bytes each.
        while unbroken_bytes <= 4 * MAX_LINE and (block := stream.read(2**20)):
            break_count = max(block.count(b"\n"), block.count(b"\r"))
            unbroken_bytes = 0 if break_count else unbroken_bytes + len(block)
            if (line_count := line_count + break_count) > most:
                raise ValueError(f"{path} has more than the limit of {most:,} lines")


def members(path: FilePath) -> Sequence[str | None]:
    """The files in a zip, or for any other file just None."""
    with explained(path):
        if not is_zip(path):
            return [None]
        with zipfile.ZipFile(path) as archive:
            return _names(archive)


def _names(archive: zipfile.ZipFile) -> list[str]:
    return [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")
    ]


def _chosen(path: FilePath, archive: zipfile.ZipFile, member: str | None) -> str:
    names = _names(archive)
    if member is None and len(names) != 1:
        raise ValueError(
            f"{path} holds {len(names)} files ({', '.join(names[:10])}); name one as its member"
        )
    if member is not None and member not in names:
        raise ValueError(f"{path}: {checks.unknown('member', member, names)}")
    return member or names[0]

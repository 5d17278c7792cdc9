"""Word vectors from a file, a spaCy model, or the default download."""

import os
from pathlib import Path
from typing import Literal

from cogmodels import archives, checks, tables
from cogmodels.downloads import Download
from cogmodels.files import FilePath
from cogmodels.saving import is_saved, load_as
from concepts.formats import spacy, word2vec
from concepts.formats.cache import VECTORS
from concepts.formats.table import Table
from concepts.space import Space

DEFAULT = "en_core_web_lg"
_WHEEL = Download(
    "en_core_web_lg-3.8.0-py3-none-any.whl",
    "https://github.com/explosion/spacy-models/releases/download/en_core_web_lg-3.8.0/"
    "en_core_web_lg-3.8.0-py3-none-any.whl",
    "293e9547a655b25499198ab15a525b05b9407a75f10255e405e8c3854329ab63",
)


def resolved(source: FilePath) -> FilePath:
    """What stands in for the default vectors, if they are meant."""
    meant = source in (DEFAULT, "default")
    return os.environ.get("COGMODELS_VECTORS") or DEFAULT if meant else source


def load_vectors(
    source: FilePath = DEFAULT,
    *,
    limit: int | None = None,
    encoding: str | None = None,
    errors: Literal["strict", "replace"] = "strict",
    member: str | None = None,
    sheet: str | None = None,
) -> Space:
    """Read word2vec, GloVe or fastText vectors, a table, a spaCy model or a saved space.

    Args:
        source: A path. The name `en_core_web_lg` (or `default`) is downloaded on first use, unless
            `COGMODELS_VECTORS` names a replacement.
        limit: The number of rows to read. By default, all.
        encoding: By default UTF-8, UTF-16 or Windows-1252 for text, and UTF-8 for binary files.
        errors: With `"replace"`, invalid bytes in a word become U+FFFD, and Windows-1252 is not
            detected. Use it for words that were truncated inside a UTF-8 character.
        member: The file to read from a zip that has several.
        sheet: The sheet to read from a workbook that has several.

    Returns:
        The space, with float32 vectors that are memory-mapped from the cache.

    Raises:
        ValueError: If the source is missing, corrupt, ambiguous or larger than a limit.
    """
    checks.choice("errors", errors, ["strict", "replace"])
    if limit is not None:
        limit = checks.whole("limit", limit)
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}; try utf-8, latin-1 or utf-16") from None
    source = resolved(source)
    path = _WHEEL.fetch() if source == DEFAULT else Path(source).expanduser()
    if not os.path.lexists(path):
        raise ValueError(
            f"cannot read {path}: no such file or folder; give a path, or the name {DEFAULT!r}"
        )

    if path.is_file() and is_saved(path):
        saved = load_as(path, Space, "word vectors")
        return saved.first(limit) if limit else saved

    def read() -> Table:
        if tables.is_workbook(path) or sheet is not None:
            return word2vec.read_workbook(path, sheet, limit)
        if spacy.is_model(path):
            return spacy.read(path, limit)
        with archives.unpacked(path, member) as stream:
            return word2vec.read(stream, str(path), encoding, errors, limit)

    with archives.explained(path):
        folder = path.is_dir() and spacy.vocabulary_folder(path)
        sources = [folder / name for name in spacy.FILES] if folder else [path]
        return Space._of(VECTORS.get(sources, [limit, encoding, errors, member, sheet], read))

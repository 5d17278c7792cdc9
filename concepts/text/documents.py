"""The paragraphs of a corpus, read one at a time."""

import html
import json
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice, pairwise
from pathlib import Path

from cogmodels import archives, checks
from cogmodels.files import FilePath
from concepts import wikipedia

UNITS = ("auto", "line", "paragraph", "file")
_WRAPPED_WIDTH, _LINES_LOOKED_AT = 100, 1000
_TITLE = re.compile(r' title="(.*)"')

Texts = FilePath | Iterable[str | os.PathLike[str] | Iterable[str]]


def documents(
    corpus: Texts, unit: str = "auto", titles: bool = True, *, encoding: str | None = None
) -> Iterator[str]:
    """The paragraphs of a corpus: `"wikipedia"` (the Simple English one, downloaded on first use),
    a file or a folder, or a list of `Path`s, texts or lists of words.

    Args:
        corpus: The texts.
        unit: What one paragraph is: a `line`, a `paragraph`, a `file`, or `auto`.
        titles: Whether a paragraph of Wikipedia starts with its article's title.
        encoding: That of text files. By default UTF-8, UTF-16 or Windows-1252.
    """
    checks.choice("unit", unit, UNITS)
    if isinstance(corpus, str) and corpus == "wikipedia":
        corpus = wikipedia.DOWNLOAD.fetch()
    if not isinstance(corpus, str | os.PathLike | Iterable) or hasattr(corpus, "columns"):
        raise ValueError(f"a corpus is a path or a list of texts, not a {type(corpus).__name__}")
    for number, item in enumerate(
        [Path(corpus)] if isinstance(corpus, str | os.PathLike) else corpus
    ):
        if isinstance(item, os.PathLike):
            for path in _files(Path(item).expanduser()):
                yield from _of_file(path, unit, titles, encoding)
        elif isinstance(item, str):
            if not number and "." in item and os.path.isfile(item):  # noqa: PTH113 (never raises)
                raise ValueError(f"{item!r} would be read as a text; give files in a list as Paths")
            yield item
        else:
            try:
                yield " ".join(item)
            except TypeError:
                raise ValueError(f"text {number} is {item!r:.80}; expected a string") from None


def _files(path: Path) -> list[Path]:
    with archives.explained(path):
        if not path.is_dir():
            return [path]
        found = (file for file in sorted(path.rglob("*")) if file.is_file())
        return [x for x in found if not any(p[0] == "." for p in x.relative_to(path).parts)]


def _of_file(path: Path, unit: str, titles: bool, encoding: str | None) -> Iterator[str]:
    if path.suffix.lower() == ".parquet":
        yield from _of_articles(_from_parquet(path), unit, titles)
        return
    for member in archives.members(path):
        lines = archives.lines(path, member, encoding)
        start = list(islice(lines, _LINES_LOOKED_AT))
        first, text = next(filter(str.strip, start), ""), chain(start, lines)
        if first.startswith("<doc "):
            yield from _of_articles(_from_tags(text), unit, titles)
        elif first.startswith('{"'):
            yield from _of_articles(_from_json(text, path), unit, titles)
        elif unit == "file":
            yield "".join(text)
        elif unit == "paragraph" or (unit == "auto" and _is_wrapped(start)):
            yield from ("".join(run) for blank, run in groupby(text, str.isspace) if not blank)
        else:
            yield from filter(str.strip, text)


def _is_wrapped(lines: list[str]) -> bool:
    """Whether short lines run on in mid-sentence, with empty ones between paragraphs."""
    lines = [line.strip() for line in lines]
    broken = [line for line, following in pairwise(lines) if line and following]
    open_ended = sum(30 <= len(x) <= _WRAPPED_WIDTH and x[-1] not in ".!?" for x in broken)
    return 50 * "\n".join(lines).strip().count("\n\n") >= len(lines) and 2 * open_ended > len(
        broken
    )


def _of_articles(articles: Iterable[tuple[str, str]], unit: str, titles: bool) -> Iterator[str]:
    for title, text in articles:
        for part in [text] if unit == "file" else text.split("\n"):
            if part := part.strip():
                yield f"{title} {part}" if titles and title else part


def _from_tags(lines: Iterator[str]) -> Iterator[tuple[str, str]]:
    """WikiExtractor's output, in which the line after a tag repeats the title."""
    title = ""
    body: list[str] = []
    for line in lines:
        if line.startswith("<doc "):
            yield title, "".join(body)
            title, body = html.unescape(found[1]) if (found := _TITLE.search(line)) else "", []
            line = next(lines, "")
            if html.unescape(line).strip() == title.strip() or not found:
                title = title or line.strip()
                continue
        if not line.startswith("</doc>"):
            body.append(line)
    yield title, "".join(body)


def _from_json(lines: Iterator[str], path: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(lines, 1):
        try:
            article = {"text": ""} if line.isspace() else json.loads(line)
            title, text = str(article.get("title") or ""), article["text"].strip()
        except ValueError, KeyError, AttributeError, RecursionError:
            raise ValueError(f"{path}, line {number}: expected JSON with a `text`") from None
        # JSON can hold half of an emoji, which is no word and no text.
        yield title.encode(errors="replace").decode(), text.encode(errors="replace").decode()


def _from_parquet(path: Path) -> Iterator[tuple[str, str]]:
    from pyarrow import ArrowException, parquet

    try:
        with archives.explained(path), parquet.ParquetFile(path) as file:
            if "text" not in (names := file.schema_arrow.names):
                raise ValueError(f"{path} has no column `text` among {names}")
            for batch in file.iter_batches(1000, columns=list({"title", "text"} & set(names))):
                yield from ((x.get("title") or "", str(x["text"] or "")) for x in batch.to_pylist())
    except ArrowException as error:
        raise ValueError(f"cannot read {path}: {error}") from None

"""The training sets of Harm Brouwer's MESH simulator."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cogmodels import checks
from cogmodels.corpus import Corpus, Sentence
from cogmodels.files import FilePath, read_text, replacing

_MAX_BYTES = 2_000_000_000
_MAX_LINE_BYTES = 32_766  # MESH's buffer of 32,768 also holds the newline and a terminator.
_OLD_ITEM = re.compile(r'"(.*?)"\s+(\d+)(?:\s+"(.*)")?')


class MeshItem(NamedTuple):
    """One sentence of a MESH set."""

    name: str
    """By custom, the sentence."""
    meta: str
    inputs: np.ndarray
    """One row a word."""
    targets: np.ndarray
    """One row a word, of NaN where the word has no target."""


def mesh_items(
    sentences: Iterable[Sentence],
    targets: ArrayLike | None = None,
    *,
    meta: Iterable[object] | None = None,
    words: Sequence[str] | None = None,
) -> list[MeshItem]:
    """Sentences as one-hot words. A word's target is its sentence's vector, or the next word.

    `words` fixes the columns, so that a training set and a test set agree; by default they are the
    sentences' words in alphabetical order.
    """
    corpus = (
        Corpus.for_training(sentences) if words is None else Corpus.encode(sentences, ("", *words))
    )
    vectors = None if targets is None else checks.targets(targets, len(corpus))
    notes = [""] * len(corpus) if meta is None else list(map(str, meta))
    if len(notes) != len(corpus):
        raise ValueError(f"got {len(corpus)} sentences but {len(notes)} of meta; give one each")
    items = []
    for number, (start, end) in enumerate(zip(corpus.starts, corpus.ends, strict=True)):
        tokens = corpus.tokens[start + 1 : end + 1]
        inputs = (tokens[:, None] == np.arange(1, len(corpus.words))).astype(float)
        if vectors is None:
            wanted = np.vstack([inputs[1:], np.full(inputs.shape[1], np.nan)])
        else:
            wanted = np.tile(vectors[number], (len(tokens), 1))
        items.append(
            MeshItem(" ".join(corpus.words[n] for n in tokens), notes[number], inputs, wanted)
        )
    return items


def write_mesh(path: FilePath, items: Iterable[MeshItem], *, legacy: bool = False) -> None:
    """Write a training set for MESH.

    If a line would exceed MESH's buffer of 32,768 bytes, all values are rounded to 12, 9 or 6
    significant digits, with a warning.

    Args:
        path: The file to write.
        items: The sentences, which must agree in input size and in target size.
        legacy: Whether to write the form for MESH's `loadLegacySet` instead of that for `loadSet`.
            Only that form can omit a target, because `loadSet` substitutes zeros. So if a target
            is NaN, it is written in either case, with a warning unless `legacy` is true.

    Raises:
        ValueError: If MESH cannot represent an item, or a line is too long even at 6 digits.
    """
    items = list(items)
    if len(sizes := {(item.inputs.shape[1], item.targets.shape[1]) for item in items}) != 1:
        raise ValueError(f"expected items that all have the same sizes, not {sorted(sizes)}")
    for name, meta, inputs, targets in items:
        if re.search(r'["\r\n]', name + meta):
            raise ValueError(f"MESH cannot hold a quote or a line end, as in {name + meta!r}")
        is_valid = np.isfinite(targets).all(axis=1) | np.isnan(targets).all(axis=1)
        if not (0 < len(inputs) == len(targets) and np.isfinite(inputs).all() and is_valid.all()):
            raise ValueError(
                f"item {name!r} needs one or more rows of finite inputs, each with a row of "
                "targets that is all finite or all NaN"
            )
    if not legacy and (legacy := any(np.isnan(item.targets).all(axis=1).any() for item in items)):
        warnings.warn(
            f"MESH's loadSet would train NaN targets towards 0, so {path} is written for "
            "loadLegacySet, which skips them; pass legacy=True, or replace the NaNs",
            stacklevel=2,
        )
    for digits in (None, 12, 9, 6):
        with suppress(OverflowError), replacing(path) as file:
            for line in map(str.encode, _format_lines(items, legacy, digits)):
                if len(line) > _MAX_LINE_BYTES:
                    raise OverflowError
                file.write(line + b"\n")
            if digits:
                message = f"values in {path} are rounded to {digits} digits to fit MESH's lines"
                warnings.warn(message, stacklevel=2)
            return
    raise ValueError(
        f"cannot write {path}: the line that starts {line[:20]!r} has {len(line):,} bytes even at "
        "6 digits, but MESH's line buffer has 32,768; use fewer dimensions or shorter text"
    )


def _format_lines(items: list[MeshItem], legacy: bool, digits: int | None) -> Iterator[str]:
    format_value = f"{{:.{digits}g}}".format if digits else repr

    def format_vector(vector: np.ndarray) -> str:
        return " ".join(format_value(x).removesuffix(".0") for x in vector.astype(float).tolist())

    if legacy:
        yield "% Load this set with loadLegacySet."  # loadSet prints this line before it fails.
    else:
        yield f"Dimensions {items[0].inputs.shape[1]} {items[0].targets.shape[1]}"
    for name, meta, inputs, targets in items:
        if legacy:  # loadLegacySet silently skips an item whose name or meta is empty.
            yield from ["", f'Item "{name or " "}" {len(inputs)} "{meta or " "}"']
        else:
            yield from ["", "BeginItem", f'Name "{name}"', *([f'Meta "{meta}"'] if meta else [])]
        for input_row, target_row in zip(inputs, targets, strict=True):
            suffix = "" if np.isnan(target_row).all() else f" Target {format_vector(target_row)}"
            yield f"Input {format_vector(input_row)}{suffix}"
        if not legacy:
            yield "EndItem"


def read_mesh(path: FilePath, *, encoding: str | None = None) -> list[MeshItem]:
    """Read a training set for MESH, in the form with `BeginItem` or the legacy form with `Item`.

    As in MESH, an `Input` without a `Target` has a target of zeros after `BeginItem`, and has no
    target (NaN) in the legacy form. Lines that start with `#` or `%` are comments.

    Args:
        path: A text file of up to 2 GB.
        encoding: The file's encoding. By default UTF-8, UTF-16 or Windows-1252 is detected.
    """
    reader, number = _Reader(), 0
    lines = read_text(path, _MAX_BYTES, encoding=encoding).rstrip().split("\n")
    try:
        for number, line in enumerate(lines, 1):  # noqa: B007
            keyword, rest, *_ = *line.split(None, 1), "", ""
            if keyword and keyword[0] not in "#%":
                reader.take(keyword.lower(), rest.strip())
        return reader.finished()
    except ValueError as error:
        raise ValueError(f"{path}, line {number}: {error}") from None


class _Reader:
    def __init__(self) -> None:
        self.sizes: dict[str, int] = {}
        self.items: list[tuple[dict[str, str], list[dict[str, np.ndarray]], bool]] = []
        """Each item's name and meta, its words' vectors, and whether it has the legacy form."""
        # Consecutive words usually share a target.
        self.parse_vector = lru_cache(maxsize=4)(self._vector)
        self.due: float = 0
        """Words that the last item still lacks; infinite until its `EndItem`."""

    def take(self, keyword: str, rest: str) -> None:
        if keyword == "dimensions" and not self.items and re.fullmatch(r"\d+\s+\d+", rest):
            self.sizes = dict(zip(("input", "target"), map(int, rest.split()), strict=True))
        elif keyword == "beginitem" and not self.due:
            self.items.append(({}, [], False))
            self.due = np.inf
        elif keyword == "item" and not self.due and (old := _OLD_ITEM.fullmatch(rest)):
            self.items.append(({"name": old[1].strip(), "meta": (old[3] or "").strip()}, [], True))
            self.due = int(old[2])
        elif keyword in ("name", "meta") and self.due == np.inf and re.fullmatch('".*"', rest):
            self.items[-1][0][keyword] = rest[1:-1]
        elif keyword == "input" and self.due:
            parts = zip(("input", "target"), rest.lower().split("target", 1), strict=False)
            self.items[-1][1].append({kind: self.parse_vector(kind, text) for kind, text in parts})
            self.due -= 1
        elif keyword == "enditem" and self.due == np.inf and self.items[-1][1]:
            self.due = 0
        else:
            expected = "Input" if self.due else 'BeginItem, or Item "name" WORDS'
            raise ValueError(f"expected {expected}, not {f'{keyword} {rest}'.strip()[:40]!r}")

    def _vector(self, kind: str, text: str) -> np.ndarray:
        vector = np.array(text.split(), float)
        if len(vector) != self.sizes.setdefault(kind, len(vector)) or not np.isfinite(vector).all():
            raise ValueError(
                f"expected {self.sizes[kind]} finite {kind} numbers, not {text[:40]!r}"
            )
        return vector

    def finished(self) -> list[MeshItem]:
        if self.due or not self.items:
            raise ValueError("the file ends within an item" if self.due else "there are no items")
        zeros = np.zeros(self.sizes.get("target", 0))
        nans = zeros + np.nan
        return [
            MeshItem(
                texts.get("name", ""),
                texts.get("meta", ""),
                np.array([word["input"] for word in words]),
                np.array([word.get("target", nans if is_legacy else zeros) for word in words]),
            )
            for texts, words, is_legacy in self.items
        ]

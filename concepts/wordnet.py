"""WordNet's database files, as arrays."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import BinaryIO, Self

import numpy as np
import pandas as pd
from scipy import sparse

from cogmodels import archives
from cogmodels.caching import Cache
from cogmodels.downloads import Download
from cogmodels.files import FilePath
from cogmodels.saving import sparse_arrays, sparse_matrix

DOWNLOAD = Download(
    "lexical/wordnet.zip",
    "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/wordnet.zip",
    "cbda5ea6eef7f36a97a43d4a75f85e07fccbb4f23657d27b4ccbc93e2646ab59",
)
_PARTS = {"noun": "n", "verb": "v", "adj": "a", "adv": "r"}
_COLUMNS = ("source", "target", "head", "tail")
_POSITION = re.compile(r"\((a|p|ip)\)$")  # where an adjective may stand
_RELATIONS = {
    "IsA": "@",
    "InstanceOf": "@i",
    "PartOf": "#p",
    "MemberOf": "#m",
    "MadeOf": "%s",
    "Antonym": "!",
    "SimilarTo": "&",
    "Entails": "*",
    "Causes": ">",
}


@dataclass(frozen=True, eq=False, repr=False)
class WordNet:
    """WordNet's words, synsets and pointers."""

    words: tuple[str, ...]
    """In lower case, with spaces for underscores."""
    members: sparse.csr_array
    """One row a synset, with a 1 for each of its words."""
    pointers: pd.DataFrame
    """`symbol`, the synsets `source` and `target`, and the words `head` and `tail` that a lexical
    pointer joins, or -1."""

    @classmethod
    def read(cls, path: FilePath | None = None) -> Self:
        """From a zip or a folder with `data.noun` and the rest. The default is WordNet 3.0."""
        path = DOWNLOAD.fetch() if path is None else Path(path)
        kept = Cache("wordnet", 1, cls._write, cls._reopened)
        return kept.get(sources(path), None, lambda: cls._parsed(path))

    def _write(self, file: BinaryIO) -> None:
        columns = {name: self.pointers[name].to_numpy() for name in _COLUMNS}
        symbols = self.pointers["symbol"].cat
        names = json.dumps([self.words, symbols.categories.tolist()]).encode()
        columns |= {"symbol": symbols.codes.to_numpy(), "names": np.frombuffer(names, np.uint8)}
        np.savez(file, allow_pickle=False, **columns, **sparse_arrays("members", self.members))

    @classmethod
    def _reopened(cls, file: BinaryIO) -> Self:
        with np.lib.npyio.NpzFile(file) as archive:
            arrays = dict(archive)
        words, symbols = json.loads(arrays["names"].tobytes())
        table = {"symbol": pd.Categorical.from_codes(arrays["symbol"], symbols)}
        table |= {name: arrays[name] for name in _COLUMNS}
        return cls(tuple(words), sparse_matrix("members", arrays), pd.DataFrame(table))

    @classmethod
    def _parsed(cls, path: Path) -> Self:
        words: dict[str, int] = {}
        synsets: dict[str, int] = {}
        members: list[int] = []
        starts, pointers, counts = [0], [], []
        for part, place, line in _entries(path):
            try:
                fields = line.partition(" |")[0].split()
                end = 4 + 2 * int(fields[3], 16)
                count = int(fields[end])
                if len(own := fields[end + 1 : end + 1 + 4 * count]) != 4 * count:
                    raise ValueError
            except ValueError, IndexError:
                raise ValueError(f"{path}, data.{part}, line {place}: not a synset") from None
            synsets[fields[0] + _PARTS[part]] = len(synsets)
            for lemma in fields[4:end:2]:
                word = (_POSITION.sub("", lemma) if part == "adj" else lemma).lower()
                members.append(words.setdefault(word.replace("_", " "), len(words)))
            starts.append(len(members))
            pointers += own
            counts.append(count)
        listed, first = np.array(members), np.array(starts)
        owners = np.repeat(np.arange(len(counts)), counts)
        try:
            kinds = ("a" if kind == "s" else kind for kind in pointers[2::4])
            named = zip(pointers[1::4], kinds, strict=True)
            targets = np.array([synsets[offset + kind] for offset, kind in named], int)
            ends = np.frombuffer(bytes.fromhex("".join(pointers[3::4])), np.uint8).reshape(-1, 2).T
            heads, tails = np.where(ends, listed[first[np.array([owners, targets])] + ends - 1], -1)
        except (KeyError, ValueError, IndexError) as error:
            raise ValueError(f"{path} is damaged: a pointer leads nowhere ({error})") from None
        matrix = sparse.csr_array((np.ones(len(listed), np.float32), listed, first))
        matrix.sum_duplicates()  # a synset can have a word in two letter cases
        table = dict(zip(_COLUMNS, [owners, targets, heads, tails], strict=True))
        symbols = pd.Categorical(pointers[::4])
        return cls(tuple(words), matrix.sign(), pd.DataFrame({"symbol": symbols, **table}))

    def links(self, *symbols: str) -> sparse.csr_array:
        """Synsets by synsets, with a 1 where there is a pointer of one of these kinds."""
        chosen = self.pointers[self.pointers["symbol"].isin(symbols)]
        return _ones(chosen["source"], chosen["target"], self.members.shape[0])

    def triples(self) -> pd.DataFrame:
        """Facts about words. One that links two synsets holds for every pair of their words."""
        pairs = {"Synonym": self.members.T @ self.members}
        for relation, symbol in _RELATIONS.items():
            chosen = self.pointers[self.pointers["symbol"] == symbol]
            lexical, whole = chosen[chosen["head"] >= 0], chosen[chosen["head"] < 0]
            linked = _ones(whole["source"], whole["target"], self.members.shape[0])
            pairs[relation] = self.members.T @ linked @ self.members
            pairs[relation] += _ones(lexical["head"], lexical["tail"], len(self.words))
        words, frames = pd.Index(self.words), []
        for relation, matrix in pairs.items():
            heads, tails = matrix.nonzero()
            heads, tails = heads[heads != tails], tails[heads != tails]
            frames.append(
                pd.DataFrame({"head": words[heads], "relation": relation, "tail": words[tails]})
            )
        return pd.concat(frames, ignore_index=True).assign(weight=1.0)

    def __repr__(self) -> str:
        return f"<WordNet: {self.members.shape[0]:,} synsets, {len(self.words):,} words>"


def is_wordnet(path: Path) -> bool:
    return "data.noun" in _files(path)


def sources(path: Path) -> list[Path]:
    """The files that are read."""
    return (sorted(map(Path, _files(path).values())) if path.is_dir() else []) or [path]


def _files(path: Path) -> dict[str, str]:
    with archives.explained(path):
        if path.is_dir():
            return {file.name: str(file) for file in [*path.glob("*/data.*"), *path.glob("data.*")]}
    return {PurePosixPath(name).name: name for name in archives.members(path) if name}


def _entries(path: Path) -> Iterator[tuple[str, int, str]]:
    files = _files(path)
    for part in _PARTS:
        if not (name := files.get(f"data.{part}")):
            raise ValueError(f"{path} has no data.{part}; expected WordNet's zip or its folder")
        lines = archives.lines(name) if path.is_dir() else archives.lines(path, name)
        for number, line in enumerate(lines, 1):
            if not line[0].isspace():  # the licence is indented
                yield part, number, line


def _ones(rows: pd.Series, columns: pd.Series, size: int) -> sparse.csr_array:
    ones = np.ones(len(rows), np.float32)
    return sparse.csr_array((ones, (rows, columns)), shape=(size, size)).sign()

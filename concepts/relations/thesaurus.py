"""A thesaurus: for each relation, a sparse matrix of entries by words."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from cogmodels import checks, tables
from cogmodels.files import FilePath
from concepts.knowledge.conceptnet import is_assertions
from concepts.knowledge.triples import Triples, concept_name, is_header, read_triples
from concepts.vocabulary import Vocabulary
from concepts.wordnet import WordNet, is_wordnet

INVERSES = {
    "synonym": "synonym",
    "antonym": "antonym",
    "hypernym": "hyponym",
    "hyponym": "hypernym",
    "holonym": "meronym",
    "meronym": "holonym",
}
_OTHER_NAMES = {"isa": "hypernym", "instanceof": "hypernym", "partof": "holonym"}
_OTHER_NAMES |= {"partwhole": "holonym", "opposite": "antonym", "syn": "synonym", "ant": "antonym"}
_ENTRY_COLUMNS = ("word", "entry", "headword", "target", "targetword", "term", "group")
# WordNet's signs for similar to, see also, verb group, derivation and pertainym.
_NEIGHBOURS = {"none": "", "similar": "&", "all": "&^$+\\"}
_MAX_RELATIONS = 200
_WORD_SEPARATOR = re.compile(r"[,;|\n]")
# In lower case, some of these are words.
_MISSING_MARKERS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "NULL", "None"}


def relation_name(name: str) -> str:
    """Our name for a lexical relation, in the singular. Any other keeps its own.

    >>> relation_name("Antonyms"), relation_name("IsA"), relation_name("UsedFor")
    ('antonym', 'hypernym', 'UsedFor')
    """
    key = tables.key(name).removesuffix("s")
    return key if key in INVERSES else _OTHER_NAMES.get(key, name)


def spelt(relation: str, known: Iterable[str]) -> str:
    names = {tables.key(name): name for name in known}
    if (key := tables.key(relation_name(relation))) not in names:
        raise ValueError(checks.unknown("relation", relation, names.values()))
    return names[key]


class Thesaurus:
    """`slices["antonym"][entry, word]` is how far the word is an antonym of the entry. An entry's
    own words are its synonyms.
    """

    def __init__(self, words: Iterable[str], slices: Mapping[str, Any]) -> None:
        self.words = Vocabulary.checked(words).words
        found = {
            relation_name(name): sparse.csr_array(x, dtype=np.float32) for name, x in slices.items()
        }
        checks.whole("the number of relations", len(slices), most=_MAX_RELATIONS)
        if len(set(map(tables.key, found))) < len(slices):
            raise ValueError(f"two of {list(slices)} name the same relation; keep one")
        self.entries = next(iter(found.values())).shape[0]
        for name, matrix in found.items():
            if matrix.shape != (self.entries, len(self.words)):
                expected = (self.entries, len(self.words))
                raise ValueError(
                    f"the {name} slice has shape {matrix.shape}, but expected {expected}"
                )
            if not (np.isfinite(matrix.data) & (matrix.data >= 0)).all():
                raise ValueError(f"the {name} slice must hold finite numbers of at least 0")
        self.slices = MappingProxyType(found)

    @property
    def relations(self) -> tuple[str, ...]:
        return tuple(self.slices)

    def __repr__(self) -> str:
        relations = ", ".join(self.relations)
        return f"<Thesaurus: {self.entries:,} entries, {len(self.words):,} words; {relations}>"

    @classmethod
    def from_wordnet(
        cls, source: WordNet | FilePath | None = None, *, neighbours: str = "all", depth: int = 1
    ) -> Self:
        """One entry a synset. Its synonyms and antonyms take in those of its `neighbours`: `none`;
        the synsets that it is `similar` to; or `all`, with those of its group or derivation.
        Hypernyms and hyponyms reach `depth` levels, at half the weight for each further one.
        """
        checks.choice("neighbours", neighbours, _NEIGHBOURS)
        checks.whole("depth", depth, most=20)
        net = source if isinstance(source, WordNet) else WordNet.read(source)
        near = sparse.eye_array(net.members.shape[0], dtype=np.float32, format="csr")
        near += net.links(*_NEIGHBOURS[neighbours])
        opposed = net.links("!")
        slices = {"synonym": near, "antonym": near @ opposed + opposed @ near}
        slices |= {"holonym": net.links("#p"), "meronym": net.links("%p")}
        slices = {name: (links @ net.members).sign() for name, links in slices.items()}
        for name, step in [("hypernym", net.links("@", "@i")), ("hyponym", net.links("~", "~i"))]:
            reached = net.members
            slices[name] = 0 * reached
            for level in range(depth):
                reached = (step @ reached).sign()
                slices[name] = slices[name].maximum(reached * 0.5**level)
        return cls(net.words, {name: slices[name] for name in INVERSES})

    @classmethod
    def from_triples(cls, triples: Triples) -> Self:
        """One entry a concept, from whatever `read_triples` takes, or a knowledge base's `facts`.
        A lexical relation brings its inverse. Denied facts are left out, and weights ignored.
        """
        table = read_triples(triples)
        codes, words = pd.factorize(pd.concat([table["head"], table["tail"]]))
        heads, tails = codes.reshape(2, -1)
        kinds, written = pd.factorize(table["relation"])
        signs, shape = np.sign(table["weight"].to_numpy()), (len(words),) * 2
        first: dict[str, str] = {}
        # A denial outweighs any number of assertions.
        votes = {"synonym": sparse.eye_array(len(words), format="csr")}
        for kind, text in enumerate(written):
            name = first.setdefault(tables.key(relation_name(text)), relation_name(text))
            rows = (kinds == kind) & (signs != 0)
            values = np.where(signs[rows] < 0, -2.0 * len(table), 1)
            matrix = sparse.csr_array((values, (heads[rows], tails[rows])), shape=shape)
            for relation, links in [(name, matrix), (INVERSES.get(name), matrix.T)]:
                if relation:
                    votes[relation] = votes[relation] + links if relation in votes else links
        return cls(words.tolist(), {name: matrix > 0 for name, matrix in votes.items()})

    @classmethod
    def read(
        cls,
        source: "Source",
        *,
        ignore_columns: Sequence[str] = (),
        encoding: str | None = None,
        sheet: str | None = None,
    ) -> "Thesaurus":
        """Read WordNet, triples, or a table with a column `word` and columns of related words.

        Args:
            source: `"wordnet"` or its files, whatever `read_triples` takes, or such a table. Its
                cells list words between commas, semicolons or bars.
            ignore_columns: Further columns that are no relations.
            encoding: That of a text file. By default UTF-8, UTF-16 or Windows-1252.
            sheet: A workbook's sheet. By default, the only one that has such a table.
        """
        if isinstance(source, Thesaurus):
            return source
        if isinstance(source, str | os.PathLike):
            if (name := str(source).lower()) == "wordnet":
                return cls.from_wordnet()
            path = Path(source).expanduser()
            if name != "conceptnet" and is_wordnet(path):
                return cls.from_wordnet(path)
            if name == "conceptnet" or is_assertions(path):
                return cls.from_triples(source)
        options: dict[str, Any] = {"encoding": encoding, "sheet": sheet}
        if isinstance(source, pd.DataFrame | str | os.PathLike):
            table = tables.read(source, lambda row: _is_table(row) or is_header(row), **options)
            if table.header and _is_table(table.header):
                return cls._from_table(table, table.header, ignore_columns)
        return cls.from_triples(read_triples(source, ignore_columns=ignore_columns, **options))

    @classmethod
    def _from_table(cls, table: tables.Table, header: list[str], ignored: Sequence[str]) -> Self:
        keys = list(map(tables.key, header))
        entry_index = next(keys.index(name) for name in _ENTRY_COLUMNS if name in keys)
        relations = {entry_index: "synonym"}
        for index, name in enumerate(header):
            is_ignored = tables.is_annotation(name, ignored)
            if (relation := _get_column_relation(name)) in INVERSES:
                relations[index] = relation
            elif not (index == entry_index or is_ignored) and any(table.get_column(index)):
                raise ValueError(
                    f"{table.name}: the column {name!r} is not one of {', '.join(INVERSES)}; "
                    "rename it, remove it, or list it in the `ignore_columns` of Thesaurus.read"
                )
        table.reject(
            table.field_counts > len(header),
            lambda row: (
                f"{table.field_counts[row]} cells, but the header has {len(header)}; put "
                "each list of words in quotation marks"
            ),
        )
        table.reject(
            table.get_column(entry_index) == "", lambda _: f"the {header[entry_index]} is empty"
        )
        word_indices: dict[str, int] = {}

        @cache
        def get_index(word: str) -> int:
            if not any(map(str.isalnum, word)):
                return -1
            return word_indices.setdefault(concept_name(word), len(word_indices))

        # For each relation, the entry index and the word index of each link.
        links: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        columns = [table.get_column(index).tolist() for index in relations]
        for entry, fields in enumerate(zip(*columns, strict=True)):
            for (index, relation), field in zip(relations.items(), fields, strict=True):
                if field not in _MISSING_MARKERS or index == entry_index:
                    words = _WORD_SEPARATOR.split(field)
                    links[relation][0].extend([entry] * len(words))
                    links[relation][1].extend(map(get_index, words))
        if not word_indices:
            raise ValueError(f"{table.name} has no entries")
        shape = (len(table.codes), len(word_indices))
        slices = {}
        for relation in dict.fromkeys(relations.values()):
            pairs = np.array(links[relation], int)
            if (pairs := pairs[:, pairs[1] >= 0]).size:
                slices[relation] = sparse.csr_array((np.ones(pairs.shape[1]), pairs), shape).sign()
        return cls(list(word_indices), slices)


type Source = Thesaurus | Triples


def _is_table(header: list[str]) -> bool:
    names = list(map(_get_column_relation, header))
    if len(names) >= 3 and [name in INVERSES for name in names] == [
        n == 1 for n in range(len(names))
    ]:
        # "word, synonym, term" is a triple; a column of lists is named in the plural.
        names[1] *= tables.key(header[1])[-1] in "s0123456789"
    has_entry = any(tables.key(name) in _ENTRY_COLUMNS for name in header)
    return has_entry and not is_header(header) and any(name in INVERSES for name in names)


def _get_column_relation(name: str) -> str:
    """Return the relation of a column, which may be one of several: `synonym 2`, `Antonyms.1`."""
    return relation_name(re.sub(r"[\s._#-]*\d+$", "", name))

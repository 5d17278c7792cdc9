"""Triples from any source, as one kind of table."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cogmodels import tables
from cogmodels.caching import Cache
from cogmodels.files import FilePath
from cogmodels.numerals import describe_invalid_number
from concepts import wordnet
from concepts.knowledge import conceptnet

MAX_TRIPLES = 20_000_000
COLUMNS = ("head", "relation", "tail", "weight")
_NAMES = {
    "head": "head subject start from h s subj arg1 node1 entity1 concept1 word1 source "
    "subjekt sujet sujeto",
    "relation": "relation predicate rel r p pred relationship property link edge type "
    "beziehung prädikat",
    "tail": "tail object end to t o obj arg2 node2 entity2 concept2 word2 target "
    "objekt objet objeto",
    "weight": "weight score confidence strength polarity w",
}
_MAY_DENY = {
    "label",
    "truth",
    "true",
    "false",
    "negated",
    "negative",
    "denied",
    "valid",
    "holds",
    "correct",
}
_DENIAL = re.compile(r"[Nn]ot(?=[A-Z])|(?i:not)[\s_-]+")
# The style of ConceptNet's and other ontologies' relations, which no column's name has.
_KNOWN_RELATION = re.compile(
    r".*[a-z][A-Z].*|/r/.*|(?i:(is|has|not)([ _-].*|a)?|.*nym|causes|desires)"
)
_PANDAS_ADVICE = ". (pandas reads words such as 'null' as text only with keep_default_na=False.)"
_RELATION_URI = re.compile(r"(https?://[^/]+)?/r/")
_CONCEPT_URI = re.compile(r"(?:https?://[^/]+)?(/c/[\w-]+/[^/]+)(/.*)?")
_KEPT = Cache(
    "triples",
    1,
    partial(pd.DataFrame.to_parquet, write_page_checksum=True),
    partial(pd.read_parquet, page_checksum_verification=True),
)

type Triples = FilePath | pd.DataFrame | Iterable[Sequence[Any]]


def concept_name(text: str) -> str:
    """The one spelling under which sources meet.

    >>> concept_name(" Ice_Cream")
    'ice cream'
    """
    if not isinstance(text, str):
        raise ValueError(f"expected the name of a concept, not {text!r}")
    if text[:1] in "/h" and (uri := _CONCEPT_URI.fullmatch(text.strip())):
        text = uri[1]  # without the part of speech and the sense
    return " ".join(unicodedata.normalize("NFC", text).lower().replace("_", " ").split()) or text


def normalise_relation(name: str) -> str:
    """Return a relation's name without the prefix of a ConceptNet URI.

    >>> normalise_relation("/r/IsA")
    'IsA'
    """
    prefix = _RELATION_URI.match(name)
    return name[prefix.end() :].rstrip("/") if prefix else name


def read_triples(
    source: Triples,
    *,
    columns: Sequence[str] | None = None,
    language: str = "en",
    ignore_columns: Sequence[str] = (),
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """A table of `head`, `relation`, `tail`, `weight` and `source`. A negative weight denies.

    Args:
        source: `"conceptnet"` or `"wordnet"` (downloaded on first use), a delimited text file, a
            workbook, ConceptNet 5's assertions, WordNet's zip or directory, a DataFrame, or a list
            of triples.
        columns: The order of the columns in a file with no header.
        language: The language to keep of ConceptNet 5.
        ignore_columns: Further columns that do not bear on the facts.
        decimal: `"."` or `","`. By default it is decided from the weights.
        encoding: That of a text file. By default UTF-8, UTF-16 or Windows-1252.
        sheet: A workbook's sheet. By default, the only one that has triples.

    >>> read_triples([("Penguin", "NotCapableOf", "fly")]).to_numpy().tolist()
    [['penguin', 'CapableOf', 'fly', -1.0, 'list']]
    """

    def read_table(
        table_source: FilePath | pd.DataFrame, order: Sequence[str] | None
    ) -> pd.DataFrame:
        table = tables.read(table_source, is_header, encoding=encoding, sheet=sheet)
        return _convert_table(table, order, ignore_columns, decimal)

    name: Any
    if isinstance(source, str | os.PathLike):
        table, name = _from_path(source, columns, language, read_table)
    elif isinstance(source, pd.DataFrame):
        table = read_table(source.rename(columns=dict(enumerate(COLUMNS))), None)
        name = table["source"].astype(str) if "source" in table else "DataFrame"
    elif isinstance(source, Iterable):
        frame = pd.DataFrame(_list_rows(source), columns=COLUMNS, dtype=object)
        table = _convert_table(replace(tables.read(frame), name="the list", unit="triple"))
        name = "list"
    else:
        raise ValueError(f"expected a path, a DataFrame or a list of triples, not {source!r}")
    relation_codes, relations = pd.factorize(table["relation"])
    relations = list(map(normalise_relation, relations))
    is_denial = np.array([bool(_DENIAL.match(relation)) for relation in relations])[relation_codes]
    if (is_twice := is_denial & (table["weight"] < 0)).any():
        fact = " ".join(table[is_twice].iloc[0, :3])
        raise ValueError(f"{fact!r} is denied twice, by its relation and by its weight; use one")
    concepts = _map_distinct(pd.concat([table["head"], table["tail"]]), concept_name)
    return pd.DataFrame({
        "head": concepts[: len(table)],
        "relation": pd.Index(list(map(_affirmed, relations)))[relation_codes],
        "tail": concepts[len(table) :],
        "weight": np.where(is_denial, -1, 1) * table["weight"].to_numpy(float),
        "source": name,
    })  # fmt: skip


def _affirmed(relation: str) -> str:
    return relation[denial.end() :] if (denial := _DENIAL.match(relation)) else relation


def _map_distinct(column: pd.Series, rename: Callable[[str], Any]) -> pd.Index:
    codes, names = pd.factorize(column)
    return pd.Index(list(map(rename, names.tolist())))[codes]


def _from_path(
    source: FilePath,
    columns: Sequence[str] | None,
    language: str,
    read_table: Callable[[Path, Sequence[str] | None], pd.DataFrame],
) -> tuple[pd.DataFrame, str]:
    named = {"conceptnet": conceptnet.DOWNLOAD, "wordnet": wordnet.DOWNLOAD}
    download = named.get(source.lower()) if isinstance(source, str) else None
    path = download.fetch() if download else Path(source).expanduser()
    if wordnet.is_wordnet(path):
        return _KEPT.get(
            wordnet.sources(path), "", lambda: wordnet.WordNet.read(path).triples()
        ), "WordNet"
    if conceptnet.is_assertions(path):
        return _KEPT.get([path], language, lambda: _read_assertions(path, language)), "ConceptNet 5"
    if download:
        order = conceptnet.EDITION_4_COLUMNS
        return _KEPT.get([path], "", lambda: read_table(path, order)), "ConceptNet 4"
    return read_table(path, columns), path.name


def _read_assertions(path: Path, language: str) -> pd.DataFrame:
    chunks: list[pd.DataFrame] = []
    for rows in batched(conceptnet.assertions(path, language), 50_000, strict=False):
        chunks.append(pd.DataFrame(rows, columns=COLUMNS))
        _check_count(str(path), sum(map(len, chunks)))
    _check_count(f"{path} (language {language!r})", sum(map(len, chunks)))
    return pd.concat(chunks, ignore_index=True)


def _check_count(name: str, triple_count: int) -> None:
    if triple_count > MAX_TRIPLES:
        raise ValueError(f"{name} has more than the limit of {MAX_TRIPLES:,} triples")
    if not triple_count:
        raise ValueError(f"{name} has no triples")


def _match_columns(header: Iterable[Any]) -> dict[str, int]:
    """Return the index in `header` of each of `COLUMNS` that it has under any name."""
    keys = list(map(tables.key, header))
    return {
        column: keys.index(matches[0])
        for column, names in _NAMES.items()
        if (matches := [name for name in names.split() if name in keys])
    }


def is_header(fields: list[str]) -> bool:
    """Return whether `fields` name a head, a relation and a tail."""
    return set(COLUMNS[:3]) <= _match_columns(fields).keys()


def _validate_header(name: str, header: Sequence[str], ignored: Sequence[str]) -> dict[str, int]:
    indices = _match_columns(header)
    if missing := [column for column in COLUMNS[:3] if column not in indices]:
        raise ValueError(
            f"{name} has no column for the {' or '.join(missing)} among {list(header)}; "
            "name them head, relation, tail and, if there is one, weight"
        )
    keys = list(map(tables.key, header))
    for index, key in enumerate(keys):
        if index in indices.values() or tables.is_annotation(key, ignored):
            continue
        if keys.count(key) > 1:
            raise ValueError(f"{name} has two columns called {key!r}; keep one")
        meaning = "may say which facts are false" if key in _MAY_DENY else "is not understood"
        raise ValueError(
            f"{name}: the column {header[index]!r} {meaning}. Give false facts a negative weight, "
            "and remove the column or list it in the `ignore_columns` of read_triples"
        )
    return indices


def _convert_table(
    table: tables.Table,
    order: Sequence[str] | None = None,
    ignored: Sequence[str] = (),
    decimal: str | None = None,
) -> pd.DataFrame:
    """Return the table's triples as they are written, with any column `source`."""
    _check_count(table.name, len(table.codes))
    header = table.header
    if header is None:
        first_row = table.texts[table.codes[0, : table.field_counts[0]]].tolist()
        matches = _match_columns(first_row)
        if len(matches) > 1 + (order is not None) and "relation" in matches:
            _validate_header(f"{table.locate(0)}: the header", first_row, ignored)
        header = list(order or COLUMNS[: max(3, len(first_row))])
    indices = _validate_header(table.name, header, ignored)
    counts = table.field_counts
    table.reject(
        (counts <= max(indices.values())) | (counts > len(header)),
        lambda row: (
            f"{counts[row]} {'cell' if counts[row] == 1 else 'cells'}, but expected "
            f"{len(header)}; is one empty, or split in two?"
        ),
    )
    text_indices = [indices[column] for column in COLUMNS[:3]]
    is_empty = (table.texts == "")[table.codes[:, text_indices]]
    advice = _PANDAS_ADVICE if table.name == "the DataFrame" else ""
    table.reject(
        is_empty.any(axis=1), lambda row: f"the {COLUMNS[is_empty[row].argmax()]} is empty{advice}"
    )
    if "\n" in "".join(table.texts):
        table.reject(
            table.map_fields(lambda text: "\n" in text, text_indices, bool).any(axis=1),
            lambda _: "a cell runs over several lines; is a quotation mark left open?",
        )
    weights = np.ones(len(counts))
    if (index := indices.get("weight")) is not None:
        weights = table.parse_numbers(index, decimal)
        table.reject(
            np.isnan(weights), lambda row: describe_invalid_number(table.get_column(index)[row])
        )
        if tables.key(header[index]) == "polarity" and (weights >= 0).all():
            weights[weights == 0] = -1
    if "source" in header and header.index("source") not in text_indices:
        indices["source"] = header.index("source")
    codes, texts = pd.factorize(table.texts)
    dtype = pd.CategoricalDtype(pd.Index(texts, object))
    triples = pd.DataFrame({
        name: pd.Categorical.from_codes(codes[table.codes[:, index]], dtype=dtype)
        for name, index in indices.items()
    })  # fmt: skip
    if table.header is None and order is None:
        _check_assumed_order(table, triples)
    return triples.assign(weight=weights)


def _check_assumed_order(table: tables.Table, triples: pd.DataFrame) -> None:
    """Raise if a table with no known header may have another order, or an unknown header."""
    head_count, relation_count, tail_count = (triples[name].nunique() for name in COLUMNS[:3])
    if relation_count > max(5, 1.5 * min(head_count, tail_count)):
        raise ValueError(
            f"{table.name} has no header, and its second column, with {relation_count:,} different "
            "values, does not look like the relation; add a header such as relation, head, tail, "
            "or give that order as `columns`"
        )
    relations = triples["relation"]
    is_known = _map_distinct(
        relations, lambda name: bool(_KNOWN_RELATION.fullmatch(name))
    ).to_numpy(bool)
    is_typical = is_known | relations.duplicated(keep=False)
    concepts = triples[["head", "tail"]]
    is_connected = concepts[1:].isin(concepts.iloc[0].tolist()).any(axis=None)
    if len(triples) > 1 and not (is_typical[0] or is_connected) and is_typical[1:].mean() > 0.5:
        raise ValueError(
            f"{table.locate(0)} may be a header, since no other row has its relation or concepts; "
            "name the columns head, relation and tail, or give `columns` if it is a fact"
        )


def _list_rows(triples: Iterable[Sequence[Any]]) -> list[tuple[Any, ...]]:
    rows = []
    for index, triple in enumerate(triples):
        fields = (
            () if isinstance(triple, str) or not isinstance(triple, Iterable) else tuple(triple)
        )
        if len(fields) not in (3, 4) or not all(isinstance(field, str) for field in fields[:3]):
            raise ValueError(
                f"triple {index} is {triple!r}; expected a list of (head, relation, tail) as "
                "text, each with an optional weight"
            )
        rows.append((*fields, 1.0)[:4])
    return rows

"""ConceptNet 5's file of assertions."""

import codecs
import json
from collections.abc import Iterator
from pathlib import Path

from cogmodels import archives
from cogmodels.downloads import Download
from cogmodels.numerals import parse_number
from cogmodels.progress import progress

DOWNLOAD = Download(
    "lexical/conceptnet4.tsv.gz",
    "https://s3.amazonaws.com/conceptnet/downloads/2019/edges/conceptnet-assertions-5.7.0.csv.gz",
    "accd65fe94038584295574ddc26e1500c1919c8c4532bf771811cafd0948af7e",
)
EDITION_4_COLUMNS = ("relation", "head", "tail", "weight")
_SYMMETRIC = {
    "RelatedTo", "SimilarTo", "EtymologicallyRelatedTo", "Synonym", "Antonym", "DistinctFrom"
}  # fmt: skip


def is_assertions(path: Path) -> bool:
    """Return whether the file `path` starts as ConceptNet 5's assertions do."""
    if len(archives.members(path)) > 1:
        return False
    with archives.unpacked(path) as stream:
        return stream.read(4096).lstrip(codecs.BOM_UTF8 + b" \r\n").startswith(b"/a/[")


def assertions(path: Path, language: str) -> Iterator[tuple[str, str, str, float]]:
    """Those between two terms of the language. The file states a symmetric one in one direction."""
    prefix = f"/c/{language}/"
    with progress(f"reading {path.name}", 0, "line") as bar:
        for number, line in enumerate(archives.lines(path), 1):
            if not number % 100_000:
                bar.update(100_000)
            if len(cells := line.split("\t")) != 5:
                if line.isspace():
                    continue
                raise ValueError(f"{path}, line {number}: {len(cells)} cells, but expected 5")
            if not (cells[2].startswith(prefix) and cells[3].startswith(prefix)):
                continue
            head, tail = cells[2].split("/")[3], cells[3].split("/")[3]
            relation = cells[1].removeprefix("/r/")
            try:
                weight = parse_number(json.loads(cells[4])["weight"])
            except ValueError, KeyError, TypeError, RecursionError:
                raise ValueError(
                    f"{path}, line {number}: the last cell must be JSON with a weight"
                ) from None
            if not (head and relation and tail):
                raise ValueError(f"{path}, line {number}: a term or the relation has no name")
            yield head, relation, tail, weight
            if relation in _SYMMETRIC:
                yield tail, relation, head, weight

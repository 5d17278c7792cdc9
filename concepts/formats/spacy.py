"""The vectors of a spaCy model, from its folder or its wheel, without spaCy."""

import json
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from importlib.resources.abc import Traversable
from pathlib import Path

import msgpack
import numpy as np

from cogmodels import archives
from concepts.formats.table import Table, check_size

FILES = ("vectors", "key2row", "strings.json")

# spaCy's labels have small numbers in place of hashes, and are missing from a model's strings.
_LABELS = {
    64: "ID ORTH LOWER NORM SHAPE PREFIX SUFFIX LENGTH CLUSTER LEMMA POS TAG DEP ENT_IOB ENT_TYPE "
    "HEAD SENT_START SPACY PROB LANG ADJ ADP ADV AUX CONJ CCONJ DET INTJ NOUN NUM PART PRON PROPN "
    "PUNCT SCONJ SYM VERB X EOL SPACE",
    380: "PERSON NORP FACILITY ORG GPE LOC PRODUCT EVENT WORK_OF_ART LANGUAGE LAW DATE TIME "
    "PERCENT MONEY QUANTITY ORDINAL CARDINAL acomp advcl advmod agent amod appos attr aux auxpass "
    "cc ccomp complm conj cop csubj csubjpass dep det dobj expl hmod hyph infmod intj iobj mark "
    "meta neg nmod nn npadvmod nsubj nsubjpass num number oprd obj obl parataxis partmod pcomp "
    "pobj poss possessive preconj prep prt punct quantmod relcl rcmod root xcomp acl ENT_KB_ID "
    "MORPH ENT_ID IDX _",
}


def vocabulary_folder(folder: Path) -> Path:
    """Given the model's own folder, its package's, or the vocabulary's."""
    for pattern in ("key2row", "vocab/key2row", "*/vocab/key2row", "*/*/vocab/key2row"):
        if len(found := list(folder.glob(pattern))) == 1:
            return found[0].parent
    raise ValueError(
        f"{folder} is a folder, but not that of one spaCy model (with vocab/key2row in it); "
        "name a model's folder or a vector file"
    )


def is_model(path: Path) -> bool:
    return path.is_dir() or any(
        str(name).endswith("vocab/key2row") for name in archives.members(path)
    )


def read(path: Path, limit: int | None) -> Table:
    """Read the first `limit` rows of the model at `path`, in the order of their first keys.

    A row is named after its first key, in lower case if that spelling shares the row. spaCy's
    `prune_vectors` adds the keys of the rows that it keeps before it maps other words to them.
    """
    with ExitStack() as stack:
        directory: Traversable
        if path.is_dir():
            directory = vocabulary_folder(path)
        else:
            wheel = stack.enter_context(zipfile.ZipFile(path))
            keys = next(name for name in wheel.namelist() if name.endswith("vocab/key2row"))
            directory = zipfile.Path(wheel, keys.removesuffix("key2row"))
        try:
            file = stack.enter_context((directory / "vectors").open("rb"))
            vectors = np.lib.format.read_array(file, allow_pickle=False)
            rows = dict(msgpack.unpackb((directory / "key2row").read_bytes(), strict_map_key=False))
            strings = json.loads((directory / "strings.json").read_text("utf-8"))
            count, dimensions = vectors.shape
            names = dict(zip(hashes(strings), strings, strict=True))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"the spaCy model {path} is damaged ({error})") from None
    if not count or not rows:
        raise ValueError(f"the spaCy model {path} has no table of word vectors; try a larger one")
    check_size(str(path), count, dimensions)
    for first, labels in _LABELS.items():
        names.update(enumerate(labels.split(), first))

    indices: dict[int, int] = {}
    words: list[str] = []
    aliases: dict[str, int] = {}
    for key, row in rows.items():
        if key not in names or not isinstance(row, int) or not 0 <= row < count:
            raise ValueError(
                f"the spaCy model {path} is damaged: row {row}'s key {key} has no string or vector"
            )
        if row in indices:
            name, word = names[key], words[indices[row]]
            if name == word.replace("İ", "I").lower():  # lower() alone would add a combining dot
                name, words[indices[row]] = word, name
            aliases[name] = indices[row]
        elif len(words) != limit:
            indices[row] = len(words)
            words.append(names[key])
    vectors = vectors[list(indices)].astype(np.float32, copy=False)
    for row in np.flatnonzero(~np.isfinite(vectors).all(axis=1))[:1]:
        raise ValueError(f"{path}: the vector of {words[row]!r} has a NaN or an infinity")
    return Table(words, vectors, aliases, 0)


def hashes(strings: Sequence[str]) -> list[int]:
    """spaCy's keys: Appleby's MurmurHash64A with seed 1, for all strings of a length at once.

    >>> hashes(["dog", "naïve coffee", "abcdefgh"])
    [7562983679033046312, 4166116506526705327, 17751780907874141760]
    """
    multiplier = np.uint64(0xC6A4A7935BD1E995)
    encoded = [text.encode(errors="surrogatepass") for text in strings]
    by_length = defaultdict(list)
    for number, text in enumerate(encoded):
        by_length[len(text)].append(number)
    found = np.empty(len(strings), np.uint64)
    for length, numbers in by_length.items():
        padded = b"".join(encoded[n].ljust(length // 8 * 8 + 8, b"\0") for n in numbers)
        *blocks, tail = np.frombuffer(padded, "<u8").reshape(len(numbers), -1).T
        state = np.full(len(numbers), length, np.uint64) * multiplier ^ np.uint64(1)
        for block in blocks:
            state = (state ^ _folded(block * multiplier) * multiplier) * multiplier
        if length % 8:
            state = (state ^ tail) * multiplier
        found[numbers] = _folded(_folded(state) * multiplier)
    return found.tolist()


def _folded(values: np.ndarray) -> np.ndarray:
    return values ^ values >> np.uint64(47)

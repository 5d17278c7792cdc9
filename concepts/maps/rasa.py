"""The JSON of Rasa's semantic maps. Its featurizer counts cells from 1, its trainer from 0."""

import json
import math
from collections import Counter
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from cogmodels import archives, checks
from cogmodels.files import FilePath, detect_encoding, replacing
from cogmodels.lattice import Lattice
from concepts.text.counting import normalised

MAX_BYTES = 1_000_000_000
_MAX_BITS = 32_000_000_000
_KEYS = ("Width", "Height", "LocalTopology", "GlobalTopology", "Embeddings")
_TRAINER_NEIGHBOURS = {
    "circular (4 neighbours)": 4, "hexagonal (6 neighbours)": 6, "rectangular (8 neighbours)": 8
}  # fmt: skip
_TORUS_NAMES = ("torus", "torus (connecting east/west and north/south)")


class Content(NamedTuple):
    lattice: Lattice
    words: tuple[str, ...]
    cells: sparse.csr_array
    active: int


def read(path: FilePath, first_cell: int | None, encoding: str | None) -> Content:
    checks.choice("first_cell", first_cell, [0, 1, None])
    with archives.unpacked(path) as stream:
        data = stream.read(MAX_BYTES + 1)
    try:
        checks.whole("its size in bytes", len(data), 0, MAX_BYTES)
        # A map is one line, which can exceed the limit of `decode_lines`.
        encoding = encoding or (None if data.isascii() else detect_encoding(data))
        text = data.decode(encoding).removeprefix("\ufeff") if encoding else data
        return _parse_map(json.loads(text, object_pairs_hook=_distinct), first_cell)
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"cannot decode {path}: {error}; give its `encoding`") from None
    except (ValueError, RecursionError) as error:
        reason = "it exceeds the recursion limit" if isinstance(error, RecursionError) else error
        raise ValueError(f"{path} is no semantic map of Rasa's: {reason}") from None


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"it has {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} twice")
    return found


def _parse_map(data: Any, first_cell: int | None) -> Content:
    if missing := [key for key in _KEYS if not isinstance(data, dict) or key not in data]:
        raise ValueError(f"it has no {', '.join(missing)}")
    width, height, local_topology, global_topology, embeddings = (data[key] for key in _KEYS)
    checks.choice("GlobalTopology", global_topology, [*_TORUS_NAMES, "rectangle", "plane"])
    checks.choice("LocalTopology", local_topology, [4, 6, 8, *_TRAINER_NEIGHBOURS])
    neighbours = _TRAINER_NEIGHBOURS.get(local_topology, local_topology)
    size = len(lattice := Lattice(width, height, neighbours, global_topology in _TORUS_NAMES))
    if not (isinstance(embeddings, dict) and embeddings):
        raise ValueError("Embeddings must give one word or more a list of cells")
    checks.whole("words times cells", len(embeddings) * size, most=_MAX_BITS)
    options = data["CreationOptions"] if isinstance(data.get("CreationOptions"), dict) else {}
    if first_cell is None:
        # Executor identifies a trainer's map whose topologies were renamed for the featurizer.
        is_trainer = isinstance(local_topology, str) or options.get("Executor") == "PythonScript"
        first_cell = 0 if is_trainer else 1
    last_cell = first_cell + size - 1
    for word, cells in embeddings.items():
        is_integer = isinstance(cells, list) and set(map(type, cells)) <= {int}
        if not is_integer or (cells and not first_cell <= min(cells) <= max(cells) <= last_cell):
            raise ValueError(
                f"the cells of {word!r} must be whole numbers from {first_cell} to {last_cell:,}; "
                f"if they count from {1 - first_cell}, pass first_cell={1 - first_cell}"
            )
    active = data.get("MaximumNumberOfActiveCells") or options.get("MaxActiveCells")
    active = checks.whole("the maximum number of active cells", active or math.ceil(size / 50))
    indices = np.fromiter(chain.from_iterable(embeddings.values()), np.int32) - int(first_cell)
    layout = (np.ones(len(indices), bool), indices, np.cumsum([0, *map(len, embeddings.values())]))
    matrix = sparse.csr_array(layout, shape=(len(embeddings), size))
    matrix.sum_duplicates()
    return Content(lattice, tuple(embeddings), matrix, active)


def write(path: FilePath, content: Content) -> None:
    lattice, words, cells, active = content
    lists = ((cells.indices[start:end] + 1).tolist() for start, end in pairwise(cells.indptr))
    data = {
        "Width": lattice.width,
        "Height": lattice.height,
        "LocalTopology": lattice.neighbours,
        "GlobalTopology": "torus" if lattice.torus else "rectangle",
        "AssumeLowerCase": all(word == normalised(word) for word in words),
        "MaximumNumberOfActiveCells": active,
        "Embeddings": dict(zip(words, lists, strict=True)),
    }
    with replacing(path) as file:
        file.write(json.dumps(data, separators=(",", ":"), default=np.generic.item).encode())

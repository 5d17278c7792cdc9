"""Vectors that were read, kept as `.npy` and then JSON, so that the next load only maps them."""

import json
from typing import BinaryIO

import numpy as np

from cogmodels.caching import Cache
from concepts.formats.table import Table


def _write(table: Table, file: BinaryIO) -> None:
    np.save(file, table.vectors, allow_pickle=False)
    rest = [table.words, list(table.aliases), list(table.aliases.values()), table.repeated]
    file.write(json.dumps(rest).encode())


def _read(file: BinaryIO) -> Table:
    np.lib.format.read_magic(file)
    shape, _, kind = np.lib.format.read_array_header_1_0(file)
    vectors = np.memmap(file, kind, "r", file.tell(), shape)
    file.seek(vectors.offset + vectors.nbytes)
    words, aliases, rows, repeated = json.load(file)
    return Table(words, vectors, dict(zip(aliases, rows, strict=True)), repeated)


VECTORS = Cache("vectors", 3, _write, _read)

"""Neighbours and loading beside gensim."""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.dictionaries import both, sums
from benchmarks.peer_client import Peer
from benchmarks.timing import compare, comparison_header
from concepts import Space, load_vectors


def compare_neighbours(peer: Peer, name: str, space: Space, query_count: int) -> None:
    queries = sums(space, 2, query_count)[1]
    compare(
        f"Nearest 10 of {query_count:,}, {name}",
        lambda: space.nearest(queries),
        "gensim",
        partial(peer.time_call, "find_neighbours", queries),
        lambda lists: f"mean {np.mean([cosine for pairs in lists for _, cosine in pairs]):.5f}",
        peer_times_itself=True,
    )


def compare_loading(peer: Peer, space: Space, binary: bool) -> None:
    peer.set_vectors(space)
    with tempfile.TemporaryDirectory() as directory:
        os.environ["COGMODELS_CACHE"] = directory
        path = str(Path(directory) / "saved")
        peer.call("call_vectors", "save_word2vec_format", path, binary=binary)
        compare(
            f"Load {len(space):,} words, {'binary' if binary else 'text'}",
            lambda: (None, load_vectors(path).vectors),
            "gensim",
            partial(peer.time_call, "load_vectors", path, binary=binary),
            lambda loaded: f"sum {loaded[1].sum(dtype=float):.1f}",
            peer_times_itself=True,
        )
        del os.environ["COGMODELS_CACHE"]


def main() -> None:
    comparison_header()
    with Peer() as peer:
        for name, space in both():
            peer.set_vectors(space)
            for query_count in (1, 1000, 1):  # the batch builds the index
                compare_neighbours(peer, name, space, query_count)
        for binary in (False, True):
            compare_loading(peer, load_vectors().first(100_000), binary)

"""gensim as an oracle, and the conversions. It runs in a Python 3.13 environment of its own."""

import os
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from spaces import gaussian

from benchmarks.peer_client import Peer
from concepts import Space, load_vectors

SPACE = gaussian(500, 40)


@pytest.fixture(scope="module")
def peer():
    if "COGMODELS_PEER_PYTHON" not in os.environ:
        pytest.skip("COGMODELS_PEER_PYTHON is not set")
    with Peer() as process:
        yield process


def test_words_and_analogies_agree(peer):
    peer.set_vectors(SPACE)
    call = partial(peer.call, "call_vectors")
    for actual, expected in [
        (SPACE.nearest("w5"), call("most_similar", "w5")),
        (SPACE.analogy("w1", "w2", "w3"), call("most_similar", ["w2", "w3"], ["w1"])),
    ]:
        assert actual == [(word, pytest.approx(cosine, abs=1e-6)) for word, cosine in expected]
    assert SPACE.similarity("w1", "w2") == pytest.approx(call("similarity", "w1", "w2"), abs=1e-6)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("dimensions", [1, 2, 300])
def test_what_gensim_writes(peer, tmp_path, binary, dimensions):
    words = ["größe", *(f"w{n}" for n in range(4000))]
    vectors = np.random.default_rng(0).standard_normal((len(words), dimensions), np.float32)
    peer.set_vectors(Space(words, vectors))
    peer.call("call_vectors", "save_word2vec_format", str(tmp_path / "file"), binary=binary)
    space = load_vectors(tmp_path / "file")
    assert list(space.words) == words
    assert np.array_equal(space.vectors, vectors)
    assert np.array_equal(load_vectors(tmp_path / "file", limit=3500).vectors, vectors[:3500])


def test_the_conversions(peer, monkeypatch):
    class KeyedVectors:
        """Forwards every call to the real class in the peer's process."""

        def __init__(self, dimensions, dtype):
            peer.call("create_vectors", dimensions, dtype, [], np.empty((0, dimensions), dtype))

        def __getattr__(self, name):
            if name == "wv":
                raise AttributeError(name)
            call = partial(peer.call, "call_vectors", name)
            return call if name in ("add_vectors", "get_vector") else call()

    monkeypatch.setitem(sys.modules, "gensim", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "gensim.models", SimpleNamespace(KeyedVectors=KeyedVectors))
    converted = SPACE.to_gensim()
    assert np.array_equal(converted.get_vector("w7"), SPACE["w7"])
    for source in (converted, SimpleNamespace(wv=converted)):
        space = Space.from_gensim(source)
        assert space.words == SPACE.words
        assert np.array_equal(space.vectors, SPACE.vectors)


def test_gensim_reads_the_file_that_the_error_suggests(peer, tmp_path):
    space = SPACE.with_words({'"': SPACE["w1"]})
    space.to_pandas().to_csv(tmp_path / "file", sep=" ", header=False, quoting=3)
    words, vectors = peer.call("load_vectors", str(tmp_path / "file"), no_header=True)
    assert tuple(words) == space.words
    assert np.array_equal(vectors, space.vectors)


def test_converting_without_gensim_names_the_alternative(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(ImportError, match="needs gensim.*to_csv"):
        SPACE.to_gensim()

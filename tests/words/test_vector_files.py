import bz2
import gzip
import hashlib
import io
import json
import lzma
import os
import re
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cogmodels
from cogmodels.downloads import Download
from concepts import Space, load_vectors, loading
from concepts.formats import word2vec
from concepts.formats.spacy import hashes

ROWS = "cat 1.0 2.0 3.0\nnull -4.5 0.5 6e-2\n7 0.0 0.0 0.0\n"
WORDS, VECTORS = ("cat", "null", "7"), np.float32([[1, 2, 3], [-4.5, 0.5, 0.06], [0, 0, 0]])
BINARY = b"3 3\n" + b"".join(
    word.encode() + b" " + row.tobytes() + b"\n" for word, row in zip(WORDS, VECTORS, strict=True)
)


@pytest.fixture
def load(tmp_path):
    def load(content, name="vectors.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_vectors(tmp_path / name, **options)

    return load


def is_the_sample(space):
    return space.words == WORDS and np.array_equal(space.vectors, VECTORS)


@pytest.mark.parametrize("header", ["", "3 3\n", "My vectors\n\n3 3\n"])
@pytest.mark.parametrize(
    "saved",
    [
        str,
        str.rstrip,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \n\n"),
        lambda text: text.replace("\n", "\n  "),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", "   "),
        lambda text: "\ufeff" + text,
        *(lambda text, kind=kind: kind.compress(text.encode()) for kind in (gzip, bz2, lzma)),
    ],
)
def test_text_as_people_save_it(load, header, saved):
    assert is_the_sample(load(saved(header + ROWS), "text.bin"))


@pytest.mark.parametrize("content", [BINARY, BINARY[:-1], gzip.compress(BINARY)])
def test_binary_whatever_its_name(load, content):
    assert is_the_sample(load(content))


@pytest.mark.parametrize("header", ["", "4 3\n"])
@pytest.mark.parametrize(
    "word",
    [
        ". . .",
        "at a@b.com",
        "a\xa0b",
        "\xa0",
        "\x85",
        "\u2028",
        " ",
        "nan",
        "1e5",
        "#",
        "Apollo 11",
    ],
)
def test_odd_words(load, header, word):
    for rows, place in [(f"{word} 7.0 8.0 9.0\n{ROWS}", 0), (f"{ROWS}{word} 7.0 8.0 9.0\n", 3)]:
        space = load(header + rows)
        assert space.words[place] == word
        assert space[word].tolist() == [7, 8, 9]


def test_a_tab_sets_any_word_apart(load):
    assert load("iOS 9.1\t1 2 3\nApollo 11\t4\t5\t6\n").words == ("iOS 9.1", "Apollo 11")


def test_a_repeated_word_keeps_its_first_row_and_is_counted(load):
    for _ in range(2):
        space = load(f"5 3\n{ROWS}cat 9 9 9\ncat 8 8 8\n")
        assert is_the_sample(space)
        assert space.repeated == 2
        assert "2 repeated" in repr(space)


def test_repeated_words_keep_their_first_rows_across_blocks(load):
    keys = np.random.default_rng(0).integers(1500, size=3000)
    space = load("".join(f"w{key}" + f" {row}" * 100 + "\n" for row, key in enumerate(keys)))
    first_rows = np.sort(np.unique(keys, return_index=True)[1])
    assert list(space.words) == [f"w{key}" for key in keys[first_rows]]
    assert np.array_equal(space.vectors[:, 0], first_rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1 2 3\nb 4", "line 2: 1 numbers"),
        ("2 3\na 1 2\nb 1 2 3\n", "line 2: 2 numbers"),
        ("a 1 2\nb 1 2 3\nc 4 5 6\n", "line 1: 2 numbers"),
        (ROWS + "b 1.0 2.0 3.0 4.0\n", "line 4: more than a word and 3"),
        (ROWS + "b\tabout 1.0\t2.0\t3.0\n", "line 4: 2 numbers, after 'about 1.0'"),
        (ROWS + "Apollo 11\t2.0\t3.0\n", "line 4: 2 numbers"),
        (ROWS + "b 1.0 x 3.0\n", "line 4: 1 numbers, after 'x'"),
        (ROWS + " 1.0 2.0 3.0\n", "line 4: .* no word"),
        (ROWS + "b 1.0 NaN 3.0\n", "line 4: .*NaN"),
        (ROWS + "b 1.0 1e99 3.0\n", "line 4: .*too large"),
        ("2 3\n" + ROWS, "line 4: more rows than the 2"),
        ("4 3\n" + ROWS, "line 4: the file ends after 3 rows, but line 1 says 4"),
        (BINARY[:-5], "row 3: cut short"),
        (BINARY.replace(b"3 3", b"4 3"), "row 3: the file ends"),
        (BINARY.replace(b"3 3", b"2 3"), "row 3: more rows"),
        (gzip.compress(ROWS.encode())[:-9], "damaged or cut short"),
        ("", "no vectors"),
        ("0 3\n", "no vectors"),
        ("99999999999 300\n", "limit"),
        ("1 99999999\n", "limits"),
        pytest.param("x" * 21_000_000, "line 1: longer than", id="endless line"),
    ],
)
def test_damage_is_refused_with_its_place(load, content, message):
    with pytest.raises(ValueError, match=message):
        load(content)


@pytest.mark.parametrize("header", ["", "2 2\n", "word x y\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_text_encodings_are_detected(load, header, encoding):
    assert load(f"{header}café 3 2\nœuf 3 4\n".encode(encoding)).words == ("café", "œuf")


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16-le", "utf-32"])
def test_encoding_overrides_detection(load, encoding):
    assert load("1 2\nщи 1 2\n".encode(encoding), encoding=encoding).words == ("щи",)


def test_an_explicit_encoding_is_never_replaced(load):
    with pytest.raises(ValueError, match="line 4: cannot decode"):
        load(ROWS.encode() + b"caf\xe9 1 2 3\n", encoding="utf-8")


def encode_binary(words, vectors, separator=b""):
    rows = zip(words, np.asarray(vectors, "<f4"), strict=True)
    body = b"".join(word + b" " + row.tobytes() + separator for word, row in rows)
    return b"%d %d\n" % np.shape(vectors) + body


@pytest.mark.parametrize("is_binary", [False, True])
@pytest.mark.parametrize("index", [0, 1, 3000])
@pytest.mark.parametrize(
    ("truncated", "intact"),
    [(b"ab\xc3", "naïve"), (b"ab\xe6", "日本"), (b"ab\xc3", "plain"), (b"ab\xe2\x80", "plain")],
)
def test_a_truncated_word_is_rejected_or_replaced(load, is_binary, index, truncated, intact):
    words = [*(b"w%d" % row for row in range(2999)), intact.encode()]
    words.insert(index, truncated)
    content = b"".join(word + b" 0.25" * 100 + b"\n" for word in words)  # several blocks
    if is_binary:
        content = encode_binary(words, np.full((len(words), 100), 0.25))
    with pytest.raises(ValueError, match=f" {index + 1}: cannot decode.*errors='replace'"):
        load(content)
    space = load(content, errors="replace")
    assert space.words[index] == "ab\ufffd"
    assert intact in space


@pytest.mark.parametrize("separator", [b"", b"\n"])
@pytest.mark.parametrize("dimensions", [3, 8, 50, 300])
def test_a_space_in_a_binary_word_never_shifts_a_vector(separator, dimensions):
    phrases = ["hot dog", "a b", "go on", "New York City", "crème brûlée", "end ", " ", "Area 51"]
    rejected_count = 0
    for seed in range(400):
        words = ["pan", "pot", "lid"]
        words.insert(seed // 8 % 4, phrase := phrases[seed % 8])
        vectors = np.random.default_rng(seed).normal(size=(4, dimensions)) * 10.0 ** -(seed % 3)
        stream = io.BytesIO(encode_binary(map(str.encode, words), vectors, separator))
        try:
            table = word2vec.read(stream, "file", None, "strict", None)
        except ValueError as error:
            assert f"row {words.index(phrase) + 1}: " in str(error)  # noqa: PT017
            rejected_count += 1
        else:
            assert table.words == words
            assert np.array_equal(table.vectors, np.float32(vectors))
    assert rejected_count < 80


@pytest.mark.parametrize("separator", [b"", b"\n"])
@pytest.mark.parametrize("dimensions", [1, 2, 5, 50])
def test_a_space_byte_in_a_binary_vector_is_not_part_of_the_word(load, separator, dimensions):
    vectors = np.random.default_rng(0).standard_normal((10_000, dimensions), np.float32)
    vectors.view(np.uint8)[::10, :2] = list(b"a ")
    words = [f"w{row}" for row in range(len(vectors))]
    space = load(encode_binary(map(str.encode, words), vectors, separator))
    assert list(space.words) == words
    assert np.array_equal(space.vectors, vectors)


@given(
    st.dictionaries(
        st.text(st.characters(codec="utf-8", exclude_characters=' \t\r\n\0\ufeff"'), min_size=1),
        st.lists(
            st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=3, max_size=3
        ),
        min_size=1,
    ),
    st.booleans(),
)
def test_any_words_and_numbers_come_back(tmp_path_factory, rows, header):
    path = tmp_path_factory.getbasetemp() / "any"
    rows["last"] = [0.5, 0.5, 0.5]  # a file in which every word is a number has no word column
    lines = [" ".join([word, *map(repr, vector)]) for word, vector in rows.items()]
    path.write_bytes("\n".join([f"{len(rows)} 3"] * header + lines).encode())
    space = load_vectors(path)
    assert dict(zip(space.words, space.vectors.tolist(), strict=True)) == rows


@pytest.mark.parametrize("whole", [f"3 3\n{ROWS}".encode(), BINARY, gzip.compress(BINARY)])
def test_random_damage_gives_a_message_or_the_right_shape(load, whole):
    random, refused = np.random.default_rng(0), 0
    for place in random.integers(4, len(whole), size=150):
        damaged = whole[:place] + random.bytes(random.integers(3)) + whole[place + 1 :]
        try:
            space = load(damaged)
        except ValueError:
            refused += 1
        else:
            assert space.vectors.shape == (3 - space.repeated, 3)
    assert refused > 30


def test_zips(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "glove.zip", "w") as archive:
        archive.writestr("glove/3d.txt", ROWS)
        archive.writestr("__MACOSX/glove/._3d.txt", "junk")
    assert is_the_sample(load_vectors(path))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("2d.txt", "a 1 2")
    with pytest.raises(ValueError, match="holds 2 files"):
        load_vectors(path)
    assert load_vectors(path, member="2d.txt").words == ("a",)


def test_the_cache_is_mapped_and_never_stale(load, tmp_path, monkeypatch):
    monkeypatch.setenv("COGMODELS_CACHE", str(tmp_path / "cache"))
    path = tmp_path / "vectors.txt"
    load(ROWS)
    before = path.stat()
    path.write_text(ROWS.replace("1.0", "9.0"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load_vectors(path)["cat"][0] == 9
    (entry,) = (tmp_path / "cache" / "vectors").iterdir()
    for size in (0, 50, 140, entry.stat().st_size - 3):
        entry.write_bytes(entry.read_bytes()[:size])
        assert load_vectors(path)["cat"][0] == 9
    monkeypatch.setattr("concepts.formats.word2vec.read", None)
    assert isinstance(load_vectors(path).vectors, np.memmap)


def test_a_cache_that_cannot_be_written_only_warns(load, tmp_path, monkeypatch):
    monkeypatch.setenv("COGMODELS_CACHE", str(tmp_path / "vectors.txt"))
    with pytest.warns(UserWarning, match="COGMODELS_CACHE"):
        assert is_the_sample(load(ROWS))


@pytest.fixture
def wheel(tmp_path):
    vocab = tmp_path / "package" / "model-1.0" / "vocab"
    vocab.mkdir(parents=True)
    strings = ["Cat", "cat", "CAT", "null", "7"]
    keys = [*hashes(strings), 432]  # spaCy's own number for "number"
    rows = dict(zip(keys, [2, 2, 2, 0, 1, 1], strict=True))
    (vocab / "key2row").write_bytes(msgpack.packb(rows))
    (vocab / "strings.json").write_text(json.dumps(strings))
    with (vocab / "vectors").open("wb") as file:
        np.save(file, VECTORS[[1, 2, 0]])
    with zipfile.ZipFile(tmp_path / "model.whl", "w") as archive:
        for file in vocab.iterdir():
            archive.write(file, file.relative_to(tmp_path))
    return tmp_path / "model.whl"


@pytest.mark.parametrize("name", ["model.whl", "package", "package/model-1.0"])
def test_a_spacy_model(wheel, name):
    space = load_vectors(wheel.parent / name)
    assert space.words[:2] == ("cat", "null")
    assert np.array_equal(space[["CAT", "null", "7"]], VECTORS)
    assert space.rows(["Cat", "number"]).tolist() == [0, 2]


def test_a_pruned_spacy_model_names_each_row_after_its_first_key(wheel):
    vocab = wheel.parent / "package/model-1.0/vocab"
    rows = {"Lima": 0, "Spoon": 1, "İzmir": 2, "andean": 0, "ladle": 1, "spoon": 1, "izmir": 2}
    keys = dict(zip(hashes(list(rows)), rows.values(), strict=True))
    (vocab / "key2row").write_bytes(msgpack.packb(keys))
    (vocab / "strings.json").write_text(json.dumps(sorted(rows)))
    space = load_vectors(vocab)
    assert space.words == ("Lima", "spoon", "izmir")
    assert space.rows(list(rows)).tolist() == list(rows.values())


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("owl", "'/c/en/owl' or '/c/de/owl'?"),
        ("Barn owl", "'/c/en/barn_owl'?"),
        ("hibou", "'/c/fr"),
    ],
)
def test_a_plain_word_suggests_its_conceptnet_uri(word, expected):
    keys = ["/c/de/owl", "/c/en/barn_owl", "/c/en/owl", "/c/en/owlet", "/c/fr/hibou"]
    with pytest.raises(KeyError, match=re.escape(f"did you mean {expected}")):
        Space(keys, np.eye(5))[word]


def test_a_damaged_spacy_model(wheel):
    (wheel.parent / "package/model-1.0/vocab/strings.json").write_text('["cat"]')
    with pytest.raises(ValueError, match="damaged"):
        load_vectors(wheel.parent / "package")


def test_the_default_is_downloaded_once(wheel, monkeypatch):
    for name in ("COGMODELS_VECTORS", "COGMODELS_DATA"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=wheel.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/model.whl"
        right = Download("model.whl", url, hashlib.sha256(wheel.read_bytes()).hexdigest())
        try:
            monkeypatch.setattr(loading, "_WHEEL", right)
            assert "cat" in load_vectors("en_core_web_lg")
        finally:
            server.shutdown()
    assert "cat" in load_vectors()


def test_conversions_and_saving(tmp_path):
    space = Space(WORDS, VECTORS)
    assert space.to_pandas().loc["null", 0] == -4.5
    assert is_the_sample(Space.from_pandas(space.to_pandas()))
    space.save(tmp_path / "space")
    assert is_the_sample(cogmodels.load(tmp_path / "space"))

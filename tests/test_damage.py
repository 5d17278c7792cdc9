"""Seeded random damage to each kind of file gives a result or a message, and never a traceback."""

import bz2
import gzip
import io
import json
import lzma
import random
import zipfile
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from cogmodels import load
from concepts import LSA, Rules, Thesaurus, TrainedMap, load_vectors, read_triples
from evaluations import read_choices, run, status
from evaluations.sweeps import sweep_file
from microworld import Grammar, World, read_mesh
from microworld.presets import read_tests

SAVED = Path(__file__).parent / "saved"
ASSERTION = '/a/[x]\t/r/IsA\t/c/en/dog/n\t/c/en/pet\t{"weight": 1.5}\n'
RASA = {"Width": 4, "Height": 2, "LocalTopology": 6, "GlobalTopology": "torus"}
RASA |= {"MaximumNumberOfActiveCells": 2, "Embeddings": {"a": [1, 8], "b": [2]}}
READERS = {
    "grammar": (
        lambda path: [
            (found := Grammar.read(path)).sample(3),
            found.meanings(4),
            found.next_words(),
        ],
        "% start S\nS[+F] -> N[P=?p] 'wins' [3] {wins(?p)} | 'not' S [1] {~$2}\n"
        "N[P=bob] -> 'bob' | \"he\"  # a name\n",
    ),
    "world": (
        lambda path: World.read(path).sample(3),
        "?p, ?q in a, b\nwin(?p) = 0.25\nwet = ?\nat most 1 of (win(?p) for ?p)\n"
        "wet given win(a) = .9\n",
    ),
    "observations": (World.from_observations, "rain wet(a,b)\n1 0\n0 0\n1 1\n"),
    "mesh": (read_mesh, 'Dimensions 2 1\nBeginItem\nName "a"\nInput 1 0 Target 0.5\nEndItem\n'),
    "hold-out": (
        lambda path: read_tests(path).split(["a b", "b a", "a a"]),
        "overlap = 'drop'\n[held_out.test]\nnew = '\"a b\"'\n[foils.kind]\na = 'b'\n",
    ),
    "vectors": (lambda path: load_vectors(path).nearest([1, 0]), "2 2\ncat 0.5 -1e-2\nNA 3 4\n"),
    "triples": (read_triples, 'head,relation,tail,weight\ndog,IsA,"a pet",1\ncat,NotIsA,dog,2\n'),
    "assertions": (read_triples, ASSERTION * 2),
    "rules": (Rules.read, "# kinds\nIsA(?x, ?y) & HasA(?y, tail) -> HasA(?x, tail)\n"),
    "thesaurus": (Thesaurus.read, 'word,synonyms,antonyms\njoy,"glee, cheer",woe\nwoe,grief,joy\n'),
    "tagged corpus": (LSA(rank=1).fit, '<doc id="1" title="A">\nA\n\nb c\nb d\n</doc>\n'),
    "json corpus": (LSA(rank=1).fit, '{"title": "A", "text": "b c\\nb d"}\n{"text": "c"}\n'),
    "rasa": (lambda path: TrainedMap.read_rasa(path).fingerprint("a b"), json.dumps(RASA)),
    "trials": (
        lambda path: read_choices(path, "x"),
        "subject,x,category,response,count\n1,0.5,A,A,2\n1,2,B,A,1\n1,1,,B,3\n",
    ),
    "counts": (
        lambda path: read_choices(path, "x", counts={1: "k"}, total="n"),
        "x;category;k;n\n0,5;1;3;4\n2;2;0;4\n",
    ),
    "sweep": (
        sweep_file.read,
        'study = "syntax"\nseeds = 2\n[settings]\nsrn.units = [1, 2]\nclip = {low = 1, high = 2}\n',
    ),
}
PIECES = [
    b"",
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b'"',
    b",",
    b";",
    b"\t",
    b"-",
    b"0",
    b"9" * 30,
    b"1e999",
]
PIECES += [b"[", b"{", b"}", b"null", b"true", b"_", b" ", "²".encode(), b"\\ud800", b"?"]


def damaged(content, seed):
    generator = random.Random(seed)
    for _ in range(generator.randint(1, 3)):
        start = generator.randrange(len(content) + 1)
        end = start + generator.choice([0, 0, 1, 1, 2, 5, 20, len(content)])
        content = content[:start] + generator.choice(PIECES) + content[end:]
    return content


def refusals(read, path, content, seeds):
    count = 0
    for seed in range(seeds):
        path.write_bytes(damaged(content, seed))
        try:
            read(path)
        except ValueError as error:
            count += 1
            assert not isinstance(error, UnicodeError), (seed, error)  # noqa: PT017
    return count


@pytest.mark.filterwarnings("ignore:(?s).*No sentence uses these alternatives")
@pytest.mark.parametrize("kind", READERS)
def test_text_files(kind, tmp_path):
    read, text = READERS[kind]
    (path := tmp_path / "file").write_text(text)
    read(path)
    assert 0 < refusals(read, path, text.encode(), 300) < 300


def flipped(content, seed):
    """As a bad disk or a broken transfer would."""
    generator, changed = random.Random(seed), bytearray(content)
    changed[generator.randrange(len(changed))] ^= 1 << generator.randrange(8)
    return changed[: generator.randrange(len(changed))] if seed % 5 == 0 else changed


def check_same_or_refused(read, path, content, seeds):
    path.write_bytes(content)
    expected, refused = read(path), 0
    for seed in range(seeds):
        path.write_bytes(flipped(content, seed))
        try:
            assert read(path) == expected, seed
        except ValueError:
            refused += 1
    assert refused > seeds / 4


@pytest.mark.parametrize("saved", sorted(SAVED.glob("*.npz")), ids=lambda path: path.stem)
def test_saved_models(saved, tmp_path):
    def content(path):
        header, arrays = load(path)._stored()
        return header, {name: (x.shape, x.tobytes()) for name, x in arrays.items()}

    check_same_or_refused(content, tmp_path / "file", saved.read_bytes(), 100)


def zipped(content):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("inner"), content)
    return stream.getvalue()


@pytest.mark.parametrize(
    "pack", [partial(gzip.compress, mtime=0), bz2.compress, lzma.compress, zipped]
)
@pytest.mark.parametrize("kind", ["vectors", "triples", "json corpus"])
def test_compressed_files(kind, pack, tmp_path):
    read, text = READERS[kind]
    check_same_or_refused(lambda x: str(read(x)), tmp_path / "file", pack(text.encode()), 150)


def test_binary_files_that_have_no_checksum(tmp_path):
    table = pd.DataFrame({"title": "A", "text": ["b c", "b d"]}).to_parquet()
    assert refusals(LSA(rank=1).fit, tmp_path / "file.parquet", table, 200) > 100
    vectors = b"2 2\n" + b"a \0\0\x80?\0\0\0@\n" * 2
    assert refusals(load_vectors, tmp_path / "file", vectors, 200) > 100


def test_a_sweeps_folder(tmp_path):
    run(lambda x: x, x=[1, 2], out=tmp_path, jobs=1)
    for path in [next((tmp_path / "cells").iterdir()), tmp_path / "sweep.json"]:
        content = path.read_bytes()
        refusals(lambda _: str(status(tmp_path)), path, content, 200)
        path.write_bytes(content)
    assert status(tmp_path).complete
